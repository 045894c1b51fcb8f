//! The fine points of a step and of a verdict, each in a scenario of its own.

use serde_json::{Value, json};

use crate::support::{Scratch, agent, facts, findings, list, logs, simulate, test};

/// A script whose entries go to `a`, a second apart.
fn script(entries: &[&str]) -> String {
    let entry = |(at, keys)| format!(r#"{{ at = "{at}s", to = "a", {keys} }}"#);
    format!("run.script = [{}]\n", (1..).zip(entries).map(entry).collect::<Vec<_>>().join(", "))
}

/// The lines of these facts that begin so.
fn beginning<'a>(facts: &'a str, start: &str) -> Vec<&'a str> {
    facts.lines().filter(|line| line.starts_with(start)).collect()
}

#[test]
fn forgetting_a_fact_drops_only_the_assumptions_and_contradictions_that_involve_it() {
    let cause = |forgotten: &str, entries: &[&str]| {
        let forget = format!(r#"from = "t", after = "2500ms", do = ["forget {forgotten}"]"#);
        let beliefs = r#"facts = { safe = "bool", dry = "bool", other = "bool" }"#;
        let machine = agent(beliefs, r#"idle = ["t"]"#, &[r#"from = "s", to = "t", assume = "safe""#, &forget]);
        simulate(&(script(entries) + &machine))["cause"].clone()
    };
    let defeat = ["tell.dry = true", "tell.dry = true", "tell.safe = false"];
    assert_eq!(json!([cause("safe", &defeat), cause("other", &defeat)]), json!([null, "defeated"]));
    let contrary = ["tell.dry = true", "tell.dry = false"];
    assert_eq!(json!([cause("dry", &contrary), cause("other", &contrary)]), json!([null, "contradiction"]));
}

#[test]
fn an_assumption_keeps_the_vars_that_it_was_made_with() {
    let cause = |before: u8, after: u8| {
        let beliefs = format!("facts.safe = \"bool\"\nvars.n = {before}");
        let go = format!(r#"from = "s", to = "t", assume = "safe or n > 0", do = ["n = {after}"]"#);
        simulate(&(script(&["tell.safe = false"]) + &agent(&beliefs, r#"idle = ["t"]"#, &[&go])))["cause"].clone()
    };
    assert_eq!(json!([cause(0, 1), cause(1, 0)]), json!(["defeated", null]));
}

#[test]
fn an_input_that_is_withheld_is_unknown_though_it_was_told_before() {
    let report = test(
        r#"[agents.a]
inputs.open = "bool"
sequence = [{ name = "s" }, { name = "t", when = "open" }, { name = "u", when = "open" }]"#,
    );
    assert!(findings(&report).contains(&"a/t/missing/unknown"), "{:?}", findings(&report));
}

#[test]
fn a_start_captures_the_vars_that_are_known_and_forgets_the_facts_that_were() {
    let beliefs = r#"facts = { told = "bool", untold = "bool" }
vars = { n = 7, peer = { agent = "any" } }
restarts = 1"#;
    let machine = agent(beliefs, "", &[r#"from = "s", after = "2s", do = ["fail 'worn out'"]"#]);
    let facts = facts(&(script(&["tell.told = true"]) + &machine));
    assert_eq!(beginning(&facts, "forgot("), [r#"forgot("a","told",4)."#]);
    assert_eq!(beginning(&facts, r#"holds(belief("a","n",7)"#).len(), 2, "{facts}");
    assert!(!facts.contains(r#"belief("a","peer""#), "{facts}");
}

#[test]
fn a_set_is_captured_by_the_entry_only_when_it_is_made_from_itself() {
    let facts = facts(
        r#"agents.b = { copies = 2, one_shot = {} }
[agents.a]
vars = { s = { set = "b" }, t = { set = "b" } }
one_shot.do = ["s = s + b[0]", "t = s + b[1]"]"#,
    );
    assert_eq!(beginning(&facts, "holds(entry(").len(), 1, "{facts}");
    assert!(facts.contains(r#"holds(entry("a","s","b[0]",true)"#), "{facts}");
}

#[test]
fn a_map_takes_no_entry_for_an_agent_outside_its_family() {
    let scenario = r#"messages.hello = {}
agents.b = { copies = 2, one_shot = {} }
agents.a = { vars.seen = { map = "b", type = "bool" }, cyclic = { on = "hello", do = ["seen[sender] = true"] } }"#;
    let report = simulate(&(script(&[r#"send = "hello""#]) + scenario));
    assert_eq!(report["cause"], "failed");
    assert!(report["agents"]["a"]["failure"].as_str().unwrap().contains("not in its family"), "{report}");
}

#[test]
fn a_change_is_a_new_value_of_something_in_the_guard() {
    let scenario = r#"agents.b = { copies = 2, one_shot = {} }
[agents.a]
vars = { n = 0, m = { map = "b", type = { min = 0, max = 9 } }, other = 0 }
behaviours.var.cyclic = { upon = "change", when = "n > 0", do = ["log 'n', n"] }
behaviours.map.cyclic = { upon = "change", when = "count(m) > 0", do = ["log 'm', sum(m)"] }
sequence = [
  { name = "new" },
  { name = "set", after = "1s", do = ["n = 1"] },
  { name = "put", after = "1s", do = ["m[b[0]] = 1"] },
  { name = "same", after = "1s", do = ["n = 1", "m[b[0]] = 1", "other = 1"] },
  { name = "put_anew", after = "1s", do = ["m[b[0]] = 2"] },
]"#;
    assert_eq!(logs(scenario), ["1s a: n 1", "2s a: m 1", "4s a: m 2"]);
}

#[test]
fn a_change_made_on_the_way_into_a_state_is_decided_once() {
    let transitions =
        [r#"from = "s", to = "t", do = ["n = 1"]"#, r#"from = "t", upon = "change", when = "n > 0", do = ["log n"]"#];
    assert_eq!(logs(&agent("vars.n = 0", r#"idle = ["t"]"#, &transitions)), ["0s a: 1"]);
}

#[test]
fn a_state_that_waits_for_a_change_reads_its_inputs_afresh() {
    let transitions =
        [r#"from = "s", to = "t", when = "not hot""#, r#"from = "t", to = "u", upon = "change", when = "hot""#];
    let report = test(&agent(r#"inputs.hot = "bool""#, r#"final = ["u"]"#, &transitions));
    assert_eq!(report["coverage"]["transitions"], json!({ "covered": 2, "total": 2 }));
}

#[test]
fn a_change_to_a_var_of_one_conversation_is_seen_only_in_that_one() {
    let scenario = r#"messages = { hello = {} }
[agents.b]
copies = 2
fsm.conversation = true
fsm.initial = "s"
fsm.idle = ["t"]
fsm.transitions = [
  { from = "s", to = "t", after = "1s", when = "index(self) == 0", do = ["send hello to a"] },
  { from = "s", to = "t", after = "3s", do = ["send hello to a"] },
]
[agents.a.fsm]
serves = 2
vars.n = 0
initial = "s"
idle = ["s", "t"]
transitions = [
  { from = "s", to = "t", on = "hello" },
  { from = "t", after = "1s", do = ["n = n + 1"] },
  { from = "t", upon = "change", when = "n > 0", do = ["log n"] },
]"#;
    assert_eq!(logs(scenario), ["2s a: 1", "4s a: 1"]);
}

#[test]
fn an_agent_is_stuck_once_its_last_timer_is_spent_even_if_others_go_on() {
    let cause = |until: &str| {
        let others = format!("run.until = \"{until}\"\nagents.clock.ticker.every = \"1s\"\n");
        let transitions = [
            r#"from = "s", to = "t", after = "2s", when = "n > 0""#,
            r#"from = "s", to = "t", after = "4s", when = "n > 0""#,
        ];
        simulate(&(others + &agent("vars.n = 0", r#"final = ["t"]"#, &transitions)))["cause"].clone()
    };
    assert_eq!(["1s", "3s", "5s"].map(cause), ["budget", "budget", "stuck"]);
}

#[test]
fn a_failure_goes_on_outwards_from_a_handler_that_does_not_leave() {
    let scenario = |handler: &str| {
        format!(
            r#"[agents.a.fsm]
initial = "outer"
final = ["caught"]
transitions = [{{ from = "outer", to = "caught", upon = "failed" }}]
[agents.a.fsm.inside.outer.fsm]
initial = "inner"
transitions = [{{ from = "inner", after = "1s", do = ["fail 'no'"] }}, {{ from = "inner", upon = "failed", {handler} }}]"#
        )
    };
    for handler in [r#"do = ["log 'seen'"]"#, r#"to = "inner", when = "1 > 2""#, r#"to = "inner", do = ["fail 'too'"]"#]
    {
        let report = simulate(&scenario(handler));
        assert_eq!([&report["verdict"], &report["agents"]["a"]["state"]], ["stable", "caught"], "{handler}");
    }
}

#[test]
fn a_behaviour_stays_in_its_final_state_until_it_starts_again() {
    let report = simulate(
        r#"[agents.a]
behaviours.side.sequence = [{ name = "busy" }, { name = "done", after = "1s" }]
behaviours.again.sequence = [{ name = "busy" }, { name = "done", after = "1s" }]
[agents.a.fsm]
initial = "first"
final = ["last"]
inside.first.sequence = [{ name = "busy" }, { name = "done", after = "2s" }]
transitions = [{ from = "first", to = "second" }, { from = "second", to = "last", after = "1s", do = ["start again"] }]
[properties]
stays = { always = "a in side.done", after = "a in side.done" }
left = { never = "a in second and a in first.done" }
afresh = { never = "a in again.busy and a in again.done" }"#,
    );
    assert_eq!(report["verdict"], "stable", "{report}");
}

#[test]
fn the_vars_of_a_behaviour_go_back_to_their_first_values_when_it_starts_again() {
    let scenario = r#"[agents.a]
waker = { after = "2s", do = ["start count"] }
[agents.a.behaviours.count.fsm]
vars = { n = 0, same = 5 }
initial = "s"
final = ["t"]
transitions = [{ from = "s", to = "t", after = "1s", do = ["n = n + 1", "log n"] }]"#;
    assert_eq!(logs(scenario), ["1s a: 1", "3s a: 1"]);
    let facts = facts(scenario);
    let held = ["n\",0)", "n\",1)", "same\",5)"].map(|belief| facts.matches(belief).count());
    assert_eq!(held, [2, 2, 1], "{facts}");
}

#[test]
fn starting_a_behaviour_that_is_running_leaves_it_alone() {
    let scenario = r#"[agents.a]
waker = { after = "1s", do = ["start bell"] }
behaviours.bell.waker = { after = "2s", do = ["log 'rings'"] }"#;
    assert_eq!(logs(scenario), ["2s a: rings"]);
    assert_eq!(simulate(scenario)["verdict"], "stable");
}

#[test]
fn a_branch_that_ends_at_once_ends_a_race_before_the_rest_begin() {
    let scenario = r#"[agents.a.fsm]
initial = "racing"
final = ["done"]
transitions = [{ from = "racing", to = "done", after = "2s" }]
[agents.a.fsm.inside.racing]
wait = "any"
parallel.quick.fsm = { initial = "there", final = ["there"], transitions = [] }
parallel.slow.waker = { after = "1s", do = ["log 'too late'"] }"#;
    assert_eq!(logs(scenario), [""; 0]);
}

#[test]
fn retiring_one_responder_leaves_the_conversations_of_another() {
    let report = simulate(
        r#"protocols = { wash.type = "request", dry = { type = "request", ask.n = { min = 0, max = 9 }, result.n = { min = 0, max = 9 } } }
agents.washer.initiate = { protocol = "wash", to = "a" }
agents.drier = { vars.n = 0, initiate = { protocol = "dry", to = "a", ask.n = "4", do = ["n = msg.n"] } }
[agents.a]
waker = { after = "1s", do = ["retire washing"] }
behaviours.washing.respond = { protocol = "wash", work.waker.after = "2s" }
behaviours.drying.respond = { protocol = "dry", work.waker.after = "2s", result.n = "msg.n + 1" }"#,
    );
    let agents = &report["agents"];
    assert_eq!([&agents["washer"]["state"], &agents["drier"]["state"]], ["failure", "informed"]);
    assert_eq!(agents["drier"]["beliefs"]["n"], 5);
}

#[test]
fn an_outranked_guard_is_still_undecided_if_the_agent_stays() {
    let cause = |winners: &[&str], seed: u8| {
        let doubtful = r#"from = "s", to = "t", when = "ready", priority = -1"#;
        let machine =
            agent(r#"facts = { ready = "bool", other = "bool" }"#, r#"idle = ["t"]"#, &[winners, &[doubtful]].concat());
        let scratch = Scratch::with(&(script(&["tell.other = true"]) + &machine));
        scratch.json(&format!("run s.toml --simulate --seed {seed}"))["cause"].clone()
    };
    assert_eq!(cause(&[r#"from = "s", do = ["log 'stays'"]"#], 0), "missing");
    let free = [r#"from = "s", to = "t", choice = true"#, r#"from = "s", choice = true"#];
    let causes: Vec<_> = (0..6).map(|seed| cause(&free, seed)).filter(|cause| !cause.is_null()).collect();
    assert!(!causes.is_empty() && causes.iter().all(|cause| cause == "missing"), "{causes:?}");
}

/// An agent whose rule logs `log` at the complex event `whole`, and a script that sends it these.
fn composing(keys: &str, log: &str, sent: &[&str]) -> String {
    let entries: Vec<_> = sent.iter().map(|event| format!(r#"send = "{event}""#)).collect();
    script(&entries.iter().map(String::as_str).collect::<Vec<_>>())
        + &format!(
            r#"events = {{ p.n = {{ min = 0, max = 9 }}, q.n = {{ min = 0, max = 9 }}, r = {{}} }}
agents.a = {{ events.whole = {{ {keys} }}, rules = [{{ on = "whole", do = ["log {log}"] }}] }}"#
        )
}

#[test]
fn a_new_occurrence_takes_whichever_place_of_its_kind_fits() {
    let pair = |when: &str| {
        let keys = format!(r#"all = ["p", "p"], when = "{when}""#);
        logs(&composing(&keys, "msg.p.n, msg.p_2.n", &["p(n = 1)", "p(n = 2)"]))
    };
    assert_eq!([pair("msg.p.n < msg.p_2.n"), pair("msg.p.n > msg.p_2.n")], [["2s a: 1 2"], ["2s a: 2 1"]]);
}

#[test]
fn the_parts_of_a_sequence_must_all_come_in_order() {
    let sent = ["q(n = 1)", "p(n = 2)", "r", "q(n = 3)", "r"];
    assert_eq!(logs(&composing(r#"sequence = ["p", "q", "r"]"#, "msg.p.n, msg.q.n", &sent)), ["5s a: 2 3"]);
}

#[test]
fn an_occurrence_is_spent_even_if_it_is_not_the_oldest() {
    let keys = r#"sequence = ["p", "q"], when = "msg.p.n == msg.q.n""#;
    let sent = ["p(n = 1)", "p(n = 2)", "q(n = 2)", "q(n = 2)", "q(n = 1)"];
    assert_eq!(logs(&composing(keys, "msg.p.n", &sent)), ["3s a: 2", "5s a: 1"]);
}

#[test]
fn a_part_is_delivered_if_it_can_be_of_use_and_otherwise_ignored() {
    let report = simulate(&composing(r#"sequence = ["p", "q"]"#, "1", &["q(n = 1)", "p(n = 2)", "p(n = 3)"]));
    assert_eq!([&report["messages"], &report["ignored"]], [2, 1]);
}

#[test]
fn a_production_rule_fires_once_in_a_cycle_in_whatever_order_they_are_enabled() {
    for order in [[1, 2, 3, 4], [4, 3, 2, 1], [2, 4, 1, 3], [3, 1, 4, 2]] {
        let rule = |turn| format!(r#"{{ when = "n >= {turn} and n < 9", do = ["log {turn}", "n = n + 1"] }}"#);
        let scenario = format!("agents.a = {{ vars.n = 1, rules = [{}] }}", order.map(rule).join(", "));
        assert_eq!(logs(&scenario), ["0s a: 1", "0s a: 2", "0s a: 3", "0s a: 4"], "{order:?}");
    }
}

#[test]
fn a_cycle_takes_one_step_for_each_rule() {
    let facts = facts(r#"agents.a.rules = [{ do = ["log 1"] }, { do = ["log 2"] }]"#);
    assert_eq!(beginning(&facts, "decided(").len(), 3, "the start and two rules\n{facts}");
}

#[test]
fn a_rule_of_an_event_fires_if_a_later_one_enables_it() {
    let scenario = r#"events.p = {}
[agents.a]
vars.ready = false
rules = [{ on = "p", when = "ready", do = ["log 'second'"] }, { on = "p", do = ["log 'first'", "ready = true"] }]"#;
    assert_eq!(logs(&(script(&[r#"send = "p""#]) + scenario)), ["1s a: first", "1s a: second"]);
}

#[test]
fn a_rule_starts_and_retires_behaviours() {
    let scenario = r#"events = { arm = {}, disarm = {} }
run.until = "3s"
[agents.a]
rules = [{ on = "arm", do = ["start siren"] }, { on = "disarm", do = ["retire siren"] }]
behaviours.siren = { dormant = true, ticker = { every = "600ms", do = ["log 'beep'"] } }"#;
    assert_eq!(logs(&(script(&[r#"send = "arm""#, r#"send = "disarm""#]) + scenario)), ["1.6s a: beep"]);
}

#[test]
fn one_cycle_opens_for_each_change_that_a_production_rule_reads_and_for_no_other() {
    let scenario = r#"[agents.a]
facts = { read = "bool", unread = "bool" }
vars = { n = 0, other = 0 }
rules = [{ do = ["log 'cycle'"] }, { when = "n > 0 or read", do = ["log 'enabled'"] }]
behaviours.unread.waker = { after = "3s", do = ["other = 1"] }
behaviours.read.waker = { after = "4s", do = ["n = 1"] }"#;
    assert_eq!(
        logs(&(script(&["tell.unread = true", "tell.read = true"]) + scenario)),
        ["0s a: cycle", "2s a: cycle", "2s a: enabled", "4s a: cycle", "4s a: enabled"]
    );
}

#[test]
fn an_answer_to_a_conversation_that_is_over_opens_no_cycle() {
    let scenario = r#"messages = { question = {}, answer = {} }
agents.b.cyclic = { on = "question", do = ["reply answer", "reply answer"] }
[agents.a]
rules = [{ do = ["log 'cycle'"] }]
[agents.a.behaviours.asking.fsm]
conversation = true
initial = "s"
final = ["u"]
transitions = [{ from = "s", to = "t", after = "1s", do = ["send question to b"] }, { from = "t", to = "u", on = "answer" }]"#;
    assert_eq!(logs(scenario), ["0s a: cycle"]);
}

#[test]
fn a_rule_base_starts_afresh_with_its_state_while_another_goes_on() {
    let scenario = r#"events = { p = {}, q = {}, r = {}, again = {} }
[agents.a]
events.both.sequence = ["p", "q"]
behaviours.beside.rules = [{ on = "r", do = ["log 'beside'"] }]
[agents.a.fsm]
initial = "s"
transitions = [{ from = "s", to = "s", on = "again" }]
inside.s.rules = [{ on = "both", do = ["log 'both'"] }]"#;
    let entries = ["p", "again", "q", "r", "p", "q"].map(|event| format!(r#"send = "{event}""#));
    let script = script(&entries.each_ref().map(String::as_str));
    assert_eq!(logs(&(script + scenario)), ["4s a: beside", "6s a: both"]);
}

#[test]
fn a_rule_base_ends_with_its_state() {
    let scenario = r#"[agents.a]
vars.n = 0
sequence = [{ name = "s" }, { name = "set", after = "1s", do = ["n = 1"] }, { name = "again", after = "2s", do = ["n = 2"] }]
[agents.a.behaviours.side.fsm]
initial = "ruling"
idle = ["over"]
transitions = [{ from = "ruling", to = "over", after = "2s" }]
inside.ruling.rules = [{ when = "n > 0", do = ["log n"] }]"#;
    assert_eq!(logs(scenario), ["1s a: 1"]);
}

#[test]
fn a_cycle_with_too_many_events_waiting_stops_the_run_at_once() {
    let run = |events: usize| {
        let raises = vec![r#""raise ping""#; events].join(", ");
        let report = simulate(&format!(
            r#"agents.a = {{ events.ping = {{}}, rules = [{{ do = [{raises}] }}, {{ on = "ping" }}] }}"#
        ));
        json!([report["ending"], report["transitions"]])
    };
    assert_eq!([4095, 5000].map(run), [json!(["quiet", 4096]), json!(["step_limit", 1])]);
}

#[test]
fn a_cycle_may_have_a_hundred_thousand_occurrences_and_no_more() {
    let ending = |occurrences: u32| {
        let again = format!(r#"{{ on = "ping", when = "n < {occurrences}", do = ["n = n + 1", "raise ping"] }}"#);
        let rules = format!(r#"rules = [{{ do = ["raise ping"] }}, {again}]"#);
        simulate(&format!("agents.a = {{ vars.n = 1, events.ping = {{}}, {rules} }}"))["ending"].clone()
    };
    assert_eq!([100_000, 100_001].map(ending), ["quiet", "step_limit"]);
}

#[test]
fn the_state_of_an_agent_is_that_of_its_first_behaviour() {
    let report = simulate(
        r#"[agents.a]
sequence = [{ name = "s" }, { name = "t", after = "1s" }]
behaviours.side.waker.after = "2s""#,
    );
    assert_eq!(report["agents"]["a"]["state"], "t");
}

#[test]
fn a_guard_that_is_undecided_in_an_idle_state_does_not_excuse_being_stuck() {
    let scenario = r#"[agents.a]
facts = { ready = "bool", other = "bool" }
vars.n = 0
sequence = [{ name = "s" }, { name = "t", when = "n > 0" }]
behaviours.side.fsm = { initial = "resting", idle = ["resting"], transitions = [{ from = "resting", when = "ready" }] }"#;
    assert_eq!(simulate(&(script(&["tell.other = true"]) + scenario))["cause"], "stuck");
}

#[test]
fn being_stuck_goes_before_a_violation() {
    let machine = agent("vars.n = 0", "", &[r#"from = "s", to = "dead_end", do = ["n = 1"]"#]);
    let report = simulate(&format!("properties.zero.always = \"a.n == 0\"\n{machine}"));
    assert_eq!([&report["properties"][0]["result"], &report["cause"]], ["violated", "stuck"]);
}

#[test]
fn a_message_that_is_duplicated_is_not_missing() {
    let scratch = Scratch::with(
        r#"messages.m = {}
network = { faults = 1, links = [{ from = "b", to = "a", can = ["duplicate"] }] }
agents.b.one_shot.do = ["send m to a"]
agents.a.sequence = [{ name = "s" }, { name = "t", on = "m" }, { name = "u", on = "m" }, { name = "v", on = "m" }]"#,
    );
    let runs = scratch.run("run s.toml --simulate --runs 40 --csv=runs").stdout;
    assert!(runs.lines().any(|run| run.ends_with(",u")) && runs.matches(",stuck,").count() == 40, "{runs}");
}

/// The JSON of `replay` on the trace of a simulated run, cut off after its header and after each event.
fn replays_of_each_cut(text: &str) -> Vec<Value> {
    let scratch = Scratch::with(text);
    scratch.run("run s.toml --simulate --trace t.trace");
    let bytes = std::fs::read(scratch.path("t.trace")).unwrap();
    let next = |&at: &usize| Some(at + 8 + u32::from_le_bytes(*bytes[at..].first_chunk()?) as usize);
    let replay = |end: usize| {
        scratch.write("cut.trace", &bytes[..end]);
        scratch.json("replay cut.trace")
    };
    std::iter::successors(Some(12), next).skip(1).map(replay).collect()
}

#[test]
fn a_trace_that_is_cut_off_before_the_agent_rests_is_unknown() {
    let replays = replays_of_each_cut(&agent("", r#"idle = ["t"]"#, &[r#"from = "s", to = "t""#]));
    let mut causes: Vec<_> = replays.iter().map(|replay| &replay["cause"]).collect();
    causes.dedup();
    assert_eq!(json!(causes), json!(["budget", null]));
}

#[test]
fn a_trace_that_is_cut_off_as_an_agent_starts_again_is_unknown() {
    let replays = replays_of_each_cut(
        r#"agents.a.fsm = { initial = "s", final = ["s"], transitions = [] }
agents.boss.fsm = { initial = "s", idle = ["s"], transitions = [{ from = "s", after = "1s", do = ["start a"] }] }"#,
    );
    let starts = |replay: &Value| list(&replay["steps"]).iter().filter(|step| step["agent"] == "a").count();
    let again = replays.iter().position(|replay| starts(replay) == 2).unwrap();
    assert_eq!([again - 1, again].map(|cut| &replays[cut]["agents"]["a"]["verdict"]), ["stable", "unknown"]);
}

#[test]
fn a_trace_with_messages_to_and_from_outside_replays() {
    let scenario = r#"messages = { ping = {}, pong = {} }
agents.a.cyclic = { on = "ping", do = ["reply pong"] }"#;
    let scratch = Scratch::with(&(script(&[r#"send = "ping""#]) + scenario));
    scratch.run("run s.toml --simulate --trace t.trace");
    assert_eq!(scratch.json("replay t.trace")["verdict"], "stable");
}

#[test]
fn a_cycle_that_overruns_at_its_very_last_event_is_not_stable() {
    let run = simulate(
        r#"
        [agents.a]
        vars.n = 1
        events.ping = {}
        rules = [{ do = ["raise ping"] }, { on = "ping", when = "n < 100001", do = ["n = n + 1", "raise ping"] }]
        "#,
    );
    assert_eq!([&run["ending"], &run["cause"]], ["step_limit", "budget"]);
}

#[test]
fn retiring_the_behaviour_that_failed_handles_the_failure() {
    let run = simulate(
        r#"
        agents.a.waker.after = "2s"
        [agents.a.behaviours.w.fsm]
        initial = "s"
        transitions = [{ from = "s", after = "1s", do = ["fail 'no'"] }, { from = "s", upon = "failed", do = ["retire w"] }]
        "#,
    );
    assert_eq!(json!([run["verdict"], run["seconds"]]), json!(["stable", 2.0]));
}
