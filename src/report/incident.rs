//! A run in which a property fails, told as a time line.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use defeater_behaviours::expr::{Expr, Operator};
use defeater_behaviours::{Program, statement};
use defeater_capture::{AgentId, DecisionId, Event, EventKind, Meddler, Observation, Schema, StateId, Target};
use defeater_search::{Example, subject};
use serde::Serialize;

use super::json::Json;
use super::lineage::{Lineage, Mistake, Slot};
use super::page::{BOLD, FAINT, Page, WARNING};
use super::steps::{self, Step, gather};
use super::words;

/// A longer time line keeps this many lines around each that matters most, unless all are asked for.
const LONGEST: usize = 40;
const CONTEXT: usize = 3;
/// Of a family, this many members are named.
const MOST_NAMED: usize = 6;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    Sent,
    Step,
    Operation,
    Fault,
    Belief,
    Alarm,
    Violation,
    Witness,
    Loop,
    End,
}

#[derive(Clone, Serialize)]
pub struct Entry {
    #[serde(rename = "seconds", serialize_with = "in_seconds")]
    time: Duration,
    #[serde(rename = "kind")]
    sort: Sort,
    text: String,
}

fn in_seconds<S: serde::Serializer>(time: &Duration, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_f64(time.as_secs_f64())
}

impl std::fmt::Display for Entry {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:>8}  {}", words::time(self.time), self.text)
    }
}

pub struct Incident<'a> {
    program: &'a Program,
    pub entries: Vec<Entry>,
    lineage: Lineage<'a>,
    /// What was believed wrongly when that was last told.
    mistakes: Vec<Mistake>,
    states: HashMap<AgentId, StateId>,
    has_begun: bool,
    /// Whether every step is told, and not only those that move an agent or tell it something.
    is_detailed: bool,
}

impl<'a> Incident<'a> {
    pub fn of(program: &'a Program, events: &[Event]) -> Self {
        Self::tell(program, events, None, false)
    }

    /// A counterexample or a witness, with a `last` line.
    pub fn of_example(program: &'a Program, Example { run, loops_from }: &Example, last: Option<&str>) -> Self {
        let mut incident = Self::tell(program, &run.events, *loops_from, true);
        last.into_iter().for_each(|last| incident.add(run.outcome.time, Sort::End, last.into()));
        incident
    }

    fn tell(program: &'a Program, events: &[Event], loops_from: Option<usize>, is_detailed: bool) -> Self {
        let ((entries, mistakes, states), lineage) = (Default::default(), Lineage::new(&program.system));
        let mut incident = Self { program, entries, lineage, mistakes, states, has_begun: false, is_detailed };
        let (steps, mut decisions) = (gather(events.iter().cloned()), 0..);
        for (at, step) in steps.iter().enumerate() {
            if step.decision.is_some() && decisions.next() == loops_from {
                incident.add(step.time, Sort::Loop, "from here on, again and again:".into());
            }
            incident.add_step(step);
            if steps.get(at + 1).is_some_and(|next| next.time > step.time) {
                incident.add_beliefs(step.time);
            }
        }
        incident
    }

    fn add(&mut self, time: Duration, sort: Sort, text: String) {
        self.entries.push(Entry { time, sort, text });
    }

    fn add_step(&mut self, step: &Step) {
        let (schema, time) = (self.program.schema(), step.time);
        let entered = step.entered_states().last();
        let has_moved =
            entered.is_some_and(|state| self.states.insert(step.agent, state).is_some_and(|before| before != state));
        let lies = step.events.iter().filter(
            |event| matches!(&event.kind, EventKind::Meddled(done) if matches!(done.target, Target::Input(..))),
        );
        lies.for_each(|lie| self.add(time, Sort::Operation, steps::sentence(schema, lie)));
        let starts = step.decision == Some(DecisionId::START);
        if let Some(start) = steps::start_chosen(self.program, step) {
            self.add(time, Sort::Step, format!("{} starts in {start}", schema.agent_name(step.agent)));
        }
        if has_moved || step.told().next().is_some() || (self.is_detailed && step.decision.is_some() && !starts) {
            let entered = entered.map_or("", |state| &schema.outline(step.agent)[state].name);
            self.add(time, Sort::Step, step.in_brief(schema, entered));
        }
        for event in &step.events {
            self.lineage.observe(event);
            let sort = match &event.kind {
                EventKind::Sent(..) | EventKind::Forwarded(..) => Sort::Sent,
                EventKind::Meddled(done) => {
                    self.has_begun = true;
                    match (&done.target, done.by) {
                        (Target::Input(..), _) => continue,
                        (_, Meddler::Network) => Sort::Fault,
                        _ => Sort::Operation,
                    }
                }
                EventKind::Released(..)
                | EventKind::Conflicted(..)
                | EventKind::Failed(..)
                | EventKind::MadeToFail(_) => Sort::Step,
                EventKind::Observed(Observation::Alarm) => Sort::Alarm,
                EventKind::Observed(Observation::Violated(property)) => {
                    self.add_beliefs(time);
                    self.add(time, Sort::Violation, self.violation(property));
                    continue;
                }
                EventKind::Observed(Observation::Witnessed(_)) if self.is_detailed => Sort::Witness,
                _ => continue,
            };
            self.add(time, sort, steps::sentence(schema, event));
        }
    }

