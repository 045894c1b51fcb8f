//! An agent as declared: its beliefs and its behaviour.

use defeater_capture::{BeliefKind, Value};

use super::{Domain, Formula, Period, words};
use crate::diagnostic::{Site, Word};
use crate::expr::parse::Statement;

/// An agent: what it believes, and how it behaves.
#[derive(Clone, Debug)]
#[must_use]
pub struct Agent {
    pub(crate) name: Word,
    pub(crate) beliefs: Vec<Belief>,
    pub(crate) behaviour: Option<Fsm>,
}

#[derive(Clone, Debug)]
pub(crate) struct Belief {
    pub name: Word,
    pub kind: BeliefKind,
    /// A var without one has the widest type of its first value.
    pub domain: Option<Domain>,
    pub initial: Option<Formula>,
}

impl Agent {
    /// An agent with no beliefs and no behaviour yet.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        Self { name: Word::here(name), beliefs: Vec::new(), behaviour: None }
    }

    /// Something constant in the world, and unknown until the agent is told.
    #[track_caller]
    pub fn fact(self, name: &str, ty: impl Into<Domain>) -> Self {
        self.belief(name, BeliefKind::Fact, Some(ty.into()), None)
    }

    /// Something that is read afresh at each decision.
    #[track_caller]
    pub fn input(self, name: &str, ty: impl Into<Domain>) -> Self {
        self.belief(name, BeliefKind::Input, Some(ty.into()), None)
    }

    /// Something that the agent's own actions set. Its first value gives its type.
    #[track_caller]
    pub fn var(self, name: &str, initial: impl Into<Value>) -> Self {
        self.belief(name, BeliefKind::Var, None, Some(Formula::from(initial.into())))
    }

    /// A var of a narrower type. A transition that takes it outside fails.
    /// Its first value is a constant expression, so a name is quoted: `"'low'"`.
    #[track_caller]
    pub fn var_in(self, name: &str, ty: impl Into<Domain>, initial: impl Into<Formula>) -> Self {
        self.belief(name, BeliefKind::Var, Some(ty.into()), Some(initial.into()))
    }

    /// What it does: an [`Fsm`] or a [`Sequence`].
    pub fn behaviour(mut self, behaviour: impl Into<Fsm>) -> Self {
        self.behaviour = Some(behaviour.into());
        self
    }

    #[track_caller]
    fn belief(mut self, name: &str, kind: BeliefKind, domain: Option<Domain>, initial: Option<Formula>) -> Self {
        self.beliefs.push(Belief { name: Word::here(name), kind, domain, initial });
        self
    }
}

/// A finite state machine. Naming a state in a transition declares it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Fsm {
    pub(crate) is_sequence: bool,
    pub(crate) initial: Word,
    pub(crate) states: Option<Vec<Word>>,
    pub(crate) finals: Vec<Word>,
    pub(crate) idle: Vec<Word>,
    pub(crate) transitions: Vec<Transition>,
}

impl Fsm {
    /// A machine that starts in `initial`.
    #[track_caller]
    pub fn new(initial: &str) -> Self {
        Self::starting_in(Word::here(initial))
    }

    pub(crate) fn starting_in(initial: Word) -> Self {
        Self {
            is_sequence: false,
            initial,
            states: None,
            finals: Vec::new(),
            idle: Vec::new(),
            transitions: Vec::new(),
        }
    }

    /// Lists every state, which makes any other name a mistake.
    #[track_caller]
    pub fn states<'a>(mut self, states: impl IntoIterator<Item = &'a str>) -> Self {
        self.states.get_or_insert_default().extend(words(states));
        self
    }

    /// States that end the agent.
    #[track_caller]
    pub fn finals<'a>(mut self, states: impl IntoIterator<Item = &'a str>) -> Self {
        self.finals.extend(words(states));
        self
    }

    /// States in which the agent may rest.
    #[track_caller]
    pub fn idle<'a>(mut self, states: impl IntoIterator<Item = &'a str>) -> Self {
        self.idle.extend(words(states));
        self
    }

    /// A transition. In a tie, the first one added fires.
    pub fn transition(mut self, transition: Transition) -> Self {
        self.transitions.push(transition);
        self
    }
}

/// A chain of states, of which the last is final.
#[derive(Clone, Debug)]
#[must_use]
pub struct Sequence(Fsm);

impl Sequence {
    /// A sequence that starts in `first`.
    #[track_caller]
    pub fn new(first: &str) -> Self {
        Self::starting_in(Word::here(first))
    }

    pub(crate) fn starting_in(first: Word) -> Self {
        Self(Fsm {
            is_sequence: true,
            states: Some(vec![first.clone()]),
            finals: vec![first.clone()],
            ..Fsm::starting_in(first)
        })
    }

