//! Follows a system's properties through one run, at a cost for each step that does not grow with its families.

use std::sync::Arc;
use std::time::Duration;

use defeater_behaviours::expr::{Expr, Operator, Place, Quantifier, Truth};
use defeater_behaviours::{CheckedProperty, Machine, MachineState, Program};
use defeater_capture::{AgentId, Ending, KindId, Members, Observation, Value};
use defeater_runtime::{Moment, System, Watch, nanoseconds};

use super::{Monitor, Sign, read, roles, subject};

/// A system's properties and its alarm, ready to be watched in any number of runs.
pub struct Properties {
    system: Arc<System<Machine>>,
    /// With [`Poll`]s in place of the quantifiers that can be.
    pub(crate) properties: Vec<CheckedProperty>,
    pub(crate) alarm: Option<Expr>,
    pub(crate) polls: Vec<Poll>,
    /// For each outline, the properties that a step of its agents can affect.
    concerned: Vec<Vec<usize>>,
    /// For each property, the first agent that it names.
    first_named: Vec<AgentId>,
}

/// An `any`, `all` or `count` whose condition looks only into the member that it is at.
#[derive(PartialEq)]
pub struct Poll {
    quantifier: Quantifier,
    pub family: Members,
    condition: Expr,
}

/// How many members make a poll's condition come to each [`Truth`].
pub type Votes = [u32; 4];

impl Poll {
    /// Predicates read no message, so its fields are free to stand for the polls.
    fn place(number: usize) -> Place {
        Place::Field(KindId(0), number)
    }

    pub fn ask(&self, system: &System<Machine>, member: AgentId, state: Option<&MachineState>) -> Truth {
        self.condition
            .truth(&|place| if let Place::Member(_) = place { member.into() } else { read(system, |_| state, place) })
    }

    pub fn result(&self, votes: Votes) -> Value {
        let [yes, no] = [Truth::True, Truth::False].map(|truth| votes[truth as usize]);
        match self.quantifier {
            Quantifier::Any if yes > 0 => true.into(),
            Quantifier::All if no > 0 => false.into(),
            _ if yes + no < self.family.count => Value::Unknown,
            Quantifier::Count => yes.into(),
            quantifier => (quantifier == Quantifier::All).into(),
        }
    }
}

impl Properties {
    /// Those of a program, or `None` if it has nothing to watch.
    pub fn of(program: &Program) -> Option<Arc<Self>> {
        let all = Self::new(program, program.properties.iter(), program.intruder.alarm.as_ref());
        (!all.properties.is_empty() || all.alarm.is_some()).then(|| Arc::new(all))
    }

    pub(crate) fn new<'a>(
        program: &Program,
        chosen: impl Iterator<Item = &'a CheckedProperty>,
        alarm: Option<&Expr>,
    ) -> Self {
        let (system, mut polls) = (program.system.clone(), Vec::new());
        let (mut concerned, mut first_named, mut properties) =
            (vec![Vec::new(); system.behaviours.len()], Vec::new(), Vec::new());
        for (at, property) in chosen.enumerate() {
            let subjects = || property.predicates().flat_map(Expr::parts).filter_map(|part| subject(&system, part));
            let everyone = property.within.map(|_| Members { first: 0, count: system.schema.agents() as u32 });
            for role in subjects().chain(everyone).flat_map(|agents| roles(&system, agents)) {
                if concerned[role].last() != Some(&at) {
                    concerned[role].push(at);
                }
            }
            first_named.push(AgentId(subjects().next().map_or(0, |agents| agents.first)));
            properties.push(property.map(|predicate| with_polls(predicate, &mut polls)));
        }
        let alarm = alarm.map(|alarm| with_polls(alarm, &mut polls));
        Self { system, properties, alarm, polls, concerned, first_named }
    }

    /// Monitors for one run.
    pub fn watch(self: &Arc<Self>) -> Box<Monitors> {
        let (monitors, ballots, votes) = Default::default();
        Box::new(Monitors { all: self.clone(), monitors, ballots, votes, now_ns: 0, is_alarmed: false, last: None })
    }

    /// What a predicate comes to, given the votes in each poll.
    #[inline]
    pub(crate) fn truth<'a>(
        &self,
        predicate: &Expr,
        votes: &[Votes],
        state_of: impl Fn(AgentId) -> Option<&'a MachineState>,
    ) -> Truth {
        predicate.truth(&|place| match place {
            Place::Field(_, poll) => self.polls[poll].result(votes[poll]),
            other => read(&self.system, &state_of, other),
        })
    }
}

