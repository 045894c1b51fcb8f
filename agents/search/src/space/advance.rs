//! Makes one move on a snapshot.

use std::rc::Rc;

use defeater_capture::{AgentId, Conversation, DecisionId, Meddler, Operation};
use defeater_runtime::{Behaviour, Effect, Happening, Medium, Move, Told};
use smallvec::SmallVec;

use super::moves::Opening;
use super::odometer::Odometer;
use super::reaction::{Context, NumberedEffect, Outcomes, Prompt, StepOutcome};
use super::snapshot::Letter;
use super::tables::Surroundings;
use super::{Duty, Edge, Inexact, Snapshot, Space, Tape, Trouble};

/// A step opens fewer conversations than this. Each is given a run of numbers that nothing else holds.
const CONVERSATIONS_PER_STEP: u64 = 1024;

/// One move as it is made. [`wire`](super::wire), [`clock`](super::clock) and [`medium`](super::medium) have the rest of it.
pub struct Advance<'s, 'a> {
    pub space: &'s mut Space<'a>,
    pub at: &'s mut Snapshot,
    pub odometer: &'s mut Odometer,
    pub tape: Option<&'s mut Tape>,
    /// The intruder's operations before this move.
    spent: u32,
    /// Whether a power has been used in this move, by anyone.
    has_spent: bool,
    pub edge: Edge,
    happenings: Vec<(AgentId, Happening)>,
    /// The surroundings, once this move has changed them.
    changed: Option<Box<Surroundings>>,
    /// The letter that is being given up, whose blanks go back to its sender with it.
    pub returning: Option<Letter>,
}

impl<'s, 'a> Advance<'s, 'a> {
    #[inline]
    pub fn new(
        space: &'s mut Space<'a>,
        at: &'s mut Snapshot,
        odometer: &'s mut Odometer,
        spent: u32,
        tape: Option<&'s mut Tape>,
    ) -> Self {
        Self {
            space,
            at,
            odometer,
            tape,
            spent,
            has_spent: false,
            edge: Edge::default(),
            happenings: Vec::new(),
            changed: None,
            returning: None,
        }
    }

    pub fn begin(mut self) {
        self.follow_script(0);
        for agent in self.space.system.schema.agent_ids() {
            let has_one_start = self.space.system.behaviour(agent).starts.len() <= 1;
            if has_one_start && self.space.tables.local(self.at.locals[agent.index()]).pending.is_some() {
                self.step_at_once(agent, DecisionId::START);
            }
        }
        self.finish();
    }

    #[inline]
    pub fn make(mut self, opening: &Opening) -> Edge {
        let last_ns = self.space.watched.instants_ns.last().copied().unwrap_or(0);
        (self.at.clock_ns, self.at.passed_ns, self.at.happened) =
            (last_ns.min(self.at.clock_ns + self.at.passed_ns), 0, 0);
        self.edge.duty = match *opening {
            Opening::Letter(agent, ..) | Opening::News(agent) | Opening::Own(agent, _) | Opening::Timer(agent, ..) => {
                Duty::Chore(agent)
            }
            Opening::Wait(_) => Duty::Wait,
            Opening::Release(_) => Duty::Release,
            Opening::Occur(event) => Duty::Occur(event),
            Opening::Replay(..) | Opening::Forge(..) => Duty::None,
        };
        match *opening {
            Opening::Own(agent, reaction) => self.step(agent, reaction, None, None),
            Opening::Timer(agent, reaction, position) => {
                self.at.timers.remove(position);
                self.step(agent, reaction, None, None);
            }
            Opening::Letter(agent, reaction, position) => self.take(agent, reaction, position),
            Opening::News(agent) => self.take_news(agent),
            Opening::Wait(time_ns) => self.wait(time_ns),
            Opening::Release(position) => self.release(position),
            Opening::Replay(power, post) => self.replay(power, post),
            Opening::Forge(power, kind, from, to) => self.forge(power, kind, from, to),
            Opening::Occur(event) => self.occur(event),
        }
        self.finish()
    }

