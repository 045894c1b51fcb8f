//! The timers of a container's agents.

use std::collections::BTreeSet;
use std::time::Duration;

use defeater_capture::DecisionId;
use smallvec::SmallVec;

/// `duration` in nanoseconds, or the end of time if it is longer than 584 years.
#[inline]
pub fn nanoseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX)
}

/// One agent's running timers, with their deadlines in nanoseconds.
#[derive(Default, Hash)]
pub struct Armed(SmallVec<[(DecisionId, u64); 1]>);

impl Armed {
    #[inline]
    pub fn start(&mut self, decision: DecisionId, deadline_ns: u64) {
        self.0.push((decision, deadline_ns));
    }

    /// Stops a timer and gives its deadline, if it was running.
    #[inline]
    pub fn stop(&mut self, decision: DecisionId) -> Option<u64> {
        let at = self.0.iter().position(|(armed, _)| *armed == decision)?;
        Some(self.0.swap_remove(at).1)
    }

    #[inline]
    fn deadline_ns(&self, decision: DecisionId) -> Option<u64> {
        self.0.iter().find(|(armed, _)| *armed == decision).map(|(_, deadline_ns)| *deadline_ns)
    }
}

/// Deadlines in order. They come due one instant at a time, so that a live run which has fallen
/// behind the clock still does things in the order in which a simulation would.
#[derive(Default)]
pub struct Timers {
    ahead: BTreeSet<(u64, usize, DecisionId)>,
    reached_ns: u64,
}

impl Timers {
    #[inline]
    pub fn start(&mut self, slot: usize, armed: &mut Armed, decision: DecisionId, deadline_ns: u64) {
        armed.start(decision, deadline_ns);
        if deadline_ns > self.reached_ns {
            self.ahead.insert((deadline_ns, slot, decision));
        }
    }

    /// Stops a timer and gives its deadline, if it was running.
    #[inline]
    pub fn stop(&mut self, slot: usize, armed: &mut Armed, decision: DecisionId) -> Option<u64> {
        let deadline_ns = armed.stop(decision)?;
        if deadline_ns > self.reached_ns {
            self.ahead.remove(&(deadline_ns, slot, decision));
        }
        Some(deadline_ns)
    }

    #[inline]
    pub fn is_due(&self, armed: &Armed, decision: DecisionId) -> bool {
        armed.deadline_ns(decision).is_some_and(|deadline_ns| deadline_ns <= self.reached_ns)
    }

    /// The earliest deadline that has not come due.
    #[inline]
    pub fn next_ns(&self) -> Option<u64> {
        self.ahead.first().map(|(deadline_ns, ..)| *deadline_ns)
    }

    /// Makes the timers of the next instant due, and names the slot of each one's agent.
    pub fn reach_next(&mut self, mut wake: impl FnMut(usize)) {
        self.reached_ns = self.next_ns().unwrap_or(self.reached_ns);
        while self.next_ns() == Some(self.reached_ns) {
            wake(self.ahead.pop_first().expect("there is a next deadline").1);
        }
    }
}
