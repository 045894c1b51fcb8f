//! The options that name a scenario, with its params and its start.

use std::path::{Path, PathBuf};

use clap::Args;
use defeater_behaviours::CHOSEN_START;

use super::command_line;
use crate::Error;
use crate::files::open_trace;

/// The scenario that a verb works on.
#[derive(Args)]
pub struct Subject {
    /// The scenario file
    pub file: Option<PathBuf>,
    /// Override a param
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    set: Vec<(String, String)>,
    /// Begin with the tables of this start, and no other
    #[arg(long, value_name = "NAME")]
    start: Option<String>,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().into(), value.into()))
        .ok_or("write NAME=VALUE, as in --set N=8")
}

impl Subject {
    /// Its params and its start, as a trace records them.
    pub fn settings(&self) -> Vec<(String, String)> {
        self.set.iter().cloned().chain(self.start.clone().map(|start| (CHOSEN_START.into(), start))).collect()
    }

    /// Unless it has settings of its own, takes those with which a trace was made.
    pub fn take_settings_from(&mut self, trace: &Path) -> Result<(), Error> {
        if self.settings().is_empty() {
            self.set = open_trace(trace)?.0.origin.map(|origin| origin.settings).unwrap_or_default();
        }
        Ok(())
    }

    /// For each trace, the line that makes it again.
    pub fn replays(&self, traces: &[PathBuf]) -> Vec<String> {
        let line = |trace: &PathBuf| {
            ["run".into()].into_iter().chain(self.arguments()).chain(["--replay".into(), trace.display().to_string()])
        };
        traces.iter().map(|trace| command_line(line(trace))).collect()
    }

    /// The arguments that name it again.
    pub fn arguments(&self) -> impl Iterator<Item = String> {
        let option = |(name, value): (String, String)| {
            if name == CHOSEN_START { [name, value] } else { ["--set".into(), format!("{name}={value}")] }
        };
        let settings = self.settings().into_iter().flat_map(option);
        self.file.iter().map(|file| file.display().to_string()).chain(settings)
    }
}
