//! What is looked for without being asked.

use defeater_behaviours::Machine;
use defeater_capture::{AgentId, DefaultId, KindId, StateId, Trigger};
use defeater_runtime::System;
use fixedbitset::FixedBitSet;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

use super::graph::{Arc, Graph};
use crate::space::{Duty, Edge, Snapshot, Space, Trouble};

/// No more flaws than this are kept.
const MOST_FLAWS: usize = 32;

/// Something that is wrong with any system. Each names an outline by its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flaw {
    /// Nothing more can happen, and an agent is in this state, where it may not rest.
    Deadlock(usize, StateId),
    /// The agents can go on for ever with no time passing.
    Livelock,
    /// An agent's rules can go on setting each other off.
    Cascade(usize),
    /// Two defaults with different effects apply at once.
    Conflict(usize, DefaultId, DefaultId),
    /// An agent fails in this state, in this default if one fired, and nothing handles that.
    Failure(usize, StateId, Option<DefaultId>),
}

/// What no run does. Each entry begins with the position of an outline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unused {
    /// The states that are never entered.
    pub states: Vec<(usize, StateId)>,
    /// The defaults that never fire, leaving out those that only such states have.
    pub defaults: Vec<(usize, DefaultId)>,
    /// The kinds of message that are sent to its agents, and that none of them ever makes use of.
    pub messages: Vec<(usize, KindId)>,
}

pub struct Checks<'a> {
    system: &'a System<Machine>,
    /// Each flaw, with the first state at which it shows, or from which a move does.
    pub flaws: IndexMap<Flaw, u32>,
    fired: Vec<FixedBitSet>,
    taken: FxHashSet<(usize, KindId)>,
}

impl Flaw {
    /// The one that a move shows.
    pub(super) fn of(system: &System<Machine>, edge: &Edge) -> Option<Self> {
        let (agent, trouble) = edge.trouble?;
        let role = system.schema.outline_of(agent);
        Some(match trouble {
            Trouble::Conflict(fired, rival) => Self::Conflict(role, fired, rival),
            Trouble::Failure(state) => Self::Failure(role, state, edge.fired.map(|(_, default)| default)),
            Trouble::Overrun => Self::Cascade(role),
        })
    }

    /// The one that a loop which takes no time shows.
    pub(super) fn of_loop(system: &System<Machine>, graph: &Graph, way: &[Arc]) -> Self {
        let cascading = way.iter().map(|&(_, label)| match graph.label(label).duty {
            Duty::Step { agent, offer, .. }
                if system.schema.outline(agent)[offer.decision].trigger == Trigger::Cycle =>
            {
                Some(agent)
            }
            _ => None,
        });
        cascading
            .collect::<Option<Vec<AgentId>>>()
            .map_or(Self::Livelock, |agents| Self::Cascade(system.schema.outline_of(agents[0])))
    }
}

impl<'a> Checks<'a> {
    pub fn new(system: &'a System<Machine>) -> Self {
        let fired = system.schema.outlines.iter().map(|outline| FixedBitSet::with_capacity(outline.defaults.len()));
        Self { system, flaws: IndexMap::new(), fired: fired.collect(), taken: FxHashSet::default() }
    }

    pub fn see_move(&mut self, from: u32, edge: &Edge) {
        if let Duty::Step { agent, offer, fired, .. } = edge.duty {
            let role = self.system.schema.outline_of(agent);
            self.fired[role].extend(fired.map(DefaultId::index));
            if let (Trigger::Message(kind), true) =
                (self.system.schema.outlines[role][offer.decision].trigger, edge.makes_use)
            {
                self.taken.insert((role, kind));
            }
        }
        Flaw::of(self.system, edge).into_iter().for_each(|flaw| self.add(flaw, from));
    }

    /// Sees a state in which nothing more need happen.
    pub fn see_halt(&mut self, space: &Space, state: u32, snapshot: &Snapshot) {
        let (system, mut busy) = (self.system, space.busy_agents(snapshot));
        busy.next()
            .into_iter()
            .for_each(|(agent, leaf)| self.add(Flaw::Deadlock(system.schema.outline_of(agent), leaf), state));
    }

    fn add(&mut self, flaw: Flaw, state: u32) {
        if self.flaws.len() < MOST_FLAWS {
            self.flaws.entry(flaw).or_insert(state);
        }
    }

    /// After a search that has been everywhere.
    pub fn unused(&self, space: &Space) -> Unused {
        let (mut unused, entered) = (Unused::default(), space.states_entered());
        for (role, machine) in self.system.behaviours.iter().enumerate() {
            let outline = &machine.outline;
            let is_entered = |state: &StateId| entered[role].contains(state.index());
            let is_written = |state: &StateId| {
                let mut ways_in = machine.default_ids().filter(|&it| outline[it].to == Some(*state)).peekable();
                ways_in.peek().is_none() || ways_in.any(|it| !machine[it].is_plumbing)
            };
            let states =
                (0..outline.states.len()).map(StateId::from).filter(|state| !is_entered(state) && is_written(state));
            unused
                .states
                .extend(states.filter(|&it| outline[it].parent.iter().all(is_entered)).map(|state| (role, state)));
            let idle = self.fired[role]
                .zeroes()
                .map(DefaultId::from)
                .filter(|&it| !machine[it].is_plumbing && outline[it].from.iter().any(is_entered));
            unused.defaults.extend(idle.map(|default| (role, default)));
        }
        let sent: IndexSet<_> =
            space.messages_sent().map(|(to, kind)| (self.system.schema.outline_of(to), kind)).collect();
        Unused { messages: sent.into_iter().filter(|sent| !self.taken.contains(sent)).collect(), ..unused }
    }
}
