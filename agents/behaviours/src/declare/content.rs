//! The user's own serde types as the content of messages.

use std::sync::Arc;

use defeater_capture::{Decimal, Text, Type, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::closure::{Answer, Argument};
use crate::expr::sort::Sort;

/// A struct of your own that a kind of message holds.
///
/// A closure that reads `"msg"` can take it, and one that gives it can fill a message. Its fields
/// may be of any serde type. Those named in [`Content::types`] can also be read in expressions, and
/// are tested through their boundaries; for the others, the test agent tries the examples.
///
/// ```
/// # use defeater_behaviours::Content;
/// # use defeater_capture::Type;
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Order {
///     kilos: u32,
///     items: Vec<String>,
/// }
///
/// impl Content for Order {
///     fn examples() -> Vec<Self> {
///         vec![Order { kilos: 1, items: vec!["bolt".into()] }]
///     }
///     fn types() -> Vec<(&'static str, Type)> {
///         vec![("kilos", Type::whole(1, 500))]
///     }
/// }
/// ```
pub trait Content: Serialize + DeserializeOwned + 'static {
    /// At least one value. Between them they must show every field.
    fn examples() -> Vec<Self>;

    /// The fields whose values are known to lie in a type.
    fn types() -> Vec<(&'static str, Type)> {
        Vec::new()
    }
}

/// The name and type of each field, or what is wrong with the type.
pub(crate) fn layout<C: Content>() -> Result<Vec<(Text, Type)>, String> {
    let mut fields = indexmap::IndexMap::<Text, Vec<Value>>::new();
    let examples = C::examples();
    if examples.is_empty() {
        return Err("it has no examples".into());
    }
    for (name, value) in examples.iter().map(to_fields).collect::<Result<Vec<_>, _>>()?.into_iter().flatten() {
        let seen = fields.entry(name).or_default();
        if !seen.contains(&value) {
            seen.push(value);
        }
    }
    let declared = C::types();
    if let Some((name, _)) = declared.iter().find(|(name, _)| !fields.contains_key(*name)) {
        return Err(format!("`types` names `{name}`, which no example has"));
    }
    let typed = |(name, examples): (Text, Vec<Value>)| match declared.iter().find(|(declared, _)| *declared == name) {
        Some((_, ty)) => match examples.into_iter().find_map(|example| ty.admit(example).err()) {
            Some(example) => Err(format!("an example's `{name}` is {example}, which is not {ty}")),
            None => Ok((name, ty.clone())),
        },
        None => Ok((name, Type::Any(examples))),
    };
    fields.into_iter().map(typed).collect()
}

fn to_fields<C: Content>(content: &C) -> Result<Vec<(Text, Value)>, String> {
    match serde_json::to_value(content).map_err(|error| error.to_string())? {
        Json::Object(fields) => Ok(fields.into_iter().map(|(name, json)| (name.into(), from_json(json))).collect()),
        Json::Null => Ok(Vec::new()),
        _ => Err("it is not a struct with named fields".into()),
    }
}

/// Nothing is rounded: what no plain value holds exactly stays JSON.
fn from_json(json: Json) -> Value {
    let exact = |float: f64| {
        Decimal::from_f64(float).filter(|decimal| decimal.to_f64().to_bits() == float.to_bits()).map(Value::Decimal)
    };
    let plain = match &json {
        Json::Bool(truth) => Some(Value::Bool(*truth)),
        Json::String(text) => Some(text.as_str().into()),
        Json::Number(number) if number.is_f64() => number.as_f64().and_then(exact),
        Json::Number(number) => number.as_i64().map(Value::Whole),
        _ => None,
    };
    plain.unwrap_or_else(|| Value::Json(json.to_string().into()))
}

fn to_json(value: &Value) -> Option<Json> {
    Some(match value {
        Value::Bool(truth) => (*truth).into(),
        Value::Whole(whole) => (*whole).into(),
        Value::Decimal(decimal) => decimal.to_f64().into(),
        Value::Text(text) => text.as_str().into(),
        Value::Json(text) => serde_json::from_str(text).ok()?,
        _ => return None,
    })
}

fn sort<C: Content>() -> Sort {
    Sort::record(layout::<C>().unwrap_or_default().into_iter().map(|(name, _)| name))
}

impl<C: Content> Argument for C {
    fn sort() -> Sort {
        sort::<C>()
    }

    fn from_value(value: &Value) -> Option<Self> {
        let Value::Record(fields) = value else { return None };
        let object =
            fields.iter().map(|(name, value)| Some((name.to_string(), to_json(value)?))).collect::<Option<_>>()?;
        serde_json::from_value(Json::Object(object))
            .ok()
            .or_else(|| fields.is_empty().then(|| serde_json::from_value(Json::Null).ok())?)
    }
}

impl<C: Content> Answer for C {
    fn sort() -> Sort {
        sort::<C>()
    }

    fn into_value(self) -> Result<Value, String> {
        Ok(Value::Record(Arc::new(to_fields(&self)?)))
    }
}
