//! Reads the nodes, the edges and the labels of a graph in the DOT language.

use std::ops::Range;

use indexmap::IndexMap;

use crate::expr::token::Slip;

const MOST_NESTING: usize = 100;

#[derive(Default)]
pub struct Graph {
    /// The id of each, and its label.
    pub nodes: IndexMap<String, Option<Id>>,
    pub edges: Vec<Edge>,
}

pub struct Edge {
    pub from: String,
    pub to: String,
    pub label: Option<Id>,
    pub span: Range<usize>,
}

/// A name or a value, without its quotes.
#[derive(Clone)]
pub struct Id {
    pub text: String,
    pub quoting: Quoting,
    pub span: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    None,
    Quotes,
    Html,
}

pub fn parse(text: &str) -> Result<Graph, Slip> {
    let mut parser = Parser { text, at: 0, graph: Graph::default() };
    parser.keyword("strict");
    if !parser.keyword("digraph") {
        return Err(
            parser.slip("this is not a directed graph in DOT, nor JSON", "a model begins with `digraph` or `{`")
        );
    }
    parser.id()?;
    parser.block(None, 0)?;
    if parser.rest().is_empty() {
        Ok(parser.graph)
    } else {
        Err(parser.slip("the graph is over", "keep one graph in a file"))
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    graph: Graph,
}

impl<'a> Parser<'a> {
    /// What follows any spaces and comments.
    fn rest(&mut self) -> &'a str {
        loop {
            let rest = self.text[self.at..].trim_start();
            self.at = self.text.len() - rest.len();
            let end = match rest.as_bytes() {
                [b'#', ..] | [b'/', b'/', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ => return rest,
            };
            self.at += rest.find(end).map_or(rest.len(), |at| at + end.len());
        }
    }

    fn slip(&mut self, message: &str, help: &str) -> Slip {
        self.rest();
        Slip::new(self.at..self.at + 1, message, help)
    }

    fn eat(&mut self, sign: &str) -> bool {
        let is_there = self.rest().starts_with(sign);
        self.at += if is_there { sign.len() } else { 0 };
        is_there
    }

    fn expect(&mut self, sign: &str) -> Result<(), Slip> {
        self.eat(sign)
            .then_some(())
            .ok_or_else(|| self.slip(&format!("expected `{sign}`"), "check the quotes and brackets here"))
    }

    fn bare_word(&mut self) -> &'a str {
        let rest = self.rest();
        let sign =
            usize::from(rest.starts_with('-') && rest[1..].starts_with(|it: char| it.is_ascii_digit() || it == '.'));
        let is_over =
            |it: char| it.is_whitespace() || (it.is_ascii() && !it.is_ascii_alphanumeric() && !"_.".contains(it));
        &rest[..rest[sign..].find(is_over).map_or(rest.len(), |at| sign + at)]
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let word = self.bare_word();
        word.eq_ignore_ascii_case(keyword) && self.eat(word)
    }

    fn id(&mut self) -> Result<Option<Id>, Slip> {
        let (word, start) = (self.bare_word(), self.at);
        let (text, quoting) = match self.rest().chars().next() {
            Some('"') => (self.quoted()?, Quoting::Quotes),
            Some('<') => (self.html()?, Quoting::Html),
            _ if !word.is_empty() && self.eat(word) => (word.into(), Quoting::None),
            _ => return Ok(None),
        };
        Ok(Some(Id { text, quoting, span: start..self.at }))
    }

    fn required_id(&mut self) -> Result<Id, Slip> {
        self.id()?.ok_or_else(|| {
            self.slip("expected a name", "check the quotes and brackets here; an edge joins two single states")
        })
    }

    /// Its escapes are read as those of a label.
    fn quoted(&mut self) -> Result<String, Slip> {
        let mut text = String::new();
        loop {
            let mut letters = self.rest().strip_prefix('"').unwrap_or_default().chars();
            loop {
                match letters.next() {
                    None => return Err(self.slip("this quote is never closed", "end it with \"")),
                    Some('"') => break,
                    Some('\\') => match letters.next() {
                        Some('\r') => _ = letters.next(),
                        Some('\n') | None => {}
                        Some('n' | 'l' | 'r') => text.push('\n'),
                        Some(letter @ ('"' | '\\')) => text.push(letter),
                        Some(other) => text.extend(['\\', other]),
                    },
                    Some(letter) => text.push(letter),
                }
            }
            self.at = self.text.len() - letters.as_str().len();
            if !self.eat("+") {
                return Ok(text);
            }
        }
    }

    fn html(&mut self) -> Result<String, Slip> {
        let (rest, mut depth) = (self.rest(), 0);
        let end = rest.find(|letter| {
            depth += i64::from(letter == '<') - i64::from(letter == '>');
            depth == 0
        });
        let end = end.ok_or_else(|| self.slip("this `<` is never closed", "end it with `>`"))?;
        self.at += end + 1;
        Ok(rest[1..end].into())
    }

    /// `usual` is the label of an edge that has none of its own.
    fn block(&mut self, mut usual: Option<Id>, depth: usize) -> Result<(), Slip> {
        if depth > MOST_NESTING {
            return Err(self.slip(&format!("subgraphs are nested more than {MOST_NESTING} deep"), "take them out"));
        }
        self.expect("{")?;
        while !self.eat("}") {
            if self.keyword("edge") {
                usual = self.label()?.or(usual);
            } else if self.keyword("node") || self.keyword("graph") {
                self.label()?;
            } else if self.keyword("subgraph") || self.rest().starts_with('{') {
                self.id()?;
                self.block(usual.clone(), depth + 1)?;
            } else if self.rest().is_empty() {
                self.expect("}")?;
            } else if !self.eat(";") {
                self.statement(usual.as_ref())?;
            }
        }
        Ok(())
    }

    fn statement(&mut self, usual: Option<&Id>) -> Result<(), Slip> {
        let (start, mut chain) = (self.at, vec![self.node()?]);
        if self.eat("=") {
            return self.required_id().map(drop);
        }
        while self.eat("->") {
            chain.push(self.node()?);
        }
        let label = self.label()?;
        chain.iter().for_each(|node| _ = self.graph.nodes.entry(node.clone()).or_default());
        if let ([node], Some(_)) = (&chain[..], &label) {
            self.graph.nodes[node] = label.clone();
        }
        self.graph.edges.extend(chain.windows(2).map(|ends| Edge {
            from: ends[0].clone(),
            to: ends[1].clone(),
            label: label.as_ref().or(usual).cloned(),
            span: start..self.at,
        }));
        Ok(())
    }

    /// A port says only where on the node an edge is drawn.
    fn node(&mut self) -> Result<String, Slip> {
        let node = self.required_id()?;
        while self.eat(":") {
            self.required_id()?;
        }
        Ok(node.text)
    }

    /// Reads any lists of attributes, and gives the label among them.
    fn label(&mut self) -> Result<Option<Id>, Slip> {
        let mut label = None;
        while self.eat("[") {
            while !self.eat("]") {
                let name = self.required_id()?;
                let value = self.expect("=").and_then(|()| self.required_id())?;
                label = (name.text == "label").then_some(value).or(label);
                _ = self.eat(",") || self.eat(";");
            }
        }
        Ok(label)
    }
}
