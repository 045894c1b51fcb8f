//! The report of `run`.

use std::io::Write;

use defeater_behaviours::{CheckedProperty, statement};
use defeater_capture::{AgentId, BeliefKind, Outline, Schema, Text, Value, Verdict};
use defeater_runtime::AgentOutcome;

use super::json::{Json, Object, object};
use super::page::{FAINT, Page, style_of};
use super::words::{self, count};
use crate::{Error, RunReport};

const MOST_AGENTS: usize = 20;

pub fn text(page: &mut Page, report: &RunReport) -> Result<(), Error> {
    let (schema, outcome, tally) = (report.program.schema(), &report.outcome, report.tally());
    page.title(&schema.name, &report.program.about)?;
    let how = if report.manner.simulated { "simulated" } else { "live" };
    let how = if report.manner.is_replay {
        format!("{how} replay")
    } else {
        format!("{how} run with seed {}", report.manner.seed)
    };
    let how = if report.manner.nodes > 0 { format!("{how} on {}", count(report.manner.nodes, "node")) } else { how };
    page.styled(style_of(report.verdict()), words::label(report.cause()))?;
    page.line(format_args!(
        ": a {how}, which ended after {} because {}",
        words::time(outcome.time),
        words::ending(outcome.ending)
    ))?;
    let (transitions, delivered) = (count(tally.transitions, "transition"), count(tally.delivered, "message"));
    let faults = if tally.faults > 0 { format!("; {}", count(tally.faults, "network fault")) } else { String::new() };
    page.line(format_args!(
        "{transitions}; {delivered} delivered, {} ignored, {} undelivered{faults}",
        tally.ignored, tally.undelivered
    ))?;
    for property in &report.program.properties {
        let (standing, sighting) = words::standing(property, outcome);
        let when = sighting.map(|sighting| format!(" at {}", words::time(sighting.time))).unwrap_or_default();
        let style = if standing == "violated" { style_of(Verdict::Disrupted) } else { FAINT };
        page.text(format_args!("{}: ", property.name))?.styled(style, standing)?.line(when)?;
    }
    outcome.alarm().map_or(Ok(()), |time| page.line(format_args!("The alarm went off at {}.", words::time(time))))?;
    page.line("")?;

    let mut agents: Vec<_> = schema.agent_ids().zip(&outcome.agents).collect();
    agents.sort_by_key(|(_, agent)| agent.label.verdict());
    for &(id, agent) in agents.iter().take(MOST_AGENTS) {
        let outline = schema.outline(id);
        let states = states(outline, agent);
        let state = whereabouts(outline, agent);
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
        if let [first, ..] = cycle(outline, agent)[..] {
            page.paragraph(FAINT, "  goes round: ", format_args!("{} → {first}", cycle(outline, agent).join(" → ")))?;
        }
        print_beliefs(page, schema, id, agent)?;
    }
    if agents.len() > MOST_AGENTS {
        page.line(format_args!("… and {} more, none worse; --json lists them all", agents.len() - MOST_AGENTS))?;
    }
    Ok(notes(report).into_iter().try_for_each(|note| page.paragraph(FAINT, "note: ", note))?)
}

/// `in waiting`, `ended in done`
pub fn whereabouts(outline: &Outline, agent: &AgentOutcome) -> String {
    match (&states(outline, agent)[..], &agent.leaves[..]) {
        ([], _) if agent.has_gap => "was lost".into(),
        (states, _) if agent.has_gap => format!("was last seen in {}", states.join(", ")),
        ([], _) => "has not started".into(),
        (states, []) => format!("ended in {}", states.join(", ")),
        (states, _) => format!("in {}", states.join(", ")),
    }
}

pub fn print_beliefs(page: &mut Page, schema: &Schema, id: AgentId, agent: &AgentOutcome) -> std::io::Result<()> {
    let known = beliefs(schema.outline(id), agent).filter(|(_, value)| value.is_known());
    let beliefs: Vec<_> = known.map(|(name, value)| statement(schema, name, value)).collect();
    if beliefs.is_empty() { Ok(()) } else { page.paragraph(FAINT, "  believes: ", beliefs.join(", ")) }
}

/// What the scenario declares and the run left out. Silence about it could be taken for a pass.
fn notes(RunReport { program, manner, .. }: &RunReport) -> Vec<&'static str> {
    let notes = [
        (
            !manner.has_network && !program.system.network.links.is_empty(),
            "The network's faults and latencies were left out; --network on puts them in.",
        ),
        (program.intruder.budget > 0, "The intruder's operations are tried by `attack`, and not in a run."),
    ];
    notes.into_iter().filter(|(applies, _)| *applies && !manner.is_replay).map(|(_, note)| note).collect()
}

/// The innermost states that an agent is in, after the one in which its first behaviour ended if it has.
fn states<'a>(outline: &'a Outline, agent: &AgentOutcome) -> Vec<&'a str> {
    let has_ended = agent.leaves.iter().all(|&leaf| !outline[leaf].is_main && Some(leaf) != agent.state);
    let mut states: Vec<_> = agent.state.filter(|_| has_ended).iter().chain(&agent.leaves).copied().collect();
    states.sort_unstable();
    states.dedup();
    states.into_iter().map(|state| outline[state].name.as_str()).collect()
}

fn cycle<'a>(outline: &'a Outline, agent: &AgentOutcome) -> Vec<&'a str> {
    agent.cycle.iter().map(|&default| outline[default].name.as_str()).collect()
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
            cycle: cycle(outline, agent),
        }
    };
    let property = |property: &CheckedProperty| {
        let (result, sighting) = words::standing(property, outcome);
        object! { name: property.name.clone(), result: result, seconds: sighting.map(|sighting| sighting.time.as_secs_f64()) }
    };
    let document = object! {
        name: &schema.name,
        verdict: report.verdict(),
        cause: report.cause(),
        ending: outcome.ending.name(),
        simulated: report.manner.simulated,
        seed: report.manner.seed,
        nodes: report.manner.nodes,
        seconds: outcome.time.as_secs_f64(),
        transitions: tally.transitions,
        messages: tally.delivered,
        ignored: tally.ignored,
        undelivered: tally.undelivered,
        faults: tally.faults,
        properties: report.program.properties.iter().map(property).collect::<Vec<_>>(),
        alarm: outcome.alarm().map(|time| time.as_secs_f64()),
        agents: Object(|| schema.agent_ids().map(|id| (schema.agent_name(id), agent(id)))),
        notes: notes(report),
    };
    Ok(serde_json::to_writer(out, &document)?)
}
