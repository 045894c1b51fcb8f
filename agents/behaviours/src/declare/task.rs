//! Async Rust as a sub-behaviour.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use defeater_capture::{Type, Value};
use defeater_runtime::{TaskFn, TaskFuture};

use super::closure::{Answer, Callable};
use super::formula::{Values, Written};
use super::{Behaviour, Deed, Domain, Formula, Fsm, Kind, Period, Transition};
use crate::diagnostic::{Site, Word};
use crate::expr::sort::Sort;
use crate::expr::statement::Statement;
use crate::expr::{Collection, Operator};

/// Work that waits, such as a request or a file, as what is inside a state.
///
/// Live, it runs as a tokio task, and is dropped if the state is left. An `Err`, a panic or the
/// time-out fails the state, which a transition `upon` `"failed"` can handle. It never runs in a
/// test or a simulation: there its result is told, or drawn from the seed.
///
/// ```
/// # use defeater_behaviours::Task;
/// # use defeater_capture::Type;
/// Task::new(["shelf"], async |shelf: i64| Ok::<_, String>(shelf * 2)).gives("kilos", Type::whole(0, 500)).timeout("2s");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Task {
    site: Site,
    code: TaskCode,
    reads: Vec<Formula>,
    pub(crate) result: Option<(Word, Domain)>,
    timeout: Period,
}

/// A task's code and signature. It equals only itself.
#[derive(Clone)]
pub struct TaskCode {
    pub run: Arc<TaskFn>,
    pub takes: Vec<Sort>,
    pub gives: Sort,
}

impl Task {
    /// An async closure over the values of `reads`, as for [`rust`](crate::rust). It may take 30 seconds.
    #[track_caller]
    pub fn new<Arguments, F, const N: usize>(reads: [&str; N], work: F) -> Self
    where
        F: Callable<Arguments, N, Output: Future<Output: Answer> + Send + 'static>,
    {
        let site = Site::caller();
        let run = move |values: &[Value]| -> TaskFuture {
            let work = work.call(values);
            Box::pin(async move { work?.await.into_value() })
        };
        let code = TaskCode { run: Arc::new(run), takes: F::takes(), gives: <F::Output as Future>::Output::sort() };
        let reads = reads.map(|read| Formula { written: Written::Text(read.into()), site }).into();
        Self { site, code, reads, result: None, timeout: "30s".into() }
    }

    /// Puts its result, which must be of type `ty`, in a var.
    #[track_caller]
    pub fn gives(self, var: &str, ty: impl Into<Domain>) -> Self {
        Self { result: Some((Word::here(var), ty.into())), ..self }
    }

    /// How long it may take.
    #[track_caller]
    pub fn timeout(self, timeout: impl Into<Period>) -> Self {
        Self { timeout: timeout.into(), ..self }
    }

    /// The machine that waits for the task, and the two kinds of message that it needs, named after `path`.
    pub(crate) fn expand(&self, path: &str) -> (Fsm, [Kind; 2]) {
        let word = |text: &str| Word { text: text.into(), site: self.site };
        let kinds = ["returned", "raised"].map(|fate| word(&format!("{path}.{fate}")));
        let mut launch = Transition::new("launch").from("ready").to("running");
        let known = Formula {
            written: Written::Apply(Operator::Collection(Collection::Known), self.reads.clone()),
            site: self.site,
        };
        launch.when = (!self.reads.is_empty()).then_some(known);
        launch.deeds.push(Deed::Built(Statement::Launch(self.code.clone(), self.reads.clone(), kinds.clone())));
        let mut returns = Transition::new("return").from("running").to("returned").on(&kinds[0].text);
        let result = Formula { written: Written::Text("msg.value".into()), site: self.site };
        returns.deeds.extend(self.result.iter().map(|(var, _)| Deed::assign(var.clone(), result.clone())));
        let fsm = Fsm::new("ready")
            .conversation()
            .finals(["returned"])
            .transition(launch)
            .transition(returns)
            .transition(Transition::new("raise").from("running").on(&kinds[1].text).act("fail msg.reason").plumbing())
            .transition(
                Transition::new("time_out")
                    .from("running")
                    .after(self.timeout.clone())
                    .act("fail 'the task timed out'")
                    .plumbing(),
            );

        let [returned, raised] = kinds;
        let reason = Domain(Values::Type(Type::Any(vec!["the task gave an error".into()])));
        let value = Vec::from_iter(self.result.iter().map(|(_, ty)| (word("value"), ty.clone())));
        let kinds =
            [Kind::new(returned, "inform", value), Kind::new(raised, "failure", vec![(word("reason"), reason)])];
        (fsm.written_at(self.site), kinds)
    }
}

impl From<Task> for Behaviour {
    fn from(task: Task) -> Self {
        Self(super::Body::Task(Box::new(task)))
    }
}

impl PartialEq for TaskCode {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.run, &other.run)
    }
}

impl Eq for TaskCode {}

impl Hash for TaskCode {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        Arc::as_ptr(&self.run).cast::<()>().hash(hasher);
    }
}

impl fmt::Debug for TaskCode {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("TaskCode")
    }
}
