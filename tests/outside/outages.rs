//! What is done to the processes of a cluster, and to the links between them.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::processes::{Node, Process, Proxy, on};
use crate::support::{Ran, Scratch};

/// The caller rings the worker until it hears that a call was lost, and the boss until it hears of a failure.
const CALLS: &str = r#"messages = { call = {}, answer = {} }
run.placement = [["caller", "boss"], ["worker"]]
agents.worker = { supervisor = "boss", cyclic = { on = "call", do = ["reply answer"] } }
agents.boss.sequence = [{ name = "watching" }, { name = "told", on = "failed" }]
[agents.caller.fsm]
initial = "new"
final = ["told"]
transitions = [
  { from = "new", to = "waiting", do = ["send call to worker"] },
  { from = "waiting", to = "calling", on = "answer", do = ["log 'through'"] },
  { from = "calling", to = "calling", after = "5ms", do = ["send call to worker"] },
  { from = "calling", to = "told", on = "undelivered call" },
]"#;

/// The sink counts the numbers that come in order. `WORK` makes it slow.
const STREAM: &str = r#"params = { N = 100_000, WORK = 0 }
messages.number = { n = { min = 0, max = 1_000_000_000 } }
run.placement = [["sink"], ["source"]]
agents.source.vars.n = 0
agents.source.fsm = { initial = "s", idle = ["s"], transitions = [{ from = "s", to = "s", when = "n < N", do = ["n = n + 1", "send number(n = n) to sink"] }] }
agents.sink.vars = { n = 0, work = 0 }
[agents.sink.fsm]
initial = "free"
idle = ["free"]
transitions = [
  { from = "free", to = "busy", on = "number", when = "msg.n == n + 1", do = ["n = msg.n", "work = 0"] },
  { from = "busy", to = "busy", when = "work < WORK", do = ["work = work + 1"] },
  { from = "busy", to = "free", when = "work >= WORK" },
]"#;

fn calling(scratch: &Scratch, nodes: &[Node], options: &str) -> Process {
    let mut run = Process::start(scratch, &format!("run s.toml --json --trace t.trace {options} {}", on(nodes)));
    run.says("through");
    run
}

fn assert_the_worker_was_lost(scratch: &Scratch, ran: &Ran, node: &Node) {
    let (report, replay) = (ran.json(), scratch.json("replay t.trace"));
    let agents = &report["agents"];
    assert_eq!(
        json!([ran.status, report["verdict"], report["cause"], agents["caller"]["state"], agents["boss"]["state"]]),
        json!([1, "disrupted", "failed", "told", "told"])
    );
    assert!(agents["worker"]["failure"].as_str().unwrap().contains(&format!("its node, {}, was lost", node.address)));
    assert_eq!(replay["verdict"], "disrupted");
    let facts = scratch.run("facts t.trace").stdout;
    assert!(facts.contains("gap(\"worker\",") && facts.contains(",lost)."));
}

fn assert_they_serve(scratch: &Scratch, nodes: &[Node]) {
    assert_eq!(scratch.json(&format!("run scenarios/ping-pong.toml {}", on(nodes)))["messages"], 2000);
}

fn assert_all_came(report: &Value, count: u64) {
    assert_eq!(
        json!([report["verdict"], report["agents"]["sink"]["beliefs"]["n"], report["ignored"], report["undelivered"]]),
        json!(["stable", count, 0, 0])
    );
}

#[test]
fn the_agents_of_a_killed_node_fail_though_it_is_restarted_at_once() {
    let scratch = Scratch::with(CALLS);
    let [first, second] = Node::several(&scratch);
    let (address, mut nodes) = (second.address.clone(), vec![first, second]);
    let run = calling(&scratch, &nodes, "--patience 2s");
    nodes.pop();
    nodes.push(Node::at(&scratch, &address));
    assert_the_worker_was_lost(&scratch, &run.finish(), &nodes[1]);
    assert_they_serve(&scratch, &nodes);
}

