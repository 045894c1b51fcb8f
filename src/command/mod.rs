//! The command: its verbs, its output and its exit status.

mod attack;
mod convert;
#[cfg(feature = "tester")]
mod diff;
mod facts;
mod init;
mod node;
#[cfg(feature = "tester")]
mod query;
mod replay;
mod reports;
mod rules;
mod run;
mod session;
mod step;
mod subject;
#[cfg(feature = "tester")]
mod test;
mod verify;
mod waiting;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use defeater_behaviours::{Diagnostic, Errors, Position, Scenario};
use defeater_capture::{AgentId, Cause, Label, Observation, Schema};

use crate::Error;
use crate::accepted::Accepted;
use session::Session;
use subject::Subject;

/// Those of each verb end its help.
const EXAMPLES: &str = include_str!("examples.txt");

/// Gives a program built in Rust every verb of the `defeater` command, with no FILE to name.
///
/// ```no_run
/// # fn scenario() -> defeater::Scenario { unimplemented!() }
/// fn main() -> std::process::ExitCode {
///     defeater::main(scenario())
/// }
/// ```
pub fn main(scenario: Scenario) -> ExitCode {
    enter(Some(scenario))
}

/// The `defeater` command itself, whose verbs take a scenario file.
pub fn main_for_files() -> ExitCode {
    enter(None)
}

/// Runs agents, records what they do, and breaks them on purpose.
#[derive(Parser)]
#[command(version, arg_required_else_help = true)]
#[command(
    after_help = "Exit status: 0 nothing new; 1 findings that are not accepted; 2 bad input; 3 stopped at a limit."
)]
struct Command {
    #[command(subcommand)]
    verb: Verb,
    /// Print one JSON document
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Verb {
    /// Test the agents, alone and together: disrupt their runs, and report what goes wrong
    #[cfg(feature = "tester")]
    Test(test::Test),
    /// Show each agent's defaults and paths
    #[cfg(feature = "tester")]
    Plan(test::ShowPlan),
    /// Not built in: it needs the cargo feature `tester`
    #[cfg(not(feature = "tester"))]
    #[command(aliases = ["plan", "query", "diff"])]
    Test {
        #[arg(allow_hyphen_values = true, hide = true)]
        ignored: Vec<String>,
    },
    /// Run the agents together, live or simulated
    Run(run::Run),
    /// Find the shortest attacks by a man in the middle, and the defences
    Attack(attack::Attack),
    /// Prove or refute the properties, and look for deadlock, livelock, conflicts and failures
    Verify(verify::Verify),
    /// Make a run by hand: see what can happen next, choose, and go back
    Step(step::Step),
    /// Analyse the rule bases, and test them with generated cases
    Rules(rules::Rules),
    /// Say what a change did: the paths and findings that came and went, and what tells the two apart
    #[cfg(feature = "tester")]
    Diff(diff::Diff),
    /// Show a trace, or one run of `test`, step by step
    Replay(replay::ShowReplay),
    /// Print a trace as facts for clingo
    Facts(facts::Facts),
    /// Run your own ASP rules over a trace
    #[cfg(feature = "tester")]
    Query(query::Query),
    /// Serve `run --nodes` and `test --nodes`
    Node(node::Serve),
    /// Make the certificates for a cluster of nodes
    Certs(node::Certs),
    /// Print a scenario that behaves as a model from LearnLib, AALpy or GraphWalker does
    Import(convert::Import),
    /// Print the behaviours as a graph, for Graphviz or Mermaid
    Graph(convert::Graph),
    /// Print a JSON Schema, with which editors complete and check scenario files
    Schema,
    /// Print a script that completes this command in a shell
    Completions(convert::Completions),
    /// Write a small scenario to start from
    Init(init::Init),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    NothingNew = 0,
    Findings = 1,
    BadInput = 2,
    Limit = 3,
}

impl Status {
    fn of(has_findings: bool, met_a_limit: bool) -> Self {
        match (has_findings, met_a_limit) {
            (true, _) => Self::Findings,
            (false, true) => Self::Limit,
            (false, false) => Self::NothingNew,
        }
    }
}

/// The status of one run. A limit is not a finding, and nor is what has been accepted.
fn status_of<'a>(
    schema: &Schema,
    labels: impl IntoIterator<Item = (AgentId, Label)>,
    mut seen: impl Iterator<Item = &'a Observation>,
    accepted: &Accepted,
    is_cut_off: bool,
) -> Status {
    let mut status = Status::of(
        seen.any(|seen| matches!(seen, Observation::Violated(property) if !accepted.excuses(property))),
        is_cut_off,
    );
    for (agent, label) in labels {
        let state = label.state.map_or("", |state| &schema.outline(agent)[state].name);
        match label.cause {
            Some(cause) if accepted.covers(&schema.outline(agent).name, state, cause) => {}
            Some(Cause::Budget) => status = Status::of(status == Status::Findings, true),
            Some(Cause::Violated) | None => {}
            Some(_) => return Status::Findings,
        }
    }
    status
}

