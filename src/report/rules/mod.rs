//! The report of `rules`.

mod json;
mod matrix;
mod phrases;

use defeater_behaviours::{Program, Rank};
use defeater_capture::{DefaultId, Verdict};
use defeater_rules::{Base, Case, Link, MOST_FIRINGS, Problem, Record, Shortfall};

pub use json::{failing_cases, json};
pub use phrases::{Words, label};

use super::page::{BOLD, FAINT, Page, WARNING, style_of};
use super::words::{count, how_many_new};
use crate::examining::Examined;
use crate::{Error, RulesReport};
use matrix::Matrix;

/// Unless all is asked for, a list stops after this many.
const MOST_SHOWN: usize = 12;

struct Chapter<'a, 'b> {
    page: &'a mut Page<'b>,
    words: Words<'a>,
    examined: &'a Examined,
    all: bool,
}

pub fn text(page: &mut Page, report: &RulesReport, all: bool, conclusion: &str) -> Result<(), Error> {
    page.title(&report.program.schema().name, &report.program.about)?;
    let (mut faults, mut new) = (0, 0);
    for (base, examined) in report.bases() {
        let mut chapter = Chapter { page, words: Words::new(&report.program, &base), examined, all };
        chapter.structure()?;
        if all {
            chapter.details()?;
        }
        chapter.cases(report.has_history)?;
        let found = report.faults_in(&base, examined);
        let unknown: Vec<_> = found.iter().filter(|(fault, ..)| all || !fault.accepted).collect();
        for (fault, case, found) in unknown.iter().take(chapter.shown()) {
            let (words, page) = (chapter.words, &mut *chapter.page);
            page.line("")?;
            page.styled(style_of(Verdict::Disrupted), format_args!("{} {}", fault.rule, fault.problem))?;
            page.line(format_args!(
                ", in {}{}",
                count(fault.cases, "case"),
                if fault.accepted { " (accepted)" } else { "" }
            ))?;
            for (label, detail) in fault_details(&report.program, words, case, found) {
                page.paragraph(FAINT, &format!("  {label:9}"), detail)?;
            }
        }
        chapter.rest(unknown.len())?;
        (faults, new) = (faults + found.len(), new + found.iter().filter(|(fault, ..)| !fault.accepted).count());
    }
    page.line("")?;
    let summary = match faults {
        0 if report.stopped_at_a_limit() => "Undecided.".into(),
        0 => "No case fails.".into(),
        all => how_many_new(all, new, "fault"),
    };
    Ok(page.styled(BOLD, summary)?.afterword(if new > 0 { conclusion } else { "" })?)
}

pub fn fault_details(
    program: &Program,
    words: Words,
    case: &Case,
    found: &(DefaultId, Problem),
) -> [(&'static str, String); 4] {
    let failure = case.failure.as_deref().expect("it shows a fault");
    [
        ("case", words.setup(&case.setup, &case.seeded)),
        ("path", words.path(failure)),
        ("problem", words.problem(found, failure)),
        ("source", program.position(words.base.bench.me(), found.0).to_string()),
    ]
}

/// The conditions that several rules share, each with those rules.
fn loose_situations<'a>(base: &'a Base) -> impl Iterator<Item = (&'a str, &'a [Rank])> {
    base.conditions.values().filter(|it| it.rules.len() > 1).map(|it| (it.text, &it.rules[..]))
}

fn record<'a>(words: Words, examined: &'a Examined, rank: Rank) -> &'a Record {
    &examined.records[words.rule(rank).as_str()]
}

/// The contexts and the rules that have had no case, and the conditions of the others that have not been both true and false.
fn untested(words: Words, examined: &Examined) -> [Vec<String>; 3] {
    let is_untested = |rank: &Rank| record(words, examined, *rank).executed == 0;
    let contexts = examined.contexts.iter().filter(|context| context.rules.iter().all(is_untested));
    let ranks = || examined.contexts.iter().flat_map(|context| context.rules.iter().copied());
    let conditions = |rank: Rank| {
        let open = record(words, examined, rank).untested(&examined.trial.classes[rank as usize]);
        open.map(move |at| format!("{}: {}", words.rule(rank), words.base.rule(rank).conditions[at]))
    };
    [
        contexts.map(|context| context.name.clone()).collect(),
        ranks().filter(is_untested).map(|rank| words.rule(rank).to_string()).collect(),
        ranks().filter(|rank| !is_untested(rank)).flat_map(conditions).collect(),
    ]
}

