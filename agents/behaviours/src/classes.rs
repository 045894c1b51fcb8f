//! Equivalence classes: a few values that stand for all the values that some conditions can tell apart.
//!
//! Numbers are searched by bisection for the points at which a comparison turns, so one value in a
//! billion costs thirty evaluations. The conditions are only ever evaluated, never solved, which is
//! why closures need no special case.

use std::ops::RangeInclusive;

use defeater_capture::{Range, Text, Type, Value};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::expr::{Aggregate, Arithmetic, Expr, Operator, Place, Query, Truth, compare};

/// Spaces this small are always tried whole.
const SMALL: u64 = 4096;
/// Spaces up to this size are tried whole where bisection is not exact, while the effort lasts.
const LARGE: u64 = 1 << 21;
/// A range up to this size is cut into stretches value by value, where bisection is not exact.
const CURVED: u64 = 1 << 16;
const MOST_CLASSES: usize = 4096;
/// How many evenly spaced points a curve is sampled at, and how many around each turn.
const SAMPLES: u64 = 64;
/// The boundaries of a query are sure to be found if it looks at no more combinations of rows than this.
const MOST_ROWS_FOLLOWED: usize = 1024;
/// Of a larger one, so many are looked at.
const ROWS_SAMPLED: usize = 8;

/// One value that is free to vary.
pub struct Axis {
    /// Where the conditions read it.
    pub place: Place,
    values: Values,
    /// Whether each of its values is a class of its own.
    pub keep_apart: bool,
    /// A value that must not share a class with any other.
    pub special: Option<Value>,
    /// Whether it has every value that the place can hold.
    pub is_whole: bool,
}

enum Values {
    Listed(Vec<Value>),
    Range(Range),
}

impl Axis {
    /// An axis over `ty`. `words` stand for all text, and `agents` for all the agents or sets of an agent or set type.
    pub fn new(place: Place, ty: &Type, words: &[Text], agents: Vec<Value>) -> Self {
        let texts = |texts: &[Text]| texts.iter().cloned().map(Value::Text).collect();
        let listed: Vec<Value> = match ty {
            Type::Number(range) => {
                return Self::over(place, Values::Range(*range));
            }
            Type::Bool => vec![true.into(), false.into()],
            Type::Text => texts(words),
            Type::Names(names) => texts(names),
            Type::Any(examples) => examples.clone(),
            Type::Agent(_) | Type::Set(_) => agents,
            Type::Map(..) | Type::Table(_) => Vec::new(),
        };
        Self::listed(place, if listed.is_empty() { vec![ty.empty()] } else { listed })
    }

    /// An axis over just these values, of which there is at least one.
    pub fn listed(place: Place, values: Vec<Value>) -> Self {
        Self::over(place, Values::Listed(values))
    }

    fn over(place: Place, values: Values) -> Self {
        Self { place, values, keep_apart: false, special: None, is_whole: true }
    }

    /// The position of its last value, counting from 0.
    pub fn last(&self) -> u64 {
        match &self.values {
            Values::Listed(values) => values.len() as u64 - 1,
            Values::Range(range) => range.last(),
        }
    }

    /// The value at a position.
    pub fn nth(&self, position: u64) -> Value {
        match &self.values {
            Values::Listed(values) => values[position as usize].clone(),
            Values::Range(range) => range.nth(position),
        }
    }

