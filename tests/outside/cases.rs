//! The verb `rules`.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::support::{Scratch, list, shipped};

fn rules(text: &str, options: &str) -> Value {
    Scratch::with(text).json(&format!("rules s.toml {options}"))
}

fn pluck(entries: &Value, keys: &[&str]) -> Value {
    list(entries).iter().map(|entry| keys.iter().map(|key| entry[key].clone()).collect::<Value>()).collect()
}

#[test]
fn mechanical_trouble_has_its_contexts_situations_and_boundaries() {
    let report = rules(&shipped("mechanical-trouble"), "");
    assert_eq!(report["context_matrices"]["monitor"]["cells"], json!([[1, 0, 0], [0, 1, 1]]));
    assert_eq!(
        pluck(&report["situations"], &["coupling", "rules"]),
        json!([
            ["tight", ["suspect_trouble", "unload_first"]],
            ["tight", ["suspect_trouble", "stop_now"]],
            ["loose", ["unload_first", "stop_now"]]
        ])
    );
    assert_eq!(
        list(&pluck(&report["classes"], &["input", "legal", "illegal"]))[..3],
        [
            json!(["rotation", [10.0, 100.0], [0.0, 9.99]]),
            json!(["temperature", ["medium", "high"], ["low"]]),
            json!(["gauge", [-50.0, -5.01, 20.0, 50.0], [-5.0, 19.99]])
        ]
    );
    let undeclared: String = shipped("mechanical-trouble")
        .lines()
        .filter(|line| !line.starts_with("context"))
        .collect::<Vec<_>>()
        .join("\n");
    assert_eq!(
        pluck(&rules(&undeclared, "")["contexts"], &["name", "proposed", "rules"]),
        json!([["trouble", true, ["suspect_trouble"]], ["advice", true, ["unload_first", "stop_now"]]])
    );
}

#[test]
fn cases_never_repeat_and_a_seeded_one_has_exactly_one_illegal_value() {
    for seed in 0..4 {
        let report = rules(
            &shipped("mechanical-trouble"),
            &format!("--rule suspect_trouble --cases 1000 --seed-level 0.5 --seed {seed}"),
        );
        let cases = list(&report["cases"]);
        // 2 × 2 × 4 are legal; 2 × 8, 1 × 8 and 2 × 4 are seeded.
        assert_eq!((cases.len(), cases.iter().map(|case| &case["values"]).collect::<HashSet<_>>().len()), (48, 48));
        for case in cases {
            let is_illegal =
                |class: &&Value| list(&class["illegal"]).contains(&case["values"][class["input"].as_str().unwrap()]);
            let illegal = list(&report["classes"])[..3].iter().filter(is_illegal).count();
            assert_eq!(
                (illegal, list(&case["fired"]).is_empty()),
                if case["seeded"] == true { (1, true) } else { (0, false) }
            );
        }
        assert!(report["notes"][0].as_str().unwrap().contains("only 16 legal and 32 seeded"));
    }
}

#[test]
fn options_choose_the_rules_the_share_and_the_condition() {
    let cases = |options: &str| rules(&shipped("mechanical-trouble"), options)["cases"].clone();
    let seeded = |cases: &Value| list(cases).iter().filter(|case| case["seeded"] == true).count();
    let by_condition = cases("--condition 'rotation>=10' --cases 10 --seed-level 0.4");
    assert_eq!((list(&by_condition).len(), seeded(&by_condition)), (10, 4));
    assert!(list(&by_condition).iter().all(|case| case["seeded"] == false || case["illegal"] == json!(["rotation"])));
    assert_eq!(
        pluck(&cases("--context advice --cases 1 --seed-level 0"), &["rule"]),
        json!([["unload_first"], ["stop_now"]])
    );
    assert_eq!(list(&cases("--rule suspect_trouble --distinct-paths")).len(), 2);
    assert!(cases("--seed 1") == cases("--seed 1") && cases("--seed 1") != cases("--seed 2"));
    for wrong in ["--rule stop", "--context advise", "--condition speed", "--seed-level 30"] {
        assert_eq!(
            Scratch::new().run(&format!("rules scenarios/mechanical-trouble.toml {wrong}")).status,
            2,
            "{wrong}"
        );
    }
}

