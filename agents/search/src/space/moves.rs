//! What can happen next.

use defeater_capture::{AgentId, KindId, Operation};
use defeater_runtime::{Behaviour, nanoseconds};

use super::reaction::Prompt;
use super::tables::{Local, Purpose};
use super::{Reach, Snapshot, Space};

/// The beginning of a move. Its remaining choices are made as it goes.
#[derive(Clone, Copy)]
pub enum Opening {
    /// An agent makes the decision that it must, or that a lie calls for, with this reaction.
    Own(AgentId, u32),
    News(AgentId),
    /// The timer at this position runs out.
    Timer(AgentId, u32, usize),
    /// The letter at this position is taken.
    Letter(AgentId, u32, usize),
    /// So many nanoseconds pass.
    Wait(u64),
    /// The letter at this position among those held back goes on.
    Release(usize),
    /// This power replays this post.
    Replay(u16, u32),
    Forge(u16, KindId, AgentId, AgentId),
    /// The environment brings its event at this position.
    Occur(usize),
}

impl Space<'_> {
    pub(super) fn list_openings(&mut self, at: &Snapshot, spent: u32, openings: &mut Vec<Opening>) {
        openings.clear();
        // Once nothing more can happen, time still passes for the predicates that look at it.
        let last_ns =
            self.watched.instants_ns.last().map_or(0, |last_ns| last_ns.saturating_sub(at.clock_ns + at.passed_ns));
        let last_wait = (last_ns > 0).then_some(Opening::Wait(last_ns));
        if self.tables.surroundings[at.surroundings as usize].is_aborted {
            return openings.extend(last_wait);
        }
        self.list_steps(at, openings);
        if openings.is_empty() {
            let lefts =
                at.timers.iter().map(|timer| timer.left_ns).chain(at.underway.iter().map(|(left_ns, _)| *left_ns));
            let soonest_ns = lefts.min();
            openings.extend(soonest_ns.into_iter().chain(self.hold_ns(at, soonest_ns)).map(Opening::Wait));
            let (events, past) =
                (&self.system.environment, &self.tables.surroundings[at.surroundings as usize].occurred);
            let is_next = |&event: &usize| {
                !past.contains(event) && (event == 0 || events[event - 1] != events[event] || past.contains(event - 1))
            };
            openings.extend((0..events.len()).filter(is_next).map(Opening::Occur));
        }
        let is_first_of_its_kind = |&held: &usize| {
            held == 0
                || (at.held[held].post, at.held[held].life_ns) != (at.held[held - 1].post, at.held[held - 1].life_ns)
        };
        openings.extend((0..at.held.len()).filter(is_first_of_its_kind).map(Opening::Release));
        openings.extend(last_wait.filter(|_| openings.is_empty()));
        for (power, number) in self.powers.iter().zip(0..).filter(|(_, number)| self.affords(*number, at.faults, spent))
        {
            match power.operation {
                Operation::Replay => {
                    let on_its_link =
                        at.recorded.iter().filter(|&&post| self.tables.posts[post as usize].powers.contains(&number));
                    openings.extend(on_its_link.map(|&post| Opening::Replay(number, post)));
                }
                Operation::Forge => openings.extend(
                    power
                        .forgeries(self.system)
                        .into_iter()
                        .map(|(kind, from, to)| Opening::Forge(number, kind, from, to)),
                ),
                _ => {}
            }
        }
        self.list_startles(at, spent, openings);
    }

    /// A message can also be held back until a time that a predicate names, or until just after, if that comes
    /// before the `soonest` timer. When nothing is left to wait for, it can outlast every `within`.
    fn hold_ns(&self, at: &Snapshot, soonest_ns: Option<u64>) -> Option<u64> {
        at.held.first()?;
        let now_ns = at.clock_ns + at.passed_ns;
        let named_ns = self.watched.instants_ns.iter().find(|&&named_ns| named_ns > now_ns).map(|it| it - now_ns);
        let withins = self.watched.properties.iter().filter_map(|property| property.within);
        let late_ns = withins.max().filter(|_| soonest_ns.is_none()).map(|within| nanoseconds(within) + 1);
        Some(named_ns.or(late_ns)?.next_multiple_of(self.tick_ns))
            .filter(|&hold_ns| soonest_ns.is_none_or(|soonest_ns| hold_ns < soonest_ns))
    }

    /// A lie is a change of its input, so an agent that waits on that input decides again.
    fn list_startles(&mut self, at: &Snapshot, spent: u32, openings: &mut Vec<Opening>) {
        let sensors = self.powers.iter().zip(0..).filter(|(_, number)| self.affords(*number, at.faults, spent));
        let open = sensors.filter_map(|(power, _)| match power.reach {
            Reach::Sensor(agents, input) => Some(agents.iter().map(move |agent| (agent, input))),
            Reach::Link(..) => None,
        });
        let hijacked = self.tables.surroundings[at.surroundings as usize].hijacked.iter().copied();
        let mut startled = Vec::new();
        for (agent, input) in open.flatten().chain(hijacked).filter(|&(agent, _)| self.is_free(at, agent)) {
            let offers = self.system.behaviour(agent).reconsiders(self.tables.state(at.locals[agent.index()]), input);
            startled.extend(offers.into_iter().map(|offer| (agent, offer)));
        }
        startled.sort_unstable();
        startled.dedup();
        for (agent, offer) in startled {
            let reaction = self.reaction(agent, at.locals[agent.index()], Prompt::Startle(offer));
            openings.extend(reaction.map(|reaction| Opening::Own(agent, reaction)));
        }
    }

    /// Whether an agent has neither a decision of its own to make nor news to take in.
    #[inline]
    fn is_free(&self, at: &Snapshot, agent: AgentId) -> bool {
        self.tables.local(at.locals[agent.index()]).pending.is_none()
            && !self.tables.surroundings[at.surroundings as usize].world.has_news(agent)
    }

    /// An agent makes its own decisions first, and then takes in its news, before it looks at its timers and messages.
    fn list_steps(&mut self, at: &Snapshot, openings: &mut Vec<Opening>) {
        for (agent, &local) in (0..).map(AgentId).zip(&at.locals) {
            match self.tables.local(local) {
                _ if self.is_free(at, agent) => {}
                &Local { pending: Some(offer), .. } => openings.extend(
                    self.reaction(agent, local, Prompt::Decision(offer)).map(|reaction| Opening::Own(agent, reaction)),
                ),
                state => openings.extend((!state.has_ended).then_some(Opening::News(agent))),
            }
        }
        let mut served = None;
        for (position, letter) in at.letters.iter().enumerate() {
            let (agent, link) = (letter.holder, Some((letter.holder, letter.from)));
            if served != link
                && self.is_free(at, agent)
                && let Some(reaction) = self.reaction(agent, at.locals[agent.index()], Prompt::Post(letter.post))
            {
                openings.push(Opening::Letter(agent, reaction, position));
                served = link;
            }
        }
        for (position, timer) in at.timers.iter().enumerate().filter(|(_, timer)| timer.left_ns == 0) {
            if let Purpose::Decision(agent, offer) = self.tables.purposes[timer.purpose as usize]
                && self.is_free(at, agent)
            {
                let reaction = self.reaction(agent, at.locals[agent.index()], Prompt::Decision(offer));
                openings.extend(reaction.map(|reaction| Opening::Timer(agent, reaction, position)));
            }
        }
    }
}
