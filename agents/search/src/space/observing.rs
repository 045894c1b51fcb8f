//! What a state is to those who watch it.

use defeater_behaviours::expr::{Expr, Truth};
use defeater_capture::{AgentId, KindId, StateId};
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::{Snapshot, Space};
use crate::property::Votes;
use crate::verify::Views;

impl Space<'_> {
    /// Gives `see` each observation of a state: the time since the last, and what any predicate comes to.
    #[inline]
    fn glance(&self, at: &Snapshot, mut see: impl FnMut(u64, &dyn Fn(&Expr) -> Truth)) {
        let mut votes = SmallVec::<[Votes; 4]>::from_elem([0; 4], self.watched.polls.len());
        for (number, (poll, votes)) in self.watched.polls.iter().zip(&mut votes).enumerate() {
            let members = &at.locals[poll.family.first as usize..][..poll.family.count as usize];
            members.iter().for_each(|&local| votes[self.tables.local(local).ballots[number] as usize] += 1);
        }
        let state_of = |agent: AgentId| Some(self.tables.state(*at.locals.get(agent.index())?));
        for glance in self.watched.glances(at.clock_ns, at.passed_ns, &self.tables.happenings[at.happened as usize]) {
            see(glance.passed_ns, &|predicate| self.watched.truth(predicate, &votes, glance, state_of));
        }
    }

    /// Shows a state to its monitors, once. They leave what they have to say in its `rulings`.
    pub fn observe(&self, snapshot: &mut Snapshot) {
        let (mut monitors, mut rulings) =
            (std::mem::take(&mut snapshot.monitors), std::mem::take(&mut snapshot.rulings));
        let mut is_alarmed = snapshot.is_alarmed;
        rulings.clear();
        self.glance(snapshot, |passed_ns, truth| {
            is_alarmed = is_alarmed || self.watched.alarm.as_ref().is_some_and(|alarm| truth(alarm) == Truth::True);
            for (at, (monitor, property)) in monitors.iter_mut().zip(&self.watched.properties).enumerate() {
                monitor.wait(property, passed_ns);
                rulings.extend(monitor.observe(property, truth).map(|ruling| (at, ruling)));
            }
        });
        (snapshot.monitors, snapshot.rulings, snapshot.is_alarmed) = (monitors, rulings, is_alarmed);
    }

    /// What the predicates of the viewed properties come to.
    pub fn views(&self, snapshot: &Snapshot) -> Views {
        let (viewed, mut views) = (&self.watched.properties[self.monitored..], Views::new());
        if !viewed.is_empty() {
            self.glance(snapshot, |passed_ns, truth| {
                views.push((passed_ns, viewed.iter().flat_map(|it| it.predicates()).map(truth).collect()))
            });
        }
        views
    }

    /// The agents that are where they may not rest, each with that state. After a failure has ended the run there are none.
    pub fn busy_agents<'s>(&'s self, at: &'s Snapshot) -> impl Iterator<Item = (AgentId, StateId)> + 's {
        let agents = (0..)
            .map(AgentId)
            .zip(&at.locals)
            .filter(|_| !self.tables.surroundings[at.surroundings as usize].is_aborted);
        agents.filter_map(|(agent, &local)| {
            Some((agent, self.system.behaviour(agent).busy_leaf(self.tables.state(local))?))
        })
    }

    /// For each outline, the states that some step has entered.
    pub fn states_entered(&self) -> &[FixedBitSet] {
        &self.tables.entered
    }

    /// The receiver and the kind of each message that has been sent to an agent.
    pub fn messages_sent(&self) -> impl Iterator<Item = (AgentId, KindId)> {
        let all = self.tables.posts.keys().map(|post| (post.message.to, post.message.kind));
        all.filter(|(to, _)| to.index() < self.system.schema.agents())
    }
}
