//! The coordinator's part in a run: it keeps the hub and the chronicle, gives nodes up, and says when the run is over.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use defeater_capture::{Ending, Sink};

use super::chronicle::Chronicle;
use super::site::Site;
use super::{Charter, Frame, Line, Report, WINDOW};
use crate::container::{Parcel, Progress, Remains};
use crate::live::Clock;
use crate::timers::nanoseconds;
use crate::{Behaviour, Harness, Outcome, System, Tally};

/// How long after every node has come to the last instant the agents may go on with what that has set off.
const GRACE_NS: u64 = 250_000_000;
/// A node that is silent for longer than this, and then goes on, has upset the timing of the run.
const STALL: Duration = Duration::from_millis(400);
/// How often it looks whether it has been told to stop.
const LOOK_NS: u64 = 20_000_000;
/// No more is taken from a node that has this many events waiting for those of others.
const MOST_WAITING: usize = 1 << 15;
const FRAMES_PER_TURN: usize = 16;

/// What a coordinator is given besides the system.
pub struct Coordination<'a, B: Behaviour, L> {
    /// What the nodes have been told.
    pub charter: &'a Charter,
    /// The name of each node, and the line to it.
    pub nodes: (&'a [String], Vec<L>),
    /// What is put around the run.
    pub harness: Harness<B>,
    /// Where the merged events go.
    pub sink: Option<Arc<dyn Sink>>,
    /// Whether the run should stop.
    pub interrupted: &'a dyn Fn() -> bool,
    /// It is told in a line of each node that stalls or is given up.
    pub notice: &'a dyn Fn(&str),
}

/// Leads a run on this thread, and gives how it ended.
pub fn coordinate<B: Behaviour>(system: &Arc<System<B>>, given: Coordination<B, impl Line>) -> Outcome {
    let Coordination { charter, nodes: (names, lines), mut harness, sink, interrupted, notice } = given;
    let chronicle = Chronicle::new(system, charter, names, harness.watch.take(), sink);
    let site = Site::new(system, charter, charter.hub(), harness, lines);
    let nodes = names.iter().map(|name| Node {
        name,
        phase: Phase::Preparing,
        report: Report::default(),
        silence: Duration::ZERO,
        remains: Vec::new(),
    });
    let (nodes, clock) = (nodes.collect(), Clock::start(None));
    let mut coordinator =
        Coordinator { charter, site, chronicle, nodes, clock, ending: None, grace_ns: None, interrupted, notice };
    coordinator.gather(Phase::Preparing);
    coordinator.clock = Clock::start(None);
    coordinator.tell_all(&Frame::Go);
    let (ending, time_ns) = coordinator.run();
    coordinator.conclude(ending, time_ns)
}

struct Coordinator<'a, B: Behaviour, L> {
    charter: &'a Charter,
    site: Site<B, L>,
    chronicle: Chronicle<'a, B>,
    nodes: Vec<Node<'a, B::State>>,
    clock: Clock,
    /// Set once the agents have been told to halt.
    ending: Option<Ending>,
    /// When the grace is over, once it has begun.
    grace_ns: Option<u64>,
    interrupted: &'a dyn Fn() -> bool,
    notice: &'a dyn Fn(&str),
}

struct Node<'a, S> {
    name: &'a str,
    phase: Phase,
    /// Its latest.
    report: Report,
    silence: Duration,
    remains: Vec<Remains<S>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Preparing,
    Running,
    Closing,
    Closed,
    Lost,
}

