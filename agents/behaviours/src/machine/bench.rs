//! One rule base on its own, started from any beliefs, as its tests need it.

use std::sync::Arc;

use defeater_capture::{
    Activation, AgentId, BeliefId, BeliefKind, DecisionId, DefaultId, EventKind, Message, Offer, Text, Value,
};
use defeater_runtime::{Behaviour, Effect, Output, Stimulus, Told};

use super::{Agenda, Control, Life, Machine, MachineState, Rank};
use crate::expr::{Place, Truth};

/// What a cycle is to begin with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Setup {
    /// Which of the agent's starts its tables are in, counted round and round.
    pub start: u32,
    /// Values for facts, inputs and vars.
    pub values: Told,
    /// The event, unless there is none.
    pub event: Option<Message>,
}

impl Setup {
    /// Gives a belief, a field of the event or its sender a value.
    pub fn give(&mut self, place: Place, value: &Value) {
        match (place, &mut self.event, value) {
            (Place::Belief(belief), ..) => self.values.push((belief, value.clone())),
            (Place::Field(kind, field), Some(event), _) if kind == event.kind => event.fields[field] = value.clone(),
            (Place::Sender, Some(event), &Value::Agent(sender)) => event.from = sender,
            _ => {}
        }
    }
}

/// What came of one cycle.
#[derive(Clone, Debug, Default)]
pub struct Inference {
    /// The rules that fired, in order, each with the vars that it set.
    pub path: Vec<(DefaultId, Told)>,
    /// The rules that tied and gave a var different values.
    pub conflicts: Vec<(DefaultId, DefaultId)>,
    /// Why a rule failed, if one did.
    pub failure: Option<Text>,
    /// Whether it was stopped for going on too long.
    pub is_endless: bool,
    /// The beliefs at the end, inputs included.
    pub beliefs: Vec<Value>,
}

/// A rule base with the rest of its agent held still.
pub struct Bench<'a> {
    machine: &'a Machine,
    base: usize,
    /// For each start, the agent just before its first cycle.
    fresh: Vec<MachineState>,
}

impl<'a> Bench<'a> {
    /// The base at this position, in the first member of its family.
    pub fn new(machine: &'a Machine, base: usize) -> Self {
        let (me, at) =
            (AgentId(machine.outline.members.first), Activation { instance: 0, state: machine.bases[base].state });
        let started = |pick: u32| {
            let mut state = machine.initial();
            machine.step(
                me,
                &mut state,
                &Stimulus { pick, ..Stimulus::silent(DecisionId::START) },
                &mut Output::default(),
            );
            state.control =
                Control { life: Life::Running, agendas: vec![machine.first_agenda(base)], ..Control::default() };
            state.control.activate(at);
            // Any other rule needs something of a setup, or of a rule that fires, and is offered then.
            let read = |place| {
                if let Place::Belief(belief) = place {
                    state.beliefs[belief.index()].clone()
                } else {
                    crate::step::read_message(place, me, None)
                }
            };
            let is_ready = |&rank: &Rank| {
                machine[machine.bases[base].rules[rank as usize].default]
                    .when
                    .as_ref()
                    .is_none_or(|when| matches!(when.truth(&read), Truth::True | Truth::Faulty))
            };
            state.control.agendas[0].waiting.retain(is_ready);
            state
        };
        Self { machine, base, fresh: (0..machine.starts.len().max(1) as u32).map(started).collect() }
    }

    /// What a place holds in a setup.
    pub fn read(&self, setup: &Setup, place: Place) -> Value {
        let Place::Belief(belief) = place else {
            return crate::step::read_message(place, self.me(), setup.event.as_ref());
        };
        setup
            .values
            .iter()
            .find(|(given, _)| *given == belief)
            .map_or_else(|| self.first_value(setup.start, belief), |(_, value)| value.clone())
    }

    /// What a belief is before anything has been told or has fired.
    pub fn first_value(&self, start: u32, belief: BeliefId) -> Value {
        self.fresh[start as usize % self.fresh.len()].beliefs[belief.index()].clone()
    }

    /// How many beliefs it has, leaving out those of conversations.
    pub fn beliefs(&self) -> usize {
        self.fresh[0].beliefs.len()
    }

