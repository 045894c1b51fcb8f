//! Carries out what a step asks for.

use defeater_capture::{AgentId, DecisionId, EventKind, KindId, Message, MessageId, Undelivered, Value, push_in_place};

use super::turns::{CROWDED, PATIENCE};
use super::{Container, TaskOrder};
use crate::post::{Lane, Letter};
use crate::timers::{Alarm, nanoseconds};
use crate::{Behaviour, DirectoryAction, DirectoryRequest, Effect, Launch, Stimulus};

/// Each notice holds a whole set, so a subscriber that falls this far behind is next sent only the latest.
const MOST_NOTICES: usize = 64;

impl<B: Behaviour> Container<B> {
    #[inline]
    pub(super) fn carry_out_effects(&mut self, slot: usize, base_ns: u64) {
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
                    let id = next_id;
                    next_id.0 += 1;
                    _ = self.deliver(Some(slot), Letter { id, sent_ns: self.recorder.time_ns(), message });
                }
                Effect::StartTimer(offer, after) => {
                    self.residents[slot].armed.start(offer, base_ns.saturating_add(nanoseconds(after)))
                }
                Effect::StopTimer(offer) => _ = self.residents[slot].armed.stop(offer),
                rare => self.carry_out(slot, rare),
            }
        }
        self.output.effects = effects;
    }

    fn carry_out(&mut self, slot: usize, effect: Effect) {
        let me = self.residents[slot].agent.id;
        match effect {
            Effect::Start(agent) => self.order(agent, DecisionId::START),
            Effect::Stop(agent) => self.order(agent, DecisionId::STOP),
            Effect::Directory(request) => self.ask_directory(slot, *request),
            Effect::Launch(launch) => self.launch(slot, launch),
            Effect::Cancel(conversation) => {
                self.task_orders.iter_mut().for_each(|orders| orders.push(TaskOrder::Cancel(conversation)))
            }
            Effect::Escalate(supervisor) => self.escalate(me, supervisor),
            Effect::Died => {
                for service in self.directory.services() {
                    self.directory.unsubscribe(service, me);
                    self.list(slot, service, None);
                }
                if self.has_ended(slot) {
                    self.empty_mailbox(slot, Undelivered::Gone);
                }
            }
            Effect::Send(_) | Effect::StartTimer(..) | Effect::StopTimer(_) => {
                unreachable!("these are carried out in line")
            }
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
        self.deliver(None, Letter { id, sent_ns: self.recorder.time_ns(), message })
    }

    #[inline]
    fn record_sending(&mut self, message: &Message) -> MessageId {
        let id = self.recorder.message_id();
        push_in_place(self.recorder.events_of(message.from), || EventKind::Sent(id, message.clone()));
        id
    }

    #[inline]
    fn deliver(&mut self, sender: Option<usize>, letter: Letter) -> Result<(), Undelivered> {
        let lane = Lane::of(&letter.message);
        let Some(slot) = self.slot(lane.to) else {
            self.tally.delivered += 1;
            self.recorder.record(lane.to, EventKind::Delivered(letter.id, letter.message));
            return Ok(());
        };
        if self.has_ended(slot) {
            self.give_up(letter, Undelivered::Gone);
            return Err(Undelivered::Gone);
        }
        self.wake(slot);
        let waiting = self.post.push(&mut self.residents[slot].mailbox, letter);
        if let Some(sender) = sender.filter(|_| !matches!(waiting, Ok(..CROWDED))) {
            self.residents[sender].slowed = Some((lane, PATIENCE));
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
    pub(super) fn give_up(&mut self, Letter { id, message, .. }: Letter, why: Undelivered) {
        self.tally.undelivered += 1;
        self.recorder.record(message.to, EventKind::Undelivered(id, message.clone(), why));
        let sender = self.slot(message.from).filter(|&sender| why != Undelivered::Unread && !self.has_ended(sender));
        if let Some(kind) =
            sender.and_then(|sender| self.residents[sender].agent.behaviour(&self.system).bounce(message.kind))
        {
            _ = self.inject(Message { kind, from: message.to, to: message.from, reply_within_ns: None, ..message });
        }
    }

    /// Starts or stops an agent at once, so that a message sent in the same step finds it so.
    fn order(&mut self, agent: AgentId, decision: DecisionId) {
        let Some(slot) = self.slot(agent).filter(|&slot| decision == DecisionId::STOP || self.has_ended(slot)) else {
            return;
        };
        self.decide(slot, &mut Stimulus::silent(decision), MessageId(0), self.recorder.time_ns());
        self.wake(slot);
    }

    fn escalate(&mut self, failed: AgentId, supervisor: Option<AgentId>) {
        let Some((supervisor, slot)) =
            supervisor.and_then(|id| Some((id, self.slot(id)?))).filter(|&(_, slot)| !self.has_ended(slot))
        else {
            self.escalated = true;
            return;
        };
        match self.residents[slot].agent.behaviour(&self.system).failure_notice() {
            Some(kind) => _ = self.inject(Message::new(kind, failed, supervisor, [])),
            None => self.escalated = true,
        }
    }

    fn ask_directory(&mut self, slot: usize, request: DirectoryRequest) {
        let (me, DirectoryRequest { action, service, properties, conversation }) =
            (self.residents[slot].agent.id, request);
        match action {
            DirectoryAction::Register(lease) => {
                let ends_ns = lease.map(|lease| self.recorder.time_ns().saturating_add(nanoseconds(lease)));
                self.list(slot, service, Some((properties, ends_ns)));
            }
            DirectoryAction::Deregister => self.list(slot, service, None),
            DirectoryAction::Unsubscribe => self.directory.unsubscribe(service, me),
            DirectoryAction::Search | DirectoryAction::Subscribe => {
                let answer =
                    self.directory.search(service, me, properties, conversation, action == DirectoryAction::Subscribe);
                _ = self.inject(answer);
            }
        }
    }

    /// Lists a resident in the directory with these properties and this lease, or with `None` takes it off.
    pub(super) fn list(&mut self, slot: usize, service: KindId, entry: Option<(Vec<Value>, Option<u64>)>) {
        let (me, alarm) = (self.residents[slot].agent.id, Alarm::Lease(slot as u32, service));
        let lease = entry.as_ref().map(|(_, ends_ns)| *ends_ns);
        let change = self.directory.change(service, me, entry);
        change.replaced.flatten().inspect(|&ends_ns| self.timers.unset(ends_ns, alarm));
        lease.flatten().inspect(|&ends_ns| self.timers.set(ends_ns, alarm));
        match (lease, change.replaced) {
            (Some(_), _) => self.recorder.record(me, EventKind::Registered(service)),
            (None, Some(_)) => self.recorder.record(me, EventKind::Deregistered(service)),
            (None, None) => {}
        }
        change.owed.into_iter().for_each(|subscriber| self.notify(service, subscriber));
    }

    /// Sends a subscriber the notice that it is owed, unless it has many yet to read.
    pub(super) fn notify(&mut self, service: KindId, subscriber: AgentId) {
        if self.post.waiting(Lane { from: AgentId::DIRECTORY, to: subscriber, kind: service }) < MOST_NOTICES
            && let Some(notice) = self.directory.notice(service, subscriber)
        {
            _ = self.inject(notice);
        }
    }

    fn launch(&mut self, slot: usize, launch: Box<Launch>) {
        let (agent, steps) = (&self.residents[slot].agent, self.residents[slot].steps);
        if let Some(orders) = &mut self.task_orders {
            return orders.push(TaskOrder::Launch(agent.id, launch));
        }
        let (words, fields) = (agent.behaviour(&self.system).words(), &self.system.schema[launch.returned].fields);
        let result: Vec<_> = fields
            .iter()
            .map(|field| self.choices.task_result(agent.id, launch.returned, steps, &field.ty, words))
            .collect();
        _ = self.inject(Message {
            conversation: Some(launch.conversation),
            ..Message::new(launch.returned, agent.id, agent.id, result)
        });
    }
}
