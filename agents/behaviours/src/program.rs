//! A scenario that has been checked and compiled.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use defeater_capture::{AgentId, BeliefId, DefaultId, Members, Operation, Origin, Schema};
use defeater_runtime::{Link, System};

use crate::Machine;
use crate::diagnostic::{Position, Site, Source};
use crate::expr::Expr;

/// A scenario that has been checked and compiled.
#[derive(Clone, Debug)]
pub struct Program {
    /// Its agents, as drivers take them.
    pub system: Arc<System<Machine>>,
    /// A line about it.
    pub about: String,
    /// The last instant of a run.
    pub until: Option<Duration>,
    /// Its properties.
    pub properties: Vec<CheckedProperty>,
    /// What its intruder can do, which is nothing if it has none.
    pub intruder: CheckedIntruder,
    /// The params that were overridden, and their new values.
    pub settings: Vec<(String, String)>,
    /// The agents that it wants on each of the first few nodes.
    pub placement: Vec<Vec<Members>>,
    /// The path and the text of each CSV file that it was built from.
    pub tables: Vec<(String, String)>,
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

    /// Where the property of this name was declared.
    pub fn property_position(&self, name: &str) -> Position {
        let property = self.properties.iter().find(|property| property.name == name);
        Position::of(property.map_or(Site::Nowhere, |property| property.site), self.source.as_ref())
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
    /// False if it says that it is expected to be violated.
    pub is_expected_to_hold: bool,
    pub(crate) site: Site,
}

impl CheckedProperty {
    /// The same, with each predicate rewritten.
    #[must_use]
    pub fn map(&self, mut rewrite: impl FnMut(&Expr) -> Expr) -> Self {
        let pattern = match &self.pattern {
            Pattern::Never(it) => Pattern::Never(rewrite(it)),
            Pattern::Always(it) => Pattern::Always(rewrite(it)),
            Pattern::Eventually(it) => Pattern::Eventually(rewrite(it)),
            Pattern::Possible(it) => Pattern::Possible(rewrite(it)),
            Pattern::Precedes(both) => Pattern::Precedes(both.each_ref().map(&mut rewrite)),
            Pattern::LeadsTo(both) => Pattern::LeadsTo(both.each_ref().map(&mut rewrite)),
        };
        let scope = match &self.scope {
            Scope::Globally => Scope::Globally,
            Scope::Before(it) => Scope::Before(rewrite(it)),
            Scope::After(it) => Scope::After(rewrite(it)),
            Scope::Between(both) => Scope::Between(both.each_ref().map(&mut rewrite)),
            Scope::AfterUntil(both) => Scope::AfterUntil(both.each_ref().map(&mut rewrite)),
        };
        Self { name: self.name.clone(), pattern, scope, ..*self }
    }

    /// Its predicates: those of its pattern, then those of its scope.
    pub fn predicates(&self) -> impl Iterator<Item = &Expr> {
        use std::slice::from_ref;
        let pattern = match &self.pattern {
            Pattern::Never(it) | Pattern::Always(it) | Pattern::Eventually(it) | Pattern::Possible(it) => from_ref(it),
            Pattern::Precedes(both) | Pattern::LeadsTo(both) => both,
        };
        let scope = match &self.scope {
            Scope::Globally => &[],
            Scope::Before(it) | Scope::After(it) => from_ref(it),
            Scope::Between(both) | Scope::AfterUntil(both) => &both[..],
        };
        pattern.iter().chain(scope)
    }
}

/// An input that the intruder can falsify.
#[derive(Clone, Debug)]
pub struct Sensor {
    /// Whose it is.
    pub agents: Members,
    /// The input.
    pub input: BeliefId,
    /// How.
    pub can: Vec<Operation>,
}

/// The largest budget of an intruder. A search counts operations in one byte, and could never try as many.
pub const MOST_OPERATIONS: u32 = 250;

/// An intruder whose names have been checked.
#[derive(Clone, Debug, Default)]
pub struct CheckedIntruder {
    /// The most operations in one run.
    pub budget: u32,
    /// The links that it sits on.
    pub links: Vec<Link>,
    /// The inputs that it can falsify.
    pub sensors: Vec<Sensor>,
    /// What is true once it has been noticed.
    pub alarm: Option<Expr>,
}
