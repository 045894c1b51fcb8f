//! The report of `diff`.

use std::io::Write;

use defeater_behaviours::statement;
use defeater_capture::{AgentId, Schema, Text, Verdict};
use defeater_search::{Comparison, Doubt, NamedMessage, Nudge, Occasion, Sign};
use indexmap::IndexSet;
use serde::Serialize;

use super::json::{Json, Object, object};
use super::page::{BOLD, FAINT, Page, WARNING, style_of};
use super::test::subject;
use super::theory;
use super::words::{self, count};
use crate::{DiffReport, Error, Finding};

/// Unless all is asked for, a list stops after this many.
const MOST_SHOWN: usize = 8;

/// What only the old version has, and what only the new.
struct Changes<T> {
    counts: [usize; 2],
    only: [Vec<T>; 2],
}

impl<T: Clone + Eq + std::hash::Hash> Changes<T> {
    fn of(all: impl Fn(usize) -> IndexSet<T>) -> Self {
        let both = [0, 1].map(all);
        Self {
            counts: [0, 1].map(|at| both[at].len()),
            only: [0, 1].map(|at| both[at].difference(&both[1 - at]).cloned().collect()),
        }
    }
}

/// Each agent of a version, by the name that it has now.
fn agents(report: &DiffReport, version: usize) -> impl Iterator<Item = (usize, Text)> {
    report.tests[version].program.schema().outlines.iter().enumerate().map(move |(role, outline)| {
        let pair = report.difference.pairs.iter().position(|pair| pair[version] == role);
        (role, pair.map_or(&outline.name, |at| &report.difference.comparisons[at].agent).clone())
    })
}

/// `rm × 3`, `spare, dormant`
fn roster(report: &DiffReport) -> Changes<String> {
    Changes::of(|version| {
        let described = |(role, name): (usize, Text)| {
            let outline = &report.tests[version].program.schema().outlines[role];
            let copies = if outline.is_family { format!(" × {}", outline.members.count) } else { String::new() };
            format!("{name}{copies}{}", if outline.dormant { ", dormant" } else { "" })
        };
        agents(report, version).map(described).collect()
    })
}

pub fn has_other_agents(report: &DiffReport) -> bool {
    roster(report).only.iter().any(|only| !only.is_empty())
}

fn findings(report: &DiffReport) -> Changes<Finding> {
    Changes {
        counts: report.tests.each_ref().map(|it| it.findings().count()),
        only: [report.findings_gone(), report.findings_come()],
    }
}

fn transitions(report: &DiffReport) -> Changes<(Text, String)> {
    let changes = Changes::of(|version| {
        let schema = report.tests[version].program.schema();
        let of_agent = |(role, agent): (usize, Text)| {
            schema.outlines[role].defaults.iter().map(move |default| {
                let priority =
                    if default.priority == 0 { String::new() } else { format!(" (priority {})", default.priority) };
                (agent.clone(), theory::written(schema, &schema.outlines[role], default) + &priority)
            })
        };
        agents(report, version).flat_map(of_agent).collect()
    });
    // An agent's `start` is listed if it changes, but never counted.
    Changes { counts: [0, 1].map(|version| changes.counts[version] - agents(report, version).count()), ..changes }
}

/// The agents that have too many paths to list in either version.
fn covers(report: &DiffReport) -> IndexSet<Text> {
    let of = |version: usize| {
        agents(report, version).filter(move |(role, _)| report.tests[version].campaign.plan.agents[*role].is_cover)
    };
    of(0).chain(of(1)).map(|(_, agent)| agent).collect()
}

fn paths(report: &DiffReport) -> Changes<(Text, Vec<Text>)> {
    let covers = covers(report);
    Changes::of(|version| {
        let test = &report.tests[version];
        let of_agent = |(role, agent): (usize, Text)| {
            let (outline, paths) =
                (&test.program.schema().outlines[role], test.campaign.plan.agents[role].paths.iter());
            paths.map(move |path| (agent.clone(), path.iter().map(|&default| outline[default].name.clone()).collect()))
        };
        agents(report, version).filter(|(_, agent)| !covers.contains(agent)).flat_map(of_agent).collect()
    })
}

