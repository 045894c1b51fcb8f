//! `facts`

use std::io::{self, Write};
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

/// Writes each line that it is given as the next string of a JSON list.
pub struct JsonLines<'a> {
    out: &'a mut dyn Write,
    line: Vec<u8>,
    separator: &'static [u8],
}

impl<'a> JsonLines<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { out, line: Vec::new(), separator: b"" }
    }
}

impl Write for JsonLines<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend(piece);
            if let Some(line) = self.line.strip_suffix(b"\n") {
                self.out.write_all(std::mem::replace(&mut self.separator, b","))?;
                serde_json::to_writer(&mut *self.out, &String::from_utf8_lossy(line))?;
                self.line.clear();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