    /// The agent.
    pub fn me(&self) -> AgentId {
        AgentId(self.machine.outline.members.first)
    }

    /// Runs one whole cycle.
    pub fn infer(&self, setup: &Setup) -> Inference {
        self.run(setup, None, |_, _| ())
    }

    /// The same, as the events of a run whose first step is given the setup.
    pub fn events(&self, setup: &Setup) -> Vec<EventKind> {
        let given = |(belief, value): (BeliefId, Value)| match self.machine.outline[belief].kind {
            BeliefKind::Var => EventKind::Set(belief, value),
            _ => EventKind::Told(belief, value),
        };
        let entered = EventKind::Entered(Activation { instance: 0, state: self.machine.bases[self.base].state });
        let (mut events, mut givens) = (
            Vec::new(),
            std::iter::once(entered)
                .chain(setup.values.iter().cloned().map(given))
                .chain(setup.event.clone().map(EventKind::Raised)),
        );
        self.run(setup, None, |decision, output| {
            events.extend(
                [EventKind::Decided(decision.into())]
                    .into_iter()
                    .chain(&mut givens)
                    .chain(output.events.iter().cloned()),
            );
        });
        events
    }

    /// Fires just these rules, each in turn if it is then enabled.
    pub fn fire_in_turn(&self, setup: &Setup, ranks: &[Rank]) -> Inference {
        self.run(setup, Some(ranks), |_, _| ())
    }

    fn run(&self, setup: &Setup, only: Option<&[Rank]>, mut see: impl FnMut(DecisionId, &Output)) -> Inference {
        let (base, mut state) =
            (&self.machine.bases[self.base], self.fresh[setup.start as usize % self.fresh.len()].clone());
        let (mut inference, mut output) = (Inference::default(), Output::default());
        setup.values.iter().for_each(|(belief, value)| state.beliefs[belief.index()] = value.clone());
        let mut step = |state: &mut MachineState, decision: DecisionId| {
            output.clear();
            self.machine.step(self.me(), state, &Stimulus::silent(decision), &mut output);
            inference.note(&output);
            see(decision, &output);
            inference.failure.is_none() && !inference.is_endless
        };
        let event = setup.event.clone().map(Arc::new);
        if let Some(ranks) = only {
            _ = ranks.iter().all(|&rank| {
                state.control.agendas = vec![Agenda {
                    base: self.base,
                    waiting: vec![rank],
                    current: event.clone(),
                    is_in_cycle: true,
                    ..Agenda::default()
                }];
                step(&mut state, base.cycle)
            });
        } else {
            let agenda = &mut state.control.agendas[0];
            agenda.queue.extend(event);
            agenda
                .waiting
                .extend(setup.values.iter().flat_map(|(belief, value)| base.enabled_by(*belief, Some(value))));
            agenda.waiting.sort_unstable_by(|one, other| other.cmp(one));
            agenda.waiting.dedup();
            let mut next = Some(base.entry);
            while next.is_some_and(|decision| step(&mut state, decision)) {
                next = state
                    .control
                    .pending()
                    .filter(|pending| *pending == Offer::from(base.cycle))
                    .map(|pending| pending.decision);
            }
        }
        Inference { beliefs: state.beliefs, ..inference }
    }
}

impl Inference {
    fn note(&mut self, output: &Output) {
        self.is_endless = output.effects.iter().any(|effect| matches!(effect, Effect::Overrun));
        for event in &output.events {
            match event {
                EventKind::Applied(default) => self.path.push((*default, Told::new())),
                EventKind::Set(var, value) => {
                    self.path.last_mut().into_iter().for_each(|(_, set)| set.push((*var, value.clone())))
                }
                EventKind::Put(var, key, entry) => {
                    let change = Value::Map(Arc::new([(*key, entry.clone())].into()));
                    self.path.last_mut().into_iter().for_each(|(_, set)| set.push((*var, change.clone())))
                }
                EventKind::Conflicted(fired, rival) => self.conflicts.push((*fired, *rival)),
                EventKind::Failed(_, reason) => self.failure = Some(reason.clone()),
                _ => {}
            }
        }
    }

    /// Whether a rule fired.
    pub fn has_fired(&self, default: DefaultId) -> bool {
        self.path.iter().any(|(fired, _)| *fired == default)
    }
}
