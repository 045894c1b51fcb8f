//! Runs as the page's viewer shows them. A step that several runs have is kept once.

use std::cell::Cell;
use std::collections::VecDeque;

use defeater_behaviours::{Process, Program};
use defeater_capture::{
    AgentId, BeliefId, Cause, DefaultId, Event, EventKind, MessageId, Operation, Schema, StateId, Target, Value,
    Verdict,
};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::ser::SerializeSeq;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::Error;
use crate::report::json::object;
use crate::report::lineage::Lineage;
use crate::report::replay::{Replay, Shown};
use crate::report::steps::sentence;
use crate::report::words;

/// Of a longer run, the page has the first so many steps, and those of the last so many events.
const FIRST_STEPS: usize = 5_000;
const LAST_EVENTS: usize = 10_000;
/// Past either of these, a run that shows no finding is listed without its steps.
const MOST_BYTES: usize = 6 << 20;
const MOST_STEPS: usize = 100_000;
/// A longer set of statements loses its first ones.
const MOST_STATEMENTS: usize = 40;

#[derive(Clone, Default, Serialize)]
pub struct Reel {
    /// Each is JSON.
    #[serde(serialize_with = "as_written")]
    frames: IndexSet<String>,
    pub runs: Vec<Run>,
    /// For `test`, the table of each path.
    pub paths: Vec<serde_json::Value>,
    /// Which runs count for `fired` and `entered`.
    pub covered_by: &'static str,
    /// These have the position of an outline, and something in it.
    #[serde(skip)]
    pub fired: FxHashSet<(usize, DefaultId)>,
    #[serde(skip)]
    pub entered: FxHashSet<(usize, StateId)>,
    #[serde(skip)]
    pub troubles: FxHashMap<(usize, StateId), Verdict>,
    #[serde(skip)]
    pub culprits: FxHashMap<(usize, DefaultId), Verdict>,
    #[serde(skip)]
    spent: (usize, usize),
}

#[derive(Clone, Serialize)]
pub struct Run {
    pub id: usize,
    title: String,
    verdict: Verdict,
    label: String,
    /// The frame of each step, its seconds, and its number.
    steps: Vec<(usize, f64, usize)>,
    arrows: Vec<Arrow>,
}

/// The row at which a message is sent, that at which it is taken, its two ends, what it says, and what was done to it.
#[derive(Clone, Serialize)]
struct Arrow(usize, Option<usize>, String, String, String, Option<Operation>);

/// A number that has changed: its name, its value, and what it is a belief about.
type Reading = (String, f64, Option<String>);

fn as_written<S: Serializer>(frames: &IndexSet<String>, out: S) -> Result<S::Ok, S::Error> {
    let mut list = out.serialize_seq(None)?;
    for frame in frames {
        list.serialize_element(serde_json::from_str::<&RawValue>(frame).expect("it is JSON"))?;
    }
    list.end()
}

impl Run {
    pub fn new(id: usize, title: String, cause: Option<Cause>) -> Self {
        Self {
            id,
            title,
            verdict: Verdict::of(cause),
            label: words::label(cause),
            steps: Vec::new(),
            arrows: Vec::new(),
        }
    }

    pub fn labelled(self, verdict: Verdict, label: String) -> Self {
        Self { verdict, label, ..self }
    }
}

impl Reel {
    pub fn new(covered_by: &'static str) -> Self {
        Self { covered_by, ..Self::default() }
    }

    pub fn has_room(&self) -> bool {
        self.spent.0 < MOST_BYTES && self.spent.1 < MOST_STEPS
    }

    /// Notes that a verdict arose in a state, unless a worse one has.
    pub fn blame(&mut self, role: usize, state: StateId, cause: Cause) {
        let verdict = Verdict::of(Some(cause));
        self.troubles.entry((role, state)).and_modify(|worst| *worst = verdict.min(*worst)).or_insert(verdict);
    }

    /// Takes these defaults to have fired, though no run here may show it.
    pub fn cover(&mut self, program: &Program, role: usize, defaults: impl Iterator<Item = DefaultId>) {
        let machine = &program.system.behaviours[role];
        for default in defaults {
            let mut states = Vec::from_iter(machine.targets(default).chain(machine.outline[default].to));
            while let Some(state) = states.pop() {
                self.entered.insert((role, state));
                states.extend(machine.first_inside(state));
            }
            self.fired.insert((role, default));
        }
    }

