//! What looks wrong in a rule base before any case is run, each with a witness.

mod pairs;

use std::collections::VecDeque;

use defeater_behaviours::classes::Axis;
use defeater_behaviours::expr::{Expr, Place};
use defeater_behaviours::grouping::Choice;
use defeater_behaviours::{Composition, Rank, Setup};
use defeater_capture::{BeliefId, KindId, Value};
use defeater_runtime::Behaviour;
use indexmap::IndexSet;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Base, Graphs};
use pairs::pairs;

/// How many sets of values are tried in looking for a witness.
const TRIES: usize = 16;

/// One thing that looks wrong.
#[derive(Debug)]
pub enum Warning {
    /// These rules trigger each other in a ring. With a setup, that cascade was run and did not end.
    Cycle(Vec<Rank>, Option<Setup>),
    /// Two rules of one priority are both enabled by this setup, and leave this var with these values in their two orders.
    Order([Rank; 2], Setup, BeliefId, [Value; 2]),
    /// Two rules of one priority are both enabled by this setup, and would give this var these values: a conflict.
    Tie([Rank; 2], Setup, BeliefId, [Value; 2]),
    /// These conditions of a rule, by position, are never all true.
    Impossible(Rank, Vec<usize>),
    /// A rule's event never comes, since nothing that can fire raises this one.
    Untriggered(Rank, KindId),
    /// Whenever the first rule is enabled, as by this setup, the second fires before it and disables it for good.
    Shadowed([Rank; 2], Setup),
    /// Whenever the first rule is enabled, as by this setup, the second is too, and does the same.
    Redundant([Rank; 2], Setup),
}

/// All that looks wrong in one base.
pub struct Warnings {
    /// Dead rules, then cycles, then pairs.
    pub list: Vec<Warning>,
    /// Whether every pair of rules was compared.
    pub is_complete: bool,
}

struct Inspector<'a> {
    base: &'a Base<'a>,
}

impl Warnings {
    /// Looks through a base.
    pub fn find(base: &Base, graphs: &Graphs) -> Self {
        let inspector = Inspector { base };
        let mut list: Vec<_> = base.ranks().filter_map(|rank| inspector.impossible(rank)).collect();
        let mut dead: FxHashSet<Rank> = list.iter().map(Warning::rule).collect();
        list.extend(inspector.untriggered(&dead));
        dead.extend(list.iter().map(Warning::rule));
        list.extend(inspector.cycles(graphs, &dead));
        let (pairs, is_complete) = pairs(base, &dead);
        list.extend(pairs.into_iter().filter_map(|pair| inspector.compare(pair)));
        Self { list, is_complete: is_complete && graphs.is_complete }
    }
}

impl Warning {
    /// The rule that it is first of all about.
    pub fn rule(&self) -> Rank {
        match *self {
            Self::Cycle(ref rules, _) => rules[0],
            Self::Impossible(rule, _) | Self::Untriggered(rule, _) => rule,
            Self::Order([rule, _], ..)
            | Self::Tie([rule, _], ..)
            | Self::Shadowed([rule, _], _)
            | Self::Redundant([rule, _], _) => rule,
        }
    }
}

