//! Which decision, if any, takes a message or another stimulus.

use defeater_capture::{
    Activation, AgentId, BeliefId, Conversation, DecisionId, KindId, Message, Offer, StateId, Trigger, Value,
};
use defeater_runtime::Stimulus;

use super::{Control, Life, Machine, MachineState};
use crate::expr::{Place, Truth};

impl Machine {
    /// The active states that listen for a kind of message, outermost first, with their decisions.
    #[inline]
    pub(super) fn listeners<'a>(
        &'a self,
        control: &'a Control,
        kind: KindId,
    ) -> impl Iterator<Item = (Activation, DecisionId)> + 'a {
        control.active.iter().filter_map(move |active| {
            let messages = &self.nodes[active.at.state.index()].messages;
            Some((active.at, messages[messages.binary_search_by_key(&kind, |(heard, _)| *heard).ok()?].1))
        })
    }

    /// Of the states that would take a message, one in its conversation goes first, then the
    /// innermost, then the one in the behaviour that was declared first.
    #[inline]
    pub(super) fn taker(&self, me: AgentId, state: &MachineState, message: &Message) -> Option<Offer> {
        let mut best: Option<(Activation, DecisionId, bool)> = None;
        for (at, decision) in self.listeners(&state.control, message.kind) {
            let node = &self.nodes[at.state.index()];
            let is_bound = node.conversation.is_some() && !node.opens;
            let is_better = best.is_none_or(|(outer, _, was_bound)| {
                (is_bound && !was_bound)
                    || (outer.instance == at.instance && self.nodes[outer.state.index()].inside.contains(&at.state.0))
            });
            if is_better
                && node.conversation.is_none_or(|var| self.belongs(state, at, var, message))
                && self.selects(me, state, at, decision, message)
            {
                best = Some((at, decision, is_bound));
            }
        }
        match best {
            Some((at, decision, _)) => Some(Offer { instance: at.instance, decision }),
            None => self.is_stale(state, message).then(|| DecisionId::STALE.into()),
        }
    }

    /// Whether `state` opens conversations, and has as many open as it may.
    #[inline]
    pub(super) fn is_full(&self, control: &Control, state: StateId) -> bool {
        let node = &self.nodes[state.index()];
        let own = || control.sessions.iter().filter(|session| session.region == node.region).count();
        let has_reached = |at_once| control.sessions.len() >= at_once && own() >= at_once;
        node.opens && self.regions[node.region].serving.is_some_and(|serving| has_reached(serving.at_once))
    }

    /// Whether a message is in the conversation of state `at` or, if that opens them, needs a new one.
    fn belongs(&self, state: &MachineState, at: Activation, var: BeliefId, message: &Message) -> bool {
        let node = &self.nodes[at.state.index()];
        let serving = self.regions[node.region].serving;
        if node.opens {
            let mut own = state.control.sessions.iter().filter(|session| session.region == node.region);
            let is_served = message.conversation.is_some()
                && own.any(|session| state.conversation(session.instance, var) == message.conversation);
            return !is_served && !self.is_full(&state.control, at.state);
        }
        // A conversation that was opened with no id is known by who opened it.
        let is_from_peer =
            || serving.is_some_and(|serving| *state.belief(at.instance, serving.peer) == Value::Agent(message.from));
        state.conversation(at.instance, var) == message.conversation
            && (message.conversation.is_some() || is_from_peer())
    }

    #[inline]
    fn selects(
        &self,
        me: AgentId,
        state: &MachineState,
        at: Activation,
        decision: DecisionId,
        message: &Message,
    ) -> bool {
        let read = |place| match place {
            Place::Belief(belief) => state.belief(at.instance, belief).clone(),
            other => crate::step::read_message(other, me, Some(message)),
        };
        // A match that fails is taken, so that the failure is reported.
        self.decisions[decision.index()]
            .selects
            .as_ref()
            .is_none_or(|selects| matches!(selects.truth(&read), Truth::True | Truth::Faulty))
    }

    fn is_stale(&self, state: &MachineState, message: &Message) -> bool {
        let instances = || std::iter::once(0).chain(state.control.sessions.iter().map(|session| session.instance));
        let holds =
            |var: &BeliefId| instances().any(|instance| state.conversation(instance, *var) == message.conversation);
        message.conversation.is_some()
            && self.hearing.only_bound.contains(&message.kind)
            && !self.hearing.conversations.iter().any(holds)
    }

    pub(super) fn expected_conversation(&self, state: &MachineState, offer: Offer) -> Option<Conversation> {
        let node = &self.nodes[self.outline[offer.decision].state.index()];
        if node.opens {
            return Some(Conversation::new(AgentId(AgentId::MOST), u64::from(state.control.free_instance()) - 1));
        }
        state.conversation(offer.instance, node.conversation?)
    }

    /// The timers that run for the parts of complex events.
    pub(super) fn expiries<'a>(&'a self, control: &'a Control) -> impl Iterator<Item = Offer> + 'a {
        control.agendas.iter().flat_map(|agenda| agenda.timers(&self.bases[agenda.base]))
    }

    /// The decisions with no message or timer that active states have made, and could make again.
    pub(super) fn standing_decisions<'a>(&'a self, control: &'a Control) -> impl Iterator<Item = Offer> + 'a {
        control.active.iter().flat_map(|active| {
            let node = &self.nodes[active.at.state.index()];
            [node.entry, active.done, node.change]
                .into_iter()
                .flatten()
                .map(|decision| Offer { instance: active.at.instance, decision })
        })
    }

    #[inline]
    pub(super) fn is_possible(&self, me: AgentId, state: &MachineState, stimulus: &Stimulus) -> bool {
        let (control, offer) = (&state.control, stimulus.offer);
        let (trigger, is_running) = (self.outline[offer.decision].trigger, control.life == Life::Running);
        match (trigger, &stimulus.message, control.pending()) {
            (Trigger::Start, None, _) => !is_running,
            (Trigger::Stop, None, _) => true,
            (_, None, Some(pending)) => pending == offer,
            (_, Some(message), None) => self.taker(me, state, message) == Some(offer),
            (Trigger::News, None, None) => is_running,
            (Trigger::Expiry(_), None, None) => self.expiries(control).any(|timer| timer == offer),
            (Trigger::Timer(_), None, None) => {
                offer.activation(&self.outline).and_then(|at| control.position(at).ok()).is_some_and(|position| {
                    let active = &control.active[position];
                    self.nodes[active.at.state.index()]
                        .timers
                        .get(active.spent as usize)
                        .is_some_and(|(next, _)| *next == offer.decision)
                })
            }
            (_, None, None) => self.standing_decisions(control).any(|standing| standing == offer),
            (_, Some(_), Some(_)) => false,
        }
    }
}
