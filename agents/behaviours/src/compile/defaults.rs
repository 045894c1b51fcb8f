//! Compiles an agent's transitions into defaults.

use std::collections::BTreeSet;

use defeater_capture::{BeliefId, BeliefKind, DefaultInfo, KindId, StateId, Trigger, Type};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::agent::Locals;
use super::{Globals, Table};
use crate::declare::{Deed, Formula, Fsm, Transition};
use crate::diagnostic::{Mistakes, Word, nearest};
use crate::expr::check::{Checker, Names, Sort, Typed};
use crate::expr::parse::{self, Statement, Syntax};
use crate::expr::{Expr, Place};
use crate::machine::{Action, DefaultCode};

/// The name of the default that enters the initial state.
const START: &str = "start";

pub fn compile(
    fsm: &Fsm,
    globals: &Globals,
    locals: &Locals,
    mistakes: &mut Mistakes,
) -> Option<(Vec<DefaultInfo>, Vec<DefaultCode>)> {
    let start = Transition { to: Some(fsm.initial.clone()), ..Transition::at(fsm.initial.site) };
    let transitions = std::iter::once((&start, START.into())).chain(fsm.transitions.iter().zip(names(fsm, mistakes)));
    let mut effects = IndexSet::new();
    let compile = |(transition, name): (&Transition, String)| {
        let on =
            transition.on.as_ref().map(|on| globals.messages.find(on, mistakes).map(|(kind, _)| KindId::from(kind)));
        let (mut info, mut code) = Inside { globals, locals, on }.default(transition, &name, mistakes)?;
        if std::ptr::eq(transition, &start) {
            info.trigger = Trigger::Start;
        } else if transition.from.is_empty() {
            mistakes.add(transition.site, "this transition has no `from`", "name the state in which it applies");
        }
        code.effect = effects.insert_full((info.to, code.actions.clone())).0;
        Some((info, code))
    };
    // Collecting twice keeps the first mistake from hiding those after it.
    transitions.map(compile).collect::<Vec<_>>().into_iter().collect()
}

