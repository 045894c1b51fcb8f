//! Params and agents, and the types, values and durations that are worked out from them.

use std::sync::Arc;
use std::time::Duration;

use defeater_capture::{AgentId, AgentSet, Decimal, Field, Members, Range, Type, Value};

use super::Namespace;
use super::operand::Operand;
use crate::declare::{Agent, Domain, Formula, Period, Span, Values, Written};
use crate::diagnostic::{Mistakes, Site, Word, did_you_mean};
use crate::duration::{LONGEST, TOO_LONG};
use crate::expr::check::{Group, Names, Typed};
use crate::expr::sort::Sort;
use crate::expr::{Expr, parse};
use crate::{Scenario, parse_duration};

pub struct Constants {
    pub params: Namespace<Value>,
    pub groups: Namespace<Group>,
    /// The params that `--set` changed, since a mistake may be due to one.
    overridden: String,
    /// What [`Names::firsts`] gives, once every agent is declared.
    firsts: Option<Arc<[u32]>>,
}

impl Constants {
    pub fn new(scenario: &Scenario, mistakes: &mut Mistakes) -> Self {
        let overridden =
            scenario.settings.iter().map(|(name, value)| format!(", or change --set {name}={value}")).collect();
        let mut constants = Self {
            params: Self::params(&scenario.params, &scenario.settings, mistakes),
            groups: Namespace::new("agent"),
            overridden,
            firsts: None,
        };
        scenario.agents.iter().for_each(|agent| constants.declare(agent, mistakes));
        Self { firsts: Some(constants.firsts()), ..constants }
    }

    fn declare(&mut self, agent: &Agent, mistakes: &mut Mistakes) {
        let first = self.agents();
        let count = agent
            .copies
            .as_ref()
            .and_then(|copies| self.count(copies, 1, AgentId::MOST.saturating_sub(first), mistakes));
        let members = Members { first, count: count.unwrap_or(1) };
        let value =
            if agent.copies.is_some() { members.iter().collect::<AgentSet>().into() } else { AgentId(first).into() };
        if self.params.entries.contains_key(&agent.name.text) {
            mistakes.add(agent.name.site, format!("{} is both an agent and a param", agent.name), "rename one of them");
        }
        self.groups.declare(&agent.name, Group { members, is_family: agent.copies.is_some(), value }, mistakes);
    }

    pub fn agents(&self) -> u32 {
        self.groups.entries.last().map_or(0, |(_, last)| last.members.first + last.members.count)
    }

    /// Where the agent or the family that `agent` belongs to was declared.
    pub fn position_of(&self, agent: AgentId) -> Option<usize> {
        (agent.0 < self.agents())
            .then(|| self.groups.entries.partition_point(|_, group| group.members.first <= agent.0) - 1)
    }

    fn params(declared: &[(Word, Value)], settings: &[(String, String)], mistakes: &mut Mistakes) -> Namespace<Value> {
        let mut params = Namespace::new("param");
        for (name, value) in declared {
            check_spelling(name, mistakes);
            params.declare(name, value.clone(), mistakes);
        }
        for (name, text) in settings.iter().filter(|(name, _)| name != crate::CHOSEN_START) {
            let Some(value) = params.entries.get_mut(name) else {
                mistakes.add(
                    Site::Nowhere,
                    format!("--set names an unknown param `{name}`"),
                    did_you_mean(name, params.names()),
                );
                continue;
            };
            let Some(ty) = Type::of(value) else { continue };
            let new = match ty {
                Type::Bool => text.trim().parse().ok().map(Value::Bool),
                Type::Number(_) => parse::number(&text.trim().replace('_', "")),
                _ => Some(text.as_str().into()),
            };
            match new.and_then(|new| ty.admit(new).ok()) {
                Some(new) => *value = new,
                None => mistakes.add(
                    Site::Nowhere,
                    format!("--set {name}={text} does not fit"),
                    format!("`{name}` is {ty}, such as {value}"),
                ),
            }
        }
        params
    }

