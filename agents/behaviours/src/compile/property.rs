//! Checks properties, which look at the system from outside.

use std::sync::Arc;

use defeater_capture::{AgentId, BeliefId, Members, StateId};
use defeater_runtime::Happening;
use indexmap::IndexSet;

use super::acquaintance::heard;
use super::agent::CompiledAgent;
use super::operand::Operand;
use super::{Globals, Namespace, unless_mistaken};
use crate::declare::Formula;
use crate::diagnostic::{Mistakes, Word};
use crate::expr::check::{Group, Names, Typed};
use crate::expr::sort::Sort;
use crate::expr::{Expr, Place};
use crate::{CheckedProperty, Pattern, Property, Scope, Verb};

/// The names in force outside any agent.
pub struct Observer<'a> {
    pub globals: &'a Globals,
    pub agents: &'a [CompiledAgent],
}

impl Observer<'_> {
    pub fn properties(&self, declared: &[(Word, Property)], mistakes: &mut Mistakes) -> Vec<CheckedProperty> {
        let mut names = Namespace::new("property");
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
            _ => mistakes.refuse(
                name.site,
                format!("the scope of {name} is unclear"),
                "give one of `before`, `after`, `between`, or `after` with `until`",
            ),
        };
        if property.within.is_some() && !matches!(property.pattern, Pattern::LeadsTo(_)) {
            mistakes.add(
                name.site,
                format!("{name} has `within` but no `leads_to`"),
                "only a response can be bounded; remove `within`",
            );
        }
        let within =
            unless_mistaken(property.within.as_ref().map(|within| self.globals.constants.duration(within, mistakes)));
        Some(CheckedProperty {
            name: name.text.clone(),
            pattern: pattern?,
            scope: scope?,
            within: within?,
            is_expected_to_hold: property.is_expected_to_hold,
            site: name.site,
        })
    }

    pub fn predicate(&self, predicate: &Formula, mistakes: &mut Mistakes) -> Option<Expr> {
        let checked = predicate.checked(Some(&Sort::Bool), self, mistakes)?;
        if checked.reads().filter(|&place| place == Place::Time).count() != checked.instants().count() {
            mistakes.add(
                predicate.site,
                "`time` can only be compared with a constant",
                "write `time < 3s`, or use `within`",
            );
        }
        Some(checked)
    }

    fn pair(&self, first: &Formula, second: &Formula, mistakes: &mut Mistakes) -> Option<[Expr; 2]> {
        let [first, second] = [first, second].map(|predicate| self.predicate(predicate, mistakes));
        Some([first?, second?])
    }

    /// The one agent or family that an expression about `name` can be speaking of.
    fn owner(&self, members: Members, name: &Word, mistakes: &mut Mistakes) -> Option<&CompiledAgent> {
        match self.position(members) {
            Some(position) => self.agents.get(position),
            None => mistakes.refuse(
                name.site,
                format!("it is not clear whose {name} this is"),
                "name one agent, or a member of one family",
            ),
        }
    }

    /// Where the agent or the family that is just these members was declared.
    fn position(&self, members: Members) -> Option<usize> {
        let constants = &self.globals.constants;
        constants.position_of(AgentId(members.first)).filter(|&at| constants.groups.entries[at].members == members)
    }
}

impl Names for Observer<'_> {
    fn value(&self, name: &Word, mistakes: &mut Mistakes) -> Option<Typed> {
        Names::value(&self.globals.constants, name, mistakes)
    }

    fn report_unknown(&self, name: &Word, mistakes: &mut Mistakes) {
        let constants = &self.globals.constants;
        match (
            constants
                .groups
                .names()
                .zip(self.agents)
                .find(|(_, agent)| agent.beliefs.by_name.entries.contains_key(&name.text)),
            name.split(),
        ) {
            (Some((owner, _)), _) => mistakes.add(
                name.site,
                format!("{name} needs its agent's name here"),
                format!("did you mean `{owner}.{}`?", name.text),
            ),
            (None, Some((owner, _))) => mistakes.unknown("agent", &owner, constants.groups.names()),
            (None, None) => mistakes.unknown("name", name, constants.groups.names().chain(constants.params.names())),
        }
    }

    fn group(&self, name: &str) -> Option<&Group> {
        self.globals.constants.group(name)
    }

    fn firsts(&self) -> Arc<[u32]> {
        self.globals.constants.firsts()
    }

    fn belief_of(&self, owner: Members, name: &Word, mistakes: &mut Mistakes) -> Option<(BeliefId, Sort)> {
        let beliefs = &self.owner(owner, name, mistakes)?.beliefs;
        let (belief, declared) = beliefs.by_name.find(name, mistakes)?;
        if belief >= beliefs.shared {
            mistakes.add(
                name.site,
                format!("each conversation has a {name} of its own"),
                "declare it in the agent's `vars`",
            );
        }
        Some((belief.into(), Sort::of(declared.ty.as_ref()?)))
    }

    fn has_clock(&self) -> bool {
        true
    }

    fn happenings(
        &self,
        is_firing: bool,
        owner: Option<Members>,
        name: &Word,
        mistakes: &mut Mistakes,
    ) -> Option<Vec<(Members, Happening)>> {
        let doers = match owner {
            Some(owner) => self.position(owner).map_or(&[][..], |at| &self.agents[at..=at]),
            None => self.agents,
        };
        let mut known = Vec::new();
        for machine in doers.iter().filter_map(|agent| agent.machine.as_ref()) {
            let (outline, own) = (&machine.outline, format!("{}.", machine.outline.name));
            let fired = machine.default_ids().skip(1).map(|it| (outline[it].name.as_str(), Happening::Fired(it)));
            let raised =
                machine.actions().filter_map(|it| if let Verb::Raise(kind) = it.verb { Some(kind) } else { None });
            let kinds: IndexSet<_> =
                heard(machine).chain(raised).chain(machine.composites().map(|it| it.kind)).collect();
            let occurred = kinds.into_iter().map(|kind| {
                let name = machine.kinds[kind.index()].name.as_str();
                (name.strip_prefix(&own).unwrap_or(name), Happening::Occurred(kind))
            });
            let all: Vec<_> = if is_firing { fired.collect() } else { occurred.collect() };
            known.extend(all.into_iter().map(|(name, what)| (name, (outline.members, what))));
        }
        let found: Vec<_> = known.iter().filter(|(known, _)| *known == name.text).map(|(_, doer)| *doer).collect();
        if found.is_empty() && self.agents.iter().all(|agent| agent.machine.is_some()) {
            let what = if is_firing { "transition or rule" } else { "event, or message that is listened for," };
            mistakes.unknown(what, name, known.iter().map(|(known, _)| *known));
        }
        Some(found)
    }

    fn state_of(&self, owner: Members, name: &Word, mistakes: &mut Mistakes) -> Option<Option<StateId>> {
        Some(
            self.owner(owner, name, mistakes)
                .and_then(|owner| owner.tree.states.find(name, mistakes))
                .map(|(state, _)| state.into()),
        )
    }
}
