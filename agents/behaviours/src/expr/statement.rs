//! The grammar of actions.

use defeater_runtime::DirectoryAction;

use super::parse::{Parsed, Parser, Syntax};
use super::token::{Slip, Token};
use crate::declare::task::TaskCode;
use crate::declare::{Period, Span};
use crate::diagnostic::{Mistakes, Word, nearest};

/// An action as written, with its expressions in the form `E`.
#[derive(Clone, Debug)]
pub enum Statement<E> {
    Assign(Word, E),
    /// `map[key] = value`
    Put(Word, E, E),
    Clear(Word),
    /// Without a receiver, a reply.
    Send {
        kind: Word,
        payload: Contents<E>,
        to: Option<Target<E>>,
        by: Option<Period>,
    },
    /// The word itself, and the fields that are changed.
    Forward(Word, Vec<(Word, E)>),
    Raise(Word, Vec<(Word, E)>),
    Insert(Word, Vec<(Word, E)>),
    /// Without changes, the rows are deleted.
    Update {
        row: Word,
        table: Word,
        changes: Option<Vec<(Word, E)>>,
        filter: Option<E>,
    },
    Forget(Word),
    /// Evaluates a closure, which may fail.
    Run(E),
    Log(Vec<E>),
    Fail(E),
    /// Starts a behaviour, or agents.
    Start(Target<E>),
    Stop(Target<E>),
    Retire(Word),
    Directory {
        action: DirectoryAction,
        service: Word,
        properties: Vec<(Word, E)>,
        lease: Option<Period>,
    },
    /// Begins a task, whose result comes as the first kind of message and whose error as the second.
    Launch(TaskCode, Vec<E>, [Word; 2]),
}

/// The fields of a message that is sent.
#[derive(Clone, Debug)]
pub enum Contents<E> {
    Each(Vec<(Word, E)>),
    /// One value that holds them all.
    Whole(E),
}

/// Agents. The text is kept because a name such as `my-server` also reads as an expression.
#[derive(Clone, Debug)]
pub struct Target<E> {
    pub text: Word,
    pub expr: E,
}

const VERBS: [&str; 19] = [
    "send",
    "reply",
    "forward",
    "raise",
    "insert",
    "update",
    "delete",
    "forget",
    "clear",
    "log",
    "fail",
    "start",
    "stop",
    "retire",
    "register",
    "deregister",
    "search",
    "subscribe",
    "unsubscribe",
];

pub fn parse(source: &Word, mistakes: &mut Mistakes) -> Option<Statement<Syntax>> {
    Parser::whole(source, mistakes, Parser::statement)
}

/// A message on its own, such as `ping(n = 1)`.
pub fn parse_message(source: &Word, mistakes: &mut Mistakes) -> Option<(Word, Vec<(Word, Syntax)>)> {
    Parser::whole(source, mistakes, |parser| Ok((parser.path("a kind of message")?, parser.fields()?)))
}

impl Parser<'_> {
    fn statement(&mut self) -> Parsed<Statement<Syntax>> {
        let (first_span, first) = (self.span.clone(), self.path("an action")?);
        if self.eat("=")? {
            return Ok(Statement::Assign(first, self.expression()?));
        }
        if self.eat("[")? {
            let key = self.expression()?;
            self.expect("]").and_then(|()| self.expect("="))?;
            return Ok(Statement::Put(first, key, self.expression()?));
        }
        Ok(match first.text.as_str() {
            "send" | "reply" => {
                let (kind, payload) = (self.path("a kind of message")?, Contents::Each(self.fields()?));
                let to = (first.text == "send").then(|| self.expect("to").and_then(|()| self.target())).transpose()?;
                Statement::Send { kind, payload, to, by: self.period_after("by")? }
            }
            "forward" => Statement::Forward(first, self.fields()?),
            "raise" => Statement::Raise(self.path("an event")?, self.fields()?),
            "insert" => Statement::Insert(self.path("a table")?, self.fields()?),
            "update" | "delete" => {
                let row = self.word("a name for each row")?;
                let table = self.expect("in").and_then(|()| self.path("a table"))?;
                let changes = (first.text == "update")
                    .then(|| self.expect("set").and_then(|()| self.items(Self::field)))
                    .transpose()?;
                Statement::Update {
                    row,
                    table,
                    changes,
                    filter: self.eat("where")?.then(|| self.expression()).transpose()?,
                }
            }
            "forget" => Statement::Forget(self.path("a fact")?),
            "clear" => Statement::Clear(self.path("a map or a set")?),
            "log" => Statement::Log(self.items(Self::expression)?),
            "fail" => Statement::Fail(self.expression()?),
            "start" => Statement::Start(self.target()?),
            "stop" => Statement::Stop(self.target()?),
            "retire" => Statement::Retire(self.path("a behaviour")?),
            "register" => self.directory(DirectoryAction::Register(None))?,
            "deregister" => self.directory(DirectoryAction::Deregister)?,
            "search" => self.directory(DirectoryAction::Search)?,
            "subscribe" => self.directory(DirectoryAction::Subscribe)?,
            "unsubscribe" => self.directory(DirectoryAction::Unsubscribe)?,
            name => {
                let help = match (&self.token, nearest(name, VERBS)) {
                    (Token::Plain(sign @ ("+" | "-" | "*" | "/")), _) => format!("write `{name} = {name} {sign} …`"),
                    (Token::Plain("=="), _) => "assign with one `=`".into(),
                    (_, Some(verb)) => format!("did you mean `{verb}`?"),
                    _ => format!("write `x = …`, or begin with one of {}", VERBS.join(", ")),
                };
                return Err(Slip::new(first_span, format!("{first} does not begin an action"), help));
            }
        })
    }

    fn directory(&mut self, action: DirectoryAction) -> Parsed<Statement<Syntax>> {
        let service = self.path("a service")?;
        let properties = if matches!(action, DirectoryAction::Deregister | DirectoryAction::Unsubscribe) {
            Vec::new()
        } else {
            self.fields()?
        };
        let lease = if matches!(action, DirectoryAction::Register(_)) { self.period_after("for")? } else { None };
        Ok(Statement::Directory { action, service, properties, lease })
    }

    fn fields(&mut self) -> Parsed<Vec<(Word, Syntax)>> {
        if self.eat("(")? { self.list(")", Self::field) } else { Ok(Vec::new()) }
    }

    fn field(&mut self) -> Parsed<(Word, Syntax)> {
        let span = self.span.clone();
        let name = self.word("a field").ok().filter(|_| self.token == Token::Plain("="));
        let name = name.ok_or_else(|| Slip::new(span, "this value has no field name", "write `field = value`"))?;
        self.advance()?;
        Ok((name, self.expression()?))
    }

    fn target(&mut self) -> Parsed<Target<Syntax>> {
        let (start, expr) = (self.span.start, self.expression()?);
        let text = self.excerpt(start..self.consumed);
        Ok(Target { text: Word { text: text.text.trim_matches(['\'', '"']).into(), ..text }, expr })
    }

    /// The rest of the text as a duration, if `keyword` comes next.
    fn period_after(&mut self, keyword: &str) -> Parsed<Option<Period>> {
        if self.token != Token::Plain(keyword) {
            return Ok(None);
        }
        let rest = self.span.end..self.source.text.len();
        self.span = rest.clone();
        self.advance().map(|()| Some(Period(Span::Written(self.excerpt(rest)))))
    }
}