#[test]
fn the_planted_faults_are_found_whatever_the_seed_and_none_once_they_are_mended() {
    let planted = shipped("pump-diagnosis");
    let mends = [
        ("* 598", "* 589"),
        ("hours - 8000", "8000 - hours"),
        ("current > 95", "current >= 95"),
        ("> 7.7", "> 7.1"),
        ("leak >= 60", "leak > 60"),
    ];
    let mended = mends.iter().fold(planted.clone(), |text, (wrong, right)| text.replace(wrong, right));
    for seed in 0..5 {
        let report = rules(&planted, &format!("--seed {seed}"));
        let culprits: HashSet<_> =
            list(&report["faults"]).iter().map(|fault| fault["rule"].as_str().unwrap()).collect();
        assert_eq!(
            culprits,
            HashSet::from(["work_out_power", "work_out_service", "high_current", "high_vibration", "heavy_leak"])
        );
        assert_eq!(rules(&mended, &format!("--seed {seed}"))["faults"], json!([]));
    }
    let scratch = Scratch::with(&planted);
    assert_eq!(
        ["rules s.toml", "rules s.toml --accept", "rules s.toml"].map(|line| scratch.run(line).status),
        [1, 0, 0]
    );
}

#[test]
fn a_rule_that_another_takes_a_legal_case_from_is_a_fault_with_its_path() {
    let scratch = Scratch::with(
        r#"
        [agents.a]
        inputs.x = { min = 0, max = 99 }
        vars.done = false
        rules = [{ name = "big", priority = 1, when = "x > 90", do = ["done = true"] }, { name = "any", when = "x > 5 and not done", do = ["log x"] }]
        "#,
    );
    assert_eq!(
        pluck(&scratch.json("rules s.toml --errors e.json")["faults"], &["rule", "problem"]),
        json!([["any", "does not fire"]])
    );
    scratch.run("rules s.toml --rule big --errors e.json");
    let kept: Value = serde_json::from_str(&scratch.read("e.json")).unwrap();
    assert_eq!(kept["cases"][0]["failure"]["path"], json!([{ "rule": "big", "set": { "done": true } }]));
}

#[test]
fn each_sort_of_warning_comes_with_its_rules() {
    let report = rules(
        r#"
        [agents.a]
        inputs = { x = { min = 0, max = 1_000_000 }, y = { min = 0, max = 9 } }
        vars = { mode = "new", n = 1, seen = false, top = 0, depth = { type = { min = 0, max = 3 }, init = 0 } }
        events = { never = {}, echo = {}, down = {} }
        rules = [
          { name = "empty", when = "y > 0 and x > 500 and x < 501", do = ["raise never"] },
          { name = "unset", when = "mode == 'old'" },
          { name = "orphan", on = "never" },
          { name = "first", priority = 1, when = "x > 10", do = ["mode = 'used'"] },
          { name = "late", when = "x > 20 and mode == 'new'", do = ["log x"] },
          { name = "wide", when = "x < 9", do = ["seen = true"] },
          { name = "narrow", when = "x < 5", do = ["seen = true"] },
          { name = "add", when = "y == 1", do = ["n = n + 2"] },
          { name = "double", when = "y == 1", do = ["n = n * 2"] },
          { name = "one", when = "y == 2", do = ["top = max(top, 1)"] },
          { name = "two", when = "y == 2", do = ["top = max(top, 2)"] },
          { name = "call", when = "y == 3", do = ["raise echo", "raise down"] },
          { name = "again", on = "echo", do = ["raise echo"] },
          { name = "deeper", on = "down", when = "depth < 3", do = ["depth = depth + 1", "raise down"] },
        ]
        "#,
        "",
    );
    let summary = |warning: &Value| json!([warning["kind"], warning["rules"], !warning["witness"].is_null()]);
    assert_eq!(
        list(&report["warnings"]).iter().map(summary).collect::<HashSet<_>>(),
        HashSet::from([
            json!(["dead", ["empty"], false]),
            json!(["dead", ["unset"], false]),
            json!(["dead", ["orphan"], false]),
            json!(["cycle", ["again"], true]),
            json!(["cycle", ["deeper"], false]),
            json!(["shadowed", ["late", "first"], true]),
            json!(["redundant", ["narrow", "wide"], true]),
            json!(["order", ["add", "double"], true]),
            json!(["conflict", ["one", "two"], true]),
        ])
    );
    assert_eq!(report["warnings"][0]["text"], "empty is dead: `x > 500` and `x < 501` are never true together");
}

