//! The environment: what is true for each agent, and how it comes to hear of it.

use std::collections::VecDeque;

use defeater_capture::{BeliefId, BeliefKind, DecisionId, MessageId, Offer, Undelivered, Value};
use rustc_hash::FxHashMap;

use super::{Container, Resident};
use crate::timers::{Alarm, nanoseconds};
use crate::{Behaviour, Command, Stimulus, Told};

pub struct World {
    /// Whether the script or the host program says what is true. If not, the seed does.
    is_scripted: bool,
    values: FxHashMap<(usize, BeliefId), Value>,
    /// By slot, what each agent has yet to hear, and then to decide again.
    news: FxHashMap<usize, VecDeque<News>>,
}

enum News {
    Told(Told),
    Reconsider(Offer),
}

impl World {
    pub fn new(is_scripted: bool) -> Self {
        Self { is_scripted, values: FxHashMap::default(), news: FxHashMap::default() }
    }

    #[inline]
    pub fn has_news(&self, slot: usize) -> bool {
        !self.news.is_empty() && self.news.contains_key(&slot)
    }
}

impl<B: Behaviour> Container<B> {
    /// Sets an alarm for each entry of the script that is for this container. What is true from the
    /// first instant is so before any agent starts.
    pub(super) fn schedule_script(&mut self, number: usize) {
        let system = self.system.clone();
        for (entry, (at, command)) in system.script.iter().flatten().enumerate() {
            if self.placement.home(command.agent()).0 == number {
                self.timers.set(nanoseconds(*at), Alarm::Script(entry as u32));
            }
        }
        self.reach(0);
    }

    pub(super) fn follow_script(&mut self, entry: u32) {
        let command = self.system.script.as_ref().expect("it has an entry")[entry as usize].1.clone();
        _ = self.obey(command);
    }

    /// Does what the script or the host program says.
    pub fn obey(&mut self, command: Command) -> Result<(), Undelivered> {
        let (slot, told) = match command {
            Command::Send(message) => return self.inject(message),
            Command::Tell(agent, told) => (self.placement.home(agent).1, told),
        };
        let is_change = |(belief, value): &(BeliefId, Value)| {
            self.world.values.insert((slot, *belief), value.clone()).as_ref() != Some(value)
        };
        let changes: Told = told.into_iter().filter(is_change).collect();
        if !changes.is_empty() && !self.has_ended(slot) {
            // An agent that has not started reads what it needs when it does; only facts can defeat it later.
            let Resident { agent, steps, .. } = &self.residents[slot];
            let is_fact =
                |(belief, _): &(BeliefId, Value)| agent.outline(&self.system)[*belief].kind == BeliefKind::Fact;
            let changes: Told = changes.into_iter().filter(|change| *steps > 0 || is_fact(change)).collect();
            if !changes.is_empty() {
                self.world.news.entry(slot).or_default().push_back(News::Told(changes));
                self.wake(slot);
            }
        }
        Ok(())
    }

    /// Whether some agent has yet to take in what it was told.
    pub fn has_news(&self) -> bool {
        self.world.news.keys().any(|&slot| !self.has_ended(slot))
    }

    pub(super) fn take_news(&mut self, slot: usize) {
        let Some(mut queue) = self.world.news.remove(&slot) else { return };
        let agent = &self.residents[slot].agent;
        let behaviour = agent.behaviour(&self.system);
        let stimulus = match queue.pop_front() {
            Some(News::Told(mut told)) => {
                // A decision may already have read a fact, since it became true.
                let is_fact = |belief: BeliefId| agent.outline(&self.system)[belief].kind == BeliefKind::Fact;
                told.retain(|(belief, value)| {
                    !is_fact(*belief) || behaviour.beliefs(&agent.state)[belief.index()] != *value
                });
                let mut again: Vec<_> =
                    told.iter().flat_map(|(belief, _)| behaviour.reconsiders(&agent.state, *belief)).collect();
                again.sort_unstable();
                again.dedup();
                again.into_iter().rev().for_each(|offer| queue.push_front(News::Reconsider(offer)));
                (!told.is_empty()).then(|| Stimulus { told, ..Stimulus::silent(DecisionId::NEWS) })
            }
            Some(News::Reconsider(offer)) if behaviour.can_take(agent.id, &agent.state, &Stimulus::silent(offer)) => {
                let mut stimulus = Stimulus::silent(offer);
                self.tell_the_truth(slot, &mut stimulus);
                Some(stimulus)
            }
            _ => None,
        };
        if !queue.is_empty() {
            self.world.news.insert(slot, queue);
        }
        if let Some(mut stimulus) = stimulus {
            self.decide(slot, &mut stimulus, MessageId(0), self.recorder.time_ns());
        }
    }

    /// Adds what the world has to tell for a decision: its inputs, and those of its facts not yet known.
    #[inline]
    pub(super) fn tell_the_truth(&mut self, slot: usize, stimulus: &mut Stimulus) {
        let Resident { agent, steps, .. } = &self.residents[slot];
        let behaviour = agent.behaviour(&self.system);
        for &belief in behaviour.reads(stimulus.offer.decision) {
            let info = &agent.outline(&self.system)[belief];
            let value = match info.kind {
                BeliefKind::Fact if behaviour.beliefs(&agent.state)[belief.index()].is_known() => None,
                _ if self.world.is_scripted => self.world.values.get(&(slot, belief)).cloned(),
                BeliefKind::Fact => Some(self.choices.fact(agent.id, belief, &info.ty, behaviour.words())),
                _ => Some(self.choices.input(agent.id, belief, *steps + 1, &info.ty, behaviour.words())),
            };
            stimulus.told.extend(value.map(|value| (belief, value)));
        }
    }
}