    /// Adds a run that has been made in memory, and blames the states in which its verdicts arose.
    pub fn add_whole(&mut self, program: &Program, run: Run, events: &[Event]) {
        let mut replay = Replay::new(program.schema(), None, String::new());
        self.add(run, &mut replay, Some(program), events.iter().cloned().map(Ok))
            .expect("events in memory can be read");
        self.blame_all(&replay);
    }

    /// A run that was only cut short says nothing of the states that it ended in.
    pub fn blame_all(&mut self, replay: &Replay) {
        for (agent, label) in replay.labels() {
            if let Some((cause, state)) = label.cause.filter(|it| *it != Cause::Budget).zip(label.state) {
                self.blame(replay.schema.outline_of(agent), state, cause);
            }
        }
    }

    /// Without the `program`, no value is known to be a belief about another.
    pub fn add(
        &mut self,
        run: Run,
        replay: &mut Replay,
        program: Option<&Program>,
        events: impl Iterator<Item = Result<Event, Error>>,
    ) -> Result<(), Error> {
        let (mut events, mut ahead, is_near_the_end) = (events.fuse(), VecDeque::new(), Cell::new(false));
        let delayed = std::iter::from_fn(|| {
            ahead.extend(events.by_ref().take(LAST_EVENTS - ahead.len()));
            is_near_the_end.set(ahead.len() < LAST_EVENTS);
            ahead.pop_front()
        });
        let lineage = program.map(|program| Lineage::new(&program.system));
        let mut camera = Camera { schema: replay.schema, program, run, lineage, underway: FxHashMap::default() };
        replay.follow(delayed, |shown| {
            for event in &shown.step.events {
                camera.lineage.iter_mut().for_each(|lineage| lineage.observe(event));
                match event.kind {
                    EventKind::Applied(default) => self.fired.insert((camera.schema.outline_of(event.agent), default)),
                    EventKind::Entered(at) => self.entered.insert((camera.schema.outline_of(event.agent), at.state)),
                    _ => false,
                };
            }
            if camera.run.steps.len() < FIRST_STEPS || is_near_the_end.get() {
                shown.step.events.iter().for_each(|event| camera.follow_message(event));
                let (frame, is_new) = self.frames.insert_full(camera.frame(&shown));
                self.spent = (self.spent.0 + 12 + if is_new { self.frames[frame].len() } else { 0 }, self.spent.1 + 1);
                camera.run.steps.push((frame, shown.step.time.as_secs_f64(), shown.number));
            }
            Ok(())
        })?;
        self.spent.0 += camera.run.arrows.iter().map(|it| 24 + it.2.len() + it.3.len() + it.4.len()).sum::<usize>();
        self.runs.push(camera.run);
        Ok(())
    }
}

/// Follows one run.
struct Camera<'a> {
    schema: &'a Schema,
    program: Option<&'a Program>,
    run: Run,
    lineage: Option<Lineage<'a>>,
    /// The latest arrow of each message.
    underway: FxHashMap<MessageId, usize>,
}

