//! Entering, leaving, ending and failing, in a tree of states.

use std::ops::Range;

use defeater_capture::{
    Activation, BeliefKind, Conversation, DefaultId, EventKind, Message, Offer, Role, StateId, Value,
};
use defeater_runtime::Effect;

use super::Step;
use crate::machine::{Active, Session, conversation_value};
use crate::{Action, Life, Verb};

impl Step<'_> {
    pub(super) fn start(&mut self) {
        let control = &mut self.state.control;
        let is_recovery = control.has_failed();
        // Being started by another agent gives it all of its restarts again.
        control.restarts = if control.life == Life::New { control.restarts } else { 0 };
        control.life = Life::Running;
        self.output.events.extend(is_recovery.then_some(EventKind::Recovered));
        self.apply((DefaultId::START, false));
        self.reset_beliefs();
        self.state.endings.clear();
        for (at, region) in self.machine.regions.iter().enumerate() {
            if region.parent.is_none() && !region.dormant && self.state.control.life == Life::Running {
                self.begin(at);
            }
        }
    }

    /// Stops the agent or, if the stimulus names a state to fail, crashes it.
    pub(super) fn stop(&mut self) {
        if let Some(state) = self.stimulus.fail {
            self.emit(|| EventKind::MadeToFail(state));
            return self.fail_agent();
        }
        if self.state.control.has_failed() {
            self.emit(|| EventKind::Recovered);
        }
        self.cancel(None, 0..u32::MAX);
        self.finish();
    }

    pub(super) fn finish(&mut self) {
        self.state.control.life = Life::Finished;
        self.emit(|| EventKind::Finished);
        self.output.effects.push(Effect::Died);
    }

    /// Leaves `from` for `to`. After a failure, leaving is what handles it.
    #[inline]
    pub(super) fn transition(&mut self, from: Activation, to: StateId, handles_failure: bool) {
        let node = &self.machine.nodes[from.state.index()];
        if !node.inside.is_empty() {
            self.cancel(Some(from.instance), node.inside.clone());
            self.state.endings.retain(|last| !node.inside.contains(&last.0));
        }
        if !node.opens {
            self.leave(from, !handles_failure);
        }
        if handles_failure {
            self.emit(|| EventKind::Recovered);
        }
        self.enter(to);
    }

    /// Starts a region afresh.
    fn begin(&mut self, region: usize) {
        let region = &self.machine.regions[region];
        self.state.endings.retain(|last| !region.states.contains(&last.0));
        if region.parent.is_some() || region.serving.is_none() {
            for (var, first) in &region.vars {
                let old = std::mem::replace(self.state.belief_mut(self.instance, *var), first.clone());
                if old != *first && self.machine.outline[*var].kind == BeliefKind::Var {
                    self.emit(|| EventKind::Set(*var, first.clone()));
                }
            }
        }
        if let Some(var) = region.conversation {
            let conversation = Conversation::new(self.me, self.state.conversations);
            self.state.conversations += 1;
            *self.state.belief_mut(self.instance, var) = conversation_value(Some(conversation));
        }
        self.enter(region.initial);
    }

    #[inline]
    fn enter(&mut self, state: StateId) {
        let (at, node) = (self.here(state), &self.machine.nodes[state.index()]);
        let control = &mut self.state.control;
        control.activate(at);
        self.emit(|| EventKind::Entered(at));
        let offer = |decision| Offer { instance: at.instance, decision };
        node.timers
            .iter()
            .for_each(|&(decision, after)| self.output.effects.push(Effect::StartTimer(offer(decision), after)));
        if let Some(entry) = node.entry {
            self.state.control.pending.push(offer(entry));
        }
        if let Some(base) = node.rules {
            let agendas = &mut self.state.control.agendas;
            agendas.insert(agendas.partition_point(|agenda| agenda.base < base), self.machine.first_agenda(base));
        }
        if let Some(change) = node.change {
            self.watch(offer(change));
        }
        if self.stimulus.fail == Some(state) {
            self.emit(|| EventKind::MadeToFail(state));
            self.fail(at);
        } else if !node.branches.is_empty() {
            self.begin_branches(at);
        } else if self.machine.outline[state].role == Role::Final {
            self.end(at);
        }
    }

    fn begin_branches(&mut self, at: Activation) {
        let node = &self.machine.nodes[at.state.index()];
        for &branch in &node.branches {
            // An earlier branch may have ended or failed the whole group at once.
            let control = &self.state.control;
            if control.position(at).is_ok_and(|position| control.active[position].ended < node.needed) {
                self.begin(branch);
            }
        }
    }

    #[inline]
    fn leave(&mut self, at: Activation, completed: bool) {
        let control = &mut self.state.control;
        let Ok(position) = control.position(at) else { return };
        let Active { spent, .. } = if position + 1 == control.active.len() {
            control.active.pop().expect("it is the last")
        } else {
            control.active.remove(position)
        };
        if !control.pending.is_empty() {
            control.pending.retain(|offer| offer.activation(&self.machine.outline) != Some(at));
        }
        for &(decision, _) in &self.machine.nodes[at.state.index()].timers[spent as usize..] {
            self.output.effects.push(Effect::StopTimer(Offer { instance: at.instance, decision }));
        }
        self.machine.nodes[at.state.index()].rules.inspect(|&base| self.end_rules(base));
        self.emit(|| if completed { EventKind::Completed(at) } else { EventKind::Cancelled(at) });
    }

    /// Completes a final state, which ends its region, and perhaps the state around that.
    fn end(&mut self, last: Activation) {
        self.leave(last, true);
        self.close_region(last);
        if last.instance == 0 {
            self.state.endings.insert(self.state.endings.partition_point(|&other| other < last.state), last.state);
        }
        let Some(state) = self.machine.outline[last.state].parent else { return };
        let (outer, node) = (Activation { state, ..last }, &self.machine.nodes[state.index()]);
        let position = self.state.control.position(outer).expect("a state outlasts what is inside it");
        self.state.control.active[position].ended += 1;
        if self.state.control.active[position].ended < node.needed {
            return;
        }
        self.cancel(Some(outer.instance), node.inside.clone());
        if self.machine.outline[state].role == Role::Final {
            return self.end(outer);
        }
        let decision_for =
            |wanted| node.done.iter().find(|(ending, _)| *ending == wanted).map(|(_, decision)| *decision);
        let done = decision_for(Some(last.state)).or_else(|| decision_for(None));
        self.state.control.active[position].done = done;
        self.state.control.pending.extend(done.map(|decision| Offer { instance: outer.instance, decision }));
    }

    /// Ends the active states among `states`, innermost first, in one instance or in all.
    fn cancel(&mut self, instance: Option<u32>, states: Range<u32>) {
        for position in (0..self.state.control.active.len()).rev() {
            let at = self.state.control.active[position].at;
            if instance.is_none_or(|instance| instance == at.instance) && states.contains(&at.state.0) {
                self.leave(at, false);
                self.close_region(at);
            }
        }
        if instance.is_none() {
            let is_cut = |session: &Session| states.contains(&self.machine.regions[session.region].initial.0);
            let apologies = self.state.control.sessions.iter().filter(|session| is_cut(session));
            let apologies: Vec<_> = apologies.filter_map(|session| self.apology(session)).collect();
            self.output.effects.extend(apologies.into_iter().map(Effect::Send));
            self.state.control.sessions.retain(|session| !is_cut(session));
        }
    }

    /// What tells the other side that a conversation has been cut short.
    fn apology(&self, session: &Session) -> Option<Message> {
        let serving = self.machine.regions[session.region].serving?;
        let peer = match self.state.belief(session.instance, serving.peer) {
            Value::Agent(peer) => *peer,
            // The very message that opened it has made the agent fail.
            _ => self.stimulus.message.as_ref()?.from,
        };
        let conversation = self.state.conversation(session.instance, serving.conversation);
        Some(Message { conversation, ..Message::new(serving.apology?, self.me, peer, []) })
    }

    /// Ends the conversation of the region that `last` was the active state of.
    fn close_region(&mut self, last: Activation) {
        let region = &self.machine.regions[self.machine.nodes[last.state.index()].region];
        let Some((var, conversation)) =
            region.conversation.and_then(|var| Some((var, self.state.conversation(last.instance, var)?)))
        else {
            return;
        };
        if let Some((kind, Value::Agent(peer))) =
            region.farewell.map(|(kind, peer)| (kind, self.state.belief(last.instance, peer)))
        {
            self.output.effects.push(Effect::Send(Message {
                conversation: Some(conversation),
                ..Message::new(kind, self.me, *peer, [])
            }));
        }
        self.output.effects.extend(region.has_task.then_some(Effect::Cancel(conversation)));
        *self.state.belief_mut(last.instance, var) = Value::Unknown;
    }

    /// Hands a failure of state `at` to the nearest state from there outwards that handles failures.
    pub(super) fn fail(&mut self, at: Activation) {
        let Some(state) = self.machine.handler(at.state) else { return self.fail_agent() };
        let (handler, node) = (Activation { state, ..at }, &self.machine.nodes[state.index()]);
        self.cancel(Some(at.instance), node.inside.clone());
        let control = &mut self.state.control;
        let position = control.position(handler).expect("a state outlasts what is inside it");
        control.active[position].ended = node.needed;
        control.pending.insert_many(0, node.failure.map(|decision| Offer { instance: at.instance, decision }));
    }

    /// No transition took the failure out of `at`, so the state around it has failed.
    pub(super) fn pass_failure_out(&mut self, at: Activation) {
        match self.machine.outline[at.state].parent {
            // Its actions have retired the behaviour, which handles the failure as leaving does.
            _ if self.state.control.position(at).is_err() => self.emit(|| EventKind::Recovered),
            Some(state) => self.fail(Activation { state, ..at }),
            None => self.fail_agent(),
        }
    }

    fn fail_agent(&mut self) {
        self.cancel(None, 0..u32::MAX);
        self.output.effects.push(Effect::Died);
        let control = &mut self.state.control;
        if control.restarts < self.machine.restarts {
            (control.life, control.restarts) = (Life::New, control.restarts + 1);
        } else {
            control.life = Life::Failed;
            self.output.effects.extend(self.machine.escalates.map(Effect::Escalate));
        }
    }

    /// Starts and retires the behaviours that the actions name.
    pub(super) fn direct_behaviours(&mut self, actions: &[Action]) {
        let instance = std::mem::take(&mut self.instance);
        for action in actions {
            let (Verb::Begin(region) | Verb::Retire(region)) = action.verb else { continue };
            let (states, control) = (self.machine.regions[region].states.clone(), &self.state.control);
            if action.verb == Verb::Retire(region) {
                self.cancel(None, states);
            } else if control.life == Life::Running
                && !control.active.iter().any(|active| states.contains(&active.at.state.0))
            {
                self.begin(region);
            }
        }
        self.instance = instance;
    }

    /// Gives the message's conversation vars of its own, in case a transition takes it on.
    pub(super) fn open_session(&mut self, state: StateId) {
        let (region, shared) = (self.machine.nodes[state.index()].region, self.state.beliefs.len());
        let mut vars = smallvec::smallvec![Value::Unknown; self.machine.outline.beliefs.len() - shared];
        let code = &self.machine.regions[region];
        code.vars.iter().for_each(|(var, first)| vars[var.index() - shared] = first.clone());
        let conversation = self.stimulus.message.as_ref().and_then(|message| message.conversation);
        code.serving.inspect(|serving| vars[serving.conversation.index() - shared] = conversation_value(conversation));
        self.instance = self.state.control.free_instance();
        self.state
            .control
            .sessions
            .insert(self.instance as usize - 1, Session { instance: self.instance, region, vars });
    }

    pub(super) fn close_session_if_over(&mut self) {
        let control = &mut self.state.control;
        let first = control
            .position(Activation { instance: self.instance, state: StateId(0) })
            .unwrap_or_else(|position| position);
        if control.active.get(first).is_none_or(|active| active.at.instance != self.instance)
            && let Ok(session) = control.session(self.instance)
        {
            control.sessions.remove(session);
        }
    }
}
