//! What a container passes to those in other processes, and what it does with what they pass to it.
//!
//! The last container of such a run is its hub. That has no agents, and keeps all that there is only one of:
//! the directory, the network, the intruder, the environment and the gate.

use std::collections::VecDeque;

use defeater_capture::{AgentId, Ending, KindId, Message, Undelivered};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Container;
use super::turns::CROWDED;
use crate::post::Letter;
use crate::{Behaviour, Effect, Medium, Move, Passage};

/// One thing that a container passes to another.
#[derive(Serialize, Deserialize)]
pub enum Parcel {
    /// For a mailbox there.
    Letter(Letter),
    /// For the hub to meddle with and pass on.
    Passage(Passage, Letter),
    /// An effect of this agent on another, or on the directory.
    Effect(AgentId, Effect),
    /// An effect has been carried out.
    Done,
    /// This agent is done with one of the directory's answers about this service.
    Read(KindId, AgentId),
    /// The next move of a plot.
    Move(Box<Move>),
    /// This container has been given up.
    Loss(usize),
    /// No agent is to take another turn.
    Halt,
}

pub struct Border<B: Behaviour> {
    pub hub: usize,
    /// Whether every message from one agent to another goes through the hub.
    pub is_relayed: bool,
    /// For each container.
    pub lost: Vec<bool>,
    /// For each, whether it is too far behind to be sent more.
    pub is_full: Vec<bool>,
    /// The residents that wait for one of those.
    pub aside: Vec<u32>,
    /// Each parcel with the container that it is for.
    pub outbox: VecDeque<(usize, Parcel)>,
    /// For each outline, whether the monitors look into its agents.
    watched: Vec<bool>,
    /// The state that each step of a watched agent has left.
    pub portraits: Vec<B::State>,
    /// At the hub: how many of the directory's answers are on their way, or wait.
    pub unread: FxHashMap<(KindId, AgentId), usize>,
    /// At the hub: whether a timer runs anywhere else.
    pub others_wait: bool,
}

impl<B: Behaviour> Border<B> {
    pub fn new(hub: usize, is_relayed: bool, watched: Vec<bool>) -> Self {
        let ((aside, outbox, portraits, unread), [lost, is_full]) =
            (Default::default(), [(); 2].map(|()| vec![false; hub + 1]));
        Self { hub, is_relayed, lost, is_full, aside, outbox, watched, portraits, unread, others_wait: false }
    }

    #[inline]
    pub fn portray(&mut self, outline: usize, state: &B::State) {
        if self.watched[outline] {
            self.portraits.push(state.clone());
        }
    }
}

impl<B: Behaviour> Container<B> {
    pub fn border(&mut self) -> &mut Border<B> {
        self.border.as_mut().expect("only a container of a cluster comes here")
    }

    /// The container of an agent that lives in another process.
    #[inline]
    pub(super) fn abroad(&self, agent: AgentId) -> Option<usize> {
        self.border
            .as_ref()
            .and(self.placement.try_home(agent))
            .map(|(home, _)| home)
            .filter(|&home| home != self.number)
    }

    /// The hub, if there is one and this is not it.
    pub(super) fn hub(&self) -> Option<usize> {
        self.border.as_ref().map(|border| border.hub).filter(|&hub| hub != self.number)
    }

    pub fn pass(&mut self, to: usize, parcel: Parcel) {
        if self.border().lost[to] { self.take_back(parcel) } else { self.border().outbox.push_back((to, parcel)) }
    }

    pub(super) fn pass_letter(&mut self, to: usize, letter: Letter) {
        if letter.message.from == AgentId::DIRECTORY {
            *self.border().unread.entry((letter.message.kind, letter.holder)).or_default() += 1;
        }
        self.pass(to, Parcel::Letter(letter));
    }

    pub(super) fn tell_the_hub_of_reading(&mut self, message: &Message) {
        if let Some(hub) = self.hub().filter(|_| message.from == AgentId::DIRECTORY) {
            self.pass(hub, Parcel::Read(message.kind, message.to));
        }
    }

    /// Carries out an effect of a resident wherever it belongs.
    pub(super) fn pass_or_carry_out(&mut self, me: AgentId, effect: Effect) {
        let home = match effect {
            Effect::Start(agent) | Effect::Stop(agent) | Effect::Escalate(Some(agent)) => self.abroad(agent),
            Effect::Directory(_) => self.hub(),
            Effect::Died if self.system.has_services() => {
                self.hub().into_iter().for_each(|hub| self.pass(hub, Parcel::Effect(me, Effect::Died)));
                None
            }
            _ => None,
        };
        match home {
            Some(home) => self.pass(home, Parcel::Effect(me, effect)),
            None => self.carry_out(me, &effect),
        }
    }

