//! A full disk, a kill or a closed pipe in the middle of a write costs nothing that was stored.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::support::{Ran, Scratch};

/// Each kind of file that is written whole, and a command that writes it.
const WRITES: [(&str, &str); 9] = [
    ("r.html", "test scenarios/door.toml --html r.html"),
    ("r.xml", "test scenarios/door.toml --junit r.xml"),
    ("scenarios/door.accepted", "test scenarios/door.toml --accept"),
    ("h.json", "rules scenarios/mechanical-trouble.toml --history h.json"),
    ("e.json", "rules scenarios/pump-diagnosis.toml --errors e.json"),
    ("t.trace", "replay scenarios/door.toml --run 3 --trace t.trace"),
    ("never_overheats.trace", "attack scenarios/cooling-plant.toml --save ."),
    ("mine.toml", "init mine.toml"),
    ("keys/member.key", "certs keys localhost"),
];

/// The system kills a process whose file outgrows its limit. If it ignores that signal, its write fails instead.
fn limit_files(blocks: usize, is_killed: bool) -> String {
    format!("ulimit -c 0; ulimit -f {blocks}; {}", if is_killed { ":" } else { "trap '' XFSZ" })
}

#[test]
fn a_file_is_written_whole_or_left_as_it_was() {
    for (file, arguments) in WRITES {
        let scratch = Scratch::new();
        _ = std::fs::remove_file(scratch.path(file));
        let stored = || std::fs::read(scratch.path(file)).ok();
        let interrupt = |blocks, is_killed| {
            let before = stored();
            let output = scratch.command_after(&limit_files(blocks, is_killed), arguments).output().unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            let is_told = output.status.code() == Some(2) && said.contains("cannot");
            assert!(if is_killed { output.status.signal().is_some() } else { is_told }, "{arguments}: {output:?}");
            assert_eq!(stored(), before, "{arguments}");
        };
        [false, true].into_iter().for_each(|is_killed| interrupt(0, is_killed));
        assert_ne!(scratch.run(arguments).status, 2, "{arguments}, after it was interrupted");
        let (length, is_never_replaced) = (stored().unwrap().len(), matches!(file, "mine.toml" | "keys/member.key"));
        if !is_never_replaced {
            // A block is 512 bytes or 1,024, according to the shell.
            [false, true].into_iter().for_each(|is_killed| interrupt(length / 1100, is_killed));
        }
    }
}

#[test]
fn a_trace_that_is_cut_short_opens_and_one_that_never_began_costs_nothing() {
    let (scratch, arguments) = (Scratch::new(), "run scenarios/ping-pong.toml --set ROUNDS=9999 --trace t.trace");
    for is_killed in [false, true] {
        scratch.run(arguments);
        for (blocks, ending) in [(0, "quiet"), (100, "cut_off")] {
            let status = scratch.command_after(&limit_files(blocks, is_killed), arguments).output().unwrap().status;
            assert_eq!(status.code(), (!is_killed).then_some(2));
            assert_eq!(scratch.json("replay t.trace")["ending"], ending);
        }
    }
}

#[test]
fn a_private_file_stays_private() {
    let scratch = Scratch::new();
    for (file, option) in [("r.html", "--html"), ("t.trace", "--trace")] {
        scratch.write(file, "");
        std::fs::set_permissions(scratch.path(file), Permissions::from_mode(0o600)).unwrap();
        scratch.run(&format!("run scenarios/ping-pong.toml {option} {file}"));
        let written = scratch.path(file).metadata().unwrap();
        assert_eq!((written.len() > 0, written.permissions().mode() & 0o777), (true, 0o600));
    }
}

#[test]
fn every_verb_ends_quietly_when_nobody_reads_it() {
    let scratch = Scratch::new();
    scratch.run("run scenarios/water-tank.toml --simulate --trace tank.trace");
    let examples = include_str!("../../src/command/examples.txt").lines().filter(|line| !line.ends_with('&'));
    for example in examples.map(|line| line.trim_start_matches("defeater ").split(" > ").next().unwrap()) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(scratch.command(example).stdin(Stdio::null()).stdout(writer));
        assert_eq!((ran.status, &*ran.stderr), (141, ""), "{example}");
    }
    assert_eq!(scratch.json("replay tank.trace")["ending"], "time_limit");
}

#[test]
fn findings_are_accepted_and_reports_written_though_nobody_reads_the_output() {
    let scratch = Scratch::new();
    std::fs::remove_file(scratch.path("scenarios/door.accepted")).unwrap();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Ran::of(scratch.command("test scenarios/door.toml --accept --html r.html").stdout(writer));
    assert_eq!(scratch.run("test scenarios/door.toml").status, 0);
    assert!(scratch.read("r.html").trim_end().ends_with("</html>"));
}
