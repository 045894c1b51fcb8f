//! The warnings about two rules: that one shadows or repeats the other, or that their order matters.

use defeater_behaviours::expr::{Comparison, Expr, Operator, Place, Truth};
use defeater_behaviours::{Rank, Setup, Verb};
use defeater_capture::{BeliefId, KindId, Value};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Inspector, TRIES, Warning};
use crate::Base;

/// No more pairs of rules than this are compared.
const MOST_PAIRS: usize = 200_000;

/// The pairs of rules, the better first, that can be weighed together and of which one sets what the other uses.
pub fn pairs(base: &Base, dead: &FxHashSet<Rank>) -> (IndexSet<[Rank; 2]>, bool) {
    let live = || base.ranks().filter(|rank| !dead.contains(rank));
    let mut users = FxHashMap::<(BeliefId, Option<KindId>), IndexSet<Rank>>::default();
    for rank in live() {
        let used = base.code(rank).expressions().flat_map(Expr::beliefs).chain(base.writes(rank).map(|(var, _)| var));
        used.for_each(|var| _ = users.entry((var, base.rule(rank).on)).or_default().insert(rank));
    }
    let with_others = |rank: Rank| {
        let (on, users) = (base.rule(rank).on, &users);
        let keys =
            base.writes(rank).flat_map(move |(var, _)| std::iter::once((var, on)).chain(on.map(|_| (var, None))));
        keys.filter_map(|key| users.get(&key))
            .flatten()
            .filter(move |&&other| other != rank)
            .map(move |&other| [rank.min(other), rank.max(other)])
    };
    // A production rule that reads only vars has fired before the next event comes.
    let waits_for_events =
        |&rank: &Rank| base.rule(rank).on.is_some() || base.rule(rank).watched.iter().any(|&it| base.is_told(it));
    let can_meet =
        |pair: &[Rank; 2]| base.rule(pair[0]).on == base.rule(pair[1]).on || pair.iter().all(waits_for_events);
    let mut all = live().flat_map(with_others).filter(can_meet);
    let mut pairs: IndexSet<_> = all.by_ref().take(MOST_PAIRS).collect();
    pairs.sort_unstable();
    (pairs, all.next().is_none())
}

impl Inspector<'_> {
    pub fn compare(&self, [better, worse]: [Rank; 2]) -> Option<Warning> {
        let base = self.base;
        let goals: Vec<_> = [better, worse].into_iter().flat_map(|rank| base.premises(rank)).collect();
        let operands: Vec<_> =
            [better, worse].into_iter().flat_map(|rank| &base.code(rank).actions).flat_map(|it| &it.operands).collect();
        let is_told = |operand: &&Expr| operand.beliefs().any(|it| base.is_told(it));
        let told: Vec<_> = operands.iter().copied().filter(is_told).collect();
        let mut choices = self.satisfy(&goals, &told, TRIES).0;
        let assignments = |rank| {
            base.code(rank)
                .actions
                .iter()
                .filter(move |it| matches!(it.verb, Verb::Assign(var) if base.rule(rank).assigned.contains(&var)))
        };
        for (one, other) in assignments(better).flat_map(|one| assignments(worse).map(move |other| (one, other))) {
            if !choices.is_empty() && one.verb == other.verb && one != other {
                let differ = Expr::compare(Comparison::Unequal, one.operands[0].clone(), other.operands[0].clone());
                choices.extend(self.satisfy(&[&goals[..], &[&differ]].concat(), &told, 2).0);
            }
        }
        let setups: Vec<_> =
            choices.iter().map(|choice| base.setup(base.rule(better).on.or(base.rule(worse).on), choice)).collect();
        let both = setups.first()?.clone();
        if self.disables_for_good(better, worse) && self.implies(worse, better) {
            return Some(Warning::Shadowed([worse, better], both));
        }
        if self.do_the_same(better, worse) {
            let pair =
                [[worse, better], [better, worse]].into_iter().find(|&[narrow, wide]| self.implies(narrow, wide));
            return pair.map(|pair| Warning::Redundant(pair, both));
        }
        let setups = || setups.iter().filter(|_| base.info(better).priority == base.info(worse).priority);
        let difference = |setup: &Setup, orders: [&[Rank]; 2], counts: &dyn Fn(BeliefId) -> bool| {
            let [one, other] = orders.map(|order| base.bench.fire_in_turn(setup, order).beliefs);
            let var = (0..one.len()).find(|&var| one[var] != other[var] && counts(var.into()))?;
            Some((setup.clone(), BeliefId::from(var), [one[var].clone(), other[var].clone()]))
        };
        let is_shared = |var| [better, worse].iter().all(|&rank| base.rule(rank).assigned.contains(&var));
        let order = setups().find_map(|setup| difference(setup, [&[better, worse], &[worse, better]], &|_| true));
        order.map(|(setup, var, values)| Warning::Order([better, worse], setup, var, values)).or_else(|| {
            let (setup, var, values) =
                setups().find_map(|setup| difference(setup, [&[better], &[worse]], &is_shared))?;
            Some(Warning::Tie([better, worse], setup, var, values))
        })
    }

    /// Whether it is sure that `wide` is enabled whenever `narrow` is.
    fn implies(&self, narrow: Rank, wide: Rank) -> bool {
        let base = self.base;
        let [own, other] = [narrow, wide].map(|rank| base.code(rank));
        // What the one needs to be told, the other must need too, or silence would tell them apart.
        let is_needed = |belief: BeliefId| own.when.iter().flat_map(Expr::beliefs).any(|it| it == belief);
        let denial = Expr::not(Expr::Apply(Operator::All, other.guards().cloned().collect()));
        base.rule(narrow).on == base.rule(wide).on
            && other.guards().flat_map(Expr::beliefs).all(|it| !base.is_told(it) || is_needed(it))
            && self.is_impossible(&own.when.iter().chain(base.givens(narrow)).chain([&denial]).collect::<Vec<_>>())
    }

    /// Whether `winner` sets a var to something that rules `loser` out, and nothing ever sets it to anything that does not.
    fn disables_for_good(&self, winner: Rank, loser: Rank) -> bool {
        let rules_out = |var: BeliefId, value: &Value| {
            let read = |place| if place == Place::Belief(var) { value.clone() } else { Value::Unknown };
            self.base.code(loser).guards().any(|guard| guard.truth(&read) == Truth::False)
        };
        let stays = |var: BeliefId| {
            let mut later = self.base.machine.actions().filter(|action| action.verb == Verb::Assign(var));
            later.all(|action| matches!(&action.operands[0], Expr::Constant(value) if rules_out(var, value)))
        };
        self.base.writes(winner).any(|(var, value)| value.is_some_and(|value| rules_out(var, &value)) && stays(var))
    }

    /// Doing it twice must come to no more than doing it once.
    fn do_the_same(&self, one: Rank, other: Rank) -> bool {
        let (base, actions) = (self.base, &self.base.code(one).actions);
        let is_settled = |operand: &Expr| operand.beliefs().all(|read| base.writes(one).all(|(var, _)| var != read));
        *actions == base.code(other).actions
            && actions.iter().all(|it| matches!(it.verb, Verb::Assign(_)) && it.operands.iter().all(is_settled))
    }
}
