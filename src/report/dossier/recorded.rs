//! The page of `run` and of `replay`.

use std::path::Path;

use defeater_behaviours::Program;
use defeater_capture::{Cause, Event, Verdict};

use super::reel::{Reel, Run};
use super::{Check, Dossier, Grade, Summary};
use crate::Error;
use crate::accepted::Accepted;
use crate::files::{open_trace, program_of};
use crate::report::replay::Replay;
use crate::report::words;

/// Of the agents that are stable, this many are named.
const MOST_STABLE: usize = 200;

/// One run, as a [`Report`](super::Report).
pub struct Recorded {
    summary: Summary,
    reel: Reel,
    program: Option<Program>,
}

impl Recorded {
    /// The run in a trace. If it was made of a scenario built in Rust, its graphs are drawn only if that is given.
    pub fn open(trace: impl AsRef<Path>, compiled: Option<Program>) -> Result<Self, Error> {
        let (header, events) = open_trace(trace.as_ref())?;
        let program = program_of(&header, trace.as_ref(), compiled);
        let replay = Replay::new(&header.schema, None, words::run_heading(header.simulated, header.seed));
        Self::new("replay", replay, program.as_ref(), &Accepted::default(), events)
    }

    pub(crate) fn new(
        verb: &'static str,
        mut replay: Replay,
        program: Option<&Program>,
        accepted: &Accepted,
        events: impl Iterator<Item = Result<Event, Error>>,
    ) -> Result<Self, Error> {
        let (mut reel, schema) = (Reel::new("this run"), replay.schema);
        reel.add(Run::new(1, replay.heading.clone(), None), &mut replay, program, events)?;
        reel.blame_all(&replay);
        let (labels, cause, mut stable) = (replay.labels(), replay.cause(), 0..MOST_STABLE);
        reel.runs = Vec::from_iter(reel.runs.pop().map(|run| run.labelled(Verdict::of(cause), words::label(cause))));

        let about = program.map(|program| program.about.clone()).unwrap_or_default();
        let mut summary = Summary { verb, name: schema.name.clone(), about, ..Summary::default() };
        summary.figures.push((words::label(cause), replay.heading.clone(), Some(Verdict::of(cause))));
        summary.count(replay.steps, "steps");
        summary.notes.push(format!("The run ended because {}.", words::ending(replay.ending())));
        for (agent, label) in labels.into_iter().filter(|(_, it)| it.cause.is_some() || stable.next().is_some()) {
            let (outline, name) = (schema.outline(agent), schema.agent_name(agent));
            let state = label.cause.and(label.state).map_or("", |state| &outline[state].name);
            let grade = match label.cause {
                None => Grade::Passed,
                // The property has a check of its own.
                Some(Cause::Violated) => continue,
                Some(cause) if accepted.covers(&outline.name, state, cause) => Grade::Accepted,
                Some(Cause::Budget) => Grade::Undecided,
                Some(_) => Grade::Failed,
            };
            let title =
                format!("{name} is {}{}{state}", words::label(label.cause), if state.is_empty() { "" } else { " in " });
            summary.checks.push(Check { run: label.cause.and(Some(1)), ..Check::new(name, title, grade) });
        }
        let cut_off = || Check::new("trace", "the trace is cut off, so more may have gone wrong", Grade::Undecided);
        summary.checks.extend(replay.lacks_its_end().then(cut_off));
        let violated = replay.violated();
        for name in &violated {
            let grade = Grade::of_finding(accepted.excuses(name));
            summary.checks.push(Check { run: Some(1), ..Check::new(name, format_args!("{name} is violated"), grade) });
        }
        for name in program
            .iter()
            .flat_map(|it| &it.properties)
            .map(|it| &it.name)
            .filter(|it| !violated.contains(&it.as_str()))
        {
            summary.checks.push(Check::new(name, format_args!("{name} is not violated in this run"), Grade::Passed));
        }
        Ok(Self { summary, reel, program: program.cloned() })
    }
}

impl Dossier for Recorded {
    fn summary(&self) -> Summary {
        self.summary.clone()
    }

    fn exhibits(&self) -> (Reel, Option<&Program>) {
        (self.reel.clone(), self.program.as_ref())
    }
}
