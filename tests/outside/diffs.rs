//! What a change did.

use std::collections::{HashSet, VecDeque};

use defeater::Scenario;
use defeater_runtime::Dice;
use serde_json::{Value, json};

use crate::support::{Scratch, agent, list};

const KINDS: &str = "messages = { go = {}, yes = {}, no = {}, ask = { n = { min = 0, max = 1_000_000_000 } } }";

fn diff(beliefs: &str, [old, new]: [&[&str]; 2]) -> (i32, Value) {
    let scratch = Scratch::new();
    for (name, transitions) in [("old.toml", old), ("new.toml", new)] {
        scratch
            .write(name, format!("{KINDS}\n{}", agent(beliefs, "states = ['s', 't']\nidle = ['s', 't']", transitions)));
    }
    let ran = scratch.run("diff old.toml new.toml --json --max-compared 20000 --max-situations 5000");
    assert_ne!(ran.status, 2, "{}", ran.stderr);
    (
        ran.status,
        ran.json()["shortest"].as_array().map(|all| Vec::from_iter(all.iter().map(|it| it["text"].clone()))).into(),
    )
}

#[test]
fn one_path_of_the_walker_becomes_three() {
    let report = Scratch::new().json("diff scenarios/imminent-danger-sequence.toml scenarios/imminent-danger.toml");
    assert_eq!(json!([report["paths"]["old"], report["paths"]["new"], report["shortest"]]), json!([1, 3, null]));
    assert_eq!(report["findings"]["added"][0]["id"], "walker/on_trial/defeated/none");
    assert_eq!(list(&report["comparisons"][0]["shortest"]).len(), 1);
}

#[test]
fn a_boundary_that_moves_by_one_in_a_billion_is_found() {
    let answers = |guard| format!("from = 's', on = 'ask', when = '{guard}', do = ['reply yes']");
    let with = |guard| diff("", [&[&answers("msg.n > 734_512")], &[&answers(guard)]]);
    assert_eq!(with("msg.n >= 734_512"), (1, json!(["got ask(n = 734512)"])));
    assert_eq!(with("not (msg.n < 734_513)"), (0, Value::Null));
}

#[test]
fn a_timer_that_is_no_longer_restarted_takes_a_message_between_two_waits() {
    let ring = "from = 's', to = 't', after = '2s', do = ['send yes to outside']";
    let result = diff("", [&[ring, "from = 's', to = 's', on = 'go'"], &[ring, "from = 's', on = 'go'"]]);
    assert_eq!(result, (1, json!(["after 1s", "got go", "after 1s"])));
}

#[test]
fn one_decision_and_two_are_alike_unless_an_input_is_read_again() {
    let whole: &[&str] = &["from = 's', on = 'go', when = 'x and y', do = ['send yes to outside']"];
    let split = |second| {
        let last = format!("from = 't', to = 's', when = '{second}', priority = 1, do = ['send yes to outside']");
        diff(
            "inputs = { x = 'bool', y = 'bool' }",
            [whole, &["from = 's', to = 't', on = 'go', when = 'x'", &last, "from = 't', to = 's'"]],
        )
        .1
    };
    assert_eq!(split("y"), Value::Null);
    assert_eq!(split("x and y"), json!(["got go, told x and y"]));
}

#[test]
fn a_free_choice_differs_only_by_what_it_can_send() {
    let choice = |kind| format!("from = 's', on = 'go', choice = true, do = ['reply {kind}']");
    assert_eq!(diff("", [&[&choice("yes"), &choice("no")], &[&choice("no"), &choice("yes")]]), (0, Value::Null));
    assert_eq!(diff("", [&[&choice("yes"), &choice("no")], &[&choice("no")]]), (1, json!(["got go"])));
}

#[test]
fn every_change_that_a_peer_could_notice_is_noticed() {
    let scenario = r#"messages = { go = { n = { min = 0, max = 1 } }, x = { performative = "agree" } }
services.cook = { stars = { min = 0, max = 5 } }
agents.q = { copies = 2, one_shot.do = ["send go(n = 0) to p"] }
[agents.p]
inputs.g = "bool"
[agents.p.fsm]
initial = "s"
idle = ["s", "t"]
conversation = false
transitions = [
  { from = "s", to = "t", on = "go", match = "msg.n == 1" },
  { from = "t", on = "go", when = "g", do = ["reply x by 1s", "stop q", "register cook(stars = 1)"] },
]"#;
    let scratch = Scratch::with(scenario);
    for (old, new) in [
        ("match =", "when ="),
        ("reply x", "send x to q[0]"),
        ("when = \"g", "assume = \"g"),
        ("conversation = false", "conversation = true"),
        ("copies = 2", "copies = 3"),
        ("inputs.g", "dormant = true\ninputs.g"),
        ("agree", "refuse"),
        ("by 1s", "by 9s"),
        ("stop q", "stop q[0]"),
        ("stars = 1)", "stars = 2)"),
    ] {
        scratch.write("new.toml", scenario.replace(old, new));
        assert_eq!(scratch.run("diff s.toml new.toml --max-runs 0").status, 1, "{new}");
    }
    scratch.write("new.toml", scenario.replace("when = \"g", "when = \"g or g"));
    assert_ne!(scratch.run("diff s.toml new.toml --max-runs 0").status, 1);
}

