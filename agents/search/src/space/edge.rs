//! What a search is told of one move.

use defeater_capture::{AgentId, DefaultId, Offer, StateId};

/// What happens in one move.
#[derive(Clone, Default)]
pub struct Edge {
    /// How many of the intruder's operations it takes.
    pub operations: u32,
    pub fired: Option<(AgentId, DefaultId)>,
    pub duty: Duty,
    /// Whether a message that it takes is put to use.
    pub makes_use: bool,
    /// Whether a lossy link loses a message in it.
    pub loses: bool,
    pub trouble: Option<(AgentId, Trouble)>,
}

/// What a move is to fairness. One that stays able to happen, as the same duty, must happen.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Duty {
    /// Nothing: it is the intruder's or the network's whim.
    #[default]
    None,
    Step {
        agent: AgentId,
        offer: Offer,
        fired: Option<DefaultId>,
        sender: Option<AgentId>,
    },
    /// An agent gets rid of stale news, or of a message that has expired.
    Chore(AgentId),
    Wait,
    Release,
    Occur(usize),
}

/// What goes wrong in a step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Trouble {
    Conflict(DefaultId, DefaultId),
    /// The agent fails in this state, and nothing handles that.
    Failure(StateId),
    Overrun,
}
