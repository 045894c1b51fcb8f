//! Resolves the names in an expression and checks its types.

mod function;
mod happening;
mod names;
mod table;

use std::sync::Arc;

use defeater_capture::{AgentId, AgentSet, Field, Members, Text, Type, Value};

use super::parse::{Form, NUMBERS, Syntax};
use super::sort::Sort;
use super::{Arithmetic, Collection, Comparison, Expr, Operator, Place};
use crate::diagnostic::{Mistakes, Site, Word, did_you_mean};
pub use names::{Group, Names};

/// A checked expression and its sort. `None` stands for one whose mistake has been reported.
pub type Typed = Option<(Expr, Sort)>;

pub struct Checker<'a> {
    names: &'a dyn Names,
    mistakes: &'a mut Mistakes,
    /// The names that stand for a row of a table, outermost first, with its columns.
    rows: Vec<(String, Arc<[Field]>)>,
    /// The families whose names stand for one member, inside `any`, `all` or `count`.
    bound: Vec<Members>,
}

impl<'a> Checker<'a> {
    pub fn new(names: &'a dyn Names, mistakes: &'a mut Mistakes) -> Self {
        Self { names, mistakes, rows: Vec::new(), bound: Vec::new() }
    }

    /// Checks an expression that must be of sort `wanted`.
    pub fn expect(&mut self, syntax: &Syntax, wanted: &Sort) -> Option<Expr> {
        let (expr, sort) = self.check(syntax)?;
        self.conform(syntax, &sort, wanted).then_some(expr)
    }

    pub fn check(&mut self, syntax: &Syntax) -> Typed {
        match &syntax.form {
            Form::Literal(value) => self.constant(value, syntax.site),
            Form::Period(period) => self.period(*period, syntax.site),
            Form::Name(name) => self.name(name),
            Form::Member(owner, name) => {
                let agent = self.agent(owner)?;
                self.belief_of(agent, name)
            }
            Form::Index(parts) => self.index(&parts[0], &parts[1]),
            Form::In(parts) => self.membership(&parts[0], &parts[1]),
            Form::Select(selection) => self.select(selection),
            Form::Function(name, operands) => self.function(name, operands),
            Form::Apply(operator, operands) => self.apply(operator, operands),
        }
    }

    fn constant(&mut self, value: &Value, site: Site) -> Typed {
        let Some(ty) = Type::of(value) else {
            return self.mistakes.refuse(site, "this is not a number that fits", NUMBERS);
        };
        Some((Expr::Constant(value.clone()), Sort::of(&ty)))
    }

    fn name(&mut self, name: &Word) -> Typed {
        if let Some(typed) = self.cell(name).or_else(|| self.names.value(name, self.mistakes)) {
            return typed;
        }
        if let Some(group) = self.group(&name.text) {
            return Some(group);
        }
        match (name.text.as_str(), name.split()) {
            ("time", _) if self.names.has_clock() => Some((Expr::Read(Place::Time), Sort::Decimal)),
            ("nobody", _) => Some((Expr::Constant(AgentSet::default().into()), Sort::Set(Members::default()))),
            ("outside", _) => Some((Expr::Constant(AgentId::OUTSIDE.into()), Sort::Agent(Members::default()))),
            (_, Some((owner, belief))) if self.names.group(&owner.text).is_some() => {
                let agent = self.agent(&Syntax::new(Form::Literal(owner.text.as_str().into()), owner.site))?;
                self.belief_of(agent, &belief)
            }
            _ => {
                self.names.report_unknown(name, self.mistakes);
                None
            }
        }
    }

    fn group(&self, name: &str) -> Typed {
        let Group { members, is_family, value } = self.names.group(name)?;
        Some(match is_family {
            true if self.bound.contains(members) => (Expr::Read(Place::Member(members.first)), Sort::Agent(*members)),
            true => (Expr::Constant(value.clone()), Sort::Set(*members)),
            false => (Expr::Constant(value.clone()), Sort::Agent(*members)),
        })
    }

    /// One agent. Quoted text is taken for its name.
    fn agent(&mut self, syntax: &Syntax) -> Option<(Expr, Members)> {
        let quoted = if let Form::Literal(Value::Text(name)) = &syntax.form { self.group(name) } else { None };
        match quoted.or_else(|| self.check(syntax))? {
            (expr, Sort::Agent(members)) => Some((expr, members)),
            (_, sort) => self.conform(syntax, &sort, &Sort::Agent(Members::ANYONE)).then_some(None)?,
        }
    }

    fn belief_of(&mut self, (agent, members): (Expr, Members), name: &Word) -> Typed {
        let (belief, sort) = self.names.belief_of(members, name, self.mistakes)?;
        Some((Expr::Apply(Operator::BeliefOf(belief), [agent].into()), sort))
    }

    /// `family[position]` or `map[agent]`
    fn index(&mut self, owner: &Syntax, key: &Syntax) -> Typed {
        let is_family =
            |name: &Word| self.names.group(&name.text).filter(|group| group.is_family).map(|group| group.members);
        if let Form::Name(name) = &owner.form
            && let Some(family) = is_family(name).filter(|_| self.names.value(name, &mut Mistakes::default()).is_none())
        {
            let member = Expr::collection(Collection::Nth(family), [self.expect(key, &Sort::Whole)?]);
            return Some((fold(member), Sort::Agent(family)));
        }
        let (map, Sort::Map(entry)) = self.check(owner)? else {
            return self.mistakes.refuse(
                owner.site,
                "only a family or a map can be indexed",
                "write `family[0]` or `map[sender]`",
            );
        };
        Some((Expr::collection(Collection::Lookup(entry.1.clone()), [map, self.agent(key)?.0]), Sort::of(&entry.0)))
    }

