//! The gate on the scheduler: while a plot has moves left, only the next of them can happen.
//!
//! The gate chooses, and no more. A move that the container would not allow ends the run as cut off.

use defeater_capture::{AgentId, BeliefKind, DecisionId, Ending, EventKind, MessageId, Undelivered};

use super::turns::Chance;
use super::{Container, Parcel, Progress};
use crate::post::{Lane, Letter};
use crate::{Behaviour, Lies, Move, Stimulus, Turn};

impl<B: Behaviour> Container<B> {
    /// When the plot's next move or its end is, if either is still to come.
    pub(super) fn gate_ns(&self) -> Option<u64> {
        let rig = self.rig.as_ref()?;
        rig.plot.moves.get(rig.made).map(|(at_ns, _)| *at_ns).or(rig.plot.end.map(|(at_ns, _)| at_ns))
    }

    pub(super) fn step_through_gate(&mut self, at_ns: u64) -> Progress {
        let rig = self.rig();
        let (next, end) = (rig.plot.moves.get(rig.made).map(|(_, made)| made.clone()), rig.plot.end);
        if at_ns > self.timers.reached_ns && self.rig().plot.has_bystanders {
            return self.step_freely();
        } else if at_ns > self.timers.reached_ns {
            let may_wait = self.is_alone() || !self.can_anyone_move();
            return if may_wait { Progress::Idle } else { Progress::Ended(Ending::CutOff) };
        }
        let Some(next) = next else { return Progress::Ended(end.map_or(Ending::CutOff, |(_, ending)| ending)) };
        let steps = self.tally.steps;
        let is_made = self.make(&next);
        // The steps of the agents that it started or stopped have been taken too.
        self.rig().made += (self.tally.steps - steps).max(1) as usize;
        self.recorder.pause();
        if is_made { Progress::Stepped } else { Progress::Ended(Ending::CutOff) }
    }

    /// Says whether the move was possible. If it is another container's, that one will say.
    pub(super) fn make(&mut self, next: &Move) -> bool {
        if let Some(home) = next.agent().and_then(|agent| self.abroad(agent)) {
            self.pass(home, Parcel::Move(Box::new(next.clone())));
            return true;
        }
        match next {
            Move::Turn(turn) => self.take_plotted_turn(turn),
            Move::Act(act) => self.act(act),
            Move::Expire(agent, from) => self.oldest_from(*agent, *from).is_some_and(|(letter, _)| {
                let has_expired = letter.has_expired(self.recorder.time_ns());
                self.give_up(letter, Undelivered::Expired);
                has_expired
            }),
            Move::Withhold(agent, offer) => {
                self.befall(*agent, EventKind::Withheld(*offer));
                true
            }
        }
    }

    fn can_anyone_move(&mut self) -> bool {
        while let Some(slot) = self.line.pop_front().map(|slot| slot as usize) {
            match self.next_chance(slot) {
                Some(Chance::News) if self.next_news(slot).is_none() => self.line.push_back(slot as u32),
                Some(_) => return true,
                None => self.residents[slot].in_line = false,
            }
        }
        false
    }

    fn take_plotted_turn(&mut self, Turn { agent, stimulus, lies }: &Turn) -> bool {
        let (slot, mut stimulus) = (self.placement.home(*agent).1, stimulus.clone());
        let Some((message_id, base_ns)) = self.trigger(slot, &mut stimulus, lies) else { return false };
        let outline = self.system.schema.outline(*agent);
        for (fact, value) in stimulus.told.iter().filter(|(belief, _)| outline[*belief].kind == BeliefKind::Fact) {
            if self.world.value(*agent, *fact).is_none() {
                self.world.settle(*agent, *fact, value);
            }
        }
        self.rig().lies.clone_from(lies);
        self.decide(slot, &mut stimulus, message_id, base_ns);
        self.wake(slot);
        self.show_step();
        true
    }

    /// Spends what brings the decision about. Gives the id of its message, and the time from which its timers count.
    fn trigger(&mut self, slot: usize, stimulus: &mut Stimulus, lies: &Lies) -> Option<(MessageId, u64)> {
        let (now_ns, offer, resident) = (self.recorder.time_ns(), stimulus.offer, &self.residents[slot]);
        let (me, behaviour) = (resident.agent.id, resident.agent.behaviour(&self.system));
        let at_once = (MessageId(0), now_ns);
        if self.is_alone() || (offer.decision == DecisionId::STOP && stimulus.fail.is_some()) {
            behaviour.can_take(me, &resident.agent.state, stimulus).then_some(())?;
            self.residents[slot].armed.stop(offer);
            return Some((if stimulus.message.is_some() { self.recorder.message_id() } else { MessageId(0) }, now_ns));
        }
        if let Some(pending) = behaviour.pending(&resident.agent.state) {
            return (pending == offer).then_some(at_once);
        }
        if let Some(news) = self.next_news(slot) {
            return (news.offer == offer).then_some(at_once);
        }
        // A lie is a change of its input, so an agent that waits on that input decides again.
        let (behaviour, state) = (self.system.behaviour(me), &self.residents[slot].agent.state);
        if lies.iter().any(|&(_, input, _)| behaviour.reconsiders(state, input).contains(&offer)) {
            return Some(at_once);
        }
        let Some(from) = stimulus.message.as_ref().map(|message| message.from) else {
            let armed = &mut self.residents[slot].armed;
            armed.due(self.timers.reached_ns).any(|due| due == offer).then_some(())?;
            return Some((MessageId(0), armed.stop(offer)?));
        };
        let (letter, _) =
            self.oldest_from(me, from).filter(|(letter, taker)| *taker == offer && !letter.has_expired(now_ns))?;
        self.note_taking(&letter);
        stimulus.message = Some(letter.message);
        Some((letter.id, now_ns))
    }

    /// Takes the oldest message from one sender that an agent wants, with the decision that wants it.
    fn oldest_from(&mut self, me: AgentId, from: AgentId) -> Option<(Letter, defeater_capture::Offer)> {
        let resident = &mut self.residents[self.placement.try_home(me)?.1];
        let (behaviour, state) = (resident.agent.behaviour(&self.system), &resident.agent.state);
        let wanted = resident.mailbox.shelves().filter(|&(_, kind, _)| behaviour.listens(state, kind));
        let firsts = wanted.filter_map(|(_, kind, _)| {
            self.post
                .find_on(&resident.mailbox, Lane { from, to: me, kind }, |message| behaviour.route(me, state, message))
        });
        let (spot, offer) = firsts.min_by_key(|(spot, _)| spot.arrival)?;
        Some((self.post.take(&mut resident.mailbox, spot), offer))
    }
}
