//! What depends on one value, as conditions that divide its values into classes.

use defeater_behaviours::expr::{Expr, Operator, Place};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// Where the conditions of a [`Use`] read their value. No family begins at this id.
const VALUE: Place = Place::Member(u32::MAX);
/// A value that meets more conditions than this, or larger ones, has gone round a loop of arithmetic.
const MOST_CONDITIONS: usize = 64;
const MOST_PARTS: usize = 32;

/// All that can come to depend on a value.
#[derive(Clone, Default)]
pub struct Use {
    /// Whether any two of its values may lead to different things.
    pub is_opaque: bool,
    /// If not, two that agree on each of these lead to the same.
    pub(super) conditions: IndexSet<Expr, FxBuildHasher>,
}

impl Use {
    /// Whether anything depends on the value.
    pub(crate) fn matters(&self) -> bool {
        self.is_opaque || !self.conditions.is_empty()
    }

    /// Its conditions, with `value` in them.
    pub fn conditions_on<'a>(&'a self, value: &'a Expr) -> impl Iterator<Item = Expr> + 'a {
        self.conditions.iter().map(move |condition| condition.substitute(&|place| (place == VALUE).then_some(value)))
    }

    /// Says whether that added anything.
    pub(super) fn absorb(&mut self, other: Self) -> bool {
        let before = (self.is_opaque, self.conditions.len());
        self.is_opaque |= other.is_opaque;
        for condition in other.conditions {
            if self.conditions.len() < MOST_CONDITIONS && condition.parts().count() <= MOST_PARTS {
                self.conditions.insert(condition);
            } else {
                self.is_opaque |= !self.conditions.contains(&condition);
            }
        }
        before != (self.is_opaque, self.conditions.len())
    }

    /// The use that some conditions make of `value`, which is a part of them.
    pub(super) fn by<'a>(conditions: impl IntoIterator<Item = &'a Expr>, value: &Expr) -> Self {
        let mut usage = Self::default();
        for condition in conditions.into_iter().filter(|condition| condition.parts().any(|part| part == value)) {
            let general = generalise(condition, value);
            let reads_more = general.parts().any(|part| match part {
                Expr::Read(place) => *place != VALUE,
                other => {
                    matches!(other, Expr::Apply(Operator::BeliefOf(_) | Operator::InState(_) | Operator::Did(_), _))
                }
            });
            usage.absorb(Self {
                is_opaque: reads_more,
                conditions: (!reads_more).then_some(general).into_iter().collect(),
            });
        }
        usage
    }
}

/// Puts [`VALUE`] wherever `value` stands.
pub fn generalise(expr: &Expr, value: &Expr) -> Expr {
    match expr {
        _ if expr == value => Expr::Read(VALUE),
        Expr::Apply(operator, operands) => {
            Expr::Apply(operator.clone(), operands.iter().map(|it| generalise(it, value)).collect())
        }
        leaf => leaf.clone(),
    }
}
