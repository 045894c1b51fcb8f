//! What a driver needs of an agent's program.

use std::hash::Hash;
use std::time::Duration;

use defeater_capture::{
    AgentId, BeliefId, Conversation, DecisionId, KindId, Members, Message, Offer, Schema, StateId, Text, Value,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Link, Network, Output};

/// An agent's program: immutable, shared, and free of clocks, threads and randomness.
pub trait Behaviour: Send + Sync + 'static {
    /// All that an agent remembers.
    type State: Clone + Eq + Hash + Serialize + DeserializeOwned + Send;

    /// The state of an agent that has not started.
    fn initial(&self) -> Self::State;

    /// Makes one decision and fires at most one transition. It adds to the events in `output`, whose effects must be empty.
    fn step(&self, me: AgentId, state: &mut Self::State, stimulus: &Stimulus, output: &mut Output);

    /// The decision that the agent must make before it looks at its messages and timers.
    fn pending(&self, state: &Self::State) -> Option<Offer>;

    /// Whether [`Behaviour::route`] could take any message of this kind.
    fn listens(&self, state: &Self::State, kind: KindId) -> bool;

    /// The decision that takes `message`, unless it must wait.
    fn route(&self, me: AgentId, state: &Self::State, message: &Message) -> Option<Offer>;

    /// The decisions that are made again when the environment changes `belief`.
    fn reconsiders(&self, state: &Self::State, belief: BeliefId) -> Vec<Offer>;

    /// Whether the agent is in a state to take `stimulus`.
    fn can_take(&self, me: AgentId, state: &Self::State, stimulus: &Stimulus) -> bool;

    /// The conversation that a message must be in for `offer` to take it.
    fn expects(&self, state: &Self::State, offer: Offer) -> Option<Conversation>;

    /// The facts and inputs that a decision reads.
    fn reads(&self, decision: DecisionId) -> &[BeliefId];

    /// Values that the inputs which depend on each other can really have together. `draw` gives one
    /// for an input at each attempt.
    fn possible_inputs(&self, draw: impl FnMut(BeliefId, u64) -> Value) -> Told;

    /// Whether any of its states listens for this kind of message.
    fn hears(&self, kind: KindId) -> bool;

    /// The texts that the behaviour tells apart, and one that it has never heard of.
    fn words(&self) -> &[Text];

    /// Whether its steps call the user's own code, which may take any time.
    fn has_closures(&self) -> bool;

    /// The agents that it may send to, start, stop or escalate to, besides its partners and those that it replies to.
    fn contacts(&self) -> &[Members];

    /// The agents that it reaches by a name that depends only on who it is, as `right[index(self)]` does.
    fn partners(&self, me: AgentId) -> impl Iterator<Item = AgentId>;

    /// The kind of message by which it wants to hear that one of `kind` was not delivered.
    fn bounce(&self, kind: KindId) -> Option<KindId>;

    /// The kind of message by which it wants to hear of an escalated failure.
    fn failure_notice(&self) -> Option<KindId>;

    /// If it passes its failures on, the supervisor that gets them, or `None` for the whole system.
    fn escalates_to(&self) -> Option<Option<AgentId>>;

    /// The value of each belief, by [`BeliefId`].
    fn beliefs<'a>(&self, state: &'a Self::State) -> &'a [Value];

    /// Whether the agent is not running: it is dormant, has ended, has failed, or was stopped.
    fn has_ended(&self, state: &Self::State) -> bool;

    /// The part of `state` that can affect which transitions fire from here on.
    fn essence(&self, state: &Self::State) -> impl Hash;
}

/// Agents, their programs, and their environment.
#[derive(Debug)]
pub struct System<B> {
    /// Their names and structure.
    pub schema: Schema,
    /// One program for each of the schema's outlines.
    pub behaviours: Vec<B>,
    /// What the environment does, and when. Without a script, it tells values drawn from the seed.
    pub script: Option<Vec<(Duration, Command)>>,
    /// The events that the environment brings in any order, if there is no script: each with its agent, as often as it comes.
    pub environment: Vec<(AgentId, KindId)>,
    /// What can go wrong with its links by accident.
    pub network: Network,
    /// The links that go through an agent.
    pub detours: Vec<Link>,
}

impl<B> System<B> {
    /// Whether any agent could use the directory.
    pub fn has_services(&self) -> bool {
        self.schema.kinds.iter().any(|kind| kind.name.ends_with(".found"))
    }

    /// An agent's program.
    #[inline]
    pub fn behaviour(&self, agent: AgentId) -> &B {
        &self.behaviours[self.schema.outline_of(agent)]
    }
}

/// What a script or the host program can do.
#[derive(Clone, Debug)]
pub enum Command {
    /// Changes facts and inputs of one agent, all at once. They keep these values until told others.
    Tell(AgentId, Told),
    /// Sends a message from outside.
    Send(Message),
}

impl Command {
    /// The beliefs that it tells, each with its agent.
    pub fn told(&self) -> impl Iterator<Item = (AgentId, BeliefId)> {
        let told = if let Self::Tell(_, told) = self { &told[..] } else { &[] };
        told.iter().map(|(belief, _)| (self.agent(), *belief))
    }

    /// The agent that it is for.
    pub fn agent(&self) -> AgentId {
        match self {
            Self::Tell(agent, _) | Self::Send(Message { to: agent, .. }) => *agent,
        }
    }
}

/// Facts and inputs, with the values told for them.
pub type Told = SmallVec<[(BeliefId, Value); 2]>;

/// Everything from outside that one step depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stimulus {
    /// The decision to make.
    pub offer: Offer,
    /// The message, if one triggers the decision.
    pub message: Option<Message>,
    /// What the environment says.
    pub told: Told,
    /// Which way a free choice goes, counted round and round its transitions.
    pub pick: u32,
    /// A state that is made to fail if this step enters it.
    pub fail: Option<StateId>,
}

impl Stimulus {
    /// The decision, with nothing told.
    #[inline]
    pub fn silent(offer: impl Into<Offer>) -> Self {
        Self { offer: offer.into(), message: None, told: Told::new(), pick: 0, fail: None }
    }
}
