//! Whose turn it is, and what that agent decides on.

use defeater_capture::{AgentId, DefaultId, Ending, KindId, Message, MessageId, Offer, Undelivered};

use super::{Container, Progress, Resident};
use crate::post::{Lane, Letter, Spot};
use crate::{Behaviour, Happening, Medium, Stimulus};

/// From this many waiting messages on, a lane slows its sender.
pub const CROWDED: usize = 1024;
/// A slowed sender gives up at most this many turns in a row, so that a ring of them still moves.
pub const PATIENCE: u16 = 1024;

/// Something that an agent may be able to decide on.
#[derive(Clone, Copy)]
pub enum Ready {
    Timer(Offer),
    /// A shelf of its mailbox: its position, its kind and its number of senders.
    Shelf(usize, KindId, usize),
}

/// What an agent whose turn it is decides on.
#[derive(Clone, Copy)]
pub enum Chance {
    Own(Offer),
    News,
    Timer(Offer),
    Letter(Spot, Offer),
}

impl<B: Behaviour> Container<B> {
    /// Lets one agent make one decision, at the recorder's time.
    #[inline]
    pub fn step(&mut self) -> Progress {
        if let Some(ending) = self.ending.or(self.recorder.refused().then_some(Ending::Interrupted)) {
            return Progress::Ended(ending);
        }
        if self.rig.is_some() { self.step_rigged() } else { self.step_freely() }
    }

    fn step_rigged(&mut self) -> Progress {
        self.do_what_is_due();
        if let Some(at_ns) = self.gate_ns() {
            return self.step_through_gate(at_ns);
        }
        match self.step_freely() {
            Progress::Idle if self.let_an_event_occur() || self.end_instant() => Progress::Stepped,
            progress => progress,
        }
    }

    #[inline]
    pub(super) fn step_freely(&mut self) -> Progress {
        while !self.line.is_empty() {
            let next = self.choices.order(self.line.len(), || 0);
            let slot = self.line.swap_remove_front(next).expect("the choice is in range") as usize;
            if self.gives_way(slot) {
                continue;
            }
            let Some(chance) = self.next_chance(slot) else {
                self.residents[slot].in_line = false;
                continue;
            };
            if self.tally.steps >= self.step_limit {
                return Progress::Ended(Ending::StepLimit);
            }
            self.take_turn(slot, chance);
            self.show_step();
            self.recorder.pause();
            if self.may_have_more(slot) {
                self.line.push_back(slot as u32);
            } else {
                self.residents[slot].in_line = false;
            }
            return Progress::Stepped;
        }
        Progress::Idle
    }

    /// Whether a slowed sender has gone to the back of the line, or aside until another process has caught up.
    #[inline]
    fn gives_way(&mut self, slot: usize) -> bool {
        let Some((lane, patience)) = self.residents[slot].slowed else { return false };
        if self.abroad(lane.to).is_some_and(|home| self.border().is_full[home]) {
            self.border().aside.push(slot as u32);
            return true;
        }
        let is_taking = self.slot(lane.to).is_some_and(|receiver| receiver != slot && self.residents[receiver].in_line);
        let gives_way = patience > 0 && is_taking && self.waiting(lane) >= CROWDED;
        self.residents[slot].slowed = gives_way.then(|| (lane, patience - 1));
        self.line.extend(gives_way.then_some(slot as u32));
        gives_way
    }

    #[inline]
    fn may_have_more(&self, slot: usize) -> bool {
        let Resident { agent, mailbox, armed, .. } = &self.residents[slot];
        agent.behaviour(&self.system).pending(&agent.state).is_some()
            || mailbox.shelves().next().is_some()
            || armed.due(self.timers.reached_ns).next().is_some()
            || self.world.has_news(agent.id)
    }

