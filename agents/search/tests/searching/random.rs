//! Small random systems, as scenario text.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};

/// `CASES=N` asks for a longer run.
pub fn seeded(usual: u32) -> Config {
    let cases = std::env::var("CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(usual);
    Config {
        cases,
        rng_seed: RngSeed::Fixed(2027),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    }
}

fn transition(peer: &'static str) -> impl Strategy<Value = String> {
    let triggers =
        vec!["", r#"on = "note","#, r#"on = "note","#, r#"on = "poke","#, r#"after = "1s","#, r#"after = "2s","#];
    select(triggers).prop_flat_map(move |trigger| {
        let mut guards = vec!["true", "true", "true", "n < 2", "n == 1", "p", "f and not p", "x > n", "x == 3 or q"];
        let mut actions = vec![
            "",
            "n = min(n + 1, 4)",
            "n = x",
            "tally = tally + 1",
            "forget f",
            "send poke to PEER",
            "send note(m = n) to PEER",
            "send note(m = 1) to PEER",
        ];
        if trigger.contains("note") {
            guards.extend(["msg.m > 2", "msg.m == n", "msg.m % 2 == 1", "msg.m < x"]);
            actions.extend(["n = msg.m", "n = msg.m - 1", "reply note(m = msg.m)"]);
        }
        (
            0..3,
            prop::option::weighted(0.8, 0..4),
            select(guards),
            subsequence(actions, 1..3),
            select(vec!["", "", "priority = 1,", "choice = true,"]),
        )
            .prop_map(move |(from, to, when, actions, tie)| {
                let to = to.map(|to| format!("to = \"s{to}\",")).unwrap_or_default();
                let actions: Vec<_> = actions
                    .into_iter()
                    .filter(|action| !action.is_empty())
                    .map(|action| action.replace("PEER", peer))
                    .collect();
                format!("  {{ from = \"s{from}\", {to} {trigger} {tie} when = \"{when}\", do = {actions:?} }},\n")
            })
    })
}

fn agent(name: &'static str, peer: &'static str) -> impl Strategy<Value = String> {
    prop::collection::vec(transition(peer), 2..6).prop_map(move |transitions| {
        format!(
            r#"[agents.{name}]
facts = {{ f = "bool" }}
inputs = {{ p = "bool", q = "bool", x = {{ min = 0, max = 3 }} }}
truth = "not (p and q) and x != 3"
vars = {{ tally = 0, n = {{ type = {{ min = 0, max = 4 }}, init = 0 }} }}
[agents.{name}.fsm]
initial = "s0"
states = ["s0", "s1", "s2", "s3"]
final = ["s3"]
transitions = [
  {{ from = "s0", to = "s1", after = "1s", do = ["send note(m = n) to {peer}"] }},
  {{ from = "s1", to = "s2", on = "note", when = "msg.m > 1", do = ["n = msg.m"] }},
{}]
"#,
            transitions.concat()
        )
    })
}

pub fn predicate() -> impl Strategy<Value = String> {
    let atom = || {
        select(vec![
            "a in s1",
            "a in s2",
            "a in s3",
            "b in s0",
            "b in s2",
            "b in s3",
            "a.n > 1",
            "b.n == 3",
            "b.n > a.n",
            "a.p and a.q",
            "not b.f",
        ])
    };
    prop_oneof![
        atom().prop_map(String::from),
        (atom(), select(vec!["and", "and not", "or"]), atom())
            .prop_map(|(one, word, other)| format!("({one}) {word} ({other})"))
    ]
}

/// Two agents, `a` and `b`, and a network.
pub fn system() -> impl Strategy<Value = String> {
    let can = subsequence(vec!["drop", "duplicate", "tamper", "delay"], 1..3);
    (agent("a", "b"), agent("b", "a"), select(vec![0, 0, 1]), can).prop_map(|(a, b, faults, can)| {
        format!("messages = {{ note = {{ m = {{ min = 0, max = 4 }} }}, poke = {{}} }}\nnetwork = {{ faults = {faults}, links = [{{ from = \"b\", to = \"a\", can = {can:?} }}] }}\n{a}{b}")
    })
}

/// The same, with one property and an intruder.
pub fn besieged() -> impl Strategy<Value = String> {
    let can = subsequence(vec!["drop", "duplicate", "tamper", "delay", "replay", "forge"], 1..4);
    let (ends, on_sensors) = (
        select(vec![r#"from = "a", to = "b""#, r#"between = ["a", "b"]"#]),
        subsequence(vec!["spoof", "hijack"], 0..3),
    );
    (system(), predicate(), predicate(), 1..4, ends, can, on_sensors).prop_map(
        |(system, bad, alarm, budget, ends, can, on_sensors)| {
            format!(
                r#"{system}[properties]
safe = {{ never = "{bad}" }}
[intruder]
budget = {budget}
alarm = "{alarm}"
links = [{{ {ends}, can = {can:?} }}]
sensors = [{{ agent = "a", inputs = ["q", "x"], can = {on_sensors:?} }}]
"#
            )
        },
    )
}
