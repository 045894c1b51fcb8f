//! What happens in a run.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    AgentId, BeliefId, DecisionId, DefaultId, KindId, Meddling, Message, MessageId, Observation, Outline, Schema,
    StateId, Target, Text, Undelivered, Value,
};

/// One thing that happened to one agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// The container that recorded it.
    pub container: u32,
    /// Its place among that container's events, from 0.
    pub sequence: u64,
    /// Lamport time: larger than that of every event that could have caused this one.
    pub lamport: u64,
    /// Time since the run began, virtual or real.
    pub time_ns: u64,
    /// To whom it happened; [`AgentId::OUTSIDE`] for the end of the run, and for messages at that end.
    pub agent: AgentId,
    /// What happened.
    pub kind: EventKind,
}

/// A state that an agent is in. A behaviour that serves many conversations is in a state once for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Activation {
    /// Which of the conversations being served, from 1; otherwise 0.
    pub instance: u32,
    /// The state.
    pub state: StateId,
}

/// A decision that an agent can make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Offer {
    /// As in [`Activation`].
    pub instance: u32,
    /// The decision.
    pub decision: DecisionId,
}

impl Offer {
    /// The state that makes it, unless it is one of the decisions that every agent has.
    #[inline]
    pub fn activation(self, outline: &Outline) -> Option<Activation> {
        (self.decision.index() >= DecisionId::COMMON)
            .then(|| Activation { instance: self.instance, state: outline[self.decision].state })
    }
}

impl From<DecisionId> for Offer {
    #[inline]
    fn from(decision: DecisionId) -> Self {
        Self { instance: 0, decision }
    }
}

/// What can happen. A step is a `Decided` and its container's events up to the next one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum EventKind {
    /// A step begins: the agent weighs this decision.
    Decided(Offer),
    /// The environment told a fact or an input.
    Told(BeliefId, Value),
    /// The environment told a fact that was known to be otherwise: the old value, then the new.
    Contradicted(BeliefId, Value, Value),
    /// An action set a var.
    Set(BeliefId, Value),
    /// An action set one entry of a map, or whether one agent is in a set.
    Put(BeliefId, AgentId, Value),
    /// An action dropped a fact, with the assumptions and contradictions that involve it.
    Forgot(BeliefId),
    /// Several defaults were a free choice, and the one at this position was picked.
    Chose(u32),
    /// A default fired.
    Applied(DefaultId),
    /// It fired while its justification was unknown.
    Assumed(DefaultId),
    /// That assumption proved false.
    Defeated(DefaultId),
    /// The first default fired in a tie with the second, which has other effects.
    Conflicted(DefaultId, DefaultId),
    /// The agent stayed where it was, and this default's guard was neither true nor false.
    Undecided(Offer, DefaultId),
    /// A step in which nothing happens: the message that this decision waits for is kept from the agent.
    Withheld(Offer),
    /// A sub-behaviour began.
    Entered(Activation),
    /// A sub-behaviour ended well.
    Completed(Activation),
    /// A sub-behaviour was ended from outside, or after a failure.
    Cancelled(Activation),
    /// A sub-behaviour failed, for this reason.
    Failed(StateId, Text),
    /// The test agent made a sub-behaviour fail.
    MadeToFail(StateId),
    /// The failure was handled: by a transition, a restart, or another agent stopping this one.
    Recovered,
    /// Every behaviour of the agent has ended, or it was stopped.
    Finished,
    /// Nothing is left that could move the agent.
    Stalled,
    /// The agent sent a message.
    Sent(MessageId, Message),
    /// The agent took a message, and a default fired.
    Delivered(MessageId, Message),
    /// The agent took a message, and no guard passed.
    Ignored(MessageId, Message),
    /// The agent never took this message.
    Undelivered(MessageId, Message, Undelivered),
    /// The agent joined the directory under this service.
    Registered(KindId),
    /// It left: by its own action, by ending, or because its lease ran out.
    Deregistered(KindId),
    /// A `log` action said these.
    Logged(Vec<Value>),
    /// The agent's own Rust code emitted a `tracing` event or opened a span.
    Noted(Text),
    /// The run ended.
    Ended(Ending),
    /// Something was done to a message on its way to the agent, or to one of its inputs.
    Meddled(Box<Meddling>),
    /// A message for the agent that had been held back went on.
    Released(MessageId, Message),
    /// A message for the agent will take so many nanoseconds to arrive.
    Underway(MessageId, u64),
    /// The agent, which a link goes through, passed on a message in this form.
    Forwarded(MessageId, Message),
    /// A monitor saw this, after a step of the agent's if there was one.
    Observed(Observation),
    /// The agent is the only one in this run: the test agent stands in for the rest.
    Isolated,
    /// A rule raised this event, or it is a complex event that has come about.
    Raised(Message),
    /// The agent runs on the node at this address.
    Placed(Text),
    /// Its node was lost, and with it whatever the agent did after its last event.
    Gap,
}

