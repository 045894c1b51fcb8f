//! The speed and size of live runs, beside JADE's.

use defeater::{Nodes, Runner, Scenario, Verdict};

use crate::jade::{Jade, beside};
use crate::workloads::{self, Workload};
use crate::{actors, measure};

/// A rate, counting all from building the scenario to its verdict.
pub fn rate(count: i64, scenario: &Scenario, nodes: Option<&Nodes>) -> f64 {
    let runtime = measure::runtime();
    let (time, (verdict, steps)) = measure::median(5, || {
        let program = scenario.clone().build().expect("the scenario is sound");
        let runner = nodes.cloned().into_iter().fold(Runner::new(&program), Runner::nodes);
        let report = runtime.block_on(runner.live()).expect("it runs");
        (report.verdict(), report.tally().steps)
    });
    assert!(verdict == Verdict::Stable && steps >= count as u64, "the work was not done");
    count as f64 / time.as_secs_f64()
}

fn compare(title: &str, workload: &Workload, theirs: &[f64]) {
    let from_file = rate(workload.count, &Scenario::parse("work.toml", &workload.file), None);
    println!(
        "{title}, a second: {}",
        beside(&[("file", from_file), ("Rust", rate(workload.count, &workload.built, None))], theirs)
    );
}

pub fn report(jade: &Jade) {
    compare("messages, 1 pair", &workloads::pairs(1, 1_000_000), &jade.figures("pairs", 1, 20_000));
    compare("messages, 100 pairs", &workloads::pairs(100, 10_000), &jade.figures("pairs", 100, 1_000));
    println!("the same with a bare ractor actor for each agent: {:.0}", actors::rate(100, 10_000));
    compare("messages, ring of 1,000", &workloads::ring(1000, 2_000), &jade.figures("ring", 1000, 30));
    compare("rounds of contract net, 50 bidders", &workloads::tender(50, 5_000), &jade.figures("tender", 50, 500));
    compare("FSM transitions", &workloads::cycle(10_000_000), &jade.figures("cycle", 1, 2_000_000));

    let theirs = jade.figures("idle", 10_000, 0);
    compare("idle agents started", &workloads::idle(100_000), &theirs);
    theirs.get(1).inspect(|bytes| println!("an idle agent in JADE: {bytes:.0} bytes"));
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    for agents in [100_000, 1_000_000] {
        let file = folder.path().join("idle.toml");
        std::fs::write(&file, workloads::idle(agents).file).expect("it can be written");
        println!("{agents} idle agents: {:.0} MB", measure::peak_megabytes(&["run", &file.to_string_lossy()]));
    }

    let file = folder.path().join("pairs.toml");
    std::fs::write(&file, workloads::pairs(100, 50_000).file).expect("it can be written");
    let [one, two] = ["0", "0,1"].map(|cores| measure::process(5, measure::on_cores(cores).arg("run").arg(&file)));
    println!("100 pairs, whole process: {one:.2?} on one core, {two:.2?} on two ({:.2}x)", one.div_duration_f64(two));

    let ours = measure::command(21, &["run", "scenarios/ping-pong.toml"]);
    print!("run ping-pong, whole process: {ours:.1?}");
    if jade.is_installed() {
        let (theirs, _) = measure::median(5, || jade.figures("boot", 1, 0));
        print!(" ({:.0}x); JADE, with one agent that does nothing: {theirs:.0?}", theirs.div_duration_f64(ours));
    }
    println!();
}
