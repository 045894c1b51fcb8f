//! `init`

use std::io::ErrorKind;
use std::path::PathBuf;

use clap::Args;

use super::{Session, Status, command_line};
use crate::Error;
use crate::files::create_new;

#[derive(Args)]
pub struct Init {
    /// The file to write. It must not exist
    #[arg(default_value = "scenario.toml", value_name = "FILE")]
    path: PathBuf,
}

impl Init {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        create_new(&self.path, include_bytes!("first-scenario.toml")).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => {
                Error::in_file(&self.path, "this file exists", "name another, as in `init mine.toml`")
            }
            _ => Error::unwritable(&self.path, error),
        })?;
        let path = self.path.display().to_string();
        if session.json {
            serde_json::to_writer(&mut *session.out, &serde_json::json!({ "file": path }))?;
        } else {
            session.page().line(format_args!("Wrote {path}. Next: {}", command_line(["test".into(), path.clone()])))?;
        }
        Ok(Status::NothingNew)
    }
}
