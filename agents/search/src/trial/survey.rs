//! A run read for the places at which it could be disrupted.

use defeater_behaviours::expr::Place;
use defeater_behaviours::{Machine, MachineState};
use defeater_capture::{AgentId, DecisionId, DefaultId, Event, EventKind, Message, Value};
use defeater_runtime::{Behaviour, Move, Output, Passage, System, Transcript, Turn};
use rustc_hash::FxHashMap;

use crate::flow::{Flows, Holder};
use crate::space::vocabulary;
use crate::values::{Blank, Filler, Vocabulary};

/// One message that an agent sent another.
pub struct Sending {
    /// Which it is.
    pub passage: Passage,
    /// What it said.
    pub message: Message,
    /// How many steps the run had had by then.
    pub step: u64,
    /// The position of the turn that took it, if one did.
    pub taken: Option<usize>,
}

/// The steps and the messages of one run.
#[derive(Default)]
pub struct RunSurvey {
    /// Each step, with the default that it fired.
    pub turns: Vec<(Turn, Option<DefaultId>)>,
    /// In the order sent.
    pub sendings: Vec<Sending>,
}

impl RunSurvey {
    /// Reads a run's events.
    pub fn of(system: &System<Machine>, events: &[Event]) -> Self {
        let (mut transcript, mut sendings, mut fired, mut positions) =
            (Transcript::default(), Vec::new(), Vec::new(), FxHashMap::default());
        let is_agent = |agent: AgentId| agent.index() < system.schema.agents();
        for event in events {
            transcript.read(event);
            match &event.kind {
                EventKind::Decided(_) => fired.push(None),
                EventKind::Applied(default) => fired.last_mut().into_iter().for_each(|last| *last = Some(*default)),
                EventKind::Sent(id, message @ Message { from, to, kind, .. })
                    if from != to
                        && is_agent(*from)
                        && is_agent(*to)
                        && system.behaviour(*from).sends.iter().any(|(sent, _)| sent == kind) =>
                {
                    let (passage, _) = transcript.sent(*id).expect("it has just been read");
                    positions.insert(*id, sendings.len());
                    sendings.push(Sending {
                        passage: *passage,
                        message: message.clone(),
                        step: fired.len() as u64,
                        taken: None,
                    });
                }
                EventKind::Delivered(id, _) | EventKind::Ignored(id, _) => {
                    positions.remove(id).inspect(|&at| sendings[at].taken = fired.len().checked_sub(1));
                }
                _ => {}
            }
        }
        let turns = transcript
            .plot
            .moves
            .into_iter()
            .filter_map(|(_, made)| if let Move::Turn(turn) = made { Some(turn) } else { None });
        Self { turns: turns.zip(fired).collect(), sendings }
    }

    /// Takes the steps again, showing every agent's state before each, and once more at the end.
    pub(crate) fn retrace(&self, system: &System<Machine>, mut show: impl FnMut(usize, &[MachineState])) {
        let mut states: Vec<_> = system.schema.agent_ids().map(|agent| system.behaviour(agent).initial()).collect();
        let mut output = Output::default();
        for (at, (Turn { agent, stimulus, .. }, _)) in self.turns.iter().enumerate() {
            show(at, &states);
            output.clear();
            system.behaviour(*agent).step(*agent, &mut states[agent.index()], stimulus, &mut output);
        }
        show(self.turns.len(), &states);
    }

    /// The state of the agent that took a turn, just before it did.
    fn state_before(&self, system: &System<Machine>, position: usize) -> MachineState {
        let agent = self.turns[position].0.agent;
        let (machine, mut output) = (system.behaviour(agent), Output::default());
        self.turns[..position].iter().filter(|(turn, _)| turn.agent == agent).fold(
            machine.initial(),
            |mut state, (turn, _)| {
                output.clear();
                machine.step(agent, &mut state, &turn.stimulus, &mut output);
                state
            },
        )
    }
}

/// Finds the false values that are worth telling.
pub struct Liar<'a> {
    system: &'a System<Machine>,
    flows: Flows<'a>,
    vocabulary: Vocabulary,
}

impl<'a> Liar<'a> {
    /// One that knows what a program's agents and properties compare values with.
    pub fn new(program: &'a defeater_behaviours::Program) -> Self {
        let predicates =
            || program.properties.iter().flat_map(|property| property.predicates()).chain(&program.intruder.alarm);
        let system = &*program.system;
        Self { system, flows: Flows::new(system, predicates()), vocabulary: vocabulary(system, predicates()) }
    }

    /// Other values for one field of a message: those at the boundaries of the guards that took it, and the ends of its range.
    pub fn about_field(&self, survey: &RunSurvey, sending: &Sending, field: usize) -> Vec<Value> {
        let mut values =
            self.boundaries(survey, sending.message.to, sending.taken, Place::Field(sending.message.kind, field));
        values.retain(|value| *value != sending.message.fields[field]);
        values
    }

    /// The values at the boundaries of what `agent` reads at a place, in the turn at this position if there is one.
    pub(crate) fn boundaries(
        &self,
        survey: &RunSurvey,
        agent: AgentId,
        turn: Option<usize>,
        place: Place,
    ) -> Vec<Value> {
        let taken = turn.map(|at| (&survey.turns[at].0, survey.state_before(self.system, at)));
        let role = self.system.schema.outline_of(taken.as_ref().map_or(agent, |(turn, _)| turn.agent));
        let machine = &self.system.behaviours[role];
        let fixed = |place| {
            let (Turn { agent, stimulus, .. }, state) = taken.as_ref()?;
            let told = stimulus
                .told
                .iter()
                .find(|(belief, _)| place == Place::Belief(*belief))
                .map(|(_, value)| value.clone());
            told.or_else(|| Some(machine.read_at(*agent, state, stimulus.offer, stimulus.message.as_ref(), place)))
        };
        let decision = taken.as_ref().map_or(DecisionId::NEWS, |(turn, _)| turn.stimulus.offer.decision);
        let lasting = Holder::of(role, place).map(|holder| self.flows.of(holder)).unwrap_or_default();
        let (flows, vocabulary) = (&self.flows, &self.vocabulary);
        let filler = Filler {
            machine,
            role,
            flows,
            vocabulary,
            decision,
            fixed: &|place| fixed(place).unwrap_or_default(),
            truth: None,
        };
        filler.boundaries(&Blank { place, ty: machine.type_of(place), lasting })
    }
}
