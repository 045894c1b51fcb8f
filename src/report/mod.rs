//! What the verbs print, as text and as JSON.

pub mod attack;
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
pub mod steps;
#[cfg(feature = "tester")]
mod story;
pub mod sweep;
#[cfg(feature = "tester")]
pub mod test;
#[cfg(feature = "tester")]
pub mod theory;
#[cfg(feature = "tester")]
mod warnings;
pub mod words;

pub use page::Page;
