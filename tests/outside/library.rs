//! Scenarios built in Rust.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use defeater::capture::{CaptureLayer, Event, EventKind, MemorySink, Sink};
use defeater::{Agent, Cause, Ending, Fsm, Runner, Scenario, Sequence, Transition, Type, Value, Verdict, rust};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::SubscriberExt;

fn one_step(step: Transition) -> Scenario {
    let agent = Agent::new("a").input("x", Type::whole(0, 100_000)).var("v", 0);
    Scenario::new("built").agent(agent.behaviour(Sequence::new("first").then(step)))
}

#[test]
fn the_builder_says_what_the_file_does() {
    let fsm = Fsm::new("cool")
        .idle(["cool", "hot"])
        .finals(["overheat"])
        .transition(Transition::new("warm_up").from("cool").to("hot").when("alert"))
        .transition(Transition::new("cool_down").from("hot").to("cool").when("cold"))
        .transition(Transition::new("burn").from("hot").to("overheat").when("alert"));
    let built = Scenario::new("hot-room")
        .agent(Agent::new("controller").input("alert", Type::Bool).input("cold", Type::Bool).behaviour(fsm));
    assert_eq!(built.build().unwrap().schema(), Scenario::load("scenarios/hot-room.toml").build().unwrap().schema());
}

#[test]
fn a_closure_that_panics_is_a_failure_and_the_campaign_goes_on() {
    let brittle = rust(["x"], |x: i64| {
        assert_ne!(x, 31_337, "unlucky");
        x > 10
    });
    let report = defeater::test(one_step(Transition::new("second").when(brittle)));
    let causes: Vec<_> = report.findings().map(|finding| finding.cause).collect();
    assert_eq!(causes, [Cause::Failed, Cause::Stuck, Cause::Missing]);
    let replay = report.replay(report.findings().next().unwrap().run);
    assert!(replay.contains("told x = 31337") && replay.contains("unlucky") && replay.contains(file!()), "{replay}");
    assert_eq!(report.coverage(), (1, 1));
}

#[test]
fn an_error_from_a_closure_fails_the_transition() {
    let refuses = rust([], || Err::<(), _>("the door is jammed"));
    let program = one_step(Transition::new("second").set("v", 7).run(refuses)).build().unwrap();
    let report = Runner::new(&program).simulate().unwrap();
    assert_eq!((report.cause(), report.belief("a", "v")), (Some(Cause::Failed), Some(&Value::Whole(0))));
    assert!(report.to_string().contains("the door is jammed"));
}

#[test]
fn a_failing_test_prints_the_report_and_how_to_replay_it() {
    let report = defeater::test(one_step(Transition::new("second").when("x > 10")));
    let failure = *catch_unwind(AssertUnwindSafe(|| report.assert_passes())).unwrap_err().downcast::<String>().unwrap();
    for part in [
        "told x = 10",
        file!(),
        "cargo test --release library::a_failing_test_prints",
        "DEFEATER_REPLAY=",
        r#".accept("a/first/stuck/false")"#,
    ] {
        assert!(failure.contains(part), "{part}\n{failure}");
    }
    report.accept("a/first/stuck/false").accept("a/first/missing/unknown").assert_passes();
}

#[test]
fn an_accepted_id_that_no_finding_has_is_warned_of() {
    let report = defeater::test(one_step(Transition::new("second").when("x > 10"))).accept("a/first/missing/unknown");
    assert!(!report.to_string().contains("no such finding"));
    let report = report.accept("a/first/stuk/false");
    let text = Vec::from_iter(report.to_string().split_whitespace()).join(" ");
    let warning = "`a/first/stuk/false` is accepted, but there is no such finding; did you mean `a/first/stuck/false`?";
    assert!(text.contains(warning) && !report.passes(), "{text}");
    report.accept("a/first/stuck/false").assert_passes();
}

#[test]
fn a_repair_depends_on_the_behaviour_and_not_on_the_words_of_a_failure() {
    let repairs = |step| {
        let text = defeater::test(one_step(step)).to_string();
        Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("  repair  ")).map(String::from))
    };
    let failing = |why: &'static str| repairs(Transition::new("second").run(rust([], move || Err::<(), _>(why))));
    assert!(failing("it is rude")[0].starts_with("guard the transition"));
    assert_eq!(failing("it would be rude"), failing("it is rude"));
    assert!(repairs(Transition::new("second").when("x > 10"))[0].starts_with("make it an `fsm`, and add a transition"));
}

