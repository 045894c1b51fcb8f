//! Reads TOML values as the shapes that a scenario needs, and reports those that are something else.
//!
//! Deserialising would stop at the first mistake; this goes on, so that all are shown at once.

use defeater_capture::{Decimal, Value};
use toml::Spanned;
use toml::de::DeValue;

use super::shape::Key;
use crate::declare::{Formula, Period, Span, Written};
use crate::diagnostic::{Mistakes, Site, Word, nearest};
use crate::expr::parse::NUMBERS;

pub type Node<'a> = &'a Spanned<DeValue<'a>>;

/// The value of each of some keys, if it is there.
pub type Values<'a, const N: usize> = [Option<Node<'a>>; N];

pub fn site(node: Node) -> Site {
    Site::span(node.span())
}

pub struct Reader<'a> {
    pub text: &'a str,
    /// Where the files that it names are looked for.
    pub folder: &'a std::path::Path,
    pub mistakes: Mistakes,
}

impl<'a> Reader<'a> {
    /// Reports a value of the wrong shape.
    pub fn wrong<T>(&mut self, node: Node, wanted: &str) -> Option<T> {
        let found = match node.get_ref() {
            DeValue::String(_) => "text",
            DeValue::Integer(_) | DeValue::Float(_) => "a number",
            DeValue::Boolean(_) => "true or false",
            DeValue::Datetime(_) => "a date",
            DeValue::Array(_) => "a list",
            DeValue::Table(_) => "a table",
        };
        self.mistakes.refuse(site(node), format!("{found} cannot stand here"), format!("write {wanted}"))
    }

    /// The entries of a table whose keys are the user's own names.
    pub fn entries(&mut self, node: impl Into<Option<Node<'a>>>) -> Vec<(Word, Node<'a>)> {
        let table = node.into().and_then(|node| {
            node.get_ref().as_table().or_else(|| self.wrong(node, "a table, such as `{ key = value }`"))
        });
        table
            .into_iter()
            .flatten()
            .map(|(key, value)| (Word { text: key.get_ref().to_string(), site: Site::span(key.span()) }, value))
            .collect()
    }

