//! The cycle of a rule base: one rule a step, on the same guards and actions as a transition.

use std::sync::Arc;

use defeater_capture::{Activation, BeliefId, BeliefKind, DecisionId, DefaultId, EventKind, Offer, Trigger, Value};
use defeater_runtime::Effect;
use smallvec::SmallVec;

use super::Step;
use super::weighing::Guard;
use crate::expr::{Fault, Place, Truth};
use crate::machine::{Agenda, Machine, Rank, RuleBase};

/// One cycle may have this many occurrences, and this many waiting. Then it is taken never to end.
const MOST_OCCURRENCES: u32 = 100_000;
const MOST_WAITING: usize = 4096;
/// What is kept of a queue that has overflowed, which is enough to see what goes round.
const SAMPLE: usize = 16;

impl Machine {
    /// The agenda of a base that has just begun.
    pub(crate) fn first_agenda(&self, base: usize) -> Agenda {
        let ranks = (0..self.bases[base].rules.len() as Rank).rev();
        Agenda {
            base,
            waiting: ranks.filter(|&rank| self.bases[base].rules[rank as usize].on.is_none()).collect(),
            ..Agenda::default()
        }
    }
}

impl Step<'_> {
    /// Makes a decision of the base at this position.
    pub(super) fn reason(&mut self, number: usize, trigger: Trigger) {
        let (machine, base) = (self.machine, &self.machine.bases[number]);
        let Some(position) = self.state.control.agendas.iter().position(|agenda| agenda.base == number) else { return };
        let mut agendas = std::mem::take(&mut self.state.control.agendas);
        let agenda = &mut agendas[position];
        let fired = match trigger {
            Trigger::Expiry(_) => {
                self.expire(base, agenda);
                Ok(None)
            }
            Trigger::Cycle => self.fire_next(base, agenda),
            _ => self.open_cycle(base, agenda).and_then(|()| self.fire_next(base, agenda)),
        };
        (self.state.control.agendas, self.instance, self.reasoned) = (agendas, 0, Some(number));
        match fired {
            Ok(Some(default)) if machine[default].directs => self.direct_behaviours(&machine[default].actions),
            Ok(_) => {}
            Err(Fault(reason)) => {
                self.emit(|| EventKind::Failed(base.state, reason));
                self.fail(Activation { instance: 0, state: base.state });
            }
        }
    }

    /// The inputs are read now, and stay as they are until the agent rests.
    fn open_cycle(&mut self, base: &RuleBase, agenda: &mut Agenda) -> Result<(), Fault> {
        self.learn();
        self.take_in_changes(base, agenda, 0);
        agenda.is_in_cycle = true;
        agenda.queue.extend(self.stimulus.message.clone().map(Arc::new));
        self.next_occurrence(base, agenda).map(drop)
    }

    fn fire_next(&mut self, base: &RuleBase, agenda: &mut Agenda) -> Result<Option<DefaultId>, Fault> {
        self.occurrence = agenda.current.clone();
        let best = self.best(base, agenda)?;
        if let Some((rank, assumed)) = best {
            let (rule, changes) = (&base.rules[rank as usize], self.changed.len());
            agenda.waiting.pop();
            if rule.on.is_none() {
                match agenda.spent.last() {
                    Some(&worst) if worst > rank => {
                        agenda.spent.insert(agenda.spent.partition_point(|&better| better < rank), rank)
                    }
                    _ => agenda.spent.push(rank),
                }
            }
            self.apply((rule.default, assumed));
            if !agenda.waiting.is_empty() && !rule.assigned.is_empty() {
                self.note_conflicts(base, agenda, rank);
            }
            if assumed {
                self.assume(rule.default)?;
            }
            self.act(base.state, &self.machine[rule.default].actions)?;
            if !self.raised.is_empty() {
                agenda.queue.extend(self.raised.drain(..));
            }
            self.take_in_changes(base, agenda, changes);
        }
        if best.is_some() && self.best(base, agenda)?.is_some() {
            self.state.control.pending.insert(0, base.cycle.into());
        } else {
            self.close_cycle(base, agenda);
        }
        Ok(best.map(|(rank, _)| base.rules[rank as usize].default))
    }

    /// The enabled rule that is to fire next, which is left last on the agenda, and whether its justification is unknown.
    #[inline]
    fn best(&mut self, base: &RuleBase, agenda: &mut Agenda) -> Result<Option<(Rank, bool)>, Fault> {
        loop {
            while let Some(&rank) = agenda.waiting.last() {
                let rule = &base.rules[rank as usize];
                match self.guard(rule.default).map_err(|fault| self.blame(rule.default, fault))? {
                    Guard::Enabled { assumed } => return Ok(Some((rank, assumed))),
                    _ if rule.on.is_some() => agenda.passed_over.push(rank),
                    Guard::Disabled if !rule.reads_told => {}
                    _ => agenda.put_off.push(rank),
                }
                agenda.waiting.pop();
            }
            if !self.next_occurrence(base, agenda)? {
                return Ok(None);
            }
        }
    }

    /// Makes the oldest event that waits the current one, and says whether there was one.
    fn next_occurrence(&mut self, base: &RuleBase, agenda: &mut Agenda) -> Result<bool, Fault> {
        let Some(event) = agenda.queue.pop_front() else { return Ok(false) };
        agenda.passed_over.clear();
        base.triggered_by(event.kind).iter().rev().for_each(|&rank| agenda.offer(rank));
        base.fed_by(event.kind).iter().try_for_each(|&composite| self.compose(base, agenda, composite, &event))?;
        (agenda.current, self.occurrence) = (Some(event.clone()), Some(event));
        agenda.occurrences += 1;
        if agenda.occurrences > MOST_OCCURRENCES || agenda.queue.len() > MOST_WAITING {
            self.output.effects.push(Effect::Overrun);
            agenda.queue.truncate(SAMPLE);
            agenda.occurrences = 0;
        }
        Ok(true)
    }

    /// Puts on the agenda the rules that the changes from this one on may have enabled.
    #[inline]
    fn take_in_changes(&self, base: &RuleBase, agenda: &mut Agenda, first: usize) {
        for &belief in &self.changed[first..] {
            for rank in base.enabled_by(belief, Some(&self.state.beliefs[belief.index()])) {
                if agenda.spent.last().is_none_or(|&worst| worst < rank) || agenda.spent.binary_search(&rank).is_err() {
                    agenda.offer(rank);
                }
            }
            while let Some(at) =
                agenda.passed_over.iter().position(|&rank| base.rules[rank as usize].watched.contains(&belief))
            {
                let rank = agenda.passed_over.swap_remove(at);
                agenda.offer(rank);
            }
        }
    }

    fn close_cycle(&mut self, base: &RuleBase, agenda: &mut Agenda) {
        agenda.waiting.extend(
            agenda.spent.drain(..).chain(agenda.put_off.drain(..)).filter(|&rank| self.may_be_enabled(base, rank)),
        );
        agenda.waiting.sort_unstable_by(|one, other| other.cmp(one));
        agenda.waiting.dedup();
        agenda.passed_over.clear();
        (agenda.current, agenda.is_in_cycle, agenda.occurrences) = (None, false, 0);
    }

    /// Whether some inputs could enable a production rule.
    fn may_be_enabled(&self, base: &RuleBase, rank: Rank) -> bool {
        let read = |place| match place {
            Place::Belief(belief) if self.machine.outline[belief].kind == BeliefKind::Input => Value::Unknown,
            other => self.read(other),
        };
        self.machine[base.rules[rank as usize].default].guards().all(|guard| guard.truth(&read) != Truth::False)
    }

    /// A tie is a conflict if the two rules would give one var different values.
    fn note_conflicts(&mut self, base: &RuleBase, agenda: &Agenda, winner: Rank) {
        let (machine, rule) = (self.machine, &base.rules[winner as usize]);
        let sharers = || rule.assigned.iter().flat_map(|var| &base.assigners[var.index()]).copied();
        let mut rivals: SmallVec<[Rank; 4]> = if sharers().nth(agenda.waiting.len()).is_some() {
            agenda
                .waiting
                .iter()
                .copied()
                .filter(|&rank| base.rules[rank as usize].assigned.iter().any(|var| rule.assigned.contains(var)))
                .collect()
        } else {
            sharers().filter(|rank| agenda.waiting.binary_search_by(|other| rank.cmp(other)).is_ok()).collect()
        };
        rivals.sort_unstable();
        rivals.dedup();
        for rival in rivals.into_iter().map(|rank| &base.rules[rank as usize]) {
            if machine.outline[rival.default].priority == machine.outline[rule.default].priority
                && matches!(self.guard(rival.default), Ok(Guard::Enabled { .. }))
            {
                let shared: SmallVec<[BeliefId; 4]> =
                    rule.assigned.iter().copied().filter(|var| rival.assigned.contains(var)).collect();
                let [own, other] =
                    [rule, rival].map(|it| self.would_give(base.state, &machine[it.default].actions, &shared));
                self.output.events.extend(
                    own.zip(other)
                        .filter(|(own, other)| own != other)
                        .map(|_| EventKind::Conflicted(rule.default, rival.default)),
                );
            }
        }
    }

    /// Has each other base open a cycle, if what has changed may have enabled one of its rules.
    pub(super) fn wake_rules(&mut self) {
        let mut agendas = std::mem::take(&mut self.state.control.agendas);
        for agenda in agendas.iter_mut().filter(|agenda| self.reasoned != Some(agenda.base)) {
            let base = &self.machine.bases[agenda.base];
            self.take_in_changes(base, agenda, 0);
            let enabled = |belief: &BeliefId| base.enabled_by(*belief, Some(&self.state.beliefs[belief.index()]));
            let is_stirred = self.changed.iter().flat_map(enabled).any(|rank| self.may_be_enabled(base, rank));
            let (pending, offer) = (&mut self.state.control.pending, Offer::from(base.entry));
            // News is followed by a decision of its own.
            if is_stirred && self.stimulus.offer.decision != DecisionId::NEWS && !pending.contains(&offer) {
                pending.push(offer);
            }
        }
        self.state.control.agendas = agendas;
    }

    /// Drops all that is remembered of a base whose state is left.
    pub(super) fn end_rules(&mut self, number: usize) {
        for agenda in self.state.control.agendas.extract_if(.., |agenda| agenda.base == number) {
            self.output.effects.extend(agenda.timers(&self.machine.bases[number]).map(Effect::StopTimer));
        }
    }
}
