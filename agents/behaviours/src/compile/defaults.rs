//! Compiles an agent's transitions into defaults.

use std::collections::BTreeSet;

use defeater_capture::{BeliefId, BeliefKind, DefaultInfo, KindId, Role, StateId, Trigger};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::actions::Actions;
use super::kinds::{BOUNCE, FAILURE_NOTICE};
use super::messaging::Reach;
use super::operand::Operand;
use super::scope::Scope;
use super::tree::Part;
use super::{Namespace, unless_mistaken};
use crate::declare::{Deed, Formula, Transition};
use crate::diagnostic::{Mistakes, Word};
use crate::expr::sort::Sort;
use crate::expr::{Expr, Operator, Place, as_conjunct};
use crate::{DefaultCode, Verb};

/// The name of the default that enters the initial state.
const START: &str = "start";

pub struct Compiled {
    pub info: DefaultInfo,
    pub code: DefaultCode,
    /// The decisions that weigh it. Those of a rule are made with its base.
    pub triggers: Vec<(StateId, Trigger)>,
}

/// Every default of the agent, `start` first. `None` if any has a mistake.
pub fn compile(scope: Scope, reach: &mut Reach, mistakes: &mut Mistakes) -> Option<Vec<Compiled>> {
    let parts = &scope.tree.parts;
    let first = parts.iter().position(|part| part.parent.is_none() && !part.dormant)?;
    let start =
        Transition { to: Some(parts[first].fsm.initial.clone()), ..Transition::at(parts[first].fsm.initial.site) };
    let mut defaults = vec![default(Scope { part: first, ..scope }, &start, START.into(), reach, mistakes)];
    for (at, part) in parts.iter().enumerate() {
        for (transition, name) in part.fsm.transitions.iter().zip(names(part, mistakes)) {
            if transition.from.is_empty() {
                mistakes.add(transition.site, "this transition has no `from`", "name the state in which it applies");
            }
            let on = transition.on.as_ref().map(|on| heard_kind(Scope { part: at, ..scope }, on, mistakes));
            defaults.push(default(
                Scope { part: at, on, ..scope },
                transition,
                format!("{}{name}", part.path),
                reach,
                mistakes,
            ));
        }
    }
    let mut defaults: Vec<Compiled> = defaults.into_iter().collect::<Option<_>>()?;
    defaults[0].info.trigger = Trigger::Start;
    let mut effects = IndexSet::new();
    defaults
        .iter_mut()
        .for_each(|Compiled { info, code, .. }| code.effect = effects.insert_full((info.to, code.actions.clone())).0);
    Some(defaults)
}

fn heard_kind(scope: Scope, on: &Word, mistakes: &mut Mistakes) -> Option<KindId> {
    let kinds = &scope.globals.kinds;
    let is_rule = scope.tree.parts[scope.part].fsm.is_rules;
    match (kinds.heard_by(scope.name, &on.text), on.text.strip_prefix(BOUNCE)) {
        (Some(kind), _) if is_rule || !kinds.is_own(kind) => return Some(kind),
        (Some(_), _) => mistakes.add(
            on.site,
            format!("only rules hear the event {on}"),
            "have a rule set a var or `send` a message to `self`",
        ),
        (None, None) if is_rule && on.text != FAILURE_NOTICE => _ = kinds.event(scope.name, on, mistakes),
        (None, Some(sent)) => {
            _ = kinds
                .by_name
                .find(&Word { text: sent.into(), site: on.site.within(&(BOUNCE.len()..on.text.len())) }, mistakes)
        }
        (None, None) if on.text == FAILURE_NOTICE => {
            mistakes.add(
                on.site,
                "no agent has a `supervisor` to tell that it failed",
                "for a failure inside this state, write `upon = \"failed\"`",
            );
        }
        (None, None) => _ = kinds.by_name.find(on, mistakes),
    }
    None
}