fn with_polls(predicate: &Expr, polls: &mut Vec<Poll>) -> Expr {
    let Expr::Apply(operator, operands) = predicate else { return predicate.clone() };
    let Operator::Quantify(quantifier, family) = *operator else {
        return Expr::Apply(operator.clone(), operands.iter().map(|operand| with_polls(operand, polls)).collect());
    };
    let is_local = |part: &Expr| match part {
        Expr::Apply(Operator::BeliefOf(_) | Operator::InState(_), agent) => {
            agent[0] == Expr::Read(Place::Member(family.first))
        }
        other => !matches!(other, Expr::Apply(Operator::Quantify(..), _)),
    };
    if !operands[0].parts().all(is_local) {
        return predicate.clone();
    }
    let poll = Poll { quantifier, family, condition: operands[0].clone() };
    let number = polls.iter().position(|known| *known == poll).unwrap_or(polls.len());
    polls.extend((number == polls.len()).then_some(poll));
    Expr::Read(Poll::place(number))
}

/// The monitors of one run. Each speaks once.
pub struct Monitors {
    all: Arc<Properties>,
    monitors: Vec<Option<Monitor>>,
    /// For each poll, how each member stands.
    ballots: Vec<Vec<Truth>>,
    votes: Vec<Votes>,
    now_ns: u64,
    is_alarmed: bool,
    last: Option<usize>,
}

impl Monitors {
    /// Has the run end as soon as the property at this position is violated or witnessed.
    pub fn ending_at(mut self: Box<Self>, property: usize) -> Box<Self> {
        self.last = Some(property);
        self
    }

    fn poll<'a>(&mut self, moment: Moment, state_of: &dyn Fn(AgentId) -> Option<&'a MachineState>) {
        if let Moment::Start = moment {
            self.monitors = vec![Some(Monitor::default()); self.all.properties.len()];
            self.ballots = self.all.polls.iter().map(|poll| vec![Truth::True; poll.family.count as usize]).collect();
            self.votes = self.all.polls.iter().map(|poll| [poll.family.count, 0, 0, 0]).collect();
        }
        for ((poll, ballots), votes) in self.all.polls.iter().zip(&mut self.ballots).zip(&mut self.votes) {
            let mut ask = |member: AgentId| {
                if let Some(at) = poll.family.position(member) {
                    let truth = poll.ask(&self.all.system, member, state_of(member));
                    votes[std::mem::replace(&mut ballots[at as usize], truth) as usize] -= 1;
                    votes[truth as usize] += 1;
                }
            };
            match moment {
                Moment::Start => poll.family.iter().for_each(ask),
                Moment::Step(moved) => moved.iter().for_each(|&agent| ask(agent)),
                Moment::End(_) => {}
            }
        }
    }
}

impl Watch<Machine> for Monitors {
    fn look<'a>(
        &mut self,
        moment: Moment,
        now: Duration,
        state_of: &dyn Fn(AgentId) -> Option<&'a MachineState>,
        seen: &mut Vec<(AgentId, Observation)>,
    ) -> bool {
        self.poll(moment, state_of);
        let Self { all, monitors, votes, now_ns, is_alarmed, last, .. } = self;
        let passed_ns = nanoseconds(now) - std::mem::replace(now_ns, nanoseconds(now));
        let truth = |predicate: &Expr| all.truth(predicate, votes, state_of);
        let actor = if let Moment::Step([actor, ..]) = moment { Some(*actor) } else { None };
        if !*is_alarmed && all.alarm.as_ref().is_some_and(|alarm| truth(alarm) == Truth::True) {
            *is_alarmed = true;
            seen.push((actor.unwrap_or(AgentId(0)), Observation::Alarm));
        }
        let mut goes_on = true;
        let mut consult = |at: usize| {
            let (Some(monitor), property) = (&mut monitors[at], &all.properties[at]) else { return };
            monitor.wait(property, passed_ns);
            let observation: fn(_) -> _ = match (monitor.observe(property, truth), moment) {
                (Some(Sign::Witnessed), _) => Observation::Witnessed,
                (Some(Sign::Violated), _) => Observation::Violated,
                // A run that ends by itself repeats its last state for ever.
                (None, Moment::End(Ending::Quiet | Ending::Escalated)) if monitor.is_owed(property) => {
                    Observation::Violated
                }
                (None, Moment::End(_)) if monitor.is_owed(property) => Observation::Open,
                (None, _) => return,
            };
            seen.push((actor.unwrap_or(all.first_named[at]), observation(property.name.as_str().into())));
            (monitors[at], goes_on) = (None, goes_on && *last != Some(at));
        };
        match moment {
            Moment::Step([only]) => {
                all.concerned[all.system.schema.outline_of(*only)].iter().for_each(|&at| consult(at))
            }
            _ => (0..all.properties.len()).for_each(consult),
        }
        goes_on
    }
}
