//! All that a system can do: its states as a few small numbers, and the moves between them.
//!
//! Each agent's states and each message are numbered as they are met ([`tables`]), and what a
//! state does with a stimulus is worked out once, by the step function ([`reaction`]). A
//! [`Snapshot`] holds only those numbers. [`moves`] lists what can happen next, and [`advance`]
//! makes it happen, once for each way in which its choices can go.

mod advance;
mod growth;
mod moves;
mod odometer;
mod powers;
mod reaction;
mod snapshot;
mod tables;
mod tape;
mod wire;

use std::ops::ControlFlow;

use defeater_behaviours::expr::{Expr, Truth};
use defeater_behaviours::{CheckedProperty, Machine, Program};
use defeater_capture::{AgentId, BeliefId, DefaultId, KindId, Members, Text, Value};
use defeater_runtime::{Behaviour, System};
use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub use growth::Growth;
pub use powers::{Power, Reach};
pub use snapshot::Snapshot;
pub use tape::Tape;

use crate::flow::Flows;
use crate::property::{Monitor, Properties};
use crate::values::Vocabulary;
use advance::Advance;
use moves::Opening;
use odometer::Odometer;
use reaction::Reactions;
use tables::Tables;

/// What a search allows, and what it watches.
#[derive(Clone, Default)]
pub struct Rules {
    /// The properties, by position.
    pub properties: Vec<usize>,
    pub has_faults: bool,
    /// Whether there is an intruder, and an alarm to watch.
    pub has_intruder: bool,
}

/// Something of which a search tried only some values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Inexact {
    /// A fact or an input of the agents of this outline.
    Belief(usize, BeliefId),
    /// A field of a kind of message.
    Field(KindId, usize),
    /// The time that messages take from one agent to another.
    Latency(AgentId, AgentId),
}

/// What happens in one move.
#[derive(Clone, Default)]
pub struct Edge {
    /// How many of the intruder's operations it takes.
    pub operations: u32,
    pub fired: Option<(AgentId, DefaultId)>,
}

pub struct Space<'a> {
    pub system: &'a System<Machine>,
    pub powers: Vec<Power>,
    /// The powers that have been taken away.
    pub closed: FixedBitSet,
    pub inexact: IndexSet<Inexact>,
    /// Nothing has been sampled in a run with fewer of the intruder's operations than this.
    pub exact_below: u32,
    watched: Properties,
    budget: u32,
    has_faults: bool,
    flows: Flows<'a>,
    /// For each outline, the beliefs that can matter later.
    kept: Vec<FixedBitSet>,
    /// The facts and inputs that the script tells. All others are tried at every value.
    scripted: FxHashSet<(AgentId, BeliefId)>,
    vocabulary: Vocabulary,
    /// Every duration in the system is a multiple of this.
    tick_ns: u64,
    tables: Tables,
    reactions: Reactions,
    /// Scratch space.
    spare: (Snapshot, Vec<Opening>, Odometer),
}

impl<'a> Space<'a> {
    pub fn new(program: &'a Program, rules: Rules) -> Self {
        let (system, properties) = (&*program.system, rules.properties.iter().map(|&at| &program.properties[at]));
        let alarm = program.intruder.alarm.as_ref().filter(|_| rules.has_intruder);
        let predicates = || properties.clone().flat_map(CheckedProperty::predicates).chain(alarm);
        let flows = Flows::new(system, predicates());
        let mut space = Self {
            system,
            powers: powers::list(program, &rules),
            closed: FixedBitSet::new(),
            inexact: IndexSet::new(),
            exact_below: u32::MAX,
            watched: Properties::new(program, properties.clone(), alarm),
            budget: if rules.has_intruder { program.intruder.budget } else { 0 },
            has_faults: rules.has_faults,
            kept: (0..system.behaviours.len()).map(|role| flows.kept(role)).collect(),
            flows,
            scripted: system.script.iter().flatten().flat_map(|(_, command)| command.told()).collect(),
            vocabulary: vocabulary(system, predicates()),
            tick_ns: snapshot::tick_ns(system, properties.clone()),
            tables: Tables::default(),
            reactions: Reactions::default(),
            spare: Default::default(),
        };
        space.intern_surroundings(Default::default());
        space
    }

