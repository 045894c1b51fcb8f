//! The test agent as an actor: it supervises a worker for each core, and deals them batches of runs.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::num::NonZero;
use std::ops::Range;
use std::sync::{Arc, mpsc};

use defeater_capture::codec;
use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, SupervisionEvent};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use tokio::runtime::Runtime;

use crate::errand::{Errand, Helpers};

const MOST_WORKERS: usize = 1024;

/// Makes the runs with these numbers, and gives their results in order.
pub type Job<T> = Arc<dyn Fn(Range<usize>) -> Vec<T> + Send + Sync>;

/// The workers of one campaign.
pub struct Workers<'a> {
    count: usize,
    helpers: Option<Arc<dyn Helpers>>,
    runtime: Option<Runtime>,
    /// How many runs have been made, and who is told.
    progress: RefCell<(usize, &'a mut dyn FnMut(usize))>,
}

impl<'a> Workers<'a> {
    /// With a `count` of 0, there is one for each core. With `helpers`, each only waits for one of their hands.
    /// `progress` is told how many runs are done.
    pub fn new(count: usize, helpers: Option<Arc<dyn Helpers>>, progress: &'a mut dyn FnMut(usize)) -> Self {
        let count = NonZero::new(helpers.as_ref().map_or(count, |helpers| helpers.hands()));
        let count = count.or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get).min(MOST_WORKERS);
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(count).enable_time().build();
        Self {
            count,
            helpers,
            runtime: Some(runtime.expect("the system can start threads")),
            progress: RefCell::new((0, progress)),
        }
    }

    /// The job that makes a batch `here` or, if there are helpers, hands them its `errand`.
    pub fn job<T: DeserializeOwned>(
        &self,
        here: impl Fn(Range<usize>) -> Vec<T> + Send + Sync + 'static,
        errand: impl Fn(Range<usize>) -> Errand + Send + Sync + 'static,
    ) -> Job<T> {
        let Some(helpers) = self.helpers.clone() else { return Arc::new(here) };
        Arc::new(move |batch| {
            let results = helpers.perform(codec::encode(&errand(batch)));
            results.map(|bytes| codec::decode(&bytes).expect("a hand gives a result for each run")).unwrap_or_default()
        })
    }

    /// Does `job` for the runs `0..count`, so many to a `batch`.
    ///
    /// When a worker dies, another takes its place and its runs are dealt again one by one. A run that
    /// kills a worker on its own has no result.
    pub fn work_through<T: Send + 'static>(&self, count: usize, batch: usize, job: Job<T>) -> Vec<Option<T>> {
        let (workers, (results, arrivals)) = (self.count.min(count.div_ceil(batch)).max(1), mpsc::channel());
        let batches = (0..count).step_by(batch).map(|first| first..count.min(first + batch)).collect();
        self.runtime.as_ref().expect("it lasts until they are dropped").spawn(Actor::spawn(
            None,
            TestAgent { job, workers },
            Desk { batches, dealt: FxHashMap::default(), results },
        ));

        let mut all: Vec<Option<T>> = std::iter::repeat_with(|| None).take(count).collect();
        let (done, progress) = &mut *self.progress.borrow_mut();
        while let Ok((first, batch)) = arrivals.recv() {
            *done += batch.len();
            all[first..].iter_mut().zip(batch).for_each(|(slot, result)| *slot = Some(result));
            progress(*done);
        }
        all
    }
}

/// Waiting for its threads would panic if the caller is itself inside a tokio runtime.
impl Drop for Workers<'_> {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

struct TestAgent<T> {
    job: Job<T>,
    workers: usize,
}

/// The runs that are still to be made. Dropping it tells the caller that there are none.
struct Desk<T> {
    batches: VecDeque<Range<usize>>,
    dealt: FxHashMap<ActorId, Range<usize>>,
    results: mpsc::Sender<(usize, Vec<T>)>,
}

struct Finished<T>(ActorRef<Range<usize>>, Vec<T>);

