//! The nominal paths of one agent, enumerated by clingo, and the moves that drive each.

use std::collections::VecDeque;
use std::fmt::Write;

use defeater_capture::DefaultId;
use fixedbitset::FixedBitSet;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::atlas::{Atlas, Move, Situation};
use crate::solver::{self, SolveEnd, Solved, Solver};

const RULES: &str = include_str!("paths.lp");
/// Limits on the ground program, whose size is about the sum over situations of ways in times ways out.
const MOST_SITUATIONS: usize = 20_000;
const MOST_GROUND_RULES: usize = 300_000;
/// The paths may together hold this many defaults for each path allowed.
const DEFAULTS_PER_PATH: usize = 16;

/// Every nominal path in order, or `None` if there are too many to list.
pub fn nominal_paths(atlas: &mut Atlas, most_paths: usize) -> Solved<Option<Vec<Vec<DefaultId>>>> {
    if has_too_many(atlas, most_paths)? {
        return Ok(None);
    }
    let Some(facts) = describe(atlas)? else { return Ok(None) };
    let (mut paths, mut length) = (Vec::new(), 0);
    let search = Solver::new(&["--models=0"], &[RULES, &facts])?.solve(None, |atoms| {
        let next: FxHashMap<_, _> =
            atoms.into_iter().filter_map(|atom| solver::numbers(atom, "next")).map(|[one, next]| (one, next)).collect();
        length += next.len() + 1;
        paths.push(
            std::iter::successors(Some(0), |default| next.get(default).copied())
                .map(DefaultId::from)
                .collect::<Vec<_>>(),
        );
        paths.len() <= most_paths && length <= most_paths.saturating_mul(DEFAULTS_PER_PATH)
    })?;
    paths.sort();
    Ok((search == SolveEnd::Complete).then_some(paths))
}

/// Whether it is plain that there are, which spares the solver from listing thousands only to see that.
///
/// Two beginnings of one length that differ cannot be those of the same path.
fn has_too_many(atlas: &mut Atlas, most_paths: usize) -> Solved<bool> {
    let untaken = FixedBitSet::with_capacity(atlas.machine.outline.defaults.len());
    let mut beginnings = Vec::from_iter(atlas.origins.first().map(|&origin| (origin, untaken)));
    for length in 1_usize.. {
        for (at, taken) in std::mem::take(&mut beginnings) {
            let mut tried = taken.clone();
            for made in atlas.moves(at)?.iter().filter(|made| !made.conflict) {
                if let Some(fired) = made.fired.filter(|fired| !tried.put(fired.index())) {
                    let mut taken = taken.clone();
                    taken.insert(fired.index());
                    beginnings.push((made.to, taken));
                }
            }
            if beginnings.len() > most_paths || beginnings.len() * length > most_paths.saturating_mul(DEFAULTS_PER_PATH)
            {
                return Ok(true);
            }
        }
        if beginnings.is_empty() {
            break;
        }
    }
    Ok(false)
}

/// The part of the atlas that a path can reach, as facts for `paths.lp`.
///
/// A counter makes the atlas endless, but a path takes no default twice. So a move is left out if
/// every way to it has taken its default, or is as long as a path can be.
fn describe(atlas: &mut Atlas) -> Solved<Option<String>> {
    let defaults = atlas.machine.outline.defaults.len();
    let mut started = IndexSet::new();
    for origin in atlas.origins.clone() {
        started.extend(atlas.moves(origin)?.iter().map(|made| made.to));
    }
    let mut ways: IndexMap<_, _> =
        started.iter().map(|&first| (first, (FixedBitSet::with_capacity_and_blocks(defaults, [1]), 1))).collect();
    let (mut changed, mut edges) = (VecDeque::from_iter(started.iter().copied()), IndexSet::new());
    while let Some(from) = changed.pop_front() {
        let (taken, length) = ways[&from].clone();
        for made in atlas.moves(from)?.iter().filter(|made| !made.conflict) {
            let (mut taken, length) = (taken.clone(), length + usize::from(made.fired.is_some()));
            if length > defaults || made.fired.is_some_and(|fired| taken.put(fired.index())) {
                continue;
            }
            edges.insert((from, made.fired, made.to));
            match ways.get_mut(&made.to) {
                Some((always, shortest)) if always.is_subset(&taken) && *shortest <= length => continue,
                Some((always, shortest)) => (*always, *shortest) = (&*always & &taken, length.min(*shortest)),
                None => _ = ways.insert(made.to, (taken, length)),
            }
            changed.push_back(made.to);
        }
        if ways.len() > MOST_SITUATIONS {
            return Ok(None);
        }
    }

    let mut ways_in = FxHashMap::<Situation, FxHashSet<_>>::default();
    edges.iter().for_each(|&(_, fired, to)| _ = ways_in.entry(to).or_default().insert(fired));
    if edges.iter().map(|(from, ..)| ways_in.get(from).map_or(1, FxHashSet::len)).sum::<usize>() > MOST_GROUND_RULES {
        return Ok(None);
    }
    let mut facts: String = started.iter().map(|first| format!("started(({},0)).", first.0)).collect();
    for (Situation(from), fired, Situation(to)) in edges {
        _ = match fired {
            Some(DefaultId(default)) => write!(facts, "fires(({from},0),{default},({to},0))."),
            None => write!(facts, "passes(({from},0),({to},0))."),
        };
    }
    Ok(Some(facts))
}

/// The moves that fire `defaults` in turn, each telling the fewest values that keep the rest possible.
/// They avoid a failure if they can.
pub fn follow(atlas: &mut Atlas, starts: &[Situation], defaults: &[DefaultId]) -> Solved<Option<Vec<Move>>> {
    for may_fail in [false, true] {
        for &start in starts {
            if let Some(route) = backtrack(atlas, start, defaults, may_fail)? {
                return Ok(Some(route));
            }
        }
    }
    Ok(None)
}

fn backtrack(atlas: &mut Atlas, start: Situation, defaults: &[DefaultId], may_fail: bool) -> Solved<Option<Vec<Move>>> {
    let mut route: Vec<Move> = Vec::new();
    let (mut fired, mut dead_ends) = (0, FxHashSet::default());
    while let Some(&wanted) = defaults.get(fired) {
        let at = route.last().map_or(start, |last| last.to);
        let then_fired = |made: &Move| fired + usize::from(made.fired.is_some());
        let is_open = |made: &&Move| {
            !made.conflict && (may_fail || !made.fails) && !dead_ends.contains(&(made.to, then_fired(made)))
        };
        // Letting a decision go by is the second choice, since it tells more for nothing.
        let moves = atlas.moves(at)?;
        let firing = moves.iter().filter(is_open).find(|made| made.fired == Some(wanted));
        let passes = |made: &&Move| {
            made.fired.is_none()
                && route.iter().rev().take_while(|since| since.fired.is_none()).all(|since| since.from != made.to)
        };
        if let Some(made) = firing.or_else(|| moves.iter().filter(is_open).filter(passes).find(|made| made.to != at)) {
            fired = then_fired(made);
            route.push(*made);
        } else {
            dead_ends.insert((at, fired));
            let Some(last) = route.pop() else { return Ok(None) };
            fired -= usize::from(last.fired.is_some());
        }
    }
    Ok(Some(route))
}
