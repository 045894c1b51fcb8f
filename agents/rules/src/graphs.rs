//! How rules set each other off: by the events that they raise, and by the vars that they set.

use defeater_behaviours::Rank;
use defeater_behaviours::expr::{Place, Truth};
use defeater_capture::{BeliefId, KindId, Value};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::Base;

/// No more links than this are looked at.
const MOST_LINKS: usize = 2_000_000;

/// One way in which a rule sets off another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    /// It raises the other's event, or a part of that, which is this one.
    Triggers(KindId),
    /// It gives this var or table a value that may make the other's guard true.
    Activates(BeliefId),
}

/// The triggering graph and the activation graph of one base.
pub struct Graphs {
    /// For each rule, those that it may set off.
    pub links: Vec<Vec<(Rank, Link)>>,
    /// Whether no link was left out for being one too many.
    pub is_complete: bool,
}

impl Graphs {
    /// The graphs of a base.
    pub fn new(base: &Base) -> Self {
        let mut readers = FxHashMap::<BeliefId, Vec<Rank>>::default();
        for rank in base.ranks().filter(|&rank| base.rule(rank).on.is_some()) {
            base.rule(rank).watched.iter().for_each(|&var| readers.entry(var).or_default().push(rank));
        }
        let mut allowance = 0..MOST_LINKS;
        let links_of = |rank: Rank| {
            let (writes, mut links): (FxHashMap<_, _>, IndexSet<_>) = (base.writes(rank).collect(), IndexSet::new());
            for raised in base.raises(rank) {
                let triggered = wholes(base, raised).into_iter().flat_map(|kind| base.compiled.triggered_by(kind));
                links.extend(triggered.zip(&mut allowance).map(|(&other, _)| (other, Link::Triggers(raised))));
            }
            let read = |place| match place {
                Place::Belief(var) => writes.get(&var).cloned().flatten().unwrap_or_default(),
                _ => Value::Unknown,
            };
            for (var, _) in base.writes(rank) {
                let watchers = base
                    .compiled
                    .enabled_by(var, writes[&var].as_ref())
                    .chain(readers.get(&var).into_iter().flatten().copied());
                let may_pass = |&other: &Rank| {
                    other != rank && base.code(other).guards().all(|guard| guard.truth(&read) != Truth::False)
                };
                links.extend(
                    watchers
                        .zip(&mut allowance)
                        .map(|(other, _)| other)
                        .filter(may_pass)
                        .map(|other| (other, Link::Activates(var))),
                );
            }
            links.sort_by_key(|(other, _)| *other);
            links.into_iter().collect()
        };
        Self { links: base.ranks().map(links_of).collect(), is_complete: !allowance.is_empty() }
    }

    /// The rules whose events a rule raises, whole or in part.
    pub(crate) fn triggered_by(&self, rank: Rank) -> impl Iterator<Item = Rank> {
        self.links[rank as usize].iter().filter(|(_, link)| matches!(link, Link::Triggers(_))).map(|(other, _)| *other)
    }
}

/// An event, and every complex event that it is a part of, at any depth.
fn wholes(base: &Base, event: KindId) -> IndexSet<KindId> {
    let mut wholes = IndexSet::from([event]);
    for at in 0.. {
        let Some(&part) = wholes.get_index(at) else { break };
        wholes.extend(base.compiled.fed_by(part).iter().map(|&whole| base.compiled.composites[whole].kind));
    }
    wholes
}
