//! `diff`

use std::path::{Path, PathBuf};

use clap::Args;
use defeater_behaviours::{Scenario, import, is_model};

use super::test::LimitOptions;
use super::waiting::spinner;
use super::{Session, Status, Subject};
use crate::diffing::MOST_STEPS;
use crate::{DiffReport, Error, report};

#[derive(Args)]
#[command(mut_arg("file", |file| file.value_name("NEW").help("The same, after the change")))]
pub struct Diff {
    /// The scenario as it was, or a model that `import` reads
    old: PathBuf,
    #[command(flatten)]
    subject: Subject,
    /// List everything that came and went
    #[arg(long)]
    all: bool,
    /// Stop comparing the versions of an agent after this many steps
    #[arg(long, value_name = "N", default_value_t = MOST_STEPS, help_heading = "Limits")]
    max_compared: u64,
    #[command(flatten)]
    limits: LimitOptions,
}

impl Diff {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        let load = |path: &Path| {
            let scenario = if is_model(path) { Scenario::parse(path, &import(path)?) } else { Scenario::load(path) };
            Ok(scenario.set_all(&self.subject.settings()).build()?)
        };
        let (old, new) =
            (load(&self.old)?, self.subject.file.as_deref().map_or_else(|| session.program(&self.subject), load)?);
        let busy = spinner("comparing");
        let report = DiffReport::new(old, new, self.limits.limits(), self.max_compared)?;
        drop(busy);
        if session.json {
            report::diff::json(session.out, &report)?;
        } else {
            report::diff::text(&mut session.page(), &report, self.all)?;
        }
        Ok(Status::of(report.differs(), !report.is_complete()))
    }
}
