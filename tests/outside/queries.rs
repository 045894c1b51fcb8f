//! `query`

use serde_json::json;

use crate::support::{Ran, Scratch};

fn query(rules: &str, options: &str) -> Ran {
    let scratch = Scratch::new();
    scratch.run("attack scenarios/two-phase-commit.toml --save .");
    scratch.write("q.lp", rules);
    scratch.run(&format!("query agreement.trace q.lp {options}"))
}

#[test]
fn the_worked_rule_spots_tampering_and_nothing_in_a_clean_run() {
    let scratch = Scratch::new();
    scratch.run("attack scenarios/water-tank.toml --save .");
    let atoms = scratch.run("query never_overflows-undetected.trace scenarios/tampering.lp").stdout;
    assert_eq!(
        atoms.lines().filter(|atom| atom.starts_with(r#"tampered("plc","screen","status","level","#)).count(),
        2,
        "{atoms}"
    );
    assert!(atoms.contains(r#"lost("plc","tank","command","#), "{atoms}");
    scratch.run("run scenarios/water-tank.toml --simulate --trace clean.trace");
    assert_eq!(scratch.json("query clean.trace scenarios/tampering.lp")["answers"], json!([[]]));
}

#[test]
fn rules_that_show_nothing_get_what_they_derive() {
    let ran = query("\u{feff}% é\r\nbad(A) :- verdict(A,disrupted).\r\n", "--verdicts");
    assert_eq!((ran.status, ran.stdout.as_str()), (0, "bad(\"rm[0]\").\n"));
    assert_eq!(
        query("1 { pick(1..3) } 1. #maximize { N : pick(N) }.", "--json").json()["answers"],
        json!([["pick(3)"]])
    );
}

#[test]
fn a_mistake_in_the_rules_has_its_line() {
    let ran = query("a.\nb(X) :- not agent(X).\n", "");
    assert!(ran.status == 2 && ran.stderr.contains("q.lp:2") && ran.stderr.contains("unsafe"), "{}", ran.stderr);
}

#[test]
fn rules_that_never_end_are_stopped_at_a_limit() {
    for (options, limit) in [("--max-time 200ms", "time limit"), ("--max-memory 40MB", "memory limit")] {
        let ran = query("n(0). n(X+1) :- n(X).", options);
        assert!(ran.status == 3 && ran.stdout.contains(limit), "{}{}", ran.stdout, ran.stderr);
    }
}

#[test]
fn a_misspelt_predicate_is_noted() {
    let ran = query("x(I) :- snet(I,_,_,_,_).", "");
    assert!(ran.stdout.contains("q.lp:1") && ran.stdout.contains("snet"), "{}", ran.stdout);
}
