//! The verbs that print text for a file or another tool: `import`, `graph`, `schema` and `completions`.

use std::path::PathBuf;

use clap::Args;
use clap_complete::Shell;

use super::{Session, Status, Subject, definition};
use crate::{Error, Notation, graph, import, json_schema};

#[derive(Args)]
pub struct Import {
    /// A Mealy machine in DOT, or GraphWalker's JSON
    model: PathBuf,
}

impl Import {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        session.print("scenario", &import(self.model)?)
    }
}

#[derive(Args)]
pub struct Graph {
    #[command(flatten)]
    subject: Subject,
    /// The language to print it in
    #[arg(long, default_value = "dot")]
    format: Notation,
}

impl Graph {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        let program = session.program(&self.subject)?;
        session.print("graph", &graph(&program, self.format))
    }
}

pub(super) fn schema(session: &mut Session) -> Result<Status, Error> {
    write!(session.out, "{:#}{}", json_schema(), if session.json { "" } else { "\n" })?;
    Ok(Status::NothingNew)
}

#[derive(Args)]
pub struct Completions {
    /// The shell to complete in
    shell: Shell,
}

impl Completions {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        let (program, mut script) = (PathBuf::from(std::env::args_os().next().unwrap_or_default()), Vec::new());
        let name = program.file_stem().map_or("defeater".into(), |name| name.to_string_lossy());
        clap_complete::generate(self.shell, &mut definition(session.compiled.is_some()), name, &mut script);
        session.print("script", &String::from_utf8_lossy(&script))
    }
}
