//! Families, sets, maps and choices.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{Scratch, facts, findings, live_as_simulated, logs, test};

#[test]
fn sets_and_maps_give_what_the_manual_says() {
    let expressions = "count(s), first(s), w[1] in s, count(s - w[2]), m[w[0]], sum(m), min(m), argmax(m), keys(m) == s, \
                       any(m[w] > 6), all(m[w] > 3), count(m[w] > 2)";
    let scenario = format!(
        r#"agents.w = {{ copies = 4, one_shot = {{}} }}
[agents.a]
vars = {{ s = {{ set = "w" }}, m = {{ map = "w", type = {{ min = 0, max = 9 }}, init = 1 }} }}
one_shot.do = ["s = s + w[3] + w[2]", "m[w[2]] = 7", "m[w[3]] = 4", "log {expressions}"]"#
    );
    assert_eq!(logs(&scenario), ["0s a: 2 w[2] false 1 1 11 4 w[2] true true false 2"]);
}

#[test]
fn replies_are_collected_until_all_have_come_or_the_deadline_passes() {
    let scenario = |answers| {
        format!(
            r#"messages = {{ question = {{}}, answer = {{}} }}
agents.w = {{ copies = 3, cyclic = {{ on = "question", when = "{answers}", do = ["reply answer"] }} }}
[agents.a]
vars = {{ heard = {{ set = "w" }} }}
[agents.a.fsm]
initial = "new"
final = ["done"]
transitions = [
  {{ from = "new", to = "collecting", do = ["send question to w"] }},
  {{ from = "collecting", on = "answer", do = ["heard = heard + sender"] }},
  {{ from = "collecting", to = "done", upon = "change", when = "heard == w", do = ["log count(heard)"] }},
  {{ from = "collecting", to = "done", after = "1s", do = ["log count(heard)"] }},
]"#
        )
    };
    assert_eq!([logs(&scenario("true")), logs(&scenario("index(self) != 1"))], [["0s a: 3"], ["1s a: 2"]]);
}

#[test]
fn a_free_choice_goes_each_way_and_is_no_conflict() {
    let scratch = Scratch::with(
        r#"[agents.a.fsm]
initial = "s"
final = ["left", "right"]
transitions = [{ from = "s", to = "left", choice = true }, { from = "s", to = "right", choice = true }]"#,
    );
    let state =
        |seed| scratch.json(&format!("run s.toml --simulate --seed {seed}"))["agents"]["a"]["state"].to_string();
    assert_eq!((0..12).map(state).collect::<BTreeSet<_>>().len(), 2);
    let report = scratch.json("test s.toml");
    assert_eq!((findings(&report), &report["coverage"]["transitions"]["covered"]), (vec![], &json!(2)));
}

#[test]
fn a_fault_in_one_member_of_a_family_is_found() {
    let report =
        test(r#"agents.w = { copies = 40, sequence = [{ name = "s" }, { name = "t", when = "index(self) != 31" }] }"#);
    let stuck = report["findings"][0].clone();
    assert_eq!(
        [&stuck["cause"], &report["runs"][stuck["run"].as_u64().unwrap() as usize - 1]["agent"]],
        ["stuck", "w[31]"]
    );
}

#[test]
fn agents_start_and_stop_others() {
    let scenario = r#"messages.job = {}
agents.boss.sequence = [
  { name = "new" },
  { name = "hired", do = ["start w[0] + w[1]", "send job to w"] },
  { name = "fired", after = "20ms", do = ["stop w[1]"] },
  { name = "again", after = "1ms", do = ["send job to w[0] + w[1]"] },
]
agents.w = { copies = 3, dormant = true, vars.jobs = 0, cyclic = { on = "job", do = ["jobs = jobs + 1"] } }"#;
    let report = live_as_simulated(scenario);
    assert_eq!(["w[0]", "w[1]", "w[2]"].map(|name| report["agents"][name]["beliefs"]["jobs"].clone()), [2, 1, 0]);
    assert_eq!((&report["verdict"], facts(scenario).matches(",gone)").count()), (&json!("stable"), 2));
}

#[test]
fn the_examples_end_the_same_live_and_simulated() {
    let scratch = Scratch::new();
    for example in ["contract-net.toml", "contract-net.toml --set N=50", "two-phase-commit.toml --set N=200"] {
        let [live, simulated] = ["", "--simulate"].map(|mode| scratch.json(&format!("run scenarios/{example} {mode}")));
        assert_eq!([&live["verdict"], &simulated["verdict"]], ["stable"; 2], "{example}");
    }
    let manager = &scratch.json("run scenarios/contract-net.toml")["agents"]["manager"]["beliefs"];
    assert_eq!([&manager["hauled"], &manager["spent"]], [3, 200 + 310 + 420]);
}

#[test]
fn a_fault_that_takes_several_entries_of_a_map_is_found() {
    let report = test(
        r#"messages.vote = { n = { min = 0, max = 10 } }
agents.w = { copies = 2, one_shot.do = ["send vote(n = 1) to a"] }
[agents.a]
vars.m = { map = "w", type = { min = 0, max = 10 } }
cyclic = { on = "vote", do = ["m[sender] = msg.n"] }
behaviours.check.waker = { after = "1s", when = "sum(m) == 17", do = ["fail 'rigged'"] }"#,
    );
    assert_eq!(findings(&report), ["a/check.waiting/failed/none"]);
}

#[test]
fn members_that_talk_in_pairs_are_spread_over_the_cores_and_no_message_crosses() {
    let cores = std::thread::available_parallelism().unwrap().get();
    for (partner, containers) in
        [("right[index(self)]", cores.min(6)), ("right[(index(self) + 1) % 3]", cores.min(6)), ("right", 1)]
    {
        let text = format!(
            r#"
            messages = {{ ask = {{}}, answer = {{}} }}
            agents.left = {{ copies = 6, sequence = [{{ name = "a" }}, {{ name = "b", do = ["send ask to {partner}"] }}, {{ name = "c", on = "answer" }}] }}
            agents.right = {{ copies = 6, cyclic = {{ on = "ask", do = ["reply answer"] }} }}
            "#
        );
        assert_eq!(live_as_simulated(&text)["verdict"], "stable");
        let scratch = Scratch::with(&text);
        scratch.run("run s.toml --trace t.trace");
        let events = defeater_capture::TraceReader::new(std::fs::File::open(scratch.path("t.trace")).unwrap()).unwrap();
        assert_eq!(events.map(|event| event.unwrap().container as usize + 1).max(), Some(containers), "{partner}");
    }
}
