//! Searches of the atlas: for a way to a chosen move, and for the way home.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use defeater_behaviours::{Life, Machine};
use defeater_capture::{DecisionId, DefaultId, Role, StateId};
use rustc_hash::FxHashMap;

use crate::atlas::{Atlas, Move, Situation};
use crate::solver::Solved;

/// What a search is still allowed to chart once the atlas is as large as it may get.
const SMALL_SEARCH: usize = 1000;
/// The quick ways of searching each get one in so many of the situations.
const SHARE_FOR_QUICK: usize = 25;

pub enum Found {
    Route(Vec<Move>),
    /// There is none among the situations listed, which are all that were worth a look.
    Nothing(Vec<Situation>),
    /// The search stopped at its limit, having seen these.
    Limit(Vec<Situation>),
}

/// What to search for.
pub struct Quest<'q> {
    pub starts: &'q [Situation],
    pub limit: usize,
    /// Whether states may be made to fail on the way, where a transition would handle that.
    pub injects: bool,
    pub allows: &'q dyn Fn(&Atlas, &Move) -> bool,
    pub is_goal: &'q dyn Fn(&Atlas, &Move) -> bool,
    /// About how many moves a situation is from the goal; `None` rules it out.
    pub distance: &'q dyn Fn(&Atlas, Situation) -> Option<u64>,
    /// How far its beliefs are from what the goal needs. This steers the search when the shortest way is too hard to find.
    pub shortfall: &'q dyn Fn(&Atlas, Situation) -> u64,
}

impl Quest<'_> {
    pub fn search(&self, atlas: &mut Atlas) -> Solved<Found> {
        match self.shortest(atlas)? {
            Found::Limit(_) => self.any(atlas),
            found => Ok(found),
        }
    }

    fn shortest(&self, atlas: &mut Atlas) -> Solved<Found> {
        self.best_first(atlas, self.limit / SHARE_FOR_QUICK, |_, _, distance, length| (distance + length, 0))
    }

    /// Going straight on crosses a plateau of situations that all look as near, but can run off
    /// along a counter. Going wherever looks nearest does the opposite. So both are tried.
    fn any(&self, atlas: &mut Atlas) -> Solved<Found> {
        let straight_on = |atlas: &Atlas, at, distance: u64, length| {
            (u64::MAX - length, distance.saturating_add((self.shortfall)(atlas, at)))
        };
        match self.best_first(atlas, self.limit / SHARE_FOR_QUICK, straight_on)? {
            Found::Limit(_) => {
                self.best_first(atlas, self.limit, |atlas, at, distance, _| ((self.shortfall)(atlas, at), distance))
            }
            found => Ok(found),
        }
    }

    /// `rank` is given a situation, its distance and the length of the way there. The lowest goes first.
    fn best_first(
        &self,
        atlas: &mut Atlas,
        limit: usize,
        rank: impl Fn(&Atlas, Situation, u64, u64) -> (u64, u64),
    ) -> Solved<Found> {
        let largest_atlas = (atlas.size() + SMALL_SEARCH).max(self.limit.saturating_mul(2));
        let mut arrivals: FxHashMap<Situation, Option<Move>> = self.starts.iter().map(|&start| (start, None)).collect();
        // Among equals the deepest goes first, so that a wide atlas is crossed rather than filled.
        let mut frontier: BinaryHeap<_> =
            self.starts.iter().map(|&start| (Reverse((0, 0)), 0, 0, Reverse(start))).collect();
        while let Some((_, depth, length, Reverse(at))) = frontier.pop() {
            let moves = self.moves(atlas, at)?;
            if let Some(last) = moves.iter().find(|made| (self.is_goal)(atlas, made)) {
                return Ok(Found::Route(route_to(*last, &arrivals)));
            }
            for made in moves {
                // These spoil the run's verdict, so a way round them is worth some length.
                let length = length + if made.conflict || made.injects { 1000 } else { 1 };
                if !arrivals.contains_key(&made.to)
                    && let Some(distance) = (self.distance)(atlas, made.to)
                {
                    arrivals.insert(made.to, Some(made));
                    frontier.push((
                        Reverse(rank(atlas, made.to, distance, length)),
                        depth + 1_u64,
                        length,
                        Reverse(made.to),
                    ));
                }
            }
            if arrivals.len() > limit || atlas.size() > largest_atlas {
                return Ok(Found::Limit(arrivals.into_keys().collect()));
            }
        }
        Ok(Found::Nothing(arrivals.into_keys().collect()))
    }

    fn moves(&self, atlas: &mut Atlas, at: Situation) -> Solved<Vec<Move>> {
        let mut moves: Vec<Move> = atlas.moves(at)?.iter().filter(|made| (self.allows)(atlas, made)).copied().collect();
        for position in 0..if self.injects { moves.len() } else { 0 } {
            let failing = atlas.with_failures(&moves[position]);
            moves.extend(failing.into_iter().filter(|made| !made.fails));
        }
        Ok(moves)
    }
}

