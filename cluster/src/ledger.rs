//! The counts by which one end of a link delivers each frame once and in order, over a wire that loses some.

use std::collections::VecDeque;
use std::sync::Arc;

use defeater_runtime::WINDOW;
use serde::{Deserialize, Serialize};

use crate::FRAME_LIMIT;

/// Whatever a sender does, no more than this waits to be taken. The rest is sent again later.
const MOST_WAITING: usize = FRAME_LIMIT + 16 * WINDOW;

/// What each packet says of its sender's ledger. One with no frame in it is a pulse.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counts {
    /// The frames that it has sent, up to and with the one in the packet.
    pub sent: u64,
    taken: u64,
    /// Whether some frame has been lost on its way there.
    misses: bool,
}

#[derive(Default)]
pub struct Ledger {
    /// The frames that are not known to have been taken, their bytes, and how many came before them.
    pub backlog: VecDeque<Arc<Vec<u8>>>,
    pub backlog_bytes: usize,
    cleared: u64,
    pub must_resend: bool,
    /// The frames that have come, their bytes, and how many came before them.
    inbox: VecDeque<Vec<u8>>,
    inbox_bytes: usize,
    taken: u64,
    misses: bool,
    /// The bytes that have been taken since the other end was last told.
    untold_bytes: usize,
}

impl Ledger {
    /// The counts for a packet that is about to go.
    pub fn counts(&mut self) -> Counts {
        self.untold_bytes = 0;
        Counts { sent: self.cleared + self.backlog.len() as u64, taken: self.taken, misses: self.misses }
    }

    pub fn send(&mut self, frame: Arc<Vec<u8>>) {
        self.backlog_bytes += frame.len();
        self.backlog.push_back(frame);
    }

    /// The packets that send the backlog again, if the other end misses some of it.
    pub fn resend(&mut self) -> Vec<(Counts, Arc<Vec<u8>>)> {
        let (counts, is_wanted) = (self.counts(), std::mem::take(&mut self.must_resend));
        let frames = (self.cleared + 1..).zip(self.backlog.iter().filter(|_| is_wanted));
        frames.map(|(sent, frame)| (Counts { sent, misses: false, ..counts }, frame.clone())).collect()
    }

    /// Takes in a packet. No packet overtakes another, so one that counts frames which have not come shows their loss.
    pub fn hear(&mut self, counts: Counts, frame: Vec<u8>) {
        while self.cleared < counts.taken
            && let Some(done) = self.backlog.pop_front()
        {
            (self.cleared, self.backlog_bytes) = (self.cleared + 1, self.backlog_bytes - done.len());
        }
        self.must_resend |= counts.misses && frame.is_empty();
        let arrived = self.taken + self.inbox.len() as u64;
        if !frame.is_empty() && counts.sent == arrived + 1 && self.inbox_bytes + frame.len() <= MOST_WAITING {
            (self.inbox_bytes, self.misses) = (self.inbox_bytes + frame.len(), false);
            self.inbox.push_back(frame);
        } else {
            self.misses |= counts.sent > arrived;
        }
    }

    pub fn take(&mut self) -> Option<Vec<u8>> {
        let frame = self.inbox.pop_front()?;
        (self.taken, self.inbox_bytes) = (self.taken + 1, self.inbox_bytes - frame.len());
        self.untold_bytes += frame.len();
        Some(frame)
    }

    pub fn has_frames(&self) -> bool {
        !self.inbox.is_empty()
    }

    /// Whether the other end should not have to wait for the next pulse to hear how things stand.
    pub fn is_worth_telling(&self) -> bool {
        self.untold_bytes >= WINDOW / 8
    }

    pub fn misses(&self) -> bool {
        self.misses
    }
}

#[cfg(test)]
mod tests {
    use defeater_runtime::Dice;

    use super::*;

    #[test]
    fn frames_come_once_and_in_order_whatever_packets_are_lost() {
        for seed in 0..200 {
            let (mut dice, mut ends) = (Dice::new(seed), <[Ledger; 2]>::default());
            let (mut wires, mut sent, mut taken) = ([VecDeque::new(), VecDeque::new()], [0_u8; 2], [vec![], vec![]]);
            for turn in 0..4000 {
                let (at, is_stormy) = (dice.up_to(1) as usize, turn < 2000);
                match dice.up_to(7) {
                    0 if sent[at] < 100 => {
                        sent[at] += 1;
                        ends[at].send(Arc::new(vec![sent[at]]));
                        wires[1 - at].push_back((ends[at].counts(), vec![sent[at]]));
                    }
                    1 => {
                        wires[1 - at].extend(ends[at].resend().into_iter().map(|(counts, it)| (counts, it.to_vec())));
                        wires[1 - at].push_back((ends[at].counts(), Vec::new()));
                    }
                    2 if is_stormy => _ = wires[at].pop_front(),
                    3 | 4 => taken[at].extend(ends[at].take().into_iter().flatten()),
                    _ => {
                        let some = wires[at].len().min(if is_stormy { 2 } else { usize::MAX });
                        wires[at].drain(..some).for_each(|(counts, frame)| ends[at].hear(counts, frame));
                    }
                }
            }
            assert_eq!(taken, [0, 1].map(|at| Vec::from_iter(1..=sent[1 - at])), "seed {seed}");
            assert_eq!(ends.map(|end| end.backlog_bytes), [0, 0], "seed {seed}");
        }
    }
}
