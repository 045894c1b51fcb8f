//! A scenario as declared, before any name is resolved. The file loader fills in the same types.

mod agent;
mod behaviour;
pub mod closure;
pub mod content;
mod formula;
pub mod interference;
mod message;
pub mod property;
pub mod rules;
pub mod task;
mod transition;

use defeater_capture::Value;

pub use agent::Agent;
pub(crate) use agent::{Belief, Root};
pub(crate) use behaviour::Body;
pub use behaviour::{Behaviour, Fsm, Parallel, Sequence};
pub use formula::{Domain, Formula, Period};
pub(crate) use formula::{Span, Values, Written};
use interference::{Intruder, Network};
pub use message::{Fields, Payload};
pub(crate) use message::{Kind, PERFORMATIVES};
use property::Property;
pub(crate) use transition::Deed;
pub use transition::Transition;

use crate::diagnostic::{Mistakes, Site, Source, Word};
use crate::protocols::Protocol;

/// The name under which a chosen start stands among the settings. No param can have it.
pub const CHOSEN_START: &str = "--start";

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
    pub(crate) messages: Vec<Kind>,
    /// The kinds, among the messages, that come from the environment, and how often each does.
    pub(crate) events: Vec<Word>,
    pub(crate) occurrences: Option<Formula>,
    pub(crate) protocols: Vec<Protocol>,
    pub(crate) services: Vec<(Word, Fields)>,
    pub(crate) agents: Vec<Agent>,
    pub(crate) properties: Vec<(Word, Property)>,
    pub(crate) network: Option<Network>,
    pub(crate) intruder: Option<Intruder>,
    pub(crate) until: Option<Period>,
    pub(crate) script: Option<Vec<ScriptEntry>>,
    pub(crate) placement: Vec<Vec<Word>>,
    /// If it may read no file, the path and the text of each CSV file that it has.
    pub(crate) tables: Option<Vec<(String, String)>>,
    pub(crate) source: Option<Source>,
    pub(crate) mistakes: Mistakes,
}

/// One thing that the environment does.
#[derive(Clone, Debug)]
pub(crate) struct ScriptEntry {
    pub at: Period,
    pub to: Word,
    pub tell: Vec<(Word, Formula)>,
    /// A message as an action writes it, such as `ping(n = 1)`.
    pub send: Option<Word>,
}

impl Scenario {
    /// An empty scenario.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// A line about it, for reports.
    pub fn about(self, about: &str) -> Self {
        Self { about: about.into(), ..self }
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

    /// A kind of message.
    #[track_caller]
    pub fn message(mut self, kind: &str, fields: impl Into<Fields>) -> Self {
        self.messages.push(Kind { name: Word::here(kind), performative: None, fields: fields.into() });
        self
    }

    /// A kind of message that is this FIPA performative, such as `"request"`.
    #[track_caller]
    pub fn message_as(mut self, kind: &str, performative: &str, fields: impl Into<Fields>) -> Self {
        self.messages.push(Kind::new(Word::here(kind), performative, fields.into().0));
        self
    }

    /// An event that comes from the environment: as the script says, or else in any order with the others.
    #[track_caller]
    pub fn event(mut self, kind: &str, fields: impl Into<Fields>) -> Self {
        self.events.push(Word::here(kind));
        self.message(kind, fields)
    }

    /// How often each event comes to each agent that listens for it, if there is no script. The default is once.
    #[track_caller]
    pub fn occurrences(self, times: impl Into<Formula>) -> Self {
        Self { occurrences: Some(times.into()), ..self }
    }

    /// Has the agents that have a [start](Agent::start) of this name begin in it, as `--start NAME` does.
    pub fn start(self, name: &str) -> Self {
        self.set(CHOSEN_START, name)
    }

    /// A protocol, which brings its own kinds of message.
    pub fn protocol(mut self, protocol: Protocol) -> Self {
        self.protocols.push(protocol);
        self
    }

    /// A service that agents can register under, with its properties.
    #[track_caller]
    pub fn service(mut self, name: &str, properties: impl Into<Fields>) -> Self {
        self.services.push((Word::here(name), properties.into()));
        self
    }

    /// An agent, or a family.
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

    /// What can go wrong with its links by accident.
    pub fn network(self, network: Network) -> Self {
        Self { network: Some(network), ..self }
    }

    /// The intruder.
    pub fn intruder(self, intruder: Intruder) -> Self {
        Self { intruder: Some(intruder), ..self }
    }

    /// The last instant of a run.
    #[track_caller]
    pub fn until(self, until: impl Into<Period>) -> Self {
        Self { until: Some(until.into()), ..self }
    }

    /// Puts these agents, families or members on the next node of a run that has nodes. The rest are spread evenly.
    #[track_caller]
    pub fn place<'a>(mut self, agents: impl IntoIterator<Item = &'a str>) -> Self {
        self.placement.push(words(agents));
        self
    }

    /// Does [`Scenario::set`] for each name and value, as a program or a trace records them.
    pub fn set_all(self, settings: &[(String, String)]) -> Self {
        settings.iter().fold(self, |scenario, (name, value)| scenario.set(name, value))
    }

    /// It reads no file when it is built. Its CSV files are among these, as [`Program::tables`](crate::Program::tables) has them.
    pub fn sealed(self, tables: Vec<(String, String)>) -> Self {
        Self { tables: Some(tables), ..self }
    }

    /// Adds to the script: from this time on, a fact or an input of an agent or a family has this value.
    #[track_caller]
    pub fn tell_at(mut self, at: impl Into<Period>, agent: &str, belief: &str, value: impl Into<Value>) -> Self {
        let tell = vec![(Word::here(belief), Formula::from(value.into()))];
        self.script.get_or_insert_default().push(ScriptEntry {
            at: at.into(),
            to: Word::here(agent),
            tell,
            send: None,
        });
        self
    }

    /// Adds to the script: at this time, an agent or a family is sent a message such as `"ping(n = 1)"`.
    #[track_caller]
    pub fn send_at(mut self, at: impl Into<Period>, agent: &str, message: &str) -> Self {
        let entry =
            ScriptEntry { at: at.into(), to: Word::here(agent), tell: Vec::new(), send: Some(Word::here(message)) };
        self.script.get_or_insert_default().push(entry);
        self
    }
}

/// The words of a list, all declared at the caller's line.
#[track_caller]
fn words<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<Word> {
    let site = Site::caller();
    texts.into_iter().map(|text| Word { text: text.into(), site }).collect()
}
