//! What a value told now can mean later.
//!
//! A fact stays known, and an input can be copied into a var. Their classes must therefore also
//! respect the conditions that they meet further on. This finds those, written in today's terms.

use defeater_behaviours::expr::{Arithmetic, Collection, Comparison, Expr, Operator, Place};
use defeater_behaviours::{Action, Machine, Verb};
use defeater_capture::{BeliefId, BeliefKind, DefaultId, Type, Value};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

/// Through how many assignments a value is followed.
const DEPTH: u8 = 3;
const MOST_PARTS: usize = 400;
const MOST_DERIVED: usize = 64;

/// Conditions that lie ahead of a value.
#[derive(Clone, Default)]
pub struct Ahead {
    pub conditions: IndexSet<Expr>,
    /// Whether there are more, which depend on what cannot be known yet.
    pub incomplete: bool,
}

/// What one default's actions come to, in terms of what holds before the first.
#[derive(Default)]
struct Summary {
    results: IndexMap<BeliefId, Expr>,
    /// Conditions that settle whether the actions succeed.
    hazards: Vec<Expr>,
    /// Whether some of it grew too large to keep.
    incomplete: bool,
}

pub struct Foresight<'a> {
    machine: &'a Machine,
    summaries: Vec<Summary>,
    /// For each belief, the defaults that read it.
    readers: Vec<IndexSet<DefaultId>>,
    known: FxHashMap<(BeliefId, u8), Ahead>,
}

impl<'a> Foresight<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        let defaults = || machine.default_ids();
        let mut readers = vec![IndexSet::new(); machine.outline.beliefs.len()];
        for default in defaults() {
            // Setting one entry of a map keeps the rest, so it reads the map.
            let kept = |action: &Action| if let Verb::Put(map) = action.verb { Some(map) } else { None };
            machine[default]
                .expressions()
                .flat_map(Expr::beliefs)
                .chain(machine[default].actions.iter().filter_map(kept))
                .for_each(|belief| _ = readers[belief.index()].insert(default));
        }
        Self {
            machine,
            summaries: defaults().map(|default| summarise(machine, default)).collect(),
            readers,
            known: FxHashMap::default(),
        }
    }

    /// The conditions that a fact may meet at any later decision.
    pub fn of_fact(&mut self, fact: BeliefId) -> Ahead {
        self.of_belief(fact, DEPTH)
    }

    /// The conditions that `place` meets through the actions of `default`, given the vars that matter afterwards.
    /// `None` if those actions have no use for it.
    pub fn through(&mut self, default: DefaultId, place: Place, matters: &dyn Fn(BeliefId) -> bool) -> Option<Ahead> {
        self.through_at(default, place, matters, DEPTH)
    }

    fn through_at(
        &mut self,
        default: DefaultId,
        place: Place,
        matters: &dyn Fn(BeliefId) -> bool,
        depth: u8,
    ) -> Option<Ahead> {
        let reads = |expr: &Expr| expr.reads().any(|read| read == place);
        let Summary { results, hazards, incomplete } = &self.summaries[default.index()];
        let vars: Vec<_> =
            results.iter().filter(|(var, expr)| matters(**var) && reads(expr)).map(|(var, _)| *var).collect();
        let mut ahead = Ahead {
            conditions: hazards.iter().filter(|hazard| reads(hazard)).cloned().collect(),
            incomplete: *incomplete,
        };
        if vars.is_empty() && ahead.conditions.is_empty() && !ahead.incomplete {
            return None;
        }
        for var in vars {
            let Some(depth) = depth.checked_sub(1) else {
                ahead.incomplete = true;
                break;
            };
            let later = self.of_belief(var, depth);
            ahead.incomplete |= later.incomplete;
            for condition in &later.conditions {
                match rewrite(condition, &self.summaries[default.index()].results) {
                    Some(now) if ahead.conditions.len() < MOST_DERIVED => {
                        // Whatever else it reads may have changed by then.
                        ahead.incomplete |= condition.beliefs().any(|other| other != var);
                        ahead.conditions.extend(now.conditions().into_iter().filter(|part| reads(part)).cloned());
                    }
                    _ => ahead.incomplete = true,
                }
            }
        }
        Some(ahead)
    }

    fn of_belief(&mut self, belief: BeliefId, depth: u8) -> Ahead {
        if let Some(known) = self.known.get(&(belief, depth)) {
            return known.clone();
        }
        let (machine, place) = (self.machine, Place::Belief(belief));
        let mut ahead = Ahead::default();
        for default in self.readers[belief.index()].clone() {
            let through = self.through_at(default, place, &|_| true, depth).unwrap_or_default();
            ahead.incomplete |= through.incomplete;
            let guards = machine[default]
                .guards()
                .flat_map(Expr::conditions)
                .filter(|condition| condition.beliefs().any(|read| read == belief));
            for condition in guards.chain(&through.conditions) {
                ahead.incomplete |= condition.reads().any(|read| read != place && read != Place::Me);
                // What is read afresh then is not what has the same name now.
                if condition.reads().all(|read| is_lasting(machine, read)) {
                    ahead.conditions.insert(condition.clone());
                }
            }
        }
        self.known.insert((belief, depth), ahead.clone());
        ahead
    }
}

