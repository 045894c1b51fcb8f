//! What agents do when they run together, live and simulated.

use serde_json::json;

use crate::support::{Scratch, agent, simulate};

#[test]
fn ping_pong_passes_two_messages_a_round_live_and_simulated() {
    for mode in ["", "--simulate"] {
        let run = Scratch::new().json(&format!("run scenarios/ping-pong.toml --set ROUNDS=70000 {mode}"));
        assert_eq!(
            json!([run["verdict"], run["messages"], run["transitions"], run["agents"]["client"]["state"]]),
            json!(["stable", 140_000, 140_001, "done"])
        );
    }
}

#[test]
fn the_cooling_plant_ends_the_same_live_and_simulated() {
    let scratch = Scratch::new();
    scratch.write(
        "fast.toml",
        scratch.read("scenarios/cooling-plant.toml").replace("\"1s\"", "\"1ms\"").replace("\"30s\"", "\"1ms\""),
    );
    let [live, simulated] = ["", "--simulate"].map(|mode| scratch.json(&format!("run fast.toml {mode}")));
    assert_eq!((&live["verdict"], &live["ending"]), (&simulated["verdict"], &simulated["ending"]));

    let whole = scratch.json("run scenarios/cooling-plant.toml --simulate");
    assert_eq!(
        json!([whole["verdict"], whole["seconds"], whole["agents"]["plant"]["beliefs"]]),
        json!(["stable", 30.0, {"temp": 80, "cooled": true}])
    );
}

