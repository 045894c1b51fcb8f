//! Kinds of message as declared, and what fills one.

use super::content::{self, Content};
use super::formula::Values;
use super::{Domain, Formula};
use crate::diagnostic::{Site, Word};
use crate::expr::statement::Contents;

/// The communicative acts of FIPA.
pub(crate) const PERFORMATIVES: [&str; 22] = [
    "accept-proposal",
    "agree",
    "cancel",
    "cfp",
    "confirm",
    "disconfirm",
    "failure",
    "inform",
    "inform-if",
    "inform-ref",
    "not-understood",
    "propagate",
    "propose",
    "proxy",
    "query-if",
    "query-ref",
    "refuse",
    "reject-proposal",
    "request",
    "request-when",
    "request-whenever",
    "subscribe",
];

#[derive(Clone, Debug)]
pub(crate) struct Kind {
    pub name: Word,
    /// If none is given, it is the kind's name if that is one, and otherwise `inform`.
    pub performative: Option<Word>,
    pub fields: Fields,
}

impl Kind {
    pub fn new(name: Word, performative: &str, fields: Vec<(Word, Domain)>) -> Self {
        Self { performative: Some(Word { text: performative.into(), site: name.site }), name, fields: Fields(fields) }
    }
}

/// The name and type of each field of a message: `[("bar", Type::whole(0, 200))]`, `()` for none, or [`Fields::of`].
#[derive(Clone, Debug, Default)]
pub struct Fields(pub(crate) Vec<(Word, Domain)>);

impl Fields {
    /// The fields of your own type.
    #[track_caller]
    pub fn of<C: Content>() -> Self {
        let site = Site::caller();
        let word = |text: &str| Word { text: text.into(), site };
        Self(match content::layout::<C>() {
            Ok(fields) => fields.into_iter().map(|(name, ty)| (word(&name), ty.into())).collect(),
            Err(flaw) => vec![(
                word("content"),
                Domain(Values::Refused(format!("`{}` cannot be content: {flaw}", std::any::type_name::<C>()))),
            )],
        })
    }
}

impl From<()> for Fields {
    fn from((): ()) -> Self {
        Self::default()
    }
}

impl<D: Into<Domain>, const N: usize> From<[(&str, D); N]> for Fields {
    #[track_caller]
    fn from(fields: [(&str, D); N]) -> Self {
        let site = Site::caller();
        Self(fields.into_iter().map(|(name, domain)| (Word { text: name.into(), site }, domain.into())).collect())
    }
}

/// What fills a message: `[("n", "n + 1")]`, `()` for no fields, or a closure that gives your own [`Content`].
#[derive(Clone, Debug)]
pub struct Payload(pub(crate) Contents<Formula>);

impl Default for Payload {
    fn default() -> Self {
        Self(Contents::Each(Vec::new()))
    }
}

impl From<()> for Payload {
    fn from((): ()) -> Self {
        Self::default()
    }
}

impl From<Formula> for Payload {
    fn from(whole: Formula) -> Self {
        Self(Contents::Whole(whole))
    }
}

impl<F: Into<Formula>, const N: usize> From<[(&str, F); N]> for Payload {
    #[track_caller]
    fn from(fields: [(&str, F); N]) -> Self {
        let mut named = Vec::new();
        for (name, value) in fields {
            named.push((Word::here(name), value.into()));
        }
        Self(Contents::Each(named))
    }
}