/// Whether a place keeps its value from one decision to the next.
pub fn is_lasting(machine: &Machine, place: Place) -> bool {
    place == Place::Me || matches!(place, Place::Belief(belief) if machine.outline[belief].kind != BeliefKind::Input)
}

fn summarise(machine: &Machine, default: DefaultId) -> Summary {
    let mut summary = Summary::default();
    for action in &machine[default].actions {
        for (expr, ty) in machine.risks(action) {
            match rewrite(expr, &summary.results) {
                Some(expr) => summary.hazards.extend(hazards(expr, ty)),
                None => summary.incomplete = true,
            }
        }
        let (belief, result) = match action.verb {
            Verb::Assign(var) => (var, rewrite(&action.operands[0], &summary.results)),
            Verb::Put(map) => {
                let operands = [&[Expr::Read(Place::Belief(map))], &action.operands[..]].concat();
                (map, rewrite(&Expr::collection(Collection::With, operands), &summary.results))
            }
            Verb::Forget(fact) => (fact, Some(Expr::Constant(Value::Unknown))),
            Verb::Raise(_) => {
                summary.incomplete |= action.operands.iter().any(|field| field.beliefs().next().is_some());
                continue;
            }
            _ => continue,
        };
        summary.incomplete |= result.is_none();
        summary.results.insert(belief, result.unwrap_or(Expr::Constant(Value::Unknown)));
    }
    summary
}

/// `expr` as it reads before the assignments, unless that is too large.
fn rewrite(expr: &Expr, results: &IndexMap<BeliefId, Expr>) -> Option<Expr> {
    let rewritten =
        expr.substitute(&|place| if let Place::Belief(belief) = place { results.get(&belief) } else { None });
    let is_small = rewritten.parts().nth(MOST_PARTS).is_none();
    is_small.then_some(rewritten)
}

/// Conditions that between them say whether `expr` evaluates, and to a value of `ty`.
fn hazards(expr: Expr, ty: Option<&Type>) -> Vec<Expr> {
    match ty {
        Some(Type::Number(range)) => {
            let constant = |units| Expr::Constant(range.value(units));
            let mut hazards = vec![
                Expr::compare(Comparison::AtLeast, expr.clone(), constant(range.min)),
                Expr::compare(Comparison::AtMost, expr.clone(), constant(range.max)),
            ];
            if range.step != 1 {
                let remainder = Expr::arithmetic(Arithmetic::Remainder, expr, constant(range.step));
                hazards.push(Expr::compare(Comparison::Equal, remainder, constant(range.min.rem_euclid(range.step))));
            }
            hazards
        }
        Some(Type::Names(names)) => {
            let names = names.iter().map(|name| Expr::Constant(name.clone().into()));
            vec![Expr::Apply(Operator::Among, std::iter::once(expr).chain(names).collect())]
        }
        // Among nothing: false if it evaluates, and faulty if it does not.
        _ => vec![Expr::Apply(Operator::Among, [expr].into())],
    }
}
