//! Translates the JavaScript of GraphWalker's guards and actions, as far as it means the same in an expression.

use defeater_capture::{Decimal, Value};
use indexmap::IndexMap;

use crate::expr::token::number;
use crate::import::model::{Names, identifier, literal};

/// How the reason begins when a variable is read and never set.
pub const UNSET: &str = "no action of the model gives";
const MOST_NESTING: usize = 50;
/// Longer signs come first.
const SIGNS: [&str; 27] = [
    "===", "!==", "==", "!=", "<=", ">=", "&&", "||", "++", "--", "+=", "-=", "*=", "%=", "/=", "<", ">", "=", "+",
    "-", "*", "%", "/", "!", "(", ")", ";",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Bool,
    Whole,
    Decimal,
    Text,
}

/// The variables that scripts see. Each model has its own, besides those that are `global`.
#[derive(Default)]
pub struct Vars {
    /// The model whose scripts are being read.
    pub model: usize,
    /// By model and name: what each is called in the scenario, and what it holds if anything sets it.
    pub known: IndexMap<(Option<usize>, String), (String, Option<Sort>)>,
    names: Names,
}

impl Vars {
    pub fn globals(&self) -> impl Iterator<Item = &str> {
        self.known.keys().filter(|(model, _)| model.is_none()).map(|(_, name)| name.as_str())
    }

    fn entry(&mut self, name: &str) -> &mut (String, Option<Sort>) {
        let (model, name) = name.strip_prefix("global.").map_or((Some(self.model), name), |name| (None, name));
        self.known.entry((model, name.into())).or_insert_with(|| (self.names.fresh(&identifier(name)), None))
    }

    /// Notes that a variable is given this sort of value, and gives its name in the scenario.
    fn write(&mut self, name: &str, sort: Sort) -> Translated<String> {
        let (ours, known) = self.entry(name);
        *known = Some(
            known.unwrap_or(sort).with(sort).ok_or_else(|| format!("`{name}` is given different kinds of value"))?,
        );
        Ok(ours.clone())
    }
}

/// How tightly an expression of ours binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Atom,
}

/// JavaScript's operators, loosest first.
const LEVELS: [(&[&str], Binding); 6] = [
    (&["||"], Binding::Or),
    (&["&&"], Binding::And),
    (&["===", "!==", "==", "!="], Binding::Comparison),
    (&["<=", ">=", "<", ">"], Binding::Comparison),
    (&["+", "-"], Binding::Sum),
    (&["*", "%", "/"], Binding::Product),
];

/// A translated expression.
#[derive(Clone)]
pub struct Term {
    pub text: String,
    /// Set if it is a literal.
    pub value: Option<Value>,
    /// `None` if it is true or false only as a condition, and as a value is one of its operands.
    sort: Option<Sort>,
    binding: Binding,
    /// A shorter text that is zero whenever this is.
    plainer: Option<String>,
}

type Translated<T = Term> = Result<T, String>;

pub fn guard(script: &str, vars: &mut Vars) -> Translated<String> {
    let mut parser = Parser { rest: script, vars, depth: 0 };
    let term = parser.expression(0)?;
    parser.eat(&[";"]);
    if parser.rest.trim().is_empty() { Ok(term.condition().text) } else { Err(parser.unexpected()) }
}

/// Each var that is set, with what it is set to.
pub fn actions(script: &str, vars: &mut Vars) -> Translated<Vec<(String, Term)>> {
    let (mut parser, mut done) = (Parser { rest: script, vars, depth: 0 }, Vec::new());
    while !parser.rest.trim().is_empty() {
        if parser.eat(&[";"]).is_none() {
            done.push(parser.statement()?);
        }
    }
    Ok(done)
}

impl Sort {
    /// What a var is until it is first set.
    pub fn blank(self) -> Value {
        match self {
            Self::Bool => false.into(),
            Self::Whole => 0.into(),
            Self::Decimal => Decimal { billionths: 0 }.into(),
            Self::Text => "".into(),
        }
    }

    /// What holds the values of both, if anything does.
    fn with(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Whole, Self::Decimal) | (Self::Decimal, Self::Whole) => Some(Self::Decimal),
            _ => (self == other).then_some(self),
        }
    }
}

