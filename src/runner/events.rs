//! A run's events as the host program reads them.

use std::borrow::Cow;
use std::sync::Arc;

use defeater_behaviours::{Argument, Content, Machine};
use defeater_capture::{Event, EventKind, Message, Outline, Sink, Value};
use defeater_runtime::System;
use tokio::sync::broadcast::{self, error::RecvError};

/// How far a reader may fall behind.
const BACKLOG: usize = 1 << 16;

/// The events of one run, as they happen.
pub struct Events {
    system: Arc<System<Machine>>,
    receiver: broadcast::Receiver<Event>,
}

/// The reader fell more than 65,536 events behind, and missed this many. The agents never wait for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0} events were missed")]
pub struct Missed(pub u64);

struct Broadcast(broadcast::Sender<Event>);

impl Sink for Broadcast {
    fn write(&self, events: &[Event]) -> bool {
        events.iter().for_each(|event| _ = self.0.send(event.clone()));
        true
    }
}

impl Events {
    pub(super) fn channel(system: Arc<System<Machine>>) -> (Arc<dyn Sink>, Self) {
        let (sender, receiver) = broadcast::channel(BACKLOG);
        (Arc::new(Broadcast(sender)), Self { system, receiver })
    }

    /// The next event, or `None` once the run has been finished.
    pub async fn next(&mut self) -> Result<Option<Observed>, Missed> {
        match self.receiver.recv().await {
            Ok(event) => Ok(Some(Observed { system: self.system.clone(), event })),
            Err(RecvError::Closed) => Ok(None),
            Err(RecvError::Lagged(missed)) => Err(Missed(missed)),
        }
    }

    /// Reads on until `pick` gives something, or the run has been finished.
    pub async fn find<T>(&mut self, mut pick: impl FnMut(&Observed) -> Option<T>) -> Result<Option<T>, Missed> {
        while let Some(observed) = self.next().await? {
            if let Some(found) = pick(&observed) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

/// One event, with the names behind its ids.
pub struct Observed {
    system: Arc<System<Machine>>,
    /// The event as it was captured.
    pub event: Event,
}

impl Observed {
    /// To whom it happened.
    pub fn agent(&self) -> Cow<'_, str> {
        self.system.schema.agent_name(self.event.agent)
    }

    /// The path of the state, if one was entered.
    pub fn entered(&self) -> Option<&str> {
        if let EventKind::Entered(at) = self.event.kind { Some(&self.outline()[at.state].name) } else { None }
    }

    /// The name of the transition, if one fired.
    pub fn applied(&self) -> Option<&str> {
        if let EventKind::Applied(default) = self.event.kind { Some(&self.outline()[default].name) } else { None }
    }

    /// The name and the new value, if a var was set.
    pub fn set(&self) -> Option<(&str, &Value)> {
        if let EventKind::Set(var, value) = &self.event.kind { Some((&self.outline()[*var].name, value)) } else { None }
    }

    /// The line, if one was logged.
    pub fn logged(&self) -> Option<String> {
        if let EventKind::Logged(parts) = &self.event.kind { Some(self.system.schema.log_line(parts)) } else { None }
    }

    /// The message, if one of this kind was sent.
    pub fn sent(&self, kind: &str) -> Option<Sent<'_>> {
        let EventKind::Sent(_, message) = &self.event.kind else { return None };
        (self.system.schema[message.kind].name == kind).then_some(Sent { system: &self.system, message })
    }

    fn outline(&self) -> &Outline {
        self.system.schema.outline(self.event.agent)
    }
}

/// A message that was sent.
#[derive(Clone, Copy)]
pub struct Sent<'a> {
    system: &'a System<Machine>,
    message: &'a Message,
}

impl<'a> Sent<'a> {
    /// Its receiver, which is `outside` for the host program.
    pub fn to(self) -> Cow<'a, str> {
        self.system.schema.agent_name(self.message.to)
    }

    /// The value of one field.
    pub fn field(self, name: &str) -> Option<&'a Value> {
        self.fields().find(|(field, _)| **field == name).map(|(_, value)| value)
    }

    /// Its fields as your own type, if they are one.
    pub fn content<C: Content>(self) -> Option<C> {
        C::from_value(&Value::Record(Arc::new(
            self.fields().map(|(name, value)| (name.clone(), value.clone())).collect(),
        )))
    }

    fn fields(self) -> impl Iterator<Item = (&'a defeater_capture::Text, &'a Value)> {
        self.system.schema[self.message.kind].fields.iter().map(|field| &field.name).zip(&self.message.fields)
    }
}
