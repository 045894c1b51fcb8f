//! Tests the real agents together: nominal runs first, then each message and each peer disrupted,
//! and then more runs like those that showed something new.
//!
//! Runs are made a generation at a time, and each generation depends only on the results of those
//! before it. So the campaign is the same for a seed on any number of workers.

mod observing;
mod variation;

use std::sync::Arc;

use defeater_behaviours::{Pattern, Program};
use defeater_capture::{AgentId, Cause, Ending};
use defeater_runtime::Dice;
use defeater_search::{Bounds, Liar, Rehearsal, RunSurvey, Trial, cover};
use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::errand::Errand;
use crate::workers::Workers;
use crate::{DisruptionKind, Finding, Limits};
use observing::{Observed, Symptom};
pub use observing::{Observer, kind_of};

/// A larger system is tested only agent by agent.
pub const MOST_AGENTS: usize = 10_000;
/// The first run may take this many steps, and [`STEPS_PER_AGENT`] more for each agent.
const FIRST_HORIZON: u64 = 20_000;
const STEPS_PER_AGENT: u64 = 20;
/// For each run that is allowed, the campaign may take this many steps.
const STEPS_PER_RUN: u64 = 150;
/// The nominal runs that are drawn before any is planned, and those that a faulty network gets.
const SEEDS: u64 = 8;
const NETWORK_RUNS: usize = 64;
/// The search for nominal runs gets one in so many of [`Limits::situations`].
const SHARE_FOR_COVER: u64 = 10;
/// The runs with one disruption get so many quarters of the budget.
const QUARTERS_IN_TURN: usize = 3;
const GENERATION: usize = 128;
const CHILDREN: usize = 8;
/// The campaign ends after this many generations in a row that show nothing new.
const PATIENCE: usize = 3;

/// One run of all the agents.
pub struct JointRun {
    /// What decides it.
    pub trial: Trial,
    /// Its cause, if it is not stable.
    pub cause: Option<Cause>,
    /// The agent with that cause, or else the first.
    pub agent: AgentId,
}

/// The part of a campaign in which the agents run together.
pub struct Together {
    /// In the order made.
    pub runs: Vec<JointRun>,
    /// For each agent or family, the defaults that fired in a nominal run.
    pub nominally_covered: Vec<FixedBitSet>,
    /// Whether it is sure that no nominal run fires any other.
    pub is_cover_complete: bool,
    /// Whether it ended for want of budget, while it still had things to try.
    pub is_budget_spent: bool,
    /// The properties, by position, that were violated or witnessed in some run.
    pub decided: FixedBitSet,
    pub(crate) covered: Vec<FixedBitSet>,
    pub(crate) injected_failures: usize,
    observer: Observer,
}

struct Director<'a, 'w> {
    program: &'a Program,
    together: Together,
    workers: &'a Workers<'w>,
    dice: Dice,
    runs_left: usize,
    steps_left: u64,
    /// The steps of the longest nominal run, by which the cost of others is judged.
    usual_steps: u64,
    /// Whether every nominal run ended by itself, so that one which does not is a finding.
    settles: bool,
    features: FxHashSet<u64>,
    /// The runs that showed something new.
    corpus: Vec<usize>,
    /// The runs with each symptom, by the kind of their last disruption.
    symptoms: IndexMap<(Symptom, Option<DisruptionKind>), Tally>,
}

/// The runs that have one symptom.
struct Tally {
    count: usize,
    /// The disruptions and the steps of the smallest, and which it is.
    smallest: (usize, u64, usize),
}

impl Together {
    /// `reachable` has the defaults that each agent can fire alone. Findings count their runs from `first_id`.
    pub(crate) fn run(
        program: &Program,
        limits: Limits,
        workers: &Workers,
        reachable: &[FixedBitSet],
        first_id: usize,
    ) -> (Self, Vec<Finding>) {
        let covered: Vec<_> = reachable.iter().map(|defaults| FixedBitSet::with_capacity(defaults.len())).collect();
        let together = Self {
            runs: Vec::new(),
            nominally_covered: covered.clone(),
            is_cover_complete: false,
            is_budget_spent: false,
            decided: FixedBitSet::with_capacity(program.properties.len()),
            covered,
            injected_failures: 0,
            observer: Observer::new(program),
        };
        let agents = program.schema().agents();
        if limits.runs == 0 || agents > MOST_AGENTS || (agents == 1 && program.properties.is_empty()) {
            return (together, Vec::new());
        }
        let mut director = Director {
            program,
            together,
            workers,
            dice: Dice::new(limits.seed),
            runs_left: limits.runs,
            steps_left: STEPS_PER_RUN.saturating_mul(limits.runs as u64),
            usual_steps: 1,
            settles: true,
            features: FxHashSet::default(),
            corpus: Vec::new(),
            symptoms: IndexMap::new(),
        };
        director.nominal(limits, reachable);
        let liar = Liar::new(program);
        director.in_turn(&liar);
        director.adapt(&liar);
        let findings = director.findings(first_id);
        (director.together, findings)
    }

