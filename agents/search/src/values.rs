//! The values worth trying at one decision: one from each class that leads to different things.
//!
//! Values are chosen as late as they can be, when the agent's vars are known. A comparison with a
//! var then cuts a range of a billion numbers into three stretches, just as one with a constant does.

use std::ops::RangeInclusive;

use defeater_behaviours::classes::stretches;
use defeater_behaviours::expr::{Expr, Place, Truth};
use defeater_behaviours::{DefaultCode, Machine};
use defeater_capture::{AgentId, AgentSet, DecisionId, DefaultId, Members, Range, Text, Type, Value};
use indexmap::IndexSet;

use crate::flow::{Flows, Use};

/// The most values that are tried of one stretch in which no two are alike, and the most combinations.
const MOST: u64 = 1 << 16;
/// Every subset is tried of a family up to this size.
const LARGEST_FAMILY: u32 = 8;

/// One value that is free.
pub struct Blank<'a> {
    pub place: Place,
    pub ty: &'a Type,
    /// What depends on it besides the decision.
    pub lasting: Use,
}

/// What stands for all text, and for all agents.
pub struct Vocabulary {
    pub words: Vec<Text>,
    pub everyone: Members,
}

/// Fills in the blanks of one decision in every way that matters.
pub struct Filler<'a> {
    pub machine: &'a Machine,
    pub role: usize,
    pub flows: &'a Flows<'a>,
    pub vocabulary: &'a Vocabulary,
    pub decision: DecisionId,
    /// The value of every other place.
    pub fixed: &'a dyn Fn(Place) -> Value,
    /// What the values must make true.
    pub truth: Option<&'a Expr>,
}

/// The ways to fill in some blanks, each with a value for every one.
#[derive(Default)]
pub struct Fillings {
    pub ways: Vec<Vec<Value>>,
    /// A blank whose values could only be sampled.
    pub sampled: Option<Place>,
}

impl Filler<'_> {
    /// Sorts `blanks` so that the widest come last, where all that they are compared with is known.
    pub fn fill(&self, blanks: &mut [Blank]) -> Fillings {
        blanks.sort_by_key(|blank| if let Type::Number(range) = blank.ty { range.last() } else { 0 });
        let mut fillings = Fillings::default();
        self.extend(blanks, &mut Vec::new(), &mut fillings);
        fillings
    }

    /// The values on both sides of each point at which the guards, or what comes after, turn on one blank.
    pub fn boundaries(&self, blank: &Blank) -> Vec<Value> {
        let Type::Number(range) = *blank.ty else { return self.vocabulary.all_of(blank.ty).0 };
        let defaults = &self.machine.outline[self.decision].defaults;
        let guards = defaults.iter().flat_map(|&default| self.machine[default].guards());
        let (own, mut later) = (conditions_reading(guards, blank.place), self.later_conditions(blank, defaults));
        later.truncate(if blank.lasting.is_opaque { 0 } else { later.len() });
        let (stretches, _) =
            stretches(blank.place, range, &own.into_iter().chain(&later).collect::<Vec<_>>(), self.fixed);
        let ends: IndexSet<u64> =
            stretches.into_iter().flat_map(|stretch| [*stretch.start(), *stretch.end()]).collect();
        ends.into_iter().map(|at| range.nth(at)).collect()
    }

    fn extend(&self, blanks: &[Blank], chosen: &mut Vec<Value>, fillings: &mut Fillings) {
        let truth = self.truth.map_or(Truth::True, |truth| truth.truth(&|place| self.read(blanks, chosen, place)));
        let Some(next) = blanks.get(chosen.len()).filter(|_| truth != Truth::False) else {
            return fillings.ways.extend((truth == Truth::True).then(|| chosen.clone()));
        };
        let (values, is_exact) = self.candidates(blanks, chosen);
        fillings.sampled = fillings.sampled.or((!is_exact).then_some(next.place));
        for value in values {
            if fillings.ways.len() as u64 >= MOST {
                fillings.sampled = Some(next.place);
                return;
            }
            chosen.push(value);
            self.extend(blanks, chosen, fillings);
            chosen.pop();
        }
    }

    fn read(&self, blanks: &[Blank], chosen: &[Value], place: Place) -> Value {
        let at = blanks.iter().position(|blank| blank.place == place);
        at.map_or_else(|| (self.fixed)(place), |at| chosen.get(at).cloned().unwrap_or_default())
    }

    /// The defaults that may yet fire or tie, while some values are still unknown.
    fn contenders(&self, read: &impl Fn(Place) -> Value) -> Vec<DefaultId> {
        let (outline, mut contenders, mut least) = (&self.machine.outline, Vec::new(), i64::MIN);
        for &default in &outline[self.decision].defaults {
            let truths = || self.machine[default].guards().map(|guard| guard.truth(read));
            if outline[default].priority >= least && truths().all(|truth| truth != Truth::False) {
                contenders.push(default);
                least = if truths().all(|truth| truth == Truth::True) { outline[default].priority } else { least };
            }
        }
        contenders
    }

    /// The conditions that a blank's value meets after the decision, if one of `defaults` fires.
    fn later_conditions(&self, blank: &Blank, defaults: &[DefaultId]) -> Vec<Expr> {
        let (value, mut conditions) = (Expr::Read(blank.place), IndexSet::new());
        conditions.extend(blank.lasting.conditions_on(&value));
        for &default in defaults {
            conditions.extend(self.flows.by_default(self.role, default, blank.place).conditions_on(&value));
        }
        conditions.into_iter().collect()
    }

    /// The values to try for the next blank, and whether they stand for all.
    fn candidates(&self, blanks: &[Blank], chosen: &[Value]) -> (Vec<Value>, bool) {
        let (blank, rest) = (&blanks[chosen.len()], &blanks[chosen.len() + 1..]);
        let read = |place| self.read(blanks, chosen, place);
        let contenders = self.contenders(&read);
        let guards = contenders.iter().map(|&default| &self.machine[default]).flat_map(DefaultCode::guards);
        let open = guards.chain(self.truth).filter(|guard| guard.truth(&read) == Truth::Unknown);
        let (own, later) = (conditions_reading(open, blank.place), self.later_conditions(blank, &contenders));
        let is_tied = own
            .iter()
            .copied()
            .chain(&later)
            .flat_map(|condition| condition.reads())
            .any(|place| rest.iter().any(|other| other.place == place));
        let keeps: Vec<_> = contenders
            .into_iter()
            .filter(|&default| self.flows.by_default(self.role, default, blank.place).is_opaque)
            .collect();
        let is_opaque = is_tied || blank.lasting.is_opaque;

        let Type::Number(range) = *blank.ty else {
            let (mut values, is_all) = self.vocabulary.all_of(blank.ty);
            let is_kept = is_opaque || !keeps.is_empty();
            if own.is_empty() && later.is_empty() && !is_kept {
                values.truncate(1);
                return (values, true);
            }
            // Text that is kept may be compared with more strangers than there are words for.
            return (values, is_all && !(is_kept && *blank.ty == Type::Text));
        };
        let conditions: Vec<&Expr> = own.into_iter().chain(&later).collect();
        let (stretches, mut is_exact) = stretches(blank.place, range, &conditions, &read);
        let (mut values, mut classes) = (Vec::new(), IndexSet::new());
        for stretch in stretches {
            let example = example_of(&stretch, range);
            let with_it = |place| if place == blank.place { range.nth(example) } else { read(place) };
            if is_opaque
                || (!keeps.is_empty() && self.contenders(&with_it).iter().any(|default| keeps.contains(default)))
            {
                let (first, last) = stretch.clone().into_inner();
                is_exact &= last - first < MOST;
                if last - first < MOST {
                    values.extend(stretch)
                } else {
                    values.extend([first, first.midpoint(last), last])
                }
            } else if classes.insert(conditions.iter().map(|condition| condition.truth(&with_it)).collect::<Vec<_>>()) {
                values.push(example);
            }
        }
        (values.into_iter().map(|at| range.nth(at)).collect(), is_exact)
    }
}

