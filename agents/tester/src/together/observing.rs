//! What the test agent takes from one run of all the agents.

use std::hash::BuildHasher;
use std::sync::Arc;

use defeater_behaviours::Program;
use defeater_capture::{AgentId, Cause, DefaultId, Ending, EventKind, Observation, Schema, StateId, Text};
use defeater_runtime::{Act, Fate};
use defeater_search::{Deed, Disruption, Rehearsal, Stage, Trial};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::DisruptionKind;

/// What went wrong, apart from what led to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Symptom {
    /// An agent of this outline had this cause in this state.
    Verdict(usize, StateId, Cause),
    /// This property failed.
    Violation(Text),
}

impl Symptom {
    pub(super) fn cause(&self) -> Cause {
        if let Self::Verdict(.., cause) = self { *cause } else { Cause::Violated }
    }

    pub(super) fn property(&self) -> Option<Text> {
        if let Self::Violation(property) = self { Some(property.clone()) } else { None }
    }
}

/// The kind that a disruption of agents together is.
pub fn kind_of(disruption: &Disruption) -> DisruptionKind {
    match disruption.deed {
        Deed::Befall(.., Fate::Tamper(_)) | Deed::Act(Act::Forge(..) | Act::Falsify(..)) => DisruptionKind::False,
        Deed::Befall(.., Fate::Drop) => DisruptionKind::Unknown,
        Deed::Befall(.., Fate::Delay(_)) | Deed::Act(Act::Release(_)) => DisruptionKind::Late,
        Deed::Befall(.., Fate::Duplicate) | Deed::Act(Act::Replay(..)) => DisruptionKind::Repeated,
        Deed::Act(Act::Crash(_) | Act::Occur(_)) => DisruptionKind::Fail,
    }
}

#[derive(Serialize, Deserialize)]
pub struct Observed {
    pub cause: Option<Cause>,
    pub agent: AgentId,
    pub ending: Ending,
    pub steps: u64,
    /// The last step that did what no earlier one had.
    pub last_news: u64,
    /// A hash of each thing that it did, and of each that went wrong.
    pub features: Vec<u64>,
    pub fired: Vec<(usize, DefaultId)>,
    /// The properties, by position, that were violated or witnessed.
    pub decided: Vec<usize>,
    pub only_the_crashed_suffer: bool,
    /// Each with its first sufferer, and whether it is only that the run went on.
    symptoms: Vec<(Symptom, (AgentId, StateId), bool)>,
}

/// Makes runs of all the agents.
#[derive(Clone)]
pub struct Observer {
    pub stage: Stage,
    /// The names of the program's properties, in order.
    properties: Arc<[String]>,
}

impl Observer {
    pub fn new(program: &Program) -> Self {
        let properties = program.properties.iter().map(|property| property.name.clone()).collect();
        Self { stage: Stage::new(program), properties }
    }

    pub fn observe_all(&self, trials: &[Trial]) -> Vec<Observed> {
        trials.iter().map(|trial| self.observe(trial)).collect()
    }

    pub fn observe(&self, trial: &Trial) -> Observed {
        Observed::new(&self.stage.system.schema, &self.properties, trial, &self.stage.run(trial))
    }
}

impl Observed {
    fn new(schema: &Schema, properties: &[String], trial: &Trial, Rehearsal { outcome, events }: &Rehearsal) -> Self {
        let (mut features, mut fired) = (FxHashSet::default(), IndexSet::<_, FxBuildHasher>::default());
        let (mut earlier, mut steps, mut last_news, mut last_mover) =
            (vec![DefaultId::START; schema.agents()], 0, 0, AgentId(0));
        for event in events {
            let feature = match event.kind {
                EventKind::Decided(_) => {
                    (steps, last_mover) = (steps + 1, event.agent);
                    continue;
                }
                EventKind::Applied(default) => {
                    fired.insert((schema.outline_of(event.agent), default));
                    [0, default.0, std::mem::replace(&mut earlier[event.agent.index()], default).0]
                }
                EventKind::Ignored(_, ref message) => [1, message.kind.0, earlier[event.agent.index()].0],
                _ => continue,
            };
            if features.insert(FxBuildHasher.hash_one((schema.outline_of(event.agent), feature))) {
                last_news = steps;
            }
        }

        let is_crashed = |agent| trial.disruptions.iter().any(|done| done.deed == Deed::Act(Act::Crash(agent)));
        let never_paused = matches!(outcome.ending, Ending::StepLimit | Ending::Livelock);
        let mut symptoms = Vec::new();
        for (agent, label) in schema.agent_ids().zip(outcome.agents.iter().map(|agent| agent.label)) {
            match (label.cause, label.state.unwrap_or(StateId(0))) {
                (None | Some(Cause::Violated), _) => {}
                (Some(Cause::Failed), _) if is_crashed(agent) => {}
                (Some(Cause::Budget), _)
                    if outcome.ending == Ending::Escalated || (never_paused && agent != last_mover) => {}
                (Some(cause), state) => {
                    let only_went_on = cause == Cause::Budget && outcome.ending != Ending::Livelock;
                    symptoms.push((
                        Symptom::Verdict(schema.outline_of(agent), state, cause),
                        (agent, state),
                        only_went_on,
                    ));
                }
            }
        }
        let mut decided = Vec::new();
        for sighting in &outcome.sightings {
            let (Observation::Violated(name) | Observation::Witnessed(name)) = &sighting.observation else { continue };
            decided.extend(properties.iter().position(|property| property == name.as_str()));
            features.insert(FxBuildHasher.hash_one(name));
            let has_failed = outcome.agents[sighting.agent.index()].label.cause == Some(Cause::Failed);
            if matches!(sighting.observation, Observation::Violated(_)) && !(is_crashed(sighting.agent) && has_failed) {
                symptoms.push((
                    Symptom::Violation(name.clone()),
                    (sighting.agent, sighting.state.unwrap_or(StateId(0))),
                    false,
                ));
            }
        }
        let mut distinct = FxHashSet::default();
        symptoms.retain(|(symptom, ..)| distinct.insert(symptom.clone()));
        features.extend(symptoms.iter().map(|(symptom, ..)| FxBuildHasher.hash_one(symptom)));

        let cause = outcome.cause();
        let agent = outcome.agents.iter().position(|agent| agent.label.cause == cause).unwrap_or(0).into();
        let only_the_crashed_suffer =
            cause == Some(Cause::Failed) && symptoms.iter().all(|(.., only_went_on)| *only_went_on);
        let (features, fired) = (features.into_iter().collect(), fired.into_iter().collect());
        Self {
            cause,
            agent,
            ending: outcome.ending,
            steps,
            last_news,
            features,
            fired,
            decided,
            only_the_crashed_suffer,
            symptoms,
        }
    }

    /// That a run goes on is a symptom only in a system that otherwise `settles`.
    pub fn symptoms(&self, settles: bool) -> impl Iterator<Item = &Symptom> {
        self.symptoms.iter().filter(move |(.., only_went_on)| settles || !only_went_on).map(|(symptom, ..)| symptom)
    }

    pub fn has_symptoms(&self) -> bool {
        self.symptoms(false).next().is_some()
    }

    /// The agent that has a symptom, and its state.
    pub fn sufferer(&self, symptom: &Symptom, settles: bool) -> Option<(AgentId, StateId)> {
        let found =
            self.symptoms.iter().find(|(shown, _, only_went_on)| shown == symptom && (settles || !only_went_on));
        found.map(|(_, sufferer, _)| *sufferer)
    }
}
