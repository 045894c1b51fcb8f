//! One rule base, with what every analysis of it needs.

use std::cell::Cell;

use defeater_behaviours::classes::Axis;
use defeater_behaviours::expr::{Expr, Place};
use defeater_behaviours::grouping::{Choice, Grouping, Reader, all_of};
use defeater_behaviours::{Bench, Composite, DefaultCode, Machine, Rank, Rule, RuleBase, Setup, Verb};
use defeater_capture::{AgentId, BeliefId, BeliefKind, DefaultInfo, KindId, Message, Type, Value};
use defeater_runtime::System;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// How many plain operations may be spent on trying large spaces whole, for one base: about a second's worth.
const EFFORT: u64 = 100_000_000;

/// The rules of one agent or family.
pub struct Base<'a> {
    /// The agent.
    pub machine: &'a Machine,
    /// Its rules, and their indexes.
    pub(crate) compiled: &'a RuleBase,
    /// Where cases are run.
    pub bench: Bench<'a>,
    /// Every different condition, in the order first met.
    pub conditions: IndexMap<&'a Expr, Condition<'a>, FxBuildHasher>,
    /// Every value of each var that is only ever given constants.
    domains: FxHashMap<BeliefId, Option<IndexSet<Value>>>,
    effort: Cell<u64>,
}

/// A part of a guard that `and` joins to the rest.
pub struct Condition<'a> {
    /// As it was first written.
    pub text: &'a str,
    /// The rules that have it.
    pub rules: Vec<Rank>,
}

impl<'a> Base<'a> {
    /// Each rule base of a system.
    pub fn all(system: &'a System<Machine>) -> impl Iterator<Item = Self> {
        system.behaviours.iter().flat_map(|machine| (0..machine.bases.len()).map(|at| Self::new(machine, at)))
    }

    fn new(machine: &'a Machine, position: usize) -> Self {
        let (compiled, bench) = (&machine.bases[position], Bench::new(machine, position));
        let mut base = Self {
            machine,
            compiled,
            bench,
            conditions: IndexMap::default(),
            domains: FxHashMap::default(),
            effort: EFFORT.into(),
        };
        base.domains = domains(&base);
        for rank in base.ranks() {
            for (condition, text) in base.conditions_of(rank) {
                let rules =
                    &mut base.conditions.entry(condition).or_insert(Condition { text, rules: Vec::new() }).rules;
                rules.extend((rules.last() != Some(&rank)).then_some(rank));
            }
        }
        base
    }

    /// The agent's name, and the base's own after it if the agent has several.
    pub fn name(&self) -> String {
        let outline = &self.machine.outline;
        match self.machine.bases.len() {
            1 => outline.name.to_string(),
            _ => format!("{}.{}", outline.name, outline[self.compiled.state].name),
        }
    }

    /// Every rule, the highest priority first.
    pub fn ranks(&self) -> std::ops::Range<Rank> {
        0..self.compiled.rules.len() as Rank
    }

