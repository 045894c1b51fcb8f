//! Attacks a scenario from Rust.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use defeater_behaviours::{Program, Scenario, did_you_mean};
use defeater_capture::Operation;
use defeater_search::{Attacks, Bounds, is_target};

use crate::Error;
use crate::accepted::{Accepted, KnownAttack};
use crate::files::save_runs;
use crate::report::{self, Page};

/// Looks for attacks on every `never` and `always` property, as the `attack` verb does.
///
/// ```
/// let report = defeater::attack(defeater::Scenario::load("scenarios/cooling-plant.toml"));
/// assert_eq!(report.attacks().next().unwrap().operations.len(), 3);
/// ```
///
/// # Panics
/// With the mistakes, if the scenario has any. [`AttackReport::new`] returns them instead.
#[track_caller]
pub fn attack(scenario: Scenario) -> AttackReport {
    Error::or_panic(
        scenario.build().map_err(Error::from).and_then(|program| AttackReport::new(program, None, &Bounds::default())),
    )
}

/// What a search for attacks found. It prints as the `attack` verb does.
#[must_use = "call `assert_passes`, or look at its attacks"]
pub struct AttackReport {
    pub(crate) program: Program,
    /// The properties that were attacked, by position.
    pub(crate) targets: Vec<usize>,
    /// Whether one property was asked for by name.
    pub(crate) is_of_one: bool,
    pub(crate) search: Attacks,
    pub(crate) accepted: Accepted,
}

/// One way to break a property.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attack {
    /// The property, with `-undetected` after it if it has a shorter attack that is detected.
    pub name: String,
    /// The property.
    pub property: String,
    /// What the intruder does, in order.
    pub operations: Vec<Operation>,
    /// Whether the alarm is true at some point up to and including the violation.
    pub detected: bool,
    /// When the property fails.
    pub time: Duration,
    /// Whether it is known and lived with.
    pub accepted: bool,
}

impl Attack {
    pub(crate) fn known(&self) -> KnownAttack {
        KnownAttack { property: self.property.clone(), operations: self.operations.len(), detected: self.detected }
    }
}

impl AttackReport {
    /// Attacks one `property` of a program or else all that can be, and reads its accepted attacks.
    pub fn new(program: Program, property: Option<&str>, bounds: &Bounds) -> Result<Self, Error> {
        let accepted = Accepted::of(&program)?;
        let all = || (0..program.properties.len()).filter(|&at| is_target(&program.properties[at]));
        let targets: Vec<_> =
            all().filter(|&at| property.is_none_or(|name| program.properties[at].name == name)).collect();
        if targets.is_empty() {
            return Err(match property.filter(|_| all().next().is_some()) {
                Some(name) => {
                    let help = did_you_mean(name, all().map(|at| program.properties[at].name.as_str()));
                    Error::in_scenario(
                        &program,
                        format_args!("there is no `never` or `always` property `{name}`"),
                        help,
                    )
                }
                None => Error::in_scenario(
                    &program,
                    "there is nothing to attack",
                    "under `[properties]`, add one such as `safe = { never = \"…\" }`",
                ),
            });
        }
        let search = Attacks::search(&program, &targets, bounds);
        Ok(Self { search, program, targets, is_of_one: property.is_some(), accepted })
    }

    /// For each property that can be broken a shortest attack, and then a shortest undetected one if that differs.
    pub fn attacks(&self) -> impl Iterator<Item = Attack> {
        self.search.found.iter().map(|attack| self.described(attack))
    }

    pub(crate) fn described(&self, attack: &defeater_search::Attack) -> Attack {
        let (property, detected) = (self.program.properties[attack.property].name.clone(), attack.is_detected());
        let is_second =
            !detected && self.search.found.iter().any(|other| other.property == attack.property && other.is_detected());
        let operations = attack.operations().map(|(_, done)| done.operation).collect();
        let name = format!("{property}{}", if is_second { "-undetected" } else { "" });
        let attack = Attack { name, property, operations, detected, time: attack.run.outcome.time, accepted: false };
        Attack { accepted: self.accepted.allows(&attack.known()), ..attack }
    }

    /// Whether every attack that is not listed is sure not to exist within the budget.
    pub fn is_complete(&self) -> bool {
        self.search.is_complete()
    }

    pub(crate) fn reasons(&self) -> Vec<String> {
        report::limits::reasons(
            self.program.schema(),
            self.search.effort,
            self.search.stop.as_ref(),
            &self.search.inexact,
        )
    }

    /// The smallest sets of measures that leave no attack, each in words.
    pub fn defences(&self) -> Vec<String> {
        let smallest = self.search.defences.iter().flat_map(|defences| &defences.smallest);
        smallest.map(|defence| report::attack::defence_in_words(self.program.schema(), defence)).collect()
    }

    /// The program that was attacked.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Saves each attack as a trace in `folder`, for [`Runner::replay`](crate::Runner::replay), and gives the files in order.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>, Error> {
        let runs =
            self.attacks().zip(&self.search.found).map(|(summary, attack)| (summary.name, &attack.run.events[..]));
        save_runs(folder.as_ref(), &self.program, runs)
    }

    /// Whether the search was complete, and every attack is accepted.
    pub fn passes(&self) -> bool {
        self.is_complete() && self.attacks().all(|attack| attack.accepted)
    }

    /// Fails the calling test with the report, unless it [`passes`](Self::passes).
    #[track_caller]
    pub fn assert_passes(&self) {
        assert!(self.passes(), "\n{self}");
    }
}

impl fmt::Display for AttackReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&Page::plain(|page| report::attack::text(page, self, &report::SearchAdvice::default())))
    }
}
