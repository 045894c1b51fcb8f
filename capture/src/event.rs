//! What happens in a run.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{AgentId, BeliefId, DecisionId, DefaultId, KindId, Schema, StateId, Text, Value};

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
    /// To whom it happened; [`AgentId::OUTSIDE`] for the end of the run.
    pub agent: AgentId,
    /// What happened.
    pub kind: EventKind,
}

/// What one agent says to another.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message {
    /// Its kind.
    pub kind: KindId,
    /// Its sender.
    pub from: AgentId,
    /// Its receiver.
    pub to: AgentId,
    /// A value for each field of its kind.
    pub fields: SmallVec<[Value; 2]>,
}

/// Tells apart the messages of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MessageId(pub u64);

/// What can happen. A step is a `Decided` and the agent's events up to its next one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum EventKind {
    /// A step begins: the agent weighs this decision.
    Decided(DecisionId),
    /// The environment told a fact or an input.
    Told(BeliefId, Value),
    /// The environment told a fact that was known to be otherwise: the old value, then the new.
    Contradicted(BeliefId, Value, Value),
    /// An action set a var.
    Set(BeliefId, Value),
    /// An action dropped a fact, with the assumptions and contradictions that involve it.
    Forgot(BeliefId),
    /// A default fired.
    Applied(DefaultId),
    /// It fired while its justification was unknown.
    Assumed(DefaultId),
    /// That assumption proved false.
    Defeated(DefaultId),
    /// The first default fired in a tie with the second, which has other effects.
    Conflicted(DefaultId, DefaultId),
    /// The agent stayed where it was, and this default's guard was neither true nor false.
    Undecided(DecisionId, DefaultId),
    /// A step in which nothing happens: the message that this decision waits for is kept from the agent.
    Withheld(DecisionId),
    /// A sub-behaviour began.
    Entered(StateId),
    /// A sub-behaviour ended well.
    Completed(StateId),
    /// A sub-behaviour failed, for this reason.
    Failed(StateId, Text),
    /// The test agent made a sub-behaviour fail.
    MadeToFail(StateId),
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
    /// The agent's own Rust code emitted a `tracing` event or opened a span.
    Noted(Text),
    /// The run ended.
    Ended(Ending),
}

/// Why a message was never taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Undelivered {
    /// The receiver had ended or failed.
    Gone,
    /// The link was full.
    Overflow,
    /// It was still waiting when the run ended.
    Unread,
}

/// Why a run ended. Later variants say less about the agents than earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Ending {
    /// Nothing more could happen.
    Quiet,
    /// Its last instant passed.
    TimeLimit,
    /// It was told to stop.
    Interrupted,
    /// Its trace stops short.
    CutOff,
    /// It used up its steps.
    StepLimit,
    /// It went round a loop that takes no time.
    Livelock,
}

impl Undelivered {
    /// The word for it in facts and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gone => "gone",
            Self::Overflow => "overflow",
            Self::Unread => "unread",
        }
    }
}

impl Ending {
    /// The word for it in facts and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Quiet => "quiet",
            Self::TimeLimit => "time_limit",
            Self::Interrupted => "interrupted",
            Self::CutOff => "cut_off",
            Self::StepLimit => "step_limit",
            Self::Livelock => "livelock",
        }
    }
}

impl Event {
    /// Time since the run began.
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.time_ns)
    }

    /// Whether every id in the event points at something, as one read from a file may not.
    pub(crate) fn fits(&self, schema: &Schema) -> bool {
        use EventKind::*;
        if self.agent.index() >= schema.agents.len() {
            return self.agent == AgentId::OUTSIDE && matches!(self.kind, Ended(_));
        }
        let outline = schema.outline(self.agent);
        let default = |id: &DefaultId| id.index() < outline.defaults.len();
        let decision = |id: &DecisionId| id.index() < outline.decisions.len();
        match &self.kind {
            Decided(id) | Withheld(id) => decision(id),
            Told(id, _) | Contradicted(id, ..) | Set(id, _) | Forgot(id) => id.index() < outline.beliefs.len(),
            Applied(id) | Assumed(id) | Defeated(id) => default(id),
            Conflicted(fired, rival) => default(fired) && default(rival),
            Undecided(made, weighed) => decision(made) && default(weighed),
            Entered(id) | Completed(id) | Failed(id, _) | MadeToFail(id) => id.index() < outline.states.len(),
            Sent(_, message) | Delivered(_, message) | Ignored(_, message) | Undelivered(_, message, _) => {
                schema.kinds.get(message.kind.index()).is_some_and(|kind| kind.fields.len() == message.fields.len())
            }
            Stalled | Noted(_) => true,
            Ended(_) => false,
        }
    }
}
