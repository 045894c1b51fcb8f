//! Carries out what a step asks for.

use std::time::Duration;

use defeater_capture::{
    AgentId, DecisionId, Ending, EventKind, KindId, Message, MessageId, Undelivered, push_in_place,
};

use super::turns::{CROWDED, PATIENCE};
use super::{Container, TaskOrder};
use crate::post::{Lane, Letter};
use crate::timers::{Alarm, nanoseconds};
use crate::{Behaviour, Directory, Effect, Launch, Medium, Stimulus, System};

impl<B: Behaviour> Container<B> {
    /// `taken` is the id of the message that the step took, if it took one.
    #[inline]
    pub(super) fn carry_out_effects(&mut self, slot: usize, taken: MessageId, base_ns: u64) {
        let mut effects = std::mem::take(&mut self.output.effects);
        // Starting or stopping another agent is a step of its own, so this one's sends are captured first.
        let mut next_id = self.recorder.next_message_id();
        for effect in &effects {
            if let Effect::Send(message) = effect {
                self.record_sending(message);
            }
        }
        for effect in effects.drain(..) {
            match effect {
                Effect::Send(message) => {
                    let letter = Letter::new(next_id, self.recorder.time_ns(), message);
                    next_id.0 += 1;
                    if self.rig.is_some() {
                        self.send_through_rig(slot, letter)
                    } else {
                        _ = self.deliver(Some(slot), letter)
                    }
                }
                Effect::StartTimer(offer, after) => {
                    self.residents[slot].armed.start(offer, base_ns.saturating_add(nanoseconds(after)))
                }
                Effect::StopTimer(offer) => _ = self.residents[slot].armed.stop(offer),
                rare => self.carry_out_rare(slot, taken, rare),
            }
        }
        self.output.effects = effects;
    }

    fn carry_out_rare(&mut self, slot: usize, taken: MessageId, effect: Effect) {
        let me = self.residents[slot].agent.id;
        match effect {
            _ if self.is_alone() => {}
            Effect::Forward(message) => {
                self.recorder.record(me, EventKind::Forwarded(taken, (*message).clone()));
                _ = self.deliver(None, Letter::new(taken, self.recorder.time_ns(), *message));
            }
            Effect::Cancel(conversation) => {
                self.task_orders.iter_mut().for_each(|orders| orders.push(TaskOrder::Cancel(conversation)))
            }
            shared => self.pass_or_carry_out(me, shared),
        }
    }

    /// Keeps the resident's earliest deadline, and no other, in the container's timers.
    #[inline]
    pub(super) fn set_alarm(&mut self, slot: usize) {
        let (resident, alarm) = (&mut self.residents[slot], Alarm::Resident(slot as u32));
        let wanted_ns = resident.armed.next_ns().filter(|&next_ns| next_ns > self.timers.reached_ns);
        if wanted_ns != resident.alarm_ns {
            std::mem::replace(&mut resident.alarm_ns, wanted_ns).inspect(|&old_ns| self.timers.unset(old_ns, alarm));
            wanted_ns.inspect(|&new_ns| self.timers.set(new_ns, alarm));
        }
    }

    /// Sends a message that no step did: the script's, the host's, the directory's, or a notice.
    pub fn inject(&mut self, message: Message) -> Result<(), Undelivered> {
        let id = self.record_sending(&message);
        self.rig.iter_mut().for_each(|rig| rig.disregard(id));
        self.deliver(None, Letter::new(id, self.recorder.time_ns(), message))
    }

    #[inline]
    fn record_sending(&mut self, message: &Message) -> MessageId {
        let id = self.recorder.message_id();
        push_in_place(self.recorder.events_of(message.from), || EventKind::Sent(id, message.clone()));
        if let Some(rig) = &mut self.rig {
            rig.count(id, message);
        }
        id
    }

