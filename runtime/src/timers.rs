//! The deadlines of a container.

use std::collections::BTreeSet;
use std::time::Duration;

use defeater_capture::{AgentId, KindId, Offer};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Passage;

/// `duration` in nanoseconds, or the end of time if it is longer than 584 years.
#[inline]
pub fn nanoseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX)
}

/// One agent's running timers, with their deadlines in nanoseconds, earliest first.
#[derive(Default, Hash)]
pub struct Armed(SmallVec<[(u64, Offer); 1]>);

impl Armed {
    #[inline]
    pub fn start(&mut self, offer: Offer, deadline_ns: u64) {
        let at = self.0.partition_point(|(earlier_ns, _)| *earlier_ns <= deadline_ns);
        self.0.insert(at, (deadline_ns, offer));
    }

    /// Stops a timer and gives its deadline, if it was running.
    #[inline]
    pub fn stop(&mut self, offer: Offer) -> Option<u64> {
        let at = self.0.iter().position(|(_, armed)| *armed == offer)?;
        Some(self.0.remove(at).0)
    }

    #[inline]
    pub fn next_ns(&self) -> Option<u64> {
        self.0.first().map(|(deadline_ns, _)| *deadline_ns)
    }

    /// The timers with the earliest deadline, if that is no later than `now_ns`.
    #[inline]
    pub fn due(&self, now_ns: u64) -> impl Iterator<Item = Offer> {
        let next_ns = self.next_ns().filter(|&next_ns| next_ns <= now_ns);
        self.0.iter().take_while(move |(deadline_ns, _)| Some(*deadline_ns) == next_ns).map(|(_, offer)| *offer)
    }
}

/// What a deadline is for. Within one instant they come in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Alarm {
    /// An entry of the script, by position.
    Script(u32),
    /// The end of an agent's lease on a service.
    Lease(AgentId, KindId),
    /// The arrival of a message that takes time, by the order in which they were sent.
    Arrival(u64),
    /// The end of a message's delay.
    Release(Passage),
    /// The earliest timer of the resident in this slot.
    Resident(u32),
}

/// Deadlines in order. They come due one instant at a time, so that a live run which has fallen
/// behind the clock still does things in the order in which a simulation would.
#[derive(Default)]
pub struct Timers {
    ahead: BTreeSet<(u64, Alarm)>,
    leases: FxHashMap<(AgentId, KindId), u64>,
    /// The last instant that has come due.
    pub reached_ns: u64,
}

impl Timers {
    #[inline]
    pub fn set(&mut self, deadline_ns: u64, alarm: Alarm) {
        self.ahead.insert((deadline_ns, alarm));
    }

    #[inline]
    pub fn unset(&mut self, deadline_ns: u64, alarm: Alarm) {
        self.ahead.remove(&(deadline_ns, alarm));
    }

    /// Replaces the end of a lease. With `None`, there is none.
    pub fn set_lease(&mut self, agent: AgentId, service: KindId, ends_ns: Option<u64>) {
        self.leases.remove(&(agent, service)).inspect(|&old_ns| self.unset(old_ns, Alarm::Lease(agent, service)));
        if let Some(ends_ns) = ends_ns {
            self.leases.insert((agent, service), ends_ns);
            self.set(ends_ns, Alarm::Lease(agent, service));
        }
    }

    /// The earliest deadline that has not come due.
    #[inline]
    pub fn next_ns(&self) -> Option<u64> {
        self.ahead.first().map(|(deadline_ns, _)| *deadline_ns)
    }

    /// Removes one alarm that is due by `instant_ns`.
    pub fn pop(&mut self, instant_ns: u64) -> Option<Alarm> {
        self.reached_ns = self.reached_ns.max(instant_ns);
        self.next_ns()
            .filter(|&next_ns| next_ns <= instant_ns)
            .and_then(|_| self.ahead.pop_first())
            .map(|(_, alarm)| alarm)
    }
}