/// An end of the stretch that is a boundary, where it has one.
fn example_of(stretch: &RangeInclusive<u64>, range: Range) -> u64 {
    if *stretch.start() == 0 && *stretch.end() < range.last() { *stretch.end() } else { *stretch.start() }
}

fn conditions_reading<'a>(guards: impl Iterator<Item = &'a Expr>, place: Place) -> Vec<&'a Expr> {
    guards.flat_map(Expr::conditions).filter(|condition| condition.reads().any(|read| read == place)).collect()
}

impl Vocabulary {
    /// Values of a type, at least one, and whether they stand for all. Of numbers, only the first.
    pub fn all_of(&self, ty: &Type) -> (Vec<Value>, bool) {
        let texts = |texts: &[Text]| texts.iter().cloned().map(Value::Text).collect();
        let among = |members: Members| if members == Members::ANYONE { self.everyone } else { members };
        match ty {
            Type::Bool => (vec![false.into(), true.into()], true),
            Type::Text => (texts(&self.words), true),
            Type::Names(names) => (texts(names), true),
            Type::Number(range) => (vec![range.nth(0)], range.last() == 0),
            Type::Agent(members) => (among(*members).iter().map(Value::from).collect(), true),
            Type::Set(members) if among(*members).count <= LARGEST_FAMILY => {
                let members = among(*members);
                let subset = |bits: u32| {
                    members.iter().filter(|agent| bits >> (agent.0 - members.first) & 1 == 1).collect::<AgentSet>()
                };
                ((0..1 << members.count).map(|bits| subset(bits).into()).collect(), true)
            }
            Type::Set(members) => {
                let sizes =
                    [0, 1, usize::MAX].map(|size| among(*members).iter().take(size).collect::<AgentSet>().into());
                (sizes.into(), false)
            }
            Type::Any(examples) if !examples.is_empty() => (examples.clone(), false),
            Type::Table(_) => (vec![ty.empty()], false),
            Type::Any(_) | Type::Map(..) => (vec![AgentId::OUTSIDE.into()], false),
        }
    }
}
