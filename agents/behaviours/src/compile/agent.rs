//! Compiles one agent: its beliefs, its states, and its transitions grouped into decisions.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use defeater_capture::{
    BeliefInfo, BeliefKind, DecisionId, DecisionInfo, Outline, Role, StateId, Text, Trigger, Type, Value,
};
use indexmap::IndexMap;

use super::constants::check_spelling;
use super::states::{self, Uses};
use super::{Globals, Table, defaults};
use crate::declare::{Agent, Belief};
use crate::diagnostic::Mistakes;
use crate::expr::Expr;
use crate::expr::check::Sort;
use crate::machine::{DefaultCode, Machine, Triggers};

/// The names that belong to one agent.
pub struct Locals {
    /// Each belief's kind, and its type unless that was mistaken.
    pub beliefs: Table<(BeliefKind, Option<Type>)>,
    pub states: Table<Uses>,
}

/// The machine is meaningful only if there were no mistakes.
pub fn compile(agent: &Agent, globals: &Globals, mistakes: &mut Mistakes) -> (Locals, Option<Machine>) {
    let mut locals = Locals { beliefs: Table::new("belief"), states: Table::new("state") };
    let mut initial_beliefs = Vec::new();
    for belief in &agent.beliefs {
        check_spelling(&belief.name, mistakes);
        if globals.params.0.entries.contains_key(&belief.name.text) {
            mistakes.add(
                belief.name.site,
                format!("{} is both a belief and a param", belief.name),
                "rename one of them",
            );
        }
        let (ty, initial) = type_and_first_value(belief, globals, mistakes).unzip();
        if locals.beliefs.declare(&belief.name, (belief.kind, ty), mistakes) {
            initial_beliefs.push(initial.unwrap_or_default());
        }
    }
    let Some(fsm) = &agent.behaviour else {
        if mistakes.is_empty() {
            mistakes.add(
                agent.name.site,
                format!("the agent {} has no behaviour", agent.name),
                "give it an `fsm` or a `sequence`",
            );
        }
        return (locals, None);
    };
    locals.states = states::collect(fsm, mistakes);
    let Some((infos, defaults)) = defaults::compile(fsm, globals, &locals, mistakes) else { return (locals, None) };

    let belief = |(name, (kind, ty)): (&String, &(BeliefKind, Option<Type>))| BeliefInfo {
        name: name.into(),
        kind: *kind,
        ty: ty.clone().unwrap_or(Type::Bool),
    };
    let beliefs = locals.beliefs.entries.iter().map(belief).collect();
    let mut outline =
        Outline { beliefs, states: states::infos(&locals.states), defaults: infos, decisions: Vec::new() };
    outline.decisions = decisions(&outline);
    let machine = Machine {
        kinds: globals.kinds.clone(),
        is_sequence: fsm.is_sequence,
        triggers: triggers(&outline),
        reads: outline.decisions.iter().map(|decision| told_beliefs(&outline, decision, &defaults)).collect(),
        words: words(&outline, &defaults, &initial_beliefs, globals),
        live: OnceLock::new(),
        outline,
        defaults,
        initial_beliefs,
    };
    (locals, Some(machine))
}

fn type_and_first_value(belief: &Belief, globals: &Globals, mistakes: &mut Mistakes) -> Option<(Type, Value)> {
    let declared = match &belief.domain {
        Some(domain) => Some(globals.params.ty(domain, belief.name.site, mistakes)?),
        None => None,
    };
    let Some(initial) = &belief.initial else { return Some((declared?, Value::Unknown)) };
    let value = globals.params.value(initial, declared.as_ref().map(Sort::of).as_ref(), mistakes)?;
    let ty = declared.or_else(|| Type::of(&value))?;
    match ty.admit(value) {
        Ok(value) => Some((ty, value)),
        Err(value) => {
            mistakes.add(initial.site, format!("{} cannot start at {value}", belief.name), format!("it is {ty}"));
            Some((ty, Value::Unknown))
        }
    }
}

/// Groups the defaults by state and trigger. A final state ends the agent, so it decides nothing.
fn decisions(outline: &Outline) -> Vec<DecisionInfo> {
    let mut groups = IndexMap::<(StateId, Trigger), Vec<_>>::new();
    for (default, info) in outline.defaults.iter().enumerate() {
        let states = if info.trigger == Trigger::Start { info.to.as_slice() } else { &info.from };
        for &state in
            states.iter().filter(|&&state| info.trigger == Trigger::Start || outline[state].role != Role::Final)
        {
            groups.entry((state, info.trigger)).or_default().push(default.into());
        }
    }
    let mut decisions: Vec<_> =
        groups.into_iter().map(|((state, trigger), defaults)| DecisionInfo { state, trigger, defaults }).collect();
    for decision in &mut decisions {
        decision.defaults.sort_by_key(|&default| std::cmp::Reverse(outline[default].priority));
    }
    decisions
}

fn triggers(outline: &Outline) -> Vec<Triggers> {
    let mut states = vec![Triggers::default(); outline.states.len()];
    for (at, decision) in outline.decisions.iter().enumerate() {
        let (triggers, id) = (&mut states[decision.state.index()], DecisionId::from(at));
        match decision.trigger {
            Trigger::Start => {}
            Trigger::Entry => triggers.entry = Some(id),
            Trigger::Message(_) => triggers.messages.push(id),
            Trigger::Timer(after) => triggers.timers.push((id, after)),
        }
    }
    states.iter_mut().for_each(|triggers| triggers.timers.sort_by_key(|(_, after)| *after));
    states
}

fn told_beliefs(
    outline: &Outline,
    decision: &DecisionInfo,
    defaults: &[DefaultCode],
) -> Vec<defeater_capture::BeliefId> {
    let read =
        decision.defaults.iter().flat_map(|default| defaults[default.index()].expressions()).flat_map(Expr::beliefs);
    read.filter(|&belief| outline[belief].kind != BeliefKind::Var).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Text can only be compared for equality, so these stand for all of it.
fn words(outline: &Outline, defaults: &[DefaultCode], initial_beliefs: &[Value], globals: &Globals) -> Vec<Text> {
    let parts = defaults.iter().flat_map(DefaultCode::expressions).flat_map(Expr::parts);
    let constants = parts.filter_map(|part| if let Expr::Constant(value) = part { Some(value) } else { None });
    let texts = constants
        .chain(initial_beliefs)
        .filter_map(|value| if let Value::Text(text) = value { Some(text) } else { None });
    let fields = globals.kinds.iter().flat_map(|kind| &kind.fields).map(|field| &field.ty);
    let types = outline.beliefs.iter().map(|belief| &belief.ty).chain(fields);
    let names = types.flat_map(|ty| if let Type::Names(names) = ty { names.as_slice() } else { &[] });
    let known: BTreeSet<&Text> = texts.chain(names).collect();
    let strangers = (1..).map(|count| Text::from(if count == 1 { "other".into() } else { format!("other{count}") }));
    known.iter().copied().cloned().chain(strangers.filter(|stranger| !known.contains(stranger)).take(1)).collect()
}
