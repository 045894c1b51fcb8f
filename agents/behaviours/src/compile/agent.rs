//! Puts one agent's machine together from its tree, its beliefs and its defaults.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use defeater_capture::{BeliefId, DecisionId, DecisionInfo, Members, Outline, Role, StateId, Text, Trigger, Value};
use indexmap::IndexMap;

use super::beliefs::{Beliefs, CONVERSATION, PEER};
use super::defaults::{self, Compiled};
use super::kinds::{BOUNCE, FAILURE_NOTICE, listed_names};
use super::messaging::Reach;
use super::scope::Scope;
use super::tree::{Part, Tree};
use super::{Globals, rules, truth};
use crate::declare::Agent;
use crate::diagnostic::Mistakes;
use crate::expr::{Expr, Operator};
use crate::machine::{DecisionCode, DefaultCode, Hearing, Machine, Node, Region, RuleBase, Serving, Start};

/// Each step looks through the conversations that are open.
const MOST_SERVED: u32 = 16_384;

pub struct CompiledAgent {
    pub tree: Tree,
    pub beliefs: Beliefs,
    pub reach: Reach,
    /// It is meaningful only if there were no mistakes.
    pub machine: Option<Machine>,
}

pub fn compile(agent: &Agent, tree: Tree, globals: &Globals, mistakes: &mut Mistakes) -> CompiledAgent {
    let (beliefs, mut reach) = (Beliefs::new(agent, &tree, globals, mistakes), Reach::default());
    if agent.behaviours.iter().all(|root| root.dormant) && mistakes.is_empty() {
        let problem =
            if agent.behaviours.is_empty() { "no behaviour" } else { "no behaviour that runs from the start" };
        mistakes.add(
            agent.name.site,
            format!("the agent {} has {problem}", agent.name),
            "give it an `fsm`, a `sequence` or `rules`",
        );
    }
    let me = globals.constants.groups.entries.get(&agent.name.text).map_or(Members::default(), |group| group.members);
    let scope = Scope { globals, tree: &tree, beliefs: &beliefs, name: &agent.name.text, me, part: 0, on: None };
    let machine = assemble(agent, scope, &mut reach, mistakes);
    CompiledAgent { tree, beliefs, reach, machine }
}

fn assemble(agent: &Agent, scope: Scope, reach: &mut Reach, mistakes: &mut Mistakes) -> Option<Machine> {
    let Scope { globals, tree, beliefs, .. } = scope;
    let regions: Vec<_> = (0..tree.parts.len()).map(|part| region(Scope { part, ..scope }, mistakes)).collect();
    let mut nodes: Vec<_> = (0..tree.states.entries.len()).map(|state| node(scope, state.into(), mistakes)).collect();
    let restarts =
        agent.restarts.as_ref().map_or(Some(0), |restarts| globals.constants.count(restarts, 0, u32::MAX, mistakes));
    let compiled = defaults::compile(scope, reach, mistakes)?;

    let decisions = decisions(&compiled, tree);
    let (infos, defaults): (Vec<_>, Vec<_>) = compiled.into_iter().map(|default| (default.info, default.code)).unzip();
    let mut outline = Outline {
        name: agent.name.text.as_str().into(),
        members: scope.me,
        is_family: agent.copies.is_some(),
        dormant: agent.dormant,
        beliefs: beliefs.infos(),
        states: tree.states.entries.values().map(|(info, _)| info.clone()).collect(),
        defaults: infos,
        decisions,
    };
    let bases = rules::bases(agent, scope, &mut outline, &defaults, mistakes);
    bases.iter().enumerate().for_each(|(at, base)| nodes[base.state.index()].rules = Some(at));
    for (at, decision) in outline.decisions.iter().enumerate() {
        attach(&mut nodes[decision.state.index()], at.into(), decision.trigger);
    }
    for node in &mut nodes {
        node.timers.sort_by_key(|(_, after)| *after);
        node.messages.sort_unstable();
    }
    let condition = agent.truth.as_ref().and_then(|written| truth::condition(written, &scope, &outline, mistakes));
    let of_events = || bases.iter().flat_map(|base| &base.composites).flat_map(|composite| &composite.when);
    let parts = || {
        defaults.iter().flat_map(DefaultCode::expressions).chain(of_events()).chain(&condition).flat_map(Expr::parts)
    };
    let starts = rules::starts(agent, scope, globals.start.as_deref(), mistakes);
    let has_closures = parts().any(|part| matches!(part, Expr::Apply(Operator::Call(_), _)));
    let words = words(scope, parts(), &starts);
    let truth = agent.truth.as_ref().zip(condition);
    Some(Machine {
        truth: truth
            .and_then(|(written, condition)| truth::with_examples(written, condition, &outline, &words, mistakes)),
        sends: reach.sends.clone(),
        kinds: globals.kinds.infos.clone(),
        acquaintances: Default::default(),
        population: Default::default(),
        restarts: restarts?,
        escalates: None,
        regions: regions.into_iter().collect::<Option<_>>()?,
        decisions: outline
            .decisions
            .iter()
            .map(|decision| {
                decision_code(&outline, decision, &defaults, nodes[decision.state.index()].rules.map(|at| &bases[at]))
            })
            .collect(),
        expectations: rules::expectations(agent, scope, mistakes),
        starts,
        initial_beliefs: beliefs
            .by_name
            .entries
            .values()
            .take(beliefs.shared)
            .map(|belief| belief.first.clone())
            .collect(),
        hearing: hearing(scope, &nodes),
        contacts: Vec::new(),
        partners: Vec::new(),
        words,
        has_closures,
        watches: !bases.is_empty() || nodes.iter().any(|node| node.change.is_some()),
        bases,
        live: OnceLock::new(),
        outline,
        defaults,
        nodes,
    })
}

