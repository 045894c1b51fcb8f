//! Evaluation, in Kleene's three-valued logic.

use std::cmp::Ordering;

use defeater_capture::{AgentId, Decimal, Members, Text, Value};
use smallvec::SmallVec;

use super::{Arithmetic, Comparison, Expr, Operator, Place, Quantifier};

/// Why an expression or an action failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(pub Text);

/// What a guard or a condition comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Truth {
    /// Known to be true.
    True,
    /// Known to be false.
    False,
    /// It touches something unknown.
    Unknown,
    /// Evaluating it failed.
    Faulty,
}

type Evaluated = Result<Value, Fault>;

impl Expr {
    /// Its value, given what each place holds.
    ///
    /// A fault counts only where the result needs the part that failed: `false and 1 / 0 > 1` is
    /// false, and whatever else touches an unknown is unknown. So silence never causes a failure.
    #[inline(always)]
    pub fn eval(&self, read: &impl Fn(Place) -> Value) -> Evaluated {
        match self {
            Self::Constant(value) => Ok(value.clone()),
            Self::Read(place) => Ok(read(*place)),
            Self::Apply(operator, operands) => apply(operator, operands, read),
        }
    }

    /// Its value, if it only compares or combines two whole numbers that are constant or that `lend` has.
    /// Most guards and assignments do, and are spared copying and dropping their operands.
    #[inline(always)]
    pub(crate) fn eval_simple<'a>(&'a self, lend: impl Fn(Place) -> Option<&'a Value>) -> Option<Evaluated> {
        let Self::Apply(operator, operands) = self else { return None };
        let [left, right] = &operands[..] else { return None };
        let (left, right) = (&Value::Whole(left.as_whole(&lend)?), &Value::Whole(right.as_whole(&lend)?));
        match operator {
            Operator::Compare(comparison) => Some(comparison.of(left, right)),
            Operator::Arithmetic(arithmetic) => Some(arithmetic.of(left, right)),
            _ => None,
        }
    }

    #[inline(always)]
    fn as_whole<'a>(&'a self, lend: &impl Fn(Place) -> Option<&'a Value>) -> Option<i64> {
        let value = match self {
            Self::Constant(value) => value,
            Self::Read(place) => lend(*place)?,
            Self::Apply(..) => return None,
        };
        if let Value::Whole(whole) = value { Some(*whole) } else { None }
    }

    /// What it comes to as a guard.
    #[inline]
    pub fn truth(&self, read: &impl Fn(Place) -> Value) -> Truth {
        match self.eval(read) {
            Ok(Value::Bool(true)) => Truth::True,
            Ok(Value::Bool(false)) => Truth::False,
            Ok(_) => Truth::Unknown,
            Err(_) => Truth::Faulty,
        }
    }
}

fn apply(operator: &Operator, operands: &[Expr], read: &impl Fn(Place) -> Value) -> Evaluated {
    match operator {
        Operator::All => junction(false, operands.iter().map(|operand| operand.eval(read))),
        Operator::Any => junction(true, operands.iter().map(|operand| operand.eval(read))),
        Operator::Not => Ok(match operands[0].eval(read)? {
            Value::Bool(truth) => Value::Bool(!truth),
            _ => Value::Unknown,
        }),
        Operator::Compare(comparison) => binary(operands, read, |left, right| comparison.of(left, right)),
        Operator::Arithmetic(arithmetic) => binary(operands, read, |left, right| arithmetic.of(left, right)),
        Operator::Abs => match operands[0].eval(read)? {
            value if value.billionths().is_some_and(i128::is_negative) => {
                Arithmetic::Subtract.of(&Value::Whole(0), &value)
            }
            value => Ok(value),
        },
        Operator::Among => with_known(operands, read, |values| {
            Ok(Value::Bool(values[1..].iter().any(|value| compare(&values[0], value).is_eq())))
        }),
        Operator::Collection(operation) => with_known(operands, read, |values| operation.of(values)),
        Operator::Query(query) => query.of(operands, read),
        Operator::Quantify(quantifier, family) => quantify(*quantifier, *family, &operands[0], read),
        Operator::BeliefOf(belief) => {
            Ok(of_agent(operands[0].eval(read)?, |agent| read(Place::BeliefOf(agent, *belief))))
        }
        Operator::InState(state) => Ok(of_agent(operands[0].eval(read)?, |agent| read(Place::InState(agent, *state)))),
        Operator::Did(what) => Ok(of_agent(operands[0].eval(read)?, |agent| read(Place::Did(agent, *what)))),
        Operator::Call(closure) => with_known(operands, read, |values| closure.call(values)),
    }
}

#[inline(always)]
fn binary(
    operands: &[Expr],
    read: &impl Fn(Place) -> Value,
    combine: impl Fn(&Value, &Value) -> Evaluated,
) -> Evaluated {
    match (&operands[0].eval(read), &operands[1].eval(read)) {
        (Ok(Value::Unknown), _) | (_, Ok(Value::Unknown)) => Ok(Value::Unknown),
        (Ok(left), Ok(right)) => combine(left, right),
        (Err(fault), _) | (_, Err(fault)) => Err(fault.clone()),
    }
}

