//! Selective receive, deadlines, conversations, and what becomes of each message.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{Scratch, facts, logs, simulate};

#[test]
fn a_message_that_does_not_match_waits_its_turn() {
    let scenario = r#"messages.part = { n = { min = 1, max = 3 } }
agents.a.one_shot.do = ["send part(n = 3) to b", "send part(n = 1) to b", "send part(n = 2) to b"]
agents.b = { vars.next = 1, cyclic = { on = "part", match = "msg.n == next", do = ["log msg.n", "next = next + 1"] } }"#;
    assert_eq!(logs(scenario), ["0s b: 1", "0s b: 2", "0s b: 3"]);
}

#[test]
fn a_receive_times_out_on_time_whatever_else_arrives() {
    let scenario = r#"messages = { noise = {}, answer = { right = "bool" } }
run.until = "2s"
agents.chatter.ticker = { every = "7ms", do = ["send noise to a", "send answer(right = false) to a"] }
[agents.a.fsm]
initial = "waiting"
final = ["glad", "sorry"]
transitions = [
  { from = "waiting", to = "glad", on = "answer", when = "msg.right" },
  { from = "waiting", on = "noise" },
  { from = "waiting", to = "sorry", after = "50ms", do = ["log 'timed out'", "stop chatter"] },
]"#;
    assert_eq!(logs(scenario), ["50ms a: timed out"]);
    let live = Scratch::with(scenario).json("run s.toml");
    assert_eq!([&live["ending"], &live["agents"]["a"]["state"]], ["quiet", "sorry"]);
    assert!(live["seconds"].as_f64().unwrap() >= 0.05);
}

/// The run ends only if the timers fire and the other two get their turns.
#[test]
fn an_agent_that_sends_without_pause_starves_neither_agents_nor_timers() {
    let scenario = r#"messages = { flood = {}, ping = {}, pong = {} }
run.until = "60s"
agents.flooder.fsm = { initial = "s", transitions = [{ from = "s", to = "s", do = ["send flood to victim + timer"] }] }
agents.victim.behaviours = { drain.cyclic = { on = "flood" }, answer.cyclic = { on = "ping", do = ["reply pong"] } }
agents.timer.sequence = [
  { name = "new" },
  { name = "asked", after = "5ms", do = ["send ping to victim"] },
  { name = "answered", on = "pong" },
  { name = "done", after = "5ms", do = ["stop flooder"] },
]"#;
    let live = Scratch::with(scenario).json("run s.toml");
    assert_eq!([&live["ending"], &live["verdict"]], ["quiet", "stable"]);
}

#[test]
fn a_sender_hears_of_what_is_gone_expired_or_overflows() {
    let scenario = |sending: &str, receiver: &str| {
        format!(
            r#"messages.note = {{ n = {{ min = 0, max = 9 }} }}
agents.b.sequence = [{{ name = "new" }}, {receiver}]
[agents.a]
vars.sent = 0
behaviours.hear.cyclic = {{ on = "undelivered note", do = ["log sender, msg.n"] }}
{sending}"#
        )
    };
    let late = r#"waker = { after = "1s", do = ["send note(n = 7) to b by 1s"] }"#;
    let flood = r#"fsm = { initial = "s", idle = ["s"], transitions = [{ from = "s", to = "s", when = "sent <= 65536", do = ["send note(n = 7) to b", "sent = sent + 1"] }] }"#;
    let cases = [
        (late, r#"{ name = "over" }"#, "1s", "gone"),
        (late, r#"{ name = "awake", after = "3s" }, { name = "read", on = "note" }"#, "3s", "expired"),
    ];
    for (sending, receiver, time, why) in cases {
        assert_eq!(logs(&scenario(sending, receiver)), [format!("{time} a: b 7")]);
        assert!(facts(&scenario(sending, receiver)).contains(&format!("undelivered(1,{why})")));
    }
    let deaf = scenario(flood, r#"{ name = "never", after = "1h" }"#) + "\n[run]\nuntil = \"1s\"";
    assert_eq!(logs(&deaf), ["0s a: b 7"]);
    assert_eq!(simulate(&deaf)["undelivered"], json!(65_537));
}

#[test]
fn conversation_ids_do_not_repeat_after_a_restart() {
    let facts = facts(
        r#"protocols.p.type = "query"
agents.b.respond.protocol = "p"
[agents.a]
restarts = 4
sequence = [{ name = "asking", initiate = { protocol = "p", to = "b" } }, { name = "broken", do = ["fail 'again'"] }]"#,
    );
    let ids: BTreeSet<_> =
        facts.lines().filter_map(|line| line.strip_prefix("conversation(")?.split(',').nth(1)).collect();
    assert_eq!(ids.len(), 5, "{ids:?}");
    assert!(facts.contains(r#"performative("p.query","query-ref")"#));
}
