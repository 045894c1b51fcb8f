//! The live driver: a ractor actor for each container, under one supervisor, on the wall clock.
#![expect(clippy::disallowed_methods, reason = "this is the one driver that reads the wall clock")]

use std::marker::PhantomData;
use std::num::NonZero;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use defeater_capture::{Capture, Ending, Recorder};
use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::choices::Choices;
use crate::container::{Container, Progress};
use crate::placement::Placement;
use crate::timers::nanoseconds;
use crate::{Behaviour, Outcome, RunOptions, System};

/// How long a busy container works before it looks at its timers and lets other tasks run.
const SLICE_NS: u64 = 500_000;
/// How long after the last instant agents may go on with what that instant set off.
const GRACE_NS: u64 = 20_000_000;

/// Runs a system in real time on the current tokio runtime, until it ends or `interrupt` completes.
pub async fn run_live<B: Behaviour>(
    system: &Arc<System<B>>,
    options: RunOptions,
    capture: &Capture,
    interrupt: impl Future<Output = ()>,
) -> Outcome {
    // A step limit is exact only where one container counts all the steps.
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let placement = Arc::new(Placement::new(system, if options.steps.is_some() { 1 } else { cores }));
    let clock = Clock { began: Instant::now(), until_ns: options.until.map_or(u64::MAX - 1, nanoseconds) };
    let hosts: Vec<_> = (0..placement.containers())
        .map(|number| {
            let (choices, recorder) = (Choices::in_turn(options.seed), Recorder::new(capture.clone(), number as u32));
            let container = Container::new(system.clone(), placement.clone(), number, choices, recorder, options.steps);
            Host { container: Arc::new(Mutex::new(container)), capture: capture.clone(), clock }
        })
        .collect();

    let (report, mut ending) = oneshot::channel();
    let (supervisor, stopped) = Actor::spawn(None, Supervisor(PhantomData), (hosts.clone(), report))
        .await
        .expect("unnamed actors always start");
    let supervisor = StopOnDrop(supervisor);
    let ending = tokio::select! {
        ending = &mut ending => ending,
        () = interrupt => {
            // This fails only if the supervisor has just stopped, and then it has reported.
            let _ = supervisor.0.cast(Notice::Ended(Ending::Interrupted));
            ending.await
        }
    };
    stopped.await.expect("the supervisor does not panic");

    let mut locked: Vec<_> = hosts.iter().map(Host::lock).collect();
    let mut containers: Vec<_> = locked.iter_mut().map(|container| &mut **container).collect();
    Container::conclude(&mut containers, ending.unwrap_or(Ending::Interrupted), clock.now_ns())
}

/// Ends the run if its future is dropped. ractor stops an actor's children with it.
struct StopOnDrop(ActorRef<Notice>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop(None);
    }
}

#[derive(Clone, Copy)]
struct Clock {
    began: Instant,
    until_ns: u64,
}

impl Clock {
    #[inline]
    fn now_ns(self) -> u64 {
        nanoseconds(self.began.elapsed())
    }
}

/// The actor that runs one container. The container is shared so that it outlives a crash.
struct Host<B: Behaviour> {
    container: Arc<Mutex<Container<B>>>,
    capture: Capture,
    clock: Clock,
}

impl<B: Behaviour> Clone for Host<B> {
    fn clone(&self) -> Self {
        Self { container: self.container.clone(), capture: self.capture.clone(), clock: self.clock }
    }
}

/// Tells a host to do what can be done now.
struct Work;

enum Next {
    Continue,
    SleepUntil(u64),
    End(Ending),
}

