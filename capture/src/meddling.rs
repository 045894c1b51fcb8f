//! What is done to a run from outside its agents, and what is seen of it from there.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{BeliefId, Message, MessageId, Text, Value};

/// What can be done to the messages on a link, or to a sensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    /// Lose a message.
    Drop,
    /// Deliver one twice.
    Duplicate,
    /// Change one field of one.
    Tamper,
    /// Hold one back.
    Delay,
    /// Send again one that was really sent.
    Replay,
    /// Make one up.
    Forge,
    /// Falsify one reading of an input.
    Spoof,
    /// Falsify any reading of an input from some moment on.
    Hijack,
}

impl Operation {
    /// Those that act on links.
    pub const ON_LINKS: [Self; 6] = [Self::Drop, Self::Duplicate, Self::Tamper, Self::Delay, Self::Replay, Self::Forge];
    /// Those that act on sensors.
    pub const ON_SENSORS: [Self; 2] = [Self::Spoof, Self::Hijack];
}

/// Who does an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Meddler {
    /// The network, by accident.
    Network,
    /// The intruder.
    Intruder,
    /// The test agent.
    Tester,
}

/// One operation, as it was done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Meddling {
    /// Who did it.
    pub by: Meddler,
    /// What was done.
    pub operation: Operation,
    /// What it was done to.
    pub target: Target,
}

/// What an operation is done to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    /// A message, as it is afterwards. A copy keeps the id of its original.
    Message(MessageId, Message),
    /// An input that the last step read, and the value that it really had.
    Input(BeliefId, Value),
}

/// What the monitors of a run see.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Observation {
    /// This property has failed.
    Violated(Text),
    /// What this property says is possible has happened.
    Witnessed(Text),
    /// The run was stopped while this property still waited for something.
    Open(Text),
    /// The scenario's `alarm` has become true.
    Alarm,
}

impl fmt::Display for Operation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

impl fmt::Display for Meddler {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}
