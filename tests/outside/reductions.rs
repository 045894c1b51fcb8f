//! What the searches may leave out or merge, and the runs that they must not miss.

use serde_json::{Value, json};

use crate::support::{Scratch, agent, list};

/// What `verify` says of the property `p` alone, once a search with no reductions has been seen to agree.
fn decide(text: &str, property: &str) -> Value {
    let scratch = Scratch::with(&format!("properties.p = {{ {property} }}\n{text}"));
    let [reduced, whole] = ["", "--no-slicing --no-symmetry"].map(|options| {
        let report = scratch.json(&format!("verify s.toml --property p {options}"));
        assert!(report["properties"].is_array(), "{report}");
        report["properties"][0].clone()
    });
    assert_eq!(reduced["result"], whole["result"], "{property}\n{text}");
    reduced
}

fn result(text: &str, property: &str) -> Value {
    decide(text, property)["result"].clone()
}

/// The names of the flaws that `verify` has found.
fn flaws(report: &Value) -> Vec<&str> {
    list(&report["checks"]["flaws"]).iter().map(|flaw| flaw["name"].as_str().unwrap()).collect()
}

/// How many operations each attack takes, after a search that was complete.
fn attacks(text: &str, budget: u32) -> Vec<usize> {
    let report = Scratch::with(text).json(&format!("attack s.toml --budget {budget}"));
    assert_eq!(report["complete"], true, "{report}");
    list(&report["attacks"]).iter().map(|attack| list(&attack["operations"]).len()).collect()
}

#[test]
fn rules_that_only_set_raise_or_log_what_nothing_watches_are_cut_with_their_events() {
    let text = r#"
        events = { smoke = {}, knock = {} }
        [agents.a]
        vars = { visited = false }
        events = { fire = {}, guest = {} }
        rules = [
          { name = "notice", on = "smoke", do = ["raise fire"] },
          { name = "open", on = "knock", do = ["raise guest"] },
          { name = "note", on = "guest", do = ["visited = true"] },
          { name = "greet", on = "guest", do = ["log 'hello'"] },
        ]
    "#;
    let found = decide(text, "never = 'occurred(a.fire)'");
    assert_eq!(found["result"], "violated");
    assert_eq!(
        [&found["cut"]["events"], &found["cut"]["rules"]],
        [&json!(["knock"]), &json!(["open", "note", "greet"])]
    );
}

#[test]
fn a_var_that_only_a_cut_rule_reads_is_left_out() {
    let text = r#"
        events.go = {}
        [agents.a]
        vars = { done = false, armed = true, rang = false }
        rules = [
          { name = "finish", on = "go", do = ["done = true"] },
          { name = "ring", on = "go", when = "armed", do = ["rang = true"] },
        ]
    "#;
    let found = decide(text, "possible = 'a.done'");
    assert_eq!([&found["result"], &found["cut"]["vars"]], [&json!("holds"), &json!(["a.armed", "a.rang"])]);
}

#[test]
fn an_event_stays_if_the_cycle_that_it_opens_lets_a_production_rule_fire_again() {
    let text = r#"
        events.knock = {}
        [agents.a]
        vars = { cycles = 0 }
        rules = [{ name = "count", when = "cycles < 9", do = ["cycles = cycles + 1"] }, { name = "greet", on = "knock", do = ["log 'hello'"] }]
    "#;
    assert_eq!(
        ["never = 'a.cycles == 2'", "never = 'a.cycles == 3'"].map(|it| result(text, it)),
        ["violated", "holds"]
    );
}

#[test]
fn a_rule_or_event_that_can_fail_or_cascade_for_ever_stays() {
    let finishes_beside = |events: &str, rules: &str| {
        let text = format!(
            r#"
            events = {{ go = {{}}, knock = {{}}, ring = {{}} }}
            [agents.a]
            vars = {{ done = false, zero = 0, small = {{ type = {{ min = 0, max = 1 }}, init = 1 }} }}
            events = {{ {events} }}
            rules = [{{ name = "finish", on = "go", do = ["done = true"] }}, {rules}]
            "#
        );
        result(&text, "eventually = 'a.done'")
    };
    assert_eq!(finishes_beside("", "{ name = 'r', on = 'knock', do = ['small = 0'] }"), "holds");
    for (events, rules) in [
        ("", "{ name = 'r', on = 'knock', do = ['small = small + 1'] }"),
        ("", "{ name = 'r', on = 'knock', when = '1 / zero > 0', do = ['small = 0'] }"),
        (
            "both = { sequence = ['knock', 'ring'], when = '1 / zero > 0' }",
            "{ name = 'r', on = 'both', do = ['small = 0'] }",
        ),
        (
            "echo = {}",
            "{ name = 'r', on = 'knock', do = ['raise echo'] }, { name = 'again', on = 'echo', do = ['raise echo'] }",
        ),
    ] {
        assert_eq!(finishes_beside(events, rules), "violated", "{rules}");
    }
}

