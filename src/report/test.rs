//! The report of `test`.

use std::io::Write;

use defeater_behaviours::Pattern;
use defeater_capture::Verdict;
use defeater_tester::{DisruptionKind, MOST_AGENTS, windows};

use super::json::{List, Object, object};
use super::page::{BOLD, FAINT, Page, WARNING, WIDTH, style_of};
use super::runs::{self, Either, Joint};
use super::story::Story;
use super::warnings;
use super::words::{self, count};
use crate::{Error, Finding, TestReport};

/// How many findings are told as stories, and how many more get a line, so that the report fits a screen.
const MOST_STORIES: usize = 7;
const MOST_LINES: usize = 8;

/// What the reader should do next, which differs between the command and a Rust test.
pub struct Advice<'a> {
    pub replay: &'a dyn Fn(&Finding) -> String,
    pub accept: &'a dyn Fn(&[&Finding]) -> String,
    /// Whether to show everything, however long.
    pub all: bool,
}

pub fn text(page: &mut Page, report: &TestReport, advice: &Advice) -> Result<(), Error> {
    summary(page, report)?;
    warnings::text(page, &report.program, &report.campaign.plan, advice.all)?;
    notes(report).into_iter().try_for_each(|note| page.paragraph(FAINT, "note: ", note))?;

    let mut findings: Vec<Finding> = report.findings().collect();
    findings.sort_by_key(|finding| finding.accepted);
    let (told, rest) = findings.split_at(if advice.all { findings.len() } else { findings.len().min(MOST_STORIES) });
    for finding in told {
        page.line("")?;
        heading(page, finding)?.line("")?;
        story(page, report, finding, advice)?;
    }
    page.line("")?;
    for finding in rest.iter().take(MOST_LINES) {
        heading(page, finding)?.line(format_args!(", run {}", finding.run))?;
    }
    if !rest.is_empty() {
        page.line(format_args!("--all tells the story of each of these {} findings.", findings.len()))?;
    }

    report.unknown_ids().try_for_each(|warning| page.paragraph(WARNING, "warning: ", warning))?;
    let new: Vec<_> = findings.iter().filter(|finding| !finding.accepted).collect();
    let conclusion = match findings.len() {
        0 => "No findings.".into(),
        all => words::how_many_new(all, new.len(), "finding"),
    };
    page.styled(BOLD, conclusion)?;
    let gone = report
        .accepted
        .findings
        .iter()
        .filter(|known| findings.iter().all(|finding| finding.known() != **known))
        .count();
    if report.stopped_at_a_limit() {
        page.text(" A limit was reached, so there may be more.")?;
    } else if gone > 0 {
        page.text(format_args!(" {} no longer found.", count(gone, "accepted finding")))?;
    }
    Ok(page.afterword(&if new.is_empty() { String::new() } else { (advice.accept)(&new) })?)
}

fn summary(page: &mut Page, report: &TestReport) -> Result<(), Error> {
    let (schema, campaign) = (report.program.schema(), &report.campaign);
    page.title(&schema.name, &report.program.about)?;
    page.styled(BOLD, count(campaign.total(), "run"))?;
    for (at, verdict) in Verdict::ALL.into_iter().enumerate() {
        let runs = report.runs(verdict);
        page.text(if at == 0 { ": " } else { ", " })?
            .styled(if runs == 0 { FAINT } else { style_of(verdict) }, format_args!("{runs} {verdict}"))?;
    }
    page.line("")?;

    let paths = || campaign.plan.agents.iter().flat_map(|agent| &agent.paths);
    let ((covered, total), windows) =
        (report.coverage(), paths().map(|path| windows(path.len()).count()).sum::<usize>());
    page.styled(BOLD, format_args!("{covered} of {}", count(total, "transition")))?;
    page.line(format_args!(" covered, along {} and {}", count(paths().count(), "path"), count(windows, "window")))?;
    if let Some(together) = campaign.together.as_ref().filter(|_| schema.agents() > 1) {
        let (runs, (fired, _)) = (count(together.runs.len(), "run"), report.share_of(&together.nominally_covered));
        let rest = if fired < total && together.is_cover_complete { ", which is all that they can" } else { "" };
        page.line(format_args!(
            "{runs} had the agents together. Undisrupted, they fire {fired} of the transitions{rest}."
        ))?;
    }
    Ok(injected(report).map_or(Ok(()), |line| page.line(line))?)
}

pub fn injected(report: &TestReport) -> Option<String> {
    let failures = report.campaign.injected_failures;
    (failures > 0).then(|| {
        format!("{} stopped only the agent that got it; these are not findings.", count(failures, "injected failure"))
    })
}

/// What the runs of the agents together left out.
pub fn notes(report: &TestReport) -> Vec<String> {
    let (program, limits) = (&report.program, report.campaign.plan.limits);
    let Some(together) = &report.campaign.together else {
        let is_too_large = program.schema().agents() > MOST_AGENTS && limits.runs > 0;
        return Vec::from_iter(
            is_too_large.then(|| format!("With more than {MOST_AGENTS} agents, each is tested only alone.")),
        );
    };
    let unseen = together
        .decided
        .zeroes()
        .map(|at| &program.properties[at])
        .filter(|property| matches!(property.pattern, Pattern::Possible(_)));
    let spent = together.is_budget_spent.then(|| {
        "The runs of the agents together ended at their budget, with more left to try (see --max-runs).".into()
    });
    unseen.map(|property| format!("No run witnessed {}.", property.name)).chain(spent).collect()
}

