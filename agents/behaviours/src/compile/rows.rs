//! The rows that a table starts with: listed, or from a CSV file as a spreadsheet saves it.

use std::cell::RefCell;
use std::io;
use std::path::Path;
use std::sync::Arc;

use defeater_capture::{Decimal, Field, Row, Text, Type, Value};
use indexmap::IndexMap;
use indexmap::map::Entry;

use crate::Rows;
use crate::declare::Written;
use crate::declare::rules::RowSource;
use crate::diagnostic::{Mistakes, did_you_mean};
use crate::expr::{MOST_ROWS, parse};
use crate::file;

/// What is wrong, and what to do about it.
type Flaw = (String, String);

/// Where the text of CSV files comes from, and what has been read.
pub struct Files {
    is_sealed: bool,
    texts: RefCell<IndexMap<String, String>>,
}

impl Files {
    /// With `sealed`, those are all the files that there are.
    pub fn new(sealed: Option<Vec<(String, String)>>) -> Self {
        Self { is_sealed: sealed.is_some(), texts: RefCell::new(sealed.into_iter().flatten().collect()) }
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        Ok(match self.texts.borrow_mut().entry(path.display().to_string()) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(_) if self.is_sealed => return Err(io::ErrorKind::NotFound.into()),
            Entry::Vacant(new) => new.insert(file::read_file(path)?).clone(),
        })
    }

    pub fn into_read(self) -> Vec<(String, String)> {
        self.texts.into_inner().into_iter().collect()
    }
}

pub fn table(Rows(source): &Rows, columns: &[Field], files: &Files, mistakes: &mut Mistakes) -> Option<Value> {
    let rows: Vec<Option<Row>> = match source {
        RowSource::Csv(path, site) => {
            return read_csv(path, columns, files)
                .map_err(|(message, help)| mistakes.add(*site, message, help))
                .ok()
                .map(|rows| Value::Table(Arc::new(rows)));
        }
        RowSource::Listed(rows) => rows
            .iter()
            .map(|(site, cells)| {
                let names = cells.iter().zip(columns.iter().map(Some).chain(std::iter::repeat(None)));
                let names: Vec<_> = names
                    .map(|((name, _), column)| {
                        name.as_ref().map(|name| name.text.as_str()).or(column.map(|it| it.name.as_str())).unwrap_or("")
                    })
                    .collect();
                let order = order(&names, columns, |one, other| one == other)
                    .map_err(|(message, help)| mistakes.add(*site, message, help))
                    .ok()?;
                let cell = |(column, at): (&Field, usize)| {
                    let (_, formula) = &cells[at];
                    let Written::Value(value) = &formula.written else { unreachable!("a cell is a literal") };
                    admitted(column, value.clone())
                        .map_err(|(message, help)| mistakes.add(formula.site, message, help))
                        .ok()
                };
                columns.iter().zip(order).map(cell).collect()
            })
            .collect(),
    };
    rows.into_iter().collect::<Option<_>>().map(|rows| Value::Table(Arc::new(rows)))
}

/// For each column, its position among `names`.
fn order(names: &[&str], columns: &[Field], is_same: impl Fn(&str, &str) -> bool) -> Result<Vec<usize>, Flaw> {
    let known = || columns.iter().map(|column| column.name.as_str());
    match names.iter().find(|name| !known().any(|column| is_same(name, column))) {
        Some(&"") => {
            return Err((
                "there are more values than columns".into(),
                format!("the columns are {}", known().collect::<Vec<_>>().join(", ")),
            ));
        }
        Some(stray) => return Err((format!("unknown column `{stray}`"), did_you_mean(stray, known()))),
        None => {}
    }
    let position = |column: &str| match (0..names.len()).filter(|&at| is_same(names[at], column)).collect::<Vec<_>>()[..]
    {
        [only] => Ok(only),
        [] => Err((format!("the column `{column}` is missing"), "give every column".into())),
        _ => Err((format!("the column `{column}` comes twice"), "remove one".into())),
    };
    known().map(position).collect()
}

