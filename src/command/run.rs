//! `run`

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use clap::{Args, ValueEnum};
use defeater_behaviours::{Machine, Program, Verb, parse_duration};
use defeater_capture::{Event, Sink};
use defeater_runtime::Outcome;

use super::node::NodeOptions;
use super::reports::ReportFiles;
use super::waiting::heeding_ctrl_c;
use super::{Session, Status, Subject, command_line, status_of};
use crate::accepted::Accepted;
use crate::report::follow::Follower;
use crate::report::replay::Replay;
use crate::report::sweep::RunTable;
use crate::report::words;
use crate::{Error, Recorded, Runner, report};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    subject: Subject,
    /// Use virtual time. The same seed then gives the same run
    #[arg(long)]
    simulate: bool,
    /// Decides the facts and inputs, and in a simulation the order of events and the network's faults
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Record the run in this file
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Print each step as it happens
    #[arg(long)]
    follow: bool,
    /// The last instant of the run, such as 30s, in place of the scenario's
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    until: Option<Duration>,
    /// Stop after this many steps
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Whether the scenario's network acts. The default is on in a simulation, and off live
    #[arg(long, value_name = "on|off", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    network: Option<bool>,
    /// Make a saved attack, finding or simulated run again, exactly
    #[arg(long, value_name = "TRACE", conflicts_with_all = ["seed", "until", "max_steps", "network", "runs"])]
    replay: Option<PathBuf>,
    /// Simulate this many seeds, and sum them up
    #[arg(long, value_name = "N", requires = "simulate", conflicts_with_all = ["trace", "follow", "html", "junit"], value_parser = clap::value_parser!(u64).range(1..))]
    runs: Option<u64>,
    /// Print CSV: the summary or, with --csv=runs, a line for each run
    #[arg(long, value_name = "WHAT", requires = "runs", conflicts_with = "json", num_args = 0..=1, require_equals = true, default_missing_value = "summary")]
    csv: Option<Csv>,
    #[command(flatten)]
    reports: ReportFiles,
    #[command(flatten)]
    nodes: NodeOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Csv {
    Summary,
    Runs,
}

impl Run {
    pub(super) fn perform(mut self, session: &mut Session) -> Result<Status, Error> {
        self.reports.check(self.trace.iter().chain(&self.replay))?;
        self.replay.iter().try_for_each(|trace| self.subject.take_settings_from(trace))?;
        let program = session.program(&self.subject)?;
        let accepted = Accepted::of(&program)?;
        let runner = Runner::new(&program).seed(self.seed);
        let runner = self.until.into_iter().fold(runner, Runner::until);
        let runner = self.max_steps.into_iter().fold(runner, Runner::steps);
        let runner = self.network.into_iter().fold(runner, Runner::network);
        let runner = self.replay.iter().try_fold(runner, Runner::replay)?;
        let runner = self.nodes.nodes().into_iter().fold(runner, Runner::nodes);
        let runner = self.trace.iter().fold(runner, Runner::trace);

        let runtime = heeding_ctrl_c(runner.stopper())?;
        if self.simulate && self.until.or(program.until).is_none() && self.max_steps.is_none() && self.replay.is_none()
        {
            runtime.spawn(say_if_endless());
        }
        let status = |outcome: &Outcome| {
            let labels = program.schema().agent_ids().zip(outcome.agents.iter().map(|agent| agent.label));
            status_of(
                program.schema(),
                labels,
                outcome.sightings.iter().map(|sighting| &sighting.observation),
                &accepted,
                false,
            )
        };
        if let Some(runs) = self.runs {
            return self.sweep(session, &program, &runner, runs, status);
        }
        let runner =
            self.follower(session, &program).into_iter().fold(runner, |runner, follower| runner.sink(follower));
        let run =
            |runner| if self.simulate { Runner::simulate(runner) } else { runtime.block_on(Runner::live(runner)) };
        let report = if self.reports.are_wanted() {
            let (report, recorded) = self.recording(&program, &accepted, |sink| run(runner.sink(sink)))?;
            self.reports.write(&recorded).map(|()| report)
        } else {
            run(runner)
        }?;
        let status = status(&report.outcome);
        if session.json {
            report::run::json(session.out, &report)?;
            return Ok(status);
        }
        let mut page = session.page();
        report::run::text(&mut page, &report)?;
        match (self.trace.or(self.replay), report.cause()) {
            (Some(trace), _) => page
                .line(format_args!("Step by step: {}", command_line(["replay".into(), trace.display().to_string()])))?,
            (None, Some(_)) => page.line("To see how it came to this, add --trace FILE and replay that file.")?,
            (None, None) => {}
        }
        if report.cause().is_some() && status == Status::NothingNew {
            page.line("This is an accepted finding.")?;
        }
        Ok(status)
    }

