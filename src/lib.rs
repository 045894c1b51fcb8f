//! A multi-agent runtime that records what its agents do and breaks them on purpose.
//!
//! Describe agents with a [`Scenario`], in Rust or from a file. [`Runner`] runs them, live or in
//! virtual time. [`test()`] plans runs through each one, lies to it, and labels what comes of that.
//! [`attack()`] puts a man in the middle, [`verify()`] proves properties, and [`rules()`] tests rule bases. [`main`] gives your program every verb of the `defeater` command.
//!
//! ```
//! # #[cfg(feature = "tester")] {
//! use defeater::{Agent, Cause, Fsm, Scenario, Transition, Type, rust};
//!
//! let valve = Fsm::new("reading")
//!     .finals(["open", "shut"])
//!     .transition(Transition::new("vent").from("reading").to("open").when(rust(["bar"], |bar: i64| bar > 80)))
//!     .transition(Transition::new("hold").from("reading").to("shut").when("bar < 80"));
//! let scenario = Scenario::new("boiler").agent(Agent::new("valve").input("bar", Type::whole(0, 200)).behaviour(valve));
//!
//! let report = defeater::test(scenario);
//! let stuck = report.findings().find(|finding| finding.cause == Cause::Stuck).unwrap();
//! assert!(report.replay(stuck.run).contains("told bar = 80"));
//! # }
//! ```

#[cfg(all(doctest, feature = "tester"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/rust.md")]
#[doc = include_str!("../docs/attacks.md")]
#[doc = include_str!("../docs/rules.md")]
#[doc = include_str!("../docs/verifying.md")]
#[cfg_attr(feature = "cluster", doc = include_str!("../docs/nodes.md"))]
struct ExamplesInTheManual;

mod accepted;
mod attacking;
mod cluster;
mod command;
mod diagram;
#[cfg(feature = "tester")]
mod diffing;
mod error;
mod examining;
mod files;
mod report;
mod runner;
#[cfg(feature = "tester")]
mod testing;
mod verifying;

pub use attacking::{Attack, AttackReport, attack};
pub use cluster::{Listening, Node, Nodes, create_certificates};
pub use command::{main, main_for_files};
pub use defeater_behaviours::{
    Agent, Behaviour, Complex, Content, Diagnostic, Domain, Errors, Fields, Formula, Fsm, Initiator, Intruder, Network,
    Parallel, Payload, Period, Program, Property, Protocol, Responder, Rows, Rules, Scenario, Sequence, Task,
    Transition, import, json_schema, rust,
};
/// Events, traces, facts and the `tracing` layer, for programs that read runs themselves.
pub use defeater_capture as capture;
pub use defeater_capture::{
    AgentId, AgentSet, Cause, Decimal, Ending, Operation, Text, Type, Undelivered, Value, Verdict,
};
pub use defeater_runtime::Tally;
pub use defeater_search::{Answer, Bounds, Effort, Reductions};
#[cfg(feature = "tester")]
pub use defeater_tester::{DisruptionKind, Limits};
pub use diagram::{Notation, graph};
#[cfg(feature = "tester")]
pub use diffing::{DiffReport, diff};
pub use error::Error;
pub use examining::{Cases, Fault, RulesReport, rules};
pub use report::dossier::{Recorded, Report};
pub use runner::{Events, Handle, Intercepted, Missed, Observed, RunReport, Runner, Running, Sent, Stopper, Sweep};
#[cfg(feature = "tester")]
pub use testing::{Finding, TestReport, test};
pub use verifying::{VerifyReport, verify};
