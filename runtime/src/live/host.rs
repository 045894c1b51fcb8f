//! The actor that runs one container by the wall clock.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use defeater_capture::{Capture, Ending, Message, Undelivered};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::oneshot;

use super::supervisor::Report;
use super::tasks::{AbortOnDrop, Tasks};
use crate::container::{Container, Progress};
use crate::timers::nanoseconds;
use crate::{Behaviour, Command};

/// How long a busy container works before it looks at its timers and lets other tasks run.
const SLICE_NS: u64 = 500_000;
/// How long after the last instant agents may go on with what that instant set off.
const GRACE_NS: u64 = 20_000_000;
/// While steps are this quick, several share one look at the clock.
const QUICK_STEP_NS: u64 = 2_000;
const STEPS_PER_LOOK: u64 = 32;

#[derive(Clone, Copy)]
pub struct Clock {
    began: Instant,
    until_ns: Option<u64>,
}

impl Clock {
    #[expect(clippy::disallowed_methods, reason = "this is the one driver that reads the wall clock")]
    pub fn start(until: Option<Duration>) -> Self {
        Self { began: Instant::now(), until_ns: until.map(nanoseconds) }
    }

    #[inline]
    pub fn now_ns(self) -> u64 {
        nanoseconds(self.began.elapsed())
    }
}

type Answer = oneshot::Sender<Result<(), Undelivered>>;

pub enum Order {
    /// Go on with what there is to do.
    Continue,
    /// A deadline has come.
    Wake,
    Obey(Command, Answer),
    /// A task has ended.
    Return(Message),
    /// The host program has nothing more to say.
    Close,
}

/// The container is shared so that it outlives a crash of its actor.
pub struct Host<B: Behaviour> {
    pub container: Arc<Mutex<Container<B>>>,
    pub capture: Capture,
    pub clock: Clock,
    pub hosted: bool,
}

impl<B: Behaviour> Clone for Host<B> {
    fn clone(&self) -> Self {
        Self { container: self.container.clone(), capture: self.capture.clone(), ..*self }
    }
}

pub struct Hosting {
    supervisor: ActorRef<Report>,
    is_open: bool,
    /// Whether a `Continue` is on its way, so that there is never more than one.
    is_working: bool,
    has_ended: bool,
    alarm: Option<(u64, AbortOnDrop)>,
    tasks: Tasks,
    /// Callers that are kept waiting until the agents have caught up with what they said.
    waiting: VecDeque<(Answer, Result<(), Undelivered>)>,
}

enum Next {
    Continue,
    Sleep(Option<u64>),
    End(Ending),
}

impl<B: Behaviour> Host<B> {
    pub fn lock(&self) -> MutexGuard<'_, Container<B>> {
        self.container.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work_for_a_slice(&self, container: &mut Container<B>, is_open: bool) -> Next {
        let (until_ns, began_ns) = (self.clock.until_ns.unwrap_or(u64::MAX), self.clock.now_ns());
        let is_due = |deadline_ns: u64, now_ns: u64| deadline_ns <= now_ns.min(until_ns);
        let (mut now_ns, mut stride) = (began_ns, 1);
        loop {
            container.advance(now_ns);
            let progress = (0..stride).map(|_| container.step()).find(|progress| *progress != Progress::Stepped);
            let before_ns = std::mem::replace(&mut now_ns, self.clock.now_ns());
            stride = if now_ns - before_ns < stride * QUICK_STEP_NS && container.has_quick_steps() {
                STEPS_PER_LOOK
            } else {
                1
            };
            let is_slice_over = now_ns - began_ns > SLICE_NS;
            match (progress, container.next_deadline_ns()) {
                (Some(Progress::Ended(ending)), _) => return Next::End(ending),
                (None, _) if !is_slice_over => {}
                (None, _) if now_ns > until_ns.saturating_add(GRACE_NS) => return Next::End(Ending::TimeLimit),
                (None, _) => {
                    // Agents that never pause must not hold back anyone's timers.
                    while !container.is_gated()
                        && container.next_deadline_ns().is_some_and(|deadline_ns| is_due(deadline_ns, began_ns))
                    {
                        container.reach_next_deadline();
                    }
                    return Next::Continue;
                }
                (_, Some(deadline_ns)) if is_due(deadline_ns, now_ns) => {
                    container.advance(now_ns);
                    container.reach_next_deadline();
                    if is_slice_over {
                        return Next::Continue;
                    }
                }
                (_, None) if !is_open => return Next::End(Ending::Quiet),
                _ if now_ns >= until_ns => return Next::End(Ending::TimeLimit),
                (_, deadline_ns) => return Next::Sleep(deadline_ns.into_iter().chain(self.clock.until_ns).min()),
            }
        }
    }

    fn take(&self, order: Order, container: &mut Container<B>, hosting: &mut Hosting) {
        container.advance(self.clock.now_ns());
        match order {
            Order::Continue => hosting.is_working = false,
            Order::Wake => hosting.alarm = None,
            Order::Obey(command, answer) => hosting.waiting.push_back((answer, container.obey(command))),
            Order::Return(result) if hosting.tasks.has_returned(&result) => _ = container.inject(result),
            Order::Return(_) => {}
            Order::Close => hosting.is_open = false,
        }
    }
}

impl<B: Behaviour> Actor for Host<B> {
    type Msg = Order;
    type State = Hosting;
    type Arguments = ActorRef<Report>;

    async fn pre_start(
        &self,
        myself: ActorRef<Order>,
        supervisor: ActorRef<Report>,
    ) -> Result<Hosting, ActorProcessingErr> {
        myself.cast(Order::Continue)?;
        let (tasks, waiting) = Default::default();
        Ok(Hosting {
            supervisor,
            is_open: self.hosted,
            is_working: true,
            has_ended: false,
            alarm: None,
            tasks,
            waiting,
        })
    }

    async fn handle(
        &self,
        myself: ActorRef<Order>,
        order: Order,
        hosting: &mut Hosting,
    ) -> Result<(), ActorProcessingErr> {
        if hosting.has_ended {
            return Ok(());
        }
        let next = self.capture.listen(|| {
            let container = &mut *self.lock();
            self.take(order, container, hosting);
            let next = (!hosting.is_working).then(|| self.work_for_a_slice(container, hosting.is_open));
            hosting.tasks.carry_out(container, &myself);
            container.recorder.flush();
            if matches!(next, Some(Next::End(_))) || (next.is_some() && !container.has_news()) {
                hosting.waiting.drain(..).for_each(|(answer, result)| _ = answer.send(result));
            }
            next
        });
        match next {
            Some(Next::Continue) => {
                tokio::task::yield_now().await;
                hosting.is_working = true;
                _ = myself.cast(Order::Continue);
            }
            Some(Next::Sleep(Some(deadline_ns)))
                if hosting.alarm.as_ref().is_none_or(|(set_ns, _)| *set_ns > deadline_ns) =>
            {
                let sleep = tokio::time::sleep(Duration::from_nanos(deadline_ns.saturating_sub(self.clock.now_ns())));
                let alarm = async move {
                    sleep.await;
                    _ = myself.cast(Order::Wake);
                };
                hosting.alarm = Some((deadline_ns, AbortOnDrop::spawn(alarm)));
            }
            Some(Next::End(ending)) => {
                (hosting.has_ended, hosting.tasks) = (true, Tasks::default());
                _ = hosting.supervisor.cast(Report(ending));
            }
            Some(Next::Sleep(_)) | None => {}
        }
        Ok(())
    }
}