/// What was left out, and why.
fn notes(words: Words, Examined { trial, warnings, .. }: &Examined) -> Vec<String> {
    let shortfall = |Shortfall { rule, asked, given }: &Shortfall| {
        format!(
            "{} had only {} legal and {} seeded cases left, of the {} and {} asked for.",
            words.rule(*rule),
            given[0],
            given[1],
            asked[0],
            asked[1]
        )
    };
    let has_none = |&rank: &Rank| trial.classes[rank as usize].groups.iter().any(|group| group.legal.is_empty());
    let barren = words.base.ranks().filter(has_none).map(|rank| {
        format!("{} has no legal case: no values, and no rows that its tables start with, were found to meet its conditions.", words.rule(rank))
    });
    let limits = [
        (
            trial.is_cut_short,
            format!(
                "No more cases were drawn once {MOST_FIRINGS} rules had fired; with --history, --rule or --context, test the rest."
            ),
        ),
        (trial.situations.is_partial, "There were too many situations to follow them all.".into()),
        (
            !warnings.is_complete,
            "There were too many pairs of rules to compare them all, so warnings may be missing.".into(),
        ),
    ];
    let limits = limits.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note);
    let unmet = trial.unmet.iter().map(|&at| {
        format!(
            "The expectation {} has no case: no values were found to meet its `when`.",
            words.base.machine.expectations[at].name
        )
    });
    limits.chain(unmet).chain(trial.shortfalls.iter().map(shortfall)).chain(barren).collect()
}

impl Chapter<'_, '_> {
    fn shown(&self) -> usize {
        if self.all { usize::MAX } else { MOST_SHOWN }
    }

    fn rest(&mut self, of: usize) -> std::io::Result<()> {
        match of.saturating_sub(self.shown()) {
            0 => Ok(()),
            more => self.page.line(format_args!("… and {more} more; --all shows them")),
        }
    }

    fn list(&mut self, style: anstyle::Style, label: &str, lines: Vec<String>) -> std::io::Result<()> {
        lines.iter().take(self.shown()).try_for_each(|line| self.page.paragraph(style, label, line))?;
        self.rest(lines.len())
    }

    fn joined(&self, items: &[impl AsRef<str>], separator: &str) -> String {
        let shown: Vec<_> = items.iter().take(self.shown()).map(AsRef::as_ref).collect();
        let more = items.len() - shown.len();
        shown.join(separator) + &if more > 0 { format!("{separator}… {more} more") } else { String::new() }
    }

    fn structure(&mut self) -> Result<(), Error> {
        let (words, base, Examined { contexts, trial, warnings, .. }) = (self.words, self.words.base, self.examined);
        let (tight, loose) = (&trial.situations.chains, loose_situations(base).count());
        self.page.line("")?;
        self.page.styled(BOLD, base.name())?.line(format_args!(
            ": {} in {}; {} and {loose} loosely coupled",
            count(base.ranks().len(), "rule"),
            count(contexts.len(), "context"),
            count(tight.len(), "tightly coupled situation"),
        ))?;
        let salient = |&rank: &Rank| match base.info(rank).priority {
            0 => words.rule(rank).to_string(),
            salience => format!("{} (salience {salience})", words.rule(rank)),
        };
        let context = |context: &defeater_rules::Context| {
            let rules = self.joined(&context.rules.iter().map(salient).collect::<Vec<_>>(), ", ");
            format!("{}{}: {rules}", context.name, if context.is_proposed { " (proposed)" } else { "" })
        };
        self.list(FAINT, "context  ", contexts.iter().map(context).collect())?;
        self.list(
            FAINT,
            "tight    ",
            tight.iter().map(|(chain, _)| self.joined(&words.names(chain), " → ")).collect(),
        )?;
        let shared = |(text, rules)| format!("{text}: {}", self.joined(&words.names(rules), ", "));
        self.list(FAINT, "loose    ", loose_situations(base).map(shared).collect())?;
        Ok(self.list(WARNING, "warning: ", warnings.list.iter().map(|warning| words.warning(warning)).collect())?)
    }

