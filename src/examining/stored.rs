//! The history and the error file. Each is locked from reading to writing, so runs at once take turns.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use defeater_behaviours::Position;
use defeater_rules::Records;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Error;
use crate::files::replace;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Document<T> {
    format: String,
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// A JSON file of one format, which no other run can open meanwhile.
struct Locked {
    path: PathBuf,
    format: &'static str,
    /// The file itself is replaced, so the lock is on another beside it.
    _lock: File,
}

impl Locked {
    fn open<T: DeserializeOwned + Default>(path: &Path, format: &'static str) -> Result<(Self, T), Error> {
        let lock = File::options().create(true).append(true).open(path.with_added_extension("lock"));
        let lock = lock.and_then(|lock| lock.lock().map(|()| lock)).map_err(|error| Error::unwritable(path, error))?;
        let text = match std::fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            other => other.map_err(|error| Error::unreadable(path, error, "choose another path"))?,
        };
        let (text, locked) = (text.trim_start_matches('\u{feff}'), Self { path: path.into(), format, _lock: lock });
        if text.is_empty() {
            return Ok((locked, T::default()));
        }
        let foreign = |line, why: String| {
            let position = Position { file: path.display().to_string(), line, ..Position::default() };
            Error::at(
                position,
                format_args!("this is not a {format} file: {why}"),
                "choose another path, or remove the file",
            )
        };
        let invalid = |error: serde_json::Error| foreign(Some(error.line()), error.to_string());
        match serde_json::from_str::<Document<()>>(text).map_err(invalid)? {
            Document { format: other, .. } if other != format => {
                Err(foreign(None, format!("it says that it is a {other} file")))
            }
            Document { version: VERSION, .. } => {
                Ok((locked, serde_json::from_str::<Document<T>>(text).map_err(invalid)?.content))
            }
            Document { version, .. } => Err(Error::other_version(path, version, VERSION)),
        }
    }

    fn save(self, content: impl Serialize) -> Result<(), Error> {
        let text = serde_json::to_string_pretty(&Document { format: self.format.into(), version: VERSION, content })?;
        replace(&self.path, (text + "\n").as_bytes())
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Bases {
    bases: BTreeMap<String, Records>,
}

pub struct History {
    file: Locked,
    pub bases: BTreeMap<String, Records>,
}

impl History {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Locked::open(path, "rule history").map(|(file, Bases { bases })| Self { file, bases })
    }

    pub fn save(self) -> Result<(), Error> {
        self.file.save(Bases { bases: self.bases })
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Failures {
    cases: Vec<Value>,
}

pub struct ErrorFile(Locked, Failures);

impl ErrorFile {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Locked::open(path, "rule errors").map(|(file, failures)| Self(file, failures))
    }

    /// Puts the cases that are `failing` in place of the earlier ones of each agent that is named, but for those of its `spared` rules.
    pub fn save(self, spared: &BTreeMap<String, Vec<String>>, failing: Vec<Value>) -> Result<(), Error> {
        let Self(file, Failures { mut cases }) = self;
        let is_kept = |case: &Value| {
            spared.get(case["agent"].as_str()?).map(|rules| rules.iter().any(|rule| case["rule"] == *rule))
        };
        cases.retain(|case| is_kept(case).unwrap_or(true));
        cases.extend(failing);
        file.save(Failures { cases })
    }
}