#[test]
fn a_bystander_is_cut_from_a_property_but_not_from_the_checks() {
    let report = Scratch::with(
        r#"
        messages.go = {}
        agents.a.sequence = [{ name = "s" }, { name = "end", after = "2s" }]
        agents.b.sequence = [{ name = "s" }, { name = "waiting", after = "1s" }, { name = "end", on = "go" }]
        properties.p = { never = "a in end" }
        "#,
    )
    .json("verify s.toml");
    let found = &report["properties"][0];
    assert_eq!([&found["result"], &found["cut"]["agents"]], [&json!("violated"), &json!(["b"])]);
    assert_eq!(flaws(&report), ["deadlock: b in waiting"]);
}

#[test]
fn an_agent_stays_if_it_starts_another_is_in_the_directory_or_sits_on_a_link() {
    let starts = r#"
        agents.a = { dormant = true, sequence = [{ name = "s" }, { name = "end" }] }
        agents.boss.sequence = [{ name = "s" }, { name = "end", do = ["start a"] }]
    "#;
    let registers = r#"
        services.printer = {}
        agents.a.sequence = [
          { name = "s" },
          { name = "asked", after = "1s", do = ["search printer"] },
          { name = "end", on = "printer.found", when = "count(msg.providers) == 1" },
        ]
        agents.b.sequence = [{ name = "s" }, { name = "listed", do = ["register printer"] }, { name = "end", after = "2s" }]
    "#;
    let forwards = r#"
        messages.reading = { level = { min = 0, max = 9 } }
        agents.a.sequence = [{ name = "s" }, { name = "end", on = "reading", when = "msg.level == 4" }]
        agents.sensor.sequence = [{ name = "s" }, { name = "sent", do = ["send reading(level = 8) to a"] }]
        agents.mallory.cyclic = { on = "reading", do = ["forward(level = msg.level / 2)"] }
        intruder.links = [{ from = "sensor", to = "a", through = "mallory" }]
    "#;
    assert_eq!([starts, registers, forwards].map(|text| result(text, "never = 'a in end'")), ["violated"; 3]);
}

#[test]
fn a_bystander_stays_if_it_makes_an_instant_at_which_an_event_or_a_held_message_can_come() {
    let event = r#"
        events.go = {}
        messages.note = {}
        agents.a.sequence = [{ name = "s" }, { name = "end", on = "go" }]
    "#;
    let held = r#"
        messages.go = {}
        network = { faults = 1, links = [{ from = "b", to = "a", can = ["delay"] }] }
        agents.a.sequence = [{ name = "s" }, { name = "end", on = "go" }]
        agents.b.sequence = [{ name = "s" }, { name = "sent", do = ["send go to a"] }]
    "#;
    let idler = "agents.c.sequence = [{ name = 's' }, { name = 'end' }]";
    let timer = "agents.c.sequence = [{ name = 's' }, { name = 'end', after = '2s' }]";
    let slow_link = r#"
        network.links = [{ from = "c", to = "d", latency = "2s" }]
        agents.c.sequence = [{ name = "s" }, { name = "sent", do = ["send note to d"] }]
        agents.d.sequence = [{ name = "s" }, { name = "end", on = "note" }]
    "#;
    let in_between = "never = 'occurred(a.go) and time > 1s and time < 3s'";
    for (own, bystander) in [(event, timer), (held, timer), (event, slow_link)] {
        assert_eq!(result(&format!("{own}{bystander}"), in_between), "violated", "{own}{bystander}");
    }
    assert_eq!(decide(&format!("{held}{idler}"), in_between)["cut"]["agents"], json!(["c"]));
}

