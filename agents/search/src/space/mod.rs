//! All that a system can do: its states as a few small numbers, and the moves between them.
//!
//! Each agent's states and each message are numbered as they are met ([`tables`]), and what a
//! state does with a stimulus is worked out once, by the step function ([`reaction`]). A
//! [`Snapshot`] holds only those numbers. [`moves`] lists what can happen next, and [`advance`]
//! makes it happen, once for each way in which its choices can go.

mod advance;
mod clock;
mod edge;
mod families;
mod growth;
mod medium;
mod moves;
mod observing;
mod odometer;
mod powers;
mod reaction;
mod snapshot;
mod symmetry;
mod tables;
mod tape;
mod turns;
mod wire;

use std::ops::ControlFlow;

use defeater_behaviours::expr::Expr;
use defeater_behaviours::{CheckedProperty, Machine, Program};
use defeater_capture::{AgentId, BeliefId, BeliefKind, KindId, Members, Operation, Text, Value};
use defeater_runtime::{Behaviour, Command, System, Turn};
use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

pub use clock::{common_divisor, tick_ns};
pub use edge::{Duty, Edge, Trouble};
pub use growth::Growth;
pub use powers::{Power, Reach};
pub use snapshot::Snapshot;
pub use tape::{Tape, Trail};

use crate::flow::Flows;
use crate::property::{Monitor, Properties};
use crate::slice::Slice;
use crate::values::Vocabulary;
use advance::Advance;
use families::symmetric_families;
use moves::Opening;
use odometer::Odometer;
use reaction::Reactions;
use symmetry::Symmetry;
use tables::Tables;

/// What a search allows, and what it watches.
#[derive(Clone, Default)]
pub struct Setup {
    /// The properties, by position.
    pub properties: Vec<usize>,
    /// More properties, which get no monitors in the states. Their predicates are given by [`Space::views`].
    pub viewed: Vec<usize>,
    pub slice: Slice,
    pub keeps_every_var: bool,
    pub sees_conflicts: bool,
    pub uses_symmetry: bool,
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
    /// How near to the end of its `by` a message of this kind is taken. Between ticks, it might be just too late.
    Deadline(KindId),
    /// How near to the end of a lease on this service something happens. Between ticks, it might be just in time.
    Lease(KindId),
}

pub struct Space<'a> {
    pub system: &'a System<Machine>,
    pub powers: Vec<Power>,
    /// The powers that have been taken away.
    pub closed: FixedBitSet,
    pub inexact: IndexSet<Inexact>,
    /// Nothing has been sampled in a run with fewer of the intruder's operations than this.
    pub exact_below: u32,
    /// A step that is taken as it is given, in place of all that its decision could be told.
    pub forced: Option<Turn>,
    watched: Properties,
    /// How many of those have monitors.
    monitored: usize,
    slice: Slice,
    symmetry: Symmetry,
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
    /// Kept from one call of [`Space::successors`] to the next, which then need not allocate.
    spare: (Snapshot, Vec<Opening>, Odometer),
}

impl<'a> Space<'a> {
    pub fn new(program: &'a Program, setup: Setup) -> Self {
        let (system, properties) =
            (&*program.system, setup.properties.iter().chain(&setup.viewed).map(|&at| &program.properties[at]));
        let alarm = program.intruder.alarm.as_ref().filter(|_| setup.has_intruder);
        let predicates = || properties.clone().flat_map(CheckedProperty::predicates).chain(alarm);
        let flows = Flows::within(system, predicates(), setup.slice.clone(), setup.sees_conflicts);
        let kept = |role: usize| {
            let (beliefs, mut kept) = (&system.schema.outlines[role].beliefs, flows.kept(role));
            (0..beliefs.len())
                .filter(|&it| setup.keeps_every_var && !beliefs[it].kind.is_told())
                .for_each(|it| kept.grow_and_insert(it));
            kept
        };
        let mut symmetry = Symmetry::default();
        if setup.uses_symmetry {
            symmetry.families = symmetric_families(system, predicates());
            symmetry
                .families
                .retain(|family| !setup.slice.agents.contains(&system.schema.outline_of(AgentId(family.first))));
        }
        let mut space = Self {
            system,
            powers: powers::list(program, &setup),
            closed: FixedBitSet::new(),
            inexact: IndexSet::new(),
            exact_below: u32::MAX,
            forced: None,
            watched: Properties::new(program, properties.clone(), alarm),
            budget: if setup.has_intruder { program.intruder.budget } else { 0 },
            has_faults: setup.has_faults,
            kept: (0..system.behaviours.len()).map(kept).collect(),
            monitored: setup.properties.len(),
            slice: setup.slice.clone(),
            symmetry,
            flows,
            scripted: system.script.iter().flatten().flat_map(|(_, command)| command.told()).collect(),
            vocabulary: vocabulary(system, predicates()),
            tick_ns: tick_ns(system, properties.clone()),
            tables: Tables::default(),
            reactions: Reactions::default(),
            spare: Default::default(),
        };
        // A delay can end between two times that are named, however close those are.
        let can_delay = space.powers.iter().any(|power| power.operation == Operation::Delay);
        if can_delay && !space.watched.instants_ns.is_empty() {
            space.tick_ns = if space.tick_ns.is_multiple_of(2) { space.tick_ns / 2 } else { 1 };
        }
        space.intern_surroundings(tables::Surroundings { occurred: setup.slice.events, ..Default::default() });
        space.tables.happenings.insert(Default::default());
        space.tables.entered.resize(system.behaviours.len(), FixedBitSet::new());
        space
    }

