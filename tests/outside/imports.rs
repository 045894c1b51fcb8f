//! Models from other tools.

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, list, root};

fn import(name: &str, model: impl AsRef<[u8]>) -> (Scratch, Ran) {
    let scratch = Scratch::new();
    scratch.write(name, model);
    let ran = scratch.run(&format!("import {name}"));
    scratch.write("s.toml", &ran.stdout);
    (scratch, ran)
}

/// The state and the vars of the first agent, once it has been sent these messages.
fn after(scratch: &Scratch, agent: &str, messages: &[&str]) -> Value {
    let entry = |(at, kind)| format!("{{ at = '{at}s', to = '{agent}', send = '{kind}' }}");
    let script = Vec::from_iter(messages.iter().enumerate().map(entry)).join(", ");
    scratch.write("walk.toml", format!("{}\n[run]\nscript = [{script}]", scratch.read("s.toml")));
    let report = scratch.json("run walk.toml --simulate");
    json!([report["agents"][agent]["state"], report["agents"][agent]["beliefs"]])
}

fn graphwalker(edges: Value) -> String {
    let model = json!({ "name": "m", "startElementId": "a", "actions": ["n = 7; var text = 'it'"], "edges": edges,
        "vertices": [{ "id": "a", "name": "v_A" }, { "id": "b", "name": "v_B" }] });
    format!("{:#}", json!({ "models": [model] }))
}

#[test]
fn the_names_in_a_mealy_machine_survive_whatever_they_hold() {
    let model = r#"/* learned */ digraph "x" { node [shape=circle]; rankdir=LR
        0 [label="wait <1>"]; 1 [label="it's \"on\""]
        0 -> 1 [label="SYN+ACK(V,V,0) / it's \"a/b\" ]]> \\ ␛[31m"]
        1 -> 1 [label="a.b/\nundelivered/é"]
        1 -> 0 [label=<x | y &amp; &#122;<BR/>failed>]
        __start0 -> 0 }"#;
    let model = model.replace('␛', "\u{1b}");
    for saved in [model.clone(), format!("\u{feff}{}", model.replace('\n', "\r\n"))] {
        let (scratch, ran) = import("m.dot", saved);
        assert!(ran.status == 0 && !ran.stdout.contains('\u{1b}'), "{}", ran.stderr);
        let program = defeater::Scenario::load(scratch.path("s.toml")).build().unwrap();
        let kinds = Vec::from_iter(program.schema().kinds.iter().map(|kind| kind.name.as_str()));
        assert_eq!(
            kinds,
            ["SYN+ACK(V,V,0)", "a.b", "undelivered", "x", "y & z", "it's \"a/b\" ]]> \\ \u{1b}[31m", "é", "failed"]
        );
        assert_eq!(after(&scratch, "machine", &["\"SYN+ACK(V,V,0)\""])[0], "it's \"on\"");
        assert_eq!(scratch.json("test s.toml")["coverage"]["transitions"], json!({ "covered": 5, "total": 5 }));
    }
}

#[test]
fn guards_and_actions_mean_what_they_do_in_javascript() {
    let cases = [
        ("n++; n *= 2 + 1\n n -= 1 - 3", "n === 26"),
        ("n = -n % 3", "n == -1"),
        ("n = 1 + -n % 2", "!n"),
        ("n = 10 - (n - 1) - 2", "n % 2 == 0 && n > 1 == true && n < 3"),
        ("flag = !(n > 9) && !false", "flag && (n || false) && text !== \"\""),
        ("n = n * 2 + 0.5; global.other = n", "global.other == 14.5"),
        ("text = \"it's\"", "text == \"it's\";"),
    ];
    for (actions, guard) in cases {
        let (scratch, ran) = import(
            "m.json",
            graphwalker(json!([
                { "name": "act", "sourceVertexId": "a", "targetVertexId": "a", "actions": [actions] },
                { "name": "check", "sourceVertexId": "a", "targetVertexId": "b", "guard": guard },
            ])),
        );
        assert_eq!(after(&scratch, "m", &["act", "check"])[0], "v_B", "{actions}\n{}{}", ran.stdout, ran.stderr);
        assert_eq!(after(&scratch, "m", &["check"])[0], "v_A", "{guard}");
    }
}

