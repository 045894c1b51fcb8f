//! Timing and weighing.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use defeater::{Limits, Runner, Scenario, TestReport};

/// The median time of `work`, and its last result.
pub fn median<T>(repeats: usize, mut work: impl FnMut() -> T) -> (Duration, T) {
    let mut timed: Vec<(Duration, T)> = (0..repeats)
        .map(|_| {
            let began = Instant::now();
            let result = work();
            (began.elapsed(), result)
        })
        .collect();
    timed.sort_by_key(|(time, _)| *time);
    timed.swap_remove(repeats / 2)
}

/// The median time of the whole `defeater` process.
pub fn command(repeats: usize, verb: &str, file: &Path) -> Duration {
    let run = || Command::new(env!("CARGO_BIN_EXE_defeater")).arg(verb).arg(file).stdout(Stdio::null()).status();
    let (time, status) = median(repeats, run);
    assert!(matches!(status.expect("the command starts").code(), Some(0 | 1)), "{verb} {file:?} gave no answer");
    time
}

/// The peak memory, in megabytes, of a fresh process that runs or tests `file`.
pub fn peak_megabytes(verb: &str, file: &Path) -> f64 {
    let child =
        Command::new(std::env::current_exe().expect("it has a path")).args(["--weigh", verb]).arg(file).output();
    String::from_utf8_lossy(&child.expect("it starts").stdout)
        .trim()
        .parse::<f64>()
        .map_or(f64::NAN, |kilobytes| kilobytes / 1000.0)
}

/// Does the child's half of [`peak_megabytes`], if this process is that child. Only Linux says the figure.
pub fn serve_as_child() -> bool {
    let arguments: Vec<_> = std::env::args().skip_while(|argument| argument != "--weigh").collect();
    let [_, verb, file] = &arguments[..] else { return false };
    let program = Scenario::load(file).build().expect("the scenario is sound");
    drop(match verb.as_str() {
        "test" => TestReport::new(program, Limits::default()).expect("clingo works").to_string(),
        _ => runtime().block_on(Runner::new(&program).live()).expect("it runs").to_string(),
    });
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    print!("{}", status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap_or_default());
    true
}

pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Runtime::new().expect("tokio starts")
}
