//! A saved run that is to be made again, and the checks that it comes out the same.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use defeater_behaviours::Program;
use defeater_capture::{Event, EventKind, Header, Schema, Sink};
use defeater_runtime::{Plot, Transcript};
use serde_json::Value as Toml;

use crate::Error;
use crate::files::open_trace;
use crate::report::{steps, words};

const RECORD_AGAIN: &str = "make the run again from the scenario as it is now; `replay` still shows the old one";

/// As a sink, it holds a new run against the saved one, and stops it where they part.
pub struct Saved {
    path: PathBuf,
    pub header: Header,
    pub plot: Plot,
    events: Vec<Event>,
    /// How many events the new run has matched, and the first that did not.
    progress: Mutex<(usize, Option<Event>)>,
}

/// What a closure says through `tracing` depends on who is listening.
fn is_compared(event: &Event) -> bool {
    !matches!(event.kind, EventKind::Noted(_))
}

impl Saved {
    pub fn open(path: &Path, program: &Program) -> Result<Self, Error> {
        let (header, events) = open_trace(path)?;
        let mut events: Vec<Event> = events.collect::<Result<_, _>>()?;
        events.retain(is_compared);
        let mut transcript = Transcript::default();
        events.iter().for_each(|event| transcript.read(event));
        let refusal = match change(&header, program) {
            Some(change) => (format!("the scenario has changed since this run was saved: {change}"), RECORD_AGAIN),
            None if !header.simulated => (
                "this trace is of a live run, whose timing cannot be had again".into(),
                "save an attack, a finding or a simulated run",
            ),
            None if transcript.plot.end.is_none() => ("this trace is cut off".into(), "save the run again"),
            None => {
                return Ok(Self {
                    path: path.into(),
                    header,
                    plot: transcript.plot,
                    events,
                    progress: Mutex::default(),
                });
            }
        };
        Err(Error::in_file(path, refusal.0, refusal.1))
    }

    /// Whether its monitors had anything to say. They do not watch an agent alone whose peers are made up.
    pub fn needs_monitors(&self) -> bool {
        self.plot.alone.is_none() || self.events.iter().any(|event| matches!(event.kind, EventKind::Observed(_)))
    }

    /// Says how the new run differed, if it did, and is then ready for another. Being interrupted is no difference.
    pub fn compare(&self, was_interrupted: bool) -> Result<(), Error> {
        let (matched, now) = std::mem::take(&mut *self.progress.lock().expect("no writer panics"));
        let Some((then, now)) = self.events.get(matched).zip(now).filter(|_| !was_interrupted) else { return Ok(()) };
        let step = self.events[..=matched].iter().filter(|event| matches!(event.kind, EventKind::Decided(_))).count();
        let [then_said, now_said] = [then, &now].map(|event| steps::sentence(&self.header.schema, event));
        let now_said = if matches!(now.kind, EventKind::Ended(_) | EventKind::Undelivered(..)) {
            "that cannot happen".into()
        } else {
            now_said
        };
        let (time, problem) = (words::time(then.time()), "the scenario has changed since this run was saved");
        Err(Error::in_file(
            &self.path,
            format_args!("{problem}: in step {step}, at {time}, {then_said}, but now {now_said}"),
            RECORD_AGAIN,
        ))
    }
}

impl Sink for Saved {
    fn write(&self, events: &[Event]) -> bool {
        let (matched, odd) = &mut *self.progress.lock().expect("no writer panics");
        for now in events.iter().filter(|event| is_compared(event)).take(if odd.is_none() { usize::MAX } else { 0 }) {
            if self
                .events
                .get(*matched)
                .is_none_or(|then| (then.time_ns, then.agent, &then.kind) != (now.time_ns, now.agent, &now.kind))
            {
                *odd = Some(now.clone());
                break;
            }
            *matched += 1;
        }
        odd.is_none()
    }
}

/// The first thing that differs between the scenario of a trace and a program. Comments and layout do not count.
fn change(header: &Header, program: &Program) -> Option<String> {
    let in_the_file = header.origin.as_ref().zip(program.origin()).and_then(|(then, now)| {
        let [old, new] = [then, &now].map(|origin| {
            let mut table: serde_json::Map<String, Toml> = toml::from_str(&origin.text).unwrap_or_default();
            table.retain(|key, _| !["name", "about"].contains(&key.as_str()));
            for (name, value) in &origin.settings {
                let param = table.get_mut("params").and_then(|params| params.get_mut(name));
                param
                    .into_iter()
                    .for_each(|param| *param = value.trim().parse().unwrap_or_else(|_| value.as_str().into()));
            }
            Toml::Object(table)
        });
        difference(String::new(), &old, &new)
    });
    in_the_file.or_else(|| change_of_structure(&header.schema, program.schema()))
}

fn difference(key: String, old: &Toml, new: &Toml) -> Option<String> {
    let below = |name: &str| if key.is_empty() { name.into() } else { format!("{key}.{name}") };
    match (old, new) {
        _ if old == new => None,
        (Toml::Object(olds), Toml::Object(news)) => {
            olds.keys().chain(news.keys()).find_map(|name| difference(below(name), &old[name], &new[name]))
        }
        (Toml::Array(olds), Toml::Array(news)) if olds.len() == news.len() => (0..olds.len()).find_map(|at| {
            difference(old[at]["name"].as_str().map_or(format!("{key}[{at}]"), below), &old[at], &new[at])
        }),
        (Toml::Array(olds), Toml::Array(news)) => {
            Some(format!("`{key}` had {} entries, and has {}", olds.len(), news.len()))
        }
        (Toml::Null, _) => Some(format!("`{key}` is new")),
        (_, Toml::Null) => Some(format!("`{key}` is gone")),
        _ => Some(format!("`{key}` was {old}, and is {new}")),
    }
}

fn change_of_structure(then: &Schema, now: &Schema) -> Option<String> {
    let mut outlines = then.outlines.iter().zip(&now.outlines);
    if let Some((old, new)) = outlines.find(|(old, new)| old != new) {
        let default = old.defaults.iter().zip(&new.defaults).find(|(old, new)| old != new);
        return Some(format!(
            "{}`{}` differs",
            default.map(|(old, _)| format!("`{}` of ", old.name)).unwrap_or_default(),
            old.name
        ));
    }
    let kind = then
        .kinds
        .iter()
        .zip(&now.kinds)
        .find(|(old, new)| old != new)
        .map(|(old, _)| format!("the message `{}` differs", old.name));
    kind.or(((then.outlines.len(), then.kinds.len()) != (now.outlines.len(), now.kinds.len()))
        .then(|| "it has other agents or messages".into()))
}