#[test]
fn what_could_not_be_tried_whole_is_undecided() {
    let echo = |n| format!("from = 's', on = 'ask', do = ['reply ask(n = {n})']");
    assert_eq!(diff("", [&[&echo("msg.n")], &[&echo("max(msg.n, 0)")]]), (3, Value::Null));
    assert_eq!(diff("", [&[&echo("msg.n")], &[&echo("msg.n")]]), (0, Value::Null));
    let counts = |last| format!("from = 's', on = 'go', when = 'n != {last}', do = ['n = n + 1', 'reply yes']");
    assert_eq!(diff("vars.n = 0", [&[&counts("-1")], &[&counts("-2")]]), (3, Value::Null));
    assert_eq!(list(&diff("vars.n = 0", [&[&counts("-1")], &[&counts("300")]]).1).len(), 301);
}

#[test]
fn random_mealy_machines_part_where_their_product_does() {
    const STATES: u64 = 6;
    let (mut dice, mut lengths) = (Dice::new(1), HashSet::new());
    for _ in 0..60 {
        let old: Vec<_> = (0..2 * STATES).map(|_| (dice.up_to(STATES - 1), dice.up_to(3) / 3)).collect();
        let mut new = old.clone();
        new[dice.up_to(2 * STATES - 1) as usize].0 = dice.up_to(STATES - 1);
        let (mut queue, mut seen) = (VecDeque::from([(0, 0, 1)]), HashSet::new());
        let expected = std::iter::from_fn(|| {
            let (one, other, length) = queue.pop_front()?;
            let moves = [0, 1].map(|input| (old[(2 * one + input) as usize], new[(2 * other + input) as usize]));
            queue.extend(moves.iter().filter(|(a, b)| seen.insert((a.0, b.0))).map(|(a, b)| (a.0, b.0, length + 1)));
            Some(moves.iter().any(|(a, b)| a.1 != b.1).then_some(length))
        })
        .flatten()
        .next();
        let scenario = |table: &[(u64, u64)]| {
            let line = |(at, (to, out))| {
                format!("{{ from = 's{}', to = 's{to}', on = 'i{}', do = ['reply o{out}'] }}", at / 2, at % 2)
            };
            let lines = Vec::from_iter(table.iter().copied().enumerate().map(line)).join(", ");
            let text = format!(
                "messages = {{ i0 = {{}}, i1 = {{}}, o0 = {{}}, o1 = {{}} }}\nagents.m.fsm = {{ initial = 's0', transitions = [{lines}] }}"
            );
            Scenario::parse("m.toml", &text).build().unwrap()
        };
        let limits = defeater::Limits { paths: 0, ..defeater::Limits::default() };
        let report = defeater::DiffReport::new(scenario(&old), scenario(&new), limits, 100_000).unwrap();
        assert_eq!(report.shortest().map(|stimuli| stimuli.len()), expected, "{old:?}\n{new:?}");
        lengths.insert(expected);
    }
    assert!(lengths.contains(&None) && lengths.len() > 4);
}

#[test]
fn a_stop_counts_as_a_message_though_no_other_is_sent() {
    let scenario = "messages = { go = {} }
agents.q.one_shot = {}
agents.p.fsm = { initial = 's', idle = ['s'], transitions = [{ from = 's', to = 's', on = 'go', do = ['stop q'] }] }";
    let scratch = Scratch::with(scenario);
    scratch.write("new.toml", scenario.replace("'stop q'", ""));
    let report = scratch.json("diff s.toml new.toml");
    assert_eq!(report["shortest"][0]["message"], "go");
    let stopper = list(&report["comparisons"]).iter().find(|it| it["agent"] == "p").unwrap();
    assert_eq!(
        json!([stopper["compared"], stopper["old"], stopper["new"]]),
        json!(["messages", "sends stop to q", "sends nothing"])
    );
}
