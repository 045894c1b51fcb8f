//! One agent as every driver holds it.

use defeater_capture::{AgentId, EventKind, MessageId, Recorder, Standing};

use crate::{Behaviour, Output, Stimulus, System};

/// An agent's state, and its verdict so far.
pub struct Agent<B: Behaviour> {
    pub id: AgentId,
    pub state: B::State,
    pub standing: Standing,
}

impl<B: Behaviour> Agent<B> {
    pub fn new(system: &System<B>, id: AgentId) -> Self {
        Self { id, state: system.behaviour(id).initial(), standing: Standing::default() }
    }

    /// Steps the agent and captures what happened. The effects are left in `output` for the driver.
    #[inline]
    pub fn step(
        &mut self,
        system: &System<B>,
        stimulus: Stimulus,
        message_id: MessageId,
        output: &mut Output,
        recorder: &mut Recorder,
    ) {
        output.clear();
        system.behaviour(self.id).step(self.id, &mut self.state, &stimulus, output);

        let outline = system.schema.outline(self.id);
        let decided = EventKind::Decided(stimulus.decision);
        self.standing.observe(outline, &decided);
        recorder.record(self.id, decided);
        if let Some(message) = stimulus.message {
            let fate = if output.fired.is_some() { EventKind::Delivered } else { EventKind::Ignored };
            recorder.record(self.id, fate(message_id, message));
        }
        for event in output.events.drain(..) {
            self.standing.observe(outline, &event);
            recorder.record(self.id, event);
        }
        for note in recorder.take_notes() {
            recorder.record(self.id, EventKind::Noted(note));
        }
    }

    /// Captures something that happened to the agent between steps.
    pub fn suffer(&mut self, system: &System<B>, event: EventKind, recorder: &mut Recorder) {
        self.standing.observe(system.schema.outline(self.id), &event);
        recorder.record(self.id, event);
    }
}