fn post(schema: &Schema, post: &NamedMessage, preposition: &str) -> String {
    let said = words::with_fields(schema, &post.kind, post.fields.iter().map(|(name, value)| (name, value)));
    let is_named = post.peer != AgentId::OUTSIDE || schema.agents() > 1;
    let peer = is_named.then(|| format!("{preposition} {}", schema.agent_name(post.peer)));
    peer.iter().chain(&post.terms).fold(said, |text, more| format!("{text} {more}"))
}

pub fn stimulus(schema: &Schema, nudge: &Nudge) -> String {
    let what = match &nudge.what {
        Occasion::Start | Occasion::Reading => None,
        Occasion::Message(message) => Some(format!("got {}", post(schema, message, "from"))),
        Occasion::Wait(time) => Some(format!("after {}", words::time(*time))),
    };
    let told = Vec::from_iter(nudge.told.iter().map(|(name, value)| statement(schema, name, value)));
    Vec::from_iter(what.into_iter().chain((!told.is_empty()).then(|| format!("told {}", told.join(" and ")))))
        .join(", ")
}

fn sent(signs: &[Sign]) -> impl Iterator<Item = &NamedMessage> {
    signs.iter().filter_map(|sign| if let Sign::Sent(post) = sign { Some(post) } else { None })
}

fn reaction(schema: &Schema, comparison: &Comparison, signs: &[Sign]) -> String {
    let entered = |sign: &Sign| if let Sign::Entered(state) = sign { Some(state.to_string()) } else { None };
    let (verb, none, what): (_, _, Vec<_>) = if comparison.is_by_states {
        ("enters", "no state", signs.iter().filter_map(entered).collect())
    } else {
        ("sends", "nothing", sent(signs).map(|message| post(schema, message, "to")).collect())
    };
    format!("{verb} {}", if what.is_empty() { none.into() } else { what.join(", ") })
}

fn doubt(doubt: &Doubt) -> String {
    match doubt {
        Doubt::Limit => "the comparison stopped at its limit (see --max-compared)".into(),
        Doubt::Sampled(name) => format!("only some values of {name} were tried"),
        Doubt::Timing => "messages were tried only at some instants between its timers".into(),
        Doubt::Conversations => "messages were given only in the first conversation that each version expected".into(),
        Doubt::Backlog => "one version lets messages pile up or never pauses, and was followed only so far".into(),
        Doubt::Members => "only the first few members of the family were compared".into(),
    }
}

pub fn text(page: &mut Page, report: &DiffReport, all: bool) -> Result<(), Error> {
    let ([old, new], schema) =
        (report.tests.each_ref().map(|test| &test.program.schema().name), &report.difference.schema);
    page.styled(BOLD, format_args!("{old} → {new}"))?.line("")?;
    changes(page, "agents", &roster(report), all, String::clone)?;
    changes(page, "transitions", &transitions(report), all, |(agent, text)| format!("{agent}: {text}"))?;
    let paths = paths(report);
    if paths.counts != [0; 2] {
        changes(page, "paths", &paths, all, |(agent, path)| format!("{agent}: {}", path.join(" → ")))?;
    }
    for agent in covers(report) {
        page.styled(BOLD, "paths")?.line(format_args!(": {agent} has too many to list"))?;
    }
    changes(page, "findings", &findings(report), all, |it| {
        format!("{}: {}", words::label(Some(it.cause)), subject(it).concat())
    })?;

    for comparison in &report.difference.comparisons {
        let (seen, doubts) = (
            if comparison.is_by_states { "the states that it enters" } else { "the messages that it sends" },
            &comparison.doubts,
        );
        page.line("")?;
        page.styled(BOLD, &comparison.agent)?;
        match &comparison.parting {
            None if doubts.is_empty() => page.line(format_args!(" is the same in {seen}, whatever it is given."))?,
            None => page
                .text(" is ")?
                .styled(WARNING, "undecided")?
                .line(format_args!(": no difference was found in {seen}."))?,
            Some(parting) => {
                let stimuli = parting.nudges.len();
                let when = if stimuli == 0 {
                    "from the start".into()
                } else {
                    format!("after {stimuli} stimul{}", if stimuli == 1 { "us" } else { "i" })
                };
                page.styled(style_of(Verdict::Disrupted), " differs")?.line(format_args!(" in {seen}, {when}:"))?;
                for (number, nudge) in (1..).zip(&parting.nudges) {
                    page.paragraph(FAINT, &format!("  {number:>3}  "), stimulus(schema, nudge))?;
                }
                for (label, signs) in ["  old  ", "  new  "].into_iter().zip(&parting.signs) {
                    page.paragraph(FAINT, label, reaction(schema, comparison, signs))?;
                }
            }
        }
        let label = if comparison.parting.is_some() { "  fewer may do, as " } else { "  incomplete: " };
        doubts.iter().try_for_each(|it| page.paragraph(FAINT, label, doubt(it)))?;
    }
    if report.tests.iter().any(|test| test.stopped_at_a_limit()) {
        page.paragraph(WARNING, "incomplete: ", "a test stopped at a limit, so more findings may have come or gone.")?;
    }
    Ok(())
}

