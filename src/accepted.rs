//! The findings that a project knows of and lives with, in a TOML file beside the scenario.

use std::io;
use std::path::{Path, PathBuf};

use defeater_behaviours::{Position, Program};
use defeater_capture::Cause;
use serde::Deserialize;

use crate::Error;

const VERSION: i64 = 1;

/// What tells one finding from another. It does not change when the scenario is reordered.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Identity {
    pub agent: String,
    pub state: String,
    pub cause: Cause,
    /// The kind of disruption behind it, or `none`.
    pub disruption: String,
}

#[derive(Deserialize)]
struct Versioned {
    version: i64,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(default)]
    finding: Vec<Identity>,
}

#[derive(Default)]
pub struct Accepted {
    pub findings: Vec<Identity>,
    /// The file as it was read, so that its comments survive a rewrite.
    #[cfg_attr(not(feature = "tester"), expect(dead_code, reason = "only `test` rewrites the file"))]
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

    pub fn load(path: &Path) -> Result<Self, Error> {
        let text = match std::fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            other => other.map_err(|error| {
                Error::in_file(path, format_args!("cannot read this file: {error}"), "save it as UTF-8 text")
            })?,
        };
        let invalid = |error: toml::de::Error| {
            let line = error
                .span()
                .map(|span| text.as_bytes()[..span.start].iter().filter(|&&byte| byte == b'\n').count() + 1);
            let position = Position { file: path.display().to_string(), line, ..Position::default() };
            Error::at(position, error.message(), "correct it, or remove the file and run `test --accept`")
        };
        let Versioned { version } = toml::from_str(&text).map_err(invalid)?;
        if version != VERSION {
            return Err(Error::in_file(
                path,
                format_args!("this file has version {version}, and this release reads version {VERSION}"),
                "upgrade Defeater",
            ));
        }
        Ok(Self { findings: toml::from_str::<Stored>(&text).map_err(invalid)?.finding, text })
    }

    /// Whether a finding is accepted under any kind of disruption. A plain run has none to go by.
    pub fn covers(&self, agent: &str, state: &str, cause: Cause) -> bool {
        self.findings
            .iter()
            .any(|known| (known.agent.as_str(), known.state.as_str(), known.cause) == (agent, state, cause))
    }

    /// Adds `found` and, with `prune`, removes all others. The file is replaced in one step.
    #[cfg(feature = "tester")]
    pub fn save(&self, path: &Path, found: &[Identity], prune: bool) -> Result<Self, Error> {
        use std::io::Write;

        use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};

        let fresh = format!(
            "# Findings that are known and accepted. `defeater test --accept` updates this file and keeps its comments.\nversion = {VERSION}\n"
        );
        let text = if self.text.is_empty() { &fresh } else { &self.text };
        let mut document: DocumentMut = text.parse().expect("it was parsed when it was loaded");
        let earlier = document.remove("finding").and_then(|list| list.into_array_of_tables().ok()).unwrap_or_default();
        let kept = earlier
            .into_iter()
            .zip(&self.findings)
            .filter(|(_, known)| !prune || found.contains(known))
            .map(|(table, _)| table);
        let added = found.iter().filter(|finding| !self.findings.contains(finding)).map(
            |Identity { agent, state, cause, disruption }| {
                Table::from_iter([
                    ("agent", value(agent)),
                    ("state", value(state)),
                    ("cause", value(cause.to_string())),
                    ("disruption", value(disruption)),
                ])
            },
        );
        document.insert("finding", Item::ArrayOfTables(ArrayOfTables::from_iter(kept.chain(added))));

        let replace = || {
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            // Unlike the library's own files, this one gets the permissions of any other new file.
            let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
            file.write_all(document.to_string().as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(path).map_err(|failed| failed.error)
        };
        replace().map_err(|error| Error::unwritable(path, error))?;
        Self::load(path)
    }
}
