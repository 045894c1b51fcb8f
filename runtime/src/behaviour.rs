//! What a driver needs of an agent's program.

use std::hash::Hash;
use std::time::Duration;

use defeater_capture::{AgentId, BeliefId, DecisionId, DefaultId, EventKind, Message, Schema, Text, Value};
use serde::Serialize;
use smallvec::SmallVec;

/// An agent's program: immutable, shared, and free of clocks, threads and randomness.
pub trait Behaviour: Send + Sync + 'static {
    /// All that an agent remembers.
    type State: Clone + Eq + Hash + Serialize + Send;

    /// The state of an agent that has not started.
    fn initial(&self) -> Self::State;

    /// The decisions that `state` can make next, given their triggers.
    fn offers(&self, state: &Self::State) -> impl Iterator<Item = DecisionId>;

    /// Makes one offered decision and fires at most one transition. `output` must be empty.
    fn step(&self, me: AgentId, state: &mut Self::State, stimulus: &Stimulus, output: &mut Output);

    /// The facts and inputs that a decision reads.
    fn reads(&self, decision: DecisionId) -> &[BeliefId];

    /// The texts that the behaviour tells apart, and one that it has never heard of.
    fn words(&self) -> &[Text];

    /// The agents that it names as receivers.
    fn receivers(&self) -> impl Iterator<Item = AgentId>;

    /// The value of each belief, by [`BeliefId`].
    fn beliefs<'a>(&self, state: &'a Self::State) -> &'a [Value];

    /// Whether the agent has reached a final state or failed.
    fn has_ended(&self, state: &Self::State) -> bool;

    /// The part of `state` that can affect which transitions fire from here on.
    fn essence(&self, state: &Self::State) -> impl Hash;
}

/// Agents and their programs.
#[derive(Debug)]
pub struct System<B> {
    /// Their names and structure.
    pub schema: Schema,
    /// One program for each of the schema's outlines.
    pub behaviours: Vec<B>,
}

impl<B> System<B> {
    /// An agent's program.
    #[inline]
    pub fn behaviour(&self, agent: AgentId) -> &B {
        &self.behaviours[self.schema.agents[agent.index()].outline]
    }
}

/// Facts and inputs, with the values told for them.
pub type Told = SmallVec<[(BeliefId, Value); 2]>;

/// Everything from outside that one step depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stimulus {
    /// The decision to make.
    pub decision: DecisionId,
    /// The message, if one triggers the decision.
    pub message: Option<Message>,
    /// What the environment says.
    pub told: Told,
    /// Whether the sub-behaviour that this step enters is made to fail.
    pub fail: bool,
}

impl Stimulus {
    /// The decision, with nothing told.
    #[inline]
    pub fn silent(decision: DecisionId) -> Self {
        Self { decision, message: None, told: Told::new(), fail: false }
    }
}

/// What a step asks its driver to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Pass this message on.
    Send(Message),
    /// Bring this decision about after so long.
    StartTimer(DecisionId, Duration),
    /// Do not bring this decision about after all.
    StopTimer(DecisionId),
}

/// What came of one step.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// The default that fired, if any did.
    pub fired: Option<DefaultId>,
    /// What happened inside the agent, in order.
    pub events: Vec<EventKind>,
    /// What is to happen outside it, in order.
    pub effects: Vec<Effect>,
}

impl Output {
    /// Makes it ready for another step.
    #[inline]
    pub fn clear(&mut self) {
        self.fired = None;
        self.events.clear();
        self.effects.clear();
    }
}
