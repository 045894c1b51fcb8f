//! What the verbs print, as text and as JSON.

pub mod follow;
mod json;
mod page;
#[cfg(feature = "tester")]
pub mod plan;
pub mod replay;
pub mod run;
mod steps;
#[cfg(feature = "tester")]
mod story;
#[cfg(feature = "tester")]
pub mod test;
#[cfg(feature = "tester")]
pub mod theory;
#[cfg(feature = "tester")]
mod warnings;
mod words;

pub use page::Page;
