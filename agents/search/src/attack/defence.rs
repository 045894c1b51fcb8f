//! The smallest sets of the intruder's powers without which it has no attack.
//!
//! A defence must close a power of every attack that is known. Each smallest set that does is put
//! to the search, which either proves it or finds one more attack that the next sets must meet.

use std::collections::BTreeSet;

use defeater_capture::Meddler;
use fixedbitset::FixedBitSet;

use super::Attack;
use crate::search::{Bounds, Next, Search, Visitor};
use crate::space::{Power, Snapshot, Space};
use crate::store::{Node, Rank};

/// No more searches than this are made, and no more defences are listed.
const MOST_SEARCHES: usize = 256;
const MOST_DEFENCES: usize = 16;

/// Some powers that, once closed, leave no attack within the budget.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Defence {
    /// The powers.
    pub closes: Vec<Power>,
}

/// The defences that close the fewest powers.
pub struct Defences {
    /// All are of one size.
    pub smallest: Vec<Defence>,
    /// Whether there are no others of that size, and none smaller. A limit can leave that open.
    pub is_complete: bool,
}

struct Breach<'a> {
    /// The properties, by their position among those watched, that closing something could save.
    defensible: &'a FixedBitSet,
    found: Option<Node>,
}

impl Visitor for Breach<'_> {
    fn state(&mut self, _: &Space, node: Node, _: Rank, snapshot: &Snapshot) -> Next {
        self.found = snapshot.rulings.iter().any(|&(property, _)| self.defensible.contains(property)).then_some(node);
        if self.found.is_some() { Next::Finish } else { Next::Expand }
    }
}

type Powers = BTreeSet<u16>;

impl Defences {
    /// `None` if no property is broken that would hold without the intruder.
    pub(super) fn find(space: &mut Space, targets: &[usize], attacks: &[Attack], bounds: &Bounds) -> Option<Self> {
        let is_defensible = |&at: &usize| {
            attacks
                .iter()
                .find(|attack| attack.property == targets[at])
                .is_some_and(|shortest| shortest.operations().next().is_some())
        };
        let defensible: FixedBitSet = (0..targets.len()).filter(is_defensible).collect();
        defensible.minimum()?;
        let (mut known, mut tried) = (Vec::<Powers>::new(), BTreeSet::new());
        let (mut defences, mut size) = (Self { smallest: Vec::new(), is_complete: true }, 0);
        while size <= space.powers.len() {
            let Some(candidate) = untried(&known, size, &mut Powers::new(), &tried) else {
                if !defences.smallest.is_empty() {
                    break;
                }
                size += 1;
                continue;
            };
            if tried.len() >= MOST_SEARCHES || defences.smallest.len() >= MOST_DEFENCES {
                defences.is_complete = false;
                break;
            }
            space.closed = candidate.iter().map(|&power| power.into()).collect();
            let mut breach = Breach { defensible: &defensible, found: None };
            let search = Search::run(space, bounds, &mut breach);
            match breach.found {
                Some(node) => {
                    let used = search.tape_to(space, node, None).powers.into_iter();
                    known
                        .push(used.filter(|&power| space.powers[usize::from(power)].by == Meddler::Intruder).collect());
                }
                None if search.stop.is_some() || !space.inexact.is_empty() => {
                    return Some(Self { is_complete: false, ..defences });
                }
                None => defences.smallest.push(Defence {
                    closes: candidate.iter().map(|&power| space.powers[usize::from(power)]).collect(),
                }),
            }
            tried.insert(candidate);
        }
        Some(defences)
    }
}

/// A set of `size` powers, with those `chosen`, that meets each of `attacks` and has not been tried.
fn untried(attacks: &[Powers], size: usize, chosen: &mut Powers, tried: &BTreeSet<Powers>) -> Option<Powers> {
    let Some(missed) = attacks.iter().find(|attack| attack.is_disjoint(chosen)) else {
        return (!tried.contains(chosen)).then(|| chosen.clone());
    };
    missed.iter().filter(|_| size > 0).find_map(|&power| {
        chosen.insert(power);
        let found = untried(attacks, size - 1, chosen, tried);
        chosen.remove(&power);
        found
    })
}
