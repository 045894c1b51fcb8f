//! Behaviours as declared. All of them come to state machines, nested and side by side.

use std::sync::Arc;

use defeater_capture::{BeliefKind, Value};

use super::agent::var_methods;
use super::rules::Rules;
use super::task::Task;
use super::{Belief, Domain, Formula, Period, Transition, words};
use crate::diagnostic::{Site, Word};
use crate::protocols::{Initiator, Responder};

/// What an agent does, or what is inside a state: an [`Fsm`], a [`Sequence`], a [`Parallel`] group,
/// [`Rules`], a [`Task`], one side of a protocol, or one of the four shorthands here.
#[derive(Clone, Debug)]
#[must_use]
pub struct Behaviour(pub(crate) Body);

#[derive(Clone, Debug)]
pub(crate) enum Body {
    // These two are shared, so that copying one level does not copy all that is nested in it.
    Fsm(Arc<Fsm>),
    Parallel(Arc<Parallel>),
    Rules(Rules),
    Task(Box<Task>),
    Initiate(Box<Initiator>),
    Respond(Box<Responder>),
}

impl Behaviour {
    /// Fires `action` once and ends, or just ends if its guard does not pass.
    pub fn one_shot(action: Transition) -> Self {
        Self::around(action, Some("done"), |fsm| fsm.finals(["done"]))
    }

    /// Does the same after a delay.
    #[track_caller]
    pub fn waker(after: impl Into<Period>, action: Transition) -> Self {
        Self::one_shot(action.after(after))
    }

    /// Fires `action` each time that its trigger comes and its guard passes. It never ends, and may rest.
    pub fn cyclic(action: Transition) -> Self {
        // A change is also decided on at each entry, so entering again would fire it for ever.
        let to = action.upon.is_none().then_some("waiting");
        Self::around(action, to, |fsm| fsm.idle(["waiting"]))
    }

    /// Does the same at a steady period.
    #[track_caller]
    pub fn ticker(every: impl Into<Period>, action: Transition) -> Self {
        Self::cyclic(action.after(every))
    }

    fn around(mut action: Transition, to: Option<&str>, roles: fn(Fsm) -> Fsm) -> Self {
        let word = |text: &str| Word { text: text.into(), site: action.site };
        (action.from, action.to) = (vec![word("waiting")], to.map(word));
        let is_guarded = action.when.is_some() || action.assume.is_some();
        // A timer is spent even if no guard passes, so without this a ticker would stop for good.
        let needs_skip = is_guarded
            && action.on.is_none()
            && action.upon.is_none()
            && (action.after.is_some() || to == Some("done"));
        let priority = action.priority.saturating_sub(1);
        let skip = Transition {
            name: Some(word("skip")),
            when: None,
            assume: None,
            deeds: Vec::new(),
            priority,
            ..action.clone()
        };
        let fsm = roles(Fsm::starting_in(word("waiting"))).transition(action);
        if needs_skip { fsm.transition(skip.plumbing()) } else { fsm }.into()
    }
}

/// A finite state machine. Naming a state in a transition declares it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Fsm {
    pub(crate) is_sequence: bool,
    pub(crate) is_rules: bool,
    pub(crate) initial: Word,
    pub(crate) states: Option<Vec<Word>>,
    pub(crate) finals: Vec<Word>,
    pub(crate) idle: Vec<Word>,
    pub(crate) transitions: Vec<Transition>,
    pub(crate) inside: Vec<(Word, Behaviour)>,
    pub(crate) vars: Vec<Belief>,
    pub(crate) converses: bool,
    pub(crate) serves: Option<Formula>,
    /// A kind of message that is sent, whenever it ends, to the agent in this var of its own.
    pub(crate) farewell: Option<(Word, &'static str)>,
    /// A kind of message that is sent in each conversation that it was serving, if it is cut short.
    pub(crate) apology: Option<Word>,
}

impl Fsm {
    /// A machine that starts in `initial`.
    #[track_caller]
    pub fn new(initial: &str) -> Self {
        Self::starting_in(Word::here(initial))
    }

