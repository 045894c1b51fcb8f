//! Writes down the moves of a search as a plot that a container can follow.
//!
//! The search leaves out much that the plot needs: which message is which, the real numbers of
//! conversations, and the values of blanks, which are filled in here once they have been chosen.

use defeater_behaviours::Machine;
use defeater_capture::{AgentId, Conversation, Meddler, Message};
use defeater_runtime::{Act, Fate, Move, Passage, Passages, Plot, System};
use rustc_hash::FxHashMap;

use super::reaction::{NumberedEffect, StepOutcome};
use super::snapshot::{Letter, Snapshot};
use super::symmetry::Renaming;
use super::tables::Tables;
use crate::values::Vocabulary;

/// A run that is being followed through a space.
#[derive(Clone)]
pub struct Trail {
    pub tape: Tape,
    pub(super) at: Snapshot,
    /// What its agents are called in the states of the search, if symmetry is used.
    pub(super) aliases: Option<Renaming>,
    /// The intruder's operations so far.
    pub(super) spent: u32,
}

#[derive(Clone, Default)]
pub struct Tape {
    pub plot: Plot,
    pub now_ns: u64,
    /// The powers that its moves use.
    pub powers: Vec<u16>,
    passages: Passages,
    /// Where each message came from, by its serial.
    origins: Vec<Origin>,
    /// The latest sending of each post.
    sendings: FxHashMap<u32, Passage>,
    conversations: FxHashMap<Conversation, Conversation>,
    opened: FxHashMap<AgentId, u64>,
}

#[derive(Clone, Copy)]
enum Origin {
    Sent(Passage),
    /// By the move at this position.
    Brought(usize),
}

impl Tape {
    pub(super) fn push(&mut self, made: Move) {
        self.plot.moves.push((self.now_ns, made));
    }

    pub fn has_sent(&self, passage: Passage) -> bool {
        passage.earlier < self.passages.peek(passage.from, passage.to).earlier
    }

    /// Gives a message that is sent its serial.
    pub(super) fn count(&mut self, message: &Message) -> u32 {
        self.origins.push(Origin::Sent(self.passages.count(message)));
        self.origins.len() as u32 - 1
    }

    /// Writes down a step, and gives the serial of the first message that it sends.
    pub(super) fn turn(
        &mut self,
        tables: &Tables,
        outcome: &StepOutcome,
        first_opened: u64,
        taken: Option<Letter>,
    ) -> u32 {
        let agent = outcome.turn.agent;
        let earlier = self.opened.entry(agent).or_default();
        self.conversations.extend(
            (0..outcome.opens)
                .map(|at| (Conversation::new(agent, first_opened + at), Conversation::new(agent, *earlier + at))),
        );
        *earlier += outcome.opens;
        if let Some((letter, message)) = taken.zip(outcome.turn.stimulus.message.as_ref()) {
            tables.post(letter.post).blanks.iter().for_each(|&field| self.fill_in(letter.serial, message, field));
        }
        self.push(Move::Turn(outcome.turn.clone()));
        let first = self.origins.len() as u32;
        for effect in &outcome.effects {
            if let NumberedEffect::Send(post) = *effect {
                let serial = self.count(tables.message(post));
                self.sendings.insert(post, self.passage(serial));
            }
        }
        first
    }

    fn fill_in(&mut self, serial: u32, taken: &Message, field: usize) {
        let value = taken.fields[field].clone();
        match self.origins[serial as usize] {
            Origin::Sent(passage) => match (self.plot.results.get_mut(&passage), self.plot.fates.get_mut(&passage)) {
                (Some(result), _) => result.fields[field] = value,
                (_, fates) => {
                    fates.into_iter().flatten().for_each(|(_, fate)| *fate = Fate::Tamper(vec![(field, value.clone())]))
                }
            },
            Origin::Brought(at) => {
                if let (_, Move::Act(Act::Forge(_, message) | Act::Occur(message))) = &mut self.plot.moves[at] {
                    message.fields[field] = value;
                }
            }
        }
    }

    fn passage(&self, serial: u32) -> Passage {
        let Origin::Sent(passage) = self.origins[serial as usize] else {
            unreachable!("nothing more is done to a message that no agent sent")
        };
        passage
    }

    pub(super) fn befall(&mut self, serial: u32, by: Meddler, fate: Fate) {
        self.plot.fates.insert(self.passage(serial), vec![(by, fate)]);
    }

    pub(super) fn delay(&mut self, serial: u32, latency_ns: u64) {
        self.plot.latencies.insert(self.passage(serial), latency_ns);
    }

    pub(super) fn release(&mut self, serial: u32) {
        self.push(Move::Act(Act::Release(self.passage(serial))));
    }

    pub(super) fn replay(&mut self, by: Meddler, post: u32) {
        self.push(Move::Act(Act::Replay(by, self.sendings[&post])));
    }

    pub(super) fn bring(
        &mut self,
        vocabulary: &Vocabulary,
        system: &System<Machine>,
        message: &Message,
        act: impl FnOnce(Message) -> Act,
    ) -> u32 {
        let conversation =
            message.conversation.map(|numbered| self.conversations.get(&numbered).copied().unwrap_or(numbered));
        self.origins.push(Origin::Brought(self.plot.moves.len()));
        self.push(Move::Act(act(Message { conversation, ..with_any_values(vocabulary, system, message) })));
        self.origins.len() as u32 - 1
    }

    pub(super) fn launch(&mut self, vocabulary: &Vocabulary, system: &System<Machine>, result: &Message) -> u32 {
        let serial = self.count(result);
        self.plot.results.insert(self.passage(serial), with_any_values(vocabulary, system, result));
        serial
    }
}

/// A message that is never taken still needs a value in each field.
fn with_any_values(vocabulary: &Vocabulary, system: &System<Machine>, message: &Message) -> Message {
    let fields = message.fields.iter().zip(&system.schema[message.kind].fields);
    let fields = fields
        .map(|(value, field)| if value.is_known() { value.clone() } else { vocabulary.all_of(&field.ty).0.remove(0) });
    Message { fields: fields.collect(), ..message.clone() }
}