/// Why a run ended. If its containers end in different ways, the latest variant counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Ending {
    /// Nothing more could happen.
    Quiet,
    /// Its last instant passed.
    TimeLimit,
    /// It was told to stop.
    Interrupted,
    /// A failure was escalated, and there was no supervisor to take it.
    Escalated,
    /// Its trace stops short.
    CutOff,
    /// It used up its steps.
    StepLimit,
    /// It went round a loop that takes no time.
    Livelock,
    /// It had shown the violation that it was made to show.
    Shown,
}

impl Ending {
    /// The word for it in facts and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Quiet => "quiet",
            Self::TimeLimit => "time_limit",
            Self::Interrupted => "interrupted",
            Self::Escalated => "escalated",
            Self::CutOff => "cut_off",
            Self::StepLimit => "step_limit",
            Self::Livelock => "livelock",
            Self::Shown => "shown",
        }
    }
}

impl EventKind {
    /// The message that it is about.
    pub fn message(&self) -> Option<(MessageId, &Message)> {
        use EventKind::*;
        match self {
            Sent(id, message)
            | Delivered(id, message)
            | Ignored(id, message)
            | Undelivered(id, message, _)
            | Released(id, message)
            | Forwarded(id, message) => Some((*id, message)),
            Meddled(done) => {
                if let Target::Message(id, message) = &done.target {
                    Some((*id, message))
                } else {
                    None
                }
            }
            _ => None,
        }
    }
}

impl Event {
    /// Time since the run began.
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.time_ns)
    }

    /// Whether every id in the event points at something, as one read from a file or a line may not.
    pub fn fits(&self, schema: &Schema) -> bool {
        use EventKind::*;
        let is_agent = self.agent.index() < schema.agents();
        let raised = if let Raised(event) = &self.kind { Some(event) } else { None };
        if let Some(message) = self.kind.message().map(|(_, message)| message).or(raised) {
            return message.fits(schema);
        }
        match &self.kind {
            Underway(..) => return true,
            Ended(_) => return !is_agent,
            _ if !is_agent => return false,
            _ => {}
        }
        let outline = schema.outline(self.agent);
        let default = |id: &DefaultId| id.index() < outline.defaults.len();
        let decision = |offer: &Offer| offer.decision.index() < outline.decisions.len();
        match &self.kind {
            Decided(offer) | Withheld(offer) => decision(offer),
            Told(id, _) | Contradicted(id, ..) | Set(id, _) | Put(id, ..) | Forgot(id) => {
                id.index() < outline.beliefs.len()
            }
            Applied(id) | Assumed(id) | Defeated(id) => default(id),
            Conflicted(fired, rival) => default(fired) && default(rival),
            Undecided(made, weighed) => decision(made) && default(weighed),
            Entered(it) | Completed(it) | Cancelled(it) => it.state.index() < outline.states.len(),
            Failed(id, _) | MadeToFail(id) => id.index() < outline.states.len(),
            Meddled(done) => matches!(done.target, Target::Input(id, _) if id.index() < outline.beliefs.len()),
            Registered(id) | Deregistered(id) => id.index() < schema.kinds.len(),
            _ => true,
        }
    }
}
