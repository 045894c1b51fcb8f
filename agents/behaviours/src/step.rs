//! The step function. Live runs, simulations, tests and the planner all move agents through here.

use defeater_capture::{AgentId, BeliefId, BeliefKind, DefaultId, EventKind, Message, Role, StateId, Trigger, Value};
use defeater_runtime::{Effect, Output, Stimulus};
use smallvec::SmallVec;

use crate::expr::{Expr, Fault, Place, Truth};
use crate::{Action, Machine, MachineState, Phase};

/// How many different assumptions one agent may hold open.
const MOST_ASSUMPTIONS: usize = 65_536;

/// One decision of one agent.
pub struct Step<'a> {
    pub machine: &'a Machine,
    pub me: AgentId,
    pub state: &'a mut MachineState,
    pub stimulus: &'a Stimulus,
    pub output: &'a mut Output,
}

enum Guard {
    Enabled { assumed: bool },
    Disabled,
    Undecided,
}

/// The default that a decision picks, and what stood beside it.
#[derive(Default)]
struct Weighing {
    winner: Option<(DefaultId, bool)>,
    rivals: SmallVec<[DefaultId; 2]>,
    undecided: SmallVec<[DefaultId; 2]>,
}

impl Step<'_> {
    #[inline]
    pub fn take(mut self) {
        let decision = &self.machine.outline[self.stimulus.decision];
        self.state.phase = match (self.state.phase, decision.trigger) {
            (Phase::Entering(state), _) => Phase::Waiting(state, 0),
            (Phase::Waiting(state, spent), Trigger::Timer(_)) => Phase::Waiting(state, spent + 1),
            (unchanged, _) => unchanged,
        };
        self.learn();
        if let Err(Fault(reason)) = self.decide(decision.state) {
            self.stop_timers();
            self.state.phase = Phase::Failed;
            self.emit(EventKind::Failed(decision.state, reason));
        }
        if matches!(self.state.phase, Phase::Waiting(..)) && self.machine.offers_in(self.state.phase).next().is_none() {
            self.emit(EventKind::Stalled);
        }
    }

    /// Takes in what is told, and reviews the open assumptions if that includes a new fact.
    #[inline]
    fn learn(&mut self) {
        while let Some(input) = self.state.readings.pop() {
            self.state.beliefs[input.index()] = Value::Unknown;
        }
        let mut news = false;
        for (belief, value) in self.stimulus.told.iter().filter(|(_, value)| value.is_known()) {
            let old = std::mem::replace(&mut self.state.beliefs[belief.index()], value.clone());
            let is_fact = self.machine.outline[*belief].kind == BeliefKind::Fact;
            if !is_fact {
                self.state.readings.push(*belief);
            }
            news |= is_fact && old != *value;
            self.emit(if is_fact && old.is_known() && old != *value {
                EventKind::Contradicted(*belief, old, value.clone())
            } else {
                EventKind::Told(*belief, value.clone())
            });
        }
        if news {
            self.review_assumptions();
        }
    }

    fn review_assumptions(&mut self) {
        let MachineState { beliefs, assumptions, .. } = &mut *self.state;
        assumptions.retain(|(default, frozen)| {
            let code = &self.machine[*default];
            let read = |place: Place| match (code.frozen.iter().position(|frozen| *frozen == place), place) {
                (Some(at), _) => frozen[at].clone(),
                (None, Place::Belief(fact)) => beliefs[fact.index()].clone(),
                (None, _) => Value::Unknown,
            };
            let truth = code.assume.as_ref().map_or(Truth::True, |assume| assume.truth(&read));
            if truth == Truth::False {
                self.output.events.push(EventKind::Defeated(*default));
            }
            !matches!(truth, Truth::True | Truth::False)
        });
    }

    #[inline]
    fn decide(&mut self, from: StateId) -> Result<(), Fault> {
        let Weighing { winner, rivals, undecided } = self.weigh()?;
        if let Some((default, assumed)) = winner {
            self.output.fired = Some(default);
            self.emit(EventKind::Applied(default));
            self.output.events.extend(rivals.into_iter().map(|rival| EventKind::Conflicted(default, rival)));
            if assumed {
                self.assume(default)?;
            }
            self.act(&self.machine[default].actions)?;
            if let Some(to) = self.machine.outline[default].to {
                self.leave(from);
                self.enter(to);
                return Ok(());
            }
        }
        let decision = self.stimulus.decision;
        self.output.events.extend(undecided.into_iter().map(|default| EventKind::Undecided(decision, default)));
        Ok(())
    }

    #[inline]
    fn weigh(&self) -> Result<Weighing, Fault> {
        let outline = &self.machine.outline;
        let mut weighing = Weighing::default();
        for &default in &outline[self.stimulus.decision].defaults {
            let winner = weighing.winner.map(|(winner, _)| winner);
            let outranked = winner.is_some_and(|winner| outline[winner].priority > outline[default].priority);
            // An outranked default matters only as a doubt, and only if the agent stays.
            if outranked && winner.is_some_and(|winner| outline[winner].to.is_some()) {
                break;
            }
            match (self.guard(default), winner) {
                (Ok(Guard::Undecided), _) => weighing.undecided.push(default),
                _ if outranked => {}
                (Err(fault), _) => return Err(self.blame(default, fault)),
                (Ok(Guard::Enabled { assumed }), None) => weighing.winner = Some((default, assumed)),
                (Ok(Guard::Enabled { .. }), Some(winner))
                    if self.machine[winner].effect != self.machine[default].effect =>
                {
                    weighing.rivals.push(default);
                }
                _ => {}
            }
        }
        Ok(weighing)
    }

    #[inline]
    fn guard(&self, default: DefaultId) -> Result<Guard, Fault> {
        let value = |guard: &Option<Expr>| guard.as_ref().map_or(Ok(Value::Bool(true)), |guard| self.eval(guard));
        let when = value(&self.machine[default].when);
        if matches!(when, Ok(Value::Bool(false))) {
            return Ok(Guard::Disabled);
        }
        match (when, value(&self.machine[default].assume)) {
            (_, Ok(Value::Bool(false))) => Ok(Guard::Disabled),
            (Ok(Value::Unknown), _) => Ok(Guard::Undecided),
            (when, assume) => when.and(assume).map(|assume| Guard::Enabled { assumed: !assume.is_known() }),
        }
    }

    #[cold]
    fn blame(&self, default: DefaultId, Fault(reason): Fault) -> Fault {
        Fault(format!("in the guard of {}, {reason}", self.machine.outline[default].name).into())
    }

    fn assume(&mut self, default: DefaultId) -> Result<(), Fault> {
        self.emit(EventKind::Assumed(default));
        let facts = &self.machine.outline[default].assumed_facts;
        if facts.iter().all(|fact| self.state.beliefs[fact.index()].is_known()) {
            return Ok(());
        }
        let assumption = (default, self.machine[default].frozen.iter().map(|&place| self.read(place)).collect());
        match self.state.assumptions.binary_search(&assumption) {
            Err(_) if self.state.assumptions.len() >= MOST_ASSUMPTIONS => {
                return Err(Fault(format!("it holds {MOST_ASSUMPTIONS} open assumptions, which is the limit").into()));
            }
            Err(at) => self.state.assumptions.insert(at, assumption),
            Ok(_) => {}
        }
        Ok(())
    }

    /// Does all of the actions, or none of them.
    #[inline]
    fn act(&mut self, actions: &[Action]) -> Result<(), Fault> {
        let events = self.output.events.len();
        let mut overwritten = SmallVec::<[(BeliefId, Value); 4]>::new();
        let done = actions.iter().try_for_each(|action| self.perform(action).map(|old| overwritten.extend(old)));
        if done.is_err() {
            for (belief, old) in overwritten.into_iter().rev() {
                self.state.beliefs[belief.index()] = old;
            }
            self.output.events.truncate(events);
            self.output.effects.clear();
        }
        done
    }

    /// Does one action, and gives the belief that it overwrote.
    #[inline]
    fn perform(&mut self, action: &Action) -> Result<Option<(BeliefId, Value)>, Fault> {
        let (belief, value) = match action {
            Action::Assign(var, expr) => {
                let value = self.admitted(expr, Place::Belief(*var))?;
                self.emit(EventKind::Set(*var, value.clone()));
                (*var, value)
            }
            Action::Forget(fact) => {
                let outline = &self.machine.outline;
                self.state.assumptions.retain(|(default, _)| !outline[*default].assumed_facts.contains(fact));
                self.emit(EventKind::Forgot(*fact));
                (*fact, Value::Unknown)
            }
            Action::Send(kind, exprs, to) => {
                let mut fields = SmallVec::new();
                for (at, expr) in exprs.iter().enumerate() {
                    fields.push(self.admitted(expr, Place::Field(*kind, at))?);
                }
                let to = to.or(self.stimulus.message.as_ref().map(|message| message.from)).unwrap_or(AgentId::OUTSIDE);
                self.output.effects.push(Effect::Send(Message { kind: *kind, from: self.me, to, fields }));
                return Ok(None);
            }
            Action::Run(expr) => return self.eval(expr).map(|_| None),
        };
        Ok(Some((belief, std::mem::replace(&mut self.state.beliefs[belief.index()], value))))
    }

    /// The value of `expr`, if `place` can hold it.
    #[inline]
    fn admitted(&self, expr: &Expr, place: Place) -> Result<Value, Fault> {
        let ty = self.machine.type_of(place);
        ty.admit(self.eval(expr)?).map_err(|value| {
            Fault(format!("{} would be {value}, which is not {ty}", self.machine.name_of(place)).into())
        })
    }

    #[inline]
    fn leave(&mut self, state: StateId) {
        if self.state.phase != Phase::New {
            self.stop_timers();
            return self.emit(EventKind::Completed(state));
        }
        let known = self.state.beliefs.iter().enumerate().filter(|(_, value)| value.is_known());
        self.output.events.extend(known.map(|(var, value)| EventKind::Set(var.into(), value.clone())));
    }

    #[inline]
    fn enter(&mut self, state: StateId) {
        self.emit(EventKind::Entered(state));
        let triggers = &self.machine.triggers[state.index()];
        self.state.phase = if self.stimulus.fail {
            self.emit(EventKind::MadeToFail(state));
            Phase::Failed
        } else if self.machine.outline[state].role == Role::Final {
            self.emit(EventKind::Completed(state));
            Phase::Finished
        } else {
            self.output
                .effects
                .extend(triggers.timers.iter().map(|&(decision, after)| Effect::StartTimer(decision, after)));
            if triggers.entry.is_some() { Phase::Entering(state) } else { Phase::Waiting(state, 0) }
        };
    }

    #[inline]
    fn stop_timers(&mut self) {
        if let Phase::Waiting(state, spent) = self.state.phase {
            let running = &self.machine.triggers[state.index()].timers[spent as usize..];
            self.output.effects.extend(running.iter().map(|&(decision, _)| Effect::StopTimer(decision)));
        }
    }

    #[inline]
    fn eval(&self, expr: &Expr) -> Result<Value, Fault> {
        expr.eval(&|place| self.read(place))
    }

    #[inline]
    fn read(&self, place: Place) -> Value {
        match (place, &self.stimulus.message) {
            (Place::Belief(belief), _) => self.state.beliefs[belief.index()].clone(),
            (Place::Field(_, field), Some(message)) => message.fields[field].clone(),
            _ => Value::Unknown,
        }
    }

    #[inline]
    fn emit(&mut self, event: EventKind) {
        self.output.events.push(event);
    }
}