fn region(scope: Scope, mistakes: &mut Mistakes) -> Option<Region> {
    let (part @ Part { fsm, path, .. }, beliefs) = (&scope.tree.parts[scope.part], scope.beliefs);
    if let Some(serves) = &fsm.serves {
        let initial = part.state(&fsm.initial)?;
        if part.parent.is_some() {
            mistakes.add(
                fsm.initial.site,
                "a behaviour that serves conversations cannot be inside a state",
                "make it one of the agent's own `behaviours`, and `start` and `retire` it",
            );
        } else if fsm.converses || !scope.tree.branching(initial).branches.is_empty() {
            mistakes.add(
                serves.site,
                "a behaviour that serves conversations waits for them in a plain state",
                "remove `conversation`, and what is inside the initial state",
            );
        }
    }
    let serving = scope.serving().map(|root| {
        let at_once = scope.globals.constants.count(root.fsm.serves.as_ref()?, 1, MOST_SERVED, mistakes)? as usize;
        Some(Serving {
            at_once,
            conversation: beliefs.id(&root.path, CONVERSATION)?,
            peer: beliefs.id(&root.path, PEER)?,
            apology: root.fsm.apology.as_ref().and_then(|kind| scope.globals.kinds.id(&kind.text)),
        })
    });
    let own = beliefs.of_parts[scope.part].clone();
    Some(Region {
        parent: part.parent.map(|(state, _)| state),
        initial: part.state(&fsm.initial)?,
        states: part.states.clone(),
        dormant: part.dormant,
        is_sequence: fsm.is_sequence,
        vars: own.map(|var| (var.into(), beliefs.by_name.entries[var].first.clone())).collect(),
        conversation: beliefs.id(path, CONVERSATION).filter(|_| fsm.converses),
        has_task: part.has_task,
        farewell: fsm
            .farewell
            .as_ref()
            .and_then(|(kind, peer)| Some((scope.globals.kinds.id(&kind.text)?, beliefs.id(path, peer)?))),
        serving: super::unless_mistaken(serving)?,
    })
}

fn node(scope: Scope, state: StateId, mistakes: &mut Mistakes) -> Node {
    let branching = scope.tree.branching(state);
    let (part, branches) = (&scope.tree.parts[branching.part], branching.branches.len() as u32);
    let needed =
        branching.wait.as_ref().and_then(|wait| scope.globals.constants.count(wait, 1, branches.max(1), mistakes));
    Node {
        region: branching.part,
        inside: branching.inside.clone(),
        branches: branching.branches.clone(),
        needed: needed.unwrap_or(branches),
        conversation: std::iter::successors(Some(part), |part| Some(&scope.tree.parts[part.parent?.1]))
            .find_map(|part| scope.beliefs.id(&part.path, CONVERSATION)),
        opens: part.fsm.serves.is_some() && part.state(&part.fsm.initial) == Some(state),
        ..Node::default()
    }
}

/// Groups the defaults by state and trigger. A final state decides nothing once it has been reached in full.
fn decisions(defaults: &[Compiled], tree: &Tree) -> Vec<DecisionInfo> {
    let first = defaults[0].info.to.expect("`start` enters a state");
    let mut groups: IndexMap<_, Vec<_>> = [Trigger::Start, Trigger::News, Trigger::Stop, Trigger::Stale]
        .map(|trigger| ((first, trigger), Vec::new()))
        .into();
    groups[0].push(0.into());
    let is_made = |&&(state, trigger): &&(StateId, Trigger)| {
        tree.info(state).role != Role::Final
            || !(tree.branching(state).branches.is_empty() || matches!(trigger, Trigger::Done(_)))
    };
    for (default, compiled) in defaults.iter().enumerate() {
        compiled.triggers.iter().filter(is_made).for_each(|&key| groups.entry(key).or_default().push(default.into()));
    }
    let decision = |((state, trigger), mut weighed): (_, Vec<defeater_capture::DefaultId>)| {
        weighed.sort_by_key(|default| std::cmp::Reverse(defaults[default.index()].info.priority));
        DecisionInfo { state, trigger, defaults: weighed }
    };
    groups.into_iter().map(decision).collect()
}

