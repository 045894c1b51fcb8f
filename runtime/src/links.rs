//! The links between agents, and what a scenario says can happen on them.

use std::time::Duration;

use defeater_capture::{AgentId, Members, Message, Operation};

/// One direction of the links between some agents.
#[derive(Clone, Debug, Default)]
pub struct Link {
    /// The senders.
    pub from: Members,
    /// The receivers.
    pub to: Members,
    /// What can be done to its messages.
    pub can: Vec<Operation>,
    /// The least and the most time that a message takes.
    pub latency: [Duration; 2],
    /// How many messages in a billion are lost, besides any counted faults.
    pub loss_per_billion: u32,
    /// The agent that gets its messages in place of their receivers, while it runs and if it listens for their kind.
    pub through: Option<AgentId>,
}

impl Link {
    /// Whether it leads from one agent to another. What an agent says to itself is on no link.
    #[inline]
    pub fn joins(&self, from: AgentId, to: AgentId) -> bool {
        from != to && self.from.position(from).is_some() && self.to.position(to).is_some()
    }

    /// Whether `message` travels on it.
    #[inline]
    pub fn carries(&self, message: &Message) -> bool {
        self.joins(message.from, message.to)
    }
}

/// What can go wrong with a system's links by accident.
#[derive(Clone, Debug, Default)]
pub struct Network {
    /// The most faults in one run.
    pub faults: u32,
    /// Where they can happen.
    pub links: Vec<Link>,
}

impl Network {
    /// The least and the most time that `message` takes: those of the first of its links that says.
    pub fn latency(&self, message: &Message) -> [Duration; 2] {
        let slow = self.links.iter().find(|link| !link.latency[1].is_zero() && link.carries(message));
        slow.map(|link| link.latency).unwrap_or_default()
    }

    /// How many in a billion like `message` are lost: the rate of the worst of its links.
    pub fn loss_per_billion(&self, message: &Message) -> u32 {
        self.links.iter().filter(|link| link.carries(message)).map(|link| link.loss_per_billion).max().unwrap_or(0)
    }

    /// Whether some link's latency is a range.
    pub fn has_jitter(&self) -> bool {
        self.links.iter().any(|link| link.latency[0] < link.latency[1])
    }

    /// Whether anything can go wrong, as opposed to taking time.
    pub fn is_faulty(&self) -> bool {
        self.links.iter().any(|link| link.loss_per_billion > 0 || (self.faults > 0 && !link.can.is_empty()))
    }
}
