//! What can be put around a run: monitors, an interceptor on its links, and a plot for it to follow.

use std::time::Duration;

use defeater_capture::{
    AgentId, BeliefId, DefaultId, Ending, EventKind, KindId, Meddler, Message, Observation, Offer, Operation, Value,
};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Behaviour, Stimulus};

/// What is put around one run. The default is nothing.
pub struct Harness<B: Behaviour> {
    /// Sees the agents after each step.
    pub watch: Option<Box<dyn Watch<B>>>,
    /// Sees each message that one agent sends another, and says what becomes of it.
    pub interceptor: Option<Box<Interceptor>>,
    /// Whether the network's latencies are drawn from the seed.
    pub has_latency: bool,
    /// Whether its faults and losses are.
    pub has_faults: bool,
    /// What is to happen.
    pub plot: Plot,
}

impl<B: Behaviour> Default for Harness<B> {
    fn default() -> Self {
        Self { watch: None, interceptor: None, has_latency: false, has_faults: false, plot: Plot::default() }
    }
}

impl<B: Behaviour> Harness<B> {
    pub(crate) fn is_empty(&self) -> bool {
        self.watch.is_none()
            && self.interceptor.is_none()
            && !self.has_latency
            && !self.has_faults
            && self.plot.is_empty()
    }
}

/// An intruder written in Rust. It is given a message and the time.
pub type Interceptor = dyn FnMut(&Message, Duration) -> Vec<Fate> + Send;

/// Something that watches a whole system.
pub trait Watch<B: Behaviour>: Send {
    /// Whether it ever looks into the agents of the outline at this position.
    fn looks_into(&self, outline: usize) -> bool;

    /// The next instant at which it may see something although nothing happens.
    fn next_instant_ns(&self) -> Option<u64>;

    /// Looks at the agents, and adds what it sees to `seen`. Gives `false` if the run is to end here.
    fn look<'a>(
        &mut self,
        moment: Moment,
        now: Duration,
        state_of: &dyn Fn(AgentId) -> Option<&'a B::State>,
        seen: &mut Vec<(AgentId, Observation)>,
    ) -> bool;
}

/// When a [`Watch`] looks.
#[derive(Clone, Copy, Debug)]
pub enum Moment<'a> {
    /// Before anything has happened.
    Start,
    /// After a step of the first of these agents, which started or stopped the rest; with what happened in it.
    Step(&'a [AgentId], &'a [(AgentId, Happening)]),
    /// Before a step, if time has passed since the last look.
    Later,
    /// After the last step.
    End(Ending),
}

/// Something that an agent does in a step, which a property can speak of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Happening {
    /// It fires a transition or a rule.
    Fired(DefaultId),
    /// It takes a message, whether or not anything then fires, or raises an event.
    Occurred(KindId),
}

impl Happening {
    /// The one that an event records, if any.
    pub fn of(event: &EventKind) -> Option<Self> {
        match event {
            EventKind::Applied(default) => Some(Self::Fired(*default)),
            EventKind::Delivered(_, it) | EventKind::Ignored(_, it) | EventKind::Raised(it) => {
                Some(Self::Occurred(it.kind))
            }
            _ => None,
        }
    }
}

/// One message of a run. Unlike its id, this does not change with what happens on other links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Passage {
    /// Its sender.
    pub from: AgentId,
    /// Its receiver.
    pub to: AgentId,
    /// How many were sent on that link before it.
    pub earlier: u64,
}

/// Numbers the messages of a run as they are sent.
#[derive(Clone, Debug, Default)]
pub struct Passages(FxHashMap<(AgentId, AgentId), u64>);

impl Passages {
    /// The passage of the next message to be sent on a link.
    pub fn peek(&self, from: AgentId, to: AgentId) -> Passage {
        Passage { from, to, earlier: self.0.get(&(from, to)).copied().unwrap_or(0) }
    }

    /// Counts a message as sent.
    pub fn count(&mut self, &Message { from, to, .. }: &Message) -> Passage {
        let sent = self.0.entry((from, to)).or_default();
        *sent += 1;
        Passage { from, to, earlier: *sent - 1 }
    }
}

