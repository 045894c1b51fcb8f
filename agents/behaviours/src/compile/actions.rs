//! Compiles the actions of one transition.

use std::num::NonZeroU64;

use defeater_capture::{BeliefId, BeliefKind, KindId, Members, Type, Value};
use defeater_runtime::DirectoryAction;

use super::beliefs::{CONTENT, PEER, opening_kind};
use super::kinds::FieldTypes;
use super::operand::Operand;
use super::scope::Scope;
use super::unless_mistaken;
use crate::declare::{Deed, Period};
use crate::diagnostic::{Mistakes, Site, Word};
use crate::expr::check::{Checker, Names};
use crate::expr::sort::Sort;
use crate::expr::statement::{self, Contents, Statement, Target};
use crate::expr::{Collection, Expr, Operator, Place, Query};
use crate::{Action, Verb};

/// Whom an agent's actions reach.
#[derive(Default)]
pub struct Reach {
    /// Each kind that it sends, and to whom.
    pub sends: Vec<(KindId, Members)>,
    /// Those that it names, rather than answers.
    pub contacts: Vec<Members>,
    pub partners: Vec<Expr>,
    pub registers: Vec<KindId>,
}

pub struct Actions<'a> {
    pub scope: Scope<'a>,
    pub reach: &'a mut Reach,
    pub mistakes: &'a mut Mistakes,
    pub done: Vec<Action>,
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

