//! Builds the indexes by which an event or a change finds the rules that it touches.

use std::collections::BTreeSet;
use std::time::Duration;

use defeater_capture::{
    BeliefId, BeliefKind, DecisionId, DecisionInfo, DefaultId, KindId, Outline, StateId, Trigger, Type, Value,
};
use indexmap::IndexSet;

use super::operand::Operand;
use super::scope::Scope;
use super::{Namespace, rows, unless_mistaken};
use crate::declare::rules::OwnEvent;
use crate::declare::{Agent, Formula};
use crate::diagnostic::{Mistakes, Word};
use crate::expr::sort::Sort;
use crate::expr::{Comparison, Expr, Operator, Place};
use crate::machine::{Composite, Expectation, Rule, RuleBase, Start};
use crate::{Action, Complex, Composition, DefaultCode, Verb};

/// How many occurrences of each part a complex event remembers, unless it says.
const KEPT: u32 = 16;
/// The most ways to pick them that one occurrence may have to try.
const MOST_COMBINATIONS: u64 = 1 << 20;

/// The agent's rule bases. Their decisions are added to `outline`, in which the rules stand in no decision yet.
pub fn bases(
    agent: &Agent,
    scope: Scope,
    outline: &mut Outline,
    defaults: &[DefaultCode],
    mistakes: &mut Mistakes,
) -> Vec<RuleBase> {
    let complex = agent
        .events
        .iter()
        .filter_map(|(name, event)| if let OwnEvent::Complex(it) = event { Some((name, &**it)) } else { None });
    let composites: Vec<_> = complex.filter_map(|(name, complex)| composite(name, complex, scope, mistakes)).collect();
    let (mut bases, mut first) = (Vec::new(), 1);
    for (at, part) in scope.tree.parts.iter().enumerate() {
        let own = (first..first + part.fsm.transitions.len()).map(DefaultId::from);
        first += part.fsm.transitions.len();
        if !part.fsm.is_rules {
            continue;
        }
        if (Scope { part: at, ..scope }).serving().is_some() {
            mistakes.add(
                part.fsm.initial.site,
                "rules cannot stand in a behaviour that serves conversations",
                "make them a behaviour of their own",
            );
        }
        let rule = |(default, written): (DefaultId, &crate::Transition)| {
            let code = &defaults[default.index()];
            let watched = Vec::from_iter(code.guards().flat_map(Expr::beliefs).collect::<BTreeSet<_>>());
            let is_plain =
                |var: &BeliefId| outline[*var].kind == BeliefKind::Var && !matches!(outline[*var].ty, Type::Table(_));
            let assigned = code
                .actions
                .iter()
                .filter_map(|action| if let Verb::Assign(var) = action.verb { Some(var) } else { None });
            Rule {
                default,
                on: if let Trigger::Message(kind) = outline[default].trigger { Some(kind) } else { None },
                context: written.context.as_ref().map(|context| context.text.as_str().into()),
                conditions: written.when.iter().chain(&written.assume).flat_map(Formula::conjuncts).collect(),
                reads_told: watched.iter().any(|&belief| outline[belief].kind.is_told()),
                assigned: Vec::from_iter(assigned.filter(is_plain).collect::<BTreeSet<_>>()),
                watched,
            }
        };
        let mut rules: Vec<Rule> = own.zip(&part.fsm.transitions).map(rule).collect();
        rules.sort_by_key(|rule| std::cmp::Reverse(outline[rule.default].priority));
        bases.push(base(part.ids[0], rules, &composites, scope, outline, defaults));
    }
    bases
}

fn base(
    state: StateId,
    rules: Vec<Rule>,
    composites: &[Composite],
    scope: Scope,
    outline: &mut Outline,
    defaults: &[DefaultCode],
) -> RuleBase {
    let mut heard: IndexSet<KindId> = rules.iter().filter_map(|rule| rule.on).collect();
    let by_kind: rustc_hash::FxHashMap<_, _> = composites.iter().map(|composite| (composite.kind, composite)).collect();
    let mut used = Vec::new();
    for at in 0.. {
        let Some(kind) = heard.get_index(at) else { break };
        by_kind.get(kind).inspect(|composite| {
            heard.extend(&composite.parts);
            used.push(Composite::clone(composite));
        });
    }
    let mut base = RuleBase::new(state, rules, used, &outline.beliefs);
    for (rank, rule) in (0..).zip(&base.rules).filter(|(_, rule)| rule.on.is_none()) {
        let key = defaults[rule.default.index()].when.as_ref().and_then(|when| key_of(when, outline));
        for &belief in &rule.watched {
            match key.clone().filter(|(var, _)| *var == belief) {
                Some((_, value)) => base.watchers[belief.index()].by_value.entry(value).or_default().push(rank),
                None => base.watchers[belief.index()].of_any_value.push(rank),
            }
        }
    }
    let mut decide = |trigger, defaults| {
        outline.decisions.push(DecisionInfo { state, trigger, defaults });
        DecisionId::from(outline.decisions.len() - 1)
    };
    let those = |wanted: &dyn Fn(Option<KindId>) -> bool| {
        base.rules.iter().filter(|rule| wanted(rule.on)).map(|rule| rule.default).collect()
    };
    let is_own = |kind: KindId| scope.globals.kinds.is_own(kind);
    (base.entry, base.cycle) = (
        decide(Trigger::Entry, those(&|on| on.is_none())),
        decide(Trigger::Cycle, those(&|on| on.is_some_and(is_own))),
    );
    for &kind in heard.iter().filter(|&&kind| !is_own(kind)) {
        decide(
            Trigger::Message(kind),
            base.triggered_by(kind).iter().map(|&rank| base.rules[rank as usize].default).collect(),
        );
    }
    for composite in &mut base.composites {
        // The window includes its end, which a timer of just that length would race with.
        composite.within = composite.within.map(|within| within + Duration::from_nanos(1));
        composite.expiry = composite.within.map(|within| decide(Trigger::Expiry(within), Vec::new()));
    }
    base
}