    /// Whether a parcel is of a sort that comes here, and every id in it points at something, in a run with so many nodes.
    #[inline]
    pub fn can_unpack(&self, parcel: &Parcel, nodes: usize) -> bool {
        let schema = &self.system.schema;
        let is_agent = |agent: &AgentId| agent.index() < schema.agents();
        let is_kind = |kind: &KindId| kind.index() < schema.kinds.len();
        match parcel {
            Parcel::Passage(..) | Parcel::Move(_) if self.rig.is_none() => false,
            Parcel::Letter(letter) | Parcel::Passage(_, letter) => letter.message.fits(schema),
            Parcel::Effect(agent, Effect::Directory(request)) => is_agent(agent) && is_kind(&request.service),
            Parcel::Effect(agent, _) => is_agent(agent),
            Parcel::Read(service, agent) => is_kind(service) && is_agent(agent),
            Parcel::Loss(node) => *node < nodes,
            Parcel::Done | Parcel::Move(_) | Parcel::Halt => true,
        }
    }

    /// Takes in a parcel that is about agents.
    #[inline]
    pub fn unpack(&mut self, parcel: Parcel) {
        match parcel {
            Parcel::Letter(mut letter) => {
                // The hub cannot know whether an agent that a link goes through still runs.
                if letter.holder != letter.message.to && !self.is_running(letter.holder) {
                    letter.holder = letter.message.to;
                }
                _ = self.deliver(None, letter);
            }
            Parcel::Passage(passage, letter) => self.meddle(None, passage, letter),
            Parcel::Effect(agent, effect) => self.carry_out(agent, &effect),
            Parcel::Read(service, agent) => {
                self.border().unread.entry((service, agent)).and_modify(|unread| *unread = unread.saturating_sub(1));
                self.notify(service, agent);
            }
            Parcel::Move(made) if !self.make(&made) => self.abort(Ending::CutOff),
            Parcel::Move(_) | Parcel::Done | Parcel::Loss(_) | Parcel::Halt => {}
        }
    }

    /// Takes another container to be gone. `untaken` are the parcels for it that it is not known to have had.
    pub fn lose(&mut self, other: usize, untaken: Vec<Parcel>) {
        self.border().lost[other] = true;
        let outbox = std::mem::take(&mut self.border().outbox);
        untaken.into_iter().for_each(|parcel| self.take_back(parcel));
        let notices = std::mem::take(&mut self.border().outbox);
        outbox.into_iter().chain(notices).for_each(|(to, parcel)| self.pass(to, parcel));
    }

    /// At the hub: does for each agent of a container that is gone what its own failure would have.
    pub fn mourn(&mut self, other: usize) {
        for agent in self.placement.clone().residents(other) {
            self.carry_out(agent, &Effect::Died);
            if let Some(supervisor) = self.system.behaviour(agent).escalates_to() {
                self.pass_or_carry_out(agent, Effect::Escalate(supervisor));
            }
        }
    }

    fn take_back(&mut self, parcel: Parcel) {
        match parcel {
            Parcel::Letter(letter) | Parcel::Passage(_, letter) => self.give_up(letter, Undelivered::Lost),
            Parcel::Effect(_, Effect::Escalate(_)) => self.abort(Ending::Escalated),
            Parcel::Move(_) => self.abort(Ending::CutOff),
            _ => {}
        }
    }

    /// How many letters wait on the lane that those from elsewhere last crowded, while its receiver is at work.
    pub fn crowd(&self) -> Option<usize> {
        let lane = self.crowded.filter(|lane| self.slot(lane.to).is_some_and(|slot| self.residents[slot].in_line))?;
        Some(self.waiting(lane)).filter(|&waiting| waiting >= CROWDED)
    }

    /// Learns whether another container is too far behind. Once it is not, the residents that stood aside try again.
    pub fn note_backlog(&mut self, other: usize, is_full: bool) {
        if std::mem::replace(&mut self.border().is_full[other], is_full) && !is_full {
            let aside = std::mem::take(&mut self.border().aside);
            self.line.extend(aside);
        }
    }

    /// Whether a timer runs, here or in another process.
    pub(super) fn has_timers(&self) -> bool {
        self.timers.next_ns().is_some() || self.border.as_ref().is_some_and(|border| border.others_wait)
    }

    /// Whether some resident may be able to move.
    pub fn is_busy(&self) -> bool {
        !self.line.is_empty()
    }

    /// At the hub: does what is due whatever the others do, and says whether that was anything.
    pub fn act_on_its_own(&mut self) -> bool {
        let passed = self.border().outbox.len();
        if self.rig.is_some() {
            self.do_what_is_due();
        }
        self.border().outbox.len() > passed
    }

    /// At the hub: learns how many steps the run has had. Those that a move set off are moves of its plot too.
    pub fn count_steps(&mut self, steps: u64) {
        let taken = steps.saturating_sub(std::mem::replace(&mut self.tally.steps, steps));
        if self.is_gated() {
            self.rig().made += taken.saturating_sub(1) as usize;
        }
    }

    /// Behind the hub's gate: makes all due that is by then.
    pub fn catch_up(&mut self, now_ns: u64) {
        while let Some(instant_ns) = self.timers.next_ns().filter(|&instant_ns| instant_ns < now_ns) {
            self.recorder.advance(instant_ns);
            self.reach(instant_ns);
        }
        self.recorder.advance(now_ns);
        self.reach(now_ns);
    }
}
