//! What one agent says to another.

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{AgentId, KindId, Schema, Value};

/// What one agent says to another.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message {
    /// Its kind.
    pub kind: KindId,
    /// Its sender.
    pub from: AgentId,
    /// Its receiver.
    pub to: AgentId,
    /// The conversation that it belongs to.
    pub conversation: Option<Conversation>,
    /// How long after sending its sender will wait for a reply. After that it is not delivered.
    pub reply_within_ns: Option<NonZeroU64>,
    /// A value for each field of its kind.
    pub fields: SmallVec<[Value; 2]>,
}

/// Each message is copied for the capture, and a `SmallVec` clones itself slowly, through an iterator.
impl Clone for Message {
    #[inline(always)]
    fn clone(&self) -> Self {
        let fields = match &self.fields[..] {
            [] => SmallVec::new(),
            [only] => SmallVec::from_buf_and_len([only.clone(), Value::Unknown], 1),
            _ => self.fields.clone(),
        };
        Self { fields, ..*self }
    }
}

impl Message {
    /// The same, with each agent at its ends and in its fields renamed.
    #[must_use]
    pub fn renamed(&self, rename: &dyn Fn(AgentId) -> AgentId) -> Self {
        let fields = self.fields.iter().map(|field| field.renamed(rename)).collect();
        Self { from: rename(self.from), to: rename(self.to), fields, ..*self }
    }

    /// Whether it is of a kind that the schema has, with a value for each field.
    pub fn fits(&self, schema: &Schema) -> bool {
        schema.kinds.get(self.kind.index()).is_some_and(|kind| kind.fields.len() == self.fields.len())
    }

    /// A message in no conversation, and with no deadline.
    #[inline]
    pub fn new(kind: KindId, from: AgentId, to: AgentId, fields: impl IntoIterator<Item = Value>) -> Self {
        Self { kind, from, to, conversation: None, reply_within_ns: None, fields: fields.into_iter().collect() }
    }
}

/// Tells apart the messages of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MessageId(pub u64);

/// Tells apart the conversations of one run: who opened it, and how many that agent had opened by then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Conversation(pub NonZeroU64);

impl Conversation {
    /// Ids need 24 bits, which leaves an agent a million million conversations.
    const COUNT_BITS: u32 = 40;

    /// The conversation that `opener` opens after `earlier` others.
    #[inline]
    pub fn new(opener: AgentId, earlier: u64) -> Self {
        Self(NonZeroU64::MIN.saturating_add(u64::from(opener.0) << Self::COUNT_BITS | earlier))
    }

    /// Who opened it, and how many that agent had opened before.
    pub fn parts(self) -> (AgentId, u64) {
        let bits = self.0.get() - 1;
        (AgentId((bits >> Self::COUNT_BITS) as u32), bits % (1 << Self::COUNT_BITS))
    }

    /// `manager#3`
    pub fn name(self, schema: &Schema) -> String {
        let (opener, earlier) = self.parts();
        format!("{}#{}", schema.agent_name(opener), earlier + 1)
    }
}

/// Why a message was never taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Undelivered {
    /// The receiver was not running.
    Gone,
    /// The link was full.
    Overflow,
    /// The time for a reply had passed when the receiver came to it.
    Expired,
    /// It was still waiting when the run ended.
    Unread,
    /// The node of its receiver was lost before it was known to have arrived.
    Lost,
}

impl Undelivered {
    /// The word for it in facts and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gone => "gone",
            Self::Overflow => "overflow",
            Self::Expired => "expired",
            Self::Unread => "unread",
            Self::Lost => "lost",
        }
    }
}
