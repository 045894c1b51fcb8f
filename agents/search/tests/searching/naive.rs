//! The plainest search that could be written: whole states, every value, and no caches.
//! It shares nothing with the real one but the step function and the evaluator.

use std::collections::{BTreeMap, BTreeSet};

use defeater_behaviours::expr::{Expr, Place, Truth};
use defeater_behaviours::{MachineState, Program};
use defeater_capture::{AgentId, BeliefId, BeliefKind, KindId, Message, Offer, Operation, Type, Value};
use defeater_runtime::{Behaviour, Effect, Link, Output, Stimulus};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct State {
    pub agents: Vec<MachineState>,
    timers: BTreeMap<(AgentId, Offer), u64>,
    /// By receiver, which is enough with two agents.
    mail: Vec<Vec<Message>>,
    held: Vec<Message>,
    sent: BTreeSet<(AgentId, KindId, Vec<Value>)>,
    facts: BTreeMap<(AgentId, BeliefId), Value>,
    hijacked: BTreeSet<(AgentId, BeliefId)>,
    faults: u32,
    pub spent: u32,
}

pub struct Naive<'a> {
    pub program: &'a Program,
    pub budget: u32,
}

fn values(ty: &Type) -> Vec<Value> {
    match ty {
        Type::Number(range) => (0..=range.last()).map(|at| range.nth(at)).collect(),
        _ => vec![false.into(), true.into()],
    }
}

fn product<T: Clone>(lists: impl IntoIterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    let extend = |all: Vec<Vec<T>>, list: Vec<T>| {
        all.iter()
            .flat_map(|some| list.iter().map(move |one| [&some[..], std::slice::from_ref(one)].concat()))
            .collect()
    };
    lists.into_iter().fold(vec![Vec::new()], extend)
}

