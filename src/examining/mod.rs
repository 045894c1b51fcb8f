//! Analyses and tests a scenario's rule bases from Rust.

mod cases;
mod stored;

use std::collections::BTreeMap;
use std::fmt;

use defeater_behaviours::{Program, Scenario};
use defeater_capture::DefaultId;
use defeater_rules::{Base, Case, Context, Graphs, Problem, Records, RuleTrial, Warnings, contexts};
use indexmap::IndexMap;

pub use cases::Cases;

use crate::Error;
use crate::accepted::{Accepted, KnownFault};
use crate::report::{self, Page};
use stored::{ErrorFile, History};

/// Analyses every rule base and tests it with generated cases, as the `rules` verb does.
///
/// ```
/// defeater::rules(defeater::Scenario::load("scenarios/mechanical-trouble.toml")).assert_passes();
/// ```
///
/// # Panics
/// With the mistakes, if the scenario has any. [`RulesReport::new`] returns them instead.
#[track_caller]
pub fn rules(scenario: Scenario) -> RulesReport {
    Error::or_panic(
        scenario.build().map_err(Error::from).and_then(|program| RulesReport::new(program, &Cases::default())),
    )
}

/// What was found in a scenario's rule bases. It prints as the `rules` verb does.
#[must_use = "call `assert_passes`, or look at its faults"]
pub struct RulesReport {
    pub(crate) program: Program,
    examined: Vec<Examined>,
    pub(crate) accepted: Accepted,
    pub(crate) has_history: bool,
}

/// All that was found in one base.
pub(crate) struct Examined {
    pub contexts: Vec<Context>,
    pub graphs: Graphs,
    pub warnings: Warnings,
    pub trial: RuleTrial,
    pub records: Records,
}

/// Some failing cases that have one cause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The agent.
    pub agent: String,
    /// The rule to look at.
    pub rule: String,
    /// `does not fire`, `fires`, `fails`, `does not end`, `conflicts with RULE` or `misses EXPECTATION`.
    pub problem: String,
    /// How many cases show it.
    pub cases: usize,
    /// Whether it is known and lived with.
    pub accepted: bool,
}

impl RulesReport {
    /// Examines each rule base of a program, and reads its accepted faults.
    pub fn new(program: Program, cases: &Cases) -> Result<Self, Error> {
        let (accepted, bases) = (Accepted::of(&program)?, Base::all(&program.system).collect::<Vec<_>>());
        let contexts: Vec<_> = bases.iter().map(contexts).collect();
        cases.check(&program, &bases, &contexts)?;
        let mut history = cases.history.as_deref().map(History::open).transpose()?;
        let errors = cases.errors.as_deref().map(ErrorFile::open).transpose()?;
        let mut spared = BTreeMap::<String, Vec<String>>::new();
        let examine = |(base, contexts): (&Base, Vec<Context>)| {
            let (graphs, order) = (Graphs::new(base), cases.order(base, &contexts));
            let key = format!("{}/{}", program.schema().name, base.name());
            let mut records = history.as_ref().and_then(|history| history.bases.get(&key)).cloned().unwrap_or_default();
            let trial = RuleTrial::run(base, &graphs, &order, &mut records);
            history.iter_mut().for_each(|history| _ = history.bases.insert(key.clone(), records.clone()));
            let others = base.ranks().filter(|rank| order.rules.as_ref().is_some_and(|chosen| !chosen.contains(rank)));
            spared.insert(base.name(), others.map(|rank| base.info(rank).name.to_string()).collect());
            Examined { warnings: Warnings::find(base, &graphs), contexts, graphs, trial, records }
        };
        let examined = bases.iter().zip(contexts).map(examine).collect();
        drop(bases);
        let report = Self { program, examined, accepted, has_history: history.is_some() };
        errors.map_or(Ok(()), |errors| errors.save(&spared, report::rules::failing_cases(&report)))?;
        history.map_or(Ok(()), History::save)?;
        Ok(report)
    }

    pub(crate) fn bases(&self) -> impl Iterator<Item = (Base<'_>, &Examined)> {
        Base::all(&self.program.system).zip(&self.examined)
    }

    /// Each fault of one base, with the case that shows it in the fewest firings.
    pub(crate) fn faults_in<'a>(
        &self,
        base: &Base,
        examined: &'a Examined,
    ) -> Vec<(Fault, &'a Case, &'a (DefaultId, Problem))> {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for case in examined.trial.all_cases() {
            for found @ (rule, problem) in case.failure.iter().flat_map(|failure| &failure.problems) {
                groups.entry((*rule, report::rules::label(base, problem))).or_default().push((case, found));
            }
        }
        let fault = |((rule, problem), cases): ((DefaultId, String), Vec<(&'a Case, _)>)| {
            let known = KnownFault { agent: base.name(), rule: base.machine.outline[rule].name.to_string(), problem };
            let (accepted, KnownFault { agent, rule, problem }) = (self.accepted.faults.contains(&known), known);
            let &(shortest, found) = cases.iter().min_by_key(|(case, _)| case.fired.len()).expect("a group has a case");
            (Fault { agent, rule, problem, cases: cases.len(), accepted }, shortest, found)
        };
        groups.into_iter().map(fault).collect()
    }

    /// The failing cases, grouped by their causes.
    pub fn faults(&self) -> Vec<Fault> {
        self.bases().flat_map(|(base, examined)| self.faults_in(&base, examined)).map(|(fault, ..)| fault).collect()
    }

    /// A sentence for each cycle, each pair whose order matters, and each dead, shadowed or redundant rule.
    pub fn warnings(&self) -> Vec<String> {
        let of_base = |(base, examined): (Base, &Examined)| {
            examined
                .warnings
                .list
                .iter()
                .map(|it| report::rules::Words::new(&self.program, &base).warning(it))
                .collect::<Vec<_>>()
        };
        self.bases().flat_map(of_base).collect()
    }

    /// How many cases were run, leaving out those that were dropped.
    pub fn cases(&self) -> usize {
        self.examined.iter().map(|examined| examined.trial.all_cases().count()).sum()
    }

    /// Whether some rules got no cases, because the others had fired too many.
    pub fn stopped_at_a_limit(&self) -> bool {
        self.examined.iter().any(|examined| examined.trial.is_cut_short)
    }

    /// Whether it met no limit, and every fault is accepted.
    pub fn passes(&self) -> bool {
        !self.stopped_at_a_limit() && self.faults().iter().all(|fault| fault.accepted)
    }

    /// Fails the calling test with the report, unless it [`passes`](Self::passes).
    #[track_caller]
    pub fn assert_passes(&self) {
        assert!(self.passes(), "\n{self}");
    }
}

impl fmt::Display for RulesReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&Page::plain(|page| report::rules::text(page, self, false, "")))
    }
}
