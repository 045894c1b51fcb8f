//! Compares two versions of a scenario from Rust.

use std::fmt;

use defeater_behaviours::{Program, Scenario};
use defeater_search::{Comparison, Difference, Parting};

use crate::report::{self, Page};
use crate::{Error, Finding, Limits, TestReport};

/// How many steps the two versions of one agent may take while they are compared.
pub(crate) const MOST_STEPS: u64 = 2_000_000;

/// Says what a change did, as the `diff` verb does.
///
/// ```
/// use defeater::Scenario;
///
/// let report = defeater::diff(Scenario::load("scenarios/hot-room.toml"), Scenario::load("scenarios/hot-room-repaired.toml"));
/// assert_eq!(report.findings_gone()[0].id, "controller/hot/conflict/conflict");
/// ```
///
/// # Panics
/// With the mistakes, if a scenario has any. [`DiffReport::new`] returns them instead.
#[track_caller]
pub fn diff(old: Scenario, new: Scenario) -> DiffReport {
    let report = || DiffReport::new(old.build()?, new.build()?, Limits::default(), MOST_STEPS);
    Error::or_panic(report())
}

/// How two versions differ. It prints as the `diff` verb does.
#[must_use]
pub struct DiffReport {
    /// The old, and the new.
    pub(crate) tests: [TestReport; 2],
    pub(crate) difference: Difference,
}

impl DiffReport {
    /// Tests each version within `limits`, and compares those of each agent for at most so many steps.
    pub fn new(old: Program, new: Program, limits: Limits, most_steps: u64) -> Result<Self, Error> {
        let difference = Difference::new([&old, &new], most_steps);
        Ok(Self { tests: [TestReport::new(old, limits)?, TestReport::new(new, limits)?], difference })
    }

    /// The fewest stimuli, each in words, after which the two versions of some agent send different messages.
    pub fn shortest(&self) -> Option<Vec<String>> {
        let (_, parting) = self.shortest_parting()?;
        Some(parting.nudges.iter().map(|nudge| report::diff::stimulus(&self.difference.schema, nudge)).collect())
    }

    pub(crate) fn shortest_parting(&self) -> Option<(&Comparison, &Parting)> {
        let by_messages = self.difference.comparisons.iter().filter(|it| !report::diff::is_about_states(it));
        by_messages.filter_map(|it| Some((it, it.parting.as_ref()?))).min_by_key(|(_, parting)| parting.nudges.len())
    }

    /// The findings that only the old version has.
    pub fn findings_gone(&self) -> Vec<Finding> {
        self.findings_only_in(0)
    }

    /// The findings that only the new version has.
    pub fn findings_come(&self) -> Vec<Finding> {
        self.findings_only_in(1)
    }

    /// An agent that is alone in both versions may have changed its name.
    fn findings_only_in(&self, version: usize) -> Vec<Finding> {
        let is_alone = self.tests.iter().all(|test| test.program.schema().outlines.len() == 1);
        let gist = |finding: &Finding| {
            finding.id.strip_prefix(&finding.agent).filter(|_| is_alone).unwrap_or(&finding.id).to_owned()
        };
        let others = rustc_hash::FxHashSet::from_iter(self.tests[1 - version].findings().map(|finding| gist(&finding)));
        self.tests[version].findings().filter(|finding| !others.contains(&gist(finding))).collect()
    }

    /// Whether some agent can be told from its old self, an agent came or went, or a finding came that is not accepted.
    pub fn differs(&self) -> bool {
        self.difference.comparisons.iter().any(|it| it.parting.is_some())
            || report::diff::has_other_agents(self)
            || self.findings_come().iter().any(|finding| !finding.accepted)
    }

    /// Whether all that is not listed is sure to be the same.
    pub fn is_complete(&self) -> bool {
        self.difference.comparisons.iter().all(|it| it.doubts.is_empty())
            && !self.tests.iter().any(TestReport::stopped_at_a_limit)
    }
}

impl fmt::Display for DiffReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&Page::plain(|page| report::diff::text(page, self, true)))
    }
}
