//! The step function. Live runs, simulations, tests and the planner all move agents through here.
//!
//! A step takes in what is told ([`knowledge`]), picks a default ([`weighing`]), does its actions
//! ([`actions`]), and moves through the tree of states ([`moving`]). In a rule base, [`rules`] picks the default,
//! and [`composing`] finds the complex events.

mod actions;
mod composing;
mod knowledge;
mod moving;
mod rules;
mod weighing;

use std::sync::Arc;

use defeater_capture::{
    Activation, AgentId, BeliefId, DecisionId, DefaultId, EventKind, Message, Offer, StateId, Trigger, Value,
    push_in_place,
};
use defeater_runtime::{Effect, Output, Stimulus};
use smallvec::SmallVec;

use crate::expr::{Expr, Fault, Place};
use crate::{Life, Machine, MachineState};
use weighing::Weighing;

/// One decision of one agent.
pub struct Step<'a> {
    machine: &'a Machine,
    me: AgentId,
    state: &'a mut MachineState,
    stimulus: &'a Stimulus,
    output: &'a mut Output,
    /// The conversation being served, whose vars the default sees; 0 for none.
    instance: u32,
    /// The beliefs that have changed, if any state watches for that.
    changed: SmallVec<[BeliefId; 4]>,
    /// For a rule: the event that it sees in place of the stimulus's message, and those that it raises.
    occurrence: Option<Arc<Message>>,
    raised: Vec<Arc<Message>>,
    /// The rule base that has made this decision.
    reasoned: Option<usize>,
}

impl<'a> Step<'a> {
    #[inline]
    pub fn new(
        machine: &'a Machine,
        me: AgentId,
        state: &'a mut MachineState,
        stimulus: &'a Stimulus,
        output: &'a mut Output,
    ) -> Self {
        Self {
            machine,
            me,
            state,
            stimulus,
            output,
            instance: stimulus.offer.instance,
            changed: SmallVec::new(),
            occurrence: None,
            raised: Vec::new(),
            reasoned: None,
        }
    }

    #[inline]
    pub fn take(mut self) {
        match self.stimulus.offer.decision {
            DecisionId::START => self.start(),
            DecisionId::NEWS => self.learn(),
            DecisionId::STOP => self.stop(),
            DecisionId::STALE => {}
            _ => self.decide(),
        }
        if !self.changed.is_empty() {
            self.wake_rules();
            self.wake_watchers();
        }
        if self.state.control.life == Life::Running && self.state.control.pending.is_empty() {
            self.notice_standstill();
        }
    }

    #[inline]
    fn decide(&mut self) {
        let (offer, decision) = (self.stimulus.offer, &self.machine.outline[self.stimulus.offer.decision]);
        let at = Activation { instance: offer.instance, state: decision.state };
        let control = &mut self.state.control;
        if control.pending.first() == Some(&offer) {
            control.take_pending();
        } else if let (Trigger::Timer(_), Ok(position)) = (decision.trigger, control.position(at)) {
            control.active[position].spent += 1;
        }
        if let Some(base) = self.machine.nodes[at.state.index()].rules {
            return self.reason(base, decision.trigger);
        }
        self.learn();
        if self.machine.nodes[at.state.index()].opens {
            self.open_session(at.state);
        }
        let handles_failure = decision.trigger == Trigger::Failure;
        match self.fire(at, handles_failure) {
            Ok(has_left) if has_left || !handles_failure => {}
            Ok(_) => self.pass_failure_out(at),
            Err(Fault(reason)) => {
                self.emit(|| EventKind::Failed(at.state, reason));
                if handles_failure { self.pass_failure_out(at) } else { self.fail(at) }
            }
        }
        if self.instance != 0 {
            self.close_session_if_over();
        }
    }