/// The moves up to and including `last`, given the move by which each situation was first reached.
pub fn route_to(last: Move, arrivals: &FxHashMap<Situation, Option<Move>>) -> Vec<Move> {
    let mut route: Vec<Move> = std::iter::successors(Some(last), |made| arrivals[&made.from]).collect();
    route.reverse();
    route
}

/// The fewest transitions between each state and some others, guards aside.
pub struct Distances(Vec<Option<u64>>);

impl Distances {
    pub fn to(machine: &Machine, targets: impl IntoIterator<Item = StateId>) -> Self {
        Self::spread(machine, targets, edges(machine, &|_| true).map(|(from, to)| (to, from)))
    }

    /// From the start, by the defaults that `can_fire`.
    pub fn from_start(machine: &Machine, can_fire: &dyn Fn(DefaultId) -> bool) -> Self {
        Self::spread(machine, machine.targets(DefaultId::START), edges(machine, can_fire))
    }

    fn spread(
        machine: &Machine,
        sources: impl IntoIterator<Item = StateId>,
        edges: impl Iterator<Item = (StateId, StateId)>,
    ) -> Self {
        let mut neighbours = vec![Vec::new(); machine.outline.states.len()];
        edges.for_each(|(near, far)| neighbours[near.index()].push(far));
        let mut distances = vec![None; neighbours.len()];
        let mut queue: VecDeque<_> = sources.into_iter().map(|source| (source, 0)).collect();
        while let Some((state, distance)) = queue.pop_front() {
            if distances[state.index()].is_none() {
                distances[state.index()] = Some(distance);
                queue.extend(neighbours[state.index()].iter().map(|&far| (far, distance + 1)));
            }
        }
        Self(distances)
    }

    pub fn of(&self, state: StateId) -> Option<u64> {
        self.0[state.index()]
    }
}

/// Each state, with each that can be entered straight from it.
fn edges<'a>(
    machine: &'a Machine,
    can_fire: &'a dyn Fn(DefaultId) -> bool,
) -> impl Iterator<Item = (StateId, StateId)> + 'a {
    let by_transition = machine.outline.decisions[DecisionId::COMMON..].iter().flat_map(move |decision| {
        decision
            .defaults
            .iter()
            .filter(move |&&default| can_fire(default))
            .flat_map(|&default| machine.targets(default))
            .map(|to| (decision.state, to))
    });
    let states = (0..machine.outline.states.len()).map(StateId::from);
    by_transition.chain(states.flat_map(|outer| machine.first_inside(outer).map(move |inner| (outer, inner))))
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
    /// Whether a shortest way has proved too hard to find, so that any will do from now on.
    is_hard: Cell<bool>,
    /// Whether any search stopped at its limit.
    pub gave_up: bool,
}

impl Home {
    pub fn new(machine: &Machine, limit: usize) -> Self {
        let rests = machine
            .outline
            .states
            .iter()
            .enumerate()
            .filter(|(_, state)| state.role != Role::Busy)
            .map(|(state, _)| state.into());
        Self {
            distances: Distances::to(machine, rests),
            limit,
            known: FxHashMap::default(),
            is_hard: Cell::new(false),
            gave_up: false,
        }
    }

    /// `None` if the states alone show that there is no way.
    pub fn distance(&self, atlas: &Atlas, at: Situation) -> Option<u64> {
        let (machine, sketch) = (atlas.machine, atlas.sketch(at));
        // A state can also be left because another one ends, or by a restart.
        let otherwise = (!machine.is_flat() || machine.restarts > 0).then_some(1);
        let distances = machine.busy_leaves(sketch).map(|leaf| self.distances.of(leaf.state).or(otherwise));
        distances.sum::<Option<u64>>().filter(|_| sketch.life() != Life::Failed)
    }

    pub fn from(&mut self, atlas: &mut Atlas, at: Situation) -> Solved<Homeward> {
        if atlas.is_at_rest(at) {
            return Ok(Homeward::Arrived);
        }
        if let Some(known) = self.known.get(&at) {
            return Ok(*known);
        }
        if self.distance(atlas, at).is_none() {
            return Ok(Homeward::NoWay);
        }
        let met_unknown = Cell::new(false);
        let distance = |atlas: &Atlas, situation| match self.known.get(&situation) {
            Some(Homeward::NoWay) => None,
            Some(Homeward::Unknown) => {
                met_unknown.set(true);
                None
            }
            _ => self.distance(atlas, situation),
        };
        let joins_a_way = |made: &Move| self.is_hard.get() && matches!(self.known.get(&made.to), Some(Homeward::By(_)));
        let is_goal = |atlas: &Atlas, made: &Move| atlas.is_at_rest(made.to) || joins_a_way(made);
        let quest = Quest {
            starts: &[at],
            limit: self.limit,
            injects: false,
            allows: &|_, _| true,
            is_goal: &is_goal,
            distance: &distance,
            shortfall: &|_, _| 0,
        };
        let shortest = if self.is_hard.get() { Found::Limit(Vec::new()) } else { quest.shortest(atlas)? };
        self.is_hard.set(matches!(shortest, Found::Limit(_)));
        let (seen, verdict) = match if self.is_hard.get() { quest.any(atlas)? } else { shortest } {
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
