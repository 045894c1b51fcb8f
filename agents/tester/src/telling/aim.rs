//! Where a cycle has too many inputs to try together: a few tellings that between them fire each rule.

use defeater_behaviours::expr::{Expr, Place, Truth};
use defeater_behaviours::grouping::{Choice, Grouping, Reader, all_of, overlay};
use defeater_behaviours::{Bench, Inference, Setup};
use defeater_capture::{BeliefKind, DefaultId, Value};
use defeater_runtime::Stimulus;
use indexmap::{IndexMap, IndexSet};

use super::cycle::{Opener, laid_over};

/// No more cycles than this are run.
const MOST_TRIES: usize = 20_000;
/// Two rules that may conflict are brought together from so many tellings of each.
const WAYS_KEPT: usize = 4;

pub struct Aim<'a> {
    pub opener: &'a Opener<'a>,
    pub classes: &'a Grouping,
    pub blank: &'a Stimulus,
    pub fixed: Reader<'a>,
    /// Whether some inputs could be true.
    pub is_true: &'a dyn Fn(Reader) -> Truth,
}

struct Quiver<'a> {
    aim: &'a Aim<'a>,
    bench: Bench<'a>,
    tries: std::ops::Range<usize>,
    /// Each has fired a rule, or shown a conflict, that none before it had.
    tellings: Vec<Choice>,
    /// Each rule that has fired, with the positions of the first few tellings by which it did.
    fired: IndexMap<DefaultId, Vec<usize>>,
    conflicts: IndexSet<(DefaultId, DefaultId)>,
}

impl Aim<'_> {
    pub fn at_each_rule(&self) -> Vec<Choice> {
        let Opener { machine, base, rules, .. } = self.opener;
        let bench = Bench::new(machine, machine.bases.element_offset(base).expect("it is one of them"));
        let (fired, conflicts) = Default::default();
        let mut quiver =
            Quiver { aim: self, bench, tries: 0..MOST_TRIES, tellings: vec![Choice::new()], fired, conflicts };
        let mut known = 0;
        while std::mem::replace(&mut known, quiver.tellings.len()) < known {
            rules.iter().for_each(|&rule| quiver.aim_at(rule));
        }
        let fired = quiver.fired.clone();
        for (at, (&rule, own)) in fired.iter().enumerate() {
            if quiver.tries.is_empty() {
                break;
            }
            for (_, others) in fired.iter().take(at).filter(|(rival, _)| self.opener.are_rivals(rule, **rival)) {
                for (&own, &other) in
                    own.iter().flat_map(|own| others.iter().map(move |other| (own, other))).take(quiver.tries.len())
                {
                    quiver.attempt(merged(&quiver.tellings[own], &quiver.tellings[other]));
                }
            }
        }
        quiver.tellings
    }
}

impl Quiver<'_> {
    /// Gathers the earlier tellings that each bring the vars nearer to what the rule needs, and adds its own inputs.
    fn aim_at(&mut self, rule: DefaultId) {
        let (mut best, mut fewest) = (Choice::new(), usize::MAX);
        for at in 0..self.tellings.len() {
            if self.fired.contains_key(&rule) || self.tries.is_empty() {
                return;
            }
            for choice in [merged(&best, &self.tellings[at]), self.tellings[at].clone()] {
                let (after, machine) = (self.attempt(choice.clone()).beliefs, self.aim.opener.machine);
                let vars = |place| match place {
                    Place::Belief(belief) if machine.outline[belief].kind != BeliefKind::Input => {
                        after.get(belief.index()).cloned().unwrap_or_default()
                    }
                    _ => Value::Unknown,
                };
                let unmet = machine[rule]
                    .guards()
                    .flat_map(Expr::conjuncts)
                    .filter(|it| it.truth(&vars) == Truth::False)
                    .count();
                if unmet == 0 {
                    self.inputs_for(rule, &choice, &vars)
                        .into_iter()
                        .for_each(|own| _ = self.attempt(merged(&choice, &own)));
                }
                if unmet < fewest {
                    (best, fewest) = (choice, unmet);
                }
            }
        }
    }

    /// Values for what a rule is told: if there are any, some that leave `earlier` as it is, and some that need not.
    fn inputs_for(&self, rule: DefaultId, earlier: &Choice, vars: Reader) -> Vec<Choice> {
        let (Aim { classes, is_true, .. }, code) = (self.aim, &self.aim.opener.machine[rule]);
        let needed: IndexSet<Place> = code.expressions().flat_map(Expr::reads).collect();
        let groups = classes.groups.iter().filter(|group| group[0].iter().any(|(place, _)| needed.contains(place)));
        let (own, around) =
            (Grouping { groups: groups.cloned().collect(), exact: false }, |place| overlay(earlier, vars, place));
        let wanted = |read: Reader| all_of(code.guards().map(|guard| guard.truth(&read)).chain([is_true(read)]));
        let keeping = |read: Reader| {
            let is_kept = earlier.iter().all(|(place, value)| !read(*place).is_known() || read(*place) == *value);
            if is_kept { wanted(read) } else { Truth::False }
        };
        [own.solutions(&around, &keeping, 1).0, own.solutions(&around, &wanted, 2).0].concat()
    }

    /// Runs a cycle, and keeps its telling if that shows something new.
    fn attempt(&mut self, choice: Choice) -> Inference {
        let Aim { opener, blank, fixed, is_true, .. } = self.aim;
        if self.tries.next().is_none() || is_true(&|place| overlay(&choice, &|_| Value::Unknown, place)) == Truth::False
        {
            return Inference::default();
        }
        let known = opener
            .context
            .iter()
            .filter_map(|&place| if let Place::Belief(belief) = place { Some((belief, fixed(place))) } else { None });
        let Stimulus { told, message, .. } = laid_over(blank, &choice);
        let values = known.filter(|(_, value)| value.is_known()).chain(told).collect();
        let (inference, before) =
            (self.bench.infer(&Setup { start: 0, values, event: message }), self.fired.len() + self.conflicts.len());
        inference.path.iter().for_each(|(rule, _)| _ = self.fired.entry(*rule).or_default());
        self.conflicts.extend(&inference.conflicts);
        if self.fired.len() + self.conflicts.len() > before {
            for (rule, _) in &inference.path {
                let ways = &mut self.fired[rule];
                ways.extend((ways.len() < WAYS_KEPT).then_some(self.tellings.len()));
            }
            self.tellings.push(choice);
        }
        // A long cycle counts for many.
        self.tries.start = self.tries.end.min(self.tries.start + inference.path.len() / 256);
        inference
    }
}

/// Where both give a place a value, the later one's holds.
fn merged(earlier: &Choice, later: &Choice) -> Choice {
    earlier.iter().filter(|(place, _)| later.iter().all(|(other, _)| other != place)).chain(later).cloned().collect()
}
