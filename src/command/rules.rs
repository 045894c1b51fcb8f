//! `rules`

use clap::Args;

use super::reports::ReportFiles;
use super::waiting::spinner;
use super::{Session, Status, Subject};
use crate::accepted::KnownFault;
use crate::{Cases, Error, Fault, RulesReport, report};

#[derive(Args)]
pub struct Rules {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    cases: Cases,
    /// Record today's faults beside the scenario, so that only new ones fail
    #[arg(long)]
    accept: bool,
    #[command(flatten)]
    reports: ReportFiles,
    /// Also show the matrices, the graphs, the classes and every case
    #[arg(long)]
    all: bool,
}

impl Rules {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        self.reports.check(self.cases.history.iter().chain(&self.cases.errors))?;
        let (program, busy) = (session.program(&self.subject)?, spinner("running cases"));
        let mut report = RulesReport::new(program, &self.cases)?;
        drop(busy);
        if self.accept {
            let was_whole =
                self.cases.are_usual() && self.subject.settings().is_empty() && !report.stopped_at_a_limit();
            let known = |Fault { agent, rule, problem, .. }| KnownFault { agent, rule, problem };
            let found = Vec::from_iter(report.faults().into_iter().map(known));
            report.accepted.record(&report.program, &found, was_whole)?;
        }
        self.reports.write(&report)?;
        if session.json {
            report::rules::json(session.out, &report)?;
        } else {
            report::rules::text(&mut session.page(), &report, self.all, report::ADD_ACCEPT)?;
        }
        Ok(Status::of(report.faults().iter().any(|fault| !fault.accepted), report.stopped_at_a_limit()))
    }
}
