//! The moves between the states that have been expanded, and the fair loops among them.

use std::collections::VecDeque;

use indexmap::IndexSet;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::space::{Duty, Edge};

/// What a loop needs to know of a move.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MoveLabel {
    pub duty: Duty,
    pub loses: bool,
}

impl From<&Edge> for MoveLabel {
    fn from(edge: &Edge) -> Self {
        Self { duty: edge.duty, loses: edge.loses }
    }
}

/// Where a move leads, and the number of its label.
pub type Arc = (u32, u32);

/// States are numbered in the order found, which is also the order in which they are expanded.
#[derive(Default)]
pub struct Graph {
    /// For each state that has been expanded, where its moves end.
    ends: Vec<u32>,
    arcs: Vec<Arc>,
    /// How many arcs are known to lead somewhere, and how many states have only such arcs.
    aimed: usize,
    expanded: u32,
    labels: IndexSet<MoveLabel, FxBuildHasher>,
}

impl Graph {
    /// Adds a move from the state that is being expanded.
    pub fn add(&mut self, label: MoveLabel) {
        self.arcs.push((u32::MAX, self.labels.insert_full(label).0 as u32));
    }

    /// Says where the earliest moves lead of which that is not yet known.
    pub fn aim(&mut self, states: &[u32]) {
        self.arcs[self.aimed..].iter_mut().zip(states).for_each(|((to, _), state)| *to = *state);
        self.aimed += states.len();
        self.expanded = self.ends.partition_point(|&end| end as usize <= self.aimed) as u32;
    }

    pub fn close_state(&mut self) {
        self.ends.push(self.arcs.len() as u32);
    }

    pub fn expanded(&self) -> u32 {
        self.expanded
    }

    /// With room for what a look through it takes.
    pub fn bytes(&self) -> u64 {
        (48 * self.ends.len() + 16 * self.arcs.len()) as u64
    }

    /// The moves from a state that has been expanded, to others that have.
    pub fn from(&self, state: u32) -> impl Iterator<Item = Arc> + Clone {
        self.all_from(state).iter().copied().filter(|&(to, _)| to < self.expanded())
    }

    fn all_from(&self, state: u32) -> &[Arc] {
        &self.arcs[state.checked_sub(1).map_or(0, |before| self.ends[before as usize]) as usize
            ..self.ends[state as usize] as usize]
    }

    pub fn label(&self, label: u32) -> MoveLabel {
        self.labels[label as usize]
    }

    /// What must happen, if it stays able to.
    pub fn duties(&self, state: u32) -> impl Iterator<Item = Duty> {
        self.all_from(state).iter().map(|&(_, label)| self.label(label).duty).filter(|duty| *duty != Duty::None)
    }
}

/// A graph whose nodes each stand for a state, and whose arcs are those that a loop may take.
pub struct Maze<'a, S, A> {
    pub graph: &'a Graph,
    pub nodes: u32,
    pub state_of: S,
    pub arcs_of: A,
}

impl<S: Fn(u32) -> u32, A: Fn(u32) -> I, I: Iterator<Item = Arc>> Maze<'_, S, A> {
    /// A link loses only so many messages, so no endless run needs a loss.
    fn arcs(&self, node: u32) -> impl Iterator<Item = Arc> {
        (self.arcs_of)(node).filter(|&(_, label)| !self.graph.label(label).loses)
    }

    /// The sets of nodes that all lead to each other, each sorted, the earliest first.
    pub fn tangles(&self) -> Vec<Vec<u32>> {
        // Most nodes are on no loop and after none, and peeling those off takes little memory.
        let mut ways_in = vec![0_u32; self.nodes as usize];
        (0..self.nodes).flat_map(|node| self.arcs(node)).for_each(|(to, _)| ways_in[to as usize] += 1);
        let mut free: Vec<u32> = (0..self.nodes).filter(|&node| ways_in[node as usize] == 0).collect();
        while let Some(node) = free.pop() {
            for (to, _) in self.arcs(node) {
                ways_in[to as usize] -= 1;
                free.extend((ways_in[to as usize] == 0).then_some(to));
            }
        }
        let rest: Vec<u32> = (0..self.nodes).filter(|&node| ways_in[node as usize] > 0).collect();
        let mut positions = ways_in;
        (0..).zip(&rest).for_each(|(at, &node)| positions[node as usize] = at);
        let position = |node: u32| positions[node as usize];
        let edges = rest.iter().flat_map(|&node| self.arcs(node).map(move |(to, _)| (position(node), position(to))));
        let graph = DiGraph::<(), ()>::from_edges(edges);
        let is_loop = |nodes: &Vec<NodeIndex>| nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]);
        let named = |nodes: Vec<NodeIndex>| {
            let mut tangle = Vec::from_iter(nodes.into_iter().map(|it| rest[it.index()]));
            tangle.sort_unstable();
            tangle
        };
        let mut tangles: Vec<Vec<u32>> =
            petgraph::algo::kosaraju_scc(&graph).into_iter().filter(is_loop).map(named).collect();
        tangles.sort_unstable_by_key(|tangle| tangle[0]);
        tangles
    }

    /// A way round from the first node of a tangle, on which whatever stays able to happen does.
    pub fn fair_loop(&self, tangle: &[u32]) -> Option<Vec<Arc>> {
        let (first, able) =
            (tangle[0], |node: u32, duty: Duty| self.graph.duties((self.state_of)(node)).any(|it| it == duty));
        let settles = |&(to, label): &Arc, duty: Duty| self.graph.label(label).duty == duty || !able(to, duty);
        let mut way: Vec<Arc> = Vec::new();
        for duty in self.graph.duties((self.state_of)(first)).collect::<IndexSet<_>>() {
            if !way.iter().any(|arc| settles(arc, duty)) {
                way.extend(self.way(way.last().map_or(first, |(at, _)| *at), tangle, |arc| settles(arc, duty))?);
            }
        }
        if way.last().is_none_or(|(at, _)| *at != first) {
            way.extend(self.way(way.last().map_or(first, |(at, _)| *at), tangle, |(to, _)| *to == first)?);
        }
        Some(way)
    }

    /// The shortest way inside `tangle` that ends with an arc that `is_goal`.
    fn way(&self, start: u32, tangle: &[u32], is_goal: impl Fn(&Arc) -> bool) -> Option<Vec<Arc>> {
        let (mut arrivals, mut frontier, mut seen) =
            (FxHashMap::default(), VecDeque::from([start]), FxHashSet::from_iter([start]));
        while let Some(at) = frontier.pop_front() {
            for arc in self.arcs(at).filter(|(to, _)| tangle.binary_search(to).is_ok()) {
                if is_goal(&arc) {
                    let back = std::iter::successors(Some((at, arc)), |(from, _)| arrivals.get(from).copied());
                    return Some(back.map(|(_, arc)| arc).collect::<Vec<_>>().into_iter().rev().collect());
                } else if seen.insert(arc.0) {
                    arrivals.insert(arc.0, (at, arc));
                    frontier.push_back(arc.0);
                }
            }
        }
        None
    }
}
