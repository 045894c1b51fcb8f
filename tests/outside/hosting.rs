//! Async tasks, and systems that run inside a host program.

use std::future::pending;
use std::sync::Arc;

use defeater::{
    Agent, Behaviour, Content, Error, Fields, Fsm, Runner, Scenario, Task, Transition, Type, Undelivered, Value,
    Verdict, rust,
};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::SubscriberExt;

fn working(task: Task) -> Scenario {
    let fsm = Fsm::new("working")
        .inside("working", task.gives("got", Type::whole(0, 1000)))
        .finals(["done", "broken", "called_off"])
        .transition(Transition::new("finish").from("working").to("done").when("got != 617"))
        .transition(Transition::new("give_up").from("working").to("broken").upon("failed"))
        .transition(Transition::new("call_off").from("working").to("called_off").on("enough"));
    Scenario::new("task").message("enough", ()).agent(Agent::new("a").var("got", 0).behaviour(fsm))
}

async fn live_state(task: Task) -> String {
    let program = working(task).build().unwrap();
    Runner::new(&program).live().await.unwrap().state("a").unwrap().into()
}

#[tokio::test]
async fn a_task_returns_or_fails_by_error_panic_type_or_time_out() {
    assert_eq!(live_state(Task::new(["got"], async |got: i64| got + 5)).await, "done");
    assert_eq!(live_state(Task::new([], async || Err::<i64, _>("no"))).await, "broken");
    assert_eq!(live_state(Task::new(["got"], async |got: i64| 1 / got)).await, "broken");
    assert_eq!(live_state(Task::new([], async || 1001)).await, "broken");
    assert_eq!(live_state(Task::new([], pending::<i64>).timeout("5ms")).await, "broken");
}

#[tokio::test]
async fn leaving_the_state_drops_the_task() {
    let (guards, mut started) = mpsc::unbounded_channel();
    let hangs = move || {
        let (guard, dropped) = tokio::sync::oneshot::channel::<()>();
        guards.send(dropped).unwrap();
        async move {
            let _held = guard;
            pending::<i64>().await
        }
    };
    let program = working(Task::new([], hangs)).build().unwrap();
    let running = Runner::new(&program).start().await.unwrap();
    let dropped = started.recv().await.unwrap();
    running.send("a", "enough", &[]).await.unwrap();
    assert!(dropped.await.is_err());
    assert_eq!(running.finish().await.unwrap().state("a"), Some("called_off"));
}

#[test]
fn a_task_never_runs_under_test_where_its_results_are_told() {
    let runs = Arc::new(std::sync::atomic::AtomicU32::new(0));
    let counter = runs.clone();
    let task = Task::new([], move || std::future::ready(counter.fetch_add(1, std::sync::atomic::Ordering::Relaxed)));
    let report = defeater::test(working(task));
    assert!(report.findings().any(|finding| report.replay(finding.run).contains("617")), "{report}");
    assert_eq!((report.coverage().0, runs.load(std::sync::atomic::Ordering::Relaxed)), (report.coverage().1, 0));
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Parcel {
    label: String,
    size: Option<(f64, u64)>,
}

impl Content for Parcel {
    fn examples() -> Vec<Self> {
        vec![Parcel { label: "plain".into(), size: None }]
    }
}

fn echo() -> Scenario {
    let back = Transition::new("echo")
        .on("parcel")
        .reply("parcel", rust(["msg"], |parcel: Parcel| parcel))
        .act("seen = seen + 1");
    let agent = Agent::new("a").var("seen", 0).input("bar", Type::whole(0, 9)).behaviour(Behaviour::cyclic(back));
    let sleeper = Agent::new("asleep").dormant().behaviour(Behaviour::one_shot(Transition::new("wake")));
    Scenario::new("echo").message("parcel", Fields::of::<Parcel>()).agent(agent).agent(sleeper)
}

#[tokio::test(flavor = "multi_thread")]
async fn two_systems_in_one_process_do_not_see_each_other() {
    let program = echo().build().unwrap();
    let [mut one, mut other] = [(); 2].map(|()| Runner::new(&program));
    let (mut heard, mut unheard) = (one.events(), other.events());
    let (one, other) = (one.start().await.unwrap(), other.start().await.unwrap());

    let parcel = Parcel { label: "Zoë \"]]>".into(), size: Some((0.1 + 0.2, u64::MAX)) };
    one.send_content("a", "parcel", parcel.clone()).await.unwrap();
    let reply = heard.find(|event| event.sent("parcel").filter(|sent| sent.to() == "outside")?.content()).await;
    assert_eq!(reply, Ok(Some(parcel)));

    let reports = [one.finish().await.unwrap(), other.finish().await.unwrap()];
    assert_eq!(reports.map(|report| report.belief("a", "seen").cloned()), [1, 0].map(|seen| Some(Value::Whole(seen))));
    assert_eq!(unheard.find(|event| event.sent("parcel").map(drop)).await, Ok(None));
}

#[tokio::test]
async fn a_handle_refuses_by_name() {
    let program = echo().build().unwrap();
    let running = Runner::new(&program).start().await.unwrap();
    let (handle, parcel) = (running.handle(), || Parcel::examples().remove(0));
    assert!(handle.tell("a", "baar", 1).await.unwrap_err().to_string().contains("`bar`"));
    assert!(handle.tell("a", "bar", 10).await.unwrap_err().to_string().contains("cannot be 10"));
    assert!(matches!(
        handle.send_content("asleep", "parcel", parcel()).await,
        Err(Error::Undelivered(Undelivered::Gone))
    ));
    assert_eq!(running.finish().await.unwrap().verdict(), Verdict::Stable);
    assert!(matches!(handle.tell("a", "bar", 1).await, Err(Error::Ended)));
}

#[tokio::test]
async fn a_live_system_runs_beside_the_hosts_own_subscriber() {
    let _host = tracing::subscriber::set_default(tracing_subscriber::registry().with(LevelFilter::OFF));
    let program = echo().build().unwrap();
    let mut runner = Runner::new(&program);
    let (mut events, running) = (runner.events(), runner.start().await.unwrap());
    running.send_content("a", "parcel", Parcel::examples().remove(0)).await.unwrap();
    assert_eq!(
        events.find(|event| event.applied().filter(|name| *name != "start").map(String::from)).await,
        Ok(Some("echo".into()))
    );
    assert_eq!(running.finish().await.unwrap().verdict(), Verdict::Stable);
}
