//! `attack`, and making its attacks again.

use std::time::Duration;

use defeater::{Agent, Intruder, Operation, Property, Runner, Scenario, Sequence, Transition, Type, Value, Verdict};
use serde_json::json;

use crate::support::{Scratch, list, root, shipped};

/// Each attack as its property, its operations and whether it is detected.
fn summary(report: &serde_json::Value) -> serde_json::Value {
    let operations = |attack: &serde_json::Value| {
        list(&attack["operations"]).iter().map(|done| done["op"].clone()).collect::<Vec<_>>()
    };
    list(&report["attacks"])
        .iter()
        .map(|attack| json!([attack["property"], operations(attack), attack["detected"]]))
        .collect()
}

fn sizes(report: &serde_json::Value) -> Vec<(usize, bool)> {
    list(&report["attacks"])
        .iter()
        .map(|attack| (list(&attack["operations"]).len(), attack["detected"] == true))
        .collect()
}

/// The JSON of `attack`, once each of its attacks has been made again from its trace.
fn attack(text: &str) -> serde_json::Value {
    let scratch = Scratch::with(text);
    let report = scratch.json("attack s.toml --save saved --max-states 300000");
    for attack in list(&report["attacks"]) {
        let again =
            scratch.json(&format!("run s.toml --simulate --replay saved/{}.trace", attack["name"].as_str().unwrap()));
        let violated = json!({ "name": attack["property"], "result": "violated", "seconds": attack["seconds"] });
        assert!(list(&again["properties"]).contains(&violated), "{again}");
    }
    report
}

#[test]
fn the_shipped_scenarios_give_their_attacks() {
    for (name, expected) in [
        ("cooling-plant", &[(3, false)][..]),
        ("cooling-plant-hardened", &[(4, false)]),
        ("two-phase-commit", &[(1, false)]),
        ("water-tank", &[(1, true), (3, false)]),
        ("water-tank-hardened", &[]),
        ("hot-room-spoofed", &[(1, false)]),
        ("hot-room-spoofed-repaired", &[]),
    ] {
        let report = attack(&shipped(name));
        assert_eq!((&sizes(&report)[..], &report["complete"]), (expected, &json!(true)), "{name}");
    }
}

#[test]
fn the_report_has_beliefs_beside_the_truth_and_the_time_to_damage() {
    let attack = &attack(&shipped("water-tank"))["attacks"][1];
    let screen = json!({ "agent": "screen", "name": "level", "believed": 80, "source": "tank.level", "true": 110 });
    assert!(list(&attack["beliefs"]).contains(&screen), "{attack}");
    assert_eq!(
        [&attack["seconds"], &attack["seconds_to_damage"], &attack["cause"]],
        [&json!(6.0), &json!(3.0), &json!("violated")]
    );
}

