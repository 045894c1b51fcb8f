//! A scenario on its way to a node.

use std::hash::BuildHasher;

use defeater_behaviours::{Program, Scenario};
use defeater_capture::codec;
use defeater_cluster::Trouble;
use defeater_runtime::{Behaviour, System};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

/// All that a node needs to build a program, so that it reads no file for it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cargo {
    name: String,
    /// The path and the text of its file. The path is only a name there.
    file: Option<(String, String)>,
    /// The same for each of its CSV files.
    tables: Vec<(String, String)>,
    settings: Vec<(String, String)>,
    fingerprint: u64,
}

impl Cargo {
    pub fn of(program: &Program) -> Self {
        let file = program.path().zip(program.origin()).map(|(path, origin)| (path.display().to_string(), origin.text));
        let (name, tables, settings) =
            (program.schema().name.clone(), program.tables.clone(), program.settings.clone());
        Self { name, file, tables, settings, fingerprint: fingerprint(program) }
    }

    /// The program from its file or, if it was built in Rust, from the node's own `compiled` scenarios.
    pub fn unload(&self, compiled: &[Scenario]) -> Result<Program, Trouble> {
        let from_file = self.file.iter().map(|(path, text)| Scenario::parse(path, text));
        let build = |scenario: Scenario| scenario.set_all(&self.settings).sealed(self.tables.clone()).build().ok();
        let mut programs = from_file.chain(compiled.iter().cloned()).filter_map(build);
        programs.find(|program| fingerprint(program) == self.fingerprint).ok_or_else(|| {
            Trouble::new(
                format_args!("`{}` is built in Rust, and it does not have the same agents compiled in", self.name),
                "start each node from the same build of your program, with its verb `node`",
            )
        })
    }
}

/// It cannot see inside closures.
fn fingerprint(program: &Program) -> u64 {
    let System { schema, behaviours, script, environment, network, detours } = &*program.system;
    let states: Vec<_> = behaviours.iter().map(Behaviour::initial).collect();
    let properties: Vec<_> = program.properties.iter().map(|property| &property.name).collect();
    let surroundings = format!("{script:?} {environment:?} {network:?} {detours:?} {:?}", program.until);
    FxBuildHasher.hash_one(codec::encode(&(schema, states, properties, surroundings)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scenario_from_a_peer_reads_no_file() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("rows.csv"), "n\n7\n").unwrap();
        let text =
            "[agents.a]\none_shot = {}\ntables.t = { columns = { n = { min = 0, max = 9 } }, rows = 'rows.csv' }";
        let cargo = Cargo::of(&Scenario::parse(folder.path().join("s.toml"), text).build().unwrap());
        assert!(Cargo { tables: Vec::new(), ..cargo.clone() }.unload(&[]).is_err());
        folder.close().unwrap();
        assert!(cargo.unload(&[]).is_ok());
    }
}
