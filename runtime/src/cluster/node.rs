//! A node's part in a run.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use defeater_capture::Ending;
use tokio::runtime::Handle;

use super::site::Site;
use super::{Charter, Frame, Line, WINDOW};
use crate::live::{Clock, Next, Tasks};
use crate::{Behaviour, Harness, Medium, Plot, System, nanoseconds};

/// A node with news reports it this soon, and one without says this often how late it is.
const NEWS_NS: u64 = 2_000_000;
const SILENCE_NS: u64 = 20_000_000;
/// An answer often follows a frame this soon, and waking a core that has gone to sleep takes longer than the wire does.
const WAKEFUL_NS: u64 = 200_000;
/// How many frames are taken from one line between two slices of work.
const FRAMES_PER_SLICE: usize = 8;
/// A crowded lane stops holding its line back once it has not shrunk for this many steps. A node that
/// cannot work takes a frame after this long, so that a ring of such nodes still moves.
const PATIENCE_STEPS: u64 = 1024;
const PATIENCE_NS: u64 = 250_000_000;
/// Long lists go in frames of this many.
const EVENTS_PER_FRAME: usize = 4096;
const STATES_PER_FRAME: usize = 128;

/// Runs the agents that a charter gives to the node of this `number`, on this thread, until the coordinator has their
/// remains. `lines` has one for each other party, in order, and `tasks` runs the async tasks.
///
/// # Errors
/// Why the line to the coordinator was lost, if that came first.
pub fn host_agents<B: Behaviour>(
    system: &Arc<System<B>>,
    charter: &Charter,
    number: usize,
    lines: Vec<impl Line>,
    tasks: &Handle,
    on_start: impl FnOnce(),
) -> Result<(), String> {
    let gated = |results| Plot { results, end: Some((u64::MAX, Ending::CutOff)), ..Plot::default() };
    let harness = Harness { plot: charter.gate.clone().map(gated).unwrap_or_default(), ..Harness::default() };
    let (site, hub) = (Site::new(system, charter, number, harness, lines), charter.hub());
    let (clock, is_relayed, is_followed) = (Clock::start(None), charter.is_relayed, charter.is_followed);
    let until_ns = charter.until.map_or(u64::MAX, nanoseconds);
    let mut node =
        Node { site, hub, clock, until_ns, is_relayed, is_followed, crowd: None, taken_ns: 0, reported_ns: 0 };
    node.site.send(hub, &Frame::Ready);
    node.await_coordinator()?;
    on_start();
    node.clock = Clock::start(charter.until);
    node.run(tasks)?;
    node.close();
    // Its last frames may yet have to be sent again.
    _ = node.await_coordinator();
    Ok(())
}

struct Node<B: Behaviour, L> {
    site: Site<B, L>,
    hub: usize,
    clock: Clock,
    until_ns: u64,
    is_relayed: bool,
    is_followed: bool,
    /// The length of the crowded lane when it last shrank, and the steps taken by then.
    crowd: Option<(usize, u64)>,
    /// When it last took a frame, and last reported.
    taken_ns: u64,
    reported_ns: u64,
}

impl<B: Behaviour, L: Line> Node<B, L> {
    fn await_coordinator(&mut self) -> Result<(), String> {
        while self.site.take(self.hub).is_none() {
            self.site.loss(self.hub).map_or(Ok(()), Err)?;
            thread::park();
        }
        Ok(())
    }

