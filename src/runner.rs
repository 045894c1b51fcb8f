//! Runs a program, live or simulated.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use defeater_behaviours::Program;
use defeater_capture::{AgentId, Capture, Cause, Ending, Sink, Value, Verdict};
use defeater_runtime::{Outcome, RunOptions, Tally, run_live, simulate};
use tokio::sync::watch;

use crate::Error;
use crate::files::Recording;
use crate::report::{self, Page};

/// One run of a program, and its options.
///
/// ```
/// # use defeater::{Runner, Scenario, Verdict};
/// let program = Scenario::load("scenarios/ping-pong.toml").set("ROUNDS", 10).build()?;
/// let report = Runner::new(&program).seed(7).simulate()?;
/// assert_eq!((report.verdict(), report.tally().delivered), (Verdict::Stable, 20));
/// # Ok::<(), defeater::Error>(())
/// ```
#[must_use]
pub struct Runner<'a> {
    program: &'a Program,
    options: RunOptions,
    output: Output,
    stopper: Stopper,
}

enum Output {
    Nowhere,
    Trace(PathBuf),
    Sink(Arc<dyn Sink>),
}

/// Ends a run early, from any thread. The run still gets a verdict and a whole trace.
#[derive(Clone, Debug)]
pub struct Stopper(watch::Sender<bool>);

impl Stopper {
    /// Asks the run to end.
    pub fn stop(&self) {
        self.0.send_replace(true);
    }
}

impl<'a> Runner<'a> {
    /// A run with seed 0, the program's own `until`, and no limit on steps.
    pub fn new(program: &'a Program) -> Self {
        let options = RunOptions { until: program.until, ..RunOptions::default() };
        Self { program, options, output: Output::Nowhere, stopper: Stopper(watch::Sender::new(false)) }
    }

    /// Decides the facts and inputs, and in a simulation the order of events too.
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = seed;
        self
    }

    /// The last instant of the run.
    pub fn until(mut self, until: Duration) -> Self {
        self.options.until = Some(until);
        self
    }

    /// The most steps that the agents may take between them.
    pub fn steps(mut self, steps: u64) -> Self {
        self.options.steps = Some(steps);
        self
    }

    /// Streams the run's events to a trace file, in place of any sink.
    pub fn trace(self, path: impl Into<PathBuf>) -> Self {
        Self { output: Output::Trace(path.into()), ..self }
    }

    /// Streams the run's events to `sink`, in place of any trace file.
    pub fn sink(self, sink: Arc<dyn Sink>) -> Self {
        Self { output: Output::Sink(sink), ..self }
    }

    /// A handle that ends this run.
    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Runs in virtual time, on this thread. The same seed gives the same events.
    pub fn simulate(self) -> Result<RunReport<'a>, Error> {
        let (capture, recording) = self.open(true)?;
        let outcome = simulate(&self.program.system, self.options, &capture, || *self.stopper.0.borrow());
        self.close(recording, outcome, true)
    }

    /// Runs in real time, on the current tokio runtime, which must have timers enabled.
    pub async fn live(self) -> Result<RunReport<'a>, Error> {
        let (capture, recording) = self.open(false)?;
        let mut stopped = self.stopper.0.subscribe();
        let interrupt = async move { _ = stopped.wait_for(|stopped| *stopped).await };
        let outcome = run_live(&self.program.system, self.options, &capture, interrupt).await;
        self.close(recording, outcome, false)
    }

    fn open(&self, simulated: bool) -> Result<(Capture, Option<Recording>), Error> {
        Ok(match &self.output {
            Output::Nowhere => (Capture::new(None), None),
            Output::Sink(sink) => (Capture::new(Some(sink.clone())), None),
            Output::Trace(path) => {
                let recording = Recording::create(path, self.program, self.options.seed, simulated)?;
                (Capture::new(Some(recording.writer.clone())), Some(recording))
            }
        })
    }

    fn close(self, recording: Option<Recording>, outcome: Outcome, simulated: bool) -> Result<RunReport<'a>, Error> {
        recording.map(Recording::finish).transpose()?;
        Ok(RunReport { program: self.program, outcome, seed: self.options.seed, simulated })
    }
}

/// How a run ended. It prints as the `run` verb does.
#[derive(Debug)]
pub struct RunReport<'a> {
    pub(crate) program: &'a Program,
    pub(crate) outcome: Outcome,
    pub(crate) seed: u64,
    pub(crate) simulated: bool,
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

    /// The state that the agent of this name last entered.
    pub fn state(&self, agent: &str) -> Option<&str> {
        let agent = self.agent(agent)?;
        Some(&self.program.schema().outline(agent)[self.outcome.agents[agent.index()].state?].name)
    }

    /// What the agent of this name ended up believing.
    pub fn belief(&self, agent: &str, belief: &str) -> Option<&Value> {
        let agent = self.agent(agent)?;
        let at = self.program.schema().outline(agent).beliefs.iter().position(|declared| declared.name == belief)?;
        Some(&self.outcome.agents[agent.index()].beliefs[at])
    }

    fn agent(&self, name: &str) -> Option<AgentId> {
        self.program.schema().agents.iter().position(|agent| agent.name == name).map(AgentId::from)
    }
}

impl fmt::Display for RunReport<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&Page::plain(|page| report::run::text(page, self)))
    }
}
