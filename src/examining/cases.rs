//! The options that say which cases to draw.

use std::path::PathBuf;

use defeater_behaviours::{Program, Rank, did_you_mean};
use defeater_rules::{Base, Context, Order};

use crate::Error;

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

impl Cases {
    /// Whether they are the cases that are drawn when no option is given.
    pub(crate) fn are_usual(&self) -> bool {
        let usual = Self::default();
        self.are_for_every_rule()
            && self.history.is_none()
            && (self.count, self.seed_level, self.seed) == (usual.count, usual.seed_level, usual.seed)
    }

    fn are_for_every_rule(&self) -> bool {
        self.rules.is_empty() && self.contexts.is_empty() && self.conditions.is_empty()
    }

    pub(super) fn check(&self, program: &Program, bases: &[Base], contexts: &[Vec<Context>]) -> Result<(), Error> {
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

    pub(super) fn order(&self, base: &Base, contexts: &[Context]) -> Order {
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
