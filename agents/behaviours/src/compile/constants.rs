//! Params, and the types, values and durations that are worked out from them.

use std::time::Duration;

use defeater_capture::{Decimal, Range, Type, Value};

use super::Table;
use crate::declare::{Domain, Formula, Period, Span, Values};
use crate::diagnostic::{Mistakes, Site, Word, did_you_mean};
use crate::expr::check::{Checker, Names, Sort, Typed};
use crate::expr::{Expr, parse};
use crate::parse_duration;

pub struct Params(pub(super) Table<Value>);

impl Params {
    pub fn new(declared: &[(Word, Value)], settings: &[(String, String)], mistakes: &mut Mistakes) -> Self {
        let mut params = Table::new("param");
        for (name, value) in declared {
            check_spelling(name, mistakes);
            params.declare(name, value.clone(), mistakes);
        }
        for (name, text) in settings {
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
        Self(params)
    }

    pub fn get(&self, name: &str) -> Typed {
        let value = self.0.entries.get(name)?;
        Some((Expr::Constant(value.clone()), Sort::of(&Type::of(value)?)))
    }

    /// The value of an expression over params, of sort `wanted` if that is given.
    pub fn value(&self, formula: &Formula, wanted: Option<&Sort>, mistakes: &mut Mistakes) -> Option<Value> {
        let syntax = formula.parse(mistakes)?;
        let mut checker = Checker { names: self, mistakes };
        let expr = match wanted {
            Some(wanted) => checker.expect(&syntax, wanted)?,
            None => checker.check(&syntax)?.0,
        };
        expr.eval(&|_| Value::Unknown)
            .map_err(|fault| mistakes.add(formula.site, fault.0.as_str(), "change this constant"))
            .ok()
    }

    pub fn ty(&self, domain: &Domain, site: Site, mistakes: &mut Mistakes) -> Option<Type> {
        let ty = match &domain.0 {
            Values::Mistaken => return None,
            Values::Type(ty) => ty.clone(),
            Values::Range(ends) => self.range(ends, site, mistakes)?,
        };
        let Some((message, help)) = flaw(&ty) else { return Some(ty) };
        mistakes.add(site, message, help);
        None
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
            mistakes.add(site, "this decimal range is too wide", parse::NUMBERS);
            return None;
        };
        Some(Type::Number(Range { min, max, step, decimal }))
    }

    pub fn duration(&self, period: &Period, mistakes: &mut Mistakes) -> Option<Duration> {
        let written = match &period.0 {
            Span::Exact(duration) => return Some(*duration),
            Span::Written(written) => written,
        };
        let text = match self.0.entries.get(written.text.trim()) {
            Some(Value::Text(text)) => text.to_string(),
            Some(other) => other.to_string(),
            None => written.text.clone(),
        };
        let word = Word { text, site: written.site };
        parse_duration(&word.text)
            .map_err(|help| mistakes.add(word.site, format!("{word} is not a duration"), help))
            .ok()
    }
}

impl Names for Params {
    fn name(&self, name: &Word, mistakes: &mut Mistakes) -> Typed {
        self.0.find(name, mistakes).and_then(|_| self.get(&name.text))
    }

    fn member(&self, owner: &Word, _: &Word, mistakes: &mut Mistakes) -> Typed {
        mistakes.add(owner.site, "a constant is needed here", "use only numbers and params");
        None
    }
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
