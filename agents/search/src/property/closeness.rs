//! How far a state is from making a predicate true or false, to guide a search that cannot try everything.

use defeater_behaviours::expr::{Expr, Operator, Place, Quantifier, Truth};
use defeater_capture::{AgentId, Decimal, Value};

/// 0 if `predicate` comes to `wanted`, and otherwise more: by how much its comparisons miss, or 1 for each other condition.
pub fn distance(predicate: &Expr, wanted: bool, read: &dyn Fn(Place) -> Value) -> f64 {
    let join = |needs_all: bool, parts: &mut dyn Iterator<Item = f64>| {
        if needs_all { parts.sum() } else { parts.fold(f64::INFINITY, f64::min) }
    };
    match predicate {
        Expr::Apply(Operator::Not, operand) => distance(&operand[0], !wanted, read),
        Expr::Apply(operator @ (Operator::All | Operator::Any), operands) => join(
            (*operator == Operator::All) == wanted,
            &mut operands.iter().map(|operand| distance(operand, wanted, read)),
        ),
        Expr::Apply(Operator::Quantify(quantifier, family), condition) => {
            let at = |member: AgentId| {
                distance(&condition[0], wanted, &|place| {
                    if place == Place::Member(family.first) { member.into() } else { read(place) }
                })
            };
            join((*quantifier == Quantifier::All) == wanted, &mut family.iter().map(at))
        }
        _ if predicate.truth(&read) == if wanted { Truth::True } else { Truth::False } => 0.0,
        Expr::Apply(Operator::Compare(_), sides) => {
            let [left, right] = [0, 1].map(|side| sides[side].eval(&read).ok().and_then(|value| value.billionths()));
            1.0 + left.zip(right).map_or(0.0, |(left, right)| left.abs_diff(right) as f64 / Decimal::ONE as f64)
        }
        _ => 1.0,
    }
}
