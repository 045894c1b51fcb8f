//! Rules, events and tables in a scenario file.

use toml::de::DeValue;

use super::behaviour::{ASSUME, DO, NAME, ON, PRIORITY, WHEN};
use super::reader::{Node, Reader, site};
use super::shape::Shape::{self, *};
use super::shape::{FIELDS, Key, key, required};
use crate::declare::rules::{Expectation, OwnEvent, RowSource};
use crate::declare::{Agent, Transition};
use crate::diagnostic::Word;
use crate::{Complex, Composition, Rows, Rules};

pub const RULE: [Key; 7] =
    [NAME, key("context", Text, "The group that it is tested with."), ON, WHEN, ASSUME, PRIORITY, DO];
pub const TABLE: [Key; 2] = [
    required("columns", FIELDS, "The type of each column."),
    key("rows", ROWS, "Its first rows, or a CSV file of them."),
];
pub const ROWS: Shape = Either(&[Text, List(&Either(&[List(&Scalar), Named(&Scalar)]))]);
pub const EVENT: Shape = Either(&[Table(&[&COMPLEX]), FIELDS]);
const COMPLEX: [Key; 6] = [
    key("all", List(&Text), "It comes about when each of these has, in any order."),
    key("any", List(&Text), "It comes about when one of these does."),
    key("sequence", List(&Text), "It comes about when these have, in this order."),
    key("when", Scalar, "What their fields must meet."),
    key("within", Text, "The time from its first part to its last."),
    key("keep", Scalar, "How many occurrences of each part are remembered."),
];
pub const EXPECTATION: [Key; 3] = [
    key("on", Text, "The event that it is about."),
    key("when", Scalar, "What is so before the cycle."),
    required("then", Scalar, "What must be so after it."),
];
const COMPOSITIONS: [(&str, Composition); 3] =
    [("all", Composition::All), ("any", Composition::Any), ("sequence", Composition::Sequence)];

impl<'a> Reader<'a> {
    pub fn rules(&mut self, node: Node<'a>) -> Rules {
        let listed = self.list(node);
        let rule = |node| {
            let [name, context, on, when, assume, priority, actions] = self.keys(node, &RULE)?;
            let rule =
                self.transition(node, [name, None, None, on, None, None, None, when, assume, priority, None, actions]);
            Some(Transition { context: self.word(context), ..rule })
        };
        Rules { site: site(node), rules: listed.into_iter().filter_map(rule).collect() }
    }

    /// The keys of an agent that serve its rules.
    pub fn rule_parts(&mut self, [events, tables, starts, expect]: [Option<Node<'a>>; 4], agent: &mut Agent) {
        agent.events =
            self.entries(events).into_iter().filter_map(|(name, node)| Some((name, self.own_event(node)?))).collect();
        for (name, node) in self.entries(tables) {
            let Some([columns, rows]) = self.keys(node, &TABLE) else { continue };
            agent.declare_table(name, self.fields(columns), self.rows(rows));
        }
        for (name, node) in self.entries(starts) {
            agent.starts.push((
                name,
                self.entries(node).into_iter().map(|(table, rows)| (table, self.rows(Some(rows)))).collect(),
            ));
        }
        agent.expectations =
            self.entries(expect).into_iter().filter_map(|(name, node)| self.expectation(name, node)).collect();
    }

    /// A field may be called `all` too, unless its type is a list of names.
    fn own_event(&mut self, node: Node<'a>) -> Option<OwnEvent> {
        if !node.get_ref().as_table().is_some_and(|table| {
            COMPOSITIONS.iter().any(|(key, _)| table.get(*key).is_some_and(|parts| parts.get_ref().is_array()))
        }) {
            return Some(OwnEvent::Primitive(self.fields(node)));
        }
        let [lists @ .., when, within, keep] = self.keys(node, &COMPLEX)?;
        let mut given =
            COMPOSITIONS.into_iter().zip(lists).filter_map(|((_, composition), parts)| Some((composition, parts?)));
        let (composition, parts) = given.next()?;
        if let Some((_, second)) = given.next() {
            self.mistakes.add(
                site(second),
                "a complex event has one of `all`, `any` and `sequence`",
                "to nest them, give the inner one a name of its own",
            );
        }
        let complex = Complex::of(composition, self.words(parts));
        Some(OwnEvent::Complex(Box::new(Complex {
            when: self.formula(when),
            within: self.period(within),
            keep: self.formula(keep),
            ..complex
        })))
    }

    fn rows(&mut self, node: Option<Node<'a>>) -> Rows {
        if let Some(file) = node.filter(|node| node.get_ref().is_str()).and_then(|node| self.word(node)) {
            return Rows(RowSource::Csv(self.folder.join(file.text), file.site));
        }
        let listed = self.list(node);
        let row = |row: Node<'a>| {
            let cells: Vec<_> = match row.get_ref() {
                DeValue::Array(cells) => cells.iter().map(|cell| (None, cell)).collect(),
                _ => self.entries(row).into_iter().map(|(column, cell)| (Some(column), cell)).collect(),
            };
            Some((
                site(row),
                cells.into_iter().map(|(column, cell)| Some((column, self.literal(cell)?))).collect::<Option<_>>()?,
            ))
        };
        Rows(RowSource::Listed(listed.into_iter().filter_map(row).collect()))
    }

    fn expectation(&mut self, name: Word, node: Node<'a>) -> Option<Expectation> {
        let [on, when, then] = self.keys(node, &EXPECTATION)?;
        Some(Expectation { name, on: self.word(on), when: self.formula(when), then: self.formula(then)? })
    }
}