#[test]
fn a_node_that_thaws_after_it_was_given_up_drops_that_run_and_serves_the_next() {
    let scratch = Scratch::with(CALLS);
    let mut nodes = Node::several::<2>(&scratch);
    let mut run = calling(&scratch, &nodes, "--patience 2s");
    nodes[1].process.signal("STOP");
    run.says("is lost");
    nodes[1].process.signal("CONT");
    assert_the_worker_was_lost(&scratch, &run.finish(), &nodes[1]);
    nodes[1].process.says("is dropped");
    assert_they_serve(&scratch, &nodes);
}

#[test]
fn a_node_that_thaws_in_time_has_missed_nothing() {
    let scratch = Scratch::with(STREAM);
    let mut nodes = Node::several::<2>(&scratch);
    let run = Process::start(&scratch, &format!("run s.toml --json --set N=1000000 --patience 1m {}", on(&nodes)));
    nodes[0].process.says("begins");
    nodes[0].process.signal("STOP");
    // That takes longer than zenoh keeps a silent connection.
    assert_eq!(scratch.run(&format!("run scenarios/door.toml {}", on(&nodes))).status, 2);
    nodes[0].process.signal("CONT");
    assert_all_came(&run.finish().json(), 1_000_000);
    #[cfg(target_os = "linux")]
    assert!(nodes.iter().all(|node| node.process.peak_megabytes() < 60));
}

#[test]
fn nodes_clean_up_after_a_killed_coordinator_whose_trace_is_unknown() {
    let scratch = Scratch::with(CALLS);
    let mut nodes = Node::several::<2>(&scratch);
    drop(calling(&scratch, &nodes, "--patience 2s"));
    nodes.iter_mut().for_each(|node| _ = node.process.says("is dropped, since its coordinator is lost"));
    assert_eq!(scratch.json("replay t.trace")["verdict"], "unknown");
    assert_they_serve(&scratch, &nodes);
}

#[test]
fn ctrl_c_ends_the_run_on_every_node_with_a_whole_trace() {
    let scratch = Scratch::with(CALLS);
    let mut nodes = Node::several::<2>(&scratch);
    let run = calling(&scratch, &nodes, "");
    run.signal("INT");
    assert_eq!([&run.finish().json()["ending"], &scratch.json("replay t.trace")["ending"]], ["interrupted"; 2]);
    nodes.iter_mut().for_each(|node| _ = node.process.says("is over"));
}

#[test]
fn a_link_that_is_cut_again_and_again_loses_and_repeats_nothing() {
    let scratch = Scratch::with(STREAM);
    let nodes = Node::several::<2>(&scratch);
    let proxy = Proxy::new(&nodes[0], 700_000);
    assert_all_came(&scratch.json(&format!("run s.toml --nodes {},{}", proxy.address, nodes[1].address)), 100_000);
    assert!(proxy.cuts() >= 3);
}

#[test]
fn a_slow_receiver_slows_its_sender() {
    let scratch = Scratch::with(STREAM);
    let nodes = Node::several::<2>(&scratch);
    assert_all_came(&scratch.json(&format!("run s.toml --set N=500000 --set WORK=20 {}", on(&nodes))), 500_000);
    #[cfg(target_os = "linux")]
    assert!(nodes.iter().all(|node| node.process.peak_megabytes() < 60));
}

/// Each node has a sender and a receiver, so none may stop altogether while it waits for the next.
#[test]
fn a_ring_of_floods_loses_nothing() {
    let scratch = Scratch::with(
        r#"messages.number = {}
agents.source = { copies = 3, vars.n = 0, fsm = { initial = "s", idle = ["s"], transitions = [{ from = "s", to = "s", when = "n < 300_000", do = ["n = n + 1", "send number to sink[(index(self) + 1) % 3]"] }] } }
agents.sink = { copies = 3, cyclic.on = "number" }"#,
    );
    let nodes = Node::several::<3>(&scratch);
    let report = scratch.json(&format!("run s.toml {}", on(&nodes)));
    assert_eq!([&report["messages"], &report["undelivered"]], [900_000, 0]);
}

