//! Reads the events of a run as the plot that makes it again.

use defeater_capture::{AgentId, Event, EventKind, Meddling, Message, MessageId, Operation, Target, Undelivered};
use rustc_hash::FxHashMap;

use crate::{Act, Fate, Hold, Move, Passage, Passages, Plot, Stimulus, Turn};

/// A run, as far as it has been read.
#[derive(Default)]
pub struct Transcript {
    /// The plot that makes it again.
    pub plot: Plot,
    passages: Passages,
    sent: FxHashMap<MessageId, (Passage, Message)>,
    /// Where the turn that is being read stands among the moves.
    turn: Option<usize>,
    /// Whether the last event began that turn, so that the next may be its message.
    has_just_decided: bool,
}

impl Stimulus {
    /// Takes in what an event of its step says about it, other than its message.
    pub fn absorb(&mut self, event: &EventKind) {
        match event {
            EventKind::Told(belief, value) | EventKind::Contradicted(belief, _, value) => {
                self.told.push((*belief, value.clone()))
            }
            EventKind::Chose(pick) => self.pick = *pick,
            EventKind::MadeToFail(state) => self.fail = Some(*state),
            _ => {}
        }
    }
}

impl Transcript {
    /// Where a message that has been read about went, and what it was when it was sent.
    pub fn sent(&self, id: MessageId) -> Option<&(Passage, Message)> {
        self.sent.get(&id)
    }

    /// Reads the run's next event.
    pub fn read(&mut self, Event { time_ns, agent, kind, .. }: &Event) {
        let has_just_decided = std::mem::replace(&mut self.has_just_decided, matches!(kind, EventKind::Decided(_)));
        let made = match kind {
            EventKind::Decided(offer) => {
                self.turn = Some(self.plot.moves.len());
                Some(Move::Turn(Turn::new(*agent, Stimulus::silent(*offer))))
            }
            EventKind::Withheld(offer) => Some(Move::Withhold(*agent, *offer)),
            EventKind::Undelivered(_, message, Undelivered::Expired) => Some(Move::Expire(*agent, message.from)),
            EventKind::Released(id, _) => self.sent(*id).map(|(passage, _)| Move::Act(Act::Release(*passage))),
            EventKind::Meddled(done) => self.meddling(done).map(Move::Act),
            other => {
                self.note(other, *time_ns, has_just_decided);
                if let EventKind::Sent(_, event @ Message { from: AgentId::OUTSIDE, .. }) = other {
                    self.plot.moves.push((*time_ns, Move::Act(Act::Occur(event.clone()))));
                }
                self.plot.alone = self.plot.alone.or((*other == EventKind::Isolated).then_some(*agent));
                None
            }
        };
        self.plot.moves.extend(made.map(|made| (*time_ns, made)));
    }

    fn note(&mut self, event: &EventKind, time_ns: u64, has_just_decided: bool) {
        match event {
            EventKind::Sent(id, message) => {
                let passage = self.passages.count(message);
                self.sent.insert(*id, (passage, message.clone()));
                self.plot.results.extend((message.from == message.to).then(|| (passage, message.clone())));
            }
            EventKind::Underway(id, ns) => {
                self.plot.latencies.extend(self.sent.get(id).map(|(passage, _)| (*passage, *ns)))
            }
            EventKind::Ended(ending) => self.plot.end = Some((time_ns, *ending)),
            EventKind::Delivered(_, message) | EventKind::Ignored(_, message) if has_just_decided => {
                self.turn().into_iter().for_each(|turn| turn.stimulus.message = Some(message.clone()))
            }
            other => self.turn().into_iter().for_each(|turn| turn.stimulus.absorb(other)),
        }
    }

    fn turn(&mut self) -> Option<&mut Turn> {
        if let (_, Move::Turn(turn)) = &mut self.plot.moves[self.turn?] { Some(turn) } else { None }
    }

    fn meddling(&mut self, &Meddling { by, operation, ref target }: &Meddling) -> Option<Act> {
        let (id, message) = match target {
            Target::Message(id, message) => (id, message),
            Target::Input(input, truth) => {
                self.turn()?.lies.push((operation, *input, truth.clone()));
                return None;
            }
        };
        let passage = self.sent.get(id).map(|(passage, _)| *passage);
        let fate = match operation {
            Operation::Forge => return Some(Act::Forge(by, message.clone())),
            Operation::Replay => return Some(Act::Replay(by, passage?)),
            Operation::Spoof | Operation::Hijack => return None,
            Operation::Drop => Fate::Drop,
            Operation::Duplicate => Fate::Duplicate,
            Operation::Tamper => Fate::Tamper(message.fields.iter().cloned().enumerate().collect()),
            Operation::Delay => Fate::Delay(Hold::Cued),
        };
        self.plot.fates.entry(passage?).or_default().push((by, fate));
        None
    }
}
