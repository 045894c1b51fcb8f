//! The small value that one agent remembers, and the smaller one that a search needs.

use std::hash::BuildHasher;
use std::num::NonZeroU64;

use defeater_capture::{
    Activation, BeliefId, BeliefKind, Conversation, DecisionId, DefaultId, Offer, Outline, Role, StateId, Value,
};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Agenda, Machine};

/// Whether an agent runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Life {
    /// It is about to start, or to start again.
    #[default]
    New,
    /// It runs.
    Running,
    /// It has ended, was stopped, or has never been started.
    Finished,
    /// It has failed for good.
    Failed,
}

/// A state that the agent is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Active {
    pub at: Activation,
    /// How many of its timers have run out.
    pub spent: u32,
    /// How many of the regions inside it have ended.
    pub ended: u32,
    /// The decision that their ending brought about.
    pub done: Option<DecisionId>,
}

/// The vars of one conversation that is being served.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Session {
    pub instance: u32,
    pub region: usize,
    pub vars: SmallVec<[Value; 4]>,
}

/// Where an agent is in its behaviours.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Control {
    pub life: Life,
    pub restarts: u32,
    /// Sorted, which puts each state just before those inside it.
    pub active: SmallVec<[Active; 1]>,
    /// The decisions to be made before any message or timer, in turn.
    pub pending: SmallVec<[Offer; 2]>,
    /// Sorted by instance.
    pub sessions: Vec<Session>,
    /// One for each rule base that is active, in order.
    pub agendas: Vec<Agenda>,
}

impl Control {
    #[inline]
    pub fn pending(&self) -> Option<Offer> {
        if self.life == Life::New { Some(DecisionId::START.into()) } else { self.pending.first().copied() }
    }

    pub fn busy_leaves<'a>(&'a self, outline: &'a Outline) -> impl Iterator<Item = Activation> + 'a {
        let active = &self.active;
        let is_leaf = move |at: usize| {
            let Activation { instance, state } = active[at].at;
            active
                .get(at + 1)
                .is_none_or(|next| next.at.instance != instance || outline[next.at.state].parent != Some(state))
        };
        (0..active.len())
            .filter(move |&at| outline[active[at].at.state].role == Role::Busy && is_leaf(at))
            .map(|at| active[at].at)
    }

    /// Whether rules are firing, and so still need the inputs that were last read.
    pub fn is_in_cycle(&self) -> bool {
        self.agendas.iter().any(|agenda| agenda.is_in_cycle)
    }

    /// Forgets how long its cycles have gone on, so that one which goes round comes to the same state.
    pub fn forget_cycle_lengths(&mut self) {
        self.agendas.iter_mut().for_each(|agenda| agenda.occurrences = 0);
    }

    /// Whether it has failed, for good or with a restart still to come.
    pub fn has_failed(&self) -> bool {
        self.life == Life::Failed || (self.life == Life::New && self.restarts > 0)
    }

    /// The entry is filled in where it lies, which is quicker than building it and then copying it.
    #[inline(always)]
    pub fn activate(&mut self, at: Activation) {
        const FRESH: Active =
            Active { at: Activation { instance: 0, state: StateId(0) }, spent: 0, ended: 0, done: None };
        let position = self.active.partition_point(|active| active.at < at);
        self.active.push(FRESH);
        let from_there = &mut self.active[position..];
        if from_there.len() > 1 {
            from_there.rotate_right(1);
        }
        from_there[0].at = at;
    }

    #[inline]
    pub fn take_pending(&mut self) {
        if self.pending.len() == 1 { self.pending.clear() } else { _ = self.pending.remove(0) }
    }

    #[inline]
    pub fn position(&self, at: Activation) -> Result<usize, usize> {
        match &self.active[..] {
            [outer @ .., last] if last.at == at => Ok(outer.len()),
            all => all.binary_search_by_key(&at, |active| active.at),
        }
    }

    #[inline]
    pub fn session(&self, instance: u32) -> Result<usize, usize> {
        self.sessions.binary_search_by_key(&instance, |session| session.instance)
    }

    /// The lowest instance that is not in use. It is one more than its place among the sessions.
    pub fn free_instance(&self) -> u32 {
        self.sessions.iter().zip(1..).take_while(|(session, instance)| session.instance == *instance).count() as u32 + 1
    }
}

