//! Makes the planned runs on the real agents, labels them, and groups what went wrong.

use std::sync::Arc;

use defeater_behaviours::Program;
use defeater_capture::{AgentId, Cause, DecisionId, DefaultId, Ending, Event, Label, MemorySink, StateId, Text};
use defeater_runtime::Cue;
use fixedbitset::FixedBitSet;
use indexmap::IndexMap;

use crate::atlas::CueId;
use crate::errand::Helpers;
use crate::player::{Played, Player};
use crate::repertoire::{Entry, Repertoire};
use crate::scripts::Script;
use crate::shrinking::shrink;
use crate::solver::Solved;
use crate::workers::Workers;
use crate::{Disruption, DisruptionKind, JointRun, Plan, SolverError, Together};

/// How many runs of an agent alone a worker is dealt at a time.
const BATCH: usize = 512;

/// Runs that were not stable for one reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Where the agent or its family stands among the schema's outlines.
    pub outline: usize,
    /// The agent, in its shortest run.
    pub agent: AgentId,
    /// Where the cause arose.
    pub state: StateId,
    /// What went wrong.
    pub cause: Cause,
    /// The property, if one was violated.
    pub property: Option<Text>,
    /// The kind of disruption behind it; none if truthful information is enough.
    pub behind: Option<DisruptionKind>,
    /// The id of its shortest run.
    pub run: usize,
    /// How many runs show it.
    pub runs: usize,
    /// For each other transition that fails in the same state, a run.
    pub other_failures: Vec<usize>,
}

/// A plan that has been carried out.
pub struct Campaign {
    /// The plan.
    pub plan: Arc<Plan>,
    /// Worst first.
    pub findings: Vec<Finding>,
    /// How many runs ended in a failure that the test agent had injected. These are not findings.
    pub injected_failures: usize,
    /// For each agent or family, the defaults that fired in some run.
    pub covered: Vec<FixedBitSet>,
    /// The runs of the agents together. Their ids follow those of the runs alone.
    pub together: Option<Together>,
    player: Player,
    /// The runs that others were cut down to, each with its cues numbered.
    shrunk: Vec<(Script, Box<[CueId]>)>,
    repertoire: Repertoire,
    results: Vec<Played>,
}

/// One run of one agent alone.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// Its number, from 1.
    pub id: usize,
    /// The agent under test.
    pub agent: AgentId,
    /// What the test agent did to it; nothing in a nominal run.
    pub disruptions: &'a [Disruption],
    /// Its verdict.
    pub label: Label,
    /// How the test agent ended it.
    pub ending: Ending,
    entry: Entry<'a>,
    fired: &'a [Option<DefaultId>],
}

/// One step of a run.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    /// What the test agent did.
    pub cue: &'a Cue,
    /// What fired.
    pub fired: Option<DefaultId>,
}

impl<'a> Run<'a> {
    /// Its steps, beginning with the start. Letting time pass is not one.
    pub fn steps(self) -> impl Iterator<Item = Step<'a>> {
        let steps = self.entry.cues().zip(self.fired).map(|(cue, &fired)| Step { cue, fired });
        steps.filter(|step| *step.cue != Cue::Wait)
    }

    /// Whether the agent did something other than the step function had done in planning,
    /// which takes a closure that is not pure.
    pub fn diverged(self) -> bool {
        self.fired.len() < self.entry.ids.len()
    }

    /// The last disruption that could have led to its cause.
    fn culprit(self) -> Option<&'a Disruption> {
        let is_after = |disruption: &Disruption, step: u64| (disruption.step as u64) < step;
        // What is told at a step has its effect before the state that the step enters can fail.
        let could = |disruption: &&Disruption| match disruption.kind {
            DisruptionKind::Fail if self.label.cause != Some(Cause::Failed) => {
                is_after(disruption, self.label.step.saturating_sub(1))
            }
            _ => is_after(disruption, self.label.step),
        };
        self.disruptions.iter().rev().find(could)
    }

    /// The decision at which its cause arose, and what fired there.
    fn last_step(self) -> Option<(Option<DecisionId>, Option<DefaultId>)> {
        let step = self.steps().nth((self.label.step as usize).checked_sub(1)?)?;
        Some((step.cue.offer().map(|offer| offer.decision), step.fired))
    }
}

