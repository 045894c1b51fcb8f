//! The messages that wait for a container's agents.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

use defeater_capture::{AgentId, KindId, Message, MessageId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// How many messages of one kind may wait on one link. Any more are captured as undelivered.
pub const LINK_BOUND: usize = 65_536;

/// Each turn looks along the shelves, so a mailbox keeps no more than this many that are empty.
const SHELVES_KEPT: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
pub struct Letter {
    pub id: MessageId,
    pub sent_ns: u64,
    /// How many letters had come into the container's mailboxes before it.
    #[serde(skip)]
    pub arrival: u64,
    /// Whose mailbox it is for: its receiver's, unless its link goes through another agent.
    pub holder: AgentId,
    pub message: Message,
}

impl Letter {
    #[inline]
    pub fn new(id: MessageId, sent_ns: u64, message: Message) -> Self {
        Self { id, sent_ns, arrival: 0, holder: message.to, message }
    }

    #[inline]
    pub fn lane(&self) -> Lane {
        Lane { from: self.message.from, to: self.holder, kind: self.message.kind }
    }

    /// Whether its sender has stopped waiting for a reply.
    #[inline]
    pub fn has_expired(&self, now_ns: u64) -> bool {
        self.message.reply_within_ns.is_some_and(|within_ns| now_ns.saturating_sub(self.sent_ns) > within_ns.get())
    }
}

/// One kind of message from one sender to one receiver.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Lane {
    pub from: AgentId,
    pub to: AgentId,
    pub kind: KindId,
}

impl Hash for Lane {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64((u64::from(self.from.0) << 32 | u64::from(self.to.0)) ^ u64::from(self.kind.0).swap_bytes());
    }
}

/// A shelf for each kind of message that one agent has had.
#[derive(Default)]
pub struct Mailbox(Vec<Shelf>);

struct Shelf {
    kind: KindId,
    /// The queues of the senders that have some waiting.
    queues: VecDeque<u32>,
    /// The sender that found the shelf empty, while its queue lasts. Most shelves have no other,
    /// so this one is spared the hashing of [`Post::lanes`].
    first: Option<(AgentId, u32)>,
}

impl Mailbox {
    /// The shelves that hold something: each one's position, kind and number of senders.
    #[inline]
    pub fn shelves(&self) -> impl Iterator<Item = (usize, KindId, usize)> {
        self.0
            .iter()
            .enumerate()
            .filter(|(_, shelf)| !shelf.queues.is_empty())
            .map(|(position, shelf)| (position, shelf.kind, shelf.queues.len()))
    }

    #[inline]
    fn position(&self, kind: KindId) -> Option<usize> {
        self.0.iter().position(|shelf| shelf.kind == kind)
    }
}

/// Where one letter lies.
#[derive(Clone, Copy)]
pub struct Spot {
    pub arrival: u64,
    pub from: AgentId,
    shelf: usize,
    queue: u32,
    depth: usize,
    /// Where its queue stands on the shelf, if that is known.
    position: Option<usize>,
}

/// The queues behind the mailboxes. Only lanes that hold something take memory.
#[derive(Default)]
pub struct Post {
    lanes: FxHashMap<Lane, u32>,
    queues: Vec<VecDeque<Letter>>,
    spare: Vec<u32>,
    arrivals: u64,
}

impl Post {
    /// Queues a letter and gives its lane's length, or gives the letter back if the lane is full.
    #[inline]
    pub fn push(&mut self, mailbox: &mut Mailbox, mut letter: Letter) -> Result<usize, Letter> {
        let lane = letter.lane();
        letter.arrival = self.arrivals;
        self.arrivals += 1;
        let position = mailbox.position(lane.kind).unwrap_or_else(|| {
            mailbox.0.push(Shelf { kind: lane.kind, queues: VecDeque::with_capacity(1), first: None });
            mailbox.0.len() - 1
        });
        let Shelf { queues, first, .. } = &mut mailbox.0[position];
        let is_empty = queues.is_empty();
        let mut open = || {
            let queue = self.spare.pop().unwrap_or_else(|| {
                self.queues.push(VecDeque::with_capacity(1));
                self.queues.len() as u32 - 1
            });
            queues.push_back(queue);
            queue
        };
        let queue = match *first {
            _ if is_empty => first.insert((lane.from, open())).1,
            Some((from, queue)) if from == lane.from => queue,
            _ => *self.lanes.entry(lane).or_insert_with(open),
        };
        let queue = &mut self.queues[queue as usize];
        if queue.len() >= LINK_BOUND {
            return Err(letter);
        }
        queue.push_back(letter);
        Ok(queue.len())
    }

