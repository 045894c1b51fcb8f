//! The grammar of expressions.

use std::ops::Range;

use defeater_capture::Value;

use super::token::{self, Slip, Token};
pub use super::token::{NUMBERS, is_name, number};
use super::{Arithmetic, Comparison, Operator};
use crate::diagnostic::{Mistakes, Site, Word};

/// How deep brackets and signs may nest. Everything that walks an expression recurses.
const MOST_NESTING: usize = 100;
/// How tall the tree may grow through chains such as `a + b + c`. Chains of `and` and `or` are flat.
const MOST_HEIGHT: usize = 300;

/// Words that cannot name a belief or a param.
pub const RESERVED: [&str; 9] = ["and", "or", "not", "in", "true", "false", "msg", "sender", "self"];

/// An expression as written.
#[derive(Clone, Debug)]
pub struct Syntax {
    pub form: Form,
    pub site: Site,
    span: Range<usize>,
    height: usize,
}

#[derive(Clone, Debug)]
pub enum Form {
    Literal(Value),
    /// `3s`
    Period(std::time::Duration),
    /// It may have dots in it: `msg.field`, `fetch.count`, `agent.belief`.
    Name(Word),
    /// `rm[0].belief`
    Member(Box<Syntax>, Word),
    /// `family[position]` or `map[agent]`
    Index(Box<[Syntax; 2]>),
    /// `agent in set` or `agent in state`
    In(Box<[Syntax; 2]>),
    Function(Word, Vec<Syntax>),
    Apply(Operator, Vec<Syntax>),
    Select(Box<Selection>),
}

/// `function(item for row in table, other in table where filter)`
#[derive(Clone, Debug)]
pub struct Selection {
    pub function: Word,
    pub item: Option<Syntax>,
    pub sources: Vec<(Word, Syntax)>,
    pub filter: Option<Syntax>,
}

impl Syntax {
    pub fn new(form: Form, site: Site) -> Self {
        Self { form, site, span: 0..0, height: 0 }
    }

    pub fn operands(&self) -> &[Syntax] {
        self.form.operands()
    }

    /// The text of each part that its outermost `and` joins, given the text that it was read from.
    pub fn conjuncts<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let parts = if let Form::Apply(Operator::All, parts) = &self.form { parts } else { std::slice::from_ref(self) };
        parts.iter().map(|part| text[part.span.clone()].trim()).collect()
    }

    /// Whether it is true or false by its very form.
    pub fn is_condition(&self) -> bool {
        use Operator::*;
        matches!(self.form, Form::In(_) | Form::Apply(Not | All | Any | Compare(_) | Among, _))
    }
}

impl Form {
    fn operands(&self) -> &[Syntax] {
        match self {
            Self::Literal(_) | Self::Period(_) | Self::Name(_) => &[],
            Self::Select(selection) => std::slice::from_ref(&selection.sources[0].1),
            Self::Member(owner, _) => std::slice::from_ref(owner),
            Self::Index(parts) | Self::In(parts) => &parts[..],
            Self::Function(_, operands) | Self::Apply(_, operands) => operands,
        }
    }
}

pub fn expression(source: &Word, mistakes: &mut Mistakes) -> Option<Syntax> {
    Parser::whole(source, mistakes, Parser::expression)
}

pub(super) type Parsed<T = Syntax> = Result<T, Slip>;

