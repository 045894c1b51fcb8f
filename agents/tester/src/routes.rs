//! Searches of the atlas for a way to a chosen move.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use defeater_capture::DefaultId;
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

    pub fn shortest(&self, atlas: &mut Atlas) -> Solved<Found> {
        self.best_first(atlas, self.limit / SHARE_FOR_QUICK, |_, _, distance, length| (distance + length, 0))
    }

    /// Going straight on crosses a plateau of situations that all look as near, but can run off
    /// along a counter. Going wherever looks nearest does the opposite. So both are tried.
    pub fn any(&self, atlas: &mut Atlas) -> Solved<Found> {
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

/// The defaults that a route fires, in order.
pub fn fired_along(route: &[Move]) -> impl Iterator<Item = DefaultId> {
    route.iter().filter_map(|made| made.fired)
}
