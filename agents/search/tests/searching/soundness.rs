//! Violations that a shortcut of the search could easily hide.

use defeater_behaviours::Scenario;
use defeater_search::{Answer, Bounds, Reductions, Verification};

fn answer(text: &str) -> Answer {
    let program = Scenario::parse("hidden.toml", text).build().unwrap();
    Verification::new(&program, &[0], false, Reductions::default(), &Bounds::default()).judgements[0].answer
}

#[test]
fn the_members_under_a_quantifier_may_have_different_values() {
    let family = r#"
        [agents.f]
        copies = 2
        inputs = { x = { min = 0, max = 10 } }
        vars = { v = 0 }
        sequence = [{ name = "a" }, { name = "b", do = ["v = x"] }]
    "#;
    for predicate in ["count(f.v > 5) == 1", "any(f.v > 5) != all(f.v > 5)"] {
        assert_eq!(answer(&format!("properties.p.never = '{predicate}'{family}")), Answer::Violated, "{predicate}");
    }
}

#[test]
fn a_fault_under_a_quantifier_violates_where_the_predicate_needs_it() {
    let family = r#"
        [agents.f]
        copies = 2
        vars = { v = 1 }
        sequence = [{ name = "a" }, { name = "b", do = ["v = 0"] }]
    "#;
    let always = |predicate| answer(&format!("properties.p.always = '{predicate}'{family}"));
    assert_eq!(always("all(10 / f.v > 0)"), Answer::Violated);
    assert_eq!(always("all(10 / f.v > 0) or any(f in b)"), Answer::Holds);
}

#[test]
fn an_agent_that_holds_the_clock_is_not_cut_from_a_property_that_waits_for_a_time() {
    let text = r#"
        properties.p.eventually = "time > 1s and a in b"
        agents.a.sequence = [{ name = "a" }, { name = "b" }]
        agents.spin.fsm = { initial = "s", transitions = [{ from = "s", to = "t" }, { from = "t", to = "s" }] }
    "#;
    assert_eq!(answer(text), Answer::Violated);
}

#[test]
fn a_text_that_only_the_script_mentions_is_tried() {
    let text = r#"
        messages.set = { t = "text" }
        properties.p.never = "a in open"
        run.script = [{ at = "0s", to = "a", send = "set(t = 'abc')" }]
        [agents.a]
        inputs = { guess = "text" }
        vars = { secret = "" }
        fsm = { initial = "s", idle = ["t"], final = ["open"], transitions = [
            { from = "s", to = "t", on = "set", do = ["secret = msg.t"] },
            { from = "t", to = "open", when = "guess == secret" },
        ] }
    "#;
    assert_eq!(answer(text), Answer::Violated);
}
