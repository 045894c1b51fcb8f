//! What the test agent finds, and what it must not.

use serde_json::json;

use crate::support::{Scratch, agent, findings, list, run_of, test, told};

const DONE: &str = r#"final = ["done"]"#;
const MILLION: &str = "inputs = { x = { min = 0, max = 1_000_000 }, y = { min = 0, max = 1_000_000 } }";

fn is_fully_covered(report: &serde_json::Value) -> bool {
    report["coverage"]["transitions"]["covered"] == report["coverage"]["transitions"]["total"]
}

#[test]
fn a_transition_that_can_never_fire_is_named_with_the_reason() {
    let scenario = agent(
        "inputs = { x = { min = 0, max = 9 } }\nfacts = { f = \"bool\" }",
        DONE,
        &[
            r#"name = "go", from = "s", to = "next", when = "f", priority = 1"#,
            r#"name = "absurd", from = "s", to = "island", when = "x > 5 and x < 3""#,
            r#"name = "outranked", from = "s", to = "done", when = "f and x > 2""#,
            r#"name = "marooned", from = "island", to = "done""#,
            r#"name = "forgetful", from = "next", to = "done", when = "not f""#,
            r#"name = "soon", from = "next", to = "done", after = "1s""#,
            r#"name = "late", from = "next", to = "done", after = "2s""#,
            r#"name = "posthumous", from = "done", to = "s""#,
        ],
    );
    let report = test(&scenario);
    let reasons: Vec<_> =
        list(&report["unreached"]).iter().map(|entry| json!([entry["default"], entry["reason"]])).collect();
    let expected = json!([
        ["absurd", "no values make its guard true"],
        ["outranked", "whenever its guard is true, go or absurd fires first, by priority or by order"],
        ["marooned", "no run enters island"],
        ["forgetful", "what the agent knows whenever it is in next rules it out"],
        ["late", "the agent always leaves next before its trigger comes"],
        ["posthumous", "done is final, which ends its behaviour"],
    ]);
    assert_eq!(json!(reasons), expected);
    assert_eq!(report["complete"], true);
}