impl Actions<'_> {
    /// Has a transition on the message that opens a conversation keep its sender and fields for the rest of it.
    pub fn keep_opening(&mut self, opens: bool) {
        let (Some(root), Some(Some(kind))) = (self.scope.serving(), self.scope.on) else { return };
        let mut keep = |name: &str, place| {
            let var = self.scope.beliefs.id(&root.path, name).expect("a serving behaviour has it");
            self.done.push(Action { verb: Verb::Assign(var), operands: vec![Expr::Read(place)] });
        };
        if opens {
            keep(PEER, Place::Sender);
        }
        if opening_kind(&root.fsm, self.scope.globals) == Some(kind) {
            self.scope
                .globals
                .kinds
                .fields(kind)
                .names()
                .enumerate()
                .for_each(|(at, field)| keep(&format!("msg.{field}"), Place::Field(kind, at)));
        }
    }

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
                    return self.refuse(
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
                return self.refuse(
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
                    return self.refuse(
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

    fn send<E: Operand>(
        &mut self,
        name: &Word,
        payload: &Contents<E>,
        to: Option<&Target<E>>,
        by: Option<&Period>,
        site: Site,
    ) -> Option<()> {
        let globals = self.scope.globals;
        let (to, within) = (to.map(|to| self.agents(to)), by.map(|by| globals.constants.duration(by, self.mistakes)));
        if to.is_none() && self.scope.on.is_none() && self.scope.serving().is_none() {
            self.mistakes.add(
                name.site,
                "there is no message to reply to",
                "add `on` to the transition, or write `send … to agent`",
            );
        }
        let (kind, entry) =
            globals.kinds.table.find(name, self.mistakes).map(|(kind, entry)| (KindId::from(kind), entry))?;
        if entry.is_notice {
            return self.refuse(name.site, format!("only Defeater sends {name}"), "declare a kind of your own");
        }
        // What a protocol's template sends is mended where the protocol is used.
        let name = &Word { site: if matches!(name.site, Site::Rust(_)) { site } else { name.site }, ..name.clone() };
        let mut operands = match payload {
            Contents::Each(given) => fill(name, &entry.fields, given, true, &self.scope, self.mistakes)?,
            Contents::Whole(whole) => self.unpack(whole, &entry.fields)?,
        };
        let within_ns =
            unless_mistaken(within)?.map(|within| NonZeroU64::new(within.as_nanos() as u64).unwrap_or(NonZeroU64::MIN));
        let (receiver, members) = unless_mistaken(to)?.unzip();
        self.reach.sends.push((kind, members.unwrap_or(Members::ANYONE)));
        let verb = if receiver.is_some() { Verb::Send(kind, within_ns) } else { Verb::Reply(kind, within_ns) };
        operands.extend(receiver);
        self.done.push(Action { verb, operands });
        if matches!(payload, Contents::Whole(_)) {
            self.hold(Expr::Constant(Value::Unknown));
        }
        Some(())
    }

    fn forward<E: Operand>(&mut self, word: &Word, changes: &[(Word, E)]) -> Option<(Verb, Vec<Expr>)> {
        let Some(kind) = self.scope.on else {
            return self.refuse(word.site, "there is no message to forward".into(), "add `on` to the transition");
        };
        let (kind, fields) = (kind?, self.scope.globals.kinds.fields(kind?));
        let operands = fields.names().zip(fill(word, fields, changes, false, &self.scope, self.mistakes)?).enumerate();
        let is_changed = |name: &str| changes.iter().any(|(field, _)| field.text == name);
        let operands =
            operands.map(|(at, (name, new))| if is_changed(name) { new } else { Expr::Read(Place::Field(kind, at)) });
        Some((Verb::Forward(kind), operands.collect()))
    }

    fn raise<E: Operand>(&mut self, event: &Word, given: &[(Word, E)]) -> Option<(Verb, Vec<Expr>)> {
        let kinds = &self.scope.globals.kinds;
        if !self.scope.tree.parts[self.scope.part].fsm.is_rules {
            return self.refuse(
                event.site,
                "only a rule can raise an event".into(),
                "to set rules off, `send` a message to `self`",
            );
        }
        let kind = kinds.event(self.scope.name, event, self.mistakes)?;
        if kinds.fields(kind).names().any(|field| field.contains('.')) {
            return self.refuse(event.site, format!("{event} is a complex event"), "raise its parts");
        }
        Some((Verb::Raise(kind), fill(event, kinds.fields(kind), given, true, &self.scope, self.mistakes)?))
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
            return self.refuse(name.site, format!("{name} is not a table"), "declare it under `tables`");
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

    /// The fields of a whole message. It is worked out once, and held while they are taken from it.
    fn unpack(&mut self, whole: &impl Operand, fields: &FieldTypes) -> Option<Vec<Expr>> {
        let whole = self.value(whole, Some(Sort::record(fields.names().map(Into::into))))?;
        let held = Expr::Read(Place::Belief(self.hold(whole)));
        Some(fields.names().map(|field| Expr::collection(Collection::Part(field.into()), [held.clone()])).collect())
    }

    fn hold(&mut self, value: Expr) -> BeliefId {
        let var = self.scope.beliefs.id("", CONTENT).expect("an agent that sends whole messages has it");
        self.done.push(Action { verb: Verb::Assign(var), operands: vec![value] });
        var
    }

    fn directory<E: Operand>(
        &mut self,
        action: DirectoryAction,
        service: &Word,
        given: &[(Word, E)],
        lease: Option<&Period>,
    ) -> Option<(Verb, Vec<Expr>)> {
        let globals = self.scope.globals;
        let lease = lease.map(|lease| globals.constants.duration(lease, self.mistakes));
        let (_, (properties, found)) = globals.kinds.services.find(service, self.mistakes)?;
        let registers = matches!(action, DirectoryAction::Register(_));
        let operands = fill(service, properties, given, registers, &self.scope, self.mistakes)?;
        self.reach.contacts.push(Members::ANYONE);
        self.reach.registers.extend(registers.then_some(*found));
        Some((
            Verb::Directory(
                if registers { DirectoryAction::Register(unless_mistaken(lease)?) } else { action },
                *found,
            ),
            operands,
        ))
    }

    /// An agent or a set of them, and who they can be.
    fn agents(&mut self, Target { text, expr }: &Target<impl Operand>) -> Option<(Expr, Members)> {
        let holds_agents =
            |(_, belief): (_, &super::beliefs::Declared)| matches!(belief.ty, Some(Type::Agent(_) | Type::Set(_)));
        let named = self.scope.group(&text.text).filter(|_| !self.scope.belief(&text.text).is_some_and(holds_agents));
        let (expr, members) = match named {
            Some(group) => (Expr::Constant(group.value.clone()), group.members),
            None => {
                let syntax = expr.syntax(self.mistakes)?;
                let mut checker = Checker::new(&self.scope, self.mistakes);
                let (expr, sort) = checker.check(&syntax)?;
                (
                    expr,
                    sort.members().or_else(|| {
                        checker.conform(&syntax, &sort, &Sort::Agent(Members::ANYONE)).then_some(Members::ANYONE)
                    })?,
                )
            }
        };
        match &expr {
            // Whoever sent a message has already put the two together.
            Expr::Read(Place::Sender) => {}
            _ if is_partner(&expr) => self.reach.partners.push(expr.clone()),
            _ => self.reach.contacts.push(members),
        }
        Some((expr, members))
    }

    fn is_slip_for_behaviour(&self, name: &Word) -> bool {
        let is_known = self.scope.group(&name.text).is_some() || self.scope.belief(&name.text).is_some();
        !is_known && crate::diagnostic::nearest(&name.text, self.scope.tree.behaviours.names()).is_some()
    }

    fn value(&mut self, written: &impl Operand, wanted: Option<Sort>) -> Option<Expr> {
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
            (BeliefKind::Var, _) => {
                self.refuse(name.site, format!("{name} is set by the environment"), "an action can set only `vars`")
            }
            _ => self.refuse(
                name.site,
                format!("{name} is not a fact"),
                "only `facts` can be forgotten; `clear` empties a var",
            ),
        }
    }

    fn refuse<T>(&mut self, site: Site, message: String, help: &str) -> Option<T> {
        self.mistakes.add(site, message, help);
        None
    }
}

/// An action as reports show it.
pub fn shown(deed: &Deed) -> String {
    match deed {
        Deed::Written(text) => text.text.trim().into(),
        Deed::Built(Statement::Assign(var, value)) => format!("{} = {}", var.text, value.shown()),
        Deed::Built(Statement::Run(closure)) => closure.shown(),
        Deed::Built(Statement::Send { kind, payload, to, .. }) => {
            let contents = match payload {
                Contents::Each(fields) => fields
                    .iter()
                    .map(|(name, value)| format!("{} = {}", name.text, value.shown()))
                    .collect::<Vec<_>>()
                    .join(", "),
                Contents::Whole(whole) => whole.shown(),
            };
            let message = if contents.is_empty() { kind.text.clone() } else { format!("{}({contents})", kind.text) };
            to.as_ref().map_or(format!("reply {message}"), |to| format!("send {message} to {}", to.text.text))
        }
        // The builder makes no other kind of statement.
        Deed::Built(_) => "launch the task".into(),
    }
}

/// Whether an expression names one agent, and always the same one for the same member of a family.
fn is_partner(expr: &Expr) -> bool {
    let is_one = matches!(expr, Expr::Read(_) | Expr::Apply(Operator::Collection(Collection::Nth(_)), _));
    is_one
        && expr.reads().all(|place| place == Place::Me)
        && !expr
            .parts()
            .any(|part| matches!(part, Expr::Apply(Operator::Call(_) | Operator::Query(_) | Operator::Quantify(..), _)))
}