impl Camera<'_> {
    fn follow_message(&mut self, event: &Event) {
        let Some((id, message)) = event.kind.message() else { return };
        let (row, name) = (self.run.steps.len(), |agent| self.schema.agent_name(agent).into_owned());
        let known = self.underway.get(&id).copied().filter(|_| !matches!(event.kind, EventKind::Forwarded(..)));
        let is_spent = |at: usize| self.run.arrows[at].1.is_some() || self.run.arrows[at].5 == Some(Operation::Drop);
        // A copy keeps the id of its message, and so begins where that did.
        let at = known.filter(|&at| !is_spent(at) || matches!(event.kind, EventKind::Undelivered(..))).unwrap_or_else(
            || {
                let (first, operation) = known.map_or((row, None), |at| (self.run.arrows[at].0, self.run.arrows[at].5));
                let from = if matches!(event.kind, EventKind::Forwarded(..)) { event.agent } else { message.from };
                self.run.arrows.push(Arrow(
                    first,
                    None,
                    name(from),
                    name(message.to),
                    words::message(self.schema, message),
                    operation,
                ));
                self.underway.insert(id, self.run.arrows.len() - 1);
                self.run.arrows.len() - 1
            },
        );
        let arrow = &mut self.run.arrows[at];
        match &event.kind {
            EventKind::Delivered(..) | EventKind::Ignored(..) => (arrow.1, arrow.3) = (Some(row), name(event.agent)),
            EventKind::Meddled(done) => arrow.5 = Some(done.operation),
            _ => {}
        }
    }

    fn frame(&self, Shown { step, label, disruption, process, .. }: &Shown) -> String {
        let (schema, is_agent) = (self.schema, step.agent.index() < self.schema.agents());
        let is_mark = |event: &&Event| {
            matches!(event.kind, EventKind::Meddled(_) | EventKind::MadeToFail(_) | EventKind::Observed(_))
        };
        let marks = step.events.iter().filter(is_mark).map(|event| {
            (if matches!(event.kind, EventKind::Observed(_)) { "seen" } else { "operation" }, sentence(schema, event))
        });
        let marks = marks.chain(disruption.map(|how| ("operation", format!("the test agent: {how}"))));
        let is_rule = |&rule: &DefaultId| {
            let bases = self.program.map_or(&[][..], |program| &program.system.behaviour(step.agent).bases);
            bases.iter().any(|base| schema.outline(step.agent)[rule].from.contains(&base.state))
        };
        let statements = |of: fn(&Process) -> Vec<String>| process.map(|process| latest(of(process)));
        let frame = object! {
            agent: schema.agent_name(step.agent),
            role: is_agent.then(|| schema.outline_of(step.agent)),
            rule: step.applied().filter(is_rule).map(|rule| &schema.outline(step.agent)[rule].name),
            fired: step.applied().map(|default| default.0),
            entered: Vec::from_iter(step.entered_states().map(|state| state.0)),
            text: step.decision.map(|_| step.headline(schema).concat()),
            lines: step.consequences(schema),
            marks: Vec::from_iter(marks),
            verdict: label.map(|label| label.verdict()),
            label: label.map(|label| words::label(label.cause)),
            beliefs: statements(|process| process.beliefs()),
            r#in: statements(|process| process.in_set()),
            out: statements(|process| process.out_set()),
            readings: self.readings(&step.events),
        };
        serde_json::to_string(&frame).expect("it is plain data")
    }

    fn readings(&self, events: &[Event]) -> Vec<Reading> {
        let (schema, mut readings) = (self.schema, Vec::new());
        let name = |agent: AgentId, belief: BeliefId| {
            format!("{}.{}", schema.agent_name(agent), schema.outline(agent)[belief].name)
        };
        let mut add = |name: String, value: &Value, about| {
            readings.extend(value.billionths().map(|it| (name, it as f64 / 1e9, about)))
        };
        let mut lies = Vec::new();
        for &Event { agent, ref kind, .. } in events {
            match kind {
                EventKind::Meddled(done) => lies.extend(if let Target::Input(input, truth) = &done.target {
                    Some((*input, truth))
                } else {
                    None
                }),
                EventKind::Delivered(_, message) | EventKind::Ignored(_, message) => {
                    for (source, value) in
                        self.lineage.iter().flat_map(|lineage| lineage.heard(message)).filter(|(it, _)| it.0 != agent)
                    {
                        add(format!("{} heard", schema.agent_name(agent)), value, Some(name(source.0, source.1)));
                    }
                }
                _ => {}
            }
        }
        for &Event { agent, ref kind, .. } in events {
            if let EventKind::Set(belief, value)
            | EventKind::Told(belief, value)
            | EventKind::Contradicted(belief, _, value) = kind
            {
                let own = name(agent, *belief);
                if schema.outline(agent)[*belief].kind.is_told() {
                    add(
                        own.clone(),
                        lies.iter().find(|(input, _)| input == belief).map_or(value, |(_, truth)| truth),
                        None,
                    );
                    add(format!("{} was told", schema.agent_name(agent)), value, Some(own));
                } else {
                    let source =
                        self.lineage.as_ref().and_then(|it| it.source((agent, *belief))).filter(|it| it.0 != agent);
                    add(own, value, source.map(|(owner, var)| name(owner, var)));
                }
            }
        }
        readings
    }
}

fn latest(mut statements: Vec<String>) -> Vec<String> {
    if let Some(extra @ 1..) = statements.len().checked_sub(MOST_STATEMENTS) {
        statements.splice(..extra, [format!("… {extra} more")]);
    }
    statements
}
