//! Values, types and durations as declared, when they may still name params.

use std::time::Duration;

use defeater_capture::{Type, Value};

use super::rules::Rows;
use super::{Fields, Payload};
use crate::diagnostic::{Mistakes, Site, Word};
use crate::expr::parse::{self, Form, Syntax};
use crate::expr::statement::Contents;
use crate::expr::{Arithmetic, Collection, Comparison, Operator, as_conjunct};

/// Something that gives a value: an expression's text, a number, a truth value, or a closure from
/// [`rust`](crate::rust).
#[derive(Clone, Debug)]
pub struct Formula {
    pub(crate) written: Written,
    pub(crate) site: Site,
}

#[derive(Clone, Debug)]
pub(crate) enum Written {
    Text(String),
    Value(Value),
    Apply(Operator, Vec<Formula>),
}

impl Formula {
    pub(crate) fn parse(&self, mistakes: &mut Mistakes) -> Option<Syntax> {
        let form = match &self.written {
            Written::Text(text) => return parse::expression(&Word { text: text.clone(), site: self.site }, mistakes),
            Written::Value(value) => Form::Literal(value.clone()),
            Written::Apply(operator, operands) => {
                let operands: Vec<_> = operands.iter().map(|operand| operand.parse(mistakes)).collect();
                Form::Apply(operator.clone(), operands.into_iter().collect::<Option<_>>()?)
            }
        };
        Some(Syntax::new(form, self.site))
    }

    /// How reports show it.
    pub(crate) fn shown(&self) -> String {
        match &self.written {
            Written::Text(text) => text.trim().into(),
            Written::Value(value) => value.to_string(),
            Written::Apply(operator, operands) => {
                let parts: Vec<_> = operands.iter().map(Self::shown).collect();
                match operator {
                    Operator::All => parts.iter().map(|part| as_conjunct(part)).collect::<Vec<_>>().join(" and "),
                    Operator::Compare(comparison) => {
                        parts.join(if *comparison == Comparison::Less { " < " } else { " != " })
                    }
                    Operator::Arithmetic(_) => parts[1].clone(),
                    Operator::Collection(Collection::Known) => format!("known({})", parts.join(", ")),
                    Operator::Collection(_) => format!("({})", parts.join(", ")),
                    _ => format!("rust({})", parts.join(", ")),
                }
            }
        }
    }

    /// How reports show each part that its outermost `and` joins.
    pub(crate) fn conjuncts(&self) -> Vec<String> {
        match (&self.written, self.parse(&mut Mistakes::default())) {
            (Written::Text(text), Some(syntax)) => syntax.conjuncts(text).into_iter().map(String::from).collect(),
            _ => vec![self.shown()],
        }
    }

    /// The templates of protocols join the user's formulas with their own through these.
    fn apply(operator: Operator, operands: Vec<Self>) -> Self {
        Self {
            site: operands.last().map_or(Site::Nowhere, |last| last.site),
            written: Written::Apply(operator, operands),
        }
    }

    pub(crate) fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        Self::apply(Operator::All, conditions.into_iter().collect())
    }

    pub(crate) fn less(left: Self, right: Self) -> Self {
        Self::apply(Operator::Compare(Comparison::Less), vec![left, right])
    }

    pub(crate) fn unequal(left: Self, right: Self) -> Self {
        Self::apply(Operator::Compare(Comparison::Unequal), vec![left, right])
    }

    /// An agent or a set, as a set.
    pub(crate) fn set_of(agents: Self) -> Self {
        Self::apply(Operator::Arithmetic(Arithmetic::Add), vec!["nobody".into(), agents])
    }

    /// All the fields of a message, as one value.
    pub(crate) fn record(payload: &Payload) -> Self {
        match &payload.0 {
            Contents::Whole(whole) => whole.clone(),
            Contents::Each(fields) => {
                let (names, values): (Vec<_>, _) =
                    fields.iter().map(|(name, value)| (name.text.as_str().into(), value.clone())).unzip();
                Self::apply(Operator::Collection(Collection::Pack(names.into())), values)
            }
        }
    }
}

macro_rules! formulas_from {
    ($($source:ty => $written:ident),*) => {$(
        impl From<$source> for Formula {
            #[track_caller]
            fn from(source: $source) -> Self {
                Self { written: Written::$written(source.into()), site: Site::caller() }
            }
        }
    )*};
}

formulas_from!(&str => Text, String => Text, bool => Value, i32 => Value, i64 => Value, f64 => Value, Value => Value);

/// The type of a belief or a field: a [`Type`], or one that names params or families.
#[derive(Clone, Debug)]
pub struct Domain(pub(crate) Values);

#[derive(Clone, Debug)]
pub(crate) enum Values {
    Type(Type),
    /// Minimum, maximum and step.
    Range(Box<[Formula; 3]>),
    Agent(Word),
    Set(Word),
    /// The family, the type of an entry, and what an entry is until it is set.
    Map(Word, Box<Domain>, Option<Box<Formula>>),
    /// The columns of a table, and the rows that it starts with.
    Table(Box<(Fields, Rows)>),
    /// A Rust type that cannot be content, and why.
    Refused(String),
    /// A type whose mistake has been reported.
    Mistaken,
}

impl Domain {
    /// The numbers from `min` to `max`, `step` apart; decimal if any of the three is.
    #[track_caller]
    pub fn range(min: impl Into<Formula>, max: impl Into<Formula>, step: impl Into<Formula>) -> Self {
        Self(Values::Range(Box::new([min.into(), max.into(), step.into()])))
    }

    /// One member of a family or, with `"any"`, any agent.
    #[track_caller]
    pub fn agent(family: &str) -> Self {
        Self(Values::Agent(Word::here(family)))
    }

    /// A set of members of a family or, with `"any"`, of any agents.
    #[track_caller]
    pub fn set(family: &str) -> Self {
        Self(Values::Set(Word::here(family)))
    }

    /// For a var: an entry of type `entry` for each member of a family, unknown until it is set.
    #[track_caller]
    pub fn map(family: &str, entry: impl Into<Self>) -> Self {
        Self(Values::Map(Word::here(family), Box::new(entry.into()), None))
    }

    /// The same, with entries that are `unset` until they are set.
    #[track_caller]
    pub fn map_from(family: &str, entry: impl Into<Self>, unset: impl Into<Formula>) -> Self {
        Self(Values::Map(Word::here(family), Box::new(entry.into()), Some(Box::new(unset.into()))))
    }
}

impl From<Type> for Domain {
    fn from(ty: Type) -> Self {
        Self(Values::Type(ty))
    }
}

/// A length of time: a [`Duration`], text such as `"1500ms"`, or the name of a param that holds such text.
#[derive(Clone, Debug)]
pub struct Period(pub(crate) Span);

#[derive(Clone, Debug)]
pub(crate) enum Span {
    Exact(Duration, Site),
    Written(Word),
    Sum(Box<[Period; 2]>),
}

impl From<Duration> for Period {
    #[track_caller]
    fn from(duration: Duration) -> Self {
        Self(Span::Exact(duration, Site::caller()))
    }
}

impl From<&str> for Period {
    #[track_caller]
    fn from(text: &str) -> Self {
        Self(Span::Written(Word::here(text)))
    }
}