#[test]
fn the_history_goes_on_and_forgets_what_a_change_affects() {
    let (text, scratch) = (shipped("mechanical-trouble"), Scratch::new());
    let untested_after = |text: &str| {
        scratch.write("s.toml", shipped("mechanical-trouble"));
        scratch.run("rules s.toml --history h.json");
        scratch.write("s.toml", text);
        scratch.json("rules s.toml --history h.json --cases 0")["untested"]["rules"].clone()
    };
    assert_eq!(
        untested_after(&text.replace("rotation >= 10", "rotation  >=  10").replace("vars = {", "vars = { spare = 0,")),
        json!([])
    );
    assert_eq!(untested_after(&text.replace("'stop'", "'halt'")), json!(["stop_now"]));
    for (old, new) in [(">= 10", ">= 11"), ("do = [\"trouble = 'likely'\"]", "")] {
        assert_eq!(untested_after(&text.replace(old, new)), json!(["suspect_trouble", "unload_first", "stop_now"]));
    }
}

#[test]
fn runs_at_once_share_a_history_and_lose_nothing() {
    let scratch = Scratch::with(&shipped("mechanical-trouble"));
    let run = |seed| {
        scratch.json(&format!(
            "rules s.toml --rule suspect_trouble --cases 6 --seed-level 0.5 --seed {seed} --history h.json"
        ))
    };
    let reports: Vec<Value> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..5).map(|seed| scope.spawn(move || run(seed))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(
        reports.iter().flat_map(|it| list(&it["cases"])).map(|case| &case["values"]).collect::<HashSet<_>>().len(),
        30
    );
    let last = run(0);
    assert_eq!((&last["rules"][0]["executed"], &last["untested"]["contexts"]), (&json!(34), &json!(["advice"])));
}

#[test]
fn a_file_that_is_no_history_is_left_alone() {
    let scratch = Scratch::with(&shipped("mechanical-trouble"));
    scratch.run("rules s.toml --errors e.json");
    scratch.write("new.json", r#"{ "format": "rule history", "version": 99 }"#);
    for file in ["s.toml", "e.json", "new.json"] {
        let before = scratch.read(file);
        assert_eq!((scratch.run(&format!("rules s.toml --history {file}")).status, scratch.read(file)), (2, before));
    }
}

#[test]
fn an_expectation_gets_cases_of_its_own_or_a_note() {
    let report = rules(
        r#"
        [agents.a]
        inputs = { degrees = { min = 0, max = 120 }, lid = "bool" }
        vars.off = false
        rules = [{ when = "degrees > 100", do = ["off = true"] }]
        expect.warm = { when = "degrees >= 90 and degrees <= 95", then = "off" }
        expect.open = { when = "lid", then = "off" }
        expect.never = { when = "degrees > 200", then = "off" }
        "#,
        "",
    );
    assert_eq!(pluck(&report["faults"], &["problem"]), json!([["misses warm"], ["misses open"]]));
    assert!(report["notes"][0].as_str().unwrap().contains("never has no case"));
}

#[test]
fn a_tie_is_warned_of_if_any_values_make_it_a_conflict() {
    let text = r#"
        [agents.a]
        inputs = { i = { min = 0, max = 9 }, j = { min = 0, max = 9 } }
        vars.q = 0
        rules = [{ when = "j <= 3", do = ["q = 2"] }, { when = "i == j", do = ["q = i"] }]
    "#;
    assert_eq!(rules(text, "")["warnings"][0]["kind"], "order");
    assert_eq!(Scratch::with(text).run("rules s.toml --history x.json --errors ./x.json").status, 2);
}
