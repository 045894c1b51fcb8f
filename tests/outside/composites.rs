//! Behaviours inside states, side by side, and started or retired.

use serde_json::json;

use crate::support::{Scratch, facts, findings, list, live_as_simulated, logs, simulate, test};

fn race(wait: &str) -> String {
    let branch =
        |seconds| format!("parallel.b{seconds}.waker = {{ after = \"{seconds}s\", do = [\"log {seconds}\"] }}\n");
    format!(
        r#"[agents.a.fsm]
initial = "racing"
final = ["done"]
transitions = [{{ from = "racing", to = "done", do = ["log 'over'"] }}]
[agents.a.fsm.inside.racing]
wait = {wait}
{}"#,
        [1, 2, 3].map(branch).concat()
    )
}

#[test]
fn a_parallel_group_waits_for_all_any_or_some_and_cancels_the_rest() {
    assert_eq!(logs(&race("\"all\"")), ["1s a: 1", "2s a: 2", "3s a: 3", "3s a: over"]);
    assert_eq!(logs(&race("2")), ["1s a: 1", "2s a: 2", "2s a: over"]);
    assert_eq!(logs(&race("\"any\"")), ["1s a: 1", "1s a: over"]);
    let facts = facts(&race("\"any\""));
    assert!(facts.contains(r#"captured(state("a","racing.b1.waiting"),true)"#), "{facts}");
    assert!(facts.contains(r#"captured(state("a","racing.b3.waiting"),false)"#), "{facts}");
    assert_eq!(facts.matches(",cancelled,").count(), 2);
}

const NESTED: &str = r#"
[agents.a]
inputs = { x = { min = 0, max = 1000 } }
vars = { tries = 0 }
[agents.a.fsm]
initial = "outer"
final = ["won", "lost"]
transitions = [
  { name = "win", from = "outer", to = "won" },
  { name = "retry", from = "outer", to = "outer", upon = "failed", when = "tries < 2", do = ["tries = tries + 1"] },
  { name = "lose", from = "outer", to = "lost", upon = "failed", when = "tries >= 2" },
]
[agents.a.fsm.inside.outer.fsm]
initial = "middle"
final = ["out"]
vars = { fresh = 0 }
transitions = [{ from = "middle", to = "out" }]
inside.middle.sequence = [
  { name = "first" },
  { name = "second", after = "1ms", do = ["fresh = fresh + 1", "log fresh"] },
  { name = "third", STEP },
]
"#;

#[test]
fn a_failure_goes_outwards_to_a_handler_and_each_entry_is_fresh() {
    let failing = NESTED.replace("STEP", r#"do = ["fail 'no'"]"#);
    assert_eq!(logs(&failing), ["1ms a: 1", "2ms a: 1", "3ms a: 1"]);
    let report = live_as_simulated(&failing);
    assert_eq!([&report["verdict"], &report["agents"]["a"]["state"]], ["stable", "lost"]);
}

#[test]
fn the_test_agent_reaches_the_leaves_and_makes_them_fail() {
    let report = test(&NESTED.replace("STEP", r#"when = "x != 617""#));
    assert_eq!(findings(&report), ["a/outer.middle.second/stuck/false", "a/outer.middle.second/missing/unknown"]);
    assert!(report["findings"][0]["story"].as_str().unwrap().contains("x = 617"));
    assert_eq!(report["coverage"]["transitions"], json!({"covered": 6, "total": 6}));
}

#[test]
fn a_fault_that_a_handler_would_hide_is_noted() {
    let report = test(&NESTED.replace("STEP", r#"do = ["fresh = 1 / (x - 617)"]"#));
    assert!(list(&report["notes"]).iter().any(|note| note.as_str().unwrap().contains("divided by zero")), "{report}");
}

#[test]
fn a_transition_can_wait_for_one_ending_of_what_is_inside() {
    let scenario = |ending| {
        format!(
            r#"[agents.a.fsm]
initial = "trying"
final = ["glad", "sorry"]
transitions = [{{ from = "trying", to = "sorry" }}, {{ from = "trying", to = "glad", upon = "good" }}]
inside.trying.fsm = {{ initial = "s", states = ["s", "good", "poor"], final = ["good", "poor"], transitions = [{{ from = "s", to = "{ending}" }}] }}"#
        )
    };
    assert_eq!(
        ["good", "poor"].map(|ending| simulate(&scenario(ending))["agents"]["a"]["state"].clone()),
        ["glad", "sorry"]
    );
}

#[test]
fn a_ticker_whose_guard_fails_goes_on_ticking() {
    let scenario = r#"run.until = "5s"
[agents.a]
vars = { n = 0 }
behaviours.count.ticker = { every = "1s", do = ["n = n + 1"] }
behaviours.tell.ticker = { every = "1100ms", when = "n % 2 == 0", do = ["log n"] }"#;
    assert_eq!(logs(scenario), ["2.2s a: 2", "4.4s a: 4"]);
}

#[test]
fn a_behaviour_that_is_never_started_is_out_of_the_theory() {
    let scenario = |action| {
        format!(
            r#"[agents.a]
one_shot = {{ do = [{action}] }}
behaviours.extra = {{ dormant = true, waker = {{ name = "ring", after = "1s" }} }}"#
        )
    };
    assert_eq!(test(&scenario(""))["unreached"][0]["default"], "extra.ring");
    assert_eq!(test(&scenario("\"start extra\""))["unreached"], json!([]));
}

#[test]
fn files_nest_twenty_deep() {
    let level = |depth: usize| {
        let table = format!("[agents.a{}.fsm]", ".fsm.inside.s".repeat(depth));
        format!("{table}\ninitial = \"s\"\nfinal = [\"t\"]\ntransitions = [{{ from = \"s\", to = \"t\" }}]\n")
    };
    let scratch = Scratch::with(&(0..20).map(level).collect::<String>());
    assert_eq!(scratch.json("run s.toml")["transitions"], 20);
    assert_eq!(scratch.json("test s.toml")["coverage"]["transitions"]["covered"], 20);
}

#[test]
fn a_cyclic_behaviour_fires_once_for_each_change() {
    let scenario = r#"run.until = "3s"
[agents.a]
vars.n = 0
ticker = { every = "1s", do = ["n = n + 1"] }
behaviours.watch.cyclic = { upon = "change", when = "n > 1", do = ["log n"] }"#;
    assert_eq!(logs(scenario), ["2s a: 2", "3s a: 3"]);
}
