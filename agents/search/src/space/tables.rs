//! Numbers for the parts of a state: agents' states, messages, timers, and all the rest.

use defeater_behaviours::MachineState;
use defeater_behaviours::expr::Truth;
use defeater_capture::{AgentId, BeliefId, Conversation, KindId, Message, Offer, Operation, Value};
use defeater_runtime::{Behaviour, Directory, Happening, World};
use fixedbitset::FixedBitSet;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::Space;

/// What an entry in a table costs besides its contents.
const ENTRY_BYTES: usize = 64;

/// What is known of one state of one agent.
pub struct Local {
    pub pending: Option<Offer>,
    pub has_ended: bool,
    /// Whether the agent is cut from the search, and so takes no step and keeps no message.
    pub is_cut: bool,
    pub conversations: SmallVec<[Conversation; 1]>,
    /// What it makes of each poll's condition.
    pub ballots: SmallVec<[Truth; 8]>,
}

/// A message, of which some fields may be left for the intruder to choose when it is taken.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Post {
    pub message: Message,
    pub blanks: SmallVec<[usize; 1]>,
}

/// What can happen to a message on its link.
pub struct Route {
    /// The powers that act on it, by position.
    pub powers: SmallVec<[u16; 4]>,
    pub is_lossy: bool,
    /// Whether it simply arrives.
    pub is_plain: bool,
}

/// What a timer is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Purpose {
    Decision(AgentId, Offer),
    Lease(AgentId, KindId),
    /// The next entries of the script.
    Script,
}

/// The parts of a state that most systems never change.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Surroundings {
    pub world: World,
    pub directory: Directory,
    /// How many entries of the script have been followed.
    pub script: usize,
    /// The environment's events that have come, by position.
    pub occurred: FixedBitSet,
    /// Sorted.
    pub hijacked: Vec<(AgentId, BeliefId)>,
    /// Whether a failure has ended the run.
    pub is_aborted: bool,
}

#[derive(Default)]
pub struct Tables {
    pub locals: IndexMap<(AgentId, MachineState), Local, FxBuildHasher>,
    pub posts: IndexMap<Post, Route, FxBuildHasher>,
    pub purposes: IndexSet<Purpose, FxBuildHasher>,
    pub surroundings: IndexSet<Surroundings, FxBuildHasher>,
    /// What has happened in one move, of all that is watched for. The first is nothing.
    pub happenings: IndexSet<Vec<(AgentId, Happening)>, FxBuildHasher>,
    pub entered: Vec<FixedBitSet>,
    pub bytes: usize,
}

impl Tables {
    #[inline]
    pub fn local(&self, local: u32) -> &Local {
        &self.locals[local as usize]
    }

    #[inline]
    pub fn state(&self, local: u32) -> &MachineState {
        &self.locals.get_index(local as usize).expect("it was numbered here").0.1
    }

    #[inline]
    pub fn post(&self, post: u32) -> &Post {
        self.posts.get_index(post as usize).expect("it was numbered here").0
    }

    #[inline]
    pub fn message(&self, post: u32) -> &Message {
        &self.post(post).message
    }

    pub fn intern_purpose(&mut self, purpose: Purpose) -> u32 {
        self.purposes.insert_full(purpose).0 as u32
    }
}

impl Space<'_> {
    pub(super) fn intern_local(&mut self, agent: AgentId, mut state: MachineState) -> u32 {
        let (role, system) = (self.system.schema.outline_of(agent), self.system);
        let (machine, is_cut) = (&system.behaviours[role], self.is_cut(agent));
        machine.forget_all_but(&mut state, &self.kept[role]);
        state.renumber_conversations(0);
        let entry = self.tables.locals.entry((agent, state));
        let number = entry.index() as u32;
        entry.or_insert_with_key(|(_, state)| {
            self.tables.bytes += state.bytes() + size_of::<Local>() + ENTRY_BYTES;
            let ballot = |poll: &crate::property::Poll| {
                poll.family.position(agent).map_or(Truth::Unknown, |_| poll.ask(system, agent, Some(state)))
            };
            Local {
                pending: machine.pending(state).filter(|_| !is_cut),
                is_cut,
                has_ended: machine.has_ended(state),
                conversations: machine.conversations(state).collect(),
                ballots: self.watched.polls.iter().map(ballot).collect(),
            }
        });
        number
    }

    pub(super) fn intern_post(&mut self, post: Post) -> u32 {
        let (is_cut, entry) = (self.is_cut(post.message.to), self.tables.posts.entry(post));
        let number = entry.index() as u32;
        entry.or_insert_with_key(|Post { message, .. }| {
            self.tables.bytes +=
                size_of::<(Post, Route)>() + message.fields.iter().map(Value::bytes).sum::<usize>() + ENTRY_BYTES;
            let acting = self
                .powers
                .iter()
                .zip(0..)
                .filter(|(power, _)| power.operation != Operation::Forge && power.is_on(message.from, message.to));
            let (powers, network) = (acting.map(|(_, at)| at).collect::<SmallVec<_>>(), &self.system.network);
            let is_lossy = self.has_faults && network.loss_per_billion(message) > 0;
            Route {
                is_plain: is_cut || (powers.is_empty() && !is_lossy && network.latency(message)[1].is_zero()),
                powers,
                is_lossy,
            }
        });
        number
    }

    pub(super) fn intern_surroundings(&mut self, surroundings: Surroundings) -> u32 {
        let bytes = size_of::<Surroundings>()
            + ENTRY_BYTES * (1 + surroundings.world.entries() + surroundings.directory.entries());
        let (number, is_new) = self.tables.surroundings.insert_full(surroundings);
        self.tables.bytes += if is_new { bytes + 1024 } else { 0 };
        number as u32
    }
}
