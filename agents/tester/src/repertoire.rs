//! The planned runs of all the agents alone, by number, so that they can be dealt in batches.

use std::ops::Range;
use std::sync::Arc;

use defeater_capture::{AgentId, Ending};
use defeater_runtime::Cue;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::atlas::CueId;
use crate::errand::Errand;
use crate::player::{Played, Player};
use crate::{AgentPlan, Disruption, Plan};

#[derive(Clone)]
pub struct Repertoire {
    plan: Arc<Plan>,
    /// For each run, its agent's outline and its place among that agent's scripts.
    index: Arc<[(u32, u32)]>,
}

/// The script of one run, where it is kept.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub outline: usize,
    pub agent: AgentId,
    /// The cues that `ids` number.
    pub table: &'a [Cue],
    pub ids: &'a [CueId],
    pub ending: Ending,
    pub disruptions: &'a [Disruption],
}

impl<'a> Entry<'a> {
    pub fn cues(self) -> impl ExactSizeIterator<Item = &'a Cue> {
        self.ids.iter().map(move |cue| &self.table[cue.0 as usize])
    }
}

impl Repertoire {
    pub fn new(plan: Arc<Plan>) -> Self {
        let scripts_of = |agent: &AgentPlan| {
            let outline = agent.outline as u32;
            (0..agent.runs() as u32).map(move |script| (outline, script))
        };
        Self { index: plan.agents.iter().flat_map(scripts_of).collect(), plan }
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn entry(&self, run: usize) -> Entry<'_> {
        let (outline, script) = self.index[run];
        let plan = &self.plan.agents[outline as usize];
        let ((agent, ids), (ending, disruptions)) =
            plan.scripts.get_index(script as usize).expect("the index lists only scripts");
        Entry { outline: plan.outline, agent: *agent, table: &plan.cues, ids, ending: *ending, disruptions }
    }

    pub fn play(&self, player: &Player, batch: Range<usize>) -> Vec<Played> {
        player.play_all(batch.map(|run| self.entry(run)).map(|entry| (entry.agent, entry.cues(), entry.ending)))
    }

    /// A batch with only the cues that it uses, numbered afresh.
    pub fn errand(&self, batch: Range<usize>) -> Errand {
        let mut used = IndexSet::<(usize, usize), FxBuildHasher>::default();
        let renumber = |Entry { outline, agent, ids, ending, .. }: Entry| {
            (agent, ids.iter().map(|cue| used.insert_full((outline, cue.0 as usize)).0).collect(), ending)
        };
        let scripts = batch.map(|run| self.entry(run)).map(renumber).collect();
        let table = used.into_iter().map(|(outline, cue)| self.plan.agents[outline].cues[cue].clone()).collect();
        Errand::Alone(table, scripts)
    }
}