impl Inspector<'_> {
    /// Choices of values that the agent could really hold, and whether there are no others.
    fn satisfy(&self, goals: &[&Expr], more: &[&Expr], most: usize) -> (Vec<Choice>, bool) {
        /// A var with more values than this is searched by bisection, as if it could have any.
        const MOST_LISTED: usize = 64;
        let places: IndexSet<Place> = goals.iter().chain(more).flat_map(|goal| goal.reads()).collect();
        let axis = |place| match place {
            Place::Belief(var)
                if let Some(values) = self.base.domain(var)
                    && values.len() <= MOST_LISTED =>
            {
                Axis::listed(place, values.iter().cloned().collect())
            }
            _ => self.base.axis(place),
        };
        self.base.solve(places.into_iter().map(axis).collect(), goals, &|_| Value::Unknown, most)
    }

    fn is_impossible(&self, goals: &[&Expr]) -> bool {
        matches!(self.satisfy(goals, &[], 1), (found, true) if found.is_empty())
    }

    /// Cut down until every condition left is needed. A justification passes on what is unknown, so it is never one.
    fn impossible(&self, rank: Rank) -> Option<Warning> {
        let conditions = self.base.code(rank).when.as_ref()?.conjuncts();
        let fails = |kept: &[usize]| {
            self.is_impossible(
                &kept.iter().map(|&at| &conditions[at]).chain(self.base.givens(rank)).collect::<Vec<_>>(),
            )
        };
        let mut kept = Some((0..conditions.len()).collect::<Vec<_>>()).filter(|all| fails(all))?;
        for at in 0..conditions.len() {
            let fewer: Vec<_> = kept.iter().copied().filter(|&other| other != at).collect();
            kept = if fails(&fewer) { fewer } else { kept };
        }
        Some(Warning::Impossible(rank, kept))
    }

    /// All that can come of some rules firing and some events coming: the rules that fire, and the events.
    fn aftermath(
        &self,
        first: &[Rank],
        mut occurs: IndexSet<KindId>,
        dead: &FxHashSet<Rank>,
    ) -> (FxHashSet<Rank>, IndexSet<KindId>) {
        let (base, mut fires) = (self.base, FxHashSet::default());
        let mut fire = |ranks: &[Rank], occurs: &mut IndexSet<KindId>| {
            ranks
                .iter()
                .filter(|rank| !dead.contains(rank) && fires.insert(**rank))
                .for_each(|&rank| occurs.extend(base.raises(rank)));
        };
        fire(first, &mut occurs);
        for at in 0.. {
            let Some(&kind) = occurs.get_index(at) else { break };
            fire(base.compiled.triggered_by(kind), &mut occurs);
            for composite in base.compiled.fed_by(kind).iter().map(|&whole| &base.compiled.composites[whole]) {
                let is_whole = composite.composition == Composition::Any
                    || composite.parts.iter().all(|part| occurs.contains(part));
                occurs.extend(is_whole.then_some(composite.kind));
            }
        }
        (fires, occurs)
    }

    fn untriggered(&self, dead: &FxHashSet<Rank>) -> Vec<Warning> {
        let (base, parts) =
            (self.base, self.base.compiled.composites.iter().flat_map(|composite| composite.parts.iter().copied()));
        let messages =
            base.compiled.rules.iter().filter_map(|rule| rule.on).chain(parts).filter(|&kind| base.machine.hears(kind));
        let productions: Vec<_> = base.ranks().filter(|&rank| base.rule(rank).on.is_none()).collect();
        let (fires, occurs) = self.aftermath(&productions, messages.collect(), dead);
        let missing_part =
            |&kind: &KindId| base.composite(kind)?.parts.iter().copied().find(|part| !occurs.contains(part));
        let warning =
            |rank| Some(Warning::Untriggered(rank, std::iter::successors(base.rule(rank).on, missing_part).last()?));
        base.ranks().filter(|rank| !fires.contains(rank) && !dead.contains(rank)).filter_map(warning).collect()
    }

    /// A production rule fires once in a cycle, so only the triggering graph can go round for ever.
    fn cycles(&self, graphs: &Graphs, dead: &FxHashSet<Rank>) -> Vec<Warning> {
        let (base, live) = (self.base, || self.base.ranks().filter(|rank| !dead.contains(rank)));
        let graph = DiGraph::<(), ()>::from_edges(
            live().flat_map(|rank| graphs.triggered_by(rank).map(move |next| (rank, next))),
        );
        let cycle = |component: Vec<NodeIndex>| {
            let mut all: Vec<Rank> = component.into_iter().map(|node| node.index() as Rank).collect();
            all.sort_unstable();
            shortest_ring(graphs, all[0], &all.iter().copied().collect())?;
            // A complex event comes again only if each part that it needs does.
            let recurs = self.aftermath(&all, IndexSet::new(), dead).1;
            all.retain(|&rank| base.rule(rank).on.is_some_and(|kind| recurs.contains(&kind)));
            let members = all.iter().copied().collect();
            let ring = all.iter().find_map(|&first| shortest_ring(graphs, first, &members))?;
            let mut setups = ring.iter().take(TRIES / 4).flat_map(|&rank| {
                let goals: Vec<_> = base.premises(rank).collect();
                let others: Vec<_> = ring
                    .iter()
                    .flat_map(|&other| base.code(other).guards())
                    .filter(|it| it.reads().all(|place| matches!(place, Place::Belief(_))))
                    .collect();
                let [all, own] =
                    [[&goals[..], &others[..]].concat(), goals].map(|goals: Vec<&Expr>| self.satisfy(&goals, &[], 2).0);
                all.into_iter().chain(own).map(move |choice| base.setup(base.rule(rank).on, &choice))
            });
            let endless = setups.find(|setup| base.bench.infer(setup).is_endless);
            Some(Warning::Cycle(ring, endless))
        };
        petgraph::algo::kosaraju_scc(&graph).into_iter().rev().filter_map(cycle).collect()
    }
}

/// The shortest way from `first` back to itself among `members`, if there is one.
fn shortest_ring(graphs: &Graphs, first: Rank, members: &FxHashSet<Rank>) -> Option<Vec<Rank>> {
    let (mut arrivals, mut frontier) = (FxHashMap::default(), VecDeque::from([first]));
    while !arrivals.contains_key(&first) {
        let at = frontier.pop_front()?;
        for next in graphs.triggered_by(at).filter(|next| members.contains(next)) {
            arrivals.entry(next).or_insert_with(|| {
                frontier.push_back(next);
                at
            });
        }
    }
    let mut ring: Vec<_> =
        std::iter::successors(Some(arrivals[&first]), |&at| (at != first).then(|| arrivals[&at])).collect();
    ring.reverse();
    Some(ring)
}