#[test]
fn a_bystander_that_holds_the_clock_stays_if_a_property_waits_for_time_to_pass() {
    let beside_a_spinner = |trigger: &str, rest: &str, property: &str| {
        let text = format!(
            r#"
            agents.a.sequence = [{{ name = "s" }}, {{ name = "end" {trigger} }}]
            agents.spinner.fsm = {{ initial = "s", transitions = [{{ from = "s", to = "s" }}] }}
            {rest}
            "#
        );
        let found = decide(&text, property);
        json!([found["result"], found["cut"]["agents"]])
    };
    let (ends, cut, kept) = ("eventually = 'a in end'", json!(["holds", ["spinner"]]), json!(["violated", []]));
    let script = "messages.go = {}\nrun.script = [{ at = '1s', to = 'a', send = 'go' }]";
    let slow_link = r#"
        messages.go = {}
        network.links = [{ from = "b", to = "a", latency = "1s" }]
        agents.b.sequence = [{ name = "s" }, { name = "sent", do = ["send go to a"] }]
    "#;
    for rest in [script, slow_link, "events.go = {}"] {
        assert_eq!(beside_a_spinner(", on = 'go'", rest, ends), kept, "{rest}");
    }
    assert_eq!(beside_a_spinner("", "", "eventually = 'a in end and time > 1s'"), kept);
    assert_eq!(beside_a_spinner("", "", ends), cut);
    assert_eq!(beside_a_spinner(", after = '1s'", "", "never = 'a in end and time < 1s'"), cut);
}

#[test]
fn members_of_a_family_are_counted_rather_than_named() {
    // Each of four members has its note unsent, in the mailbox or read: 3⁴ ways by name, and 15 by number.
    let text = r#"
        messages.note = {}
        agents.member = { copies = 4, sequence = [{ name = "s" }, { name = "sent", do = ["send note to desk"] }] }
        agents.desk.cyclic = { on = "note", do = ["log 'read'"] }
        properties.p = { eventually = "all(member in sent)" }
    "#;
    let scratch = Scratch::with(text);
    let checks = |options: &str| scratch.json(&format!("verify s.toml {options}"))["checks"].clone();
    assert_eq!(["", "--no-symmetry"].map(|options| checks(options)["states"].clone()), [15, 81]);
    let proved = &scratch.json("verify s.toml")["properties"][0];
    assert_eq!([&proved["result"], &proved["cut"]["symmetry"]], [&json!("holds"), &json!(["member"])]);
    let status = |most: u32| scratch.run(&format!("verify s.toml --max-states {most}")).status;
    assert_eq!([status(15), status(14)], [0, 3]);
}

#[test]
fn a_member_keeps_its_own_timer_when_members_are_taken_for_each_other() {
    let text = r#"
        [agents.egg]
        copies = 3
        fsm = { initial = "raw", final = ["soft", "hard"], transitions = [
          { from = "raw", to = "briefly", choice = true },
          { from = "raw", to = "thoroughly", choice = true },
          { from = "briefly", to = "soft", after = "3m" },
          { from = "thoroughly", to = "hard", after = "9m" },
        ] }
    "#;
    for property in [
        "never = 'any(egg in hard) and any(egg in briefly)'",
        "possible = 'count(egg in soft) == 2 and count(egg in hard) == 1'",
        "eventually = 'all(egg in soft or egg in hard)'",
    ] {
        let found = decide(text, property);
        assert_eq!([&found["result"], &found["cut"]["symmetry"]], [&json!("holds"), &json!(["egg"])], "{property}");
    }
}

#[test]
fn late_answers_to_earlier_conversations_never_reach_the_latest() {
    // The third question is asked at 2s, while the answers to the first two are still on their way.
    let text = r#"
        messages = { ask = { round = { min = 1, max = 3 } }, answer = { round = { min = 1, max = 3 } } }
        network.links = [{ from = "server", to = "client", latency = "5s" }]
        agents.server.cyclic = { on = "ask", do = ["reply answer(round = msg.round)"] }
        [agents.client]
        vars = { round = 1, heard = 0 }
        [agents.client.fsm]
        initial = "asking"
        idle = ["asking"]
        transitions = [{ from = "asking", to = "asking", after = "1s", when = "round < 3", do = ["round = round + 1"] }]
        inside.asking.fsm = { conversation = true, initial = "new", idle = ["waiting"], transitions = [
          { from = "new", to = "waiting", do = ["send ask(round = round) to server"] },
          { from = "waiting", on = "answer", do = ["heard = msg.round"] },
        ] }
    "#;
    let properties = ["never = 'client.heard in [1, 2]'", "eventually = 'client.heard == 3'"];
    assert_eq!(properties.map(|it| result(text, it)), ["holds"; 2]);
}

