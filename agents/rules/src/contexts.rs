//! Contexts: groups of rules, as declared or else as their goals and data suggest.

use defeater_behaviours::Rank;
use defeater_capture::{BeliefId, Text};
use indexmap::IndexMap;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use crate::Base;

/// Some rules that belong together.
pub struct Context {
    /// As declared, or else the var that its rules most often set.
    pub name: String,
    /// Whether its rules declare none.
    pub is_proposed: bool,
    /// Its rules.
    pub rules: Vec<Rank>,
}

/// The contexts of a base, in the order written.
///
/// Rules that declare none belong together if they set the same var. One that is then still alone joins the
/// first other rule that reads a belief which it reads, or that has its event.
pub fn contexts(base: &Base) -> Vec<Context> {
    let mut written: Vec<Rank> = base.ranks().collect();
    written.sort_by_key(|&rank| base.rule(rank).default);
    let undeclared = || written.iter().copied().filter(|&rank| base.rule(rank).context.is_none());
    let (mut groups, mut setters, mut sizes) =
        (UnionFind::new(written.len()), FxHashMap::default(), vec![0; written.len()]);
    for rank in undeclared() {
        base.writes(rank).for_each(|(var, _)| _ = groups.union(*setters.entry(var).or_insert(rank), rank));
    }
    undeclared().for_each(|rank| sizes[groups.find_mut(rank) as usize] += 1);
    let data = |rank: Rank| base.rule(rank).watched.iter().copied().map(Ok).chain(base.rule(rank).on.map(Err));
    let mut readers = FxHashMap::<_, Vec<Rank>>::default();
    undeclared().for_each(|rank| data(rank).for_each(|datum| readers.entry(datum).or_default().push(rank)));
    for rank in undeclared().filter(|&rank| sizes[groups.find(rank) as usize] == 1).collect::<Vec<_>>() {
        let fellows = data(rank).filter_map(|datum| readers[&datum].iter().find(|&&other| other != rank));
        fellows.min_by_key(|&&other| base.rule(other).default).inspect(|&&other| _ = groups.union(other, rank));
    }

    let mut members = IndexMap::<_, Vec<Rank>>::new();
    for &rank in &written {
        members.entry(base.rule(rank).context.as_ref().ok_or_else(|| groups.find_mut(rank))).or_default().push(rank);
    }
    let context = |(declared, rules): (Result<&Text, _>, Vec<Rank>)| Context {
        name: declared.map_or_else(|_| name_for(base, &rules), ToString::to_string),
        is_proposed: declared.is_err(),
        rules,
    };
    members.into_iter().map(context).collect()
}

fn name_for(base: &Base, rules: &[Rank]) -> String {
    let mut counts = IndexMap::<BeliefId, usize>::new();
    rules.iter().flat_map(|&rank| base.writes(rank)).for_each(|(var, _)| *counts.entry(var).or_default() += 1);
    let goal = counts.into_iter().rev().max_by_key(|(_, count)| *count);
    goal.map_or(&base.info(rules[0]).name, |(var, _)| &base.machine.outline[var].name).to_string()
}