impl<T: Send + 'static> TestAgent<T> {
    async fn hire(&self, myself: &ActorRef<Finished<T>>, desk: &mut Desk<T>) -> Result<(), ActorProcessingErr> {
        let (worker, _) =
            Actor::spawn_linked(None, Worker(self.job.clone()), myself.clone(), myself.get_cell()).await?;
        Self::deal(myself, &worker, desk)
    }

    fn deal(
        myself: &ActorRef<Finished<T>>,
        worker: &ActorRef<Range<usize>>,
        desk: &mut Desk<T>,
    ) -> Result<(), ActorProcessingErr> {
        if let Some(batch) = desk.batches.pop_front() {
            desk.dealt.insert(worker.get_id(), batch.clone());
            worker.cast(batch)?;
        } else if desk.dealt.is_empty() {
            myself.stop(None);
        }
        Ok(())
    }
}

impl<T: Send + 'static> Actor for TestAgent<T> {
    type Msg = Finished<T>;
    type State = Desk<T>;
    type Arguments = Desk<T>;

    async fn pre_start(&self, myself: ActorRef<Finished<T>>, mut desk: Desk<T>) -> Result<Desk<T>, ActorProcessingErr> {
        for _ in 0..self.workers {
            self.hire(&myself, &mut desk).await?;
        }
        Ok(desk)
    }

    async fn handle(
        &self,
        myself: ActorRef<Finished<T>>,
        Finished(worker, results): Finished<T>,
        desk: &mut Desk<T>,
    ) -> Result<(), ActorProcessingErr> {
        let batch = desk.dealt.remove(&worker.get_id()).ok_or("a worker finished what it was not dealt")?;
        desk.results.send((batch.start, results)).map_err(|_| "nobody waits for the results")?;
        Self::deal(&myself, &worker, desk)
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Finished<T>>,
        event: SupervisionEvent,
        desk: &mut Desk<T>,
    ) -> Result<(), ActorProcessingErr> {
        let SupervisionEvent::ActorFailed(worker, _) = event else { return Ok(()) };
        if let Some(batch) = desk.dealt.remove(&worker.get_id()).filter(|batch| batch.len() > 1) {
            desk.batches.extend(batch.map(|run| run..run + 1));
        }
        self.hire(&myself, desk).await
    }
}

struct Worker<T>(Job<T>);

impl<T: Send + 'static> Actor for Worker<T> {
    type Msg = Range<usize>;
    type State = ActorRef<Finished<T>>;
    type Arguments = ActorRef<Finished<T>>;

    async fn pre_start(
        &self,
        _: ActorRef<Range<usize>>,
        test_agent: Self::Arguments,
    ) -> Result<Self::State, ActorProcessingErr> {
        Ok(test_agent)
    }

    async fn handle(
        &self,
        myself: ActorRef<Range<usize>>,
        batch: Range<usize>,
        test_agent: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        test_agent.cast(Finished(myself, self.0(batch))).map_err(|_| "the test agent has gone".into())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn a_worker_that_dies_loses_no_run() {
        let has_died = AtomicBool::new(false);
        let run = move |run| {
            assert!(run != 700 || has_died.swap(true, Ordering::Relaxed), "the worker dies once");
            run * 2
        };
        let results = Workers::new(2, None, &mut |_| ()).work_through(
            2000,
            512,
            Arc::new(move |batch: Range<usize>| batch.map(&run).collect()),
        );
        assert_eq!(results, (0..2000).map(|run| Some(run * 2)).collect::<Vec<_>>());
    }

    #[test]
    fn a_run_that_always_kills_its_worker_costs_no_other() {
        let job = |batch: Range<usize>| batch.inspect(|&run| assert_ne!(run, 3)).collect();
        assert_eq!(
            Workers::new(1, None, &mut |_| ()).work_through(5, 512, Arc::new(job)),
            [Some(0), Some(1), Some(2), None, Some(4)]
        );
    }
}
