//! `step`

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;
use defeater_behaviours::{Program, did_you_mean};
use defeater_capture::{AgentId, BeliefId, BeliefKind};
use defeater_search::{Point, Stepper};

use super::{Session, Status, Subject};
use crate::Error;
use crate::files::save_run;
use crate::report::Page;
use crate::report::stepping::{self, Choice};
use crate::runner::Saved;

const COMMANDS: [(&str, &str); 11] = [
    ("N", "make the move with this number"),
    ("list", "show all that can happen next"),
    ("back [N]", "undo N moves"),
    ("next [N]", "make N more moves of what was loaded or undone; `next all` makes the rest"),
    ("only [NAME]", "list only the moves of this agent, family, rule or transition; with no name, all again"),
    ("watch [AGENT.BELIEF]", "show this belief after each move; with no name, stop"),
    ("beliefs [AGENT]", "show where the agents are, and what they believe"),
    ("history", "show the run so far"),
    ("load FILE", "load a trace, such as a counterexample, and go to its start"),
    ("save FILE", "save the run so far as a trace"),
    ("quit", "stop"),
];

#[derive(Args)]
pub struct Step {
    #[command(flatten)]
    subject: Subject,
    /// Begin with this trace loaded, such as a counterexample
    #[arg(long, value_name = "TRACE")]
    load: Option<PathBuf>,
}

/// A run that is being made by hand.
struct Walk<'a> {
    program: &'a Program,
    stepper: Stepper<'a>,
    /// From the start. Those after `at` have been loaded or undone.
    points: Vec<Point>,
    at: usize,
    only: Option<String>,
    watched: Vec<(AgentId, BeliefId)>,
}

impl Step {
    pub(super) fn perform(mut self, session: &mut Session) -> Result<Status, Error> {
        self.load.iter().try_for_each(|trace| self.subject.take_settings_from(trace))?;
        let (program, colour, is_typed) =
            (session.program(&self.subject)?, session.colour && !session.json, io::stdin().is_terminal());
        let mut stepper = Stepper::new(&program);
        let mut walk =
            Walk { program: &program, points: vec![stepper.start()], stepper, at: 0, only: None, watched: Vec::new() };
        session.lines("lines", |out| {
            let page = &mut Page::new(out, colour);
            page.title(&program.schema().name, "type a number to choose, or `help`")?;
            self.load.iter().try_for_each(|trace| walk.load(page, trace))?;
            walk.show(page, None)?;
            let mut lines = io::stdin().lines().zip(1..);
            while let Some((line, number)) = page.prompt(is_typed).map(|()| lines.next())? {
                let line = line?;
                let command = line.trim_start_matches('\u{feff}').trim();
                if !is_typed {
                    page.line(format_args!("> {command}"))?;
                }
                match walk.obey(page, command) {
                    Ok(true) => {}
                    Ok(false) => break,
                    // A person can try again, but what a pipe says next would be done at the wrong point.
                    Err(Error::Input(errors)) if is_typed => {
                        errors.to_string().lines().try_for_each(|line| page.line(line))?
                    }
                    Err(error) => return Err(error.on_line_of_input(number)),
                }
            }
            Ok(())
        })?;
        Ok(Status::NothingNew)
    }
}

