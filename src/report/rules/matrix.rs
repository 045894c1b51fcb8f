//! The matrices of ones and zeros that show which rules are in each context, and what each rule is made of.

use std::io;

use defeater_behaviours::Rank;
use defeater_rules::Context;
use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use super::Words;
use crate::report::json::object;
use crate::report::page::{BOLD, FAINT, Page};

/// A larger matrix is given as the columns in which each row has a one.
const MOST_CELLS: usize = 250_000;
const MOST_PRINTED_COLUMNS: usize = 30;

/// The columns are rules.
pub struct Matrix<'a> {
    columns: Vec<&'a str>,
    /// Each row's name, and its ones in order.
    rows: IndexMap<String, Vec<usize>>,
}

impl<'a> Matrix<'a> {
    pub fn of_contexts(words: Words<'a>, contexts: &[Context]) -> Self {
        let mut matrix = Self { columns: Vec::new(), rows: IndexMap::new() };
        contexts.iter().for_each(|it| it.rules.iter().for_each(|&rank| matrix.add(words, rank, [it.name.clone()])));
        matrix
    }

    pub fn of_rules(words: Words<'a>, context: &Context) -> Self {
        let (base, mut matrix) = (words.base, Self { columns: Vec::new(), rows: IndexMap::new() });
        for &rank in &context.rules {
            let on = base.rule(rank).on.map(|kind| format!("on {}", words.schema.event_name(base.bench.me(), kind)));
            let conditions =
                base.conditions_of(rank).map(|(condition, _)| format!("if {}", base.conditions[condition].text));
            matrix.add(
                words,
                rank,
                on.into_iter().chain(conditions).chain(base.info(rank).actions.iter().map(|it| format!("then {it}"))),
            );
        }
        matrix.rows.sort_by_key(|row, _| ["on ", "if "].iter().position(|sort| row.starts_with(sort)).unwrap_or(2));
        matrix
    }

    fn add(&mut self, words: Words<'a>, rank: Rank, rows: impl IntoIterator<Item = String>) {
        rows.into_iter().for_each(|row| self.rows.entry(row).or_default().push(self.columns.len()));
        self.columns.push(words.rule(rank));
    }

    fn cells(&self, ones: &[usize]) -> Vec<u8> {
        (0..self.columns.len()).map(|column| ones.binary_search(&column).is_ok().into()).collect()
    }

    pub fn print(&self, page: &mut Page, title: &str) -> io::Result<()> {
        page.line("")?;
        page.styled(BOLD, title)?.line("")?;
        let legend: Vec<_> = (1..).zip(&self.columns).map(|(number, name)| format!("{number} {name}")).collect();
        page.paragraph(FAINT, "  ", legend.join(", "))?;
        if self.columns.len() > MOST_PRINTED_COLUMNS {
            let numbers = |ones: &[usize]| ones.iter().map(|one| (one + 1).to_string()).collect::<Vec<_>>().join(" ");
            return self
                .rows
                .iter()
                .try_for_each(|(row, ones)| page.paragraph(FAINT, "  ", format_args!("{row}: {}", numbers(ones))));
        }
        page.styled(FAINT, (1..=self.columns.len()).map(|number| format!("{number:>3}")).collect::<String>())?
            .line("")?;
        for (row, ones) in &self.rows {
            page.line(format_args!(
                "{}  {row}",
                self.cells(ones).iter().map(|cell| format!("{cell:>3}")).collect::<String>()
            ))?;
        }
        Ok(())
    }
}

impl Serialize for Matrix<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let is_small = self.rows.len() * self.columns.len() <= MOST_CELLS;
        let document = object! {
            rows: self.rows.keys().collect::<Vec<_>>(),
            columns: &self.columns,
            ones: self.rows.values().collect::<Vec<_>>(),
            cells: is_small.then(|| self.rows.values().map(|ones| self.cells(ones)).collect::<Vec<_>>()),
        };
        document.serialize(out)
    }
}