#[test]
fn mistakes_in_rust_name_their_line() {
    let (scenario, line) = (one_step(Transition::new("second").when(rust(["x"], |x: bool| x)).set("w", 1)), line!());
    let errors = scenario.build().unwrap_err();
    assert_eq!(
        errors.0.iter().map(|error| error.position.to_string()).collect::<Vec<_>>(),
        vec![format!("{}:{line}", file!()); 2]
    );
}

#[tokio::test]
async fn a_test_and_a_live_run_work_inside_the_host_runtime() {
    assert!(defeater::test(Scenario::load("scenarios/hot-room.toml")).passes());
    let program = Scenario::load("scenarios/ping-pong.toml").build().unwrap();
    assert_eq!(Runner::new(&program).live().await.unwrap().tally().delivered, 2000);
}

#[tokio::test]
async fn a_stopped_run_still_gets_a_verdict() {
    let program = Scenario::load("scenarios/ping-pong.toml").set("ROUNDS", 1_000_000_000).build().unwrap();
    let runner = Runner::new(&program);
    runner.stopper().stop();
    let report = runner.live().await.unwrap();
    assert_eq!((report.ending(), report.verdict()), (Ending::Interrupted, Verdict::Unknown));
}

#[tokio::test]
async fn a_container_that_breaks_down_does_not_hang_the_run() {
    struct BreaksOnce(std::sync::Once);
    impl Sink for BreaksOnce {
        fn write(&self, _: &[Event]) -> bool {
            let mut first = false;
            self.0.call_once(|| first = true);
            assert!(!first, "the sink breaks");
            true
        }
    }
    let program = Scenario::load("scenarios/ping-pong.toml").build().unwrap();
    let report = Runner::new(&program).sink(Arc::new(BreaksOnce(std::sync::Once::new()))).live().await.unwrap();
    assert_eq!(report.cause(), Some(Cause::Failed));
}

fn captured_while_talking() -> Vec<EventKind> {
    let talks = rust([], || tracing::info_span!("lift", kilos = 3).in_scope(|| tracing::warn!("too heavy")));
    let (program, sink) =
        (one_step(Transition::new("second").run(talks)).build().unwrap(), Arc::new(MemorySink::default()));
    Runner::new(&program).sink(sink.clone()).simulate().unwrap();
    sink.take().into_iter().map(|event| event.kind).collect()
}

#[test]
fn the_layer_records_what_closures_say_and_no_filter_costs_an_event() {
    let alone = captured_while_talking();
    let (notes, rest): (Vec<_>, Vec<_>) = alone.iter().cloned().partition(|kind| matches!(kind, EventKind::Noted(_)));
    assert_eq!(notes, [EventKind::Noted("span lift kilos=3".into()), EventKind::Noted("WARN too heavy".into())]);

    let registry = tracing_subscriber::registry;
    assert_eq!(tracing::subscriber::with_default(registry().with(CaptureLayer), captured_while_talking), alone);
    assert_eq!(
        tracing::subscriber::with_default(registry().with(CaptureLayer).with(LevelFilter::OFF), captured_while_talking),
        rest
    );
}

/// The race that this guards against is in clingo's first use, so it needs a process of its own.
#[test]
fn campaigns_can_begin_at_once_on_several_threads() {
    if std::env::var_os("IS_FRESH_PROCESS").is_none() {
        let mut fresh = std::process::Command::new(std::env::current_exe().unwrap());
        fresh.arg("campaigns_can_begin_at_once").env("IS_FRESH_PROCESS", "1");
        return (0..30).for_each(|_| assert!(fresh.output().unwrap().status.success()));
    }
    let all_ready = std::sync::Barrier::new(4);
    let campaign = || {
        all_ready.wait();
        assert!(defeater::test(Scenario::load("scenarios/hot-room.toml")).passes());
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(campaign)));
}

#[test]
fn behaviours_nest_two_hundred_deep_and_no_deeper() {
    let nested = |depth| {
        let step = || Sequence::new("s");
        let outermost = (1..depth).fold(step(), |inner, _| step().doing(inner).then(Transition::new("t")));
        Scenario::new("deep").agent(Agent::new("a").behaviour(outermost))
    };
    // The outermost is not nested in anything.
    assert_eq!(defeater::test(nested(201)).coverage(), (200, 200));
    for depth in [202, 5000] {
        assert!(nested(depth).build().unwrap_err().to_string().contains("200"));
    }
}
