//! The part of a system that can affect some properties: its agents, their rules, and the environment's events.
//!
//! A rule matters if it can set off or enable one that does, which is the walk backwards through the triggering
//! and activation graphs that REX makes. Which vars matter is then up to [`Flows`](crate::flow::Flows).

use defeater_behaviours::expr::{Expr, Operator};
use defeater_behaviours::{Action, CheckedProperty, Machine, Verb};
use defeater_capture::{AgentId, BeliefId, DefaultId, KindId, Operation, Trigger};
use defeater_runtime::{Happening, System};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::property::{can_be_owed, roles, subject};

/// What is cut away. The default is nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Slice {
    /// The outlines whose agents never start.
    pub agents: Vec<usize>,
    /// The environment's events that never come, by position.
    pub events: FixedBitSet,
    /// The rules of the other agents that nothing watched depends on, each with its outline. Sorted.
    pub rules: Vec<(usize, DefaultId)>,
}

/// Something of one agent that can matter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Need {
    Rule(DefaultId),
    Var(BeliefId),
    Event(KindId),
}

impl Slice {
    /// All that can be cut with no change to what these properties come to.
    pub(crate) fn for_properties(system: &System<Machine>, properties: &[&CheckedProperty]) -> Self {
        let parts = || properties.iter().flat_map(|property| property.predicates()).flat_map(Expr::parts);
        let named = |part| subject(system, part).into_iter().flat_map(|agents| roles(system, agents));
        let kept = influences(system, parts().flat_map(named).collect(), properties);
        let mut slice = Self {
            agents: (0..system.behaviours.len()).filter(|&role| !kept.contains(role)).collect(),
            ..Self::default()
        };
        let mut needed = FxHashMap::default();
        for (role, machine) in
            kept.ones().map(|role| (role, &system.behaviours[role])).filter(|(_, it)| !it.bases.is_empty())
        {
            let watched = parts().filter(|part| named(part).any(|it| it == role)).filter_map(|part| match *part {
                Expr::Apply(Operator::BeliefOf(var), _) => Some(Need::Var(var)),
                Expr::Apply(Operator::Did(Happening::Fired(rule)), _) => Some(Need::Rule(rule)),
                Expr::Apply(Operator::Did(Happening::Occurred(event)), _) => Some(Need::Event(event)),
                _ => None,
            });
            let needs = needs(machine, watched.collect());
            let idle =
                machine.default_ids().filter(|&rule| machine.is_rule(rule) && !needs.contains(&Need::Rule(rule)));
            slice.rules.extend(idle.map(|rule| (role, rule)));
            needed.extend((!any_cycle_matters(machine, &needs)).then_some((role, needs)));
        }
        let is_idle = |&event: &usize| {
            let (agent, kind) = system.environment[event];
            let role = system.schema.outline_of(agent);
            !kept.contains(role) || needed.get(&role).is_some_and(|needs| !needs.contains(&Need::Event(kind)))
        };
        Self { events: (0..system.environment.len()).filter(is_idle).collect(), ..slice }
    }

    /// Whether this is all of the system that runs. Rules that do not matter may still be left out.
    pub fn is_whole(&self) -> bool {
        self.agents.is_empty() && self.events.is_clear()
    }

    pub(crate) fn cuts_rule(&self, role: usize, default: DefaultId) -> bool {
        self.agents.contains(&role) || self.rules.binary_search(&(role, default)).is_ok()
    }
}

/// The outlines of the agents that can affect those that are `named`.
fn influences(system: &System<Machine>, named: FixedBitSet, properties: &[&CheckedProperty]) -> FixedBitSet {
    let (machines, all) = (&system.behaviours, || (0..system.behaviours.len()).collect::<FixedBitSet>());
    if !system.detours.is_empty() || system.has_services() {
        return all();
    }
    let rules_others = |machine: &Machine| {
        machine.escalates() || machine.actions().any(|it| matches!(it.verb, Verb::Start | Verb::Stop))
    };
    let mut pending: Vec<usize> =
        named.ones().chain((0..machines.len()).filter(|&role| rules_others(&machines[role]))).collect();
    let mut kept = FixedBitSet::with_capacity(machines.len());
    while let Some(role) = pending.pop() {
        if !kept.put(role) {
            let senders = machines[role].acquaintances.values().flat_map(|senders| senders.iter());
            pending.extend(senders.map(|senders| system.schema.outline_of(AgentId(senders.first))));
        }
    }
    // The clock is shared. Any agent's timers make instants, and any agent's endless loop keeps time from passing.
    let has_latency = system.network.links.iter().any(|link| !link.latency[1].is_zero());
    let has_timers = |role: usize| {
        machines[role].outline.decisions.iter().any(|it| matches!(it.trigger, Trigger::Timer(_) | Trigger::Expiry(_)))
    };
    let picks_its_time =
        |operation: &Operation| matches!(operation, Operation::Delay | Operation::Replay | Operation::Forge);
    let uses_instants =
        !system.environment.is_empty() || system.network.links.iter().flat_map(|link| &link.can).any(picks_its_time);
    let makes_instants = has_latency || kept.zeroes().any(has_timers);
    let waits = has_latency || system.script.is_some() || !system.environment.is_empty() || kept.ones().any(has_timers);
    let needs_time_to_pass = |property: &&CheckedProperty| {
        can_be_owed(property) && (waits || property.predicates().flat_map(Expr::instants).next().is_some())
    };
    if (uses_instants && makes_instants) || properties.iter().any(needs_time_to_pass) { all() } else { kept }
}

