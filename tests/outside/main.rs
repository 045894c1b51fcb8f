//! The command and the library, used from outside.

mod attacks;
mod bad_input;
mod cases;
mod command;
mod composites;
mod diffs;
mod directory;
mod docs;
mod families;
mod findings;
mod fine_points;
mod frames;
mod growth;
mod hosting;
mod imports;
mod library;
#[cfg(unix)]
mod limits;
mod mangling;
mod messages;
mod networks;
mod nodes;
#[cfg(unix)]
mod outages;
mod paper;
mod processes;
mod proofs;
mod protocols;
mod queries;
mod reductions;
mod reports;
mod rules;
mod running;
mod stepping;
mod stored;
mod supervision;
mod support;
mod together;
mod traces;
mod verdict_rules;
#[cfg(unix)]
mod writing;
