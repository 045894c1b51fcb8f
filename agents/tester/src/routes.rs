//! Searches of the atlas: for a way to a chosen move, and for the way home.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use defeater_behaviours::Phase;
use defeater_capture::{DefaultId, Outline, Role, StateId};
use rustc_hash::FxHashMap;

use crate::atlas::{Atlas, Move, Situation};
use crate::solver::Solved;

/// What a search is still allowed to chart once the atlas is as large as it may get.
const SMALL_SEARCH: usize = 1000;

pub enum Found {
    Route(Vec<Move>),
    /// There is none among the situations listed, which are all that were worth a look.
    Nothing(Vec<Situation>),
    /// The search stopped at its limit, having seen these.
    Limit(Vec<Situation>),
}

/// Best-first search for a move that `is_goal`. `rank` is given a situation and the length of the way
/// there; the lowest goes first, and `None` rules the situation out.
pub fn search(
    atlas: &mut Atlas,
    start: Situation,
    limit: usize,
    is_goal: impl Fn(&Atlas, &Move) -> bool,
    rank: impl Fn(&Atlas, Situation, u64) -> Option<u64>,
) -> Solved<Found> {
    let largest_atlas = (atlas.size() + SMALL_SEARCH).max(limit.saturating_mul(2));
    let mut arrivals = FxHashMap::<Situation, Option<Move>>::from_iter([(start, None)]);
    // Among equals the deepest goes first, so that a wide atlas is crossed rather than filled.
    let mut frontier = BinaryHeap::from([(Reverse(0), 0, Reverse(start))]);
    while let Some((_, length, Reverse(at))) = frontier.pop() {
        let moves = atlas.moves(at)?;
        if let Some(last) = moves.iter().find(|made| is_goal(atlas, made)) {
            let mut route: Vec<Move> = std::iter::successors(Some(*last), |made| arrivals[&made.from]).collect();
            route.reverse();
            return Ok(Found::Route(route));
        }
        for made in moves.iter() {
            // A conflict spoils the run's verdict, so a way round it is worth some length.
            let length = length + if made.conflict { 1000 } else { 1 };
            if !arrivals.contains_key(&made.to)
                && let Some(rank) = rank(atlas, made.to, length)
            {
                arrivals.insert(made.to, Some(*made));
                frontier.push((Reverse(rank), length, Reverse(made.to)));
            }
        }
        if arrivals.len() > limit || atlas.size() > largest_atlas {
            return Ok(Found::Limit(arrivals.into_keys().collect()));
        }
    }
    Ok(Found::Nothing(arrivals.into_keys().collect()))
}

/// The fewest transitions from each state to some target, guards aside.
pub struct Distances(Vec<Option<u64>>);

impl Distances {
    pub fn to(outline: &Outline, targets: impl IntoIterator<Item = StateId>) -> Self {
        Self::spread(outline, targets, |from, _, to| Some((to, from)))
    }

    /// Distances from `sources` along the edges that `edge` makes of each transition.
    pub fn spread(
        outline: &Outline,
        sources: impl IntoIterator<Item = StateId>,
        edge: impl Fn(StateId, DefaultId, StateId) -> Option<(StateId, StateId)>,
    ) -> Self {
        let mut neighbours = vec![Vec::new(); outline.states.len()];
        for decision in &outline.decisions {
            let edges =
                decision.defaults.iter().filter_map(|&default| edge(decision.state, default, outline[default].to?));
            edges.for_each(|(near, far)| neighbours[near.index()].push(far));
        }
        let mut distances = vec![None; outline.states.len()];
        let mut queue: VecDeque<_> = sources.into_iter().map(|source| (source, 0)).collect();
        while let Some((state, distance)) = queue.pop_front() {
            if distances[state.index()].is_none() {
                distances[state.index()] = Some(distance);
                queue.extend(neighbours[state.index()].iter().map(|&far| (far, distance + 1)));
            }
        }
        Self(distances)
    }

    pub fn of_state(&self, state: StateId) -> Option<u64> {
        self.0[state.index()]
    }

    pub fn of(&self, phase: Phase) -> Option<u64> {
        self.of_state(phase.state()?)
    }
}

/// The next step towards a final or idle state.
#[derive(Clone, Copy)]
pub enum Homeward {
    Arrived,
    By(Move),
    NoWay,
    /// The search stopped at its limit.
    Unknown,
}

/// The ways home that have been worked out so far.
pub struct Home {
    distances: Distances,
    limit: usize,
    known: FxHashMap<Situation, Homeward>,
    /// Whether any search stopped at its limit.
    pub gave_up: bool,
}

impl Home {
    pub fn new(outline: &Outline, limit: usize) -> Self {
        let rests = outline
            .states
            .iter()
            .enumerate()
            .filter(|(_, state)| state.role != Role::Busy)
            .map(|(state, _)| state.into());
        Self { distances: Distances::to(outline, rests), limit, known: FxHashMap::default(), gave_up: false }
    }

    pub fn from(&mut self, atlas: &mut Atlas, at: Situation) -> Solved<Homeward> {
        if atlas.is_at_rest(at) {
            return Ok(Homeward::Arrived);
        }
        if let Some(known) = self.known.get(&at) {
            return Ok(*known);
        }
        if self.distances.of(atlas.phase(at)).is_none() {
            return Ok(Homeward::NoWay);
        }
        let met_unknown = std::cell::Cell::new(false);
        let is_goal = |atlas: &Atlas, made: &Move| atlas.is_at_rest(made.to);
        let rank = |atlas: &Atlas, situation, length| match self.known.get(&situation) {
            Some(Homeward::NoWay) => None,
            Some(Homeward::Unknown) => {
                met_unknown.set(true);
                None
            }
            _ => Some(length + self.distances.of(atlas.phase(situation))?),
        };
        let (seen, verdict) = match search(atlas, at, self.limit, is_goal, rank)? {
            Found::Route(route) => {
                // A way that is already known stays, or two ways could lead into each other for ever.
                for made in route.iter().take_while(|made| !self.known.contains_key(&made.from)).collect::<Vec<_>>() {
                    self.known.insert(made.from, Homeward::By(*made));
                }
                return Ok(Homeward::By(route[0]));
            }
            Found::Nothing(seen) if !met_unknown.get() => (seen, Homeward::NoWay),
            Found::Nothing(seen) | Found::Limit(seen) => (seen, Homeward::Unknown),
        };
        self.gave_up |= matches!(verdict, Homeward::Unknown);
        seen.into_iter().for_each(|situation| _ = self.known.entry(situation).or_insert(verdict));
        Ok(self.known[&at])
    }
}
