//! The report of `run`.

use std::io::Write;

use defeater_behaviours::statement;
use defeater_capture::AgentId;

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
        ": a {how} run with seed {}, which ended after {:.3?} because {}",
        report.seed,
        outcome.time,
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
        let state = agent.state.map_or("has not started".into(), |state| format!("in {}", outline[state].name));
        page.text(format_args!("{} {state}: ", schema.agent_name(id)))?
            .styled(style_of(agent.label.verdict()), words::label(agent.label.cause))?;
        let arose = agent.label.state.filter(|&state| Some(state) != agent.state);
        page.line(arose.map(|state| format!(", since {}", outline[state].name)).unwrap_or_default())?;
        if let Some(reason) = &agent.failure {
            page.paragraph(FAINT, "  failed: ", reason)?;
        }
        let known = outline.beliefs.iter().zip(&agent.beliefs).filter(|(_, value)| value.is_known());
        let beliefs: Vec<_> = known.map(|(belief, value)| statement(&belief.name, value)).collect();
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

pub fn json(out: &mut dyn Write, report: &RunReport) -> Result<(), Error> {
    let (schema, outcome, tally) = (report.program.schema(), &report.outcome, report.tally());
    let agent = |id: AgentId| {
        let (agent, outline) = (&outcome.agents[id.index()], schema.outline(id));
        object! {
            state: agent.state.map(|state| &outline[state].name),
            beliefs: Object(|| outline.beliefs.iter().zip(&agent.beliefs).map(|(belief, value)| (&belief.name, Json(value)))),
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
