//! What can stop a verb before it has an answer.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use defeater_behaviours::{Diagnostic, Errors, Position, Program};

/// Why a run, a test or a report could not be made.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A scenario, a file or an argument is wrong.
    #[error(transparent)]
    Input(#[from] Errors),
    /// The report could not be written.
    #[error("error: cannot write the output: {0}")]
    Output(#[from] io::Error),
    /// The system is no longer running.
    #[error("error: the run has ended")]
    Ended,
    /// A message from the host program was captured as undelivered.
    #[error("error: the message was not delivered ({})", .0.name())]
    Undelivered(defeater_capture::Undelivered),
    /// clingo failed.
    #[cfg(feature = "tester")]
    #[error("error: {0}")]
    Solver(#[from] defeater_tester::SolverError),
}

impl Error {
    /// For the functions that are called from tests.
    #[track_caller]
    pub(crate) fn or_panic<T>(result: Result<T, Self>) -> T {
        match result {
            Ok(value) => value,
            Err(error) => panic!("{error:?}"),
        }
    }

    pub(crate) fn usage(message: impl Display, help: impl Display) -> Self {
        Self::at(Position::default(), message, help)
    }

    pub(crate) fn in_file(path: &Path, message: impl Display, help: impl Display) -> Self {
        Self::at(Position { file: path.display().to_string(), ..Position::default() }, message, help)
    }

    pub(crate) fn in_scenario(program: &Program, message: impl Display, help: impl Display) -> Self {
        Self::in_file(program.path().unwrap_or(Path::new("")), message, help)
    }

    /// The same, said of a line of standard input unless it names a file.
    pub(crate) fn on_line_of_input(mut self, line: usize) -> Self {
        if let Self::Input(Errors(all)) = &mut self {
            let unplaced = all.iter_mut().filter(|it| it.position.file.is_empty());
            unplaced.for_each(|it| {
                it.position = Position { file: "standard input".into(), line: Some(line), ..Position::default() }
            });
        }
        self
    }

    pub(crate) fn at(position: Position, message: impl Display, help: impl Display) -> Self {
        let help = Some(help.to_string()).filter(|help| !help.is_empty());
        Self::Input(Errors(vec![Diagnostic { position, message: message.to_string(), help }]))
    }

    pub(crate) fn unreadable(path: &Path, error: io::Error, help: &str) -> Self {
        Self::in_file(path, format_args!("cannot read this file: {error}"), help)
    }

    pub(crate) fn other_version<V: Display>(path: &Path, theirs: V, ours: V) -> Self {
        let message = format_args!("this file has version {theirs}, and this release reads version {ours}");
        Self::in_file(path, message, "upgrade Defeater")
    }

    pub(crate) fn unwritable(path: &Path, error: io::Error) -> Self {
        Self::in_file(
            path,
            format_args!("cannot write this file: {error}"),
            "check the folder, its permissions and the space left",
        )
    }
}

/// The same as `Display`, so that `unwrap` and `?` in `main` print something readable.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "\n{self}\n")
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Output(error.into())
    }
}