    fn run(&mut self, runtime: &Handle) -> Result<(), String> {
        let (mut tasks, (results, returned), me) = (Tasks::default(), mpsc::channel(), thread::current());
        let give_back = move |result| results.send(result).into_iter().for_each(|()| me.unpark());
        let (mut has_news, mut said) = (true, (false, None, false));
        loop {
            self.site.loss(self.hub).map_or(Ok(()), Err)?;
            let (steps, is_blocked) = (self.site.container.tally.steps, self.site.is_blocked());
            self.site.container.advance(self.clock.now_ns());
            let Some(has_taken) = self.take_frames(is_blocked) else { return Ok(()) };
            for result in returned.try_iter().filter(|result| tasks.has_returned(result) && !self.site.is_halted) {
                self.site.container.announce(result);
                has_news = true;
            }
            let next = self.work();
            tasks.carry_out(&mut self.site.container, runtime, &give_back);
            self.site.dispatch();

            let is_held_up = !self.site.is_halted && !self.site.container.border().aside.is_empty();
            let is_idle = next.is_some_and(|next| next != Next::Continue) && !is_held_up;
            let now = (is_idle, self.site.deadline_ns(), self.site.container.recorder.time_ns() >= self.until_ns);
            has_news |= has_taken || steps != self.site.container.tally.steps || now != said;
            let (now_ns, is_awaited) = (self.clock.now_ns(), self.site.is_halted || self.site.is_puppet);
            let is_wakeful = now_ns < self.taken_ns + WAKEFUL_NS;
            let wait_ns = match has_news {
                true if is_awaited => 0,
                true if self.is_followed || !is_wakeful => NEWS_NS,
                _ => SILENCE_NS,
            };
            if now_ns >= self.reported_ns + wait_ns {
                let is_wanted = has_news || self.is_followed || (0..self.hub).any(|it| self.site.loss(it).is_some());
                if is_wanted && self.site.backlog(self.hub) < WINDOW {
                    self.report(now.0);
                    (has_news, said) = (false, now);
                }
                self.reported_ns = now_ns;
            }
            let wake_ns = match next {
                Some(Next::Continue) => continue,
                _ if has_taken => continue,
                _ if is_wakeful => {
                    thread::yield_now();
                    continue;
                }
                Some(Next::Sleep(Some(deadline_ns))) => deadline_ns,
                _ => u64::MAX,
            };
            let next_look_ns = self.reported_ns + if has_news { NEWS_NS } else { SILENCE_NS };
            thread::park_timeout(Duration::from_nanos(wake_ns.min(next_look_ns).saturating_sub(now_ns)));
        }
    }

    /// Says whether it took any, or gives `None` once the run is over.
    fn take_frames(&mut self, is_blocked: bool) -> Option<bool> {
        let mut has_taken = false;
        for party in 0..=self.hub {
            for _ in 0..FRAMES_PER_SLICE {
                match self.may_take(party, is_blocked).then(|| self.site.take(party)).flatten() {
                    Some(Frame::Close) => return None,
                    Some(_) => (has_taken, self.taken_ns) = (true, self.site.container.recorder.time_ns()),
                    None => break,
                }
            }
        }
        Some(has_taken)
    }

    /// A crowded lane slows its sender, as in one process: its frames are left on the line until that is full.
    fn may_take(&mut self, party: usize, is_blocked: bool) -> bool {
        let container = &self.site.container;
        let is_working = !self.site.is_halted && !self.site.is_puppet && container.ending.is_none();
        let Some(waiting) = container.crowd().filter(|_| is_working) else {
            self.crowd = None;
            return true;
        };
        let shrank_at = self.crowd.filter(|&(before, _)| waiting == before).map_or(container.tally.steps, |(_, at)| at);
        self.crowd = Some((waiting, shrank_at));
        (party == self.hub && !self.is_relayed)
            || container.tally.steps - shrank_at >= PATIENCE_STEPS
            || self.site.backlog(party) >= WINDOW
            || (is_blocked && container.recorder.time_ns() - self.taken_ns >= PATIENCE_NS)
    }

    /// `None` if it has to wait for another party first.
    fn work(&mut self) -> Option<Next> {
        let is_stalled = self.site.is_stalled();
        let Site { container, capture, is_halted, is_puppet, .. } = &mut self.site;
        if *is_halted || *is_puppet || container.ending.is_some() {
            return Some(Next::Sleep(None));
        }
        Some(match (!is_stalled).then(|| capture.listen(|| self.clock.work_for_a_slice(container, true)))? {
            // What the last instant has set off elsewhere may yet come here.
            Next::End(Ending::TimeLimit) if !container.is_busy() => Next::Sleep(None),
            Next::End(ending) => {
                container.abort(ending);
                Next::Sleep(None)
            }
            next => next,
        })
    }

    fn report(&mut self, is_idle: bool) {
        let (events, portraits) = self.site.take_events();
        self.send_in_parts(events, EVENTS_PER_FRAME, Frame::Events);
        self.send_in_parts(portraits, STATES_PER_FRAME, Frame::Portraits);
        let report = self.site.report(is_idle);
        self.site.send(self.hub, &Frame::Report(report));
    }

    fn close(&mut self) {
        self.site.container.clear_out();
        self.report(true);
        self.send_in_parts(self.site.container.remains(), STATES_PER_FRAME, Frame::Remains);
        self.site.send(self.hub, &Frame::Closed);
    }

    fn send_in_parts<T>(&self, all: impl IntoIterator<Item = T>, size: usize, frame: fn(Vec<T>) -> Frame<B::State>) {
        let mut all = all.into_iter().peekable();
        while all.peek().is_some() {
            self.site.send(self.hub, &frame(all.by_ref().take(size).collect()));
        }
    }
}
