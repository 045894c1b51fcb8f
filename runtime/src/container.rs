//! A group of agents with their mailboxes and timers. It has no clock and no thread: the live driver
//! and the simulation differ only in when they call it.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use defeater_capture::{
    AgentId, BeliefKind, DecisionId, DefaultId, Ending, EventKind, KindId, MessageId, Recorder, StateId, Trigger,
    Undelivered,
};

use crate::agent::Agent;
use crate::choices::Choices;
use crate::placement::Placement;
use crate::post::{Lane, Letter, Mailbox, Post};
use crate::timers::{Armed, Timers, nanoseconds};
use crate::{AgentOutcome, Behaviour, Effect, Outcome, Output, Stimulus, System, Tally, Told};

/// From this many waiting messages on, a lane slows its sender.
const CROWDED: usize = 1024;
/// A slowed sender gives up at most this many turns in a row, so that a ring of them still moves.
const PATIENCE: u16 = 1024;

struct Resident<B: Behaviour> {
    agent: Agent<B>,
    mailbox: Mailbox,
    armed: Armed,
    steps: u64,
    in_line: bool,
    /// The crowded lane that it last sent on, and how many more turns it will give up for it.
    slowed: Option<(Lane, u16)>,
}

/// What came of asking a container for a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Stepped,
    /// No agent can move until a timer comes due.
    Idle,
    Ended(Ending),
}

pub struct Container<B: Behaviour> {
    system: Arc<System<B>>,
    placement: Arc<Placement>,
    residents: Vec<Resident<B>>,
    /// The residents that may be able to move. Whether one can is checked when its turn comes.
    line: VecDeque<usize>,
    post: Post,
    timers: Timers,
    step_limit: u64,
    output: Output,
    /// The decisions that the resident at the front can make, each with its number of ways.
    ready: Vec<(DecisionId, usize)>,
    pub choices: Choices,
    pub recorder: Recorder,
    pub tally: Tally,
}

impl<B: Behaviour> Container<B> {
    pub fn new(
        system: Arc<System<B>>,
        placement: Arc<Placement>,
        number: usize,
        choices: Choices,
        recorder: Recorder,
        step_limit: Option<u64>,
    ) -> Self {
        let resident = |&id| Resident {
            agent: Agent::new(&system, id),
            mailbox: Mailbox::default(),
            armed: Armed::default(),
            steps: 0,
            in_line: true,
            slowed: None,
        };
        let residents: Vec<_> = placement.residents(number).iter().map(resident).collect();
        Self {
            line: (0..residents.len()).collect(),
            residents,
            system,
            placement,
            post: Post::default(),
            timers: Timers::default(),
            step_limit: step_limit.unwrap_or(u64::MAX),
            output: Output::default(),
            ready: Vec::new(),
            choices,
            recorder,
            tally: Tally::default(),
        }
    }

    /// Lets one agent make one decision, at the recorder's time.
    #[inline]
    pub fn step(&mut self) -> Progress {
        if self.recorder.refused() {
            return Progress::Ended(Ending::Interrupted);
        }
        while !self.line.is_empty() {
            let next = self.choices.order(self.line.len(), || 0);
            let slot = self.line.swap_remove_front(next).expect("the choice is in range");
            if self.gives_way(slot) {
                self.line.push_back(slot);
            } else if !self.find_ready(slot) {
                self.residents[slot].in_line = false;
            } else if self.tally.steps >= self.step_limit {
                return Progress::Ended(Ending::StepLimit);
            } else {
                self.decide(slot);
                self.line.push_back(slot);
                return Progress::Stepped;
            }
        }
        Progress::Idle
    }

    /// The earliest deadline that has not come due.
    pub fn next_deadline_ns(&self) -> Option<u64> {
        self.timers.next_ns()
    }

    /// Makes the timers with that deadline due.
    pub fn reach_next_deadline(&mut self) {
        self.timers.reach_next(|slot| wake(&mut self.residents[slot], slot, &mut self.line));
    }

