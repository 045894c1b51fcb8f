//! Runs a program, live or simulated.

mod events;
mod handle;
mod report;

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use defeater_behaviours::{Machine, Program};
use defeater_capture::{Capture, Event, Sink};
use defeater_runtime::{LiveRun, RunOptions, simulate, start_live};
use tokio::sync::watch;

pub use events::{Events, Missed, Observed, Sent};
pub use handle::Handle;
pub use report::RunReport;

use crate::Error;
use crate::files::Recording;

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
    trace: Option<PathBuf>,
    sinks: Vec<Arc<dyn Sink>>,
    stopper: Stopper,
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
        Self { program, options, trace: None, sinks: Vec::new(), stopper: Stopper(watch::Sender::new(false)) }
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

    /// Streams the run's events to a trace file.
    pub fn trace(self, path: impl Into<PathBuf>) -> Self {
        Self { trace: Some(path.into()), ..self }
    }

    /// Streams the run's events to `sink` as well. The agents wait for it, so it misses none.
    pub fn sink(mut self, sink: Arc<dyn Sink>) -> Self {
        self.sinks.push(sink);
        self
    }

    /// A reader of the run's events, from its first.
    pub fn events(&mut self) -> Events {
        let (sink, events) = Events::channel(self.program.system.clone());
        self.sinks.push(sink);
        events
    }

    /// A handle that ends this run.
    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Runs in virtual time, on this thread. The same seed gives the same events.
    pub fn simulate(self) -> Result<RunReport<'a>, Error> {
        let (capture, recording) = self.open(true)?;
        let outcome = simulate(&self.program.system, self.options, &capture, || *self.stopper.0.borrow());
        RunReport::new(self.program, outcome, self.options.seed, true, recording)
    }

    /// Runs in real time, on the current tokio runtime, which must have timers enabled.
    pub async fn live(self) -> Result<RunReport<'a>, Error> {
        self.launch(false).await?.finish().await
    }

    /// Starts it in real time on the current tokio runtime, for the host program to tell and send things to.
    /// Facts and inputs are unknown until it or the script tells them, and the run lasts until it is finished.
    pub async fn start(self) -> Result<Running<'a>, Error> {
        self.launch(true).await
    }

    async fn launch(self, hosted: bool) -> Result<Running<'a>, Error> {
        let (capture, recording) = self.open(false)?;
        let run = start_live(&self.program.system, self.options, &capture, hosted).await;
        let (remote, mut stopped) = (run.remote().clone(), self.stopper.0.subscribe());
        let handle = Handle { system: self.program.system.clone(), remote: remote.clone() };
        tokio::spawn(async move {
            tokio::select! {
                true = async { stopped.wait_for(|stopped| *stopped).await.is_ok() } => remote.interrupt(),
                () = remote.ended() => {}
            }
        });
        Ok(Running { handle, run, program: self.program, seed: self.options.seed, recording })
    }

    fn open(&self, simulated: bool) -> Result<(Capture, Option<Recording>), Error> {
        let recording = self
            .trace
            .as_ref()
            .map(|path| Recording::create(path, self.program, self.options.seed, simulated))
            .transpose()?;
        let sinks: Vec<_> =
            recording.iter().map(|recording| recording.writer.clone() as _).chain(self.sinks.iter().cloned()).collect();
        Ok((Capture::new((!sinks.is_empty()).then(|| Arc::new(Sinks(sinks)) as _)), recording))
    }
}

/// A system that runs beside the host program. Dropping it stops the agents.
#[must_use = "call `finish` for the verdict and a whole trace"]
pub struct Running<'a> {
    handle: Handle,
    run: LiveRun<Machine>,
    program: &'a Program,
    seed: u64,
    recording: Option<Recording>,
}

impl<'a> Running<'a> {
    /// Says that the host has no more to say, and waits for the run to end as any other would.
    /// If the agents never fall quiet, [`Handle::stop`] them first.
    pub async fn finish(self) -> Result<RunReport<'a>, Error> {
        RunReport::new(self.program, self.run.finish().await, self.seed, false, self.recording)
    }

    /// A handle for another task.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }
}

impl Deref for Running<'_> {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

struct Sinks(Vec<Arc<dyn Sink>>);

impl Sink for Sinks {
    fn write(&self, events: &[Event]) -> bool {
        self.0.iter().filter(|sink| !sink.write(events)).count() == 0
    }
}
