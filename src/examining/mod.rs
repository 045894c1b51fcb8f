//! Analyses and tests a scenario's rule bases from Rust.

mod stored;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use defeater_behaviours::{Program, Rank, Scenario, did_you_mean};
use defeater_capture::DefaultId;
use defeater_rules::{Base, Case, Context, Graphs, Order, Problem, Records, Trial, Warnings, contexts};
use indexmap::IndexMap;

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

/// Which cases to draw. Naming any rule, context or condition leaves out the rules that none of them names.
#[derive(Clone, Debug, clap::Args)]
pub struct Cases {
    /// Test this rule
    #[arg(long = "rule", value_name = "NAME")]
    pub rules: Vec<String>,
    /// Test the rules of this context
    #[arg(long = "context", value_name = "NAME")]
    pub contexts: Vec<String>,
    /// Test the rules that have this condition, or any on this input or var
    #[arg(long = "condition", value_name = "TEXT")]
    pub conditions: Vec<String>,
    /// How many cases for each rule [default: enough to use every legal and illegal value]
    #[arg(long = "cases", value_name = "M")]
    pub count: Option<u64>,
    /// The share of the cases, from 0 to 1, that have one illegal value
    #[arg(long, value_name = "S", default_value_t = Order::default().seed_level)]
    pub seed_level: f64,
    /// Decides the order of each rule's cases
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Drop a case that passes and fires the same rules as an earlier one
    #[arg(long)]
    pub distinct_paths: bool,
    /// Go on from what this file says has been tested, and add to it
    #[arg(long, value_name = "FILE")]
    pub history: Option<PathBuf>,
    /// Keep the failing cases in this file
    #[arg(long, value_name = "FILE")]
    pub errors: Option<PathBuf>,
}

impl Default for Cases {
    fn default() -> Self {
        let (Order { seed_level, seed, distinct_paths, .. }, (rules, contexts, conditions)) = Default::default();
        Self { rules, contexts, conditions, count: None, seed_level, seed, distinct_paths, history: None, errors: None }
    }
}

/// The most cases that can be asked of one rule at once.
const MOST_CASES: u64 = 1_000_000;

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
    pub trial: Trial,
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
            let trial = Trial::run(base, &graphs, &order, &mut records);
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

impl Cases {
    pub(crate) fn are_for_every_rule(&self) -> bool {
        self.rules.is_empty() && self.contexts.is_empty() && self.conditions.is_empty()
    }

    fn check(&self, program: &Program, bases: &[Base], contexts: &[Vec<Context>]) -> Result<(), Error> {
        if bases.is_empty() {
            return Err(Error::in_scenario(program, "no agent has `rules`", "`test` tests sequences and FSMs"));
        }
        if let [Some(history), Some(errors)] =
            [&self.history, &self.errors].map(|path| std::path::absolute(path.as_ref()?).ok())
            && history == errors
        {
            return Err(Error::in_file(
                &history,
                "one file cannot be both the history and the error file",
                "give each a path of its own",
            ));
        }
        if !(0.0..=1.0).contains(&self.seed_level) {
            return Err(Error::usage(
                format_args!("the seed level cannot be {}", self.seed_level),
                "give a share from 0 to 1, such as 0.3",
            ));
        }
        if self.count.is_some_and(|count| count > MOST_CASES) {
            return Err(Error::usage(
                format_args!("a rule gets at most {MOST_CASES} cases at once"),
                "with --history, each run goes on from the last",
            ));
        }
        let unknown = |what: &str, name: &str, known: Vec<&str>| {
            Err(Error::usage(format_args!("there is no {what} `{name}`"), did_you_mean(name, known)))
        };
        let rules: Vec<_> =
            bases.iter().flat_map(|base| base.ranks().map(|rank| base.info(rank).name.as_str())).collect();
        let contexts: Vec<_> = contexts.iter().flatten().map(|context| context.name.as_str()).collect();
        if let Some(name) = self.rules.iter().find(|name| !rules.contains(&name.as_str())) {
            return unknown("rule", name, rules);
        }
        if let Some(name) = self.contexts.iter().find(|name| !contexts.contains(&name.as_str())) {
            return unknown("context", name, contexts);
        }
        match self.conditions.iter().find(|text| bases.iter().all(|base| conditions_named(base, text).next().is_none()))
        {
            Some(text) => unknown(
                "condition",
                text,
                bases.iter().flat_map(|base| base.conditions.values().map(|it| it.text)).collect(),
            ),
            None => Ok(()),
        }
    }

    fn order(&self, base: &Base, contexts: &[Context]) -> Order {
        let conditions: Vec<_> = self.conditions.iter().flat_map(|text| conditions_named(base, text)).collect();
        let by_name = base.ranks().filter(|&rank| self.rules.iter().any(|name| base.info(rank).name == *name));
        let by_context = contexts.iter().filter(|it| self.contexts.contains(&it.name)).flat_map(|it| &it.rules);
        let by_condition = conditions.iter().flat_map(|&at| &base.conditions[at].rules);
        let rules: indexmap::IndexSet<Rank> = by_name.chain(by_context.chain(by_condition).copied()).collect();
        let Self { count, seed_level, seed, distinct_paths, .. } = *self;
        let conditions = if self.rules.is_empty() && self.contexts.is_empty() { conditions } else { Vec::new() };
        Order {
            rules: (!self.are_for_every_rule()).then(|| rules.into_iter().collect()),
            conditions,
            cases: count,
            seed_level,
            seed,
            distinct_paths,
        }
    }
}

/// The positions of the conditions that are written so, spacing and outer brackets aside, or that read a place of that name.
fn conditions_named<'a>(base: &'a Base, name: &'a str) -> impl Iterator<Item = usize> + 'a {
    let bare = |text: &str| text.split_whitespace().collect::<String>().trim_matches(['(', ')']).to_owned();
    let is_named = move |&at: &usize| {
        let (condition, written) = base.conditions.get_index(at).expect("it is in range");
        bare(written.text) == bare(name) || condition.reads().any(|place| base.place_name(place) == name)
    };
    (0..base.conditions.len()).filter(is_named)
}
