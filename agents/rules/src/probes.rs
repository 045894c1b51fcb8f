//! Cases that are drawn from the expectations, so that one about which no rule says anything is still tried.

use defeater_behaviours::expr::{Expr, Operator};
use defeater_behaviours::{Expectation, Rank, Setup};

use crate::draw::{Deck, Number};
use crate::{Base, Classes};

/// An expectation gets no more cases than this.
const MOST_PROBES: u64 = 64;

/// The rule that an expectation is about: the first that sets what it reads, or else the first of its event.
pub fn subject(base: &Base, expected: &Expectation) -> Option<Rank> {
    let is_for = |&rank: &Rank| expected.on.is_none() || base.rule(rank).on == expected.on;
    let setters = || base.ranks().filter(|&rank| base.affects(rank, &expected.then));
    let is_only_base = base.machine.bases.len() == 1;
    setters()
        .find(is_for)
        .or_else(|| setters().next())
        .or_else(|| base.ranks().find(|rank| is_only_base && is_for(rank)))
}

/// Cases that meet its `when`, on both sides of each boundary that it names.
pub fn setups(base: &Base, expected: &Expectation, rank: Rank) -> Vec<Setup> {
    let comparisons = expected.then.parts().filter(|it| {
        matches!(it, Expr::Apply(Operator::Compare(_) | Operator::Among, _))
            && it.reads().all(|place| !base.is_var(place))
    });
    // This is true whatever the values, and makes a boundary of each comparison.
    let either: Vec<_> =
        comparisons.map(|it| Expr::Apply(Operator::Any, [it.clone(), Expr::not(it.clone())].into())).collect();
    let conditions: Vec<_> = expected.when.iter().flat_map(Expr::conjuncts).collect();
    let truth = base.machine.truth.iter().flat_map(|truth| truth.condition.conjuncts());
    let classes = Classes::of(base, &conditions, either.iter().chain(truth), std::iter::once(&expected.then));
    let (deck, event) = (Deck::new(&classes, 0), expected.on.or(base.rule(rank).on));
    (0..deck.size(None).min(MOST_PROBES))
        .map(|earlier| deck.setup(base, event, Number { seeded: None, earlier }))
        .collect()
}