    #[inline]
    fn finish(mut self) -> Edge {
        if let Some(changed) = self.changed.take() {
            self.at.surroundings = self.space.intern_surroundings(*changed);
        }
        if !self.happenings.is_empty() {
            self.at.happened = self.space.tables.happenings.insert_full(std::mem::take(&mut self.happenings)).0 as u32;
        }
        if self.has_spent {
            self.forget_what_cannot_be_replayed();
        }
        self.edge
    }

    #[inline]
    pub fn affords(&self, power: u16) -> bool {
        self.space.affords(power, self.at.faults, self.spent + self.edge.operations)
    }

    /// Uses a power, and says whose it is.
    pub fn spend(&mut self, power: u16) -> Meddler {
        let by = self.space.powers[usize::from(power)].by;
        *(if by == Meddler::Network { &mut self.at.faults } else { &mut self.edge.operations }) += 1;
        self.has_spent = true;
        self.tape.iter_mut().for_each(|tape| tape.powers.push(power));
        by
    }

    pub fn note_inexact(&mut self, inexact: Inexact) {
        self.space.inexact.insert(inexact);
        self.space.exact_below = self.space.exact_below.min(self.spent + self.edge.operations);
    }

    pub fn surroundings(&self) -> &Surroundings {
        self.changed.as_deref().unwrap_or(&self.space.tables.surroundings[self.at.surroundings as usize])
    }

    pub fn change(&mut self) -> &mut Surroundings {
        self.changed
            .get_or_insert_with(|| Box::new(self.space.tables.surroundings[self.at.surroundings as usize].clone()))
    }

    #[inline]
    fn take(&mut self, agent: AgentId, reaction: u32, position: usize) {
        let letter = self.at.letters.remove(position);
        let message = self.space.tables.message(letter.post);
        if message.reply_within_ns.is_some() && letter.life_ns == 0 {
            self.tape.iter_mut().for_each(|tape| tape.push(Move::Expire(agent, letter.from)));
            return self.give_up(letter);
        }
        let kind = message.kind;
        if letter.life_ns == self.space.tick_ns && self.space.system.network.has_jitter() {
            self.note_inexact(Inexact::Deadline(kind));
        }
        if letter.from == AgentId::DIRECTORY {
            self.notify(kind, agent);
        }
        self.step(agent, reaction, None, Some(letter));
    }

    fn take_news(&mut self, agent: AgentId) {
        let (system, local) = (self.space.system, self.at.locals[agent.index()]);
        let state = self.space.tables.state(local).clone();
        if let Some(news) = self.change().world.take_news(system, agent, &state) {
            let reaction =
                self.space.reaction(agent, local, Prompt::Decision(news.offer)).expect("a decision is always made");
            self.step(agent, reaction, Some(news.told).filter(|told| !told.is_empty()), None);
        }
    }

    #[inline]
    pub fn step(&mut self, agent: AgentId, reaction: u32, news: Option<Told>, taken: Option<Letter>) {
        let (outcomes, opened) = match &self.space.reactions.all[reaction as usize].plain {
            Some(plain) if self.space.forced.is_none() => (plain.clone(), 0),
            _ => self.outcomes(agent, reaction, news),
        };
        outcomes.sampled.iter().for_each(|sampled| self.note_inexact(sampled.clone()));
        let Some(outcome) = self.choose_among(&outcomes.all) else { return };
        self.at.locals[agent.index()] = outcome.local;
        self.edge.fired = self.edge.fired.or(outcome.fired.map(|default| (agent, default)));
        if let Duty::Chore(_) = self.edge.duty {
            let (offer, sender) = (outcome.turn.stimulus.offer, taken.map(|letter| letter.from));
            (self.edge.duty, self.edge.makes_use) =
                (Duty::Step { agent, offer, fired: outcome.fired, sender }, outcome.makes_use);
        }
        self.edge.trouble = self.edge.trouble.or(outcome.trouble.map(|trouble| (agent, trouble)));
        outcome.happenings.iter().for_each(|&what| self.happenings.push((agent, what)));
        for (fact, value) in &outcome.facts {
            self.change().world.settle(agent, *fact, value);
        }
        for &(power, input) in &outcome.powers {
            self.spend(power);
            if self.space.powers[usize::from(power)].operation == Operation::Hijack {
                let hijacked = &mut self.change().hijacked;
                hijacked.insert(hijacked.partition_point(|other| *other < (agent, input)), (agent, input));
            }
        }
        let mut serial = self.tape.as_mut().map_or(0, |tape| tape.turn(&self.space.tables, outcome, opened, taken));
        for effect in &outcome.effects {
            match *effect {
                NumberedEffect::Send(post) => {
                    self.send(self.letter(post, serial));
                    serial += 1;
                }
                NumberedEffect::Forward(post) => self.deliver(self.letter(post, 0)),
                NumberedEffect::Arm(purpose, after_ns) => self.set_timer(purpose, Some(after_ns)),
                NumberedEffect::Disarm(purpose) => self.set_timer(purpose, None),
                NumberedEffect::Other(position) => {
                    let effect = &outcome.others[position];
                    self.carry_out(agent, effect);
                    if matches!(effect, Effect::Escalate(_)) && !self.surroundings().is_aborted {
                        self.edge.trouble.take_if(|it| matches!(*it, (failed, Trouble::Failure(_)) if failed == agent));
                    }
                }
            }
        }
    }

