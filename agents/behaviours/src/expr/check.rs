//! Resolves the names in an expression and checks its types.

use defeater_capture::{AgentId, AgentSet, BeliefId, Members, StateId, Text, Type, Value};

use defeater_runtime::Happening;

use super::parse::{Form, Selection, Syntax};
use super::sort::Sort;
use super::{Arithmetic, Collection, Comparison, Expr, Operator, Place, Quantifier};
use crate::diagnostic::{Mistakes, Site, Word, did_you_mean};

/// A checked expression and its sort. `None` stands for one whose mistake has been reported.
pub type Typed = Option<(Expr, Sort)>;

/// Quantifiers multiply each other's cost.
const MOST_QUANTIFIERS: usize = 3;

/// An agent or a family, as a name stands for it.
pub struct Group {
    pub members: Members,
    pub is_family: bool,
    /// The agent, or the set of the members.
    pub value: Value,
}

/// What the names in an expression mean where it stands.
pub trait Names {
    /// A belief, a param or a word such as `self`; `None` if the name is none of those.
    fn value(&self, name: &Word, mistakes: &mut Mistakes) -> Option<Typed>;
    fn report_unknown(&self, name: &Word, mistakes: &mut Mistakes);
    fn group(&self, name: &str) -> Option<&Group>;
    /// The first id of each agent or family, and one past the last.
    fn firsts(&self) -> Vec<u32>;

    fn belief_of(&self, _owner: Members, name: &Word, mistakes: &mut Mistakes) -> Option<(BeliefId, Sort)> {
        mistakes.add(
            name.site,
            "an agent cannot read another's beliefs",
            "ask it by message; only properties can say `agent.belief`",
        );
        None
    }

    /// In a property: each agent or family that can do what `fired(name)` says, or else `occurred(name)`.
    fn happenings(
        &self,
        _is_firing: bool,
        _owner: Option<Members>,
        _name: &Word,
        _mistakes: &mut Mistakes,
    ) -> Option<Vec<(Members, Happening)>> {
        None
    }

    /// Whether `time` and durations can be said.
    fn has_clock(&self) -> bool {
        false
    }

    /// `None` where `agent in state` cannot be said.
    fn state_of(&self, _owner: Members, _name: &Word, _mistakes: &mut Mistakes) -> Option<Option<StateId>> {
        None
    }
}

pub struct Checker<'a> {
    pub(super) names: &'a dyn Names,
    pub(super) mistakes: &'a mut Mistakes,
    /// The names that stand for a row of a table, outermost first, with its columns.
    pub(super) rows: Vec<(String, std::sync::Arc<[defeater_capture::Field]>)>,
    /// The families whose names stand for one member, inside `any`, `all` or `count`.
    pub(super) bound: Vec<Members>,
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
            self.mistakes.add(site, "this is not a number that fits", super::parse::NUMBERS);
            return None;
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
    pub(super) fn agent(&mut self, syntax: &Syntax) -> Option<(Expr, Members)> {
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
            self.mistakes.add(
                owner.site,
                "only a family or a map can be indexed",
                "write `family[0]` or `map[sender]`",
            );
            return None;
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

    fn function(&mut self, name: &Word, operands: &[Syntax]) -> Typed {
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
                    Expr::collection(Collection::Index(self.names.firsts().into()), [self.agent(agent)?.0]),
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
            self.mistakes.add(name.site, format!("{name} has no family to range over"), help);
            return None;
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
