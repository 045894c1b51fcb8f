//! What a belief or a message field holds.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Decimal;

/// Shared text that is cheap to clone.
pub type Text = arcstr::ArcStr;

/// What a belief or a message field holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
// With a tag of one word, a value is moved as two words rather than in odd pieces.
#[repr(u64)]
pub enum Value {
    /// Nothing is known. This is the third truth value, and is never taken for false.
    #[default]
    Unknown,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Whole(i64),
    /// An exact decimal number.
    Decimal(Decimal),
    /// Free text, or one of a list of names.
    Text(Text),
}

impl Value {
    /// Whether this is anything but [`Value::Unknown`].
    #[inline]
    pub fn is_known(&self) -> bool {
        !matches!(self, Self::Unknown)
    }

    /// A number of either kind in billionths, the unit in which the two kinds compare.
    #[inline]
    pub fn billionths(&self) -> Option<i128> {
        match self {
            Self::Whole(whole) => Some(i128::from(*whole) * i128::from(Decimal::ONE)),
            Self::Decimal(decimal) => Some(decimal.billionths.into()),
            _ => None,
        }
    }
}

/// Writes the value as an expression would.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => out.write_str("unknown"),
            Self::Bool(truth) => truth.fmt(out),
            Self::Whole(whole) => whole.fmt(out),
            Self::Decimal(decimal) => decimal.fmt(out),
            Self::Text(text) => write!(out, "'{text}'"),
        }
    }
}

macro_rules! values_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}

values_from!(bool => Bool, i32 => Whole, u32 => Whole, i64 => Whole, Decimal => Decimal, &str => Text, String => Text, Text => Text);

/// The nearest decimal; unknown if there is none.
impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Decimal::from_f64(number).map_or(Self::Unknown, Self::Decimal)
    }
}
