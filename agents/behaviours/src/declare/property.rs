//! Properties and the intruder, as declared.

use super::{Formula, Period};
use crate::diagnostic::{Site, Word};
use crate::program::Pattern;

/// One pattern, and at most one scope. It is checked when the scenario is built; no verb watches it yet.
#[derive(Clone, Debug)]
#[must_use]
pub struct Property {
    pub(crate) pattern: Pattern<Formula>,
    pub(crate) within: Option<Period>,
    pub(crate) before: Option<Formula>,
    pub(crate) after: Option<Formula>,
    pub(crate) between: Option<[Formula; 2]>,
    pub(crate) until: Option<Formula>,
}

impl Property {
    pub(crate) fn new(pattern: Pattern<Formula>) -> Self {
        Self { pattern, within: None, before: None, after: None, between: None, until: None }
    }

    /// `predicate` is never true.
    #[track_caller]
    pub fn never(predicate: impl Into<Formula>) -> Self {
        Self::new(Pattern::Never(predicate.into()))
    }

    /// `predicate` is never false.
    #[track_caller]
    pub fn always(predicate: impl Into<Formula>) -> Self {
        Self::new(Pattern::Always(predicate.into()))
    }

    /// Every run comes to `predicate`.
    #[track_caller]
    pub fn eventually(predicate: impl Into<Formula>) -> Self {
        Self::new(Pattern::Eventually(predicate.into()))
    }

    /// Some run comes to `predicate`.
    #[track_caller]
    pub fn possible(predicate: impl Into<Formula>) -> Self {
        Self::new(Pattern::Possible(predicate.into()))
    }

    /// `later` is never true before `earlier` has been.
    #[track_caller]
    pub fn precedes(earlier: impl Into<Formula>, later: impl Into<Formula>) -> Self {
        Self::new(Pattern::Precedes([earlier.into(), later.into()]))
    }

    /// Whenever `cause` is true, `effect` follows.
    #[track_caller]
    pub fn leads_to(cause: impl Into<Formula>, effect: impl Into<Formula>) -> Self {
        Self::new(Pattern::LeadsTo([cause.into(), effect.into()]))
    }

    /// Bounds the time that [`Property::leads_to`] allows.
    #[track_caller]
    pub fn within(self, period: impl Into<Period>) -> Self {
        Self { within: Some(period.into()), ..self }
    }

    /// The scope up to `end`.
    #[track_caller]
    pub fn before(self, end: impl Into<Formula>) -> Self {
        Self { before: Some(end.into()), ..self }
    }

    /// The scope from `start` on.
    #[track_caller]
    pub fn after(self, start: impl Into<Formula>) -> Self {
        Self { after: Some(start.into()), ..self }
    }

    /// The scope from each `start` to the next `end`, if one comes.
    #[track_caller]
    pub fn between(self, start: impl Into<Formula>, end: impl Into<Formula>) -> Self {
        Self { between: Some([start.into(), end.into()]), ..self }
    }

    /// Ends the scope of [`Property::after`] at `end`, or never.
    #[track_caller]
    pub fn until(self, end: impl Into<Formula>) -> Self {
        Self { until: Some(end.into()), ..self }
    }
}

/// What can be done to the messages on a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Lose one.
    Drop,
    /// Deliver one twice.
    Duplicate,
    /// Change one field of one.
    Tamper,
    /// Hold one back.
    Delay,
    /// Send again one that was really sent.
    Replay,
    /// Make one up.
    Forge,
}

impl Operation {
    pub(crate) const NAMED: [(&str, Self); 6] = [
        ("drop", Self::Drop),
        ("duplicate", Self::Duplicate),
        ("tamper", Self::Tamper),
        ("delay", Self::Delay),
        ("replay", Self::Replay),
        ("forge", Self::Forge),
    ];
}

/// Links, what can be done to each, and how many operations there may be in one run.
#[derive(Clone, Debug)]
pub(crate) struct Interference {
    pub budget: Formula,
    pub links: Vec<([Word; 2], Vec<Operation>)>,
}

/// What can go wrong with links by accident. It is checked when the scenario is built; no verb lets it act yet.
#[derive(Clone, Debug)]
#[must_use]
pub struct Network(pub(crate) Interference);

/// A man in the middle. It is checked when the scenario is built; no verb lets it act yet.
#[derive(Clone, Debug)]
#[must_use]
pub struct Intruder(pub(crate) Interference, pub(crate) Option<Formula>);

macro_rules! link_methods {
    () => {
        /// Adds the links from one agent or family to another.
        #[track_caller]
        pub fn link(mut self, from: &str, to: &str, can: &[Operation]) -> Self {
            let site = Site::caller();
            self.0.links.push(([from, to].map(|agent| Word { text: agent.into(), site }), can.into()));
            self
        }

        /// Adds the links in both directions.
        #[track_caller]
        pub fn between(self, one: &str, other: &str, can: &[Operation]) -> Self {
            self.link(one, other, can).link(other, one, can)
        }
    };
}

impl Network {
    /// A network that may have this many faults in one run.
    #[track_caller]
    pub fn new(faults: impl Into<Formula>) -> Self {
        Self(Interference { budget: faults.into(), links: Vec::new() })
    }

    link_methods!();
}

impl Intruder {
    /// An intruder that may do `budget` operations in one run.
    #[track_caller]
    pub fn new(budget: impl Into<Formula>) -> Self {
        Self(Interference { budget: budget.into(), links: Vec::new() }, None)
    }

    link_methods!();

    /// What is true once the system has noticed it.
    #[track_caller]
    pub fn alarm(self, predicate: impl Into<Formula>) -> Self {
        Self(self.0, Some(predicate.into()))
    }
}