    pub(crate) fn starting_in(initial: Word) -> Self {
        let (finals, idle, transitions, inside, vars) = Default::default();
        Self {
            is_sequence: false,
            is_rules: false,
            initial,
            states: None,
            finals,
            idle,
            transitions,
            inside,
            vars,
            converses: false,
            serves: None,
            farewell: None,
            apology: None,
        }
    }

    /// Lists every state, which makes any other name a mistake.
    #[track_caller]
    pub fn states<'a>(mut self, states: impl IntoIterator<Item = &'a str>) -> Self {
        self.states.get_or_insert_default().extend(words(states));
        self
    }

    /// States that end the machine.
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

    /// Makes a state composite. Each time it is entered, `behaviour` starts afresh inside it, and
    /// its transitions with no trigger wait until that has ended.
    #[track_caller]
    pub fn inside(mut self, state: &str, behaviour: impl Into<Behaviour>) -> Self {
        self.inside.push((Word::here(state), behaviour.into()));
        self
    }

    var_methods!(vars);

    /// Each time it starts it opens a new conversation, in which it sends, and to which alone it listens.
    pub fn conversation(self) -> Self {
        Self { converses: true, ..self }
    }

    /// It stays in its initial state, and each message that fires a transition out of that state starts
    /// a copy which serves that message's conversation, with vars of its own. At most this many run at once.
    #[track_caller]
    pub fn serves(self, at_once: impl Into<Formula>) -> Self {
        Self { serves: Some(at_once.into()), ..self }
    }

    /// A var that only a template reads, which is kept out of traces and reports.
    pub(crate) fn hidden_var(mut self, name: &str, ty: Domain) -> Self {
        self.vars.push(Belief::new(name, BeliefKind::Hidden, Some(ty), None));
        self
    }

    /// Has reports point at `site` rather than at the template that made the machine.
    pub(crate) fn written_at(mut self, site: Site) -> Self {
        self.initial.site = site;
        self.transitions.iter_mut().for_each(|transition| transition.site = site);
        let named = self.transitions.iter().flat_map(|transition| transition.from.iter().chain(&transition.to));
        let names: indexmap::IndexSet<_> =
            std::iter::once(&self.initial).chain(named).map(|state| state.text.clone()).collect();
        self.finals.retain(|last| names.contains(&last.text));
        Self { states: Some(names.into_iter().map(|text| Word { text, site }).collect()), ..self }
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

    /// Puts a behaviour inside the latest state. The sequence goes on, or ends, when that has ended.
    pub fn doing(mut self, behaviour: impl Into<Behaviour>) -> Self {
        self.0.inside.push((self.0.finals[0].clone(), behaviour.into()));
        self
    }
}

/// Behaviours side by side. When enough of them have ended, the rest are cancelled.
#[derive(Clone, Debug)]
#[must_use]
pub struct Parallel {
    pub(crate) site: Site,
    /// How many must end; all of them if none is given.
    pub(crate) wait: Option<Formula>,
    pub(crate) branches: Vec<(Word, Behaviour)>,
}

impl Parallel {
    /// A group that ends when all of its branches have.
    #[track_caller]
    pub fn all() -> Self {
        Self { site: Site::caller(), wait: None, branches: Vec::new() }
    }

    /// A group that ends when one has.
    #[track_caller]
    pub fn any() -> Self {
        Self::until(1)
    }

    /// A group that ends when this many have.
    #[track_caller]
    pub fn until(ended: impl Into<Formula>) -> Self {
        Self { wait: Some(ended.into()), ..Self::all() }
    }

    /// A branch.
    #[track_caller]
    pub fn branch(mut self, name: &str, behaviour: impl Into<Behaviour>) -> Self {
        self.branches.push((Word::here(name), behaviour.into()));
        self
    }
}

impl From<Fsm> for Behaviour {
    fn from(fsm: Fsm) -> Self {
        Self(Body::Fsm(Arc::new(fsm)))
    }
}

impl From<Sequence> for Behaviour {
    fn from(sequence: Sequence) -> Self {
        sequence.0.into()
    }
}

impl From<Parallel> for Behaviour {
    fn from(parallel: Parallel) -> Self {
        Self(Body::Parallel(Arc::new(parallel)))
    }
}
