//! Makes the planned runs on the real agents, labels them, and groups what went wrong.

use std::sync::Arc;

use defeater_behaviours::Machine;
use defeater_capture::{AgentId, Capture, Cause, DefaultId, Ending, Event, Label, MemorySink, Recorder, StateId};
use defeater_runtime::{Cue, Output, Solo, System};
use fixedbitset::FixedBitSet;
use indexmap::IndexMap;

use crate::atlas::CueId;
use crate::workers::work_through;
use crate::{AgentPlan, Disruption, DisruptionKind, Plan};

/// Runs that were not stable for one reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The agent.
    pub agent: AgentId,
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
}

/// A plan that has been carried out.
pub struct Campaign {
    /// The plan.
    pub plan: Arc<Plan>,
    /// Worst first.
    pub findings: Vec<Finding>,
    /// How many runs ended in a failure that the test agent had injected. These are not findings.
    pub injected_failures: usize,
    /// For each agent, the defaults that fired in some run.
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
    /// Its steps, beginning with the start.
    pub fn steps(self) -> impl ExactSizeIterator<Item = Step<'a>> {
        self.cues.iter().zip(self.fired).map(move |(cue, &fired)| Step { cue: &self.plan.cues[cue.0 as usize], fired })
    }

    /// Whether the agent did something other than the step function had done in planning,
    /// which takes a closure that is not pure.
    pub fn diverged(self) -> bool {
        self.fired.len() < self.cues.len()
    }

    /// The last disruption that could have led to its cause.
    fn culprit(self) -> Option<&'a Disruption> {
        let could = |disruption: &&Disruption| {
            disruption.kind != DisruptionKind::Fail || self.label.cause == Some(Cause::Failed)
        };
        self.disruptions.iter().rev().filter(could).find(|disruption| (disruption.step as u64) < self.label.step)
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
        let (cues, (ending, disruptions)) =
            plan.scripts.get_index(script as usize).expect("the index lists only scripts");
        Run { id: at + 1, agent: plan.agent, disruptions, label: *label, ending: *ending, plan, cues, fired }
    }

    fn coverage(&self) -> Vec<FixedBitSet> {
        let schema = &self.system.schema;
        let mut covered: Vec<_> =
            schema.agent_ids().map(|agent| FixedBitSet::with_capacity(schema.outline(agent).defaults.len())).collect();
        for run in self.runs() {
            run.fired.iter().flatten().for_each(|default| covered[run.agent.index()].insert(default.index()));
        }
        covered
    }

    fn group(&self) -> (Vec<Finding>, usize) {
        let (mut findings, mut injected) = (IndexMap::<_, Finding>::new(), 0);
        for run in self.runs() {
            let Some(cause) = run.label.cause else { continue };
            let (agent, state, culprit) = (run.agent, run.label.state.unwrap_or(StateId(0)), run.culprit());
            if culprit.is_some_and(|culprit| culprit.kind == DisruptionKind::Fail) {
                injected += 1;
                continue;
            }
            // A disruption that only led the agent to a fault which a nominal run also finds is not behind it.
            let acts_here = |culprit: &&Disruption| {
                let decision = run.plan.cues[run.cues[culprit.step].0 as usize].decision();
                culprit.step as u64 + 1 == run.label.step && self.system.schema.outline(agent)[decision].state == state
            };
            let is_nominal_too = findings.contains_key(&(agent, state, cause, None));
            let behind = culprit.filter(|culprit| !is_nominal_too || acts_here(culprit)).map(|culprit| culprit.kind);
            let finding = findings.entry((agent, state, cause, behind)).or_insert(Finding {
                agent,
                state,
                cause,
                behind,
                run: run.id,
                runs: 0,
            });
            finding.runs += 1;
            let size =
                |run: Run| (behind.is_none() && !run.disruptions.is_empty(), run.cues.len(), run.disruptions.len());
            if size(run) < size(self.run_at(finding.run - 1)) {
                finding.run = run.id;
            }
        }
        let mut findings: Vec<_> = findings.into_values().collect();
        findings.sort_by_key(|finding| (finding.cause, finding.agent, finding.state, finding.behind));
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
    let (cues, (ending, _)) = plan.scripts.get_index(script as usize).expect("the index lists only scripts");
    let mut solo = Solo::new(system, plan.agent, output, recorder);
    let mut fired = Vec::with_capacity(cues.len());
    for cue in cues.iter().map(|cue| &plan.cues[cue.0 as usize]) {
        if !solo.can_take(cue) {
            break;
        }
        fired.push(solo.take(cue));
    }
    Played { label: solo.finish(if fired.len() == cues.len() { *ending } else { Ending::CutOff }), fired: fired.into() }
}
