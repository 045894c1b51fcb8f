//! The speed of runs and campaigns on nodes, which are processes on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use defeater::{Nodes, Scenario};

use crate::jade::{Jade, beside};
use crate::{measure, running, workloads};

struct Node {
    process: Child,
    address: String,
}

impl Node {
    /// One that may use these cores, as `taskset` names them.
    fn on(cores: &str) -> Self {
        let mut taskset = measure::on_cores(cores);
        taskset.args(["node", "--listen", "127.0.0.1:0"]);
        let mut process = taskset.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("taskset is installed");
        let line = process.stdout.take().and_then(|out| BufReader::new(out).lines().next()?.ok());
        let address = line.and_then(|line| Some(line.strip_prefix("listening on ")?.into()));
        Self { process, address: address.expect("the node starts") }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

pub fn report(jade: &Jade) {
    let free = ["0,1"; 2].map(Node::on);
    let nodes = Nodes::new(free.iter().map(|node| &node.address));
    for (pairs, rounds, their_rounds) in [(1, 20_000, 5_000), (100, 10_000, 100)] {
        let workload = workloads::pairs(pairs, rounds);
        let file = format!("run.placement = [['left'], ['right']]\n{}", workload.file);
        let ours = running::rate(workload.count, &Scenario::parse("work.toml", &file), Some(&nodes));
        let theirs = jade.figures("apart", pairs, their_rounds);
        println!("messages between two processes, {pairs} pairs, a second: {}", beside(&[("file", ours)], &theirs));
    }

    let pinned = ["0", "1"].map(Node::on);
    let both = format!("{},{}", pinned[0].address, pinned[1].address);
    for campaign in [
        "run scenarios/water-tank.toml --simulate --runs 50000",
        "test scenarios/water-tank-hardened.toml --max-runs 100000",
    ] {
        let time = |nodes| measure::command(3, &Vec::from_iter(campaign.split(' ').chain(["--nodes", nodes])));
        let (one, two) = (time(&pinned[0].address), time(&both));
        println!("{campaign}: {one:.2?} on one core's node, {two:.2?} on two ({:.2}x)", one.div_duration_f64(two));
    }
}
