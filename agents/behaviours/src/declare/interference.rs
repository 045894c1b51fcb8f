//! The network and the intruder, as declared.

use defeater_capture::Operation;

use super::{Formula, Period};
use crate::diagnostic::{Site, Word};

/// One direction of some links, and what is said about them.
#[derive(Clone, Debug)]
pub(crate) struct DeclaredLink {
    pub ends: [Word; 2],
    pub can: Vec<Operation>,
    pub latency: Option<[Period; 2]>,
    pub loss: Option<Formula>,
    pub through: Option<Word>,
}

impl DeclaredLink {
    pub fn new(ends: [Word; 2]) -> Self {
        Self { ends, can: Vec::new(), latency: None, loss: None, through: None }
    }

    #[track_caller]
    fn named(from: &str, to: &str) -> Self {
        let site = Site::caller();
        Self::new([from, to].map(|agent| Word { text: agent.into(), site }))
    }
}

/// An input that can be falsified.
#[derive(Clone, Debug)]
pub(crate) struct DeclaredSensor {
    pub agent: Word,
    pub input: Word,
    pub can: Vec<Operation>,
}

/// What can go wrong with links by accident.
#[derive(Clone, Debug)]
#[must_use]
pub struct Network {
    pub(crate) faults: Formula,
    pub(crate) links: Vec<DeclaredLink>,
}

/// A man in the middle.
#[derive(Clone, Debug)]
#[must_use]
pub struct Intruder {
    pub(crate) budget: Formula,
    pub(crate) links: Vec<DeclaredLink>,
    pub(crate) sensors: Vec<DeclaredSensor>,
    pub(crate) alarm: Option<Formula>,
}

macro_rules! link_methods {
    () => {
        /// Adds the links from one agent or family to another.
        #[track_caller]
        pub fn link(mut self, from: &str, to: &str, can: &[Operation]) -> Self {
            self.links.push(DeclaredLink { can: can.into(), ..DeclaredLink::named(from, to) });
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
        Self { faults: faults.into(), links: Vec::new() }
    }

    link_methods!();

    /// Messages from one agent or family to another take from `least` to `most`, and stay in order.
    #[track_caller]
    pub fn latency(mut self, from: &str, to: &str, least: impl Into<Period>, most: impl Into<Period>) -> Self {
        self.links.push(DeclaredLink { latency: Some([least.into(), most.into()]), ..DeclaredLink::named(from, to) });
        self
    }

    /// Each message from one agent or family to another is lost at this rate, from 0 to 1. Losses are not counted as faults.
    #[track_caller]
    pub fn loss(mut self, from: &str, to: &str, rate: impl Into<Formula>) -> Self {
        self.links.push(DeclaredLink { loss: Some(rate.into()), ..DeclaredLink::named(from, to) });
        self
    }
}

impl Intruder {
    /// An intruder that may do `budget` operations in one run.
    #[track_caller]
    pub fn new(budget: impl Into<Formula>) -> Self {
        Self { budget: budget.into(), links: Vec::new(), sensors: Vec::new(), alarm: None }
    }

    link_methods!();

    /// Messages from one agent or family to another go to `middleman`, which may `forward` them.
    #[track_caller]
    pub fn through(mut self, from: &str, to: &str, middleman: &str) -> Self {
        self.links.push(DeclaredLink { through: Some(Word::here(middleman)), ..DeclaredLink::named(from, to) });
        self
    }

    /// An input of an agent or a family that it can spoof or hijack.
    #[track_caller]
    pub fn sensor(mut self, agent: &str, input: &str, can: &[Operation]) -> Self {
        self.sensors.push(DeclaredSensor { agent: Word::here(agent), input: Word::here(input), can: can.into() });
        self
    }

    /// What is true once the system has noticed it.
    #[track_caller]
    pub fn alarm(self, predicate: impl Into<Formula>) -> Self {
        Self { alarm: Some(predicate.into()), ..self }
    }
}
