//! One numbering for the agents of two versions, and messages that are known by their names.

use std::time::Duration;

use defeater_capture::{AgentId, KindInfo, Members, Message, Outline, Schema, Text, Value};
use defeater_runtime::DirectoryRequest;
use rustc_hash::FxHashMap;

/// Some values, each with its name.
pub type Values = Vec<(Text, Value)>;

/// A message as either version would know it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NamedMessage {
    /// The name of its kind.
    pub kind: Text,
    /// The agent at its other end.
    pub peer: AgentId,
    /// Its fields, in the order of their names.
    pub fields: Values,
    /// Its performative, unless that goes without saying; its reply-by time; and whether it is in a conversation.
    pub terms: Vec<String>,
}

impl NamedMessage {
    pub(super) fn new(kind: Text, peer: AgentId, mut fields: Values) -> Self {
        fields.sort();
        Self { kind, peer, fields, terms: Vec::new() }
    }
}

pub struct Naming {
    /// The old agents, and then those that only the new version has.
    pub schema: Schema,
    /// The positions of the outlines that both have.
    pub pairs: Vec<[usize; 2]>,
    numbers: [Numbers; 2],
}

/// The agents of one version whose common number is not their own, both ways.
#[derive(Default)]
pub struct Numbers {
    common: FxHashMap<AgentId, AgentId>,
    own: FxHashMap<AgentId, AgentId>,
}

impl Naming {
    pub fn new([old, new]: [&Schema; 2]) -> Self {
        let (mut schema, mut pairs, mut numbers) = (old.clone(), Vec::new(), <[Numbers; 2]>::default());
        for (role, outline) in new.outlines.iter().enumerate() {
            let is_alone = [old, new].iter().all(|schema| schema.outlines.len() == 1);
            let before = old.outlines.iter().position(|it| is_alone || it.name == outline.name);
            pairs.extend(before.map(|before| [before, role]));
            for (at, agent) in (0..).zip(outline.members.iter()) {
                let known = before.and_then(|before| old.outlines[before].members.get(at));
                let common = known.unwrap_or_else(|| {
                    let (name, first) = (new.agent_name(agent).as_ref().into(), schema.agents() as u32);
                    schema.outlines.push(Outline { name, members: Members { first, count: 1 }, ..Outline::default() });
                    numbers[0].own.insert(AgentId(first), AgentId::OUTSIDE);
                    AgentId(first)
                });
                numbers[1].common.insert(agent, common);
                numbers[1].own.insert(common, agent);
            }
        }
        old.agent_ids().for_each(|agent| _ = numbers[1].own.entry(agent).or_insert(AgentId::OUTSIDE));
        Self { schema, pairs, numbers }
    }

    pub fn of(&self, version: usize) -> &Numbers {
        &self.numbers[version]
    }
}

impl Numbers {
    pub fn common(&self, agent: AgentId) -> AgentId {
        self.common.get(&agent).copied().unwrap_or(agent)
    }

    /// One that this version lacks is outside it.
    pub fn own(&self, agent: AgentId) -> AgentId {
        self.own.get(&agent).copied().unwrap_or(agent)
    }

    /// A message that this version sends.
    pub fn post(&self, schema: &Schema, message: &Message) -> NamedMessage {
        let Message { kind, to, fields, conversation, reply_within_ns, .. } =
            message.renamed(&|agent| self.common(agent));
        let KindInfo { name, performative, fields: infos } = &schema[kind];
        let terms = [
            (performative != "inform" && performative != name).then(|| format!("as {performative}")),
            reply_within_ns.map(|ns| format!("by {:?}", Duration::from_nanos(ns.get()))),
            conversation.map(|_| "in a conversation".into()),
        ];
        let fields = infos.iter().map(|field| field.name.clone()).zip(fields).collect();
        NamedMessage { terms: terms.into_iter().flatten().collect(), ..NamedMessage::new(name.clone(), to, fields) }
    }

    /// What this version asks of the directory.
    pub fn request(&self, schema: &Schema, request: &DirectoryRequest) -> NamedMessage {
        let kind = format!("{:?} {}", request.action, schema.service_name(request.service)).to_lowercase();
        let property =
            |(at, value): (usize, &Value)| ((at + 1).to_string().into(), value.renamed(&|agent| self.common(agent)));
        NamedMessage::new(
            kind.into(),
            AgentId::DIRECTORY,
            request.properties.iter().enumerate().map(property).collect(),
        )
    }
}

pub fn value_of<'a>(values: &'a [(Text, Value)], name: &str) -> Option<&'a Value> {
    values.iter().find(|(known, _)| known == name).map(|(_, value)| value)
}
