//! The few agents, and sets of them, that stand for all the rest.
//!
//! Members of a family differ only in what the agent under test remembers of them. So one member is
//! tried for each way of being remembered, and a family of fifty costs little more than one of three.

use defeater_behaviours::Machine;
use defeater_behaviours::expr::{Collection, Expr, Operator, Place};
use defeater_capture::{AgentId, AgentSet, KindId, Members, Value};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

/// Where positions in a family matter, this many members are tried, and the last.
const MOST_BY_POSITION: usize = 64;
/// Every subset is tried of a family this small.
const MOST_FOR_SUBSETS: usize = 4;

pub struct Peers<'a> {
    machine: &'a Machine,
    /// The agents and sets that its code names.
    named: Vec<Value>,
    /// Whether its code tells members apart by their positions.
    counts_positions: bool,
}

/// Values to try, and whether they stand for all.
pub type Sample = (Vec<Value>, bool);

impl<'a> Peers<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        let constants = machine.expressions().filter_map(|part| {
            if let Expr::Constant(value @ (Value::Agent(_) | Value::Set(_))) = part { Some(value) } else { None }
        });
        let by_position = |part: &Expr| {
            matches!(
                part,
                Expr::Apply(
                    Operator::Collection(
                        Collection::Index(_)
                            | Collection::Nth(_)
                            | Collection::First
                            | Collection::Extreme { key: true, .. }
                    ),
                    _
                )
            )
        };
        Self {
            machine,
            named: constants.cloned().collect::<IndexSet<_>>().into_iter().collect(),
            counts_positions: machine.expressions().any(by_position),
        }
    }

    /// The members of its own family that may behave differently.
    pub fn selves(&self) -> (Vec<AgentId>, bool) {
        let own = self.machine.outline.members;
        if !self.machine.reads_self() {
            return (vec![AgentId(own.first)], true);
        }
        self.representatives(&[own], &[])
    }

    /// Who may send a kind of message. If no agent's code does, anyone may.
    /// With `stranger`, so may someone who is not in the system at all.
    pub fn senders(&self, kind: KindId, context: &[Value], stranger: bool) -> Sample {
        let (known, me) = (&self.machine.acquaintances[&kind][..], self.machine.outline.members);
        let others: Vec<_> = self.machine.population.iter().copied().filter(|members| *members != me).collect();
        let (agents, exact) = self.representatives(if known.is_empty() { &others } else { known }, context);
        let stranger = (stranger || agents.is_empty()).then_some(AgentId::OUTSIDE);
        (agents.into_iter().chain(stranger).map(Value::Agent).collect(), exact)
    }

    /// The sender of a message whose sender does not matter.
    pub fn usual_sender(&self, kind: KindId) -> AgentId {
        match self.machine.acquaintances[&kind].first() {
            _ if self.is_answer_of_directory(kind) => AgentId::DIRECTORY,
            known => known.map_or(AgentId::OUTSIDE, |known| AgentId(known.first)),
        }
    }

    pub fn agents(&self, among: Members, context: &[Value]) -> Sample {
        let (agents, exact) = self.representatives(&self.groups(among), context);
        (agents.into_iter().map(Value::Agent).collect(), exact)
    }

    pub fn sets(&self, place: Place, among: Members, context: &[Value]) -> Sample {
        let groups = match place {
            Place::Field(kind, _)
                if self.is_answer_of_directory(kind) && !self.machine.acquaintances[&kind].is_empty() =>
            {
                self.machine.acquaintances[&kind].to_vec()
            }
            _ => self.groups(among),
        };
        let all: Vec<AgentId> = groups.iter().flat_map(|members| members.iter()).collect();
        let sets: IndexSet<AgentSet> = if all.len() <= MOST_FOR_SUBSETS {
            (0..1_u32 << all.len())
                .map(|bits| {
                    all.iter().enumerate().filter(|(at, _)| bits >> at & 1 == 1).map(|(_, agent)| *agent).collect()
                })
                .collect()
        } else {
            let singles =
                self.representatives(&groups, context).0.into_iter().map(|agent| AgentSet::from_iter([agent]));
            [0, 1, 2, all.len() - 1, all.len()]
                .map(|count| all[..count].iter().copied().collect())
                .into_iter()
                .chain(singles)
                .collect()
        };
        (sets.into_iter().map(Value::from).collect(), all.len() <= MOST_FOR_SUBSETS)
    }

    fn is_answer_of_directory(&self, kind: KindId) -> bool {
        self.machine.kinds[kind.index()].name.ends_with(".found")
    }

    fn groups(&self, among: Members) -> Vec<Members> {
        self.machine
            .population
            .iter()
            .copied()
            .filter(|members| among.position(AgentId(members.first)).is_some())
            .collect()
    }

    /// The first member of each group that `context` and the code remember in each way.
    fn representatives(&self, groups: &[Members], context: &[Value]) -> (Vec<AgentId>, bool) {
        let (mut found, mut exact) = (IndexMap::<_, _, FxBuildHasher>::default(), true);
        let remembering: Vec<&Value> = context
            .iter()
            .chain(&self.named)
            .filter(|value| matches!(value, Value::Agent(_) | Value::Set(_) | Value::Map(_)))
            .collect();
        let mut memory = Vec::new();
        for members in groups {
            exact &= !self.counts_positions || members.count as usize <= MOST_BY_POSITION + 1;
            for (position, agent) in members.iter().enumerate() {
                let is_apart =
                    self.counts_positions && (position < MOST_BY_POSITION || position + 1 == members.count as usize);
                memory.clear();
                memory.push(Value::Agent(if is_apart { agent } else { AgentId(members.first) }));
                memory.push(is_apart.into());
                memory.extend(remembering.iter().map(|value| match value {
                    Value::Set(set) => set.contains(agent).into(),
                    Value::Map(map) => map.get(&agent).cloned().unwrap_or_default(),
                    other => (**other == Value::Agent(agent)).into(),
                }));
                if !found.contains_key(&memory) {
                    found.insert(memory.clone(), agent);
                }
            }
        }
        (found.into_values().collect(), exact)
    }
}