    /// Makes one of its runs again.
    pub(crate) fn replay(&self, run: &JointRun) -> Rehearsal {
        self.observer.stage.run(&run.trial)
    }
}

impl Director<'_, '_> {
    fn nominal(&mut self, limits: Limits, reachable: &[FixedBitSet]) {
        let (agents, properties) = (self.program.schema().agents() as u64, &self.program.properties);
        let first = Trial { seed: limits.seed, horizon: FIRST_HORIZON + STEPS_PER_AGENT * agents, ..Trial::default() };
        let Some(seen) = self.make(vec![first.clone()]).pop() else { return };
        // A system that goes on for ever is given twice as long as it took to show all that it did.
        let needed = if seen.steps >= first.horizon { seen.last_news } else { seen.steps };
        let horizon = first.horizon.min(2 * needed + 200 + STEPS_PER_AGENT * agents);
        let seeded =
            (1..SEEDS).map(|_| Trial { seed: self.dice.up_to(u64::MAX), horizon, ..Trial::default() }).collect();
        self.together.runs[0].trial.horizon = if seen.has_symptoms() { first.horizon } else { horizon };
        self.usual_steps = seen.steps.clamp(1, 2 * horizon);
        self.make(seeded);

        let missing = |(reachable, covered): (&FixedBitSet, &FixedBitSet)| reachable.difference(covered).collect();
        let wanted = reachable.iter().zip(&self.together.covered).map(missing).collect();
        let can_show = |&at: &usize| !matches!(properties[at].pattern, Pattern::Eventually(_) | Pattern::LeadsTo(_));
        let silent = self.together.decided.zeroes().filter(can_show).collect();
        let bounds =
            Bounds { states: limits.situations as u64 / SHARE_FOR_COVER, bytes: 64 << 20, ..Bounds::default() };
        let (plots, is_complete) = cover(self.program, wanted, silent, &bounds);
        for plot in plots {
            let horizon = horizon + plot.moves.len() as u64;
            let trial = Trial { opening: Some(Arc::new(plot)), seed: limits.seed, horizon, disruptions: Vec::new() };
            let seen = self.together.observer.observe(&trial);
            if seen.features.iter().any(|feature| !self.features.contains(feature)) {
                self.take(trial, &seen);
            }
        }
        (self.together.nominally_covered, self.together.is_cover_complete) =
            (self.together.covered.clone(), is_complete);
    }

    /// One disruption at a time, in each nominal run that showed something new; then the network's own faults.
    fn in_turn(&mut self, liar: &Liar) {
        let nominal: Vec<_> = self.corpus.iter().map(|&run| self.surveyed(run)).collect();
        let room = self.room() * QUARTERS_IN_TURN / 4;
        let (singles, is_all) = variation::singles(self.program, liar, &nominal, room);
        self.together.is_budget_spent = !is_all;
        singles.chunks(4 * GENERATION).for_each(|generation| _ = self.make(generation.into()));
        let runs = if self.program.system.network.is_faulty() { NETWORK_RUNS.min(self.room() / 2) } else { 0 };
        let faulty = nominal
            .iter()
            .cycle()
            .take(runs)
            .map(|base| variation::with_faults(self.program, liar, base, &mut self.dice))
            .collect();
        self.make(faulty);
    }

    /// More disruptions and other orders, for the runs that have lately shown something new.
    fn adapt(&mut self, liar: &Liar) {
        let mut barren = 0;
        while barren < PATIENCE && self.room() > 0 {
            let (known, mut children) = (self.corpus.len(), Vec::new());
            for _ in 0..GENERATION.min(self.room()).div_ceil(CHILDREN) {
                let recent = self.dice.up_to(known as u64 - 1).max(self.dice.up_to(known as u64 - 1));
                let parent = self.surveyed(self.corpus[recent as usize]);
                children.extend((0..CHILDREN).map(|_| variation::child(self.program, liar, &parent, &mut self.dice)));
            }
            self.make(children);
            barren = if self.corpus.len() == known { barren + 1 } else { 0 };
        }
        self.together.is_budget_spent |= barren < PATIENCE;
    }

