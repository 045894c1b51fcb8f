//! The states that a search has seen, packed end to end, each with the way back to the start.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxBuildHasher;

/// A state that has been seen: where its record begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node(u32);

/// How far a state is from the start: in the intruder's operations, and then in moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u32);

impl Rank {
    const MOVE_BITS: u32 = 24;

    pub fn operations(self) -> u32 {
        self.0 >> Self::MOVE_BITS
    }

    pub fn moves(self) -> u32 {
        self.0 % (1 << Self::MOVE_BITS)
    }

    /// One move further on, in which there were so many operations.
    pub fn after(self, operations: u32) -> Self {
        Self((self.operations() + operations) << Self::MOVE_BITS | (self.moves() + 1).min((1 << Self::MOVE_BITS) - 1))
    }
}

/// A record is the state's parent, its rank, its length and its number, as four bytes each, and then the state.
#[derive(Default)]
pub struct Store {
    records: Vec<u8>,
    /// Each record with its hash, so that growing the table need not visit the records.
    table: HashTable<(Node, u32)>,
}

const PARENT: usize = 0;
const RANK: usize = 4;
const LENGTH: usize = 8;
const NUMBER: usize = 12;
const STATE: usize = 16;

impl Store {
    /// The most memory that a store can use, since its records are found by 32 bits.
    pub const MOST_BYTES: u64 = 4_000_000_000;

    /// Notes one way to a state, and gives the state and whether this way is the shortest yet. The start is its own parent.
    #[inline]
    pub fn reach(&mut self, state: &[u8], parent: Option<Node>, rank: Rank) -> (Node, bool) {
        let hash = FxBuildHasher.hash_one(state) as u32;
        let number = self.table.len() as u32;
        let is_same = |&(node, other): &(Node, u32)| other == hash && state_at(&self.records, node) == state;
        match self.table.entry(spread(hash), is_same, |&(_, hash)| spread(hash)) {
            Entry::Occupied(known) => {
                let node = known.get().0;
                let is_shorter = rank < self.rank(node);
                if let Some(parent) = parent.filter(|_| is_shorter) {
                    let header = &mut self.records[node.0 as usize..][..LENGTH];
                    header.copy_from_slice([parent.0, rank.0].map(u32::to_le_bytes).as_flattened());
                }
                (node, is_shorter)
            }
            Entry::Vacant(place) => {
                let node = Node(self.records.len() as u32);
                place.insert((node, hash));
                self.records.extend(
                    [parent.unwrap_or(node).0, rank.0, state.len() as u32, number].map(u32::to_le_bytes).as_flattened(),
                );
                self.records.extend(state);
                (node, true)
            }
        }
    }

    pub fn state(&self, node: Node) -> &[u8] {
        state_at(&self.records, node)
    }

    pub fn rank(&self, node: Node) -> Rank {
        Rank(word(&self.records, node, RANK))
    }

    /// How many states were found before it.
    #[inline]
    pub fn number(&self, node: Node) -> u32 {
        word(&self.records, node, NUMBER)
    }

    /// The states from the start to `node`.
    pub fn path(&self, node: Node) -> Vec<Node> {
        let parent = |&child: &Node| Some(Node(word(&self.records, child, PARENT))).filter(|&parent| parent != child);
        let mut path: Vec<_> = std::iter::successors(Some(node), parent).collect();
        path.reverse();
        path
    }

    pub fn len(&self) -> u64 {
        self.table.len() as u64
    }

    /// The memory that it takes. A table that is about to grow needs its old and its new room at once.
    pub fn bytes(&self) -> u64 {
        let is_nearly_full = self.table.len() > self.table.capacity() - self.table.capacity() / 16;
        (self.records.len() + self.table.allocation_size() * if is_nearly_full { 3 } else { 1 }) as u64
    }
}

#[inline]
fn word(records: &[u8], node: Node, offset: usize) -> u32 {
    u32::from_le_bytes(*records[node.0 as usize + offset..].first_chunk().expect("a record has a whole header"))
}

#[inline]
fn state_at(records: &[u8], node: Node) -> &[u8] {
    &records[node.0 as usize + STATE..][..word(records, node, LENGTH) as usize]
}

/// The table uses both ends of a hash.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Among so many, some pairs share the 32 bits of hash that the table keeps.
    #[test]
    fn states_with_the_same_hash_are_told_apart() {
        let mut store = Store::default();
        for number in 0..400_000_u128 {
            store.reach(&number.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).to_le_bytes(), None, Rank(0));
        }
        assert_eq!(store.len(), 400_000);
    }

    #[test]
    fn a_rank_counts_operations_before_moves() {
        let (short, cheap) = (Rank::default().after(1), Rank::default().after(0).after(0));
        assert_eq!([short, cheap].map(|rank| (rank.operations(), rank.moves())), [(1, 1), (0, 2)]);
        assert!(cheap < short);
    }
}
