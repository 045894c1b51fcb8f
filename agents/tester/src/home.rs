//! The way from any situation to a final or idle state.

use std::cell::Cell;

use defeater_behaviours::{Life, Machine};
use defeater_capture::Role;
use rustc_hash::FxHashMap;

use crate::atlas::{Atlas, Move, Situation};
use crate::distances::Distances;
use crate::routes::{Found, Quest};
use crate::solver::Solved;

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

    pub fn next_step(&mut self, atlas: &mut Atlas, at: Situation) -> Solved<Homeward> {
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
