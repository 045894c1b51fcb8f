//! The names and the structure that give the ids in events their meaning.

use std::borrow::Cow;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{AgentId, BeliefId, DecisionId, DefaultId, KindId, Members, StateId, Text, Type, Value};

/// Everything that a reader of events must know about a system.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The system's name.
    pub name: String,
    /// Its kinds of message, by [`KindId`].
    pub kinds: Vec<KindInfo>,
    /// Its agents and families, in the order of their ids.
    pub outlines: Vec<Outline>,
}

/// One kind of message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KindInfo {
    /// Its name.
    pub name: Text,
    /// The FIPA communicative act that it is.
    pub performative: Text,
    /// Its fields, in the order in which a message holds them.
    pub fields: Vec<Field>,
}

/// One field of a kind of message, or one column of a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    /// Its name.
    pub name: Text,
    /// Its values.
    pub ty: Type,
}

/// The structure of one agent, or of each member of a family, without its code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    /// The name of the agent or the family.
    pub name: Text,
    /// The agents that have this structure.
    pub members: Members,
    /// Whether they are named by position, as in `rm[0]`.
    pub is_family: bool,
    /// Whether they wait for another agent to start them.
    pub dormant: bool,
    /// By [`BeliefId`].
    pub beliefs: Vec<BeliefInfo>,
    /// By [`StateId`]. A composite state is followed by all that is inside it.
    pub states: Vec<StateInfo>,
    /// By [`DefaultId`], in the order written, after `start`.
    pub defaults: Vec<DefaultInfo>,
    /// By [`DecisionId`]. The first four are those that every agent has.
    pub decisions: Vec<DecisionInfo>,
}

/// Who sets a belief, and how it behaves over time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BeliefKind {
    /// Told by the environment, and constant in the world.
    Fact,
    /// Told by the environment, afresh at each decision.
    Input,
    /// Set by the agent's own actions.
    Var,
    /// A var that Defeater keeps for itself, such as a conversation's id. It is not captured.
    Hidden,
}

impl BeliefKind {
    /// Whether the environment sets it, rather than the agent.
    pub fn is_told(self) -> bool {
        matches!(self, Self::Fact | Self::Input)
    }
}

/// One belief.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BeliefInfo {
    /// Its name, after the path of the behaviour that declares it.
    pub name: Text,
    /// Who sets it.
    pub kind: BeliefKind,
    /// Its values.
    pub ty: Type,
}

/// Whether an agent may stay in a state for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// It must go on.
    Busy,
    /// It may rest, here or in a state around this one.
    Idle,
    /// Its behaviour ends here.
    Final,
}

/// One state, or sub-behaviour.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StateInfo {
    /// Its path, such as `fetch.grab`.
    pub name: Text,
    /// Whether the agent may stay in it.
    pub role: Role,
    /// The composite state that it is inside.
    pub parent: Option<StateId>,
    /// Whether it belongs to the agent's first behaviour.
    pub is_main: bool,
}

/// What brings a decision about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Trigger {
    /// The agent starts, or starts again.
    Start,
    /// The script or the host program tells it something.
    News,
    /// Another agent stops it.
    Stop,
    /// A message comes for a conversation that is over.
    Stale,
    /// The state was entered.
    Entry,
    /// The state was entered, or a var that its guards read has changed.
    Change,
    /// What is inside the state has ended: in this final state, or in any that has no decision of its own.
    Done(Option<StateId>),
    /// The state, or something inside it, has failed.
    Failure,
    /// A message of this kind is taken.
    Message(KindId),
    /// The state has lasted this long.
    Timer(Duration),
    /// A rule has fired, and the cycle goes on.
    Cycle,
    /// A part of a complex event has been remembered for this long.
    Expiry(Duration),
}

/// One default: a transition read as `prerequisite : justification / consequent`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DefaultInfo {
    /// Its name, after the path of its behaviour.
    pub name: Text,
    /// The states in which it applies; none for `start`.
    pub from: Vec<StateId>,
    /// The state that it enters, if it moves the agent.
    pub to: Option<StateId>,
    /// What it waits for.
    pub trigger: Trigger,
    /// Its prerequisite, as written.
    pub when: Option<String>,
    /// Its justification, as written.
    pub assume: Option<String>,
    /// The facts that its justification involves.
    pub assumed_facts: Vec<BeliefId>,
    /// Of the enabled defaults, the highest fires.
    pub priority: i64,
    /// Whether a tie with others like it is a free choice.
    pub choice: bool,
    /// Its actions, as written.
    pub actions: Vec<String>,
}

/// The defaults of one state that share one trigger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DecisionInfo {
    /// Where it is made. For the four that every agent has, the first initial state.
    pub state: StateId,
    /// What brings it about.
    pub trigger: Trigger,
    /// What it weighs: highest priority first, then in the order written.
    pub defaults: Vec<DefaultId>,
}

impl Schema {
    /// How many agents there are.
    pub fn agents(&self) -> usize {
        self.outlines.last().map_or(0, |last| last.members.first as usize + last.members.count as usize)
    }

