//! `verify`

use defeater::{Agent, Answer, Fsm, Property, Scenario, Transition, Type, rust};
use serde_json::{Value, json};

use crate::support::{Scratch, agent, list, shipped};

/// The JSON of `verify`, once each of its runs has been made again from its trace, and walked through by `step`.
fn verify(text: &str, options: &str) -> Value {
    let scratch = Scratch::with(text);
    let report = scratch.json(&format!("verify s.toml --save saved {options}"));
    assert!(report["properties"].is_array(), "{report}");
    for trace in
        std::fs::read_dir(scratch.path("saved")).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap())
    {
        let again = scratch.run(&format!("run s.toml --simulate --replay saved/{trace}"));
        assert_ne!(again.status, 2, "{}", again.stderr);
        let walked = scratch.run(&format!("step s.toml --load saved/{trace}"));
        assert!(walked.stdout.contains("`next` makes them.\n"), "{trace}\n{}{}", walked.stdout, walked.stderr);
    }
    report
}

/// The properties that do not hold, and the flaws.
fn findings(report: &Value) -> Vec<&str> {
    let failed = list(&report["properties"]).iter().filter(|it| it["result"] != "holds");
    failed
        .chain(report["checks"]["flaws"].as_array().into_iter().flatten())
        .map(|it| it["name"].as_str().unwrap())
        .collect()
}

#[test]
fn the_shipped_protocols_are_proved() {
    for name in ["two-phase-commit", "alternating-bit", "cooling-plant", "cooling-plant-hardened", "water-tank"] {
        let report = verify(&shipped(name), "");
        assert_eq!((findings(&report), &report["complete"]), (vec![], &json!(true)), "{name}");
    }
}

