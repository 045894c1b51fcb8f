//! Where a verb gets its program, and where it prints.

use std::io::{self, Write};

use defeater_behaviours::{Program, Scenario};

use super::{Status, Subject};
use crate::Error;
use crate::report::Page;

/// What every verb is given.
pub struct Session<'a> {
    pub compiled: Option<Scenario>,
    pub json: bool,
    pub colour: bool,
    /// Whether an error has left a JSON document open, for the error to end.
    pub is_in_document: bool,
    pub out: &'a mut dyn Write,
}

impl Session<'_> {
    pub fn program(&mut self, subject: &Subject) -> Result<Program, Error> {
        let scenario = subject.file.as_ref().map(Scenario::load).or_else(|| self.compiled.take());
        let scenario = scenario.expect("clap asks for a file unless a scenario is compiled in");
        Ok(scenario.set_all(&subject.settings()).build()?)
    }

    pub fn page(&mut self) -> Page<'_> {
        Page::new(self.out, self.colour)
    }

    /// Prints `text` as it is, or with `--json` under `key`.
    pub(super) fn print(&mut self, key: &str, text: &str) -> Result<Status, Error> {
        if self.json {
            write!(self.out, "{}", serde_json::json!({ key: text }))
        } else {
            self.out.write_all(text.as_bytes())
        }?;
        Ok(Status::NothingNew)
    }

    /// Prints what `write` does: as it is, or with `--json` as a list of lines under `key`.
    pub fn lines(&mut self, key: &str, write: impl FnOnce(&mut dyn Write) -> Result<(), Error>) -> Result<(), Error> {
        if !self.json {
            return write(self.out);
        }
        write!(self.out, r#"{{"{key}":["#)?;
        let written = write(&mut JsonLines { out: self.out, line: Vec::new(), separator: b"" });
        self.is_in_document = written.is_err();
        self.out.write_all(if written.is_ok() { b"]}" } else { b"]," })?;
        written
    }
}

/// Writes each line that it is given as the next string of a JSON list.
struct JsonLines<'a> {
    out: &'a mut dyn Write,
    line: Vec<u8>,
    separator: &'static [u8],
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
