//! Names what is to blame when a search finds no end.

use std::cmp::Reverse;

use defeater_capture::{AgentId, BeliefId, KindId};
use defeater_runtime::Behaviour;
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Snapshot, Space};

/// A var with fewer values than this, or a queue with fewer messages, is not what fills a search.
const MANY_VALUES: usize = 200;
const MANY_MESSAGES: usize = 8;
/// How many of the states last found are looked at.
const SAMPLE: usize = 50_000;

/// Something that keeps growing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Growth {
    /// A belief of an agent, which has taken at least so many values.
    Belief(AgentId, BeliefId, usize),
    /// The messages of one kind from one agent to another, of which so many wait.
    Queue(KindId, AgentId, AgentId, usize),
    /// A field of a kind of message, which has taken at least so many values.
    Field(KindId, usize, usize),
}

impl Space<'_> {
    /// `latest` is a state that has just been found.
    pub fn growth(&self, latest: &Snapshot) -> Option<Growth> {
        let mut queues = IndexMap::<_, usize>::new();
        for letter in latest.letters.iter().chain(latest.underway.iter().map(|(_, letter)| letter)) {
            *queues.entry((self.tables.message(letter.post).kind, letter.from, letter.holder)).or_default() += 1;
        }
        let queue = queues.into_iter().max_by_key(|(_, length)| *length).filter(|(_, length)| *length >= MANY_MESSAGES);
        let states = self.tables.locals.keys().rev().take(SAMPLE);
        let beliefs = states.flat_map(|(agent, state)| {
            (0..).zip(self.system.behaviour(*agent).beliefs(state)).map(|(at, value)| ((*agent, BeliefId(at)), value))
        });
        let posts = self.tables.posts.keys().rev().take(SAMPLE);
        let fields = posts.flat_map(|post| {
            post.message.fields.iter().enumerate().map(|(at, value)| ((post.message.kind, at), value))
        });
        most_varied(beliefs)
            .map(|((agent, belief), values)| Growth::Belief(agent, belief, values))
            .or_else(|| queue.map(|((kind, from, to), length)| Growth::Queue(kind, from, to, length)))
            .or_else(|| most_varied(fields).map(|((kind, field), values)| Growth::Field(kind, field, values)))
    }
}

fn most_varied<K: Copy + Ord + std::hash::Hash, V: Eq + std::hash::Hash>(
    held: impl Iterator<Item = (K, V)>,
) -> Option<(K, usize)> {
    let mut values = FxHashMap::<K, FxHashSet<V>>::default();
    held.for_each(|(holder, value)| _ = values.entry(holder).or_default().insert(value));
    let counts = values.into_iter().map(|(holder, values)| (holder, values.len()));
    counts.max_by_key(|&(holder, count)| (count, Reverse(holder))).filter(|(_, count)| *count >= MANY_VALUES)
}
