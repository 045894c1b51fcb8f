//! The report of `test`.

use std::borrow::Cow;
use std::io::Write;

use defeater_capture::{Schema, Trigger, Verdict};
use defeater_runtime::Cue;
use defeater_tester::{DisruptionKind, Run, Step, windows};
use serde::Serialize;

use super::json::{Json, List, Object, object};
use super::page::{BOLD, FAINT, Page, WIDTH, style_of};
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

    let new: Vec<_> = findings.iter().filter(|finding| !finding.accepted).collect();
    let conclusion = match (findings.len(), new.len()) {
        (0, _) => "No findings.".into(),
        (all, 0) => format!("{}, none of them new.", count(all, "finding")),
        (all, fresh) => format!("{}, {fresh} new.", count(all, "finding")),
    };
    page.styled(BOLD, conclusion)?;
    let gone = report
        .accepted
        .findings
        .iter()
        .filter(|known| findings.iter().all(|finding| finding.identity() != **known))
        .count();
    if report.stopped_at_a_limit() {
        page.text(" A limit was reached, so there may be more.")?;
    } else if gone > 0 {
        page.text(format_args!(" {} no longer found.", count(gone, "accepted finding")))?;
    }
    Ok(page.line(if new.is_empty() { String::new() } else { format!(" {}", (advice.accept)(&new)) })?)
}

fn summary(page: &mut Page, report: &TestReport) -> Result<(), Error> {
    let (schema, campaign) = (report.program.schema(), &report.campaign);
    page.title(&schema.name, &report.program.about)?;
    page.styled(BOLD, count(campaign.runs().len(), "run"))?;
    for (at, verdict) in Verdict::ALL.into_iter().enumerate() {
        let runs = report.runs(verdict);
        page.text(if at == 0 { ": " } else { ", " })?
            .styled(if runs == 0 { FAINT } else { style_of(verdict) }, format_args!("{runs} {verdict}"))?;
    }
    page.line("")?;

    let paths = || campaign.plan.agents.iter().flat_map(|agent| &agent.paths);
    let ((covered, total), windows) =
        (report.coverage(), paths().map(|path| windows(path.len()).count()).sum::<usize>());
    let alone = if schema.agents() > 1 { "; each agent was tested alone" } else { "" };
    page.styled(BOLD, format_args!("{covered} of {}", count(total, "transition")))?;
    page.line(format_args!(
        " covered, along {} and {}{alone}",
        count(paths().count(), "path"),
        count(windows, "window")
    ))?;
    if campaign.injected_failures > 0 {
        page.line(format_args!(
            "{} stopped only the agent that got it; these are not findings.",
            count(campaign.injected_failures, "injected failure")
        ))?;
    }
    Ok(())
}

fn heading<'a, 'b>(page: &'a mut Page<'b>, finding: &Finding) -> std::io::Result<&'a mut Page<'b>> {
    let behind = match finding.disruption {
        None => "with no disruption",
        Some(DisruptionKind::False) => "when a guard is made false",
        Some(DisruptionKind::Unknown) => "when information is withheld",
        Some(DisruptionKind::Conflict) => "when a rival is enabled",
        Some(DisruptionKind::Fail) => "when a sub-behaviour fails",
    };
    page.styled(style_of(Verdict::of(Some(finding.cause))), words::label(Some(finding.cause)))?;
    page.text(": ")?
        .styled(BOLD, format_args!("{} in {}", finding.agent, finding.state))?
        .text(format_args!(", {behind}"))?;
    page.styled(FAINT, if finding.accepted { " (accepted)" } else { "" })
}

