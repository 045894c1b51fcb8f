//! An agent as declared: its beliefs, its behaviours, and what happens when it fails.

use defeater_capture::{BeliefKind, Value};

use super::rules::{Complex, Expectation, OwnEvent, Rows, Rules};
use super::{Behaviour, Domain, Fields, Formula, Values};
use crate::diagnostic::Word;

/// An agent, or a family of them: what it believes, and how it behaves.
#[derive(Clone, Debug)]
#[must_use]
pub struct Agent {
    pub(crate) name: Word,
    pub(crate) copies: Option<Formula>,
    pub(crate) dormant: bool,
    pub(crate) beliefs: Vec<Belief>,
    pub(crate) truth: Option<Formula>,
    pub(crate) events: Vec<(Word, OwnEvent)>,
    /// The states that its tables may start in.
    pub(crate) starts: Vec<(Word, Vec<(Word, Rows)>)>,
    pub(crate) expectations: Vec<Expectation>,
    pub(crate) behaviours: Vec<Root>,
    pub(crate) restarts: Option<Formula>,
    /// Whether a failure that is not restarted is escalated, and to whom.
    pub(crate) escalates: Option<Option<Word>>,
}

/// One of an agent's own behaviours. The main one has no name.
#[derive(Clone, Debug)]
pub(crate) struct Root {
    pub name: Option<Word>,
    pub behaviour: Behaviour,
    pub dormant: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Belief {
    pub name: Word,
    pub kind: BeliefKind,
    /// A var without one has the widest type of its first value.
    pub domain: Option<Domain>,
    /// A var without one starts empty, or else unknown.
    pub initial: Option<Formula>,
}

impl Belief {
    #[track_caller]
    pub fn new(name: &str, kind: BeliefKind, domain: Option<Domain>, initial: Option<Formula>) -> Self {
        Self { name: Word::here(name), kind, domain, initial }
    }
}

/// The methods that declare vars, which agents and state machines both have.
macro_rules! var_methods {
    ($list:ident) => {
        /// Something that its own actions set. The first value gives its type.
        #[track_caller]
        pub fn var(mut self, name: &str, initial: impl Into<Value>) -> Self {
            self.$list.push(Belief::new(name, BeliefKind::Var, None, Some(Formula::from(initial.into()))));
            self
        }

        /// A var of a narrower type. A transition that takes it outside fails.
        /// Its first value is a constant expression, so a name is quoted: `"'low'"`.
        #[track_caller]
        pub fn var_in(mut self, name: &str, ty: impl Into<Domain>, initial: impl Into<Formula>) -> Self {
            self.$list.push(Belief::new(name, BeliefKind::Var, Some(ty.into()), Some(initial.into())));
            self
        }

        /// A var that starts empty if it is a set or a map, and otherwise unknown.
        #[track_caller]
        pub fn empty_var(mut self, name: &str, ty: impl Into<Domain>) -> Self {
            self.$list.push(Belief::new(name, BeliefKind::Var, Some(ty.into()), None));
            self
        }
    };
}

pub(super) use var_methods;

impl Agent {
    /// An agent with no beliefs and no behaviour yet.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        Self::named(Word::here(name))
    }

    pub(crate) fn named(name: Word) -> Self {
        Self {
            name,
            copies: None,
            dormant: false,
            beliefs: Vec::new(),
            truth: None,
            events: Vec::new(),
            starts: Vec::new(),
            expectations: Vec::new(),
            behaviours: Vec::new(),
            restarts: None,
            escalates: None,
        }
    }

    /// Makes it a family, `name[0]` to `name[copies - 1]`.
    #[track_caller]
    pub fn copies(self, copies: impl Into<Formula>) -> Self {
        Self { copies: Some(copies.into()), ..self }
    }

    /// It does not run until another agent says `start name`.
    pub fn dormant(self) -> Self {
        Self { dormant: true, ..self }
    }

    /// Something constant in the world, and unknown until the agent is told.
    #[track_caller]
    pub fn fact(mut self, name: &str, ty: impl Into<Domain>) -> Self {
        self.beliefs.push(Belief::new(name, BeliefKind::Fact, Some(ty.into()), None));
        self
    }

