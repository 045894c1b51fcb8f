//! `step`

use std::process::Stdio;

use crate::support::{Ran, Scratch};

fn step(scratch: &Scratch, arguments: &str, commands: &str) -> Ran {
    scratch.write("commands", commands);
    let input = std::fs::File::open(scratch.path("commands")).unwrap();
    Ran::of(scratch.command(&format!("step {arguments}")).stdin(Stdio::from(input)))
}

/// What was printed in answer to the last command.
fn last(ran: &Ran) -> &str {
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    ran.stdout.rsplit("\n> ").next().unwrap()
}

const COMMIT: &str = "scenarios/two-phase-commit.toml --set N=2 --set FAULTS=0";

#[test]
fn moves_are_chosen_undone_filtered_and_watched() {
    let scratch = Scratch::new();
    let answer = |commands: &str| last(&step(&scratch, COMMIT, commands)).to_owned();
    let moves = |text: String| text.lines().filter(|line| line.get(4..6) == Some(") ")).count();
    assert_eq!([moves(answer("1\n")), moves(answer("1\nonly rm[1]\n")), moves(answer("1\nonly agree\n"))], [4, 2, 2]);
    assert!(answer("\u{feff}watch tm.ready\r\n1\r\n1\r\n1\r\n").contains("watching  tm.ready = {rm[0]}"));
    assert_eq!(answer("1\n1\n1\nback 2\n2\nhistory\n"), answer("1\n2\nhistory\n"));
    assert_eq!(answer("1\n1\nback all\nnext 2\nbeliefs\n"), answer("1\n1\nbeliefs\n"));
}

#[test]
fn a_run_that_is_saved_replays_and_loads_again() {
    let scratch = Scratch::new();
    let history = last(&step(&scratch, COMMIT, "1\n2\n1\n1\n2\nsave t.trace\nhistory\n")).to_owned();
    assert_ne!(scratch.run("run scenarios/two-phase-commit.toml --simulate --replay t.trace").status, 2);
    assert_eq!(last(&step(&scratch, "scenarios/two-phase-commit.toml --load t.trace", "next all\nhistory\n")), history);
}

#[test]
fn an_attack_is_walked_to_its_violation() {
    let scratch = Scratch::new();
    scratch.run("attack scenarios/water-tank.toml --save .");
    let ran = step(&scratch, "scenarios/water-tank.toml", "load never_overflows-undetected.trace\nnext all\n");
    assert!(last(&ran).contains("never_overflows is violated"), "{}", ran.stdout);
}

#[test]
fn a_mistake_in_a_pipe_ends_it_with_its_line() {
    for wrong in ["99", "bak", "only nobody", "watch tm.redy", "back x", "save scenarios/door.toml"] {
        let ran = step(&Scratch::new(), COMMIT, &format!("1\n{wrong}\n1\n"));
        assert!(
            ran.status == 2 && (ran.stderr.contains("standard input:2") || wrong.contains("save")),
            "{wrong}: {}",
            ran.stderr
        );
    }
}