impl Walk<'_> {
    /// Says whether to go on.
    fn obey(&mut self, page: &mut Page, line: &str) -> Result<bool, Error> {
        let (word, rest) = line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()));
        let number = || match rest {
            "" => Ok(1),
            "all" => Ok(usize::MAX),
            _ => rest.parse().map_err(|_| {
                Error::usage(format_args!("`{rest}` is not a number of moves"), format_args!("write `{word} 3`"))
            }),
        };
        let before = self.at;
        match (word, rest) {
            ("quit" | "exit", _) => return Ok(false),
            ("", _) => {}
            (comment, _) if comment.starts_with('#') => {}
            ("help", _) => {
                COMMANDS.iter().try_for_each(|(command, meaning)| page.line(format_args!("  {command:22}{meaning}")))?
            }
            ("list", _) => stepping::list(page, &self.choices(), true)?,
            ("back", _) => {
                self.at = self.at.saturating_sub(number()?);
                self.show(page, Some(self.at))?;
            }
            ("next", _) => {
                self.at = self.at.saturating_add(number()?).min(self.points.len() - 1);
                self.show(page, Some(before))?;
            }
            ("only", name) => {
                self.only = (!name.is_empty()).then(|| self.known_name(name)).transpose()?;
                stepping::list(page, &self.choices(), false)?;
            }
            ("watch", "") => self.watched.clear(),
            ("watch", name) => {
                self.watched.extend(self.beliefs_named(name)?);
                stepping::watched(page, self.program, &self.run().outcome, &self.watched)?;
            }
            ("beliefs", name) => {
                let agents = if name.is_empty() {
                    self.program.schema().agent_ids().collect()
                } else {
                    self.agents_named(name)?
                };
                stepping::beliefs(page, self.program, &self.run().outcome, &agents)?;
            }
            ("history", _) => stepping::steps(page, self.program, &self.run().events, 0)?,
            ("load" | "save", "") => {
                return Err(Error::usage(
                    format_args!("`{word}` needs a file"),
                    format_args!("write `{word} run.trace`"),
                ));
            }
            ("load", file) => self.load(page, Path::new(file)).and_then(|()| self.show(page, None))?,
            ("save", file) => save_run(Path::new(file), self.program, &self.run().events)?,
            _ => self.choose(line).and_then(|()| self.show(page, Some(before)))?,
        }
        Ok(true)
    }

    fn choose(&mut self, word: &str) -> Result<(), Error> {
        let names = COMMANDS[1..].iter().filter_map(|(command, _)| command.split(' ').next());
        let number: usize = word
            .parse()
            .map_err(|_| Error::usage(format_args!("there is no command `{word}`"), did_you_mean(word, names)))?;
        let point = self.stepper.choices(&self.points[self.at]).into_iter().nth(number.wrapping_sub(1));
        let point =
            point.ok_or_else(|| Error::usage(format_args!("there is no move {number}"), "`list` shows them"))?;
        self.at += 1;
        self.points.splice(self.at.., [point]);
        Ok(())
    }

    fn load(&mut self, page: &mut Page, trace: &Path) -> Result<(), Error> {
        let Saved { plot, .. } = Saved::open(trace, self.program)?;
        if plot.alone.is_some() {
            return Err(Error::in_file(trace, "this run is of one agent alone", "`replay` shows it"));
        }
        let (points, is_whole) = self.stepper.retrace(&plot);
        let rest = if is_whole {
            ""
        } else {
            " The rest of it turns on a time or a fault that is not among the choices here."
        };
        (self.points, self.at) = (points, 0);
        Ok(page.line(format_args!("Loaded {} moves; `next` makes them.{rest}", self.points.len() - 1))?)
    }

    fn run(&mut self) -> defeater_search::Rehearsal {
        let is_over = self.stepper.choices(&self.points[self.at]).is_empty();
        self.stepper.run(&self.points[self.at], is_over)
    }

    /// Each with its number among all, whatever is filtered out.
    fn choices(&mut self) -> Vec<Choice> {
        let from = &self.points[self.at];
        let (points, known) =
            (self.stepper.choices(from), stepping::happened(&self.stepper.run(from, false).events).len());
        let describe = |(number, to)| {
            Choice::new(
                self.program,
                number,
                [from, &to],
                &stepping::happened(&self.stepper.run(&to, false).events)[known..],
            )
        };
        (1..)
            .zip(points)
            .map(describe)
            .filter(|choice| self.only.as_ref().is_none_or(|name| choice.names.contains(name)))
            .collect()
    }

    /// What has happened since an earlier point, or from the very beginning; and what can happen next.
    fn show(&mut self, page: &mut Page, since: Option<usize>) -> Result<(), Error> {
        let known =
            since.map_or(0, |since| stepping::happened(&self.stepper.run(&self.points[since], false).events).len());
        let run = self.run();
        stepping::steps(page, self.program, &run.events, known)?;
        stepping::watched(page, self.program, &run.outcome, &self.watched)?;
        stepping::standing(page, &run.outcome, self.at, self.points.len() - 1)?;
        Ok(stepping::list(page, &self.choices(), false)?)
    }

    fn agents_named(&self, name: &str) -> Result<Vec<AgentId>, Error> {
        let schema = self.program.schema();
        let agents: Vec<_> =
            schema.agent_ids().filter(|&it| schema.agent_name(it) == name || schema.outline(it).name == name).collect();
        let unknown = || {
            Error::usage(
                format_args!("there is no agent `{name}`"),
                did_you_mean(name, schema.outlines.iter().map(|it| it.name.as_str())),
            )
        };
        Some(agents).filter(|agents| !agents.is_empty()).ok_or_else(unknown)
    }

    fn beliefs_named(&self, name: &str) -> Result<Vec<(AgentId, BeliefId)>, Error> {
        let (agent, belief) = name
            .split_once('.')
            .ok_or_else(|| Error::usage("a belief needs its agent's name", "write `watch agent.belief`"))?;
        let agents = self.agents_named(agent)?;
        let shown = || {
            (0..).zip(&self.program.schema().outline(agents[0]).beliefs).filter(|(_, it)| it.kind != BeliefKind::Hidden)
        };
        let unknown = || {
            Error::usage(
                format_args!("{agent} has no belief `{belief}`"),
                did_you_mean(belief, shown().map(|(_, it)| it.name.as_str())),
            )
        };
        let (belief, _) = shown().find(|(_, it)| it.name == belief).ok_or_else(unknown)?;
        Ok(agents.iter().map(|&agent| (agent, BeliefId(belief))).collect())
    }

    fn known_name(&self, name: &str) -> Result<String, Error> {
        let outlines = || self.program.schema().outlines.iter();
        let known = || {
            outlines()
                .flat_map(|it| it.defaults.iter().map(|default| &default.name).chain([&it.name]))
                .map(|it| it.as_str())
        };
        match self.agents_named(name).is_ok() || known().any(|it| it == name) {
            true => Ok(name.into()),
            false => Err(Error::usage(
                format_args!("there is no agent, rule or transition `{name}`"),
                did_you_mean(name, known()),
            )),
        }
    }
}
