//! The test agent: it reads an agent's behaviour as a default theory, plans runs through it with
//! clingo, disrupts them, and labels what comes of each. Then it does the same to the agents together.
//!
//! ```
//! use defeater_behaviours::Scenario;
//! use defeater_capture::Cause;
//! use defeater_tester::{Campaign, Limits, Plan};
//!
//! let text = r#"
//!     [agents.gate]
//!     inputs = { load = { min = 0, max = 1_000_000 } }
//!     [agents.gate.fsm]
//!     initial = "weighing"
//!     final = ["open", "shut"]
//!     transitions = [
//!       { from = "weighing", to = "open", when = "load < 734_512" },
//!       { from = "weighing", to = "shut", when = "load > 734_512" },
//!     ]
//! "#;
//! let program = Scenario::parse("gate.toml", text).build()?;
//! let plan = Plan::with_runs(&program.system, Limits::default())?;
//! let campaign = Campaign::run(&program, plan, None, |_| ())?;
//! assert!(campaign.findings.iter().any(|finding| finding.cause == Cause::Stuck));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod atlas;
mod campaign;
mod disruption;
mod distances;
mod endings;
mod errand;
mod home;
mod novelty;
mod paths;
mod plan;
mod player;
mod reach;
mod repertoire;
mod routes;
mod scripts;
mod shrinking;
mod solver;
mod survey;
mod telling;
mod together;
mod workers;

pub use campaign::{Campaign, Finding, Run, Step};
pub use disruption::{Disruption, DisruptionKind};
pub use errand::{Hand, Helpers};
pub use plan::{AgentPlan, Limits, Plan, Window, WindowRun, windows};
pub use reach::Unreached;
pub use solver::{SolverError, answer_sets, solve_freely};
pub use together::{JointRun, MOST_AGENTS, Together, kind_of};