fn enter(compiled: Option<Scenario>) -> ExitCode {
    let command = definition(compiled.is_some()).try_get_matches().and_then(|it| Command::from_arg_matches(&it));
    let json = command
        .as_ref()
        .map_or_else(|_| std::env::args_os().any(|argument| argument == "--json"), |command| command.json);
    let colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout());
    let mut session = Session { compiled, json, colour, is_in_document: false, out: &mut out };

    let result = match command {
        Ok(command) => command.verb.perform(&mut session),
        Err(usage) if json && usage.use_stderr() => {
            Err(Error::usage(usage.to_string().trim_start_matches("error: ").trim_end(), ""))
        }
        Err(usage) => usage.exit(),
    };
    let start_of_errors = if session.is_in_document { "" } else { "{" };
    let end_of_document = if json { "\n" } else { "" };
    let result =
        result.and_then(|status| Ok(write!(out, "{end_of_document}").and_then(|()| out.flush()).map(|()| status)?));
    ExitCode::from(match result {
        Ok(status) => status as u8,
        // The reader has gone, as `head` does. This is the status that a shell shows for that.
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => 141,
        Err(error) => {
            // There is nowhere left to report a failure to write these.
            _ = out.flush();
            _ = writeln!(io::stderr(), "{error}");
            if json {
                _ = writeln!(out, r#"{start_of_errors}"errors":{}}}"#, serde_json::json!(diagnostics(error)))
                    .and_then(|()| out.flush());
            }
            Status::BadInput as u8
        }
    })
}

fn diagnostics(error: Error) -> Errors {
    match error {
        Error::Input(errors) => errors,
        other => Errors(vec![Diagnostic { position: Position::default(), message: other.to_string(), help: None }]),
    }
}

fn definition(is_compiled: bool) -> clap::Command {
    let complete = |verb: clap::Command| {
        let examples = EXAMPLES.lines().filter(|line| line.split(' ').nth(1) == Some(verb.get_name()));
        let help: String = examples.map(|example| format!("\n  {example}")).collect();
        let verb = verb.after_help(format!("Examples:{help}"));
        verb.mut_args(|argument| if argument.get_id() == "file" { argument.required(!is_compiled) } else { argument })
    };
    Command::command().mut_subcommands(complete)
}

impl Verb {
    fn perform(self, session: &mut Session) -> Result<Status, Error> {
        match self {
            #[cfg(feature = "tester")]
            Self::Test(verb) => verb.perform(session),
            #[cfg(feature = "tester")]
            Self::Plan(verb) => verb.perform(session),
            #[cfg(not(feature = "tester"))]
            Self::Test { .. } => Err(no_tester()),
            Self::Run(verb) => verb.perform(session),
            Self::Attack(verb) => verb.perform(session),
            Self::Verify(verb) => verb.perform(session),
            Self::Step(verb) => verb.perform(session),
            Self::Rules(verb) => verb.perform(session),
            #[cfg(feature = "tester")]
            Self::Query(verb) => verb.perform(session),
            Self::Replay(verb) => verb.perform(session),
            Self::Facts(verb) => verb.perform(session),
            Self::Node(verb) => verb.perform(session),
            Self::Certs(verb) => verb.perform(session),
            #[cfg(feature = "tester")]
            Self::Diff(verb) => verb.perform(session),
            Self::Import(verb) => verb.perform(session),
            Self::Graph(verb) => verb.perform(session),
            Self::Schema => convert::schema(session),
            Self::Completions(verb) => verb.perform(session),
            Self::Init(verb) => verb.perform(session),
        }
    }
}

#[cfg(not(feature = "tester"))]
fn no_tester() -> Error {
    Error::usage(
        "this program was built without the test agent",
        "turn on the feature `tester` of the crate `defeater`",
    )
}

/// This program and `arguments`, as a line to paste into a shell.
fn command_line(arguments: impl IntoIterator<Item = String>) -> String {
    let program =
        std::env::args_os().next().map_or("defeater".into(), |program| program.to_string_lossy().into_owned());
    let is_plain = |word: &str| {
        !word.is_empty() && word.chars().all(|letter| letter.is_alphanumeric() || "-_./=".contains(letter))
    };
    let quoted =
        |word: String| if is_plain(&word) { word } else { shlex::try_quote(&word).map_or(word.clone(), Into::into) };
    std::iter::once(program).chain(arguments).map(quoted).collect::<Vec<_>>().join(" ")
}
