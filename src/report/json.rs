//! Pieces of JSON that are written as they are worked out, so that a long report takes no memory.

use defeater_capture::{Schema, Value};
use serde::{Serialize, Serializer};

/// A value as JSON has it: unknown is `null`, and an agent is its name.
pub struct Json<'a>(pub &'a Schema, pub &'a Value);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self(schema, value) = *self;
        match value {
            Value::Unknown => out.serialize_none(),
            Value::Bool(truth) => out.serialize_bool(*truth),
            Value::Whole(whole) => out.serialize_i64(*whole),
            Value::Decimal(decimal) => out.serialize_f64(decimal.to_f64()),
            Value::Text(text) => out.serialize_str(text),
            Value::Agent(agent) => out.serialize_str(&schema.agent_name(*agent)),
            Value::Set(set) => out.collect_seq(set.iter().map(|agent| schema.agent_name(agent))),
            Value::Map(map) => {
                out.collect_map(map.iter().map(|(agent, entry)| (schema.agent_name(*agent), Json(schema, entry))))
            }
            Value::Record(fields) => out.collect_map(fields.iter().map(|(name, field)| (name, Json(schema, field)))),
            Value::Table(rows) => {
                out.collect_seq(rows.iter().map(|row| List(|| row.iter().map(|cell| Json(schema, cell)))))
            }
            Value::Json(text) => serde_json::from_str::<serde_json::Value>(text).unwrap_or_default().serialize(out),
        }
    }
}

/// A list of what the function yields.
pub struct List<F>(pub F);

impl<F: Fn() -> I, I: IntoIterator<Item: Serialize>> Serialize for List<F> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.0())
    }
}

/// An object of the keys and values that the function yields.
pub struct Object<F>(pub F);

impl<F: Fn() -> I, I: IntoIterator<Item = (K, V)>, K: Serialize, V: Serialize> Serialize for Object<F> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0())
    }
}

/// An object with these keys, in this order.
macro_rules! object {
    ($($key:ident: $value:expr),* $(,)?) => {{
        #[allow(non_camel_case_types, reason = "each key also names its value's type")]
        mod object {
            #[derive(serde::Serialize)]
            pub struct Fields<$($key),*> { $(pub $key: $key),* }
        }
        object::Fields { $($key: $value),* }
    }};
}

pub(crate) use object;
