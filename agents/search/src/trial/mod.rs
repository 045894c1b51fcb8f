//! Trials: runs of a whole system that a seed and a few disruptions decide.
//!
//! The test agent and the guided search for attacks both make them, vary them, and shrink them.

mod survey;

use std::sync::Arc;

use defeater_behaviours::{CheckedProperty, Machine, Program};
use defeater_capture::{Capture, Event, Meddler, MemorySink, Observation};
use defeater_runtime::{Act, Fate, Harness, Move, Outcome, Passage, Plot, RunOptions, System, simulate};
use serde::{Deserialize, Serialize};

pub use survey::{Liar, RunSurvey, Sending};

use crate::Properties;

/// One thing that is done to a run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Disruption {
    /// How many steps the run has had when it acts.
    pub step: u64,
    /// What is done.
    pub deed: Deed,
}

/// What a disruption does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Deed {
    /// Something to a message, as it is sent.
    Befall(Passage, Meddler, Fate),
    /// Something between steps.
    Act(Act),
}

impl Deed {
    /// Who does it.
    pub fn by(&self) -> Meddler {
        match *self {
            Self::Befall(_, by, _) | Self::Act(Act::Replay(by, _) | Act::Forge(by, _)) => by,
            Self::Act(Act::Falsify(..)) => Meddler::Intruder,
            Self::Act(Act::Crash(_) | Act::Release(_) | Act::Occur(_)) => Meddler::Tester,
        }
    }
}

/// All that decides one run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trial {
    /// How it begins, up to its first disruption.
    pub opening: Option<Arc<Plot>>,
    /// Decides all that is left open.
    pub seed: u64,
    /// In order of their steps.
    pub disruptions: Vec<Disruption>,
    /// After this many steps, it ends at the next pause.
    pub horizon: u64,
}

/// Where trials are run.
#[derive(Clone)]
pub struct Stage {
    /// The agents.
    pub system: Arc<System<Machine>>,
    /// The last instant of each run.
    pub until: Option<std::time::Duration>,
    /// The property, by position, at which each run ends.
    ending_at: Option<usize>,
    properties: Option<Arc<Properties>>,
}

/// A run that has been made.
pub struct Rehearsal {
    /// How it ended.
    pub outcome: Outcome,
    /// All that happened.
    pub events: Vec<Event>,
}

impl Rehearsal {
    /// Whether a property is violated or witnessed in it.
    pub(crate) fn shows(&self, property: &CheckedProperty) -> bool {
        let mut seen = self.outcome.sightings.iter().map(|sighting| &sighting.observation);
        seen.any(
            |seen| matches!(seen, Observation::Violated(name) | Observation::Witnessed(name) if *name == property.name),
        )
    }
}

impl Stage {
    /// A stage for a program, with its properties watched.
    pub fn new(program: &Program) -> Self {
        Self {
            system: program.system.clone(),
            until: program.until,
            ending_at: None,
            properties: Properties::of(program),
        }
    }

    /// A stage whose runs have no last instant, and end when the property at this position, if one is given, is shown.
    pub(crate) fn ending_at(program: &Program, property: Option<usize>) -> Self {
        Self { until: None, ending_at: property, ..Self::new(program) }
    }

    /// Simulates a plot, in at most so many `steps`.
    pub fn perform(&self, plot: Plot, seed: u64, steps: Option<u64>) -> Rehearsal {
        let watch = self
            .properties
            .as_ref()
            .map(|all| self.ending_at.into_iter().fold(all.watch(), |watch, last| watch.ending_at(last)) as _);
        let (harness, sink) =
            (Harness { watch, has_latency: true, plot, ..Harness::default() }, Arc::new(MemorySink::default()));
        let options = RunOptions { seed, until: self.until, steps };
        let outcome = simulate(&self.system, options, harness, &Capture::new(Some(sink.clone())), || false);
        Rehearsal { outcome, events: sink.take() }
    }

    /// Makes a trial.
    pub fn run(&self, trial: &Trial) -> Rehearsal {
        let mut plot = Plot { horizon: Some(trial.horizon), ..trial.opening.as_deref().cloned().unwrap_or_default() };
        if let Some(first) = trial.disruptions.first() {
            let mut turns = plot.moves.iter().enumerate().filter(|(_, (_, made))| matches!(made, Move::Turn(_)));
            plot.moves.truncate(turns.nth(first.step as usize).map_or(usize::MAX, |(at, _)| at));
        }
        for Disruption { step, deed } in &trial.disruptions {
            match deed.clone() {
                Deed::Befall(passage, by, fate) => _ = plot.fates.insert(passage, vec![(by, fate)]),
                Deed::Act(act) => plot.acts.push((*step, act)),
            }
        }
        // A run that never pauses is given as long again.
        self.perform(plot, trial.seed, Some(trial.horizon.saturating_mul(2)))
    }
}

impl Trial {
    /// The same with one more disruption, which takes the place of any other on its message.
    #[must_use]
    pub fn and(&self, disruption: Disruption) -> Self {
        let mut trial = self.clone();
        if let Deed::Befall(passage, ..) = &disruption.deed {
            trial.disruptions.retain(|other| !matches!(&other.deed, Deed::Befall(same, ..) if same == passage));
        }
        trial.disruptions.insert(trial.disruptions.partition_point(|other| other.step <= disruption.step), disruption);
        trial
    }

    /// The same without the disruption at this position.
    #[must_use]
    pub fn without(&self, position: usize) -> Self {
        let mut trial = self.clone();
        trial.disruptions.remove(position);
        trial
    }

    /// Removes disruptions until removing any one more makes it no longer be one that `shows` what is wanted.
    #[must_use]
    pub fn shrunk(mut self, mut shows: impl FnMut(&Self) -> bool) -> Self {
        while let Some(smaller) = (0..self.disruptions.len()).rev().map(|at| self.without(at)).find(&mut shows) {
            self = smaller;
        }
        self
    }
}
