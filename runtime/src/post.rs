//! The messages that wait for a container's agents.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use defeater_capture::{AgentId, KindId, Message, MessageId};
use rustc_hash::FxHashMap;

/// How many messages of one kind may wait on one link. Any more are captured as undelivered.
pub const LINK_BOUND: usize = 65_536;

/// A message and its id. Ids grow, so the lowest is the oldest.
pub type Letter = (MessageId, Message);

/// One kind of message from one sender to one receiver.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lane {
    pub from: AgentId,
    pub to: AgentId,
    pub kind: KindId,
}

impl Lane {
    #[inline]
    pub fn of(message: &Message) -> Self {
        Self { from: message.from, to: message.to, kind: message.kind }
    }
}

/// For each kind of message, the senders that have some waiting for one agent.
#[derive(Default)]
pub struct Mailbox(Vec<(KindId, VecDeque<AgentId>)>);

impl Mailbox {
    #[inline]
    pub fn senders(&self, kind: KindId) -> usize {
        self.0.iter().find(|(waiting, _)| *waiting == kind).map_or(0, |(_, senders)| senders.len())
    }

    #[inline]
    fn senders_mut(&mut self, kind: KindId) -> &mut VecDeque<AgentId> {
        let at = self.0.iter().position(|(waiting, _)| *waiting == kind).unwrap_or_else(|| {
            self.0.push((kind, VecDeque::new()));
            self.0.len() - 1
        });
        &mut self.0[at].1
    }
}

/// The queues behind the mailboxes. Only lanes that hold something take memory.
#[derive(Default)]
pub struct Post {
    queues: FxHashMap<Lane, VecDeque<Letter>>,
    spare: Vec<VecDeque<Letter>>,
}

impl Post {
    /// Queues a letter and gives its lane's length, or gives the letter back if the lane is full.
    #[inline]
    pub fn push(&mut self, mailbox: &mut Mailbox, letter: Letter) -> Result<usize, Letter> {
        let lane = Lane::of(&letter.1);
        let queue = self.queues.entry(lane).or_insert_with(|| {
            mailbox.senders_mut(lane.kind).push_back(lane.from);
            self.spare.pop().unwrap_or_default()
        });
        if queue.len() >= LINK_BOUND {
            return Err(letter);
        }
        queue.push_back(letter);
        Ok(queue.len())
    }

    /// Serves the sender at `position` among those of `kind`: takes its oldest letter of any `listened` kind.
    #[inline]
    pub fn take(
        &mut self,
        mailbox: &mut Mailbox,
        to: AgentId,
        (kind, position): (KindId, usize),
        listened: impl ExactSizeIterator<Item = KindId>,
    ) -> Letter {
        let mut lane = Lane { from: mailbox.senders_mut(kind)[position], to, kind };
        if listened.len() > 1 {
            let heads = listened.filter_map(|kind| Some((self.queues.get(&Lane { kind, ..lane })?[0].0, kind)));
            lane.kind = heads.min().expect("the chosen lane has a letter").1;
        }
        let senders = mailbox.senders_mut(lane.kind);
        let position =
            if lane.kind == kind { Some(position) } else { senders.iter().position(|&from| from == lane.from) };
        senders.swap_remove_front(position.expect("a sender with letters is listed"));

        let Entry::Occupied(mut queue) = self.queues.entry(lane) else { unreachable!("a listed sender has letters") };
        let letter = queue.get_mut().pop_front().expect("no queue is empty");
        if queue.get().is_empty() {
            self.spare.push(queue.remove());
        } else {
            senders.push_back(lane.from);
        }
        letter
    }

    /// Removes all that waits for `to`, oldest first.
    pub fn empty(&mut self, mailbox: &mut Mailbox, to: AgentId) -> Vec<Letter> {
        let lanes = mailbox
            .0
            .drain(..)
            .flat_map(|(kind, senders)| senders.into_iter().map(move |from| Lane { from, to, kind }));
        let mut letters: Vec<Letter> = lanes.filter_map(|lane| self.queues.remove(&lane)).flatten().collect();
        letters.sort_unstable_by_key(|(id, _)| *id);
        letters
    }

    pub fn waiting(&self, lane: Lane) -> usize {
        self.queues.get(&lane).map_or(0, VecDeque::len)
    }

    /// Every queue, in no set order.
    pub fn queues(&self) -> impl Iterator<Item = &VecDeque<Letter>> {
        self.queues.values()
    }
}
