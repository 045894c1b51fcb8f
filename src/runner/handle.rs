//! Reaches a system while it runs inside the host program.

use std::sync::Arc;

use defeater_behaviours::{Answer, Content, Machine, did_you_mean};
use defeater_capture::{AgentId, KindId, Members, Message, Type, Value};
use defeater_runtime::{Command, Refusal, Remote, System};

use crate::Error;

/// Tells and sends things to a running system. It is cheap to clone, and can go to any task.
///
/// An agent is named as `"tm"` or `"rm[2]"`, and `"rm"` is each member of that family. Each call waits
/// until the agents have had a turn at it, so a caller cannot outrun them.
#[derive(Clone)]
pub struct Handle {
    pub(super) system: Arc<System<Machine>>,
    pub(super) remote: Remote,
}

impl Handle {
    /// Gives a fact or an input this value from now on. A state that has decided on it decides again.
    pub async fn tell(&self, agent: &str, belief: &str, value: impl Into<Value>) -> Result<(), Error> {
        let agents = self.agents(agent)?;
        let beliefs = self.system.schema.outline(AgentId(agents.first)).beliefs.iter().enumerate();
        let told = beliefs.filter(|(_, info)| info.kind.is_told());
        let (id, info) = find("fact or input", belief, told, |(_, info)| &info.name)?;
        let value = admitted(belief, &info.ty, value.into())?;
        self.command_each(agents, |agent| Command::Tell(agent, [(id.into(), value.clone())].into_iter().collect()))
            .await
    }

    /// Sends a message from `outside`, given a value for each field. A reply shows in the [`Events`](crate::Events).
    pub async fn send(&self, to: &str, kind: &str, fields: &[(&str, Value)]) -> Result<(), Error> {
        let (id, info) =
            find("kind of message", kind, self.system.schema.kinds.iter().enumerate(), |(_, info)| &info.name)?;
        fields
            .iter()
            .try_for_each(|(name, _)| find("field", name, info.fields.iter(), |field| &field.name).map(drop))?;
        let value = |field: &defeater_capture::Field| match fields.iter().find(|(name, _)| *name == field.name) {
            Some((name, value)) => admitted(name, &field.ty, value.clone()),
            None => Err(Error::usage(
                format_args!("`{kind}` is sent without its field `{}`", field.name),
                "give every field",
            )),
        };
        let values = info.fields.iter().map(value).collect::<Result<Vec<_>, _>>()?;
        let message = |to| Message::new(KindId::from(id), AgentId::OUTSIDE, to, values.iter().cloned());
        self.command_each(self.agents(to)?, |to| Command::Send(message(to))).await
    }

    /// Sends a message that holds a value of your own type.
    pub async fn send_content(&self, to: &str, kind: &str, content: impl Content) -> Result<(), Error> {
        let record =
            content.into_value().map_err(|why| Error::usage(format_args!("this cannot be content: {why}"), ""))?;
        let fields = if let Value::Record(fields) = &record { &fields[..] } else { &[] };
        self.send(to, kind, &fields.iter().map(|(name, value)| (name.as_str(), value.clone())).collect::<Vec<_>>())
            .await
    }

    /// Ends the run. It still gets a verdict and a whole trace.
    pub fn stop(&self) {
        self.remote.interrupt();
    }

    fn agents(&self, name: &str) -> Result<Members, Error> {
        let schema = &self.system.schema;
        let help = || did_you_mean(name, schema.outlines.iter().map(|outline| outline.name.as_str()));
        schema.agents_named(name).ok_or_else(|| Error::usage(format_args!("unknown agent `{name}`"), help()))
    }

    /// Every member gets its command, even if an earlier one refuses.
    async fn command_each(&self, agents: Members, command: impl Fn(AgentId) -> Command) -> Result<(), Error> {
        let mut outcome = Ok(());
        for agent in agents.iter() {
            outcome = outcome.and(self.remote.command(command(agent)).await);
        }
        outcome.map_err(|refusal| match refusal {
            Refusal::Ended => Error::Ended,
            Refusal::Undelivered(why) => Error::Undelivered(why),
        })
    }
}

pub(super) fn find<'a, T>(
    what: &str,
    wanted: &str,
    among: impl Iterator<Item = T> + Clone,
    name: impl Fn(&T) -> &'a defeater_capture::Text,
) -> Result<T, Error> {
    let unknown = || {
        Error::usage(
            format_args!("unknown {what} `{wanted}`"),
            did_you_mean(wanted, among.clone().map(|item| name(&item).as_str())),
        )
    };
    among.clone().find(|item| name(item) == wanted).ok_or_else(unknown)
}

pub(super) fn admitted(name: &str, ty: &Type, value: Value) -> Result<Value, Error> {
    ty.admit(value)
        .map_err(|value| Error::usage(format_args!("`{name}` cannot be {value}"), format_args!("it is {ty}")))
}
