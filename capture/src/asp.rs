//! The parts of a system as ASP terms. Users' text is always a quoted string, never code.

use std::fmt::{self, Display, Write, from_fn};

use crate::{AgentId, DecisionId, DefaultId, Row, Schema, StateId, Trigger, Value};

/// `text` as a string. Clingo has no escape for most control characters, so they are spelt out.
pub fn string(text: &str) -> impl Display {
    from_fn(move |out| {
        out.write_char('"')?;
        let mut plain = 0;
        for (at, special) in text.match_indices(|letter: char| letter.is_control() || matches!(letter, '"' | '\\')) {
            out.write_str(&text[plain..at])?;
            plain = at + special.len();
            match special {
                "\"" | "\\" | "\n" => write!(out, "{}", special.escape_default())?,
                _ => write!(out, "\\{}", special.escape_unicode())?,
            }
        }
        write!(out, "{}\"", &text[plain..])
    })
}

/// A whole number: bare if clingo's 32 bits hold it, and otherwise a string, since it would wrap.
pub fn number(number: impl Into<i128>) -> impl Display {
    let number = number.into();
    from_fn(move |out| match i32::try_from(number) {
        Ok(small) if small > i32::MIN => small.fmt(out),
        _ => write!(out, "\"{number}\""),
    })
}

/// A value: `true`, `false`, `unknown`, a number or a string; `set(..)` of agents; `map(..)` or
/// `record(..)` of pairs; `table(..)` of `row(..)`. A decimal is the string of its digits, and an agent that of its name.
pub fn value<'a>(schema: &'a Schema, value: &'a Value) -> impl Display + 'a {
    from_fn(move |out| write_value(out, schema, value))
}

fn write_value(out: &mut fmt::Formatter<'_>, schema: &Schema, value: &Value) -> fmt::Result {
    let agent = |agent: AgentId| string(&schema.agent_name(agent)).to_string();
    let pair = |key: String, value: &Value| format!("({key},{})", from_fn(|out| write_value(out, schema, value)));
    let (functor, parts): (_, Vec<_>) = match value {
        Value::Unknown | Value::Bool(_) => return value.fmt(out),
        Value::Whole(whole) => return number(*whole).fmt(out),
        Value::Decimal(decimal) => return write!(out, "\"{decimal}\""),
        Value::Text(text) | Value::Json(text) => return string(text).fmt(out),
        Value::Agent(id) => return agent(*id).fmt(out),
        Value::Table(rows) => {
            let cells = |row: &Row| {
                row.iter().map(|cell| from_fn(|out| write_value(out, schema, cell)).to_string()).collect::<Vec<_>>()
            };
            ("table", rows.iter().map(|row| format!("row({})", cells(row).join(","))).collect())
        }
        Value::Set(set) => ("set", set.iter().map(agent).collect()),
        Value::Map(map) => ("map", map.iter().map(|(key, value)| pair(agent(*key), value)).collect()),
        Value::Record(fields) => {
            ("record", fields.iter().map(|(key, value)| pair(string(key).to_string(), value)).collect())
        }
    };
    write!(out, "{functor}({})", parts.join(","))
}

/// Names the parts of one agent.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    /// The system.
    pub schema: &'a Schema,
    /// The agent.
    pub agent: AgentId,
}

impl<'a> Terms<'a> {
    /// `"walker"`
    pub fn agent(self) -> impl Display + 'a {
        from_fn(move |out| string(&self.schema.agent_name(self.agent)).fmt(out))
    }

    /// `state("walker","walking")`
    pub fn state(self, state: StateId) -> impl Display + 'a {
        from_fn(move |out| self.part(out, "state", &self.schema.outline(self.agent)[state].name))
    }

    /// `default("walker","defend")`
    pub fn default(self, default: DefaultId) -> impl Display + 'a {
        from_fn(move |out| self.part(out, "default", &self.schema.outline(self.agent)[default].name))
    }

    /// `decision("walker","walking",entry)`
    pub fn decision(self, decision: DecisionId) -> impl Display + 'a {
        let outline = self.schema.outline(self.agent);
        let (state, trigger) =
            (string(&outline[outline[decision].state].name), self.trigger(outline[decision].trigger));
        from_fn(move |out| write!(out, "decision({},{state},{trigger})", self.agent()))
    }

    /// `entry`, `on("ping")`, `after("1.5s")`, `done("fetch.grabbed")` and so on
    pub fn trigger(self, trigger: Trigger) -> impl Display + 'a {
        from_fn(move |out| match trigger {
            Trigger::Start => out.write_str("start"),
            Trigger::News => out.write_str("news"),
            Trigger::Stop => out.write_str("stop"),
            Trigger::Stale => out.write_str("stale"),
            Trigger::Cycle => out.write_str("cycle"),
            Trigger::Expiry(_) => out.write_str("expiry"),
            Trigger::Entry => out.write_str("entry"),
            Trigger::Change => out.write_str("change"),
            Trigger::Failure => out.write_str("failure"),
            Trigger::Done(None) => out.write_str("done"),
            Trigger::Done(Some(last)) => write!(out, "done({})", string(&self.schema.outline(self.agent)[last].name)),
            Trigger::Message(kind) => write!(out, "on({})", string(&self.schema[kind].name)),
            Trigger::Timer(after) => write!(out, "after(\"{after:?}\")"),
        })
    }

    fn part(self, out: &mut fmt::Formatter<'_>, functor: &str, name: &str) -> fmt::Result {
        write!(out, "{functor}({},{})", self.agent(), string(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_string() {
        assert_eq!(string("a\"). b(\\\n\u{1b}é").to_string(), r#""a\"). b(\\\n\\u{1b}é""#);
    }

    #[test]
    fn numbers_that_would_wrap_become_strings() {
        assert_eq!(number(2_147_483_647).to_string(), "2147483647");
        assert_eq!(number(2_147_483_648_i64).to_string(), "\"2147483648\"");
    }
}