#[test]
fn a_subscriber_that_is_far_behind_still_gets_the_latest_answer() {
    let text = r#"
        services.printer = {}
        [agents.flaky]
        vars.turns = 0
        fsm = { initial = "off", idle = ["on"], transitions = [
          { from = "off", to = "on", after = "1s", do = ["register printer", "turns = turns + 1"] },
          { from = "on", to = "off", after = "1s", when = "turns < 34", do = ["deregister printer"] },
        ] }
        [agents.late]
        sequence = [{ name = "s" }, { name = "on", after = "2m", do = ["register printer"] }, { name = "end", after = "1h" }]
        [agents.clerk]
        sequence = [
          { name = "s" },
          { name = "away", do = ["subscribe printer"] },
          { name = "back", after = "3m" },
          { name = "end", on = "printer.found", when = "count(msg.providers) == 2" },
        ]
    "#;
    assert_eq!(result(text, "eventually = 'clerk in end'"), "holds");
}

#[test]
fn each_entry_of_a_script_comes_at_its_own_time() {
    let text = r#"
        agents.a.inputs.level = { min = 0, max = 9 }
        agents.a.sequence = [{ name = "s" }, { name = "low", when = "level == 1" }, { name = "high", when = "level == 9" }]
        run.script = [{ at = "1s", to = "a", tell = { level = 1 } }, { at = "3s", to = "a", tell = { level = 9 } }]
    "#;
    let properties = ["never = 'a in high and time < 3s'", "always = 'a in high or time <= 3s'"];
    assert_eq!(properties.map(|it| result(text, it)), ["holds"; 2]);
}

#[test]
fn time_goes_on_after_a_last_message_that_nobody_reads() {
    let text = r#"
        messages.note = {}
        network.links = [{ from = "a", to = "b", latency = "2s" }]
        agents.a.sequence = [{ name = "s" }, { name = "sent", after = "1s", do = ["send note to b"] }]
        agents.b.fsm = { initial = "deaf", idle = ["deaf"], transitions = [] }
    "#;
    assert_eq!(result(text, "never = 'a in sent and b in deaf and time > 5s'"), "violated");
}

/// Two printers are listed from the start, for these leases. The clerk looks for them once `go` has come.
fn office(leases: [&str; 2], latency: &str) -> String {
    let [one, other] = leases.map(|lease| {
        format!("{{ initial = 's', idle = ['on'], transitions = [{{ from = 's', to = 'on', do = ['register printer for {lease}'] }}] }}")
    });
    format!(
        r#"
        messages.go = {{}}
        services.printer = {{}}
        network.links = [{{ from = "boss", to = "clerk", latency = {latency} }}]
        agents.one.fsm = {one}
        agents.other.fsm = {other}
        agents.boss.sequence = [{{ name = "s" }}, {{ name = "sent", do = ["send go to clerk"] }}, {{ name = "home", after = "20s" }}]
        agents.clerk.sequence = [
          {{ name = "s" }},
          {{ name = "asked", on = "go", do = ["search printer"] }},
          {{ name = "found_one", on = "printer.found", when = "count(msg.providers) == 1" }},
        ]
        "#
    )
}

#[test]
fn latencies_are_tried_between_the_ends_of_two_leases() {
    assert_eq!(result(&office(["5s", "6s"], "['4s', '8s']"), "never = 'clerk in found_one'"), "violated");
}

#[test]
fn a_lease_that_ends_as_something_else_happens_leaves_a_range_of_latencies_undecided() {
    let never_finds_one = |leases, latency| result(&office(leases, latency), "never = 'clerk in found_one'");
    assert_eq!(never_finds_one(["1s", "2s"], "['4s', '8s']"), "holds");
    assert_eq!(never_finds_one(["2s", "2s"], "'4s'"), "holds");
    // With the other lease, with the arrival of `go`, and with the boss's timer.
    for leases in [["2s", "2s"], ["1s", "4s"], ["20s", "30s"]] {
        assert_eq!(never_finds_one(leases, "['4s', '8s']"), "undecided", "{leases:?}");
    }
}

#[test]
fn a_range_of_latencies_is_tried_in_full_up_to_64_steps() {
    let up_to = |most: &str| {
        let text = format!(
            r#"
            messages.go = {{}}
            network.links = [{{ from = "a", to = "b", latency = ["1s", "{most}"] }}]
            agents.a.sequence = [{{ name = "s" }}, {{ name = "sent", do = ["send go to b"] }}]
            agents.b.sequence = [{{ name = "s" }}, {{ name = "end", on = "go" }}]
            "#
        );
        result(&text, "eventually = 'b in end'")
    };
    assert_eq!([up_to("65s"), up_to("66s")], ["holds", "undecided"]);
}

