//! Groups of agents: the members of a family, and sets.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::AgentId;

/// Agents with neighbouring ids: one agent, a family, or the whole system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Members {
    /// The id of the first.
    pub first: u32,
    /// How many there are.
    pub count: u32,
}

impl Members {
    /// Every agent, and whoever is outside the system.
    pub const ANYONE: Self = Self { first: 0, count: u32::MAX };

    /// Where `agent` stands among them, if it is one.
    #[inline]
    pub fn position(self, agent: AgentId) -> Option<u32> {
        agent.0.checked_sub(self.first).filter(|&at| at < self.count || self == Self::ANYONE)
    }

    /// The one at `position`, if there is one.
    #[inline]
    pub fn get(self, position: i64) -> Option<AgentId> {
        u32::try_from(position).ok().filter(|&at| at < self.count).map(|at| AgentId(self.first + at))
    }

    /// Each of them.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = AgentId> + ExactSizeIterator + Clone {
        (self.first..self.first.saturating_add(self.count)).map(AgentId)
    }
}

/// A set of agents, as words of 64 bits. Only words that hold a member are kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AgentSet(SmallVec<[(u32, u64); 2]>);

impl AgentSet {
    /// Whether `agent` is a member.
    #[inline]
    pub fn contains(&self, agent: AgentId) -> bool {
        self.word(agent.0 / 64).is_ok_and(|at| self.0[at].1 >> (agent.0 % 64) & 1 == 1)
    }

    /// Makes `agent` a member, or not.
    #[inline]
    pub fn put(&mut self, agent: AgentId, is_member: bool) {
        self.put_word(agent.0 / 64, 1 << (agent.0 % 64), is_member);
    }

    /// Makes each of `others` a member, or not.
    pub fn put_all(&mut self, others: &Self, are_members: bool) {
        others.0.iter().for_each(|&(number, bits)| self.put_word(number, bits, are_members));
    }

    /// How many members it has.
    pub fn len(&self) -> usize {
        self.0.iter().map(|(_, bits)| bits.count_ones() as usize).sum()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Its members, in order.
    pub fn iter(&self) -> impl Iterator<Item = AgentId> {
        self.0.iter().flat_map(|&(number, bits)| {
            let rests = std::iter::successors(Some(bits), |rest| Some(rest & rest.wrapping_sub(1)));
            rests
                .take_while(|&rest| rest != 0)
                .map(move |rest| AgentId(number.wrapping_mul(64) + rest.trailing_zeros()))
        })
    }

    /// Whether every member is among `members`.
    #[inline]
    pub fn is_within(&self, members: Members) -> bool {
        let (Some(&(low, low_bits)), Some(&(high, high_bits))) = (self.0.first(), self.0.last()) else { return true };
        let ends = [
            low.wrapping_mul(64) | low_bits.trailing_zeros(),
            high.wrapping_mul(64) | high_bits.checked_ilog2().unwrap_or(0),
        ];
        ends.into_iter().all(|end| members.position(AgentId(end)).is_some())
    }

    #[inline]
    fn word(&self, number: u32) -> Result<usize, usize> {
        self.0.binary_search_by_key(&number, |(number, _)| *number)
    }

    #[inline]
    fn put_word(&mut self, number: u32, bits: u64, are_members: bool) {
        match (self.word(number), are_members) {
            (Ok(at), true) => self.0[at].1 |= bits,
            (Ok(at), false) if self.0[at].1 & !bits == 0 => _ = self.0.remove(at),
            (Ok(at), false) => self.0[at].1 &= !bits,
            (Err(at), true) => self.0.insert(at, (number, bits)),
            (Err(_), false) => {}
        }
    }
}

impl FromIterator<AgentId> for AgentSet {
    fn from_iter<I: IntoIterator<Item = AgentId>>(agents: I) -> Self {
        let mut set = Self::default();
        agents.into_iter().for_each(|agent| set.put(agent, true));
        set
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_sets_are_equal_however_they_were_made() {
        let mut set: AgentSet = [700, 3, 64, u32::MAX].map(AgentId).into_iter().collect();
        set.put_all(&[64, 65, u32::MAX].map(AgentId).into_iter().collect(), false);
        assert_eq!(set, [3, 700].map(AgentId).into_iter().collect());
        assert_eq!(set.iter().collect::<Vec<_>>(), [AgentId(3), AgentId(700)]);
        assert!(set.is_within(Members { first: 3, count: 698 }) && !set.is_within(Members { first: 3, count: 697 }));
    }
}
