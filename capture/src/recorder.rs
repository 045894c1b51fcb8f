//! Stamps one container's events and publishes them in batches.

use crate::{AgentId, Capture, Event, EventKind, MessageId, Text};

/// Events per batch: enough to spread the cost of publishing, few enough to stay in cache.
const BATCH: usize = 256;

/// Stamps one container's events and publishes them in batches.
pub struct Recorder {
    capture: Capture,
    container: u32,
    sequence: u64,
    messages: u64,
    time_ns: u64,
    pending: Vec<Event>,
    refused: bool,
}

impl Recorder {
    /// A recorder for the container of that number.
    pub fn new(capture: Capture, container: u32) -> Self {
        Self { capture, container, sequence: 0, messages: 0, time_ns: 0, pending: Vec::new(), refused: false }
    }

    /// Begins another run, counting from zero.
    pub fn restart(&mut self) {
        self.flush();
        (self.sequence, self.messages, self.time_ns) = (0, 0, 0);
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

    /// An id that no other message of this run has.
    #[inline]
    pub fn message_id(&mut self) -> MessageId {
        self.messages += 1;
        MessageId(u64::from(self.container) << 48 | self.messages)
    }

    /// Records an event.
    #[inline]
    pub fn record(&mut self, agent: AgentId, kind: EventKind) {
        let (container, sequence, time_ns) = (self.container, self.sequence, self.time_ns);
        // Messages stay inside their container, so its own order is a Lamport clock.
        self.pending.push(Event { container, sequence, lamport: sequence + 1, time_ns, agent, kind });
        self.sequence += 1;
        if self.pending.len() >= BATCH {
            self.flush();
        }
    }

    /// Removes what agents' own code has said through `tracing` since the last call.
    #[inline]
    pub fn take_notes(&self) -> Vec<Text> {
        self.capture.take_notes()
    }

    /// Publishes the events recorded so far.
    pub fn flush(&mut self) {
        if !self.pending.is_empty() {
            self.refused |= !self.capture.publish(&mut self.pending);
        }
    }

    /// Whether the sink has asked for the run to stop.
    #[inline]
    pub fn refused(&self) -> bool {
        self.refused
    }
}
