//! A compiled rule base, and what an agent remembers of one.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use defeater_capture::{
    BeliefId, BeliefInfo, DecisionId, DefaultId, KindId, Message, Offer, StateId, Text, Trigger, Value,
};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Machine;
use crate::expr::Expr;
use crate::{Action, Composition, Verb};

/// Where a rule stands in its base: the highest priority first, and then in the order written.
pub type Rank = u32;

/// One rule. Its guards and actions are those of its default.
#[derive(Debug)]
pub struct Rule {
    /// Its default.
    pub default: DefaultId,
    /// The event that triggers it, unless it is a production rule.
    pub on: Option<KindId>,
    /// The context that it says it is in.
    pub context: Option<Text>,
    /// The text of each part of its guards that `and` joins.
    pub conditions: Vec<String>,
    /// The beliefs that its guards read, in order.
    pub watched: Vec<BeliefId>,
    /// The vars that it gives a value, in order. Tables are not among them.
    pub assigned: Vec<BeliefId>,
    pub(crate) reads_told: bool,
}

/// A complex event.
#[derive(Clone, Debug)]
pub struct Composite {
    /// The event itself.
    pub kind: KindId,
    /// How its parts must come.
    pub composition: Composition,
    /// Its parts.
    pub parts: Vec<KindId>,
    /// What must be true of them.
    pub when: Option<Expr>,
    /// An action that would raise it, from the fields of its parts.
    pub feed: Action,
    /// How long a part is remembered.
    pub within: Option<Duration>,
    pub(crate) keep: usize,
    /// The decision at which an occurrence becomes too old.
    pub(crate) expiry: Option<DecisionId>,
}

/// The production rules that a change of one belief may enable.
#[derive(Clone, Debug, Default)]
pub(crate) struct Watchers {
    pub of_any_value: Vec<Rank>,
    pub by_value: FxHashMap<Value, Vec<Rank>>,
}

/// Some rules, with the indexes that keep the cost of an event to the rules that it touches.
#[derive(Debug)]
pub struct RuleBase {
    /// The state in which the agent rests between cycles.
    pub state: StateId,
    /// By rank.
    pub rules: Vec<Rule>,
    /// The complex events that they need.
    pub composites: Vec<Composite>,
    /// The decision that opens a cycle with no message, and the one that goes on with a cycle.
    pub(crate) entry: DecisionId,
    pub(crate) cycle: DecisionId,
    /// Whether the agent has any facts or inputs.
    pub(crate) reads_told: bool,
    /// By belief.
    pub(crate) watchers: Vec<Watchers>,
    pub(crate) assigners: Vec<Vec<Rank>>,
    triggered: FxHashMap<KindId, Vec<Rank>>,
    fed: FxHashMap<KindId, Vec<usize>>,
}

impl RuleBase {
    pub(crate) fn new(state: StateId, rules: Vec<Rule>, composites: Vec<Composite>, beliefs: &[BeliefInfo]) -> Self {
        let (reads_told, beliefs) = (beliefs.iter().any(|belief| belief.kind.is_told()), beliefs.len());
        let (mut triggered, mut fed, mut assigners) =
            (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default(), vec![Vec::new(); beliefs]);
        for (rank, rule) in (0..).zip(&rules) {
            rule.on.inspect(|&kind| triggered.entry(kind).or_default().push(rank));
            rule.assigned.iter().for_each(|var| assigners[var.index()].push(rank));
        }
        for (at, composite) in composites.iter().enumerate() {
            composite
                .parts
                .iter()
                .collect::<IndexSet<_>>()
                .into_iter()
                .for_each(|&part| fed.entry(part).or_default().push(at));
        }
        let (entry, cycle, watchers) = (DecisionId::START, DecisionId::START, vec![Watchers::default(); beliefs]);
        Self { state, rules, composites, entry, cycle, reads_told, watchers, assigners, triggered, fed }
    }

    /// The rules that an event triggers, in order of rank.
    #[inline]
    pub fn triggered_by(&self, kind: KindId) -> &[Rank] {
        self.triggered.get(&kind).map_or(&[], Vec::as_slice)
    }

    /// The positions of the complex events that an event is a part of.
    #[inline]
    pub fn fed_by(&self, kind: KindId) -> &[usize] {
        self.fed.get(&kind).map_or(&[], Vec::as_slice)
    }

    /// The production rules that a belief may enable by taking a value or, with `None`, any value.
    #[inline]
    pub fn enabled_by(&self, belief: BeliefId, value: Option<&Value>) -> impl Iterator<Item = Rank> {
        let Watchers { of_any_value, by_value } = &self.watchers[belief.index()];
        let (one, all) = (value.and_then(|value| by_value.get(value)), value.is_none().then(|| by_value.values()));
        of_any_value.iter().chain(one.into_iter().chain(all.into_iter().flatten()).flatten()).copied()
    }

