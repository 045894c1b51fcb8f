//! Checks calls of the built-in functions, and the quantifiers among them.

use defeater_capture::Members;

use super::{Checker, Typed, fold};
use crate::diagnostic::Word;
use crate::expr::parse::{Form, Selection, Syntax};
use crate::expr::sort::Sort;
use crate::expr::{Arithmetic, Collection, Expr, Operator, Quantifier};

/// Quantifiers multiply each other's cost.
const MOST_QUANTIFIERS: usize = 3;

impl Checker<'_> {
    pub(super) fn function(&mut self, name: &Word, operands: &[Syntax]) -> Typed {
        const FUNCTIONS: [&str; 12] =
            ["min", "max", "abs", "any", "all", "count", "index", "first", "keys", "sum", "argmin", "argmax"];
        if let Some(sources) = operands
            .iter()
            .map(|operand| self.as_source(operand))
            .collect::<Option<Vec<_>>>()
            .filter(|it| !it.is_empty())
        {
            return self.select(&Selection { function: name.clone(), item: None, sources, filter: None });
        }
        match (name.text.as_str(), operands) {
            ("fired" | "occurred", [what]) => return self.happening(name, what),
            ("abs", [_]) => return self.apply(&Operator::Abs, operands),
            ("min", [_, _, more @ ..]) if more.len() < 99 => {
                return self.apply(&Operator::Arithmetic(Arithmetic::Min), operands);
            }
            ("max", [_, _, more @ ..]) if more.len() < 99 => {
                return self.apply(&Operator::Arithmetic(Arithmetic::Max), operands);
            }
            ("any", [inner]) => return self.quantified(Quantifier::Any, name, inner),
            ("all", [inner]) => return self.quantified(Quantifier::All, name, inner),
            ("count", [inner])
                if inner.is_condition()
                    || self
                        .family_in(inner)
                        .is_some_and(|_| !matches!(self.quietly(inner), Some((_, Sort::Set(_))))) =>
            {
                return self.quantified(Quantifier::Count, name, inner);
            }
            ("index", [agent]) => {
                return Some((
                    Expr::collection(Collection::Index(self.names.firsts()), [self.agent(agent)?.0]),
                    Sort::Whole,
                ));
            }
            (function, [operand]) if FUNCTIONS.contains(&function) => return self.aggregate(function, operand),
            ("min" | "max", _) => self.mistakes.add(
                name.site,
                format!("{name} takes 2 to 100 numbers, or a map"),
                format!("write `{}(a, b)`", name.text),
            ),
            (function, _) if FUNCTIONS.contains(&function) => {
                self.mistakes.add(name.site, format!("{name} takes one value"), format!("write `{function}(x)`"))
            }
            _ => self.mistakes.unknown("function", name, FUNCTIONS),
        }
        None
    }

    fn aggregate(&mut self, function: &str, operand: &Syntax) -> Typed {
        let (expr, sort) = self.check(operand)?;
        let extreme = Collection::Extreme { greatest: function.ends_with("max"), key: function.starts_with("arg") };
        let (operation, sort) = match (function, &sort) {
            ("count", Sort::Set(_) | Sort::Map(_) | Sort::Table(_)) => (Collection::Count, Sort::Whole),
            ("first", Sort::Set(members)) => (Collection::First, Sort::Agent(*members)),
            ("keys", Sort::Map(_)) => (Collection::Keys, Sort::Set(Members::ANYONE)),
            ("sum", Sort::Map(entry)) if Sort::of(&entry.0).is_number() => (Collection::Sum, Sort::of(&entry.0)),
            ("min" | "max", Sort::Map(entry)) if Sort::of(&entry.0).is_number() => (extreme, Sort::of(&entry.0)),
            ("argmin" | "argmax", Sort::Map(entry)) if Sort::of(&entry.0).is_number() => {
                (extreme, Sort::Agent(Members::ANYONE))
            }
            _ => {
                let wanted = match function {
                    "count" | "first" => "a set; `keys(map)` is one",
                    "keys" => "a map",
                    _ => "a map of numbers",
                };
                self.mistakes.add(
                    operand.site,
                    format!("wrong type: `{function}` cannot take {sort}"),
                    format!("give it {wanted}"),
                );
                return None;
            }
        };
        Some((fold(Expr::collection(operation, [expr])), sort))
    }

    /// `row in table` reads as `agent in set` does, until the sort of its second half is known.
    fn as_source(&mut self, operand: &Syntax) -> Option<(Word, Syntax)> {
        let Form::In(parts) = &operand.form else { return None };
        let [Syntax { form: Form::Name(row), .. }, table] = &**parts else { return None };
        matches!(self.quietly(table), Some((_, Sort::Table(_)))).then(|| (row.clone(), table.clone()))
    }

    fn quantified(&mut self, quantifier: Quantifier, name: &Word, inner: &Syntax) -> Typed {
        let Some(family) = self.family_in(inner).filter(|_| self.bound.len() < MOST_QUANTIFIERS) else {
            let help = format!(
                "name one inside, as in `{}(worker in busy)`; these nest at most {MOST_QUANTIFIERS} deep",
                name.text
            );
            return self.mistakes.refuse(name.site, format!("{name} has no family to range over"), help);
        };
        self.bound.push(family);
        let condition = self.expect(inner, &Sort::Bool);
        self.bound.pop();
        let sort = if quantifier == Quantifier::Count { Sort::Whole } else { Sort::Bool };
        Some((Expr::Apply(Operator::Quantify(quantifier, family), [condition?].into()), sort))
    }

    /// The first family that `syntax` names, other than those already ranged over.
    fn family_in(&self, syntax: &Syntax) -> Option<Members> {
        match &syntax.form {
            Form::Name(name) => {
                let group = self.names.group(name.text.split('.').next()?)?;
                (group.is_family && !self.bound.contains(&group.members)).then_some(group.members)
            }
            Form::Index(parts) if matches!(&parts[0].form, Form::Name(name) if self.names.group(&name.text).is_some()) => {
                self.family_in(&parts[1])
            }
            _ => syntax.operands().iter().find_map(|operand| self.family_in(operand)),
        }
    }
}
