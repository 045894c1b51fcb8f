//! Runs and campaigns on nodes come out as they do in one process.

use defeater::{Agent, Behaviour, Nodes, Runner, Scenario, Task, Transition, Type, Verdict, rust};
use serde_json::{Value, json};

use crate::processes::{Node, on};
use crate::support::{Scratch, list, shipped};

const QUICK_TANK: &str = "scenarios/water-tank.toml --set TICK=20ms --set SILENCE=1m";

fn summary(report: &Value) -> Value {
    assert!(report["agents"].is_object(), "{report}");
    json!(["verdict", "cause", "ending", "transitions", "messages", "undelivered", "agents"].map(|key| &report[key]))
}

#[test]
fn contract_net_and_two_phase_commit_end_on_three_nodes_as_they_do_in_one_process() {
    let scratch = Scratch::new();
    let nodes = Node::several::<3>(&scratch);
    for scenario in ["contract-net.toml --set N=20 --set LOADS=50", "ping-pong.toml", "mechanical-trouble.toml"] {
        let spread = scratch.json(&format!("run scenarios/{scenario} {}", on(&nodes)));
        assert_eq!(summary(&spread), summary(&scratch.json(&format!("run scenarios/{scenario}"))), "{scenario}");
        assert_eq!(spread["nodes"], 3);
    }
    let commit = scratch.json(&format!("run scenarios/two-phase-commit.toml {}", on(&nodes)));
    assert_eq!([&commit["verdict"], &commit["ending"]], ["stable", "quiet"]);
    assert!(list(&commit["properties"]).iter().all(|property| property["result"] != "violated"), "{commit}");
}

#[test]
fn a_saved_attack_overflows_the_tank_on_three_nodes() {
    let scratch = Scratch::new();
    let nodes = Node::several::<3>(&scratch);
    let tank = "scenarios/water-tank.toml --set TICK=20ms --set SILENCE=30ms";
    scratch.run(&format!("attack {tank} --save attacks"));
    for attack in std::fs::read_dir(scratch.path("attacks")).unwrap() {
        let replay = format!("run {tank} --replay {}", attack.unwrap().path().display());
        let spread = scratch.json(&format!("{replay} {}", on(&nodes)));
        assert_eq!(spread["properties"][0]["result"], "violated", "{spread}");
        assert_eq!(summary(&spread), summary(&scratch.json(&replay)));
    }
}

#[test]
fn the_trace_has_each_message_sent_before_it_is_taken_and_serves_every_verb() {
    let scratch = Scratch::new();
    let nodes = Node::several::<3>(&scratch);
    let run = scratch.json(&format!("run {QUICK_TANK} --until 300ms --trace t.trace {}", on(&nodes)));
    assert_eq!([&run["verdict"], &run["ending"]], ["stable", "time_limit"]);
    assert_eq!(scratch.json("replay t.trace")["verdict"], "stable");
    scratch.write(
        "order.lp",
        "early(I) :- sent(I,_,_,_,S), delivered(I,_,_,_,T), T <= S.
         unsent(I) :- delivered(I,_,_,_,_), not sent(I,_,_,_,_).
         nodes(N) :- N = #count { X : placed(_,X) }.
         taken(N) :- N = #count { I : delivered(I,_,_,_,_) }.",
    );
    let mut atoms = list(&scratch.json("query t.trace order.lp")["answers"][0]).to_vec();
    atoms.sort_by_key(Value::to_string);
    assert_eq!(atoms, ["nodes(3)".into(), format!("taken({})", run["messages"])]);
}

