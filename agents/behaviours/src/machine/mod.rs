//! An agent's compiled behaviours: a tree of states, their decisions, and the code of each default.

mod bench;
mod code;
mod liveness;
mod outside;
mod routing;
mod rules;
mod state;
mod truth;

use std::hash::Hash;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use defeater_capture::{
    AgentId, BeliefId, Conversation, DecisionId, DefaultId, KindId, KindInfo, Members, Message, Offer, Outline,
    StateId, Text, Type, Value,
};
use defeater_runtime::{Behaviour, Output, Stimulus, Told};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

pub use bench::{Bench, Inference, Setup};
pub use code::{Action, DefaultCode, Verb};
pub(crate) use rules::{Agenda, Remembered};
pub use rules::{Composite, Expectation, Rank, Rule, RuleBase, Start};
pub(crate) use state::{Active, Control, Session, conversation_value};
pub use state::{Life, MachineState, Sketch};
pub use truth::InputTruth;

use crate::expr::{Expr, Place};

/// The compiled behaviours of an agent, or of each member of a family.
#[derive(Debug)]
pub struct Machine {
    /// Its names and structure.
    pub outline: Outline,
    /// The system's kinds of message.
    pub kinds: Arc<[KindInfo]>,
    /// For each kind of message that it takes, the agents whose code can send it one. For the
    /// directory's answers, those that can register.
    pub acquaintances: FxHashMap<KindId, Arc<[Members]>>,
    /// Every agent and family of the system.
    pub population: Arc<[Members]>,
    /// Each kind of message that it sends, and who may get it.
    pub sends: Vec<(KindId, Members)>,
    /// Its rule bases.
    pub bases: Vec<RuleBase>,
    /// The states that its tables may start in, if it lists any.
    pub starts: Vec<Start>,
    /// What its rules are expected to come to.
    pub expectations: Vec<Expectation>,
    /// What is true of its inputs.
    pub truth: Option<InputTruth>,
    /// How often it starts afresh after a failure.
    pub restarts: u32,
    pub(crate) escalates: Option<Option<AgentId>>,
    pub(crate) defaults: Vec<DefaultCode>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) regions: Vec<Region>,
    pub(crate) decisions: Vec<DecisionCode>,
    /// The first value of each belief that the whole agent shares. Those after belong to a conversation.
    pub(crate) initial_beliefs: Vec<Value>,
    pub(crate) hearing: Hearing,
    pub(crate) contacts: Vec<Members>,
    pub(crate) partners: Vec<Expr>,
    pub(crate) words: Vec<Text>,
    pub(crate) has_closures: bool,
    pub(crate) watches: bool,
    pub(crate) live: OnceLock<Vec<FixedBitSet>>,
}

/// One state.
#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub region: usize,
    /// The ids of all the states inside it.
    pub inside: Range<u32>,
    /// The regions directly inside it, and how many of them must end.
    pub branches: Vec<usize>,
    pub needed: u32,
    /// The hidden var that holds the conversation in which it speaks.
    pub conversation: Option<BeliefId>,
    /// Whether a transition out of it opens a conversation to serve, and leaves it as it is.
    pub opens: bool,
    /// The position of the rule base that rests in it.
    pub rules: Option<usize>,
    pub entry: Option<DecisionId>,
    pub change: Option<DecisionId>,
    pub failure: Option<DecisionId>,
    pub done: Vec<(Option<StateId>, DecisionId)>,
    /// In order of their kinds.
    pub messages: Vec<(KindId, DecisionId)>,
    /// Shortest first.
    pub timers: Vec<(DecisionId, Duration)>,
}

