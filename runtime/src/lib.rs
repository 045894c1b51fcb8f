//! The drivers that run agents: live, simulated, and one at a time from a script.
//!
//! An agent is a shared [`Behaviour`] and a small value. [`Behaviour::step`] is the only code that
//! moves it, and asks for nothing: the drivers own the clocks, the mailboxes and every choice. The
//! capture records each choice as it is acted on, so a trace is enough to make the run again.

mod agent;
mod behaviour;
mod choices;
mod container;
mod directory;
mod effect;
mod live;
mod outcome;
mod placement;
mod post;
mod simulation;
mod solo;
mod timers;

pub use behaviour::{Behaviour, Command, Stimulus, System, Told};
pub use effect::{DirectoryAction, DirectoryRequest, Effect, Launch, Output, TaskFn, TaskFuture};
pub use live::{LiveRun, Refusal, Remote, start_live};
pub use outcome::{AgentOutcome, Outcome, RunOptions, Tally};
pub use post::LINK_BOUND;
pub use simulation::simulate;
pub use solo::{Cue, Solo};