/// All that one agent remembers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MachineState {
    pub(crate) control: Control,
    pub(crate) beliefs: Vec<Value>,
    /// The final states that it has reached, for as long as it stays in the states around them.
    pub(crate) endings: SmallVec<[StateId; 2]>,
    /// The inputs told at the last decision, which the next one forgets.
    pub(crate) readings: SmallVec<[BeliefId; 4]>,
    /// The assumptions that a fact could still defeat, in order: a default and what it froze.
    pub(crate) assumptions: Vec<(DefaultId, Vec<Value>)>,
    /// How many conversations it has opened. A restart keeps this, so that no id comes twice.
    pub(crate) conversations: u64,
}

impl MachineState {
    pub(crate) fn new(control: Control, beliefs: Vec<Value>) -> Self {
        Self {
            control,
            beliefs,
            endings: SmallVec::new(),
            readings: SmallVec::new(),
            assumptions: Vec::new(),
            conversations: 0,
        }
    }

    /// A belief, as the given instance sees it.
    #[inline]
    pub(crate) fn belief(&self, instance: u32, belief: BeliefId) -> &Value {
        const UNKNOWN: &Value = &Value::Unknown;
        self.beliefs.get(belief.index()).unwrap_or_else(|| {
            let session = self.control.session(instance).map(|at| &self.control.sessions[at]);
            session.map_or(UNKNOWN, |session| &session.vars[belief.index() - self.beliefs.len()])
        })
    }

    #[inline]
    pub(crate) fn belief_mut(&mut self, instance: u32, belief: BeliefId) -> &mut Value {
        let Some(own) = belief.index().checked_sub(self.beliefs.len()) else {
            return &mut self.beliefs[belief.index()];
        };
        let session = self.control.session(instance).expect("a conversation's vars are named only inside it");
        &mut self.control.sessions[session].vars[own]
    }

    /// The conversation that a hidden var holds.
    #[inline]
    pub(crate) fn conversation(&self, instance: u32, var: BeliefId) -> Option<Conversation> {
        if let Value::Whole(id) = self.belief(instance, var) {
            NonZeroU64::new(id.cast_unsigned()).map(Conversation)
        } else {
            None
        }
    }
}

/// How a hidden var holds a conversation.
#[inline]
pub(crate) fn conversation_value(conversation: Option<Conversation>) -> Value {
    conversation.map_or(Value::Unknown, |Conversation(id)| Value::Whole(id.get().cast_signed()))
}

/// The part of an agent's state that can affect what fires from here on. Conversations are renumbered.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sketch {
    control: Control,
    /// Sorted.
    knowledge: Box<[(BeliefId, Value)]>,
}

impl Sketch {
    /// Whether the agent runs.
    pub fn life(&self) -> Life {
        self.control.life
    }

    /// Every state that the agent is in.
    pub fn active(&self) -> impl Iterator<Item = Activation> {
        self.control.active.iter().map(|active| active.at)
    }

    /// How many conversations it is serving.
    pub fn conversations(&self) -> usize {
        self.control.sessions.len()
    }

    /// A hash of each separate thing in it: a state, a belief with its value, or a part of a complex event.
    pub fn features(&self) -> impl Iterator<Item = u64> {
        let histories = self.control.agendas.iter().flat_map(|agenda| &agenda.history);
        let parts =
            histories.flat_map(|(at, parts)| parts.iter().map(move |(part, _)| FxBuildHasher.hash_one((at, part))));
        let counts = self
            .control
            .agendas
            .iter()
            .flat_map(|agenda| &agenda.history)
            .map(|(at, parts)| FxBuildHasher.hash_one((at, parts.len(), 0)));
        let beliefs = self.knowledge.iter().map(|known| FxBuildHasher.hash_one(known));
        self.active().map(|at| FxBuildHasher.hash_one(at)).chain(beliefs).chain(parts).chain(counts)
    }

    /// Whether it must make some decision before it looks at its messages and timers.
    pub fn has_pending(&self) -> bool {
        self.control.pending().is_some()
    }
}

