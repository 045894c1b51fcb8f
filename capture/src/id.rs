//! Names are interned when a system is built. These are the positions that stand for them.

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            /// The position in the list that this id points into.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<usize> for $name {
            #[inline]
            fn from(index: usize) -> Self {
                Self(u32::try_from(index).expect("a system has fewer than 2^32 parts"))
            }
        }
    )*};
}

ids! {
    /// An agent of a system.
    AgentId;
    /// A kind of message.
    KindId;
    /// A fact, input or var of an agent.
    BeliefId;
    /// A state, or sub-behaviour, of an agent.
    StateId;
    /// A default, or transition, of an agent.
    DefaultId;
    /// The defaults of one state that share one trigger.
    DecisionId;
}

impl AgentId {
    /// Whoever is outside the system, such as the test agent when it stands in for a peer.
    pub const OUTSIDE: Self = Self(u32::MAX);
    /// The directory of services.
    pub const DIRECTORY: Self = Self(u32::MAX - 1);
    /// How many agents a system can have.
    pub const MOST: u32 = 10_000_000;
}

impl DefaultId {
    /// The default that enters the initial state.
    pub const START: Self = Self(0);
}

impl DecisionId {
    /// The decision that starts an agent.
    pub const START: Self = Self(0);
    /// The one at which it only listens to the script or the host program.
    pub const NEWS: Self = Self(1);
    /// The one that stops it.
    pub const STOP: Self = Self(2);
    /// The one at which it discards a message for a conversation that is over.
    pub const STALE: Self = Self(3);
    /// How many decisions every agent has, before those of its states.
    pub const COMMON: usize = 4;
}