impl Term {
    fn new(text: String, sort: Sort, binding: Binding) -> Self {
        Self { text, value: None, sort: Some(sort), binding, plainer: None }
    }

    fn constant(value: Value, sort: Sort) -> Self {
        let text = if let Value::Text(text) = &value { literal(text) } else { value.to_string() };
        Self { value: Some(value), ..Self::new(text, sort, Binding::Atom) }
    }

    /// Its text, in brackets if it binds more loosely than is needed.
    fn at_least(&self, needed: Binding) -> String {
        if self.binding >= needed { self.text.clone() } else { format!("({})", self.text) }
    }

    /// Zero and the empty text are false.
    fn condition(self) -> Self {
        match self.sort {
            None | Some(Sort::Bool) => self,
            Some(sort) => {
                let nothing = if sort == Sort::Text { "''" } else { "0" };
                Self::new(
                    format!("{} != {nothing}", self.plainer.unwrap_or(self.text)),
                    Sort::Bool,
                    Binding::Comparison,
                )
            }
        }
    }

    fn join(self, sign: &str, binding: Binding, right: Self) -> Translated {
        let sort = self.sort.zip(right.sort).and_then(|(left, right)| left.with(right));
        if binding <= Binding::And {
            let (word, sort) = (if sign == "&&" { "and" } else { "or" }, sort.filter(|sort| *sort == Sort::Bool));
            let [left, right] = [self, right].map(|term| term.condition().at_least(binding));
            return Ok(Self { text: format!("{left} {word} {right}"), value: None, sort, binding, plainer: None });
        }
        let sort = sort.ok_or_else(|| format!("the two sides of `{sign}` are different kinds of value"))?;
        let [left, tight] =
            [&self, &right].map(|term| term.at_least(if binding == Binding::Product { binding } else { Binding::Sum }));
        let tight =
            if right.binding == binding && binding > Binding::Comparison { format!("({tight})") } else { tight };
        let (text, sort) = match (sign, sort) {
            ("===" | "==" | "!==" | "!=", _) => {
                let left = self.plainer.filter(|_| right.value == Some(0.into())).unwrap_or(left);
                (format!("{left} {} {tight}", &sign[..2]), Sort::Bool)
            }
            (_, Sort::Bool | Sort::Text) => return Err(format!("`{sign}` is carried over only for numbers")),
            ("/", _) => return Err("`/` rounds differently in a scenario".into()),
            ("*", _) if [self.sort, right.sort] == [Some(Sort::Decimal); 2] => {
                return Err("a product of two decimals rounds differently in a scenario".into());
            }
            ("%", Sort::Decimal) => return Err("`%` is carried over only for whole numbers".into()),
            // A remainder has the sign of the dividend there, and of the divisor here.
            ("%", _) => {
                let (dividend, divisor) = (self.at_least(Binding::Atom), &right.text);
                let text = format!("max({dividend}, 0) % abs({divisor}) - max(-{dividend}, 0) % abs({divisor})");
                return Ok(Self { plainer: Some(format!("{left} % {tight}")), ..Self::new(text, sort, Binding::Sum) });
            }
            _ => (format!("{left} {sign} {tight}"), if binding == Binding::Comparison { Sort::Bool } else { sort }),
        };
        Ok(Self::new(text, sort, binding))
    }
}

