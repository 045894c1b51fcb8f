//! `verify`

use std::path::PathBuf;

use clap::Args;

use super::reports::ReportFiles;
use super::waiting::SearchLimits;
use super::{Session, Status, Subject};
use crate::files::create_folder;
use crate::report::{self, SearchAdvice};
use crate::{Error, Reductions, VerifyReport};

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    subject: Subject,
    /// Decide only this property, and leave out the checks
    #[arg(long, value_name = "NAME")]
    property: Vec<String>,
    /// Save each counterexample and witness as a trace in this folder
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    /// Record today's findings beside the scenario, so that only new ones fail
    #[arg(long)]
    accept: bool,
    /// Show the witnesses, what each search left out, and every line of each run
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    reports: ReportFiles,
    /// Keep the agents, events, rules and vars that cannot affect a property
    #[arg(long, help_heading = "Reductions")]
    no_slicing: bool,
    /// Tell the members of each family apart
    #[arg(long, help_heading = "Reductions")]
    no_symmetry: bool,
    /// How many threads may work [default: one on each core]
    #[arg(long, value_name = "N", help_heading = "Reductions", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    limits: SearchLimits,
}

impl Verify {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        self.reports.check(&self.save)?;
        let (program, names) =
            (session.program(&self.subject)?, Vec::from_iter(self.property.iter().map(String::as_str)));
        self.save.as_deref().map_or(Ok(()), create_folder)?;
        let reductions = Reductions {
            slicing: !self.no_slicing,
            symmetry: !self.no_symmetry,
            threads: self.threads.map_or(0, usize::from),
        };
        let mut report = self.limits.search(|bounds| VerifyReport::new(program, &names, reductions, bounds))??;
        let saved = self.save.as_ref().map(|folder| report.save(folder)).transpose()?.unwrap_or_default();
        if self.accept {
            let was_whole = self.subject.settings().is_empty() && self.property.is_empty() && report.is_complete();
            let found = report.findings();
            report.accepted.record(&report.program, &found, was_whole)?;
        }
        let advice = SearchAdvice { replays: self.subject.replays(&saved), is_from_command: true, all: self.all };
        self.reports.write(&report)?;
        if session.json {
            report::verify::json(session.out, &report, &advice)?;
        } else {
            report::verify::text(&mut session.page(), &report, &advice)?;
        }
        Ok(Status::of(report.new_findings() > 0, !report.is_complete()))
    }
}