    /// The state once every agent has started. Starting depends on nothing, so one order is enough.
    /// An agent that has a choice of starts is left to make it as a move.
    pub fn start(&mut self, tape: Option<&mut Tape>) -> Snapshot {
        let system = self.system;
        let initial = |agent| self.intern_local(agent, system.behaviour(agent).initial());
        let locals = system.schema.agent_ids().map(initial).collect();
        let mut snapshot = Snapshot {
            locals,
            monitors: vec![Monitor::default(); self.watched.properties.len()],
            ..Snapshot::default()
        };
        Advance::new(self, &mut snapshot, &mut Odometer::default(), 0, tape).begin();
        snapshot
    }

    /// Shows a state to its monitors, which leave what they have to say in its `signs`.
    pub fn observe(&self, snapshot: &mut Snapshot) {
        let Snapshot { locals, monitors, signs, is_alarmed, .. } = snapshot;
        let count = |(number, poll): (usize, &crate::property::Poll)| {
            poll.family.iter().fold([0; 4], |mut votes, member| {
                votes[self.tables.local(locals[member.index()]).ballots[number] as usize] += 1;
                votes
            })
        };
        let votes: SmallVec<[_; 4]> = self.watched.polls.iter().enumerate().map(count).collect();
        let state_of = |agent: AgentId| Some(self.tables.state(*locals.get(agent.index())?));
        let truth = |predicate: &Expr| self.watched.truth(predicate, &votes, state_of);
        *is_alarmed = *is_alarmed || self.watched.alarm.as_ref().is_some_and(|alarm| truth(alarm) == Truth::True);
        signs.clear();
        for (at, (monitor, property)) in monitors.iter_mut().zip(&self.watched.properties).enumerate() {
            signs.extend(monitor.observe(property, truth).map(|sign| (at, sign)));
        }
    }

    /// Gives `visit` every state that can follow `from`, at which the intruder has `spent` so much.
    /// With a tape, it is left holding the move at which `visit` breaks off.
    pub fn successors(
        &mut self,
        from: &Snapshot,
        spent: u32,
        mut tape: Option<&mut Tape>,
        mut visit: impl FnMut(&Self, &Snapshot, &Edge) -> ControlFlow<()>,
    ) -> ControlFlow<Snapshot> {
        let (mut next, mut openings, mut odometer) = std::mem::take(&mut self.spare);
        self.list_openings(from, spent, &mut openings);
        for opening in &openings {
            loop {
                next.copy(from);
                let edge = Advance::new(self, &mut next, &mut odometer, spent, None).make(opening);
                if visit(self, &next, &edge).is_break() {
                    next.copy(from);
                    odometer.rewind();
                    Advance::new(self, &mut next, &mut odometer, spent, tape.take()).make(opening);
                    return ControlFlow::Break(next);
                }
                if !odometer.turn() {
                    break;
                }
            }
        }
        self.spare = (next, openings, odometer);
        ControlFlow::Continue(())
    }

    /// Makes the first move that is `wanted`, and puts it on the tape.
    pub fn follow(
        &mut self,
        at: &mut Snapshot,
        spent: u32,
        tape: &mut Tape,
        mut wanted: impl FnMut(&Self, &Snapshot, &Edge) -> bool,
    ) {
        self.observe(at);
        let pick = |space: &Self, next: &Snapshot, edge: &Edge| {
            if wanted(space, next, edge) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        *at = self.successors(at, spent, Some(tape), pick).break_value().expect("the search has made this move before");
    }

    /// The vars, each with its outline, that are left out although they are added to and so might overflow.
    pub fn tallies(&self) -> Vec<(usize, BeliefId)> {
        self.flows.tallies()
    }

    /// Roughly the memory that its tables take.
    pub fn bytes(&self) -> u64 {
        (self.tables.bytes + self.reactions.bytes) as u64
    }
}

/// Text can only be compared for equality, so the texts that anything mentions and one more stand for all.
pub fn vocabulary<'p>(system: &System<Machine>, predicates: impl Iterator<Item = &'p Expr>) -> Vocabulary {
    let quoted = predicates
        .flat_map(Expr::parts)
        .filter_map(|part| if let Expr::Constant(Value::Text(text)) = part { Some(text) } else { None });
    let mut words: IndexSet<Text> =
        system.behaviours.iter().flat_map(Machine::words).cloned().chain(quoted.cloned()).collect();
    let stranger = (2..).map(|number| Text::from(format!("other{number}"))).find(|stranger| !words.contains(stranger));
    words.extend(stranger);
    Vocabulary {
        words: words.into_iter().collect(),
        everyone: Members { first: 0, count: system.schema.agents() as u32 },
    }
}