    /// A whole number from `least` to `most`.
    pub fn count(&self, formula: &Formula, least: u32, most: u32, mistakes: &mut Mistakes) -> Option<u32> {
        let Value::Whole(count) = self.value(formula, Some(&Sort::Whole), mistakes)? else { return None };
        let fitting = u32::try_from(count).ok().filter(|count| (least..=most).contains(count));
        if fitting.is_none() {
            mistakes.add(
                formula.site,
                format!("{count} cannot stand here"),
                format!("give a number from {least} to {most}{}", self.overridden),
            );
        }
        fitting
    }

    /// The agents that `tm`, `rm` or `rm[2]` stands for, and where their family was declared.
    pub fn agents_named(&self, name: &Word, mistakes: &mut Mistakes) -> Option<(usize, Members)> {
        if self.groups.entries.contains_key(&name.text) || !name.text.contains('[') {
            return self.groups.find(name, mistakes).map(|(position, group)| (position, group.members));
        }
        let member = Formula { written: Written::Text(name.text.clone()), site: name.site };
        match self.value(&member, Some(&Sort::Agent(Members::ANYONE)), mistakes)? {
            Value::Agent(member) if let Some(position) = self.position_of(member) => {
                Some((position, Members { first: member.0, count: 1 }))
            }
            _ => mistakes.refuse(name.site, format!("{name} is none of the agents"), "name one, as in `family[0]`"),
        }
    }

    /// The value of an expression over params, of sort `wanted` if that is given.
    pub fn value(&self, formula: &Formula, wanted: Option<&Sort>, mistakes: &mut Mistakes) -> Option<Value> {
        evaluate(&formula.checked(wanted, self, mistakes)?, formula.site, mistakes)
    }

    pub fn ty(&self, domain: &Domain, site: Site, mistakes: &mut Mistakes) -> Option<Type> {
        let ty = match &domain.0 {
            Values::Mistaken => return None,
            Values::Type(ty) => ty.clone(),
            Values::Range(ends) => self.range(ends, site, mistakes)?,
            Values::Agent(family) => Type::Agent(self.family(family, mistakes)?),
            Values::Set(family) => Type::Set(self.family(family, mistakes)?),
            Values::Map(family, entry, unset) => {
                let (members, entry) = (self.family(family, mistakes), self.plain_type(entry, site, mistakes)?);
                let unset = unset
                    .as_ref()
                    .map_or(Some(entry.empty()), |unset| self.value(unset, Some(&Sort::of(&entry)), mistakes))?;
                let unset = entry.admit(unset).map_err(|value| {
                    mistakes.add(site, format!("an entry cannot start at {value}"), format!("it is {entry}"))
                });
                Type::Map(members?, Box::new((entry, unset.ok()?)))
            }
            Values::Table(table) => {
                let column = |(name, domain): &(Word, Domain)| {
                    check_spelling(name, mistakes);
                    Some(Field { name: name.text.as_str().into(), ty: self.plain_type(domain, name.site, mistakes)? })
                };
                Type::Table(table.0.0.iter().map(column).collect::<Vec<_>>().into_iter().collect::<Option<_>>()?)
            }
            Values::Refused(why) => {
                return mistakes.refuse(site, why, "mend its `impl Content`");
            }
        };
        let Some((message, help)) = flaw(&ty) else { return Some(ty) };
        mistakes.refuse(site, message, help + &self.overridden)
    }

    /// A type that can be told or sent, which a map cannot.
    pub fn plain_type(&self, domain: &Domain, site: Site, mistakes: &mut Mistakes) -> Option<Type> {
        let ty = self.ty(domain, site, mistakes)?;
        if matches!(ty, Type::Map(..)) {
            return mistakes.refuse(site, "only a var can be a map", "use a set, or one value at a time");
        }
        Some(ty)
    }

    /// Narrows "any agent" to those of the system, for a type from which values are drawn.
    pub fn confine(&self, ty: &mut Type) {
        if let Type::Agent(members @ Members::ANYONE) | Type::Set(members @ Members::ANYONE) = ty {
            members.count = self.agents();
        }
    }

    fn family(&self, name: &Word, mistakes: &mut Mistakes) -> Option<Members> {
        if name.text == "any" {
            Some(Members::ANYONE)
        } else {
            self.groups.find(name, mistakes).map(|(_, group)| group.members)
        }
    }

