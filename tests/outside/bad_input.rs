//! Mistakes get exit 2, the line, the word at fault and the likely fix.

use serde_json::json;

use crate::support::{Scratch, agent, list};

/// Makes one change to a shipped scenario, and gives the one error as `line: message / help`.
fn error_after(name: &str, old: &str, new: &str) -> String {
    let scratch = Scratch::new();
    let text = scratch.read(&format!("scenarios/{name}.toml"));
    assert!(text.contains(old));
    scratch.write("s.toml", text.replacen(old, new, 1));
    let ran = scratch.run("test s.toml --json");
    assert_eq!(ran.status, 2, "{new}");
    let json = ran.json();
    let [error] = list(&json["errors"]) else { panic!("not one error:\n{}", ran.stderr) };
    format!("{}: {} / {}", error["line"], error["message"].as_str().unwrap(), error["help"].as_str().unwrap())
}

#[test]
fn one_slip_gets_one_error_with_its_fix() {
    let (walker, plant) = ("imminent-danger", "cooling-plant");
    let cases = [
        (walker, "when = \"knife\"", "wehn = \"knife\"", "11: unknown key `wehn` / did you mean `when`?"),
        (walker, "from = \"in_danger\"", "form = \"in_danger\"", "12: unknown key `form` / did you mean `from`?"),
        (walker, "transitions =", "transition =", "10: unknown key `transition` / did you mean `transitions`?"),
        (
            walker,
            "victim and menacing",
            "victim and menacng",
            "13: unknown belief `menacng` / did you mean `menacing`?",
        ),
        (walker, "to = \"on_trial\"", "to = \"on_trail\"", "12: the state `on_trail` looks misspelt"),
        (walker, "from = \"on_trial\"", "from = \"ontrial\"", "13: the state `ontrial` looks misspelt"),
        (walker, "to = \"free\"", "to = \"fre\"", "14: the state `fre` looks misspelt"),
        (walker, "initial = \"walking\"", "initial = \"strolling\"", "8: the state `strolling` looks misspelt"),
        (walker, "final = [\"free\"]", "final = [\"freee\"]", "9: the state `freee` looks misspelt"),
        (walker, "knife = \"bool\"", "knife = \"boolean\"", "5: unknown type `boolean` / did you mean `bool`?"),
        (walker, "when = \"knife\"", "when = \"knife > 1\"", "11: wrong type: `knife` is true or false"),
        (walker, "victim and menacing", "victim && menacing", "13: `&` (U+0026) means nothing here / write `and`"),
        (walker, "name = \"charge\"", "name = \"defend\"", "12: the transition `defend` is declared twice"),
        (walker, "when = \"victim\"", "do = [\"victim = true\"]", "12: `victim` is set by the environment"),
        (plant, "after = \"1s\"", "after = \"1 sec\"", "18: `1 sec` is not a duration / did you mean `1s`?"),
        (plant, "after = \"1s\"", "after = 1", "18: a number cannot stand here / write a duration"),
        (
            plant,
            "on = \"cooling\"",
            "on = \"cooling\", after = \"1s\"",
            "20: a transition has `on` or `after`, not both",
        ),
        (
            plant,
            "on = \"cooling\"",
            "on = \"coolng\"",
            "20: unknown kind of message `coolng` / did you mean `cooling`?",
        ),
        (plant, "reading(temp = temp)", "reading", "18: `reading` is sent without its field `temp`"),
        (plant, "to controller", "to controler", "18: unknown agent `controler` / did you mean `controller`?"),
        (plant, "msg.temp >= 80", "temp >= 80", "27: unknown belief `temp` / did you mean `msg.temp`?"),
        (plant, "msg.temp >= 80", "60 < msg.temp < 80", "27: comparisons do not chain"),
        (plant, "max = 150, step", "max = 155, step", "8: steps of 10 from `min` do not land on `max`"),
        (plant, "plant.temp > 100", "plant.tmp > 100", "32: unknown belief `tmp` / did you mean `temp`?"),
        (
            plant,
            "plant.temp > 100",
            "time > 3",
            "32: `time` is compared with a number that has no unit / did you mean `3s`?",
        ),
        (
            plant,
            "plant.temp > 100",
            "1s + 3 < time",
            "32: `time` is compared with a number that has no unit / multiply it",
        ),
        (plant, "\"tamper\"", "\"tampr\"", "36: unknown operation `tampr` / did you mean `tamper`?"),
    ];
    for (name, old, new, expected) in cases {
        let error = error_after(name, old, new);
        assert!(error.contains(expected), "{new}\n{error}");
    }
}

