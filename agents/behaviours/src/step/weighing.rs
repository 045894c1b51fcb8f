//! Which default a decision picks.

use defeater_capture::{BeliefKind, DefaultId, EventKind, Offer, Value};
use smallvec::SmallVec;

use super::Step;
use crate::expr::{Expr, Fault, Place, Truth};

/// An enabled default, and whether its justification was unknown.
pub type Enabled = (DefaultId, bool);

pub enum Guard {
    Enabled { assumed: bool },
    Disabled,
    Undecided,
}

/// The first enabled default of the highest priority, and what stood beside it.
#[derive(Default)]
pub struct Weighing {
    pub winner: Option<Enabled>,
    pub tied: SmallVec<[Enabled; 2]>,
    pub undecided: SmallVec<[DefaultId; 4]>,
}

impl Step<'_> {
    #[inline(always)]
    pub(super) fn weigh(&self) -> Result<Weighing, Fault> {
        let outline = &self.machine.outline;
        let mut weighing = Weighing::default();
        for &default in &outline[self.stimulus.offer.decision].defaults {
            let winner = weighing.winner.map(|(winner, _)| &outline[winner]);
            let outranked = winner.is_some_and(|winner| winner.priority > outline[default].priority);
            // An outranked default matters only as a doubt, and only if the agent may stay.
            if outranked && winner.is_some_and(|winner| winner.to.is_some() && !winner.choice) {
                break;
            }
            match (self.guard(default), winner) {
                (Ok(Guard::Undecided), _) => weighing.undecided.push(default),
                _ if outranked => {}
                (Err(fault), _) => return Err(self.blame(default, fault)),
                (Ok(Guard::Enabled { assumed }), None) => weighing.winner = Some((default, assumed)),
                (Ok(Guard::Enabled { assumed }), Some(_)) => weighing.tied.push((default, assumed)),
                (Ok(Guard::Disabled), _) => {}
            }
        }
        Ok(weighing)
    }

    /// Applies the one that the stimulus picks if all are a free choice, and otherwise the first.
    pub(super) fn break_tie(&mut self, first: Enabled, rest: &[Enabled]) -> Enabled {
        let all = || std::iter::once(first).chain(rest.iter().copied());
        if all().all(|(default, _)| self.machine.outline[default].choice) {
            self.output.choices = rest.len() as u32 + 1;
            let pick = self.stimulus.pick % self.output.choices;
            self.emit(|| EventKind::Chose(pick));
            return self.apply(all().nth(pick as usize).unwrap_or(first));
        }
        self.apply(first);
        let rivals = rest.iter().filter(|(rival, _)| self.machine[*rival].effect != self.machine[first.0].effect);
        self.output.events.extend(rivals.map(|(rival, _)| EventKind::Conflicted(first.0, *rival)));
        first
    }

    #[inline(always)]
    pub(super) fn guard(&self, default: DefaultId) -> Result<Guard, Fault> {
        let code = &self.machine[default];
        let when = self.holds(code.when.as_ref());
        if let Ok(Some(false)) = when {
            return Ok(Guard::Disabled);
        }
        match (when, self.holds(code.assume.as_ref())) {
            (_, Ok(Some(false))) => Ok(Guard::Disabled),
            (Ok(None), _) => Ok(Guard::Undecided),
            (when, assume) => when.and(assume).map(|assume| Guard::Enabled { assumed: assume.is_none() }),
        }
    }

    /// Whether a guard is true, if that is known. One that is left out is.
    #[inline(always)]
    fn holds(&self, guard: Option<&Expr>) -> Result<Option<bool>, Fault> {
        let Some(guard) = guard else { return Ok(Some(true)) };
        match self.eval(guard) {
            Ok(Value::Bool(truth)) => Ok(Some(truth)),
            other => other.map(|_| None),
        }
    }

    #[cold]
    pub(super) fn blame(&self, default: DefaultId, Fault(reason): Fault) -> Fault {
        Fault(format!("in the guard of {}, {reason}", self.machine.outline[default].name).into())
    }

    /// Queues a decision that waits for a change, unless nothing that could be told would make it fire.
    pub(super) fn watch(&mut self, offer: Offer) {
        let read = |place| match place {
            Place::Belief(belief) if self.machine.outline[belief].kind != BeliefKind::Input => {
                self.state.belief(offer.instance, belief).clone()
            }
            Place::Me => self.me.into(),
            _ => Value::Unknown,
        };
        let may_fire =
            |default: &DefaultId| self.machine[*default].guards().all(|guard| guard.truth(&read) != Truth::False);
        if self.machine.outline[offer.decision].defaults.iter().any(may_fire)
            && !self.state.control.pending.contains(&offer)
        {
            self.state.control.pending.push(offer);
        }
    }
}