impl<B: Behaviour, L: Line> Coordinator<'_, B, L> {
    fn tell_all(&self, frame: &Frame<B::State>) {
        (0..self.nodes.len()).for_each(|node| self.site.send(node, frame));
    }

    fn pass_to_all(&mut self, parcel: impl Fn() -> Parcel) {
        (0..self.nodes.len()).for_each(|node| self.site.container.pass(node, parcel()));
    }

    /// Waits until no node is in this phase.
    fn gather(&mut self, phase: Phase) {
        while self.nodes.iter().any(|node| node.phase == phase) {
            if !self.listen() {
                thread::park_timeout(Duration::from_nanos(LOOK_NS));
            }
            self.chronicle.write(false);
        }
    }

    /// Goes on until every agent has halted and nothing is on its way.
    fn run(&mut self) -> (Ending, u64) {
        let mut ended_ns = 0;
        loop {
            let now_ns = self.clock.now_ns();
            self.site.container.advance(now_ns);
            let has_heard = self.listen();
            self.site.dispatch();
            let has_come = |until_ns| self.living().all(|(_, report)| report.time_ns >= until_ns);
            self.grace_ns = self.grace_ns.or(self.until_ns().is_some_and(has_come).then_some(now_ns + GRACE_NS));
            let is_calm = self.is_calm();
            if let Some(ending) = self.ending.filter(|_| is_calm) {
                return (ending, ended_ns);
            }
            // Behind a gate the clocks stand still, but then no node does anything of its own accord.
            let is_wanted = self.write_chronicle(is_calm && self.charter.gate.is_some());
            let progress = if self.ending.is_none() { self.tend_hub(now_ns, is_calm) } else { Progress::Idle };
            if self.ending.is_none() {
                self.ending =
                    self.why_it_ends(progress, now_ns, is_calm).or((!is_wanted).then_some(Ending::Interrupted));
                if self.ending.is_some() {
                    (ended_ns, self.site.is_halted) = (self.site.container.recorder.time_ns(), true);
                    self.pass_to_all(|| Parcel::Halt);
                    continue;
                }
            }
            self.site.dispatch();
            if !has_heard && progress == Progress::Idle {
                let ahead = self.site.deadline_ns().into_iter().chain(self.until_ns()).filter(|&at_ns| at_ns > now_ns);
                thread::park_timeout(Duration::from_nanos(ahead.map(|at_ns| at_ns - now_ns).fold(LOOK_NS, u64::min)));
            }
        }
    }

    fn until_ns(&self) -> Option<u64> {
        self.charter.until.map(nanoseconds)
    }

    fn living(&self) -> impl Iterator<Item = (usize, &Report)> + Clone {
        self.nodes.iter().enumerate().filter(|(_, node)| node.phase != Phase::Lost).map(|(at, node)| (at, &node.report))
    }

    /// Takes what the nodes have sent, and says whether they had.
    fn listen(&mut self) -> bool {
        let (mut has_heard, is_blocked) = (false, self.site.is_blocked());
        for node in 0..self.nodes.len() {
            // A node whose own line is full may be waiting for the hub to take something first.
            let may_take =
                !is_blocked || (WINDOW..8 * WINDOW).contains(&self.site.backlog(node)) || !self.charter.is_relayed;
            let has_room = self.chronicle.merge.waiting(node) < MOST_WAITING || self.charter.gate.is_some();
            for _ in 0..if may_take && has_room { FRAMES_PER_TURN } else { 0 } {
                let Some(frame) = self.site.take(node) else { break };
                self.hear(node, frame);
                has_heard = true;
            }
            self.site.loss(node).into_iter().for_each(|why| self.give_up(node, &why));
            self.note_stall(node);
        }
        has_heard
    }

    fn note_stall(&mut self, node: usize) {
        let (now, Node { name, phase, silence, .. }) = (self.site.silence(node), &mut self.nodes[node]);
        if *silence > STALL && now < *silence && *phase == Phase::Running {
            (self.notice)(&format!(
                "{name} was silent for {silence:.1?}, so its timers and its messages may have been late"
            ));
        }
        *silence = now;
    }

    fn hear(&mut self, node: usize, frame: Frame<B::State>) {
        match frame {
            Frame::Ready => self.nodes[node].phase = Phase::Running,
            Frame::Events(events) => self.chronicle.merge.add(node, events, Vec::new()),
            Frame::Portraits(states) => self.chronicle.merge.add(node, Vec::new(), states),
            Frame::Report(mut report) => {
                self.chronicle.merge.promise(node, report.time_ns);
                if let Some((other, why)) = report.unreachable.take() {
                    self.give_up(other, &format!("{} says that {why}", self.nodes[node].name));
                }
                self.nodes[node].report = report;
            }
            Frame::Remains(remains) => self.nodes[node].remains.extend(remains),
            Frame::Closed if self.nodes[node].phase != Phase::Closing => {
                self.give_up(node, "it closed before its time")
            }
            Frame::Closed => {
                self.nodes[node].phase = Phase::Closed;
                self.chronicle.merge.end(node);
            }
            Frame::Post { .. } | Frame::Go | Frame::Close => {}
        }
    }

    fn give_up(&mut self, node: usize, why: &str) {
        let Node { name, phase, .. } = self.nodes[node];
        if matches!(phase, Phase::Lost | Phase::Closed) {
            return;
        }
        (self.notice)(&format!("{name} is lost: {why}"));
        self.nodes[node].phase = Phase::Lost;
        self.site.give_up(node);
        // One that is lost after the run is over leaves only a gap.
        let failure = (phase != Phase::Closing).then(|| format!("its node, {name}, was lost: {why}").into());
        if failure.is_some() {
            self.pass_to_all(|| Parcel::Loss(node));
            self.site.container.mourn(node);
        }
        self.chronicle.lose(node, failure);
    }

    /// Whether no party is at work and no parcel is on its way.
    ///
    /// The reports were made at different times. But an idle party is set to work only by a parcel, and the first such
    /// parcel would be counted by its sender and not by its receiver (Mattern, 1987).
    fn is_calm(&mut self) -> bool {
        let hub = self.site.report(true);
        let all = || self.living().chain([(self.nodes.len(), &hub)]);
        all().all(|(_, report)| report.is_idle)
            && all().all(|(from, sender)| all().all(|(to, receiver)| sender.sent[to] == receiver.received[from]))
    }

    fn write_chronicle(&mut self, is_all_there: bool) -> bool {
        let ((events, _), hub) = (self.site.take_events(), self.nodes.len());
        self.chronicle.merge.add(hub, events, Vec::new());
        self.chronicle.merge.promise(hub, self.site.container.recorder.time_ns());
        self.chronicle.write(is_all_there)
    }

    /// What a container does when it has nothing else to do, the hub does only when no party has.
    fn tend_hub(&mut self, now_ns: u64, is_calm: bool) -> Progress {
        if self.charter.gate.is_some() && !is_calm {
            return Progress::Idle;
        }
        let (steps, last_ns) = (self.tally().steps, self.until_ns().map_or(now_ns, |until_ns| until_ns.min(now_ns)));
        let others_wait = self.living().any(|(_, report)| report.deadline_ns.is_some());
        let hub = &mut self.site.container;
        hub.count_steps(steps);
        hub.border().others_wait = others_wait;
        let progress = match hub.act_on_its_own() {
            true => Progress::Stepped,
            false if is_calm => hub.step(),
            false => Progress::Idle,
        };
        if progress == Progress::Idle && hub.next_deadline_ns().is_some_and(|deadline_ns| deadline_ns <= last_ns) {
            hub.reach_next_deadline();
            return Progress::Stepped;
        }
        progress
    }

    fn why_it_ends(&self, progress: Progress, now_ns: u64, is_calm: bool) -> Option<Ending> {
        let deadlines = self.living().map(|(_, report)| report.deadline_ns).chain([self.site.deadline_ns()]);
        let (next_ns, until_ns) = (deadlines.flatten().min(), self.until_ns().unwrap_or(u64::MAX));
        let is_calm = is_calm && progress == Progress::Idle;
        let by_itself = match (progress, next_ns) {
            (Progress::Ended(ending), _) => Some(ending),
            _ if self.grace_ns.is_some_and(|grace_ns| now_ns > grace_ns) => Some(Ending::TimeLimit),
            (_, None) if is_calm && self.charter.gate.is_none() => Some(Ending::Quiet),
            (_, Some(next_ns)) if is_calm && next_ns > until_ns && now_ns >= until_ns => Some(Ending::TimeLimit),
            _ => (self.interrupted)().then_some(Ending::Interrupted),
        };
        self.living().filter_map(|(_, report)| report.ending).chain(self.site.container.ending).max().or(by_itself)
    }

    fn tally(&self) -> Tally {
        let mut tally = Tally { steps: 0, ..self.site.container.tally };
        self.nodes.iter().for_each(|node| tally += node.report.tally);
        tally
    }

    fn conclude(mut self, ending: Ending, time_ns: u64) -> Outcome {
        self.nodes.iter_mut().filter(|node| node.phase == Phase::Running).for_each(|node| node.phase = Phase::Closing);
        self.tell_all(&Frame::Close);
        self.site.container.clear_out();
        self.write_chronicle(false);
        self.chronicle.merge.end(self.nodes.len());
        self.gather(Phase::Closing);
        self.chronicle.write(true);
        let tally = self.tally();
        for (at, node) in self.nodes.into_iter().enumerate().filter(|(_, node)| node.phase == Phase::Closed) {
            self.chronicle.inherit(at, node.remains);
        }
        self.chronicle.conclude(ending, time_ns, tally)
    }
}