    /// Something that is read afresh at each decision.
    #[track_caller]
    pub fn input(mut self, name: &str, ty: impl Into<Domain>) -> Self {
        self.beliefs.push(Belief::new(name, BeliefKind::Input, Some(ty.into()), None));
        self
    }

    /// What is always true of its inputs, such as `"not (cold and alert)"`. Only a lie can say otherwise.
    #[track_caller]
    pub fn truth(self, condition: impl Into<Formula>) -> Self {
        Self { truth: Some(condition.into()), ..self }
    }

    var_methods!(beliefs);

    /// A var that holds rows.
    #[track_caller]
    pub fn table(mut self, name: &str, columns: impl Into<Fields>, rows: Rows) -> Self {
        self.declare_table(Word::here(name), columns.into(), rows);
        self
    }

    pub(crate) fn declare_table(&mut self, name: Word, columns: Fields, rows: Rows) {
        let domain = Some(Domain(Values::Table(Box::new((columns, rows)))));
        self.beliefs.push(Belief { name, kind: BeliefKind::Var, domain, initial: None });
    }

    /// One of the states that its tables may start in: other rows for some of them. A run draws one, and a search tries each.
    #[track_caller]
    pub fn start<'a>(mut self, name: &str, tables: impl IntoIterator<Item = (&'a str, Rows)>) -> Self {
        let name = Word::here(name);
        let tables =
            tables.into_iter().map(|(table, rows)| (Word { text: table.into(), site: name.site }, rows)).collect();
        self.starts.push((name, tables));
        self
    }

    /// An event of its own, which its rules `raise`.
    #[track_caller]
    pub fn event(mut self, name: &str, fields: impl Into<Fields>) -> Self {
        self.events.push((Word::here(name), OwnEvent::Primitive(fields.into())));
        self
    }

    /// An event that is made of others.
    #[track_caller]
    pub fn complex(mut self, name: &str, event: Complex) -> Self {
        self.events.push((Word::here(name), OwnEvent::Complex(Box::new(event))));
        self
    }

    /// A result for the cases of `rules`: where a case begins with `when` true, it ends with `then` not false. With `on`, it
    /// is for the cases of that event, whose fields both can read.
    #[track_caller]
    pub fn expect(mut self, name: &str, on: Option<&str>, when: impl Into<Formula>, then: impl Into<Formula>) -> Self {
        let name = Word::here(name);
        let on = on.map(|event| Word { text: event.into(), site: name.site });
        self.expectations.push(Expectation { name, on, when: Some(when.into()), then: then.into() });
        self
    }

    /// Its rules: its main behaviour, or beside that if it has another.
    pub fn rules(mut self, rules: Rules) -> Self {
        self.behaviours.push(Root { name: None, behaviour: rules.into(), dormant: false });
        self
    }

    /// Its main behaviour, whose states go by their own names.
    pub fn behaviour(mut self, behaviour: impl Into<Behaviour>) -> Self {
        self.behaviours.insert(0, Root { name: None, behaviour: behaviour.into(), dormant: false });
        self
    }

    /// Another behaviour, which runs beside the rest. The action `retire name` ends it.
    #[track_caller]
    pub fn also(mut self, name: &str, behaviour: impl Into<Behaviour>) -> Self {
        self.behaviours.push(Root { name: Some(Word::here(name)), behaviour: behaviour.into(), dormant: false });
        self
    }

    /// Another behaviour, which waits for the action `start name`.
    #[track_caller]
    pub fn later(mut self, name: &str, behaviour: impl Into<Behaviour>) -> Self {
        self.behaviours.push(Root { name: Some(Word::here(name)), behaviour: behaviour.into(), dormant: true });
        self
    }

    /// After a failure that nothing handles, it starts afresh, up to this many times. Otherwise it stops.
    #[track_caller]
    pub fn restarts(self, times: impl Into<Formula>) -> Self {
        Self { restarts: Some(times.into()), ..self }
    }

    /// When it stops for a failure, this agent gets the message `failed` from it.
    #[track_caller]
    pub fn supervisor(self, supervisor: &str) -> Self {
        Self { escalates: Some(Some(Word::here(supervisor))), ..self }
    }

    /// When it stops for a failure, the whole run ends.
    pub fn escalates(self) -> Self {
        Self { escalates: Some(None), ..self }
    }
}