    /// How many more runs the budget is likely to allow.
    fn room(&self) -> usize {
        if self.corpus.is_empty() { 0 } else { self.runs_left.min((self.steps_left / self.usual_steps) as usize) }
    }

    fn surveyed(&self, run: usize) -> (Trial, RunSurvey) {
        let trial = self.together.runs[run].trial.clone();
        let survey = RunSurvey::of(&self.program.system, &self.together.observer.stage.run(&trial).events);
        (trial, survey)
    }

    /// Makes as many of `trials` as the budget allows, and gives what was seen in each.
    fn make(&mut self, mut trials: Vec<Trial>) -> Vec<Observed> {
        trials.truncate(if self.together.runs.is_empty() { 1 } else { self.room() });
        let (trials, observer) = (Arc::new(trials), self.together.observer.clone());
        let batch = (4096 / self.usual_steps as usize).clamp(1, 64);
        let [here, there] = [trials.clone(), trials.clone()];
        let job = self
            .workers
            .job(move |batch| observer.observe_all(&here[batch]), move |batch| Errand::Together(there[batch].into()));
        let results = self.workers.work_through(trials.len(), batch, job);
        let made = trials.iter().zip(results).filter_map(|(trial, seen)| Some((trial, seen?)));
        made.map(|(trial, seen)| {
            self.take(trial.clone(), &seen);
            seen
        })
        .collect()
    }

    fn take(&mut self, trial: Trial, seen: &Observed) -> usize {
        let (run, known) = (self.together.runs.len(), self.features.len());
        (self.runs_left, self.steps_left) =
            (self.runs_left.saturating_sub(1), self.steps_left.saturating_sub(seen.steps));
        self.settles &= !trial.disruptions.is_empty() || seen.ending == Ending::Quiet;
        self.features.extend(&seen.features);
        self.corpus.extend((self.features.len() > known).then_some(run));
        seen.fired.iter().for_each(|&(outline, default)| self.together.covered[outline].insert(default.index()));
        self.together.decided.extend(seen.decided.iter().copied());
        self.together.injected_failures += usize::from(seen.only_the_crashed_suffer);
        let (kind, this) = (trial.disruptions.last().map(kind_of), (trial.disruptions.len(), seen.steps, run));
        for symptom in seen.symptoms(self.settles) {
            let tally = self.symptoms.entry((symptom.clone(), kind)).or_insert(Tally { count: 0, smallest: this });
            *tally = Tally { count: tally.count + 1, smallest: tally.smallest.min(this) };
        }
        self.together.runs.push(JointRun { trial, cause: seen.cause, agent: seen.agent });
        run
    }

    /// Shrinks the smallest run of each symptom. What is left of its disruptions says what is behind it.
    fn findings(&mut self, first_id: usize) -> Vec<Finding> {
        let mut raw: Vec<_> = std::mem::take(&mut self.symptoms).into_iter().collect();
        raw.sort_by_key(|(_, tally)| tally.smallest);
        let mut findings = IndexMap::<(Symptom, Option<DisruptionKind>), Finding>::new();
        for ((symptom, _), Tally { count: runs, smallest: (.., mut run) }) in raw {
            let see = |trial: &Trial| self.together.observer.observe(trial);
            let shows = |trial: &Trial| see(trial).symptoms(self.settles).any(|shown| *shown == symptom);
            if let Some(nominal) = findings.get_mut(&(symptom.clone(), None)) {
                nominal.runs += runs;
                continue;
            }
            let trial = self.together.runs[run].trial.clone().shrunk(shows);
            let (seen, behind) = (see(&trial), trial.disruptions.last().map(kind_of));
            let Some((agent, state)) = seen.sufferer(&symptom, self.settles) else { continue };
            if let Some(known) = findings.get_mut(&(symptom.clone(), behind)) {
                known.runs += runs;
                continue;
            }
            if trial.disruptions.len() < self.together.runs[run].trial.disruptions.len() {
                run = self.take(trial, &seen);
            }
            let (outline, cause, property) =
                (self.program.schema().outline_of(agent), symptom.cause(), symptom.property());
            findings.insert(
                (symptom, behind),
                Finding {
                    outline,
                    agent,
                    state,
                    cause,
                    property,
                    behind,
                    run: first_id + run,
                    runs,
                    other_failures: Vec::new(),
                },
            );
        }
        findings.into_values().collect()
    }
}
