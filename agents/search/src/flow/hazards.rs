//! The ways in which an action can go wrong because of a value, even if nothing reads what it writes.

use defeater_behaviours::expr::{Arithmetic, Comparison, Expr, Operator, Place};
use defeater_behaviours::{Action, Machine, Verb};
use defeater_capture::{Type, Value};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

/// A few dozen numbers of this size can overflow when they are added.
const VAST: u64 = 1 << 57;

/// The assignments by which rules that can tie give one var what may be different values.
pub fn contested(machine: &Machine) -> Vec<&Action> {
    let mut by_var = FxHashMap::<_, IndexSet<_>>::default();
    for (at, rule) in
        machine.bases.iter().enumerate().flat_map(|(at, base)| base.rules.iter().map(move |rule| (at, rule)))
    {
        for action in &machine[rule.default].actions {
            if let Verb::Assign(var) = action.verb
                && rule.assigned.contains(&var)
            {
                by_var.entry((at, var, machine.outline[rule.default].priority)).or_default().insert((action, rule.on));
            }
        }
    }
    let mut contested = Vec::new();
    for all in by_var.into_values().filter(|all| all.len() > 1) {
        let mut counts = FxHashMap::<_, usize>::default();
        all.iter().for_each(|(_, on)| *counts.entry(*on).or_default() += 1);
        let with_rivals = all.into_iter().filter(|(_, on)| counts.contains_key(&None) || counts[on] > 1);
        contested.extend(with_rivals.map(|(action, _)| action));
    }
    contested
}

pub fn adds(expr: &Expr) -> bool {
    does(expr, &[Arithmetic::Add, Arithmetic::Subtract])
}

fn does(expr: &Expr, operations: &[Arithmetic]) -> bool {
    expr.parts().any(|part| matches!(part, Expr::Apply(Operator::Arithmetic(it), _) if operations.contains(it)))
}

/// Conditions that between them say whether `expr` can be worked out, and is then of type `ty`.
///
/// Adding what is not itself vast is taken never to overflow, or no tally could be forgotten.
pub fn ways_to_fail(machine: &Machine, expr: &Expr, ty: Option<&Type>) -> Vec<Expr> {
    let against = |comparison, other: Value| Expr::compare(comparison, expr.clone(), Expr::Constant(other));
    let is_vast = |place| match (place, machine.type_of(place)) {
        (Place::Belief(var), _) if !machine.outline[var].kind.is_told() => false,
        (_, Type::Number(range)) => range.min.unsigned_abs().max(range.max.unsigned_abs()) > VAST,
        _ => false,
    };
    let may_overflow = does(expr, &[Arithmetic::Multiply]) || (adds(expr) && expr.reads().any(is_vast));
    let mut ways =
        Vec::from_iter((may_overflow || expr.can_fail()).then(|| against(Comparison::Equal, Value::Whole(0))));
    if let Some(Type::Number(range)) = ty {
        let [min, max, step] = [range.min, range.max, range.step].map(|units| range.value(units));
        if range.step != 1 {
            let offset = Expr::arithmetic(Arithmetic::Subtract, expr.clone(), Expr::Constant(min.clone()));
            let rest = Expr::arithmetic(Arithmetic::Remainder, offset, Expr::Constant(step));
            ways.push(Expr::compare(Comparison::Equal, rest, Expr::Constant(Value::Whole(0))));
        }
        ways.extend([against(Comparison::AtLeast, min), against(Comparison::AtMost, max)]);
    }
    ways
}
