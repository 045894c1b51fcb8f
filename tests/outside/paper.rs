//! The examples of Douha, Mokhtari, Guessoum and Berghout, "Using default logic for agent behavior testing".

use serde_json::{Value, json};

use crate::support::{Scratch, findings, list, run_of, told};

fn shipped(verb: &str, name: &str) -> Value {
    Scratch::new().json(&format!("{verb} scenarios/{name}.toml"))
}

#[test]
fn each_example_has_the_paths_and_windows_of_the_tables() {
    let examples = [
        ("door", 1, 3, 6),
        ("imminent-danger-sequence", 1, 5, 12),
        ("imminent-danger", 3, 11, 24),
        ("hot-room", 2, 6, 12),
        ("hot-room-repaired", 3, 9, 18),
    ];
    for (name, paths, singles, windows) in examples {
        let plan = shipped("plan", name);
        let single = list(&plan["windows"]).iter().filter(|window| window["first"] == window["last"]).count();
        assert_eq!(
            (list(&plan["paths"]).len(), single, list(&plan["windows"]).len()),
            (paths, singles, windows),
            "{name}"
        );
    }
}

#[test]
fn the_walker_has_the_three_paths_of_table_2_and_is_told_the_least() {
    let report = shipped("test", "imminent-danger");
    let nominal = list(&report["runs"]).iter().filter(|run| run["kind"] == "nominal");
    let nominal: Vec<_> = nominal.map(|run| json!([run["applied"], told(run), run["verdict"]])).collect();
    let expected = json!([
        [["start", "defend", "charge", "convict", "release"], [{"knife": true}, {"victim": true}, {"menacing": true}, {}], "stable"],
        [["start", "defend", "charge", "acquit"], [{"knife": true}, {"victim": true}, {"menacing": false}], "abnormal"],
        [["start", "walk_on"], [{}], "stable"],
    ]);
    assert_eq!(json!(nominal), expected);
}

#[test]
fn disrupting_the_walker_gives_table_3() {
    let report = shipped("test", "imminent-danger");
    let rows = [
        ("defend", "false", json!({"knife": false}), "walk_on", json!(null)),
        ("charge", "false", json!({"victim": false}), "defend", json!("stuck")),
        ("charge", "unknown", json!({}), "defend", json!("missing")),
        ("convict", "false", json!({"victim": true, "menacing": false}), "acquit", json!("defeated")),
        ("convict", "false", json!({"victim": false, "menacing": true}), "acquit", json!("contradiction")),
    ];
    for (default, kind, values, last_applied, cause) in rows {
        let is_row = |run: &&Value| {
            run["disruptions"] == json!([{"default": default, "kind": kind}])
                && list(&told(run)).last() == Some(&values)
        };
        let run = list(&report["runs"])
            .iter()
            .find(is_row)
            .unwrap_or_else(|| panic!("no run has {kind} at {default} with {values}"));
        assert_eq!((list(&run["applied"]).last().unwrap(), &run["cause"]), (&json!(last_applied), &cause));
    }
}

#[test]
fn two_sensors_that_disagree_are_a_conflict_until_the_room_is_repaired() {
    let report = shipped("test", "hot-room");
    assert_eq!(findings(&report), ["controller/hot/conflict/conflict"]);
    assert_eq!(told(run_of(&report, "controller/hot/conflict/conflict"))[1], json!({"alert": true, "cold": true}));
    assert!(report["findings"][0]["repair"].as_str().unwrap().contains(r#"when = "cold and alert""#));

    assert_eq!(shipped("test", "hot-room-repaired")["verdicts"]["abnormal"], 0);
}

#[test]
fn the_fake_knife_is_a_closed_process_that_fails() {
    let replay = Scratch::new().json("replay scenarios/imminent-danger.toml --finding walker/on_trial/defeated/none");
    let walker = &replay["agents"]["walker"];
    assert_eq!(walker["out"], json!(["not menacing"]));
    assert!(list(&walker["in"]).contains(&json!("not menacing")));
    assert_eq!(json!([walker["successful"], walker["closed"], walker["possible"]]), json!([false, true, true]));
    let verdicts: Vec<_> = list(&replay["steps"]).iter().map(|step| &step["verdict"]).collect();
    assert_eq!(verdicts, ["stable", "stable", "stable", "abnormal"]);
}

#[test]
fn the_theory_is_asp_with_a_default_for_each_transition() {
    let theory = Scratch::new().run("plan scenarios/imminent-danger.toml --asp").stdout;
    let answers = defeater_tester::answer_sets(&format!("{theory} #show default/3.")).unwrap();
    assert_eq!(answers[0].len(), 7);
    let defend = r#"default(default("walker","defend"),state("walker","in_danger"),body(state("walker","walking"),entry,when("knife"),assume("menacing")))"#;
    assert!(answers[0].iter().any(|atom| atom == defend), "{answers:?}");
}
