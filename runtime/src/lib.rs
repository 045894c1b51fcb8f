//! The drivers that run agents: live, simulated, across processes, and one at a time from a script.
//!
//! An agent is a shared [`Behaviour`] and a small value. [`Behaviour::step`] is the only code that
//! moves it, and asks for nothing: the drivers own the clocks, the mailboxes and every choice. The
//! capture records each choice as it is acted on, so a trace is enough to make the run again.

mod agent;
mod behaviour;
mod choices;
mod cluster;
mod container;
mod directory;
mod effect;
mod harness;
mod links;
mod live;
mod medium;
mod outcome;
mod placement;
mod post;
mod simulation;
mod solo;
mod timers;
mod transcript;
mod weather;
mod world;

pub use behaviour::{Behaviour, Command, Stimulus, System, Told};
pub use choices::Dice;
pub use cluster::{Charter, Coordination, Line, WINDOW, coordinate, host_agents};
pub use directory::Directory;
pub use effect::{DirectoryAction, DirectoryRequest, Effect, Launch, Output, TaskFn, TaskFuture};
pub use harness::{
    Act, Fate, Happening, Harness, Hold, Interceptor, Lies, Moment, Move, Passage, Passages, Plot, Turn, Watch,
};
pub use links::{Link, Network};
pub use live::{LiveRun, Refusal, Remote, start_live};
pub use medium::Medium;
pub use outcome::{AgentOutcome, Outcome, RunOptions, Sighting, Tally};
pub use post::LINK_BOUND;
pub use simulation::simulate;
pub use solo::{Cue, Solo};
pub use timers::nanoseconds;
pub use transcript::Transcript;
pub use world::World;