/// One state machine: a behaviour of the agent, the inside of a state, or a branch of a parallel group.
#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub parent: Option<StateId>,
    pub initial: StateId,
    /// The ids of its states, and of all inside them.
    pub states: Range<u32>,
    pub dormant: bool,
    pub is_sequence: bool,
    /// Its own vars, and what each is whenever it starts.
    pub vars: Vec<(BeliefId, Value)>,
    /// The hidden var for the conversation that it opens whenever it starts.
    pub conversation: Option<BeliefId>,
    pub has_task: bool,
    pub farewell: Option<(KindId, BeliefId)>,
    /// Set for a behaviour that serves conversations, and for all inside it.
    pub serving: Option<Serving>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Serving {
    /// What is sent in each conversation that is cut short.
    pub apology: Option<KindId>,
    pub at_once: usize,
    /// The hidden vars for the conversation, and for who opened it.
    pub conversation: BeliefId,
    pub peer: BeliefId,
}

#[derive(Debug, Default)]
pub(crate) struct DecisionCode {
    /// The facts and inputs that it reads.
    pub told: Vec<BeliefId>,
    /// The beliefs that its guards read.
    pub watched: Vec<BeliefId>,
    /// What a message must match to be taken, unless any will do.
    pub selects: Option<Expr>,
}

/// The kinds of message that get special treatment.
#[derive(Debug, Default)]
pub(crate) struct Hearing {
    /// Those that it takes only inside conversations, and so can discard once theirs is over.
    pub only_bound: Vec<KindId>,
    /// Those that it wants back if they are not delivered, each with the kind that it comes back as.
    pub bounces: Vec<(KindId, KindId)>,
    pub failure_notice: Option<KindId>,
    /// Every hidden var that holds a conversation.
    pub conversations: Vec<BeliefId>,
}

impl Machine {
    /// The type of one of the agent's own places.
    #[inline]
    pub fn type_of(&self, place: Place) -> &Type {
        static AGENT: Type = Type::Agent(Members::ANYONE);
        match place {
            Place::Belief(belief) => &self.outline[belief].ty,
            Place::Field(kind, field) => &self.kinds[kind.index()].fields[field].ty,
            _ => &AGENT,
        }
    }

    /// Every default's id.
    pub fn default_ids(&self) -> impl Iterator<Item = DefaultId> + use<> {
        (0..self.defaults.len()).map(DefaultId::from)
    }

    /// Every expression in it, and every part of each.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.defaults.iter().flat_map(DefaultCode::expressions).flat_map(Expr::parts)
    }

    /// Every action in it.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.defaults.iter().flat_map(|default| &default.actions)
    }

    /// Whether some state has a transition `upon = "failed"`.
    pub fn handles_failures(&self) -> bool {
        self.nodes.iter().any(|node| node.failure.is_some())
    }

    /// Whether it is one state machine with nothing nested, so that the agent is in one state at a time.
    pub fn is_flat(&self) -> bool {
        matches!(&self.regions[..], [only] if only.serving.is_none()) && self.bases.is_empty()
    }

    /// Whether a state was written as a step of a sequence.
    pub fn is_in_sequence(&self, state: StateId) -> bool {
        self.regions[self.nodes[state.index()].region].is_sequence
    }

    /// Whether a transition out of `state` opens a conversation to serve.
    pub fn opens_conversations(&self, state: StateId) -> bool {
        self.nodes[state.index()].opens
    }

    /// The state whose `upon = "failed"` takes a failure of `state`: the nearest from there outwards.
    pub fn handler(&self, state: StateId) -> Option<StateId> {
        std::iter::successors(Some(state), |&state| self.outline[state].parent)
            .find(|state| self.nodes[state.index()].failure.is_some())
    }

    /// The states that begin directly when `state` is entered.
    pub fn first_inside(&self, state: StateId) -> impl Iterator<Item = StateId> {
        self.nodes[state.index()].branches.iter().map(|&region| self.regions[region].initial)
    }

    /// The outermost states that a default enters: its target, and the first of each behaviour that it starts.
    pub fn targets(&self, default: DefaultId) -> impl Iterator<Item = StateId> {
        let is_started = move |at: usize, region: &Region| match default {
            DefaultId::START => region.parent.is_none() && !region.dormant,
            _ => self[default].actions.iter().any(|action| action.verb == Verb::Begin(at)),
        };
        let may_start = default == DefaultId::START || self[default].directs;
        let regions = self.regions.iter().enumerate().take(if may_start { usize::MAX } else { 0 });
        let started = regions.filter(move |(at, region)| is_started(*at, region)).map(|(_, region)| region.initial);
        self.outline[default].to.filter(|_| default != DefaultId::START).into_iter().chain(started)
    }
}

