//! `facts`

use std::path::PathBuf;

use clap::Args;
use defeater_capture::{FactWriter, VERDICT_RULES};

use super::{Session, Status};
use crate::Error;
use crate::files::open_trace;

#[derive(Args)]
pub struct Facts {
    /// A trace, from `run --trace` or `replay --trace`
    trace: PathBuf,
    /// Add the rules that work out the verdicts from the facts
    #[arg(long)]
    rules: bool,
}

impl Facts {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        let (header, events) = open_trace(&self.trace)?;
        session.lines("facts", |out| {
            let mut facts = FactWriter::new(&header.schema, out)?;
            for event in events {
                facts.write(&event?)?;
            }
            Ok(facts.finish()?.write_all(if self.rules { VERDICT_RULES.as_bytes() } else { b"" })?)
        })?;
        Ok(Status::NothingNew)
    }
}
