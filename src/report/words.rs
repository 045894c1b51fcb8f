//! Phrases that several reports use.

use std::fmt::Display;
use std::time::Duration;

use defeater_behaviours::{CheckedProperty, Pattern};
use defeater_capture::{AgentId, Cause, Ending, Message, Observation, Schema, Text, Trigger, Value, Verdict};
use defeater_runtime::{Outcome, Sighting};

/// `1 path`, `3 paths`
pub fn count<N: Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    format!("{number} {noun}{}", if number == N::from(1) { "" } else { "s" })
}

/// `3 faults, 1 new.`
pub fn how_many_new(all: usize, new: usize, noun: &str) -> String {
    format!("{}, {} new.", count(all, noun), if new == 0 { "none of them".into() } else { new.to_string() })
}

/// `stable`, `abnormal (defeated)`
pub fn label(cause: Option<Cause>) -> String {
    cause.map_or(Verdict::Stable.to_string(), |cause| format!("{} ({cause})", Verdict::of(Some(cause))))
}

/// `ping(n = 1)`, `ack`
pub fn message(schema: &Schema, message: &Message) -> String {
    let kind = &schema[message.kind];
    with_fields(schema, &kind.name, kind.fields.iter().map(|field| &field.name).zip(&message.fields))
}

pub fn with_fields<'a>(schema: &Schema, kind: &str, fields: impl Iterator<Item = (&'a Text, &'a Value)>) -> String {
    let fields: Vec<_> = fields.map(|(name, value)| format!("{name} = {}", value.named(schema))).collect();
    if fields.is_empty() { kind.into() } else { format!("{kind}({})", fields.join(", ")) }
}

/// A message, by the name that `agent` has for it.
pub fn event(schema: &Schema, agent: AgentId, event: &Message) -> String {
    message(schema, event).replacen(schema[event.kind].name.as_str(), schema.event_name(agent, event.kind), 1)
}

/// `on ping`, `after 1s`; nothing for a default that waits for nothing.
pub fn trigger(schema: &Schema, agent: AgentId, trigger: Trigger) -> Option<String> {
    match trigger {
        Trigger::Start => Some("true".into()),
        Trigger::Entry | Trigger::News | Trigger::Stop | Trigger::Stale | Trigger::Cycle | Trigger::Expiry(_) => None,
        Trigger::Change => Some("upon change".into()),
        Trigger::Failure => Some("upon failed".into()),
        Trigger::Done(last) => Some(format!("upon {}", last.map_or("done", |last| &schema.outline(agent)[last].name))),
        Trigger::Message(kind) => Some(format!("on {}", schema.event_name(agent, kind))),
        Trigger::Timer(after) => Some(format!("after {after:?}")),
    }
}

pub fn run_heading(is_simulated: bool, seed: u64) -> String {
    format!("a {} run with seed {seed}", if is_simulated { "simulated" } else { "live" })
}

/// `0s`, `1.5s`, `12.35ms`, `26h3m`: never more digits than a reader wants.
pub fn time(time: Duration) -> String {
    match time.as_secs() {
        seconds @ 3600.. => format!("{}h{}m", seconds / 3600, seconds % 3600 / 60),
        _ if time.is_zero() => "0s".into(),
        _ => {
            let unit = 10_u128.pow(time.as_nanos().ilog10().saturating_sub(3).min(6));
            format!("{:?}", Duration::from_nanos((time.as_nanos() / unit * unit) as u64))
        }
    }
}

pub fn ending(ending: Ending) -> &'static str {
    match ending {
        Ending::Quiet => "nothing more could happen",
        Ending::TimeLimit => "its time was up",
        Ending::Interrupted => "it was interrupted",
        Ending::Escalated => "a failure was escalated",
        Ending::CutOff => "its trace is cut off",
        Ending::StepLimit => "it reached its step limit",
        Ending::Shown => "it had shown what it was made for",
        Ending::Livelock => "of a livelock: a loop that takes no time",
    }
}

/// How a property stands at the end of one run, and what says so. One run cannot show that it holds.
pub fn standing<'a>(property: &CheckedProperty, outcome: &'a Outcome) -> (&'static str, Option<&'a Sighting>) {
    let seen = outcome.sightings.iter().find_map(|sighting| match &sighting.observation {
        Observation::Violated(name) if *name == property.name => Some(("violated", Some(sighting))),
        Observation::Witnessed(name) if *name == property.name => Some(("witnessed", Some(sighting))),
        Observation::Open(name) if *name == property.name => Some(("open", None)),
        _ => None,
    });
    seen.unwrap_or((
        if matches!(property.pattern, Pattern::Possible(_)) { "not witnessed" } else { "not violated" },
        None,
    ))
}