/// What is done to a message as it is sent.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fate {
    /// It is lost.
    Drop,
    /// It arrives twice.
    Duplicate,
    /// These of its fields, by position, get these values.
    Tamper(Vec<(usize, Value)>),
    /// It is held back.
    Delay(Hold),
}

/// How long a message is held back. Each goes on at the latest when nothing else can ever happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Hold {
    /// For this long.
    For(Duration),
    /// Until the end of so many instants at which something happens, beginning with this one.
    Instants(u32),
    /// Until [`Act::Release`].
    Cued,
}

impl Fate {
    /// The operation that it is.
    pub fn operation(&self) -> Operation {
        match self {
            Self::Drop => Operation::Drop,
            Self::Duplicate => Operation::Duplicate,
            Self::Tamper(_) => Operation::Tamper,
            Self::Delay(_) => Operation::Delay,
        }
    }
}

/// What is done between steps.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Act {
    /// A message arrives again, as it was sent.
    Replay(Meddler, Passage),
    /// A message arrives that was never sent.
    Forge(Meddler, Message),
    /// A message that was held back goes on.
    Release(Passage),
    /// An agent's input reads this value: once for a spoof, and from now on for a hijack.
    Falsify(Operation, AgentId, BeliefId, Value),
    /// The environment brings one of its events.
    Occur(Message),
    /// An agent fails.
    Crash(AgentId),
}

/// One step of one agent, with every choice in it made.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Turn {
    /// Whose it is.
    pub agent: AgentId,
    /// What the agent gets, lies included. Unless it is alone, only the sender of the message counts.
    pub stimulus: Stimulus,
    /// The inputs that are lied about: how, and what each really is.
    pub lies: Lies,
}

/// Some inputs that are lied about: how, and what each really is.
pub type Lies = Vec<(Operation, BeliefId, Value)>;

impl Turn {
    /// The turn in which `agent` gets `stimulus`, and no lies.
    pub fn new(agent: AgentId, stimulus: Stimulus) -> Self {
        Self { agent, stimulus, lies: Lies::new() }
    }
}

/// One line of a plot.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Move {
    /// An agent takes a step. A step that starts or stops others is followed by theirs.
    Turn(Turn),
    /// An agent comes to a sender's oldest message when the time for a reply has passed.
    Expire(AgentId, AgentId),
    /// The message that a decision of an agent alone waits for does not come.
    Withhold(AgentId, Offer),
    /// Something is done between steps.
    Act(Act),
}

impl Move {
    /// The agent that it is made on, unless it is made on a link.
    pub(crate) fn agent(&self) -> Option<AgentId> {
        match *self {
            Self::Turn(Turn { agent, .. }) | Self::Expire(agent, _) | Self::Withhold(agent, _) => Some(agent),
            Self::Act(Act::Crash(agent) | Act::Falsify(_, agent, ..)) => Some(agent),
            Self::Act(_) => None,
        }
    }
}

/// What is to happen in a run. Whatever it leaves open is up to the seed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plot {
    /// What happens first, and when, in nanoseconds. Nothing else does until they have all been made.
    pub moves: Vec<(u64, Move)>,
    /// When and how the run ends after its moves, if it is not to go on.
    pub end: Option<(u64, Ending)>,
    /// What is done once the run has had so many steps.
    pub acts: Vec<(u64, Act)>,
    /// What is done to messages, in order.
    pub fates: FxHashMap<Passage, Vec<(Meddler, Fate)>>,
    /// How many nanoseconds messages take.
    pub latencies: FxHashMap<Passage, u64>,
    /// What tasks give, as the messages by which their agents hear of it. With moves, no task really runs.
    pub results: FxHashMap<Passage, Message>,
    /// The one agent that takes part, if the moves stand in for the rest.
    pub alone: Option<AgentId>,
    /// Whether the moves leave out some agents, which then step as they like whenever time is to pass.
    pub has_bystanders: bool,
    /// After this many steps, the run ends at the next pause.
    pub horizon: Option<u64>,
}

impl Plot {
    pub(crate) fn is_empty(&self) -> bool {
        self.moves.is_empty() && self.end.is_none() && self.acts.is_empty() && self.fates.is_empty()
    }
}
