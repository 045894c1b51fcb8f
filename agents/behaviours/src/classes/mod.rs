//! Equivalence classes: a few values that stand for all the values that some conditions can tell apart.
//!
//! Numbers are searched by bisection for the points at which a comparison turns, so one value in a
//! billion costs thirty evaluations. The conditions are only ever evaluated, never solved, which is
//! why closures need no special case.

mod axis;
mod line;

use std::ops::RangeInclusive;

use defeater_capture::{Range, Type, Value};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::expr::{Expr, Operator, Place, Query, Truth};
pub use axis::Axis;
use line::{Line, degree};

/// Spaces this small are always tried whole.
const SMALL: u64 = 4096;
/// Spaces up to this size are tried whole where bisection is not exact, while the effort lasts.
const LARGE: u64 = 1 << 21;
/// A range up to this size is cut into stretches value by value, where bisection is not exact.
const CURVED: u64 = 1 << 16;
const MOST_CLASSES: usize = 4096;
/// The boundaries of a query are sure to be found if it looks at no more combinations of rows than this.
const MOST_ROWS_FOLLOWED: usize = 1024;

/// One class: a value for each axis, and what each condition comes to there.
pub struct Class {
    /// Where it can be, this lies on the boundary of the first condition that has one.
    pub values: Vec<Value>,
    /// One for each condition.
    pub truths: Vec<Truth>,
}

/// The classes of some axes.
pub struct Partition {
    /// One for each combination of truths that was found.
    pub classes: Vec<Class>,
    /// Whether every combination that exists is sure to have been found.
    pub exact: bool,
}

/// Divides the values of `axes` by what they make of `conditions`.
///
/// `fixed` gives every other place. `effort` is how much may still be spent on large spaces, in plain operations.
/// With `keep_ends`, the two ends of each range are classes of their own.
pub fn partition(
    axes: &[Axis],
    conditions: &[&Expr],
    fixed: &dyn Fn(Place) -> Value,
    keep_ends: bool,
    effort: &mut u64,
) -> Partition {
    let mut search = Search::new(axes, conditions, fixed, keep_ends);
    let size =
        axes.iter().try_fold(1_u64, |size, axis| size.checked_mul(axis.last().checked_add(1)?)).unwrap_or(u64::MAX);
    search.follow_boundaries();

    let mut exact = matches!(axes, [axis] if !axis.keep_apart && (!axis.is_range() || search.is_straight(axis.place)));
    let work =
        |condition: &&Expr| condition.parts().map(weight).sum::<u64>().saturating_mul(search.rows_in(condition) as u64);
    let cost = size.saturating_mul(conditions.iter().map(work).fold(0, u64::saturating_add));
    if !exact && ((size <= SMALL && cost <= SMALL * LARGE / 64) || (size <= LARGE && cost <= *effort)) {
        *effort = effort.saturating_sub(cost);
        search.try_everything();
        exact = true;
    }
    let class = |point: &Vec<u64>| Class {
        values: axes.iter().zip(point).map(|(axis, &at)| axis.nth(at)).collect(),
        truths: conditions.iter().map(|condition| condition.truth(&|place| search.read(point, place))).collect(),
    };
    Partition { classes: search.found.values().map(class).collect(), exact: exact && search.found.len() < MOST_CLASSES }
}

/// Cuts a range into stretches, in order, on each of which every one of `conditions` comes to one thing.
///
/// The conditions read the numbers at `place`, and `fixed` gives every other place. Unless the
/// second part of the answer is true, a condition is curved and may turn inside a stretch as well.
pub fn stretches(
    place: Place,
    range: Range,
    conditions: &[&Expr],
    fixed: &dyn Fn(Place) -> Value,
) -> (Vec<RangeInclusive<u64>>, bool) {
    let axes = [Axis::new(place, &Type::Number(range), &[], Vec::new())];
    let search = Search::new(&axes, conditions, fixed, false);
    let is_straight = search.is_straight(place);
    let rows = || conditions.iter().map(|condition| search.rows_in(condition) as u64).max().unwrap_or(1);
    let is_tried_whole = !is_straight && range.last() < CURVED && range.last().saturating_mul(rows()) <= LARGE;
    let mut stops: Vec<u64> = if is_tried_whole {
        (0..=range.last()).collect()
    } else {
        conditions.iter().flat_map(|condition| Line::new(&search, &[0], 0).turns_of(condition)).chain([0]).collect()
    };
    stops.sort_unstable();
    let truths =
        |at: u64| conditions.iter().map(|condition| condition.truth(&|place| search.read(&[at], place))).collect();
    let mut starts: Vec<(u64, Vec<Truth>)> = stops.into_iter().map(|at| (at, truths(at))).collect();
    starts.dedup_by(|(_, later), (_, earlier)| later == earlier);
    let ends = starts.iter().skip(1).map(|(next, _)| next - 1).chain([range.last()]);
    (starts.iter().zip(ends).map(|((first, _), last)| *first..=last).collect(), is_straight || is_tried_whole)
}

