//! The speed of `attack`, and that of `verify` beside SPIN's.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::measure;

const MODELS: &str = "benches/speed/models";

/// SPIN's search alone: the median of its own times, and the megabytes that it says it used. `None` if it is not installed.
fn spin(model: &str, size: u32) -> Option<(Duration, f64)> {
    let (folder, model) = (tempfile::tempdir().ok()?, std::fs::canonicalize(format!("{MODELS}/{model}.pml")).ok()?);
    let run = |program: &str, arguments: &[&str]| {
        let output = Command::new(program).args(arguments).current_dir(&folder).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    };
    run("spin", &[&format!("-DN={size}"), "-a", model.to_str()?])?;
    run("gcc", &["-O2", "-DSAFETY", "-o", "pan", "pan.c"])?;
    let search = || {
        let said = run(folder.path().join("pan").to_str()?, &["-w22", "-m200000"])?;
        assert!(said.contains("errors: 0") && !said.contains("too small"), "SPIN gave no proof:\n{said}");
        let figure = |label: &str| {
            said.lines().find(|line| line.contains(label))?.split_whitespace().find_map(|it| it.parse().ok())
        };
        Some((Duration::from_secs_f64(figure("elapsed time")?), figure("total actual memory")? * 1.048_576))
    };
    let mut searches = [search()?, search()?, search()?];
    searches.sort_by_key(|(time, _)| *time);
    Some(searches[1])
}

fn verify(repeats: usize, arguments: &str) -> (Duration, f64) {
    let arguments: Vec<_> = std::iter::once("verify").chain(arguments.split_whitespace()).collect();
    measure::cost(repeats, &arguments)
}

pub fn report() {
    for name in ["cooling-plant", "cooling-plant-hardened", "two-phase-commit", "water-tank", "water-tank-hardened"] {
        println!(
            "attack {name}, whole process: {:.1?}",
            measure::command(11, &["attack", &format!("scenarios/{name}.toml")])
        );
    }
    let commit = "scenarios/two-phase-commit.toml --property agreement --set FAULTS=0";
    for (model, size) in [("two-phase-commit", 6), ("lock", 15), ("election", 12)] {
        let own = format!("{MODELS}/{model}.toml");
        let subject = if Path::new(&own).exists() { format!("{own} --property safe") } else { commit.into() };
        let theirs = spin(model, size);
        println!(
            "{model}, N = {size}: {}",
            theirs
                .map_or("SPIN is skipped".into(), |(time, megabytes)| format!("SPIN {time:.2?} and {megabytes:.0} MB"))
        );
        for options in ["", "--no-symmetry", "--no-symmetry --threads 1"] {
            let (time, megabytes) = verify(3, &format!("{subject} --set N={size} {options}"));
            let ratios = theirs
                .map(|theirs| format!(" ({:.1}x, in 1/{:.1})", theirs.0.div_duration_f64(time), theirs.1 / megabytes));
            println!("  verify {options}: {time:.2?} and {megabytes:.0} MB{}", ratios.unwrap_or_default());
        }
    }
    for arguments in [&format!("{commit} --set N=12"), "scenarios/assembly-planning.toml"] {
        let (time, megabytes) = verify(3, arguments);
        println!("verify {arguments}: {time:.2?} and {megabytes:.0} MB");
    }
}