/// The name of each transition. One that has none is named after its ends.
fn names(part: &Part, mistakes: &mut Mistakes) -> Vec<String> {
    let mut taken = Namespace::new("transition");
    for name in part.fsm.transitions.iter().filter_map(|transition| transition.name.as_ref()) {
        if name.text == START && part.path.is_empty() {
            mistakes.add(
                name.site,
                "`start` is the default that enters the initial state",
                "choose another name, such as `begin`",
            );
        }
        taken.declare(name, (), mistakes);
    }
    let mut counts = FxHashMap::<String, usize>::default();
    let mut invent = |transition: &Transition| {
        let from = transition.from.first().map_or("", |from| &from.text);
        let stem = match (&transition.to, &transition.on) {
            (Some(to), _) => format!("{from}_to_{}", to.text),
            (None, on) if part.fsm.is_rules => on.as_ref().map_or("rule".into(), |on| format!("on_{}", on.text)),
            (None, Some(on)) => format!("{from}_on_{}", on.text),
            (None, None) => format!("in_{from}"),
        };
        let count = counts.entry(stem.clone()).or_default();
        loop {
            *count += 1;
            let name = if *count == 1 { stem.clone() } else { format!("{stem}_{count}") };
            if taken.entries.insert(name.clone(), ()).is_none() {
                return name;
            }
        }
    };
    part.fsm
        .transitions
        .iter()
        .map(|transition| transition.name.as_ref().map_or_else(|| invent(transition), |name| name.text.clone()))
        .collect()
}

fn default(
    scope: Scope,
    transition: &Transition,
    name: String,
    reach: &mut Reach,
    mistakes: &mut Mistakes,
) -> Option<Compiled> {
    let part = &scope.tree.parts[scope.part];
    let [matching, when, assume] = [&transition.matching, &transition.when, &transition.assume]
        .map(|guard| guard.as_ref().map(|guard| guard.checked(Some(&Sort::Bool), &scope, mistakes)));
    let opens = !transition.from.is_empty() && check_serving(part, transition, mistakes);
    let mut actions = Actions { scope, reach, mistakes, done: Vec::new() };
    actions.keep_opening(opens);
    let sound: Vec<_> = transition.deeds.iter().map(|deed| actions.add(deed, transition.site)).collect();
    let actions = actions.done;

    let from: IndexSet<_> = transition.from.iter().map(|from| part.state(from)).collect::<Option<_>>()?;
    let triggers = triggers(scope, transition, &from, mistakes)?;
    let (matching, when, assume) = (unless_mistaken(matching)?, unless_mistaken(when)?, unless_mistaken(assume)?);
    let kind_of = |belief: &BeliefId| scope.beliefs.by_name.entries[belief.index()].kind;
    if let (Some(matching), Some(written)) = (&matching, &transition.matching) {
        if transition.on.is_none() {
            mistakes.add(written.site, "there is no message to match", "add `on`, or write `when`");
        } else if matching.beliefs().any(|belief| kind_of(&belief).is_told()) {
            mistakes.add(
                written.site,
                "`match` cannot read facts or inputs, which are told only at a decision",
                "move that part to `when`",
            );
        }
    }
    let is_fact = |belief: &BeliefId| kind_of(belief) == BeliefKind::Fact;
    let written: Vec<_> = transition.matching.iter().chain(&transition.when).map(Formula::shown).collect();
    let info = DefaultInfo {
        name: name.into(),
        to: unless_mistaken(transition.to.as_ref().map(|to| part.state(to)))?,
        trigger: triggers.first().map_or(Trigger::Entry, |(_, trigger)| *trigger),
        from: from.into_iter().collect(),
        when: if let [one, other] = &written[..] {
            Some(format!("{} and {}", as_conjunct(one), as_conjunct(other)))
        } else {
            written.into_iter().next()
        },
        assume: transition.assume.as_ref().map(Formula::shown),
        assumed_facts: assume
            .iter()
            .flat_map(Expr::beliefs)
            .filter(is_fact)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
        priority: transition.priority,
        choice: transition.choice,
        actions: transition.deeds.iter().map(Deed::shown).collect(),
    };
    let assumed: BTreeSet<Place> = assume.iter().flat_map(Expr::reads).collect();
    let code = DefaultCode {
        when: matching
            .iter()
            .cloned()
            .chain(when)
            .reduce(|matching, when| Expr::Apply(Operator::All, [matching, when].into())),
        frozen: assumed
            .into_iter()
            .filter(|place| !matches!(place, Place::Belief(belief) if is_fact(belief)))
            .collect(),
        directs: actions.iter().any(|action| matches!(action.verb, Verb::Begin(_) | Verb::Retire(_))),
        effect: 0,
        is_plumbing: transition.is_plumbing,
        site: transition.site,
        matching,
        assume,
        actions,
    };
    sound.into_iter().collect::<Option<()>>().map(|()| Compiled {
        info,
        code,
        triggers: if part.fsm.is_rules { Vec::new() } else { triggers },
    })
}

