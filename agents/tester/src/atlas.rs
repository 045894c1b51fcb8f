//! The situations that one agent can be in, and the moves between them, charted as they are needed.
//!
//! clingo proposes what to tell. Where that leads is always found by calling the step function.

use std::rc::Rc;

use defeater_behaviours::{Life, Machine, Sketch, Verb};
use defeater_capture::{AgentId, DecisionId, DefaultId, EventKind, Offer, StateId, Text, Trigger, Value};
use defeater_runtime::{Behaviour, Cue, Effect, Output, Stimulus, System};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::solver::Solved;
use crate::telling::{Oracle, Teller};

/// Two conversations at once are enough to see them interfere.
const MOST_CONVERSATIONS: usize = 2;

/// Where an agent is, and what it knows that can still matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Situation(pub u32);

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
    pub undecided: bool,
    /// Whether it ends in a failure that no transition handles.
    pub fails: bool,
    /// Whether it makes a state fail on purpose.
    pub injects: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct Particulars {
    me: AgentId,
    sketch: Sketch,
    /// The nanoseconds that each running timer has left, least first. A flat machine needs none,
    /// since its timers all start together.
    timers: Box<[(u64, Offer)]>,
}

pub struct Atlas<'a> {
    pub machine: &'a Machine,
    pub teller: Teller<'a>,
    pub cues: IndexSet<Cue, FxBuildHasher>,
    /// Where each member of a family that is worth trying begins.
    pub origins: Vec<Situation>,
    /// Whether a move was left out for opening one conversation too many.
    pub is_capped: bool,
    /// Why each decision can fail by accident, where a transition then handles that.
    pub handled: IndexMap<DecisionId, Text>,
    situations: IndexSet<Particulars, FxBuildHasher>,
    moves: Vec<Option<Rc<[Move]>>>,
    other_moves: FxHashMap<(Situation, CueId), Option<Move>>,
    truths: FxHashMap<(DecisionId, Vec<Value>), Rc<[CueId]>>,
    output: Output,
}

impl<'a> Atlas<'a> {
    pub fn new(system: &'a System<Machine>, outline: usize, oracle: &'a mut Oracle, grain: u64) -> Self {
        let machine = &system.behaviours[outline];
        let mut teller = Teller::new(system, outline, oracle, grain);
        let (cues, handled, other_moves, truths, output) = Default::default();
        let origin = |me| Particulars { me, sketch: Sketch::default(), timers: Box::default() };
        let situations: IndexSet<_, _> = teller.members_to_try().into_iter().map(origin).collect();
        let (origins, moves) = ((0..situations.len() as u32).map(Situation).collect(), vec![None; situations.len()]);
        Self {
            machine,
            teller,
            cues,
            origins,
            is_capped: false,
            handled,
            situations,
            moves,
            other_moves,
            truths,
            output,
        }
    }

    /// How many situations have been charted.
    pub fn size(&self) -> usize {
        self.situations.len()
    }

    pub fn me(&self, situation: Situation) -> AgentId {
        self.situations[situation.0 as usize].me
    }

    pub fn sketch(&self, situation: Situation) -> &Sketch {
        &self.situations[situation.0 as usize].sketch
    }

    /// Whether a run may end here and be stable.
    pub fn is_at_rest(&self, situation: Situation) -> bool {
        let sketch = self.sketch(situation);
        sketch.life() != Life::Failed && !sketch.has_pending() && self.machine.busy_leaves(sketch).next().is_none()
    }

    pub fn cue(&self, cue: CueId) -> &Cue {
        &self.cues[cue.0 as usize]
    }

    pub fn intern(&mut self, cue: Cue) -> CueId {
        CueId(self.cues.insert_full(cue).0 as u32)
    }

    pub fn offer(&self, made: &Move) -> Option<Offer> {
        self.cue(made.cue).offer()
    }

    pub fn trigger(&self, made: &Move) -> Option<Trigger> {
        self.offer(made).map(|offer| self.machine.outline[offer.decision].trigger)
    }

    /// The decisions that can come next. Of several timers, only the earliest can.
    pub fn offers(&self, at: Situation) -> Vec<Offer> {
        let Particulars { sketch, timers, .. } = &self.situations[at.0 as usize];
        let mut offers = self.machine.offers(sketch);
        offers.retain(|offer| timers.iter().all(|(left_ns, timer)| timer != offer || *left_ns == timers[0].0));
        offers
    }

    pub fn context(&self, at: Situation, offer: Offer) -> Vec<Value> {
        self.teller.context(offer, self.me(at), self.sketch(at))
    }

    /// The truthful moves: first those that go well, and among them those that tell the least.
    pub fn moves(&mut self, from: Situation) -> Solved<Rc<[Move]>> {
        if let Some(moves) = &self.moves[from.0 as usize] {
            return Ok(moves.clone());
        }
        let (mut moves, mut offers) = (Vec::new(), self.offers(from));
        // The script or the host program may change an input at any time, and rules that rest would see that.
        offers.extend(self.machine.reopenings(self.sketch(from)));
        for &offer in &offers {
            for &cue in self.truths(from, offer)?.iter() {
                self.add_each_choice(from, cue, offer, &mut moves);
            }
        }
        // A message that comes as late as it can may start a timer that ends after another.
        let takes_messages =
            offers.iter().any(|offer| matches!(self.machine.outline[offer.decision].trigger, Trigger::Message(_)));
        if takes_messages && self.situations[from.0 as usize].timers.first().is_some_and(|(left_ns, _)| *left_ns > 0) {
            let wait = self.intern(Cue::Wait);
            moves.extend(self.step(from, wait));
        }
        let known = moves.len();
        moves.retain(|made| self.sketch(made.to).conversations() <= MOST_CONVERSATIONS);
        self.is_capped |= moves.len() < known;
        let told = |cue: CueId| if let Cue::Give(stimulus) = self.cue(cue) { stimulus.told.len() } else { usize::MAX };
        moves.sort_by_key(|made| (made.fails, made.conflict, told(made.cue)));
        Ok(self.moves[from.0 as usize].insert(moves.into()).clone())
    }