/// The name of each transition. One that has none is named after its ends.
fn names(fsm: &Fsm, mistakes: &mut Mistakes) -> Vec<String> {
    let mut taken = Table::new("transition");
    for name in fsm.transitions.iter().filter_map(|transition| transition.name.as_ref()) {
        if name.text == START {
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
    fsm.transitions
        .iter()
        .map(|transition| transition.name.as_ref().map_or_else(|| invent(transition), |name| name.text.clone()))
        .collect()
}

/// The names in force inside one transition.
struct Inside<'a> {
    globals: &'a Globals,
    locals: &'a Locals,
    /// Whether it waits for a message and, unless that was mistaken, of what kind.
    on: Option<Option<KindId>>,
}

impl Inside<'_> {
    fn default(
        &self,
        transition: &Transition,
        name: &str,
        mistakes: &mut Mistakes,
    ) -> Option<(DefaultInfo, DefaultCode)> {
        let after = transition.after.as_ref().map(|after| self.globals.params.duration(after, mistakes));
        if let (Some(on), Some(_)) = (&transition.on, after) {
            mistakes.add(
                on.site,
                "a transition has `on` or `after`, not both",
                "for a time-out, add a second transition with `after`",
            );
        }
        let [when, assume] =
            [&transition.when, &transition.assume].map(|guard| guard.as_ref().map(|guard| self.guard(guard, mistakes)));
        let actions: Vec<_> = transition.deeds.iter().map(|deed| self.action(deed, mistakes)).collect();

        let state = |name: &Word| self.locals.states.entries.get_index_of(&name.text).map(StateId::from);
        let from: IndexSet<_> = transition.from.iter().map(state).collect::<Option<_>>()?;
        let trigger = match (self.on, after) {
            (Some(kind), _) => Trigger::Message(kind?),
            (None, Some(after)) => Trigger::Timer(after?),
            (None, None) => Trigger::Entry,
        };
        let (when, assume) = (unless_mistaken(when)?, unless_mistaken(assume)?);
        let is_fact = |belief: &BeliefId| self.locals.beliefs.entries[belief.index()].0 == BeliefKind::Fact;
        let assumed: BTreeSet<Place> = assume.iter().flat_map(Expr::reads).collect();
        let info = DefaultInfo {
            name: name.into(),
            from: from.into_iter().collect(),
            to: unless_mistaken(transition.to.as_ref().map(state))?,
            trigger,
            when: transition.when.as_ref().map(Formula::shown),
            assume: transition.assume.as_ref().map(Formula::shown),
            assumed_facts: assume
                .iter()
                .flat_map(Expr::beliefs)
                .filter(is_fact)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            priority: transition.priority,
            actions: transition.deeds.iter().map(shown).collect(),
        };
        let frozen =
            assumed.into_iter().filter(|place| !matches!(place, Place::Belief(belief) if is_fact(belief))).collect();
        let actions = actions.into_iter().collect::<Option<_>>()?;
        Some((info, DefaultCode { when, assume, actions, effect: 0, frozen, site: transition.site }))
    }

    fn guard(&self, guard: &Formula, mistakes: &mut Mistakes) -> Option<Expr> {
        let syntax = guard.parse(mistakes)?;
        Checker { names: self, mistakes }.expect(&syntax, &Sort::Bool)
    }

    fn action(&self, deed: &Deed, mistakes: &mut Mistakes) -> Option<Action> {
        match deed {
            Deed::Written(text) => {
                self.statement(&parse::statement(text, mistakes)?, |syntax, _| Some(syntax.clone()), mistakes)
            }
            Deed::Built(statement) => self.statement(statement, Formula::parse, mistakes),
        }
    }

    fn statement<E>(
        &self,
        statement: &Statement<E>,
        parse: fn(&E, &mut Mistakes) -> Option<Syntax>,
        mistakes: &mut Mistakes,
    ) -> Option<Action> {
        let value = |written: &E, ty: Option<&Type>, mistakes: &mut Mistakes| {
            let syntax = parse(written, mistakes)?;
            let mut checker = Checker { names: self, mistakes };
            match ty {
                Some(ty) => checker.expect(&syntax, &Sort::of(ty)),
                None => checker.check(&syntax).map(|(expr, _)| expr),
            }
        };
        match statement {
            Statement::Run(closure) => value(closure, None, mistakes).map(Action::Run),
            Statement::Forget(fact) => {
                self.belief_of_kind(fact, BeliefKind::Fact, mistakes).map(|(fact, _)| Action::Forget(fact))
            }
            Statement::Assign(var, written) => {
                let var = self.belief_of_kind(var, BeliefKind::Var, mistakes);
                let expr = value(written, var.and_then(|(_, ty)| ty), mistakes);
                Some(Action::Assign(var?.0, expr?))
            }
            Statement::Send { kind: name, fields: given, to } => {
                let to = to.as_ref().map(|to| self.receiver(to, mistakes));
                if to.is_none() && self.on.is_none() {
                    mistakes.add(
                        name.site,
                        "there is no message to reply to",
                        "add `on` to the transition, or write `send … to agent`",
                    );
                }
                let (kind, fields) = self.globals.messages.find(name, mistakes)?;
                let (mut values, mut all_known) = (vec![None; fields.entries.len()], true);
                for (field, written) in given {
                    let found = fields.find(field, mistakes);
                    let expr = value(written, found.and_then(|(_, ty)| ty.as_ref()), mistakes);
                    all_known &= found.is_some();
                    if found.is_some_and(|(at, _)| values[at].replace(expr).is_some()) {
                        mistakes.add(field.site, format!("the field {field} is given twice"), "remove one");
                    }
                }
                for (missing, _) in fields.names().zip(&values).filter(|(_, value)| all_known && value.is_none()) {
                    mistakes.add(
                        name.site,
                        format!("{name} is sent without its field `{missing}`"),
                        format!("add `{missing} = …`; a send gives every field"),
                    );
                }
                Some(Action::Send(
                    kind.into(),
                    values.into_iter().map(Option::flatten).collect::<Option<_>>()?,
                    unless_mistaken(to)?,
                ))
            }
        }
    }

    fn receiver(&self, to: &Word, mistakes: &mut Mistakes) -> Option<defeater_capture::AgentId> {
        if ["sender", "self"].contains(&to.text.as_str()) && !self.globals.agents.entries.contains_key(&to.text) {
            mistakes.unsupported(to.site, to);
            return None;
        }
        self.globals.agents.find(to, mistakes).map(|(agent, ())| agent.into())
    }

    fn belief_of_kind(
        &self,
        name: &Word,
        wanted: BeliefKind,
        mistakes: &mut Mistakes,
    ) -> Option<(BeliefId, Option<&Type>)> {
        let (belief, (kind, ty)) = self.locals.beliefs.find(name, mistakes)?;
        match wanted {
            _ if *kind == wanted => return Some((belief.into(), ty.as_ref())),
            BeliefKind::Var => {
                mistakes.add(name.site, format!("{name} is set by the environment"), "an action can set only `vars`")
            }
            _ => mistakes.add(name.site, format!("{name} is not a fact"), "only `facts` can be forgotten"),
        }
        None
    }
}

