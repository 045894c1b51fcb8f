//! The directory of services.

use crate::support::logs;

fn watched(steps: &str) -> Vec<String> {
    logs(&format!(
        r#"services.cook = {{ stars = {{ min = 0, max = 5 }} }}
agents.cook.sequence = [{{ name = "new" }}, {steps}, {{ name = "retired", after = "1m" }}]
agents.guest.one_shot.do = ["subscribe cook(stars = 5)"]
agents.guest.behaviours.hear.cyclic = {{ on = "cook.found", do = ["log count(msg.providers)"] }}"#
    ))
}

#[test]
fn a_provider_leaves_by_its_lease_its_own_word_its_end_or_its_failure() {
    let listed = |lease| format!(r#"{{ name = "listed", after = "1s", do = ["register cook(stars = 5) {lease}"] }}"#);
    let then = |lease, action| format!(r#"{}, {{ name = "later", after = "2s", do = ["{action}"] }}"#, listed(lease));
    let cases = [
        (listed("for 5s"), "6s"),
        (then("for 5s", "register cook(stars = 5) for 5s"), "8s"),
        (then("", "register cook(stars = 4)"), "3s"),
        (then("", "deregister cook"), "3s"),
        (then("", "fail 'burnt'"), "3s"),
        (listed(""), "61s"),
    ];
    for (steps, leaves) in cases {
        assert_eq!(
            watched(&steps),
            ["0s guest: 0".into(), "1s guest: 1".into(), format!("{leaves} guest: 0")],
            "{steps}"
        );
    }
}

#[test]
fn a_search_is_answered_once() {
    let scenario = r#"services.cook = { stars = { min = 0, max = 5 } }
agents.cook = { copies = 3, sequence = [{ name = "new" }, { name = "listed", do = ["register cook(stars = index(self) / 2)"] }, { name = "gone", after = "1m" }] }
agents.guest.waker = { after = "1s", do = ["search cook(stars = 0)", "search cook"] }
agents.guest.behaviours.hear.cyclic = { on = "cook.found", do = ["log msg.providers"] }"#;
    assert_eq!(logs(scenario), ["1s guest: {cook[0], cook[1]}", "1s guest: {cook[0], cook[1], cook[2]}"]);
}

#[test]
fn a_subscriber_that_falls_behind_skips_to_the_latest_answer() {
    let lines = logs(
        r#"services.cook = {}
agents.cook = { copies = 500, waker = { after = "1s", do = ["register cook"] }, behaviours.stay.cyclic.on = "cook.found" }
[agents.guest.fsm]
initial = "new"
idle = ["awake"]
transitions = [
  { from = "new", to = "asleep", do = ["subscribe cook"] },
  { from = "asleep", to = "awake", after = "2s" },
  { from = "awake", on = "cook.found", do = ["log count(msg.providers)"] },
]"#,
    );
    assert_eq!(lines[63..], ["2s guest: 63", "2s guest: 500"]);
}
