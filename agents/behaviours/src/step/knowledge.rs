//! What an agent is told, and what it assumes.

use defeater_capture::{BeliefKind, DefaultId, EventKind, Value};

use super::Step;
use crate::MachineState;
use crate::expr::{Fault, Place, Truth};

/// How many different assumptions one agent may hold open.
const MOST_ASSUMPTIONS: usize = 65_536;

impl Step<'_> {
    /// Takes in what is told, and reviews the open assumptions if that includes a new fact.
    #[inline(always)]
    pub(super) fn learn(&mut self) {
        if !self.state.readings.is_empty() || !self.stimulus.told.is_empty() {
            self.take_in();
        }
    }

    fn take_in(&mut self) {
        while let Some(input) = self.state.readings.pop() {
            self.state.beliefs[input.index()] = Value::Unknown;
        }
        let mut news = false;
        for (belief, value) in self.stimulus.told.iter().filter(|(_, value)| value.is_known()) {
            let old = std::mem::replace(&mut self.state.beliefs[belief.index()], value.clone());
            let is_fact = self.machine.outline[*belief].kind == BeliefKind::Fact;
            if !is_fact {
                self.state.readings.push(*belief);
            } else if old != *value {
                news = true;
                self.changed.extend(self.machine.watches.then_some(*belief));
            }
            self.emit(|| {
                if is_fact && old.is_known() && old != *value {
                    EventKind::Contradicted(*belief, old, value.clone())
                } else {
                    EventKind::Told(*belief, value.clone())
                }
            });
        }
        if news {
            self.review_assumptions();
        }
    }

    fn review_assumptions(&mut self) {
        let MachineState { beliefs, assumptions, .. } = &mut *self.state;
        assumptions.retain(|(default, frozen)| {
            let code = &self.machine[*default];
            let read = |place: Place| match (code.frozen.iter().position(|frozen| *frozen == place), place) {
                (Some(at), _) => frozen[at].clone(),
                (None, Place::Belief(fact)) => beliefs[fact.index()].clone(),
                (None, _) => Value::Unknown,
            };
            let truth = code.assume.as_ref().map_or(Truth::True, |assume| assume.truth(&read));
            if truth == Truth::False {
                self.output.events.push(EventKind::Defeated(*default));
            }
            !matches!(truth, Truth::True | Truth::False)
        });
    }

    pub(super) fn assume(&mut self, default: DefaultId) -> Result<(), Fault> {
        self.emit(|| EventKind::Assumed(default));
        let facts = &self.machine.outline[default].assumed_facts;
        if facts.iter().all(|fact| self.state.beliefs[fact.index()].is_known()) {
            return Ok(());
        }
        let assumption = (default, self.machine[default].frozen.iter().map(|&place| self.read(place)).collect());
        match self.state.assumptions.binary_search(&assumption) {
            Err(_) if self.state.assumptions.len() >= MOST_ASSUMPTIONS => {
                return Err(Fault(format!("it holds {MOST_ASSUMPTIONS} open assumptions, which is the limit").into()));
            }
            Err(at) => self.state.assumptions.insert(at, assumption),
            Ok(_) => {}
        }
        Ok(())
    }

    /// Goes back to the first beliefs, as an agent does whenever it starts.
    pub(super) fn reset_beliefs(&mut self) {
        self.output.choices = self.machine.starts.len() as u32;
        let pick = self.stimulus.pick.checked_rem(self.output.choices);
        self.output.events.extend(pick.map(EventKind::Chose));
        let tables = pick.map_or(&[][..], |pick| &self.machine.starts[pick as usize].tables);
        for (at, (belief, first)) in self.state.beliefs.iter_mut().zip(&self.machine.initial_beliefs).enumerate() {
            let first = tables.iter().find(|(table, _)| table.index() == at).map_or(first, |(_, rows)| rows);
            match self.machine.outline.beliefs[at].kind {
                BeliefKind::Fact if belief.is_known() => self.output.events.push(EventKind::Forgot(at.into())),
                BeliefKind::Var if first.is_known() => {
                    self.output.events.push(EventKind::Set(at.into(), first.clone()))
                }
                _ => {}
            }
            belief.clone_from(first);
        }
        self.state.readings.clear();
        self.state.assumptions.clear();
    }
}
