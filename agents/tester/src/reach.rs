//! Routes to the defaults that no path has taken, or the reason why there is none.

use std::cell::Cell;

use defeater_behaviours::expr::{Arithmetic, Collection, Comparison, Expr, Operator, Place, Truth};
use defeater_behaviours::{Machine, Verb};
use defeater_capture::{BeliefId, BeliefKind, DecisionId, DefaultId, Trigger, Value};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::atlas::{Atlas, Move, Situation};
use crate::distances::Distances;
use crate::novelty;
use crate::routes::{Found, Quest, fired_along};
use crate::solver::Solved;
use crate::telling::Goal;

/// Why no truthful run fires a default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreached {
    /// It leaves only final states, which end the agent.
    FromFinal,
    /// No run enters a state that it leaves.
    StateNeverEntered,
    /// No values make its guard pass.
    GuardNeverPasses,
    /// Whenever its guard passes, a default that is weighed earlier fires.
    Shadowed,
    /// The agent always moves on before its trigger comes.
    Preempted,
    /// What the agent knows whenever it gets there rules it out.
    RuledOut,
    /// Not known: the search stopped at its limit of situations.
    SearchLimit,
    /// Not known: the values were too many to try, and none of those sampled fires it.
    Sampled,
    /// Not known: two conversations at once do not fire it, and more were not tried.
    Conversations,
}

impl Unreached {
    /// Whether it is proved that the default cannot fire.
    pub fn is_certain(self) -> bool {
        !matches!(self, Self::SearchLimit | Self::Sampled | Self::Conversations)
    }
}

#[derive(Default)]
pub struct Reached {
    pub routes: Vec<Vec<Move>>,
    pub unreached: Vec<(DefaultId, Unreached)>,
}

/// Finds a route for each default that is not yet `covered`. With `greedy`, each route then goes on
/// for as long as it can take defaults that are new, which makes for a short cover.
pub fn reach_the_rest(atlas: &mut Atlas, covered: &mut FixedBitSet, greedy: bool, limit: usize) -> Solved<Reached> {
    let outline = &atlas.machine.outline;
    let impossible = impossible_defaults(atlas, covered)?;
    let entered = Distances::from_start(atlas.machine, &|default| !impossible.contains_key(&default));
    let forgotten = forgotten_facts(atlas.machine);
    let mut reached = Reached::default();
    let is_wanted = |&rule: &usize| atlas.machine.is_rule(rule.into()) && !impossible.contains_key(&rule.into());
    let rules: FixedBitSet = covered.zeroes().filter(is_wanted).collect();
    let to_rules = if rules.is_clear() { Vec::new() } else { novelty::routes_to(atlas, rules, limit)? };
    // The longest go first, since they take many of the others on their way.
    for route in to_rules.into_iter().rev() {
        let known = covered.count_ones(..);
        covered.extend(fired_along(&route).map(DefaultId::index));
        reached.routes.extend((covered.count_ones(..) > known).then_some(route));
    }
    for default in atlas.machine.default_ids() {
        if covered.contains(default.index()) {
            continue;
        }
        let is_entered =
            default == DefaultId::START || outline[default].from.iter().any(|&from| entered.of(from).is_some());
        let found = match impossible.get(&default) {
            Some(&why) => Err(why),
            None if !is_entered => Err(Unreached::StateNeverEntered),
            None => route_that_fires(atlas, default, &forgotten, limit)?,
        };
        match found {
            Ok(mut route) => {
                covered.extend(fired_along(&route).map(DefaultId::index));
                while greedy && let Some(made) = next_new_move(atlas, route[route.len() - 1].to, covered)? {
                    covered.extend(made.fired.map(DefaultId::index));
                    route.push(made);
                }
                reached.routes.push(route);
            }
            Err(why) => reached.unreached.push((default, why)),
        }
    }
    reached.unreached.retain(|(default, _)| !covered.contains(default.index()) && !atlas.machine[*default].is_plumbing);
    Ok(reached)
}

fn next_new_move(atlas: &mut Atlas, at: Situation, covered: &FixedBitSet) -> Solved<Option<Move>> {
    let is_new =
        |made: &Move| !made.conflict && !made.fails && made.fired.is_some_and(|fired| !covered.contains(fired.index()));
    let moves = atlas.moves(at)?;
    // Ending the agent would leave the other new moves from here to routes of their own.
    Ok(moves.iter().copied().filter(is_new).min_by_key(|made| atlas.sketch(made.to).active().next().is_none()))
}

/// The uncovered defaults that cannot fire whatever the agent believes.
fn impossible_defaults(atlas: &mut Atlas, covered: &FixedBitSet) -> Solved<FxHashMap<DefaultId, Unreached>> {
    let mut impossible: FxHashMap<_, _> =
        covered.zeroes().map(|default| (DefaultId::from(default), Unreached::FromFinal)).collect();
    for (decision, info) in atlas.machine.outline.decisions.iter().enumerate() {
        let decision = DecisionId::from(decision);
        for (at, default) in info.defaults.iter().enumerate() {
            let Some(why) = impossible.get_mut(default) else { continue };
            if !atlas.teller.is_impossible(decision, Goal::Force(at))? {
                impossible.remove(default);
            } else if atlas.teller.is_impossible(decision, Goal::Enable(at))? {
                *why = Unreached::GuardNeverPasses;
            } else {
                *why = Unreached::Shadowed;
            }
        }
    }
    Ok(impossible)
}

