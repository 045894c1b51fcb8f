//! Rules, events and tables, as declared.

use std::path::PathBuf;

use defeater_capture::Value;

use super::{Behaviour, Body, Fields, Formula, Fsm, Period, Transition, words};
use crate::diagnostic::{Site, Word};

/// A rule base. A rule is a [`Transition`] with no `from` or `to`: a production rule or, with
/// [`on`](Transition::on), one that a message or an event triggers.
#[derive(Clone, Debug)]
#[must_use]
pub struct Rules {
    pub(crate) site: Site,
    pub(crate) rules: Vec<Transition>,
}

impl Rules {
    /// A base with no rules yet.
    #[track_caller]
    #[expect(clippy::new_without_default, reason = "`default` cannot know its caller's line")]
    pub fn new() -> Self {
        Self { site: Site::caller(), rules: Vec::new() }
    }

    /// A rule. In a tie, the first one added fires first.
    pub fn rule(mut self, rule: Transition) -> Self {
        self.rules.push(rule);
        self
    }

    /// The same as a machine with one state, in which the agent may rest.
    pub(crate) fn as_machine(&self, state: &str) -> Fsm {
        let state = Word { text: state.into(), site: self.site };
        let transitions =
            self.rules.iter().map(|rule| Transition { from: vec![state.clone()], ..rule.clone() }).collect();
        Fsm {
            is_rules: true,
            transitions,
            states: Some(vec![state.clone()]),
            idle: vec![state.clone()],
            ..Fsm::starting_in(state)
        }
    }
}

impl From<Rules> for Behaviour {
    fn from(rules: Rules) -> Self {
        Self(Body::Rules(rules))
    }
}

/// How the parts of a complex event must come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Composition {
    /// Each of them, in any order.
    All,
    /// Any one of them.
    Any,
    /// Each of them, in order.
    Sequence,
}

/// An event that is made of others. It has each part's fields, as `msg.part.field`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Complex {
    pub(crate) composition: Composition,
    pub(crate) parts: Vec<Word>,
    pub(crate) when: Option<Formula>,
    pub(crate) within: Option<Period>,
    pub(crate) keep: Option<Formula>,
}

impl Complex {
    pub(crate) fn of(composition: Composition, parts: Vec<Word>) -> Self {
        Self { composition, parts, when: None, within: None, keep: None }
    }

    /// Each of these events, in any order.
    #[track_caller]
    pub fn all<'a>(parts: impl IntoIterator<Item = &'a str>) -> Self {
        Self::of(Composition::All, words(parts))
    }

    /// Any one of these events.
    #[track_caller]
    pub fn any<'a>(parts: impl IntoIterator<Item = &'a str>) -> Self {
        Self::of(Composition::Any, words(parts))
    }

    /// Each of these events, in this order.
    #[track_caller]
    pub fn sequence<'a>(parts: impl IntoIterator<Item = &'a str>) -> Self {
        Self::of(Composition::Sequence, words(parts))
    }

    /// What must be true of the parts.
    #[track_caller]
    pub fn when(self, condition: impl Into<Formula>) -> Self {
        Self { when: Some(condition.into()), ..self }
    }

    /// The longest time from the first part to the last.
    #[track_caller]
    pub fn within(self, period: impl Into<Period>) -> Self {
        Self { within: Some(period.into()), ..self }
    }

    /// How many occurrences of each part are remembered. Past that, the oldest is forgotten.
    #[track_caller]
    pub fn keep(self, occurrences: impl Into<Formula>) -> Self {
        Self { keep: Some(occurrences.into()), ..self }
    }
}

/// An event of an agent's own.
#[derive(Clone, Debug)]
pub(crate) enum OwnEvent {
    Primitive(Fields),
    Complex(Box<Complex>),
}

/// The rows of a table.
#[derive(Clone, Debug)]
pub struct Rows(pub(crate) RowSource);

#[derive(Clone, Debug)]
pub(crate) enum RowSource {
    /// Each with the place where it stands, and its cells by name or in the order of the columns.
    Listed(Vec<(Site, Vec<Cell>)>),
    Csv(PathBuf, Site),
}

type Cell = (Option<Word>, Formula);

impl Rows {
    /// Rows that each have a value for every column, in order.
    #[track_caller]
    pub fn of(rows: impl IntoIterator<Item = impl IntoIterator<Item = Value>>) -> Self {
        let site = Site::caller();
        let cell = |value| (None, Formula { written: super::Written::Value(value), site });
        Self(RowSource::Listed(rows.into_iter().map(|row| (site, row.into_iter().map(cell).collect())).collect()))
    }

    /// The rows of a CSV file whose first line names the columns.
    #[track_caller]
    pub fn csv(path: impl Into<PathBuf>) -> Self {
        Self(RowSource::Csv(path.into(), Site::caller()))
    }
}

/// A result that the cases of `rules` are held against.
#[derive(Clone, Debug)]
pub(crate) struct Expectation {
    pub name: Word,
    pub on: Option<Word>,
    pub when: Option<Formula>,
    pub then: Formula,
}
