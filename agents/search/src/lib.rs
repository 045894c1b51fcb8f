//! Looks at whole systems: monitors for their properties, a search of all that they can do, proofs, and attacks.
//!
//! The search moves agents with the step function that runs live. What it finds is a plot, which the
//! simulation then follows move by move, so nothing is reported that has not been seen to happen.
//!
//! ```
//! use defeater_behaviours::Scenario;
//! use defeater_search::{Attacks, Bounds};
//!
//! let text = r#"
//!     messages.order = { amount = { min = 0, max = 1_000_000_000 } }
//!     agents.shop.sequence = [{ name = "new" }, { name = "sent", do = ["send order(amount = 5) to bank"] }]
//!     agents.bank.sequence = [{ name = "open" }, { name = "ruined", on = "order", when = "msg.amount == 734_512" }]
//!     properties.solvent = { never = "bank in ruined" }
//!     intruder = { budget = 2, links = [{ from = "shop", to = "bank", can = ["drop", "tamper"] }] }
//! "#;
//! let program = Scenario::parse("bank.toml", text).build()?;
//! let attacks = Attacks::search(&program, &[0], &Bounds::default());
//! assert!(attacks.is_complete());
//! assert_eq!(attacks.found[0].operations().count(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attack;
mod cover;
mod difference;
mod flow;
mod property;
mod search;
mod slice;
mod space;
mod stepper;
mod store;
mod trial;
mod values;
mod verify;

pub use attack::{Attack, Attacks, Defence, Defences, is_target};
pub use cover::cover;
pub use difference::{Comparison, Difference, Doubt, NamedMessage, Nudge, Occasion, Parting, Sign};
pub use flow::{Flows, Use};
pub use property::{Monitors, Properties, Vacuity, subject};
pub use search::{Bounds, Effort, Stop};
pub use slice::Slice;
pub use space::{Growth, Inexact, Power, Reach};
pub use stepper::{MOST_CHOICES, Point, Stepper};
pub use trial::{Deed, Disruption, Liar, Rehearsal, RunSurvey, Sending, Stage, Trial};
pub use verify::{Answer, Example, Flaw, Inspection, Judgement, Reductions, Scope, Unused, Verification};
