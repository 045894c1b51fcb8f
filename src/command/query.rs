//! `query`
//!
//! Grounding cannot be interrupted, and some programs make clingo abort. So the command runs itself
//! again, and that child puts itself under the limits.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{PathBuf, absolute};
use std::process::{Command, Stdio};
use std::time::Duration;

use bytesize::ByteSize;
use clap::Args;
use defeater_behaviours::{Position, parse_duration};
use defeater_capture::{FactWriter, VERDICT_RULES};
use serde::{Deserialize, Serialize};

use super::{Session, Status};
use crate::Error;
use crate::files::open_trace;

/// What clingo calls the text that it is given first, which is the user's.
const BLOCK: &str = "<block>:";

#[derive(Args)]
pub struct Query {
    /// A trace, from `run --trace`, `replay --trace` or `attack --save`
    trace: PathBuf,
    /// Your rules, in ASP
    rules: PathBuf,
    /// Add the rules that work out verdict/1, cause/1, verdict/2 and cause/2
    #[arg(long)]
    verdicts: bool,
    /// Print up to this many answers; 0 for all. Rules that minimise or maximise get the best one
    #[arg(long, value_name = "N", default_value_t = 1)]
    answers: u32,
    /// Stop after this long
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "30s")]
    max_time: Duration,
    /// Stop at this much memory
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize::gib(1))]
    max_memory: ByteSize,
    #[arg(long, hide = true)]
    in_child: bool,
}

/// One line of the child's output.
#[derive(Serialize, Deserialize)]
enum Said {
    /// Its atoms, and whether it is one in a series that get better and better.
    Answer(Vec<String>, bool),
    /// Whether there are no more answers.
    Done(bool),
    OutOfTime,
    Refused,
}