/// All of one agent that `watched` depends on, with all that reaches beyond its rules.
fn needs(machine: &Machine, watched: Vec<Need>) -> FxHashSet<Need> {
    let mut causes = FxHashMap::<Need, Vec<Need>>::default();
    let mut pending = watched;
    for default in machine.default_ids() {
        let (code, rule) = (&machine[default], Need::Rule(default));
        let trigger =
            if let Trigger::Message(kind) = machine.outline[default].trigger { Some(Need::Event(kind)) } else { None };
        causes
            .entry(rule)
            .or_default()
            .extend(code.expressions().flat_map(Expr::beliefs).map(Need::Var).chain(trigger));
        for action in &code.actions {
            match action.verb {
                Verb::Assign(var) | Verb::Put(var) | Verb::Forget(var) => {
                    causes.entry(Need::Var(var)).or_default().push(rule)
                }
                Verb::Raise(event) => causes.entry(Need::Event(event)).or_default().push(rule),
                Verb::Log => {}
                _ => pending.push(rule),
            }
        }
        let can_fail = code.guards().any(Expr::can_fail) || code.actions.iter().any(|action| is_risky(machine, action));
        pending.extend((can_fail || !machine.is_rule(default)).then_some(rule));
    }
    for event in machine.composites() {
        let read = event.when.iter().flat_map(Expr::beliefs).map(Need::Var);
        causes
            .entry(Need::Event(event.kind))
            .or_default()
            .extend(event.parts.iter().copied().map(Need::Event).chain(read));
        pending.extend(
            (event.within.is_some() || event.when.as_ref().is_some_and(Expr::can_fail))
                .then_some(Need::Event(event.kind)),
        );
    }
    pending.extend(cascades(&causes));
    let mut needs = FxHashSet::default();
    while let Some(need) = pending.pop() {
        pending.extend(causes.get(&need).filter(|_| !needs.contains(&need)).into_iter().flatten());
        needs.insert(need);
    }
    needs
}

fn is_risky(machine: &Machine, action: &Action) -> bool {
    machine
        .risks(action)
        .any(|risk| !matches!(risk, (Expr::Constant(value), Some(ty)) if ty.admit(value.clone()).is_ok()))
}

/// The rules and events that trigger each other in a ring, which might hold the agent up for ever.
fn cascades(causes: &FxHashMap<Need, Vec<Need>>) -> Vec<Need> {
    let (mut graph, mut nodes) = (petgraph::Graph::<Need, ()>::new(), FxHashMap::default());
    let edges = causes.iter().flat_map(|(effect, causes)| causes.iter().map(move |cause| [*cause, *effect]));
    for ends in edges.filter(|ends| !ends.iter().any(|end| matches!(end, Need::Var(_)))) {
        let [cause, effect] = ends.map(|end| *nodes.entry(end).or_insert_with(|| graph.add_node(end)));
        graph.add_edge(cause, effect, ());
    }
    petgraph::algo::kosaraju_scc(&graph)
        .into_iter()
        .filter(|ring| ring.len() > 1)
        .flatten()
        .map(|node| graph[node])
        .collect()
}

/// Any event at all opens a cycle, in which the inputs are read again and the production rules may fire again.
fn any_cycle_matters(machine: &Machine, needs: &FxHashSet<Need>) -> bool {
    needs.iter().any(|need| match *need {
        Need::Rule(rule) => machine.is_rule(rule) && machine.outline[rule].trigger == Trigger::Entry,
        Need::Var(belief) => machine.outline[belief].kind.is_told(),
        Need::Event(_) => false,
    })
}