fn of_agent(agent: Value, read: impl Fn(AgentId) -> Value) -> Value {
    if let Value::Agent(agent) = agent { read(agent) } else { Value::Unknown }
}

/// Takes `read` by `dyn`, or each level of nesting would be compiled afresh without end.
fn quantify(quantifier: Quantifier, family: Members, condition: &Expr, read: &dyn Fn(Place) -> Value) -> Evaluated {
    let at = |member: AgentId| {
        condition.eval(&|place| if place == Place::Member(family.first) { member.into() } else { read(place) })
    };
    match quantifier {
        Quantifier::Any | Quantifier::All => junction(quantifier == Quantifier::Any, family.iter().map(at)),
        Quantifier::Count => family.iter().map(at).try_fold(Value::Whole(0), |count, truth| match (count, truth?) {
            (Value::Whole(count), Value::Bool(truth)) => Ok(Value::Whole(count + i64::from(truth))),
            _ => Ok(Value::Unknown),
        }),
    }
}

/// `or` if `decisive` is true, `and` if it is false.
#[inline(always)]
fn junction(decisive: bool, operands: impl Iterator<Item = Evaluated>) -> Evaluated {
    let mut result = Ok(Value::Bool(!decisive));
    for operand in operands {
        match operand {
            Ok(Value::Bool(truth)) if truth == decisive => return Ok(Value::Bool(decisive)),
            Ok(Value::Bool(_)) => {}
            Ok(_) => result = Ok(Value::Unknown),
            Err(fault) if matches!(result, Ok(Value::Bool(_))) => result = Err(fault),
            Err(_) => {}
        }
    }
    result
}

/// What `work` makes of the operands' values, unless one is unknown.
#[inline(always)]
fn with_known(operands: &[Expr], read: &impl Fn(Place) -> Value, work: impl Fn(&[Value]) -> Evaluated) -> Evaluated {
    if let [only] = operands {
        return match &only.eval(read) {
            Ok(value) if value.is_known() => work(std::slice::from_ref(value)),
            other => other.clone(),
        };
    }
    let (mut values, mut fault) = (SmallVec::<[Value; 4]>::new(), None);
    for operand in operands {
        match operand.eval(read) {
            Ok(Value::Unknown) => return Ok(Value::Unknown),
            Ok(value) => values.push(value),
            Err(failed) => fault = fault.or(Some(failed)),
        }
    }
    fault.map_or_else(|| work(&values), Err)
}

/// The order of two known values of one sort. Whole and decimal numbers compare with each other.
#[inline]
pub fn compare(left: &Value, right: &Value) -> Ordering {
    match (left, right) {
        (Value::Whole(left), Value::Whole(right)) => left.cmp(right),
        (Value::Whole(_) | Value::Decimal(_), Value::Whole(_) | Value::Decimal(_)) => {
            left.billionths().cmp(&right.billionths())
        }
        _ => left.cmp(right),
    }
}

impl Comparison {
    #[inline(always)]
    fn of(self, left: &Value, right: &Value) -> Evaluated {
        let ordering = compare(left, right);
        Ok(Value::Bool(match self {
            Self::Equal => ordering.is_eq(),
            Self::Unequal => ordering.is_ne(),
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
        }))
    }
}

impl Arithmetic {
    #[inline(always)]
    pub(super) fn of(self, left: &Value, right: &Value) -> Evaluated {
        let result = match (left, right) {
            (Value::Whole(left), Value::Whole(right)) => self
                .scaled((*left).into(), (*right).into(), 1)
                .and_then(|whole| whole.try_into().ok())
                .map(Value::Whole),
            _ => (left.billionths().zip(right.billionths()))
                .and_then(|(left, right)| self.scaled(left, right, Decimal::ONE.into()))
                .and_then(Decimal::from_billionths)
                .map(Value::Decimal),
        };
        result.ok_or_else(|| match right.billionths() {
            Some(0) if matches!(self, Self::Divide | Self::Remainder) => {
                Fault(format!("{left} was divided by zero").into())
            }
            _ => Fault(format!("arithmetic on {left} and {right} overflowed").into()),
        })
    }

    /// The result for numbers that count in units of which `one` make one. Division rounds down.
    #[inline(always)]
    fn scaled(self, left: i128, right: i128, one: i128) -> Option<i128> {
        let floor = |top: i128, bottom: i128| (top * bottom.signum()).checked_div_euclid(bottom.abs());
        match self {
            Self::Add => Some(left + right),
            Self::Subtract => Some(left - right),
            Self::Multiply => floor(left.checked_mul(right)?, one),
            Self::Divide => floor(left.checked_mul(one)?, right),
            Self::Remainder => Some(left - right * floor(left, right)?),
            Self::Min => Some(left.min(right)),
            Self::Max => Some(left.max(right)),
        }
    }
}
