//! A scenario as declared, before any name is resolved. The file loader fills in the same types.

mod agent;
pub mod closure;
mod formula;
pub mod property;

use defeater_capture::Value;

pub use agent::{Agent, Fsm, Sequence, Transition};
pub(crate) use agent::{Belief, Deed};
pub use formula::{Domain, Formula, Period};
pub(crate) use formula::{Span, Values, Written};
use property::{Intruder, Property};

use crate::diagnostic::{Mistakes, Site, Source, Word};

/// Agents, their messages, and what is asked of them.
///
/// Mistakes are collected rather than returned one by one: [`Scenario::build`] gives them all.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Scenario {
    pub(crate) name: String,
    pub(crate) about: String,
    pub(crate) params: Vec<(Word, Value)>,
    pub(crate) settings: Vec<(String, String)>,
    pub(crate) messages: Vec<(Word, Vec<(Word, Domain)>)>,
    pub(crate) agents: Vec<Agent>,
    pub(crate) properties: Vec<(Word, Property)>,
    pub(crate) intruder: Option<Intruder>,
    pub(crate) until: Option<Period>,
    pub(crate) source: Option<Source>,
    pub(crate) mistakes: Mistakes,
}

impl Scenario {
    /// An empty scenario.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// A line about it, for reports.
    pub fn about(mut self, about: &str) -> Self {
        self.about = about.into();
        self
    }

    /// A named constant, which expressions, ranges and durations can use.
    #[track_caller]
    pub fn param(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.params.push((Word::here(name), value.into()));
        self
    }

    /// Overrides a param, as `--set NAME=VALUE` does.
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.settings.push((name.into(), value.to_string()));
        self
    }

    /// A kind of message with no fields.
    #[track_caller]
    pub fn signal(self, kind: &str) -> Self {
        self.message::<Domain>(kind, [])
    }

    /// A kind of message, with the name and type of each field.
    #[track_caller]
    pub fn message<'a, D: Into<Domain>>(mut self, kind: &str, fields: impl IntoIterator<Item = (&'a str, D)>) -> Self {
        let site = Site::caller();
        let fields = fields.into_iter().map(|(name, domain)| (Word { text: name.into(), site }, domain.into()));
        self.messages.push((Word::here(kind), fields.collect()));
        self
    }

    /// An agent.
    pub fn agent(mut self, agent: Agent) -> Self {
        self.agents.push(agent);
        self
    }

    /// A named property.
    #[track_caller]
    pub fn property(mut self, name: &str, property: Property) -> Self {
        self.properties.push((Word::here(name), property));
        self
    }

    /// The intruder.
    pub fn intruder(mut self, intruder: Intruder) -> Self {
        self.intruder = Some(intruder);
        self
    }

    /// The last instant of a run.
    #[track_caller]
    pub fn until(mut self, until: impl Into<Period>) -> Self {
        self.until = Some(until.into());
        self
    }
}

/// The words of a list, all declared at the caller's line.
#[track_caller]
fn words<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<Word> {
    let site = Site::caller();
    texts.into_iter().map(|text| Word { text: text.into(), site }).collect()
}
