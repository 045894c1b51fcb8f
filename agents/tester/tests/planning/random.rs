//! Small random agents, as scenario text.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}

fn guard(with_message: bool) -> impl Strategy<Value = String> {
    let mut conditions =
        vec!["f", "g", "p", "k > 17", "k == 3", "k + n < 2", "x >= 2", "x > n", "n == 1", "n < 2", "4 / x > 1", "v"];
    conditions.extend(if with_message { &["msg.m > 0", "msg.m == n"][..] } else { &[] });
    select(conditions).prop_map(String::from).prop_recursive(2, 4, 2, |inner| {
        prop_oneof![
            inner.clone().prop_map(|guard| format!("not ({guard})")),
            (inner.clone(), select(vec!["and", "or"]), inner)
                .prop_map(|(left, word, right)| format!("({left}) {word} ({right})")),
        ]
    })
}

fn transition() -> impl Strategy<Value = String> {
    let trigger = select(vec!["", "", "", r#"on = "note","#, r#"after = "1s","#, r#"after = "2s","#]);
    trigger.prop_flat_map(|trigger| {
        let with_message = trigger.starts_with("on");
        let actions = select(vec![
            "",
            "",
            "",
            r#""n = n + 1""#,
            r#""n = x""#,
            r#""forget f""#,
            r#""v = p""#,
            r#""v = g", "send note(m = 1) to a""#,
        ]);
        let guards =
            (prop::option::weighted(0.8, guard(with_message)), prop::option::weighted(0.25, guard(with_message)));
        (0..3, prop::option::weighted(0.85, 0..4), guards, select(vec![0, 0, 1]), actions).prop_map(
            move |(from, to, (when, assume), priority, actions)| {
                let key = |key: &str, value: Option<String>| {
                    value.map(|value| format!("{key} = \"{value}\", ")).unwrap_or_default()
                };
                let (to, when, assume) =
                    (key("to", to.map(|to| format!("s{to}"))), key("when", when), key("assume", assume));
                format!(
                    "  {{ from = \"s{from}\", {to}{trigger} {when}{assume}priority = {priority}, do = [{actions}] }},\n"
                )
            },
        )
    })
}

pub fn scenario() -> impl Strategy<Value = String> {
    (prop::collection::vec(transition(), 2..8), select(vec!["", r#""s0""#, r#""s1", "s2""#])).prop_map(
        |(transitions, idle)| {
            format!(
                r#"messages.note = {{ m = {{ min = 0, max = 2 }} }}
[agents.a]
facts = {{ f = "bool", g = "bool", k = {{ min = 0, max = 19 }} }}
inputs = {{ p = "bool", x = {{ min = 0, max = 3 }} }}
vars = {{ v = false, n = {{ type = {{ min = 0, max = 2 }}, init = 0 }} }}
[agents.a.fsm]
initial = "s0"
states = ["s0", "s1", "s2", "s3"]
final = ["s3"]
idle = [{idle}]
transitions = [
{}]
"#,
                transitions.concat()
            )
        },
    )
}

/// The same with a parallel group inside one state, perhaps a handler of failures, and perhaps restarts.
pub fn nested_scenario() -> impl Strategy<Value = String> {
    let branch = |name| {
        prop::collection::vec(transition(), 1..4).prop_map(move |transitions| {
            let states = r#"initial = "s0", states = ["s0", "s1", "s2", "s3"], final = ["s2", "s3"], idle = ["s1"]"#;
            format!("parallel.{name}.fsm = {{ {states}, transitions = [\n{}] }}\n", transitions.concat())
        })
    };
    let handler = select(vec![
        "",
        r#"{ from = "s0", to = "s2", upon = "failed" },"#,
        r#"{ from = "s0", to = "s0", upon = "failed", when = "p" },"#,
    ]);
    (scenario(), branch("left"), branch("right"), 1..3, handler, 0..2).prop_map(
        |(outer, left, right, wait, handler, restarts)| {
            let outer = outer
                .replace("transitions = [", &format!("transitions = [{handler}"))
                .replace("facts =", &format!("restarts = {restarts}\nfacts ="));
            format!("{outer}[agents.a.fsm.inside.s0]\nwait = {wait}\n{left}{right}")
        },
    )
}
