//! What a step asks its driver to do.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use defeater_capture::{AgentId, Conversation, DefaultId, EventKind, KindId, Message, Offer, Value};
use serde::{Deserialize, Serialize};

/// What a step asks its driver to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Effect {
    /// Pass this message on.
    Send(Message),
    /// Pass on the message that the step took, in this form, as if the agent had never had it.
    Forward(Box<Message>),
    /// Bring this decision about after so long.
    StartTimer(Offer, Duration),
    /// Do not bring this decision about after all.
    StopTimer(Offer),
    /// Start this agent afresh, unless it is running.
    Start(AgentId),
    /// Stop this agent.
    Stop(AgentId),
    /// Ask something of the directory.
    Directory(Box<DirectoryRequest>),

    /// Drop the task of this conversation, if it still runs.
    Cancel(Conversation),
    /// A cascade of events has gone on for so long that the run is to end at its step limit.
    Overrun,
    /// The agent has ended, or is about to restart.
    Died,
    /// The agent has failed, and leaves that to this supervisor, or else to the whole system.
    Escalate(Option<AgentId>),
    /// Begin an async task. It never leaves its process, and must stay last for the others to keep their numbers.
    #[serde(skip)]
    Launch(Box<Launch>),
}

/// One request to the directory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DirectoryRequest {
    /// What is asked.
    pub action: DirectoryAction,
    /// The service, known by the kind of the directory's answers about it.
    pub service: KindId,
    /// A value for each property of the service. In a search, unknown matches anything.
    pub properties: Vec<Value>,
    /// The conversation that the answers belong to.
    pub conversation: Option<Conversation>,
}

/// What can be asked of the directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DirectoryAction {
    /// List me, for this long or else for life, in place of any earlier entry.
    Register(Option<Duration>),
    /// Take me off the list.
    Deregister,
    /// Tell me who matches.
    Search,
    /// Tell me now, and whenever that changes.
    Subscribe,
    /// Stop telling me.
    Unsubscribe,
}

/// The result of a task, or why it failed.
pub type TaskFuture = Pin<Box<dyn Future<Output = Result<Value, String>> + Send>>;

/// Makes a task from its arguments.
pub type TaskFn = dyn Fn(&[Value]) -> TaskFuture + Send + Sync;

/// An async task. Its result comes back to its agent as a message, so that it is recorded like any other.
#[derive(Clone)]
pub struct Launch {
    /// Its code.
    pub task: Arc<TaskFn>,
    /// Its arguments.
    pub arguments: Vec<Value>,
    /// The conversation that its result belongs to.
    pub conversation: Conversation,
    /// The kind of message for its result, with one field or none.
    pub returned: KindId,
    /// The kind of message for its error, with one field of text.
    pub raised: KindId,
}

impl fmt::Debug for Launch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Launch").field("arguments", &self.arguments).finish_non_exhaustive()
    }
}

/// What came of one step.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// The default that fired, if any did.
    pub fired: Option<DefaultId>,
    /// How many ways a free choice could have gone; 0 if there was none.
    pub choices: u32,
    /// Whether the message was put to use though nothing fired, as a part of a complex event is.
    pub was_heard: bool,
    /// What happened inside the agent, in order.
    pub events: Vec<EventKind>,
    /// What is to happen outside it, in order.
    pub effects: Vec<Effect>,
}

impl Output {
    /// Whether the step's message, if it had one, counts as delivered rather than ignored.
    #[inline]
    pub fn made_use(&self) -> bool {
        self.fired.is_some() || self.was_heard
    }

    /// Makes it ready for another step.
    #[inline]
    pub fn clear(&mut self) {
        (self.fired, self.choices, self.was_heard) = (None, 0, false);
        self.events.clear();
        self.effects.clear();
    }
}