    /// Every agent, in order.
    pub fn agent_ids(&self) -> impl ExactSizeIterator<Item = AgentId> + use<> {
        (0..self.agents()).map(AgentId::from)
    }

    /// Where an agent's structure stands in [`Schema::outlines`].
    #[inline]
    pub fn outline_of(&self, agent: AgentId) -> usize {
        self.outlines.partition_point(|outline| outline.members.first <= agent.0) - 1
    }

    /// An agent's structure.
    #[inline]
    pub fn outline(&self, agent: AgentId) -> &Outline {
        &self.outlines[self.outline_of(agent)]
    }

    /// `tm`, `rm[2]`, `directory` or `outside`.
    pub fn agent_name(&self, agent: AgentId) -> Cow<'_, str> {
        if agent.index() >= self.agents() {
            return if agent == AgentId::DIRECTORY { "directory" } else { "outside" }.into();
        }
        match self.outline(agent) {
            family if family.is_family => format!("{}[{}]", family.name, agent.0 - family.members.first).into(),
            single => single.name.as_str().into(),
        }
    }

    /// The agents that a name stands for: one for `tm` or `rm[2]`, and all of the family for `rm`.
    pub fn agents_named(&self, name: &str) -> Option<Members> {
        let named = |name: &str| self.outlines.iter().find(|outline| outline.name == name);
        named(name).map(|outline| outline.members).or_else(|| {
            let (family, position) = name.strip_suffix(']')?.rsplit_once('[')?;
            let member = named(family).filter(|family| family.is_family)?.members.get(position.trim().parse().ok()?)?;
            Some(Members { first: member.0, count: 1 })
        })
    }

    /// The parts of a `log` action with spaces between them, and its texts without quotes.
    pub fn log_line(&self, parts: &[Value]) -> String {
        let part = |value: &Value| {
            if let Value::Text(text) = value { text.to_string() } else { value.named(self).to_string() }
        };
        parts.iter().map(part).collect::<Vec<_>>().join(" ")
    }

    /// What an agent calls a kind. Its own events are known to the system as `agent.event`.
    pub fn event_name(&self, agent: AgentId, kind: KindId) -> &str {
        let own = (agent.index() < self.agents())
            .then(|| self[kind].name.strip_prefix(self.outline(agent).name.as_str())?.strip_prefix('.'));
        own.flatten().filter(|_| self[kind].performative == "event").unwrap_or(&self[kind].name)
    }

    /// A service is known by the kind of the directory's answers about it, `NAME.found`.
    pub fn service_name(&self, service: KindId) -> &str {
        self[service].name.strip_suffix(".found").unwrap_or_default()
    }

    /// Whether every id in the schema points at something, as one read from a file may not.
    pub(crate) fn is_sound(&self) -> bool {
        let next = |first: u32, outline: &Outline| {
            first.checked_add(outline.members.count).filter(|_| outline.members.first == first)
        };
        self.outlines.iter().try_fold(0, next).is_some_and(|agents| agents <= AgentId::MOST)
            && self.outlines.iter().all(|outline| outline.is_sound(self.kinds.len()))
    }
}

impl Outline {
    /// How long each of its timers runs.
    pub fn timers(&self) -> impl Iterator<Item = Duration> {
        self.decisions.iter().filter_map(|decision| match decision.trigger {
            Trigger::Timer(after) | Trigger::Expiry(after) => Some(after),
            _ => None,
        })
    }

    fn is_sound(&self, kinds: usize) -> bool {
        let state = |state: &StateId| state.index() < self.states.len();
        let trigger = |trigger: Trigger| match trigger {
            Trigger::Message(kind) => kind.index() < kinds,
            Trigger::Done(last) => last.iter().all(state),
            _ => true,
        };
        let default = |default: &DefaultInfo| {
            default.from.iter().chain(&default.to).all(state)
                && trigger(default.trigger)
                && default.assumed_facts.iter().all(|fact| fact.index() < self.beliefs.len())
        };
        let decision = |decision: &DecisionInfo| {
            state(&decision.state)
                && trigger(decision.trigger)
                && decision.defaults.iter().all(|id| id.index() < self.defaults.len())
        };
        self.states.iter().flat_map(|state| &state.parent).all(state)
            && self.defaults.iter().all(default)
            && self.decisions.iter().all(decision)
    }
}

macro_rules! indexes {
    ($($owner:ident[$id:ident] => $list:ident: $item:ident;)*) => {$(
        impl std::ops::Index<$id> for $owner {
            type Output = $item;

            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$list[id.index()]
            }
        }
    )*};
}

indexes! {
    Schema[KindId] => kinds: KindInfo;
    Outline[BeliefId] => beliefs: BeliefInfo;
    Outline[StateId] => states: StateInfo;
    Outline[DefaultId] => defaults: DefaultInfo;
    Outline[DecisionId] => decisions: DecisionInfo;
}
