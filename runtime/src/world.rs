//! The environment: what is true for each agent, and how it comes to hear of it.

use std::collections::{BTreeMap, VecDeque};

use defeater_capture::{AgentId, BeliefId, BeliefKind, DecisionId, Offer, Value};

use crate::{Behaviour, Stimulus, System, Told};

/// The facts and inputs that have been settled, and the news of them that agents have yet to hear.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct World {
    values: BTreeMap<(AgentId, BeliefId), Value>,
    news: BTreeMap<AgentId, VecDeque<News>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum News {
    Told(Told),
    Reconsider(Offer),
}

impl World {
    /// What a fact or an input is, if that has been settled.
    pub fn value(&self, agent: AgentId, belief: BeliefId) -> Option<&Value> {
        self.values.get(&(agent, belief))
    }

    /// How many values and how much news it holds.
    pub fn entries(&self) -> usize {
        self.values.len() + self.news.len()
    }

    /// Settles a value without telling the agent, and says whether that changed it.
    pub fn settle(&mut self, agent: AgentId, belief: BeliefId, value: &Value) -> bool {
        self.values.insert((agent, belief), value.clone()).as_ref() != Some(value)
    }

    /// Changes facts and inputs of an agent, which is to hear of it if it runs.
    pub fn tell<B: Behaviour>(&mut self, system: &System<B>, agent: AgentId, state: &B::State, told: Told) {
        let (behaviour, outline) = (system.behaviour(agent), system.schema.outline(agent));
        // An agent that has not started reads what it needs when it does; only facts can defeat it later.
        let has_started = behaviour.pending(state) != Some(DecisionId::START.into());
        let is_news = |(belief, value): &(BeliefId, Value)| {
            self.settle(agent, *belief, value) && (has_started || outline[*belief].kind == BeliefKind::Fact)
        };
        let changes: Told = told.into_iter().filter(is_news).collect();
        if !changes.is_empty() && !behaviour.has_ended(state) {
            self.news.entry(agent).or_default().push_back(News::Told(changes));
        }
    }

    /// Whether an agent has something to hear, or to decide again.
    #[inline]
    pub fn has_news(&self, agent: AgentId) -> bool {
        !self.news.is_empty() && self.news.contains_key(&agent)
    }

    /// The agents that have.
    pub fn uninformed(&self) -> impl Iterator<Item = AgentId> {
        self.news.keys().copied()
    }

    /// The next step that its news calls for, without the inputs that the step reads.
    pub fn take_news<B: Behaviour>(
        &mut self,
        system: &System<B>,
        agent: AgentId,
        state: &B::State,
    ) -> Option<Stimulus> {
        let (behaviour, outline) = (system.behaviour(agent), system.schema.outline(agent));
        let (mut queue, mut stimulus) = (self.news.remove(&agent)?, None);
        while stimulus.is_none() {
            stimulus = match queue.pop_front()? {
                News::Told(mut told) => {
                    // A decision may already have read a fact, since it became true.
                    told.retain(|(belief, value)| {
                        outline[*belief].kind != BeliefKind::Fact || behaviour.beliefs(state)[belief.index()] != *value
                    });
                    let mut again: Vec<_> =
                        told.iter().flat_map(|(belief, _)| behaviour.reconsiders(state, *belief)).collect();
                    again.sort_unstable();
                    again.dedup();
                    again.into_iter().rev().for_each(|offer| queue.push_front(News::Reconsider(offer)));
                    (!told.is_empty()).then(|| Stimulus { told, ..Stimulus::silent(DecisionId::NEWS) })
                }
                News::Reconsider(offer) => {
                    Some(Stimulus::silent(offer)).filter(|again| behaviour.can_take(agent, state, again))
                }
            };
        }
        if !queue.is_empty() {
            self.news.insert(agent, queue);
        }
        stimulus
    }
}
