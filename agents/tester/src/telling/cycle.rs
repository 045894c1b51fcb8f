//! What to tell at the decision that opens a cycle of rules, whose inputs every rule of the cycle then sees.

use std::collections::BTreeSet;

use defeater_behaviours::expr::{Expr, Place};
use defeater_behaviours::grouping::{Grouping, Reader, all_of};
use defeater_behaviours::{Machine, RuleBase, Verb};
use defeater_capture::{DecisionId, DefaultId, Trigger, Type, Value};
use defeater_runtime::{Behaviour, Stimulus};
use defeater_search::Flows;
use indexmap::IndexSet;

use super::aim::Aim;
use super::foresight::is_lasting;

/// Every combination of classes is told, up to so many. Otherwise each rule is aimed at.
const MOST_COMBINATIONS: u64 = 512;
/// A lie is sought for no more rivals of one rule than this.
const MOST_RIVALS: usize = 16;

/// A decision that opens a cycle, with all about it that is the same in every situation.
pub struct Opener<'a> {
    pub machine: &'a Machine,
    pub base: &'a RuleBase,
    /// The rules that the cycle may come to.
    pub rules: Vec<DefaultId>,
    /// What may be told, each with whether its values matter in ways that no condition here shows.
    places: Vec<(Place, bool)>,
    conditions: IndexSet<Expr>,
    /// The vars and facts on which the tellings depend. Sorted.
    pub context: Vec<Place>,
}

impl<'a> Opener<'a> {
    pub fn new(machine: &'a Machine, base: &'a RuleBase, decision: DecisionId, flows: &Flows, outline: usize) -> Self {
        let kind = if let Trigger::Message(kind) = machine.outline[decision].trigger { Some(kind) } else { None };
        let fields = kind
            .into_iter()
            .flat_map(|kind| (0..machine.kinds[kind.index()].fields.len()).map(move |at| Place::Field(kind, at)));
        let mut tellable: IndexSet<Place> =
            machine.reads(decision).iter().map(|&belief| Place::Belief(belief)).chain(fields).collect();
        let rules = if tellable.is_empty() { Vec::new() } else { machine.cycle_of(base, decision).0 };
        let guards = || rules.iter().flat_map(|&rule| machine[rule].guards());
        tellable.extend(guards().flat_map(Expr::reads).filter(|&place| place == Place::Sender && kind.is_some()));
        let truth =
            machine.truth.iter().filter(|truth| truth.inputs.iter().any(|&it| tellable.contains(&Place::Belief(it))));
        let truth: Vec<_> = truth.collect();
        tellable.extend(truth.iter().flat_map(|truth| &truth.inputs).map(|&input| Place::Belief(input)));

        let own = guards().chain(truth.iter().map(|truth| &truth.condition)).flat_map(Expr::conditions);
        let mut conditions: IndexSet<Expr> =
            own.filter(|it| it.reads().any(|place| tellable.contains(&place))).cloned().collect();
        let mut places = Vec::new();
        for place in tellable {
            let usage = flows.by_cycle(outline, decision, place);
            conditions.extend(usage.conditions_on(&Expr::Read(place)));
            places.push((place, usage.is_opaque));
        }
        let read = conditions.iter().flat_map(Expr::reads).chain(places.iter().map(|(place, _)| *place));
        let mut context: BTreeSet<Place> = read.filter(|&place| is_lasting(machine, place)).collect();
        // Rules are aimed at one by one, from the vars as they are, where the combinations may be too many.
        if conditions.len() > MOST_COMBINATIONS.ilog2() as usize / 2 && places.len() > 2 {
            context.extend(guards().flat_map(Expr::reads).filter(|&place| is_lasting(machine, place)));
        }
        Self { machine, base, rules, places, conditions, context: context.into_iter().collect() }
    }

    fn fixed(&self, context: &[Value], place: Place) -> Value {
        super::look_up(&self.context, context, place)
    }

    /// The classes of the places that are `free`. One whose values all matter is tried whole if it has at most `grain`.
    fn classes(&self, context: &[Value], free: impl Fn(Place) -> bool, grain: u64, effort: &mut u64) -> Grouping {
        let mut is_sampled = false;
        let axis = |&(place, is_opaque): &(Place, bool)| {
            let mut axis = self.machine.axis(place);
            axis.keep_apart =
                is_opaque && (axis.last() < grain || !matches!(self.machine.type_of(place), Type::Number(_)));
            is_sampled |= is_opaque && !axis.keep_apart;
            axis
        };
        let axes = self.places.iter().filter(|(place, _)| free(*place)).map(axis).collect();
        let conditions: Vec<_> = self.conditions.iter().collect();
        let grouping = Grouping::new(axes, &conditions, &|place| self.fixed(context, place), is_sampled, effort);
        Grouping { exact: grouping.exact && !is_sampled, ..grouping }
    }

