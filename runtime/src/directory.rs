//! The directory of services. It answers by message, as an agent would.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use defeater_capture::{AgentId, AgentSet, Conversation, KindId, Message, Value};

/// Who offers each service, and who wants to know.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Directory {
    /// The properties of each provider.
    entries: BTreeMap<(KindId, AgentId), Vec<Value>>,
    subscriptions: BTreeMap<(KindId, AgentId), Query>,
    /// The services that have ever been used, so that a death need not search them all.
    services: BTreeSet<KindId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Query {
    properties: Vec<Value>,
    conversation: Option<Conversation>,
    found: Arc<AgentSet>,
    /// Whether `found` has changed since the subscriber was last told.
    is_owed: bool,
}

impl Query {
    fn matches(&self, properties: &[Value]) -> bool {
        self.properties.iter().zip(properties).all(|(wanted, offered)| !wanted.is_known() || wanted == offered)
    }

    fn answer(&self, service: KindId, to: AgentId) -> Message {
        Message {
            conversation: self.conversation,
            ..Message::new(service, AgentId::DIRECTORY, to, [Value::Set(self.found.clone())])
        }
    }
}

/// What a change of entry comes to.
pub struct Change {
    pub was_listed: bool,
    /// The subscribers that now have something to be told.
    pub owed: Vec<AgentId>,
}

fn all_of(service: KindId) -> std::ops::RangeInclusive<(KindId, AgentId)> {
    (service, AgentId(0))..=(service, AgentId::OUTSIDE)
}

impl Directory {
    /// The conversations in which it has yet to answer.
    pub fn conversations(&self) -> impl Iterator<Item = Conversation> {
        self.subscriptions.values().filter_map(|query| query.conversation)
    }

    /// How many providers and subscriptions it holds.
    pub fn entries(&self) -> usize {
        self.entries.len() + self.subscriptions.len()
    }

    pub(crate) fn services(&self) -> Vec<KindId> {
        self.services.iter().copied().collect()
    }

    /// Lists a provider with these properties, or with `None` takes it off.
    pub(crate) fn change(&mut self, service: KindId, provider: AgentId, entry: Option<Vec<Value>>) -> Change {
        self.services.insert(service);
        let mut owed = Vec::new();
        for (&(_, subscriber), query) in self.subscriptions.range_mut(all_of(service)) {
            let matches = entry.as_ref().is_some_and(|properties| query.matches(properties));
            if matches != query.found.contains(provider) {
                Arc::make_mut(&mut query.found).put(provider, matches);
                query.is_owed = true;
                owed.push(subscriber);
            }
        }
        let replaced = match entry {
            Some(properties) => self.entries.insert((service, provider), properties),
            None => self.entries.remove(&(service, provider)),
        };
        Change { was_listed: replaced.is_some(), owed }
    }

    /// The notice that a subscriber is owed, if it is owed one.
    pub(crate) fn notice(&mut self, service: KindId, subscriber: AgentId) -> Option<Message> {
        let query = self.subscriptions.get_mut(&(service, subscriber))?;
        std::mem::take(&mut query.is_owed).then(|| query.answer(service, subscriber))
    }

    /// Says who matches now and, with `subscribe`, whenever that changes.
    pub(crate) fn search(
        &mut self,
        service: KindId,
        asker: AgentId,
        properties: Vec<Value>,
        conversation: Option<Conversation>,
        subscribe: bool,
    ) -> Message {
        let mut query = Query { properties, conversation, found: Arc::default(), is_owed: false };
        let matching = self.entries.range(all_of(service)).filter(|(_, offered)| query.matches(offered));
        query.found = Arc::new(matching.map(|((_, provider), _)| *provider).collect());
        let answer = query.answer(service, asker);
        if subscribe {
            self.services.insert(service);
            self.subscriptions.insert((service, asker), query);
        }
        answer
    }

    pub(crate) fn unsubscribe(&mut self, service: KindId, subscriber: AgentId) {
        self.subscriptions.remove(&(service, subscriber));
    }
}
