//! The live driver: a ractor actor for each container, under one supervisor, on the wall clock.

mod clock;
mod host;
mod supervisor;
mod tasks;

use std::num::NonZero;
use std::sync::{Arc, Mutex};

use defeater_capture::{Capture, Ending, Recorder, Undelivered};
use ractor::{Actor, ActorRef};
use tokio::sync::oneshot;

use crate::choices::Choices;
use crate::container::{Container, Setting};
use crate::placement::Placement;
use crate::{Behaviour, Command, Harness, Outcome, RunOptions, System};
pub use clock::{Clock, Next};
use host::{Host, Order};
use supervisor::{Report, Supervisor};
pub use tasks::Tasks;

/// Starts a system in real time on the current tokio runtime.
///
/// A `hosted` run is told its facts and inputs through its [`Remote`], and does not end for want of
/// anything to do until [`LiveRun::finish`] is called.
pub async fn start_live<B: Behaviour>(
    system: &Arc<System<B>>,
    options: RunOptions,
    harness: Harness<B>,
    capture: &Capture,
    hosted: bool,
) -> LiveRun<B> {
    // A step limit is exact only where one container counts all the steps, and a harness must see them all.
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let is_whole =
        options.steps.is_some() || !harness.is_empty() || !system.detours.is_empty() || !system.environment.is_empty();
    let placement = Arc::new(Placement::new(system, if is_whole { 1 } else { cores }));
    let until = options.until.filter(|_| harness.plot.end.is_none());
    let mut harness = Some(harness);
    let container = |number: usize| {
        let (seed, harness) = (options.seed, harness.take().unwrap_or_default());
        let (choices, recorder) = (Choices::in_turn(options.seed), Recorder::new(capture.clone(), number as u32));
        let setting = Setting {
            seed,
            harness,
            choices,
            recorder,
            step_limit: options.steps,
            hosted,
            runs_tasks: true,
            border: None,
        };
        Arc::new(Mutex::new(Container::new(system.clone(), placement.clone(), number, setting)))
    };
    let containers: Vec<_> = (0..placement.containers()).map(container).collect();
    let clock = Clock::start(until);
    let hosts: Vec<_> =
        containers.into_iter().map(|container| Host { container, capture: capture.clone(), clock, hosted }).collect();

    let ((report, ending), (introduce, actors)) = (oneshot::channel(), oneshot::channel());
    let (supervisor, _) =
        Actor::spawn(None, Supervisor(hosts.clone()), (report, introduce)).await.expect("unnamed actors always start");
    let remote = Remote { actors: actors.await.expect("the supervisor has started").into(), supervisor, placement };
    LiveRun { hosts, ending, remote: StopOnDrop(remote) }
}

/// A system that is running. Dropping it stops the agents.
pub struct LiveRun<B: Behaviour> {
    hosts: Vec<Host<B>>,
    ending: oneshot::Receiver<Ending>,
    remote: StopOnDrop,
}

impl<B: Behaviour> LiveRun<B> {
    /// The way to reach it.
    pub fn remote(&self) -> &Remote {
        &self.remote.0
    }

    /// Waits until nothing more can happen, or the run ends for another reason.
    pub async fn finish(self) -> Outcome {
        self.remote().actors.iter().for_each(|actor| _ = actor.cast(Order::Close));
        let ending = self.ending.await.unwrap_or(Ending::Interrupted);
        let mut locked: Vec<_> = self.hosts.iter().map(Host::lock).collect();
        let mut containers: Vec<_> = locked.iter_mut().map(|container| &mut **container).collect();
        Container::conclude(&mut containers, ending, self.hosts[0].clock.now_ns())
    }
}

/// Why a running system did not do as it was told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The run has ended.
    Ended,
    /// The message was captured as undelivered.
    Undelivered(Undelivered),
}

/// Reaches a running system from any task.
#[derive(Clone)]
pub struct Remote {
    actors: Arc<[ActorRef<Order>]>,
    supervisor: ActorRef<Report>,
    placement: Arc<Placement>,
}

impl Remote {
    /// Waits until the agent's container has taken the command, which slows a caller that outruns it.
    pub async fn command(&self, command: Command) -> Result<(), Refusal> {
        let (answer, answered) = oneshot::channel();
        _ = self.actors[self.placement.home(command.agent()).0].cast(Order::Obey(command, answer));
        answered.await.map_err(|_| Refusal::Ended)?.map_err(Refusal::Undelivered)
    }

    /// Ends the run.
    pub fn interrupt(&self) {
        _ = self.supervisor.cast(Report(Ending::Interrupted));
    }

    /// Completes when the run has ended.
    pub async fn ended(&self) {
        _ = self.supervisor.wait(None).await;
    }
}

/// ractor stops an actor's children with it.
struct StopOnDrop(Remote);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.supervisor.stop(None);
    }
}
