//! The report of `run --simulate --runs N`.

use std::io::{self, Write};

use defeater_behaviours::{Pattern, Program, printable};
use defeater_capture::{BeliefKind, Schema, Value, Verdict};
use defeater_runtime::Outcome;
use serde::Serialize;

use super::json::{Object, object};
use super::page::{BOLD, FAINT, Page};
use super::words::{self, count};
use crate::runner::Distribution;
use crate::{Error, Sweep};

/// The table shows this many values of one belief.
const MOST_SHOWN: usize = 6;

/// One line of the summary: how often something had a value, or how a number was spread.
#[derive(Default, Serialize)]
struct Row {
    /// `verdict`, `property`, `run`, `state` or `belief`.
    about: &'static str,
    agent: String,
    name: String,
    value: Option<String>,
    count: u64,
    share: f64,
    first_seed: Option<u64>,
    min: Option<f64>,
    mean: Option<f64>,
    max: Option<f64>,
    deviation: Option<f64>,
}

fn rows(sweep: &Sweep) -> Vec<Row> {
    let (schema, mut rows) = (sweep.program.schema(), Vec::new());
    let counted = |about, name: &str, value: String, count: u64| Row {
        about,
        name: name.into(),
        value: Some(value),
        count,
        share: count as f64 / sweep.runs.max(1) as f64,
        ..Row::default()
    };
    let spread = |about, name: &str, it: &Distribution| {
        let [min, mean, max, deviation] = [it.least, it.mean, it.most, it.deviation()].map(Some);
        Row { value: None, min, mean, max, deviation, ..counted(about, name, String::new(), it.numbers) }
    };
    for (cause, share) in &sweep.causes {
        rows.push(Row {
            first_seed: Some(share.seed),
            ..counted("verdict", "verdict", words::label(*cause), share.runs)
        });
    }
    for property in &sweep.program.properties {
        let (name, how) =
            (&property.name, if matches!(property.pattern, Pattern::Possible(_)) { "witnessed" } else { "violated" });
        let first_seed = sweep.properties.get(name.as_str()).map(|share| share.seed);
        rows.push(Row { first_seed, ..counted("property", name, how.into(), sweep.runs_with(name)) });
    }
    rows.extend(
        ["seconds", "messages", "faults"]
            .into_iter()
            .zip(&sweep.totals)
            .map(|(name, total)| spread("run", name, total)),
    );
    for ((outline, states), beliefs) in schema.outlines.iter().zip(&sweep.states).zip(&sweep.beliefs) {
        let state = |(state, &times): (&Option<_>, &u64)| {
            counted(
                "state",
                "state",
                state.map_or("not started".into(), |state: defeater_capture::StateId| outline[state].name.to_string()),
                times,
            )
        };
        let mut own: Vec<_> = states.iter().map(state).collect();
        for (belief, values) in beliefs {
            let (name, mut others): (_, Vec<_>) = (&outline[*belief].name, values.others.iter().collect());
            others.sort_by_key(|(_, times)| std::cmp::Reverse(**times));
            own.extend((values.numbers > 0).then(|| spread("belief", name, values)));
            own.extend(others.into_iter().map(|(value, &times)| counted("belief", name, cell(schema, value), times)));
            own.extend((values.uncounted > 0).then(|| counted("belief", name, "(others)".into(), values.uncounted)));
        }
        rows.extend(own.into_iter().map(|row| Row {
            agent: outline.name.to_string(),
            share: row.share / f64::from(outline.members.count),
            ..row
        }));
    }
    rows
}

fn cell(schema: &Schema, value: &Value) -> String {
    if let Value::Text(text) = value { text.to_string() } else { value.named(schema).to_string() }
}

pub fn text(page: &mut Page, sweep: &Sweep) -> Result<(), Error> {
    page.title(&sweep.program.schema().name, &sweep.program.about)?;
    page.styled(BOLD, count(sweep.runs, "simulated run"))?
        .line(format_args!(", with seeds from {}", sweep.first_seed))?;
    let rows = rows(sweep);
    let subject =
        |row: &Row| if row.agent.is_empty() { row.name.clone() } else { format!("{}.{}", row.agent, row.name) };
    let width = rows.iter().map(|row| subject(row).chars().count()).max().unwrap_or(0).min(40);
    let mut about = "";
    for group in rows.chunk_by(|one, other| (one.about, subject(one)) == (other.about, subject(other))) {
        if std::mem::replace(&mut about, if group[0].agent.is_empty() { "" } else { "agents" }) != about
            || group[0].about == "verdict"
        {
            page.line("")?;
        }
        for (at, row) in group.iter().enumerate().take(MOST_SHOWN) {
            page.text(format_args!("{:width$}  ", if at == 0 { subject(row) } else { String::new() }))?;
            match (&row.value, [row.min, row.mean, row.max, row.deviation].map(|number| figure(number.unwrap_or(0.0))))
            {
                (Some(value), _) => page.text(format_args!("{:>5.1}%  {value}", 100.0 * row.share))?,
                (None, [min, mean, max, deviation]) => {
                    page.text(format_args!("{mean:>6}  ± {deviation}, from {min} to {max}"))?
                }
            };
            page.styled(
                FAINT,
                row.first_seed
                    .map(|seed| format!("  ({}, first with seed {seed})", count(row.count, "run")))
                    .unwrap_or_default(),
            )?
            .line("")?;
        }
        if group.len() > MOST_SHOWN {
            page.line(format_args!("{:width$}  … and {} more values; --csv lists them", "", group.len() - MOST_SHOWN))?;
        }
    }
    Ok(())
}

