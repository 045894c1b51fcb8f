//! Values, types and durations as declared, when they may still name params.

use std::sync::Arc;
use std::time::Duration;

use defeater_capture::{Type, Value};

use super::closure::Closure;
use crate::diagnostic::{Mistakes, Site, Word};
use crate::expr::Operator;
use crate::expr::parse::{self, Form, Syntax};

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
    Rust(Arc<Closure>, Vec<Word>),
}

impl Formula {
    pub(crate) fn parse(&self, mistakes: &mut Mistakes) -> Option<Syntax> {
        let form = match &self.written {
            Written::Text(text) => return parse::expression(&Word { text: text.clone(), site: self.site }, mistakes),
            Written::Value(value) => Form::Literal(value.clone()),
            Written::Rust(closure, reads) => {
                let reads: Vec<_> = reads.iter().map(|read| parse::expression(read, mistakes)).collect();
                Form::Apply(Operator::Call(closure.clone()), reads.into_iter().collect::<Option<_>>()?)
            }
        };
        Some(Syntax::new(form, self.site))
    }

    /// How reports show it.
    pub(crate) fn shown(&self) -> String {
        match &self.written {
            Written::Text(text) => text.trim().into(),
            Written::Value(value) => value.to_string(),
            Written::Rust(_, reads) => {
                format!("rust({})", reads.iter().map(|read| &*read.text).collect::<Vec<_>>().join(", "))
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

/// The type of a belief or a field: a [`Type`], or a range whose ends may name params.
#[derive(Clone, Debug)]
pub struct Domain(pub(crate) Values);

#[derive(Clone, Debug)]
pub(crate) enum Values {
    Type(Type),
    /// Minimum, maximum and step.
    Range(Box<[Formula; 3]>),
    /// A type whose mistake has been reported.
    Mistaken,
}

impl Domain {
    /// The numbers from `min` to `max`, `step` apart; decimal if any of the three is.
    #[track_caller]
    pub fn range(min: impl Into<Formula>, max: impl Into<Formula>, step: impl Into<Formula>) -> Self {
        Self(Values::Range(Box::new([min.into(), max.into(), step.into()])))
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
    Exact(Duration),
    Written(Word),
}

impl From<Duration> for Period {
    fn from(duration: Duration) -> Self {
        Self(Span::Exact(duration))
    }
}

impl From<&str> for Period {
    #[track_caller]
    fn from(text: &str) -> Self {
        Self(Span::Written(Word::here(text)))
    }
}
