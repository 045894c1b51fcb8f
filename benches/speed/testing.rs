//! The speed of the test agent.

use defeater::{Limits, Scenario};
use defeater_tester::{Campaign, Plan};

use crate::jade::{Jade, beside};
use crate::measure;

/// A chain of `length` decisions, each among `ways` transitions on an input of its own.
fn chain(length: usize, ways: usize) -> String {
    let inputs: String = (0..length).map(|at| format!("x{at} = {{ min = 0, max = {} }}\n", ways - 1)).collect();
    let transition = |(at, way)| format!("{{ from = \"s{at}\", to = \"s{}\", when = \"x{at} == {way}\" }},\n", at + 1);
    let transitions: String = (0..length).flat_map(|at| (0..ways).map(move |way| (at, way))).map(transition).collect();
    format!(
        "[agents.a.inputs]\n{inputs}[agents.a.fsm]\ninitial = \"s0\"\nfinal = [\"s{length}\"]\ntransitions = [\n{transitions}]\n"
    )
}

pub fn report(jade: &Jade) {
    for name in ["door", "imminent-danger", "imminent-danger-sequence", "hot-room"] {
        let time = measure::command(21, &["test", &format!("scenarios/{name}.toml")]);
        println!("test {name}, whole process: {time:.1?}");
    }

    let program = Scenario::parse("five.toml", &chain(4, 8)).build().expect("the scenario is sound");
    let plan = || Plan::with_runs(&program.system, Limits::default()).expect("clingo works");
    let (whole, runs) =
        measure::median(11, || Campaign::run(&program, plan(), None, |_| ()).expect("it plans").runs().len());
    let mut plans: Vec<Plan> = (0..11).map(|_| plan()).collect();
    let (running, _) = measure::median(11, || plans.pop().map(|plan| Campaign::run(&program, plan, None, |_| ())));
    let [whole, running] = [whole, running].map(|time| runs as f64 / time.as_secs_f64());
    let theirs = jade.figures("runs", 1, 1000);
    println!(
        "{runs} runs of a five-state agent, a second: {}",
        beside(&[("running", running), ("with planning", whole)], &theirs)
    );

    let folder = tempfile::tempdir().expect("there is a temporary folder");
    for length in [200, 2000] {
        let file = folder.path().join("chain.toml");
        std::fs::write(&file, chain(length, 2)).expect("it can be written");
        let (covered, total) = defeater::test(Scenario::load(&file)).coverage();
        let (time, megabytes) = measure::cost(3, &["test", &file.to_string_lossy()]);
        println!("{length} two-way decisions: {covered} of {total} transitions in {time:.2?} and {megabytes:.0} MB");
    }
}