    /// The oldest letter that is `wanted` from the first sender that has one, going round the shelf from `start`.
    #[inline]
    pub fn find<T>(
        &self,
        mailbox: &Mailbox,
        shelf: usize,
        start: usize,
        wanted: impl Fn(&Message) -> Option<T>,
    ) -> Option<(Spot, T)> {
        let queues = &mailbox.0[shelf].queues;
        (start..start + queues.len()).find_map(|turn| {
            let position = turn.checked_sub(queues.len()).unwrap_or(turn);
            self.first_in(shelf, queues[position], Some(position), &wanted)
        })
    }

    /// The oldest letter that is `wanted` on one lane.
    pub fn find_on<T>(
        &self,
        mailbox: &Mailbox,
        lane: Lane,
        wanted: impl Fn(&Message) -> Option<T>,
    ) -> Option<(Spot, T)> {
        let (shelf, queue) = self.locate(mailbox, lane)?;
        self.first_in(shelf, queue, None, &wanted)
    }

    /// The shelf and the queue of a lane that holds something.
    fn locate(&self, mailbox: &Mailbox, lane: Lane) -> Option<(usize, u32)> {
        let shelf = mailbox.position(lane.kind)?;
        let first = mailbox.0[shelf].first.filter(|(from, _)| *from == lane.from).map(|(_, queue)| queue);
        Some((shelf, first.or_else(|| self.lanes.get(&lane).copied())?))
    }

    #[inline(always)]
    fn first_in<T>(
        &self,
        shelf: usize,
        queue: u32,
        position: Option<usize>,
        wanted: &impl Fn(&Message) -> Option<T>,
    ) -> Option<(Spot, T)> {
        self.queues[queue as usize].iter().enumerate().find_map(|(depth, letter)| {
            Some((
                Spot { arrival: letter.arrival, from: letter.message.from, shelf, queue, depth, position },
                wanted(&letter.message)?,
            ))
        })
    }

    /// Takes a letter out, and sends its sender to the back of the shelf.
    #[inline]
    pub fn take(&mut self, mailbox: &mut Mailbox, spot: Spot) -> Letter {
        let (queue, shelf) = (&mut self.queues[spot.queue as usize], &mut mailbox.0[spot.shelf]);
        let letter = if spot.depth == 0 { queue.pop_front() } else { queue.remove(spot.depth) }
            .expect("the letter was found there");
        let position = spot.position.or_else(|| shelf.queues.iter().position(|&queue| queue == spot.queue));
        shelf.queues.swap_remove_front(position.expect("a queue with letters is on its shelf"));
        if queue.is_empty() {
            if shelf.first.take_if(|(_, queue)| *queue == spot.queue).is_none() {
                self.lanes.remove(&letter.lane());
            }
            self.spare.push(spot.queue);
            if shelf.queues.is_empty() && mailbox.0.len() > SHELVES_KEPT {
                mailbox.0.swap_remove(spot.shelf);
            }
        } else {
            shelf.queues.push_back(spot.queue);
        }
        letter
    }

    /// Removes all that waits in a mailbox, oldest first.
    pub fn empty(&mut self, mailbox: &mut Mailbox) -> Vec<Letter> {
        let mut letters = Vec::new();
        for queue in std::mem::take(&mut mailbox.0).into_iter().flat_map(|shelf| shelf.queues) {
            self.lanes.remove(&self.queues[queue as usize][0].lane());
            letters.extend(self.queues[queue as usize].drain(..));
            self.spare.push(queue);
        }
        letters.sort_unstable_by_key(|letter| letter.arrival);
        letters
    }

    pub fn waiting(&self, mailbox: &Mailbox, lane: Lane) -> usize {
        self.locate(mailbox, lane).map_or(0, |(_, queue)| self.queues[queue as usize].len())
    }

    /// Every queue that holds something, in no set order.
    pub fn queues(&self) -> impl Iterator<Item = &VecDeque<Letter>> {
        self.queues.iter().filter(|queue| !queue.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_letter_that_a_peer_dates_in_the_future_has_not_expired() {
        let message = Message::new(KindId(0), AgentId(0), AgentId(1), []);
        let letter = Letter::new(MessageId(1), 100, Message { reply_within_ns: 10.try_into().ok(), ..message });
        assert_eq!([99, 110, 111].map(|now_ns| letter.has_expired(now_ns)), [false, false, true]);
    }
}
