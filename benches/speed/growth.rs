//! What ten times the work costs.

use crate::measure;

pub fn report() {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let trace = folder.path().join("t.trace").display().to_string();
    for (scenario, param, size) in [("two-phase-commit", "N", 5_000), ("ping-pong", "ROUNDS", 100_000)] {
        for size in [size, 10 * size] {
            let run = format!("run scenarios/{scenario}.toml --set {param}={size}");
            let commands = [
                run.clone(),
                format!("{run} --simulate --trace {trace}"),
                format!("facts {trace}"),
                format!("replay {trace}"),
            ];
            let figures = commands.map(|command| {
                let (time, megabytes) = measure::cost(3, &Vec::from_iter(command.split(' ')));
                format!("{time:.2?} and {megabytes:.0} MB")
            });
            let megabytes = std::fs::metadata(&trace).expect("it was written").len() as f64 / 1e6;
            println!(
                "{scenario}, {param} = {size}: run, with a trace of {megabytes:.0} MB, facts, replay: {}",
                figures.join("; ")
            );
        }
    }
}
