//! The grammar of expressions and actions.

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
    Name(Word),
    /// `msg.field` or `agent.belief`
    Member(Word, Word),
    /// `agent in state`
    InState(Box<Syntax>, Word),
    Function(Word, Vec<Syntax>),
    Apply(Operator, Vec<Syntax>),
}

impl Syntax {
    pub fn new(form: Form, site: Site) -> Self {
        Self { form, site, span: 0..0, height: 1 }
    }
}

/// An action as written, with its expressions in the form `E`.
#[derive(Clone, Debug)]
pub enum Statement<E> {
    Assign(Word, E),
    /// Without a receiver, a reply.
    Send {
        kind: Word,
        fields: Vec<(Word, E)>,
        to: Option<Word>,
    },
    Forget(Word),
    /// Evaluates a closure, which may fail.
    Run(E),
}

pub fn expression(source: &Word, mistakes: &mut Mistakes) -> Option<Syntax> {
    Parser::whole(source, mistakes, Parser::expression)
}

pub fn statement(source: &Word, mistakes: &mut Mistakes) -> Option<Statement<Syntax>> {
    Parser::whole(source, mistakes, Parser::statement)
}

type Parsed<T = Syntax> = Result<T, Slip>;

struct Parser<'a> {
    source: &'a Word,
    token: Token<'a>,
    span: Range<usize>,
    /// Where the token before this one ended.
    consumed: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn whole<T>(source: &'a Word, mistakes: &mut Mistakes, rule: fn(&mut Self) -> Parsed<T>) -> Option<T> {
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

    fn statement(&mut self) -> Parsed<Statement<Syntax>> {
        const FORMS: &str = "write `x = …`, `send kind(field = …) to agent`, `reply kind(…)` or `forget fact`";
        let (first_span, first) = (self.span.clone(), self.word("an action")?);
        if self.eat("=")? {
            return Ok(Statement::Assign(first, self.expression()?));
        }
        match first.text.as_str() {
            "forget" => Ok(Statement::Forget(self.word("a fact")?)),
            "send" | "reply" => {
                let kind = self.word("a kind of message")?;
                let field = |parser: &mut Self| {
                    let name = parser.word("a field")?;
                    parser.expect("=")?;
                    Ok((name, parser.expression()?))
                };
                let fields = if self.eat("(")? { self.list(")", field)? } else { Vec::new() };
                let to = (first.text == "send")
                    .then(|| self.expect("to").and_then(|()| self.word("an agent")))
                    .transpose()?;
                Ok(Statement::Send { kind, fields, to })
            }
            _ => Err(Slip::new(first_span, format!("{first} does not begin an action"), FORMS)),
        }
    }

    fn expression(&mut self) -> Parsed {
        self.nested(|parser| {
            parser.junction("or", Operator::Any, |parser| parser.junction("and", Operator::All, Self::negation))
        })
    }

    fn junction(&mut self, word: &str, operator: Operator, operand: fn(&mut Self) -> Parsed) -> Parsed {
        let mut operands = vec![operand(self)?];
        while self.eat(word)? {
            operands.push(operand(self)?);
        }
        if operands.len() == 1 {
            Ok(operands.remove(0))
        } else {
            self.node(operands[0].span.start, Form::Apply(operator, operands))
        }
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
            Form::InState(Box::new(left), self.word("a list such as `[1, 2]`, or a state")?)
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
        let start = self.span.start;
        let form = match self.token.clone() {
            Token::Literal(value) => self.advance().map(|()| Form::Literal(value))?,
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
                let name = self.word("a value")?;
                if self.eat(".")? {
                    Form::Member(name, self.word("a name")?)
                } else if self.eat("(")? {
                    Form::Function(name, self.list(")", Self::expression)?)
                } else {
                    Form::Name(name)
                }
            }
        };
        self.node(start, form)
    }

    fn list<T>(&mut self, closing: &str, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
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
    fn word(&mut self, what: &str) -> Parsed<Word> {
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
        let height = 1 + match &form {
            Form::Apply(_, operands) | Form::Function(_, operands) => {
                operands.iter().map(|operand| operand.height).max().unwrap_or(0)
            }
            Form::InState(agent, _) => agent.height,
            _ => 0,
        };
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

    fn eat(&mut self, sign: &str) -> Parsed<bool> {
        let found = self.token == Token::Plain(sign);
        if found { self.advance().map(|()| true) } else { Ok(false) }
    }

    fn expect(&mut self, sign: &str) -> Parsed<()> {
        if self.eat(sign)? { Ok(()) } else { Err(self.expected(&format!("`{sign}`"))) }
    }

    fn expected(&self, what: &str) -> Slip {
        let found = Word { text: self.source.text[self.span.clone()].into(), site: Site::Nowhere };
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

    fn advance(&mut self) -> Parsed<()> {
        self.consumed = self.span.end;
        (self.token, self.span) = token::next(&self.source.text, self.consumed)?;
        Ok(())
    }
}
