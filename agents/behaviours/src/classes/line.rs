//! Bisection along one numeric axis, for the points at which a condition turns.

use defeater_capture::Value;

use super::{MOST_ROWS_FOLLOWED, Search};
use crate::expr::{Aggregate, Arithmetic, Expr, Operator, Place, Query, compare};

/// How many evenly spaced points a curve is sampled at, and how many around each turn.
const SAMPLES: u64 = 64;
/// Of a query with too many rows to follow, so many are looked at.
const ROWS_SAMPLED: usize = 8;

/// One numeric axis, with the others held still.
pub(super) struct Line<'a> {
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
    pub fn new(search: &'a Search<'a>, point: &[u64], along: usize) -> Self {
        Self { search, point: point.into(), along, cuts: search.axes[along].landmarks(), turns: Vec::new(), rows: 0..0 }
    }

    /// The positions worth trying for `condition`, its own boundaries first.
    pub fn turns_of(mut self, condition: &Expr) -> Vec<u64> {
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

/// 0 if `expr` ignores `place`, 1 if it is made of straight pieces in it, and 2 otherwise.
pub fn degree(expr: &Expr, place: Place) -> u8 {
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