fn story(page: &mut Page, report: &TestReport, finding: &Finding, advice: &Advice) -> Result<(), Error> {
    let story = Story::of(report, report.campaign.find(finding.run).expect("a finding has a run"));
    page.paragraph(FAINT, "  story   ", format_args!("{}. {}.", story.happened, story.went_wrong))?;

    for other in others(report, finding) {
        page.paragraph(FAINT, "  also    ", other)?;
    }

    let position = report.program.position(story.agent, story.culprit);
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

/// The other ways in which the same state fails.
fn others(report: &TestReport, finding: &Finding) -> Vec<String> {
    let runs = finding.other_failures.iter().filter_map(|&run| report.campaign.find(run));
    let line = |run: Run| {
        let story = Story::of(report, run);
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
        let story = Story::of(report, campaign.find(finding.run).expect("a finding has a run"));
        object! {
            replay: (advice.replay)(&finding),
            also: others(report, &finding),
            id: finding.id,
            agent: finding.agent,
            state: finding.state,
            verdict: Verdict::of(Some(finding.cause)),
            cause: finding.cause,
            disruption: finding.disruption,
            run: finding.run,
            runs: finding.runs,
            accepted: finding.accepted,
            story: format!("{}. {}.", story.happened, story.went_wrong),
            source: program.position(story.agent, story.culprit),
            repair: story.repair,
        }
    };
    let document = object! {
        name: &program.schema().name,
        verdicts: Object(|| Verdict::ALL.map(|verdict| (verdict, report.runs(verdict)))),
        coverage: object! { transitions: object! { covered: covered, total: total } },
        findings: List(|| report.findings().map(finding)),
        injected_failures: campaign.injected_failures,
        unreached: warnings::unreached_json(program, &campaign.plan),
        complete: !report.stopped_at_a_limit(),
        notes: warnings::notes(program, &campaign.plan),
        runs: List(|| campaign.runs().map(|run| run_json(program.schema(), run))),
    };
    Ok(serde_json::to_writer(out, &document)?)
}

fn run_json<'a>(schema: &'a Schema, run: Run<'a>) -> impl Serialize + 'a {
    let outline = schema.outline(run.agent);
    object! {
        id: run.id,
        kind: if run.disruptions.is_empty() { "nominal" } else { "disrupted" },
        agent: schema.agent_name(run.agent),
        disruptions: List(move || run.disruptions.iter().map(move |done| object! { default: &outline[done.default].name, kind: done.kind })),
        told: List(move || run.steps().skip(1).map(move |step| told_json(schema, run, step))),
        applied: List(move || run.steps().filter_map(move |step| Some(&outline[step.fired?].name))),
        verdict: run.label.verdict(),
        cause: run.label.cause,
    }
}

fn told_json<'a>(schema: &'a Schema, run: Run<'a>, step: Step<'a>) -> impl Serialize + 'a {
    #[derive(Serialize)]
    struct Told<'a, V> {
        agent: Cow<'a, str>,
        state: &'a str,
        values: V,
        #[serde(skip_serializing_if = "Option::is_none")]
        message: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        sender: Option<Cow<'a, str>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        withheld: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        after: Option<String>,
    }
    let outline = schema.outline(run.agent);
    let decision = &outline[step.cue.offer().expect("each step is a decision").decision];
    let stimulus = if let Cue::Give(stimulus) = step.cue { Some(stimulus) } else { None };
    let values = move || {
        let told = stimulus
            .into_iter()
            .flat_map(|stimulus| &stimulus.told)
            .map(|(belief, value)| (outline[*belief].name.as_str().into(), Json(schema, value)));
        let fields = stimulus
            .into_iter()
            .flat_map(|stimulus| &stimulus.message)
            .flat_map(|message| schema[message.kind].fields.iter().zip(&message.fields));
        told.chain(fields.map(|(field, value)| (Cow::Owned(format!("msg.{}", field.name)), Json(schema, value))))
    };
    let kind = if let Trigger::Message(kind) = decision.trigger { Some(schema[kind].name.as_str()) } else { None };
    Told {
        agent: schema.agent_name(run.agent),
        state: &outline[decision.state].name,
        values: Object(values),
        message: kind.filter(|_| stimulus.is_some()),
        sender: stimulus.and_then(|stimulus| Some(schema.agent_name(stimulus.message.as_ref()?.from))),
        withheld: kind.filter(|_| stimulus.is_none()),
        after: if let Trigger::Timer(after) = decision.trigger { Some(format!("{after:?}")) } else { None },
    }
}
