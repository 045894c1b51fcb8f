//! The legal and illegal values of a rule's conditions, with their boundaries.

use defeater_behaviours::classes::{Axis, partition, stretches};
use defeater_behaviours::expr::{Expr, Operator, Place, Truth};
use defeater_behaviours::grouping::{Choice, Reader, overlay, ties};
use defeater_behaviours::{Rank, read_message};
use defeater_capture::{Range, Type, Value};
use indexmap::IndexSet;

use crate::Base;

/// Of each sort, a group keeps no more units than this.
const MOST_UNITS: usize = 256;

/// Gupta's knowledge unit: a value for each place of one group.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    /// The start that the tables are in, if the group reads any.
    pub start: Option<u32>,
    /// The values. A table is among them only where it is emptied.
    pub values: Choice,
}

/// Some places that a rule's conditions tie together. Most often it is one place.
pub struct Group {
    /// The places.
    pub places: Vec<Place>,
    /// The conditions that read them, by their position in the rule. With none, only its actions do.
    pub conditions: Vec<usize>,
    /// Values that make them all true.
    pub legal: Vec<Unit>,
    /// Values that make one false.
    pub illegal: Vec<Unit>,
}

/// The classes of one rule.
pub struct Classes {
    /// A case has one unit of each.
    pub groups: Vec<Group>,
}

impl Classes {
    /// The classes of the rule of this rank.
    pub(crate) fn new(base: &Base, rank: Rank) -> Self {
        let own: Vec<&Expr> = base.conditions_of(rank).map(|(condition, _)| condition).collect();
        Self::of(base, &own, base.givens(rank), base.code(rank).actions.iter().flat_map(|action| &action.operands))
    }

    /// The classes of some conditions, among the values that meet the `givens`. What is told and `computed` with varies too.
    pub(crate) fn of<'e>(
        base: &Base,
        own: &[&'e Expr],
        givens: impl Iterator<Item = &'e Expr>,
        computed: impl Iterator<Item = &'e Expr>,
    ) -> Self {
        let mut all: Vec<&Expr> = own.iter().copied().chain(givens).collect();
        let told = computed.flat_map(Expr::reads).filter(|&place| !base.is_var(place));
        let read = all.iter().flat_map(|condition| condition.reads()).chain(told);
        let places: IndexSet<Place> = read.filter(|&place| place != Place::Me).collect();
        // The tables all come from one start, so whatever reads any of them is in one group.
        let tables = places.iter().filter(|&&place| base.is_table(place)).map(|&table| Expr::Read(table));
        let (counted, tie) = (all.len(), Expr::Apply(Operator::All, tables.collect()));
        all.push(&tie);
        let group = |(members, conditions): (Vec<usize>, Vec<usize>)| {
            let (mine, rest): (Vec<_>, Vec<_>) =
                conditions.into_iter().filter(|&at| at < counted).partition(|&at| at < own.len());
            let [judged, givens] = [&mine, &rest].map(|some| some.iter().map(|&at| all[at]).collect::<Vec<_>>());
            let mut group = Group {
                places: members.into_iter().map(|at| places[at]).collect(),
                conditions: mine,
                legal: Vec::new(),
                illegal: Vec::new(),
            };
            group.fill(base, &judged, &givens);
            group
        };
        let groups = ties(&places, all.iter().copied()).into_values().map(group);
        Self { groups: groups.filter(|group| !group.places.is_empty() || group.legal.is_empty()).collect() }
    }
}