fn attach(node: &mut Node, decision: DecisionId, trigger: Trigger) {
    match trigger {
        Trigger::Start | Trigger::News | Trigger::Stop | Trigger::Stale | Trigger::Cycle | Trigger::Expiry(_) => {}
        Trigger::Entry => node.entry = Some(decision),
        Trigger::Change => node.change = Some(decision),
        Trigger::Failure => node.failure = Some(decision),
        Trigger::Done(last) => node.done.push((last, decision)),
        Trigger::Message(kind) => node.messages.push((kind, decision)),
        Trigger::Timer(after) => node.timers.push((decision, after)),
    }
}

fn decision_code(
    outline: &Outline,
    decision: &DecisionInfo,
    defaults: &[DefaultCode],
    base: Option<&RuleBase>,
) -> DecisionCode {
    let weighed = || decision.defaults.iter().map(|default| &defaults[default.index()]);
    let distinct = |beliefs: &mut dyn Iterator<Item = BeliefId>| Vec::from_iter(beliefs.collect::<BTreeSet<_>>());
    let is_told = |belief: &BeliefId| outline[*belief].kind.is_told();
    let matches: Option<Box<[Expr]>> =
        weighed().map(|default| default.matching.clone()).collect::<Option<_>>().filter(|_| base.is_none());
    // The decision that opens a cycle reads all that the cycle may come to need.
    let read: Vec<&Expr> = match (base, decision.trigger) {
        (Some(base), opener @ (Trigger::Entry | Trigger::Message(_))) if base.reads_told => {
            let (ranks, composites) =
                base.reach(defaults, if let Trigger::Message(kind) = opener { Some(kind) } else { None });
            let of_rules =
                ranks.into_iter().flat_map(|rank| defaults[base.rules[rank as usize].default.index()].expressions());
            of_rules.chain(composites.into_iter().flat_map(|at| &base.composites[at].when)).collect()
        }
        (Some(_), _) => Vec::new(),
        (None, _) => weighed().flat_map(DefaultCode::expressions).collect(),
    };
    DecisionCode {
        told: distinct(&mut read.into_iter().flat_map(Expr::beliefs).filter(is_told)),
        watched: distinct(&mut weighed().flat_map(DefaultCode::guards).flat_map(Expr::beliefs)),
        selects: matches.map(|matches| Expr::Apply(Operator::Any, matches)),
    }
}

fn hearing(scope: Scope, nodes: &[Node]) -> Hearing {
    let kinds = &scope.globals.kinds;
    let heard = |is_bound: bool| -> BTreeSet<_> {
        let nodes = nodes.iter().filter(|node| (node.conversation.is_some() && !node.opens) == is_bound);
        nodes.flat_map(|node| &node.messages).map(|(kind, _)| *kind).collect()
    };
    let (bound, unbound) = (heard(true), heard(false));
    let sent_as = |back: &defeater_capture::KindId| kinds.id(kinds.infos[back.index()].name.strip_prefix(BOUNCE)?);
    let conversations = scope.beliefs.by_name.names().enumerate().filter(|(_, name)| name.ends_with(CONVERSATION));
    Hearing {
        only_bound: bound.difference(&unbound).copied().collect(),
        bounces: bound.union(&unbound).filter_map(|back| Some((sent_as(back)?, *back))).collect(),
        failure_notice: kinds
            .id(FAILURE_NOTICE)
            .filter(|notice| unbound.contains(notice) && kinds.fields(*notice).entries.is_empty()),
        conversations: conversations.map(|(var, _)| var.into()).collect(),
    }
}

/// Text can only be compared for equality, so these stand for all of it.
fn words<'a>(scope: Scope<'a>, parts: impl Iterator<Item = &'a Expr>, starts: &'a [Start]) -> Vec<Text> {
    let beliefs = || scope.beliefs.by_name.entries.values();
    let constants = parts.filter_map(|part| if let Expr::Constant(value) = part { Some(value) } else { None });
    let firsts = beliefs()
        .map(|belief| &belief.first)
        .chain(starts.iter().flat_map(|start| &start.tables).map(|(_, rows)| rows));
    let cells = |value: &'a Value| {
        if let Value::Table(rows) = value { rows.iter().flat_map(|row| row.iter()).collect() } else { vec![value] }
    };
    let values = constants.chain(firsts.flat_map(cells));
    let texts = values.filter_map(|value| if let Value::Text(text) = value { Some(text) } else { None });
    let names = beliefs().filter_map(|belief| belief.ty.as_ref()).flat_map(listed_names);
    let known: BTreeSet<&Text> = texts.chain(names).chain(&scope.globals.kinds.listed_names).collect();
    let strangers = (1..).map(|count| Text::from(if count == 1 { "other".into() } else { format!("other{count}") }));
    known.iter().copied().cloned().chain(strangers.filter(|stranger| !known.contains(stranger)).take(1)).collect()
}