/// A belief that `when` needs to have one value, with that value. A var is the best, since rules change those.
fn key_of(when: &Expr, outline: &Outline) -> Option<(BeliefId, Value)> {
    let keys = when.conjuncts().iter().filter_map(|conjunct| {
        let (place, value) = match conjunct {
            Expr::Read(place) => (place, Value::Bool(true)),
            Expr::Apply(Operator::Compare(Comparison::Equal), sides)
                if let [Expr::Read(place), Expr::Constant(value)] = &sides[..] =>
            {
                (place, value.clone())
            }
            _ => return None,
        };
        let Place::Belief(var) = *place else { return None };
        Some((var, outline[var].ty.admit(value).ok()?))
    });
    keys.min_by_key(|(belief, _)| outline[*belief].kind != BeliefKind::Var)
}

fn composite(name: &Word, complex: &Complex, scope: Scope, mistakes: &mut Mistakes) -> Option<Composite> {
    let (kinds, constants) = (&scope.globals.kinds, &scope.globals.constants);
    let kind = kinds.heard_by(scope.name, &name.text)?;
    let parts: Vec<_> =
        complex.parts.iter().map(|part| kinds.heard_by(scope.name, &part.text)).collect::<Option<_>>()?;
    let when = complex
        .when
        .as_ref()
        .map(|when| when.checked(Some(&Sort::Bool), &Scope { on: Some(Some(kind)), ..scope }, mistakes));
    let within = unless_mistaken(complex.within.as_ref().map(|within| constants.duration(within, mistakes)))?;
    let keep = complex.keep.as_ref().map_or(Some(KEPT), |keep| constants.count(keep, 1, 4096, mistakes))?;
    let tries = u64::from(keep).saturating_pow(parts.len().saturating_sub(1) as u32);
    if complex.composition != Composition::Any && when.is_some() && tries > MOST_COMBINATIONS {
        mistakes.add(
            name.site,
            format!("{name} could have too many ways to match"),
            "lower its `keep`, or split it into nested events",
        );
    }
    let fields = parts.iter().flat_map(|&part| {
        (0..kinds.fields(part).entries.len()).map(move |field| Expr::Read(Place::Field(part, field)))
    });
    Some(Composite {
        feed: Action { verb: Verb::Raise(kind), operands: fields.collect() },
        when: unless_mistaken(when)?,
        within: within.filter(|_| complex.composition != Composition::Any),
        composition: complex.composition,
        keep: keep as usize,
        expiry: None,
        kind,
        parts,
    })
}

/// The states that its tables may start in, as far as `chosen` allows.
pub fn starts(agent: &Agent, scope: Scope, chosen: Option<&str>, mistakes: &mut Mistakes) -> Vec<Start> {
    let (mut names, mut starts) = (Namespace::new("start"), Vec::new());
    for (name, tables) in &agent.starts {
        names.declare(name, (), mistakes);
        let table = |(name, rows): &(Word, crate::Rows)| {
            let (var, declared) = scope.beliefs.by_name.find(name, mistakes)?;
            let Type::Table(columns) = declared.ty.as_ref()? else {
                return mistakes.refuse(name.site, format!("{name} is not a table"), "a start gives rows to `tables`");
            };
            Some((BeliefId::from(var), rows::table(rows, columns, &scope.globals.files, mistakes)?))
        };
        starts.push(Start { name: name.text.as_str().into(), tables: tables.iter().filter_map(table).collect() });
    }
    starts.retain(|start| chosen.is_none_or(|chosen| start.name == chosen || !names.entries.contains_key(chosen)));
    starts
}

pub fn expectations(agent: &Agent, scope: Scope, mistakes: &mut Mistakes) -> Vec<Expectation> {
    let expectation = |declared: &crate::declare::rules::Expectation| {
        let on = declared.on.as_ref().map(|on| scope.globals.kinds.event(scope.name, on, mistakes));
        let [when, then] = [declared.when.as_ref(), Some(&declared.then)]
            .map(|it| it.map(|it| it.checked(Some(&Sort::Bool), &Scope { on, ..scope }, mistakes)));
        let (name, text) = (declared.name.text.as_str().into(), declared.then.shown());
        Some(Expectation { name, on: unless_mistaken(on)?, when: unless_mistaken(when)?, then: then??, text })
    };
    agent.expectations.iter().filter_map(expectation).collect()
}