    /// The next state, which has the name of the transition that enters it.
    /// The sequence supplies that transition's `from` and `to`.
    pub fn then(mut self, mut step: Transition) -> Self {
        let name = step.name.clone().expect("only a file can leave a name out, and never of a step");
        step.from = std::mem::replace(&mut self.0.finals, vec![name.clone()]);
        step.to = Some(name.clone());
        self.0.states.get_or_insert_default().push(name);
        Self(self.0.transition(step))
    }
}

impl From<Sequence> for Fsm {
    fn from(sequence: Sequence) -> Self {
        sequence.0
    }
}

/// A transition, which is a default: `when : assume / to`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Transition {
    pub(crate) site: Site,
    pub(crate) name: Option<Word>,
    pub(crate) from: Vec<Word>,
    pub(crate) to: Option<Word>,
    pub(crate) on: Option<Word>,
    pub(crate) after: Option<Period>,
    pub(crate) when: Option<Formula>,
    pub(crate) assume: Option<Formula>,
    pub(crate) priority: i64,
    pub(crate) deeds: Vec<Deed>,
}

/// An action as declared.
#[derive(Clone, Debug)]
pub(crate) enum Deed {
    Written(Word),
    Built(Statement<Formula>),
}

impl Transition {
    /// A transition with no trigger, no guard and no action.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        Self { name: Some(Word::here(name)), ..Self::at(Site::caller()) }
    }

    pub(crate) fn at(site: Site) -> Self {
        let (from, deeds) = (Vec::new(), Vec::new());
        Self { site, name: None, from, to: None, on: None, after: None, when: None, assume: None, priority: 0, deeds }
    }

    /// A state in which it applies. Call it again for more.
    #[track_caller]
    pub fn from(mut self, state: &str) -> Self {
        self.from.push(Word::here(state));
        self
    }

    /// The state that it enters, afresh even if the agent was there. Without one, the agent stays as it is.
    #[track_caller]
    pub fn to(mut self, state: &str) -> Self {
        self.to = Some(Word::here(state));
        self
    }

    /// Waits for a message of this kind.
    #[track_caller]
    pub fn on(mut self, kind: &str) -> Self {
        self.on = Some(Word::here(kind));
        self
    }

    /// Waits until the state has lasted this long.
    #[track_caller]
    pub fn after(mut self, period: impl Into<Period>) -> Self {
        self.after = Some(period.into());
        self
    }

    /// The prerequisite, which must be known to be true.
    #[track_caller]
    pub fn when(mut self, guard: impl Into<Formula>) -> Self {
        self.when = Some(guard.into());
        self
    }

    /// The justification, which passes unless it is known to be false.
    #[track_caller]
    pub fn assume(mut self, guard: impl Into<Formula>) -> Self {
        self.assume = Some(guard.into());
        self
    }

    /// Of the enabled transitions, the one of highest priority fires. The default is 0.
    pub fn priority(mut self, priority: i64) -> Self {
        self.priority = priority;
        self
    }

    /// An action as a file would write it in `do`, such as `"n = n + 1"`.
    #[track_caller]
    pub fn act(mut self, action: &str) -> Self {
        self.deeds.push(Deed::Written(Word::here(action)));
        self
    }

    /// An action that sets a var.
    #[track_caller]
    pub fn set(self, var: &str, value: impl Into<Formula>) -> Self {
        self.does(Statement::Assign(Word::here(var), value.into()))
    }

    /// An action that sends a message, given a value for each field.
    #[track_caller]
    pub fn send<'a>(self, kind: &str, to: &str, fields: impl IntoIterator<Item = (&'a str, Formula)>) -> Self {
        self.does(Statement::Send { kind: Word::here(kind), fields: named(fields), to: Some(Word::here(to)) })
    }

    /// An action that sends a message to the sender of the one being decided on.
    #[track_caller]
    pub fn reply<'a>(self, kind: &str, fields: impl IntoIterator<Item = (&'a str, Formula)>) -> Self {
        self.does(Statement::Send { kind: Word::here(kind), fields: named(fields), to: None })
    }

    /// An action that calls a closure from [`rust`](crate::rust), to see whether it fails.
    pub fn run(self, closure: Formula) -> Self {
        self.does(Statement::Run(closure))
    }

    fn does(mut self, statement: Statement<Formula>) -> Self {
        self.deeds.push(Deed::Built(statement));
        self
    }
}

#[track_caller]
fn named<'a>(fields: impl IntoIterator<Item = (&'a str, Formula)>) -> Vec<(Word, Formula)> {
    let site = Site::caller();
    fields.into_iter().map(|(name, value)| (Word { text: name.into(), site }, value)).collect()
}
