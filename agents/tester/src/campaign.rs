//! Makes the planned runs on the real agents, labels them, and groups what went wrong.

use std::sync::Arc;

use defeater_behaviours::Machine;
use defeater_capture::{
    AgentId, Capture, Cause, DecisionId, DefaultId, Ending, Event, Label, MemorySink, Recorder, StateId,
};
use defeater_runtime::{Cue, Output, Solo, System};
use fixedbitset::FixedBitSet;
use indexmap::IndexMap;

use crate::atlas::CueId;
use crate::workers::work_through;
use crate::{AgentPlan, Disruption, DisruptionKind, Plan};

/// Runs that were not stable for one reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Where the agent or its family stands among the schema's outlines.
    pub outline: usize,
    /// Where the cause arose.
    pub state: StateId,
    /// What went wrong.
    pub cause: Cause,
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
    system: Arc<System<Machine>>,
    /// For each run, its agent and its place among that agent's scripts.
    index: Arc<[(u32, u32)]>,
    results: Vec<Played>,
}

struct Played {
    label: Label,
    /// What fired at each step. It is shorter than the script if the agent did not behave as planned.
    fired: Box<[Option<DefaultId>]>,
}

/// One run of a campaign.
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
    plan: &'a AgentPlan,
    cues: &'a [CueId],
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
        let cues = self
            .cues
            .iter()
            .zip(self.fired)
            .map(move |(cue, &fired)| Step { cue: &self.plan.cues[cue.0 as usize], fired });
        cues.filter(|step| *step.cue != Cue::Wait)
    }

    /// Whether the agent did something other than the step function had done in planning,
    /// which takes a closure that is not pure.
    pub fn diverged(self) -> bool {
        self.fired.len() < self.cues.len()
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
    /// Makes every run of `plan`, telling `progress` how many are done. The result does not depend
    /// on how many workers there are.
    pub fn run(system: &Arc<System<Machine>>, plan: Plan, progress: impl FnMut(usize)) -> Self {
        let scripts_of = |(agent, plan): (usize, &AgentPlan)| {
            (0..plan.scripts.len()).map(move |script| (agent as u32, script as u32))
        };
        let index: Arc<[_]> = plan.agents.iter().enumerate().flat_map(scripts_of).collect();
        let plan = Arc::new(plan);
        let job = {
            let (system, plan, index, capture) = (system.clone(), plan.clone(), index.clone(), Capture::new(None));
            move |batch: std::ops::Range<usize>| {
                let (mut output, mut recorder) = (Output::default(), Recorder::new(capture.clone(), 0));
                capture.listen(|| {
                    index[batch].iter().map(|&run| play(&system, &plan, run, &mut output, &mut recorder)).collect()
                })
            }
        };
        let crashed =
            || Played { label: Label { cause: Some(Cause::Failed), state: None, step: 0 }, fired: Box::default() };
        let results = work_through(index.len(), Arc::new(job), progress)
            .into_iter()
            .map(|played| played.unwrap_or_else(crashed))
            .collect();
        let mut campaign = Self {
            plan,
            findings: Vec::new(),
            injected_failures: 0,
            covered: Vec::new(),
            system: system.clone(),
            index,
            results,
        };
        campaign.covered = campaign.coverage();
        (campaign.findings, campaign.injected_failures) = campaign.group();
        campaign
    }

    /// Every run: agent by agent, the nominal ones first.
    pub fn runs(&self) -> impl ExactSizeIterator<Item = Run<'_>> {
        (0..self.results.len()).map(|at| self.run_at(at))
    }

    /// The run with this id.
    pub fn find(&self, id: usize) -> Option<Run<'_>> {
        (1..=self.results.len()).contains(&id).then(|| self.run_at(id - 1))
    }

    /// Makes a run again, and gives all that is captured of it.
    pub fn replay(&self, run: Run) -> Vec<Event> {
        let sink = Arc::new(MemorySink::default());
        let capture = Capture::new(Some(sink.clone()));
        let mut recorder = Recorder::new(capture.clone(), 0);
        capture
            .listen(|| play(&self.system, &self.plan, self.index[run.id - 1], &mut Output::default(), &mut recorder));
        sink.take()
    }

    fn run_at(&self, at: usize) -> Run<'_> {
        let ((agent, script), Played { label, fired }) = (self.index[at], &self.results[at]);
        let plan = &self.plan.agents[agent as usize];
        let ((agent, cues), (ending, disruptions)) =
            plan.scripts.get_index(script as usize).expect("the index lists only scripts");
        Run { id: at + 1, agent: *agent, disruptions, label: *label, ending: *ending, plan, cues, fired }
    }

    fn coverage(&self) -> Vec<FixedBitSet> {
        let schema = &self.system.schema;
        let mut covered: Vec<_> =
            schema.outlines.iter().map(|outline| FixedBitSet::with_capacity(outline.defaults.len())).collect();
        for run in self.runs() {
            run.fired.iter().flatten().for_each(|default| covered[run.plan.outline].insert(default.index()));
        }
        covered
    }

    fn group(&self) -> (Vec<Finding>, usize) {
        let (mut findings, mut injected) = (IndexMap::<_, Finding>::new(), 0);
        for run in self.runs() {
            let Some(cause) = run.label.cause else { continue };
            let (outline, state, culprit) = (run.plan.outline, run.label.state.unwrap_or(StateId(0)), run.culprit());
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
                        .is_some_and(|made| self.system.schema.outlines[outline][made].state == state)
            };
            let is_nominal_too = findings.contains_key(&(outline, state, cause, None));
            let behind = culprit.filter(|culprit| !is_nominal_too || acts_here(culprit)).map(|culprit| culprit.kind);
            let first = Finding { outline, state, cause, behind, run: run.id, runs: 0, other_failures: Vec::new() };
            let finding = findings.entry((outline, state, cause, behind)).or_insert(first);
            finding.runs += 1;
            let size =
                |run: Run| (behind.is_none() && !run.disruptions.is_empty(), run.cues.len(), run.disruptions.len());
            if size(run) < size(self.run_at(finding.run - 1)) {
                finding.run = run.id;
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
        findings.sort_by_key(|finding| (finding.cause, finding.outline, finding.state, finding.behind));
        (findings, injected)
    }
}

fn play(
    system: &System<Machine>,
    plan: &Plan,
    (agent, script): (u32, u32),
    output: &mut Output,
    recorder: &mut Recorder,
) -> Played {
    let plan = &plan.agents[agent as usize];
    let ((agent, cues), (ending, _)) = plan.scripts.get_index(script as usize).expect("the index lists only scripts");
    let mut solo = Solo::new(system, *agent, output, recorder);
    let mut fired = Vec::with_capacity(cues.len());
    fired.extend(cues.iter().map_while(|cue| solo.take(&plan.cues[cue.0 as usize])));
    Played { label: solo.finish(if fired.len() == cues.len() { *ending } else { Ending::CutOff }), fired: fired.into() }
}
