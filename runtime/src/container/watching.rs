//! Shows a container's agents to its monitors, and captures what they see.

use std::time::Duration;

use defeater_capture::{AgentId, Ending, EventKind, Observation};

use super::Container;
use crate::{Behaviour, Happening, Moment, Sighting, Watch};

pub struct Watching<B: Behaviour> {
    watch: Box<dyn Watch<B>>,
    /// The agents that have taken a step since it last looked.
    pub moved: Vec<AgentId>,
    pub happenings: Vec<(AgentId, Happening)>,
    /// When it last looked.
    looked: Duration,
    seen: Vec<(AgentId, Observation)>,
    pub sightings: Vec<Sighting>,
}

impl<B: Behaviour> Watching<B> {
    pub fn new(watch: Box<dyn Watch<B>>) -> Self {
        Self {
            watch,
            moved: Vec::new(),
            happenings: Vec::new(),
            looked: Duration::ZERO,
            seen: Vec::new(),
            sightings: Vec::new(),
        }
    }
}

impl<B: Behaviour> Container<B> {
    #[inline]
    pub(super) fn show_step(&mut self) {
        if self.watching.as_ref().is_some_and(|watching| !watching.moved.is_empty()) {
            self.show(None);
        }
    }

    /// Stops at each instant on the way at which a monitor may speak, so that what it sees is dated then.
    #[inline]
    pub(super) fn pass_time(&mut self, now_ns: u64) {
        while let Some(at_ns) = self.watching.as_ref().and_then(|it| it.watch.next_instant_ns())
            && at_ns <= now_ns
            && self.ending.is_none()
        {
            self.recorder.advance(at_ns);
            self.show(Some(Moment::Later));
        }
        if self.ending != Some(Ending::Shown) {
            self.recorder.advance(now_ns);
        }
    }

    pub(super) fn show_time(&mut self) {
        let now = Duration::from_nanos(self.recorder.time_ns());
        if self.watching.as_ref().is_some_and(|watching| watching.looked < now && watching.moved.is_empty()) {
            self.show(Some(Moment::Later));
        }
    }

    /// Without a `moment`, it is that of the last step.
    pub(super) fn show(&mut self, moment: Option<Moment>) {
        let Some(Watching { watch, moved, happenings, looked, seen, sightings }) = self.watching.as_deref_mut() else {
            return;
        };
        let (now, alone) =
            (Duration::from_nanos(self.recorder.time_ns()), self.rig.as_ref().and_then(|rig| rig.plot.alone));
        let state_of = |agent: AgentId| {
            let (_, slot) = self.placement.try_home(agent).filter(|_| alone.is_none_or(|only| only == agent))?;
            Some(&self.residents[slot].agent.state)
        };
        if !watch.look(moment.unwrap_or(Moment::Step(moved, happenings)), now, &state_of, seen) {
            self.ending = Some(Ending::Shown);
        }
        moved.clear();
        happenings.clear();
        *looked = now;
        for (agent, observation) in seen.drain(..) {
            let resident = &mut self.residents[self.placement.home(agent).1];
            resident.agent.suffer(&self.system, EventKind::Observed(observation.clone()), &mut self.recorder);
            sightings.push(Sighting { time: now, agent, state: resident.agent.standing.state(), observation });
        }
    }
}
