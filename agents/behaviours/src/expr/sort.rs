//! What kind of value an expression has.

use std::fmt;
use std::sync::Arc;

use defeater_capture::{Field, Members, Text, Type, Value};

/// What kind of value an expression has.
#[derive(Clone, Debug, PartialEq)]
pub enum Sort {
    Bool,
    Whole,
    Decimal,
    /// With the names that it can be, if it is not free text.
    Text(Option<Vec<Text>>),
    Agent(Members),
    Set(Members),
    /// With the type of its entries, and what an entry is until it is set.
    Map(Box<(Type, Value)>),
    /// With its columns.
    Table(Arc<[Field]>),
    /// A whole message, with the sorted names of its fields.
    Record(Vec<Text>),
    /// A part of a Rust value that expressions can only pass on and compare.
    Any,
    /// What a closure gives that is run only to see whether it fails.
    Nothing,
}

impl Sort {
    pub fn of(ty: &Type) -> Self {
        match ty {
            Type::Bool => Self::Bool,
            Type::Text => Self::Text(None),
            Type::Names(names) => Self::Text(Some(names.clone())),
            Type::Number(range) if range.decimal => Self::Decimal,
            Type::Number(_) => Self::Whole,
            Type::Agent(members) => Self::Agent(*members),
            Type::Set(members) => Self::Set(*members),
            Type::Map(_, entry) => Self::Map(entry.clone()),
            Type::Table(columns) => Self::Table(columns.clone()),
            Type::Any(_) => Self::Any,
        }
    }

    pub fn record(names: impl IntoIterator<Item = Text>) -> Self {
        let mut names = Vec::from_iter(names);
        names.sort();
        Self::Record(names)
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Whole | Self::Decimal)
    }

    /// Who it can be, if it is an agent or a set.
    pub fn members(&self) -> Option<Members> {
        if let Self::Agent(members) | Self::Set(members) = self { Some(*members) } else { None }
    }

    /// Whether a value of sort `other` can stand where one of this sort is wanted.
    pub fn takes(&self, other: &Self) -> bool {
        use Sort::*;
        self == other
            || matches!(
                (self, other),
                (Decimal, Whole) | (Text(_), Text(_)) | (Agent(_), Agent(_)) | (Set(_), Set(_)) | (Any, _)
            )
    }

    /// What to do about a value of sort `found` where this one is wanted.
    pub fn advice_for(&self, found: &Self) -> &'static str {
        match (self, found) {
            (_, Self::Any) => "give that field a type in `Content::types`, or read the whole `msg` in a closure",
            (_, Self::Table(_)) => "look into it, as in `exists(row in table where …)`",
            (Self::Bool, Self::Whole | Self::Decimal) => "compare it, as in `x > 0`",
            (Self::Bool, Self::Text(_)) => "compare it, as in `x == 'name'`; true and false take no quotes",
            (Self::Whole, Self::Decimal) => "declare the target with a decimal point, as in 0.0",
            (Self::Whole | Self::Decimal, Self::Bool) => {
                "test it as it is, as in `x` or `not x`, or declare it as a number"
            }
            (Self::Whole | Self::Decimal, Self::Text(_)) => {
                "numbers take no quotes, and names compare only with `==`, `!=` and `in`"
            }
            (Self::Agent(_), Self::Set(_)) => {
                "pick one member, as in `family[0]` or `first(set)`, or range over them with `any(…)` or `all(…)`"
            }
            (Self::Agent(_), Self::Text(_)) => {
                "write an agent's name without quotes; to look in a list, write `x in [a, b]`"
            }
            (Self::Agent(_), _) => "give an agent; to look in a list, write `x in [a, b]`",
            (Self::Set(_), Self::Agent(_)) => "make a set of it with `nobody + agent`",
            (Self::Text(_), _) => "quote a name, as in 'name'",
            _ => "make both sides of one type",
        }
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Bool => "true or false",
            Self::Whole => "a whole number",
            Self::Decimal => "a decimal number",
            Self::Text(None) => "text",
            Self::Text(Some(_)) => "a name",
            Self::Agent(_) => "an agent",
            Self::Set(_) => "a set of agents",
            Self::Map(_) => "a map",
            Self::Table(_) => "a table",
            Self::Record(names) => return write!(out, "a message with the fields {{{}}}", names.join(", ")),
            Self::Any => "a Rust value with no declared type",
            Self::Nothing => "nothing",
        })
    }
}
