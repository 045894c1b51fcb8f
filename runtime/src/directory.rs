//! The directory of services. It answers by message, as an agent would.

use std::collections::BTreeMap;
use std::sync::Arc;

use defeater_capture::{AgentId, AgentSet, Conversation, KindId, Message, Value};

#[derive(Default, Hash)]
pub struct Directory {
    entries: BTreeMap<(KindId, AgentId), Entry>,
    subscriptions: BTreeMap<(KindId, AgentId), Query>,
    /// The services that have ever been used, so that a death need not search them all.
    services: Vec<KindId>,
}

#[derive(Hash)]
struct Entry {
    properties: Vec<Value>,
    lease_ends_ns: Option<u64>,
}

#[derive(Hash)]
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
    /// The lease of the entry that was there, if one was.
    pub replaced: Option<Option<u64>>,
    /// The subscribers that now have something to be told.
    pub owed: Vec<AgentId>,
}

fn all_of(service: KindId) -> std::ops::RangeInclusive<(KindId, AgentId)> {
    (service, AgentId(0))..=(service, AgentId::OUTSIDE)
}

impl Directory {
    pub fn services(&self) -> Vec<KindId> {
        self.services.clone()
    }

    /// Lists a provider with these properties and this lease, or with `None` takes it off.
    pub fn change(&mut self, service: KindId, provider: AgentId, entry: Option<(Vec<Value>, Option<u64>)>) -> Change {
        self.note(service);
        let mut owed = Vec::new();
        for (&(_, subscriber), query) in self.subscriptions.range_mut(all_of(service)) {
            let matches = entry.as_ref().is_some_and(|(properties, _)| query.matches(properties));
            if matches != query.found.contains(provider) {
                Arc::make_mut(&mut query.found).put(provider, matches);
                query.is_owed = true;
                owed.push(subscriber);
            }
        }
        let replaced = match entry {
            Some((properties, lease_ends_ns)) => {
                self.entries.insert((service, provider), Entry { properties, lease_ends_ns })
            }
            None => self.entries.remove(&(service, provider)),
        };
        Change { replaced: replaced.map(|entry| entry.lease_ends_ns), owed }
    }

    /// The notice that a subscriber is owed, if it is owed one.
    pub fn notice(&mut self, service: KindId, subscriber: AgentId) -> Option<Message> {
        let query = self.subscriptions.get_mut(&(service, subscriber))?;
        std::mem::take(&mut query.is_owed).then(|| query.answer(service, subscriber))
    }

    /// Says who matches now and, with `subscribe`, whenever that changes.
    pub fn search(
        &mut self,
        service: KindId,
        asker: AgentId,
        properties: Vec<Value>,
        conversation: Option<Conversation>,
        subscribe: bool,
    ) -> Message {
        let mut query = Query { properties, conversation, found: Arc::default(), is_owed: false };
        let matching = self.entries.range(all_of(service)).filter(|(_, entry)| query.matches(&entry.properties));
        query.found = Arc::new(matching.map(|((_, provider), _)| *provider).collect());
        let answer = query.answer(service, asker);
        if subscribe {
            self.note(service);
            self.subscriptions.insert((service, asker), query);
        }
        answer
    }

    pub fn unsubscribe(&mut self, service: KindId, subscriber: AgentId) {
        self.subscriptions.remove(&(service, subscriber));
    }

    fn note(&mut self, service: KindId) {
        if !self.services.contains(&service) {
            self.services.push(service);
        }
    }
}