fn forgotten_facts(machine: &Machine) -> FxHashSet<BeliefId> {
    machine
        .actions()
        .filter_map(|action| if let Verb::Forget(fact) = action.verb { Some(fact) } else { None })
        .collect()
}

fn route_that_fires(
    atlas: &mut Atlas,
    default: DefaultId,
    forgotten: &FxHashSet<BeliefId>,
    limit: usize,
) -> Solved<Result<Vec<Move>, Unreached>> {
    let (machine, outline) = (atlas.machine, &atlas.machine.outline);
    let distances = Distances::to(machine, outline[default].from.iter().copied());
    let read = |atlas: &Atlas, at: Situation, place: Place, counts: &dyn Fn(BeliefId) -> bool| match place {
        Place::Belief(belief) if counts(belief) => {
            machine.recall(atlas.sketch(at), 1, belief).cloned().unwrap_or_default()
        }
        Place::Me => atlas.me(at).into(),
        _ => Value::Unknown,
    };
    let is_settled = |belief: BeliefId| outline[belief].kind == BeliefKind::Fact && !forgotten.contains(&belief);
    let was_refuted = Cell::new(false);
    let distance = |atlas: &Atlas, at: Situation| {
        let distance = atlas.sketch(at).active().filter_map(|active| distances.of(active.state)).min()?;
        let is_refuted = machine[default]
            .guards()
            .any(|guard| guard.truth(&|place| read(atlas, at, place, &is_settled)) == Truth::False);
        was_refuted.set(was_refuted.get() || is_refuted);
        (!is_refuted).then_some(distance)
    };
    let shortfall = |atlas: &Atlas, at| {
        machine[default]
            .guards()
            .map(|guard| shortfall(guard, true, &|place| read(atlas, at, place, &|_| true)))
            .fold(0, u64::saturating_add)
    };
    let (starts, injects) = (&atlas.origins.clone(), machine.handles_failures());
    let is_goal = |_: &Atlas, made: &Move| made.fired == Some(default);
    let quest = Quest {
        starts,
        limit,
        injects,
        allows: &|_, _| true,
        is_goal: &is_goal,
        distance: &distance,
        shortfall: &shortfall,
    };
    let seen = match quest.search(atlas)? {
        Found::Route(route) => return Ok(Ok(route)),
        Found::Limit(_) => return Ok(Err(Unreached::SearchLimit)),
        Found::Nothing(_) if !atlas.teller.exact => return Ok(Err(Unreached::Sampled)),
        Found::Nothing(_) if atlas.is_capped && machine.conversations_interact() => {
            return Ok(Err(Unreached::Conversations));
        }
        Found::Nothing(seen) => seen,
    };
    let is_offered =
        |at: &Situation| atlas.offers(*at).iter().any(|offer| outline[offer.decision].defaults.contains(&default));
    let is_there = |at: &Situation| atlas.sketch(*at).active().any(|active| distances.of(active.state) == Some(0));
    Ok(Err(
        if was_refuted.get()
            || seen.iter().any(is_offered)
            || (outline[default].trigger == Trigger::Change && seen.iter().any(is_there))
        {
            Unreached::RuledOut
        } else if seen.iter().any(is_there) {
            Unreached::Preempted
        } else {
            Unreached::StateNeverEntered
        },
    ))
}

/// Roughly how far the beliefs are from making `guard` come to `wanted`.
fn shortfall(guard: &Expr, wanted: bool, read: &impl Fn(Place) -> Value) -> u64 {
    let parts = guard.operands().iter().map(|operand| shortfall(operand, wanted, read));
    match guard {
        Expr::Apply(Operator::Not, operand) => shortfall(&operand[0], !wanted, read),
        Expr::Apply(operator @ (Operator::All | Operator::Any), _) if (*operator == Operator::All) == wanted => {
            parts.fold(0, u64::saturating_add)
        }
        Expr::Apply(Operator::All | Operator::Any, _) => parts.min().unwrap_or(0),
        // A set is compared by size, and before the message's sender, who is not yet known, has joined it.
        Expr::Apply(Operator::Compare(Comparison::Equal), sides)
            if wanted && let [Some(one), Some(other)] = [0, 1].map(|side| size(&sides[side], read)) =>
        {
            one.abs_diff(other)
        }
        _ if guard.eval(read) != Ok(Value::Bool(!wanted)) => 0,
        Expr::Apply(Operator::Compare(comparison), sides) if *comparison != Comparison::Unequal || !wanted => {
            match Expr::arithmetic(Arithmetic::Subtract, sides[0].clone(), sides[1].clone()).eval(read) {
                Ok(Value::Whole(gap)) => gap.unsigned_abs().saturating_add(1),
                Ok(Value::Decimal(gap)) => gap.billionths.unsigned_abs().saturating_add(1),
                _ => 1,
            }
        }
        _ => 1,
    }
}

fn size(set: &Expr, read: &impl Fn(Place) -> Value) -> Option<u64> {
    match (set.eval(read), set) {
        (Ok(Value::Set(set)), _) => Some(set.len() as u64),
        (_, Expr::Apply(Operator::Collection(Collection::Join | Collection::Remove), parts)) => size(&parts[0], read),
        _ => None,
    }
}
