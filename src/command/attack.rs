//! `attack`

use std::path::PathBuf;

use clap::Args;

use super::reports::ReportFiles;
use super::waiting::SearchLimits;
use super::{Session, Status, Subject};
use crate::files::create_folder;
use crate::report::SearchAdvice;
use crate::{AttackReport, Error, report};

#[derive(Args)]
pub struct Attack {
    #[command(flatten)]
    subject: Subject,
    /// Attack only this property
    #[arg(long, value_name = "NAME")]
    property: Option<String>,
    /// The most operations, in place of the scenario's budget
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(defeater_behaviours::MOST_OPERATIONS)))]
    budget: Option<u32>,
    /// Save each attack as a trace in this folder
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    /// Record today's attacks beside the scenario, so that only new or shorter ones fail
    #[arg(long)]
    accept: bool,
    /// Show every line of each time line
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    reports: ReportFiles,
    #[command(flatten)]
    limits: SearchLimits,
}

impl Attack {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        self.reports.check(&self.save)?;
        let mut program = session.program(&self.subject)?;
        program.intruder.budget = self.budget.unwrap_or(program.intruder.budget);
        self.save.as_deref().map_or(Ok(()), create_folder)?;
        let mut report =
            self.limits.search(|bounds| AttackReport::new(program, self.property.as_deref(), bounds))??;
        let saved = self.save.as_ref().map(|folder| report.save(folder)).transpose()?.unwrap_or_default();
        if self.accept {
            let was_whole = self.subject.settings().is_empty()
                && self.property.is_none()
                && self.budget.is_none()
                && report.is_complete();
            let found = Vec::from_iter(report.attacks().map(|attack| attack.known()));
            report.accepted.record(&report.program, &found, was_whole)?;
        }
        let advice = SearchAdvice { replays: self.subject.replays(&saved), is_from_command: true, all: self.all };
        self.reports.write(&report)?;
        if session.json {
            report::attack::json(session.out, &report, &advice)?;
        } else {
            report::attack::text(&mut session.page(), &report, &advice)?;
        }
        Ok(Status::of(report.attacks().any(|attack| !attack.accepted), !report.is_complete()))
    }
}
