//! What agents believe of each other, beside what is true.
//!
//! A value that is only copied, from a var into a message and on into another var, is a belief
//! about the var that it began in.

use std::collections::{BTreeMap, HashMap};

use defeater_behaviours::expr::{Expr, Place};
use defeater_behaviours::{Machine, Verb};
use defeater_capture::{AgentId, BeliefId, DefaultId, Event, EventKind, KindId, Message, Value};
use defeater_runtime::System;

/// One belief of one agent.
pub type Held = (AgentId, BeliefId);

/// Where an agent has a copy of another's value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Var(BeliefId),
    /// A field of the last message of this kind that it took.
    Heard(KindId, usize),
}

/// A copy that differs from its source.
#[derive(Clone, PartialEq)]
pub struct Mistake {
    pub agent: AgentId,
    pub slot: Slot,
    pub believed: Value,
    pub source: Held,
    pub truth: Value,
}

pub struct Lineage<'a> {
    system: &'a System<Machine>,
    values: HashMap<Held, Value>,
    copies: BTreeMap<(AgentId, Slot), (Held, Value)>,
    /// What each agent has been putting in each field that it sends.
    sources: HashMap<(AgentId, KindId, usize), Held>,
    /// The message that the current step took.
    taken: Option<Message>,
}

impl<'a> Lineage<'a> {
    pub fn new(system: &'a System<Machine>) -> Self {
        Self { system, values: HashMap::new(), copies: BTreeMap::new(), sources: HashMap::new(), taken: None }
    }

    pub fn value(&self, held: Held) -> Value {
        self.values.get(&held).cloned().unwrap_or_default()
    }

    /// The belief that a var is a copy of.
    pub fn source(&self, (agent, var): Held) -> Option<Held> {
        self.copies.get(&(agent, Slot::Var(var))).map(|(source, _)| *source)
    }

    /// Each field of a message that is a copy, with the belief that it is a copy of.
    pub fn heard<'m>(&self, message: &'m Message) -> impl Iterator<Item = (Held, &'m Value)> {
        let fields = message.fields.iter().enumerate();
        fields.filter_map(|(field, value)| Some((*self.sources.get(&(message.from, message.kind, field))?, value)))
    }

    pub fn observe(&mut self, &Event { agent, ref kind, .. }: &Event) {
        match kind {
            EventKind::Decided(_) => self.taken = None,
            EventKind::Delivered(_, message) | EventKind::Ignored(_, message) => {
                for (field, value) in message.fields.iter().enumerate() {
                    let source = self.sources.get(&(message.from, message.kind, field));
                    self.copies.extend(
                        source.map(|source| ((agent, Slot::Heard(message.kind, field)), (*source, value.clone()))),
                    );
                }
                self.taken = Some(message.clone());
            }
            EventKind::Put(var, key, entry) => self.values.entry((agent, *var)).or_default().put(*key, entry),
            EventKind::Applied(default) => self.follow(agent, *default),
            EventKind::Set(belief, value)
            | EventKind::Told(belief, value)
            | EventKind::Contradicted(belief, _, value) => {
                self.copies.entry((agent, Slot::Var(*belief))).and_modify(|(_, copy)| *copy = value.clone());
                self.values.insert((agent, *belief), value.clone());
            }
            _ => {}
        }
    }

    fn follow(&mut self, agent: AgentId, default: DefaultId) {
        for action in &self.system.behaviour(agent)[default].actions {
            for (at, operand) in action.operands.iter().enumerate() {
                let source = match *operand {
                    Expr::Read(Place::Belief(belief)) => Some(
                        self.copies.get(&(agent, Slot::Var(belief))).map_or((agent, belief), |(source, _)| *source),
                    ),
                    Expr::Read(Place::Field(kind, field)) => {
                        self.taken.as_ref().and_then(|taken| self.sources.get(&(taken.from, kind, field)).copied())
                    }
                    _ => None,
                };
                match (&action.verb, source) {
                    (Verb::Assign(var), Some(source)) => {
                        _ = self.copies.insert((agent, Slot::Var(*var)), (source, Value::Unknown))
                    }
                    (Verb::Assign(var), None) => _ = self.copies.remove(&(agent, Slot::Var(*var))),
                    (Verb::Send(kind, _) | Verb::Reply(kind, _), Some(source)) => {
                        _ = self.sources.insert((agent, *kind, at), source)
                    }
                    (Verb::Send(kind, _) | Verb::Reply(kind, _), None) => _ = self.sources.remove(&(agent, *kind, at)),
                    _ => {}
                }
            }
        }
    }

    /// The copies that are wrong now. What an agent has heard counts only if it keeps no copy in a var.
    pub fn mistakes(&self) -> Vec<Mistake> {
        let mut told = std::collections::HashSet::new();
        let foremost = self.copies.iter().filter(|((agent, _), (source, believed))| {
            source.0 != *agent && believed.is_known() && told.insert((*agent, *source))
        });
        let all = foremost.map(|(&(agent, slot), (source, believed))| Mistake {
            agent,
            slot,
            believed: believed.clone(),
            source: *source,
            truth: self.value(*source),
        });
        all.filter(|mistake| mistake.believed != mistake.truth).collect()
    }
}
