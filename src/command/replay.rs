//! `replay`

use std::path::Path;

use clap::Args;
use defeater_capture::Event;

use super::reports::ReportFiles;
use super::{Session, Status, Subject, status_of};
use crate::accepted::Accepted;
use crate::files::{holds_trace, open_trace, program_of};
use crate::report::replay::Replay;
use crate::report::words;
use crate::{Error, Recorded};

#[derive(Args)]
#[command(mut_arg("file", |file| file.help("A trace, or the scenario file whose test run is wanted")))]
pub struct ShowReplay {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    reports: ReportFiles,
    #[cfg(feature = "tester")]
    #[command(flatten)]
    choice: super::test::RunChoice,
}

impl ShowReplay {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        let is_trace =
            |file: &&Path| holds_trace(file) || file.extension().is_some_and(|extension| extension == "trace");
        let Some(trace) = self.subject.file.as_deref().filter(is_trace) else {
            #[cfg(feature = "tester")]
            return self.choice.replay(session, &self.subject, &self.reports);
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
        self.reports.check(&self.subject.file)?;
        let (header, events) = open_trace(trace)?;
        let program = program_of(&header, trace, session.compiled.take().and_then(|scenario| scenario.build().ok()));
        let heading = words::run_heading(header.simulated, header.seed);
        if self.reports.are_wanted() {
            let (replay, (_, events)) = (Replay::new(&header.schema, None, heading.clone()), open_trace(trace)?);
            self.reports.write(&Recorded::new("replay", replay, program.as_ref(), &Accepted::default(), events)?)?;
        }
        let replay = Replay::new(&header.schema, program.as_ref(), heading);
        show(session, replay, events, &Accepted::default())
    }
}

pub(super) fn show(
    session: &mut Session,
    mut replay: Replay,
    events: impl Iterator<Item = Result<Event, Error>>,
    accepted: &Accepted,
) -> Result<Status, Error> {
    if session.json {
        replay.json(session.out, events).inspect_err(|_| session.is_in_document = true)?;
    } else {
        replay.text(&mut session.page(), events)?;
    }
    Ok(status_of(replay.schema, replay.labels(), replay.seen.iter(), accepted, replay.lacks_its_end()))
}
