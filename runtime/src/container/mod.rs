//! A group of agents with their mailboxes and timers. It has no clock and no thread: the live driver
//! and the simulation differ only in when they call it.

mod border;
mod effects;
mod gate;
mod mirror;
mod rig;
mod telling;
mod turns;
mod watching;

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use defeater_capture::{AgentId, Conversation, Ending, EventKind, Label, Recorder, Type, Undelivered};

use crate::agent::Agent;
use crate::choices::Choices;
use crate::directory::Directory;
use crate::placement::Placement;
use crate::post::{Lane, Mailbox, Post};
use crate::timers::{Alarm, Armed, Timers};
use crate::weather::Weather;
use crate::{AgentOutcome, Behaviour, Harness, Launch, Medium, Moment, Outcome, Output, System, Tally, World};
pub use border::{Border, Parcel};
pub use mirror::Remains;
use rig::Rig;
use turns::Ready;
use watching::Watching;

/// When a limit ends a run, this many agents are looked at for a loop.
const MOST_SUSPECTS: usize = 64;

struct Resident<B: Behaviour> {
    agent: Agent<B>,
    mailbox: Mailbox,
    armed: Armed,
    /// The deadline under which it stands in the container's timers.
    alarm_ns: Option<u64>,
    steps: u64,
    in_line: bool,
    /// The crowded lane that it last sent on, and how many more turns it will give up for it.
    slowed: Option<(Lane, u16)>,
}

/// What came of asking a container for a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Stepped,
    /// No agent can move until a deadline comes or something arrives.
    Idle,
    Ended(Ending),
}

/// What the live driver is to do about an async task.
pub enum TaskOrder {
    Launch(AgentId, Box<Launch>),
    Cancel(Conversation),
}

/// How a container is to be run.
pub struct Setting<B: Behaviour> {
    pub seed: u64,
    pub harness: Harness<B>,
    pub choices: Choices,
    pub recorder: Recorder,
    pub step_limit: Option<u64>,
    /// Whether the host program tells the facts and inputs.
    pub hosted: bool,
    /// Whether tasks really run. If not, their results are drawn.
    pub runs_tasks: bool,
    /// Set if the other containers are in other processes.
    pub border: Option<Border<B>>,
}

pub struct Container<B: Behaviour> {
    system: Arc<System<B>>,
    placement: Arc<Placement>,
    number: usize,
    residents: Vec<Resident<B>>,
    /// The residents that may be able to move. Whether one can is checked when its turn comes.
    line: VecDeque<u32>,
    post: Post,
    timers: Timers,
    directory: Directory,
    world: World,
    step_limit: u64,
    has_closures: bool,
    /// Whether the script or the host program says what is true. If not, the seed does.
    is_scripted: bool,
    rig: Option<Box<Rig>>,
    watching: Option<Box<Watching<B>>>,
    border: Option<Box<Border<B>>>,
    /// The lane that was last crowded by a sender that is no resident.
    crowded: Option<Lane>,
    /// Set once something has ended the run.
    pub ending: Option<Ending>,
    output: Output,
    /// What the resident whose turn it is could do.
    ready: Vec<Ready>,
    /// `None` if tasks do not really run.
    pub task_orders: Option<Vec<TaskOrder>>,
    pub choices: Choices,
    pub recorder: Recorder,
    pub tally: Tally,
}

impl<B: Behaviour> Container<B> {
    pub fn new(system: Arc<System<B>>, placement: Arc<Placement>, number: usize, setting: Setting<B>) -> Self {
        let mut container = Self::without_script(system, placement, number, setting);
        container.schedule_script();
        container
    }

