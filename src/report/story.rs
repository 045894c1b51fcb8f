//! A finding as a short story: what happened, what went wrong, where, and what might put it right.

use defeater_behaviours::Position;
use defeater_capture::{AgentId, DecisionId, DefaultId, Event, EventKind, Judge, Observation, Schema};

use super::diagnosis::Diagnosis;
use super::incident::Incident;
use super::steps::{Step, assumption, gather, sentence, start_chosen};
use super::words;
use crate::TestReport;

/// Of a longer run, only the first step and this many last ones are told.
const LAST_STEPS: usize = 4;
/// A longer list of disruptions is cut short.
const MOST_DISRUPTIONS: usize = 6;

pub struct Story {
    /// What happened, and what went wrong.
    pub text: String,
    pub went_wrong: String,
    /// The default to look at, and the line of that or of the property.
    pub culprit: DefaultId,
    pub position: Position,
    pub repair: Option<String>,
}

impl Story {
    /// Of how `agent` came to its verdict in the run with this id, or of how `property` failed there.
    pub fn of(report: &TestReport, id: usize, agent: AgentId, property: Option<&str>) -> Self {
        let (program, alone) = (&report.program, report.campaign.find(id));
        let (schema, machine, events) = (
            program.schema(),
            program.system.behaviour(agent),
            report.campaign.replay(id).expect("a finding has a run"),
        );
        let mut judge = Judge::new(schema);
        events.iter().for_each(|event| judge.observe(event));
        let (label, ending) = (
            alone.map_or_else(|| judge.standing(agent).label(&machine.outline, judge.ending()), |run| run.label),
            judge.ending(),
        );
        let is_violation = |event: &&Event| matches!(&event.kind, EventKind::Observed(Observation::Violated(name)) if Some(name.as_str()) == property);
        let relevant = events.iter().take_while(|event| !is_violation(event)).cloned();
        let mut steps: Vec<_> =
            gather(relevant).into_iter().filter(|step| step.agent == agent && step.decision.is_some()).collect();
        steps.truncate(if property.is_some() { usize::MAX } else { (label.step as usize).max(1) });
        // Clearing away a stale message is never why an agent came to a halt.
        while steps.pop_if(|last| last.decision == Some(DecisionId::STALE)).is_some() {}
        let happened = match alone {
            Some(_) if steps.iter().any(|step| step.kinds().any(|kind| matches!(kind, EventKind::Delivered(..)))) => {
                format!("Alone, with the test agent for its peers: {}", narrate(schema, &steps))
            }
            Some(_) => narrate(schema, &steps),
            None => {
                format!(
                    "{}. {}: {}",
                    led_to_it(schema, &events, agent),
                    schema.agent_name(agent),
                    narrate(schema, &steps)
                )
            }
        };
        let start = steps.first().and_then(|first| start_chosen(program, first));
        let happened = start.map_or(happened.clone(), |start| format!("With the tables of {start}: {happened}"));
        let (went_wrong, culprit, repair) = match property {
            Some(property) => (
                Incident::of(program, &events).violation_of(property).unwrap_or_default().into(),
                DefaultId::START,
                None,
            ),
            None => {
                Diagnosis { schema, machine, outline: &machine.outline, label, ending, alone, steps: &steps }.explain()
            }
        };
        let position =
            property.map_or_else(|| program.position(agent, culprit), |property| program.property_position(property));
        Self { text: format!("{happened}. {went_wrong}."), went_wrong, culprit, position, repair }
    }
}

/// Whose messages and failures a run of the agents together turned on.
fn led_to_it(schema: &Schema, events: &[Event], victim: AgentId) -> String {
    let has_crashed = |agent| events.iter().any(|it| it.agent == agent && matches!(it.kind, EventKind::MadeToFail(_)));
    let told = |event: &Event| match event.kind {
        EventKind::Failed(_, ref reason) if event.agent != victim && !has_crashed(event.agent) => {
            Some(format!("at {} {} fails: {reason}", words::time(event.time()), schema.agent_name(event.agent)))
        }
        EventKind::Meddled(_) => Some(format!("at {} {}", words::time(event.time()), sentence(schema, event))),
        EventKind::MadeToFail(state) => Some(format!(
            "at {} {} crashes in {}",
            words::time(event.time()),
            schema.agent_name(event.agent),
            schema.outline(event.agent)[state].name
        )),
        _ => None,
    };
    let mut parts: Vec<_> = events.iter().filter_map(told).collect();
    if parts.len() > MOST_DISRUPTIONS {
        let more = parts.split_off(MOST_DISRUPTIONS).len();
        parts.push(format!("… {more} more"));
    }
    if parts.is_empty() { "The agents run together".into() } else { format!("Together, {}", parts.join("; ")) }
}

fn narrate(schema: &Schema, steps: &[Step]) -> String {
    let tell = |step: &Step| {
        let (outline, stimulus) = (schema.outline(step.agent), step.stimulus(schema));
        let Some(default) = step.applied() else {
            return if stimulus.is_empty() { "nothing fired".into() } else { stimulus };
        };
        let injected = step.kinds().find_map(|kind| {
            if let EventKind::MadeToFail(state) = kind {
                Some(format!(", and {} is made to fail", outline[*state].name))
            } else {
                None
            }
        });
        let assumed = step
            .kinds()
            .any(|kind| matches!(kind, EventKind::Assumed(_)))
            .then(|| format!(", assuming {}", assumption(outline, default)));
        format!(
            "{stimulus}{}{}{}",
            if stimulus.is_empty() { "" } else { " → " },
            outline[default].name,
            assumed.or(injected).unwrap_or_default()
        )
    };
    let parts: Vec<String> = match steps.get(1..).unwrap_or_default() {
        [] => vec!["it started".into()],
        [first, rest @ ..] if rest.len() > LAST_STEPS + 1 => {
            let (skipped, last) = rest.split_at(rest.len() - LAST_STEPS);
            [tell(first), format!("… {} more steps", skipped.len())].into_iter().chain(last.iter().map(tell)).collect()
        }
        all => all.iter().map(tell).collect(),
    };
    parts.join("; ")
}
