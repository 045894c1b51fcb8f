//! Runs a program, live or simulated.

mod events;
mod handle;
mod intruder;
mod report;
mod saved;
mod seeds;
mod sweep;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use defeater_behaviours::{Machine, Program};
use defeater_capture::{Capture, Event, Sink, codec};
use defeater_runtime::{Harness, Interceptor, LiveRun, Outcome, RunOptions, simulate, start_live};
use defeater_search::Properties;
use tokio::sync::{oneshot, watch};

pub use events::{Events, Missed, Observed, Sent};
pub use handle::Handle;
pub use intruder::Intercepted;
pub use report::RunReport;
pub(crate) use seeds::Seeds;
pub(crate) use sweep::Distribution;
pub use sweep::Sweep;

use crate::files::Recording;
use crate::{Error, Nodes};
use report::Manner;
pub(crate) use saved::Saved;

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
    properties: Option<Arc<Properties>>,
    has_network: Option<bool>,
    intruder: Option<Box<Interceptor>>,
    saved: Option<Arc<Saved>>,
    nodes: Option<Nodes>,
}

/// Ends a run early, from any thread. The run still gets a verdict and a whole trace.
#[derive(Clone, Debug, Default)]
pub struct Stopper(watch::Sender<bool>);

impl Stopper {
    /// Asks the run to end.
    pub fn stop(&self) {
        self.0.send_replace(true);
    }

    pub(crate) fn is_stopped(&self) -> bool {
        *self.0.borrow()
    }
}

impl<'a> Runner<'a> {
    /// A run with seed 0, the program's own `until`, and no limit on steps.
    pub fn new(program: &'a Program) -> Self {
        let options = RunOptions { until: program.until, ..RunOptions::default() };
        let (trace, sinks, stopper, has_network, intruder, saved) = Default::default();
        Self {
            program,
            options,
            trace,
            sinks,
            stopper,
            properties: Properties::of(program),
            has_network,
            intruder,
            saved,
            nodes: None,
        }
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

    /// Whether the scenario's network has its faults, losses and latencies. By default it does in a simulation, and not live.
    pub fn network(self, acts: bool) -> Self {
        Self { has_network: Some(acts), ..self }
    }

    /// Hands `intruder` each message that one agent sends another, on any link, with no budget.
    pub fn intruder(self, intruder: impl FnMut(&mut Intercepted) + Send + 'static) -> Self {
        Self { intruder: Some(intruder::interceptor(self.program.system.clone(), intruder)), ..self }
    }

    /// Makes the run a saved one: an attack, a finding or any simulation. That decides all that the seed,
    /// the limits, the network and an intruder would. Fails if the scenario has changed since.
    pub fn replay(self, trace: impl AsRef<Path>) -> Result<Self, Error> {
        let saved = Arc::new(Saved::open(trace.as_ref(), self.program)?);
        let options = RunOptions { seed: saved.header.seed, ..RunOptions::default() };
        // A run that would part from the saved one should say so now, and not half way through.
        _ = Self { saved: Some(saved.clone()), options, ..Self::new(self.program) }.simulate()?;
        Ok(Self { saved: Some(saved), options, ..self })
    }

    /// Spreads the agents of a [live](Self::live) run, or the seeds of a [sweep](Self::sweep), over some nodes.
    pub fn nodes(self, nodes: Nodes) -> Self {
        Self { nodes: Some(nodes), ..self }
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
    pub fn simulate(mut self) -> Result<RunReport<'a>, Error> {
        self.refuse_nodes(
            "one simulation cannot be spread over nodes",
            "run it live, or sweep many seeds with --runs",
        )?;
        let (harness, sink, closing) = self.open(true)?;
        closing.report(simulate(&self.program.system, self.options, harness, &Capture::new(sink), || {
            self.stopper.is_stopped()
        }))
    }

    /// Simulates so many seeds, from this run's on, on every core. Nothing is recorded of them, and they have no [`Runner::intruder`].
    pub fn sweep(self, runs: u64) -> Result<Sweep<'a>, Error> {
        if self.trace.is_some() || !self.sinks.is_empty() || self.intruder.is_some() || self.saved.is_some() {
            return Err(Error::usage(
                "a sweep takes no trace, sink, intruder or replay",
                "simulate one seed at a time",
            ));
        }
        self.sweep_with(runs, |_, _| true)
    }

