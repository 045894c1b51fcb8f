//! From an expression as it was declared to one whose names and types have been checked.

use defeater_capture::Value;

use super::kinds::FieldTypes;
use crate::declare::Formula;
use crate::diagnostic::{Mistakes, Word};
use crate::expr::Expr;
use crate::expr::check::{Checker, Names};
use crate::expr::parse::Syntax;
use crate::expr::sort::Sort;

/// An expression, whether it came inside an action's text or on its own.
pub trait Operand {
    fn syntax(&self, mistakes: &mut Mistakes) -> Option<Syntax>;

    /// The checked expression, which must be of sort `wanted` if that is given.
    fn checked(&self, wanted: Option<&Sort>, names: &dyn Names, mistakes: &mut Mistakes) -> Option<Expr> {
        let syntax = self.syntax(mistakes)?;
        let mut checker = Checker::new(names, mistakes);
        match wanted {
            Some(wanted) => checker.expect(&syntax, wanted),
            None => checker.check(&syntax).map(|(expr, _)| expr),
        }
    }
}

impl Operand for Syntax {
    fn syntax(&self, _: &mut Mistakes) -> Option<Syntax> {
        Some(self.clone())
    }
}

impl Operand for Formula {
    fn syntax(&self, mistakes: &mut Mistakes) -> Option<Syntax> {
        self.parse(mistakes)
    }
}

/// A value for each of `fields`, in order. With `all`, each must be given; otherwise the rest are unknown.
pub fn fill<E: Operand>(
    name: &Word,
    fields: &FieldTypes,
    given: &[(Word, E)],
    all: bool,
    names: &dyn Names,
    mistakes: &mut Mistakes,
) -> Option<Vec<Expr>> {
    let (mut values, mut all_known) = (vec![None; fields.entries.len()], true);
    for (field, written) in given {
        let found = fields.find(field, mistakes);
        let expr = written.checked(found.and_then(|(_, ty)| ty.as_ref()).map(Sort::of).as_ref(), names, mistakes);
        all_known &= found.is_some();
        if found.is_some_and(|(at, _)| values[at].replace(expr).is_some()) {
            mistakes.add(field.site, format!("the field {field} is given twice"), "remove one");
        }
    }
    for (missing, _) in fields.names().zip(&values).filter(|(_, value)| all && all_known && value.is_none()) {
        mistakes.add(
            name.site,
            format!(
                "{name} is {} without its {} `{missing}`",
                if fields.what == "field" { "sent" } else { "given a row" },
                fields.what
            ),
            format!("add `{missing} = …` here or, in a protocol, to `ask`, `bid` or `result`"),
        );
    }
    values.into_iter().map(|value| value.unwrap_or((!all).then_some(Expr::Constant(Value::Unknown)))).collect()
}
