//! The names and the structure that give the ids in events their meaning.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{AgentId, BeliefId, DecisionId, DefaultId, KindId, StateId, Text, Type};

/// Everything that a reader of events must know about a system.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The system's name.
    pub name: String,
    /// Its kinds of message, by [`KindId`].
    pub kinds: Vec<KindInfo>,
    /// Its behaviours. Agents may share one.
    pub outlines: Vec<Outline>,
    /// Its agents, by [`AgentId`].
    pub agents: Vec<AgentInfo>,
}

/// One agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentInfo {
    /// Its name.
    pub name: Text,
    /// Its place in [`Schema::outlines`].
    pub outline: usize,
}

/// One kind of message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KindInfo {
    /// Its name.
    pub name: Text,
    /// Its fields, in the order in which a message holds them.
    pub fields: Vec<Field>,
}

/// One field of a kind of message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// Its name.
    pub name: Text,
    /// Its values.
    pub ty: Type,
}

/// The structure of one behaviour, without its code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    /// By [`BeliefId`].
    pub beliefs: Vec<BeliefInfo>,
    /// By [`StateId`].
    pub states: Vec<StateInfo>,
    /// By [`DefaultId`], in the order written, after `start`.
    pub defaults: Vec<DefaultInfo>,
    /// By [`DecisionId`].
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
}

/// One belief.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BeliefInfo {
    /// Its name.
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
    /// It may rest.
    Idle,
    /// It has ended.
    Final,
}

/// One state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StateInfo {
    /// Its name.
    pub name: Text,
    /// Whether the agent may stay in it.
    pub role: Role,
}

/// What brings a decision about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Trigger {
    /// The agent starts.
    Start,
    /// The state was entered.
    Entry,
    /// A message of this kind is taken.
    Message(KindId),
    /// The state has lasted this long.
    Timer(Duration),
}

/// One default: a transition read as `prerequisite : justification / consequent`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DefaultInfo {
    /// Its name.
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
    /// Its actions, as written.
    pub actions: Vec<String>,
}

/// The defaults of one state that share one trigger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DecisionInfo {
    /// Where it is made.
    pub state: StateId,
    /// What brings it about.
    pub trigger: Trigger,
    /// What it weighs: highest priority first, then in the order written.
    pub defaults: Vec<DefaultId>,
}

impl Schema {
    /// The structure of an agent's behaviour.
    #[inline]
    pub fn outline(&self, agent: AgentId) -> &Outline {
        &self.outlines[self.agents[agent.index()].outline]
    }

    /// An agent's name; `outside` for [`AgentId::OUTSIDE`].
    pub fn agent_name(&self, agent: AgentId) -> &str {
        self.agents.get(agent.index()).map_or("outside", |agent| &agent.name)
    }

    /// Every agent, in order.
    pub fn agent_ids(&self) -> impl Iterator<Item = AgentId> + use<> {
        (0..self.agents.len()).map(AgentId::from)
    }

    /// Whether every id in the schema points at something, as one read from a file may not.
    pub(crate) fn is_sound(&self) -> bool {
        self.agents.iter().all(|agent| agent.outline < self.outlines.len())
            && self.outlines.iter().all(|outline| outline.is_sound(self.kinds.len()))
    }
}

impl Outline {
    fn is_sound(&self, kinds: usize) -> bool {
        let state = |state: &StateId| state.index() < self.states.len();
        let trigger = |trigger: Trigger| !matches!(trigger, Trigger::Message(kind) if kind.index() >= kinds);
        self.defaults.iter().all(|default| {
            default.from.iter().chain(&default.to).all(state)
                && trigger(default.trigger)
                && default.assumed_facts.iter().all(|fact| fact.index() < self.beliefs.len())
        }) && self.decisions.iter().all(|decision| {
            state(&decision.state)
                && trigger(decision.trigger)
                && decision.defaults.iter().all(|default| default.index() < self.defaults.len())
        })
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