fn admitted(column: &Field, value: Value) -> Result<Value, Flaw> {
    column
        .ty
        .admit(value)
        .map_err(|value| (format!("`{}` cannot be {value}", column.name), format!("it is {}", column.ty)))
}

fn read_csv(path: &Path, columns: &[Field], files: &Files) -> Result<Vec<Row>, Flaw> {
    let file = path.display();
    let text =
        files.read(path).map_err(|error| (format!("cannot read {file}: {error}"), file::remedy(&error).to_owned()))?;
    // A spreadsheet may begin by naming its separator. The line break stays, so that lines keep their numbers.
    let text = text.trim_start_matches('\u{feff}');
    let text = text.strip_prefix("sep=").and_then(|rest| rest.get(1..)).unwrap_or(text);
    // The names of columns hold none of these, so the first that comes is what parts the cells.
    let separator = text.bytes().find(|byte| b",;\t".contains(byte)).filter(|_| columns.len() > 1).unwrap_or(b';');
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let (mut positions, mut rows) = (None, Vec::new());
    for record in reader.records() {
        let record = record.map_err(|error| (format!("{file}: {error}"), "save it again as CSV".to_owned()))?;
        let mut cells: Vec<&str> = record.iter().collect();
        while cells.pop_if(|last| last.is_empty()).is_some() {}
        // The reader's own count of lines is taken before it skips empty ones.
        let located = |(message, help): Flaw| {
            let start = record.position().map_or(0, |position| position.byte() as usize);
            let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
            (format!("{file}:{}: {message}", text[..start].matches('\n').count() + 1), help)
        };
        match &positions {
            _ if cells.is_empty() => {}
            None => {
                positions = Some(
                    order(&cells, columns, |one, other| one.to_lowercase() == other.to_lowercase()).map_err(located)?,
                )
            }
            Some(_) if cells.len() > columns.len() => {
                return Err(located((
                    "there are more values than columns".into(),
                    format!("put quotes around a value that holds `{}`", char::from(separator).escape_default()),
                )));
            }
            Some(_) if rows.len() == MOST_ROWS => {
                return Err(located((format!("a table holds at most {MOST_ROWS} rows"), "split it".into())));
            }
            Some(positions) => {
                let cell = |(column, &at): (&Field, &usize)| {
                    parsed(column, cells.get(at).copied().unwrap_or_default(), separator)
                };
                rows.push(columns.iter().zip(positions).map(cell).collect::<Result<_, _>>().map_err(located)?);
            }
        }
    }
    positions.map(|_| rows).ok_or_else(|| (format!("{file} is empty"), "its first line names the columns".into()))
}

fn parsed(column: &Field, text: &str, separator: u8) -> Result<Value, Flaw> {
    let value = match &column.ty {
        Type::Text => Some(Text::from(text).into()),
        _ if text.is_empty() => {
            return Err((
                format!("`{}` is empty", column.name),
                format!("it is {}; if it is there, close the quote before it", column.ty),
            ));
        }
        Type::Bool => text.to_lowercase().parse::<bool>().ok().map(Value::Bool),
        // Where semicolons part the cells, a comma is the decimal point.
        Type::Number(range) if range.decimal && separator == b';' => parse::number(&text.replace(',', ".")),
        Type::Number(_) => parse::number(text).map(whole_if_it_is),
        _ => None,
    };
    admitted(column, value.unwrap_or_else(|| text.into()))
}

/// A spreadsheet may write a thousand as `1E+03`.
fn whole_if_it_is(number: Value) -> Value {
    match number {
        Value::Decimal(Decimal { billionths }) if billionths % Decimal::ONE == 0 => {
            Value::Whole(billionths / Decimal::ONE)
        }
        other => other,
    }
}
