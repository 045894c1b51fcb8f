//! A look at the situations that lie off the paths.
//!
//! A disruption cannot change a var. So a gap, a tie or a failure that depends on one, such as a
//! copied input or a counter at its last value, shows only in a situation that no path may visit.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use defeater_behaviours::expr::{Expr, Place};
use defeater_behaviours::{Action, Machine, Verb};
use defeater_capture::{BeliefKind, DecisionId};
use rustc_hash::FxHashMap;

use crate::atlas::{Atlas, Move, Situation};
use crate::routes::route_to;
use crate::solver::Solved;

#[derive(Default)]
pub struct Survey {
    /// Nearest first.
    pub situations: Vec<Situation>,
    arrivals: FxHashMap<Situation, Option<Move>>,
    /// Whether it stopped before it had seen them all.
    pub is_partial: bool,
}

impl Survey {
    /// Visits up to `limit` situations that truthful information leads to with no conflict.
    pub fn new(atlas: &mut Atlas, limit: usize) -> Solved<Self> {
        let machine = atlas.machine;
        if !(0..machine.outline.decisions.len()).any(|decision| reads_vars(machine, decision.into()))
            && !can_fail(machine)
        {
            return Ok(Self::default());
        }
        let mut survey =
            Self { arrivals: atlas.origins.iter().map(|&origin| (origin, None)).collect(), ..Self::default() };
        let mut frontier = VecDeque::from(atlas.origins.clone());
        // Where each situation leads to dozens of others, charting those is what takes the time.
        let largest_atlas = atlas.size().saturating_add(limit.saturating_mul(3));
        while let Some(at) = frontier.pop_front() {
            if atlas.size() > largest_atlas {
                return Ok(Self { is_partial: true, ..survey });
            }
            survey.situations.push(at);
            for made in atlas.moves(at)?.iter().filter(|made| !made.conflict && !made.fails) {
                if survey.arrivals.len() >= limit {
                    survey.is_partial |= !survey.arrivals.contains_key(&made.to);
                } else if let Entry::Vacant(arrival) = survey.arrivals.entry(made.to) {
                    arrival.insert(Some(*made));
                    frontier.push_back(made.to);
                }
            }
        }
        Ok(survey)
    }

    /// A shortest route that ends with `last`.
    pub fn route(&self, last: Move) -> Vec<Move> {
        route_to(last, &self.arrivals)
    }
}

/// Whether a decision's guards read what no disruption can change: a var, or which member of its family the agent is.
pub fn reads_vars(machine: &Machine, decision: DecisionId) -> bool {
    let guards = machine.outline[decision].defaults.iter().flat_map(|&default| machine[default].guards());
    machine.base_of(decision).is_some()
        || guards.flat_map(Expr::reads).any(|place| match place {
            Place::Belief(belief) => matches!(machine.outline[belief].kind, BeliefKind::Var | BeliefKind::Hidden),
            other => other == Place::Me,
        })
}

fn can_fail(machine: &Machine) -> bool {
    machine.default_ids().any(|default| {
        let is_risky = |action: &Action| action.verb == Verb::Fail || machine.risks(action).next().is_some();
        machine[default].guards().any(Expr::can_fail) || machine[default].actions.iter().any(is_risky)
    })
}