pub(super) struct Parser<'a> {
    pub(super) source: &'a Word,
    pub(super) token: Token<'a>,
    pub(super) span: Range<usize>,
    /// Where the token before this one ended.
    pub(super) consumed: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn whole<T>(source: &'a Word, mistakes: &mut Mistakes, rule: fn(&mut Self) -> Parsed<T>) -> Option<T> {
        let mut parser = Self { source, token: Token::End, span: 0..0, consumed: 0, nesting: 0 };
        let parsed = parser.advance().and_then(|()| rule(&mut parser)).and_then(|parsed| match parser.token {
            Token::End => Ok(parsed),
            Token::Plain("=") => {
                Err(Slip::new(parser.span.clone(), "`=` assigns, and cannot stand here", "compare with `==`"))
            }
            _ => Err(parser.expected("an operator or the end")),
        });
        parsed.map_err(|slip| mistakes.add(source.site.within(&slip.span), slip.message, slip.help)).ok()
    }

    pub(super) fn expression(&mut self) -> Parsed {
        self.nested(|parser| {
            parser.junction("or", Operator::Any, |parser| parser.junction("and", Operator::All, Self::negation))
        })
    }

    fn junction(&mut self, word: &str, operator: Operator, operand: fn(&mut Self) -> Parsed) -> Parsed {
        let (start, mut operands) = (self.span.start, vec![operand(self)?]);
        while self.eat(word)? {
            operands.push(operand(self)?);
        }
        if operands.len() == 1 { Ok(operands.remove(0)) } else { self.node(start, Form::Apply(operator, operands)) }
    }

    fn negation(&mut self) -> Parsed {
        let start = self.span.start;
        if !self.eat("not")? {
            return self.comparison();
        }
        let operand = self.nested(Self::negation)?;
        self.node(start, Form::Apply(Operator::Not, vec![operand]))
    }

    fn comparison(&mut self) -> Parsed {
        let (start, left) = (self.span.start, self.sum()?);
        let form = if let Some(comparison) = self.comparison_sign() {
            self.advance()?;
            Form::Apply(Operator::Compare(comparison), vec![left, self.sum()?])
        } else if self.token == Token::Plain("not") {
            return Err(Slip::new(
                self.span.clone(),
                "`not` cannot stand here",
                "put it in front, as in `not x in [1, 2]`",
            ));
        } else if !self.eat("in")? {
            return Ok(left);
        } else if self.eat("[")? {
            Form::Apply(Operator::Among, std::iter::once(left).chain(self.list("]", Self::expression)?).collect())
        } else {
            Form::In(Box::new([left, self.sum()?]))
        };
        if self.comparison_sign().is_some() {
            return Err(Slip::new(self.span.clone(), "comparisons do not chain", "write `a < b and b < c`"));
        }
        self.node(start, form)
    }

    fn comparison_sign(&self) -> Option<Comparison> {
        use Comparison::*;
        self.one_of(&[("==", Equal), ("!=", Unequal), ("<", Less), ("<=", AtMost), (">", Greater), (">=", AtLeast)])
    }

    fn sum(&mut self) -> Parsed {
        use Arithmetic::*;
        self.chain(&[("+", Add), ("-", Subtract)], |parser| {
            parser.chain(&[("*", Multiply), ("/", Divide), ("%", Remainder)], Self::term)
        })
    }

    fn chain(&mut self, signs: &[(&str, Arithmetic)], operand: fn(&mut Self) -> Parsed) -> Parsed {
        let (start, mut left) = (self.span.start, operand(self)?);
        while let Some(arithmetic) = self.one_of(signs) {
            self.advance()?;
            let operands = vec![left, operand(self)?];
            left = self.node(start, Form::Apply(Operator::Arithmetic(arithmetic), operands))?;
        }
        Ok(left)
    }

    fn term(&mut self) -> Parsed {
        let (start, mut term) = (self.span.start, self.atom()?);
        loop {
            let form = if self.eat("[")? {
                let key = self.expression()?;
                self.expect("]").map(|()| Form::Index(Box::new([term, key])))?
            } else if self.eat(".")? {
                Form::Member(Box::new(term), self.path("a name")?)
            } else {
                return Ok(term);
            };
            term = self.node(start, form)?;
        }
    }

    fn atom(&mut self) -> Parsed {
        let start = self.span.start;
        let form = match self.token.clone() {
            Token::Literal(value) => self.advance().map(|()| Form::Literal(value))?,
            Token::Period(period) => self.advance().map(|()| Form::Period(period))?,
            Token::Plain("(") => {
                self.advance()?;
                let inner = self.expression()?;
                return self.expect(")").map(|()| inner);
            }
            Token::Plain("-") => {
                self.advance()?;
                let zero = self.node(start, Form::Literal(Value::Whole(0)))?;
                Form::Apply(Operator::Arithmetic(Arithmetic::Subtract), vec![zero, self.nested(Self::term)?])
            }
            Token::Plain("and" | "or" | "not" | "in") => return Err(self.expected("a value")),
            _ => {
                let name = self.path("a value")?;
                if self.eat("(")? { self.call(name)? } else { Form::Name(name) }
            }
        };
        self.node(start, form)
    }

    /// What follows the bracket after the name of a function.
    fn call(&mut self, function: Word) -> Parsed<Form> {
        let mut operands = Vec::new();
        while self.token != Token::Plain(")")
            && (operands.is_empty() || (self.eat(",")? && self.token != Token::Plain(")")))
        {
            operands.push(self.expression()?);
        }
        let has_item = operands.len() == 1 && self.eat("for")?;
        let item = if has_item { std::mem::replace(&mut operands, self.items(Self::expression)?).pop() } else { None };
        let filter = if self.eat("where")? { Some(self.expression()?) } else { None };
        let is_plain = item.is_none() && filter.is_none() && function.text != "exists";
        let form = if is_plain || operands.is_empty() {
            Form::Function(function, operands)
        } else {
            let sources = operands.into_iter().map(Self::source).collect::<Parsed<_>>()?;
            Form::Select(Box::new(Selection { function, item, sources, filter }))
        };
        self.expect(")").map(|()| form)
    }

    fn source(syntax: Syntax) -> Parsed<(Word, Syntax)> {
        match syntax.form {
            Form::In(ref parts) if let [Syntax { form: Form::Name(row), .. }, table] = &**parts => {
                Ok((row.clone(), table.clone()))
            }
            _ => Err(Slip::new(syntax.span, "this does not name a row and its table", "write `row in table`")),
        }
    }

    /// One or more items with commas between them.
    pub(super) fn items<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",")? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Words with dots between them.
    pub(super) fn path(&mut self, what: &str) -> Parsed<Word> {
        let (start, mut path) = (self.span.start, self.word(what)?);
        while self.eat(".")? {
            path.text += ".";
            path.text += &self.word("a name")?.text;
            path.site = self.source.site.within(&(start..self.consumed));
        }
        Ok(path)
    }

    pub(super) fn excerpt(&self, span: Range<usize>) -> Word {
        Word { site: self.source.site.within(&span), text: self.source.text[span].trim().into() }
    }

    pub(super) fn list<T>(&mut self, closing: &str, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while self.token != Token::Plain(closing) {
            items.push(item(self)?);
            if !self.eat(",")? {
                break;
            }
        }
        self.expect(closing).map(|()| items)
    }

    /// A name, or quoted text for one that holds spaces or signs.
    pub(super) fn word(&mut self, what: &str) -> Parsed<Word> {
        let text = match &self.token {
            Token::Plain(name) if is_name(name) => name.to_string(),
            Token::Literal(Value::Text(text)) => text.to_string(),
            _ => return Err(self.expected(what)),
        };
        let site = self.source.site.within(&self.span);
        self.advance().map(|()| Word { text, site })
    }

    fn nested(&mut self, rule: fn(&mut Self) -> Parsed) -> Parsed {
        if self.nesting > MOST_NESTING {
            let message = format!("this expression is nested more than {MOST_NESTING} deep");
            return Err(Slip::new(self.span.clone(), message, "split it, keeping parts in vars"));
        }
        self.nesting += 1;
        let parsed = rule(self);
        self.nesting -= 1;
        parsed
    }

    fn node(&self, start: usize, form: Form) -> Parsed {
        let height = form.operands().iter().map(|operand| operand.height + 1).max().unwrap_or(0);
        if height > MOST_HEIGHT {
            let message = format!("this expression is more than {MOST_HEIGHT} operations deep");
            return Err(Slip::new(self.span.clone(), message, "split it, keeping parts in vars"));
        }
        let span = start..self.consumed;
        Ok(Syntax { form, site: self.source.site.within(&span), span, height })
    }

    fn one_of<T: Copy>(&self, signs: &[(&str, T)]) -> Option<T> {
        signs.iter().find(|(sign, _)| self.token == Token::Plain(sign)).map(|(_, meaning)| *meaning)
    }

    pub(super) fn eat(&mut self, sign: &str) -> Parsed<bool> {
        let found = self.token == Token::Plain(sign);
        if found { self.advance().map(|()| true) } else { Ok(false) }
    }

    pub(super) fn expect(&mut self, sign: &str) -> Parsed<()> {
        if self.eat(sign)? { Ok(()) } else { Err(self.expected(&format!("`{sign}`"))) }
    }

    fn expected(&self, what: &str) -> Slip {
        let found = self.excerpt(self.span.clone());
        let lowercase = found.text.to_lowercase();
        let (found, help) = match self.token {
            Token::End => ("the end".into(), format!("add {what}")),
            _ if lowercase != found.text && RESERVED.contains(&lowercase.as_str()) => {
                (found.to_string(), format!("write `{lowercase}`"))
            }
            _ => (found.to_string(), "remove it, or add what is missing before it".into()),
        };
        Slip::new(self.span.clone(), format!("expected {what}, found {found}"), help)
    }

    pub(super) fn advance(&mut self) -> Parsed<()> {
        self.consumed = self.span.end;
        (self.token, self.span) = token::next(&self.source.text, self.consumed)?;
        Ok(())
    }
}