    fn add_beliefs(&mut self, time: Duration) {
        let (schema, now) = (self.program.schema(), if self.has_begun { self.lineage.mistakes() } else { Vec::new() });
        let fresh: Vec<_> = now
            .iter()
            .filter(|mistake| !self.mistakes.contains(mistake))
            .take(MOST_NAMED)
            .map(|mistake| {
                let ((name, source), agent) = (names(schema, mistake), schema.agent_name(mistake.agent));
                let verb = if matches!(mistake.slot, Slot::Var(_)) { "believes" } else { "last heard" };
                format!(
                    "{agent} {verb} {name} = {}, while {source} is {}",
                    mistake.believed.named(schema),
                    mistake.truth.named(schema)
                )
            })
            .collect();
        fresh.into_iter().for_each(|text| self.add(time, Sort::Belief, text));
        self.mistakes = now;
    }

    /// `never_overheats is violated: plant.temp = 110`
    fn violation(&self, name: &str) -> String {
        let (schema, property) =
            (self.program.schema(), self.program.properties.iter().find(|property| property.name == name));
        let mut facts = Vec::new();
        for part in property.iter().flat_map(|property| property.predicates()).flat_map(Expr::parts) {
            for agent in subject(&self.program.system, part).iter().flat_map(|agents| agents.iter()).take(MOST_NAMED) {
                let (name, outline) = (schema.agent_name(agent), schema.outline(agent));
                let fact = match part {
                    Expr::Apply(Operator::BeliefOf(belief), _) => outline.beliefs.get(belief.index()).map(|info| {
                        statement(schema, &format!("{name}.{}", info.name), &self.lineage.value((agent, *belief)))
                    }),
                    Expr::Apply(Operator::Did(_), _) => None,
                    _ => self.states.get(&agent).map(|&state| format!("{name} in {}", outline[state].name)),
                };
                facts.extend(fact.filter(|fact| !facts.contains(fact)));
            }
        }
        format!("{name} is violated{}{}", if facts.is_empty() { "" } else { ": " }, facts.join(", "))
    }

    /// The line that tells of a property's violation.
    #[cfg(feature = "tester")]
    pub fn violation_of(&self, property: &str) -> Option<&str> {
        let mut lines =
            self.entries.iter().filter(|entry| entry.sort == Sort::Violation).map(|entry| entry.text.as_str());
        lines.find(|text| text.strip_prefix(property).is_some_and(|rest| rest.starts_with(" is violated")))
    }

    pub fn print(&self, page: &mut Page, all: bool) -> io::Result<()> {
        let matters = |entry: &Entry| !matches!(entry.sort, Sort::Sent | Sort::Step | Sort::Belief);
        let is_near = |at: usize| self.entries[at.saturating_sub(CONTEXT)..].iter().take(2 * CONTEXT + 1).any(matters);
        let (mut last_time, mut skipped) = (None, 0);
        for (at, Entry { time, sort, text }) in self.entries.iter().enumerate() {
            if !all
                && self.entries.len() > LONGEST
                && !is_near(at)
                && !(self.is_detailed && (at < CONTEXT || at + LONGEST / 2 >= self.entries.len()))
            {
                skipped += 1;
                continue;
            }
            if skipped > 0 {
                page.styled(
                    FAINT,
                    format_args!(
                        "{:11}… {}; --all shows them",
                        "",
                        words::count(std::mem::take(&mut skipped), "more line")
                    ),
                )?
                .line("")?;
            }
            let time = if last_time.replace(*time) == Some(*time) { String::new() } else { words::time(*time) };
            let (mark, style) = match sort {
                Sort::Sent | Sort::Step => (' ', anstyle::Style::new()),
                Sort::Operation => ('!', WARNING),
                Sort::Fault => ('~', WARNING),
                Sort::Belief => ('≠', FAINT),
                Sort::Loop => ('↻', BOLD),
                Sort::Alarm | Sort::Violation | Sort::Witness | Sort::End => ('*', BOLD),
            };
            page.styled(FAINT, format_args!("{time:>8} "))?.styled(style, format_args!("{mark} {text}"))?.line("")?;
        }
        Ok(())
    }

    /// What was believed wrongly at the end.
    pub fn beliefs_json(&self) -> serde_json::Value {
        let schema = self.program.schema();
        let entry = |mistake: &Mistake| {
            let ((name, source), agent) = (names(schema, mistake), schema.agent_name(mistake.agent));
            serde_json::json!({ "agent": agent, "name": name, "believed": Json(schema, &mistake.believed), "source": source, "true": Json(schema, &mistake.truth) })
        };
        self.mistakes.iter().map(entry).collect()
    }
}

/// The name of a copy, and that of its source.
fn names<'a>(schema: &'a Schema, &Mistake { agent, slot, source: (owner, var), .. }: &Mistake) -> (&'a str, String) {
    let name = match slot {
        Slot::Var(var) => &schema.outline(agent)[var].name,
        Slot::Heard(kind, field) => &schema[kind].fields[field].name,
    };
    (name, format!("{}.{}", schema.agent_name(owner), schema.outline(owner)[var].name))
}
