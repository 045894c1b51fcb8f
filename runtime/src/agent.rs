//! One agent as every driver holds it.

use defeater_capture::{AgentId, DefaultId, EventKind, MessageId, Outline, Recorder, Standing, push_in_place};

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
    pub fn role(&self) -> usize {
        self.role as usize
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
    /// The effects are left in `output` for the driver. Gives the place of its events in the recorder's list.
    #[inline(always)]
    pub fn step(
        &mut self,
        system: &System<B>,
        stimulus: &mut Stimulus,
        message_id: MessageId,
        output: &mut Output,
        recorder: &mut Recorder,
    ) -> std::ops::RangeFrom<usize> {
        (output.fired, output.choices, output.was_heard) = (None, 0, false);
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
        match (stimulus.message.take(), output.made_use()) {
            (Some(message), true) => batch[first + 1] = EventKind::Delivered(message_id, message),
            (Some(message), false) => batch[first + 1] = EventKind::Ignored(message_id, message),
            (None, _) => {}
        }
        let outline = self.outline(system);
        batch[first..].iter().for_each(|event| self.standing.observe(outline, event));
        recorder.record_notes();
        first..
    }

    /// The defaults that it would go on firing with nothing more coming, if it would do so for long.
    pub fn endless_loop(&self, system: &System<B>) -> Vec<DefaultId> {
        const STEPS: usize = 2048;
        let (behaviour, mut state, mut output, mut fired) =
            (self.behaviour(system), self.state.clone(), Output::default(), Vec::new());
        for step in 0..STEPS {
            let Some(offer) = behaviour.pending(&state) else { return Vec::new() };
            output.clear();
            behaviour.step(self.id, &mut state, &Stimulus::silent(offer), &mut output);
            fired.extend(output.fired.filter(|default| step >= STEPS / 2 && !fired.contains(default)));
        }
        let first = (0..fired.len()).min_by_key(|&at| fired[at]).unwrap_or(0);
        fired.rotate_left(first);
        fired
    }

    /// Captures something that happened to the agent between steps.
    pub fn suffer(&mut self, system: &System<B>, event: EventKind, recorder: &mut Recorder) {
        self.standing.observe(self.outline(system), &event);
        recorder.record(self.id, event);
    }
}