#[test]
fn live_timers_fire_and_restart() {
    let transitions = [
        r#"from = "s", to = "s", after = "1ms", when = "n < 20", do = ["n = n + 1"]"#,
        r#"from = "s", to = "done", after = "1ms", when = "n >= 20""#,
    ];
    let run = Scratch::with(&agent("vars = { n = 0 }", r#"final = ["done"]"#, &transitions)).json("run s.toml");
    assert_eq!(json!([run["verdict"], run["agents"]["a"]["beliefs"]["n"]]), json!(["stable", 20]));
}

#[test]
fn a_self_loop_leaves_and_enters_but_a_transition_with_no_target_stays() {
    let scenario = |to: &str| {
        let tick = format!(r#"from = "s", {to} after = "1s", do = ["n = n + 1"]"#);
        format!(
            "run.until = \"10s\"\n{}",
            agent(
                "vars = { n = 0 }",
                "idle = [\"s\"]\nfinal = [\"done\"]",
                &[&tick, r#"from = "s", to = "done", after = "2500ms""#]
            )
        )
    };
    assert_eq!(
        simulate(&scenario(r#"to = "s","#))["agents"]["a"],
        json!({"state": "s", "states": ["s"], "beliefs": {"n": 10}, "verdict": "stable", "cause": null, "failure": null, "cycle": []})
    );
    let stays = simulate(&scenario(""));
    assert_eq!(
        json!([stays["agents"]["a"]["state"], stays["agents"]["a"]["beliefs"]["n"], stays["seconds"]]),
        json!(["done", 1, 2.5])
    );
}

#[test]
fn arithmetic_is_exact_and_rounds_down() {
    let actions = r#"from = "s", to = "done", do = ["q = -7 / 2", "r = -7 % 2", "m = 7 % -2", "d = 0.1 + 0.2", "same = d == 0.3", "third = 1.0 / 3"]"#;
    let run = simulate(&agent(
        "vars = { q = 0, r = 0, m = 0, d = 0.0, same = false, third = 0.0 }",
        r#"final = ["done"]"#,
        &[actions],
    ));
    assert_eq!(
        run["agents"]["a"]["beliefs"],
        json!({"q": -4, "r": 1, "m": -1, "d": 0.3, "same": true, "third": 0.333333333})
    );
}

#[test]
fn a_transition_that_fails_does_none_of_its_actions() {
    for failing in ["n = 10", "n = 1 / (n - n)", "big = big * big"] {
        let actions = format!(r#"from = "s", to = "done", do = ["n = 5", "send hello to a", "{failing}"]"#);
        let beliefs = "vars = { big = 9_000_000_000, n = { type = { min = 0, max = 9 }, init = 1 } }";
        let run = simulate(&format!("messages.hello = {{}}\n{}", agent(beliefs, r#"final = ["done"]"#, &[&actions])));
        let a = &run["agents"]["a"];
        assert_eq!(
            json!([run["cause"], a["state"], a["beliefs"]["n"], run["undelivered"]]),
            json!(["failed", "s", 1, 0]),
            "{failing}"
        );
    }
}

const TALKERS: &str = r#"
    messages = { first = {}, second = {}, other = {} }
    [agents.talker]
    sequence = [{ name = "new" }, { name = "said", do = ["send other to listener", "send second to listener", "send first to listener", "send second to listener"] }]
    [agents.listener.fsm]
    initial = "deaf"
    final = ["got_first", "got_second"]
    transitions = [
      { from = "deaf", to = "listening", after = "1ms" },
      { from = "listening", to = "got_first", on = "first" },
      { from = "listening", to = "got_second", on = "second" },
    ]
"#;

#[test]
fn a_state_takes_the_oldest_message_that_it_listens_for_and_the_rest_are_accounted_for() {
    let scratch = Scratch::with(TALKERS);
    for options in ["", "--simulate --seed 1", "--simulate --seed 2", "--simulate --seed 3", "--simulate --seed 4"] {
        let run = scratch.json(&format!("run s.toml {options}"));
        assert_eq!(
            json!([run["agents"]["listener"]["state"], run["messages"], run["undelivered"]]),
            json!(["got_second", 1, 3])
        );
    }
}

#[test]
fn a_sender_that_outruns_its_receiver_is_slowed_and_loses_nothing() {
    let scratch = Scratch::with(
        r#"
        messages.item = {}
        [agents.source]
        vars = { n = 0 }
        fsm = { initial = "s", idle = ["s"], transitions = [
          { from = "s", to = "s", when = "n < 30_000", do = ["n = n + 1", "send item to sink", "send item to sink", "send item to sink", "send item to sink"] },
        ] }
        [agents.sink]
        fsm = { initial = "waiting", idle = ["waiting"], transitions = [{ from = "waiting", to = "working", on = "item" }, { from = "working", to = "waiting" }] }
        "#,
    );
    for mode in ["", "--simulate"] {
        let run = scratch.json(&format!("run s.toml {mode}"));
        assert_eq!(json!([run["messages"], run["undelivered"]]), json!([120_000, 0]));
    }
}

#[test]
fn a_seed_decides_the_order_of_events_and_gives_the_same_trace_each_time() {
    let sender = |name: &str| {
        format!(
            "agents.{name}.sequence = [{{ name = \"new\" }}, {{ name = \"said\", do = [\"send claim(by = '{name}') to judge\"] }}]\n"
        )
    };
    let judge = r#"agents.judge = { vars = { winner = "" }, sequence = [{ name = "open" }, { name = "shut", on = "claim", do = ["winner = msg.by"] }] }"#;
    let scratch =
        Scratch::with(&format!("messages.claim = {{ by = \"text\" }}\n{}{}{judge}", sender("ann"), sender("bob")));
    let winner = |seed| {
        scratch.json(&format!("run s.toml --simulate --seed {seed}"))["agents"]["judge"]["beliefs"]["winner"]
            .to_string()
    };
    assert_eq!((0..12).map(winner).collect::<std::collections::BTreeSet<_>>().len(), 2);

    let [one, other] = ["one", "other"].map(|name| {
        scratch.run(&format!("run s.toml --simulate --seed 5 --trace {name}.trace"));
        std::fs::read(scratch.path(&format!("{name}.trace"))).unwrap()
    });
    assert_eq!(one, other);
}

#[test]
fn the_world_never_contradicts_a_fact_even_after_it_is_forgotten() {
    let transitions = [
        r#"from = "s", to = "again", do = ["first = f", "forget f"]"#,
        r#"from = "again", to = "done", when = "f == first""#,
    ];
    let scratch = Scratch::with(&agent(
        "facts = { f = { min = 0, max = 1_000_000 } }\nvars = { first = 0 }",
        r#"final = ["done"]"#,
        &transitions,
    ));
    assert_eq!(scratch.json("run s.toml --seed 9")["agents"], scratch.json("run s.toml --seed 9 --simulate")["agents"]);
    assert_eq!(scratch.json("run s.toml --seed 9")["verdict"], "stable");
}

#[test]
fn limits_and_livelocks_are_unknown_and_exit_3() {
    let scratch = Scratch::with(&agent(
        "vars = { laps = 0 }",
        r#"idle = ["s"]"#,
        &[r#"from = "s", to = "s", do = ["laps = laps + 1"]"#],
    ));
    for (options, ending) in
        [("--simulate", "livelock"), ("--max-steps 50", "step_limit"), ("--simulate --max-steps 50", "step_limit")]
    {
        let ran = scratch.run(&format!("run s.toml {options} --json"));
        assert_eq!((ran.status, json!([ran.json()["cause"], ran.json()["ending"]])), (3, json!(["budget", ending])));
    }
}

#[test]
fn an_agent_that_waits_for_a_message_nobody_sends_is_stuck() {
    let ran = Scratch::with(&format!(
        "messages.go = {{}}\n{}",
        agent("", r#"final = ["done"]"#, &[r#"from = "s", to = "done", on = "go""#])
    ))
    .run("run s.toml --json");
    assert_eq!((ran.status, &ran.json()["cause"]), (1, &json!("stuck")));
}
