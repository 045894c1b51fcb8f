//! `run`

use std::future::poll_fn;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use clap::Args;
use defeater_behaviours::{Machine, Verb, parse_duration};

use super::{Session, Status, Subject, command_line, status_of};
use crate::accepted::Accepted;
use crate::report::follow::Follower;
use crate::{Error, Runner, Stopper, report};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    subject: Subject,
    /// Use virtual time. The same seed then gives the same run
    #[arg(long)]
    simulate: bool,
    /// Decides the facts and inputs, and in a simulation the order of events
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
}

impl Run {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        let program = session.program(&self.subject)?;
        let accepted = Accepted::load(&Accepted::path_for(&program))?;
        let runner = Runner::new(&program).seed(self.seed);
        let runner = self.until.into_iter().fold(runner, Runner::until);
        let runner = self.max_steps.into_iter().fold(runner, Runner::steps);
        let runner = self.trace.iter().fold(runner, Runner::trace);

        let logs = program.system.behaviours.iter().flat_map(Machine::actions).any(|action| action.verb == Verb::Log);
        // Standard output must stay one JSON document.
        let (out, colour): (Box<dyn Write + Send>, _) =
            if session.json { (Box::new(io::stderr()), false) } else { (Box::new(io::stdout()), session.colour) };
        let follower = (self.follow || logs)
            .then(|| Arc::new(Follower::new(program.system.clone(), self.follow, colour, out)) as _);
        let runner = follower.into_iter().fold(runner, Runner::sink);

        let runtime = tokio::runtime::Runtime::new()?;
        // Its first poll installs the handler, which must come before there is a trace to cut short.
        let mut interrupts = Box::pin(stop_on_ctrl_c(runner.stopper()));
        if runtime.block_on(poll_fn(|context| Poll::Ready(interrupts.as_mut().poll(context)))).is_pending() {
            runtime.spawn(interrupts);
        }
        if self.simulate && self.until.or(program.until).is_none() && self.max_steps.is_none() {
            runtime.spawn(say_if_endless());
        }
        let report = if self.simulate { runner.simulate() } else { runtime.block_on(runner.live()) }?;

        let labels = program.schema().agent_ids().zip(report.outcome.agents.iter().map(|agent| agent.label));
        let status = status_of(program.schema(), labels, &accepted);
        if session.json {
            report::run::json(session.out, &report)?;
            return Ok(status);
        }
        let mut page = session.page();
        report::run::text(&mut page, &report)?;
        match (&self.trace, report.cause()) {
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
}

/// A timer that restarts itself keeps a simulation busy for ever, with nothing to show for it.
async fn say_if_endless() {
    tokio::time::sleep(Duration::from_secs(5)).await;
    _ = writeln!(
        io::stderr(),
        "note: still running. This run has no time limit: Ctrl-C ends it, and --until sets one."
    );
}

/// The first Ctrl-C ends the run in good order. A second ends the process, in case a closure hangs.
async fn stop_on_ctrl_c(stopper: Stopper) -> io::Result<()> {
    tokio::signal::ctrl_c().await?;
    stopper.stop();
    tokio::signal::ctrl_c().await?;
    std::process::exit(130)
}