impl Names for Inside<'_> {
    fn name(&self, name: &Word, mistakes: &mut Mistakes) -> Typed {
        let (beliefs, params) = (&self.locals.beliefs, &self.globals.params);
        if let Some((belief, _, (_, ty))) = beliefs.entries.get_full(&name.text) {
            return Some((Expr::Read(Place::Belief(belief.into())), Sort::of(ty.as_ref()?)));
        }
        if params.0.entries.contains_key(&name.text) {
            return params.get(&name.text);
        }
        let fields = self.on.flatten().map(|kind| &self.globals.messages.entries[kind.index()]);
        let types =
            beliefs.entries.values().map(|(_, ty)| ty).chain(fields.iter().flat_map(|fields| fields.entries.values()));
        let mut listed = types.flat_map(|ty| if let Some(Type::Names(names)) = ty { names.as_slice() } else { &[] });
        if fields.is_some_and(|fields| fields.entries.contains_key(&name.text)) {
            mistakes.add(name.site, format!("unknown belief {name}"), format!("did you mean `msg.{}`?", name.text));
        } else if listed.any(|listed| *listed == name.text) {
            mistakes.add(name.site, format!("unknown belief {name}"), format!("a name is quoted: '{}'", name.text));
        } else {
            let truth = nearest(&name.text, ["true", "false"]);
            mistakes.unknown("belief", name, beliefs.names().chain(params.0.names()).chain(truth));
        }
        None
    }

    fn member(&self, owner: &Word, name: &Word, mistakes: &mut Mistakes) -> Typed {
        match self.on {
            _ if owner.text != "msg" => {
                mistakes.add(
                    owner.site,
                    format!("{owner} has nothing to read here"),
                    "write `msg.field`; only properties can say `agent.belief`",
                );
            }
            None => mistakes.add(owner.site, "there is no `msg` here", "add `on = \"kind\"` to the transition"),
            Some(kind) => {
                let (field, ty) = self.globals.messages.entries[kind?.index()].find(name, mistakes)?;
                return Some((Expr::Read(Place::Field(kind?, field)), Sort::of(ty.as_ref()?)));
            }
        }
        None
    }
}

/// An optional part that may be absent, but not present and mistaken.
pub fn unless_mistaken<T>(part: Option<Option<T>>) -> Option<Option<T>> {
    part.map_or(Some(None), |part| part.map(Some))
}

fn shown(deed: &Deed) -> String {
    match deed {
        Deed::Written(text) => text.text.trim().into(),
        Deed::Built(Statement::Assign(var, value)) => format!("{} = {}", var.text, value.shown()),
        Deed::Built(Statement::Forget(fact)) => format!("forget {}", fact.text),
        Deed::Built(Statement::Run(closure)) => closure.shown(),
        Deed::Built(Statement::Send { kind, fields, to }) => {
            let fields: Vec<_> =
                fields.iter().map(|(name, value)| format!("{} = {}", name.text, value.shown())).collect();
            let message = format!("{}({})", kind.text, fields.join(", "));
            to.as_ref().map_or(format!("reply {message}"), |to| format!("send {message} to {}", to.text))
        }
    }
}