    /// The rules that a cycle may come to if it begins with these events, and the complex events.
    pub(crate) fn reach(
        &self,
        defaults: &[super::DefaultCode],
        events: impl IntoIterator<Item = KindId>,
    ) -> (Vec<Rank>, Vec<usize>) {
        let raised = |rank: &Rank| {
            let actions = defaults[self.rules[*rank as usize].default.index()].actions.iter();
            actions.filter_map(|action| if let Verb::Raise(kind) = action.verb { Some(kind) } else { None })
        };
        let mut ranks: Vec<Rank> =
            (0..).zip(&self.rules).filter(|(_, rule)| rule.on.is_none()).map(|(rank, _)| rank).collect();
        let (mut events, mut composites): (IndexSet<_>, IndexSet<_>) =
            (events.into_iter().chain(ranks.iter().flat_map(raised)).collect(), IndexSet::new());
        for at in 0.. {
            let Some(&kind) = events.get_index(at) else { break };
            ranks.extend(self.triggered_by(kind));
            composites.extend(self.fed_by(kind));
            events.extend(
                self.triggered_by(kind)
                    .iter()
                    .flat_map(raised)
                    .chain(self.fed_by(kind).iter().map(|&fed| self.composites[fed].kind)),
            );
        }
        (ranks, composites.into_iter().collect())
    }
}

/// One state that an agent's tables may start in.
#[derive(Debug)]
pub struct Start {
    /// Its name.
    pub name: Text,
    /// The tables that start with other rows than their own.
    pub tables: Vec<(BeliefId, Value)>,
}

/// A result that the cases of `rules` are held against, once their cycle has ended.
#[derive(Debug)]
pub struct Expectation {
    /// Its name.
    pub name: Text,
    /// The event of the cases that it is for, unless it is for all.
    pub on: Option<KindId>,
    /// Which of them it is for.
    pub when: Option<Expr>,
    /// What must then not be false.
    pub then: Expr,
    /// That, as written.
    pub text: String,
}

/// An occurrence that a complex event remembers, with the instance of the timer that will forget it.
pub(crate) type Remembered = (Arc<Message>, u32);

/// Where an agent is in one rule base.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Agenda {
    pub base: usize,
    /// The rules that may be enabled, the best last. Between cycles, every production rule that the vars allow.
    pub waiting: Vec<Rank>,
    /// The production rules that have fired in this cycle, in order of rank.
    pub spent: Vec<Rank>,
    /// Those that this cycle's inputs do not enable, but another's might.
    pub put_off: Vec<Rank>,
    /// The rules of the current occurrence that were found not to be enabled.
    pub passed_over: Vec<Rank>,
    pub current: Option<Arc<Message>>,
    pub queue: VecDeque<Arc<Message>>,
    /// For each complex event that remembers any, oldest first.
    pub history: BTreeMap<usize, Vec<Remembered>>,
    pub is_in_cycle: bool,
    /// How many occurrences this cycle has had. It is no part of what makes two states the same.
    pub occurrences: u32,
}

impl Agenda {
    #[inline]
    pub fn offer(&mut self, rank: Rank) {
        let at = self.waiting.partition_point(|&worse| worse > rank);
        if self.waiting.get(at) != Some(&rank) {
            self.waiting.insert(at, rank);
        }
    }

    /// The timers that will make its complex events forget something.
    pub fn timers<'a>(&'a self, base: &'a RuleBase) -> impl Iterator<Item = Offer> + 'a {
        let timed = self.history.iter().filter_map(|(&at, remembered)| Some((base.composites[at].expiry?, remembered)));
        timed.flat_map(|(decision, remembered)| {
            remembered.iter().map(move |&(_, instance)| Offer { instance, decision })
        })
    }

    pub fn bytes(&self) -> usize {
        let ranks = self.waiting.len() + self.spent.len() + self.put_off.len() + self.passed_over.len();
        size_of::<Self>()
            + 128
            + 4 * ranks
            + 16 * self.queue.len()
            + self.history.values().map(|remembered| 256 + 16 * remembered.len()).sum::<usize>()
    }
}

impl Machine {
    /// The rule base that a decision belongs to.
    #[inline]
    pub fn base_of(&self, decision: DecisionId) -> Option<&RuleBase> {
        self.nodes[self.outline[decision].state.index()]
            .rules
            .filter(|_| decision.index() >= DecisionId::COMMON)
            .map(|at| &self.bases[at])
    }

    /// Whether a default is a rule.
    pub fn is_rule(&self, default: DefaultId) -> bool {
        self.outline[default].from.first().is_some_and(|state| self.nodes[state.index()].rules.is_some())
    }

    /// Every complex event of every base.
    pub fn composites(&self) -> impl Iterator<Item = &Composite> {
        self.bases.iter().flat_map(|base| &base.composites)
    }

    /// The rules and the complex events that a cycle may come to, if this decision of their base opens it.
    pub fn cycle_of<'a>(&self, base: &'a RuleBase, opener: DecisionId) -> (Vec<DefaultId>, Vec<&'a Composite>) {
        let event = if let Trigger::Message(kind) = self.outline[opener].trigger { Some(kind) } else { None };
        let (ranks, composites) = base.reach(&self.defaults, event);
        (
            ranks.into_iter().map(|rank| base.rules[rank as usize].default).collect(),
            composites.into_iter().map(|at| &base.composites[at]).collect(),
        )
    }
}
