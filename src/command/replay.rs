//! `replay`

use std::path::Path;

use clap::Args;
use defeater_behaviours::Scenario;
use defeater_capture::Event;

use super::{Session, Status, Subject, status_of, with_settings};
use crate::Error;
use crate::accepted::Accepted;
use crate::files::{holds_trace, open_trace};
use crate::report::replay::Replay as Report;

#[derive(Args)]
#[command(mut_arg("file", |file| file.help("A trace, or the scenario file whose test run is wanted")))]
pub struct Replay {
    #[command(flatten)]
    subject: Subject,
    #[cfg(feature = "tester")]
    #[command(flatten)]
    choice: super::test::RunChoice,
}

impl Replay {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        let is_trace =
            |file: &&Path| holds_trace(file) || file.extension().is_some_and(|extension| extension == "trace");
        let Some(trace) = self.subject.file.as_deref().filter(is_trace) else {
            #[cfg(feature = "tester")]
            return self.choice.replay(session, &self.subject);
            #[cfg(not(feature = "tester"))]
            return Err(super::no_tester());
        };
        let has_options = !self.subject.settings().is_empty();
        #[cfg(feature = "tester")]
        let has_options = has_options || self.choice.is_given();
        if has_options {
            return Err(Error::in_file(
                trace,
                "a trace holds one run, as it was made",
                "leave out --set, --run, --finding and --trace",
            ));
        }
        replay_trace(session, trace)
    }
}

fn replay_trace(session: &mut Session, path: &Path) -> Result<Status, Error> {
    let (header, events) = open_trace(path)?;
    let program = match &header.origin {
        Some(origin) => with_settings(Scenario::parse(path, &origin.text), &origin.settings).ok(),
        None => session.compiled.take().and_then(|scenario| scenario.build().ok()),
    };
    let is_same = |program: &&defeater_behaviours::Program| {
        let (now, then) = (program.schema(), &header.schema);
        (&now.kinds, &now.outlines) == (&then.kinds, &then.outlines)
    };
    let heading = format!("a {} run with seed {}", if header.simulated { "simulated" } else { "live" }, header.seed);
    show(session, Report::new(&header.schema, program.as_ref().filter(is_same), heading), events, &Accepted::default())
}

pub(super) fn show(
    session: &mut Session,
    mut report: Report,
    events: impl Iterator<Item = Result<Event, Error>>,
    accepted: &Accepted,
) -> Result<Status, Error> {
    if session.json { report.json(session.out, events) } else { report.text(&mut session.page(), events) }?;
    Ok(status_of(report.schema, report.labels(), report.seen.iter(), accepted))
}