/// `controller in hot` and `, when a rival is enabled`
pub fn subject(finding: &Finding) -> [String; 2] {
    let behind = match (finding.disruption, finding.together) {
        (None, _) => "with no disruption",
        (Some(DisruptionKind::False), false) => "when a guard is made false",
        (Some(DisruptionKind::False), true) => "when a message is false",
        (Some(DisruptionKind::Unknown), false) => "when information is withheld",
        (Some(DisruptionKind::Unknown), true) => "when a message is lost",
        (Some(DisruptionKind::Conflict), _) => "when a rival is enabled",
        (Some(DisruptionKind::Fail), false) => "when a sub-behaviour fails",
        (Some(DisruptionKind::Fail), true) => "when a peer crashes",
        (Some(DisruptionKind::Late), _) => "when a message is late",
        (Some(DisruptionKind::Repeated), _) => "when a message is repeated",
    };
    [
        finding.property.clone().unwrap_or_else(|| format!("{} in {}", finding.agent, finding.state)),
        format!(", {behind}"),
    ]
}

fn heading<'a, 'b>(page: &'a mut Page<'b>, finding: &Finding) -> std::io::Result<&'a mut Page<'b>> {
    let [subject, behind] = subject(finding);
    page.styled(style_of(Verdict::of(Some(finding.cause))), words::label(Some(finding.cause)))?;
    page.text(": ")?.styled(BOLD, subject)?.text(behind)?;
    page.styled(FAINT, if finding.accepted { " (accepted)" } else { "" })
}

fn story(page: &mut Page, report: &TestReport, finding: &Finding, advice: &Advice) -> Result<(), Error> {
    let story = story_of(report, finding);
    page.paragraph(FAINT, "  story   ", &story.text)?;

    for other in others(report, finding) {
        page.paragraph(FAINT, "  also    ", other)?;
    }

    let position = &story.position;
    let source = format!("{position}  {}", position.excerpt.trim());
    let shown: String =
        source.trim_end().chars().take((WIDTH - 11).max(position.to_string().chars().count())).collect();
    page.styled(FAINT, "  source  ")?
        .line(format_args!("{shown}{}", if shown.len() < source.trim_end().len() { "…" } else { "" }))?;
    if let Some(repair) = story.repair {
        page.paragraph(FAINT, "  repair  ", repair)?;
    }
    Ok(page.styled(FAINT, "  replay  ")?.line((advice.replay)(finding))?)
}

pub fn story_of(report: &TestReport, finding: &Finding) -> Story {
    Story::of(report, finding.run, finding.sufferer, finding.property.as_deref())
}

/// The other ways in which the same state fails.
pub fn others(report: &TestReport, finding: &Finding) -> Vec<String> {
    let runs = finding.other_failures.iter().filter_map(|&run| report.campaign.find(run));
    let line = |run: defeater_tester::Run| {
        let story = Story::of(report, run.id, run.agent, None);
        format!(
            "run {}, at {}. {}.",
            run.id,
            report.program.schema().outline(run.agent)[story.culprit].name,
            story.went_wrong
        )
    };
    runs.map(line).collect()
}

pub fn json(out: &mut dyn Write, report: &TestReport, advice: &Advice) -> Result<(), Error> {
    let (program, campaign, (covered, total)) = (&report.program, &report.campaign, report.coverage());
    let finding = |finding: Finding| {
        let story = story_of(report, &finding);
        object! {
            replay: (advice.replay)(&finding),
            also: others(report, &finding),
            id: finding.id,
            agent: finding.agent,
            state: finding.state,
            verdict: Verdict::of(Some(finding.cause)),
            cause: finding.cause,
            property: finding.property,
            disruption: finding.disruption,
            together: finding.together,
            run: finding.run,
            runs: finding.runs,
            accepted: finding.accepted,
            story: story.text,
            source: story.position,
            repair: story.repair,
        }
    };
    let joint =
        |(id, run)| Either::Together(Joint { program, id, run, events: campaign.replay(id).unwrap_or_default() });
    let document = object! {
        name: &program.schema().name,
        verdicts: Object(|| Verdict::ALL.map(|verdict| (verdict, report.runs(verdict)))),
        coverage: object! { transitions: object! { covered: covered, total: total } },
        findings: List(|| report.findings().map(finding)),
        injected_failures: campaign.injected_failures,
        unreached: warnings::unreached_json(program, &campaign.plan),
        complete: !report.stopped_at_a_limit(),
        notes: [warnings::notes(program, &campaign.plan), notes(report)].concat(),
        runs: List(|| campaign.runs().map(|run| Either::Alone(runs::alone(program.schema(), run))).chain(campaign.joint_runs().map(joint))),
    };
    Ok(serde_json::to_writer(out, &document)?)
}
