//! Checks properties and the intruder, which look at the system from outside.

use defeater_capture::{AgentId, Value};

use super::agent::Locals;
use super::defaults::unless_mistaken;
use super::{Globals, Table};
use crate::declare::Formula;
use crate::diagnostic::{Mistakes, Word};
use crate::expr::check::{Checker, Names, Sort, Typed};
use crate::expr::{Expr, Place};
use crate::{CheckedIntruder, CheckedProperty, Intruder, Link, Pattern, Property, Scope};

/// The names in force outside any agent.
pub struct Observer<'a> {
    pub globals: &'a Globals,
    pub agents: &'a [Locals],
}

impl Observer<'_> {
    pub fn properties(&self, declared: &[(Word, Property)], mistakes: &mut Mistakes) -> Vec<CheckedProperty> {
        let mut names = Table::new("property");
        let check = |(name, property): &(Word, Property)| {
            names.declare(name, (), mistakes);
            self.property(name, property, mistakes)
        };
        declared.iter().filter_map(check).collect()
    }

    fn property(&self, name: &Word, property: &Property, mistakes: &mut Mistakes) -> Option<CheckedProperty> {
        let pattern = match &property.pattern {
            Pattern::Never(predicate) => self.predicate(predicate, mistakes).map(Pattern::Never),
            Pattern::Always(predicate) => self.predicate(predicate, mistakes).map(Pattern::Always),
            Pattern::Eventually(predicate) => self.predicate(predicate, mistakes).map(Pattern::Eventually),
            Pattern::Possible(predicate) => self.predicate(predicate, mistakes).map(Pattern::Possible),
            Pattern::Precedes([earlier, later]) => self.pair(earlier, later, mistakes).map(Pattern::Precedes),
            Pattern::LeadsTo([cause, effect]) => self.pair(cause, effect, mistakes).map(Pattern::LeadsTo),
        };
        let scope = match (&property.before, &property.after, &property.between, &property.until) {
            (None, None, None, None) => Some(Scope::Globally),
            (Some(end), None, None, None) => self.predicate(end, mistakes).map(Scope::Before),
            (None, Some(start), None, None) => self.predicate(start, mistakes).map(Scope::After),
            (None, None, Some([start, end]), None) => self.pair(start, end, mistakes).map(Scope::Between),
            (None, Some(start), None, Some(end)) => self.pair(start, end, mistakes).map(Scope::AfterUntil),
            _ => {
                mistakes.add(
                    name.site,
                    format!("the scope of {name} is unclear"),
                    "give one of `before`, `after`, `between`, or `after` with `until`",
                );
                None
            }
        };
        if property.within.is_some() && !matches!(property.pattern, Pattern::LeadsTo(_)) {
            mistakes.add(
                name.site,
                format!("{name} has `within` but no `leads_to`"),
                "only a response can be bounded; remove `within`",
            );
        }
        let within =
            unless_mistaken(property.within.as_ref().map(|within| self.globals.params.duration(within, mistakes)));
        Some(CheckedProperty { name: name.text.clone(), pattern: pattern?, scope: scope?, within: within? })
    }

    pub fn intruder(&self, intruder: &Intruder, mistakes: &mut Mistakes) -> Option<CheckedIntruder> {
        let link = |(ends, can): &([Word; 2], Vec<_>)| {
            let [from, to] = ends.each_ref().map(|end| self.agent(end, mistakes).map(|(agent, _)| agent));
            Some(Link { from: from?, to: to?, can: can.clone() })
        };
        let links = intruder.links.iter().filter_map(link).collect();
        let alarm = unless_mistaken(intruder.alarm.as_ref().map(|alarm| self.predicate(alarm, mistakes)));
        let Value::Whole(budget) = self.globals.params.value(&intruder.budget, Some(&Sort::Whole), mistakes)? else {
            return None;
        };
        let budget = u32::try_from(budget).map_err(|_| {
            mistakes.add(intruder.budget.site, format!("{budget} is not a budget"), "count operations from 0 up")
        });
        Some(CheckedIntruder { budget: budget.ok()?, links, alarm: alarm? })
    }

    fn predicate(&self, predicate: &Formula, mistakes: &mut Mistakes) -> Option<Expr> {
        let syntax = predicate.parse(mistakes)?;
        Checker { names: self, mistakes }.expect(&syntax, &Sort::Bool)
    }

    fn pair(&self, first: &Formula, second: &Formula, mistakes: &mut Mistakes) -> Option<[Expr; 2]> {
        let [first, second] = [first, second].map(|predicate| self.predicate(predicate, mistakes));
        Some([first?, second?])
    }

    fn agent(&self, name: &Word, mistakes: &mut Mistakes) -> Option<(AgentId, &Locals)> {
        self.globals.agents.find(name, mistakes).map(|(agent, ())| (agent.into(), &self.agents[agent]))
    }
}

impl Names for Observer<'_> {
    fn name(&self, name: &Word, mistakes: &mut Mistakes) -> Typed {
        let owner = self
            .globals
            .agents
            .names()
            .zip(self.agents)
            .find(|(_, locals)| locals.beliefs.entries.contains_key(&name.text));
        let Some((owner, _)) = owner else { return self.globals.params.name(name, mistakes) };
        mistakes.add(
            name.site,
            format!("{name} needs its agent's name here"),
            format!("did you mean `{owner}.{}`?", name.text),
        );
        None
    }

    fn member(&self, owner: &Word, name: &Word, mistakes: &mut Mistakes) -> Typed {
        let (agent, locals) = self.agent(owner, mistakes)?;
        let (belief, (_, ty)) = locals.beliefs.find(name, mistakes)?;
        Some((Expr::Read(Place::BeliefOf(agent, belief.into())), Sort::of(ty.as_ref()?)))
    }

    fn in_state(&self, agent: &Word, state: &Word, mistakes: &mut Mistakes) -> Typed {
        let (agent, locals) = self.agent(agent, mistakes)?;
        let (state, _) = locals.states.find(state, mistakes)?;
        Some((Expr::Read(Place::InState(agent, state.into())), Sort::Bool))
    }
}