fn changes<T>(
    page: &mut Page,
    what: &str,
    changes: &Changes<T>,
    all: bool,
    show: impl Fn(&T) -> String,
) -> Result<(), Error> {
    let [before, after] = changes.counts;
    let is_same = changes.only.iter().all(Vec::is_empty);
    page.styled(BOLD, what)?.line(if is_same {
        format!(": the same {after}")
    } else {
        format!(": {before} → {after}")
    })?;
    for (sign, only) in ["  - ", "  + "].into_iter().zip(&changes.only) {
        let shown = if all { only.len() } else { only.len().min(MOST_SHOWN) };
        only[..shown].iter().try_for_each(|it| page.paragraph(BOLD, sign, show(it)))?;
        if shown < only.len() {
            page.line(format_args!("{sign}… and {}; --all lists them", count(only.len() - shown, "other")))?;
        }
    }
    Ok(())
}

pub fn json(out: &mut dyn Write, report: &DiffReport) -> Result<(), Error> {
    fn listed<'a, T, J: Serialize>(changes: &'a Changes<T>, entry: impl Fn(&'a T) -> J) -> impl Serialize {
        let [gone, come] = changes.only.each_ref().map(|only| Vec::from_iter(only.iter().map(&entry)));
        object! { old: changes.counts[0], new: changes.counts[1], removed: gone, added: come }
    }
    let schema = &report.difference.schema;
    let (agents, transitions, paths, findings) = (roster(report), transitions(report), paths(report), findings(report));
    let document = object! {
        shortest: report.shortest_parting().map(|(it, parting)| stimuli(schema, &it.agent, &parting.nudges)),
        complete: report.is_complete(),
        comparisons: Vec::from_iter(report.difference.comparisons.iter().map(|it| comparison(schema, it))),
        agents: listed(&agents, |agent| agent),
        transitions: listed(&transitions, |(agent, text)| object! { agent: agent, text: text }),
        paths: listed(&paths, |(agent, defaults)| object! { agent: agent, defaults: defaults }),
        findings: listed(&findings, |it: &Finding| object! { id: &it.id, agent: &it.agent, state: &it.state, verdict: Verdict::of(Some(it.cause)), cause: it.cause }),
    };
    Ok(serde_json::to_writer(out, &document)?)
}

fn comparison<'a>(schema: &'a Schema, it: &'a Comparison) -> impl Serialize + 'a {
    let [old, new] = [0, 1].map(|at| it.parting.as_ref().map(|parting| reaction(schema, it, &parting.signs[at])));
    object! {
        agent: &it.agent,
        compared: if it.is_by_states { "states" } else { "messages" },
        shortest: it.parting.as_ref().map(|parting| stimuli(schema, &it.agent, &parting.nudges)),
        old: old,
        new: new,
        incomplete: Vec::from_iter(it.doubts.iter().map(doubt)),
    }
}

fn stimuli<'a>(schema: &'a Schema, agent: &'a Text, nudges: &'a [Nudge]) -> Vec<impl Serialize + 'a> {
    let entry = |nudge: &'a Nudge| {
        let message = if let Occasion::Message(message) = &nudge.what { Some(message) } else { None };
        let named = |values: &'a [(Text, _)]| {
            Object(move || values.iter().map(move |(name, value)| (name, Json(schema, value))))
        };
        object! {
            agent: agent,
            text: stimulus(schema, nudge),
            message: message.map(|it| &it.kind),
            sender: message.map(|it| schema.agent_name(it.peer)),
            fields: named(message.map_or(&[], |it| &it.fields)),
            seconds: if let Occasion::Wait(time) = nudge.what { Some(time.as_secs_f64()) } else { None },
            told: named(&nudge.told),
        }
    };
    nudges.iter().map(entry).collect()
}
