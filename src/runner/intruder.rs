//! An intruder written as a Rust closure.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use defeater_behaviours::Machine;
use defeater_capture::{Message, Schema, Value};
use defeater_runtime::{Fate, Hold, Interceptor, System};

use super::handle::{admitted, find};
use crate::Error;

/// A message that one agent has sent another, in the hands of an intruder. Left alone, it goes on as it is.
pub struct Intercepted<'a> {
    schema: &'a Schema,
    message: Cow<'a, Message>,
    time: Duration,
    fates: Vec<Fate>,
}

impl Intercepted<'_> {
    /// Its kind.
    pub fn kind(&self) -> &str {
        &self.schema[self.message.kind].name
    }

    /// Its sender, such as `"tm"` or `"rm[2]"`.
    pub fn from(&self) -> Cow<'_, str> {
        self.schema.agent_name(self.message.from)
    }

    /// Its receiver.
    pub fn to(&self) -> Cow<'_, str> {
        self.schema.agent_name(self.message.to)
    }

    /// When it was sent.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// The value of a field, if its kind has one of that name.
    pub fn field(&self, name: &str) -> Option<&Value> {
        Some(&self.message.fields[self.schema[self.message.kind].fields.iter().position(|field| field.name == name)?])
    }

    /// Changes a field, unless there is none of that name or the value is not of its type.
    pub fn tamper(&mut self, name: &str, value: impl Into<Value>) -> Result<(), Error> {
        let (at, field) =
            find("field", name, self.schema[self.message.kind].fields.iter().enumerate(), |(_, field)| &field.name)?;
        let value = admitted(name, &field.ty, value.into())?;
        self.message.to_mut().fields[at] = value.clone();
        self.fates.push(Fate::Tamper(vec![(at, value)]));
        Ok(())
    }

    /// Keeps it from arriving.
    pub fn discard(&mut self) {
        self.fates.push(Fate::Drop);
    }

    /// Has it arrive twice.
    pub fn duplicate(&mut self) {
        self.fates.push(Fate::Duplicate);
    }

    /// Holds it back for this long. Later messages overtake it.
    pub fn delay(&mut self, duration: Duration) {
        self.fates.push(Fate::Delay(Hold::For(duration)));
    }
}

pub fn interceptor(
    system: Arc<System<Machine>>,
    mut intruder: impl FnMut(&mut Intercepted) + Send + 'static,
) -> Box<Interceptor> {
    Box::new(move |message, time| {
        let mut intercepted =
            Intercepted { schema: &system.schema, message: Cow::Borrowed(message), time, fates: Vec::new() };
        intruder(&mut intercepted);
        intercepted.fates
    })
}