#[test]
fn closing_a_defence_leaves_no_attack() {
    let text = shipped("cooling-plant-hardened");
    let defences = attack(&text)["defences"].clone();
    assert_eq!(list(&defences).len(), 3);
    for closed in list(&defences).iter().map(|defence| &defence[0]["op"]) {
        let open: Vec<_> = ["drop", "tamper", "replay"].into_iter().filter(|open| closed != open).collect();
        let report = attack(&text.replace(r#"["drop", "tamper", "replay"]"#, &format!("{open:?}")));
        assert_eq!((summary(&report), &report["complete"]), (json!([]), &json!(true)), "{closed}");
    }
}

/// `a` sends `one` and then `two(n = 1)` at the start, and `b` has these transitions from `s`.
fn pair(can: &str, transitions: &str) -> String {
    format!(
        r#"messages = {{ one = {{}}, two = {{ n = {{ min = 0, max = 1_000_000_000 }} }} }}
agents.a.sequence = [{{ name = "new" }}, {{ name = "sent", do = ["send one to b", "send two(n = 1) to b"] }}]
agents.b.vars = {{ kept = 0 }}
agents.b.fsm = {{ initial = "s", idle = ["s"], final = ["bad"], states = ["s", "t", "u", "bad"], transitions = [{transitions}] }}
properties.safe = {{ never = "b in bad" }}
intruder = {{ budget = 2, links = [{{ from = "a", to = "b", can = ["{can}"] }}] }}
"#
    )
}

#[test]
fn each_operation_does_what_it_says() {
    let overtaken = r#"{ from = "s", to = "u", on = "one" }, { from = "s", to = "t", on = "two" }, { from = "t", to = "bad", on = "one" }"#;
    let twice = r#"{ from = "s", to = "t", on = "one" }, { from = "t", to = "bad", on = "one" }"#;
    let needle = r#"{ from = "s", to = "bad", on = "two", when = "msg.n * 3 == 2_100_000_003 + kept" }"#;
    for (can, transitions, is_found) in [
        ("drop", r#"{ from = "s", to = "u", on = "one" }, { from = "s", to = "bad", after = "1s" }"#, true),
        ("delay", overtaken, true),
        ("drop", overtaken, false),
        ("duplicate", twice, true),
        ("replay", twice, true),
        ("tamper", twice, false),
        ("tamper", needle, true),
        ("forge", needle, true),
        ("replay", needle, false),
    ] {
        let report = attack(&pair(can, transitions));
        let expected = if is_found { json!([["safe", [can], false]]) } else { json!([]) };
        assert_eq!((summary(&report), &report["complete"]), (expected, &json!(true)), "{can} {transitions}");
    }
}

#[test]
fn a_billion_values_are_searched_by_class() {
    for (name, operations) in [("cooling-plant", 3), ("cooling-plant-hardened", 4)] {
        let report = attack(&shipped(name).replace("max = 150, step = 10", "max = 1_000_000_020"));
        assert_eq!((sizes(&report), &report["complete"]), (vec![(operations, false)], &json!(true)), "{name}");
    }
}

#[test]
fn values_that_are_only_sampled_leave_the_answer_incomplete() {
    let text = pair(
        "forge",
        r#"{ from = "s", to = "t", on = "two", do = ["kept = msg.n"] }, { from = "t", to = "bad", on = "two", when = "msg.n * kept == 999_999_937 * 7" }"#,
    );
    let ran = Scratch::with(&text).run("attack s.toml");
    assert_eq!(ran.status, 3, "{}", ran.stdout);
    assert!(ran.stdout.contains("Only some values of `two.n`") && !ran.stdout.contains("No attack"), "{}", ran.stdout);
}

/// The cooling plant, with a clock that makes its states endless.
fn endless(name: &str) -> String {
    let clock = r#"agents.clock = { vars = { ticks = 0 }, fsm = { initial = "s", idle = ["s"], transitions = [{ from = "s", to = "s", after = "1s", when = "ticks >= 0", do = ["ticks = ticks + 1"] }] } }"#;
    shipped(name).replace("[run]", &format!("{}\n[run]", clock.replace("agents.clock = ", "[agents]\nclock = ")))
}

#[test]
fn past_its_limit_the_search_goes_on_at_random_and_says_so() {
    let scratch = Scratch::with(&endless("cooling-plant"));
    let report = scratch.json("attack s.toml --max-memory 4MB");
    assert_eq!((sizes(&report), &report["complete"]), (vec![(3, false)], &json!(false)));
    assert!(report["incomplete"][0].as_str().unwrap().contains("`clock.ticks` keeps growing"), "{report}");
    assert_eq!(report["attacks"][0]["shortest"], false);

    let ran = scratch.run("attack s.toml --max-memory 4MB --budget 1");
    assert!(
        ran.status == 3 && ran.stdout.contains("undecided") && !ran.stdout.contains("no attack within"),
        "{}",
        ran.stdout
    );
}

#[test]
fn a_tally_that_nothing_reads_does_not_make_the_search_endless() {
    let report = attack(&endless("cooling-plant").replace(r#"when = "ticks >= 0", "#, ""));
    assert_eq!((sizes(&report), &report["complete"]), (vec![(3, false)], &json!(true)));
}

#[test]
fn a_hijack_lasts_and_a_spoof_does_not() {
    let text = |can: &str| {
        format!(
            r#"agents.a = {{ inputs = {{ x = {{ min = 0, max = 1_000_000_000 }} }}, truth = "x < 10", sequence = [{{ name = "s" }}, {{ name = "t", when = "x == 77" }}, {{ name = "bad", when = "x == 99" }}] }}
properties.safe = {{ never = "a in bad" }}
intruder = {{ budget = 2, sensors = [{{ agent = "a", inputs = ["x"], can = ["{can}"] }}] }}"#
        )
    };
    assert_eq!(summary(&attack(&text("spoof"))), json!([["safe", ["spoof", "spoof"], false]]));
    assert_eq!(summary(&attack(&text("hijack"))), json!([["safe", ["hijack"], false]]));
}

#[test]
fn what_is_true_of_the_inputs_holds_in_runs_and_in_nominal_tests() {
    let scratch = Scratch::new();
    let sweep = scratch.json("run scenarios/hot-room-spoofed.toml --simulate --runs 300");
    assert_eq!(sweep["verdicts"]["abnormal"], 0, "{sweep}");
    let report = scratch.json("test scenarios/hot-room-spoofed-repaired.toml");
    let suspects = |run: &&serde_json::Value| list(&run["applied"]).contains(&json!("suspect"));
    assert!(list(&report["runs"]).iter().filter(suspects).map(|run| &run["kind"]).all(|kind| kind == "disrupted"));
    assert!(list(&report["runs"]).iter().any(|run| suspects(&run)));
}

/// Every state that a simulation enters must be found by the search, whose run must then be one that a container can make.
#[test]
fn the_search_follows_protocols_scripts_the_directory_and_supervision() {
    let manual = ["systems", "protocols", "behaviours"]
        .map(|page| std::fs::read_to_string(root().join(format!("docs/{page}.md"))).unwrap());
    let examples = manual
        .iter()
        .flat_map(|page| page.split("```").filter_map(|block| block.strip_prefix("toml\n# ")?.split_once('\n')));
    let mut reached = 0;
    for text in examples.map(|(_, text)| text.to_owned()).chain([shipped("contract-net")]) {
        let plain = Scenario::parse("s.toml", &text).build().unwrap();
        let (mut scenario, schema) = (Scenario::parse("s.toml", &text), plain.schema());
        for (agent, state) in schema.agent_ids().flat_map(|agent| {
            schema.outline(agent).states.iter().map(move |state| (schema.agent_name(agent), &state.name))
        }) {
            scenario = scenario.property(&format!("{agent} {state}"), Property::never(format!("{agent} in '{state}'")));
        }
        let bounds = defeater::Bounds { states: 100_000, ..Default::default() };
        let report = defeater::AttackReport::new(scenario.build().unwrap(), None, &bounds).unwrap();
        let found: Vec<_> = report.attacks().map(|attack| attack.property).collect();
        for seed in (0..10).filter(|_| report.is_complete()) {
            let run = Runner::new(report.program()).seed(seed).until(Duration::from_secs(600)).simulate().unwrap();
            assert!(run.violated().iter().all(|name| found.iter().any(|known| known == name)), "{run}\n{found:?}");
            reached += run.violated().len();
        }
    }
    assert!(reached > 300, "{reached}");
}

#[test]
fn an_attack_replays_on_the_live_runtime() {
    let scratch = Scratch::new();
    scratch.run("attack scenarios/water-tank.toml --set TICK=10ms --set SILENCE=15ms --save saved");
    let live = scratch
        .json("run scenarios/water-tank.toml --replay saved/never_overflows-undetected.trace --trace live.trace");
    assert_eq!([&live["simulated"], &live["cause"], &live["alarm"]], [&json!(false), &json!("violated"), &json!(null)]);
    assert_eq!([&live["agents"]["tank"]["beliefs"]["level"], &live["agents"]["screen"]["beliefs"]["level"]], [110, 80]);
    assert!(live["seconds"].as_f64().unwrap() >= 0.06);
    assert_eq!(
        scratch.run("facts live.trace").stdout,
        scratch.run("facts saved/never_overflows-undetected.trace").stdout
    );
}

#[test]
fn a_replay_against_a_changed_scenario_is_refused_with_the_cause() {
    let (text, scratch) = (shipped("cooling-plant"), Scratch::with(&shipped("cooling-plant")));
    scratch.run("attack s.toml --save saved");
    let replay = |text: &str| {
        scratch.write("s.toml", text);
        scratch.run("run s.toml --simulate --replay saved/never_overheats.trace")
    };
    assert_eq!(replay(&format!("\u{feff}# A comment.\n{}", text.replace('\n', "\r\n"))).status, 1);
    let changed = replay(&text.replace("msg.temp >= 80", "msg.temp >= 70"));
    assert!(
        changed.status == 2
            && changed.stderr.contains(r#"start_cooling.when` was "msg.temp >= 80", and is "msg.temp >= 70""#),
        "{}",
        changed.stderr
    );
}

fn bank(opening: i64) -> Scenario {
    let shop = Sequence::new("new").then(Transition::new("sent").act("send order(amount = paid) to bank"));
    let bank = Sequence::new("open").then(
        Transition::new("ruined").on("order").when(defeater::rust(["msg.amount"], |amount: i64| amount % 97 == 96)),
    );
    Scenario::new("bank")
        .message("order", [("amount", Type::whole(0, 1000))])
        .agent(Agent::new("shop").var("paid", opening).behaviour(shop))
        .agent(Agent::new("bank").behaviour(bank))
        .property("solvent", Property::never("bank in ruined"))
        .intruder(Intruder::new(1).link("shop", "bank", &[Operation::Tamper]))
}

#[test]
fn a_system_built_in_rust_is_attacked_and_replayed_too() {
    let (report, scratch) = (defeater::attack(bank(5)), Scratch::new());
    assert_eq!(
        (report.is_complete(), report.defences()),
        (true, vec!["signing on shop → bank (stops tamper)".to_owned()])
    );
    let trace = &report.save(scratch.path("saved")).unwrap()[0];
    assert_eq!(Runner::new(report.program()).replay(trace).unwrap().simulate().unwrap().violated(), ["solvent"]);
    let error = Runner::new(&bank(6).build().unwrap()).replay(trace).map(drop).unwrap_err().to_string();
    assert!(error.contains("shop sets paid = 5, but now shop sets paid = 6"), "{error}");
}

#[test]
fn an_accepted_attack_passes_until_a_shorter_one_comes() {
    let scratch = Scratch::with(&shipped("cooling-plant"));
    assert_eq!([scratch.run("attack s.toml").status, scratch.run("attack s.toml --accept").status], [1, 0]);
    scratch.run("test s.toml --accept");
    assert_eq!([scratch.run("attack s.toml").status, scratch.run("test s.toml").status], [0, 0]);
    scratch.write("s.toml", shipped("cooling-plant").replace("temp > 100", "temp > 90"));
    assert_eq!(scratch.run("attack s.toml").status, 1);
}

#[test]
fn an_agent_in_a_file_can_be_the_intruder() {
    let mallory = r#"[agents.mallory.fsm]
initial = "s"
idle = ["s"]
transitions = [{ from = "s", on = "reading", do = ["forward(temp = min(msg.temp, 70))"] }]
[properties]"#;
    let text = shipped("cooling-plant")
        .replace("[properties]", mallory)
        .replace(r#"can = ["drop", "tamper", "replay"]"#, r#"through = "mallory""#);
    assert_eq!(summary(&attack(&text)), json!([["never_overheats", [], false]]));
    let scratch = Scratch::with(&text);
    assert_eq!(
        scratch.json("run s.toml --simulate --trace t.trace")["properties"][0],
        json!({ "name": "never_overheats", "result": "violated", "seconds": 5.0 })
    );
    assert!(
        scratch
            .run("query t.trace scenarios/tampering.lp")
            .stdout
            .contains(r#"tampered("plant","controller","reading","temp",80,70)."#)
    );
}

#[test]
fn a_closure_can_be_the_intruder() {
    let program = Scenario::load(root().join("scenarios/water-tank.toml"))
        .set("TICK", "5ms")
        .set("SILENCE", "1m")
        .build()
        .unwrap();
    let runner = || {
        Runner::new(&program).until(Duration::from_millis(50)).intruder(|message| {
            if let ("reading", Some(&Value::Whole(level))) = (message.kind(), message.field("level")) {
                assert!(message.tamper("level", 55).is_err() && message.tamper("levle", 50).is_err());
                message.tamper("level", level / 20 * 10).unwrap();
            }
        })
    };
    let live = tokio::runtime::Runtime::new().unwrap().block_on(runner().live());
    for run in [runner().simulate().unwrap(), live.unwrap()] {
        assert_eq!((run.verdict(), run.violated(), run.alarm()), (Verdict::Disrupted, vec!["never_overflows"], None));
    }
}

#[test]
fn bad_links_operations_and_sensors_are_refused() {
    let (plant, room) = (shipped("cooling-plant"), shipped("hot-room-spoofed"));
    for (text, cause) in [
        (plant.replace(r#"to = "controller", can"#, r#"to = "controler", can"#), "did you mean `controller`?"),
        (plant.replace(r#""tamper""#, r#""tampr""#), "unknown operation `tampr`"),
        (plant.replace(r#"to = "controller", can"#, r#"to = "plant", can"#), "one agent at both ends"),
        (plant.replace("budget = 4", ""), "`budget` is missing"),
        (plant.replace("cooled = msg.active", "forward"), "no link goes through it"),
        (plant.replace("never =", "eventually ="), "there is nothing to attack"),
        (room.replace(r#"inputs = ["cold"]"#, r#"inputs = ["clod"]"#), "did you mean `cold`?"),
        (room.replace("not (cold and alert)", "cold and not cold"), "no values of the inputs"),
        (shipped("alternating-bit").replace("LOSS = 0.1", "LOSS = 10"), "10 is not a rate"),
    ] {
        let ran = Scratch::with(&text).run("attack s.toml");
        assert!(
            ran.status == 2 && ran.stderr.contains(cause) && ran.stderr.contains("s.toml"),
            "{cause}: {}",
            ran.stderr
        );
    }
}

#[test]
fn a_lie_makes_an_agent_that_waits_on_it_decide_again() {
    let report = attack(
        r#"
        agents.gate.inputs = { open = "bool" }
        agents.gate.fsm = { initial = "shut", idle = ["shut"], final = ["wide"], transitions = [{ from = "shut", to = "wide", when = "open" }] }
        agents.sky.sequence = [{ name = "day" }, { name = "night", after = "5s" }]
        run.script = [{ at = "0s", to = "gate", tell = { open = false } }]
        properties.safe = { never = "gate in wide", after = "sky in night and gate in shut" }
        intruder = { budget = 1, sensors = [{ agent = "gate", inputs = ["open"], can = ["spoof"] }] }
        "#,
    );
    assert_eq!(summary(&report), json!([["safe", ["spoof"], false]]));
}

#[test]
fn a_vast_value_that_overflows_a_var_is_an_attack_and_other_tallies_are_named() {
    let scenario = |most: i64| {
        format!(
            r#"
            messages.m = {{ x = {{ min = 0, max = {most} }} }}
            agents.s.sequence = [{{ name = "a" }}, {{ name = "b", do = ["send m(x = 5) to r"] }}]
            agents.r.vars = {{ sum = 0 }}
            agents.r.fsm = {{ initial = "w", idle = ["w"], final = ["bad"], transitions = [
              {{ from = "w", on = "m", do = ["sum = msg.x + 10"] }}, {{ from = "w", to = "bad", upon = "failed" }}] }}
            properties.safe = {{ never = "r in bad" }}
            intruder = {{ budget = 1, links = [{{ from = "s", to = "r", can = ["tamper"] }}] }}
            "#
        )
    };
    assert_eq!(sizes(&attack(&scenario(i64::MAX))), [(1, false)]);
    assert!(list(&attack(&scenario(100))["assumptions"]).contains(&json!("adding never overflows r.sum")));
}

#[test]
fn a_link_that_carries_nothing_and_a_property_that_is_spared_are_warned_of() {
    let text = r#"
        messages.go = {}
        agents.s.sequence = [{ name = "a" }, { name = "b", do = ["send go to r"] }]
        agents.r.sequence = [{ name = "shut" }, { name = "open", on = "go" }]
        properties = { asked = { precedes = ["s in b", "r in open"] }, early = { never = "r in open and s in a" } }
        intruder = { budget = 1, links = [{ from = "r", to = "s", can = ["forge", "drop"] }] }
        "#;
    let report = attack(text);
    let [link, spared] = list(&report["warnings"]) else { panic!("{report}") };
    assert!(link.to_string().contains("r → s") && spared.to_string().contains("not asked"), "{report}");
    assert_eq!(Scratch::with(text).json("attack s.toml --property early")["warnings"], json!([link]));
}

#[test]
fn a_delay_can_outlast_a_deadline_though_no_timer_runs() {
    let system = r#"
        messages.go = {}
        agents.s.sequence = [{ name = "a" }, { name = "b", do = ["send go to r"] }]
        agents.r.sequence = [{ name = "shut" }, { name = "open", on = "go" }]
        properties.soon.never = "time > 3s and r in shut"
        properties.between.never = "occurred(r.go) and time > 1s and time < 2s"
        properties.prompt = { leads_to = ["s in b", "r in open"], within = "1s" }
        properties.at_last.eventually = "r in open"
        "#;
    let links = r#"links = [{ from = "s", to = "r", can = ["delay"] }]"#;
    assert_eq!(sizes(&attack(&format!("{system}intruder = {{ budget = 1, {links} }}"))), [(1, false); 2]);
    let report = Scratch::with(&format!("{system}network = {{ faults = 1, {links} }}")).json("verify s.toml");
    let results = Vec::from_iter(list(&report["properties"]).iter().map(|property| &property["result"]));
    assert_eq!(results, ["violated", "violated", "violated", "holds"]);
}