#[test]
fn a_run_whose_time_is_up_waits_for_a_frozen_node() {
    let scratch = Scratch::with(CALLS);
    let nodes = Node::several::<2>(&scratch);
    let run = calling(&scratch, &nodes, "--until 2s --patience 1m");
    nodes[1].process.signal("STOP");
    // That takes three seconds.
    assert_eq!(scratch.run(&format!("run scenarios/door.toml {}", on(&nodes))).status, 2);
    nodes[1].process.signal("CONT");
    let ran = run.finish();
    let facts = scratch.run("facts t.trace").stdout;
    let calls =
        |what| facts.lines().filter(|fact| fact.starts_with(what) && fact.contains(r#""worker","call""#)).count();
    assert!(calls("sent(") > 100 && calls("sent(") == calls("delivered("));
    assert!(ran.stderr.contains("was silent for"), "{}", ran.stderr);
}

#[test]
fn garbage_on_the_port_disturbs_no_run() {
    let scratch = Scratch::with(STREAM);
    let mut nodes = Node::several::<2>(&scratch);
    let run = Process::start(&scratch, &format!("run s.toml --json --set N=1000000 {}", on(&nodes)));
    nodes[0].process.says("begins");
    let noise = Vec::from_iter((0..200_000_u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 13) as u8));
    for garbage in [&b"GET / HTTP/1.1\r\n\r\n"[..], &noise, &[0xff; 70_000], &[0; 70_000]] {
        let mut stream = TcpStream::connect(&nodes[0].address).unwrap();
        _ = stream.write_all(garbage).and_then(|()| stream.shutdown(std::net::Shutdown::Write));
        _ = stream.read_to_end(&mut Vec::new());
    }
    assert_all_came(&run.finish().json(), 1_000_000);
    assert_they_serve(&scratch, &nodes);
}

#[test]
fn two_runs_share_the_nodes_and_nothing_else() {
    let scratch = Scratch::with(STREAM);
    let nodes = Node::several::<2>(&scratch);
    let start = |count| (Process::start(&scratch, &format!("run s.toml --json --set N={count} {}", on(&nodes))), count);
    for (run, count) in [300_000, 400_000].map(start) {
        assert_all_came(&run.finish().json(), count);
    }
}

#[test]
fn an_address_where_no_node_answers_is_named() {
    let (scratch, mute) = (Scratch::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = mute.local_addr().unwrap();
    for run in
        ["run", "test"].map(|verb| Process::start(&scratch, &format!("{verb} scenarios/door.toml --nodes {address}")))
    {
        let ran = run.finish();
        assert!(ran.status == 2 && ran.stderr.contains(&format!("no node answers at {address}")), "{}", ran.stderr);
    }
}

/// The sweep cannot run ahead of the reader of its output, so the first node dies half way, and only the second can finish.
#[test]
fn a_sweep_outlives_the_node_that_began_it() {
    let scratch = Scratch::new();
    let sweep = "run scenarios/alternating-bit.toml --simulate --runs 30000 --csv=runs";
    let [mut first, second] = Node::several(&scratch);
    let (address, both) = (second.address.clone(), format!("{},{}", first.address, second.address));
    drop(second);
    let mut run = Process::start(&scratch, &format!("{sweep} --nodes {both}"));
    first.process.says("begins");
    run.says("the others go on");
    let _second = Node::at(&scratch, &address);
    run.says("has joined");
    drop(first);
    assert!(run.finish().stdout == scratch.run(sweep).stdout);
}

#[test]
fn a_test_outlives_a_node_that_dies() {
    let scratch = Scratch::new();
    let test = "test scenarios/two-phase-commit.toml --set N=5 --json";
    let [mut first, second] = Node::several(&scratch);
    let run = Process::start(&scratch, &format!("{test} --patience 2s --nodes {},{}", first.address, second.address));
    first.process.says("begins");
    drop(first);
    assert!(run.finish().stdout == scratch.run(test).stdout);
}