    /// One rule.
    pub fn rule(&self, rank: Rank) -> &'a Rule {
        &self.compiled.rules[rank as usize]
    }

    /// Its name, its priority and its text.
    pub fn info(&self, rank: Rank) -> &'a DefaultInfo {
        &self.machine.outline[self.rule(rank).default]
    }

    /// Its guards and actions.
    pub(crate) fn code(&self, rank: Rank) -> &'a DefaultCode {
        &self.machine[self.rule(rank).default]
    }

    /// Its conditions, each with its text.
    pub fn conditions_of(&self, rank: Rank) -> impl Iterator<Item = (&'a Expr, &'a str)> + use<'a> {
        self.code(rank).guards().flat_map(Expr::conjuncts).zip(self.rule(rank).conditions.iter().map(String::as_str))
    }

    /// What a place is called in the base's rules.
    pub fn place_name(&self, place: Place) -> String {
        match place {
            Place::Belief(belief) => self.machine.outline[belief].name.to_string(),
            Place::Field(kind, field) => format!("msg.{}", self.machine.kinds[kind.index()].fields[field].name),
            Place::Sender => "sender".into(),
            _ => "self".into(),
        }
    }

    /// The vars and tables that a rule changes, each with the value that it is given if that is a constant.
    pub(crate) fn writes(&self, rank: Rank) -> impl Iterator<Item = (BeliefId, Option<Value>)> {
        self.code(rank).actions.iter().filter_map(|action| match (&action.verb, &action.operands[..]) {
            (&Verb::Assign(var), [Expr::Constant(value)]) => {
                Some((var, self.machine.outline[var].ty.admit(value.clone()).ok()))
            }
            (&(Verb::Assign(var) | Verb::Put(var) | Verb::Forget(var)), _) => Some((var, None)),
            _ => None,
        })
    }

    /// Whether a rule changes anything that `expr` reads.
    pub(crate) fn affects(&self, rank: Rank, expr: &Expr) -> bool {
        self.writes(rank).any(|(var, _)| expr.beliefs().any(|read| read == var))
    }

    pub(crate) fn raises(&self, rank: Rank) -> impl Iterator<Item = KindId> {
        self.code(rank).actions.iter().filter_map(|it| if let Verb::Raise(kind) = it.verb { Some(kind) } else { None })
    }

    pub(crate) fn composite(&self, kind: KindId) -> Option<&'a Composite> {
        self.compiled.composites.iter().find(|composite| composite.kind == kind)
    }

    /// What is so whenever a rule is weighed: the truth of the inputs, and the condition of its complex event.
    pub(crate) fn givens(&self, rank: Rank) -> impl Iterator<Item = &'a Expr> + use<'a> {
        let of_event = self.rule(rank).on.and_then(|kind| self.composite(kind)?.when.as_ref());
        let read: Vec<_> = self.code(rank).expressions().flat_map(Expr::beliefs).collect();
        let truth = self.machine.truth.as_ref().filter(|truth| truth.inputs.iter().any(|input| read.contains(input)));
        of_event.into_iter().chain(truth.map(|truth| &truth.condition)).flat_map(Expr::conjuncts)
    }

    /// All that is so when a rule is enabled: its guards, and its givens.
    pub(crate) fn premises(&self, rank: Rank) -> impl Iterator<Item = &'a Expr> + use<'a> {
        self.code(rank).guards().chain(self.givens(rank))
    }

    /// How many states the tables may start in. An agent that lists none has one.
    pub(crate) fn starts(&self) -> u32 {
        self.machine.starts.len().max(1) as u32
    }

    /// What a belief holds in each start.
    pub(crate) fn first_values(&self, belief: BeliefId) -> impl Iterator<Item = Value> {
        (0..self.starts()).map(move |start| self.bench.first_value(start, belief))
    }

    pub(crate) fn is_told(&self, belief: BeliefId) -> bool {
        self.machine.outline[belief].kind.is_told()
    }

    /// Whether a place holds what the agent has set itself, rather than what it is told or sent.
    pub(crate) fn is_var(&self, place: Place) -> bool {
        matches!(place, Place::Belief(belief) if !self.is_told(belief))
    }

    /// Every value that a var can have, if it is only ever given constants.
    pub(crate) fn domain(&self, var: BeliefId) -> Option<&IndexSet<Value>> {
        self.domains.get(&var)?.as_ref()
    }

    pub(crate) fn is_table(&self, place: Place) -> bool {
        matches!(self.machine.type_of(place), Type::Table(_))
    }

    /// The values of a place. Those of a table are the ones that it may start with, and none at all.
    pub(crate) fn axis(&self, place: Place) -> Axis {
        let (Place::Belief(table), true) = (place, self.is_table(place)) else { return self.machine.axis(place) };
        let tables: IndexSet<_> = self.first_values(table).chain([self.machine.type_of(place).empty()]).collect();
        let mut axis = Axis::listed(place, tables.into_iter().collect());
        axis.is_whole = false;
        axis
    }

    pub(crate) fn with_effort<T>(&self, work: impl FnOnce(&mut u64) -> T) -> T {
        let mut effort = self.effort.get();
        let result = work(&mut effort);
        self.effort.set(effort);
        result
    }

    /// Up to `most` choices from `axes` that make no goal false, and whether there are sure to be no others.
    pub(crate) fn solve(&self, axes: Vec<Axis>, goals: &[&Expr], fixed: Reader, most: usize) -> (Vec<Choice>, bool) {
        let conditions: Vec<_> = goals.iter().flat_map(|goal| goal.conditions()).collect();
        let classes = self.with_effort(|effort| Grouping::new(axes, &conditions, fixed, false, effort));
        classes.solutions(fixed, &|read| all_of(goals.iter().map(|goal| goal.truth(&read))), most)
    }

    /// A cycle that begins with these values and this event. A field that is given none has its first.
    pub(crate) fn setup(&self, event: Option<KindId>, choice: &[(Place, Value)]) -> Setup {
        let blank = |kind: KindId| {
            let fields = (0..self.machine.kinds[kind.index()].fields.len()).map(|field| Place::Field(kind, field));
            Message::new(kind, AgentId::OUTSIDE, self.bench.me(), fields.map(|place| self.machine.axis(place).nth(0)))
        };
        let mut setup = Setup { event: event.map(blank), ..Setup::default() };
        choice.iter().for_each(|(place, value)| setup.give(*place, value));
        setup
    }
}

fn domains(base: &Base) -> FxHashMap<BeliefId, Option<IndexSet<Value>>> {
    let (machine, mut domains) = (base.machine, FxHashMap::default());
    for var in (0..base.bench.beliefs()).map(BeliefId::from).filter(|&it| machine.outline[it].kind == BeliefKind::Var) {
        let firsts = base.first_values(var).collect::<IndexSet<_>>();
        domains.insert(var, Some(firsts).filter(|firsts| firsts.iter().all(Value::is_known)));
    }
    for action in machine.actions() {
        if let Verb::Assign(var) | Verb::Put(var) = action.verb
            && let Some(domain) = domains.get_mut(&var)
        {
            match (&action.operands[..], domain.as_mut()) {
                ([Expr::Constant(value)], Some(values)) => values.extend(machine.outline[var].ty.admit(value.clone())),
                _ => *domain = None,
            }
        }
    }
    domains
}
