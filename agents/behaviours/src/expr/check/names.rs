//! What the checker asks about the names in an expression.

use std::sync::Arc;

use defeater_capture::{BeliefId, Members, StateId, Value};
use defeater_runtime::Happening;

use super::Typed;
use crate::diagnostic::{Mistakes, Word};
use crate::expr::sort::Sort;

/// An agent or a family, as a name stands for it.
pub struct Group {
    pub members: Members,
    pub is_family: bool,
    /// The agent, or the set of the members.
    pub value: Value,
}

/// What the names in an expression mean where it stands.
pub trait Names {
    /// A belief, a param or a word such as `self`; `None` if the name is none of those.
    fn value(&self, name: &Word, mistakes: &mut Mistakes) -> Option<Typed>;
    fn report_unknown(&self, name: &Word, mistakes: &mut Mistakes);
    fn group(&self, name: &str) -> Option<&Group>;
    /// The first id of each agent or family, and one past the last.
    fn firsts(&self) -> Arc<[u32]>;

    fn belief_of(&self, _owner: Members, name: &Word, mistakes: &mut Mistakes) -> Option<(BeliefId, Sort)> {
        mistakes.refuse(
            name.site,
            "an agent cannot read another's beliefs",
            "ask it by message; only properties can say `agent.belief`",
        )
    }

    /// In a property: each agent or family that can do what `fired(name)` says, or else `occurred(name)`.
    fn happenings(
        &self,
        _is_firing: bool,
        _owner: Option<Members>,
        _name: &Word,
        _mistakes: &mut Mistakes,
    ) -> Option<Vec<(Members, Happening)>> {
        None
    }

    /// Whether `time` and durations can be said.
    fn has_clock(&self) -> bool {
        false
    }

    /// `None` where `agent in state` cannot be said.
    fn state_of(&self, _owner: Members, _name: &Word, _mistakes: &mut Mistakes) -> Option<Option<StateId>> {
        None
    }
}