    pub fn without_script(
        system: Arc<System<B>>,
        placement: Arc<Placement>,
        number: usize,
        setting: Setting<B>,
    ) -> Self {
        let resident = |id| {
            let (agent, mailbox, armed) = (Agent::new(&system, id), Mailbox::default(), Armed::default());
            Resident { agent, mailbox, armed, alarm_ns: None, steps: 0, in_line: true, slowed: None }
        };
        let mut residents = Vec::with_capacity(placement.population(number));
        residents.extend(placement.residents(number).map(resident));
        let Harness { watch, interceptor, has_latency, has_faults, plot } = setting.harness;
        let weather = ((has_latency || has_faults) && !system.network.links.is_empty()).then(|| {
            let words = system.behaviours.iter().flat_map(B::words).cloned().collect();
            Weather::new(system.network.clone(), system.schema.kinds.as_slice().into(), words, setting.seed, has_faults)
        });
        let node = setting.border.as_ref().filter(|border| border.hub != number);
        let has_environment = !setting.hosted && plot.alone.is_none() && node.is_none();
        let events = if has_environment { system.environment.clone() } else { Vec::new() };
        let runs_tasks = setting.runs_tasks && plot.moves.is_empty();
        let is_plain = plot.is_empty()
            && interceptor.is_none()
            && weather.is_none()
            && system.detours.is_empty()
            && events.is_empty()
            && setting.border.as_ref().is_none_or(|border| !border.is_relayed);
        let mut container = Self {
            line: (0..residents.len() as u32).collect(),
            residents,
            world: World::default(),
            is_scripted: setting.hosted || system.script.is_some(),
            rig: (!is_plain).then(|| Box::new(Rig::new(plot, interceptor, weather, events))),
            watching: watch.map(|watch| Box::new(Watching::new(watch))),
            has_closures: system.behaviours.iter().any(B::has_closures),
            system,
            placement,
            number,
            border: setting.border.map(Box::new),
            crowded: None,
            post: Post::default(),
            timers: Timers::default(),
            directory: Directory::default(),
            step_limit: setting.step_limit.unwrap_or(u64::MAX),
            ending: None,
            output: Output::default(),
            ready: Vec::new(),
            task_orders: runs_tasks.then(Vec::new),
            choices: setting.choices,
            recorder: setting.recorder,
            tally: Tally::default(),
        };
        if let Some(alone) = container.rig.as_ref().and_then(|rig| rig.plot.alone) {
            container.recorder.record(alone, EventKind::Isolated);
        }
        container.show(Some(Moment::Start));
        container
    }

    /// The earliest deadline that has not come due.
    #[inline]
    pub fn next_deadline_ns(&self) -> Option<u64> {
        match (self.timers.next_ns(), self.gate_ns().filter(|&gate_ns| gate_ns > self.timers.reached_ns)) {
            (Some(timer_ns), Some(gate_ns)) => Some(timer_ns.min(gate_ns)),
            (timer_ns, gate_ns) => timer_ns.or(gate_ns),
        }
    }

    /// Says what time it is. Behind a gate, events keep the times that the plot gives them.
    #[inline]
    pub fn advance(&mut self, now_ns: u64) {
        if self.gate_ns().is_none() {
            self.pass_time(now_ns);
        }
    }

    /// Makes all that has the next deadline due.
    pub fn reach_next_deadline(&mut self) {
        if let Some(instant_ns) = self.next_deadline_ns() {
            self.pass_time(instant_ns);
            if self.recorder.time_ns() >= instant_ns {
                self.reach(instant_ns);
            }
        }
    }

    fn reach(&mut self, instant_ns: u64) {
        while let Some(alarm) = self.timers.pop(instant_ns) {
            match alarm {
                Alarm::Script(entry) => self.follow_script(entry),
                Alarm::Lease(agent, service) => self.list(agent, service, None),
                Alarm::Arrival(serial) => self.land(serial, instant_ns),
                Alarm::Release(passage) => _ = self.release(passage),
                Alarm::Resident(slot) => {
                    self.residents[slot as usize].alarm_ns = None;
                    self.wake(slot as usize);
                }
            }
        }
    }

    /// Whether a plot says what happens next, so that the run ends when that does.
    pub fn is_gated(&self) -> bool {
        self.gate_ns().is_some()
    }

    /// Whether no step can take long, because no agent has code of its own.
    pub fn has_quick_steps(&self) -> bool {
        !self.has_closures
    }

    /// The type of a task's result, if it gives one.
    pub fn result_type(&self, launch: &Launch) -> Option<Type> {
        self.system.schema[launch.returned].fields.first().map(|field| field.ty.clone())
    }

