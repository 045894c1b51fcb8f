//! What follows a failure, and Ctrl-C.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Scratch, findings, live_as_simulated, simulate, test};

/// The worker fails on the second of three jobs.
fn workshop(policy: &str, others: &str) -> String {
    format!(
        r#"messages.job = {{ n = {{ min = 0, max = 9 }} }}
agents.client.sequence = [
  {{ name = "new" }},
  {{ name = "sent", do = ["send job(n = 1) to worker", "send job(n = 0) to worker", "send job(n = 2) to worker"] }},
  {{ name = "unharmed", after = "100ms" }},
]
{others}
[agents.worker]
vars.done = 0
cyclic = {{ on = "job", do = ["done = done + 10 / msg.n"] }}
{policy}"#
    )
}

fn summary(report: &Value) -> Value {
    let agents = &report["agents"];
    json!([report["verdict"], report["ending"], agents["worker"]["beliefs"]["done"], agents["client"]["state"]])
}

#[test]
fn a_failed_agent_stops_restarts_or_ends_the_run_by_its_policy() {
    let under = |policy| summary(&live_as_simulated(&workshop(policy, "")));
    assert_eq!(under(""), json!(["disrupted", "quiet", 10, "unharmed"]));
    assert_eq!(under("on_failure = \"restart\""), json!(["stable", "quiet", 5, "unharmed"]));
    assert_eq!(under("on_failure = \"escalate\""), json!(["disrupted", "escalated", 10, "sent"]));
}

#[test]
fn a_supervisor_hears_of_a_failure_and_can_clear_it() {
    let under = |action| {
        let boss = format!(r#"agents.boss.cyclic = {{ on = "failed", do = ["{action}"] }}"#);
        summary(&live_as_simulated(&workshop("supervisor = \"boss\"", &boss)))
    };
    assert_eq!(under("start sender"), json!(["stable", "quiet", 0, "unharmed"]));
    assert_eq!(under("stop sender"), json!(["stable", "quiet", 10, "unharmed"]));
    assert_eq!(under("log sender"), json!(["disrupted", "quiet", 10, "unharmed"]));
}

#[test]
fn restarts_run_out_and_do_not_hide_the_fault_from_a_test() {
    let scenario = r#"agents.a = { restarts = 2, waker = { after = "1s", do = ["fail 'always'"] } }"#;
    let report = simulate(scenario);
    assert_eq!(json!([report["cause"], report["seconds"]]), json!(["failed", 3.0]));
    assert_eq!(findings(&test(&workshop("restarts = 3", ""))), ["worker/waiting/failed/none"]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_a_whole_trace() {
    for mode in ["", "--simulate"] {
        let scratch =
            Scratch::with(r#"agents.a = { vars.n = 0, ticker = { every = "1ms", do = ["n = n + 1", "log n"] } }"#);
        let mut child =
            scratch.command(&format!("run s.toml --trace t.trace {mode}")).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        lines.next();
        assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
        lines.for_each(drop);
        assert_eq!(child.wait().unwrap().code(), Some(0));
        let replay = scratch.json("replay t.trace");
        assert_eq!([&replay["ending"], &replay["verdict"]], ["interrupted", "stable"]);
    }
}
