//! Looks into rule bases, and tests them with generated cases, after Gupta's RITCaG.
//!
//! A [`Base`] is one agent's rules. [`Graphs`], [`contexts`] and [`Warnings`] say how they hang together.
//! A [`RuleTrial`] draws cases from each rule's [`Classes`], and runs them through the step function.
//!
//! ```
//! use defeater_behaviours::Scenario;
//! use defeater_rules::{Base, Graphs, Order, Records, RuleTrial};
//!
//! let text = r#"
//!     [agents.kettle]
//!     inputs = { degrees = { min = 0, max = 120 } }
//!     vars = { off = false }
//!     rules = [{ name = "boiled", when = "degrees > 100", do = ["off = true"] }]
//!     expect.cuts_out = { when = "degrees >= 100", then = "off" }
//! "#;
//! let program = Scenario::parse("kettle.toml", text).build()?;
//! let base = Base::all(&program.system).next().unwrap();
//! let trial = RuleTrial::run(&base, &Graphs::new(&base), &Order::default(), &mut Records::default());
//! assert_eq!(trial.cases.iter().filter(|case| case.failure.is_some()).count(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod base;
mod case;
mod classes;
mod contexts;
mod draw;
mod fingerprints;
mod graphs;
mod history;
mod probes;
mod situations;
mod trial;
mod warnings;

pub use base::{Base, Condition};
pub use case::{Case, Failure, Problem};
pub use classes::{Classes, Group, Unit};
pub use contexts::{Context, contexts};
pub use graphs::{Graphs, Link};
pub use history::{Record, Records};
pub use situations::Situations;
pub use trial::{MOST_FIRINGS, Order, RuleTrial, Shortfall};
pub use warnings::{Warning, Warnings};
