//! Resolves the names in an expression and checks its types.

use std::fmt;

use defeater_capture::{Text, Type, Value};

use super::parse::{Form, Syntax};
use super::{Arithmetic, Comparison, Expr, Operator};
use crate::diagnostic::{Mistakes, Site, Word, did_you_mean};

/// What kind of value an expression has.
#[derive(Clone, Debug, PartialEq)]
pub enum Sort {
    Bool,
    Whole,
    Decimal,
    /// With the names that it can be, if it is not free text.
    Text(Option<Vec<Text>>),
    /// What a closure gives that is run only to see whether it fails.
    Nothing,
}

impl Sort {
    pub fn of(ty: &Type) -> Self {
        match ty {
            Type::Bool => Self::Bool,
            Type::Text => Self::Text(None),
            Type::Names(names) => Self::Text(Some(names.clone())),
            Type::Number(range) if range.decimal => Self::Decimal,
            Type::Number(_) => Self::Whole,
        }
    }

    fn is_number(&self) -> bool {
        matches!(self, Self::Whole | Self::Decimal)
    }

    /// Whether a value of sort `other` can stand where one of this sort is wanted.
    fn takes(&self, other: &Self) -> bool {
        self == other || matches!((self, other), (Self::Decimal, Self::Whole) | (Self::Text(_), Self::Text(_)))
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Bool => "true or false",
            Self::Whole => "a whole number",
            Self::Decimal => "a decimal number",
            Self::Text(None) => "text",
            Self::Text(Some(_)) => "a name",
            Self::Nothing => "nothing",
        })
    }
}

/// A checked expression and its sort. `None` stands for one whose mistake has been reported.
pub type Typed = Option<(Expr, Sort)>;

/// What the names in an expression mean where it stands.
pub trait Names {
    fn name(&self, name: &Word, mistakes: &mut Mistakes) -> Typed;
    fn member(&self, owner: &Word, name: &Word, mistakes: &mut Mistakes) -> Typed;
    fn in_state(&self, _agent: &Word, state: &Word, mistakes: &mut Mistakes) -> Typed {
        mistakes.add(
            state.site,
            "`in` needs a list here",
            "write `x in [a, b]`; only properties can say `agent in state`",
        );
        None
    }
}

pub struct Checker<'a> {
    pub names: &'a dyn Names,
    pub mistakes: &'a mut Mistakes,
}

