//! What users stored with a release opens whole in every later one. The samples under `tests/data` never change.

use serde_json::json;

use crate::support::{Scratch, list, root};

fn version_1() -> Scratch {
    let scratch = Scratch::new();
    for file in std::fs::read_dir(root().join("tests/data/version-1")).unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), scratch.path("").join(file.file_name())).unwrap();
    }
    scratch
}

#[test]
fn a_trace_of_a_run_is_shown() {
    let replay = version_1().json("replay run.trace");
    assert_eq!(
        json!([replay["verdict"], replay["agents"]["plant"]["possible"], list(&replay["steps"]).len()]),
        json!(["stable", true, 9])
    );
}

#[test]
fn a_trace_of_an_attack_makes_it_happen_again() {
    let run = version_1().json("run plant.toml --simulate --replay attack.trace");
    assert_eq!(run["properties"], json!([{ "name": "never_overheats", "result": "violated", "seconds": 5.0 }]));
}

#[test]
fn what_was_accepted_stays_so() {
    for (verb, name) in [("test", "plant"), ("attack", "plant"), ("rules", "kettle")] {
        let (scratch, arguments) = (version_1(), format!("{verb} {name}.toml"));
        assert_eq!(scratch.run(&arguments).status, 0, "{arguments}");
        std::fs::remove_file(scratch.path(&format!("{name}.accepted"))).unwrap();
        assert_eq!(scratch.run(&arguments).status, 1, "{arguments}");
    }
}

#[test]
fn a_history_keeps_its_counts() {
    assert_eq!(version_1().json("rules history.toml --history history.json --cases 0")["rules"][0]["executed"], 17);
}

#[test]
fn failing_cases_are_kept_while_other_rules_are_tested() {
    let scratch = version_1();
    let cases = || serde_json::from_str::<serde_json::Value>(&scratch.read("errors.json")).unwrap()["cases"].take();
    let before = cases();
    assert_ne!(scratch.run("rules history.toml --errors errors.json").status, 2);
    assert!(list(&before).len() == 2 && list(&before).iter().all(|case| list(&cases()).contains(case)));
}
