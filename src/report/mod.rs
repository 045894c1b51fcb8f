//! What the verbs print, as text and as JSON.

pub mod attack;
#[cfg(feature = "tester")]
mod diagnosis;
#[cfg(feature = "tester")]
pub mod diff;
pub mod dossier;
pub mod follow;
mod incident;
mod json;
pub mod limits;
mod lineage;
mod page;
#[cfg(feature = "tester")]
pub mod plan;
pub mod replay;
pub mod rules;
pub mod run;
#[cfg(feature = "tester")]
mod runs;
pub mod stepping;
pub mod steps;
#[cfg(feature = "tester")]
mod story;
pub mod sweep;
#[cfg(feature = "tester")]
pub mod test;
#[cfg(feature = "tester")]
pub mod theory;
pub mod verify;
#[cfg(feature = "tester")]
mod warnings;
pub mod words;

pub use page::Page;

pub const ADD_ACCEPT: &str = "To live with them, add --accept.";

/// How a search's report is shown, and what the reader should do next. The default is for a Rust test.
#[derive(Default)]
pub struct SearchAdvice {
    /// How to make each run again, if they have been saved.
    pub replays: Vec<String>,
    pub is_from_command: bool,
    pub all: bool,
}

impl SearchAdvice {
    fn conclusion(&self) -> &'static str {
        match (self.is_from_command, self.replays.is_empty()) {
            (false, _) => "",
            (true, true) => "To replay them, add --save FOLDER; to live with them, --accept.",
            (true, false) => ADD_ACCEPT,
        }
    }
}
