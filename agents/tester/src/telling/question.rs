//! One decision in one situation, with its values divided into classes.

use std::fmt::Write;

use defeater_behaviours::Machine;
use defeater_behaviours::classes::{Axis, Class, partition};
use defeater_behaviours::expr::{Expr, Place, Truth};
use defeater_behaviours::grouping::ties;
use defeater_capture::{Text, Trigger, Type, Value};
use defeater_runtime::Behaviour;
use indexmap::{IndexMap, IndexSet};

use super::layout::{Layout, Tellable};
use super::peers::Peers;

/// How far the test agent may go.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Licence {
    /// It never contradicts a known fact, or what is true of the inputs.
    Truthful,
    /// It may.
    Lying,
    /// It also chooses the vars, to see whether any situation at all would do.
    Omnipotent,
}

/// Values that conditions tie together, and their classes.
pub struct Group {
    /// Each value's number in the facts, and its place.
    pub members: Vec<(usize, Place)>,
    pub classes: Vec<Class>,
}

pub struct Question {
    pub groups: Vec<Group>,
    /// The classes, as facts for `telling.lp`. Many situations come to the same ones.
    pub facts: String,
    /// Whether the classes stand for all values.
    pub exact: bool,
    /// Whether anything told now matters later.
    pub lasts: bool,
    /// Whether some value makes a guard fail.
    pub can_fail: bool,
}

pub struct Asker<'a> {
    pub machine: &'a Machine,
    pub peers: &'a Peers<'a>,
    pub layout: &'a Layout,
    /// The values of the layout's context.
    pub context: &'a [Value],
    /// A value whose future cannot be foreseen is tried whole if its type has at most this many.
    pub grain: u64,
}