impl Group {
    fn fill(&mut self, base: &Base, conditions: &[&Expr], givens: &[&Expr]) {
        let (tables, plain): (Vec<Place>, Vec<Place>) = self.places.iter().partition(|&&place| base.is_table(place));
        let starts = (0..base.starts()).map(|start| Unit { start: Some(start), values: Vec::new() });
        let emptied =
            |&table: &Place| Unit { start: Some(0), values: vec![(table, base.machine.type_of(table).empty())] };
        let grounds: Vec<Unit> = match tables[..] {
            [] => vec![Unit { start: None, values: Vec::new() }],
            _ => starts.chain(tables.iter().map(emptied)).collect(),
        };
        let atoms: Vec<&Expr> = conditions.iter().chain(givens).flat_map(|condition| condition.conditions()).collect();
        let mut seen = IndexSet::new();
        for Unit { start, values: ground } in grounds {
            let first = |place| match place {
                Place::Belief(table) if tables.contains(&place) => base.bench.first_value(start.unwrap_or(0), table),
                other => read_message(other, base.bench.me(), None),
            };
            let fixed = |place| overlay(&ground, &first, place);
            if !seen.insert(tables.iter().map(|&table| fixed(table)).collect::<Vec<_>>()) {
                continue;
            }
            for choice in choices(base, &plain, &atoms, &fixed) {
                let truth = |condition: &&Expr| condition.truth(&|place| overlay(&choice, &fixed, place));
                let is_illegal = conditions.iter().any(|it| matches!(truth(it), Truth::False | Truth::Unknown));
                let units = if is_illegal { &mut self.illegal } else { &mut self.legal };
                if units.len() < MOST_UNITS && givens.iter().all(|given| truth(given) != Truth::False) {
                    units.push(Unit { start, values: ground.iter().cloned().chain(choice).collect() });
                }
            }
        }
    }
}

/// Values for `places` from every class of `conditions`. For one number, both ends of each class.
fn choices(base: &Base, places: &[Place], conditions: &[&Expr], fixed: Reader) -> Vec<Choice> {
    let axes: Vec<Axis> = places.iter().map(|&place| base.axis(place)).collect();
    let rows: Vec<Vec<Value>> = match (places, &axes[..]) {
        (&[place], _) if let Type::Number(range) = *base.machine.type_of(place) => {
            boundaries(place, range, conditions, fixed).into_iter().map(|value| vec![value]).collect()
        }
        (&[place], [axis]) if *base.machine.type_of(place) == Type::Text => {
            // Of the many texts that no condition tells apart, those that the var can really have will do.
            let real = if let Place::Belief(var) = place { base.domain(var) } else { None };
            let (mut seen, words) = (IndexSet::new(), (0..=axis.last()).rev().map(|at| axis.nth(at)));
            let truths = |word: &Value| {
                conditions
                    .iter()
                    .map(|it| it.truth(&|read| overlay(&[(place, word.clone())], fixed, read)))
                    .collect::<Vec<_>>()
            };
            let is_named = |word: &Value| {
                conditions.iter().flat_map(|it| it.parts()).any(|part| *part == Expr::Constant(word.clone()))
            };
            let known = real.into_iter().flatten().cloned().map(|word| (word, true));
            let kept = known
                .chain(words.map(|word| (word, false)))
                .filter(|(word, is_real)| seen.insert(truths(word)) || *is_real || is_named(word));
            kept.map(|(word, _)| word).collect::<IndexSet<_>>().into_iter().map(|word| vec![word]).collect()
        }
        (_, [axis]) => (0..=axis.last()).map(|at| vec![axis.nth(at)]).collect(),
        _ => {
            let keep_ends = axes.iter().all(|axis| axis.last() < u64::MAX);
            let classes = base.with_effort(|effort| partition(&axes, conditions, fixed, keep_ends, effort).classes);
            classes.into_iter().map(|class| class.values).collect()
        }
    };
    rows.into_iter().map(|values| places.iter().copied().zip(values).collect()).collect()
}

/// The ends of a var with no range are no real values, and would only overflow. It gets the next ones out instead.
fn boundaries(place: Place, range: Range, conditions: &[&Expr], fixed: Reader) -> Vec<Value> {
    let (found, is_unbounded) = (stretches(place, range, conditions, fixed).0, range.last() == u64::MAX);
    let [zero, one] = [0, 1].map(|whole| range.position(&Value::Whole(whole)).unwrap_or(0));
    let ends = |stretch: std::ops::RangeInclusive<u64>| match stretch.into_inner() {
        (0, u64::MAX) => vec![zero, one],
        (0, last) if is_unbounded => vec![last.saturating_sub(one - zero), last],
        (first, u64::MAX) => vec![first, first.saturating_add(one - zero)],
        (first, last) if conditions.is_empty() => vec![first, first.midpoint(last), last],
        (first, last) => vec![first, last],
    };
    found.into_iter().flat_map(ends).collect::<IndexSet<_>>().into_iter().map(|at| range.nth(at)).collect()
}
