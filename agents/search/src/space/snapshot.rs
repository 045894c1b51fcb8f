//! One state of a whole system, and its packed form. All times in it count from now.

use defeater_capture::AgentId;

use super::Space;
use crate::property::{Monitor, Ruling};

/// A message on its way.
#[derive(Clone, Copy)]
pub struct Letter {
    /// Whose mailbox it is in, or else its receiver.
    pub holder: AgentId,
    pub from: AgentId,
    pub post: u32,
    /// The time that its sender will yet wait for a reply, plus one tick; 0 once that has passed, and if it set none.
    pub life_ns: u64,
    /// Which message of a tape it is. This is no part of the state.
    pub serial: u32,
}

#[derive(Clone, Copy)]
pub struct Timer {
    pub purpose: u32,
    pub left_ns: u64,
}

#[derive(Clone, Default)]
pub struct Snapshot {
    /// Each agent's state.
    pub(super) locals: Vec<u32>,
    /// In order of their purposes.
    pub(super) timers: Vec<Timer>,
    /// In order of their holders, then of their senders, then of their arrival.
    pub(super) letters: Vec<Letter>,
    /// The letters that take time, in the same order, each with the time that it has left.
    pub(super) underway: Vec<(u64, Letter)>,
    /// The letters that are held back, in order of their posts.
    pub(super) held: Vec<Letter>,
    /// The posts that could be replayed, in order.
    pub(super) recorded: Vec<u32>,
    pub(super) surroundings: u32,
    /// How many faults the network has had.
    pub(super) faults: u32,
    /// What happened in the move that led here, as far as that is watched for.
    pub(super) happened: u32,
    /// The time before that move, up to the last instant that any predicate names; and what passed in it, if that matters.
    pub(super) clock_ns: u64,
    pub(super) passed_ns: u64,
    pub(super) monitors: Vec<Monitor>,
    /// Whether the alarm has ever been true.
    pub is_alarmed: bool,
    /// What the monitors say of this state, by the position of each among those watched.
    pub rulings: Vec<(usize, Ruling)>,
}

impl Snapshot {
    /// Those that wait, are held back or are under way.
    #[inline]
    pub(super) fn all_letters_mut(&mut self) -> impl Iterator<Item = &mut Letter> {
        self.letters.iter_mut().chain(&mut self.held).chain(self.underway.iter_mut().map(|(_, letter)| letter))
    }

    /// Becomes `other` without allocating. Its rulings are not copied.
    #[inline]
    pub(super) fn copy(&mut self, other: &Self) {
        fn copy<T: Copy>(into: &mut Vec<T>, from: &[T]) {
            into.clear();
            if !from.is_empty() {
                into.extend_from_slice(from);
            }
        }
        copy(&mut self.locals, &other.locals);
        copy(&mut self.timers, &other.timers);
        copy(&mut self.letters, &other.letters);
        copy(&mut self.underway, &other.underway);
        copy(&mut self.held, &other.held);
        copy(&mut self.recorded, &other.recorded);
        copy(&mut self.monitors, &other.monitors);
        (self.surroundings, self.faults, self.is_alarmed) = (other.surroundings, other.faults, other.is_alarmed);
        (self.happened, self.clock_ns, self.passed_ns) = (other.happened, other.clock_ns, other.passed_ns);
    }
}

/// Appends a number in groups of seven bits, lowest first.
#[inline(always)]
fn put(bytes: &mut Vec<u8>, number: impl Into<u64>) {
    let mut rest = number.into();
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    bytes.push(rest as u8);
}

/// Reads the numbers back. Past the end they are all 0.
struct Numbers<'a>(std::slice::Iter<'a, u8>);

impl Numbers<'_> {
    #[inline(always)]
    fn next(&mut self) -> u64 {
        let mut number = 0;
        for (&byte, shift) in self.0.by_ref().zip((0..).step_by(7)) {
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        number
    }

    #[inline(always)]
    fn list<T>(&mut self, list: &mut Vec<T>, mut item: impl FnMut(&mut Self) -> T) {
        list.clear();
        for _ in 0..self.next() {
            list.push(item(self));
        }
    }
}

