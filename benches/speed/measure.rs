//! Timing and weighing.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const WEIGH: &str = "DEFEATER_BENCH_WEIGH";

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
pub fn command(repeats: usize, arguments: &[&str]) -> Duration {
    process(repeats, Command::new(env!("CARGO_BIN_EXE_defeater")).args(arguments))
}

/// The command's median time, and its peak memory in megabytes.
pub fn cost(repeats: usize, arguments: &[&str]) -> (Duration, f64) {
    (command(repeats, arguments), peak_megabytes(arguments))
}

/// The `defeater` command, kept to these cores, as `taskset` names them.
pub fn on_cores(cores: &str) -> Command {
    let mut taskset = Command::new("taskset");
    taskset.args(["-c", cores, env!("CARGO_BIN_EXE_defeater")]);
    taskset
}

/// The median time of a process that must come to an answer.
pub fn process(repeats: usize, command: &mut Command) -> Duration {
    let (time, status) = median(repeats, || command.stdout(Stdio::null()).status());
    assert!(matches!(status.expect("the command starts").code(), Some(0 | 1)), "{command:?} gave no answer");
    time
}

/// The peak memory, in megabytes, of a fresh process that does what the command does with these arguments.
pub fn peak_megabytes(arguments: &[&str]) -> f64 {
    let mut child = Command::new(std::env::current_exe().expect("it has a path"));
    let said = child.args(arguments).env(WEIGH, "1").stdout(Stdio::null()).output().expect("it starts").stderr;
    String::from_utf8_lossy(&said).trim().parse::<f64>().map_or(f64::NAN, |kibibytes| kibibytes * 0.001_024)
}

/// Does the child's half of [`peak_megabytes`], if this process is that child. Only Linux says the figure.
pub fn serve_as_child() -> bool {
    if std::env::var_os(WEIGH).is_none() {
        return false;
    }
    defeater::main_for_files();
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    eprint!("{}", status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap_or_default());
    true
}

pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Runtime::new().expect("tokio starts")
}
