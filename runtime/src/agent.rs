//! One agent as every driver holds it.

use defeater_capture::{AgentId, EventKind, MessageId, Outline, Recorder, Standing, push_in_place};

use crate::{Behaviour, Output, Stimulus, System};

/// An agent's state, and its verdict so far.
pub struct Agent<B: Behaviour> {
    pub id: AgentId,
    /// Where its outline and its program stand in the system.
    role: u32,
    pub state: B::State,
    pub standing: Standing,
}

impl<B: Behaviour> Agent<B> {
    pub fn new(system: &System<B>, id: AgentId) -> Self {
        let role = system.schema.outline_of(id);
        Self { id, role: role as u32, state: system.behaviours[role].initial(), standing: Standing::default() }
    }

    #[inline]
    pub fn behaviour<'a>(&self, system: &'a System<B>) -> &'a B {
        &system.behaviours[self.role as usize]
    }

    #[inline]
    pub fn outline<'a>(&self, system: &'a System<B>) -> &'a Outline {
        &system.schema.outlines[self.role as usize]
    }

    /// Steps the agent and captures what happened, which takes the message out of `stimulus`.
    /// The effects are left in `output` for the driver.
    #[inline(always)]
    pub fn step(
        &mut self,
        system: &System<B>,
        stimulus: &mut Stimulus,
        message_id: MessageId,
        output: &mut Output,
        recorder: &mut Recorder,
    ) {
        (output.fired, output.choices) = (None, 0);
        // The step writes its events straight into the batch, behind those that say what it was given.
        let batch = recorder.events_of(self.id);
        let first = batch.len();
        push_in_place(batch, || EventKind::Decided(stimulus.offer));
        if stimulus.message.is_some() {
            // This holds the place of the message, whose fate is not known yet.
            push_in_place(batch, || EventKind::Stalled);
        }
        std::mem::swap(batch, &mut output.events);
        self.behaviour(system).step(self.id, &mut self.state, stimulus, output);
        std::mem::swap(batch, &mut output.events);
        match (stimulus.message.take(), output.fired) {
            (Some(message), Some(_)) => batch[first + 1] = EventKind::Delivered(message_id, message),
            (Some(message), None) => batch[first + 1] = EventKind::Ignored(message_id, message),
            (None, _) => {}
        }
        let outline = self.outline(system);
        batch[first..].iter().for_each(|event| self.standing.observe(outline, event));
        recorder.record_notes();
    }

    /// Captures something that happened to the agent between steps.
    pub fn suffer(&mut self, system: &System<B>, event: EventKind, recorder: &mut Recorder) {
        self.standing.observe(self.outline(system), &event);
        recorder.record(self.id, event);
    }
}