impl<B: Behaviour> Host<B> {
    fn lock(&self) -> MutexGuard<'_, Container<B>> {
        self.container.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work_for_a_slice(&self, container: &mut Container<B>) -> Next {
        let (until_ns, slice_ends_ns) = (self.clock.until_ns, self.clock.now_ns() + SLICE_NS);
        let is_due = |deadline_ns: u64, now_ns: u64| deadline_ns <= now_ns.min(until_ns);
        loop {
            let now_ns = self.clock.now_ns();
            container.recorder.advance(now_ns);
            match (container.step(), container.next_deadline_ns()) {
                (Progress::Ended(ending), _) => return Next::End(ending),
                (Progress::Stepped, _) if now_ns < slice_ends_ns => {}
                (Progress::Stepped, _) if now_ns > until_ns.saturating_add(GRACE_NS) => {
                    return Next::End(Ending::TimeLimit);
                }
                (Progress::Stepped, _) => {
                    // Agents that never pause must not hold back anyone's timers.
                    while container
                        .next_deadline_ns()
                        .is_some_and(|deadline_ns| is_due(deadline_ns, slice_ends_ns - SLICE_NS))
                    {
                        container.reach_next_deadline();
                    }
                    return Next::Continue;
                }
                (Progress::Idle, None) => return Next::End(Ending::Quiet),
                (Progress::Idle, Some(deadline_ns)) if is_due(deadline_ns, now_ns) => container.reach_next_deadline(),
                (Progress::Idle, Some(_)) if now_ns >= until_ns => return Next::End(Ending::TimeLimit),
                (Progress::Idle, Some(deadline_ns)) => return Next::SleepUntil(deadline_ns.min(until_ns)),
            }
        }
    }
}

struct Alarm(Option<JoinHandle<()>>);

impl Drop for Alarm {
    fn drop(&mut self) {
        self.0.iter().for_each(JoinHandle::abort);
    }
}

impl<B: Behaviour> Actor for Host<B> {
    type Msg = Work;
    type State = (ActorRef<Notice>, Alarm);
    type Arguments = ActorRef<Notice>;

    async fn pre_start(
        &self,
        myself: ActorRef<Work>,
        supervisor: ActorRef<Notice>,
    ) -> Result<Self::State, ActorProcessingErr> {
        myself.cast(Work)?;
        Ok((supervisor, Alarm(None)))
    }

    async fn handle(
        &self,
        myself: ActorRef<Work>,
        _: Work,
        (supervisor, alarm): &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let next = self.capture.listen(|| {
            let container = &mut self.lock();
            let next = self.work_for_a_slice(container);
            container.recorder.flush();
            next
        });
        match next {
            Next::Continue => {
                tokio::task::yield_now().await;
                _ = myself.cast(Work);
            }
            Next::SleepUntil(deadline_ns) => {
                let sleep = tokio::time::sleep(Duration::from_nanos(deadline_ns.saturating_sub(self.clock.now_ns())));
                *alarm = Alarm(Some(tokio::spawn(async move {
                    sleep.await;
                    _ = myself.cast(Work);
                })));
            }
            Next::End(ending) => _ = supervisor.cast(Notice::Ended(ending)),
        }
        Ok(())
    }
}

struct Supervisor<B>(PhantomData<B>);

enum Notice {
    /// One container has ended, or with [`Ending::Interrupted`], all must.
    Ended(Ending),
}

struct Supervision<B: Behaviour> {
    hosts: Vec<(ActorId, Host<B>)>,
    running: usize,
    ending: Ending,
    report: Option<oneshot::Sender<Ending>>,
}

impl<B: Behaviour> Actor for Supervisor<B> {
    type Msg = Notice;
    type State = Supervision<B>;
    type Arguments = (Vec<Host<B>>, oneshot::Sender<Ending>);

    async fn pre_start(
        &self,
        myself: ActorRef<Notice>,
        (hosts, report): Self::Arguments,
    ) -> Result<Self::State, ActorProcessingErr> {
        let mut supervision =
            Supervision { hosts: Vec::new(), running: hosts.len(), ending: Ending::Quiet, report: Some(report) };
        for host in hosts {
            let (actor, _) = Actor::spawn_linked(None, host.clone(), myself.clone(), myself.get_cell()).await?;
            supervision.hosts.push((actor.get_id(), host));
        }
        Ok(supervision)
    }

    async fn handle(
        &self,
        myself: ActorRef<Notice>,
        Notice::Ended(ending): Notice,
        run: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        run.ending = run.ending.max(ending);
        run.running -= 1;
        if run.running == 0 || ending == Ending::Interrupted {
            myself.stop_children_and_wait(None, None).await;
            _ = run.report.take().map(|report| report.send(run.ending));
            myself.stop(None);
        }
        Ok(())
    }

    /// A container that breaks down fails its own agents. ractor's default would stop its siblings too.
    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Notice>,
        event: SupervisionEvent,
        run: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        if let SupervisionEvent::ActorFailed(actor, error) = event
            && let Some((_, host)) = run.hosts.iter().find(|(id, _)| *id == actor.get_id())
        {
            host.lock().collapse(&format!("its container broke down: {error}"));
            myself.cast(Notice::Ended(Ending::Quiet))?;
        }
        Ok(())
    }
}