impl Asker<'_> {
    /// `None` if there is nothing to choose.
    pub fn question(&self, licence: Licence, effort: &mut u64) -> Option<Question> {
        let places: IndexSet<Place> = match licence {
            Licence::Truthful => {
                self.layout.tellable.keys().copied().filter(|&place| !self.fixed(place).is_known()).collect()
            }
            Licence::Lying => self.layout.tellable.keys().copied().collect(),
            Licence::Omnipotent => self.layout.conditions.iter().take(self.layout.own).flat_map(Expr::reads).collect(),
        };
        if places.is_empty() && licence != Licence::Omnipotent {
            return None;
        }
        let mut question =
            Question { groups: Vec::new(), facts: String::new(), exact: true, lasts: false, can_fail: false };
        let words = self.words(&places);
        for (members, conditions) in self.ties(&places, licence).into_values() {
            let members = members.into_iter().map(|member| (member, places[member])).collect();
            self.add_group(&mut question, members, &conditions, licence, &words, effort);
        }
        Some(question)
    }

    fn fixed(&self, place: Place) -> Value {
        super::look_up(&self.layout.context, self.context, place)
    }

    /// An axis for `place`, and whether its values stand for all.
    fn axis(&self, place: Place, words: &[Text], licence: Licence) -> (Axis, bool) {
        let ty = self.machine.type_of(place);
        let is_kept = self.layout.tellable.get(&place).is_some_and(|tellable| !tellable.carried.is_empty());
        let (agents, exact) = match (place, ty, self.layout.trigger) {
            (Place::Sender, _, Trigger::Message(kind)) => self.peers.senders(kind, self.context, !is_kept),
            (_, Type::Agent(among), _) => self.peers.agents(*among, self.context),
            (_, Type::Set(among), _) => self.peers.sets(place, *among, self.context),
            (_, Type::Any(_) | Type::Map(..) | Type::Table(_), _) => (Vec::new(), false),
            _ => return (Axis::new(place, ty, words, Vec::new()), true),
        };
        // Agents are alike only given what is remembered of them, which an omnipotent teller leaves open.
        let known = Some(self.fixed(place)).filter(Value::is_known);
        (
            Axis::new(place, ty, words, agents.into_iter().chain(known).collect()),
            exact && licence != Licence::Omnipotent,
        )
    }

    /// The texts worth telling: those that the agent knows of, and a new one for each place.
    fn words(&self, places: &IndexSet<Place>) -> Vec<Text> {
        let wanted = places.iter().filter(|&&place| *self.machine.type_of(place) == Type::Text).count();
        if wanted == 0 {
            return Vec::new();
        }
        let held =
            self.context.iter().filter_map(|value| if let Value::Text(text) = value { Some(text) } else { None });
        let mut words: IndexSet<Text> = self.machine.words().iter().chain(held).cloned().collect();
        let enough = words.len() + wanted;
        for stranger in 2.. {
            if words.len() == enough {
                break;
            }
            words.insert(format!("other{stranger}").into());
        }
        words.into_iter().collect()
    }

    /// The places and the conditions, by position, in groups that share nothing.
    fn ties(&self, places: &IndexSet<Place>, licence: Licence) -> IndexMap<Option<usize>, (Vec<usize>, Vec<usize>)> {
        let count = if licence == Licence::Omnipotent { self.layout.own } else { self.layout.conditions.len() };
        let mut groups = ties(places, self.layout.conditions.iter().take(count));
        if let Some((_, untied)) = groups.get_mut(&None) {
            untied.retain(|&condition| condition < self.layout.own);
        }
        groups.retain(|_, (members, conditions)| !members.is_empty() || !conditions.is_empty());
        groups
    }

    fn add_group(
        &self,
        question: &mut Question,
        members: Vec<(usize, Place)>,
        conditions: &[usize],
        licence: Licence,
        words: &[Text],
        effort: &mut u64,
    ) {
        let nothing = Tellable::default();
        let tellable = |place: Place| {
            self.layout.tellable.get(&place).filter(|_| licence != Licence::Omnipotent).unwrap_or(&nothing)
        };
        // No condition shows what it will mean that this agent rather than that one was remembered.
        let is_agent = |place| matches!(self.machine.type_of(place), Type::Agent(_) | Type::Set(_));
        let is_opaque = |place| tellable(place).unforeseen || (is_agent(place) && !tellable(place).kept.is_empty());
        let (mut axes, mut sampled) = (Vec::new(), false);
        for &(_, place) in &members {
            let (mut axis, exact) = self.axis(place, words, licence);
            axis.special = Some(self.fixed(place)).filter(Value::is_known);
            if axis.special.is_none() && is_opaque(place) {
                axis.keep_apart = axis.last() < self.grain || !matches!(self.machine.type_of(place), Type::Number(_));
                sampled |= !axis.keep_apart;
            }
            question.exact &= exact;
            axes.push(axis);
        }
        let exprs: Vec<&Expr> = conditions.iter().map(|&condition| &self.layout.conditions[condition]).collect();
        let mut partition = partition(&axes, &exprs, &|place| self.fixed(place), sampled, effort);
        let truth = conditions
            .iter()
            .position(|&condition| Some(condition) == self.layout.truth)
            .filter(|_| licence == Licence::Truthful);
        let is_true = |class: &Class| truth.is_none_or(|column| class.truths[column] == Truth::True);
        if partition.classes.iter().any(is_true) {
            partition.classes.retain(is_true);
        }
        question.exact &= partition.exact && !sampled;

        let (group, classes, facts) = (question.groups.len(), partition.classes, &mut question.facts);
        let own = conditions.partition_point(|&condition| condition < self.layout.own);
        _ = write!(facts, "class({group},0..{}).", classes.len() - 1);
        for (column, condition) in conditions[..own].iter().enumerate() {
            // Listing only the exceptions keeps a decision among many cases linear in their number.
            let truths = || classes.iter().map(|class| class.truths[column]);
            let usual = TRUTHS.into_iter().max_by_key(|&usual| truths().filter(|&truth| truth == usual).count());
            let usual = usual.expect("there are four truths");
            question.can_fail |= truths().any(|truth| truth == Truth::Faulty);
            _ = write!(facts, "usually({condition},{}).", name(usual));
            for (at, truth) in truths().enumerate().filter(|(_, truth)| *truth != usual) {
                _ = write!(facts, "truth({group},{at},{condition},{}).", name(truth));
            }
        }
        for (column, (&(member, place), axis)) in members.iter().zip(&axes).enumerate() {
            for (condition, _) in
                conditions[..own].iter().zip(&exprs).filter(|(_, expr)| expr.reads().any(|read| read == place))
            {
                _ = write!(facts, "reads({condition},{member}).");
            }
            if let Some(known) = &axis.special {
                _ = write!(facts, "known({member}).");
                for (at, _) in classes.iter().enumerate().filter(|(_, class)| class.values[column] != *known) {
                    _ = write!(facts, "differs({group},{at},{member}).");
                }
                continue;
            }
            _ = write!(
                facts,
                "{}({member}).",
                if matches!(place, Place::Field(..) | Place::Sender) { "field" } else { "free" }
            );
            let Tellable { ahead, kept, carried, .. } = tellable(place);
            carried.iter().for_each(|default| _ = write!(facts, "carried({default},{member})."));
            kept.iter().for_each(|outcome| {
                _ = write!(facts, "kept({},{member}).", outcome.map_or("none".into(), |at| at.to_string()))
            });
            question.lasts |= !kept.is_empty();
            let mut futures = IndexSet::new();
            for (at, class) in classes.iter().enumerate().filter(|_| !kept.is_empty()) {
                let later = conditions.iter().zip(&class.truths).filter(|(condition, _)| ahead.contains(condition));
                let future = (
                    later.map(|(_, truth)| *truth).collect::<Vec<_>>(),
                    is_opaque(place).then(|| &class.values[column]),
                );
                _ = write!(facts, "future({group},{at},{member},{}).", futures.insert_full(future).0);
            }
        }
        question.groups.push(Group { members, classes });
    }
}

const TRUTHS: [Truth; 4] = [Truth::True, Truth::False, Truth::Unknown, Truth::Faulty];

fn name(truth: Truth) -> &'static str {
    match truth {
        Truth::True => "true",
        Truth::False => "false",
        Truth::Unknown => "unknown",
        Truth::Faulty => "faulty",
    }
}
