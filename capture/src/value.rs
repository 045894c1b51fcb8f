//! What a belief or a message field holds.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{AgentId, AgentSet, Decimal, Schema};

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
    /// An agent.
    Agent(AgentId),
    /// A set of agents.
    Set(Arc<AgentSet>),
    /// A value for each of some agents.
    Map(#[serde(deserialize_with = "crate::codec::shallow")] Arc<BTreeMap<AgentId, Value>>),
    /// The named fields of a whole message.
    Record(#[serde(deserialize_with = "crate::codec::shallow")] Arc<Vec<(Text, Value)>>),
    /// A part of a Rust value that is none of the above, as JSON.
    Json(Text),
    /// The rows of a table.
    Table(#[serde(deserialize_with = "crate::codec::shallow")] Arc<Vec<Row>>),
}

/// A value for each column of a table.
pub type Row = Arc<[Value]>;

impl Value {
    /// The same, with each agent in it renamed. Where two keys of a map become one, the greater entry stays.
    #[must_use]
    pub fn renamed(&self, rename: &dyn Fn(AgentId) -> AgentId) -> Self {
        match self {
            Self::Agent(agent) => Self::Agent(rename(*agent)),
            Self::Set(set) => set.iter().map(rename).collect::<AgentSet>().into(),
            Self::Map(map) => {
                let mut entries: Vec<_> =
                    map.iter().map(|(key, value)| (rename(*key), value.renamed(rename))).collect();
                entries.sort();
                Self::Map(Arc::new(entries.into_iter().collect()))
            }
            Self::Record(fields) => {
                Self::Record(Arc::new(fields.iter().map(|(name, it)| (name.clone(), it.renamed(rename))).collect()))
            }
            Self::Table(rows) => Self::Table(Arc::new(
                rows.iter().map(|row| row.iter().map(|it| it.renamed(rename)).collect()).collect(),
            )),
            other => other.clone(),
        }
    }

    /// Sets one entry of a map, or whether one agent is in a set.
    pub fn put(&mut self, key: AgentId, entry: &Self) {
        match self {
            Self::Map(entries) => _ = Arc::make_mut(entries).insert(key, entry.clone()),
            Self::Set(members) => Arc::make_mut(members).put(key, *entry == true.into()),
            _ => {}
        }
    }

    /// Whether this is anything but [`Value::Unknown`].
    #[inline]
    pub fn is_known(&self) -> bool {
        !matches!(self, Self::Unknown)
    }

    /// Roughly the memory that it takes, if it shares none.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Set(set) => 64 + set.len() / 4,
                Self::Map(map) => 256 + 48 * map.len(),
                Self::Record(fields) => 48 * fields.len(),
                Self::Table(rows) => 64 + 24 * rows.len(),
                _ => 0,
            }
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

/// Writes the value as an expression would, except that agents are known only by number.
impl Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(out, None)
    }
}

impl Value {
    /// The value as an expression would write it, with agents by name.
    pub fn named<'a>(&'a self, schema: &'a Schema) -> impl Display + 'a {
        fmt::from_fn(move |out| self.write(out, Some(schema)))
    }

    fn write(&self, out: &mut fmt::Formatter<'_>, schema: Option<&Schema>) -> fmt::Result {
        let name =
            |agent: AgentId| schema.map_or(format!("agent {}", agent.0), |schema| schema.agent_name(agent).into());
        let entry = |key: &str, value: &Value| format!("{key}: {}", fmt::from_fn(|out| value.write(out, schema)));
        match self {
            Self::Unknown => out.write_str("unknown"),
            Self::Bool(truth) => truth.fmt(out),
            Self::Whole(whole) => whole.fmt(out),
            Self::Decimal(decimal) => decimal.fmt(out),
            Self::Text(text) => write!(out, "'{text}'"),
            Self::Json(text) => text.fmt(out),
            Self::Agent(agent) => name(*agent).fmt(out),
            Self::Table(rows) => {
                let cell = |value: &Value| fmt::from_fn(|out| value.write(out, schema)).to_string();
                write_some(
                    out,
                    rows.len(),
                    rows.iter().map(|row| format!("({})", row.iter().map(cell).collect::<Vec<_>>().join(", "))),
                )
            }
            Self::Set(set) => write_some(out, set.len(), set.iter().map(name)),
            Self::Map(map) => write_some(out, map.len(), map.iter().map(|(key, value)| entry(&name(*key), value))),
            Self::Record(fields) => write_some(out, fields.len(), fields.iter().map(|(key, value)| entry(key, value))),
        }
    }
}

fn write_some(out: &mut fmt::Formatter<'_>, count: usize, items: impl Iterator<Item = String>) -> fmt::Result {
    const SHOWN: usize = 6;
    let more = (count > SHOWN).then(|| format!("… {count} in all"));
    write!(out, "{{{}}}", items.take(SHOWN).chain(more).collect::<Vec<_>>().join(", "))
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

values_from!(bool => Bool, i32 => Whole, u32 => Whole, i64 => Whole, Decimal => Decimal, &str => Text, String => Text, Text => Text, AgentId => Agent, AgentSet => Set);

/// The nearest decimal; unknown if there is none.
impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Decimal::from_f64(number).map_or(Self::Unknown, Self::Decimal)
    }
}