impl Campaign {
    /// Makes every run of `plan`, and then runs the agents together, telling `progress` how many runs are done.
    /// With `helpers`, those make the runs.
    pub fn run(
        program: &Program,
        plan: Plan,
        helpers: Option<Arc<dyn Helpers>>,
        mut progress: impl FnMut(usize),
    ) -> Result<Self, SolverError> {
        let (workers, plan) = (Workers::new(plan.limits.workers, helpers, &mut progress), Arc::new(plan));
        let (player, repertoire) = (Player::new(program), Repertoire::new(plan.clone()));
        let (shared, [here, there]) = (player.clone(), [repertoire.clone(), repertoire.clone()]);
        let job = workers.job(move |batch| here.play(&shared, batch), move |batch| there.errand(batch));
        let crashed = || Played {
            label: Label { cause: Some(Cause::Failed), state: None, step: 0 },
            violated: None,
            fired: Box::default(),
        };
        let results = workers
            .work_through(repertoire.len(), BATCH, job)
            .into_iter()
            .map(|played| played.unwrap_or_else(crashed))
            .collect();
        let (findings, injected_failures, covered, together, shrunk) = Default::default();
        let mut campaign =
            Self { plan, findings, injected_failures, covered, together, player, shrunk, repertoire, results };
        campaign.covered = campaign.coverage();
        (campaign.findings, campaign.injected_failures) = campaign.group();
        (0..campaign.findings.len()).try_for_each(|finding| campaign.shrink(finding))?;
        campaign.join(Together::run(
            program,
            campaign.plan.limits,
            &workers,
            &campaign.covered,
            campaign.results.len() + 1,
        ));
        Ok(campaign)
    }

