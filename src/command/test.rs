//! `test`, `plan`, and the half of `replay` that needs the test agent.

use std::path::PathBuf;

use clap::Args;
use defeater_tester::{Limits, Plan};
use indicatif::ProgressStyle;

use super::node::NodeOptions;
use super::reports::ReportFiles;
use super::waiting::spinner;
use super::{Session, Status, Subject, command_line};
use crate::accepted::Accepted;
use crate::files::save_run;
use crate::report::test::Advice;
use crate::{Error, Nodes, Recorded, TestReport, report};

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitOptions {
    /// If an agent has more paths than this, plan a cover of the transitions instead
    #[arg(long, value_name = "N", default_value_t = Limits::default().paths)]
    max_paths: usize,
    /// Give up a search for a transition, or for a final or idle state, after this many situations
    #[arg(long, value_name = "N", default_value_t = Limits::default().situations)]
    max_situations: usize,
    /// Plan no more disrupted runs of an agent alone after this many steps
    #[arg(long, value_name = "N", default_value_t = Limits::default().steps)]
    max_steps: usize,
    /// Run the agents together at most this often; 0 tests them only alone
    #[arg(long, value_name = "N", default_value_t = Limits::default().runs)]
    max_runs: usize,
    /// Decides the runs of the agents together
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Make the runs on this many workers, in place of one for each core. The results are the same
    #[arg(long, value_name = "N")]
    workers: Option<std::num::NonZero<usize>>,
}

impl LimitOptions {
    pub fn limits(&self) -> Limits {
        let Self { max_paths: paths, max_situations: situations, max_steps: steps, max_runs: runs, seed, workers } =
            *self;
        Limits { paths, situations, steps, runs, seed, workers: workers.map_or(0, usize::from) }
    }

    /// The arguments that ask for the same limits again.
    fn arguments(&self) -> impl Iterator<Item = String> {
        let usual = Limits::default();
        let all = [
            ("paths", self.max_paths, usual.paths),
            ("situations", self.max_situations, usual.situations),
            ("steps", self.max_steps, usual.steps),
            ("runs", self.max_runs, usual.runs),
        ];
        all.into_iter()
            .filter(|(_, given, usual)| given != usual)
            .map(|(name, given, _)| format!("--max-{name}={given}"))
            .chain((self.seed != 0).then(|| format!("--seed={}", self.seed)))
    }

    fn test(&self, session: &mut Session, subject: &Subject, nodes: Option<Nodes>) -> Result<TestReport, Error> {
        let (program, bar) = (session.program(subject)?, spinner("planning"));
        TestReport::watched(program, self.limits(), nodes.as_ref(), |done, runs| {
            if bar.length().is_none() {
                bar.set_style(
                    ProgressStyle::with_template("testing {bar:40} {pos}/{len} runs").expect("the template is valid"),
                );
                bar.set_length(runs as u64);
            }
            bar.set_position(done as u64);
        })
    }
}

#[derive(Args)]
pub struct Test {
    #[command(flatten)]
    subject: Subject,
    /// Record today's findings beside the scenario, so that only new ones fail
    #[arg(long)]
    accept: bool,
    /// Show every finding and warning, however many
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    reports: ReportFiles,
    #[command(flatten)]
    limits: LimitOptions,
    #[command(flatten)]
    nodes: NodeOptions,
}

impl Test {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        self.reports.check([])?;
        let mut report = self.limits.test(session, &self.subject, self.nodes.nodes())?;
        let has_recorded = self.accept && {
            let was_whole = self.subject.settings().is_empty()
                && self.limits.arguments().next().is_none()
                && !report.stopped_at_a_limit();
            let found = Vec::from_iter(report.findings().map(|finding| finding.known()));
            report.accepted.record(&report.program, &found, was_whole)?
        };
        self.reports.write(&report)?;
        let again = |verb: &str, last: &[String]| {
            command_line(
                std::iter::once(verb.into())
                    .chain(self.subject.arguments())
                    .chain(self.limits.arguments())
                    .chain(last.to_vec()),
            )
        };
        let advice = Advice {
            replay: &|finding| again("replay", &["--run".into(), finding.run.to_string()]),
            accept: &|_| report::ADD_ACCEPT.into(),
            all: self.all,
        };
        if session.json {
            report::test::json(session.out, &report, &advice)?;
        } else {
            report::test::text(&mut session.page(), &report, &advice)?;
            if has_recorded {
                let path = Accepted::path_for(&report.program);
                session.page().line(format_args!("The accepted findings are in {}.", path.display()))?;
            }
        }
        Ok(Status::of(report.findings().any(|finding| !finding.accepted), report.stopped_at_a_limit()))
    }
}

#[derive(Args)]
pub struct ShowPlan {
    #[command(flatten)]
    subject: Subject,
    /// Print the theory and the paths as facts for clingo
    #[arg(long)]
    asp: bool,
    /// Show every default, path and warning, however many
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    limits: LimitOptions,
}

impl ShowPlan {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        let (program, spinner) = (session.program(&self.subject)?, spinner("planning"));
        let plan = Plan::paths_only(&program.system, self.limits.limits())?;
        drop(spinner);
        if self.asp {
            session.lines("facts", |out| Ok(report::theory::asp(out, &program, &plan)?))?;
        } else if session.json {
            report::plan::json(session.out, &program, &plan)?;
        } else {
            report::plan::text(&mut session.page(), &program, &plan, self.all)?;
        }
        Ok(Status::of(false, plan.stopped_at_a_limit()))
    }
}

/// Which run of a campaign to replay. With no choice, it is that of the first finding.
#[derive(Args)]
pub struct RunChoice {
    /// The id of a run of `test`
    #[arg(long, value_name = "N")]
    run: Option<usize>,
    /// The id of a finding, as in agent/state/cause/disruption. The default is the first finding
    #[arg(long, value_name = "ID", conflicts_with = "run")]
    finding: Option<String>,
    /// Also record that run in this file, for `facts`, `query` and `run --replay`
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    limits: LimitOptions,
}

impl RunChoice {
    pub(super) fn is_given(&self) -> bool {
        self.run.is_some() || self.finding.is_some() || self.trace.is_some()
    }

    pub(super) fn replay(
        &self,
        session: &mut Session,
        subject: &Subject,
        reports: &ReportFiles,
    ) -> Result<Status, Error> {
        reports.check(&self.trace)?;
        let report = self.limits.test(session, subject, None)?;
        let id = self.run_id(&report)?;
        let events = report.events(id)?;
        self.trace.iter().try_for_each(|path| save_run(path, &report.program, &events))?;
        if reports.are_wanted() {
            let (replay, events) = (report::replay::Replay::of_test(&report, id), events.iter().cloned().map(Ok));
            reports.write(&Recorded::new("replay", replay, Some(&report.program), &report.accepted, events)?)?;
        }
        super::replay::show(
            session,
            report::replay::Replay::of_test(&report, id),
            events.into_iter().map(Ok),
            &report.accepted,
        )
    }

    fn run_id(&self, report: &TestReport) -> Result<usize, Error> {
        let Some(id) = &self.finding else {
            let first = report.findings().min_by_key(|finding| finding.accepted);
            return Ok(self.run.or(first.map(|finding| finding.run)).unwrap_or(1));
        };
        let unknown = || Error::usage(format_args!("there is no finding `{id}`"), report.help_for_id(id));
        report.findings().find(|finding| finding.id == *id).map(|finding| finding.run).ok_or_else(unknown)
    }
}
