//! A container whose agents take no steps, but are shown those that they take in other processes.
//! So the monitors and the verdict of a cluster are those of any run.

use defeater_capture::{AgentId, Event, EventKind, Standing, StateId, Text};

use super::Container;
use crate::{Behaviour, Happening};

/// What an agent is when its run is over.
pub type Remains<S> = (S, Standing);

impl<B: Behaviour> Container<B> {
    /// Takes in one step, with the state that it left if that is watched, or some events between steps.
    /// `publish` must put them in the capture, which then has all that comes before them.
    pub fn reflect(&mut self, events: &[Event], state: Option<B::State>, publish: impl FnOnce()) {
        let (first, last) = (&events[0], &events[events.len() - 1]);
        let mover = matches!(first.kind, EventKind::Decided(_)).then_some(first.agent);
        self.advance(first.time_ns);
        mover.inspect(|_| self.show_time());
        self.recorder.witness(last.lamport);
        self.recorder.flush();
        publish();
        for event in events {
            if let Some(resident) = self.residents.get_mut(event.agent.index()) {
                resident.agent.standing.observe(resident.agent.outline(&self.system), &event.kind);
            }
        }
        if let (Some(mover), Some(watching)) = (mover, &mut self.watching) {
            state.into_iter().for_each(|state| self.residents[mover.index()].agent.state = state);
            watching.moved.push(mover);
            watching.happenings.extend(events.iter().filter_map(|it| Some((mover, Happening::of(&it.kind)?))));
            self.show_step();
        }
    }

    /// Captures something that happens to an agent between steps.
    pub fn befall(&mut self, agent: AgentId, event: EventKind) {
        match self.slot(agent) {
            Some(slot) => self.residents[slot].agent.suffer(&self.system, event, &mut self.recorder),
            None => self.recorder.record(agent, event),
        }
    }

    /// Captures that an agent has failed, wherever it was last seen.
    pub fn fail(&mut self, agent: AgentId, reason: Text) {
        let state = self.slot(agent).and_then(|slot| self.residents[slot].agent.standing.state());
        self.befall(agent, EventKind::Failed(state.unwrap_or(StateId(0)), reason));
    }

    /// What its own residents are.
    pub fn remains(&self) -> impl Iterator<Item = Remains<B::State>> {
        self.residents.iter().map(|resident| (resident.agent.state.clone(), resident.agent.standing.clone()))
    }

    /// Learns what an agent is at the end. Its standing is wanted only if its events were not shown.
    pub fn inherit(&mut self, agent: AgentId, state: B::State, standing: Option<Standing>) {
        let agent = &mut self.residents[agent.index()].agent;
        agent.state = state;
        standing.into_iter().for_each(|standing| agent.standing = standing);
    }
}
