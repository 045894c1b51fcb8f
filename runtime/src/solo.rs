//! Runs one agent alone from a script, with the caller standing in for its world and its peers.

use std::time::Duration;

use defeater_capture::{AgentId, DefaultId, Ending, EventKind, Label, MessageId, Observation, Offer, Recorder, Text};
use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::timers::{Armed, nanoseconds};
use crate::{Behaviour, Effect, Happening, Moment, Output, Stimulus, System, Watch};

/// One line of a script.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Cue {
    /// The agent gets this. If a timer triggers it, time passes until the timer runs out.
    Give(Stimulus),
    /// The message that this decision waits for does not come.
    Withhold(Offer),
    /// Time passes until the instant of the next timer, which has yet to fire.
    Wait,
}

impl Cue {
    /// The decision that the cue is about.
    pub fn offer(&self) -> Option<Offer> {
        match self {
            Self::Give(Stimulus { offer, .. }) | Self::Withhold(offer) => Some(*offer),
            Self::Wait => None,
        }
    }
}

impl Stimulus {
    /// The same, with its message addressed to `me` and put in the conversation that is expected.
    /// A script cannot know those, since conversations are numbered as they are opened.
    #[inline]
    pub fn addressed<B: Behaviour>(&self, me: AgentId, behaviour: &B, state: &B::State) -> Self {
        let mut stimulus = self.clone();
        if let Some(message) = &mut stimulus.message {
            (message.to, message.conversation) = (me, behaviour.expects(state, self.offer));
        }
        stimulus
    }
}

/// One run of one agent, in virtual time.
pub struct Solo<'a, B: Behaviour> {
    system: &'a System<B>,
    agent: Agent<B>,
    armed: Armed,
    output: &'a mut Output,
    recorder: &'a mut Recorder,
    watch: Option<Box<dyn Watch<B>>>,
    /// The first property that has failed.
    pub violated: Option<Text>,
}

impl<'a, B: Behaviour> Solo<'a, B> {
    /// Begins a run of a fresh agent. `output` is scratch space that many runs can share.
    pub fn new(
        system: &'a System<B>,
        agent: AgentId,
        watch: Option<Box<dyn Watch<B>>>,
        output: &'a mut Output,
        recorder: &'a mut Recorder,
    ) -> Self {
        recorder.restart();
        recorder.record(agent, EventKind::Isolated);
        let mut solo = Self {
            system,
            agent: Agent::new(system, agent),
            armed: Armed::default(),
            output,
            recorder,
            watch,
            violated: None,
        };
        solo.show(Moment::Start);
        solo
    }

    fn show(&mut self, moment: Moment) {
        let Some(watch) = &mut self.watch else { return };
        let (now, mut seen) = (Duration::from_nanos(self.recorder.time_ns()), Vec::new());
        watch.look(moment, now, &|agent| (agent == self.agent.id).then_some(&self.agent.state), &mut seen);
        for (_, observation) in seen {
            if let Observation::Violated(property) = &observation {
                self.violated.get_or_insert(property.clone());
            }
            self.agent.suffer(self.system, EventKind::Observed(observation), self.recorder);
        }
    }

    /// Gives the agent a cue and says which default fired, or gives `None` if it cannot take that cue.
    pub fn take(&mut self, cue: &Cue) -> Option<Option<DefaultId>> {
        let behaviour = self.agent.behaviour(self.system);
        let mut stimulus = match cue {
            Cue::Give(stimulus) => stimulus.addressed(self.agent.id, behaviour, &self.agent.state),
            Cue::Withhold(offer) => {
                self.agent.suffer(self.system, EventKind::Withheld(*offer), self.recorder);
                return Some(None);
            }
            Cue::Wait => {
                self.recorder.advance(self.armed.next_ns()?);
                return Some(None);
            }
        };
        if !behaviour.can_take(self.agent.id, &self.agent.state, &stimulus) {
            return None;
        }
        self.recorder.advance(self.armed.stop(stimulus.offer).unwrap_or(0));
        let message_id = if stimulus.message.is_some() { self.recorder.message_id() } else { MessageId(0) };
        self.show(Moment::Later);
        let (me, events) =
            (self.agent.id, self.agent.step(self.system, &mut stimulus, message_id, self.output, self.recorder));
        let watched = self.watch.as_ref().map_or(&[][..], |_| &self.recorder.events_of(me)[events]);
        let happenings: Vec<_> = watched.iter().filter_map(|event| Some((me, Happening::of(event)?))).collect();
        for effect in self.output.effects.drain(..) {
            match effect {
                Effect::Send(message) => {
                    let id = self.recorder.message_id();
                    self.recorder.record(self.agent.id, EventKind::Sent(id, message));
                }
                Effect::StartTimer(offer, after) => {
                    self.armed.start(offer, self.recorder.time_ns().saturating_add(nanoseconds(after)))
                }
                Effect::StopTimer(offer) => _ = self.armed.stop(offer),
                // The script stands in for other agents, the directory and the tasks.
                _ => {}
            }
        }
        self.show(Moment::Step(&[me], &happenings));
        self.recorder.pause();
        Some(self.output.fired)
    }

    /// Ends the run and labels it. A script ends where the agent may rest, so what a property still waits for is not held against it.
    pub fn finish(self, ending: Ending) -> Label {
        self.recorder.record(AgentId::OUTSIDE, EventKind::Ended(ending));
        self.recorder.flush();
        self.agent.standing.label(self.agent.outline(self.system), ending)
    }
}
