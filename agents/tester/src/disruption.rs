//! The ways of disrupting a decision.

use std::fmt;
use std::rc::Rc;

use defeater_behaviours::Machine;
use defeater_behaviours::expr::Expr;
use defeater_capture::{BeliefId, BeliefKind, DefaultId};
use defeater_runtime::{Cue, Stimulus};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::atlas::{Atlas, CueId, Move, Situation};
use crate::solver::Solved;
use crate::telling::Goal;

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
    /// It makes the sub-behaviour that is entered fail, or crashes a peer.
    Fail,
    /// It holds a message back, when the agents run together.
    Late,
    /// It delivers a message twice, when they do.
    Repeated,
}

impl DisruptionKind {
    /// Those that are done to an agent alone.
    pub(crate) const ALONE: [Self; 4] = [Self::False, Self::Unknown, Self::Conflict, Self::Fail];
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

/// A move, and the default that its disruption is aimed at.
type Planned = (Situation, CueId, Option<DefaultId>);

/// The disruptions that have been worked out so far.
pub struct Disruptor {
    known: FxHashMap<(Planned, DisruptionKind), Rc<[Move]>>,
    /// Whether the agent can go on after a failure.
    pub can_recover: bool,
}

impl Disruptor {
    pub fn new(machine: &Machine) -> Self {
        Self { known: FxHashMap::default(), can_recover: machine.handles_failures() || machine.restarts > 0 }
    }

    /// Every move of `kind` that can stand in for `planned`, a truthful move that fires a default.
    pub fn instead_of(&mut self, atlas: &mut Atlas, planned: &Move, kind: DisruptionKind) -> Solved<Rc<[Move]>> {
        let key = ((planned.from, planned.cue, planned.fired), kind);
        if let Some(moves) = self.known.get(&key) {
            return Ok(moves.clone());
        }
        let moves = match kind {
            DisruptionKind::Fail if planned.fails => Vec::new(),
            DisruptionKind::Fail => atlas.with_failures(planned),
            _ => cues(atlas, planned, kind)?
                .into_iter()
                .collect::<IndexSet<_>>()
                .into_iter()
                .filter_map(|cue| atlas.after(planned.from, cue))
                .collect(),
        };
        Ok(self.known.entry(key).or_insert(moves.into()).clone())
    }
}

fn cues(atlas: &mut Atlas, planned: &Move, kind: DisruptionKind) -> Solved<Vec<Cue>> {
    let (Cue::Give(truth), Some(default)) = (atlas.cue(planned.cue).clone(), planned.fired) else {
        return Ok(Vec::new());
    };
    let (machine, decision) = (atlas.machine, truth.offer.decision);
    let position = || machine.outline[decision].defaults.iter().position(|&it| it == default).expect("it fired there");
    let needed: IndexSet<BeliefId> = machine[default].guards().flat_map(Expr::beliefs).collect();
    let context = atlas.context(planned.from, truth.offer);
    let stimuli = match kind {
        DisruptionKind::False | DisruptionKind::Conflict if machine.is_rule(default) => {
            atlas.teller.lies_about_rule(default, &truth, &context, kind == DisruptionKind::Conflict)
        }
        DisruptionKind::False if machine[default].guards().next().is_none() => Vec::new(),
        DisruptionKind::False => {
            let mut lies = atlas.teller.lies(decision, &context, Goal::Falsify(position()))?;
            lies.extend(atlas.teller.lies(decision, &context, Goal::Gap(position()))?);
            lies.iter_mut().for_each(|lie| restate_facts(atlas, planned.from, &needed, lie));
            lies
        }
        DisruptionKind::Conflict if machine.outline[decision].defaults.len() == 1 => Vec::new(),
        DisruptionKind::Conflict => atlas.teller.lies(decision, &context, Goal::Clash(position()))?,
        DisruptionKind::Fail | DisruptionKind::Late | DisruptionKind::Repeated => Vec::new(),
        DisruptionKind::Unknown => {
            let mut silent = truth.clone();
            silent.told.retain(|(belief, _)| !needed.contains(belief));
            let no_message = truth.message.is_some().then_some(Cue::Withhold(truth.offer));
            return Ok(no_message.into_iter().chain((silent != truth).then_some(Cue::Give(silent))).collect());
        }
    };
    Ok(stimuli.into_iter().map(|lie| Cue::Give(Stimulus { offer: truth.offer, pick: truth.pick, ..lie })).collect())
}

/// Repeats the guard's facts that stay as they were, so that the run shows which condition was turned.
fn restate_facts(atlas: &Atlas, at: Situation, needed: &IndexSet<BeliefId>, lie: &mut Stimulus) {
    let is_fact = |belief: BeliefId| atlas.machine.outline[belief].kind == BeliefKind::Fact;
    let untold: Vec<_> =
        needed.iter().filter(|&&belief| is_fact(belief) && lie.told.iter().all(|(told, _)| *told != belief)).collect();
    lie.told.extend(
        untold.into_iter().filter_map(|&fact| Some((fact, atlas.machine.recall(atlas.sketch(at), 0, fact)?.clone()))),
    );
    lie.told.sort();
}