impl Query {
    pub(super) fn perform(self, session: &mut Session) -> Result<Status, Error> {
        let unreadable = |error| Error::unreadable(&self.rules, error, "check the path, and save it as UTF-8 text");
        let rules = std::fs::read_to_string(&self.rules).map_err(unreadable)?;
        let rules = rules.trim_start_matches('\u{feff}');
        if rules.contains('\0') {
            return Err(Error::in_file(&self.rules, "this file holds a NUL character", "save it as UTF-8 text"));
        }
        if self.in_child {
            return self.solve(rules);
        }
        open_trace(&self.trace)?.1.try_for_each(|event| event.map(drop))?;
        let child = Command::new(std::env::current_exe()?)
            .args(["query", "--in-child"])
            .args(self.arguments()?)
            // `#include` looks here.
            .current_dir(absolute(&self.rules)?.parent().expect("a file is in a folder"))
            .stdin(Stdio::null())
            .output()?;
        let (mut answers, mut end, complaints) = (Vec::new(), None, String::from_utf8_lossy(&child.stderr));
        for said in child.stdout.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()) {
            match said {
                Said::Answer(atoms, improves) => {
                    answers.truncate(if improves { 0 } else { answers.len() });
                    answers.push(atoms);
                }
                other => end = end.or(Some(other)),
            }
        }
        let limit = match end {
            Some(Said::Done(_)) => None,
            Some(Said::OutOfTime) => Some(format!("time limit of {:?} (see --max-time)", self.max_time)),
            Some(Said::Refused) if complaints.contains(": error: ") => return Err(self.mistake(rules, &complaints)),
            _ if complaints.contains("alloc") || complaints.contains("memory") => {
                Some(format!("memory limit of {} (see --max-memory)", self.max_memory))
            }
            _ => {
                return Err(Error::in_file(
                    &self.rules,
                    format_args!("clingo broke down on these rules ({}). {}", child.status, complaints.trim()),
                    "simplify them",
                ));
            }
        };
        let notes: Vec<_> =
            complaints.split("\n\n").filter(|note| note.starts_with(BLOCK)).map(|note| self.located(note)).collect();
        self.print(session, &answers, matches!(end, Some(Said::Done(true))), limit.as_deref(), &notes)?;
        Ok(Status::of(false, limit.is_some()))
    }

    fn arguments(&self) -> io::Result<Vec<std::ffi::OsString>> {
        let limits =
            [format!("--max-time={}ms", self.max_time.as_millis()), format!("--max-memory={}", self.max_memory.0)];
        let options =
            std::iter::once(format!("--answers={}", self.answers)).chain(self.verdicts.then(|| "--verdicts".into()));
        let files = [absolute(&self.trace)?, absolute(&self.rules)?].map(Into::into);
        Ok(limits.into_iter().chain(options).map(Into::into).chain(files).collect())
    }

    fn print(
        &self,
        session: &mut Session,
        answers: &[Vec<String>],
        is_all: bool,
        limit: Option<&str>,
        notes: &[String],
    ) -> Result<(), Error> {
        if session.json {
            let document = serde_json::json!({ "answers": answers, "all": is_all, "complete": limit.is_none(), "limit": limit, "notes": notes });
            return Ok(serde_json::to_writer(&mut *session.out, &document)?);
        }
        let mut page = session.page();
        notes.iter().try_for_each(|note| page.line(format_args!("% {note}")))?;
        for (number, atoms) in (1..).zip(answers) {
            if answers.len() > 1 {
                page.line(format_args!("% answer {number}"))?;
            }
            atoms.iter().try_for_each(|atom| page.line(format_args!("{atom}.")))?;
        }
        Ok(match (limit, answers) {
            (Some(limit), _) => page.line(format_args!("% undecided: clingo was stopped at the {limit}")),
            (None, []) => page.line("% the rules have no answer on this trace"),
            (None, _) if !is_all => page.line("% there may be other answers; --answers 0 lists them all"),
            (None, [only]) if only.is_empty() => page.line("% the rules derive nothing from this trace"),
            _ => Ok(()),
        }?)
    }

    /// One of clingo's messages on one line, with the file in it.
    fn located(&self, message: &str) -> String {
        message.replace(BLOCK, &format!("{}:", self.rules.display())).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// clingo's first error, which reads `<block>:LINE:COLUMN-END: error: MESSAGE`.
    fn mistake(&self, rules: &str, complaints: &str) -> Error {
        let first = complaints.split("\n\n").find(|complaint| complaint.contains(": error: ")).unwrap_or_default();
        let (place, message) = first.split_once(": error: ").unwrap_or_default();
        let mut numbers =
            place.strip_prefix(BLOCK).unwrap_or_default().split([':', '-']).map(|number| number.parse::<usize>().ok());
        let (line, column) = (numbers.next().flatten(), numbers.next().flatten());
        let excerpt = line.and_then(|line| rules.lines().nth(line.checked_sub(1)?)).unwrap_or_default();
        let position = Position {
            file: self.rules.display().to_string(),
            line,
            column,
            excerpt: excerpt.into(),
            marked: 0..excerpt.chars().count(),
        };
        let remedies = [
            ("unsafe", "give each variable a value by an atom with no `not`; `defeater facts` prints those of a trace"),
            ("could not be opened", "a file to `#include` is looked for beside the rules"),
            ("support not available", "scripts are not run; say it in ASP"),
        ];
        let remedy = remedies.into_iter().find(|(sign, _)| message.contains(sign)).map(|(_, remedy)| remedy);
        Error::at(
            position,
            self.located(message),
            remedy.unwrap_or("check the spelling, and end each rule with a full stop"),
        )
    }

    /// The child's half.
    fn solve(&self, rules: &str) -> Result<Status, Error> {
        let say =
            |said: Said| _ = writeln!(io::stdout(), "{}", serde_json::to_string(&said).expect("it is plain data"));
        let max_time = self.max_time;
        std::thread::spawn(move || {
            std::thread::sleep(max_time);
            say(Said::OutOfTime);
            std::process::abort()
        });
        #[cfg(unix)]
        for (resource, most) in [(rlimit::Resource::CORE, 0), (rlimit::Resource::DATA, self.max_memory.0)] {
            let (soft, hard) = resource.get()?;
            resource.set(most.min(soft), hard)?;
        }
        let (header, events) = open_trace(&self.trace)?;
        let mut facts = FactWriter::new(&header.schema, Vec::new())?;
        for event in events {
            facts.write(&event?)?;
        }
        let facts = String::from_utf8(facts.finish()?).expect("facts are written from strings");
        let verdicts: String =
            VERDICT_RULES.split_inclusive('\n').filter(|line| self.verdicts && !line.starts_with("#show")).collect();
        // Rules that do not say what to show are taken to want what they derive.
        let shows = rules.lines().any(|line| line.split('%').next().is_some_and(|code| code.contains("#show")));
        let name = |atom: &'_ str| atom.split('(').next().unwrap_or_default().to_owned();
        let given: HashSet<String> = facts.lines().chain(verdicts.lines()).filter(|_| !shows).map(name).collect();
        let mut said = 0;
        let solved = defeater_tester::solve_freely(&[rules, &facts, &verdicts], |mut atoms, improves| {
            said += u32::from(!improves);
            let is_wanted = self.answers == 0 || said <= self.answers;
            atoms.retain(|atom| !given.contains(&name(atom)));
            is_wanted.then(|| say(Said::Answer(atoms, improves))).is_some()
        });
        say(solved.inspect_err(|error| eprintln!("{}", error.0)).map_or(Said::Refused, Said::Done));
        Ok(Status::NothingNew)
    }
}