    /// Fires the default that the decision picks, if any, and says whether that left the state.
    #[inline]
    fn fire(&mut self, at: Activation, handles_failure: bool) -> Result<bool, Fault> {
        let Weighing { winner, tied, undecided } = self.weigh()?;
        let Some(winner) = winner else {
            self.doubt(&undecided);
            return Ok(false);
        };
        let (default, assumed) = if tied.is_empty() { self.apply(winner) } else { self.break_tie(winner, &tied) };
        if assumed {
            self.assume(default)?;
        }
        let code = &self.machine[default];
        if !code.actions.is_empty() {
            self.act(at.state, &code.actions)?;
        }
        let to = self.machine.outline[default].to;
        match to {
            Some(to) => self.transition(at, to, handles_failure),
            None => self.doubt(&undecided),
        }
        if code.directs {
            self.direct_behaviours(&code.actions);
        }
        Ok(to.is_some())
    }

    #[inline]
    fn apply(&mut self, winner: (DefaultId, bool)) -> (DefaultId, bool) {
        self.output.fired = Some(winner.0);
        self.emit(|| EventKind::Applied(winner.0));
        winner
    }

    #[inline]
    fn doubt(&mut self, undecided: &[DefaultId]) {
        let offer = self.stimulus.offer;
        undecided.iter().for_each(|&default| self.emit(|| EventKind::Undecided(offer, default)));
    }

    /// Has each state that waits for a change decide again, unless its guards are sure to be false.
    fn wake_watchers(&mut self) {
        let changed = std::mem::take(&mut self.changed);
        for position in 0..self.state.control.active.len() {
            let Activation { instance, state } = self.state.control.active[position].at;
            let Some(decision) = self.machine.nodes[state.index()].change else { continue };
            let is_seen = |belief: &BeliefId| belief.index() < self.state.beliefs.len() || instance == self.instance;
            if self.machine.decisions[decision.index()]
                .watched
                .iter()
                .any(|belief| changed.contains(belief) && is_seen(belief))
            {
                self.watch(Offer { instance, decision });
            }
        }
    }

    #[inline]
    fn notice_standstill(&mut self) {
        let can_go_on = self.state.control.active.iter().any(|active| {
            let node = &self.machine.nodes[active.at.state.index()];
            !node.messages.is_empty() || node.timers.len() > active.spent as usize
        });
        if self.state.control.active.is_empty() {
            self.finish();
        } else if !can_go_on && !self.output.effects.iter().any(|effect| matches!(effect, Effect::Overrun)) {
            self.emit(|| EventKind::Stalled);
        }
    }

    #[inline(always)]
    fn eval(&self, expr: &Expr) -> Result<Value, Fault> {
        let lend = |place| match place {
            Place::Belief(belief) => self.state.beliefs.get(belief.index()),
            Place::Field(_, field) => self.message()?.fields.get(field),
            _ => None,
        };
        expr.eval_simple(lend).unwrap_or_else(|| self.eval_any(expr))
    }

    #[inline(never)]
    fn eval_any(&self, expr: &Expr) -> Result<Value, Fault> {
        expr.eval(&|place| self.read(place))
    }

    #[inline(always)]
    fn read(&self, place: Place) -> Value {
        match place {
            Place::Belief(belief) => self.state.belief(self.instance, belief).clone(),
            other => read_message(other, self.me, self.message()),
        }
    }

    #[inline(always)]
    fn message(&self) -> Option<&Message> {
        self.occurrence.as_deref().or(self.stimulus.message.as_ref())
    }

    #[inline(always)]
    fn emit(&mut self, event: impl FnOnce() -> EventKind) {
        push_in_place(&mut self.output.events, event);
    }

    #[inline]
    fn here(&self, state: StateId) -> Activation {
        Activation { instance: self.instance, state }
    }
}

/// What a place other than a belief holds.
#[inline]
pub fn read_message(place: Place, me: AgentId, message: Option<&Message>) -> Value {
    match (place, message) {
        (Place::Field(_, field), Some(message)) => message.fields[field].clone(),
        (Place::Sender, Some(message)) => message.from.into(),
        (Place::Me, _) => me.into(),
        _ => Value::Unknown,
    }
}
