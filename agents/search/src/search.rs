//! The search: every state that a system can come to, those that take the fewest operations first.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use crate::space::{Edge, Growth, Snapshot, Space, Tape, Trail};
use crate::store::{Node, Rank, Store};

/// Successors go to the store in batches of about this many bytes.
const BATCH_BYTES: usize = 1 << 18;
/// A batch of no more states than this is not worth a thread.
const SMALL_BATCH: usize = 1000;
/// Progress is told once for each so many moves.
const MOVES_PER_LOOK: usize = 2048;

/// What it means when a run that a search has found cannot be made.
pub const NOT_REPEATED: &str = "the agents did not do what they did in the search; are their closures pure?";

/// When a search gives up.
#[derive(Clone)]
pub struct Bounds {
    /// The most memory that it may hold, in bytes.
    pub bytes: u64,
    /// The most states that it may keep.
    pub states: u64,
    /// It is told how the search goes, every few milliseconds. `false` stops it.
    pub progress: Arc<dyn Fn(Effort) -> bool + Send + Sync>,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { bytes: 1 << 30, states: u64::MAX, progress: Arc::new(|_| true) }
    }
}

/// How much a search has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effort {
    /// The states that it has found.
    pub states: u64,
    /// The memory that it holds.
    pub bytes: u64,
    /// It has been through every state that takes fewer of the intruder's operations than this.
    pub operations: u32,
    /// How many moves from the start it has come.
    pub moves: u32,
}

/// Why a search did not finish.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It came to [`Bounds::bytes`].
    Memory(Option<Growth>),
    /// It came to [`Bounds::states`].
    States(Option<Growth>),
    /// It was told to stop.
    Interrupted(Option<Growth>),
}

/// What to do with a state that a search has come to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Expand,
    /// Nothing that follows it is wanted.
    Skip,
    /// Nothing more is wanted at all.
    Finish,
}

/// Someone who wants something of a search.
pub trait Visitor {
    /// Sees each state once, in order of rank, after its monitors have.
    fn state(&mut self, space: &Space, node: Node, rank: Rank, snapshot: &Snapshot) -> Next;

    /// Sees each move out of a state that is expanded.
    fn edge(&mut self, _from: Node, _edge: &Edge) {}

    /// Learns where the next few of those moves lead: for each, how many states were found before that one.
    fn arrivals(&mut self, _numbers: &[u32]) {}

    /// Has now seen all the moves out of a state.
    fn expanded(&mut self, _space: &Space, _snapshot: &Snapshot) {}

    /// The memory that it holds.
    fn bytes(&self) -> u64 {
        0
    }
}

pub struct Search {
    pub store: Store,
    pub effort: Effort,
    pub stop: Option<Stop>,
}

/// The states that some moves lead to, on their way to the store.
#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    /// For each, where its bytes end, the state before it, and its rank.
    entries: Vec<(usize, Node, Rank)>,
    /// For each that has been stored, its number.
    numbers: Vec<u32>,
}

type Queue = BTreeMap<Rank, Vec<Node>>;

impl Batch {
    fn store(&mut self, store: &mut Store, queue: &mut Queue, most_states: u64) {
        let (mut start, mut fresh) = (0, Vec::new());
        for run in self.entries.chunk_by(|one, next| one.2 == next.2) {
            for &(end, parent, rank) in run.iter() {
                if store.len() > most_states {
                    break;
                }
                let (node, is_new) =
                    store.reach(&self.bytes[std::mem::replace(&mut start, end)..end], Some(parent), rank);
                self.numbers.push(store.number(node));
                fresh.extend(is_new.then_some(node));
            }
            if !fresh.is_empty() {
                queue.entry(run[0].2).or_default().append(&mut fresh);
            }
        }
        self.bytes.clear();
        self.entries.clear();
    }
}

/// The half of a search that finds successors. Meanwhile another thread stores those found just before.
struct Expander<'a, 'b, V> {
    space: &'a mut Space<'b>,
    visitor: &'a mut V,
    bounds: &'a Bounds,
    snapshot: Snapshot,
    packed: Vec<u8>,
    stop: Option<Stop>,
    is_finished: bool,
}