    /// The positions that every search along it begins with.
    fn landmarks(&self) -> Vec<u64> {
        let Values::Range(range) = &self.values else { return (0..=self.last()).collect() };
        let named = self.special.iter().chain(&[Value::Whole(0)]).filter_map(|value| range.position(value));
        let around = named.flat_map(|at| [at, at.saturating_sub(1), at.saturating_add(1).min(range.last())]);
        around.chain([0, range.last()]).collect()
    }
}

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
    let (found, walked, signature) = Default::default();
    let mut search = Search { axes, conditions, fixed, keep_ends, found, walked, signature };
    let size =
        axes.iter().try_fold(1_u64, |size, axis| size.checked_mul(axis.last().checked_add(1)?)).unwrap_or(u64::MAX);
    search.follow_boundaries();

    let mut exact = matches!(axes, [axis] if !axis.keep_apart && (matches!(axis.values, Values::Listed(_)) || search.is_straight(axis.place)));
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
    let (axes, (found, walked, signature)) =
        ([Axis::new(place, &Type::Number(range), &[], Vec::new())], Default::default());
    let search = Search { axes: &axes, conditions, fixed, keep_ends: false, found, walked, signature };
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

impl Search<'_> {
    fn read(&self, point: &[u64], place: Place) -> Value {
        match self.axes.iter().position(|axis| axis.place == place) {
            Some(at) => self.axes[at].nth(point[at]),
            None => (self.fixed)(place),
        }
    }

    /// Whether bisection is sure to find every turn along `place`.
    fn is_straight(&self, place: Place) -> bool {
        let reading = self.conditions.iter().filter(|condition| condition.reads().any(|read| read == place));
        reading
            .into_iter()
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
            if matches!(axis.values, Values::Range(_)) {
                for condition in
                    self.conditions.iter().filter(|condition| condition.reads().any(|place| place == axis.place))
                {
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

/// One numeric axis, with the others held still.
struct Line<'a> {
    search: &'a Search<'a>,
    point: Vec<u64>,
    along: usize,
    /// Positions between which everything looked at so far goes one way. Sorted.
    cuts: Vec<u64>,
    /// The positions on both sides of each turn, innermost expression first.
    turns: Vec<u64>,
    /// How many more rows it may look at. In a join, each row of an outer table counts as well.
    rows: std::ops::Range<usize>,
}

impl<'a> Line<'a> {
    fn new(search: &'a Search<'a>, point: &[u64], along: usize) -> Self {
        Self { search, point: point.into(), along, cuts: search.axes[along].landmarks(), turns: Vec::new(), rows: 0..0 }
    }

    /// The positions worth trying for `condition`, its own boundaries first.
    fn turns_of(mut self, condition: &Expr) -> Vec<u64> {
        let axis = &self.search.axes[self.along];
        let (last, is_curved) = (axis.last(), degree(condition, axis.place) > 1);
        if is_curved {
            self.cuts
                .extend((1..SAMPLES).map(|part| (u128::from(last) * u128::from(part) / u128::from(SAMPLES)) as u64));
        }
        self.rows = 0..if self.search.rows_in(condition) <= MOST_ROWS_FOLLOWED { usize::MAX } else { ROWS_SAMPLED };
        self.refine(condition);
        let mut stops: Vec<u64> = self.turns.into_iter().rev().chain(self.cuts).collect();
        if is_curved && last >= SAMPLES {
            let around = |&at: &u64| at.saturating_sub(SAMPLES / 2)..=at.saturating_add(SAMPLES / 2).min(last);
            stops.extend(stops.iter().flat_map(around).collect::<Vec<_>>());
        }
        stops
    }

    /// Adds the cuts at which `expr` bends or jumps, after those of its operands.
    fn refine(&mut self, expr: &Expr) {
        const ZERO: &Expr = &Expr::Constant(Value::Whole(0));
        const TRUE: &Expr = &Expr::Constant(Value::Bool(true));
        let Expr::Apply(operator, operands) = expr else { return };
        if let Operator::Query(Query::Select(_, depth)) = operator {
            return self.refine_for_each_row(&operands[..2], &operands[2..], *depth);
        }
        operands.iter().for_each(|operand| self.refine(operand));
        match operator {
            Operator::Compare(_) | Operator::Among | Operator::Arithmetic(Arithmetic::Min | Arithmetic::Max) => {
                operands[1..].iter().for_each(|other| self.cut_where_order_changes(&operands[0], other));
            }
            Operator::Abs => self.cut_where_order_changes(&operands[0], ZERO),
            Operator::Arithmetic(Arithmetic::Multiply | Arithmetic::Divide | Arithmetic::Remainder) => {
                operands.iter().for_each(|operand| self.cut_where_order_changes(operand, ZERO));
            }
            Operator::Call(_) | Operator::Quantify(..) => self.cut_where_order_changes(expr, TRUE),
            _ => {}
        }
    }

    /// Each row of a table puts its own numbers into a query, and so has its own turns.
    fn refine_for_each_row(&mut self, parts: &[Expr], tables: &[Expr], depth: u8) {
        let place = self.search.axes[self.along].place;
        let Some((table, others)) = tables.split_first() else {
            return parts.iter().for_each(|part| self.refine(part));
        };
        let Ok(Value::Table(rows)) = table.eval(&|place| self.search.read(&self.point, place)) else { return };
        let (before, known) = (self.cuts.clone(), self.turns.len());
        for row in rows.iter().filter(|_| parts.iter().any(|part| part.reads().any(|read| read == place))) {
            if self.rows.next().is_none() {
                break;
            }
            let cells: Vec<_> = row.iter().cloned().map(Expr::Constant).collect();
            let cell = |place| {
                if let Place::Cell(at, column) = place { cells.get(column).filter(|_| at == depth) } else { None }
            };
            self.refine_for_each_row(
                &parts.iter().map(|part| part.substitute(&cell)).collect::<Vec<_>>(),
                others,
                depth + 1,
            );
            self.cuts.clone_from(&before);
        }
        self.cuts.extend(&self.turns[known..]);
    }

    fn cut_where_order_changes(&mut self, left: &Expr, right: &Expr) {
        /// A straight piece passes from failing through less, equal and greater to failing, at most.
        const MOST_TURNS: usize = 4;
        let (search, along, point) = (self.search, self.along, &mut self.point);
        let mut order = |at: u64| {
            point[along] = at;
            let read = |place| search.read(point, place);
            left.eval(&read).and_then(|left| Ok(compare(&left, &right.eval(&read)?))).ok()
        };
        self.cuts.sort_unstable();
        self.cuts.dedup();
        let (orders, known): (Vec<_>, usize) = (self.cuts.iter().map(|&at| order(at)).collect(), self.turns.len());
        for (ends, orders) in self.cuts.windows(2).zip(orders.windows(2)) {
            let (mut low, mut low_order) = (ends[0], orders[0]);
            for _ in 0..MOST_TURNS {
                if low_order == orders[1] {
                    break;
                }
                let mut high = ends[1];
                while high - low > 1 {
                    let middle = low.midpoint(high);
                    *(if order(middle) == low_order { &mut low } else { &mut high }) = middle;
                }
                self.turns.extend([low, high]);
                (low, low_order) = (high, order(high));
            }
        }
        self.cuts.extend(&self.turns[known..]);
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

/// 0 if `expr` ignores `place`, 1 if it is made of straight pieces in it, and 2 otherwise.
fn degree(expr: &Expr, place: Place) -> u8 {
    let degrees = expr.operands().iter().map(|operand| degree(operand, place));
    match expr {
        Expr::Read(read) => (*read == place).into(),
        Expr::Apply(Operator::Arithmetic(Arithmetic::Multiply), _) => degrees.sum::<u8>().min(2),
        Expr::Apply(
            Operator::Arithmetic(Arithmetic::Divide | Arithmetic::Remainder)
            | Operator::Call(_)
            | Operator::Collection(_)
            | Operator::Query(
                Query::Select(Aggregate::Min | Aggregate::Max, _) | Query::Insert(_) | Query::Update(_) | Query::Delete,
            )
            | Operator::Quantify(..),
            _,
        ) => 2 * degrees.max().unwrap_or(0).min(1),
        _ => degrees.max().unwrap_or(0),
    }
}
