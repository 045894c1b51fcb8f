//! A run's events, gathered into steps and put into words.

use std::collections::BTreeMap;
use std::time::Duration;

use defeater_behaviours::statement;
use defeater_capture::{
    AgentId, BeliefId, DecisionId, DefaultId, Event, EventKind, Message, Outline, Schema, StateId, Trigger, Value,
};

use super::words;

/// One decision of one agent, and all that came of it.
pub struct Step {
    pub agent: AgentId,
    pub time: Duration,
    pub decision: DecisionId,
    pub events: Vec<Event>,
}

/// The step that each container is in. Their batches interleave in a trace, even inside a step.
#[derive(Default)]
pub struct Gatherer(BTreeMap<u32, Step>);

impl Gatherer {
    /// Takes the next event, and gives the step that it shows to be over.
    pub fn push(&mut self, event: Event) -> Option<Step> {
        if let EventKind::Decided(decision) | EventKind::Withheld(decision) = event.kind {
            return self.0.insert(
                event.container,
                Step { agent: event.agent, time: event.time(), decision, events: vec![event] },
            );
        }
        self.0.get_mut(&event.container)?.events.push(event);
        None
    }

    pub fn finish(self) -> impl Iterator<Item = Step> {
        self.0.into_values()
    }
}

impl Step {
    pub fn kinds(&self) -> impl DoubleEndedIterator<Item = &EventKind> {
        self.events.iter().map(|event| &event.kind)
    }

    pub fn told(&self) -> impl Iterator<Item = (BeliefId, &Value)> {
        self.kinds().filter_map(|kind| match kind {
            EventKind::Told(belief, value) | EventKind::Contradicted(belief, _, value) => Some((*belief, value)),
            _ => None,
        })
    }

    pub fn message(&self) -> Option<&Message> {
        self.kinds().find_map(|kind| {
            if let EventKind::Delivered(_, message) | EventKind::Ignored(_, message) = kind {
                Some(message)
            } else {
                None
            }
        })
    }

    pub fn applied(&self) -> Option<DefaultId> {
        self.kinds().find_map(|kind| if let EventKind::Applied(default) = kind { Some(*default) } else { None })
    }

    pub fn entered(&self) -> Option<StateId> {
        self.kinds().find_map(|kind| if let EventKind::Entered(state) = kind { Some(*state) } else { None })
    }

    #[cfg(feature = "tester")]
    pub fn is_withheld(&self) -> bool {
        matches!(self.events[0].kind, EventKind::Withheld(_))
    }

    /// What the agent was given: `told knife`, `got ping(n = 1) from client`, `after 1s`.
    /// Empty if it was given nothing and needed nothing.
    pub fn stimulus(&self, schema: &Schema) -> String {
        let outline = schema.outline(self.agent);
        let decision = &outline[self.decision];
        let trigger = match (decision.trigger, self.message()) {
            (_, Some(message)) if message.from == AgentId::OUTSIDE => {
                Some(format!("got {}", words::message(schema, message)))
            }
            (_, Some(message)) => {
                Some(format!("got {} from {}", words::message(schema, message), schema.agent_name(message.from)))
            }
            (Trigger::Message(kind), None) => Some(format!("no {} came", schema[kind].name)),
            (Trigger::Timer(after), None) => Some(format!("after {after:?}")),
            (Trigger::Start | Trigger::Entry, None) => None,
        };
        let told: Vec<_> = self.told().map(|(belief, value)| statement(&outline[belief].name, value)).collect();
        let was_wanted = self.kinds().any(|kind| matches!(kind, EventKind::Undecided(..) | EventKind::Assumed(_)));
        let told = if told.is_empty() {
            was_wanted.then(|| "told nothing".into())
        } else {
            Some(format!("told {}", told.join(" and ")))
        };
        trigger.into_iter().chain(told).collect::<Vec<_>>().join(", ")
    }

    /// What else happened, a phrase for each thing.
    pub fn consequences(&self, schema: &Schema) -> Vec<String> {
        let outline = schema.outline(self.agent);
        let (belief, default) = (|id: &BeliefId| &outline[*id].name, |id: &DefaultId| &outline[*id].name);
        let phrase = |kind: &EventKind| {
            Some(match kind {
                EventKind::Contradicted(fact, old, _) => {
                    format!("contradicts `{}`, which it knew", statement(belief(fact), old))
                }
                EventKind::Defeated(id) => {
                    format!("defeats `{}`, which {} assumed", assumption(outline, *id), default(id))
                }
                EventKind::Conflicted(_, rival) => format!("conflicts with {}, which applied too", default(rival)),
                EventKind::Assumed(id) => format!("assumes `{}`", assumption(outline, *id)),
                EventKind::Set(var, value) => format!("sets {} = {value}", belief(var)),
                EventKind::Forgot(fact) => format!("forgets {}", belief(fact)),
                EventKind::Undecided(_, id) => format!("cannot decide {}", default(id)),
                EventKind::Failed(state, reason) => format!("fails in {}: {reason}", outline[*state].name),
                EventKind::MadeToFail(state) => format!("is made to fail in {}", outline[*state].name),
                EventKind::Sent(_, sent) => {
                    format!("sends {} to {}", words::message(schema, sent), schema.agent_name(sent.to))
                }
                EventKind::Ignored(..) => "ignores it".into(),
                EventKind::Undelivered(_, lost, why) => {
                    format!(
                        "{} to {} is undelivered ({})",
                        words::message(schema, lost),
                        schema.agent_name(lost.to),
                        why.name()
                    )
                }
                EventKind::Noted(note) => format!("notes {note}"),
                _ => return None,
            })
        };
        let is_own = |event: &&Event| event.agent == self.agent || matches!(event.kind, EventKind::Undelivered(..));
        self.events.iter().filter(is_own).filter_map(|event| phrase(&event.kind)).collect()
    }
}

pub fn assumption(outline: &Outline, default: DefaultId) -> &str {
    outline[default].assume.as_deref().unwrap_or_default()
}