#[test]
fn broken_protocols_are_refuted() {
    let (bits, commit) = (shipped("alternating-bit"), shipped("two-phase-commit"));
    let deaf = verify(&bits.replace(r#"when = "msg.bit == bit and item < ITEMS""#, r#"when = "item < ITEMS""#), "");
    assert!(findings(&deaf).contains(&"in_order"), "{deaf}");
    let patient =
        verify(&bits.replace(r#"{ name = "retry", from = "waiting", to = "sending", after = "100ms" },"#, ""), "");
    assert_eq!(findings(&patient), ["ends", "deadlock: source in waiting"]);
    let hasty = verify(&commit.replace("ready + sender == rm", "count(ready) == 1"), "--set N=5");
    assert_eq!((findings(&hasty)[0], &hasty["properties"][0]["cut"]["symmetry"]), ("agreement", &json!(["rm"])));
}

#[test]
fn assembly_planning_meets_its_properties_and_a_planted_fault_does_not() {
    let sound = shipped("assembly-planning");
    let report = verify(&sound, "");
    assert_eq!(
        (list(&report["properties"]).len(), findings(&report), &report["warnings"]),
        (34, vec!["every_order_ends"], &json!([]))
    );
    let accident = r#"{ name = "borrow", on = "shift_change", do = ["raise parts_reserved"] },"#;
    for (old, new, caught) in [
        (
            r#"{ context = "crews", name = "change_shift""#,
            format!(r#"{accident} {{ name = "change_shift""#),
            "parts_before_ready",
        ),
        ("t.family == family and not t.worn))", "t.family == family))".into(), "tool_is_sharp"),
        (r#""good = true", "raise inspection_due""#, r#""raise inspection_due""#.into(), "endless cascade: planner"),
    ] {
        let report = verify(&sound.replace(old, &new), "--start one_part_short");
        assert!(findings(&report).contains(&caught), "{caught}: {:?}", findings(&report));
    }
}

#[test]
fn only_a_fair_loop_refutes_and_one_that_holds_the_clock_is_reported() {
    let goes = |transitions: &[&str]| {
        let text = agent("", r#"final = ["end"]"#, transitions) + "[properties]\nends = { eventually = 'a in end' }";
        findings(&verify(&text, "")).join(", ")
    };
    let (stay, leave) = (r#"from = "s", to = "s", choice = true"#, r#"from = "s", to = "end", choice = true"#);
    assert_eq!(goes(&[stay, leave]), "");
    assert_eq!(goes(&[&format!("{stay}, after = '1s'"), &format!("{leave}, after = '1s'")]), "ends");
    assert_eq!(goes(&[r#"from = "s", to = "s""#, r#"from = "s", to = "end", after = "1s""#]), "ends, livelock");
    let beside = |busy: &str| {
        let text = format!(
            r#"
            agents.a.sequence = [{{ name = "s" }}, {{ name = "end", after = "5s" }}]
            agents.b.fsm = {{ initial = "s", idle = ["s"], transitions = [{{ from = "s", to = "s" {busy} }}] }}
            properties.ends = {{ eventually = "a in end" }}
            "#
        );
        findings(&verify(&text, "")).join(", ")
    };
    assert_eq!([beside(", after = '1s'"), beside("")], ["", "ends, livelock"]);
}

#[test]
fn predicates_speak_of_what_happens_and_when_in_proofs_and_in_runs() {
    let text = r#"
        messages.go = {}
        agents.a.sequence = [{ name = "s" }, { name = "one", after = "2s", do = ["send go to b"] }, { name = "two", after = "2s" }]
        agents.b.sequence = [{ name = "s" }, { name = "gone", on = "go" }]
        [properties]
        soon = { possible = "a in one and time < 3s" }
        too_soon = { possible = "a in one and time < 2s" }
        between_steps = { never = "a in one and time > 3s" }
        after_the_end = { never = "time >= 1m and a in two" }
        caused = { precedes = ["fired(a.one)", "occurred(go)"] }
        momentary = { never = "fired(one) and b in gone" }
        prompt = { leads_to = ["occurred(b.go)", "fired(two)"], within = "2s" }
        late = { leads_to = ["occurred(b.go)", "fired(two)"], within = "1999ms" }
    "#;
    assert_eq!(findings(&verify(text, "")), ["too_soon", "between_steps", "after_the_end", "late"]);
    let run = Scratch::with(text).json("run s.toml --simulate");
    let results: Vec<_> = list(&run["properties"]).iter().map(|it| it["result"].as_str().unwrap()).collect();
    assert_eq!(
        results,
        [
            "witnessed",
            "not witnessed",
            "violated",
            "violated",
            "not violated",
            "not violated",
            "not violated",
            "violated"
        ]
    );
    for (wrong, said) in [
        ("fired(a.on)", "did you mean `one`"),
        ("time + 1s > 2s", "only be compared"),
        ("occurred(a.go)", "unknown event"),
    ] {
        let ran = Scratch::with(&text.replace("time < 3s", wrong)).run("verify s.toml");
        assert!(ran.status == 2 && ran.stderr.contains(said), "{}", ran.stderr);
    }
}

#[test]
fn an_expected_violation_is_accepted_under_every_verb_and_an_unexpected_proof_is_not() {
    let text = |bad: &str| {
        format!(
            "agents.a.sequence = [{{ name = 's' }}, {{ name = 't' }}]\nproperties.p = {{ never = '{bad}', expect = 'violated' }}"
        )
    };
    let statuses = |bad| {
        ["verify", "run", "test", "attack"].map(|verb| Scratch::with(&text(bad)).run(&format!("{verb} s.toml")).status)
    };
    assert_eq!([statuses("a in t"), statuses("false")], [[0, 0, 0, 0], [1, 0, 0, 0]]);
    let scratch = Scratch::with(&shipped("hot-room"));
    assert_eq!(
        ["verify s.toml", "verify s.toml --accept", "verify s.toml"].map(|line| scratch.run(line).status),
        [1, 0, 0]
    );
}

#[test]
fn flaws_are_found_and_what_is_never_used_is_warned_of() {
    let report = verify(
        r#"
        messages = { spam = {}, go = {} }
        properties = { idle = { leads_to = ["a in far", "b in s"] }, shut = { never = "b in s", between = ["a in s", "a in far"] } }
        [agents.a]
        vars.n = { type = { min = 0, max = 1 }, init = 0 }
        fsm = { initial = "s", idle = ["s", "far"], transitions = [
          { name = "count", from = "s", to = "s", after = "1s", do = ["n = n + 1", "send spam to b"] },
          { from = "s", to = "far", on = "go" }] }
        [agents.b]
        fsm = { initial = "s", idle = ["s"], transitions = [] }
        [agents.c]
        inputs.x = { min = 0, max = 1_000_000 }
        vars = { seed = 7, unread = 0 }
        rules = [{ name = "copy", when = "x == 5", do = ["unread = seed"] }, { name = "fix", when = "x < 9", do = ["unread = 8"] }]
        "#,
        "",
    );
    assert_eq!(findings(&report), ["conflict: c, copy and fix", "failure: a in count"]);
    let warnings: Vec<_> =
        list(&report["warnings"]).iter().map(|it| it.as_str().unwrap().split(" (").next().unwrap()).collect();
    assert_eq!(
        warnings,
        [
            "idle holds only because its cause never occurs",
            "shut holds only because its scope never ends",
            "b never makes use of the spam that it is sent",
            "a never enters far",
            "a never fires s_to_far"
        ]
    );
}

#[test]
fn what_grows_without_end_is_undecided_and_named_and_spoils_no_other_property() {
    let scratch = Scratch::with(
        r#"
        messages.m = {}
        properties = { small = { never = "a.n < 0" }, calm = { always = "a.on" }, near = { leads_to = ["a.n == 3", "a.n == 2"], within = "5s" } }
        agents.a = { vars = { n = 0, on = true }, ticker = { every = "1s", do = ["n = n + 1"] } }
        "#,
    );
    for limit in ["--max-states 5000", "--max-memory 4MB"] {
        let report = scratch.json(&format!("verify s.toml {limit}"));
        let results: Vec<_> = list(&report["properties"]).iter().map(|it| &it["result"]).collect();
        assert_eq!(results, ["undecided", "holds", "violated"]);
        assert!(report["properties"][0]["incomplete"][0].as_str().unwrap().contains("`a.n` keeps growing"), "{report}");
    }
    assert_eq!(scratch.run("verify s.toml --property small --max-states 5000").status, 3);
    scratch.write("s.toml", "messages.m = {}\nagents.a.ticker = { every = '1s', do = ['send m to b'] }\nagents.b.fsm = { initial = 's', idle = ['s'], transitions = [] }");
    let ran = scratch.run("verify s.toml --max-memory 4MB");
    assert!(ran.status == 3 && ran.stdout.replace("\n", " ").contains("queue of `m`"), "{}", ran.stdout);
}

#[test]
fn an_agent_built_in_rust_is_verified() {
    let answer = |limit: i64| {
        let vent =
            Transition::new("vent").from("shut").to("open").when(rust(["bar"], move |bar: i64| bar * bar > limit));
        let valve = Agent::new("valve")
            .input("bar", Type::whole(0, 200))
            .behaviour(Fsm::new("shut").idle(["shut"]).finals(["open"]).transition(vent));
        defeater::verify(Scenario::new("boiler").agent(valve).property("tight", Property::never("valve in open")))
            .answer("tight")
    };
    assert_eq!([answer(39_999), answer(40_000)], [Some(Answer::Violated), Some(Answer::Holds)]);
}

#[test]
fn latencies_between_the_durations_of_a_scenario_count() {
    let system = |property: &str, client: &str| {
        format!(
            r#"messages = {{ q = {{}} }}
properties.p = {{ never = "{property}" }}
network.links = [{{ from = "c", to = "s", latency = ["1s", "2s"] }}]
agents.s.cyclic = {{ on = "q" }}
agents.t.waker = {{ after = "3s", do = ["stop c"] }}
[agents.c.fsm]
initial = "a"
idle = ["b", "d", "e"]
transitions = [
  {{ from = "a", to = "b", do = ["send q to s {client}"] }},
  {{ from = "b", to = "d", on = "undelivered q", do = ["send q to s {client}"] }},
  {{ from = "d", to = "e", on = "undelivered q" }},
]"#
        )
    };
    let result = |property, client| verify(&system(property, client), "")["properties"][0]["result"].clone();
    assert_eq!(result("occurred(s.q) and time > 1s and time < 2s", ""), "violated");
    assert_eq!(result("occurred(s.q) and time > 2s", ""), "holds");
    assert_eq!(result("c in e", "by 1s"), "violated");
    assert_eq!(result("c in d", "by 2s"), "undecided");
    assert_eq!(result("c in d", "by 3s"), "holds");
}

#[test]
fn a_failure_that_a_supervisor_takes_is_no_flaw() {
    let worker = r#"agents.w.sequence = [{ name = "a" }, { name = "b", after = "1s", do = ["fail 'boom'"] }]"#;
    let boss = "agents.w.supervisor = 'boss'\nagents.boss.cyclic = { on = 'failed', do = ['stop sender'] }";
    assert_eq!(findings(&verify(worker, "")).len(), 1);
    assert_eq!(findings(&verify(&format!("{worker}\n{boss}"), "")), [""; 0]);
}

#[test]
fn a_predicate_that_cannot_be_worked_out_does_not_hold() {
    let text = "properties.p = { always = '10 / a.n > 1' }
agents.a = { vars = { n = 1 }, waker = { after = '1s', do = ['n = 0'] } }";
    assert_eq!(findings(&verify(text, "")), ["p"]);
}

#[test]
fn a_late_response_is_dated_when_it_became_late() {
    let text = "properties.p = { leads_to = ['a in w', 'a in done'], within = '7s' }
agents.a.sequence = [{ name = 'w' }, { name = 'done', after = '60s' }]";
    assert_eq!(findings(&verify(text, "")), ["p"]);
    for verb in ["verify s.toml", "run s.toml --simulate"] {
        let told = Scratch::with(text).run(verb).stdout;
        assert!(told.lines().any(|line| line.contains(" 7s") && line.contains("violated")), "{told}");
    }
}
