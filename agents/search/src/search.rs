//! The search: every state that a system can come to, those that take the fewest operations first.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::space::{Edge, Growth, Snapshot, Space, Tape, Trail};
use crate::store::{Node, Rank, Store};

/// The bounds are looked at once for each so many bytes of successors.
const BYTES_PER_LOOK: usize = 1 << 16;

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
    Interrupted,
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

    /// Sees each move out of a state that is expanded, with how many states were found before the one that it leads to.
    fn edge(&mut self, _from: Node, _edge: &Edge, _to: u32) {}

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

impl Search {
    pub fn run(space: &mut Space, bounds: &Bounds, visitor: &mut impl Visitor) -> Self {
        let mut search = Self { store: Store::default(), effort: Effort::default(), stop: None };
        let (mut snapshot, mut packed, mut unchecked) = (space.start(None), Vec::new(), 0);
        space.pack(&snapshot, &mut packed);
        let mut queue = BTreeMap::from([(Rank::default(), vec![search.store.reach(&packed, None, Rank::default()).0])]);
        'ranks: while let Some((rank, nodes)) = queue.pop_first() {
            (search.effort.operations, search.effort.moves) = (rank.operations(), rank.moves());
            let mut free = queue.remove(&rank.after(0)).unwrap_or_default();
            for node in nodes {
                if search.store.rank(node) != rank {
                    continue;
                }
                space.unpack(search.store.state(node), &mut snapshot);
                space.observe(&mut snapshot);
                match visitor.state(space, node, rank, &snapshot) {
                    Next::Expand => {}
                    Next::Skip => continue,
                    Next::Finish => break 'ranks,
                }
                _ = space.successors(&snapshot, rank.operations(), None, |space, next, edge| {
                    space.pack(next, &mut packed);
                    let (to, is_new) = search.store.reach(&packed, Some(node), rank.after(edge.operations));
                    visitor.edge(node, edge, search.store.number(to));
                    match edge.operations {
                        _ if !is_new => {}
                        0 => free.push(to),
                        operations => queue.entry(rank.after(operations)).or_default().push(to),
                    }
                    unchecked += packed.len() + 16;
                    if unchecked >= BYTES_PER_LOOK || search.store.len() > bounds.states {
                        unchecked = 0;
                        search.check(space, next, bounds, visitor.bytes());
                    }
                    if search.stop.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                });
                if search.stop.is_some() {
                    break 'ranks;
                }
                visitor.expanded(space, &snapshot);
            }
            queue.extend((!free.is_empty()).then_some((rank.after(0), free)));
        }
        search.measure(space, visitor.bytes());
        search
    }

    fn measure(&mut self, space: &Space, more_bytes: u64) {
        // Each state has also stood in a queue.
        (self.effort.states, self.effort.bytes) =
            (self.store.len(), self.store.bytes() + self.store.len() * 2 + space.bytes() + more_bytes);
    }

    fn check(&mut self, space: &Space, latest: &Snapshot, bounds: &Bounds, more_bytes: u64) {
        self.measure(space, more_bytes);
        self.stop = if self.effort.bytes > bounds.bytes.min(Store::MOST_BYTES) {
            Some(Stop::Memory(space.growth(latest)))
        } else if self.effort.states > bounds.states {
            Some(Stop::States(space.growth(latest)))
        } else {
            (!(bounds.progress)(self.effort)).then_some(Stop::Interrupted)
        };
    }

    /// A run through these states, of which the first is the start. Without symmetry there always is one.
    pub fn tape_along(&self, space: &mut Space, path: &[Node]) -> Option<Trail> {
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
        let mut trail = self.tape_along(space, &self.store.path(node)).expect("the search has made these moves");
        wanted.inspect(|wanted| self.extend(space, &mut trail, None, wanted).expect("the search has made this move"));
        trail.reel
    }
}
