//! What happens to the messages of a snapshot between their senders and their receivers.

use defeater_behaviours::expr::Place;
use defeater_capture::{AgentId, Conversation, DecisionId, KindId, Meddler, Message, Operation, Value};
use defeater_runtime::{Act, Fate, Hold, Medium, nanoseconds};
use indexmap::IndexSet;
use smallvec::SmallVec;

use super::Inexact;
use super::advance::Advance;
use super::snapshot::Letter;
use super::tables::{Local, Post};
use crate::flow::Holder;
use crate::values::{Blank, Filler};

/// Every [tick](super::tick_ns) of a range of latencies is tried, if it has at most this many.
const MOST_LATENCIES: u64 = 64;

impl Advance<'_, '_> {
    #[inline]
    pub(super) fn letter(&self, post: u32, serial: u32) -> Letter {
        let Message { from, to, reply_within_ns, .. } = *self.space.tables.message(post);
        Letter {
            holder: to,
            from,
            post,
            life_ns: reply_within_ns.map_or(0, |within_ns| within_ns.get() + self.space.tick_ns),
            serial,
        }
    }

    #[inline]
    pub(super) fn send(&mut self, letter: Letter) {
        if self.space.tables.posts[letter.post as usize].is_plain {
            self.arrive(letter)
        } else {
            self.send_exposed(letter)
        }
    }

    fn send_exposed(&mut self, mut letter: Letter) {
        let (route, kind) =
            (&self.space.tables.posts[letter.post as usize], self.space.tables.message(letter.post).kind);
        // Each way is a power, or none for a loss, and the field that it tampers with.
        let mut ways = SmallVec::<[(Option<u16>, usize); 8]>::from_iter(route.is_lossy.then_some((None, 0)));
        let mut is_recorded = false;
        for &power in route.powers.iter().filter(|&&power| self.affords(power)) {
            match self.space.powers[usize::from(power)].operation {
                Operation::Replay => is_recorded = true,
                Operation::Tamper => {
                    let fields = 0..self.space.system.schema[kind].fields.len();
                    ways.extend(
                        fields.filter(|&field| self.space.flows.matters(kind, field)).map(|field| (Some(power), field)),
                    )
                }
                _ => ways.push((Some(power), 0)),
            }
        }
        if let (true, Err(at)) = (is_recorded, self.at.recorded.binary_search(&letter.post)) {
            self.at.recorded.insert(at, letter.post);
        }
        let is_cut_off = route.is_lossy
            && self.space.system.network.loss_per_billion(self.space.tables.message(letter.post)) == 1_000_000_000;
        let way = if is_cut_off { Some(0) } else { self.odometer.choose(ways.len() + 1).checked_sub(1) };
        let Some((power, field)) = way.map(|way| ways[way]) else { return self.travel(letter, 1) };
        self.edge.loses |= power.is_none() && !is_cut_off;
        let operation = power.map_or(Operation::Drop, |power| self.space.powers[usize::from(power)].operation);
        let by = power.map_or(Meddler::Network, |power| self.spend(power));
        let fate = match operation {
            Operation::Tamper => {
                letter.post = self.leave_blank(self.space.tables.message(letter.post).clone(), field..field + 1);
                let value = self.space.tables.message(letter.post).fields[field].clone();
                Fate::Tamper(vec![(field, value)])
            }
            Operation::Duplicate => Fate::Duplicate,
            Operation::Delay => Fate::Delay(Hold::Cued),
            _ => Fate::Drop,
        };
        self.tape.iter_mut().for_each(|tape| tape.befall(letter.serial, by, fate.clone()));
        match fate {
            Fate::Drop => {}
            Fate::Delay(_) => {
                let at =
                    self.at.held.partition_point(|held| (held.post, held.life_ns) <= (letter.post, letter.life_ns));
                self.at.held.insert(at, letter);
            }
            Fate::Duplicate => self.travel(letter, 2),
            Fate::Tamper(_) => self.travel(letter, 1),
        }
    }

    /// Numbers `message` with some fields left for the intruder to choose. One that decides whether
    /// the message is taken at all cannot wait until then, and is chosen now.
    fn leave_blank(&mut self, mut message: Message, fields: std::ops::Range<usize>) -> u32 {
        let (system, kind, mut blanks) = (self.space.system, message.kind, SmallVec::new());
        for field in fields {
            message.fields[field] = Value::Unknown;
            if !self.space.flows.between_steps(Holder::Field(kind, field)).matters() {
                blanks.push(field);
                continue;
            }
            let (role, place) = (system.schema.outline_of(message.to), Place::Field(kind, field));
            let (flows, vocabulary, machine) = (&self.space.flows, &self.space.vocabulary, &system.behaviours[role]);
            let filler = Filler {
                machine,
                role,
                flows,
                vocabulary,
                decision: DecisionId::NEWS,
                fixed: &|_| Value::Unknown,
                truth: None,
            };
            let mut fillings = filler.fill(&mut [Blank {
                place,
                ty: machine.type_of(place),
                lasting: flows.of(Holder::Field(kind, field)),
            }]);
            fillings.sampled.inspect(|_| self.note_inexact(Inexact::Field(kind, field)));
            message.fields[field] = fillings.ways.swap_remove(self.odometer.choose(fillings.ways.len())).remove(0);
        }
        self.space.intern_post(Post { message, blanks })
    }

