//! `test` on agents that run together.

use serde_json::{Value, json};

use crate::support::{Scratch, findings, list, run_of, shipped, test};

/// A client that asks twice and then waits for both answers, and a server that counts.
const COUNTER: &str = r#"
messages = { ask = { n = { min = 0, max = 1_000_000 } }, answer = {} }
properties.counted_once = { never = "server.asked > 2" }
[agents.client]
sequence = [
  { name = "new" },
  { name = "asked", do = ["send ask(n = 1) to server", "send ask(n = 2) to server"] },
  { name = "half", on = "answer" },
  { name = "done", on = "answer" },
]
[agents.server]
vars = { asked = 0, last = 0 }
[agents.server.fsm]
initial = "serving"
idle = ["serving"]
transitions = [
  { name = "serve", from = "serving", on = "ask", when = "msg.n >= last and msg.n < 500", do = ["asked = asked + 1", "last = msg.n", "reply answer"] },
  { name = "jam", from = "serving", to = "jammed", on = "ask", when = "msg.n == 500" },
]
"#;

fn disruptions(report: &Value, id: &str) -> Value {
    let all = list(&run_of(report, id)["disruptions"]).iter();
    all.map(|done| json!([done["kind"], done["agent"], done["message"]])).collect()
}

#[test]
fn each_finding_says_whose_message_or_failure_led_to_it() {
    let report = test(COUNTER);
    assert_eq!(disruptions(&report, "server/jammed/stuck/none"), json!([]));
    assert_eq!(disruptions(&report, "server/jammed/stuck/false"), json!([["false", "client", "ask"]]));
    assert_eq!(disruptions(&report, "client/half/missing/unknown"), json!([["unknown", "server", "answer"]]));
    assert_eq!(disruptions(&report, "client/half/stuck/late"), json!([["late", "client", "ask"]]));
    assert_eq!(disruptions(&report, "counted_once/violated/repeated"), json!([["repeated", "client", "ask"]]));
    assert_eq!(disruptions(&report, "client/asked/stuck/fail"), json!([["fail", "server", null]]));
}

#[test]
fn nominal_runs_reach_what_no_seed_is_likely_to() {
    let text = r#"
messages.code = { n = { min = 0, max = 1_000_000_000 } }
agents.a = { inputs = { x = { min = 0, max = 1_000_000_000 } }, sequence = [{ name = "s" }, { name = "t", do = ["send code(n = x) to b"] }] }
agents.b.fsm = { initial = "s", idle = ["s"], final = ["open"], transitions = [{ name = "unlock", from = "s", to = "open", on = "code", when = "msg.n == 123_456_789" }] }
"#;
    let report = test(text);
    let is_wanted = |run: &Value| {
        run["together"] == true && run["kind"] == "nominal" && list(&run["applied"]).contains(&json!("unlock"))
    };
    assert!(list(&report["runs"]).iter().any(is_wanted));
}

#[test]
fn an_order_of_delivery_can_be_the_whole_cause() {
    let text = r#"
messages = { go = {}, stop = {} }
agents.a.sequence = [{ name = "s" }, { name = "t", do = ["send go to c"] }]
agents.b.sequence = [{ name = "s" }, { name = "t", do = ["send stop to c"] }]
agents.c.fsm = { initial = "s", idle = ["s", "up", "down"], transitions = [{ from = "s", to = "up", on = "go" }, { from = "s", to = "down", on = "stop" }] }
properties = { goes = { never = "c in down" }, both = { possible = "c in up and c in down" } }
"#;
    let report = test(text);
    assert_eq!(findings(&report), ["goes/violated/none"]);
    assert!(list(&report["notes"]).contains(&json!("No run witnessed both.")), "{}", report["notes"]);
}