    /// A hash of all that decides what happens next at this instant, and the work that it took.
    pub fn fingerprint(&self) -> (u64, usize) {
        let mut hasher = DefaultHasher::new();
        for Resident { agent, armed, .. } in &self.residents {
            (self.system.behaviour(agent.id).essence(&agent.state), armed).hash(&mut hasher);
        }
        let (mut hash, mut work) = (hasher.finish(), self.residents.len());
        for queue in self.post.queues() {
            let messages: Vec<_> = queue.iter().map(|(_, message)| message).collect();
            hash = hash.wrapping_add(BuildHasherDefault::<DefaultHasher>::new().hash_one(messages));
            work += queue.len();
        }
        (hash, work)
    }

    /// Marks as failed every agent that had not ended, because the container itself broke down.
    pub fn collapse(&mut self, reason: &str) {
        for Resident { agent, .. } in &mut self.residents {
            if !self.system.behaviour(agent.id).has_ended(&agent.state) {
                let state = agent.standing.state().unwrap_or(StateId(0));
                agent.suffer(&self.system, EventKind::Failed(state, reason.into()), &mut self.recorder);
            }
        }
    }

    /// Ends the run in all of its containers, and gathers the result.
    pub fn conclude(containers: &mut [&mut Self], ending: Ending, time_ns: u64) -> Outcome {
        let mut tally = Tally::default();
        for container in containers.iter_mut() {
            container.recorder.advance(time_ns);
            for slot in 0..container.residents.len() {
                container.empty_mailbox(slot, Undelivered::Unread);
            }
            container.recorder.flush();
            tally += container.tally;
        }
        containers[0].recorder.record(AgentId::OUTSIDE, EventKind::Ended(ending));
        containers[0].recorder.flush();

        let Self { system, placement, .. } = &*containers[0];
        let outcome = |id| {
            let (container, slot) = placement.home(id);
            let Agent { state, standing, .. } = &containers[container].residents[slot].agent;
            let beliefs = system.behaviour(id).beliefs(state).to_vec();
            AgentOutcome {
                label: standing.label(system.schema.outline(id), ending),
                state: standing.state(),
                failure: standing.failure().cloned(),
                beliefs,
            }
        };
        Outcome {
            ending,
            time: Duration::from_nanos(time_ns),
            tally,
            agents: system.schema.agent_ids().map(outcome).collect(),
        }
    }

    #[inline]
    fn gives_way(&mut self, slot: usize) -> bool {
        let Some((lane, patience)) = self.residents[slot].slowed else { return false };
        let receiver = self.placement.home(lane.to).1;
        let gives_way =
            patience > 0 && receiver != slot && self.residents[receiver].in_line && self.post.waiting(lane) >= CROWDED;
        self.residents[slot].slowed = gives_way.then(|| (lane, patience - 1));
        gives_way
    }

    #[inline]
    fn find_ready(&mut self, slot: usize) -> bool {
        let Resident { agent, mailbox, armed, .. } = &self.residents[slot];
        let outline = self.system.schema.outline(agent.id);
        self.ready.clear();
        for decision in self.system.behaviour(agent.id).offers(&agent.state) {
            let ways = match outline[decision].trigger {
                Trigger::Start | Trigger::Entry => 1,
                Trigger::Message(kind) => mailbox.senders(kind),
                Trigger::Timer(_) => self.timers.is_due(armed, decision).into(),
            };
            if ways > 0 {
                self.ready.push((decision, ways));
            }
        }
        !self.ready.is_empty()
    }

    #[inline]
    fn decide(&mut self, slot: usize) {
        let resident = &mut self.residents[slot];
        resident.steps += 1;
        let (id, among) = (resident.agent.id, self.ready.len());
        let outline = self.system.schema.outline(id);
        let (mut decision, ways) = self.ready[self.choices.order(among, || resident.steps as usize % among)];
        let (mut message_id, mut message, mut base_ns) = (MessageId(0), None, self.recorder.time_ns());

        match outline[decision].trigger {
            Trigger::Message(kind) => {
                let kind_of = |&(decision, _): &(DecisionId, usize)| -> Option<KindId> {
                    if let Trigger::Message(kind) = outline[decision].trigger { Some(kind) } else { None }
                };
                let chosen = (kind, self.choices.order(ways, || 0));
                let listened = self.ready.iter().map(|ready| kind_of(ready).unwrap_or(kind));
                let (taken_id, taken) = self.post.take(&mut resident.mailbox, id, chosen, listened);
                decision =
                    self.ready.iter().find(|ready| kind_of(ready) == Some(taken.kind)).expect("it was listened for").0;
                (message_id, message) = (taken_id, Some(taken));
            }
            // Timers that this step starts count from the deadline, so that a ticker does not drift.
            Trigger::Timer(_) => base_ns = self.timers.stop(slot, &mut resident.armed, decision).unwrap_or(base_ns),
            Trigger::Start | Trigger::Entry => {}
        }

        let takes_message = message.is_some();
        let stimulus = Stimulus { decision, message, told: self.truth(slot, decision), fail: false };
        self.residents[slot].agent.step(&self.system, stimulus, message_id, &mut self.output, &mut self.recorder);

        let fired = self.output.fired;
        self.tally.steps += 1;
        self.tally.transitions += u64::from(fired.is_some_and(|fired| fired != DefaultId::START));
        self.tally.delivered += u64::from(takes_message && fired.is_some());
        self.tally.ignored += u64::from(takes_message && fired.is_none());
        self.carry_out_effects(slot, base_ns);
    }