#[test]
fn agents_go_where_the_file_places_them() {
    let placed = |placement: &str| format!("run.placement = {placement}\n{}", shipped("contract-net"));
    let scratch = Scratch::with(&placed(r#"[["bidder[0]"], ["manager", "bidder[4]"]]"#));
    let nodes = Node::several::<2>(&scratch);
    scratch.run(&format!("run s.toml --trace t.trace {}", on(&nodes)));
    let facts = scratch.run("facts t.trace").stdout;
    for (agent, node) in [("bidder[0]", 0), ("manager", 1), ("bidder[4]", 1)] {
        assert!(facts.contains(&format!("placed(\"{agent}\",\"{}\").", nodes[node].address)), "{facts}");
    }
    for (placement, error) in [
        (r#"[["bidder"], ["bidder[1]"]]"#, "is placed twice"),
        (r#"[["manger"]]"#, "manager"),
        (r#"[[], [], ["manager"]]"#, "is for 3 nodes"),
    ] {
        scratch.write("s.toml", placed(placement));
        let ran = scratch.run(&format!("run s.toml {}", on(&nodes)));
        assert!(ran.status == 2 && ran.stderr.contains(error), "{}", ran.stderr);
    }
}

/// A token goes round a ring of nodes, each of which is idle for most of the time.
#[test]
fn a_run_is_not_quiet_while_a_message_is_on_its_way() {
    let scratch = Scratch::with(
        r#"messages.token = { n = { min = 0, max = 9999 } }
run.script = [{ at = "0s", to = "member[0]", send = "token(n = 1)" }]
agents.member = { copies = 3, cyclic = { on = "token", when = "msg.n < 3000", do = ["send token(n = msg.n + 1) to member[(index(self) + 1) % 3]"] } }"#,
    );
    let nodes = Node::several::<3>(&scratch);
    let report = scratch.json(&format!("run s.toml {}", on(&nodes)));
    assert_eq!(json!([report["ending"], report["messages"], report["undelivered"]]), json!(["quiet", 2999, 0]));
}

#[test]
fn the_network_and_an_intruder_act_on_links_between_nodes() {
    let scratch = Scratch::with(
        r#"messages.reading = { n = { min = 0, max = 999 } }
run.placement = [["sensor"], ["screen"], ["mallory"]]
agents.sensor = { vars.n = 0, fsm = { initial = "s", idle = ["s"], transitions = [{ from = "s", to = "s", when = "n < 200", do = ["n = n + 1", "send reading(n = 1) to screen"] }] } }
agents.screen = { vars = { count = 0, sum = 0 }, cyclic = { on = "reading", do = ["count = count + 1", "sum = sum + msg.n"] } }
agents.mallory.cyclic = { on = "reading", do = ["forward(n = msg.n * 3)"] }
intruder.links = [{ from = "sensor", to = "screen", through = "mallory" }]
network.links = [{ from = "sensor", to = "screen", loss = 0.5, latency = ["1ms", "2ms"] }]"#,
    );
    let nodes = Node::several::<3>(&scratch);
    for (network, counts) in [("off", 200..=200), ("on", 50..=150)] {
        let report = scratch.json(&format!("run s.toml --network {network} {}", on(&nodes)));
        let screen = &report["agents"]["screen"]["beliefs"];
        let (count, faults) = (screen["count"].as_u64().unwrap(), report["faults"].as_u64().unwrap());
        assert!(counts.contains(&count) && screen["sum"] == 3 * count && count + faults == 200, "{report}");
    }
}

#[test]
fn tests_and_sweeps_give_the_local_result_run_for_run() {
    let scratch = Scratch::new();
    let nodes = Node::several::<2>(&scratch);
    for command in [
        "test scenarios/imminent-danger.toml --json",
        "test scenarios/two-phase-commit.toml --seed 5 --json",
        "test scenarios/water-tank.toml --json",
        "run scenarios/alternating-bit.toml --simulate --runs 2000 --seed 9 --csv=runs",
    ] {
        let (local, spread) = (scratch.run(command), scratch.run(&format!("{command} {}", on(&nodes))));
        assert!(local.stdout.len() > 1000 && local.stdout == spread.stdout, "{command}\n{}", spread.stderr);
        assert_eq!(local.status, spread.status);
    }
}

fn compiled(start: i64) -> Scenario {
    let ask = Transition::new("ask").send("number", "doubler", [("n", rust([], || 21))]);
    let double = Transition::new("double").on("number").set("twice", rust(["msg.n"], |n: i64| 2 * n));
    Scenario::new("compiled")
        .message("number", [("n", Type::whole(0, 99))])
        .agent(Agent::new("asker").behaviour(Behaviour::one_shot(ask)))
        .agent(Agent::new("doubler").var("twice", start).behaviour(Behaviour::cyclic(double)))
        .agent(
            Agent::new("scales").var("kilos", 0).behaviour(Task::new([], async || 7).gives("kilos", Type::whole(0, 9))),
        )
}

#[tokio::test]
async fn a_rust_program_is_a_node_for_its_own_agents_and_no_others() {
    let node = defeater::Node::new().scenario(compiled(0)).listen("127.0.0.1:0").unwrap();
    let [same, other] = [0, 1].map(|start| compiled(start).build().unwrap());
    let run = |program| Runner::new(program).nodes(Nodes::new([node.address(), node.address()]));

    let report = run(&same).intruder(|message| message.tamper("n", 4).unwrap()).live().await.unwrap();
    assert_eq!(
        (report.verdict(), report.belief("doubler", "twice"), report.belief("scales", "kilos")),
        (Verdict::Stable, Some(&8.into()), Some(&7.into()))
    );
    let refusal = run(&other).live().await.err().unwrap().to_string();
    assert!(refusal.contains("does not have the same agents compiled in"), "{refusal}");
}

#[test]
fn only_a_member_of_the_cluster_is_served() {
    let scratch = Scratch::new();
    assert_eq!(["ours", "theirs", "ours"].map(|folder| scratch.run(&format!("certs {folder}")).status), [0, 0, 2]);
    let mut node = Node::start(&scratch, "node --listen 127.0.0.1:0 --tls ours");
    let run = |file, tls| scratch.run(&format!("run scenarios/{file}.toml --nodes {0},{0} {tls}", node.address));
    // This one trusts the node, so only the node's own check can keep it out.
    std::fs::copy(scratch.path("ours/authority.pem"), scratch.path("theirs/authority.pem")).unwrap();
    std::thread::scope(|scope| {
        for tls in ["", "--tls theirs"] {
            scope.spawn(move || assert!(run("door", tls).stderr.contains("no node answers")));
        }
    });
    assert_eq!(run("ping-pong", "--tls ours").status, 0);
    assert_eq!(node.process.says("note"), "note: a run of `ping-pong` begins");
}

#[test]
fn what_cannot_be_done_on_nodes_is_refused_by_name() {
    let scratch = Scratch::new();
    let door = "scenarios/door.toml --nodes";
    for (arguments, error) in [
        ("node --listen 0.0.0.0:0".into(), "needs mutual TLS"),
        ("node --listen 127.0.0.1:0 --tls nowhere".into(), "cannot read nowhere/authority.pem"),
        (format!("run {door} 0.0.0.0:1"), "needs mutual TLS"),
        (format!("run {door} 127.0.0.1"), "is not an address"),
        (format!("run {door} '127.0.0.1:1#iface=lo'"), "is not an address"),
        (format!("run {door} 127.0.0.1:1 --patience 1ms"), "from 1s to 1h"),
        (format!("run {door} 127.0.0.1:1 --simulate"), "one simulation cannot be spread"),
        (format!("run {door} 127.0.0.1:1 --max-steps 9"), "steps cannot be counted"),
    ] {
        let ran = scratch.run(&arguments);
        assert!(ran.status == 2 && ran.stderr.contains(error), "{arguments}: {}", ran.stderr);
    }
}
