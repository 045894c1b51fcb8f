//! Follows a system's properties through one run, at a cost for each step that does not grow with its families.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use defeater_behaviours::expr::{Expr, Operator, Place, Truth};
use defeater_behaviours::{CheckedProperty, Machine, MachineState, Program};
use defeater_capture::{AgentId, Decimal, Ending, Observation, Value};
use defeater_runtime::{Happening, Moment, System, Watch, nanoseconds};

use super::poll::{Poll, Votes, with_polls};
use super::{Monitor, Ruling, read, roles, subject};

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
    /// The properties that the passing of time can affect.
    timed: Vec<usize>,
    /// Each instant at which a comparison with `time` may turn, in order.
    pub(crate) instants_ns: Vec<u64>,
    /// All that any predicate asks whether an agent has just done. Sorted.
    pub(crate) happenings: Vec<Happening>,
}

/// One observation of a state.
#[derive(Clone, Copy)]
pub struct Glance<'a> {
    /// The time since the one before.
    pub passed_ns: u64,
    now_ns: u64,
    happenings: &'a [(AgentId, Happening)],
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
            for role in subjects().flat_map(|agents| roles(&system, agents)) {
                if concerned[role].last() != Some(&at) {
                    concerned[role].push(at);
                }
            }
            first_named.push(AgentId(subjects().next().map_or(0, |agents| agents.first)));
            properties.push(property.map(|predicate| with_polls(predicate, &mut polls)));
        }
        let alarm = alarm.map(|alarm| with_polls(alarm, &mut polls));
        let predicates = || properties.iter().flat_map(CheckedProperty::predicates).chain(&alarm);
        let instants: BTreeSet<u64> =
            predicates().flat_map(Expr::instants).flat_map(|at_ns| [at_ns, at_ns + 1]).collect();
        let parts = predicates().flat_map(Expr::parts);
        let happenings: BTreeSet<_> = parts
            .filter_map(|part| if let Expr::Apply(Operator::Did(what), _) = part { Some(*what) } else { None })
            .collect();
        let is_timed = |&at: &usize| {
            properties[at].within.is_some() || properties[at].predicates().flat_map(Expr::instants).next().is_some()
        };
        let (timed, instants_ns, happenings) =
            ((0..properties.len()).filter(is_timed).collect(), Vec::from_iter(instants), Vec::from_iter(happenings));
        Self { system, properties, alarm, polls, concerned, first_named, timed, instants_ns, happenings }
    }

    /// Whether it matters how much time passes.
    pub(crate) fn is_timed(&self) -> bool {
        !self.timed.is_empty() || !self.instants_ns.is_empty()
    }

    /// The observations of a state that was come to by letting time pass from `since_ns`, or by a step with these happenings.
    ///
    /// What happens is seen for an instant, and then the state without it. So no answer depends on what comes next.
    #[inline]
    pub(crate) fn glances<'a>(
        &'a self,
        since_ns: u64,
        passed_ns: u64,
        happenings: &'a [(AgentId, Happening)],
    ) -> impl Iterator<Item = Glance<'a>> {
        let (end_ns, mut last_ns) = (since_ns.saturating_add(passed_ns), since_ns);
        let on_the_way = self
            .instants_ns
            .iter()
            .copied()
            .filter(move |&at_ns| since_ns < at_ns && at_ns < end_ns)
            .map(|at_ns| (at_ns, &[][..]));
        let just_now = (!happenings.is_empty()).then_some((end_ns, happenings));
        on_the_way.chain(just_now).chain([(end_ns, &[][..])]).map(move |(now_ns, happenings)| Glance {
            passed_ns: now_ns - std::mem::replace(&mut last_ns, now_ns),
            now_ns,
            happenings,
        })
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
        glance: Glance,
        state_of: impl Fn(AgentId) -> Option<&'a MachineState>,
    ) -> Truth {
        let has_faulty_vote = Cell::new(false);
        let read = |place| match place {
            Place::Field(_, poll) => {
                has_faulty_vote.set(has_faulty_vote.get() || votes[poll][Truth::Faulty as usize] > 0);
                self.polls[poll].result(votes[poll])
            }
            Place::Did(agent, what) => glance.happenings.contains(&(agent, what)).into(),
            Place::Time => Value::Decimal(Decimal { billionths: glance.now_ns.try_into().unwrap_or(i64::MAX) }),
            other => read(&self.system, &state_of, other),
        };
        let truth = predicate.truth(&read);
        if !has_faulty_vote.get() {
            return truth;
        }
        // A result is a value, which cannot carry a fault. Only the evaluator knows whether the predicate needs that member.
        let whole = |place| if let Place::Field(_, poll) = place { Some(&self.polls[poll].whole) } else { None };
        predicate.substitute(&whole).truth(&read)
    }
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
    pub(crate) fn ending_at(mut self: Box<Self>, property: usize) -> Box<Self> {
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
                Moment::Step(moved, _) => moved.iter().for_each(|&agent| ask(agent)),
                Moment::Later | Moment::End(_) => {}
            }
        }
    }
}