    /// The values of a table's `keys`. Any other key is reported, and so is one that is required and missing.
    pub fn keys<const N: usize>(&mut self, node: Node<'a>, keys: &[Key; N]) -> Option<Values<'a, N>> {
        self.keys_in_two(node, keys, &[]).map(|(values, [])| values)
    }

    /// The same, for a table that has two lists of keys.
    pub fn keys_in_two<const N: usize, const M: usize>(
        &mut self,
        node: Node<'a>,
        first: &[Key; N],
        second: &[Key; M],
    ) -> Option<(Values<'a, N>, Values<'a, M>)> {
        let (keys, mut values) = (|| first.iter().chain(second).map(|key| key.name), ([None; N], [None; M]));
        for (key, value) in self.entries(node) {
            let exact = keys().position(|known| known == key.text);
            if exact.is_none() {
                self.mistakes.unknown("key", &key, keys());
            }
            // Reading on as if a misspelt key were right keeps one slip from causing many messages.
            let at = exact
                .or_else(|| nearest(&key.text, keys()).and_then(|likely| keys().position(|known| known == likely)));
            if let Some(slot) = at
                .and_then(|at| values.0.iter_mut().chain(&mut values.1).nth(at))
                .filter(|slot| exact.is_some() || slot.is_none())
            {
                *slot = Some(value);
            }
        }
        node.get_ref().as_table()?;
        for (key, value) in first.iter().zip(values.0).filter(|(key, _)| key.is_required) {
            self.required(node, key.name, value);
        }
        Some(values)
    }

    pub fn flag(&mut self, node: Option<Node>) -> bool {
        node.and_then(|node| node.get_ref().as_bool().or_else(|| self.wrong(node, "true or false"))).unwrap_or(false)
    }

    /// The meaning of a word that must be one of `named`, which are each a `what`.
    pub fn one_of<T: Copy>(&mut self, what: &str, word: &Word, named: &[(&str, T)]) -> Option<T> {
        let found = named.iter().find(|(name, _)| *name == word.text).map(|(_, meaning)| *meaning);
        if found.is_none() {
            self.mistakes.unknown(what, word, named.iter().map(|(name, _)| *name));
        }
        found
    }

    /// A value that the table `node` must have.
    pub fn required(&mut self, node: Node, key: &str, value: Option<Node<'a>>) -> Option<Node<'a>> {
        if value.is_none() {
            self.mistakes.add(site(node), format!("`{key}` is missing here"), format!("add `{key} = …`"));
        }
        value
    }

    pub fn list(&mut self, node: impl Into<Option<Node<'a>>>) -> Vec<Node<'a>> {
        let list = node
            .into()
            .and_then(|node| node.get_ref().as_array().or_else(|| self.wrong(node, "a list in square brackets")));
        list.into_iter().flatten().collect()
    }

    pub fn pair(&mut self, node: Node<'a>) -> Option<[Node<'a>; 2]> {
        match node.get_ref().as_array().map(|list| &list[..]) {
            Some([first, second]) => Some([first, second]),
            _ => self.wrong(node, "a list of exactly two"),
        }
    }

    pub fn word(&mut self, node: impl Into<Option<Node<'a>>>) -> Option<Word> {
        let node = node.into()?;
        let text = node.get_ref().as_str().or_else(|| self.wrong(node, "text in quotes"))?;
        let (span, raw) = (node.span(), &self.text[node.span()]);
        let content = raw.get(1..).and_then(|inside| inside.find(text)).map(|offset| span.start + 1 + offset);
        let site = content.map_or(site(node), |start| Site::File { start, end: start + text.len(), verbatim: true });
        Some(Word { text: text.into(), site })
    }

    /// One word, or a list of them.
    pub fn words(&mut self, node: impl Into<Option<Node<'a>>>) -> Vec<Word> {
        let node = node.into();
        let items =
            if node.is_some_and(|node| node.get_ref().is_array()) { self.list(node) } else { Vec::from_iter(node) };
        items.into_iter().filter_map(|item| self.word(item)).collect()
    }

    /// A truth value, a number or a text, taken as it stands.
    pub fn value(&mut self, node: Node) -> Option<Value> {
        let number = match node.get_ref() {
            DeValue::Boolean(truth) => return Some(Value::Bool(*truth)),
            DeValue::String(text) => return Some(text.as_ref().into()),
            DeValue::Integer(whole) => i64::from_str_radix(whole.as_str(), whole.radix()).ok().map(Value::Whole),
            DeValue::Float(decimal) => Decimal::parse(decimal.as_str()).map(Value::Decimal),
            _ => return self.wrong(node, "true, false, a number, or text in quotes"),
        };
        if number.is_none() {
            self.mistakes.add(site(node), "this is not a number that fits", NUMBERS);
        }
        number
    }

    pub fn literal(&mut self, node: Node) -> Option<Formula> {
        Some(Formula { written: Written::Value(self.value(node)?), site: site(node) })
    }

    /// A literal, or text read as an expression.
    pub fn formula(&mut self, node: impl Into<Option<Node<'a>>>) -> Option<Formula> {
        let node = node.into()?;
        if !node.get_ref().is_str() {
            return self.literal(node);
        }
        self.word(node).map(|Word { text, site }| Formula { written: Written::Text(text), site })
    }

    pub fn period(&mut self, node: Option<Node<'a>>) -> Option<Period> {
        let node = node?;
        if !node.get_ref().is_str() {
            return self.wrong(node, "a duration in quotes, with its unit, such as \"1500ms\" or \"2s\"");
        }
        self.word(node).map(|word| Period(Span::Written(word)))
    }
}