impl Checker<'_> {
    /// Checks an expression that must be of sort `wanted`.
    pub fn expect(&mut self, syntax: &Syntax, wanted: &Sort) -> Option<Expr> {
        let (expr, sort) = self.check(syntax)?;
        self.conform(syntax, &sort, wanted).then_some(expr)
    }

    pub fn check(&mut self, syntax: &Syntax) -> Typed {
        match &syntax.form {
            Form::Literal(value) => self.constant(value, syntax.site),
            Form::Name(name) if ["sender", "self"].contains(&name.text.as_str()) => {
                self.mistakes.unsupported(name.site, name);
                None
            }
            Form::Name(name) => self.names.name(name, self.mistakes),
            Form::Member(owner, name) => self.names.member(owner, name, self.mistakes),
            Form::InState(agent, state) => {
                let text = match &agent.form {
                    Form::Name(name) => name.text.clone(),
                    Form::Literal(Value::Text(text)) => text.to_string(),
                    _ => String::new(),
                };
                self.names.in_state(&Word { text, site: agent.site }, state, self.mistakes)
            }
            Form::Function(name, operands) => self.function(name, operands),
            Form::Apply(operator, operands) => self.apply(operator, operands),
        }
    }

    fn constant(&mut self, value: &Value, site: Site) -> Typed {
        let Some(ty) = Type::of(value) else {
            self.mistakes.add(site, "this is not a number that fits", super::parse::NUMBERS);
            return None;
        };
        Some((Expr::Constant(value.clone()), Sort::of(&ty)))
    }

    fn function(&mut self, name: &Word, operands: &[Syntax]) -> Typed {
        match (name.text.as_str(), operands.len()) {
            ("abs", 1) => return self.apply(&Operator::Abs, operands),
            ("min", 2..=100) => return self.apply(&Operator::Arithmetic(Arithmetic::Min), operands),
            ("max", 2..=100) => return self.apply(&Operator::Arithmetic(Arithmetic::Max), operands),
            ("abs", _) => self.mistakes.add(name.site, "`abs` takes one number", "write `abs(x)`"),
            ("min" | "max", _) => self.mistakes.add(
                name.site,
                format!("{name} takes 2 to 100 numbers"),
                format!("write `{}(a, b)`", name.text),
            ),
            ("any" | "all" | "count", _) => self.mistakes.unsupported(name.site, name),
            _ => self.mistakes.unknown("function", name, ["min", "max", "abs"]),
        }
        None
    }

    fn apply(&mut self, operator: &Operator, operands: &[Syntax]) -> Typed {
        let checked: Vec<Typed> = operands.iter().map(|operand| self.check(operand)).collect();
        let first = checked.first().and_then(|first| Some(&first.as_ref()?.1));
        let mut sound = true;
        for (at, (operand, typed)) in operands.iter().zip(&checked).enumerate() {
            let Some((_, sort)) = typed else { continue };
            sound &= match operator {
                Operator::Not | Operator::All | Operator::Any => self.conform(operand, sort, &Sort::Bool),
                Operator::Compare(Comparison::Equal | Comparison::Unequal) | Operator::Among => {
                    first.is_none_or(|first| {
                        at == 0
                            || (first.is_number() && sort.is_number())
                            || (self.conform(operand, sort, first) && self.conform(&operands[0], first, sort))
                    })
                }
                Operator::Compare(_) | Operator::Arithmetic(_) | Operator::Abs => {
                    sort.is_number() || self.conform(operand, sort, &Sort::Whole)
                }
                Operator::Call(closure) => self.conform(operand, sort, &closure.takes[at]),
            };
        }
        let (exprs, sorts): (Vec<Expr>, Vec<Sort>) = checked.into_iter().collect::<Option<_>>().filter(|_| sound)?;
        let number = if sorts.contains(&Sort::Decimal) { Sort::Decimal } else { Sort::Whole };
        Some(match operator {
            Operator::Arithmetic(arithmetic) => {
                (exprs.into_iter().reduce(|left, right| fold(*arithmetic, left, right))?, number)
            }
            Operator::Abs => (Expr::Apply(Operator::Abs, exprs.into()), number),
            Operator::Call(closure) => (Expr::Apply(operator.clone(), exprs.into()), closure.gives.clone()),
            _ => (Expr::Apply(operator.clone(), exprs.into()), Sort::Bool),
        })
    }

    /// Whether `syntax`, of sort `found`, can stand where `wanted` is. Reports it if not.
    fn conform(&mut self, syntax: &Syntax, found: &Sort, wanted: &Sort) -> bool {
        if let (Form::Literal(Value::Text(text)), Sort::Text(Some(names))) = (&syntax.form, wanted)
            && !names.contains(text)
        {
            let (word, help) = (
                Word { text: text.to_string(), site: syntax.site },
                did_you_mean(text, names.iter().map(Text::as_str)),
            );
            self.mistakes.add(word.site, format!("{word} is not one of the names of this type"), help);
            return false;
        }
        if wanted.takes(found) {
            return true;
        }
        let what = match &syntax.form {
            Form::Name(name) | Form::Member(_, name) => name.to_string(),
            Form::Literal(value) => Word { text: value.to_string(), site: syntax.site }.to_string(),
            _ => "this".into(),
        };
        let help = match (wanted, found) {
            (Sort::Bool, Sort::Whole | Sort::Decimal) => "compare it, as in `x > 0`",
            (Sort::Bool, Sort::Text(_)) => "compare it, as in `x == 'name'`; true and false take no quotes",
            (Sort::Whole, Sort::Decimal) => "declare the target with a decimal point, as in 0.0",
            (Sort::Whole | Sort::Decimal, Sort::Bool) => {
                "test it as it is, as in `x` or `not x`, or declare it as a number"
            }
            (Sort::Whole | Sort::Decimal, Sort::Text(_)) => {
                "numbers take no quotes, and names compare only with `==`, `!=` and `in`"
            }
            (Sort::Text(_), _) => "quote a name, as in 'name'",
            _ => "make both sides of one type",
        };
        self.mistakes.add(syntax.site, format!("wrong type: {what} is {found}, where {wanted} is needed"), help);
        false
    }
}

/// Does arithmetic on constants now, unless it fails: that is for the transition to do.
fn fold(arithmetic: Arithmetic, left: Expr, right: Expr) -> Expr {
    let is_constant = matches!((&left, &right), (Expr::Constant(_), Expr::Constant(_)));
    let expr = Expr::arithmetic(arithmetic, left, right);
    is_constant.then(|| expr.eval(&|_| Value::Unknown).ok()).flatten().map_or(expr, Expr::Constant)
}
