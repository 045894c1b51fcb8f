//! A scenario that has been checked and compiled.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use defeater_capture::{AgentId, DefaultId, Members, Origin, Schema};
use defeater_runtime::System;

use crate::diagnostic::{Position, Source};
use crate::expr::Expr;
use crate::{Machine, Operation};

/// A scenario that has been checked and compiled.
#[derive(Debug)]
pub struct Program {
    /// Its agents, as drivers take them.
    pub system: Arc<System<Machine>>,
    /// A line about it.
    pub about: String,
    /// The last instant of a run.
    pub until: Option<Duration>,
    /// Its properties.
    pub properties: Vec<CheckedProperty>,
    /// What can go wrong with its links by accident.
    pub network: Option<CheckedLinks>,
    /// What its intruder can do.
    pub intruder: Option<CheckedLinks>,
    /// What is true once the intruder has been noticed.
    pub alarm: Option<Expr>,
    /// The params that were overridden, and their new values.
    pub settings: Vec<(String, String)>,
    pub(crate) source: Option<Source>,
}

impl Program {
    /// Its names and structure.
    pub fn schema(&self) -> &Schema {
        &self.system.schema
    }

    /// The file that it came from.
    pub fn path(&self) -> Option<&Path> {
        self.source.as_ref().map(|source| source.path.as_path())
    }

    /// What it takes to load it again, if it came from a file.
    pub fn origin(&self) -> Option<Origin> {
        self.source.as_ref().map(|source| Origin { text: source.text.clone(), settings: self.settings.clone() })
    }

    /// Where a default was declared.
    pub fn position(&self, agent: AgentId, default: DefaultId) -> Position {
        Position::of(self.system.behaviour(agent)[default].site, self.source.as_ref())
    }
}

/// A property's pattern, with predicates of the form `P`.
#[derive(Clone, Debug)]
pub enum Pattern<P> {
    /// Absence.
    Never(P),
    /// Universality.
    Always(P),
    /// Existence.
    Eventually(P),
    /// Reachability.
    Possible(P),
    /// Precedence: the earlier, then the later.
    Precedes([P; 2]),
    /// Response: the cause, then the effect.
    LeadsTo([P; 2]),
}

/// The part of a run in which a pattern must hold.
#[derive(Clone, Debug)]
pub enum Scope {
    /// All of it.
    Globally,
    /// Up to this.
    Before(Expr),
    /// From this on.
    After(Expr),
    /// From the first to the second, if the second comes.
    Between([Expr; 2]),
    /// From the first to the second, or for ever.
    AfterUntil([Expr; 2]),
}

/// A property whose predicates have been checked.
#[derive(Clone, Debug)]
pub struct CheckedProperty {
    /// Its name.
    pub name: String,
    /// What must hold.
    pub pattern: Pattern<Expr>,
    /// Where it must.
    pub scope: Scope,
    /// The time that a response may take.
    pub within: Option<Duration>,
}

/// One direction of a link, and what can be done to it.
#[derive(Clone, Debug)]
pub struct Link {
    /// The senders.
    pub from: Members,
    /// The receivers.
    pub to: Members,
    /// The operations.
    pub can: Vec<Operation>,
}

/// The links of a network or an intruder, once they have been checked.
#[derive(Clone, Debug)]
pub struct CheckedLinks {
    /// The most operations in one run.
    pub budget: u32,
    /// Where they can be done.
    pub links: Vec<Link>,
}