    #[inline]
    pub(super) fn deliver(&mut self, sender: Option<usize>, letter: Letter) -> Result<(), Undelivered> {
        let lane = letter.lane();
        let Some(slot) = self.slot(lane.to) else {
            if let Some(home) = self.abroad(lane.to) {
                if let Some(sender) = sender.filter(|_| self.border().is_full[home]) {
                    self.residents[sender].slowed = Some((lane, PATIENCE));
                }
                self.pass_letter(home, letter);
            } else {
                self.tally.delivered += 1;
                self.recorder.record(lane.to, EventKind::Delivered(letter.id, letter.message));
            }
            return Ok(());
        };
        if self.has_ended(slot) {
            self.give_up(letter, Undelivered::Gone);
            return Err(Undelivered::Gone);
        }
        self.wake(slot);
        let waiting = self.post.push(&mut self.residents[slot].mailbox, letter);
        match sender {
            _ if matches!(waiting, Ok(..CROWDED)) => {}
            Some(sender) => self.residents[sender].slowed = Some((lane, PATIENCE)),
            None => self.crowded = Some(lane),
        }
        waiting.map(drop).map_err(|letter| {
            self.give_up(letter, Undelivered::Overflow);
            Undelivered::Overflow
        })
    }

    pub(super) fn empty_mailbox(&mut self, slot: usize, why: Undelivered) {
        for letter in self.post.empty(&mut self.residents[slot].mailbox) {
            self.give_up(letter, why);
        }
    }

    /// Captures a message as undelivered, and tells its sender if that wants to know.
    #[cold]
    pub(super) fn give_up(&mut self, Letter { id, holder, message, .. }: Letter, why: Undelivered) {
        self.tally.undelivered += 1;
        self.recorder.record(holder, EventKind::Undelivered(id, message.clone(), why));
        if why != Undelivered::Unread {
            self.bounce(&message);
            self.tell_the_hub_of_reading(&message);
        }
    }
}

impl<B: Behaviour> Medium<B> for Container<B> {
    fn system(&self) -> &System<B> {
        &self.system
    }

    fn state(&self, agent: AgentId) -> Option<&B::State> {
        self.slot(agent).map(|slot| &self.residents[slot].agent.state)
    }

    /// An agent in another process is taken to run. If it does not, its own container deals with what it is sent.
    fn is_running(&self, agent: AgentId) -> bool {
        match self.abroad(agent).zip(self.border.as_ref()) {
            Some((home, border)) => !border.lost[home],
            None => self.slot(agent).is_some_and(|slot| !self.has_ended(slot)),
        }
    }

    fn announce(&mut self, message: Message) {
        _ = self.inject(message);
    }

    fn step_at_once(&mut self, agent: AgentId, decision: DecisionId) {
        let slot = self.placement.home(agent).1;
        self.decide(slot, &mut Stimulus::silent(decision), MessageId(0), self.recorder.time_ns());
        self.wake(slot);
    }

    fn return_mail(&mut self, agent: AgentId) {
        self.slot(agent).into_iter().for_each(|slot| self.empty_mailbox(slot, Undelivered::Gone));
    }

    fn unread_notices(&self, service: KindId, subscriber: AgentId) -> usize {
        let abroad = self.border.as_ref().and_then(|border| border.unread.get(&(service, subscriber)).copied());
        abroad.unwrap_or_else(|| self.waiting(Lane { from: AgentId::DIRECTORY, to: subscriber, kind: service }))
    }

    fn directory(&mut self) -> &mut Directory {
        &mut self.directory
    }

    fn note_listing(&mut self, agent: AgentId, service: KindId, lease: Option<Option<Duration>>) {
        let ends_ns = lease.flatten().map(|lease| self.recorder.time_ns().saturating_add(nanoseconds(lease)));
        self.timers.set_lease(agent, service, ends_ns);
        let event = if lease.is_some() { EventKind::Registered(service) } else { EventKind::Deregistered(service) };
        self.recorder.record(agent, event);
    }

    fn launch(&mut self, agent: AgentId, launch: &Launch) {
        if let Some(orders) = &mut self.task_orders {
            return orders.push(TaskOrder::Launch(agent, Box::new(launch.clone())));
        }
        let result = self.rig.as_mut().and_then(|rig| rig.plotted_result(agent)).unwrap_or_else(|| {
            let (words, steps) =
                (self.system.behaviour(agent).words(), self.residents[self.placement.home(agent).1].steps);
            let fields = self.system.schema[launch.returned].fields.iter();
            let drawn = fields.map(|field| self.choices.task_result(agent, launch.returned, steps, &field.ty, words));
            Message::new(launch.returned, agent, agent, drawn)
        });
        self.announce(Message { conversation: Some(launch.conversation), ..result });
    }

    fn abort(&mut self, ending: Ending) {
        self.ending = Some(ending);
    }
}