    pub(crate) fn sweep_with(&self, runs: u64, see: impl FnMut(u64, &Outcome) -> bool) -> Result<Sweep<'a>, Error> {
        let (Self { program, options, stopper, .. }, has_network) = (self, self.has_network.unwrap_or(true));
        let is_stopped = || stopper.is_stopped();
        let Some(nodes) = &self.nodes else {
            let (seeds, cores) = (Seeds::new(program, *options, has_network), std::thread::available_parallelism());
            let simulate = |runs| seeds.simulate(runs, &is_stopped);
            return Ok(Sweep::new(program, options.seed, runs, cores.map_or(1, usize::from), simulate, see));
        };
        let crew = nodes.for_sweep(program, *options, has_network)?;
        let simulate = |runs| {
            let outcomes = crew.perform(codec::encode(&runs), is_stopped);
            outcomes.and_then(|bytes| codec::decode(&bytes)).flatten().unwrap_or_default()
        };
        let sweep = Sweep::new(program, options.seed, runs, crew.hands(), simulate, see);
        Ok(crew.check().map(|()| sweep)?)
    }

    /// Runs in real time, on the current tokio runtime, which must have timers enabled.
    pub async fn live(mut self) -> Result<RunReport<'a>, Error> {
        let Some(nodes) = &self.nodes else { return self.launch(false).await?.finish().await };
        if self.options.steps.is_some() {
            return Err(Error::usage("steps cannot be counted exactly across nodes", "limit the run with --until"));
        }
        if self.saved.as_ref().is_some_and(|saved| saved.plot.alone.is_some()) {
            return Err(Error::usage(
                "this trace is of one agent alone, which needs no nodes",
                "replay it without --nodes",
            ));
        }
        let spread = nodes.for_run(self.program, self.options)?;
        let ((harness, sink, closing), (result, outcome)) = (self.open(false)?, oneshot::channel());
        let stopper = self.stopper.clone();
        std::thread::spawn(move || {
            let interrupted = || stopper.is_stopped() || result.is_closed();
            let outcome = spread.run(harness, sink, &interrupted);
            _ = result.send(outcome);
        });
        closing.report(outcome.await.expect("the coordinator has panicked")?)
    }

    fn refuse_nodes(&self, why: &str, help: &str) -> Result<(), Error> {
        self.nodes.as_ref().map_or(Ok(()), |_| Err(Error::usage(why, help)))
    }

    /// Starts it in real time on the current tokio runtime, for the host program to tell and send things to.
    /// Facts and inputs are unknown until it or the script tells them, and the run lasts until it is finished.
    pub async fn start(self) -> Result<Running<'a>, Error> {
        self.refuse_nodes("a host program cannot talk to agents on nodes", "use `live`, with a script")?;
        self.launch(true).await
    }

    async fn launch(mut self, hosted: bool) -> Result<Running<'a>, Error> {
        let (harness, sink, closing) = self.open(false)?;
        let run = start_live(&self.program.system, self.options, harness, &Capture::new(sink), hosted).await;
        let (remote, mut stopped) = (run.remote().clone(), self.stopper.0.subscribe());
        let handle = Handle { system: self.program.system.clone(), remote: remote.clone() };
        tokio::spawn(async move {
            tokio::select! {
                true = async { stopped.wait_for(|stopped| *stopped).await.is_ok() } => remote.interrupt(),
                () = remote.ended() => {}
            }
        });
        Ok(Running { handle, run, closing })
    }

    fn open(&mut self, simulated: bool) -> Result<Opened<'a>, Error> {
        let recording = self
            .trace
            .as_ref()
            .map(|path| Recording::create(path, self.program, self.options.seed, simulated))
            .transpose()?;
        // On nodes, events get other ids and another order, so they cannot be held against the saved ones.
        let compared = self.saved.clone().filter(|_| self.nodes.is_none());
        let own = recording
            .iter()
            .map(|recording| recording.writer.clone() as _)
            .chain(compared.clone().map(|saved| saved as _));
        let sinks: Vec<_> = own.chain(self.sinks.iter().cloned()).collect();
        let has_network = self.has_network.unwrap_or(simulated);
        let harness = match &self.saved {
            Some(saved) => {
                let properties = self.properties.as_ref().filter(|_| saved.needs_monitors());
                Harness { plot: saved.plot.clone(), ..harness(self.program, properties, false) }
            }
            None => Harness {
                interceptor: self.intruder.take(),
                ..harness(self.program, self.properties.as_ref(), has_network)
            },
        };
        let manner = Manner {
            seed: self.options.seed,
            simulated,
            has_network,
            is_replay: self.saved.is_some(),
            nodes: self.nodes.as_ref().map_or(0, Nodes::count),
        };
        let closing =
            Closing { program: self.program, manner, recording, saved: compared, stopper: self.stopper.clone() };
        Ok((harness, (!sinks.is_empty()).then(|| Arc::new(Sinks(sinks)) as _), closing))
    }
}

fn harness(program: &Program, properties: Option<&Arc<Properties>>, has_network: bool) -> Harness<Machine> {
    let has_network = has_network && !program.system.network.links.is_empty();
    Harness {
        watch: properties.map(|all| all.watch() as _),
        has_latency: has_network,
        has_faults: has_network,
        ..Harness::default()
    }
}

/// What is put around a run, where its events go, and what follows it.
type Opened<'a> = (Harness<Machine>, Option<Arc<dyn Sink>>, Closing<'a>);

/// What is left to do when a run has ended.
struct Closing<'a> {
    program: &'a Program,
    manner: Manner,
    recording: Option<Recording>,
    saved: Option<Arc<Saved>>,
    stopper: Stopper,
}

impl<'a> Closing<'a> {
    fn report(self, outcome: Outcome) -> Result<RunReport<'a>, Error> {
        self.recording.map(Recording::finish).transpose()?;
        self.saved.map(|saved| saved.compare(self.stopper.is_stopped())).transpose()?;
        Ok(RunReport { program: self.program, outcome, manner: self.manner })
    }
}

/// A system that runs beside the host program. Dropping it stops the agents.
#[must_use = "call `finish` for the verdict and a whole trace"]
pub struct Running<'a> {
    handle: Handle,
    run: LiveRun<Machine>,
    closing: Closing<'a>,
}

impl<'a> Running<'a> {
    /// Says that the host has no more to say, and waits for the run to end as any other would.
    /// If the agents never fall quiet, [`Handle::stop`] them first.
    pub async fn finish(self) -> Result<RunReport<'a>, Error> {
        self.closing.report(self.run.finish().await)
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
