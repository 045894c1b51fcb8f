//! Compiles the actions that send something, and notes whom they reach.

use std::num::NonZeroU64;

use defeater_capture::{BeliefId, KindId, Members, Type, Value};
use defeater_runtime::DirectoryAction;
use indexmap::IndexSet;

use super::actions::Actions;
use super::beliefs::{CONTENT, Declared, PEER};
use super::kinds::FieldTypes;
use super::operand::{Operand, fill};
use super::unless_mistaken;
use crate::declare::Period;
use crate::diagnostic::{Site, Word};
use crate::expr::check::{Checker, Names};
use crate::expr::sort::Sort;
use crate::expr::statement::{Contents, Target};
use crate::expr::{Collection, Expr, Operator, Place};
use crate::{Action, Verb};

/// Whom an agent's actions reach.
#[derive(Default)]
pub struct Reach {
    /// Each kind that it sends, and to whom.
    pub sends: Vec<(KindId, Members)>,
    /// Those that it names, rather than answers: its partners, and the families of the rest.
    pub partners: IndexSet<Expr>,
    pub contacts: Vec<Members>,
    pub registers: Vec<KindId>,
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
        if root.opening_kind(&self.scope.globals.kinds) == Some(kind) {
            self.scope
                .globals
                .kinds
                .fields(kind)
                .names()
                .enumerate()
                .for_each(|(at, field)| keep(&format!("msg.{field}"), Place::Field(kind, at)));
        }
    }

    pub(super) fn send<E: Operand>(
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
            globals.kinds.by_name.find(name, self.mistakes).map(|(kind, entry)| (KindId::from(kind), entry))?;
        if entry.is_notice {
            return self.mistakes.refuse(
                name.site,
                format!("only Defeater sends {name}"),
                "declare a kind of your own",
            );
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

    pub(super) fn forward<E: Operand>(&mut self, word: &Word, changes: &[(Word, E)]) -> Option<(Verb, Vec<Expr>)> {
        let Some(kind) = self.scope.on else {
            return self.mistakes.refuse(word.site, "there is no message to forward", "add `on` to the transition");
        };
        let (kind, fields) = (kind?, self.scope.globals.kinds.fields(kind?));
        let operands = fields.names().zip(fill(word, fields, changes, false, &self.scope, self.mistakes)?).enumerate();
        let is_changed = |name: &str| changes.iter().any(|(field, _)| field.text == name);
        let operands =
            operands.map(|(at, (name, new))| if is_changed(name) { new } else { Expr::Read(Place::Field(kind, at)) });
        Some((Verb::Forward(kind), operands.collect()))
    }

    pub(super) fn raise<E: Operand>(&mut self, event: &Word, given: &[(Word, E)]) -> Option<(Verb, Vec<Expr>)> {
        let kinds = &self.scope.globals.kinds;
        if !self.scope.tree.parts[self.scope.part].fsm.is_rules {
            return self.mistakes.refuse(
                event.site,
                "only a rule can raise an event",
                "to set rules off, `send` a message to `self`",
            );
        }
        let kind = kinds.event(self.scope.name, event, self.mistakes)?;
        if kinds.fields(kind).names().any(|field| field.contains('.')) {
            return self.mistakes.refuse(event.site, format!("{event} is a complex event"), "raise its parts");
        }
        Some((Verb::Raise(kind), fill(event, kinds.fields(kind), given, true, &self.scope, self.mistakes)?))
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

    pub(super) fn directory<E: Operand>(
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
    pub(super) fn agents(&mut self, Target { text, expr }: &Target<impl Operand>) -> Option<(Expr, Members)> {
        let holds_agents = |(_, belief): (_, &Declared)| matches!(belief.ty, Some(Type::Agent(_) | Type::Set(_)));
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
            _ if is_partner(&expr) => _ = self.reach.partners.insert(expr.clone()),
            _ => self.reach.contacts.push(members),
        }
        Some((expr, members))
    }
}

/// Whether an expression names one agent, and always the same one for the same member of a family.
fn is_partner(expr: &Expr) -> bool {
    let is_one = matches!(expr, Expr::Read(_) | Expr::Apply(Operator::Collection(Collection::Nth(_)), _));
    let is_closure = |part: &Expr| matches!(part, Expr::Apply(Operator::Call(_), _));
    is_one && expr.reads().all(|place| place == Place::Me) && !expr.parts().any(is_closure)
}
