//! Verifies a scenario from Rust.

use std::fmt;
use std::path::{Path, PathBuf};

use defeater_behaviours::{Program, Scenario, did_you_mean};
use defeater_search::{Answer, Bounds, Example, Judgement, Reductions, Verification};

use crate::Error;
use crate::accepted::{Accepted, KnownViolation};
use crate::files::save_runs;
use crate::report::{self, Page};

/// Decides every property, and looks for deadlock, livelock, conflicts and failures, as the `verify` verb does.
///
/// ```
/// defeater::verify(defeater::Scenario::load("scenarios/two-phase-commit.toml")).assert_passes();
/// ```
///
/// # Panics
/// With the mistakes, if the scenario has any. [`VerifyReport::new`] returns them instead.
#[track_caller]
pub fn verify(scenario: Scenario) -> VerifyReport {
    let report = |program| VerifyReport::new(program, &[], Reductions::default(), &Bounds::default());
    Error::or_panic(scenario.build().map_err(Error::from).and_then(report))
}

/// What has been proved and refuted. It prints as the `verify` verb does.
#[must_use = "call `assert_passes`, or look at its answers"]
pub struct VerifyReport {
    pub(crate) program: Program,
    pub(crate) verification: Verification,
    pub(crate) accepted: Accepted,
}

impl VerifyReport {
    /// Decides just the `properties` that are named or, if none is, all of them and the checks.
    pub fn new(program: Program, properties: &[&str], reductions: Reductions, bounds: &Bounds) -> Result<Self, Error> {
        let (accepted, names) = (Accepted::of(&program)?, || program.properties.iter().map(|it| it.name.as_str()));
        if let Some(name) = properties.iter().find(|name| names().all(|known| known != **name)) {
            return Err(Error::in_scenario(
                &program,
                format_args!("there is no property `{name}`"),
                did_you_mean(name, names()),
            ));
        }
        let chosen: Vec<_> = (0..)
            .zip(names())
            .filter(|(_, name)| properties.is_empty() || properties.contains(name))
            .map(|(at, _)| at)
            .collect();
        Ok(Self {
            verification: Verification::new(&program, &chosen, properties.is_empty(), reductions, bounds),
            program,
            accepted,
        })
    }

    /// What a property comes to, if it was asked about.
    pub fn answer(&self, property: &str) -> Option<Answer> {
        self.verification.judgements.iter().find(|it| self.name(it) == property).map(|it| it.answer)
    }

    pub(crate) fn name(&self, judgement: &Judgement) -> &str {
        &self.program.properties[judgement.property].name
    }

    /// Whether a property has been decided, and otherwise than it says that it should be.
    pub(crate) fn is_surprise(&self, judgement: &Judgement) -> bool {
        let is_expected_to_hold = self.program.properties[judgement.property].is_expected_to_hold;
        judgement.answer == if is_expected_to_hold { Answer::Violated } else { Answer::Holds }
    }

    /// What the checks found, each as it is accepted: `deadlock: client in waiting`.
    pub fn flaws(&self) -> Vec<String> {
        let flaws = self.verification.inspection.iter().flat_map(|inspection| &inspection.flaws);
        flaws.map(|(flaw, _)| report::verify::flaw_name(self.program.schema(), *flaw)).collect()
    }

    /// The properties that are not as expected, and the flaws.
    pub(crate) fn findings(&self) -> Vec<KnownViolation> {
        let surprises =
            self.verification.judgements.iter().filter(|it| self.is_surprise(it)).map(|it| self.name(it).into());
        surprises.chain(self.flaws()).map(|name| KnownViolation { name }).collect()
    }

    pub(crate) fn is_accepted(&self, name: &str) -> bool {
        self.accepted.violations.iter().any(|known| known.name == name)
    }

    pub(crate) fn new_findings(&self) -> usize {
        self.findings().iter().filter(|finding| !self.accepted.violations.contains(finding)).count()
    }

    /// Whether every property is decided, and the checks have been everywhere.
    pub fn is_complete(&self) -> bool {
        let Verification { judgements, inspection } = &self.verification;
        judgements.iter().all(|it| it.answer != Answer::Undecided) && inspection.iter().all(|it| it.scope.is_complete())
    }

    /// Each counterexample and witness, and then the run of each flaw, with its name.
    pub(crate) fn examples(&self) -> impl Iterator<Item = (String, &Example)> {
        let Verification { judgements, inspection } = &self.verification;
        let flaws =
            self.flaws().into_iter().zip(inspection.iter().flat_map(|it| &it.flaws).map(|(_, example)| example));
        judgements.iter().filter_map(|it| Some((self.name(it).into(), it.example.as_ref()?))).chain(flaws)
    }

    /// Saves each counterexample, witness and flaw as a trace in `folder`, and gives the files in order.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>, Error> {
        save_runs(
            folder.as_ref(),
            &self.program,
            self.examples().map(|(name, example)| (name, &example.run.events[..])),
        )
    }

    /// Whether it is complete, and all is as expected or accepted.
    pub fn passes(&self) -> bool {
        self.is_complete() && self.new_findings() == 0
    }

    /// Fails the calling test with the report, unless it [`passes`](Self::passes).
    #[track_caller]
    pub fn assert_passes(&self) {
        assert!(self.passes(), "\n{self}");
    }
}

impl fmt::Display for VerifyReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&Page::plain(|page| report::verify::text(page, self, &report::SearchAdvice::default())))
    }
}
