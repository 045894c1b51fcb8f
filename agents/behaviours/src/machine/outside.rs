//! An agent's state as it is seen from outside: by a property, and by a search that must tell states apart.

use defeater_capture::{AgentId, BeliefId, BeliefKind, Conversation, Message, Offer, StateId, Value};
use defeater_runtime::Behaviour;
use fixedbitset::FixedBitSet;

use super::{Life, Machine, MachineState};
use crate::expr::{Expr, Place};

impl Machine {
    /// Whether the agent is in `wanted`, or has ended there. One that has yet to start is where it will begin.
    pub fn is_in(&self, state: &MachineState, wanted: StateId) -> bool {
        let control = &state.control;
        if control.life != Life::New {
            return control.active.iter().any(|active| active.at.state == wanted) || state.endings.contains(&wanted);
        }
        let begins = |inner: StateId| {
            let region = &self.regions[self.nodes[inner.index()].region];
            region.initial == inner && !region.dormant
        };
        control.restarts == 0 && std::iter::successors(Some(wanted), |&inner| self.outline[inner].parent).all(begins)
    }

    /// The first state that the agent is in and may not rest in, with none inside it.
    pub fn busy_leaf(&self, state: &MachineState) -> Option<StateId> {
        state.control.busy_leaves(&self.outline).next().map(|leaf| leaf.state)
    }

    /// Whether it passes its failures on, to a supervisor or to the whole system.
    pub fn escalates(&self) -> bool {
        self.escalates.is_some()
    }

    /// What a decision would find at a place if it were made now, and nothing were told.
    pub fn read_at(
        &self,
        me: AgentId,
        state: &MachineState,
        offer: Offer,
        message: Option<&Message>,
        place: Place,
    ) -> Value {
        let Place::Belief(belief) = place else { return crate::step::read_message(place, me, message) };
        match self.first_value(belief).filter(|_| self.opens_conversations(self.outline[offer.decision].state)) {
            _ if self.outline[belief].kind == BeliefKind::Input => Value::Unknown,
            Some(fresh) => fresh.clone(),
            None => state.belief(offer.instance, belief).clone(),
        }
    }

    /// What a message must match for some decision to take it.
    pub fn selections(&self) -> impl Iterator<Item = &Expr> {
        self.decisions.iter().filter_map(|decision| decision.selects.as_ref())
    }

    /// The beliefs that the step function reads of its own accord: conversations, and who is in them.
    pub fn bookkeeping(&self) -> impl Iterator<Item = BeliefId> {
        let peers = self
            .regions
            .iter()
            .flat_map(|region| [region.serving.map(|serving| serving.peer), region.farewell.map(|(_, peer)| peer)]);
        peers.flatten().chain(self.hearing.conversations.iter().copied())
    }

    /// Whether the members of its family may behave differently.
    pub fn reads_self(&self) -> bool {
        self.expressions().any(|part| *part == Expr::Read(Place::Me))
    }

    /// Whether the two were compiled to the same code, and so are sure to behave alike.
    pub fn is_like(&self, other: &Self) -> bool {
        let gist = |it: &Self| {
            let code = Vec::from_iter(
                it.defaults.iter().map(|code| (&code.when, &code.matching, &code.assume, &code.actions)),
            );
            let parts = (&it.nodes, &it.regions, &it.bases, &it.starts, &it.truth, it.restarts, &it.initial_beliefs);
            format!("{:?}", (&it.outline, &it.kinds, &it.population, code, parts, &it.decisions))
        };
        !self.has_closures && gist(self) == gist(other)
    }

    /// The state of an agent that has ended, and remembers nothing.
    pub fn silenced(&self) -> MachineState {
        let mut state = self.initial();
        state.control.life = Life::Finished;
        state
    }

    /// Whether it ever opens a conversation.
    pub fn converses(&self) -> bool {
        self.regions.iter().any(|region| region.conversation.is_some())
    }

    /// The conversations that the agent is in.
    pub fn conversations<'a>(&'a self, state: &'a MachineState) -> impl Iterator<Item = Conversation> + 'a {
        let instances = std::iter::once(0).chain(state.control.sessions.iter().map(|session| session.instance));
        instances.flat_map(move |instance| {
            self.hearing.conversations.iter().filter_map(move |&var| state.conversation(instance, var))
        })
    }

    /// Forgets all that changes no later step: the beliefs that are not `kept`, and the open assumptions.
    pub fn forget_all_but(&self, state: &mut MachineState, kept: &FixedBitSet) {
        let (shared, is_in_cycle) = (state.beliefs.len(), state.control.is_in_cycle());
        let is_kept = |belief: usize| {
            kept.contains(belief) || (is_in_cycle && self.outline.beliefs[belief].kind == BeliefKind::Input)
        };
        state.control.forget_cycle_lengths();
        let own = state.control.sessions.iter_mut().flat_map(|session| (shared..).zip(&mut session.vars));
        for (_, value) in state.beliefs.iter_mut().enumerate().chain(own).filter(|(belief, _)| !is_kept(*belief)) {
            *value = Value::Unknown;
        }
        state.readings.retain(|input| is_kept(input.index()));
        state.assumptions.clear();
    }
}

impl MachineState {
    /// Sets how many conversations it counts as having opened, which numbers the next, and gives the old count.
    pub fn renumber_conversations(&mut self, opened: u64) -> u64 {
        std::mem::replace(&mut self.conversations, opened)
    }

    /// The same, with each agent that it remembers renamed. It must hold no assumptions.
    #[must_use]
    pub fn renamed(&self, rename: &dyn Fn(AgentId) -> AgentId) -> Self {
        let mut state = self.clone();
        let own = state.control.sessions.iter_mut().flat_map(|session| &mut session.vars);
        state.beliefs.iter_mut().chain(own).for_each(|value| *value = value.renamed(rename));
        for agenda in &mut state.control.agendas {
            let remembered = agenda.history.values_mut().flatten().map(|(event, _)| event);
            agenda
                .current
                .iter_mut()
                .chain(&mut agenda.queue)
                .chain(remembered)
                .for_each(|it| *it = it.renamed(rename).into());
        }
        state
    }

    /// Whether it has failed, for good or with a restart still to come.
    pub fn has_failed(&self) -> bool {
        self.control.has_failed()
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        let own = self.control.sessions.iter().flat_map(|session| &session.vars);
        size_of::<Self>()
            + 32 * self.control.active.len()
            + self.control.agendas.iter().map(super::Agenda::bytes).sum::<usize>()
            + self.beliefs.iter().chain(own).map(Value::bytes).sum::<usize>()
    }
}
