//! The situations that one agent can be in, and the moves between them, charted as they are needed.
//!
//! clingo proposes what to tell. Where that leads is always found by calling the step function.

use std::rc::Rc;

use defeater_behaviours::{Machine, Phase};
use defeater_capture::{AgentId, BeliefId, DecisionId, DefaultId, EventKind, Role, Value};
use defeater_runtime::{Behaviour, Cue, Output, Stimulus};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::solver::Solved;
use crate::telling::{Knowledge, Oracle, Teller};

/// Where an agent is, and what it knows that can still matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Situation(pub u32);

impl Situation {
    /// That of an agent that has not started.
    pub const NEW: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CueId(pub u32);

/// One cue given in one situation, and what comes of it.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub from: Situation,
    pub cue: CueId,
    pub to: Situation,
    pub fired: Option<DefaultId>,
    pub conflict: bool,
    pub fails: bool,
}

type Particulars = (Phase, Box<[(BeliefId, Value)]>);

pub struct Atlas<'a> {
    pub machine: &'a Machine,
    pub teller: Teller<'a>,
    pub cues: IndexSet<Cue, FxBuildHasher>,
    agent: AgentId,
    situations: IndexSet<Particulars, FxBuildHasher>,
    moves: Vec<Option<Rc<[Move]>>>,
    other_moves: FxHashMap<(Situation, CueId), Move>,
    truths: FxHashMap<(DecisionId, Vec<Value>), Rc<[CueId]>>,
    output: Output,
}

impl<'a> Atlas<'a> {
    pub fn new(machine: &'a Machine, agent: AgentId, oracle: &'a mut Oracle, grain: u64) -> Self {
        let (cues, other_moves, truths, output) = Default::default();
        let situations = IndexSet::from_iter([(Phase::New, Box::default())]);
        Self {
            machine,
            teller: Teller::new(machine, agent, oracle, grain),
            cues,
            agent,
            situations,
            moves: vec![None],
            other_moves,
            truths,
            output,
        }
    }

    /// How many situations have been charted.
    pub fn size(&self) -> usize {
        self.situations.len()
    }

    pub fn phase(&self, situation: Situation) -> Phase {
        self.situations[situation.0 as usize].0
    }

    pub fn knowledge(&self, situation: Situation) -> &Knowledge {
        &self.situations[situation.0 as usize].1
    }

    /// Whether a run may end here and be stable.
    pub fn is_at_rest(&self, situation: Situation) -> bool {
        match self.phase(situation) {
            Phase::Waiting(state, _) => self.machine.outline[state].role == Role::Idle,
            phase => phase == Phase::Finished,
        }
    }

    pub fn cue(&self, cue: CueId) -> &Cue {
        &self.cues[cue.0 as usize]
    }

    pub fn intern(&mut self, cue: Cue) -> CueId {
        CueId(self.cues.insert_full(cue).0 as u32)
    }

    /// The truthful moves: first those that go well, and among them those that tell the least.
    pub fn moves(&mut self, from: Situation) -> Solved<Rc<[Move]>> {
        if let Some(moves) = &self.moves[from.0 as usize] {
            return Ok(moves.clone());
        }
        let mut moves = Vec::new();
        for decision in self.machine.offers_in(self.phase(from)) {
            for &cue in self.truths(from, decision)?.iter() {
                moves.push(self.step(from, cue));
            }
        }
        let told = |cue: CueId| if let Cue::Give(stimulus) = self.cue(cue) { stimulus.told.len() } else { 0 };
        moves.sort_by_key(|made| (made.fails, made.conflict, told(made.cue)));
        Ok(self.moves[from.0 as usize].insert(moves.into()).clone())
    }

    /// What comes of any cue that the situation can take, truthful or not.
    pub fn after(&mut self, from: Situation, cue: CueId) -> Move {
        if let Some(made) = self.other_moves.get(&(from, cue)) {
            return *made;
        }
        let made = self.step(from, cue);
        self.other_moves.insert((from, cue), made);
        made
    }

    /// What comes of a decision at which nothing is told.
    pub fn after_silence(&mut self, from: Situation, decision: DecisionId) -> Move {
        let cue = self.intern(Cue::Give(Stimulus::silent(decision)));
        self.after(from, cue)
    }

    fn truths(&mut self, from: Situation, decision: DecisionId) -> Solved<Rc<[CueId]>> {
        let key = (decision, self.teller.context(decision, self.knowledge(from)));
        if let Some(cues) = self.truths.get(&key) {
            return Ok(cues.clone());
        }
        let stimuli = self.teller.truths(decision, &key.1)?;
        let cues: IndexSet<_, FxBuildHasher> =
            stimuli.into_iter().map(|stimulus| self.intern(Cue::Give(stimulus))).collect();
        Ok(self.truths.entry(key).or_insert(cues.into_iter().collect()).clone())
    }

    fn step(&mut self, from: Situation, cue: CueId) -> Move {
        let Cue::Give(stimulus) = &self.cues[cue.0 as usize] else {
            return Move { from, cue, to: from, fired: None, conflict: false, fails: false };
        };
        let mut state = self.machine.resume(self.phase(from), self.knowledge(from));
        self.output.clear();
        self.machine.step(self.agent, &mut state, stimulus, &mut self.output);
        let to = self.situations.insert_full((state.phase(), self.machine.live_knowledge(&state).into())).0;
        self.moves.resize(self.situations.len(), None);
        let conflict = self.output.events.iter().any(|event| matches!(event, EventKind::Conflicted(..)));
        Move {
            from,
            cue,
            to: Situation(to as u32),
            fired: self.output.fired,
            conflict,
            fails: state.phase() == Phase::Failed,
        }
    }
}
