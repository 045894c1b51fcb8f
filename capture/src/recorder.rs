//! Stamps one container's events and publishes them in batches.

use crate::{AgentId, Capture, Event, EventKind, MessageId};

/// Events per batch: enough to spread the cost of publishing, few enough to stay in cache.
const BATCH: usize = 256;

/// Some events of one container. Those of a step share one stamp, so that recording an event is
/// only writing down what happened.
#[derive(Debug, Default)]
pub(crate) struct Batch {
    container: u32,
    first_sequence: u64,
    /// How far its Lamport times are ahead of its sequence numbers, because of what came from other containers.
    lead: u64,
    kinds: Vec<EventKind>,
    stamps: Vec<Stamp>,
}

/// What is true of the events from one position up to the next stamp's.
#[derive(Clone, Copy, Debug)]
struct Stamp {
    from: usize,
    agent: AgentId,
    time_ns: u64,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    pub fn take(&mut self) -> Self {
        Self { kinds: std::mem::take(&mut self.kinds), stamps: std::mem::take(&mut self.stamps), ..*self }
    }

    pub fn events(&self) -> Vec<Event> {
        let ends = self.stamps.iter().skip(1).map(|next| next.from).chain([self.kinds.len()]);
        let stamped =
            self.stamps.iter().zip(ends).flat_map(|(stamp, end)| (stamp.from..end).map(move |at| (at, stamp)));
        let event = |(at, &Stamp { agent, time_ns, .. }): (usize, &Stamp)| {
            let sequence = self.first_sequence + at as u64;
            Event {
                container: self.container,
                sequence,
                lamport: sequence + 1 + self.lead,
                time_ns,
                agent,
                kind: self.kinds[at].clone(),
            }
        };
        let mut events = Vec::with_capacity(self.len());
        events.extend(stamped.map(event));
        events
    }
}

/// Stamps one container's events and publishes them in batches.
pub struct Recorder {
    capture: Capture,
    batch: Batch,
    messages: u64,
    time_ns: u64,
    refused: bool,
}

impl Recorder {
    /// A recorder for the container of that number.
    pub fn new(capture: Capture, container: u32) -> Self {
        Self { capture, batch: Batch { container, ..Batch::default() }, messages: 0, time_ns: 0, refused: false }
    }

    /// Begins another run, counting from zero.
    pub fn restart(&mut self) {
        self.flush();
        (self.batch.first_sequence, self.messages, self.time_ns) = (0, 0, 0);
    }

    /// The time that events are stamped with.
    #[inline]
    pub fn time_ns(&self) -> u64 {
        self.time_ns
    }

    /// Moves the time forward to `time_ns`, if that is later.
    #[inline]
    pub fn advance(&mut self, time_ns: u64) {
        self.time_ns = self.time_ns.max(time_ns);
    }

    /// The Lamport time of the latest event.
    pub fn lamport(&self) -> u64 {
        self.batch.first_sequence + self.batch.len() as u64 + self.batch.lead
    }

    /// Makes all later events follow one of this Lamport time. Called between steps.
    pub fn witness(&mut self, lamport: u64) {
        if let Some(more @ 1..) = lamport.checked_sub(self.lamport()) {
            self.flush();
            self.batch.lead += more;
        }
    }

    /// An id that no other message of this run has.
    #[inline]
    pub fn message_id(&mut self) -> MessageId {
        let id = self.next_message_id();
        self.messages += 1;
        id
    }

    /// The id that the next message will get. Those after it count up from there.
    #[inline]
    pub fn next_message_id(&self) -> MessageId {
        MessageId(u64::from(self.batch.container) << 48 | (self.messages + 1))
    }

    /// The list on which to push an agent's next events. It may already hold others.
    #[inline(always)]
    pub fn events_of(&mut self, agent: AgentId) -> &mut Vec<EventKind> {
        let Batch { kinds, stamps, .. } = &mut self.batch;
        if stamps.last().is_none_or(|last| (last.agent, last.time_ns) != (agent, self.time_ns)) {
            stamps.push(Stamp { from: kinds.len(), agent, time_ns: self.time_ns });
        }
        kinds
    }

    /// Records an event.
    #[inline(always)]
    pub fn record(&mut self, agent: AgentId, kind: EventKind) {
        self.events_of(agent).push(kind);
    }

    /// Records, as events of the latest agent, what its own code has said through `tracing`.
    #[inline]
    pub fn record_notes(&mut self) {
        self.capture.take_notes(&mut self.batch.kinds);
    }

    /// Publishes a batch if there is one. Called between steps, so that no step is split.
    #[inline]
    pub fn pause(&mut self) {
        if self.batch.len() >= BATCH {
            self.flush();
        }
    }

    /// Publishes the events recorded so far.
    pub fn flush(&mut self) {
        if !self.batch.kinds.is_empty() {
            self.refused |= !self.capture.publish(&mut self.batch);
            self.batch.first_sequence += self.batch.len() as u64;
            self.batch.kinds.clear();
            self.batch.stamps.clear();
        }
    }

    /// Whether the sink has asked for the run to stop.
    #[inline]
    pub fn refused(&self) -> bool {
        self.refused
    }
}

/// Appends to a list once it has room. `push` builds a large value on the stack and then copies it,
/// which stalls the processor until those writes have landed.
#[inline(always)]
pub fn push_in_place<T>(list: &mut Vec<T>, make: impl FnOnce() -> T) {
    list.extend(std::iter::once_with(make));
}
