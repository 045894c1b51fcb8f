//! The four ways of disrupting a decision.

use std::fmt;
use std::rc::Rc;

use defeater_behaviours::expr::Expr;
use defeater_capture::{BeliefId, DefaultId};
use defeater_runtime::{Cue, Stimulus};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::atlas::{Atlas, CueId, Move, Situation};
use crate::solver::Solved;
use crate::telling::{Goal, value_of};

/// What the test agent does to a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DisruptionKind {
    /// It makes the guard false, lying if it must.
    False,
    /// It withholds what the guard needs, or the message.
    Unknown,
    /// It enables a rival as well.
    Conflict,
    /// It makes the sub-behaviour that is entered fail.
    Fail,
}

impl DisruptionKind {
    pub(crate) const ALL: [Self; 4] = [Self::False, Self::Unknown, Self::Conflict, Self::Fail];
}

impl fmt::Display for DisruptionKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// One disruption in one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Disruption {
    /// The step at which it acts; the start is step 0.
    pub step: usize,
    /// The default that it is aimed at.
    pub default: DefaultId,
    /// What it does.
    pub kind: DisruptionKind,
}

/// The disruptions that have been worked out so far.
#[derive(Default)]
pub struct Disruptor(FxHashMap<(Situation, CueId, DisruptionKind), Rc<[Move]>>);

impl Disruptor {
    /// Every move of `kind` that can stand in for `planned`, a truthful move that fires a default.
    pub fn instead_of(&mut self, atlas: &mut Atlas, planned: &Move, kind: DisruptionKind) -> Solved<Rc<[Move]>> {
        let key = (planned.from, planned.cue, kind);
        if let Some(moves) = self.0.get(&key) {
            return Ok(moves.clone());
        }
        let cues: IndexSet<_> = cues(atlas, planned, kind)?.into_iter().map(|cue| atlas.intern(cue)).collect();
        let moves = cues.into_iter().map(|cue| atlas.after(planned.from, cue)).collect();
        Ok(self.0.entry(key).or_insert(moves).clone())
    }
}

fn cues(atlas: &mut Atlas, planned: &Move, kind: DisruptionKind) -> Solved<Vec<Cue>> {
    let (Cue::Give(truth), Some(default)) = (atlas.cue(planned.cue).clone(), planned.fired) else {
        return Ok(Vec::new());
    };
    let (machine, decision) = (atlas.machine, truth.decision);
    let position =
        machine.outline[decision].defaults.iter().position(|&weighed| weighed == default).expect("it fired there");
    let needed: IndexSet<BeliefId> = machine[default].guards().flat_map(Expr::beliefs).collect();
    let context = atlas.teller.context(decision, atlas.knowledge(planned.from));
    let stimuli = match kind {
        DisruptionKind::False if machine[default].guards().next().is_none() => Vec::new(),
        DisruptionKind::False => {
            let mut lies = atlas.teller.lies(decision, &context, Goal::Falsify(position))?;
            lies.extend(atlas.teller.lies(decision, &context, Goal::Gap(position))?);
            lies.iter_mut().for_each(|lie| restate_facts(atlas, planned.from, &needed, lie));
            lies
        }
        DisruptionKind::Conflict if machine.outline[decision].defaults.len() == 1 => Vec::new(),
        DisruptionKind::Conflict => atlas.teller.lies(decision, &context, Goal::Clash(position))?,
        DisruptionKind::Fail if machine.outline[default].to.is_none() || planned.fails => Vec::new(),
        DisruptionKind::Fail => vec![Stimulus { fail: true, ..truth }],
        DisruptionKind::Unknown => {
            let mut silent = truth.clone();
            silent.told.retain(|(belief, _)| !needed.contains(belief));
            let no_message = truth.message.is_some().then_some(Cue::Withhold(decision));
            return Ok(no_message.into_iter().chain((silent != truth).then_some(Cue::Give(silent))).collect());
        }
    };
    Ok(stimuli.into_iter().map(Cue::Give).collect())
}

/// Repeats the guard's facts that stay as they were, so that the run shows which condition was turned.
fn restate_facts(atlas: &Atlas, at: Situation, needed: &IndexSet<BeliefId>, lie: &mut Stimulus) {
    let is_fact = |belief: BeliefId| atlas.machine.outline[belief].kind == defeater_capture::BeliefKind::Fact;
    let untold: Vec<_> =
        needed.iter().filter(|&&belief| is_fact(belief) && lie.told.iter().all(|(told, _)| *told != belief)).collect();
    lie.told.extend(untold.into_iter().filter_map(|&fact| Some((fact, value_of(atlas.knowledge(at), fact)?.clone()))));
    lie.told.sort();
}
