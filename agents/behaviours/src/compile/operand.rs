//! From an expression as it was declared to one whose names and types have been checked.

use crate::declare::Formula;
use crate::diagnostic::Mistakes;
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
