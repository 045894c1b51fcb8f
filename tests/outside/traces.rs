//! Trace files, and the facts that come from them.

use std::io::Read;

use defeater::capture::{Event, EventKind, Header, Sink, TraceError, TraceReader, TraceWriter};
use serde_json::json;

use crate::support::Scratch;

fn events(bytes: &[u8]) -> Result<Vec<Event>, TraceError> {
    TraceReader::new(bytes)?.collect()
}

fn recorded(scratch: &Scratch, arguments: &str) -> Vec<u8> {
    scratch.run(&format!("{arguments} --trace t.trace"));
    std::fs::read(scratch.path("t.trace")).unwrap()
}

#[test]
fn the_replay_of_a_trace_that_is_damaged_half_way_is_one_json_document() {
    let scratch = Scratch::new();
    let mut bytes = recorded(&scratch, "run scenarios/ping-pong.toml --set ROUNDS=20000 --simulate");
    let at = bytes.len() / 8;
    bytes[at] ^= 255;
    scratch.write("t.trace", bytes);
    let ran = scratch.run("replay t.trace --json");
    let replay = ran.json();
    assert_eq!((ran.status, &replay["steps"][0]["step"]), (2, &json!(1)));
    assert!(replay["errors"][0]["message"].as_str().unwrap().contains("damaged"));
}

#[test]
fn a_trace_cut_at_any_byte_opens_up_to_its_last_whole_event() {
    let bytes = recorded(&Scratch::new(), "run scenarios/ping-pong.toml --simulate --set ROUNDS=2");
    let whole = events(&bytes).unwrap();
    let cuts: Vec<_> = (0..bytes.len())
        .map(|length| events(&bytes[..length]))
        .skip_while(Result::is_err)
        .map(Result::unwrap)
        .collect();
    assert!(cuts.iter().all(|cut| whole.starts_with(cut)));
    let mut lengths: Vec<_> = cuts.iter().map(Vec::len).collect();
    lengths.dedup();
    assert_eq!(lengths, (0..whole.len()).collect::<Vec<_>>());
}

#[test]
fn the_trace_of_a_killed_run_is_unknown_rather_than_stable() {
    let scratch = Scratch::new();
    let mut child = scratch
        .command("run scenarios/ping-pong.toml --set ROUNDS=1000000000 --trace /dev/stdout")
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let mut bytes = vec![0; 50_001];
    child.stdout.as_mut().unwrap().read_exact(&mut bytes).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    scratch.write("t.trace", bytes);
    let replay = scratch.run("replay t.trace --json");
    assert_eq!(
        (replay.status, json!([replay.json()["cause"], replay.json()["ending"]])),
        (3, json!(["budget", "cut_off"]))
    );
}

#[test]
fn a_changed_byte_is_reported_rather_than_believed() {
    let mut bytes = recorded(&Scratch::new(), "run scenarios/door.toml --simulate");
    let last = bytes.len() - 1;
    bytes[last] ^= 1;
    assert!(matches!(events(&bytes), Err(TraceError::Damaged(_))));
    bytes[8] = 99;
    assert!(matches!(events(&bytes), Err(TraceError::Version(99))));
}

#[test]
fn a_default_that_was_not_possible_is_caught() {
    let scratch = Scratch::new();
    let bytes = recorded(&scratch, "replay scenarios/imminent-danger.toml --run 1");
    assert_eq!(scratch.json("replay t.trace")["agents"]["walker"]["possible"], true);

    let header: Header = TraceReader::new(&bytes[..]).unwrap().header().clone();
    let mut forged = events(&bytes).unwrap();
    forged.remove(forged.iter().position(|event| matches!(event.kind, EventKind::Told(..))).unwrap());
    TraceWriter::new(std::fs::File::create(scratch.path("t.trace")).unwrap(), &header).unwrap().write(&forged);
    assert_eq!(scratch.json("replay t.trace")["agents"]["walker"]["possible"], false);
}

#[test]
fn an_event_that_is_forged_into_the_step_of_another_agent_is_shown_as_its_own() {
    let scratch = Scratch::new();
    let bytes = recorded(&scratch, "run scenarios/contract-net.toml --set LOADS=1 --simulate");
    let header: Header = TraceReader::new(&bytes[..]).unwrap().header().clone();
    let mut forged = events(&bytes).unwrap();
    // With these gone, the first decision at an instant seems to have led to all that follows.
    let first = forged.iter().position(|event| event.agent.0 > 0).unwrap();
    forged.retain(|event| event.sequence == first as u64 || !matches!(event.kind, EventKind::Decided(_)));
    TraceWriter::new(std::fs::File::create(scratch.path("t.trace")).unwrap(), &header).unwrap().write(&forged);
    assert_eq!(scratch.json("replay t.trace")["agents"]["manager"]["possible"], false);
}

#[test]
fn a_run_that_is_stopped_with_a_default_to_apply_is_not_closed() {
    let scratch = Scratch::new();
    recorded(&scratch, "run scenarios/ping-pong.toml --simulate --max-steps 1 --seed 1");
    let agents = &scratch.json("replay t.trace")["agents"];
    assert_eq!(agents["client"]["closed"], false);
}

#[test]
fn facts_have_the_predicates_of_the_paper() {
    let scratch = Scratch::new();
    recorded(&scratch, "run scenarios/ping-pong.toml --simulate --set ROUNDS=1");
    let answer = defeater_tester::answer_sets(&scratch.run("facts t.trace").stdout).unwrap().remove(0);
    let expected = [
        r#"capture(state("client","playing"))"#,
        r#"captured(state("client","done"),true)"#,
        r#"captured(state("server","serving"),false)"#,
        r#"applied(default("server","answer"))"#,
        r#"holds(state("client","done"),5)"#,
        r#"at(state("client","playing"),true,5)"#,
        r#"delivered(2,"server","client","pong",5)"#,
        r#"sent_field(1,"n",1)"#,
    ];
    for fact in expected {
        assert!(answer.iter().any(|atom| atom == fact), "{fact}");
    }
}

#[test]
fn a_trace_never_replaces_a_file_of_another_kind() {
    let scratch = Scratch::new();
    let before = scratch.read("scenarios/door.toml");
    assert_eq!(scratch.run("run scenarios/door.toml --trace scenarios/door.toml").status, 2);
    assert_eq!(scratch.read("scenarios/door.toml"), before);
}