    fn details(&mut self) -> Result<(), Error> {
        let (words, base, examined) = (self.words, self.words.base, self.examined);
        Matrix::of_contexts(words, &examined.contexts).print(self.page, "Context matrix")?;
        for context in &examined.contexts {
            Matrix::of_rules(words, context).print(self.page, &format!("Rule matrix of {}", context.name))?;
        }
        self.heading("Conditions, by how many rules use each")?;
        let mut conditions: Vec<_> = base.conditions.values().collect();
        conditions.sort_by_key(|condition| std::cmp::Reverse(condition.rules.len()));
        conditions.iter().try_for_each(|it| self.page.line(format_args!("{:>5}  {}", it.rules.len(), it.text)))?;
        for (title, triggers) in [("Triggering graph", true), ("Activation graph", false)] {
            self.heading(title)?;
            for (from, links) in base.ranks().zip(&examined.graphs.links) {
                for &(to, link) in links.iter().filter(|(_, link)| matches!(link, Link::Triggers(_)) == triggers) {
                    self.page.line(format_args!(
                        "  {} → {}, by {}",
                        words.rule(from),
                        words.rule(to),
                        words.link(link)
                    ))?;
                }
            }
        }
        self.heading("Classes")?;
        for (rank, group) in
            base.ranks().flat_map(|rank| examined.trial.classes[rank as usize].groups.iter().map(move |it| (rank, it)))
        {
            let places: Vec<_> = group.places.iter().map(|&place| base.place_name(place)).collect();
            let [legal, illegal] = [&group.legal, &group.illegal].map(|units| match &units[..] {
                [] => "none".into(),
                _ => units.iter().map(|unit| words.unit(unit)).collect::<Vec<_>>().join(", "),
            });
            self.page.paragraph(
                FAINT,
                "  ",
                format_args!("{}, {}: legal {legal}; illegal {illegal}", words.rule(rank), places.join(" and ")),
            )?;
        }
        self.heading("Cases")?;
        for Case { rule, seeded, setup, fired, .. } in examined.trial.all_cases() {
            let fired: Vec<_> = fired.iter().map(|&rule| words.default(rule).as_str()).collect();
            let fired = if fired.is_empty() { "nothing".into() } else { fired.join(", ") };
            self.page.paragraph(
                FAINT,
                "  ",
                format_args!("{}: {} fires {fired}", words.rule(*rule), words.setup(setup, seeded)),
            )?;
        }
        Ok(self.page.line("")?)
    }

    fn heading(&mut self, title: &str) -> std::io::Result<()> {
        self.page.line("")?;
        self.page.styled(BOLD, title)?.line("")
    }

    fn cases(&mut self, has_history: bool) -> Result<(), Error> {
        let (words, examined @ Examined { trial, records, .. }) = (self.words, self.examined);
        let seeded = trial.cases.iter().filter(|case| !case.seeded.is_empty()).count();
        let others = [
            (trial.situations.chains.len() as u64, "that follow situations"),
            (trial.probes.len() as u64, "from expectations"),
            (trial.retried.len() as u64, "that failed before"),
            (trial.dropped, "dropped for taking a known path"),
        ];
        let others: String = others
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, what)| format!(", {number} {what}"))
            .collect();
        let failed = trial.all_cases().filter(|case| case.failure.is_some()).count();
        self.page.paragraph(
            FAINT,
            "cases    ",
            format_args!("{} legal, {seeded} seeded{others}; {failed} failed", trial.cases.len() - seeded),
        )?;
        if has_history {
            let sum = |part: fn(&Record) -> u64| records.values().map(part).sum::<u64>();
            let [generated, executed, failed] =
                [sum(Record::generated), sum(|it| it.executed), sum(|it| it.failed() as u64)];
            self.page.paragraph(
                FAINT,
                "history  ",
                format_args!("{generated} generated, {executed} executed, {failed} failed"),
            )?;
        }
        for (what, names) in ["contexts", "rules", "conditions"]
            .into_iter()
            .zip(untested(words, examined))
            .filter(|(_, it)| !it.is_empty())
        {
            let names = self.joined(&names, if what == "conditions" { "; " } else { ", " });
            self.page.paragraph(FAINT, "untested ", format_args!("{what}: {names}"))?;
        }
        Ok(self.list(FAINT, "note: ", notes(words, examined))?)
    }
}
