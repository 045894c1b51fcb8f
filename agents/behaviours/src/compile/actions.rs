//! Compiles the actions of one transition.

use defeater_capture::{BeliefId, BeliefKind, Members, Type};

use super::kinds::FieldTypes;
use super::messaging::Reach;
use super::operand::{Operand, fill};
use super::scope::Scope;
use crate::declare::Deed;
use crate::diagnostic::{Mistakes, Site, Word, nearest};
use crate::expr::check::{Checker, Names};
use crate::expr::sort::Sort;
use crate::expr::statement::{self, Statement};
use crate::expr::{Expr, Operator, Place, Query};
use crate::{Action, Verb};

pub struct Actions<'a> {
    pub scope: Scope<'a>,
    pub reach: &'a mut Reach,
    pub mistakes: &'a mut Mistakes,
    pub done: Vec<Action>,
}

impl Actions<'_> {
    /// `None` if the action has a mistake.
    pub fn add(&mut self, deed: &Deed, site: Site) -> Option<()> {
        match deed {
            Deed::Written(text) => {
                statement::parse(text, self.mistakes).and_then(|statement| self.statement(&statement, site))
            }
            Deed::Built(statement) => self.statement(statement, site),
        }
    }

    fn statement<E: Operand>(&mut self, statement: &Statement<E>, site: Site) -> Option<()> {
        let (verb, operands) = match statement {
            Statement::Assign(name, written) => {
                let var = self.belief(name, BeliefKind::Var);
                let expr = self.value(written, var.as_ref().and_then(|(_, ty)| ty.as_ref()).map(Sort::of));
                (Verb::Assign(var?.0), vec![expr?])
            }
            Statement::Put(name, key, written) => {
                let (map, ty) = self.belief(name, BeliefKind::Var)?;
                let Type::Map(_, entry) = ty? else {
                    return self.mistakes.refuse(
                        name.site,
                        format!("{name} is not a map"),
                        "declare it as `{ map = \"family\", type = … }`",
                    );
                };
                let [key, value] = [(key, Sort::Agent(Members::ANYONE)), (written, Sort::of(&entry.0))]
                    .map(|(written, sort)| self.value(written, Some(sort)));
                (Verb::Put(map), vec![key?, value?])
            }
            Statement::Clear(name) => self
                .belief(name, BeliefKind::Var)
                .and_then(|(var, ty)| Some((Verb::Assign(var), vec![Expr::Constant(ty?.empty())])))?,
            Statement::Forget(name) => (Verb::Forget(self.belief(name, BeliefKind::Fact)?.0), Vec::new()),
            Statement::Send { kind, payload, to, by } => {
                return self.send(kind, payload, to.as_ref(), by.as_ref(), site);
            }
            Statement::Forward(word, changes) => self.forward(word, changes)?,
            Statement::Raise(event, given) => self.raise(event, given)?,
            Statement::Insert(table, given) => self.change_table(table, None, Some(given), None)?,
            Statement::Update { row, table, changes, filter } => {
                self.change_table(table, Some(row), changes.as_deref(), filter.as_ref())?
            }
            Statement::Run(closure) => (Verb::Run, vec![self.value(closure, None)?]),
            Statement::Fail(reason) => (Verb::Fail, vec![self.value(reason, None)?]),
            Statement::Log(parts) => (
                Verb::Log,
                parts
                    .iter()
                    .map(|part| self.value(part, None))
                    .collect::<Vec<_>>()
                    .into_iter()
                    .collect::<Option<_>>()?,
            ),
            Statement::Start(target) => match self.scope.tree.behaviours.entries.get(&target.text.text) {
                Some(&behaviour) => (Verb::Begin(behaviour), Vec::new()),
                None if self.is_slip_for_behaviour(&target.text) => {
                    return self.scope.tree.behaviours.find(&target.text, self.mistakes).map(drop);
                }
                None => (Verb::Start, vec![self.agents(target)?.0]),
            },
            Statement::Stop(target) if self.scope.tree.behaviours.entries.contains_key(&target.text.text) => {
                return self.mistakes.refuse(
                    target.text.site,
                    format!("{} is a behaviour", target.text),
                    "`stop` is for agents; write `retire`",
                );
            }
            Statement::Stop(target) => (Verb::Stop, vec![self.agents(target)?.0]),
            Statement::Retire(name) => {
                (Verb::Retire(*self.scope.tree.behaviours.find(name, self.mistakes)?.1), Vec::new())
            }
            Statement::Directory { action, service, properties, lease } => {
                self.directory(*action, service, properties, lease.as_ref())?
            }
            Statement::Launch(code, reads, kinds) => {
                let arguments: Vec<_> =
                    reads.iter().zip(&code.takes).map(|(read, sort)| self.value(read, Some(sort.clone()))).collect();
                let [returned, raised] = kinds.each_ref().map(|kind| self.scope.globals.kinds.id(&kind.text));
                let declared =
                    self.scope.globals.kinds.fields(returned?).entries.values().flatten().next().map(Sort::of);
                if let Some(declared) = declared.filter(|declared| !declared.takes(&code.gives)) {
                    return self.mistakes.refuse(
                        site,
                        format!("wrong type: the task gives {}, where {declared} is declared", code.gives),
                        "change one of them",
                    );
                }
                (Verb::Launch(code.clone(), [returned?, raised?]), arguments.into_iter().collect::<Option<_>>()?)
            }
        };
        self.done.push(Action { verb, operands });
        Some(())
    }

    /// With no `row`, an insert; with no `cells`, a delete. Each gives the table a new value.
    fn change_table<E: Operand>(
        &mut self,
        name: &Word,
        row: Option<&Word>,
        cells: Option<&[(Word, E)]>,
        filter: Option<&E>,
    ) -> Option<(Verb, Vec<Expr>)> {
        let (var, ty) = self.belief(name, BeliefKind::Var)?;
        let Type::Table(columns) = ty? else {
            return self.mistakes.refuse(name.site, format!("{name} is not a table"), "declare it under `tables`");
        };
        let mut operands = vec![Expr::Read(Place::Belief(var))];
        let Some(row) = row else {
            let types = FieldTypes {
                what: "column",
                entries: columns.iter().map(|column| (column.name.to_string(), Some(column.ty.clone()))).collect(),
            };
            operands.extend(fill(name, &types, cells?, true, &self.scope, self.mistakes)?);
            return Some((
                Verb::Assign(var),
                vec![Expr::Apply(Operator::Query(Query::Insert(columns)), operands.into())],
            ));
        };
        let checked = |written: &E, wanted: &Sort, mistakes: &mut Mistakes| {
            let (syntax, mut checker) = (written.syntax(mistakes)?, Checker::new(&self.scope, mistakes));
            checker.bind(row, columns.clone()).and_then(|()| checker.expect(&syntax, wanted))
        };
        operands.push(
            filter.map_or(Some(Expr::Constant(true.into())), |filter| checked(filter, &Sort::Bool, self.mistakes))?,
        );
        operands.extend((0..cells.map_or(0, |_| columns.len())).map(|column| Expr::Read(Place::Cell(0, column))));
        for (column, written) in cells.into_iter().flatten() {
            let Some(at) = columns.iter().position(|known| known.name == column.text) else {
                self.mistakes.unknown("column", column, columns.iter().map(|known| known.name.as_str()));
                return None;
            };
            operands[2 + at] = checked(written, &Sort::of(&columns[at].ty), self.mistakes)?;
        }
        let query = cells.map_or(Query::Delete, |_| Query::Update(columns));
        Some((Verb::Assign(var), vec![Expr::Apply(Operator::Query(query), operands.into())]))
    }

    fn is_slip_for_behaviour(&self, name: &Word) -> bool {
        let is_known = self.scope.group(&name.text).is_some() || self.scope.belief(&name.text).is_some();
        !is_known && nearest(&name.text, self.scope.tree.behaviours.names()).is_some()
    }

    pub(super) fn value(&mut self, written: &impl Operand, wanted: Option<Sort>) -> Option<Expr> {
        written.checked(wanted.as_ref(), &self.scope, self.mistakes)
    }

    fn belief(&mut self, name: &Word, wanted: BeliefKind) -> Option<(BeliefId, Option<Type>)> {
        let Some((belief, declared)) = self.scope.belief(&name.text) else {
            self.scope.report_unknown(name, self.mistakes);
            return None;
        };
        match (wanted, declared.kind) {
            (BeliefKind::Var, BeliefKind::Var | BeliefKind::Hidden) | (BeliefKind::Fact, BeliefKind::Fact) => {
                Some((belief, declared.ty.clone()))
            }
            (BeliefKind::Var, _) => self.mistakes.refuse(
                name.site,
                format!("{name} is set by the environment"),
                "an action can set only `vars`",
            ),
            _ => self.mistakes.refuse(
                name.site,
                format!("{name} is not a fact"),
                "only `facts` can be forgotten; `clear` empties a var",
            ),
        }
    }
}