    /// A link that takes time still keeps its messages in order.
    fn travel(&mut self, letter: Letter, copies: usize) {
        let [least_ns, most_ns] =
            self.space.system.network.latency(self.space.tables.message(letter.post)).map(nanoseconds);
        let ticks = (most_ns - least_ns) / self.space.tick_ns;
        let latency_ns = if ticks <= MOST_LATENCIES {
            least_ns + self.odometer.choose(ticks as usize + 1) as u64 * self.space.tick_ns
        } else {
            self.note_inexact(Inexact::Latency(letter.from, letter.holder));
            [least_ns, most_ns][self.odometer.choose(2)]
        };
        self.tape.iter_mut().for_each(|tape| tape.delay(letter.serial, latency_ns));
        let link = |other: &Letter| (other.holder, other.from);
        let at = self.at.underway.partition_point(|(_, other)| link(other) <= link(&letter));
        let ahead = self.at.underway[..at].last().filter(|(_, other)| link(other) == link(&letter));
        match latency_ns.max(ahead.map_or(0, |(left_ns, _)| *left_ns)) {
            0 => (0..copies).for_each(|_| self.arrive(letter)),
            left_ns => _ = self.at.underway.splice(at..at, std::iter::repeat_n((left_ns, letter), copies)),
        }
    }

    #[inline]
    pub(super) fn arrive(&mut self, mut letter: Letter) {
        if !self.space.system.detours.is_empty() {
            letter.holder = self.first_stop(self.space.tables.message(letter.post));
        }
        self.deliver(letter);
    }

    #[inline]
    pub(super) fn deliver(&mut self, letter: Letter) {
        let Some(&local) = self.at.locals.get(letter.holder.index()) else { return };
        match self.space.tables.local(local) {
            Local { is_cut: true, .. } => return,
            Local { has_ended: true, .. } => return self.give_up(letter),
            _ => {}
        }
        let at = self.at.letters.partition_point(|other| (other.holder, other.from) <= (letter.holder, letter.from));
        self.at.letters.insert(at, letter);
    }

    pub(super) fn give_up(&mut self, letter: Letter) {
        self.returning = Some(letter);
        self.bounce(&self.space.tables.message(letter.post).clone());
        self.returning = None;
    }

    pub(super) fn release(&mut self, position: usize) {
        let letter = self.at.held.remove(position);
        self.tape.iter_mut().for_each(|tape| tape.release(letter.serial));
        self.arrive(letter);
    }

    pub(super) fn replay(&mut self, power: u16, post: u32) {
        let by = self.spend(power);
        self.tape.iter_mut().for_each(|tape| tape.replay(by, post));
        self.arrive(self.letter(post, 0));
    }

    /// A forged message is in no conversation, or in one that either of its ends is in.
    pub(super) fn forge(&mut self, power: u16, kind: KindId, from: AgentId, to: AgentId) {
        let of_ends =
            [to, from].into_iter().flat_map(|end| &self.space.tables.local(self.at.locals[end.index()]).conversations);
        let conversations: IndexSet<Option<Conversation>> =
            std::iter::once(None).chain(of_ends.copied().map(Some)).collect();
        let (conversation, by) = (conversations[self.odometer.choose(conversations.len())], self.spend(power));
        self.bring(Message { conversation, ..Message::new(kind, from, to, []) }, |message| Act::Forge(by, message));
    }

    pub(super) fn occur(&mut self, event: usize) {
        let events = &self.space.system.environment;
        let occurred = &mut self.change().occurred;
        occurred.grow(events.len());
        occurred.insert(event);
        self.bring(Message::new(events[event].1, AgentId::OUTSIDE, events[event].0, []), Act::Occur);
    }

    /// Delivers a message that no agent sent, with any values in its fields.
    fn bring(&mut self, message: Message, act: impl FnOnce(Message) -> Act) {
        let fields = self.space.system.schema[message.kind].fields.len();
        let post = self.leave_blank(Message { fields: vec![Value::Unknown; fields].into(), ..message }, 0..fields);
        let space = &*self.space;
        let message = space.tables.message(post);
        let serial = self.tape.as_mut().map_or(0, |tape| tape.bring(&space.vocabulary, space.system, message, act));
        self.arrive(self.letter(post, serial));
    }

    pub(super) fn forget_what_cannot_be_replayed(&mut self) {
        let mut recorded = std::mem::take(&mut self.at.recorded);
        let replays =
            |&power: &u16| self.space.powers[usize::from(power)].operation == Operation::Replay && self.affords(power);
        recorded.retain(|&post| self.space.tables.posts[post as usize].powers.iter().any(replays));
        self.at.recorded = recorded;
    }
}
