//! Checks the parts of predicates that say what has just happened, and when.

use std::time::Duration;

use defeater_capture::{AgentId, Decimal, Members, Value};
use defeater_runtime::{Happening, nanoseconds};

use super::{Checker, Typed};
use crate::diagnostic::{Site, Word};
use crate::expr::parse::{Form, Syntax};
use crate::expr::sort::Sort;
use crate::expr::{Arithmetic, Expr, Operator, Place, Quantifier};

impl Checker<'_> {
    /// A duration is its number of seconds.
    pub(super) fn period(&mut self, period: Duration, site: Site) -> Typed {
        if !self.names.has_clock() {
            return self.mistakes.refuse(
                site,
                "a duration means nothing here",
                "only a property can compare one with `time`; an agent waits with `after`",
            );
        }
        Some((Expr::Constant(Value::Decimal(Decimal { billionths: nanoseconds(period).cast_signed() })), Sort::Decimal))
    }

    /// Reports a plain number that `time` is compared with, since nothing says what it counts. Zero needs no unit.
    pub(super) fn check_unit(&mut self, sides: &[Syntax], exprs: &[Expr]) -> Option<()> {
        let (written, value) = match exprs {
            [Expr::Read(Place::Time), Expr::Constant(value)] => (&sides[1], value),
            [Expr::Constant(value), Expr::Read(Place::Time)] => (&sides[0], value),
            _ => return Some(()),
        };
        let help = match written.form {
            _ if is_duration(written) || value.billionths() == Some(0) => return Some(()),
            Form::Literal(_) => format!("did you mean `{value}s`? The units are ns, us, ms, s, m and h"),
            _ => "multiply it by a duration, as in `N * 1s`".into(),
        };
        self.mistakes.refuse(written.site, "`time` is compared with a number that has no unit", help)
    }

    /// `fired(name)`, `fired(agent.name)` or `fired(family[0].name)`, and the same for `occurred`.
    pub(super) fn happening(&mut self, function: &Word, what: &Syntax) -> Typed {
        let group = |word: &Word| self.names.group(&word.text).map(|group| group.members);
        let (member, owner, name) = match &what.form {
            Form::Member(agent, name) => {
                self.agent(agent).map(|(agent, family)| (Some(agent), Some(family), name.clone()))?
            }
            Form::Name(path) => match path.split().and_then(|(owner, name)| Some((group(&owner)?, name))) {
                Some((owner, name)) => (None, Some(owner), name),
                None => (None, None, path.clone()),
            },
            Form::Literal(Value::Text(name)) => (None, None, Word { text: name.to_string(), site: what.site }),
            _ => {
                return self.mistakes.refuse(
                    what.site,
                    format!("{function} takes a name"),
                    format!("write `{}(agent.name)`", function.text),
                );
            }
        };
        let Some(doers) = self.names.happenings(function.text == "fired", owner, &name, self.mistakes) else {
            return self.mistakes.refuse(
                function.site,
                format!("only a property can say {function}"),
                "set a var when it happens",
            );
        };
        let did = |(agents, what): (Members, Happening)| {
            let by = |agent: Expr| Expr::Apply(Operator::Did(what), [agent].into());
            let each = || by(Expr::Read(Place::Member(agents.first)));
            match &member {
                Some(member) => by(member.clone()),
                None if owner.is_some() && self.bound.contains(&agents) => each(),
                None if agents.count == 1 => by(Expr::Constant(AgentId(agents.first).into())),
                None => Expr::Apply(Operator::Quantify(Quantifier::Any, agents), [each()].into()),
            }
        };
        (!doers.is_empty()).then(|| (Expr::Apply(Operator::Any, doers.into_iter().map(did).collect()), Sort::Bool))
    }
}

fn is_duration(syntax: &Syntax) -> bool {
    match &syntax.form {
        Form::Period(_) => true,
        Form::Apply(Operator::Arithmetic(Arithmetic::Multiply), factors) => factors.iter().any(is_duration),
        Form::Apply(Operator::Arithmetic(Arithmetic::Divide), sides) => {
            is_duration(&sides[0]) && !is_duration(&sides[1])
        }
        Form::Apply(_, operands) | Form::Function(_, operands) => operands.iter().all(is_duration),
        _ => false,
    }
}
