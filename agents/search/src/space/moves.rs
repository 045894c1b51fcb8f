//! What can happen next.

use defeater_capture::{AgentId, KindId, Operation};

use super::reaction::Prompt;
use super::tables::Alarm;
use super::{Snapshot, Space};

/// The beginning of a move. Its remaining choices are made as it goes.
#[derive(Clone, Copy)]
pub enum Opening {
    /// An agent makes the decision that it must, with this reaction.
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
}

impl Space<'_> {
    pub(super) fn list_openings(&mut self, at: &Snapshot, spent: u32, openings: &mut Vec<Opening>) {
        openings.clear();
        if self.tables.surroundings[at.surroundings as usize].is_aborted {
            return;
        }
        self.list_steps(at, openings);
        if openings.is_empty() {
            let lefts =
                at.timers.iter().map(|timer| timer.left_ns).chain(at.underway.iter().map(|(left_ns, _)| *left_ns));
            openings.extend(lefts.min().map(Opening::Wait));
        }
        let is_first_of_its_kind = |&held: &usize| {
            held == 0
                || (at.held[held].post, at.held[held].life_ns) != (at.held[held - 1].post, at.held[held - 1].life_ns)
        };
        openings.extend((0..at.held.len()).filter(is_first_of_its_kind).map(Opening::Release));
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
    }

    /// An agent makes its own decisions first, and then takes in its news, before it looks at its timers and messages.
    fn list_steps(&mut self, at: &Snapshot, openings: &mut Vec<Opening>) {
        let is_free = |space: &Self, agent: AgentId| {
            space.tables.local(at.locals[agent.index()]).pending.is_none()
                && !space.tables.surroundings[at.surroundings as usize].world.has_news(agent)
        };
        for (agent, &local) in (0..).map(AgentId).zip(&at.locals) {
            match self.tables.local(local) {
                _ if is_free(self, agent) => {}
                &super::tables::Local { pending: Some(offer), .. } => openings.extend(
                    self.reaction(agent, local, Prompt::Decision(offer)).map(|reaction| Opening::Own(agent, reaction)),
                ),
                state => openings.extend((!state.has_ended).then_some(Opening::News(agent))),
            }
        }
        let mut served = None;
        for (position, letter) in at.letters.iter().enumerate() {
            let (agent, link) = (letter.holder, Some((letter.holder, letter.from)));
            if served != link
                && is_free(self, agent)
                && let Some(reaction) = self.reaction(agent, at.locals[agent.index()], Prompt::Post(letter.post))
            {
                openings.push(Opening::Letter(agent, reaction, position));
                served = link;
            }
        }
        for (position, timer) in at.timers.iter().enumerate().filter(|(_, timer)| timer.left_ns == 0) {
            if let Alarm::Decision(agent, offer) = self.tables.alarms[timer.alarm as usize]
                && is_free(self, agent)
            {
                let reaction = self.reaction(agent, at.locals[agent.index()], Prompt::Decision(offer));
                openings.extend(reaction.map(|reaction| Opening::Timer(agent, reaction, position)));
            }
        }
    }
}
