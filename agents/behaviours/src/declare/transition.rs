//! A transition as declared.

use super::formula::Written;
use super::{Formula, Payload, Period};
use crate::diagnostic::{Site, Word};
use crate::expr::statement::{Contents, Statement, Target};

/// A transition, which is a default: `when : assume / to`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Transition {
    pub(crate) site: Site,
    pub(crate) name: Option<Word>,
    pub(crate) from: Vec<Word>,
    pub(crate) to: Option<Word>,
    pub(crate) on: Option<Word>,
    pub(crate) matching: Option<Formula>,
    pub(crate) after: Option<Period>,
    pub(crate) upon: Option<Word>,
    pub(crate) when: Option<Formula>,
    pub(crate) assume: Option<Formula>,
    pub(crate) priority: i64,
    pub(crate) choice: bool,
    pub(crate) context: Option<Word>,
    pub(crate) deeds: Vec<Deed>,
    /// Whether Defeater wrote it for a case that may never arise, so that nobody is warned when it does not.
    pub(crate) is_plumbing: bool,
}

/// An action as declared.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "a deed lives only until the scenario is built")]
pub(crate) enum Deed {
    Written(Word),
    Built(Statement<Formula>),
}

impl Deed {
    pub fn assign(var: Word, value: Formula) -> Self {
        Self::Built(Statement::Assign(var, value))
    }

    /// How reports show it.
    pub fn shown(&self) -> String {
        match self {
            Self::Written(text) => text.text.trim().into(),
            Self::Built(Statement::Assign(var, value)) => format!("{} = {}", var.text, value.shown()),
            Self::Built(Statement::Run(closure)) => closure.shown(),
            Self::Built(Statement::Send { kind, payload, to, .. }) => {
                let contents = match payload {
                    Contents::Each(fields) => fields
                        .iter()
                        .map(|(name, value)| format!("{} = {}", name.text, value.shown()))
                        .collect::<Vec<_>>()
                        .join(", "),
                    Contents::Whole(whole) => whole.shown(),
                };
                let message =
                    if contents.is_empty() { kind.text.clone() } else { format!("{}({contents})", kind.text) };
                to.as_ref().map_or(format!("reply {message}"), |to| format!("send {message} to {}", to.text.text))
            }
            // The builder makes no other kind of statement.
            Self::Built(_) => "launch the task".into(),
        }
    }
}

impl Transition {
    /// A transition with no trigger, no guard and no action.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        Self { name: Some(Word::here(name)), ..Self::at(Site::caller()) }
    }

    pub(crate) fn at(site: Site) -> Self {
        let (name, from, to, on, matching, after, upon, when, assume, deeds) = Default::default();
        Self {
            site,
            name,
            from,
            to,
            on,
            matching,
            after,
            upon,
            when,
            assume,
            priority: 0,
            choice: false,
            context: None,
            deeds,
            is_plumbing: false,
        }
    }

    pub(crate) fn plumbing(self) -> Self {
        Self { is_plumbing: true, ..self }
    }

    /// A state in which it applies. Call it again for more.
    #[track_caller]
    pub fn from(mut self, state: &str) -> Self {
        self.from.push(Word::here(state));
        self
    }

    /// The state that it enters, afresh even if the agent was there. Without one, the agent stays as it is.
    #[track_caller]
    pub fn to(self, state: &str) -> Self {
        Self { to: Some(Word::here(state)), ..self }
    }

    /// Waits for a message of this kind. `"undelivered ping"` is a `ping` of its own that came back.
    #[track_caller]
    pub fn on(self, kind: &str) -> Self {
        Self { on: Some(Word::here(kind)), ..self }
    }

    /// Takes only messages that match. Unlike those that fail `when`, the others stay in the mailbox.
    #[track_caller]
    pub fn matching(self, condition: impl Into<Formula>) -> Self {
        Self { matching: Some(condition.into()), ..self }
    }

    /// Waits until the state has lasted this long.
    #[track_caller]
    pub fn after(self, period: impl Into<Period>) -> Self {
        Self { after: Some(period.into()), ..self }
    }

    /// Waits for `"failed"`, a failure in the state; `"change"`, a change in what its guard reads;
    /// or the name of the final state in which what is inside the state ends.
    #[track_caller]
    pub fn upon(self, event: &str) -> Self {
        Self { upon: Some(Word::here(event)), ..self }
    }

    /// The prerequisite, which must be known to be true.
    #[track_caller]
    pub fn when(self, guard: impl Into<Formula>) -> Self {
        Self { when: Some(guard.into()), ..self }
    }

    /// The justification, which passes unless it is known to be false.
    #[track_caller]
    pub fn assume(self, guard: impl Into<Formula>) -> Self {
        Self { assume: Some(guard.into()), ..self }
    }

    /// Of the enabled transitions, the one of highest priority fires. The default is 0.
    pub fn priority(self, priority: i64) -> Self {
        Self { priority, ..self }
    }

    /// A tie among transitions that all say this is a free choice, not a conflict.
    pub fn choice(self) -> Self {
        Self { choice: true, ..self }
    }

    /// For a rule: the group that it is reported and tested in.
    #[track_caller]
    pub fn context(self, context: &str) -> Self {
        Self { context: Some(Word::here(context)), ..self }
    }

    /// Any action, as a file would write it in `do`: `"n = n + 1"`, `"start worker"`, `"log 'full', n"`.
    #[track_caller]
    pub fn act(mut self, action: &str) -> Self {
        self.deeds.push(Deed::Written(Word::here(action)));
        self
    }

    /// An action that sets a var.
    #[track_caller]
    pub fn set(mut self, var: &str, value: impl Into<Formula>) -> Self {
        self.deeds.push(Deed::assign(Word::here(var), value.into()));
        self
    }

    /// An action that sends a message to an agent, or to each of a set.
    #[track_caller]
    pub fn send(self, kind: &str, to: impl Into<Formula>, payload: impl Into<Payload>) -> Self {
        let expr = to.into();
        let text = Word {
            text: if let Written::Text(text) = &expr.written { text.clone() } else { expr.shown() },
            site: expr.site,
        };
        self.does(Statement::Send {
            kind: Word::here(kind),
            payload: payload.into().0,
            to: Some(Target { text, expr }),
            by: None,
        })
    }

    /// An action that answers the message being decided on, or else the one whose conversation is being served.
    #[track_caller]
    pub fn reply(self, kind: &str, payload: impl Into<Payload>) -> Self {
        self.does(Statement::Send { kind: Word::here(kind), payload: payload.into().0, to: None, by: None })
    }

    /// Gives the message of the latest [`send`](Self::send) or [`reply`](Self::reply) a time for its
    /// reply. Once that has passed, it is not delivered.
    ///
    /// # Panics
    /// If the latest action is neither.
    #[track_caller]
    pub fn by(mut self, period: impl Into<Period>) -> Self {
        let Some(Deed::Built(Statement::Send { by, .. })) = self.deeds.last_mut() else {
            panic!("`by` follows `send` or `reply`")
        };
        *by = Some(period.into());
        self
    }

    /// An action that calls a closure from [`rust`](crate::rust), to see whether it fails.
    pub fn run(self, closure: Formula) -> Self {
        self.does(Statement::Run(closure))
    }

    fn does(mut self, statement: Statement<Formula>) -> Self {
        self.deeds.push(Deed::Built(statement));
        self
    }

    /// Appends actions that were declared elsewhere.
    pub(crate) fn then_doing(mut self, deeds: &[Deed]) -> Self {
        self.deeds.extend_from_slice(deeds);
        self
    }
}
