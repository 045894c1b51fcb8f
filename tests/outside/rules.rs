//! Rules, events and tables, under `run`, `test` and `attack`.

use serde_json::json;

use crate::support::{Scratch, findings, list, live_as_simulated, logs, shipped, simulate, test};

/// What is logged by a rule on the complex event `whole`, when the script sends these, a second apart.
fn composed(events: &str, log: &str, script: &[&str]) -> Vec<String> {
    let entry = |(at, event)| format!(r#"{{ at = "{at}s", to = "a", send = "{event}" }}"#);
    let script: Vec<_> = (1..).zip(script).map(entry).collect();
    logs(&format!(
        r#"
        events = {{ p = {{ n = {{ min = 0, max = 9 }} }}, q = {{ n = {{ min = 0, max = 9 }} }} }}
        agents.a = {{ events = {{ {events} }}, rules = [{{ on = "whole", do = ["log {log}"] }}] }}
        run.script = [{}]
        "#,
        script.join(", ")
    ))
}

#[test]
fn complex_events_take_the_oldest_occurrences_that_fit_and_spend_them() {
    let (both, script) = ("msg.p.n, msg.q.n", ["q(n = 0)", "p(n = 1)", "p(n = 2)", "q(n = 3)", "q(n = 2)", "q(n = 5)"]);
    let whole = |keys: &str| composed(&format!("whole = {{ {keys} }}"), both, &script);
    assert_eq!(whole(r#"all = ["p", "q"]"#), ["2s a: 1 0", "4s a: 2 3"]);
    assert_eq!(whole(r#"sequence = ["p", "q"]"#), ["4s a: 1 3", "5s a: 2 2"]);
    assert_eq!(whole(r#"sequence = ["p", "q"], when = "msg.p.n == msg.q.n""#), ["5s a: 2 2"]);
    assert_eq!(whole(r#"sequence = ["p", "q"], within = "1500ms""#), ["4s a: 2 3"]);
    assert_eq!(whole(r#"sequence = ["p", "q"], keep = 1"#), ["4s a: 2 3"]);
    assert_eq!(whole(r#"any = ["p", "q"]"#).len(), 6);
    let nested = r#"twice = { sequence = ["p", "p"] }, whole = { sequence = ["twice", "q"] }"#;
    assert_eq!(composed(nested, "msg.twice.p_2.n, msg.q.n", &script), ["4s a: 2 3"]);
}

#[test]
fn a_window_includes_its_end() {
    for seed in 0..8 {
        let scratch = Scratch::with(
            r#"
            events = { p = {}, q = {} }
            agents.a = { vars.hit = false, events.both = { sequence = ["p", "q"], within = "2s" }, rules = [{ on = "both", do = ["hit = true"] }] }
            run.script = [{ at = "1s", to = "a", send = "p" }, { at = "3s", to = "a", send = "q" }]
            "#,
        );
        assert_eq!(
            scratch.json(&format!("run s.toml --simulate --seed {seed}"))["agents"]["a"]["beliefs"]["hit"],
            true
        );
    }
}

#[test]
fn rules_fire_by_priority_each_once_and_a_tie_conflicts_only_over_one_var() {
    let run = |rules: &str| simulate(&format!("agents.a = {{ vars = {{ x = 0, y = 0 }}, rules = [{rules}] }}"));
    let ranked =
        run(r#"{ do = ["x = x * 10"] }, { priority = 1, do = ["x = x + 1"] }, { when = "x == 10", do = ["y = 1"] }"#);
    assert_eq!(
        (&ranked["agents"]["a"]["beliefs"], &ranked["verdict"]),
        (&json!({ "x": 10, "y": 1 }), &json!("stable"))
    );
    assert_eq!(run(r#"{ do = ["x = 1"] }, { do = ["x = 1", "y = 2"] }"#)["verdict"], "stable");
    assert_eq!(run(r#"{ do = ["x = 1"] }, { do = ["x = 2"] }"#)["cause"], "conflict");
}

#[test]
fn rules_and_an_fsm_share_their_beliefs() {
    let text = r#"
        [agents.a]
        vars = { ticks = 0, enough = false }
        rules = [{ when = "ticks >= 3", do = ["enough = true"] }]
        fsm = { initial = "on", final = ["off"], transitions = [
          { from = "on", to = "on", after = "1ms", when = "not enough", do = ["ticks = ticks + 1"] },
          { from = "on", to = "off", after = "1ms", when = "enough" }] }
    "#;
    assert_eq!(live_as_simulated(text)["agents"]["a"]["beliefs"]["ticks"], 3);
    assert_eq!(test(text)["coverage"]["transitions"], json!({ "covered": 3, "total": 3 }));
}

const STORE: &str = r#"
    [agents.a.tables]
    parts = { columns = { name = "text", price = { min = 0.0, max = 99.0, step = 0.5 }, sold = "bool" }, rows = "parts.csv" }
    [agents.a]
    rules = [{ do = ["log count(p in parts), sum(p.price for p in parts where p.sold), first(p.name for p in parts)"] }]
"#;

#[test]
fn a_csv_file_loads_the_same_however_a_spreadsheet_saved_it() {
    for csv in [
        "name,price,sold\n\"vis, à bois\",1.5,true\nnut,2,true\n",
        "\u{feff}Sold,NAME,Price\r\n\r\nTRUE,\"vis, à bois\", 1.50\r\n,,\r\nTrue,nut,2.0,\r\n",
        "sep=;\r\nname;price;sold\r\nvis, à bois;1,5;TRUE\r\n\"nut\";2;TRUE",
        "\n\"name\"\t\"price\"\t\"sold\"\nvis, à bois\t1.5\ttrue\nnut\t2\ttrue\n",
    ] {
        let scratch = Scratch::with(STORE);
        scratch.write("parts.csv", csv);
        let ran = scratch.run("run s.toml --simulate");
        assert!(ran.stdout.contains("a: 2 3.5 vis, à bois\n"), "{csv:?}\n{}{}", ran.stdout, ran.stderr);
    }
}

#[test]
fn a_csv_file_that_is_wrong_gets_its_line_and_the_cause() {
    for (csv, said) in [
        (&b"name,prise,sold\n"[..], "parts.csv:1: unknown column `prise`"),
        (b"name,price\n", "the column `sold` is missing"),
        (b"name,price,sold\r\n\r\nnut,1,5,true\r\n", "parts.csv:3: there are more values"),
        (b"name,price,sold\nnut,,true\n", "parts.csv:2: `price` is empty"),
        (b"name,price,sold\nnut,100,true\n", "`price` cannot be 100"),
        (b"name,price,sold\n\xe9crou,1,true\n", "UTF-8"),
    ] {
        let scratch = Scratch::with(STORE);
        scratch.write("parts.csv", csv);
        let ran = scratch.run("run s.toml --simulate");
        assert!(ran.status == 2 && ran.stderr.contains(said), "{said}\n{}", ran.stderr);
    }
}

#[test]
fn tables_are_joined_and_changed_and_start_as_chosen() {
    let scratch = Scratch::with(
        r#"
        [agents.a]
        tables.t = { columns = { id = { min = 0, max = 9 }, n = { min = 0, max = 9 } }, rows = [[1, 1], [2, 2], { n = 3, id = 3 }] }
        tables.u = { columns = { id = { min = 0, max = 9 } } }
        starts = { none = {}, some.u = [[2], [3]] }
        rules = [{ do = [
          "update r in t set n = r.n + count(x in t, y in u where x.id == y.id) where r.id > 1",
          "delete r in t where exists(y in u where y.id == r.id + 1)",
          "insert t(id = 9, n = max(r.n for r in t))"] }]
        "#,
    );
    let table =
        |start| scratch.json(&format!("run s.toml --simulate --start {start}"))["agents"]["a"]["beliefs"]["t"].clone();
    assert_eq!([table("none"), table("some")], [json!([[1, 1], [2, 2], [3, 3], [9, 3]]), json!([[3, 5], [9, 5]])]);
    assert!(scratch.run("run s.toml --start sone").stderr.contains("did you mean"));
}

#[test]
fn with_no_script_each_event_comes_in_any_order() {
    let scratch = Scratch::with(
        r#"
        events = { p = {}, q = {} }
        run.occurrences = 2
        agents.a = { vars.n = 0, rules = [{ on = "p", do = ["n = n * 10 + 1"] }, { on = "q", do = ["n = n * 10 + 2"] }] }
        "#,
    );
    let order = |seed| {
        scratch.json(&format!("run s.toml --simulate --seed {seed}"))["agents"]["a"]["beliefs"]["n"].as_i64().unwrap()
    };
    assert_eq!(
        Vec::from_iter((0..48).map(order).collect::<std::collections::BTreeSet<_>>()),
        [1122, 1212, 1221, 2112, 2121, 2211]
    );
}

#[test]
fn a_cascade_that_never_ends_stops_at_the_step_limit_and_shows_its_cycle() {
    for again in [r#""raise ping""#, r#""raise ping", "raise ping""#] {
        let scratch = Scratch::with(&format!(
            r#"
            [agents.a]
            events = {{ ping = {{}}, pong = {{}} }}
            rules = [{{ do = ["raise ping"] }}, {{ name = "hit", on = "ping", do = ["raise pong"] }}, {{ name = "back", on = "pong", do = [{again}] }}]
            "#
        ));
        for how in ["", "--simulate"] {
            let ran = scratch.run(&format!("run s.toml {how}"));
            assert!(ran.status == 3 && ran.stdout.contains("goes round: hit → back → hit"), "{}", ran.stdout);
        }
        assert_eq!(scratch.json("rules s.toml")["faults"][0]["problem"], "does not end");
        assert_ne!(scratch.run("test s.toml --max-situations 2000").status, 0);
    }
}

#[test]
fn test_covers_the_shipped_rules_and_finds_a_conflict_that_takes_two_chains_of_them() {
    for (name, rules) in [("mechanical-trouble", 3), ("pump-diagnosis", 25), ("assembly-planning", 63)] {
        assert_eq!(
            test(&shipped(name))["coverage"]["transitions"],
            json!({ "covered": rules, "total": rules }),
            "{name}"
        );
    }
    let report = test(&shipped("pump-diagnosis").replace("priority = -1, ", ""));
    assert!(findings(&report).iter().any(|id| id.contains("conflict")), "{:?}", findings(&report));
}

#[test]
fn an_attack_goes_through_events_tables_and_starts_and_replays() {
    let scratch = Scratch::with(
        r#"
        events.shift = { night = "bool" }
        messages.badge = { id = { min = 0, max = 1_000_000_000 } }
        agents.reader.sequence = [{ name = "new" }, { name = "read", after = "1s", do = ["send badge(id = 1) to door"] }]
        properties.shut = { never = "door.open" }
        intruder = { budget = 1, links = [{ from = "reader", to = "door", can = ["tamper"] }] }
        [agents.door]
        vars.open = false
        tables.staff = { columns = { id = { min = 0, max = 1_000_000_000 } } }
        starts = { nobody = {}, guard.staff = [[734_512]] }
        events = { known = {}, late = { sequence = ["shift", "known"], when = "msg.shift.night" } }
        rules = [
          { on = "badge", when = "exists(s in staff where s.id == msg.id)", do = ["raise known"] },
          { on = "late", do = ["open = true"] },
        ]
        "#,
    );
    let report = scratch.json("attack s.toml --save .");
    assert_eq!(list(&report["attacks"])[0]["operations"][0]["fields"]["id"], 734_512, "{report}");
    assert_eq!(scratch.json("run s.toml --simulate --replay shut.trace")["properties"][0]["result"], "violated");
    assert!(scratch.run("facts shut.trace").stdout.contains(r#"raised("door","late","#));
    let without = scratch.json("attack s.toml --start nobody");
    assert_eq!((&without["attacks"], &without["complete"]), (&json!([]), &json!(true)));
}

#[test]
fn test_changes_an_input_between_cycles() {
    let report = test(
        r#"
        [agents.a]
        inputs.temp = { min = 0, max = 40 }
        vars = { heating = false, n = 0 }
        rules = [{ when = "temp < 18", do = ["heating = true"] }, { when = "temp > 22 and heating", do = ["n = 1 / n"] }]
        "#,
    );
    assert_eq!((findings(&report), &report["unreached"]), (vec!["a/resting/failed/none"], &json!([])));
}

#[test]
fn accepting_the_faults_of_other_cases_drops_none() {
    let scratch = Scratch::with(&shipped("mechanical-trouble"));
    scratch.write("s.accepted", "version = 1\n[[fault]]\nagent = 'a'\nrule = 'gone'\nproblem = 'fires'\n");
    for (options, is_kept) in [(" --seed-level 0", true), (" --seed 7", true), ("", false)] {
        assert_eq!(scratch.run(&format!("rules s.toml --accept{options}")).status, 0);
        assert_eq!(scratch.read("s.accepted").contains("gone"), is_kept, "{options}");
    }
}
