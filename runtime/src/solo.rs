//! Runs one agent alone from a script, with the caller standing in for its world and its peers.

use defeater_capture::{AgentId, DecisionId, DefaultId, Ending, EventKind, Label, MessageId, Recorder};

use crate::agent::Agent;
use crate::timers::{Armed, nanoseconds};
use crate::{Behaviour, Effect, Output, Stimulus, System};

/// One line of a script.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cue {
    /// The agent gets this. If a timer triggers it, time passes until the timer runs out.
    Give(Stimulus),
    /// The message that this decision waits for does not come.
    Withhold(DecisionId),
}

impl Cue {
    /// The decision that the cue is about.
    pub fn decision(&self) -> DecisionId {
        match self {
            Self::Give(Stimulus { decision, .. }) | Self::Withhold(decision) => *decision,
        }
    }
}

/// One run of one agent, in virtual time.
pub struct Solo<'a, B: Behaviour> {
    system: &'a System<B>,
    agent: Agent<B>,
    armed: Armed,
    output: &'a mut Output,
    recorder: &'a mut Recorder,
}

impl<'a, B: Behaviour> Solo<'a, B> {
    /// Begins a run of a fresh agent. `output` is scratch space that many runs can share.
    pub fn new(system: &'a System<B>, agent: AgentId, output: &'a mut Output, recorder: &'a mut Recorder) -> Self {
        recorder.restart();
        Self { system, agent: Agent::new(system, agent), armed: Armed::default(), output, recorder }
    }

    /// Whether the agent is in a state to take `cue`.
    pub fn can_take(&self, cue: &Cue) -> bool {
        self.system.behaviour(self.agent.id).offers(&self.agent.state).any(|offered| offered == cue.decision())
    }

    /// Gives the agent a cue that it can take, and says which default fired.
    pub fn take(&mut self, cue: &Cue) -> Option<DefaultId> {
        let Cue::Give(stimulus) = cue else {
            self.agent.suffer(self.system, EventKind::Withheld(cue.decision()), self.recorder);
            return None;
        };
        self.recorder.advance(self.armed.stop(stimulus.decision).unwrap_or(0));
        let message_id = if stimulus.message.is_some() { self.recorder.message_id() } else { MessageId(0) };
        self.agent.step(self.system, stimulus.clone(), message_id, self.output, self.recorder);
        for effect in self.output.effects.drain(..) {
            match effect {
                Effect::Send(message) => {
                    let id = self.recorder.message_id();
                    self.recorder.record(self.agent.id, EventKind::Sent(id, message));
                }
                Effect::StartTimer(decision, after) => {
                    self.armed.start(decision, self.recorder.time_ns().saturating_add(nanoseconds(after)));
                }
                Effect::StopTimer(decision) => _ = self.armed.stop(decision),
            }
        }
        self.output.fired
    }

    /// Ends the run and labels it.
    pub fn finish(self, ending: Ending) -> Label {
        self.recorder.record(AgentId::OUTSIDE, EventKind::Ended(ending));
        self.recorder.flush();
        self.agent.standing.label(self.system.schema.outline(self.agent.id), ending)
    }
}
