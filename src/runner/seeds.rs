//! The simulations of a sweep, here or on a node.

use std::ops::Range;
use std::sync::Arc;

use defeater_behaviours::Program;
use defeater_capture::{Capture, Ending};
use defeater_runtime::{Outcome, RunOptions, simulate};
use defeater_search::Properties;

pub struct Seeds<'a> {
    program: &'a Program,
    options: RunOptions,
    has_network: bool,
    properties: Option<Arc<Properties>>,
    capture: Capture,
}

impl<'a> Seeds<'a> {
    pub fn new(program: &'a Program, options: RunOptions, has_network: bool) -> Self {
        Self { program, options, has_network, properties: Properties::of(program), capture: Capture::new(None) }
    }

    /// Simulates these seeds, counted from the first, up to one that is interrupted.
    pub fn simulate(&self, runs: Range<u64>, is_stopped: &dyn Fn() -> bool) -> Vec<Outcome> {
        let run = |run| {
            let options = RunOptions { seed: self.options.seed.wrapping_add(run), ..self.options };
            let harness = super::harness(self.program, self.properties.as_ref(), self.has_network);
            simulate(&self.program.system, options, harness, &self.capture, is_stopped)
        };
        runs.take_while(|_| !is_stopped())
            .map(run)
            .take_while(|outcome| outcome.ending != Ending::Interrupted)
            .collect()
    }
}