impl Naive<'_> {
    pub fn start(&self) -> State {
        let agents = self.program.system.behaviours.iter().map(Behaviour::initial).collect();
        let (timers, held, sent, facts, hijacked) = Default::default();
        State { agents, timers, mail: vec![Vec::new(); 2], held, sent, facts, hijacked, faults: 0, spent: 0 }
    }

    pub fn holds(&self, state: &State, predicate: &Expr) -> bool {
        let machine = |agent| self.program.system.behaviour(agent);
        Truth::True
            == predicate.truth(&|place| match place {
                Place::BeliefOf(agent, belief) => {
                    machine(agent).beliefs(&state.agents[agent.index()])[belief.index()].clone()
                }
                Place::InState(agent, wanted) => machine(agent).is_in(&state.agents[agent.index()], wanted).into(),
                _ => Value::Unknown,
            })
    }

    pub fn successors(&self, state: &State) -> Vec<State> {
        let mut all: Vec<_> = self.program.schema().agent_ids().flat_map(|agent| self.steps(state, agent)).collect();
        if let Some(&wait) = state.timers.values().min().filter(|_| all.is_empty()) {
            all.push(State {
                timers: state.timers.iter().map(|(timer, left)| (*timer, left - wait)).collect(),
                ..state.clone()
            });
        }
        for at in 0..state.held.len() {
            let mut next = state.clone();
            let message = next.held.remove(at);
            all.push(self.delivered(next, message));
        }
        for link in self.program.intruder.links.iter().filter(|_| state.spent < self.budget) {
            let (from, to) = (AgentId(link.from.first), AgentId(link.to.first));
            let replays =
                state.sent.iter().filter(|(sender, ..)| *sender == from && link.can.contains(&Operation::Replay));
            let kinds =
                self.program.system.behaviour(from).sends.iter().filter(|_| link.can.contains(&Operation::Forge));
            let contents =
                |kind: KindId| product(self.program.schema()[kind].fields.iter().map(|field| values(&field.ty)));
            let forgeries = kinds.flat_map(|&(kind, _)| contents(kind).into_iter().map(move |fields| (kind, fields)));
            for (kind, fields) in replays.map(|(_, kind, fields)| (*kind, fields.clone())).chain(forgeries) {
                all.push(self.delivered(
                    State { spent: state.spent + 1, ..state.clone() },
                    Message::new(kind, from, to, fields),
                ));
            }
        }
        all
    }

    fn steps(&self, state: &State, me: AgentId) -> Vec<State> {
        let (machine, own) = (self.program.system.behaviour(me), &state.agents[me.index()]);
        if let Some(offer) = machine.pending(own) {
            return self.decisions(state.clone(), me, offer, None);
        }
        let mut all = Vec::new();
        for (&(_, offer), _) in state.timers.iter().filter(|((agent, _), left)| *agent == me && **left == 0) {
            let mut next = state.clone();
            next.timers.remove(&(me, offer));
            all.extend(self.decisions(next, me, offer, None));
        }
        if let Some((at, offer)) = state.mail[me.index()]
            .iter()
            .enumerate()
            .find_map(|(at, message)| Some((at, machine.route(me, own, message)?)))
        {
            let mut next = state.clone();
            let message = next.mail[me.index()].remove(at);
            all.extend(self.decisions(next, me, offer, Some(message)));
        }
        all
    }

    /// Every true value of what the decision reads, every lie about it, and every pick.
    fn decisions(&self, state: State, me: AgentId, offer: Offer, message: Option<Message>) -> Vec<State> {
        let machine = self.program.system.behaviour(me);
        let (reads, truth) = (machine.reads(offer.decision), machine.truth.as_ref().unwrap());
        let free: BTreeSet<_> =
            reads.iter().chain(truth.inputs.iter().filter(|_| !reads.is_empty())).copied().collect();
        let could_be = |belief: BeliefId| {
            state
                .facts
                .get(&(me, belief))
                .map_or_else(|| values(&machine.outline[belief].ty), |value| vec![value.clone()])
        };
        let worlds =
            product(free.iter().map(|&belief| could_be(belief).into_iter().map(|value| (belief, value)).collect()));
        let mut tellings = BTreeSet::new();
        for world in worlds.into_iter().filter(|world| reads.is_empty() || truth.allows(world)) {
            let ways = |(belief, real): (BeliefId, Value)| {
                let powers = self
                    .program
                    .intruder
                    .sensors
                    .iter()
                    .filter(|sensor| sensor.input == belief && sensor.agents.position(me).is_some());
                let means = powers
                    .flat_map(|sensor| sensor.can.iter().copied().map(Some))
                    .chain(state.hijacked.contains(&(me, belief)).then_some(None));
                let lies = means.flat_map(|how| {
                    values(&machine.outline[belief].ty).into_iter().map(move |value| (belief, value, how))
                });
                lies.chain([(belief, real, None)]).collect::<Vec<_>>()
            };
            tellings.extend(product(world.into_iter().filter(|(belief, _)| reads.contains(belief)).map(ways)));
        }
        let mut all = Vec::new();
        for (telling, pick) in tellings.iter().flat_map(|telling| {
            (0..machine.outline[offer.decision].defaults.len().max(1) as u32).map(move |pick| (telling, pick))
        }) {
            let (mut next, mut output) = (state.clone(), Output::default());
            for (belief, value, how) in telling {
                next.spent += u32::from(how.is_some());
                next.hijacked.extend((*how == Some(Operation::Hijack)).then_some((me, *belief)));
                next.facts.extend(
                    (machine.outline[*belief].kind == BeliefKind::Fact).then(|| ((me, *belief), value.clone())),
                );
            }
            let told = telling.iter().map(|(belief, value, _)| (*belief, value.clone())).collect();
            machine.step(
                me,
                &mut next.agents[me.index()],
                &Stimulus { message: message.clone(), told, pick, ..Stimulus::silent(offer) },
                &mut output,
            );
            if next.spent <= self.budget && pick < output.choices.max(1) {
                all.extend(output.effects.iter().fold(vec![next], |states, effect| {
                    states.into_iter().flat_map(|state| self.effect(state, me, effect)).collect()
                }));
            }
        }
        all
    }

    fn effect(&self, mut state: State, me: AgentId, effect: &Effect) -> Vec<State> {
        match effect {
            Effect::Send(message) => return self.sendings(state, message),
            Effect::StartTimer(offer, after) => _ = state.timers.insert((me, *offer), after.as_secs()),
            Effect::StopTimer(offer) => _ = state.timers.remove(&(me, *offer)),
            Effect::Died => state.mail[me.index()].clear(),
            other => panic!("the random systems never do this: {other:?}"),
        }
        vec![state]
    }

    fn sendings(&self, mut state: State, message: &Message) -> Vec<State> {
        let can = |links: &[Link]| {
            links.iter().filter(|link| link.carries(message)).flat_map(|link| link.can.clone()).collect::<Vec<_>>()
        };
        let (network, on_purpose) = (&self.program.system.network, can(&self.program.intruder.links));
        state.sent.extend(
            on_purpose.contains(&Operation::Replay).then(|| (message.from, message.kind, message.fields.to_vec())),
        );
        let by_accident = can(&network.links)
            .into_iter()
            .map(|operation| (operation, State { faults: state.faults + 1, ..state.clone() }));
        let done = by_accident.chain(
            on_purpose.into_iter().map(|operation| (operation, State { spent: state.spent + 1, ..state.clone() })),
        );
        let mut all = vec![self.delivered(state.clone(), message.clone())];
        for (operation, mut next) in done.filter(|(_, next)| next.faults <= network.faults && next.spent <= self.budget)
        {
            match operation {
                Operation::Drop => all.push(next),
                Operation::Duplicate => {
                    all.push(self.delivered(self.delivered(next, message.clone()), message.clone()))
                }
                Operation::Delay => {
                    next.held.push(message.clone());
                    all.push(next);
                }
                Operation::Tamper => {
                    let others = self.program.schema()[message.kind]
                        .fields
                        .iter()
                        .flat_map(|field| values(&field.ty))
                        .filter(|value| *value != message.fields[0]);
                    all.extend(others.map(|value| {
                        self.delivered(next.clone(), Message::new(message.kind, message.from, message.to, [value]))
                    }));
                }
                _ => {}
            }
        }
        all
    }

    fn delivered(&self, mut state: State, message: Message) -> State {
        if !self.program.system.behaviour(message.to).has_ended(&state.agents[message.to.index()]) {
            state.mail[message.to.index()].push(message);
        }
        state
    }
}