    fn range(&self, ends: &[Formula; 3], site: Site, mistakes: &mut Mistakes) -> Option<Type> {
        let [min, max, step] = ends.each_ref().map(|end| self.value(end, Some(&Sort::Decimal), mistakes));
        let ends = [min?, max?, step?];
        let decimal = ends.iter().any(|end| matches!(end, Value::Decimal(_)));
        let units = ends.map(|end| match end {
            Value::Whole(whole) if !decimal => Some(whole),
            other => Some(Decimal::from_billionths(other.billionths()?)?.billionths),
        });
        let [Some(min), Some(max), Some(step)] = units else {
            return mistakes.refuse(site, "this decimal range is too wide", parse::NUMBERS);
        };
        Some(Type::Number(Range { min, max, step, decimal }))
    }

    pub fn duration(&self, period: &Period, mistakes: &mut Mistakes) -> Option<Duration> {
        let written = match &period.0 {
            Span::Exact(duration, _) if *duration <= LONGEST => return Some(*duration),
            Span::Exact(_, site) => return mistakes.refuse(*site, "this duration is too long", TOO_LONG),
            Span::Sum(parts) => return parts.iter().map(|part| self.duration(part, mistakes)).sum(),
            Span::Written(written) => written,
        };
        let text = match self.params.entries.get(written.text.trim()) {
            Some(Value::Text(text)) => text.to_string(),
            Some(other) => other.to_string(),
            None => written.text.clone(),
        };
        let origin = if text == written.text { String::new() } else { format!(", the value of the param {written},") };
        let word = Word { text, site: written.site };
        parse_duration(&word.text)
            .map_err(|help| mistakes.add(word.site, format!("{word}{origin} is not a duration"), help))
            .ok()
    }
}

impl Names for Constants {
    fn value(&self, name: &Word, _: &mut Mistakes) -> Option<Typed> {
        let value = self.params.entries.get(&name.text)?;
        Some(Type::of(value).map(|ty| (Expr::Constant(value.clone()), Sort::of(&ty))))
    }

    fn report_unknown(&self, name: &Word, mistakes: &mut Mistakes) {
        mistakes.unknown("param", name, self.params.names());
    }

    fn group(&self, name: &str) -> Option<&Group> {
        self.groups.entries.get(name)
    }

    fn firsts(&self) -> Arc<[u32]> {
        let firsts = self.groups.entries.values().map(|group| group.members.first);
        self.firsts.clone().unwrap_or_else(|| firsts.chain([self.agents()]).collect())
    }
}

/// The value of an expression that reads nothing.
pub fn evaluate(expr: &Expr, site: Site, mistakes: &mut Mistakes) -> Option<Value> {
    expr.eval(&|_| Value::Unknown).map_err(|fault| mistakes.add(site, fault.0.as_str(), "change this constant")).ok()
}

/// Reports a name that no expression could refer to.
pub fn check_spelling(name: &Word, mistakes: &mut Mistakes) {
    if parse::RESERVED.contains(&name.text.as_str()) {
        mistakes.add(name.site, format!("{name} is a word of the expression language"), "choose another name");
    } else if !parse::is_name(&name.text) {
        mistakes.add(
            name.site,
            format!("{name} cannot be used in an expression"),
            "use letters, digits and `_`, beginning with a letter",
        );
    }
}

fn flaw(ty: &Type) -> Option<(String, String)> {
    let (message, help) = match ty {
        Type::Table(columns) if columns.is_empty() => {
            ("this table has no columns".into(), "give it at least one".into())
        }
        Type::Names(names) if names.is_empty() => ("this list of names is empty".into(), "list at least one".into()),
        Type::Names(names) => {
            let mut seen = rustc_hash::FxHashSet::default();
            (
                format!("the name `{}` is listed twice", names.iter().find(|name| !seen.insert(*name))?),
                "remove one".into(),
            )
        }
        Type::Number(range) if range.step <= 0 => ("`step` is not above zero".into(), "make it positive".into()),
        Type::Number(range) if range.min > range.max => ("`min` is above `max`".into(), "swap them".into()),
        Type::Number(range) if range.position(&range.value(range.max)).is_none() => (
            format!("steps of {} from `min` do not land on `max`", range.value(range.step)),
            format!("change `step`, or write `max = {}`", range.nth(range.last())),
        ),
        _ => return None,
    };
    Some((message, help))
}
