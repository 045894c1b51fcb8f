//! The classes of many values at once, in groups that no condition ties together, and a search through them.

use std::ops::ControlFlow;

use defeater_capture::Value;
use indexmap::{IndexMap, IndexSet};

use crate::classes::{Axis, partition};
use crate::expr::{Expr, Place, Truth};

/// How many classes one search may try.
const MOST_TRIES: u32 = 50_000;

/// Some places, each with a value.
pub type Choice = Vec<(Place, Value)>;

/// What each place holds.
pub type Reader<'a> = &'a dyn Fn(Place) -> Value;

/// The classes of some axes.
pub struct Grouping {
    /// For each group, one choice from each of its classes.
    pub groups: Vec<Vec<Choice>>,
    /// Whether they stand for all values.
    pub exact: bool,
}

/// The positions of `places` and of `conditions`, in groups that share nothing. The conditions that read none of
/// the places are under `None`.
pub fn ties<'a>(
    places: &IndexSet<Place>,
    conditions: impl Iterator<Item = &'a Expr> + Clone,
) -> IndexMap<Option<usize>, (Vec<usize>, Vec<usize>)> {
    let members = |condition: &'a Expr| condition.reads().filter_map(|place| places.get_index_of(&place));
    let mut leaders: Vec<usize> = (0..places.len()).collect();
    for condition in conditions.clone() {
        let joined: IndexSet<usize> = members(condition).map(|member| leaders[member]).collect();
        if joined.len() > 1 {
            leaders.iter_mut().filter(|leader| joined.contains(*leader)).for_each(|leader| *leader = joined[0]);
        }
    }
    let mut groups = IndexMap::<_, (Vec<usize>, Vec<usize>)>::new();
    leaders.iter().enumerate().for_each(|(member, &leader)| groups.entry(Some(leader)).or_default().0.push(member));
    for (at, condition) in conditions.enumerate() {
        groups.entry(members(condition).next().map(|member| leaders[member])).or_default().1.push(at);
    }
    groups
}

/// What a place holds with `choice` laid over `fixed`.
pub fn overlay(choice: &[(Place, Value)], fixed: Reader, place: Place) -> Value {
    choice.iter().find(|(chosen, _)| *chosen == place).map_or_else(|| fixed(place), |(_, value)| value.clone())
}

impl Grouping {
    /// Divides the values of `axes` by what they make of `conditions`, as [`partition`] does.
    pub fn new(axes: Vec<Axis>, conditions: &[&Expr], fixed: Reader, keep_ends: bool, effort: &mut u64) -> Self {
        let places: IndexSet<Place> = axes.iter().map(|axis| axis.place).collect();
        let (mut axes, mut grouping): (Vec<_>, _) =
            (axes.into_iter().map(Some).collect(), Self { groups: Vec::new(), exact: true });
        for (members, tied) in ties(&places, conditions.iter().copied()).values().filter(|(it, _)| !it.is_empty()) {
            let own: Vec<Axis> = members.iter().filter_map(|&member| axes[member].take()).collect();
            let found =
                partition(&own, &tied.iter().map(|&at| conditions[at]).collect::<Vec<_>>(), fixed, keep_ends, effort);
            grouping.exact &= found.exact && own.iter().all(|axis| axis.is_whole);
            let choice = |values: Vec<Value>| own.iter().map(|axis| axis.place).zip(values).collect();
            grouping.groups.push(found.classes.into_iter().map(|class| choice(class.values)).collect());
        }
        grouping
    }

    /// How many ways there are to pick one class of each group.
    pub fn combinations(&self) -> u64 {
        self.groups.iter().fold(1, |count, group| count.saturating_mul(group.len() as u64))
    }

    /// Up to `most` choices for all the places that `wanted` does not find false, and whether there are no others.
    /// It is also asked of choices that are not yet whole, whose other places are unknown.
    pub fn solutions(&self, fixed: Reader, wanted: &dyn Fn(Reader) -> Truth, most: usize) -> (Vec<Choice>, bool) {
        let (mut found, mut tries) = (Vec::new(), 0..MOST_TRIES);
        let open: IndexSet<Place> = self.groups.iter().flat_map(|group| &group[0]).map(|(place, _)| *place).collect();
        let rest = |place| if open.contains(&place) { Value::Unknown } else { fixed(place) };
        let flow = self.extend(0, &mut Vec::new(), &mut |choice, is_whole| {
            tries.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()))?;
            let is_possible = matches!(wanted(&|place| overlay(choice, &rest, place)), Truth::True | Truth::Unknown);
            found.extend((is_possible && is_whole).then(|| choice.to_vec()));
            if found.len() < most { ControlFlow::Continue(is_possible) } else { ControlFlow::Break(()) }
        });
        (found, flow.is_continue() && self.exact)
    }

    fn extend(
        &self,
        group: usize,
        choice: &mut Choice,
        is_worth_it: &mut impl FnMut(&Choice, bool) -> ControlFlow<(), bool>,
    ) -> ControlFlow<()> {
        if is_worth_it(choice, group == self.groups.len())? {
            for class in self.groups.get(group).into_iter().flatten() {
                choice.extend_from_slice(class);
                self.extend(group + 1, choice, is_worth_it)?;
                choice.truncate(choice.len() - class.len());
            }
        }
        ControlFlow::Continue(())
    }
}

/// The least of some truths: false if one is false or faulty, and true if all are.
pub fn all_of(truths: impl IntoIterator<Item = Truth>) -> Truth {
    let mut least = Truth::True;
    for truth in truths {
        match truth {
            Truth::False | Truth::Faulty => return Truth::False,
            Truth::Unknown => least = Truth::Unknown,
            Truth::True => {}
        }
    }
    least
}