    /// A hash of all that decides what happens next at this instant, and the work that it took.
    pub fn fingerprint(&self) -> (u64, usize) {
        let mut hasher = DefaultHasher::new();
        for Resident { agent, armed, .. } in &self.residents {
            (agent.behaviour(&self.system).essence(&agent.state), armed).hash(&mut hasher);
        }
        self.directory.hash(&mut hasher);
        let (mut hash, mut work) = (hasher.finish(), self.residents.len());
        for queue in self.post.queues() {
            // Conversations are numbered afresh each time round a loop.
            let messages: Vec<_> = queue.iter().map(|letter| (letter.lane(), &letter.message.fields)).collect();
            hash = hash.wrapping_add(BuildHasherDefault::<DefaultHasher>::new().hash_one(messages));
            work += queue.len();
        }
        (hash, work)
    }

    /// Marks as failed every agent that had not ended, because the container itself broke down.
    pub fn collapse(&mut self, reason: &str) {
        for slot in 0..self.residents.len() {
            if !self.has_ended(slot) {
                self.fail(self.residents[slot].agent.id, reason.into());
            }
        }
    }

    /// Captures as unread all that still waits, or is on its way.
    pub fn clear_out(&mut self) {
        self.strike_rig();
        for slot in 0..self.residents.len() {
            self.empty_mailbox(slot, Undelivered::Unread);
            self.recorder.pause();
        }
        self.recorder.flush();
    }

    /// Ends the run in all of its containers, and gathers the result.
    pub fn conclude(containers: &mut [&mut Self], ending: Ending, time_ns: u64) -> Outcome {
        let mut tally = Tally::default();
        for container in containers.iter_mut() {
            container.advance(time_ns);
            if !container.is_alone() {
                container.show(Some(Moment::End(ending)));
            }
            container.clear_out();
            tally += container.tally;
        }
        containers[0].recorder.record(AgentId::OUTSIDE, EventKind::Ended(ending));
        containers[0].recorder.flush();

        let sightings = containers[0].watching.take().map(|watching| watching.sightings).unwrap_or_default();
        let Self { system, placement, rig, .. } = &*containers[0];
        let takes_part = |agent| rig.as_ref().and_then(|rig| rig.plot.alone).is_none_or(|only| only == agent);
        let may_loop = |agent: &Agent<B>| {
            matches!(ending, Ending::StepLimit | Ending::Livelock)
                && agent.behaviour(system).pending(&agent.state).is_some()
        };
        let mut suspects = 0..MOST_SUSPECTS;
        let outcome = |id| {
            let (container, slot) = placement.home(id);
            let agent = &containers[container].residents[slot].agent;
            let (outline, standing) = (agent.outline(system), &agent.standing);
            AgentOutcome {
                label: if takes_part(id) {
                    standing.label(outline, ending)
                } else {
                    Label { cause: None, state: None, step: 0 }
                },
                state: standing.state(),
                leaves: standing.leaves(outline).collect(),
                failure: standing.failure().cloned(),
                cycle: if may_loop(agent) && suspects.next().is_some() {
                    agent.endless_loop(system).into()
                } else {
                    Box::default()
                },
                beliefs: if standing.has_gap() {
                    Box::default()
                } else {
                    agent.behaviour(system).beliefs(&agent.state).into()
                },
                has_gap: standing.has_gap(),
            }
        };
        Outcome {
            ending,
            time: Duration::from_nanos(time_ns),
            tally,
            agents: system.schema.agent_ids().map(outcome).collect(),
            sightings,
        }
    }

    /// The slot of a resident. Within a process, placement keeps all that can reach each other together.
    #[inline]
    fn slot(&self, agent: AgentId) -> Option<usize> {
        self.placement.try_home(agent).filter(|&(home, _)| home == self.number).map(|(_, slot)| slot)
    }

    /// How many letters wait on a lane.
    fn waiting(&self, lane: Lane) -> usize {
        self.slot(lane.to).map_or(0, |slot| self.post.waiting(&self.residents[slot].mailbox, lane))
    }

    #[inline]
    fn wake(&mut self, slot: usize) {
        if !std::mem::replace(&mut self.residents[slot].in_line, true) {
            self.line.push_back(slot as u32);
        }
    }

    #[inline]
    fn has_ended(&self, slot: usize) -> bool {
        let agent = &self.residents[slot].agent;
        agent.behaviour(&self.system).has_ended(&agent.state)
    }
}