impl Machine {
    /// The part of `state` that can affect what fires from here on.
    pub fn sketch(&self, state: &MachineState) -> Sketch {
        let mut control = state.control.clone();
        control.forget_cycle_lengths();
        let Some(live) = control.active.first().map(|active| self.live(active.at.state)) else {
            return Sketch { control, ..Sketch::default() };
        };
        let kept = |instance: u32, belief: usize, value: &Value| match value {
            Value::Whole(_) if self.hearing.conversations.contains(&belief.into()) => {
                Value::Whole(-1 - (i64::from(instance) << 32 | belief as i64))
            }
            _ if live.contains(belief) => value.clone(),
            _ => Value::Unknown,
        };
        for Session { instance, vars, .. } in &mut control.sessions {
            vars.iter_mut()
                .zip(state.beliefs.len()..)
                .for_each(|(value, belief)| *value = kept(*instance, belief, value));
        }
        let shared = live.ones().take_while(|&belief| belief < state.beliefs.len());
        let knowledge = shared.map(|belief| (belief.into(), kept(0, belief, &state.beliefs[belief])));
        let held = state
            .readings
            .iter()
            .filter(|_| control.is_in_cycle())
            .map(|&input| (input, state.beliefs[input.index()].clone()));
        let mut knowledge: Box<[_]> = knowledge.filter(|(_, value)| value.is_known()).chain(held).collect();
        knowledge.sort_unstable_by_key(|(belief, _)| *belief);
        Sketch { control, knowledge }
    }

    /// An agent that remembers just what is in `sketch`.
    pub fn resume(&self, sketch: &Sketch) -> MachineState {
        let mut state = MachineState::new(sketch.control.clone(), vec![Value::Unknown; self.initial_beliefs.len()]);
        sketch.knowledge.iter().for_each(|(belief, value)| state.beliefs[belief.index()] = value.clone());
        state.readings.extend(
            sketch.knowledge.iter().map(|(belief, _)| *belief).filter(|&it| self.outline[it].kind == BeliefKind::Input),
        );
        state
    }

    /// What `sketch` knows of a belief, as the given instance sees it.
    pub fn recall<'a>(&self, sketch: &'a Sketch, instance: u32, belief: BeliefId) -> Option<&'a Value> {
        let value = match belief.index().checked_sub(self.initial_beliefs.len()) {
            Some(own) => &sketch.control.sessions[sketch.control.session(instance).ok()?].vars[own],
            None => &sketch.knowledge[sketch.knowledge.binary_search_by_key(&belief, |(known, _)| *known).ok()?].1,
        };
        value.is_known().then_some(value)
    }

    /// What a var of a conversation is when that opens.
    pub fn first_value(&self, belief: BeliefId) -> Option<&Value> {
        let vars = self.regions.iter().filter(|region| region.serving.is_some()).flat_map(|region| &region.vars);
        vars.into_iter().find(|(var, _)| *var == belief).map(|(_, value)| value)
    }

    /// The innermost states that the agent is in, and may not rest in.
    pub fn busy_leaves<'a>(&'a self, sketch: &'a Sketch) -> impl Iterator<Item = Activation> + 'a {
        sketch.control.busy_leaves(&self.outline)
    }

    /// The cycles that an agent at rest would open if an input changed.
    pub fn reopenings<'a>(&'a self, sketch: &'a Sketch) -> impl Iterator<Item = Offer> + 'a {
        let entries =
            sketch.control.agendas.iter().filter(|_| !sketch.has_pending()).map(|agenda| self.bases[agenda.base].entry);
        let is_input = |belief: &BeliefId| self.outline[*belief].kind == BeliefKind::Input;
        entries.filter(move |entry| self.decisions[entry.index()].watched.iter().any(is_input)).map(Offer::from)
    }

    /// The decisions that an agent can make next, given their triggers.
    pub fn offers(&self, sketch: &Sketch) -> Vec<Offer> {
        if let Some(pending) = sketch.control.pending() {
            return vec![pending];
        }
        let of_state = |active: &Active| {
            let (node, instance) = (&self.nodes[active.at.state.index()], active.at.instance);
            let timer = node.timers.get(active.spent as usize).map(|(decision, _)| *decision);
            node.messages
                .iter()
                .map(|(_, decision)| *decision)
                .chain(timer)
                .map(move |decision| Offer { instance, decision })
        };
        sketch.control.active.iter().flat_map(of_state).chain(self.expiries(&sketch.control)).collect()
    }
}
