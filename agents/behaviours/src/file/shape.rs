//! What each key of a scenario file holds. The reader takes its keys from these, and so does the JSON Schema.

use serde_json::{Map, Value, json};

use super::{SCENARIO, TYPE, behaviour};

pub enum Shape {
    Text,
    Flag,
    Whole,
    /// A truth value, a number or a text, which may be an expression.
    Scalar,
    /// One text, or a list of them.
    Words,
    OneOf(&'static [&'static str]),
    List(&'static Shape),
    Pair(&'static Shape),
    /// A table whose keys are the user's own names.
    Named(&'static Shape),
    /// A table with the keys of these lists.
    Table(&'static [&'static [Key]]),
    Either(&'static [Shape]),
    Type,
    Behaviour,
    /// One of a sequence.
    Step,
}

pub struct Key {
    pub name: &'static str,
    pub is_required: bool,
    pub shape: Shape,
    pub about: &'static str,
}

pub const fn key(name: &'static str, shape: Shape, about: &'static str) -> Key {
    Key { name, is_required: false, shape, about }
}

pub const fn required(name: &'static str, shape: Shape, about: &'static str) -> Key {
    Key { name, is_required: true, shape, about }
}

pub const FIELDS: Shape = Shape::Named(&Shape::Type);

/// A JSON Schema for scenario files, with which an editor can complete and check their keys.
pub fn json_schema() -> Value {
    let mut schema = Shape::Table(&[&SCENARIO]).schema();
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "A Defeater scenario".into();
    schema["definitions"] = json!({
        "type": TYPE.schema(),
        "behaviour": Shape::Table(&[&behaviour::BODY]).schema(),
        "step": Shape::Table(&[&behaviour::TRANSITION, &behaviour::BODY]).schema(),
    });
    schema
}

impl Shape {
    fn schema(&self) -> Value {
        match self {
            Self::Text => json!({ "type": "string" }),
            Self::Flag => json!({ "type": "boolean" }),
            Self::Whole => json!({ "type": "integer" }),
            Self::Scalar => json!({ "type": ["string", "number", "boolean"] }),
            Self::Words => json!({ "type": ["string", "array"], "items": { "type": "string" } }),
            Self::OneOf(words) => json!({ "enum": words }),
            Self::List(item) => json!({ "type": "array", "items": item.schema() }),
            Self::Pair(item) => json!({ "type": "array", "items": item.schema(), "minItems": 2, "maxItems": 2 }),
            Self::Named(entry) => json!({ "type": "object", "additionalProperties": entry.schema() }),
            Self::Either(shapes) => json!({ "anyOf": Vec::from_iter(shapes.iter().map(Self::schema)) }),
            // Beside a bare `$ref`, a description would be ignored.
            Self::Type => json!({ "allOf": [{ "$ref": "#/definitions/type" }] }),
            Self::Behaviour => json!({ "allOf": [{ "$ref": "#/definitions/behaviour" }] }),
            Self::Step => json!({ "allOf": [{ "$ref": "#/definitions/step" }] }),
            Self::Table(lists) => {
                let keys = || lists.iter().copied().flatten();
                let described = |key: &Key| {
                    let mut schema = key.shape.schema();
                    schema["description"] = key.about.into();
                    (key.name.to_owned(), schema)
                };
                json!({
                    "type": "object",
                    "properties": Map::from_iter(keys().map(described)),
                    "required": Vec::from_iter(keys().filter(|key| key.is_required).map(|key| key.name)),
                    "additionalProperties": false,
                })
            }
        }
    }
}
