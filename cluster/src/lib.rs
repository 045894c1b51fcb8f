//! Links between processes, on zenoh.
//!
//! zenoh connects, reconnects, batches and encrypts, but it may lose what was on its way when a connection broke.
//! A [`Link`] numbers its frames, and so makes a [`Line`](defeater_runtime::Line) of that. A [`Listener`] accepts links,
//! and a [`Crew`] deals errands out over them.

#![cfg_attr(not(feature = "zenoh"), allow(dead_code))]
#![expect(clippy::disallowed_methods, reason = "whether another process still answers is a matter of the wall clock")]

mod address;
mod crew;
mod ledger;
mod link;
mod listener;
mod tls;
#[cfg_attr(not(feature = "zenoh"), path = "without_zenoh.rs")]
mod wire;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

pub use address::Address;
pub use crew::{Crew, Welcome, run_errands};
pub use link::{FRAME_LIMIT, Link, REACH, random_id};
pub use listener::Listener;
pub use tls::Tls;

/// How links are made.
#[derive(Clone)]
pub struct Terms {
    /// Without it, every address must be on loopback.
    pub tls: Option<Tls>,
    /// How long the other end may be silent before it is given up.
    pub patience: Duration,
    /// It is told of what does not stop the work, such as a node that was lost.
    pub notice: Arc<dyn Fn(&str) + Send + Sync>,
}

/// Why something cannot be done over the network.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Trouble {
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: String,
}

impl Trouble {
    /// What is wrong, and what to do about it.
    pub fn new(message: impl Display, help: impl Display) -> Self {
        Self { message: message.to_string(), help: help.to_string() }
    }
}