    /// `agent in set` or, in a property, `agent in state`
    fn membership(&mut self, agent: &Syntax, place: &Syntax) -> Typed {
        let (agent, members) = self.agent(agent)?;
        let word = match &place.form {
            Form::Name(name) => Some(name.clone()),
            Form::Literal(Value::Text(text)) => Some(Word { text: text.to_string(), site: place.site }),
            _ => None,
        };
        let is_state =
            |word: &Word| matches!(self.names.state_of(members, word, &mut Mistakes::default()), Some(Some(_)));
        let is_set = || matches!(self.quietly(place), Some((_, Sort::Set(_))));
        if let Some(word) = word.filter(|word| is_state(word) || !is_set())
            && let Some(state) = self.names.state_of(members, &word, self.mistakes)
        {
            return Some((Expr::Apply(Operator::InState(state?), [agent].into()), Sort::Bool));
        }
        Some((
            Expr::collection(Collection::Contains, [agent, self.expect(place, &Sort::Set(Members::ANYONE))?]),
            Sort::Bool,
        ))
    }

    /// Checks an expression without reporting anything.
    fn quietly(&self, syntax: &Syntax) -> Typed {
        Checker {
            names: self.names,
            mistakes: &mut Mistakes::default(),
            rows: self.rows.clone(),
            bound: self.bound.clone(),
        }
        .check(syntax)
    }

    fn apply(&mut self, operator: &Operator, operands: &[Syntax]) -> Typed {
        let checked: Vec<Typed> = operands.iter().map(|operand| self.check(operand)).collect();
        let first = checked.first().and_then(|first| Some(&first.as_ref()?.1));
        let joins = matches!(operator, Operator::Arithmetic(Arithmetic::Add | Arithmetic::Subtract))
            && checked.iter().flatten().next().is_some_and(|(_, sort)| sort.members().is_some());
        let mut sound = true;
        for (at, (operand, typed)) in operands.iter().zip(&checked).enumerate() {
            let Some((_, sort)) = typed else { continue };
            sound &= match operator {
                _ if joins => sort.members().is_some() || self.conform(operand, sort, &Sort::Set(Members::ANYONE)),
                Operator::Not | Operator::All | Operator::Any => self.conform(operand, sort, &Sort::Bool),
                Operator::Compare(Comparison::Equal | Comparison::Unequal) | Operator::Among => {
                    first.is_none_or(|first| {
                        let is_free =
                            at == 0 || (first.is_number() && sort.is_number()) || [first, sort].contains(&&Sort::Any);
                        is_free || (self.conform(operand, sort, first) && self.conform(&operands[0], first, sort))
                    })
                }
                Operator::Compare(_) | Operator::Arithmetic(_) | Operator::Abs => {
                    sort.is_number() || self.conform(operand, sort, &Sort::Whole)
                }
                Operator::Call(closure) if !closure.takes[at].takes(sort) => {
                    let message = format!(
                        "wrong type: argument {} of the closure is {}, but it reads {sort}",
                        at + 1,
                        closure.takes[at]
                    );
                    self.mistakes.add(operand.site, message, "change the type of that argument, or what it reads");
                    false
                }
                _ => true,
            };
        }
        let (exprs, sorts): (Vec<Expr>, Vec<Sort>) = checked.into_iter().collect::<Option<_>>().filter(|_| sound)?;
        let number = if sorts.contains(&Sort::Decimal) { Sort::Decimal } else { Sort::Whole };
        let sort = match operator {
            Operator::Arithmetic(arithmetic) if joins => {
                return Some(join(*arithmetic == Arithmetic::Add, exprs, &sorts));
            }
            Operator::Arithmetic(arithmetic) => {
                return Some((
                    exprs.into_iter().reduce(|left, right| fold(Expr::arithmetic(*arithmetic, left, right)))?,
                    number,
                ));
            }
            Operator::Compare(_) => self.check_unit(operands, &exprs).map(|()| Sort::Bool)?,
            Operator::Abs => number,
            Operator::Call(closure) => closure.gives.clone(),
            Operator::Collection(Collection::Pack(names)) => Sort::record(names.iter().cloned()),
            _ => Sort::Bool,
        };
        Some((Expr::Apply(operator.clone(), exprs.into()), sort))
    }

    /// Whether `syntax`, of sort `found`, can stand where `wanted` is. Reports it if not.
    pub fn conform(&mut self, syntax: &Syntax, found: &Sort, wanted: &Sort) -> bool {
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
        self.mistakes.add(
            syntax.site,
            format!("wrong type: {what} is {found}, where {wanted} is needed"),
            wanted.advice_for(found),
        );
        false
    }
}

fn join(adds: bool, exprs: Vec<Expr>, sorts: &[Sort]) -> (Expr, Sort) {
    let members = match [0, 1].map(|at| sorts[at].members().unwrap_or_default()) {
        [left, right] if !adds || right.count == 0 || left == right => left,
        [left, right] if left.count == 0 => right,
        _ => Members::ANYONE,
    };
    (fold(Expr::collection(if adds { Collection::Join } else { Collection::Remove }, exprs)), Sort::Set(members))
}

/// Works out an operation on constants now, unless it fails: that is for the transition to do.
fn fold(expr: Expr) -> Expr {
    let is_constant = expr.operands().iter().all(|operand| matches!(operand, Expr::Constant(_)));
    is_constant.then(|| expr.eval(&|_| Value::Unknown).ok()).flatten().map_or(expr, Expr::Constant)
}