    #[inline]
    pub(super) fn next_chance(&mut self, slot: usize) -> Option<Chance> {
        let Resident { agent, mailbox, armed, steps, .. } = &self.residents[slot];
        let (behaviour, state) = (agent.behaviour(&self.system), &agent.state);
        if let Some(offer) = behaviour.pending(state) {
            return Some(Chance::Own(offer));
        }
        if self.world.has_news(agent.id) && !behaviour.has_ended(state) {
            return Some(Chance::News);
        }
        self.ready.clear();
        armed.due(self.timers.reached_ns).for_each(|offer| self.ready.push(Ready::Timer(offer)));
        for (shelf, kind, senders) in mailbox.shelves().filter(|&(_, kind, _)| behaviour.listens(state, kind)) {
            self.ready.push(Ready::Shelf(shelf, kind, senders));
        }
        let route = |message: &Message| behaviour.route(agent.id, state, message);
        while !self.ready.is_empty() {
            let among = self.ready.len();
            let (shelf, senders) = match self.ready.swap_remove(self.choices.order(among, || *steps as usize % among)) {
                Ready::Timer(offer) => return Some(Chance::Timer(offer)),
                Ready::Shelf(shelf, _, senders) => (shelf, senders),
            };
            let Some(mut oldest) = self.post.find(mailbox, shelf, self.choices.order(senders, || 0), route) else {
                continue;
            };
            // That sender may have sent an earlier message of another kind that is wanted too.
            for &ready in &self.ready {
                if let Ready::Shelf(_, kind, _) = ready {
                    let other = self.post.find_on(mailbox, Lane { from: oldest.0.from, to: agent.id, kind }, route);
                    oldest = other.filter(|(spot, _)| spot.arrival < oldest.0.arrival).unwrap_or(oldest);
                }
            }
            return Some(Chance::Letter(oldest.0, oldest.1));
        }
        None
    }

    #[inline]
    fn take_turn(&mut self, slot: usize, chance: Chance) {
        let (now_ns, resident) = (self.recorder.time_ns(), &mut self.residents[slot]);
        let (Chance::Own(offer) | Chance::Timer(offer) | Chance::Letter(_, offer)) = chance else {
            return self.take_news(slot);
        };
        let (mut stimulus, mut message_id, mut base_ns) = (Stimulus::silent(offer), MessageId(0), now_ns);
        match chance {
            // Timers that this step starts count from the deadline, so that a ticker does not drift.
            Chance::Timer(_) => base_ns = resident.armed.stop(offer).unwrap_or(now_ns),
            Chance::Letter(spot, _) => {
                let letter = self.post.take(&mut resident.mailbox, spot);
                if letter.has_expired(now_ns) {
                    return self.give_up(letter, Undelivered::Expired);
                }
                self.note_taking(&letter);
                (message_id, stimulus.message) = (letter.id, Some(letter.message));
            }
            Chance::Own(_) | Chance::News => {}
        }
        self.complete(slot, &mut stimulus);
        self.decide(slot, &mut stimulus, message_id, base_ns);
    }

    /// A subscriber that reads a notice has room for the next.
    #[inline]
    pub(super) fn note_taking(&mut self, Letter { message, .. }: &Letter) {
        if message.from == AgentId::DIRECTORY {
            self.tell_the_hub_of_reading(message);
            self.notify(message.kind, message.to);
        }
    }

    /// Steps one agent, and carries out what it asks.
    #[inline]
    pub(super) fn decide(&mut self, slot: usize, stimulus: &mut Stimulus, message_id: MessageId, base_ns: u64) {
        if self.watching.is_some() {
            self.show_time();
        }
        let resident = &mut self.residents[slot];
        resident.steps += 1;
        let me = resident.agent.id;
        let takes_message = stimulus.message.is_some();
        let events = resident.agent.step(&self.system, stimulus, message_id, &mut self.output, &mut self.recorder);

        if let Some(border) = &mut self.border {
            border.portray(resident.agent.role(), &resident.agent.state);
        }
        let fired = self.output.fired;
        self.choices.note_free_choice(self.output.choices);
        self.tally.steps += 1;
        self.tally.transitions += u64::from(fired.is_some_and(|fired| fired != DefaultId::START));
        self.tally.delivered += u64::from(takes_message && self.output.made_use());
        self.tally.ignored += u64::from(takes_message && !self.output.made_use());
        if let Some(watching) = &mut self.watching {
            watching.moved.push(me);
            watching
                .happenings
                .extend(self.recorder.events_of(me)[events].iter().filter_map(|it| Some((me, Happening::of(it)?))));
        }
        if self.rig.is_some() {
            self.record_lies(me);
        }
        if !self.output.effects.is_empty() {
            self.carry_out_effects(slot, message_id, base_ns);
        }
        self.set_alarm(slot);
    }
}