#[test]
fn the_campaign_is_the_same_on_any_number_of_workers_and_keeps_to_its_budget() {
    let scratch = Scratch::with(&shipped("two-phase-commit"));
    let campaign = |options: &str| scratch.json(&format!("test s.toml --max-runs 600 {options}"));
    let one = campaign("--workers 1");
    assert_eq!(one, campaign("--workers 7"));
    assert_ne!(one["runs"], campaign("--seed 1")["runs"]);
    let joint: Vec<_> = list(&one["runs"]).iter().filter(|run| run["together"] == true).collect();
    assert!((500..=600 + list(&one["findings"]).len()).contains(&joint.len()), "{}", joint.len());
    assert!(joint.iter().flat_map(|run| list(&run["disruptions"])).any(|done| done["by"] == "network"));
}

#[test]
fn no_one_disruption_can_be_taken_from_a_finding() {
    let mut largest = 0;
    for text in [shipped("cooling-plant"), shipped("two-phase-commit"), shipped("water-tank-hardened"), COUNTER.into()]
    {
        let program = defeater::Scenario::parse("s.toml", &text).build().unwrap();
        let plan = defeater_tester::Plan::with_runs(&program.system, Default::default()).unwrap();
        let (campaign, stage) = (
            defeater_tester::Campaign::run(&program, plan, None, |_| ()).unwrap(),
            defeater_search::Stage::new(&program),
        );
        for (finding, run) in
            campaign.findings.iter().filter_map(|finding| Some((finding, campaign.find_joint(finding.run)?)))
        {
            let shows = |trial: &defeater_search::Trial| {
                let outcome = stage.run(trial).outcome;
                let label = outcome.agents[finding.agent.index()].label;
                let violation = finding.property.clone().map(defeater::capture::Observation::Violated);
                outcome.sightings.iter().any(|seen| Some(&seen.observation) == violation.as_ref())
                    || (violation.is_none() && (label.cause, label.state) == (Some(finding.cause), Some(finding.state)))
            };
            assert!(
                shows(&run.trial) && (0..run.trial.disruptions.len()).all(|at| !shows(&run.trial.without(at))),
                "{finding:?}"
            );
            largest = largest.max(run.trial.disruptions.len());
        }
    }
    assert!(largest > 1);
}

#[test]
fn a_finding_of_one_agent_alone_is_cut_down_too() {
    // Only lies at the first and the last of four decisions make it divide by zero.
    let decision = |at: usize| {
        let (ends, action) = (
            format!(r#"from = "s{at}", to = "s{}""#, at + 1),
            if at.is_multiple_of(3) { r#""lies = lies + 1""# } else { "" },
        );
        format!(r#"{{ name = "t{at}", {ends}, when = "p" }}, {{ {ends}, when = "not p", do = [{action}] }},"#)
    };
    let transitions: String = (0..4).map(decision).collect();
    let report = test(&format!(
        r#"agents.a = {{ inputs = {{ p = "bool" }}, truth = "p", vars = {{ lies = 0 }}, fsm = {{ initial = "s0", final = ["end"], transitions = [
{transitions} {{ from = "s4", to = "end", do = ["lies = 1 / (2 - lies)"] }}] }} }}"#
    ));
    let expected = json!([{ "default": "t0", "kind": "false" }, { "default": "t3", "kind": "false" }]);
    assert_eq!(run_of(&report, "a/s4/failed/false")["disruptions"], expected);
}

#[test]
fn every_finding_replays_exactly_simulated_and_live() {
    for text in [COUNTER.into(), shipped("imminent-danger"), shipped("hot-room-spoofed")] {
        let scratch = Scratch::with(&text);
        for finding in list(&scratch.json("test s.toml")["findings"]) {
            scratch.run(&format!("replay s.toml --finding {} --trace t.trace", finding["id"]));
            let shown = scratch.json("replay t.trace");
            for how in ["--simulate", ""] {
                let again = scratch.json(&format!("run s.toml --replay t.trace {how}"));
                assert!(again["cause"].is_string() && again["cause"] == shown["cause"], "{finding} {how}: {again}");
            }
        }
    }
}