    /// Truthful tellings, each laid over `blank`, and whether they bring about all that any can.
    pub fn truths(&self, blank: &Stimulus, context: &[Value], grain: u64, effort: &mut u64) -> (Vec<Stimulus>, bool) {
        let fixed = |place| self.fixed(context, place);
        let mut classes = self.classes(context, |place| !fixed(place).is_known(), grain, effort);
        let is_true = |read: Reader| all_of(self.machine.truth.iter().map(|truth| truth.condition.truth(&read)));
        let aimed = classes.combinations() > MOST_COMBINATIONS && classes.groups.len() > 1;
        let (choices, is_all) = if aimed {
            (Aim { opener: self, classes: &classes, blank, fixed: &fixed, is_true: &is_true }.at_each_rule(), false)
        } else {
            // What is not told is unknown, which lets an assumption pass.
            for group in
                classes.groups.iter_mut().filter(|group| group[0].iter().all(|(it, _)| matches!(it, Place::Belief(_))))
            {
                group.push(group[0].iter().map(|(place, _)| (*place, Value::Unknown)).collect());
            }
            classes.solutions(&fixed, &is_true, usize::MAX)
        };
        (choices.iter().map(|choice| laid_over(blank, choice)).collect(), is_all)
    }

    /// `truth` with just enough changed that each condition of `rule` is false in turn.
    pub fn falsehoods(&self, rule: DefaultId, truth: &Stimulus, context: &[Value], effort: &mut u64) -> Vec<Stimulus> {
        let negations =
            self.machine[rule].guards().flat_map(Expr::conjuncts).map(|condition| Expr::not(condition.clone()));
        negations.filter_map(|negation| self.lie(&[&negation], truth, context, effort)).collect()
    }

    /// Whether two rules have one priority, and set one var.
    pub fn are_rivals(&self, one: DefaultId, other: DefaultId) -> bool {
        let (machine, outline) = (self.machine, &self.machine.outline);
        let assigns = |rule: DefaultId| {
            machine[rule].actions.iter().map(|action| &action.verb).filter(|verb| matches!(verb, Verb::Assign(_)))
        };
        one != other
            && outline[one].priority == outline[other].priority
            && assigns(other).any(|verb| assigns(one).any(|own| own == verb))
    }

    /// `truth` changed so that `rule` is enabled beside each rule that it could conflict with.
    pub fn clashes(&self, rule: DefaultId, truth: &Stimulus, context: &[Value], effort: &mut u64) -> Vec<Stimulus> {
        let (machine, is_rival) = (self.machine, |&other: &DefaultId| self.are_rivals(rule, other));
        let both = |rival: DefaultId| machine[rule].guards().chain(machine[rival].guards()).collect::<Vec<_>>();
        self.rules
            .iter()
            .copied()
            .filter(is_rival)
            .take(MOST_RIVALS)
            .filter_map(|rival| self.lie(&both(rival), truth, context, effort))
            .collect()
    }

    /// `truth` with other values for what `goals` read, so that none of them is false.
    fn lie(&self, goals: &[&Expr], truth: &Stimulus, context: &[Value], effort: &mut u64) -> Option<Stimulus> {
        let is_read = |place: &Place| goals.iter().any(|goal| goal.reads().any(|read| read == *place));
        let axes =
            self.places.iter().map(|(place, _)| *place).filter(is_read).map(|place| self.machine.axis(place)).collect();
        let conditions: Vec<_> = goals.iter().flat_map(|goal| goal.conditions()).collect();
        let wanted = |read: Reader| all_of(goals.iter().map(|goal| goal.truth(&read)));
        // A var that no told value is compared with may be anything by the time that the rule is weighed.
        let is_compared = |place| {
            conditions.iter().any(|it| {
                it.reads().any(|read| read == place)
                    && it.reads().any(|read| self.places.iter().any(|(told, _)| *told == read))
            })
        };
        let fixed = |place| if is_compared(place) { self.fixed(context, place) } else { Value::Unknown };
        let classes = Grouping::new(axes, &conditions, &fixed, false, effort);
        let choice = classes.solutions(&fixed, &wanted, 1).0.pop().filter(|choice| !choice.is_empty())?;
        Some(laid_over(truth, &choice)).filter(|lie| lie != truth)
    }
}

/// `stimulus` with these values in place of its own. An unknown is not told.
pub fn laid_over(stimulus: &Stimulus, choice: &[(Place, Value)]) -> Stimulus {
    let mut stimulus = stimulus.clone();
    choice.iter().for_each(|(place, value)| super::tell(&mut stimulus, *place, value));
    stimulus
}

/// Whether it is sure that no values at all make the guards of a rule pass.
pub fn never_passes(machine: &Machine, rule: DefaultId, effort: &mut u64) -> bool {
    let guards = || machine[rule].guards();
    let places: IndexSet<Place> = guards().flat_map(Expr::reads).collect();
    let (axes, unknown) = (places.into_iter().map(|place| machine.axis(place)).collect(), |_| Value::Unknown);
    let classes =
        Grouping::new(axes, &guards().flat_map(Expr::conditions).collect::<Vec<_>>(), &unknown, false, effort);
    let when = |read: Reader| all_of(machine[rule].when.iter().map(|when| when.truth(&read)));
    matches!(classes.solutions(&unknown, &when, 1), (found, true) if found.is_empty())
}