    /// There is none only where the step needs a lie that the intruder cannot tell.
    #[inline]
    fn choose_among<'o>(&mut self, outcomes: &'o [StepOutcome]) -> Option<&'o StepOutcome> {
        if outcomes.last().is_some_and(|last| last.powers.is_empty()) {
            return outcomes.get(self.odometer.choose(outcomes.len()));
        }
        let is_affordable = |outcome: &&StepOutcome| {
            let spent = self.spent + self.edge.operations;
            outcome.powers.iter().zip(spent..).all(|(&(power, _), spent)| self.space.affords(power, 0, spent))
        };
        let affordable: Vec<_> = outcomes.iter().filter(is_affordable).collect();
        affordable.get(self.odometer.choose(affordable.len())).copied()
    }

    /// The outcomes of a reaction here, and the number of the first conversation that they open.
    fn outcomes(&mut self, agent: AgentId, reaction: u32, news: Option<Told>) -> (Rc<Outcomes>, u64) {
        let machine = self.space.system.behaviour(agent);
        let reads = machine.reads(self.space.reactions.all[reaction as usize].offer.decision);
        if reads.is_empty() && news.is_none() && !machine.converses() {
            return (self.space.outcomes(agent, reaction, None), 0);
        }
        let Surroundings { world, hijacked, .. } = self.surroundings();
        let settled =
            || reads.iter().filter_map(|&belief| Some((belief, world.value(agent, belief)?.clone()))).collect();
        let hijacked = reads.iter().copied().filter(|&input| hijacked.contains(&(agent, input))).collect();
        let opened = if machine.converses() { self.first_free_conversation(agent) } else { 0 };
        let context = Context { settled: news.unwrap_or_else(settled), hijacked, opened };
        (self.space.outcomes(agent, reaction, Some(context)), opened)
    }

    /// Numbers are used again once nothing holds them, or a system that talks for ever would never repeat itself.
    fn first_free_conversation(&self, agent: AgentId) -> u64 {
        let (tables, at) = (&self.space.tables, &*self.at);
        let letters = at.letters.iter().chain(&at.held).chain(at.underway.iter().map(|(_, letter)| letter));
        let posts = letters.map(|letter| letter.post).chain(at.recorded.iter().copied());
        let of_agents = at.locals.iter().flat_map(|&local| tables.local(local).conversations.iter().copied());
        let held = posts
            .filter_map(|post| tables.message(post).conversation)
            .chain(of_agents)
            .chain(self.surroundings().directory.conversations());
        let own = held.map(Conversation::parts).filter(|(opener, _)| *opener == agent);
        let taken: SmallVec<[u64; 16]> = own.map(|(_, earlier)| earlier / CONVERSATIONS_PER_STEP).collect();
        (0..).find(|run| !taken.contains(run)).expect("only so many are taken") * CONVERSATIONS_PER_STEP
    }
}