impl std::ops::Index<DefaultId> for Machine {
    type Output = DefaultCode;

    #[inline]
    fn index(&self, default: DefaultId) -> &DefaultCode {
        &self.defaults[default.index()]
    }
}

impl Behaviour for Machine {
    type State = MachineState;

    #[inline]
    fn initial(&self) -> MachineState {
        let life = if self.outline.dormant { Life::Finished } else { Life::New };
        let mut state = MachineState::new(Control { life, ..Control::default() }, self.initial_beliefs.clone());
        self.starts
            .iter()
            .flat_map(|start| &start.tables)
            .for_each(|(table, _)| state.beliefs[table.index()] = Value::Unknown);
        state
    }

    #[inline]
    fn step(&self, me: AgentId, state: &mut MachineState, stimulus: &Stimulus, output: &mut Output) {
        crate::step::Step::new(self, me, state, stimulus, output).take();
    }

    #[inline]
    fn pending(&self, state: &MachineState) -> Option<Offer> {
        state.control.pending()
    }

    #[inline]
    fn listens(&self, state: &MachineState, kind: KindId) -> bool {
        self.listeners(&state.control, kind).any(|(at, _)| !self.is_full(&state.control, at.state))
            || self.hearing.only_bound.contains(&kind)
    }

    #[inline]
    fn route(&self, me: AgentId, state: &MachineState, message: &Message) -> Option<Offer> {
        self.taker(me, state, message)
    }

    fn reconsiders(&self, state: &MachineState, belief: BeliefId) -> Vec<Offer> {
        self.standing_decisions(&state.control)
            .filter(|offer| self.decisions[offer.decision.index()].watched.contains(&belief))
            .collect()
    }

    #[inline]
    fn can_take(&self, me: AgentId, state: &MachineState, stimulus: &Stimulus) -> bool {
        self.is_possible(me, state, stimulus)
    }

    fn expects(&self, state: &MachineState, offer: Offer) -> Option<Conversation> {
        self.expected_conversation(state, offer)
    }

    #[inline]
    fn reads(&self, decision: DecisionId) -> &[BeliefId] {
        &self.decisions[decision.index()].told
    }

    fn possible_inputs(&self, draw: impl FnMut(BeliefId, u64) -> Value) -> Told {
        self.truth.as_ref().map(|truth| truth.draw(draw)).unwrap_or_default()
    }

    fn hears(&self, kind: KindId) -> bool {
        self.acquaintances.contains_key(&kind)
    }

    fn words(&self) -> &[Text] {
        &self.words
    }

    fn has_closures(&self) -> bool {
        self.has_closures
    }

    fn contacts(&self) -> &[Members] {
        &self.contacts
    }

    fn partners(&self, me: AgentId) -> impl Iterator<Item = AgentId> {
        self.partners.iter().filter_map(move |partner| match partner.eval(&|_| me.into()) {
            Ok(Value::Agent(partner)) => Some(partner),
            _ => None,
        })
    }

    fn bounce(&self, kind: KindId) -> Option<KindId> {
        self.hearing.bounces.iter().find(|(sent, _)| *sent == kind).map(|(_, back)| *back)
    }

    fn escalates_to(&self) -> Option<Option<AgentId>> {
        self.escalates
    }

    fn failure_notice(&self) -> Option<KindId> {
        self.hearing.failure_notice
    }

    #[inline]
    fn beliefs<'a>(&self, state: &'a MachineState) -> &'a [Value] {
        &state.beliefs
    }

    #[inline]
    fn has_ended(&self, state: &MachineState) -> bool {
        matches!(state.control.life, Life::Finished | Life::Failed)
    }

    fn essence(&self, state: &MachineState) -> impl Hash {
        self.sketch(state)
    }
}
