//! The command and the library, used from outside.

mod bad_input;
mod command;
mod docs;
mod findings;
mod library;
mod paper;
mod running;
mod support;
mod traces;
mod verdict_rules;
