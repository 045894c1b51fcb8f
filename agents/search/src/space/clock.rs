//! Time in a search: its grain, the timers of a snapshot, and what comes due as it passes.

use defeater_behaviours::expr::Expr;
use defeater_behaviours::{CheckedProperty, Machine, Verb};
use defeater_runtime::{Command, DirectoryAction, Medium, System, nanoseconds};

use super::Inexact;
use super::advance::Advance;
use super::snapshot::Timer;
use super::tables::Purpose;

/// The grain of time in a search. Nothing happens between its multiples.
///
/// With fixed latencies it is the greatest common divisor of every duration. A run with any latencies in a range can be rounded
/// to that too, up, down or at any threshold, and keeps each bound that includes its ends (Henzinger, Manna and Pnueli, 1992).
/// The mean of rounding up and down also keeps each step on its side of every fixed instant, and so needs halves.
/// Keeping a missed `within` missed as well takes a third rounding, and so quarters.
pub fn tick_ns<'a>(system: &System<Machine>, properties: impl Iterator<Item = &'a CheckedProperty> + Clone) -> u64 {
    let named = properties.clone().flat_map(CheckedProperty::predicates).flat_map(Expr::instants);
    let instants = named.chain(system.script.iter().flatten().map(|(at, _)| nanoseconds(*at)));
    let timers = system.schema.outlines.iter().flat_map(|outline| outline.timers());
    let of_actions = system.behaviours.iter().flat_map(Machine::actions).filter_map(|action| match action.verb {
        Verb::Send(_, within_ns) | Verb::Reply(_, within_ns) => within_ns.map(u64::from),
        Verb::Directory(DirectoryAction::Register(lease), _) => lease.map(nanoseconds),
        _ => None,
    });
    let mut strict: Vec<u64> = instants.chain(of_actions).collect();
    let is_refined = system.network.has_jitter() && !strict.is_empty();
    let withins: Vec<_> = properties.filter_map(|property| property.within).filter(|_| is_refined).collect();
    let parts = if withins.is_empty() { 1 + u64::from(is_refined) } else { 4 };
    strict.extend(
        timers.chain(system.network.links.iter().flat_map(|link| link.latency)).chain(withins).map(nanoseconds),
    );
    let whole_ns = strict.into_iter().fold(0, common_divisor);
    if whole_ns.is_multiple_of(parts) { (whole_ns / parts).max(1) } else { 1 }
}

pub fn common_divisor(one: u64, other: u64) -> u64 {
    if other == 0 { one } else { common_divisor(other, one % other) }
}

impl Advance<'_, '_> {
    #[inline]
    pub(super) fn set_timer(&mut self, purpose: u32, left_ns: Option<u64>) {
        match (self.at.timers.binary_search_by_key(&purpose, |timer| timer.purpose), left_ns) {
            (Ok(at), Some(left_ns)) => self.at.timers[at].left_ns = left_ns,
            (Ok(at), None) => _ = self.at.timers.remove(at),
            (Err(at), Some(left_ns)) => self.at.timers.insert(at, Timer { purpose, left_ns }),
            (Err(_), None) => {}
        }
    }

    /// As in a container, the script, the leases and the messages that are due all come before any step.
    pub(super) fn wait(&mut self, time_ns: u64) {
        self.at.passed_ns = if self.space.watched.is_timed() { time_ns } else { 0 };
        self.tape.iter_mut().for_each(|tape| tape.now_ns += time_ns);
        // After a failure has ended the run, time passes only for the predicates, and may outlast any timer.
        if self.surroundings().is_aborted {
            return;
        }
        self.at.timers.iter_mut().for_each(|timer| timer.left_ns -= time_ns);
        self.at.underway.iter_mut().for_each(|(left_ns, _)| *left_ns -= time_ns);
        self.at.all_letters_mut().for_each(|letter| letter.life_ns = letter.life_ns.saturating_sub(time_ns));

        let purposes = &self.space.tables.purposes;
        let is_due = |timer: &mut Timer| {
            timer.left_ns == 0 && !matches!(purposes[timer.purpose as usize], Purpose::Decision(..))
        };
        let mut due: Vec<_> =
            self.at.timers.extract_if(.., is_due).map(|timer| purposes[timer.purpose as usize]).collect();
        due.sort_by_key(
            |purpose| if let Purpose::Lease(agent, service) = *purpose { Some((agent, service)) } else { None },
        );
        let is_tied = due.len() > 1
            || self.at.timers.iter().any(|timer| timer.left_ns == 0)
            || self.at.underway.iter().any(|(left_ns, _)| *left_ns == 0);
        for purpose in due {
            if let Purpose::Lease(agent, service) = purpose {
                if is_tied && self.space.system.network.has_jitter() {
                    self.note_inexact(Inexact::Lease(service));
                }
                self.list(agent, service, None);
            } else {
                let script = self.space.system.script.as_deref().unwrap_or_default();
                self.follow_script(nanoseconds(script[self.surroundings().script].0));
            }
        }
        for (_, letter) in self.at.underway.extract_if(.., |(left_ns, _)| *left_ns == 0).collect::<Vec<_>>() {
            self.arrive(letter);
        }
    }

    pub(super) fn follow_script(&mut self, now_ns: u64) {
        let system = self.space.system;
        for (at, command) in system.script.iter().flatten().skip(self.surroundings().script) {
            if nanoseconds(*at) > now_ns {
                let purpose = self.space.tables.intern_purpose(Purpose::Script);
                return self.set_timer(purpose, Some(nanoseconds(*at) - now_ns));
            }
            self.change().script += 1;
            match command.clone() {
                Command::Send(message) => self.announce(message),
                Command::Tell(agent, _) if self.space.is_cut(agent) => {}
                Command::Tell(agent, told) => {
                    let state = self.space.tables.state(self.at.locals[agent.index()]).clone();
                    self.change().world.tell(system, agent, &state, told);
                }
            }
        }
    }
}
