//! Runs one case, and holds it against what is expected.

use defeater_behaviours::expr::{Expr, Place, Truth};
use defeater_behaviours::{Inference, Rank, Setup};
use defeater_capture::{BeliefId, DefaultId, Text, Value};

use crate::Base;

/// Of a cascade that does not end, this many firings are kept.
const FIRINGS_KEPT: usize = 12;

/// One case that has been run.
pub struct Case {
    /// The rule that it was drawn for.
    pub rule: Rank,
    /// The places that were given an illegal value. A legal case has none.
    pub seeded: Vec<Place>,
    /// What it began with.
    pub setup: Setup,
    /// The rules that fired, in order.
    pub fired: Vec<DefaultId>,
    /// What went wrong.
    pub failure: Option<Box<Failure>>,
}

/// What went wrong in a case.
pub struct Failure {
    /// Each thing that did, with the rule to look at. There is at least one.
    pub problems: Vec<(DefaultId, Problem)>,
    /// All that came of the case.
    pub inference: Inference,
}

/// One thing that can go wrong in a case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Problem {
    /// The cascade does not end.
    Endless,
    /// A rule failed, for this reason.
    Failed(Text),
    /// It tied with this rule, which would give a var another value.
    Conflict(DefaultId),
    /// The agent's expectation at this position is not met.
    Unexpected(usize),
    /// The case is legal, and the rule did not fire.
    DidNotFire,
    /// The case is seeded, and the rule fired.
    Fired,
}

impl Case {
    /// Unless it is known which places are `seeded`, nothing is expected of the rule itself. Also gives how many rules fired.
    pub(crate) fn run(base: &Base, rule: Rank, seeded: Option<Vec<Place>>, mut setup: Setup) -> (Self, usize) {
        let (mut inference, problems) = loop {
            let inference = base.bench.infer(&setup);
            let problems = problems(base, rule, seeded.as_deref(), &setup, &inference);
            // It is no fault of another rule's that it computes with an input which this case left out.
            let operands = inference
                .path
                .iter()
                .filter(|_| !problems.is_empty())
                .flat_map(|(fired, _)| &base.machine[*fired].actions);
            let mut read = operands.flat_map(|action| &action.operands).flat_map(Expr::beliefs);
            let is_left_out = |&it: &BeliefId| base.is_told(it) && setup.values.iter().all(|(given, _)| *given != it);
            let Some(input) = read.find(is_left_out).map(Place::Belief) else { break (inference, problems) };
            let axis = base.axis(input);
            setup.give(input, &axis.nth(axis.last() / 2));
        };
        let (seeded, firings) = (seeded.unwrap_or_default(), inference.path.len());
        inference.path.truncate(if inference.is_endless { FIRINGS_KEPT } else { firings });
        inference.path.shrink_to_fit();
        let fired = inference.path.iter().map(|(rule, _)| *rule).collect();
        let failure = (!problems.is_empty()).then(|| Box::new(Failure { problems, inference }));
        (Self { rule, seeded, setup, fired, failure }, firings)
    }
}

fn problems(
    base: &Base,
    rule: Rank,
    seeded: Option<&[Place]>,
    setup: &Setup,
    inference: &Inference,
) -> Vec<(DefaultId, Problem)> {
    let (own, last) = (base.rule(rule).default, inference.path.last().map(|(last, _)| *last));
    // What comes after these says nothing more.
    if inference.is_endless {
        return vec![(
            inference.path.iter().rev().take(1024).map(|(fired, _)| *fired).min().unwrap_or(own),
            Problem::Endless,
        )];
    } else if let Some(reason) = &inference.failure {
        return vec![(last.unwrap_or(own), Problem::Failed(reason.clone()))];
    }
    let before = |place| base.bench.read(setup, place);
    let after = |place| match place {
        Place::Belief(belief) => inference.beliefs.get(belief.index()).cloned().unwrap_or(Value::Unknown),
        other => before(other),
    };
    let unmet = base.machine.expectations.iter().enumerate().filter(|(_, expected)| {
        expected.on.is_none_or(|on| setup.event.as_ref().is_some_and(|event| event.kind == on))
            && expected.when.as_ref().is_none_or(|when| when.truth(&before) == Truth::True)
            && matches!(expected.then.truth(&after), Truth::False | Truth::Faulty)
    });
    let position = inference.path.iter().position(|(fired, _)| *fired == own);
    // A rule that sets the illegal var has made the case legal, which is how rules chain.
    let was_mended = |at: usize, seeded: &[Place]| {
        inference.path[..at].iter().flat_map(|(_, set)| set).any(|(var, _)| seeded.contains(&Place::Belief(*var)))
    };
    let by_default = match (position, seeded) {
        (None, Some([])) => Some(Problem::DidNotFire),
        (Some(at), Some(seeded @ [_, ..])) if !was_mended(at, seeded) => Some(Problem::Fired),
        _ => None,
    };
    // The rule that last set what is wrong, or else one that might have set it.
    let culprit = |then: &Expr| {
        let sets_it = |&rank: &Rank| base.affects(rank, then);
        let setter =
            inference.path.iter().rfind(|(_, set)| set.iter().any(|(var, _)| then.beliefs().any(|read| read == *var)));
        let idle = || std::iter::once(rule).chain(base.ranks()).find(sets_it).map(|rank| base.rule(rank).default);
        setter.map(|(fired, _)| *fired).or_else(idle).unwrap_or(own)
    };
    let conflicts = inference.conflicts.iter().map(|&(fired, rival)| (fired, Problem::Conflict(rival)));
    let unmet = unmet.map(|(at, expected)| (culprit(&expected.then), Problem::Unexpected(at)));
    conflicts.chain(unmet).chain(by_default.map(|problem| (own, problem))).collect()
}
