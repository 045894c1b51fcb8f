//! Networks and properties in `run`, and sweeps over seeds.

use defeater::{Runner, Scenario, Verdict};
use serde_json::{Value, json};

use crate::support::{Scratch, list, shipped, simulate};

/// `a` sends the numbers from 1 to 100, one each millisecond, and `b` counts those that come.
fn stream(network: &str) -> String {
    format!(
        r#"messages.item = {{ n = {{ min = 0, max = 100 }} }}
agents.a = {{ vars = {{ n = 0 }}, fsm = {{ initial = "s", idle = ["s"], transitions = [{{ from = "s", to = "s", after = "1ms", when = "n < 100", do = ["n = n + 1", "send item(n = n) to b"] }}] }} }}
agents.b = {{ vars = {{ got = 0, last = 0, odd = 0 }}, fsm = {{ initial = "s", idle = ["s"], transitions = [
  {{ from = "s", on = "item", when = "msg.n > last", do = ["got = got + 1", "last = msg.n"] }},
  {{ from = "s", on = "item", when = "msg.n <= last", do = ["odd = odd + 1"] }},
] }} }}
[network]
{network}
"#
    )
}

fn row(sweep: &Value, name: &str) -> Value {
    list(&sweep["summary"]).iter().find(|row| row["name"] == name).unwrap().clone()
}

#[test]
fn a_link_loses_messages_at_its_rate() {
    let sweep = Scratch::with(&stream(r#"links = [{ from = "a", to = "b", loss = 0.25 }]"#))
        .json("run s.toml --simulate --runs 400");
    let got = row(&sweep, "got");
    assert!(
        (got["mean"].as_f64().unwrap() - 75.0).abs() < 1.0 && (got["deviation"].as_f64().unwrap() - 4.33).abs() < 0.6,
        "{got}"
    );
}

#[test]
fn a_link_with_latency_keeps_its_messages_in_order() {
    let sweep = Scratch::with(&stream(r#"links = [{ from = "a", to = "b", latency = ["5ms", "50ms"] }]"#))
        .json("run s.toml --simulate --runs 50");
    assert_eq!([&row(&sweep, "got")["min"], &row(&sweep, "odd")["max"]], [100.0, 0.0]);
    let seconds = row(&sweep, "seconds");
    assert!(
        seconds["min"].as_f64().unwrap() >= 0.105
            && seconds["max"].as_f64().unwrap() <= 0.15
            && seconds["min"] != seconds["max"],
        "{seconds}"
    );
}

#[test]
fn each_fault_acts_within_its_count_and_the_run_replays() {
    for can in ["drop", "duplicate", "tamper", "delay", "replay", "forge"] {
        let scratch = Scratch::with(&stream(&format!(
            r#"faults = 3
links = [{{ from = "a", to = "b", can = ["{can}"], latency = ["0ms", "2ms"] }}]"#
        )));
        let sweep = scratch.json("run s.toml --simulate --runs 60");
        assert_eq!(row(&sweep, "faults")["max"], 3.0, "{can}");
        assert!(row(&sweep, "got")["min"] != 100.0 || row(&sweep, "odd")["max"] != 0.0, "{can}");
        for seed in 0..4 {
            let run = scratch.json(&format!("run s.toml --simulate --seed {seed} --trace t.trace"));
            assert_eq!(scratch.json("run s.toml --simulate --replay t.trace")["agents"], run["agents"], "{can}");
        }
    }
}

#[test]
fn a_live_run_has_a_faulty_network_only_when_asked() {
    let scratch = Scratch::with(&stream(r#"links = [{ from = "a", to = "b", loss = 1 }]"#));
    let plain = scratch.json("run s.toml");
    assert!(plain["messages"] == 100 && plain["notes"][0].as_str().unwrap().contains("--network on"), "{plain}");
    assert_eq!(scratch.json("run s.toml --network on")["messages"], 0);
}

#[test]
fn an_agent_whose_message_is_lost_is_missing_it() {
    let run = simulate(&format!(
        "{}[network]\nlinks = [{{ from = \"server\", to = \"client\", loss = 1 }}]",
        shipped("ping-pong")
    ));
    assert_eq!([&run["verdict"], &run["cause"]], ["unknown", "missing"]);
}

#[test]
fn the_alternating_bit_gets_every_item_through() {
    let program = Scenario::parse("s.toml", &shipped("alternating-bit")).set("LOSS", 0.4).build().unwrap();
    let sweep = Runner::new(&program).sweep(500).unwrap();
    assert_eq!(
        (sweep.runs(Verdict::Stable), sweep.runs_with("in_order"), sweep.mean("sink", "received")),
        (500, 0, Some(4.0))
    );
}

#[test]
fn a_sweep_is_its_runs_and_its_csv_holds_only_text() {
    let scratch = Scratch::with(
        &shipped("two-phase-commit").replace("vars = { commit", r#"vars = { note = "=cmd(\"a,b\")", commit"#),
    );
    let table = scratch.run("run s.toml --simulate --runs 12 --seed 5 --csv=runs").stdout;
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect();
    for (seed, row) in (5..).zip(&rows) {
        let run = scratch.json(&format!("run s.toml --simulate --seed {seed}"));
        assert_eq!(
            [&run["agents"]["rm[1]"]["state"], &json!(run["faults"].to_string())],
            [&row["rm[1].state"], &row["faults"]]
        );
    }
    assert_eq!((rows.len(), rows[0]["tm.note"].as_str()), (12, r#"'=cmd("a,b")"#));
    assert!(
        scratch.run("run s.toml --simulate --runs 12 --csv").stdout.contains("\nverdict,,verdict,stable,12,1.0,0,")
    );
}

#[test]
fn every_pattern_is_watched_in_a_run() {
    let text = r#"
agents.a = { vars = { n = 0 }, fsm = { initial = "s", idle = ["s"], transitions = [{ from = "s", to = "s", after = "1s", when = "n < 4", do = ["n = n + 1"] }] } }
[properties]
never = { never = "a.n == 2" }
scoped = { always = "a.n >= 2", after = "a.n == 2" }
possible = { possible = "a.n == 3" }
late = { leads_to = ["a.n == 1", "a.n == 3"], within = "1500ms" }
prompt = { leads_to = ["a.n == 1", "a.n == 3"], within = "2s" }
ends = { eventually = "a.n == 5" }
"#;
    let results = |arguments: &str| {
        let run = Scratch::with(text).json(&format!("run s.toml --simulate {arguments}"));
        (
            run["cause"].clone(),
            list(&run["properties"])
                .iter()
                .map(|property| property["result"].as_str().unwrap().to_owned())
                .collect::<Vec<_>>()
                .join(", "),
        )
    };
    assert_eq!(
        results(""),
        (json!("violated"), "violated, not violated, witnessed, violated, not violated, violated".into())
    );
    assert_eq!(
        results("--until 1s"),
        (json!(null), "not violated, not violated, not witnessed, open, open, open".into())
    );
}
