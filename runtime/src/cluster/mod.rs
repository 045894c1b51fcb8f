//! The cluster driver: a container on each node, and a coordinator with the hub and the capture.
//!
//! Each of these parties has a [`Line`] to every other. How that is carried is no concern of this module.

mod chronicle;
mod coordinator;
mod merge;
mod node;
mod site;

use std::time::Duration;

use defeater_capture::{Ending, Event, Members, Message};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use coordinator::{Coordination, coordinate};
pub use node::host_agents;

use crate::container::{Container, Parcel, Remains};
use crate::placement::Placement;
use crate::{Behaviour, Harness, Medium, Passage, RunOptions, System, Tally};

/// A party stops sending on a line whose other end has this many bytes yet to take.
pub const WINDOW: usize = 256 << 10;

/// Carries frames both ways between two parties: in order, once each, and all of them unless it is lost.
///
/// No method waits for the other end. Whenever one would have something new to say, the line unparks the
/// thread that last called [`Line::take`].
pub trait Line {
    /// Sends a frame.
    fn send(&self, frame: Vec<u8>);

    /// The next frame that has come.
    fn take(&self) -> Option<Vec<u8>>;

    /// The bytes that have been sent and are not known to have been taken.
    fn backlog(&self) -> usize;

    /// How long it is since the other end was heard.
    fn silence(&self) -> Duration;

    /// Why no more frames will come, if none will.
    fn loss(&self) -> Option<String>;

    /// Closes it for good, and gives the frames of the backlog.
    fn abandon(self) -> Vec<Vec<u8>>;
}

/// All that a node must know of a run, besides the system.
#[derive(Clone, Serialize, Deserialize)]
pub struct Charter {
    /// For each node.
    residents: Vec<Vec<Members>>,
    seed: u64,
    until: Option<Duration>,
    /// Whether anything needs the events. If not, they end in each node's own capture.
    is_followed: bool,
    /// For each outline, whether the monitors look into its agents.
    watched: Vec<bool>,
    /// Whether something can be done to messages on their way, which takes them all through the hub.
    is_relayed: bool,
    /// If the hub's gate decides every step, what the tasks give.
    gate: Option<FxHashMap<Passage, Message>>,
}

impl Charter {
    /// A run on so many `nodes`. The first few get the agents that are `wished` for them, and the rest are spread.
    pub fn new<B: Behaviour>(
        system: &System<B>,
        (nodes, wished): (usize, &[Vec<Members>]),
        options: RunOptions,
        harness: &Harness<B>,
        has_sink: bool,
    ) -> Self {
        let Harness { watch, interceptor, has_latency, has_faults, plot } = harness;
        let is_relayed =
            interceptor.is_some() || *has_latency || *has_faults || !plot.is_empty() || !system.detours.is_empty();
        let is_watched = |outline| watch.as_ref().is_some_and(|watch| watch.looks_into(outline));
        Self {
            residents: Placement::spread(&system.schema, nodes, wished),
            seed: options.seed,
            until: options.until.filter(|_| plot.end.is_none()),
            is_followed: has_sink || watch.is_some() || is_relayed,
            watched: (0..system.behaviours.len()).map(is_watched).collect(),
            is_relayed,
            gate: plot.end.map(|_| plot.results.clone()),
        }
    }

    /// The agents of each node.
    pub fn residents(&self) -> &[Vec<Members>] {
        &self.residents
    }

    /// The number of the coordinator, which follows those of the nodes.
    fn hub(&self) -> usize {
        self.residents.len()
    }
}

/// What one party says to another. `S` is an agent's state.
#[derive(Serialize, Deserialize)]
enum Frame<S> {
    /// From any party, with its clocks.
    Post {
        lamport: u64,
        time_ns: u64,
        parcels: Vec<Parcel>,
    },
    /// From a node: its agents are there.
    Ready,
    /// From the coordinator: the clocks start.
    Go,
    /// From a node. These count once its next report has come, so that no step is seen in part.
    Events(Vec<Event>),
    Portraits(Vec<S>),
    Report(Report),
    /// From the coordinator: every agent has halted, and nothing is on its way.
    Close,
    /// From a node: what its next few agents are at the end.
    Remains(Vec<Remains<S>>),
    /// From a node: that is all.
    Closed,
}

impl<S> Frame<S> {
    /// Whether every id in it points at something, in a run with so many nodes. Agents' states are taken on trust.
    fn fits(&self, container: &Container<impl Behaviour>, nodes: usize) -> bool {
        match self {
            Self::Post { parcels, .. } => parcels.iter().all(|parcel| container.can_unpack(parcel, nodes)),
            Self::Events(events) => events.iter().all(|event| event.fits(&container.system().schema)),
            Self::Report(Report { sent, received, unreachable, .. }) => {
                [sent.len(), received.len()] == [nodes + 1; 2] && unreachable.iter().all(|(node, _)| *node < nodes)
            }
            _ => true,
        }
    }
}

/// How things stand with a party.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Report {
    /// No later event of its own is earlier than this.
    time_ns: u64,
    /// Whether it will do nothing until a parcel comes, or its deadline.
    is_idle: bool,
    deadline_ns: Option<u64>,
    /// The parcels to and from each party.
    sent: Vec<u64>,
    received: Vec<u64>,
    tally: Tally,
    /// Set if something there has ended the run.
    ending: Option<Ending>,
    /// A node to which its line is lost, and why.
    unreachable: Option<(usize, String)>,
}
