//! What agents do: expressions, nested state machines, rules and protocols, from a file or from Rust.
//!
//! A file and the Rust builder both make a [`Scenario`]. Building it checks every name and type and
//! gives a [`Program`], whose [`Machine`]s hold the one step function that all drivers call.
//!
//! ```
//! use defeater_behaviours::Scenario;
//!
//! let text = r#"
//!     [agents.visitor]
//!     inputs = { turned = "bool" }
//!     sequence = [{ name = "insert" }, { name = "push", when = "turnd" }]
//! "#;
//! let errors = Scenario::parse("door.toml", text).build().unwrap_err();
//! assert_eq!(errors.0[0].help.as_deref(), Some("did you mean `turned`?"));
//! ```

pub mod classes;
mod compile;
mod declare;
mod diagnostic;
mod duration;
pub mod expr;
mod file;
pub mod grouping;
mod import;
mod machine;
mod process;
mod program;
mod protocols;
mod step;

pub use declare::closure::{Answer, Argument, Callable, rust};
pub use declare::content::Content;
pub use declare::interference::{Intruder, Network};
pub use declare::property::Property;
pub use declare::rules::{Complex, Composition, Rows, Rules};
pub use declare::task::Task;
pub use declare::{
    Agent, Behaviour, CHOSEN_START, Domain, Fields, Formula, Fsm, Parallel, Payload, Period, Scenario, Sequence,
    Transition,
};
pub use diagnostic::{Diagnostic, Errors, Position, did_you_mean, printable, shorten};
pub use duration::parse_duration;
pub use file::json_schema;
pub use import::{import, is_model};
pub use machine::{
    Action, Bench, Composite, DefaultCode, Expectation, Inference, InputTruth, Life, Machine, MachineState, Rank, Rule,
    RuleBase, Setup, Sketch, Start, Verb,
};
pub use process::{Process, statement};
pub use program::{CheckedIntruder, CheckedProperty, MOST_OPERATIONS, Pattern, Program, Scope, Sensor};
pub use protocols::{Initiator, Protocol, Responder};
pub use step::read_message;
