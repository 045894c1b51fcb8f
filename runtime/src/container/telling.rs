//! What a container's agents are told: by the script, the host program, the seed or the intruder.

use defeater_capture::{AgentId, BeliefKind, Message, MessageId, Operation, Undelivered};

use super::{Container, Resident};
use crate::timers::{Alarm, nanoseconds};
use crate::{Behaviour, Command, Stimulus};

impl<B: Behaviour> Container<B> {
    /// Sets an alarm for each entry of the script that is for this container. What is true from the
    /// first instant is so before any agent starts.
    pub(super) fn schedule_script(&mut self) {
        let system = self.system.clone();
        for (entry, (at, command)) in system.script.iter().flatten().enumerate() {
            if self.placement.home(command.agent()).0 == self.number && !self.is_alone() {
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
        let (agent, told) = match command {
            Command::Send(message) => return self.inject(message),
            Command::Tell(agent, told) => (agent, told),
        };
        let slot = self.placement.home(agent).1;
        self.world.tell(&self.system, agent, &self.residents[slot].agent.state, told);
        if self.world.has_news(agent) {
            self.wake(slot);
        }
        Ok(())
    }

    /// When all is quiet, the environment brings one of its events, or now and then lets time pass first.
    pub(super) fn let_an_event_occur(&mut self) -> bool {
        let left = self.rig().events.len() as u64;
        let mut dice = self.choices.environment(self.tally.steps ^ left << 40, self.timers.reached_ns);
        let waits = self.has_timers() && dice.up_to(3) == 0;
        let Some(&(agent, kind)) = dice.pick(&self.rig().events).filter(|_| !waits) else { return false };
        let fields = self.system.schema[kind]
            .fields
            .iter()
            .map(|field| dice.value(&field.ty, self.system.behaviour(agent).words()));
        self.occur(&Message::new(kind, AgentId::OUTSIDE, agent, fields))
    }

    /// Says whether the event was still to come. A script brings its own, at the times that a plot has for them.
    pub(super) fn occur(&mut self, event: &Message) -> bool {
        let events = &mut self.rig().events;
        let due = events.iter().position(|&it| it == (event.to, event.kind)).map(|at| events.swap_remove(at));
        due.map(|_| self.inject(event.clone())).is_some() || self.system.script.is_some()
    }

    /// Whether some agent has yet to take in what it was told.
    pub fn has_news(&self) -> bool {
        self.world.uninformed().any(|agent| !self.has_ended(self.placement.home(agent).1))
    }

    /// The next step that a resident's news calls for.
    pub(super) fn next_news(&mut self, slot: usize) -> Option<Stimulus> {
        let agent = &self.residents[slot].agent;
        self.world.take_news(&self.system, agent.id, &agent.state)
    }

    pub(super) fn take_news(&mut self, slot: usize) {
        if let Some(mut stimulus) = self.next_news(slot) {
            self.complete(slot, &mut stimulus);
            self.decide(slot, &mut stimulus, MessageId(0), self.recorder.time_ns());
        }
    }

    /// Makes the choices that a step needs: a pick, its inputs, and those of its facts not yet known.
    #[inline]
    pub(super) fn complete(&mut self, slot: usize, stimulus: &mut Stimulus) {
        let Resident { agent, steps, .. } = &self.residents[slot];
        stimulus.pick = self.choices.pick(agent.id, steps + 1);
        if !agent.behaviour(&self.system).reads(stimulus.offer.decision).is_empty() {
            self.read_the_world(slot, stimulus);
        }
    }

    fn read_the_world(&mut self, slot: usize, stimulus: &mut Stimulus) {
        let Resident { agent, steps, .. } = &self.residents[slot];
        let (behaviour, outline) = (agent.behaviour(&self.system), agent.outline(&self.system));
        let mut draw = |input, attempt: u64| {
            self.choices.input(agent.id, input, (steps + 1) ^ attempt << 56, &outline[input].ty, behaviour.words())
        };
        let agreed = if self.is_scripted { Default::default() } else { behaviour.possible_inputs(&mut draw) };
        for &belief in behaviour.reads(stimulus.offer.decision) {
            let (info, settled) = (&outline[belief], self.world.value(agent.id, belief));
            let mut value = match info.kind {
                BeliefKind::Fact if behaviour.beliefs(&agent.state)[belief.index()].is_known() => None,
                _ if self.is_scripted || settled.is_some() => settled.cloned(),
                BeliefKind::Fact => Some(self.choices.fact(agent.id, belief, &info.ty, behaviour.words())),
                _ => Some(match agreed.iter().find(|(input, _)| *input == belief) {
                    Some((_, value)) => value.clone(),
                    None => self.choices.input(agent.id, belief, steps + 1, &info.ty, behaviour.words()),
                }),
            };
            if let Some(rig) = &mut self.rig
                && let Some((operation, lie)) = rig.falsified.remove(&(agent.id, belief))
            {
                rig.lies.push((operation, belief, value.replace(lie.clone()).unwrap_or_default()));
                rig.falsified
                    .extend((operation == Operation::Hijack).then_some(((agent.id, belief), (operation, lie))));
            }
            stimulus.told.extend(value.map(|value| (belief, value)));
        }
    }
}
