//! Questions about tables, and changes to them.

use std::ops::ControlFlow;
use std::sync::Arc;

use defeater_capture::{Field, Row, Value};
use smallvec::SmallVec;

use super::{Arithmetic, Expr, Fault, Place, compare};

/// The most rows in a table.
pub const MOST_ROWS: usize = 1_000_000;

/// What is made of the rows that are selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Aggregate {
    Exists,
    All,
    Count,
    First,
    Sum,
    Min,
    Max,
}

/// An operation on tables. Each row that it looks at is read as [`Place::Cell`]s, at a depth of its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// Of a filter, an item and then one or more tables, whose rows are at depths from this one on.
    Select(Aggregate, u8),
    /// Of a table and a value for each of these columns.
    Insert(Arc<[Field]>),
    /// Of a table, a filter, and a value for each of these columns.
    Update(Arc<[Field]>),
    /// Of a table and a filter.
    Delete,
}

type Read<'a> = &'a dyn Fn(Place) -> Value;

impl Query {
    pub(super) fn of(&self, operands: &[Expr], read: Read) -> Result<Value, Fault> {
        let Self::Select(aggregate, depth) = *self else {
            let Value::Table(rows) = operands[0].eval(&read)? else { return Ok(Value::Unknown) };
            return Ok(Value::Table(Arc::new(self.changed(&rows, &operands[1..], read)?)));
        };
        let mut tables = SmallVec::<[Arc<Vec<Row>>; 2]>::new();
        for table in &operands[2..] {
            let Value::Table(rows) = table.eval(&read)? else { return Ok(Value::Unknown) };
            tables.push(rows);
        }
        let (mut result, mut is_in_doubt) = (aggregate.of_nothing(), false);
        let decided = each_combination(&tables, depth, read, &mut |read| {
            let mut take = || match operands[0].eval(&read)? {
                Value::Bool(false) => Ok(None),
                Value::Bool(true) => aggregate.take(&mut result, operands[1].eval(&read)?, &mut is_in_doubt),
                _ => aggregate.take(&mut result, Value::Unknown, &mut is_in_doubt),
            };
            take().transpose().map_or(ControlFlow::Continue(()), ControlFlow::Break)
        });
        decided.break_value().unwrap_or(Ok(if is_in_doubt { Value::Unknown } else { result }))
    }

    /// A row is changed only if its filter is known to be true.
    fn changed(&self, rows: &[Row], operands: &[Expr], read: Read) -> Result<Vec<Row>, Fault> {
        let cells = |columns: &[Field], exprs: &[Expr], read: Read| {
            let cell = |(column, expr): (&Field, &Expr)| {
                let unfit = |value| {
                    Fault(format!("the column {} would be {value}, which is not {}", column.name, column.ty).into())
                };
                column.ty.admit(expr.eval(&read)?).map_err(unfit)
            };
            columns.iter().zip(exprs).map(cell).collect::<Result<Row, _>>()
        };
        if let Self::Insert(columns) = self {
            let row = (rows.len() < MOST_ROWS).then(|| cells(columns, operands, read));
            return rows
                .iter()
                .cloned()
                .map(Ok)
                .chain([row.ok_or_else(|| Fault(format!("a table holds at most {MOST_ROWS} rows").into()))?])
                .collect();
        }
        let mut changed = Vec::with_capacity(rows.len());
        for row in rows {
            let read: Read = &with_row(row, 0, read);
            match (operands[0].eval(&read)?, self) {
                (Value::Bool(true), Self::Update(columns)) => changed.push(cells(columns, &operands[1..], read)?),
                (Value::Bool(true), _) => {}
                _ => changed.push(row.clone()),
            }
        }
        Ok(changed)
    }
}

impl Aggregate {
    fn of_nothing(self) -> Value {
        match self {
            Self::Exists | Self::All => (self == Self::All).into(),
            Self::Count | Self::Sum => Value::Whole(0),
            Self::First | Self::Min | Self::Max => Value::Unknown,
        }
    }

    /// Takes one more item into `result`, and gives the answer if that settles it.
    fn take(self, result: &mut Value, item: Value, is_in_doubt: &mut bool) -> Result<Option<Value>, Fault> {
        match (self, item) {
            (Self::Exists | Self::All, Value::Unknown) => *is_in_doubt = true,
            (Self::Exists | Self::All, item) => return Ok((item != *result).then_some(item)),
            (Self::First, item) | (_, item @ Value::Unknown) => return Ok(Some(item)),
            (Self::Count | Self::Sum, item) => *result = Arithmetic::Add.of(result, &item)?,
            (_, item) if !result.is_known() || compare(&item, result).is_lt() == (self == Self::Min) => *result = item,
            _ => {}
        }
        Ok(None)
    }
}

fn with_row<'a>(row: &'a Row, depth: u8, read: Read<'a>) -> impl Fn(Place) -> Value + 'a {
    move |place| match place {
        Place::Cell(at, column) if at == depth => row[column].clone(),
        other => read(other),
    }
}

fn each_combination<T>(
    tables: &[Arc<Vec<Row>>],
    depth: u8,
    read: Read,
    visit: &mut dyn FnMut(Read) -> ControlFlow<T>,
) -> ControlFlow<T> {
    let Some((first, rest)) = tables.split_first() else { return visit(read) };
    first.iter().try_for_each(|row| each_combination(rest, depth + 1, &with_row(row, depth, read), visit))
}
