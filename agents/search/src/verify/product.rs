//! Follows one property's monitor through the graph of states, which many properties share.

use defeater_behaviours::CheckedProperty;
use defeater_behaviours::expr::{Expr, Truth};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::graph::{Arc, Graph, Maze};
use crate::property::{Monitor, Trodden, Vacuity};

/// The observations that one state stands for: the time that passes before each, and what every predicate then comes to.
pub type Views = Vec<(u64, Vec<Truth>)>;

/// What the graph's states are to the monitors.
#[derive(Default)]
pub struct Scenery {
    pub views: IndexSet<Views, FxBuildHasher>,
    /// For each state, the position of its views.
    pub of_state: Vec<u32>,
}

/// A run through the graph.
pub struct Walk {
    /// Its states from the start.
    pub stem: Vec<u32>,
    pub end: End,
}

pub enum End {
    /// A monitor speaks in the last state.
    Shown,
    /// Nothing more need happen there.
    Halt,
    /// These moves lead back to it.
    Loop(Vec<Arc>),
}

pub enum Discovery {
    Walk(Walk),
    /// There is none so far.
    Nothing(Option<Vacuity>),
    /// There is a loop, but whether it is fair cannot be told where members have lost their names.
    Blurred,
}

/// What a monitor makes of a state.
#[derive(Clone, Copy)]
struct Reading {
    monitor: u32,
    speaks: bool,
    stays_owed: bool,
}

struct Product<'a> {
    property: &'a CheckedProperty,
    /// Where its predicates begin in a view.
    offset: usize,
    scenery: &'a Scenery,
    monitors: IndexSet<Monitor, FxBuildHasher>,
    readings: FxHashMap<(u32, u32), Reading>,
    trodden: Trodden,
}

impl Product<'_> {
    fn read(&mut self, monitor: u32, state: u32) -> Reading {
        let Self { property, offset, scenery, monitors, readings, trodden } = self;
        let views = scenery.of_state[state as usize];
        *readings.entry((monitor, views)).or_insert_with(|| {
            let mut monitor = monitors[monitor as usize];
            let (mut speaks, mut stays_owed) = (false, monitor.is_owed(property));
            for (passed_ns, truths) in &scenery.views[views as usize] {
                let truth = |asked: &Expr| {
                    truths
                        [*offset + property.predicates().position(|it| std::ptr::eq(it, asked)).expect("it is its own")]
                };
                monitor.wait(property, *passed_ns);
                let before = monitor;
                speaks |= monitor.observe(property, truth).is_some();
                stays_owed &= monitor.is_owed(property);
                trodden.note(property, [before, monitor], truth);
            }
            Reading { monitor: monitors.insert_full(monitor).0 as u32, speaks, stays_owed }
        })
    }
}

/// The shortest walk on which a property's monitor speaks, or else one that ends or loops with something owed.
pub fn follow(
    graph: &Graph,
    scenery: &Scenery,
    property: &CheckedProperty,
    offset: usize,
    is_blurred: bool,
) -> Discovery {
    let (monitors, readings, trodden) =
        (IndexSet::from_iter([Monitor::default()]), FxHashMap::default(), Trodden::default());
    let mut product = Product { property, offset, scenery, monitors, readings, trodden };
    let first = product.read(0, 0);
    // Each is a state and a monitor, with the position of the one before.
    let mut nodes = IndexMap::<(u32, u32), u32, FxBuildHasher>::from_iter([((0, first.monitor), 0)]);
    let stem = |nodes: &IndexMap<(u32, u32), u32, _>, last: u32| {
        let back = std::iter::successors(Some(last as usize), |&at| (at > 0).then(|| nodes[at] as usize));
        let mut states = Vec::from_iter(back.map(|at| nodes.get_index(at).expect("it was found").0.0));
        states.reverse();
        states
    };
    if first.speaks {
        return Discovery::Walk(Walk { stem: vec![0], end: End::Shown });
    }
    let (mut owed, mut ends, mut halt) = (Vec::<Arc>::new(), vec![0], None);
    for at in 0.. {
        let Some((&(state, monitor), _)) = nodes.get_index(at as usize) else { break };
        for (to, label) in graph.from(state) {
            let reading = product.read(monitor, to);
            if reading.speaks {
                return Discovery::Walk(Walk { stem: [stem(&nodes, at), vec![to]].concat(), end: End::Shown });
            }
            let entry = nodes.entry((to, reading.monitor));
            owed.extend(reading.stays_owed.then_some((entry.index() as u32, label)));
            entry.or_insert(at);
        }
        ends.push(owed.len() as u32);
        let halts = || product.monitors[monitor as usize].is_owed(property) && graph.duties(state).next().is_none();
        halt = halt.or_else(|| halts().then_some(at));
    }
    if let Some(last) = halt {
        return Discovery::Walk(Walk { stem: stem(&nodes, last), end: End::Halt });
    }
    let state_of = |node: u32| nodes.get_index(node as usize).expect("it was found").0.0;
    let arcs_of = |node: u32| owed[ends[node as usize] as usize..ends[node as usize + 1] as usize].iter().copied();
    let maze = Maze { graph, nodes: if owed.is_empty() { 0 } else { nodes.len() as u32 }, state_of, arcs_of };
    let tangles = maze.tangles();
    if is_blurred && !tangles.is_empty() {
        return Discovery::Blurred;
    }
    let walk = |tangle: &Vec<u32>| {
        let way = maze.fair_loop(tangle)?.into_iter().map(|(node, label)| (state_of(node), label));
        Some(Discovery::Walk(Walk { stem: stem(&nodes, tangle[0]), end: End::Loop(way.collect()) }))
    };
    tangles.iter().find_map(walk).unwrap_or(Discovery::Nothing(product.trodden.vacuity(property)))
}
