//! Splits an expression or an action into tokens.

use std::ops::Range;
use std::time::Duration;

use defeater_capture::{Decimal, Value};

/// What is wrong with the text at some bytes, and how to put it right.
pub struct Slip {
    pub span: Range<usize>,
    pub message: String,
    pub help: String,
}

impl Slip {
    pub fn new(span: Range<usize>, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: help.into() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    /// A name, a keyword or a sign.
    Plain(&'a str),
    Literal(Value),
    Period(Duration),
    End,
}

const SIGNS: [&str; 18] =
    ["==", "!=", "<=", ">=", "<", ">", "=", "+", "-", "*", "/", "%", "(", ")", "[", "]", ",", "."];

pub fn is_name(text: &str) -> bool {
    text.starts_with(starts_name) && text.chars().all(unicode_ident::is_xid_continue)
}

fn starts_name(letter: char) -> bool {
    letter == '_' || unicode_ident::is_xid_start(letter)
}

/// The first token of `text` at or after `from`, and its bytes.
pub fn next(text: &str, from: usize) -> Result<(Token<'_>, Range<usize>), Slip> {
    let rest = text[from..].trim_start();
    let start = text.len() - rest.len();
    let span = |length: usize| start..start + length;
    let Some(first) = rest.chars().next() else { return Ok((Token::End, span(0))) };
    let run = |belongs: fn(char) -> bool| &rest[..rest.find(|letter| !belongs(letter)).unwrap_or(rest.len())];

    if starts_name(first) {
        let name = run(unicode_ident::is_xid_continue);
        let token = name.parse().map_or(Token::Plain(name), |truth| Token::Literal(Value::Bool(truth)));
        Ok((token, span(name.len())))
    } else if first.is_ascii_digit() {
        let digits = run(|letter| letter == '.' || unicode_ident::is_xid_continue(letter));
        if let Ok(period) = crate::parse_duration(digits) {
            return Ok((Token::Period(period), span(digits.len())));
        }
        let number = number(&digits.replace('_', ""))
            .ok_or_else(|| Slip::new(span(digits.len()), "this is not a number that fits", NUMBERS))?;
        Ok((Token::Literal(number), span(digits.len())))
    } else if first == '\'' || first == '"' {
        let unclosed = || Slip::new(span(rest.len()), "this quote is never closed", format!("end it with {first}"));
        // A quote that is doubled stands for itself.
        let (mut parts, mut after) = (Vec::new(), rest);
        while let Some(inside) = after.strip_prefix(first) {
            let (part, beyond) = inside.split_once(first).ok_or_else(unclosed)?;
            parts.push(part);
            after = beyond;
        }
        Ok((Token::Literal(parts.join(&first.to_string()).into()), span(rest.len() - after.len())))
    } else if let Some(sign) = SIGNS.into_iter().find(|sign| rest.starts_with(sign)) {
        Ok((Token::Plain(sign), span(sign.len())))
    } else {
        let help = match first {
            '&' => "write `and`",
            '|' => "write `or`",
            '!' | '¬' => "write `not`",
            '‘' | '’' | '“' | '”' | '`' => "use straight quotes, as in 'name'",
            '−' | '–' | '—' => "use a plain hyphen for minus",
            '≤' | '≥' | '≠' => "write `<=`, `>=` or `!=`",
            _ => "remove it",
        };
        Err(Slip::new(
            span(first.len_utf8()),
            format!("`{first}` (U+{:04X}) means nothing here", u32::from(first)),
            help,
        ))
    }
}

/// How to write a number.
pub const NUMBERS: &str = "whole numbers have 64 bits; decimals have up to nine places and stay within nine billion";

/// A whole number, or a decimal if it is written with a point or an exponent.
pub fn number(digits: &str) -> Option<Value> {
    if digits.contains(['.', 'e', 'E']) {
        Decimal::parse(digits).map(Value::Decimal)
    } else {
        digits.parse().ok().map(Value::Whole)
    }
}
