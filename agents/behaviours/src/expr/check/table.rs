//! Checks the parts of expressions that look into tables.

use std::sync::Arc;

use defeater_capture::{Field, Value};

use super::{Checker, Typed};
use crate::diagnostic::Word;
use crate::expr::parse::{Selection, Syntax};
use crate::expr::sort::Sort;
use crate::expr::{Aggregate, Expr, Operator, Place, Query};

/// Each row that is looked at multiplies the cost.
const MOST_ROWS_AT_ONCE: usize = 4;

const FUNCTIONS: [(&str, Aggregate); 8] = [
    ("exists", Aggregate::Exists),
    ("any", Aggregate::Exists),
    ("all", Aggregate::All),
    ("count", Aggregate::Count),
    ("first", Aggregate::First),
    ("sum", Aggregate::Sum),
    ("min", Aggregate::Min),
    ("max", Aggregate::Max),
];

impl Checker<'_> {
    /// Has `row` stand for each row of a table from here on.
    pub fn bind(&mut self, row: &Word, columns: Arc<[Field]>) -> Option<()> {
        if self.rows.len() == MOST_ROWS_AT_ONCE || row.split().is_some() {
            let help = format!("name each row with one word, and look at no more than {MOST_ROWS_AT_ONCE} at once");
            return self.mistakes.refuse(row.site, format!("{row} cannot stand for a row here"), help);
        }
        self.rows.push((row.text.clone(), columns));
        Some(())
    }

    /// `row.column`; `None` if the name does not begin with that of a row.
    pub(super) fn cell(&mut self, name: &Word) -> Option<Typed> {
        let (row, column) = name.split().map_or((name.clone(), None), |(row, column)| (row, Some(column)));
        let depth = self.rows.iter().rposition(|(bound, _)| *bound == row.text)?;
        let (columns, column) = (&self.rows[depth].1, column.unwrap_or(row));
        let found = columns.iter().position(|known| known.name == column.text);
        if found.is_none() {
            self.mistakes.unknown("column", &column, columns.iter().map(|known| known.name.as_str()));
        }
        Some(found.map(|at| (Expr::Read(Place::Cell(depth as u8, at)), Sort::of(&columns[at].ty))))
    }

    pub(super) fn select(&mut self, selection: &Selection) -> Typed {
        let depth = self.rows.len();
        let typed = self.select_at(selection, depth as u8);
        self.rows.truncate(depth);
        typed
    }

    fn select_at(&mut self, Selection { function, item, sources, filter }: &Selection, depth: u8) -> Typed {
        let Some(&(_, aggregate)) = FUNCTIONS.iter().find(|(name, _)| *name == function.text) else {
            self.mistakes.unknown("function of rows", function, FUNCTIONS.map(|(name, _)| name));
            return None;
        };
        let mut tables = Vec::new();
        for (row, source) in sources {
            let (table, columns) = self.table(source)?;
            self.bind(row, columns)?;
            tables.push(table);
        }
        let filter =
            filter.as_ref().map_or(Some(Expr::Constant(true.into())), |filter| self.expect(filter, &Sort::Bool));
        let (item, sort) = match (aggregate, item) {
            (Aggregate::Exists, None) => (Expr::Constant(true.into()), Sort::Bool),
            (Aggregate::Count, None) => (Expr::Constant(Value::Whole(1)), Sort::Whole),
            (Aggregate::Exists | Aggregate::All, Some(item)) => (self.expect(item, &Sort::Bool)?, Sort::Bool),
            (Aggregate::First, Some(item)) => self.check(item)?,
            (Aggregate::Sum | Aggregate::Min | Aggregate::Max, Some(item)) => {
                self.check(item).filter(|(_, sort)| sort.is_number() || self.conform(item, sort, &Sort::Whole))?
            }
            _ => {
                let form = if aggregate == Aggregate::Count { "" } else { "row.column for " };
                let help = format!("write `{}({form}row in table where …)`", function.text);
                return self.mistakes.refuse(function.site, format!("{function} is not used like this"), help);
            }
        };
        let operands = [filter?, item].into_iter().chain(tables).collect();
        Some((Expr::Apply(Operator::Query(Query::Select(aggregate, depth)), operands), sort))
    }

    fn table(&mut self, source: &Syntax) -> Option<(Expr, Arc<[Field]>)> {
        match self.check(source)? {
            (table, Sort::Table(columns)) => Some((table, columns)),
            (_, sort) => self.mistakes.refuse(
                source.site,
                format!("wrong type: this is {sort}, where a table is needed"),
                "name one of the agent's `tables`",
            ),
        }
    }
}