#[test]
fn events_come_in_any_order_and_as_often_as_the_scenario_says() {
    let text = r#"
        events = { up = {}, down = {} }
        run.occurrences = 2
        agents.a.vars.floor = 0
        agents.a.rules = [{ name = "rise", on = "up", do = ["floor = floor + 1"] }, { name = "sink", on = "down", do = ["floor = floor - 1"] }]
    "#;
    let properties = ["possible = 'a.floor == 2'", "possible = 'a.floor == -2'", "never = 'abs(a.floor) > 2'"];
    assert_eq!(properties.map(|it| result(text, it)), ["holds"; 3]);
}

#[test]
fn messages_that_are_held_back_go_on_in_either_order() {
    let text = r#"
        messages.note = { n = { min = 1, max = 2 } }
        properties = { first = { never = "b.late == 1" }, second = { never = "b.late == 2" } }
        intruder = { budget = 2, links = [{ from = "a", to = "b", can = ["delay"] }] }
        agents.a.sequence = [{ name = "s" }, { name = "sent", do = ["send note(n = 1) to b", "send note(n = 2) to b"] }]
        [agents.b]
        vars.late = 0
        fsm = { initial = "s", final = ["end"], transitions = [
          { from = "s", to = "end", on = "note" },
          { from = "s", to = "overdue", after = "1s" },
          { from = "overdue", to = "end", on = "note", do = ["late = msg.n"] },
        ] }
    "#;
    assert_eq!([attacks(text, 1), attacks(text, 2)], [vec![], vec![2, 2]]);
}

#[test]
fn a_message_can_be_held_past_a_time_limit_and_a_deadlock_is_still_seen() {
    let report = Scratch::with(
        r#"
        messages.go = {}
        properties.prompt = { leads_to = ["a in sent", "b in served"], within = "1s" }
        network = { faults = 1, links = [{ from = "a", to = "b", can = ["delay"] }] }
        agents.a.sequence = [{ name = "s" }, { name = "sent", do = ["send go to b"] }]
        agents.b.sequence = [{ name = "s" }, { name = "served", on = "go" }, { name = "twice", on = "go" }]
        "#,
    )
    .json("verify s.toml");
    assert_eq!(report["properties"][0]["result"], "violated");
    assert_eq!(flaws(&report), ["deadlock: b in served"]);
}

#[test]
fn trying_again_beats_a_lossy_link_but_not_one_that_loses_everything() {
    let with_loss = |loss: &str| {
        let text = format!(
            r#"
            messages.go = {{}}
            network.links = [{{ from = "a", to = "b", loss = {loss} }}]
            agents.a.ticker = {{ every = "1s", do = ["send go to b"] }}
            agents.b.sequence = [{{ name = "s" }}, {{ name = "end", on = "go" }}]
            "#
        );
        result(&text, "eventually = 'b in end'")
    };
    assert_eq!([with_loss("0.9"), with_loss("1.0")], ["holds", "violated"]);
}

#[test]
fn one_message_can_be_replayed_as_often_as_the_budget_allows() {
    let text = r#"
        messages.pay = {}
        properties.p = { never = "bank.paid == 3" }
        intruder = { budget = 2, links = [{ from = "a", to = "bank", can = ["replay"] }] }
        agents.a.sequence = [{ name = "s" }, { name = "sent", do = ["send pay to bank"] }]
        agents.bank = { vars = { paid = 0 }, cyclic = { on = "pay", do = ["paid = paid + 1"] } }
    "#;
    assert_eq!([attacks(text, 1), attacks(text, 2)], [vec![], vec![2]]);
}

#[test]
fn each_spoof_and_each_hijacked_input_costs_an_operation() {
    let text = |can: &str, again: &str| {
        format!(
            r#"
            properties.p = {{ never = "a in open" }}
            intruder = {{ budget = 2, sensors = [{{ agent = "a", inputs = ["key", "card"], can = ["{can}"] }}] }}
            [agents.a]
            inputs = {{ key = "bool", card = "bool" }}
            truth = "not key and not card"
            sequence = [{{ name = "s" }}, {{ name = "ajar", after = "1s", when = "key" }}, {{ name = "open", after = "1s", when = "{again}" }}]
            "#
        )
    };
    assert_eq!(attacks(&text("hijack", "key"), 1), [1]);
    for text in [text("spoof", "key"), text("hijack", "key and card")] {
        assert_eq!([attacks(&text, 1), attacks(&text, 2)], [vec![], vec![2]], "{text}");
    }
}

