//! The values that a belief or a message field may take.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{AgentSet, Decimal, Field, Members, Text, Value};

/// The values that a belief or a message field may take.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    /// True or false.
    Bool,
    /// Any text.
    Text,
    /// One of these names.
    Names(Vec<Text>),
    /// Evenly spaced numbers.
    Number(Range),
    /// One of these agents.
    Agent(Members),
    /// A set of these agents.
    Set(Members),
    /// For each of these agents, a value of that type, which is the value given until it is set.
    Map(Members, #[serde(deserialize_with = "crate::codec::shallow")] Box<(Type, Value)>),
    /// Anything at all. The test agent can only try these examples.
    Any(Vec<Value>),
    /// Rows that have these columns.
    Table(#[serde(deserialize_with = "crate::codec::shallow")] Arc<[Field]>),
}

/// Evenly spaced numbers, both ends included. Decimal ranges count in billionths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Range {
    /// The first number.
    pub min: i64,
    /// The last number.
    pub max: i64,
    /// The distance between neighbours.
    pub step: i64,
    /// Whether the numbers are decimal rather than whole.
    pub decimal: bool,
}

impl Range {
    /// Every number of one kind.
    pub fn unbounded(decimal: bool) -> Self {
        Self { min: i64::MIN, max: i64::MAX, step: 1, decimal }
    }

    /// The position of the last number, counting from 0.
    pub fn last(&self) -> u64 {
        self.max.abs_diff(self.min) / self.step.unsigned_abs()
    }

    /// The number at `position`, which is at most [`Range::last`].
    #[inline]
    pub fn nth(&self, position: u64) -> Value {
        self.value(self.min.wrapping_add_unsigned(position * self.step.unsigned_abs()))
    }

    /// The value of so many of this range's units.
    #[inline]
    pub fn value(&self, units: i64) -> Value {
        if self.decimal { Value::Decimal(Decimal { billionths: units }) } else { Value::Whole(units) }
    }

    /// Where `value` stands in the range, if it is in it.
    #[inline]
    pub fn position(&self, value: &Value) -> Option<u64> {
        let units = match value {
            Value::Whole(whole) if self.decimal => whole.checked_mul(Decimal::ONE)?,
            Value::Whole(whole) => *whole,
            Value::Decimal(decimal) if self.decimal => decimal.billionths,
            _ => return None,
        };
        let (offset, step) = (units.abs_diff(self.min), self.step.unsigned_abs());
        match step {
            _ if units < self.min || units > self.max => None,
            1 => Some(offset),
            _ => (offset % step == 0).then_some(offset / step),
        }
    }
}

impl Type {
    /// Whole numbers from `min` to `max`.
    pub fn whole(min: i64, max: i64) -> Self {
        Self::Number(Range { min, max, step: 1, decimal: false })
    }

    /// Decimal numbers from `min` to `max`, `step` apart. Each is rounded to nine places.
    ///
    /// # Panics
    /// If a number is not finite or is beyond nine billion.
    #[track_caller]
    pub fn decimal(min: f64, max: f64, step: f64) -> Self {
        let [min, max, step] = [min, max, step].map(Decimal::from_f64);
        let (Some(min), Some(max), Some(step)) = (min, max, step) else {
            panic!("a decimal is finite and within nine billion of zero");
        };
        Self::Number(Range { min: min.billionths, max: max.billionths, step: step.billionths, decimal: true })
    }

    /// One of `names`.
    pub fn names<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Names(names.into_iter().map(Text::from).collect())
    }

    /// The same whole numbers, `step` apart.
    ///
    /// # Panics
    /// If this is not a type of whole numbers.
    #[track_caller]
    pub fn step(self, step: i64) -> Self {
        match self {
            Self::Number(range) if !range.decimal => Self::Number(Range { step, ..range }),
            _ => panic!("only whole numbers take `step`"),
        }
    }

    /// The widest type of which `value` is one.
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Unknown => None,
            Value::Bool(_) => Some(Self::Bool),
            Value::Whole(_) => Some(Self::Number(Range::unbounded(false))),
            Value::Decimal(_) => Some(Self::Number(Range::unbounded(true))),
            Value::Text(_) => Some(Self::Text),
            Value::Agent(_) => Some(Self::Agent(Members::ANYONE)),
            Value::Set(_) => Some(Self::Set(Members::ANYONE)),
            Value::Map(_) | Value::Record(_) | Value::Json(_) | Value::Table(_) => Some(Self::Any(vec![value.clone()])),
        }
    }

    /// What a var of this type holds if it is given nothing: an empty set, map or table, or else unknown.
    pub fn empty(&self) -> Value {
        match self {
            Self::Set(_) => AgentSet::default().into(),
            Self::Map(..) => Value::Map(Default::default()),
            Self::Table(_) => Value::Table(Default::default()),
            _ => Value::Unknown,
        }
    }

    /// Gives `value` as this type stores it, or gives it back. Every type admits unknown.
    #[inline(always)]
    pub fn admit(&self, value: Value) -> Result<Value, Value> {
        match (self, &value) {
            (Self::Number(Range { min, max, step: 1, decimal: false }), Value::Whole(whole))
                if (min..=max).contains(&whole) =>
            {
                Ok(Value::Whole(*whole))
            }
            _ => self.admit_any(value),
        }
    }

    fn admit_any(&self, value: Value) -> Result<Value, Value> {
        match (self, &value) {
            (_, Value::Unknown) | (Self::Bool, Value::Bool(_)) | (Self::Text, Value::Text(_)) => Ok(value),
            (Self::Names(names), Value::Text(text)) if names.contains(text) => Ok(value),
            (Self::Number(range), _) => range.position(&value).map(|position| range.nth(position)).ok_or(value),
            (Self::Agent(members), Value::Agent(agent)) if members.position(*agent).is_some() => Ok(value),
            (Self::Set(members), Value::Set(set)) if set.is_within(*members) => Ok(value),
            (Self::Map(..), Value::Map(_)) | (Self::Table(_), Value::Table(_)) | (Self::Any(_), _) => Ok(value),
            _ => Err(value),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => out.write_str("true or false"),
            Self::Text => out.write_str("text"),
            Self::Agent(_) => out.write_str("a member of its family"),
            Self::Set(_) => out.write_str("a set of members of its family"),
            Self::Map(..) => out.write_str("a map"),
            Self::Table(_) => out.write_str("a table"),
            Self::Any(_) => out.write_str("anything"),
            Self::Names(names) => write!(out, "one of '{}'", names.join("', '")),
            Self::Number(range) if *range == Range::unbounded(true) => out.write_str("a decimal number"),
            Self::Number(range) if *range == Range::unbounded(false) => out.write_str("a whole number"),
            Self::Number(range) => {
                write!(out, "{} to {}", range.value(range.min), range.value(range.max))?;
                if range.step != 1 {
                    write!(out, " in steps of {}", range.value(range.step))?;
                }
                Ok(())
            }
        }
    }
}
