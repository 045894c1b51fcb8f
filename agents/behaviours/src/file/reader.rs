//! Reads TOML values as the shapes that a scenario needs, and reports those that are something else.
//!
//! Deserialising would stop at the first mistake; this goes on, so that all are shown at once.

use defeater_capture::{Decimal, Value};
use toml::Spanned;
use toml::de::DeValue;

use crate::declare::{Formula, Period, Span, Written};
use crate::diagnostic::{Mistakes, Site, Word, nearest};
use crate::expr::parse::NUMBERS;

pub type Node<'a> = &'a Spanned<DeValue<'a>>;

pub fn site(node: Node) -> Site {
    Site::span(node.span())
}

pub struct Reader<'a> {
    pub text: &'a str,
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
        self.mistakes.add(site(node), format!("{found} cannot stand here"), format!("write {wanted}"));
        None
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

    /// The values of a table's `keys`. Any other key is reported; those in `later` as not supported yet.
    pub fn keys<const N: usize>(
        &mut self,
        node: Node<'a>,
        keys: [&str; N],
        later: &[&str],
    ) -> Option<[Option<Node<'a>>; N]> {
        let mut values = [None; N];
        for (key, value) in self.entries(node) {
            if let Some(at) = keys.iter().position(|known| *known == key.text) {
                values[at] = Some(value);
            } else if later.contains(&key.text.as_str()) {
                self.mistakes.unsupported(key.site, &key);
            } else {
                self.mistakes.unknown("key", &key, keys);
                // Reading on as if the key were right keeps one slip from causing many messages.
                if let Some(at) =
                    nearest(&key.text, keys).and_then(|likely| keys.iter().position(|known| *known == likely))
                {
                    values[at].get_or_insert(value);
                }
            }
        }
        node.get_ref().is_table().then_some(values)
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
