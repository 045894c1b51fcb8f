//! The actor that runs one container by the wall clock.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use defeater_capture::{Capture, Message, Undelivered};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::clock::{Clock, Next};
use super::supervisor::Report;
use super::tasks::{AbortOnDrop, Tasks};
use crate::container::Container;
use crate::{Behaviour, Command};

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

impl<B: Behaviour> Host<B> {
    pub fn lock(&self) -> MutexGuard<'_, Container<B>> {
        self.container.lock().unwrap_or_else(PoisonError::into_inner)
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
            let next = (!hosting.is_working).then(|| self.clock.work_for_a_slice(container, hosting.is_open));
            let host = myself.clone();
            hosting.tasks.carry_out(container, &Handle::current(), &move |result| _ = host.cast(Order::Return(result)));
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