#[test]
fn both_names_are_shown_when_either_could_be_the_slip() {
    let ran = Scratch::with(&agent("", r#"final = ["dnoe"]"#, &[r#"from = "s", to = "done""#])).run("test s.toml");
    assert!(
        ran.stderr.contains("s.toml:5:11: the state `dnoe`") && ran.stderr.contains("s.toml:7:23: the state `done`"),
        "{}",
        ran.stderr
    );
}

#[test]
fn states_in_a_series_are_not_taken_for_slips() {
    for (one, other) in
        [("step1", "step2"), ("wait_a", "wait_b"), ("stateA", "stateB"), ("locked", "unlocked"), ("on", "off")]
    {
        let text =
            format!("[agents.a.fsm]\ninitial = \"{one}\"\ntransitions = [{{ from = \"{one}\", to = \"{other}\" }}]");
        assert_eq!(Scratch::with(&text).run("test s.toml").status, 1, "{other}");
    }
}

#[test]
fn listing_the_states_settles_what_is_a_slip() {
    let text = |states: &str| {
        format!("[agents.a.fsm]\ninitial = \"step\"\n{states}\ntransitions = [{{ from = \"step\", to = \"stop\" }}]")
    };
    let statuses = ["", r#"states = ["step", "stop"]"#, r#"states = ["step", "halt"]"#]
        .map(|states| Scratch::with(&text(states)).run("test s.toml").status);
    assert_eq!(statuses, [2, 1, 2]);
}

#[test]
fn all_errors_come_at_once_in_the_order_of_the_file() {
    let transitions = [
        r#"from = "s", to = "t", when = "colour == 'rde'""#,
        r#"from = "t", to = "u", after = "soon""#,
        r#"from = "u", priorty = 1, do = ["n = 1.5"]"#,
    ];
    let ran = Scratch::with(&agent("inputs = { colour = [\"red\"] }\nvars = { n = 0 }", "", &transitions))
        .run("run s.toml --json");
    let places: Vec<_> =
        list(&ran.json()["errors"]).iter().map(|error| json!([error["line"], error["column"]])).collect();
    assert_eq!(json!(places), json!([[8, 45], [9, 36], [10, 17], [10, 41]]), "{}", ran.stderr);
}

#[test]
fn what_is_not_a_scenario_is_refused_in_a_short_message() {
    let guarded = |guard: String| {
        agent("inputs = { x = \"bool\" }", "", &[&format!("from = \"s\", when = \"{guard}\"")]).into_bytes()
    };
    let files = [
        (Vec::new(), "no agents"),
        ((0..=255).cycle().take(100_000).collect(), "not UTF-8"),
        (vec![0; 1000], "not UTF-8"),
        (guarded(format!("{}x{}", "(".repeat(200_000), ")".repeat(200_000))), "nested more than 100 deep"),
        (guarded(format!("{}x", "not ".repeat(200_000))), "nested more than 100 deep"),
        (guarded(format!("{}1 > 0", "1 + ".repeat(200_000))), "more than 300 operations deep"),
        (format!("name = {}{}", "[".repeat(200_000), "]".repeat(200_000)).into_bytes(), "not valid TOML"),
    ];
    for (bytes, expected) in files {
        let scratch = Scratch::new();
        scratch.write("s.toml", bytes);
        let ran = scratch.run("test s.toml");
        assert!(ran.status == 2 && ran.stderr.contains(expected) && ran.stderr.len() < 600, "{}", ran.stderr);
    }
}

#[test]
fn time_is_compared_with_any_constant_that_has_a_unit() {
    for limit in ["0", "N * 1s", "1m / N + 30s", "max(1s, 2s)"] {
        let text = format!(
            "params = {{ N = 2 }}\nproperties.late.possible = \"time > {limit}\"\nagents.a.ticker.every = \"1s\""
        );
        defeater::Scenario::parse("s.toml", &text).build().unwrap();
    }
}

#[test]
fn a_script_for_none_of_the_agents_is_refused() {
    let text = r#"
        agents.rm = { copies = 2, inputs = { x = "bool" }, ticker = { every = "1s" } }
        run.script = [{ at = "1s", to = "first(nobody + outside - rm[0])", tell = { x = true } }]
    "#;
    let errors = defeater::Scenario::parse("s.toml", text).build().unwrap_err();
    assert!(errors.to_string().contains("is none of the agents"), "{errors}");
}

#[test]
fn a_duration_from_rust_has_the_same_limit_as_one_in_a_file() {
    let scenario = defeater::Scenario::load("scenarios/door.toml").until(std::time::Duration::MAX);
    let errors = scenario.build().unwrap_err().to_string();
    assert!(errors.contains("bad_input.rs") && errors.contains("100 years"), "{errors}");
}

#[test]
fn a_file_saved_on_windows_means_the_same() {
    let scratch = Scratch::new();
    scratch
        .write("s.toml", format!("\u{feff}{}", scratch.read("scenarios/imminent-danger.toml").replace('\n', "\r\n")));
    assert_eq!(scratch.json("test s.toml")["runs"], scratch.json("test scenarios/imminent-danger.toml")["runs"]);
}

#[test]
fn a_setting_must_name_a_param_and_fit_it() {
    for (setting, expected) in
        [("ROUND=3", "did you mean `ROUNDS`?"), ("ROUNDS=many", "is a whole number"), ("ROUNDS", "write NAME=VALUE")]
    {
        let ran = Scratch::new().run(&format!("run scenarios/ping-pong.toml --set {setting}"));
        assert!(ran.status == 2 && ran.stderr.contains(expected), "{}", ran.stderr);
    }
}

#[test]
fn no_cut_of_a_scenario_makes_the_loader_panic() {
    let text = Scratch::new().read("scenarios/cooling-plant-hardened.toml");
    let broken = (0..text.len()).filter(|&at| {
        let without = format!("{}{}", &text[..at], &text[at + 1..]);
        [&text[..at], &without]
            .map(|text| defeater::Scenario::parse("s.toml", text).build().map_err(|errors| errors.to_string()))
            .iter()
            .any(Result::is_err)
    });
    assert!(broken.count() > text.len() / 2);
}

#[test]
fn a_character_that_only_looks_right_is_named() {
    for (line, said) in [("name\u{a0}= 'a'", "no-break space"), ("name = “a”", "curly quotes"), ("name = 'a", "check")]
    {
        let ran = Scratch::with(&format!("about = '“it”'\n{line}\nagents.a.one_shot = {{}}")).run("run s.toml");
        assert!(ran.stderr.contains("s.toml:2:") && ran.stderr.contains(said), "{}", ran.stderr);
    }
}