/// At most three places, and none that are not needed.
fn figure(number: f64) -> String {
    format!("{number:.3}").trim_end_matches('0').trim_end_matches('.').into()
}

pub fn json(out: &mut dyn Write, sweep: &Sweep) -> Result<(), Error> {
    let verdicts = Object(|| Verdict::ALL.map(|verdict| (verdict, sweep.runs(verdict))));
    let document = object! { name: &sweep.program.schema().name, runs: sweep.runs, seed: sweep.first_seed, verdicts: verdicts, summary: rows(sweep) };
    Ok(serde_json::to_writer(out, &document)?)
}

/// Text that a spreadsheet would take for a formula gets a quote in front.
fn inert(text: &str) -> String {
    let is_formula = text.starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
    format!("{}{}", if is_formula { "'" } else { "" }, printable(text))
}

fn unwritten(error: csv::Error) -> Error {
    Error::Output(match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    })
}

pub fn csv(out: &mut dyn Write, sweep: &Sweep) -> Result<(), Error> {
    let mut table = csv::Writer::from_writer(out);
    for row in rows(sweep) {
        let row =
            Row { agent: inert(&row.agent), name: inert(&row.name), value: row.value.as_deref().map(inert), ..row };
        table.serialize(row).map_err(unwritten)?;
    }
    Ok(table.flush()?)
}

/// A line of CSV for each run, written as the runs are made.
pub struct RunTable<'a> {
    program: &'a Program,
    table: csv::Writer<&'a mut dyn Write>,
}

impl<'a> RunTable<'a> {
    pub fn new(out: &'a mut dyn Write, program: &'a Program) -> Result<Self, Error> {
        let (schema, mut table) = (program.schema(), csv::Writer::from_writer(out));
        let of_agent = |agent| {
            let beliefs = schema.outline(agent).beliefs.iter().filter(|belief| belief.kind != BeliefKind::Hidden);
            let names = std::iter::once("state").chain(beliefs.map(|belief| belief.name.as_str()));
            names.map(move |name| format!("{}.{name}", schema.agent_name(agent)))
        };
        let fixed = ["seed", "verdict", "cause", "seconds", "messages", "faults"].map(String::from).into_iter();
        let names = fixed
            .chain(program.properties.iter().map(|property| property.name.clone()))
            .chain(schema.agent_ids().flat_map(of_agent));
        table.write_record(names.map(|name| inert(&name))).map_err(unwritten)?;
        Ok(Self { program, table })
    }

    pub fn add(&mut self, seed: u64, outcome: &Outcome) -> Result<(), Error> {
        let (schema, tally) = (self.program.schema(), outcome.tally);
        let cause = outcome.cause().map(|cause| cause.to_string()).unwrap_or_default();
        let mut cells =
            vec![seed.to_string(), outcome.verdict().to_string(), cause, outcome.time.as_secs_f64().to_string()];
        cells.extend([tally.delivered, tally.faults].map(|total| total.to_string()));
        cells.extend(self.program.properties.iter().map(|property| words::standing(property, outcome).0.to_string()));
        for (outline, agent) in schema.agent_ids().map(|id| schema.outline(id)).zip(&outcome.agents) {
            cells.push(agent.state.map(|state| outline[state].name.to_string()).unwrap_or_default());
            let shown = outline.beliefs.iter().enumerate().filter(|(_, belief)| belief.kind != BeliefKind::Hidden);
            cells.extend(shown.map(|(at, _)| {
                agent
                    .beliefs
                    .get(at)
                    .filter(|value| value.is_known())
                    .map(|value| cell(schema, value))
                    .unwrap_or_default()
            }));
        }
        self.table.write_record(cells.iter().map(|cell| inert(cell))).map_err(unwritten)
    }

    pub fn finish(mut self) -> Result<(), Error> {
        Ok(self.table.flush()?)
    }
}