    /// The state once every agent has started. Starting depends on nothing, so one order is enough.
    /// An agent that has a choice of starts is left to make it as a move.
    pub fn start(&mut self, tape: Option<&mut Tape>) -> Snapshot {
        let system = self.system;
        let initial = |agent| self.intern_local(agent, system.behaviour(agent).initial());
        let locals = system.schema.agent_ids().map(initial).collect();
        let mut snapshot =
            Snapshot { locals, monitors: vec![Monitor::default(); self.monitored], ..Snapshot::default() };
        Advance::new(self, &mut snapshot, &mut Odometer::default(), 0, tape).begin();
        snapshot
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
                self.normalise(&mut next);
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

    /// A trail that is at the start.
    pub fn set_out(&mut self) -> Trail {
        let mut tape = Tape::default();
        let aliases = (!self.symmetry.families.is_empty()).then(|| self.system.schema.agent_ids().collect());
        Trail { at: self.start(Some(&mut tape)), tape, aliases, spent: 0 }
    }

    /// Makes the first move that is `wanted`, if one is. That is shown states as a search has them.
    pub fn follow(&mut self, trail: &mut Trail, mut wanted: impl FnMut(&Self, &Snapshot, &Edge) -> bool) -> Option<()> {
        self.observe(&mut trail.at);
        self.symmetry.aliases.clone_from(&trail.aliases);
        let mut operations = 0;
        let next = self.successors(&trail.at, trail.spent, Some(&mut trail.tape), |space, next, edge| {
            operations = edge.operations;
            if wanted(space, next, edge) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let made = next.break_value().map(|next| {
            if let Some(renaming) = self.normalise(&mut next.clone()) {
                trail.aliases.iter_mut().flatten().for_each(|agent| *agent = renaming[agent.index()]);
            }
            (trail.at, trail.spent) = (next, trail.spent + operations);
        });
        self.symmetry.aliases = None;
        made
    }

    pub fn symmetric_families(&self) -> &[Members] {
        &self.symmetry.families
    }

    fn is_cut(&self, agent: AgentId) -> bool {
        !self.slice.agents.is_empty()
            && agent.index() < self.system.schema.agents()
            && self.slice.agents.contains(&self.system.schema.outline_of(agent))
    }

    /// The vars that are left out, each with its outline. Those of agents that are cut are not listed.
    pub fn forgotten(&self) -> Vec<(usize, BeliefId)> {
        let outlines =
            self.system.schema.outlines.iter().enumerate().filter(|(role, _)| !self.slice.agents.contains(role));
        let beliefs = outlines.flat_map(|(role, outline)| {
            outline.beliefs.iter().enumerate().map(move |(at, info)| (role, at, info.kind))
        });
        beliefs
            .filter(|&(role, at, kind)| kind == BeliefKind::Var && !self.kept[role].contains(at))
            .map(|(role, at, _)| (role, at.into()))
            .collect()
    }

    /// The vars, each with its outline, that are left out although they are added to and so might overflow.
    pub fn tallies(&self) -> Vec<(usize, BeliefId)> {
        self.flows.tallies().into_iter().filter(|(role, var)| !self.kept[*role].contains(var.index())).collect()
    }

    /// Roughly the memory that its tables take.
    pub fn bytes(&self) -> u64 {
        (self.tables.bytes + self.reactions.bytes + self.symmetry.bytes) as u64
    }
}

/// For each outline, the beliefs that a search for these properties would keep.
pub fn beliefs_kept(program: &Program, properties: &[usize], slice: &Slice, sees_conflicts: bool) -> Vec<FixedBitSet> {
    let predicates = properties.iter().flat_map(|&at| program.properties[at].predicates());
    let flows = Flows::within(&program.system, predicates, slice.clone(), sees_conflicts);
    (0..program.system.behaviours.len()).map(|role| flows.kept(role)).collect()
}

/// Text can only be compared for equality, so the texts that anything mentions and one more stand for all.
pub fn vocabulary<'p>(system: &System<Machine>, predicates: impl Iterator<Item = &'p Expr>) -> Vocabulary {
    let quoted = predicates
        .flat_map(Expr::parts)
        .filter_map(|part| if let Expr::Constant(value) = part { Some(value) } else { None });
    let scripted = system.script.iter().flatten().flat_map(|(_, command)| match command {
        Command::Send(message) => Vec::from_iter(message.fields.iter()),
        Command::Tell(_, told) => told.iter().map(|(_, value)| value).collect(),
    });
    let texts =
        quoted.chain(scripted).filter_map(|value| if let Value::Text(text) = value { Some(text) } else { None });
    let mut words: IndexSet<Text> = system.behaviours.iter().flat_map(Machine::words).chain(texts).cloned().collect();
    let stranger = (2..).map(|number| Text::from(format!("other{number}"))).find(|stranger| !words.contains(stranger));
    words.extend(stranger);
    Vocabulary {
        words: words.into_iter().collect(),
        everyone: Members { first: 0, count: system.schema.agents() as u32 },
    }
}