struct Search<'a> {
    axes: &'a [Axis],
    conditions: &'a [&'a Expr],
    fixed: &'a dyn Fn(Place) -> Value,
    keep_ends: bool,
    /// The first point seen with each signature. A point is a position on each axis.
    found: IndexMap<Vec<u64>, Vec<u64>, FxBuildHasher>,
    /// Each line that has been walked: its axis, and its position on the others.
    walked: FxHashSet<(usize, Vec<u64>)>,
    signature: Vec<u64>,
}

impl<'a> Search<'a> {
    fn new(axes: &'a [Axis], conditions: &'a [&'a Expr], fixed: &'a dyn Fn(Place) -> Value, keep_ends: bool) -> Self {
        let (found, walked, signature) = Default::default();
        Self { axes, conditions, fixed, keep_ends, found, walked, signature }
    }

    fn read(&self, point: &[u64], place: Place) -> Value {
        match self.axes.iter().position(|axis| axis.place == place) {
            Some(at) => self.axes[at].nth(point[at]),
            None => (self.fixed)(place),
        }
    }

    fn conditions_on(&self, place: Place) -> impl Iterator<Item = &'a Expr> + use<'a> {
        self.conditions.iter().copied().filter(move |condition| condition.reads().any(|read| read == place))
    }

    /// Whether bisection is sure to find every turn along `place`.
    fn is_straight(&self, place: Place) -> bool {
        self.conditions_on(place)
            .all(|condition| degree(condition, place) <= 1 && self.rows_in(condition) <= MOST_ROWS_FOLLOWED)
    }

    /// How many combinations of rows a condition may look at. A table that is an axis counts as its first value.
    fn rows_in(&self, condition: &Expr) -> usize {
        let rows = |table: &Expr| {
            if let Ok(Value::Table(rows)) = table.eval(&|place| self.read(&vec![0; self.axes.len()], place)) {
                rows.len().max(1)
            } else {
                1
            }
        };
        let selects =
            condition.parts().filter(|part| matches!(part, Expr::Apply(Operator::Query(Query::Select(..)), _)));
        selects.flat_map(|select| &select.operands()[2..]).map(rows).fold(1, usize::saturating_mul)
    }

    fn visit(&mut self, point: &[u64]) {
        let mut signature = std::mem::take(&mut self.signature);
        signature.clear();
        signature
            .extend(self.conditions.iter().map(|condition| condition.truth(&|place| self.read(point, place)) as u64));
        signature.extend(self.axes.iter().zip(point).map(|(axis, &at)| match &axis.special {
            _ if axis.keep_apart => at,
            Some(special) if *special == axis.nth(at) => 3,
            _ if self.keep_ends => u64::from(at == 0) + 2 * u64::from(at == axis.last()),
            _ => 0,
        }));
        if self.found.len() < MOST_CLASSES && !self.found.contains_key(&signature) {
            self.found.insert(signature.clone(), point.into());
        }
        self.signature = signature;
    }

    /// Walks along each axis from three corners, and then from each class that this turns up.
    fn follow_boundaries(&mut self) {
        if self.axes.len() <= 1 {
            return self.walk_from(&vec![0; self.axes.len()]);
        }
        for halves in [1, 0, 2] {
            self.walk_from(
                &self
                    .axes
                    .iter()
                    .map(|axis| if halves == 2 { axis.last() } else { axis.last() / 2 * halves })
                    .collect::<Vec<_>>(),
            );
        }
        let mut walked = 0;
        while let Some((_, point)) = self.found.get_index(walked).filter(|_| self.found.len() < MOST_CLASSES) {
            self.walk_from(&point.clone());
            walked += 1;
        }
    }

    fn walk_from(&mut self, start: &[u64]) {
        for (along, axis) in self.axes.iter().enumerate() {
            let mut point = start.to_vec();
            point[along] = 0;
            if !self.walked.insert((along, point.clone())) {
                continue;
            }
            let mut stops = IndexSet::<u64, FxBuildHasher>::default();
            if axis.is_range() {
                for condition in self.conditions_on(axis.place) {
                    stops.extend(Line::new(self, start, along).turns_of(condition));
                }
            }
            stops.extend(axis.landmarks());
            for stop in stops {
                point[along] = stop;
                self.visit(&point);
            }
        }
        self.visit(start);
    }

    fn try_everything(&mut self) {
        let mut point = vec![0; self.axes.len()];
        loop {
            self.visit(&point);
            let Some(wheel) = point.iter().zip(self.axes).position(|(&at, axis)| at < axis.last()) else { return };
            point[wheel] += 1;
            point[..wheel].fill(0);
        }
    }
}

/// Roughly what one part of an expression costs to evaluate.
fn weight(part: &Expr) -> u64 {
    match part {
        Expr::Apply(Operator::Collection(_) | Operator::Quantify(..), _) => 100,
        Expr::Apply(Operator::Call(_), _) => 10,
        _ => 1,
    }
}
