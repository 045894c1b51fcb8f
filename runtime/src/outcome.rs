//! What is asked of a run, and what comes of it.

use std::time::Duration;

use defeater_capture::{AgentId, Cause, DefaultId, Ending, Label, Observation, StateId, Text, Value, Verdict};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The limits and the seed of a run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RunOptions {
    /// Decides the facts and inputs, and in a simulation the order of events too.
    pub seed: u64,
    /// The last instant of the run.
    pub until: Option<Duration>,
    /// The most steps that the agents may take between them, their starts included.
    pub steps: Option<u64>,
}

/// What a run did, counted. Each message that is not dropped is in one of the three counts of messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// Decisions made.
    pub steps: u64,
    /// Transitions fired, not counting starts.
    pub transitions: u64,
    /// Messages that fired a transition.
    pub delivered: u64,
    /// Messages that passed no guard.
    pub ignored: u64,
    /// Messages that were never taken.
    pub undelivered: u64,
    /// What the network did to messages: its faults and its losses.
    pub faults: u64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.steps += other.steps;
        self.transitions += other.transitions;
        self.delivered += other.delivered;
        self.ignored += other.ignored;
        self.undelivered += other.undelivered;
        self.faults += other.faults;
    }
}

/// How one agent ended a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentOutcome {
    /// Its verdict.
    pub label: Label,
    /// The state that its first behaviour last entered.
    pub state: Option<StateId>,
    /// The innermost states that it is still in.
    pub leaves: SmallVec<[StateId; 2]>,
    /// Why it last failed, even if that was handled.
    pub failure: Option<Text>,
    /// If a limit stopped it in a loop that takes no time, the defaults that go round.
    pub cycle: Box<[DefaultId]>,
    /// Its beliefs, in the order declared; none after a gap.
    pub beliefs: Box<[Value]>,
    /// Whether its node was lost, so that its states are only those in which it was last seen.
    pub has_gap: bool,
}

/// Something that the monitors of a run saw.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    /// When.
    pub time: Duration,
    /// The agent whose step it followed, or else the first that the property names.
    pub agent: AgentId,
    /// The state that this agent had last entered.
    pub state: Option<StateId>,
    /// What they saw.
    pub observation: Observation,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// Why it ended.
    pub ending: Ending,
    /// How long it lasted by its own clock, virtual or real.
    pub time: Duration,
    /// What it did.
    pub tally: Tally,
    /// Its agents, in order.
    pub agents: Vec<AgentOutcome>,
    /// What its monitors saw, in order.
    pub sightings: Vec<Sighting>,
}

impl Outcome {
    /// The worst of its agents' causes.
    pub fn cause(&self) -> Option<Cause> {
        self.agents.iter().filter_map(|agent| agent.label.cause).min()
    }

    /// When the alarm first went off.
    pub fn alarm(&self) -> Option<Duration> {
        self.sightings.iter().find(|sighting| sighting.observation == Observation::Alarm).map(|sighting| sighting.time)
    }

    /// The run's verdict.
    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.cause())
    }
}
