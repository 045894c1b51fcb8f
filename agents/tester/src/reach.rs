//! Routes to the defaults that no path has taken, or the reason why there is none.

use defeater_behaviours::expr::{Arithmetic, Comparison, Expr, Operator, Place, Truth};
use defeater_behaviours::{Action, Machine};
use defeater_capture::{BeliefId, BeliefKind, DecisionId, DefaultId, Value};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::atlas::{Atlas, Move, Situation};
use crate::routes::{Distances, Found, search};
use crate::solver::Solved;
use crate::telling::{Goal, value_of};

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
    /// The agent always moves on before its message or timer comes.
    Preempted,
    /// What the agent knows whenever it gets there rules it out.
    RuledOut,
    /// Not known: the search stopped at its limit of situations.
    SearchLimit,
    /// Not known: the values were too many to try, and none of those sampled fires it.
    Sampled,
}

impl Unreached {
    /// Whether it is proved that the default cannot fire.
    pub fn is_certain(self) -> bool {
        !matches!(self, Self::SearchLimit | Self::Sampled)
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
    let entered = Distances::spread(outline, outline[DefaultId::START].to, |from, default, to| {
        (!impossible.contains_key(&default)).then_some((from, to))
    });
    let forgotten = forgotten_facts(atlas.machine);
    let mut reached = Reached::default();
    for default in (0..outline.defaults.len()).map(DefaultId::from) {
        if covered.contains(default.index()) {
            continue;
        }
        let is_entered =
            default == DefaultId::START || outline[default].from.iter().any(|&from| entered.of_state(from).is_some());
        let found = match impossible.get(&default) {
            Some(&why) => Err(why),
            None if !is_entered => Err(Unreached::StateNeverEntered),
            None => route_to(atlas, default, &forgotten, limit)?,
        };
        match found {
            Ok(mut route) => {
                covered.extend(route.iter().filter_map(|made| Some(made.fired?.index())));
                while greedy && let Some(made) = next_new_move(atlas, route[route.len() - 1].to, covered)? {
                    covered.extend(made.fired.map(DefaultId::index));
                    route.push(made);
                }
                reached.routes.push(route);
            }
            Err(why) => reached.unreached.push((default, why)),
        }
    }
    reached.unreached.retain(|(default, _)| !covered.contains(default.index()));
    Ok(reached)
}

fn next_new_move(atlas: &mut Atlas, at: Situation, covered: &FixedBitSet) -> Solved<Option<Move>> {
    let is_new =
        |made: &Move| !made.conflict && !made.fails && made.fired.is_some_and(|fired| !covered.contains(fired.index()));
    let moves = atlas.moves(at)?;
    // Ending the agent would leave the other new moves from here to routes of their own.
    Ok(moves.iter().copied().filter(is_new).min_by_key(|made| atlas.phase(made.to).state().is_none()))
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
    let actions = (0..machine.outline.defaults.len()).flat_map(|default| &machine[default.into()].actions);
    actions.filter_map(|action| if let Action::Forget(fact) = action { Some(*fact) } else { None }).collect()
}

fn route_to(
    atlas: &mut Atlas,
    default: DefaultId,
    forgotten: &FxHashSet<BeliefId>,
    limit: usize,
) -> Solved<Result<Vec<Move>, Unreached>> {
    let (machine, info) = (atlas.machine, &atlas.machine.outline[default]);
    let distances = Distances::to(&machine.outline, info.from.iter().copied());
    let read = |atlas: &Atlas, at: Situation, place: Place, counts: &dyn Fn(BeliefId) -> bool| match place {
        Place::Belief(belief) if counts(belief) => value_of(atlas.knowledge(at), belief).cloned().unwrap_or_default(),
        _ => Value::Unknown,
    };
    let is_settled =
        |belief: BeliefId| machine.outline[belief].kind == BeliefKind::Fact && !forgotten.contains(&belief);
    let was_refuted = std::cell::Cell::new(false);
    let distance = |atlas: &Atlas, at: Situation| {
        let distance = distances.of(atlas.phase(at))?;
        let is_refuted = machine[default]
            .guards()
            .any(|guard| guard.truth(&|place| read(atlas, at, place, &is_settled)) == Truth::False);
        was_refuted.set(was_refuted.get() || is_refuted);
        (!is_refuted).then_some(distance)
    };
    let fires = |_: &Atlas, made: &Move| made.fired == Some(default);

    let mut found =
        search(atlas, Situation::NEW, limit, fires, |atlas, at, length| Some(length + distance(atlas, at)?))?;
    if matches!(found, Found::Limit(_)) {
        // Several counters make too many situations to try them all; head for the guard instead.
        let shortfall = |atlas: &Atlas, at| {
            machine[default]
                .guards()
                .map(|guard| shortfall(guard, true, &|place| read(atlas, at, place, &|_| true)))
                .fold(0, u64::saturating_add)
        };
        found = search(atlas, Situation::NEW, limit, fires, |atlas, at, _| {
            Some(shortfall(atlas, at).saturating_mul(1 << 16).saturating_add(distance(atlas, at)?))
        })?;
    }
    let seen = match found {
        Found::Route(route) => return Ok(Ok(route)),
        Found::Limit(_) => return Ok(Err(Unreached::SearchLimit)),
        Found::Nothing(_) if !atlas.teller.exact => return Ok(Err(Unreached::Sampled)),
        Found::Nothing(seen) => seen,
    };
    let there: Vec<_> =
        seen.into_iter().map(|at| atlas.phase(at)).filter(|phase| distances.of(*phase) == Some(0)).collect();
    let mut offered = there.iter().flat_map(|&phase| machine.offers_in(phase));
    Ok(Err(if was_refuted.get() || offered.any(|decision| machine.outline[decision].trigger == info.trigger) {
        Unreached::RuledOut
    } else if there.is_empty() {
        Unreached::StateNeverEntered
    } else {
        Unreached::Preempted
    }))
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
