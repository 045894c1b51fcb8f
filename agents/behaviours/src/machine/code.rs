//! The compiled guards and actions of a default.

use std::num::NonZeroU64;

use defeater_capture::{BeliefId, KindId, Members, Type};
use defeater_runtime::DirectoryAction;

use super::Machine;
use crate::declare::task::TaskCode;
use crate::diagnostic::Site;
use crate::expr::{Expr, Place};

/// The code of one default.
#[derive(Debug)]
pub struct DefaultCode {
    /// The prerequisite, with what the message must match.
    pub when: Option<Expr>,
    /// The justification.
    pub assume: Option<Expr>,
    /// What it does, in order.
    pub actions: Vec<Action>,
    /// Defaults share this number exactly when their `to` and `do` are the same.
    pub effect: usize,
    /// Whether Defeater wrote it for a case that may never arise.
    pub is_plumbing: bool,
    /// Whether it starts or retires a behaviour.
    pub(crate) directs: bool,
    pub(crate) matching: Option<Expr>,
    /// What the justification reads besides facts. An assumption freezes these.
    pub(crate) frozen: Vec<Place>,
    pub(crate) site: Site,
}

/// One part of a transition's `do`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Action {
    /// What it does.
    pub verb: Verb,
    /// What it does it with.
    pub operands: Vec<Expr>,
}

/// What an action does with its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Verb {
    /// Sets a var to one.
    Assign(BeliefId),
    /// Sets a map's entry for the first to the second.
    Put(BeliefId),
    /// Sends fields to the last, with so many nanoseconds for a reply.
    Send(KindId, Option<NonZeroU64>),
    /// Sends fields in reply.
    Reply(KindId, Option<NonZeroU64>),
    /// Passes the message on to its receiver, with these fields.
    Forward(KindId),
    /// Has an event with these fields wait for the rules of the same base.
    Raise(KindId),
    /// Drops a fact.
    Forget(BeliefId),
    /// Evaluates a closure, which may fail.
    Run,
    /// Writes them to the log.
    Log,
    /// Fails, with one as the reason.
    Fail,
    /// Starts the agents.
    Start,
    /// Stops the agents.
    Stop,
    /// Starts one of the agent's own behaviours.
    Begin(usize),
    /// Ends one.
    Retire(usize),
    /// Asks the directory about a service with these properties.
    Directory(DirectoryAction, KindId),
    /// Begins a task, whose result and error come as these kinds of message.
    Launch(TaskCode, [KindId; 2]),
}

impl DefaultCode {
    /// Its prerequisite and its justification, as far as it has them.
    pub fn guards(&self) -> impl Iterator<Item = &Expr> {
        self.when.iter().chain(&self.assume)
    }

    /// Every expression in it.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.guards().chain(self.actions.iter().flat_map(|action| &action.operands))
    }
}

impl Machine {
    /// The operands of an action that could make it fail, each with the type that it might leave.
    pub fn risks<'a>(&'a self, action: &'a Action) -> impl Iterator<Item = (&'a Expr, Option<&'a Type>)> {
        action.operands.iter().enumerate().filter_map(move |(at, expr)| {
            let (target, names_agents) = match (&action.verb, self.entry_type(&action.verb)) {
                (Verb::Assign(var), _) => (Some(&self.outline[*var].ty), false),
                (Verb::Put(_), entry) => (entry.filter(|_| at == 1), at == 0),
                (Verb::Send(kind, _) | Verb::Reply(kind, _) | Verb::Forward(kind) | Verb::Raise(kind), _) => {
                    let field = self.kinds[kind.index()].fields.get(at);
                    (field.map(|field| &field.ty), field.is_none())
                }
                (verb, _) => (None, matches!(verb, Verb::Start | Verb::Stop)),
            };
            let narrow = target.filter(|&ty| match (ty, expr) {
                (Type::Bool | Type::Text | Type::Map(..) | Type::Any(_) | Type::Table(_), _) => false,
                (_, Expr::Read(place)) if self.type_of(*place) == ty => false,
                (Type::Number(range), _) => (range.min, range.max) != (i64::MIN, i64::MAX),
                (Type::Agent(members) | Type::Set(members), _) => *members != Members::ANYONE,
                (Type::Names(_), _) => true,
            });
            // Nothing can be sent to, or filed under, an agent that is unknown.
            let may_be_unknown = names_agents && expr.beliefs().next().is_some();
            (narrow.is_some() || may_be_unknown || expr.can_fail()).then_some((expr, narrow))
        })
    }

    pub(crate) fn entry_type(&self, verb: &Verb) -> Option<&Type> {
        let Verb::Put(map) = verb else { return None };
        if let Type::Map(_, entry) = &self.outline[*map].ty { Some(&entry.0) } else { None }
    }
}