/// Whether a transition opens a conversation to serve. Reports one that cannot stand in such a machine.
fn check_serving(part: &Part, transition: &Transition, mistakes: &mut Mistakes) -> bool {
    let is_initial = |state: &&Word| part.fsm.serves.is_some() && state.text == part.fsm.initial.text;
    if let Some(to) = transition.to.as_ref().filter(is_initial) {
        mistakes.add(
            to.site,
            format!("{to} only opens conversations"),
            "to end one, go to a final state; to answer at once, leave `to` out",
        );
    }
    let opening = transition.from.iter().find(is_initial);
    if let Some(from) = opening.filter(|_| transition.on.is_none()) {
        mistakes.add(from.site, format!("only a message can open a conversation from {from}"), "add `on`");
    }
    opening.is_some()
}

fn triggers(
    scope: Scope,
    transition: &Transition,
    from: &IndexSet<StateId>,
    mistakes: &mut Mistakes,
) -> Option<Vec<(StateId, Trigger)>> {
    let after = transition.after.as_ref().map(|after| scope.globals.constants.duration(after, mistakes));
    match (&transition.on, &transition.upon, after) {
        (Some(on), _, Some(_)) => mistakes.add(
            on.site,
            "a transition has `on` or `after`, not both",
            "for a time-out, add a second transition with `after`",
        ),
        (Some(_), Some(upon), _) | (_, Some(upon), Some(_)) => {
            mistakes.add(upon.site, "a transition has one trigger", "keep one of `on`, `after` and `upon`")
        }
        _ => {}
    }
    let mut triggers = Vec::new();
    for &state in from {
        let is_composite = !scope.tree.branching(state).branches.is_empty();
        let found = match (scope.on, after, &transition.upon) {
            (Some(kind), ..) => vec![Trigger::Message(kind?)],
            (_, Some(after), _) => vec![Trigger::Timer(after?)],
            (_, _, Some(upon)) => triggers_upon(scope, state, upon, mistakes)?,
            _ => vec![if is_composite { Trigger::Done(None) } else { Trigger::Entry }],
        };
        triggers.extend(found.into_iter().map(|trigger| (state, trigger)));
    }
    Some(triggers)
}

/// A final state is named as it is inside `state`. In a parallel group, so is a branch, which stands for all of its own.
fn triggers_upon(scope: Scope, state: StateId, upon: &Word, mistakes: &mut Mistakes) -> Option<Vec<Trigger>> {
    let (tree, outer) = (scope.tree, scope.tree.info(state).name.len() + 1);
    let branches = tree.branching(state).branches.iter().map(|&branch| &tree.parts[branch]);
    let finals = branches
        .flat_map(|part| part.ids.iter().filter(|&&id| tree.info(id).role == Role::Final).map(move |&id| (part, id)));
    let named: Vec<(&str, StateId)> = finals
        .flat_map(|(part, id)| {
            [tree.info(id).name.get(outer..), part.path.get(outer..).and_then(|branch| branch.strip_suffix('.'))]
                .into_iter()
                .flatten()
                .map(move |name| (name, id))
        })
        .collect();
    let mut triggers: Vec<_> =
        named.iter().filter(|(name, _)| *name == upon.text).map(|(_, id)| Trigger::Done(Some(*id))).collect();
    match upon.text.as_str() {
        "failed" => triggers.insert(0, Trigger::Failure),
        "change" => triggers.insert(0, Trigger::Change),
        "done" if triggers.is_empty() && !tree.branching(state).branches.is_empty() => {
            triggers.push(Trigger::Done(None))
        }
        _ => {}
    }
    if triggers.is_empty() {
        let known: IndexSet<_> = named.iter().map(|(name, _)| *name).chain(["failed", "change"]).collect();
        let name = &tree.info(state).name;
        let why = if tree.branching(state).branches.is_empty() { ", which has nothing inside," } else { "" };
        mistakes.unknown(&format!("way for `{name}`{why} to end:"), upon, known);
    }
    Some(triggers).filter(|triggers| !triggers.is_empty())
}