#[test]
fn an_attack_is_called_shortest_only_if_every_run_with_fewer_operations_was_tried() {
    // The first lie sends a message on a link with too many latencies to try.
    let report = Scratch::with(
        r#"
        messages.note = {}
        properties = { one_lie = { never = "a in ajar" }, two_lies = { never = "a in open" } }
        network.links = [{ from = "a", to = "b", latency = ["1s", "100s"] }]
        intruder = { budget = 2, sensors = [{ agent = "a", inputs = ["key"], can = ["spoof"] }] }
        agents.b.sequence = [{ name = "s" }, { name = "end", on = "note" }]
        [agents.a]
        inputs.key = "bool"
        truth = "not key"
        sequence = [
          { name = "s" },
          { name = "ajar", after = "1s", when = "key", do = ["send note to b"] },
          { name = "open", after = "1s", when = "key" },
        ]
        "#,
    )
    .json("attack s.toml");
    let found: Value = list(&report["attacks"]).iter().map(|it| json!([it["property"], it["shortest"]])).collect();
    assert_eq!(found, json!([["one_lie", true], ["two_lies", false]]));
}

#[test]
fn an_attack_inside_a_scope_counts_once_the_scope_has_ended() {
    let text = r#"
        messages.go = {}
        properties.ended = { never = "b in worried", before = "b in end" }
        properties.endless = { never = "b in worried", before = "b in end and a in s" }
        intruder = { budget = 1, links = [{ from = "a", to = "b", can = ["drop"] }] }
        agents.a.sequence = [{ name = "s" }, { name = "sent", do = ["send go to b"] }]
        agents.b.fsm = { initial = "s", final = ["end"], transitions = [
          { from = "s", to = "end", on = "go" },
          { from = "s", to = "worried", after = "1s" },
          { from = "worried", to = "calm", after = "1s" },
          { from = "calm", to = "end", after = "1s" },
        ] }
    "#;
    assert_eq!(attacks(text, 1), [1]);
}

#[test]
fn nothing_counts_outside_a_scope_and_one_that_never_opens_is_warned_of() {
    let report = Scratch::with(
        r#"
        agents.a.vars.left = 2
        agents.a.sequence = [{ name = "s" }, { name = "one", do = ["left = 1"] }, { name = "none", do = ["left = 0"] }]
        properties.closed = { never = "a in none", before = "2 / a.left == 2" }
        properties.unopened = { never = "a in none", after = "a.left == 3" }
        "#,
    )
    .json("verify s.toml");
    assert_eq!([0, 1].map(|at| report["properties"][at]["result"].clone()), ["holds"; 2]);
    assert_eq!(report["warnings"], json!(["unopened holds only because no run is ever inside its scope"]));
}

#[test]
fn a_way_out_that_is_open_only_now_and_then_may_never_be_taken() {
    let ring = [
        "from = 's', to = 't', choice = true",
        "from = 's', to = 'end', choice = true",
        "from = 't', to = 'u'",
        "from = 'u', to = 's'",
    ];
    let text = agent("", "final = ['end']", &ring) + "[agents.b]\nsequence = [{ name = 's' }, { name = 'end' }]";
    let found = decide(&text, "eventually = 'a in end'");
    assert_eq!([&found["result"], &found["cut"]["agents"]], [&json!("violated"), &json!([])]);
    let [steps, loops_from] = ["steps", "loops_from"].map(|key| found["run"][key].as_u64().unwrap());
    assert_eq!(steps - loops_from, 3);
    // What is owed and paid each time round is not owed for ever.
    let pair = agent("", "", &["from = 's', to = 't'", "from = 't', to = 's'"]);
    assert_eq!(result(&pair, "leads_to = ['a in s', 'a in t']"), "holds");
}

#[test]
fn a_search_with_no_end_stops_once_it_has_its_answer() {
    let scratch = Scratch::with(
        r#"
        properties.p = { never = "a.n == 3" }
        agents.a = { vars = { n = 0 }, ticker = { every = "1s", do = ["n = n + 1"] } }
        "#,
    );
    let found = &scratch.json("verify s.toml --property p --max-states 1000")["properties"][0];
    assert_eq!([&found["result"], &found["incomplete"]], [&json!("violated"), &json!([])]);
    assert!(found["states"].as_u64().unwrap() < 100, "{found}");
}
