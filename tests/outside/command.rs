//! Exit statuses, accepted findings, and what reaches the terminal.

use crate::support::{Scratch, agent, list, root};

#[test]
fn every_shipped_scenario_passes_with_its_accepted_findings() {
    let scratch = Scratch::new();
    let files = std::fs::read_dir(root().join("scenarios"))
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    let names: Vec<_> = files.filter(|name| name.ends_with(".toml")).collect();
    assert!(!names.is_empty());
    for name in names {
        let ran = scratch.run(&format!("test scenarios/{name}"));
        assert!(ran.status == 0 && !ran.stdout.contains("no longer found"), "{name}\n{}{}", ran.stdout, ran.stderr);
        assert!(ran.stdout.lines().count() <= 60, "the report of {name} does not fit a screen");
    }
}

#[test]
fn only_a_new_finding_fails_once_the_old_ones_are_accepted() {
    let scratch = Scratch::new();
    let room = scratch.read("scenarios/hot-room.toml");
    scratch.write("s.toml", &room);
    assert_eq!(["test s.toml", "test s.toml --accept", "test s.toml"].map(|line| scratch.run(line).status), [1, 0, 0]);

    scratch.write(
        "s.accepted",
        scratch.read("s.accepted").replace("[[finding]]", "# The sensors are redundant.\n[[finding]]"),
    );
    scratch.write("s.toml", room.replace(r#"idle = ["cool", "hot"]"#, r#"idle = ["cool"]"#));
    assert_eq!(["test s.toml", "test s.toml --accept"].map(|line| scratch.run(line).status), [1, 0]);
    assert!(scratch.read("s.accepted").contains("# The sensors are redundant."));

    scratch.write("s.toml", scratch.read("scenarios/hot-room-repaired.toml"));
    scratch.run("test s.toml --accept");
    scratch.write("s.toml", &room);
    assert_eq!(scratch.run("test s.toml").status, 1, "a finding that was fixed and comes back is new");
}

#[test]
fn a_damaged_file_of_accepted_findings_is_refused_and_left_alone() {
    let scratch = Scratch::new();
    for (text, expected) in
        [("version = 1\n[[finding]]\nagent = 3\n", "hot-room.accepted:3"), ("version = 9\n", "upgrade")]
    {
        scratch.write("scenarios/hot-room.accepted", text);
        let ran = scratch.run("test scenarios/hot-room.toml --accept");
        assert!(ran.status == 2 && ran.stderr.contains(expected), "{}", ran.stderr);
        assert_eq!(scratch.read("scenarios/hot-room.accepted"), text);
    }
}

#[test]
fn each_replay_command_can_be_pasted_and_shows_its_finding() {
    let scratch = Scratch::new();
    scratch
        .write("it's mine.toml", format!("params = {{ N = 1 }}\n{}", scratch.read("scenarios/imminent-danger.toml")));
    let report = scratch.json("test \"it's mine.toml\" --set N=2");
    assert_eq!(list(&report["findings"]).len(), 7);
    for finding in list(&report["findings"]) {
        let (_, arguments) = finding["replay"].as_str().unwrap().split_once(" replay ").unwrap();
        assert_eq!(scratch.json(&format!("replay {arguments}"))["cause"], finding["cause"]);
    }
}

#[test]
fn init_writes_a_scenario_that_passes_and_overwrites_nothing() {
    let scratch = Scratch::new();
    assert_eq!(
        ["init", "test scenario.toml", "run scenario.toml", "init"].map(|line| scratch.run(line).status),
        [0, 0, 0, 2]
    );
}

#[test]
fn a_scenario_cannot_control_the_terminal() {
    let text = agent("", "", &[r#"name = "red\u001b[31m", from = "s", to = "bell\u0007""#]);
    let scratch = Scratch::with(&format!("about = \"\\u001b]0;title\"\n{text}"));
    for line in [
        "test s.toml",
        "plan s.toml",
        "plan s.toml --asp",
        "run s.toml --trace s.trace",
        "replay s.trace",
        "facts s.trace",
        "test s.toml --set \u{1b}=1",
    ] {
        let ran = scratch.run(line);
        let output = ran.stdout + &ran.stderr;
        assert!(!output.is_empty() && !output.contains(['\u{1b}', '\u{7}']), "{line}");
    }
}

#[test]
fn colour_is_for_terminals() {
    let scratch = Scratch::new();
    assert!(!scratch.run("test scenarios/door.toml").stdout.contains('\u{1b}'));
    assert!(
        scratch.command("test scenarios/door.toml").env("CLICOLOR_FORCE", "1").output().unwrap().stdout.contains(&0x1b)
    );
}

#[test]
fn every_verb_prints_one_json_document_even_when_it_fails() {
    let scratch = Scratch::new();
    let door = "scenarios/door.toml";
    for line in [
        &format!("run {door} --trace t.trace"),
        "facts t.trace",
        "replay t.trace",
        &format!("plan {door} --asp"),
        "init",
        "test absent.toml",
        "test",
        "facts scenario.toml",
    ] {
        assert!(scratch.json(line).is_object(), "{line}");
    }
}