    /// Follows a run on another thread while `run` makes it, so that a long one need not be kept.
    fn recording<T>(
        &self,
        program: &Program,
        accepted: &Accepted,
        run: impl FnOnce(Arc<dyn Sink>) -> Result<T, Error>,
    ) -> Result<(T, Recorded), Error> {
        let (batches, arrivals) = mpsc::sync_channel(64);
        let heading =
            if self.replay.is_some() { "a replay".into() } else { words::run_heading(self.simulate, self.seed) };
        let relay = Arc::new(Relay(batches));
        let follow = || {
            let events = arrivals.into_iter().map_while(|batch| batch).flatten().map(Ok);
            Recorded::new("run", Replay::new(program.schema(), None, heading), Some(program), accepted, events)
        };
        std::thread::scope(|scope| {
            let (recorded, result) = (scope.spawn(follow), run(relay.clone()));
            _ = relay.0.send(None);
            Ok((result?, recorded.join().expect("following a run does not panic")?))
        })
    }

    fn follower(&self, session: &Session, program: &Program) -> Option<Arc<Follower>> {
        let logs = program.system.behaviours.iter().flat_map(Machine::actions).any(|action| action.verb == Verb::Log);
        // Standard output must stay one JSON document.
        let (out, colour): (Box<dyn Write + Send>, _) =
            if session.json { (Box::new(io::stderr()), false) } else { (Box::new(io::stdout()), session.colour) };
        (self.follow || logs).then(|| Arc::new(Follower::new(program.system.clone(), self.follow, colour, out)))
    }

    fn sweep(
        &self,
        session: &mut Session,
        program: &Program,
        runner: &Runner,
        runs: u64,
        status: impl Fn(&Outcome) -> Status,
    ) -> Result<Status, Error> {
        let mut table = (self.csv == Some(Csv::Runs)).then(|| RunTable::new(session.out, program)).transpose()?;
        let (mut has_findings, mut met_a_limit, mut written) = (false, false, Ok(()));
        let sweep = runner.sweep_with(runs, |seed, outcome| {
            (has_findings, met_a_limit) =
                (has_findings || status(outcome) == Status::Findings, met_a_limit || status(outcome) == Status::Limit);
            written = table.iter_mut().try_for_each(|table| table.add(seed, outcome));
            written.is_ok()
        })?;
        written.and(table.map_or(Ok(()), RunTable::finish))?;
        match self.csv {
            Some(Csv::Runs) => {}
            Some(Csv::Summary) => report::sweep::csv(session.out, &sweep)?,
            None if session.json => report::sweep::json(session.out, &sweep)?,
            None => report::sweep::text(&mut session.page(), &sweep)?,
        }
        Ok(Status::of(has_findings, met_a_limit || sweep.runs < runs))
    }
}

/// Passes each batch of events on. `None` follows the last.
struct Relay(mpsc::SyncSender<Option<Vec<Event>>>);

impl Sink for Relay {
    fn write(&self, events: &[Event]) -> bool {
        self.0.send(Some(events.into())).is_ok()
    }
}

/// A timer that restarts itself keeps a simulation busy for ever, with nothing to show for it.
async fn say_if_endless() {
    tokio::time::sleep(Duration::from_secs(5)).await;
    _ = writeln!(
        io::stderr(),
        "note: still running. This run has no time limit: Ctrl-C ends it, and --until sets one."
    );
}
