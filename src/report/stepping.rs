//! What `step` shows.

use std::io;

use defeater_behaviours::{Program, statement};
use defeater_capture::{AgentId, BeliefId, Ending, Event, EventKind, Observation, Undelivered};
use defeater_runtime::{Act, Fate, Move, Outcome};
use defeater_search::{MOST_CHOICES, Point};

use super::page::{BOLD, FAINT, Page, style_of};
use super::steps::{Step, gather, start_chosen};
use super::{run, words};

/// Unless all are asked for, this many moves are listed.
const MOST_LISTED: usize = 24;

/// One move that can be made.
pub struct Choice {
    number: usize,
    text: String,
    /// Of the agents, their families and the defaults that it involves.
    pub names: Vec<String>,
}

/// The events of a run, without those that come of its being cut off.
pub fn happened(events: &[Event]) -> &[Event] {
    let is_closing = |event: &Event| {
        matches!(
            event.kind,
            EventKind::Ended(_)
                | EventKind::Undelivered(.., Undelivered::Unread)
                | EventKind::Observed(Observation::Open(_))
        )
    };
    &events[..events.iter().rposition(|event| !is_closing(event)).map_or(0, |last| last + 1)]
}

impl Choice {
    /// `events` are those that the move between these points adds.
    pub fn new(program: &Program, number: usize, [from, to]: [&Point; 2], events: &[Event]) -> Self {
        let (schema, steps) = (program.schema(), gather(events.iter().cloned()));
        let later = |fields: usize| if fields == 0 { "" } else { "; its values are chosen when it is taken" };
        let mut parts: Vec<String> = match to.plot().moves.get(from.plot().moves.len()) {
            None => vec![format!("time passes, until {}", words::time(to.time()))],
            Some((_, Move::Act(Act::Occur(it)))) => vec![format!(
                "{} comes to {}{}",
                schema[it.kind].name,
                schema.agent_name(it.to),
                later(it.fields.len())
            )],
            Some((_, Move::Act(Act::Forge(_, it)))) => {
                let [from, to] = [it.from, it.to].map(|agent| schema.agent_name(agent));
                vec![format!("{} from {from} to {to} is forged{}", schema[it.kind].name, later(it.fields.len()))]
            }
            Some(_) => steps.iter().map(|step| in_a_line(program, step)).collect(),
        };
        let mut fresh: Vec<_> =
            to.plot().fates.iter().filter(|(passage, _)| !from.plot().fates.contains_key(passage)).collect();
        fresh.sort_unstable_by_key(|(passage, _)| **passage);
        for (passage, fates) in fresh {
            if let [(_, Fate::Tamper(changes))] = &fates[..]
                && !changes[0].1.is_known()
            {
                let on_its_link = events.iter().filter_map(|event| event.kind.message()).map(|(_, message)| message);
                let mut kinds =
                    on_its_link.filter(|it| (it.from, it.to) == (passage.from, passage.to)).map(|it| &schema[it.kind]);
                let field = kinds.find_map(|kind| kind.fields.get(changes[0].0)).map_or("a field", |field| &field.name);
                parts.push(format!(
                    "{field} of that to {} is tampered with{}",
                    schema.agent_name(passage.to),
                    later(1)
                ));
            }
        }
        let agents = events.iter().flat_map(|event| {
            [Some(event.agent), event.kind.message().map(|(_, it)| it.to).filter(|_| event.agent == AgentId::OUTSIDE)]
        });
        let agents = agents.flatten().filter(|agent| agent.index() < schema.agents());
        let fired = steps.iter().filter_map(|step| Some(schema.outline(step.agent)[step.applied()?].name.to_string()));
        let names = agents
            .flat_map(|agent| [schema.agent_name(agent).into(), schema.outline(agent).name.to_string()])
            .chain(fired);
        Self { number, text: parts.join("; "), names: names.collect() }
    }
}

fn in_a_line(program: &Program, step: &Step) -> String {
    let schema = program.schema();
    if let Some(start) = start_chosen(program, step) {
        return format!("{} starts in {start}", schema.agent_name(step.agent));
    }
    let heading = step.decision.map(|_| step.in_brief(schema, &step.entered(schema).join(", ")));
    heading.into_iter().chain(step.consequences(schema)).collect::<Vec<_>>().join("; ")
}

pub fn list(page: &mut Page, choices: &[Choice], all: bool) -> io::Result<()> {
    let shown = if all { choices.len() } else { choices.len().min(MOST_LISTED) };
    choices[..shown]
        .iter()
        .try_for_each(|choice| page.paragraph(BOLD, &format!("{:>4}) ", choice.number), &choice.text))?;
    match choices.last() {
        Some(_) if shown < choices.len() => {
            page.line(format_args!("… and {} more; `list` shows them", choices.len() - shown))
        }
        Some(last) if last.number == MOST_CHOICES => page.line("There may be more, which are not offered."),
        _ => Ok(()),
    }
}

/// The steps that come after so many events that are `known`.
pub fn steps(page: &mut Page, program: &Program, events: &[Event], known: usize) -> io::Result<()> {
    let (events, is_step) = (happened(events), |event: &&Event| matches!(event.kind, EventKind::Decided(_)));
    let mut number = events.iter().take(known).filter(is_step).count();
    gather(events.iter().skip(known).cloned()).iter().try_for_each(|step| {
        number += usize::from(step.decision.is_some());
        step.print(page, program.schema(), number, None, None)
    })
}

pub fn watched(
    page: &mut Page,
    program: &Program,
    outcome: &Outcome,
    beliefs: &[(AgentId, BeliefId)],
) -> io::Result<()> {
    let (schema, value) = (program.schema(), |agent: AgentId, belief: BeliefId| {
        outcome.agents[agent.index()].beliefs.get(belief.index()).cloned().unwrap_or_default()
    });
    let name = |agent, belief: BeliefId| format!("{}.{}", schema.agent_name(agent), schema.outline(agent)[belief].name);
    let all: Vec<_> =
        beliefs.iter().map(|&(agent, belief)| statement(schema, &name(agent, belief), &value(agent, belief))).collect();
    if all.is_empty() { Ok(()) } else { page.paragraph(FAINT, "watching  ", all.join(", ")) }
}

pub fn beliefs(page: &mut Page, program: &Program, outcome: &Outcome, agents: &[AgentId]) -> io::Result<()> {
    agents.iter().try_for_each(|&id| {
        let (schema, agent) = (program.schema(), &outcome.agents[id.index()]);
        page.line(format_args!("{} {}", schema.agent_name(id), run::whereabouts(schema.outline(id), agent)))?;
        run::print_beliefs(page, schema, id, agent)
    })
}

pub fn standing(page: &mut Page, outcome: &Outcome, moves: usize, of: usize) -> io::Result<()> {
    let ahead = if moves < of { format!(" of {of}") } else { String::new() };
    page.styled(
        FAINT,
        format_args!(
            "After {moves}{ahead} {}, at {}, ",
            if of == 1 { "move" } else { "moves" },
            words::time(outcome.time)
        ),
    )?;
    match outcome.ending {
        Ending::CutOff => page.styled(FAINT, "this can happen:")?.line(""),
        _ => page
            .text("nothing more can happen: ")?
            .styled(style_of(outcome.verdict()), words::label(outcome.cause()))?
            .line(""),
    }
}
