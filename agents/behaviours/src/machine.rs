//! A compiled behaviour, and the small value that one agent running it remembers.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use defeater_capture::{
    AgentId, BeliefId, DecisionId, DefaultId, KindId, KindInfo, Outline, StateId, Text, Type, Value,
};
use defeater_runtime::{Behaviour, Output, Stimulus};
use fixedbitset::FixedBitSet;
use serde::Serialize;
use smallvec::SmallVec;

use crate::diagnostic::Site;
use crate::expr::{Expr, Place};
use crate::liveness;

/// A compiled behaviour. Sequences and state machines both come to this.
#[derive(Debug)]
pub struct Machine {
    /// Its names and structure.
    pub outline: Outline,
    /// The system's kinds of message.
    pub kinds: Arc<[KindInfo]>,
    /// Whether it was written as a sequence.
    pub is_sequence: bool,
    pub(crate) defaults: Vec<DefaultCode>,
    pub(crate) triggers: Vec<Triggers>,
    /// The facts and inputs that each decision reads.
    pub(crate) reads: Vec<Vec<BeliefId>>,
    pub(crate) initial_beliefs: Vec<Value>,
    pub(crate) words: Vec<Text>,
    pub(crate) live: OnceLock<Vec<FixedBitSet>>,
}

/// The code of one default.
#[derive(Debug)]
pub struct DefaultCode {
    /// The prerequisite.
    pub when: Option<Expr>,
    /// The justification.
    pub assume: Option<Expr>,
    /// What it does, in order.
    pub actions: Vec<Action>,
    /// Defaults share this number exactly when their `to` and `do` are the same.
    pub effect: usize,
    /// What the justification reads besides facts. An assumption freezes these.
    pub(crate) frozen: Vec<Place>,
    pub(crate) site: Site,
}

/// One part of a transition's `do`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Sets a var.
    Assign(BeliefId, Expr),
    /// Sends a message of this kind with these fields, to that agent or else in reply.
    Send(KindId, Vec<Expr>, Option<AgentId>),
    /// Drops a fact.
    Forget(BeliefId),
    /// Evaluates a closure, which may fail.
    Run(Expr),
}

/// The decisions of one state.
#[derive(Clone, Debug, Default)]
pub(crate) struct Triggers {
    pub entry: Option<DecisionId>,
    pub messages: Vec<DecisionId>,
    /// Shortest first.
    pub timers: Vec<(DecisionId, Duration)>,
}

/// Where an agent is in its behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Phase {
    /// It has not started.
    New,
    /// It has entered this state, and has yet to decide on entering.
    Entering(StateId),
    /// It waits in this state, where so many timers have run out.
    Waiting(StateId, u32),
    /// It has reached a final state.
    Finished,
    /// It has failed.
    Failed,
}

/// All that one agent remembers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct MachineState {
    pub(crate) phase: Phase,
    pub(crate) beliefs: Vec<Value>,
    /// The inputs told at the last decision, which the next one forgets.
    pub(crate) readings: SmallVec<[BeliefId; 4]>,
    /// The assumptions that a fact could still defeat, in order: a default and what it froze.
    pub(crate) assumptions: Vec<(DefaultId, Vec<Value>)>,
}

impl Phase {
    /// The state, while the agent runs.
    pub fn state(self) -> Option<StateId> {
        if let Self::Entering(state) | Self::Waiting(state, _) = self { Some(state) } else { None }
    }
}

impl MachineState {
    /// Where the agent is.
    pub fn phase(&self) -> Phase {
        self.phase
    }
}

impl DefaultCode {
    /// Its prerequisite and its justification, as far as it has them.
    pub fn guards(&self) -> impl Iterator<Item = &Expr> {
        self.when.iter().chain(&self.assume)
    }

    /// Every expression in it.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.guards().chain(self.actions.iter().flat_map(Action::expressions))
    }
}

impl Action {
    /// The expressions that it evaluates.
    pub fn expressions(&self) -> &[Expr] {
        match self {
            Self::Assign(_, expr) | Self::Run(expr) => std::slice::from_ref(expr),
            Self::Send(_, fields, _) => fields,
            Self::Forget(_) => &[],
        }
    }
}

impl Machine {
    /// The type of one of the agent's own places.
    pub fn type_of(&self, place: Place) -> &Type {
        match place {
            Place::Belief(belief) => &self.outline[belief].ty,
            Place::Field(kind, field) => &self.kinds[kind.index()].fields[field].ty,
            Place::BeliefOf(..) | Place::InState(..) => unreachable!("only properties look at other agents"),
        }
    }