    /// What comes of any cue, truthful or not, unless the situation cannot take it.
    pub fn after(&mut self, from: Situation, cue: Cue) -> Option<Move> {
        let cue = self.intern(cue);
        if let Some(made) = self.other_moves.get(&(from, cue)) {
            return *made;
        }
        let made = self.step(from, cue);
        self.other_moves.insert((from, cue), made);
        made
    }

    /// The same move, once for each innermost state that it enters, with that state made to fail.
    pub fn with_failures(&mut self, made: &Move) -> Vec<Move> {
        let Cue::Give(stimulus) = self.cue(made.cue).clone() else { return Vec::new() };
        self.step(made.from, made.cue);
        let entered = self
            .output
            .events
            .iter()
            .filter_map(|event| if let EventKind::Entered(at) = event { Some(at.state) } else { None });
        let leaves: IndexSet<StateId> =
            entered.filter(|&state| self.machine.first_inside(state).next().is_none()).collect();
        leaves
            .into_iter()
            .filter_map(|leaf| self.after(made.from, Cue::Give(Stimulus { fail: Some(leaf), ..stimulus.clone() })))
            .collect()
    }

    fn truths(&mut self, from: Situation, offer: Offer) -> Solved<Rc<[CueId]>> {
        let key = (offer.decision, self.context(from, offer));
        if let Some(cues) = self.truths.get(&key) {
            return Ok(cues.clone());
        }
        let stimuli = self.teller.truths(offer.decision, &key.1)?;
        let cues: IndexSet<_, FxBuildHasher> =
            stimuli.into_iter().map(|stimulus| self.intern(Cue::Give(stimulus))).collect();
        Ok(self.truths.entry(key).or_insert(cues.into_iter().collect()).clone())
    }

    /// Gives a telling to `offer`, once for each way that a free choice can go.
    fn add_each_choice(&mut self, from: Situation, telling: CueId, offer: Offer, moves: &mut Vec<Move>) {
        let (mut pick, mut choices) = (0, 1);
        while pick < choices {
            let cue = match self.cue(telling) {
                Cue::Give(stimulus) if pick > 0 || offer.instance > 0 => {
                    self.intern(Cue::Give(Stimulus { offer, pick, ..stimulus.clone() }))
                }
                _ => telling,
            };
            let Some(made) = self.step(from, cue) else { return };
            moves.push(made);
            self.note_handled_fault(offer.decision, &made);
            (pick, choices) = (pick + 1, self.output.choices);
        }
    }

    fn note_handled_fault(&mut self, decision: DecisionId, made: &Move) {
        let is_meant = |fired: DefaultId| self.machine[fired].actions.iter().any(|action| action.verb == Verb::Fail);
        for event in &self.output.events {
            if let EventKind::Failed(_, reason) = event
                && !made.fails
                && !made.fired.is_some_and(is_meant)
            {
                self.handled.entry(decision).or_insert_with(|| reason.clone());
            }
        }
    }

    fn step(&mut self, from: Situation, cue: CueId) -> Option<Move> {
        let Particulars { me, sketch, timers } = &self.situations[from.0 as usize];
        let mut made =
            Move { from, cue, to: from, fired: None, conflict: false, undecided: false, fails: false, injects: false };
        self.output.clear();
        let (sketch, passed_ns, fired_timer) = match &self.cues[cue.0 as usize] {
            Cue::Withhold(_) => return Some(made),
            Cue::Wait => (sketch.clone(), timers.first()?.0, None),
            Cue::Give(stimulus) => {
                let mut state = self.machine.resume(sketch);
                let stimulus = stimulus.addressed(*me, self.machine, &state);
                if !self.machine.can_take(*me, &state, &stimulus) {
                    return None;
                }
                self.machine.step(*me, &mut state, &stimulus, &mut self.output);
                made.injects = stimulus.fail.is_some();
                let timer = timers.iter().find(|(_, timer)| *timer == stimulus.offer);
                (self.machine.sketch(&state), timer.map_or(0, |(left_ns, _)| *left_ns), Some(stimulus.offer))
            }
        };
        let mut timers: Vec<_> = timers
            .iter()
            .filter(|(_, timer)| Some(*timer) != fired_timer)
            .map(|&(left_ns, timer)| (left_ns - passed_ns, timer))
            .collect();
        for effect in self.output.effects.iter().filter(|_| !self.machine.is_flat()) {
            match effect {
                Effect::StartTimer(timer, after) => timers.push((after.as_nanos() as u64, *timer)),
                Effect::StopTimer(stopped) => timers.retain(|(_, timer)| timer != stopped),
                _ => {}
            }
        }
        timers.sort_unstable();
        let has = |wanted: fn(&EventKind) -> bool| self.output.events.iter().any(wanted);
        (made.conflict, made.undecided) = (
            has(|event| matches!(event, EventKind::Conflicted(..))),
            has(|event| matches!(event, EventKind::Undecided(..))),
        );
        (made.fired, made.fails) = (self.output.fired, matches!(sketch.life(), Life::Failed | Life::New));
        made.to =
            Situation(self.situations.insert_full(Particulars { me: *me, sketch, timers: timers.into() }).0 as u32);
        self.moves.resize(self.situations.len(), None);
        Some(made)
    }
}
