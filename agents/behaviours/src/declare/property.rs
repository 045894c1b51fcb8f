//! Properties, as declared.

use super::{Formula, Period};
use crate::program::Pattern;

/// One pattern, and at most one scope.
#[derive(Clone, Debug)]
#[must_use]
pub struct Property {
    pub(crate) pattern: Pattern<Formula>,
    pub(crate) within: Option<Period>,
    pub(crate) before: Option<Formula>,
    pub(crate) after: Option<Formula>,
    pub(crate) between: Option<[Formula; 2]>,
    pub(crate) until: Option<Formula>,
    pub(crate) is_expected_to_hold: bool,
}

impl Property {
    pub(crate) fn new(pattern: Pattern<Formula>) -> Self {
        Self { pattern, within: None, before: None, after: None, between: None, until: None, is_expected_to_hold: true }
    }

    /// `predicate` is never true.
    #[track_caller]
    pub fn never(predicate: impl Into<Formula>) -> Self {
        Self::new(Pattern::Never(predicate.into()))
    }

    /// `predicate` is never false.
    #[track_caller]
    pub fn always(predicate: impl Into<Formula>) -> Self {
        Self::new(Pattern::Always(predicate.into()))
    }

    /// Every run comes to `predicate`.
    #[track_caller]
    pub fn eventually(predicate: impl Into<Formula>) -> Self {
        Self::new(Pattern::Eventually(predicate.into()))
    }

    /// Some run comes to `predicate`.
    #[track_caller]
    pub fn possible(predicate: impl Into<Formula>) -> Self {
        Self::new(Pattern::Possible(predicate.into()))
    }

    /// `later` is never true before `earlier` has been.
    #[track_caller]
    pub fn precedes(earlier: impl Into<Formula>, later: impl Into<Formula>) -> Self {
        Self::new(Pattern::Precedes([earlier.into(), later.into()]))
    }

    /// Whenever `cause` is true, `effect` follows.
    #[track_caller]
    pub fn leads_to(cause: impl Into<Formula>, effect: impl Into<Formula>) -> Self {
        Self::new(Pattern::LeadsTo([cause.into(), effect.into()]))
    }

    /// Says that it should not hold, so that a violation is accepted and a proof is a finding.
    pub fn expect_violated(self) -> Self {
        Self { is_expected_to_hold: false, ..self }
    }

    /// Bounds the time that [`Property::leads_to`] allows.
    #[track_caller]
    pub fn within(self, period: impl Into<Period>) -> Self {
        Self { within: Some(period.into()), ..self }
    }

    /// The scope up to `end`.
    #[track_caller]
    pub fn before(self, end: impl Into<Formula>) -> Self {
        Self { before: Some(end.into()), ..self }
    }

    /// The scope from `start` on.
    #[track_caller]
    pub fn after(self, start: impl Into<Formula>) -> Self {
        Self { after: Some(start.into()), ..self }
    }

    /// The scope from each `start` to the next `end`, if one comes.
    #[track_caller]
    pub fn between(self, start: impl Into<Formula>, end: impl Into<Formula>) -> Self {
        Self { between: Some([start.into(), end.into()]), ..self }
    }

    /// Ends the scope of [`Property::after`] at `end`, or never.
    #[track_caller]
    pub fn until(self, end: impl Into<Formula>) -> Self {
        Self { until: Some(end.into()), ..self }
    }
}