    /// The name of one of the agent's own places: `temp`, or `reading.temp` for a field.
    pub fn name_of(&self, place: Place) -> String {
        match place {
            Place::Belief(belief) => self.outline[belief].name.to_string(),
            Place::Field(kind, field) => {
                let kind = &self.kinds[kind.index()];
                format!("{}.{}", kind.name, kind.fields[field].name)
            }
            Place::BeliefOf(..) | Place::InState(..) => unreachable!("only properties look at other agents"),
        }
    }

    /// The expressions of an action that could make it fail, each with the type that it might leave.
    pub fn risks<'a>(&'a self, action: &'a Action) -> impl Iterator<Item = (&'a Expr, Option<&'a Type>)> {
        action.expressions().iter().enumerate().filter_map(move |(at, expr)| {
            let target = match action {
                Action::Assign(var, _) => Some(&self.outline[*var].ty),
                Action::Send(kind, ..) => Some(self.type_of(Place::Field(*kind, at))),
                Action::Forget(_) | Action::Run(_) => None,
            };
            let narrow = target.filter(|&ty| match (ty, expr) {
                (Type::Bool | Type::Text, _) => false,
                (_, Expr::Read(place)) if self.type_of(*place) == ty => false,
                (Type::Number(range), _) => (range.min, range.max) != (i64::MIN, i64::MAX),
                (Type::Names(_), _) => true,
            });
            (narrow.is_some() || expr.can_fail()).then_some((expr, narrow))
        })
    }

    /// The facts and vars that can still affect what fires or fails, once the agent is in `state`.
    pub fn live(&self, state: StateId) -> &FixedBitSet {
        &self.live.get_or_init(|| liveness::live_beliefs(self))[state.index()]
    }

    /// The live beliefs of `state` that are known.
    pub fn live_knowledge(&self, state: &MachineState) -> Vec<(BeliefId, Value)> {
        let live = state.phase.state().into_iter().flat_map(|state| self.live(state).ones());
        live.filter(|&belief| state.beliefs[belief].is_known())
            .map(|belief| (belief.into(), state.beliefs[belief].clone()))
            .collect()
    }

    /// An agent in `phase` that knows just `knowledge`.
    pub fn resume(&self, phase: Phase, knowledge: &[(BeliefId, Value)]) -> MachineState {
        let mut state = MachineState { phase, ..self.initial() };
        if phase != Phase::New {
            state.beliefs.fill(Value::Unknown);
        }
        for (belief, value) in knowledge {
            state.beliefs[belief.index()] = value.clone();
        }
        state
    }

    /// The decisions that an agent in `phase` can make next.
    #[inline]
    pub fn offers_in(&self, phase: Phase) -> impl Iterator<Item = DecisionId> {
        let (messages, other) = match phase {
            Phase::New => (&[][..], Some(DecisionId::START)),
            Phase::Entering(state) => (&[][..], self.triggers[state.index()].entry),
            Phase::Waiting(state, spent) => {
                let triggers = &self.triggers[state.index()];
                (&triggers.messages[..], triggers.timers.get(spent as usize).map(|(decision, _)| *decision))
            }
            Phase::Finished | Phase::Failed => (&[][..], None),
        };
        messages.iter().copied().chain(other)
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
        MachineState {
            phase: Phase::New,
            beliefs: self.initial_beliefs.clone(),
            readings: SmallVec::new(),
            assumptions: Vec::new(),
        }
    }

    #[inline]
    fn offers(&self, state: &MachineState) -> impl Iterator<Item = DecisionId> {
        self.offers_in(state.phase)
    }

    #[inline]
    fn step(&self, me: AgentId, state: &mut MachineState, stimulus: &Stimulus, output: &mut Output) {
        crate::step::Step { machine: self, me, state, stimulus, output }.take();
    }

    #[inline]
    fn reads(&self, decision: DecisionId) -> &[BeliefId] {
        &self.reads[decision.index()]
    }

    fn words(&self) -> &[Text] {
        &self.words
    }

    fn receivers(&self) -> impl Iterator<Item = AgentId> {
        let actions = self.defaults.iter().flat_map(|default| &default.actions);
        actions.filter_map(|action| if let Action::Send(_, _, to) = action { *to } else { None })
    }

    #[inline]
    fn beliefs<'a>(&self, state: &'a MachineState) -> &'a [Value] {
        &state.beliefs
    }

    #[inline]
    fn has_ended(&self, state: &MachineState) -> bool {
        matches!(state.phase, Phase::Finished | Phase::Failed)
    }

    fn essence(&self, state: &MachineState) -> impl Hash {
        (state.phase, self.live_knowledge(state))
    }
}