    /// What the world has to tell for a decision: its inputs, and those of its facts not yet known.
    #[inline]
    fn truth(&mut self, slot: usize, decision: DecisionId) -> Told {
        let Resident { agent, steps, .. } = &self.residents[slot];
        let behaviour = self.system.behaviour(agent.id);
        let mut told = Told::new();
        for &belief in behaviour.reads(decision) {
            let info = &self.system.schema.outline(agent.id)[belief];
            if info.kind == BeliefKind::Input {
                told.push((belief, self.choices.input(agent.id, belief, *steps, &info.ty, behaviour.words())));
            } else if !behaviour.beliefs(&agent.state)[belief.index()].is_known() {
                told.push((belief, self.choices.fact(agent.id, belief, &info.ty, behaviour.words())));
            }
        }
        told
    }

    #[inline]
    fn carry_out_effects(&mut self, slot: usize, base_ns: u64) {
        let mut effects = std::mem::take(&mut self.output.effects);
        for effect in effects.drain(..) {
            let armed = &mut self.residents[slot].armed;
            match effect {
                Effect::Send(message) => {
                    let id = self.recorder.message_id();
                    self.recorder.record(message.from, EventKind::Sent(id, message.clone()));
                    self.send(slot, (id, message));
                }
                Effect::StartTimer(decision, after) => {
                    self.timers.start(slot, armed, decision, base_ns.saturating_add(nanoseconds(after)));
                }
                Effect::StopTimer(decision) => _ = self.timers.stop(slot, armed, decision),
            }
        }
        self.output.effects = effects;
        if self.has_ended(slot) {
            self.empty_mailbox(slot, Undelivered::Gone);
        }
    }

    #[inline]
    fn send(&mut self, sender: usize, letter: Letter) {
        let lane = Lane::of(&letter.1);
        let slot = self.placement.home(lane.to).1;
        if self.has_ended(slot) {
            return self.give_up(letter, Undelivered::Gone);
        }
        let receiver = &mut self.residents[slot];
        wake(receiver, slot, &mut self.line);
        let waiting = self.post.push(&mut receiver.mailbox, letter);
        if !matches!(waiting, Ok(..CROWDED)) {
            self.residents[sender].slowed = Some((lane, PATIENCE));
        }
        if let Err(letter) = waiting {
            self.give_up(letter, Undelivered::Overflow);
        }
    }

    #[inline]
    fn has_ended(&self, slot: usize) -> bool {
        let agent = &self.residents[slot].agent;
        self.system.behaviour(agent.id).has_ended(&agent.state)
    }

    fn empty_mailbox(&mut self, slot: usize, why: Undelivered) {
        let Resident { agent, mailbox, .. } = &mut self.residents[slot];
        for letter in self.post.empty(mailbox, agent.id) {
            self.give_up(letter, why);
        }
    }

    fn give_up(&mut self, (id, message): Letter, why: Undelivered) {
        self.tally.undelivered += 1;
        self.recorder.record(message.to, EventKind::Undelivered(id, message, why));
    }
}

#[inline]
fn wake<B: Behaviour>(resident: &mut Resident<B>, slot: usize, line: &mut VecDeque<usize>) {
    if !std::mem::replace(&mut resident.in_line, true) {
        line.push_back(slot);
    }
}
