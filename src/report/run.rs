//! The report of `run`.

use std::io::Write;

use defeater_behaviours::statement;
use defeater_capture::{AgentId, BeliefKind, Outline, Text, Value};
use defeater_runtime::AgentOutcome;

use super::json::{Json, Object, object};
use super::page::{FAINT, Page, style_of};
use super::words::{self, count};
use crate::{Error, RunReport};

const MOST_AGENTS: usize = 20;

pub fn text(page: &mut Page, report: &RunReport) -> Result<(), Error> {
    let (schema, outcome, tally) = (report.program.schema(), &report.outcome, report.tally());
    page.title(&schema.name, &report.program.about)?;
    let how = if report.simulated { "simulated" } else { "live" };
    page.styled(style_of(report.verdict()), words::label(report.cause()))?;
    page.line(format_args!(
        ": a {how} run with seed {}, which ended after {} because {}",
        report.seed,
        words::time(outcome.time),
        words::ending(outcome.ending)
    ))?;
    let (transitions, delivered) = (count(tally.transitions, "transition"), count(tally.delivered, "message"));
    page.line(format_args!(
        "{transitions}; {delivered} delivered, {} ignored, {} undelivered",
        tally.ignored, tally.undelivered
    ))?;
    page.line("")?;

    let mut agents: Vec<_> = schema.agent_ids().zip(&outcome.agents).collect();
    agents.sort_by_key(|(_, agent)| agent.label.verdict());
    for &(id, agent) in agents.iter().take(MOST_AGENTS) {
        let outline = schema.outline(id);
        let states = states(outline, agent);
        let state = match (&states[..], &agent.leaves[..]) {
            ([], _) => "has not started".into(),
            (_, []) => format!("ended in {}", states.join(", ")),
            _ => format!("in {}", states.join(", ")),
        };
        page.text(format_args!("{} {state}: ", schema.agent_name(id)))?
            .styled(style_of(agent.label.verdict()), words::label(agent.label.cause))?;
        let arose = agent
            .label
            .state
            .filter(|&state| agent.label.cause.is_some() && !states.contains(&outline[state].name.as_str()));
        page.line(arose.map(|state| format!(", since {}", outline[state].name)).unwrap_or_default())?;
        if let Some(reason) = &agent.failure {
            page.paragraph(
                FAINT,
                if agent.label.cause.is_some() { "  failed: " } else { "  recovered from: " },
                reason,
            )?;
        }
        let known = beliefs(outline, agent).filter(|(_, value)| value.is_known());
        let beliefs: Vec<_> = known.map(|(name, value)| statement(schema, name, value)).collect();
        if !beliefs.is_empty() {
            page.paragraph(FAINT, "  believes: ", beliefs.join(", "))?;
        }
    }
    if agents.len() > MOST_AGENTS {
        page.line(format_args!("… and {} more, none worse; --json lists them all", agents.len() - MOST_AGENTS))?;
    }
    if let Some(note) = words::unchecked(report.program) {
        page.paragraph(FAINT, "note: ", note)?;
    }
    Ok(())
}

/// The innermost states that an agent is in, after the one in which its first behaviour ended if it has.
fn states<'a>(outline: &'a Outline, agent: &AgentOutcome) -> Vec<&'a str> {
    let has_ended = agent.leaves.iter().all(|&leaf| !outline[leaf].is_main && Some(leaf) != agent.state);
    let mut states: Vec<_> = agent.state.filter(|_| has_ended).iter().chain(&agent.leaves).copied().collect();
    states.sort_unstable();
    states.dedup();
    states.into_iter().map(|state| outline[state].name.as_str()).collect()
}

fn beliefs<'a>(outline: &'a Outline, agent: &'a AgentOutcome) -> impl Iterator<Item = (&'a Text, &'a Value)> {
    outline
        .beliefs
        .iter()
        .zip(&agent.beliefs)
        .filter(|(belief, _)| belief.kind != BeliefKind::Hidden)
        .map(|(belief, value)| (&belief.name, value))
}

pub fn json(out: &mut dyn Write, report: &RunReport) -> Result<(), Error> {
    let (schema, outcome, tally) = (report.program.schema(), &report.outcome, report.tally());
    let agent = |id: AgentId| {
        let (agent, outline) = (&outcome.agents[id.index()], schema.outline(id));
        object! {
            state: agent.state.map(|state| &outline[state].name),
            states: states(outline, agent),
            beliefs: Object(|| beliefs(outline, agent).map(|(name, value)| (name, Json(schema, value)))),
            verdict: agent.label.verdict(),
            cause: agent.label.cause,
            failure: &agent.failure,
        }
    };
    let document = object! {
        name: &schema.name,
        verdict: report.verdict(),
        cause: report.cause(),
        ending: outcome.ending.name(),
        simulated: report.simulated,
        seed: report.seed,
        seconds: outcome.time.as_secs_f64(),
        transitions: tally.transitions,
        messages: tally.delivered,
        ignored: tally.ignored,
        undelivered: tally.undelivered,
        agents: Object(|| schema.agent_ids().map(|id| (schema.agent_name(id), agent(id)))),
        notes: Vec::from_iter(words::unchecked(report.program)),
    };
    Ok(serde_json::to_writer(out, &document)?)
}