    /// Every run of an agent alone: agent by agent, the nominal ones first.
    pub fn runs(&self) -> impl ExactSizeIterator<Item = Run<'_>> {
        (0..self.results.len()).map(|at| self.run_at(at))
    }

    /// Every run of the agents together, with its id.
    pub fn joint_runs(&self) -> impl Iterator<Item = (usize, &JointRun)> {
        (self.results.len() + 1..).zip(self.together.iter().flat_map(|together| &together.runs))
    }

    /// How many runs there are of both sorts.
    pub fn total(&self) -> usize {
        self.results.len() + self.together.as_ref().map_or(0, |together| together.runs.len())
    }

    /// The run of an agent alone that has this id.
    pub fn find(&self, id: usize) -> Option<Run<'_>> {
        (1..=self.results.len()).contains(&id).then(|| self.run_at(id - 1))
    }

    /// The run of the agents together that has this id.
    pub fn find_joint(&self, id: usize) -> Option<&JointRun> {
        self.together.as_ref()?.runs.get(id.checked_sub(self.results.len() + 1)?)
    }

    /// Makes the run with this id again, and gives all that is captured of it.
    pub fn replay(&self, id: usize) -> Option<Vec<Event>> {
        let Some(run) = self.find(id) else { return Some(self.together.as_ref()?.replay(self.find_joint(id)?).events) };
        let sink = Arc::new(MemorySink::default());
        self.player.play_captured(run.agent, run.entry.cues(), run.ending, Some(sink.clone()));
        Some(sink.take())
    }

    fn run_at(&self, at: usize) -> Run<'_> {
        let entry = match at.checked_sub(self.repertoire.len()) {
            None => self.repertoire.entry(at),
            Some(shrunk) => {
                let (Script { agent, cues, ending, disruptions }, ids) = &self.shrunk[shrunk];
                let outline = self.player.system.schema.outline_of(*agent);
                Entry { outline, agent: *agent, table: cues, ids, ending: *ending, disruptions }
            }
        };
        let (Entry { agent, disruptions, ending, .. }, Played { label, fired, .. }) = (entry, &self.results[at]);
        Run { id: at + 1, agent, disruptions, label: *label, ending, entry, fired }
    }

    /// Gives a finding a run from which no one disruption can be taken.
    fn shrink(&mut self, finding: usize) -> Solved<()> {
        let Finding { outline, run: id, .. } = self.findings[finding];
        let (run, played) = (self.run_at(id - 1), &self.results[id - 1]);
        if run.disruptions.len() < 2 {
            return Ok(());
        }
        let cues = run.entry.cues().cloned().collect();
        let script = Script { agent: run.agent, cues, ending: run.ending, disruptions: run.disruptions.into() };
        let play = |script: &Script| self.player.play_captured(script.agent, script.cues.iter(), script.ending, None);
        let gist = |played: &Played| (played.label.cause, played.label.state, played.violated.clone());
        let plan = &self.plan.agents[outline];
        if let Some(smaller) =
            shrink(&self.player.system, plan, self.plan.limits, &script, |script| gist(&play(script)) == gist(played))?
        {
            self.results.push(play(&smaller));
            let cues = (0..smaller.cues.len() as u32).map(CueId).collect();
            self.shrunk.push((smaller, cues));
            self.findings[finding].run = self.results.len();
        }
        Ok(())
    }

    /// Where both sorts of run show that a disruption leaves an agent stranded, the one that names the real peer tells it.
    fn join(&mut self, (together, findings): (Together, Vec<Finding>)) {
        let identity = |it: &Finding| {
            (it.property.clone(), it.property.is_none().then_some((it.outline, it.state)), it.cause, it.behind)
        };
        for finding in findings {
            match self.findings.iter_mut().find(|known| identity(known) == identity(&finding)) {
                Some(known) if known.cause == Cause::Failed || known.behind.is_none() => known.runs += finding.runs,
                Some(known) => *known = Finding { runs: known.runs + finding.runs, ..finding },
                None => self.findings.push(finding),
            }
        }
        self.findings.sort_by_key(|finding| {
            (finding.cause, finding.property.clone(), finding.outline, finding.state, finding.behind)
        });
        self.covered.iter_mut().zip(&together.covered).for_each(|(covered, more)| covered.union_with(more));
        self.injected_failures += together.injected_failures;
        self.together = (!together.runs.is_empty()).then_some(together);
    }

    fn coverage(&self) -> Vec<FixedBitSet> {
        let schema = &self.player.system.schema;
        let mut covered: Vec<_> =
            schema.outlines.iter().map(|outline| FixedBitSet::with_capacity(outline.defaults.len())).collect();
        for run in self.runs() {
            run.fired.iter().flatten().for_each(|default| covered[run.entry.outline].insert(default.index()));
        }
        covered
    }

    fn group(&self) -> (Vec<Finding>, usize) {
        let (mut findings, mut injected) = (IndexMap::<_, Finding>::new(), 0);
        for run in self.runs() {
            let Some(cause) = run.label.cause else { continue };
            let (outline, state, culprit) = (run.entry.outline, run.label.state.unwrap_or(StateId(0)), run.culprit());
            let is_last = |culprit: &Disruption| culprit.step as u64 + 1 == run.label.step;
            if culprit.is_some_and(|culprit| culprit.kind == DisruptionKind::Fail && is_last(culprit)) {
                injected += 1;
                continue;
            }
            // A disruption that only led the agent to a fault which a nominal run also finds is not behind it.
            let acts_here = |culprit: &Disruption| {
                is_last(culprit)
                    && run
                        .last_step()
                        .and_then(|(decision, _)| decision)
                        .is_some_and(|made| self.player.system.schema.outlines[outline][made].state == state)
            };
            let property = self.results[run.id - 1].violated.clone().filter(|_| cause == Cause::Violated);
            let key = |behind| (outline, property.is_none().then_some(state), cause, property.clone(), behind);
            let is_nominal_too = findings.contains_key(&key(None));
            let behind = culprit.filter(|culprit| !is_nominal_too || acts_here(culprit)).map(|culprit| culprit.kind);
            let first = Finding {
                outline,
                agent: run.agent,
                state,
                cause,
                property: property.clone(),
                behind,
                run: run.id,
                runs: 0,
                other_failures: Vec::new(),
            };
            let finding = findings.entry(key(behind)).or_insert(first);
            finding.runs += 1;
            let size = |run: Run| {
                (
                    behind.is_none() && !run.disruptions.is_empty(),
                    run.disruptions.len() > 1,
                    run.entry.ids.len(),
                    run.disruptions.len(),
                )
            };
            if size(run) < size(self.run_at(finding.run - 1)) {
                (finding.run, finding.agent, finding.state) = (run.id, run.agent, state);
            }
            if cause == Cause::Failed
                && finding.other_failures.iter().all(|&other| self.run_at(other - 1).last_step() != run.last_step())
            {
                finding.other_failures.push(run.id);
            }
        }
        let mut findings: Vec<_> = findings.into_values().collect();
        for Finding { run, other_failures, .. } in &mut findings {
            other_failures.retain(|&other| self.run_at(other - 1).last_step() != self.run_at(*run - 1).last_step());
        }
        (findings, injected)
    }
}
