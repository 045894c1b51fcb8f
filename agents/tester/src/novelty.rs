//! Routes to rules, found by going on only from situations that hold something not seen before.
//!
//! A rule base rests in one state, so its states give a search no direction. This is iterated width
//! (Lipovetzky and Geffner, 2012), begun afresh wherever a rule first fires.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::atlas::{Atlas, Move, Situation};
use crate::routes::route_to;
use crate::solver::Solved;

/// A route for as many of the `wanted` defaults as it finds while the atlas grows by `limit`.
pub fn routes_to(atlas: &mut Atlas, mut wanted: FixedBitSet, limit: usize) -> Solved<Vec<Vec<Move>>> {
    let (mut routes, largest_atlas) = (Vec::new(), atlas.size().saturating_add(limit));
    let mut arrivals: FxHashMap<_, _> = atlas.origins.iter().map(|&origin| (origin, None)).collect();
    let mut beginnings: VecDeque<Situation> = VecDeque::new();
    for origin in atlas.origins.clone() {
        for made in atlas.moves(origin)?.iter() {
            arrivals.entry(made.to).or_insert(Some(*made));
            beginnings.push_back(made.to);
        }
    }
    while let Some(beginning) = beginnings.pop_front() {
        let (mut seen, mut visited) = (FxHashSet::default(), FxHashSet::from_iter([beginning]));
        let mut frontier = VecDeque::from([beginning]);
        while let Some(at) = frontier.pop_front() {
            if wanted.is_clear() || atlas.size() > largest_atlas {
                return Ok(routes);
            }
            for made in atlas.moves(at)?.iter().filter(|made| !made.fails) {
                arrivals.entry(made.to).or_insert(Some(*made));
                if let Some(fired) = made.fired.filter(|fired| wanted.contains(fired.index())) {
                    wanted.remove(fired.index());
                    routes.push(route_to(*made, &arrivals));
                    beginnings.push_front(made.to);
                }
                let (sketch, known) = (atlas.sketch(made.to), seen.len());
                if visited.insert(made.to) {
                    seen.extend(sketch.features().filter(|_| !sketch.has_pending()));
                    if sketch.has_pending() {
                        frontier.push_front(made.to);
                    } else if seen.len() > known {
                        frontier.push_back(made.to);
                    }
                }
            }
        }
    }
    Ok(routes)
}
