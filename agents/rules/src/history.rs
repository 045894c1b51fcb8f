//! What earlier runs have drawn and found, rule by rule.

use std::collections::BTreeMap;
use std::hash::Hasher;

use defeater_behaviours::Rank;
use defeater_behaviours::expr::Expr;
use fnv::FnvHasher;
use indexmap::IndexSet;
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use serde::{Deserialize, Serialize};

use crate::draw::Number;
use crate::{Base, Classes};

/// The record of each rule of one base, by name.
pub type Records = BTreeMap<String, Record>;

/// What has been done with one rule since it, or anything that it depends on, last changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    pub(crate) fingerprint: String,
    /// The seed that orders its cases.
    pub(crate) seed: u64,
    /// How many legal cases have been drawn.
    pub(crate) legal: u64,
    /// How many seeded ones have, for each group.
    pub(crate) seeded: Vec<u64>,
    /// How many of them were run and kept.
    pub executed: u64,
    pub(crate) failing: Vec<Number>,
}

impl Record {
    /// How many cases have been drawn.
    pub fn generated(&self) -> u64 {
        self.legal + self.seeded.iter().sum::<u64>()
    }

    /// How many of them failed when they were last run.
    pub fn failed(&self) -> usize {
        self.failing.len()
    }

    /// The rule's conditions, by position, that have not yet been both true and, where they can be, false.
    pub fn untested<'a>(&'a self, classes: &'a Classes) -> impl Iterator<Item = usize> + 'a {
        let is_untested = |at: usize| {
            self.legal == 0
                || self.seeded.get(at).is_none_or(|&drawn| drawn == 0 && !classes.groups[at].illegal.is_empty())
        };
        (0..classes.groups.len())
            .filter(move |&at| is_untested(at))
            .flat_map(|at| classes.groups[at].conditions.iter().copied())
    }
}

/// Leaves one record for each rule, which is empty unless the rule and all that affect it are as they were.
pub fn bring_up_to_date(base: &Base, records: &mut Records) {
    let mut earlier = std::mem::take(records);
    for (rank, fingerprint) in base.ranks().zip(fingerprints(base)) {
        let (name, fingerprint) = (base.info(rank).name.to_string(), format!("{fingerprint:016x}"));
        let kept = earlier.remove(&name).filter(|record| record.fingerprint == fingerprint);
        records.insert(name, kept.unwrap_or(Record { fingerprint, ..Record::default() }));
    }
}

/// A rule's fingerprint takes in those of the vars that it reads and of its event, and theirs those of the rules that
/// set or raise them. So it also changes when a rule that used to affect it no longer does.
fn fingerprints(base: &Base) -> Vec<u64> {
    let (machine, mut graph) = (base.machine, DiGraph::<u64, ()>::new());
    let expected = machine.expectations.iter().map(|it| {
        format!(
            "{:?}",
            (
                &it.name,
                &it.text,
                it.when.iter().chain([&it.then]).flat_map(|it| outline_of(base, it)).collect::<Vec<_>>()
            )
        )
    });
    let (expected, truth) = (
        digest(expected),
        machine.truth.iter().flat_map(|truth| outline_of(base, &truth.condition)).collect::<Vec<_>>(),
    );
    let rules: Vec<NodeIndex> = base
        .ranks()
        .map(|rank| graph.add_node(digest([text_of(base, rank), format!("{expected}{truth:?}")])))
        .collect();
    let starts = || 0..machine.starts.len().max(1) as u32;
    let of_belief = |(at, info): (usize, &defeater_capture::BeliefInfo)| {
        let firsts = starts().map(|start| base.bench.first_value(start, at.into())).collect::<Vec<_>>();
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
    for composite in &base.inner.composites {
        let (whole, when) = (events[composite.kind.index()], || composite.when.iter());
        graph[whole] = digest(
            when()
                .flat_map(|when| outline_of(base, when))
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
    let parts: Vec<_> = code.expressions().flat_map(|expr| outline_of(base, expr)).collect();
    let verbs: Vec<_> = info.actions.iter().map(|action| action.split_whitespace().collect::<String>()).collect();
    format!("{:?}", (&info.name, info.priority, code.assume.is_some(), parts, verbs, targets))
}

/// An expression by its names and values, so that neither its layout nor the order of declarations counts, but a param does.
fn outline_of<'a>(base: &'a Base, expr: &'a Expr) -> impl Iterator<Item = String> + 'a {
    expr.parts().map(|part| match part {
        Expr::Read(
            place @ (defeater_behaviours::expr::Place::Cell(..) | defeater_behaviours::expr::Place::Member(_)),
        ) => format!("{place:?}"),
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