impl<V: Visitor> Expander<'_, '_, V> {
    /// Takes states from the front of `states` until the batch is full, and gives how many.
    fn expand(
        &mut self,
        states: &[(Node, Rank, Range<usize>)],
        bytes: &[u8],
        batch: &mut Batch,
        effort: Effort,
    ) -> usize {
        let Self { space, visitor, bounds, snapshot, packed, stop, is_finished } = self;
        for (done, (node, rank, range)) in states.iter().enumerate() {
            if batch.bytes.len() >= BATCH_BYTES || stop.is_some() || *is_finished {
                return done;
            }
            space.unpack(&bytes[range.clone()], snapshot);
            space.observe(snapshot);
            let next = visitor.state(space, *node, *rank, snapshot);
            if next != Next::Expand {
                *is_finished = next == Next::Finish;
                continue;
            }
            // One state can have more successors than there is room or patience for.
            let mut next_look = batch.bytes.len() + BATCH_BYTES;
            let flow = space.successors(snapshot, rank.operations(), None, |space, next, edge| {
                visitor.edge(*node, edge);
                space.pack(next, packed);
                batch.bytes.extend_from_slice(packed);
                batch.entries.push((batch.bytes.len(), *node, rank.after(edge.operations)));
                if batch.bytes.len() >= next_look {
                    next_look += BATCH_BYTES;
                    *stop = bounds.stop(Effort { bytes: effort.bytes + 2 * next_look as u64, ..effort }, || None);
                }
                if stop.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            if flow.is_continue() {
                visitor.expanded(space, snapshot);
            }
        }
        states.len()
    }
}

impl Bounds {
    fn stop(&self, effort: Effort, growth: impl FnOnce() -> Option<Growth>) -> Option<Stop> {
        if effort.bytes > self.bytes.min(Store::MOST_BYTES) {
            Some(Stop::Memory(growth()))
        } else if effort.states > self.states {
            Some(Stop::States(growth()))
        } else {
            (!(self.progress)(effort)).then(|| Stop::Interrupted(growth()))
        }
    }
}

impl Search {
    pub fn run(space: &mut Space, bounds: &Bounds, visitor: &mut impl Visitor) -> Self {
        let (snapshot, mut packed, mut store) = (space.start(None), Vec::new(), Store::default());
        space.pack(&snapshot, &mut packed);
        let mut queue = Queue::from([(Rank::default(), vec![store.reach(&packed, None, Rank::default()).0])]);
        let mut expander = Expander { space, visitor, bounds, snapshot, packed, stop: None, is_finished: false };
        let (mut effort, mut looked, [mut found, mut earlier]) = (Effort::default(), 0, <[Batch; 2]>::default());
        let (mut states, mut bytes) = (Vec::new(), Vec::new());
        while let Some((rank, mut nodes)) =
            queue.pop_first().filter(|_| expander.stop.is_none() && !expander.is_finished)
        {
            (effort.operations, effort.moves) = (rank.operations(), rank.moves());
            nodes.retain(|&node| store.rank(node) == rank);
            let mut rest = &nodes[..];
            while !rest.is_empty() || !earlier.entries.is_empty() {
                states.clear();
                bytes.clear();
                for &node in rest {
                    bytes.extend_from_slice(store.state(node));
                    states.push((node, rank, bytes.len() - store.state(node).len()..bytes.len()));
                    if bytes.len() >= BATCH_BYTES / 8 {
                        break;
                    }
                }
                let (is_worth_a_thread, mut expand) =
                    (earlier.entries.len() > SMALL_BATCH, || expander.expand(&states, &bytes, &mut found, effort));
                let mut keep = || earlier.store(&mut store, &mut queue, bounds.states);
                let done = if is_worth_a_thread {
                    rayon::in_place_scope(|scope| {
                        scope.spawn(|_| keep());
                        expand()
                    })
                } else {
                    keep();
                    expand()
                };
                expander.visitor.arrivals(&earlier.numbers);
                looked += done + earlier.numbers.len();
                earlier.numbers.clear();
                std::mem::swap(&mut found, &mut earlier);
                // Each state has also stood in a queue.
                (effort.states, effort.bytes) =
                    (store.len(), store.bytes() + store.len() * 2 + expander.space.bytes() + expander.visitor.bytes());
                if expander.stop.is_none()
                    && !expander.is_finished
                    && (looked >= MOVES_PER_LOOK || effort.states > bounds.states || effort.bytes > bounds.bytes)
                {
                    (looked, expander.stop) = (0, bounds.stop(effort, || expander.space.growth(&expander.snapshot)));
                }
                rest = &rest[done..];
                if expander.stop.is_some() || expander.is_finished {
                    break;
                }
            }
        }
        Self { store, effort, stop: expander.stop }
    }

    /// A run through these states, of which the first is the start. Without symmetry there always is one.
    pub fn trail_along(&self, space: &mut Space, path: &[Node]) -> Option<Trail> {
        let mut trail = space.set_out();
        for pair in path.windows(2) {
            let [before, after] = [pair[0], pair[1]].map(|node| self.store.rank(node).operations());
            self.extend(space, &mut trail, Some(pair[1]), &|edge| edge.operations == after - before)?;
        }
        Some(trail)
    }

    /// Adds the first move that is `wanted`, and that leads `to` a state if one is given.
    pub fn extend(
        &self,
        space: &mut Space,
        trail: &mut Trail,
        to: Option<Node>,
        wanted: &dyn Fn(&Edge) -> bool,
    ) -> Option<()> {
        let mut packed = Vec::new();
        space.follow(trail, |space, next, edge| {
            space.pack(next, &mut packed);
            wanted(edge) && to.is_none_or(|to| packed == self.store.state(to))
        })
    }

    /// The moves from the start to a state, and then the first from there that is `wanted`, if one is. For a space with no symmetry.
    pub fn tape_to(&self, space: &mut Space, node: Node, wanted: Option<&dyn Fn(&Edge) -> bool>) -> Tape {
        let mut trail = self.trail_along(space, &self.store.path(node)).expect("the search has made these moves");
        wanted.inspect(|wanted| self.extend(space, &mut trail, None, wanted).expect("the search has made this move"));
        trail.tape
    }
}