impl Space<'_> {
    /// Equal states, and only those, are packed into equal bytes. What is most often 0 comes last, and is left off.
    pub fn pack(&self, snapshot: &Snapshot, bytes: &mut Vec<u8>) {
        let ticks = |time_ns: u64| time_ns / self.tick_ns;
        let has_detours = !self.system.detours.is_empty();
        let letter = |bytes: &mut Vec<u8>, letter: &Letter| {
            put(bytes, u64::from(letter.post) << 1 | u64::from(letter.life_ns > 0));
            if letter.life_ns > 0 {
                put(bytes, ticks(letter.life_ns));
            }
            if has_detours {
                put(bytes, letter.holder.0);
            }
        };
        bytes.clear();
        snapshot.locals.iter().for_each(|&local| put(bytes, local));
        put(bytes, snapshot.letters.len() as u64);
        snapshot.letters.iter().for_each(|waiting| letter(bytes, waiting));
        put(bytes, snapshot.timers.len() as u64);
        snapshot
            .timers
            .iter()
            .for_each(|timer| [timer.purpose.into(), ticks(timer.left_ns)].into_iter().for_each(|it| put(bytes, it)));
        put(bytes, u64::from(snapshot.faults) << 1 | u64::from(snapshot.is_alarmed));
        for (monitor, property) in snapshot.monitors.iter().zip(&self.watched.properties) {
            put(bytes, monitor.code(property));
            property.within.inspect(|_| put(bytes, monitor.left_ns));
        }
        put(bytes, snapshot.surroundings);
        put(bytes, snapshot.recorded.len() as u64);
        snapshot.recorded.iter().for_each(|&post| put(bytes, post));
        put(bytes, snapshot.held.len() as u64);
        snapshot.held.iter().for_each(|held| letter(bytes, held));
        put(bytes, snapshot.underway.len() as u64);
        for (left_ns, underway) in &snapshot.underway {
            put(bytes, ticks(*left_ns));
            letter(bytes, underway);
        }
        [snapshot.happened.into(), snapshot.clock_ns, snapshot.passed_ns].into_iter().for_each(|it| put(bytes, it));
        bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
    }

    pub fn unpack(&self, bytes: &[u8], snapshot: &mut Snapshot) {
        let letter = |numbers: &mut Numbers| {
            let first = numbers.next();
            let (post, life_ns) = ((first >> 1) as u32, if first & 1 == 1 { numbers.next() * self.tick_ns } else { 0 });
            let message = self.tables.message(post);
            let holder = if self.system.detours.is_empty() { message.to } else { AgentId(numbers.next() as u32) };
            Letter { holder, from: message.from, post, life_ns, serial: 0 }
        };
        let numbers = &mut Numbers(bytes.iter());
        snapshot.locals.iter_mut().for_each(|local| *local = numbers.next() as u32);
        numbers.list(&mut snapshot.letters, letter);
        numbers.list(&mut snapshot.timers, |numbers| Timer {
            purpose: numbers.next() as u32,
            left_ns: numbers.next() * self.tick_ns,
        });
        let faults_and_alarm = numbers.next();
        (snapshot.faults, snapshot.is_alarmed) = ((faults_and_alarm >> 1) as u32, faults_and_alarm & 1 == 1);
        for (monitor, property) in snapshot.monitors.iter_mut().zip(&self.watched.properties) {
            *monitor = Monitor::from_code(numbers.next(), property.within.map_or(0, |_| numbers.next()));
        }
        snapshot.surroundings = numbers.next() as u32;
        numbers.list(&mut snapshot.recorded, |numbers| numbers.next() as u32);
        numbers.list(&mut snapshot.held, letter);
        numbers.list(&mut snapshot.underway, |numbers| (numbers.next() * self.tick_ns, letter(numbers)));
        (snapshot.happened, snapshot.clock_ns, snapshot.passed_ns) =
            (numbers.next() as u32, numbers.next(), numbers.next());
    }
}
