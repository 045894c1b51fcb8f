//! Runs the real binary in a scratch folder that holds a copy of the shipped scenarios.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub struct Scratch(tempfile::TempDir);

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{}\n{}", self.stdout, self.stderr))
    }
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

impl Scratch {
    pub fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(scratch.path("scenarios")).unwrap();
        for file in std::fs::read_dir(root().join("scenarios")).unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), scratch.path("scenarios").join(file.file_name())).unwrap();
        }
        scratch
    }

    /// With `text` saved as `s.toml`.
    pub fn with(text: &str) -> Self {
        let scratch = Self::new();
        scratch.write("s.toml", text);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_defeater"));
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path()).env_clear();
        command
    }

    /// The command, started by a shell that has first done this.
    pub fn command_after(&self, preparation: &str, arguments: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &format!(r#"{preparation}; exec "$0" {arguments}"#), env!("CARGO_BIN_EXE_defeater")]);
        command.current_dir(self.0.path()).env_clear();
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    pub fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --json")).json()
    }
}

/// One agent `a`, with these lines before its machine, and these keys and transitions in it.
pub fn agent(beliefs: &str, keys: &str, transitions: &[&str]) -> String {
    let transitions: String = transitions.iter().map(|transition| format!("  {{ {transition} }},\n")).collect();
    format!("[agents.a]\n{beliefs}\n[agents.a.fsm]\ninitial = \"s\"\n{keys}\ntransitions = [\n{transitions}]\n")
}

/// The JSON of `test` on this scenario.
pub fn test(text: &str) -> Value {
    Scratch::with(text).json("test s.toml")
}

/// The JSON of a simulated `run` of this scenario.
pub fn simulate(text: &str) -> Value {
    Scratch::with(text).json("run s.toml --simulate")
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

/// The ids of a test's findings.
pub fn findings(report: &Value) -> Vec<&str> {
    list(&report["findings"]).iter().map(|finding| finding["id"].as_str().unwrap()).collect()
}

/// The shortest run of the finding with this id.
pub fn run_of<'a>(report: &'a Value, id: &str) -> &'a Value {
    let finding = list(&report["findings"]).iter().find(|finding| finding["id"] == id);
    let finding = finding.unwrap_or_else(|| panic!("{id} is not among {:?}", findings(report)));
    list(&report["runs"]).iter().find(|run| run["id"] == finding["run"]).unwrap()
}

/// The values told at each decision of a run.
pub fn told(run: &Value) -> Value {
    list(&run["told"]).iter().map(|told| told["values"].clone()).collect()
}

/// What a simulated run of this scenario logs, as `1s agent: text`.
pub fn logs(text: &str) -> Vec<String> {
    let ran = Scratch::with(text).run("run s.toml --simulate --json");
    assert_ne!(ran.status, 2, "{}", ran.stdout);
    ran.stderr.lines().map(|line| line.trim().into()).collect()
}

/// The facts of a simulated run of this scenario.
pub fn facts(text: &str) -> String {
    let scratch = Scratch::with(text);
    let ran = scratch.run("run s.toml --simulate --trace t.trace");
    assert_ne!(ran.status, 2, "{}", ran.stderr);
    scratch.run("facts t.trace").stdout
}

/// The JSON of a live run, once it has been seen to leave the agents as a simulation does, in one process and on nodes.
pub fn live_as_simulated(text: &str) -> Value {
    let (scratch, node) = (Scratch::with(text), defeater::Node::new().listen("127.0.0.1:0").unwrap());
    let live = scratch.json("run s.toml");
    assert!(live["agents"].is_object(), "{live}");
    assert_eq!(live["agents"], simulate(text)["agents"]);
    assert_eq!(live["agents"], scratch.json(&format!("run s.toml --nodes {0},{0},{0}", node.address()))["agents"]);
    live
}

/// The text of a scenario that is shipped.
pub fn shipped(name: &str) -> String {
    std::fs::read_to_string(root().join(format!("scenarios/{name}.toml"))).unwrap()
}
