//! What the network and the intruder may do, one operation in one place at a time.

use defeater_behaviours::{Machine, Program};
use defeater_capture::{AgentId, BeliefId, KindId, Meddler, Members, Operation};
use defeater_runtime::{Behaviour, Link, System};

use super::{Setup, Space};

/// One operation that someone may do in one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Power {
    /// Who.
    pub by: Meddler,
    /// What.
    pub operation: Operation,
    /// Where.
    pub reach: Reach,
}

/// Where a power acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    /// On the links from some agents to others.
    Link(Members, Members),
    /// On an input of some agents.
    Sensor(Members, BeliefId),
}

impl Power {
    /// Whether it acts on what one agent sends another.
    pub(crate) fn is_on(&self, sender: AgentId, receiver: AgentId) -> bool {
        matches!(self.reach, Reach::Link(from, to) if Link { from, to, ..Link::default() }.joins(sender, receiver))
    }

    /// Whether it acts on this input.
    pub(crate) fn is_at(&self, agent: AgentId, belief: BeliefId) -> bool {
        matches!(self.reach, Reach::Sensor(agents, input) if input == belief && agents.position(agent).is_some())
    }

    /// Whether nothing is ever sent where it acts, so that it is of no use.
    pub fn is_idle(&self, system: &System<Machine>) -> bool {
        let Reach::Link(senders, receivers) = self.reach else { return false };
        let sent = &system.behaviour(AgentId(senders.first)).sends;
        !sent.iter().any(|(_, there)| receivers.iter().any(|to| there.position(to).is_some()))
    }

    /// Whether it can do all that `other` can.
    pub fn includes(&self, other: &Self) -> bool {
        let covers = |all: Members, some: Members| some.iter().all(|agent| all.position(agent).is_some());
        self.operation == other.operation
            && match (self.reach, other.reach) {
                (Reach::Link(from, to), Reach::Link(some, there)) => covers(from, some) && covers(to, there),
                (Reach::Sensor(all, input), Reach::Sensor(some, same)) => input == same && covers(all, some),
                _ => false,
            }
    }

    /// Each message that it could forge and that could be taken, as its kind, its sender and its receiver.
    pub(crate) fn forgeries(&self, system: &System<Machine>) -> Vec<(KindId, AgentId, AgentId)> {
        let (Operation::Forge, Reach::Link(senders, receivers)) = (self.operation, self.reach) else {
            return Vec::new();
        };
        let sender = system.behaviour(AgentId(senders.first));
        let mut forgeries = Vec::new();
        for to in receivers.iter() {
            let sent = sender.sends.iter().filter(|(_, there)| there.position(to).is_some()).map(|(kind, _)| *kind);
            let mut kinds: Vec<_> =
                sent.filter(|&kind| system.behaviour(to).hears(kind) || sender.bounce(kind).is_some()).collect();
            kinds.sort_unstable();
            kinds.dedup();
            for from in senders.iter().filter(|&from| from != to) {
                forgeries.extend(kinds.iter().map(|&kind| (kind, from, to)));
            }
        }
        forgeries
    }
}

pub fn list(program: &Program, setup: &Setup) -> Vec<Power> {
    let (network, intruder) = (&program.system.network, &program.intruder);
    let mut powers = indexmap::IndexSet::new();
    let mut grant =
        |by, can: &[Operation], reach| powers.extend(can.iter().map(|&operation| Power { by, operation, reach }));
    for link in network.links.iter().filter(|_| setup.has_faults && network.faults > 0) {
        grant(Meddler::Network, &link.can, Reach::Link(link.from, link.to));
    }
    if setup.has_intruder && intruder.budget > 0 {
        intruder.links.iter().for_each(|link| grant(Meddler::Intruder, &link.can, Reach::Link(link.from, link.to)));
        intruder
            .sensors
            .iter()
            .for_each(|sensor| grant(Meddler::Intruder, &sensor.can, Reach::Sensor(sensor.agents, sensor.input)));
    }
    powers.into_iter().collect()
}

impl Space<'_> {
    /// Whether a power may be used once more, after so many faults and so many of the intruder's operations.
    #[inline]
    pub(super) fn affords(&self, power: u16, faults: u32, spent: u32) -> bool {
        !self.closed.contains(power.into())
            && match self.powers[usize::from(power)].by {
                Meddler::Network => faults < self.system.network.faults,
                _ => spent < self.budget,
            }
    }
}
