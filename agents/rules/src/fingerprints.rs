//! A hash of each rule and of all that can affect it, by which the history knows that it has changed.

use std::hash::Hasher;

use defeater_behaviours::Rank;
use defeater_behaviours::expr::{Expr, Place};
use defeater_capture::BeliefInfo;
use fnv::FnvHasher;
use indexmap::IndexSet;
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::Base;

/// A rule's fingerprint takes in those of the vars that it reads and of its event, and theirs those of the rules that
/// set or raise them. So it also changes when a rule that used to affect it no longer does.
pub fn fingerprints(base: &Base) -> Vec<u64> {
    let (machine, mut graph) = (base.machine, DiGraph::<u64, ()>::new());
    let expected = digest(machine.expectations.iter().map(|it| {
        let parts: Vec<_> = it.when.iter().chain([&it.then]).flat_map(|expr| spelling(base, expr)).collect();
        format!("{:?}", (&it.name, &it.text, parts))
    }));
    let truth: Vec<_> = machine.truth.iter().flat_map(|truth| spelling(base, &truth.condition)).collect();
    let rules: Vec<NodeIndex> = base
        .ranks()
        .map(|rank| graph.add_node(digest([text_of(base, rank), format!("{expected}{truth:?}")])))
        .collect();
    let of_belief = |(at, info): (usize, &BeliefInfo)| {
        let firsts = base.first_values(at.into()).collect::<Vec<_>>();
        digest([format!("{:?}", (&info.name, info.kind, &info.ty, firsts))])
    };
    let shared = machine.outline.beliefs.iter().enumerate().take(base.bench.beliefs());
    let beliefs: Vec<NodeIndex> = shared.map(|belief| graph.add_node(of_belief(belief))).collect();
    let events: Vec<NodeIndex> = machine
        .kinds
        .iter()
        .map(|kind| graph.add_node(digest([format!("{:?}", (&kind.name, &kind.fields))])))
        .collect();
    for (rank, &rule) in base.ranks().zip(&rules) {
        let read = base.code(rank).expressions().flat_map(Expr::beliefs).map(|belief| beliefs[belief.index()]);
        graph.extend_with_edges(
            read.chain(base.rule(rank).on.map(|kind| events[kind.index()])).map(|source| (source, rule)),
        );
        let written = base.writes(rank).map(|(var, _)| beliefs[var.index()]);
        graph.extend_with_edges(
            written.chain(base.raises(rank).map(|kind| events[kind.index()])).map(|target| (rule, target)),
        );
    }
    for composite in &base.compiled.composites {
        let (whole, when) = (events[composite.kind.index()], || composite.when.iter());
        graph[whole] = digest(
            when()
                .flat_map(|when| spelling(base, when))
                .chain([format!("{:?}", (graph[whole], composite.composition))]),
        );
        let read = when().flat_map(Expr::beliefs).map(|belief| beliefs[belief.index()]);
        graph.extend_with_edges(
            read.chain(composite.parts.iter().map(|part| events[part.index()])).map(|source| (source, whole)),
        );
    }
    // Each component comes after all that lead to it.
    for component in petgraph::algo::kosaraju_scc(&graph).into_iter().rev() {
        let sources =
            component.iter().flat_map(|&node| graph.neighbors_directed(node, Direction::Incoming).chain([node]));
        let mut prints: IndexSet<u64> = sources.map(|node| graph[node]).collect();
        prints.sort_unstable();
        let print = digest(prints.iter().map(u64::to_string));
        component.into_iter().for_each(|node| graph[node] = print);
    }
    rules.into_iter().map(|rule| graph[rule]).collect()
}

fn text_of(base: &Base, rank: Rank) -> String {
    let (info, code) = (base.info(rank), base.code(rank));
    let targets: Vec<_> = base.writes(rank).map(|(var, _)| format!("{:?}", base.machine.outline[var].ty)).collect();
    let parts: Vec<_> = code.expressions().flat_map(|expr| spelling(base, expr)).collect();
    let verbs: Vec<_> = info.actions.iter().map(|action| action.split_whitespace().collect::<String>()).collect();
    format!("{:?}", (&info.name, info.priority, code.assume.is_some(), parts, verbs, targets))
}

/// An expression by its names and values, so that neither its layout nor the order of declarations counts, but a param does.
fn spelling<'a>(base: &'a Base, expr: &'a Expr) -> impl Iterator<Item = String> + 'a {
    expr.parts().map(|part| match part {
        Expr::Read(place @ (Place::Cell(..) | Place::Member(_))) => format!("{place:?}"),
        Expr::Read(place) => base.place_name(*place),
        Expr::Constant(value) => value.to_string(),
        Expr::Apply(operator, operands) => format!("{operator:?}{}", operands.len()),
    })
}

/// Unlike the standard library's hashes, this is the same in every release.
fn digest(parts: impl IntoIterator<Item = String>) -> u64 {
    let mut hasher = FnvHasher::default();
    for part in parts {
        hasher.write(part.as_bytes());
        hasher.write(&[0xff]);
    }
    hasher.finish()
}