#[test]
fn a_transition_that_only_a_conflict_leads_to_is_still_covered() {
    let transitions = [
        r#"from = "s", to = "next", when = "p or q""#,
        r#"from = "s", to = "done", when = "q""#,
        r#"from = "next", to = "done", when = "not p""#,
    ];
    let report = test(&agent(r#"facts = { p = "bool", q = "bool" }"#, DONE, &transitions));
    assert!(
        list(&report["unreached"]).iter().all(|entry| entry["default"] != "next_to_done"),
        "{}",
        report["unreached"]
    );
}

#[test]
fn a_loop_with_no_way_back_gets_a_second_test() {
    let transitions = [
        r#"name = "trap", from = "s", to = "left", when = "x""#,
        r#"name = "skip", from = "s", to = "done", when = "not x""#,
        r#"name = "swing", from = "left", to = "right", after = "1s""#,
        r#"name = "back", from = "right", to = "left", after = "1s""#,
    ];
    let report = test(&agent(r#"inputs = { x = "bool" }"#, "final = [\"done\"]\nidle = [\"left\"]", &transitions));
    let nominal: Vec<_> =
        list(&report["runs"]).iter().filter(|run| run["kind"] == "nominal").map(|run| &run["applied"]).collect();
    assert_eq!(json!(nominal), json!([["start", "trap", "swing", "back"], ["start", "skip"]]));
}

#[test]
fn a_dead_end_is_stuck() {
    let report = test(&agent("", "", &[r#"from = "s", to = "nowhere""#]));
    assert_eq!(findings(&report), ["a/nowhere/stuck/none"]);
}

#[test]
fn guards_that_can_all_be_false_are_stuck_but_silence_is_unknown() {
    let transitions = [r#"from = "s", to = "done", when = "p""#, r#"from = "s", to = "done", when = "not q""#];
    let report = test(&agent(r#"inputs = { p = "bool", q = "bool" }"#, DONE, &transitions));
    assert_eq!(findings(&report), ["a/s/stuck/false", "a/s/missing/unknown"]);
    assert_eq!(told(run_of(&report, "a/s/stuck/false")), json!([{"p": false, "q": true}]));
    let silence = run_of(&report, "a/s/missing/unknown");
    assert_eq!(json!([told(silence), silence["applied"], silence["verdict"]]), json!([[{}], ["start"], "unknown"]));
}

#[test]
fn a_gap_of_one_value_is_found_however_the_guard_is_written() {
    let cases = [
        ("x < 734_512", "x > 734_512", 734_512),
        ("x * 3 + 1 < 2_203_537", "2_203_537 < 1 + 3 * x", 734_512),
        ("abs(x - 612_345) > 0", "false", 612_345),
        ("min(x, 999_999 - x) != 123_456", "x < 200_000", 876_543),
        ("x % 1000 != 777", "x < 900_000 or x > 901_000", 900_777),
        ("x * x != 152_399_025", "false", 12_345),
    ];
    for (one, other, gap) in cases {
        let transitions = [one, other].map(|guard| format!(r#"from = "s", to = "done", when = "{guard}""#));
        let report = test(&agent(MILLION, DONE, &[&transitions[0], &transitions[1]]));
        assert_eq!(told(run_of(&report, "a/s/stuck/false")), json!([{"x": gap}]), "{one}");
    }
}

#[test]
fn a_gap_is_found_among_decimals_and_between_two_inputs() {
    let decimals = [r#"from = "s", to = "done", when = "x <= 9.98""#, r#"from = "s", to = "done", when = "x >= 10""#];
    let report = test(&agent("inputs = { x = { min = -5000.0, max = 5000.0, step = 0.01 } }", DONE, &decimals));
    assert_eq!(told(run_of(&report, "a/s/stuck/false")), json!([{"x": 9.99}]));

    let report = test(&agent(MILLION, DONE, &[r#"from = "s", to = "done", when = "x + y != 1_500_001""#]));
    let values = &told(run_of(&report, "a/s/stuck/false"))[0];
    assert_eq!(values["x"].as_i64().unwrap() + values["y"].as_i64().unwrap(), 1_500_001);
    assert!(report["notes"][0].as_str().unwrap().contains("sampled"));
}

#[test]
fn a_value_is_chosen_for_the_guard_that_it_will_meet_later() {
    let transitions = [
        r#"from = "s", to = "kept", do = ["v = x + 5"]"#,
        r#"name = "hit", from = "kept", to = "done", when = "v == 123_456""#,
        r#"from = "kept", to = "done", priority = -1"#,
    ];
    let report = test(&agent(&format!("{MILLION}\nvars = {{ v = 0 }}"), DONE, &transitions));
    assert_eq!(told(&report["runs"][0]), json!([{"x": 123_451}, {}]));
}

#[test]
fn a_counter_keeps_the_plan_small_and_the_guard_behind_it_is_covered() {
    let transitions = [
        r#"name = "count", from = "s", to = "s", when = "n < 5000", do = ["n = n + 1"]"#,
        r#"name = "leave", from = "s", to = "done", when = "n >= 5000 and ok""#,
    ];
    let scratch = Scratch::with(&agent("vars = { n = 0 }\ninputs = { ok = \"bool\" }", DONE, &transitions));
    let plan = scratch.json("plan s.toml");
    assert_eq!(plan["paths"], json!([{"agent": "a", "defaults": ["start", "count"]}]));
    assert_eq!(plan["longer"], json!([{"agent": "a", "default": "leave", "steps": 5002}]));
    let report = scratch.json("test s.toml");
    assert!(is_fully_covered(&report));
    assert!(findings(&report).contains(&"a/s/stuck/false"));
}

#[test]
fn a_search_that_stops_at_its_limit_says_so() {
    let transitions = [
        r#"from = "s", to = "s", after = "1s", do = ["n = n + 1"]"#,
        r#"name = "never", from = "s", to = "done", when = "n < 0""#,
    ];
    let ran = Scratch::with(&agent("vars = { n = 0 }", "final = [\"done\"]\nidle = [\"s\"]", &transitions))
        .run("test s.toml --max-situations 500");
    assert_eq!(ran.status, 3);
    assert!(ran.stdout.contains("never was not reached: the search stopped at its limit"), "{}", ran.stdout);
}

#[test]
fn two_hundred_decisions_in_a_row_get_a_cover() {
    let inputs: Vec<_> = (0..200).map(|at| format!("x{at} = \"bool\"")).collect();
    let name = |at| if at == 0 { "s".into() } else { format!("s{at}") };
    let transitions: Vec<_> = (0..400)
        .map(|at| {
            format!(
                r#"from = "{}", to = "s{}", when = "{}x{}""#,
                name(at / 2),
                at / 2 + 1,
                ["", "not "][at % 2],
                at / 2
            )
        })
        .collect();
    let transitions: Vec<_> = transitions.iter().map(String::as_str).collect();
    let scratch =
        Scratch::with(&agent(&format!("facts = {{ {} }}", inputs.join(", ")), r#"final = ["s200"]"#, &transitions));
    let plan = scratch.run("plan s.toml --json");
    assert_eq!((plan.status, list(&plan.json()["paths"]).len(), &plan.json()["cover"]), (0, 2, &json!(["a"])));
    assert!(scratch.run("test s.toml").stdout.contains("400 of 400 transitions covered"));
}

#[test]
fn a_withheld_message_is_a_finding_unless_there_is_a_time_out() {
    let waits = r#"from = "s", to = "done", on = "go""#;
    let scenario = |transitions: &[&str]| format!("messages = {{ go = {{}} }}\n{}", agent("", DONE, transitions));
    assert_eq!(findings(&test(&scenario(&[waits]))), ["a/s/missing/unknown"]);

    let report = test(&scenario(&[waits, r#"name = "give_up", from = "s", to = "done", after = "1s""#]));
    assert!(findings(&report).is_empty());
    let withheld = list(&report["runs"]).iter().find(|run| run["told"][0]["withheld"] == "go").unwrap();
    assert_eq!(withheld["applied"], json!(["start", "give_up"]));
}

#[test]
fn an_agent_sent_off_the_path_is_driven_home() {
    let transitions = [
        r#"name = "direct", from = "s", to = "done", when = "x > 10", priority = 1"#,
        r#"name = "detour", from = "s", to = "lost""#,
        r#"name = "found", from = "lost", to = "done", when = "y == 4242""#,
    ];
    let report = test(&agent(MILLION, DONE, &transitions));
    let run = list(&report["runs"])
        .iter()
        .find(|run| run["disruptions"] == json!([{"default": "direct", "kind": "false"}]))
        .unwrap();
    assert_eq!(json!([told(run), run["verdict"]]), json!([[{"x": 10}, {"y": 4242}], "stable"]));
}

#[test]
fn a_longer_window_disrupts_each_default_that_the_agent_still_comes_to() {
    let transitions = [
        r#"name = "one", from = "s", to = "middle", when = "x > 1", priority = 1"#,
        r#"from = "s", to = "middle""#,
        r#"name = "two", from = "middle", to = "done", when = "y > 1", priority = 1"#,
        r#"from = "middle", to = "done""#,
    ];
    let report = test(&agent(MILLION, DONE, &transitions));
    let both = json!([{"default": "one", "kind": "false"}, {"default": "two", "kind": "false"}]);
    assert!(list(&report["runs"]).iter().any(|run| run["disruptions"] == both));
}

#[test]
fn forgetting_a_fact_drops_the_assumption_that_it_defeated() {
    let scenario = |amends: &str| {
        let repent = format!(r#"from = "acted", to = "done", when = "not safe", do = [{amends}]"#);
        agent(
            r#"facts = { safe = "bool" }"#,
            DONE,
            &[r#"from = "s", to = "acted", assume = "safe""#, &repent, r#"from = "acted", to = "done", priority = -1"#],
        )
    };
    assert!(findings(&test(&scenario(""))).contains(&"a/acted/defeated/none"));
    assert_eq!(test(&scenario(r#""forget safe""#))["verdicts"]["abnormal"], 0);
}

#[test]
fn an_input_read_later_does_not_defeat_an_assumption() {
    let transitions =
        [r#"from = "s", to = "acted", assume = "safe""#, r#"from = "acted", to = "done", when = "not safe""#];
    assert_eq!(test(&agent(r#"inputs = { safe = "bool" }"#, DONE, &transitions))["verdicts"]["abnormal"], 0);
}

#[test]
fn a_truthful_value_that_makes_an_action_fail_is_found() {
    let beliefs = format!("{MILLION}\nvars = {{ v = {{ type = {{ min = 0, max = 999_999 }}, init = 0 }} }}");
    let report = test(&agent(&beliefs, DONE, &[r#"from = "s", to = "done", do = ["v = x"]"#]));
    assert_eq!(told(run_of(&report, "a/s/failed/none")), json!([{"x": 1_000_000}]));
}

#[test]
fn a_loop_that_takes_no_time_is_a_livelock() {
    let report = test(&agent("vars = { laps = 0 }", "", &[r#"from = "s", to = "s", do = ["laps = laps + 1"]"#]));
    assert_eq!(findings(&report), ["a/s/budget/none"]);
    assert!(report["findings"][0]["story"].as_str().unwrap().contains("livelock"));
}

#[test]
fn a_gap_or_a_failure_that_depends_on_a_var_is_found_off_the_paths() {
    let copied = r#"[agents.a]
inputs = { x = { min = 0, max = 9 } }
vars = { v = 0 }
sequence = [{ name = "begin" }, { name = "read", do = ["v = x"] }, { name = "done", when = "v != 7" }]"#;
    assert_eq!(findings(&test(copied)), ["a/read/stuck/false"]);

    let counter = r#"[agents.a]
vars = { n = { type = { min = 0, max = 10 }, init = 0 } }
ticker = { every = "1s", do = ["n = n + 1"] }"#;
    assert_eq!(findings(&test(counter)), ["a/waiting/failed/none"]);
}

#[test]
fn a_second_failure_in_the_same_state_is_listed_too() {
    let failing =
        [r#"from = "s", when = "p", do = ["fail 'one'"]"#, r#"from = "s", when = "not p", do = ["fail 'two'"]"#];
    let report = test(&agent(r#"inputs = { p = "bool" }"#, r#"idle = ["s"]"#, &failing));
    let finding = report["findings"][0].to_string();
    assert!(finding.contains("one") && finding.contains("two"), "{finding}");
}
