//! How a run ended.

use std::fmt;
use std::time::Duration;

use defeater_behaviours::Program;
use defeater_capture::{AgentId, Cause, Ending, Observation, Value, Verdict};
use defeater_runtime::{Outcome, Tally};

use crate::report::{self, Page};

/// How a run ended. It prints as the `run` verb does.
#[derive(Debug)]
pub struct RunReport<'a> {
    pub(crate) program: &'a Program,
    pub(crate) outcome: Outcome,
    pub(crate) manner: Manner,
}

/// How a run was made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Manner {
    pub seed: u64,
    pub simulated: bool,
    pub has_network: bool,
    pub is_replay: bool,
    /// How many it ran on; 0 for none.
    pub nodes: usize,
}

impl RunReport<'_> {
    /// The worst of its agents' verdicts.
    pub fn verdict(&self) -> Verdict {
        self.outcome.verdict()
    }

    /// Why that is not stable, if it is not.
    pub fn cause(&self) -> Option<Cause> {
        self.outcome.cause()
    }

    /// The properties that were violated, in the order in which they were.
    pub fn violated(&self) -> Vec<&str> {
        let observations = self.outcome.sightings.iter().map(|sighting| &sighting.observation);
        observations
            .filter_map(|seen| if let Observation::Violated(name) = seen { Some(name.as_str()) } else { None })
            .collect()
    }

    /// When the scenario's `alarm` first became true.
    pub fn alarm(&self) -> Option<Duration> {
        self.outcome.alarm()
    }

    /// Why the run ended.
    pub fn ending(&self) -> Ending {
        self.outcome.ending
    }

    /// How long it lasted by its own clock, virtual or real.
    pub fn time(&self) -> Duration {
        self.outcome.time
    }

    /// Its steps, transitions and messages, counted.
    pub fn tally(&self) -> Tally {
        self.outcome.tally
    }

    /// The state that an agent, such as `"tm"` or `"rm[2]"`, last entered in its first behaviour.
    pub fn state(&self, agent: &str) -> Option<&str> {
        let agent = self.agent(agent)?;
        Some(&self.program.schema().outline(agent)[self.outcome.agents[agent.index()].state?].name)
    }

    /// What the agent of this name ended up believing.
    pub fn belief(&self, agent: &str, belief: &str) -> Option<&Value> {
        let agent = self.agent(agent)?;
        let at = self.program.schema().outline(agent).beliefs.iter().position(|declared| declared.name == belief)?;
        self.outcome.agents[agent.index()].beliefs.get(at)
    }

    fn agent(&self, name: &str) -> Option<AgentId> {
        self.program.schema().agents_named(name).filter(|named| named.count == 1).map(|named| AgentId(named.first))
    }
}

impl fmt::Display for RunReport<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&Page::plain(|page| report::run::text(page, self)))
    }
}
