//! The findings, attacks and faults that a project knows of and lives with, in a TOML file beside the scenario.

use std::io;
use std::path::{Path, PathBuf};

use defeater_behaviours::{Position, Program};
use defeater_capture::Cause;
use serde::{Deserialize, Serialize};
use toml_edit::{ArrayOfTables, DocumentMut, Item};

use crate::Error;
use crate::files::replace;

const VERSION: i64 = 1;

/// What tells one finding from another. It does not change when the scenario is reordered.
///
/// A violation is known by its property, whichever agent's step it shows at. All else is known by its agent and state.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFinding {
    pub agent: Option<String>,
    pub state: Option<String>,
    pub property: Option<String>,
    pub cause: Cause,
    /// The kind of disruption behind it, or `none`.
    pub disruption: String,
}

/// What tells one attack from a worse one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownAttack {
    pub property: String,
    pub operations: usize,
    pub detected: bool,
}

/// What tells one fault of a rule base from another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFault {
    pub agent: String,
    pub rule: String,
    pub problem: String,
}

/// A property that is not as expected, or a flaw, that `verify` finds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownViolation {
    pub name: String,
}

/// One sort of entry in the file.
pub trait Entry: Serialize + PartialEq + Sized {
    const KEY: &'static str;

    fn all(accepted: &Accepted) -> &[Self];
}

impl Entry for KnownFinding {
    const KEY: &'static str = "finding";

    fn all(accepted: &Accepted) -> &[Self] {
        &accepted.findings
    }
}

impl Entry for KnownAttack {
    const KEY: &'static str = "attack";

    fn all(accepted: &Accepted) -> &[Self] {
        &accepted.attacks
    }
}

impl Entry for KnownFault {
    const KEY: &'static str = "fault";

    fn all(accepted: &Accepted) -> &[Self] {
        &accepted.faults
    }
}

impl Entry for KnownViolation {
    const KEY: &'static str = "violation";

    fn all(accepted: &Accepted) -> &[Self] {
        &accepted.violations
    }
}

#[derive(Deserialize)]
struct Versioned {
    version: i64,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accepted {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(default, rename = "finding")]
    pub findings: Vec<KnownFinding>,
    #[serde(default, rename = "attack")]
    attacks: Vec<KnownAttack>,
    #[serde(default, rename = "fault")]
    pub faults: Vec<KnownFault>,
    #[serde(default, rename = "violation")]
    pub violations: Vec<KnownViolation>,
    /// The properties that say themselves that they should be violated.
    #[serde(skip)]
    pub expected: Vec<String>,
    /// The file as it was read, so that its comments survive a rewrite.
    #[serde(skip)]
    text: String,
}

impl Accepted {
    /// `x.accepted` for `x.toml`. A system built in Rust has no file, so its name is used, in the current folder.
    pub fn path_for(program: &Program) -> PathBuf {
        let named = || format!("{}.accepted", program.schema().name.replace(std::path::is_separator, "_")).into();
        match program.path() {
            Some(path) if path.extension().is_some_and(|extension| extension == "toml") => {
                path.with_extension("accepted")
            }
            Some(path) => path.with_added_extension("accepted"),
            None => named(),
        }
    }

    pub fn of(program: &Program) -> Result<Self, Error> {
        let expected =
            program.properties.iter().filter(|it| !it.is_expected_to_hold).map(|it| it.name.clone()).collect();
        Ok(Self { expected, ..Self::load(&Self::path_for(program))? })
    }

    fn load(path: &Path) -> Result<Self, Error> {
        let text = match std::fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            other => other.map_err(|error| Error::unreadable(path, error, "save it as UTF-8 text"))?,
        };
        let invalid = |error: toml::de::Error| {
            let line = error
                .span()
                .map(|span| text.as_bytes()[..span.start].iter().filter(|&&byte| byte == b'\n').count() + 1);
            let position = Position { file: path.display().to_string(), line, ..Position::default() };
            Error::at(position, error.message(), "correct it, or remove the file and accept the findings again")
        };
        let Versioned { version } = toml::from_str(&text).map_err(invalid)?;
        if version != VERSION {
            return Err(Error::other_version(path, version, VERSION));
        }
        let accepted: Self = toml::from_str(&text).map_err(invalid)?;
        Ok(Self { text, ..accepted })
    }

    /// Whether a finding is accepted under any kind of disruption. A plain run has none to go by.
    pub fn covers(&self, agent: &str, state: &str, cause: Cause) -> bool {
        self.findings.iter().any(|known| {
            (known.agent.as_deref(), known.state.as_deref(), known.cause) == (Some(agent), Some(state), cause)
        })
    }

    /// Whether a property is accepted to fail with nothing done to the system.
    pub fn excuses(&self, property: &str) -> bool {
        self.expected.iter().chain(self.violations.iter().map(|known| &known.name)).any(|name| name == property)
            || self
                .findings
                .iter()
                .any(|known| known.property.as_deref() == Some(property) && known.disruption == "none")
    }

    /// Whether an attack is accepted, or one that is at least as short and as quiet.
    pub fn allows(&self, attack: &KnownAttack) -> bool {
        let is_no_better =
            |known: &KnownAttack| known.operations <= attack.operations && known.detected <= attack.detected;
        self.expected.contains(&attack.property)
            || self.attacks.iter().any(|known| known.property == attack.property && is_no_better(known))
    }

    /// What `--accept` does: adds `found` to the program's file, which is replaced in one step. Says whether there is one.
    ///
    /// Others of their sort are removed only if the search `was_whole`: what is not found with other params or
    /// options, or within a limit, may well still be there.
    pub fn record<E: Entry>(&mut self, program: &Program, found: &[E], was_whole: bool) -> Result<bool, Error> {
        let path = Self::path_for(program);
        if found.is_empty() && !path.exists() {
            return Ok(false);
        }
        let fresh = format!(
            "# What is known and accepted. `--accept` updates this file and keeps its comments.\nversion = {VERSION}\n"
        );
        let text = if self.text.is_empty() { &fresh } else { &self.text };
        let (mut document, known): (DocumentMut, _) =
            (text.parse().expect("it was parsed when it was loaded"), E::all(self));
        let earlier = document.remove(E::KEY).and_then(|list| list.into_array_of_tables().ok()).unwrap_or_default();
        let kept = earlier
            .into_iter()
            .zip(known)
            .filter(|(_, known)| !was_whole || found.contains(known))
            .map(|(table, _)| table);
        let table = |entry| toml_edit::ser::to_document(entry).expect("an entry is a plain table").into_table();
        let added = found.iter().filter(|entry| !known.contains(entry)).map(table);
        document.insert(E::KEY, Item::ArrayOfTables(ArrayOfTables::from_iter(kept.chain(added))));
        replace(&path, document.to_string().as_bytes())?;
        *self = Self::of(program)?;
        Ok(true)
    }
}