impl Watch<Machine> for Monitors {
    fn looks_into(&self, outline: usize) -> bool {
        let Properties { system, concerned, alarm, polls, .. } = &*self.all;
        let parts = alarm.iter().flat_map(Expr::parts).chain(polls.iter().flat_map(|poll| poll.whole.parts()));
        let mut subjects = parts.filter_map(|part| subject(system, part));
        !concerned[outline].is_empty() || subjects.any(|agents| roles(system, agents).contains(&outline))
    }

    fn next_instant_ns(&self) -> Option<u64> {
        let patience = |&at: &usize| self.monitors[at]?.patience_ns(&self.all.properties[at]);
        let late = self.all.timed.iter().filter_map(patience).map(|left_ns| self.now_ns.saturating_add(left_ns + 1));
        late.chain(self.all.instants_ns.iter().copied().find(|&at_ns| at_ns > self.now_ns)).min()
    }

    fn look<'a>(
        &mut self,
        moment: Moment,
        now: Duration,
        state_of: &dyn Fn(AgentId) -> Option<&'a MachineState>,
        seen: &mut Vec<(AgentId, Observation)>,
    ) -> bool {
        self.poll(moment, state_of);
        let Self { all, monitors, votes, now_ns, is_alarmed, last, .. } = self;
        // A run that ends by itself repeats its last state for ever.
        let lasts = matches!(moment, Moment::End(Ending::Quiet | Ending::Escalated));
        let since_ns = std::mem::replace(
            now_ns,
            nanoseconds(now).max(all.instants_ns.last().copied().filter(|_| lasts).unwrap_or(0)),
        );
        let (actor, happenings) = match moment {
            Moment::Step([actor, ..], happenings) => {
                (Some(*actor), if all.happenings.is_empty() { &[] } else { happenings })
            }
            _ => (None, &[][..]),
        };
        let glances = || all.glances(since_ns, *now_ns - since_ns, happenings);
        let truth = |glance, predicate: &Expr| all.truth(predicate, votes, glance, state_of);
        if !*is_alarmed && all.alarm.as_ref().is_some_and(|alarm| glances().any(|it| truth(it, alarm) == Truth::True)) {
            *is_alarmed = true;
            seen.push((actor.unwrap_or(AgentId(0)), Observation::Alarm));
        }
        let mut goes_on = true;
        let mut consult = |at: usize| {
            let (Some(monitor), property) = (&mut monitors[at], &all.properties[at]) else { return };
            let ruling = glances().find_map(|glance| {
                monitor.wait(property, glance.passed_ns);
                monitor.observe(property, |predicate| truth(glance, predicate))
            });
            let observation: fn(_) -> _ = match (ruling, moment) {
                (Some(Ruling::Witnessed), _) => Observation::Witnessed,
                (Some(Ruling::Violated), _) => Observation::Violated,
                (None, Moment::End(_)) if monitor.is_owed(property) && lasts => Observation::Violated,
                (None, Moment::End(_)) if monitor.is_owed(property) => Observation::Open,
                (None, _) => return,
            };
            seen.push((actor.unwrap_or(all.first_named[at]), observation(property.name.as_str().into())));
            (monitors[at], goes_on) = (None, goes_on && *last != Some(at));
        };
        match moment {
            Moment::Step([only], _) => {
                all.concerned[all.system.schema.outline_of(*only)].iter().for_each(|&at| consult(at))
            }
            Moment::Later => all.timed.iter().for_each(|&at| consult(at)),
            _ => (0..all.properties.len()).for_each(consult),
        }
        goes_on
    }
}
