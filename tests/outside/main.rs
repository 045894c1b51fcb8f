//! The command and the library, used from outside.

mod bad_input;
mod command;
mod composites;
mod directory;
mod docs;
mod families;
mod findings;
mod hosting;
mod library;
mod messages;
mod paper;
mod protocols;
mod running;
mod supervision;
mod support;
mod traces;
mod verdict_rules;