#[test]
fn models_are_joined_at_their_shared_states_and_keep_their_own_variables() {
    let model = |name, start: &str, first: i32| {
        json!({ "name": name, "startElementId": start, "actions": [format!("n = {first}")],
            "vertices": [{ "id": "n0", "name": format!("v_{name}"), "sharedState": "HOME" }, { "id": "n1", "name": "v_Away", "actions": ["n++"] }],
            "edges": [{ "id": "e0", "name": name, "sourceVertexId": "n0", "targetVertexId": "n1" }, { "id": "e1", "sourceVertexId": "n1", "targetVertexId": "n0" }] })
    };
    let (scratch, _) = import(
        "m.json",
        format!("/* {{ */\n// two\n{}", json!({ "models": [model("one", "", 10), model("two", "n0", 20)] })),
    );
    assert_eq!(
        after(&scratch, "model", &["two", "e1", "one", "e1", "two"]),
        json!(["v_Away_2", { "n": 11, "n_2": 22 }])
    );
}

#[test]
fn what_cannot_be_carried_over_is_refused_with_its_place() {
    let edge =
        |key: &str, script: Value| graphwalker(json!([{ "sourceVertexId": "a", "targetVertexId": "b", key: script }]));
    let cases = [
        (edge("guard", "Math.random() > 0.5".into()), "Math.random", "not a plain variable"),
        (edge("guard", "n > 1 ? true : false".into()), "n > 1", "cannot be read from `? true"),
        (edge("guard", "missing > 1".into()), "missing", "gives `missing` a value"),
        (edge("actions", json!(["n = n / 2"])), "n / 2", "rounds differently"),
        (edge("actions", json!(["if (n) n = 1"])), "if (n)", "not a plain variable"),
        (edge("actions", json!(["n = 'a'"])), "n = 'a'", "different kinds of value"),
        (edge("actions", json!(["n = n || 3"])), "n || 3", "give a value here"),
        (edge("actions", json!(["n = 010"])), "010", "may be octal"),
        (edge("guard", "0.1 * 0.1 > 0".into()), "0.1", "two decimals"),
        (edge("targetVertexId", "c".into()), "\"c\"", "has no vertex `c`"),
        ("{\n \"models\": [\n 7 ] }".into(), "7", "not GraphWalker's JSON"),
        ("digraph {\n__start0 -> a\na -> b [label=moore]\n}".into(), "moore", "not an input and an output"),
        ("digraph {\n__start0 -> a\na -> {b c} [label=\"x/y\"]\n}".into(), "{b c}", "two single states"),
        ("digraph {\na -> b [label=\"x/y]\n}".into(), "x/y", "never closed"),
    ];
    for (model, culprit, message) in cases {
        let line = model.lines().position(|line| line.contains(culprit)).unwrap() + 1;
        let (_, ran) = import("m", &model);
        assert!(ran.status == 2 && ran.stdout.is_empty(), "{model}");
        assert!(ran.stderr.contains(&format!("m:{line}:")) && ran.stderr.contains(message), "{}", ran.stderr);
    }
}

/// Real models are other people's work, so they are not kept here.
#[test]
fn every_real_model_is_imported_and_covered() {
    let folder = std::env::var_os("DEFEATER_MODELS").map_or(root().join("../shared/models"), Into::into);
    let Ok(sorts) = std::fs::read_dir(&folder) else {
        use std::io::Write;
        return writeln!(std::io::stderr(), "skipped: set DEFEATER_MODELS to a folder of folders of models").unwrap();
    };
    let files =
        sorts.flat_map(|sort| std::fs::read_dir(sort.unwrap().path()).unwrap()).map(|file| file.unwrap().path());
    let models = Vec::from_iter(files.filter(|path| path.extension().is_some_and(|it| it == "dot" || it == "json")));
    for model in &models {
        let (scratch, _) = import("m", std::fs::read(model).unwrap());
        let report = scratch.json("test s.toml");
        assert!(list(&report["unreached"]).is_empty() && report["complete"] == true, "{model:?}");
    }
    let broker = |name: &str| {
        models.iter().find(|it| it.file_name().unwrap().to_string_lossy().starts_with(name)).unwrap().display()
    };
    let shortest = |old, new| {
        Scratch::new().json(&format!("diff {} {}", broker(old), broker(new)))["shortest"].as_array().map(Vec::len)
    };
    assert_eq!(
        [shortest("ActiveMQ", "emqtt"), shortest("ActiveMQ", "mosquitto"), shortest("mosquitto", "emqtt")],
        [None, Some(5), Some(5)]
    );
}