struct Parser<'a> {
    rest: &'a str,
    vars: &'a mut Vars,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, among: &[&str]) -> Option<&'static str> {
        let rest = self.rest.trim_start();
        let sign = SIGNS.into_iter().find(|sign| rest.starts_with(sign)).filter(|sign| among.contains(sign))?;
        self.rest = &rest[sign.len()..];
        Some(sign)
    }

    /// A name or a number.
    fn word(&mut self) -> Translated<&'a str> {
        let rest = self.rest.trim_start();
        let length = rest.find(|it: char| !it.is_alphanumeric() && !"_$.".contains(it)).unwrap_or(rest.len());
        let (word, rest) = rest.split_at(length);
        let is_path = word.strip_prefix("global.").unwrap_or(word).contains('.') && number(word).is_none();
        if word.is_empty() {
            return Err(self.unexpected());
        } else if is_path || rest.trim_start_matches(' ').starts_with(['(', '[']) {
            return Err(format!("`{word}` is not a plain variable"));
        }
        self.rest = rest;
        Ok(word)
    }

    fn unexpected(&self) -> String {
        let next: String = self.rest.trim_start().chars().take(20).collect();
        if next.is_empty() { "it ends too soon".into() } else { format!("it cannot be read from `{next}` on") }
    }

    fn statement(&mut self) -> Translated<(String, Term)> {
        let (prefix, first) = (self.eat(&["++", "--"]), self.word()?);
        let name = if ["var", "let", "const"].contains(&first) { self.word()? } else { first };
        let sign = prefix.or_else(|| self.eat(&["=", "++", "--", "+=", "-=", "*=", "%=", "/="]));
        let value = match sign.ok_or_else(|| self.unexpected())? {
            "=" => self.expression(0)?,
            sign => {
                let by = if sign.ends_with('=') { self.expression(0)? } else { Term::constant(1.into(), Sort::Whole) };
                let binding = if sign.starts_with(['+', '-']) { Binding::Sum } else { Binding::Product };
                self.var(name)?.join(&sign[..1], binding, by)?
            }
        };
        let after = self.rest.trim_start_matches([' ', '\t']);
        if !after.is_empty() && !after.starts_with([';', '\r', '\n']) {
            return Err(self.unexpected());
        }
        let sort = value.sort.ok_or("`&&` and `||` give a value here, and not true or false")?;
        Ok((self.vars.write(name, sort)?, value))
    }

    fn expression(&mut self, level: usize) -> Translated {
        let Some(&(signs, binding)) = LEVELS.get(level) else { return self.operand() };
        let mut left = self.expression(level + 1)?;
        while let Some(sign) = self.eat(signs) {
            let right = self.expression(level + 1)?;
            left = left.join(sign, binding, right)?;
        }
        Ok(left)
    }

    fn operand(&mut self) -> Translated {
        if let Some(sign) = self.eat(&["!", "-", "("]) {
            self.depth += 1;
            if self.depth > MOST_NESTING {
                return Err(format!("it is nested more than {MOST_NESTING} deep"));
            }
            let inner = if sign == "(" { self.expression(0) } else { self.operand() }?;
            self.depth -= 1;
            return match (sign, inner.sort) {
                ("(", _) => self.eat(&[")"]).map(|_| inner).ok_or_else(|| self.unexpected()),
                ("!", _) => {
                    Ok(Term::new(format!("not {}", inner.condition().at_least(Binding::Not)), Sort::Bool, Binding::Not))
                }
                (_, Some(sort @ (Sort::Whole | Sort::Decimal))) => {
                    let text = format!("-{}", inner.at_least(Binding::Atom));
                    Ok(Term { value: number(&text), ..Term::new(text, sort, Binding::Product) })
                }
                _ => Err("`-` is carried over only for numbers".into()),
            };
        }
        let rest = self.rest.trim_start();
        if let Some(quote) = rest.chars().next().filter(|first| "'\"".contains(*first)) {
            let (text, after) = rest[1..]
                .split_once(quote)
                .filter(|(text, _)| !text.contains('\\'))
                .ok_or("a text has an escape, or no end")?;
            self.rest = after;
            return Ok(Term::constant(text.into(), Sort::Text));
        }
        let word = self.word()?;
        match (word.parse::<bool>(), number(word).filter(|_| !word.starts_with(char::is_alphabetic))) {
            (Ok(truth), _) => Ok(Term::constant(truth.into(), Sort::Bool)),
            _ if matches!(word.as_bytes(), [b'0', b'0'..=b'9', ..]) => Err(format!("`{word}` may be octal")),
            (_, Some(whole @ Value::Whole(_))) => Ok(Term::constant(whole, Sort::Whole)),
            (_, Some(decimal)) => Ok(Term { text: word.into(), ..Term::constant(decimal, Sort::Decimal) }),
            _ => self.var(word),
        }
    }

    fn var(&mut self, name: &str) -> Translated {
        let (ours, sort) = self.vars.entry(name).clone();
        Ok(Term::new(ours, sort.ok_or_else(|| format!("{UNSET} `{name}` a value"))?, Binding::Atom))
    }
}
