//! The JSON in which GraphWalker saves its models.

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::diagnostic::{Mistakes, Site};

#[derive(Deserialize)]
pub struct File<'a> {
    pub name: Option<String>,
    #[serde(borrow)]
    pub models: Vec<Element<'a>>,
}

/// A model, a vertex or an edge. What must be pointed at in a message is kept as it is written.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Element<'a> {
    #[serde(borrow)]
    pub id: Option<&'a RawValue>,
    name: Option<String>,
    pub guard: Option<&'a RawValue>,
    pub actions: Option<Vec<&'a RawValue>>,
    shared_state: Option<String>,
    pub source_vertex_id: Option<&'a RawValue>,
    pub target_vertex_id: Option<&'a RawValue>,
    pub start_element_id: Option<&'a RawValue>,
    pub vertices: Vec<Element<'a>>,
    pub edges: Vec<Element<'a>>,
    generator: serde_json::Value,
    predefined_path_edge_ids: serde_json::Value,
    requirements: serde_json::Value,
    weight: serde_json::Value,
    dependency: serde_json::Value,
    properties: serde_json::Value,
}

impl Element<'_> {
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref().filter(|name| !name.trim().is_empty())
    }

    pub fn shared(&self) -> Option<&str> {
        self.shared_state.as_deref().filter(|name| !name.is_empty())
    }

    /// What guides a walk, or is there for people.
    pub fn remarks(&self) -> Vec<String> {
        let all = [
            ("generator", &self.generator),
            ("predefined path", &self.predefined_path_edge_ids),
            ("requirements", &self.requirements),
            ("weight", &self.weight),
            ("dependency", &self.dependency),
            ("blocked", &self.properties["blocked"]),
            ("description", &self.properties["description"]),
        ];
        let said = all
            .map(|(what, value)| (what, value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into())));
        let is_news = |(_, text): &(_, String)| !["", "null", "[]", "0", "0.0", "false"].contains(&text.as_str());
        said.into_iter().filter(is_news).map(|(what, text)| format!("{what} {text}")).collect()
    }
}

pub fn parse<'a>(text: &'a str, mistakes: &mut Mistakes) -> Option<File<'a>> {
    serde_json::from_str(text)
        .map_err(|error| {
            let line: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let (at, message) = (line + error.column().saturating_sub(1), error.to_string());
            let message =
                format!("this is not GraphWalker's JSON: {}", message.split(" at line ").next().unwrap_or_default());
            mistakes.add(
                Site::span(at..at + 1),
                message,
                "it has a list of `models`, each with `vertices` and `edges`",
            );
        })
        .ok()
}

/// The keys of vertices and edges that GraphWalker does not know, which are likely to be slips.
pub fn unknown_keys(text: &str) -> IndexSet<String> {
    const KNOWN: [&str; 11] = [
        "id",
        "name",
        "guard",
        "actions",
        "sharedState",
        "sourceVertexId",
        "targetVertexId",
        "requirements",
        "weight",
        "dependency",
        "properties",
    ];
    let file: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    let lists = file["models"].as_array().into_iter().flatten().flat_map(|model| [&model["vertices"], &model["edges"]]);
    let elements = lists.filter_map(|list| list.as_array()).flatten().filter_map(|element| element.as_object());
    elements.flat_map(|element| element.keys()).filter(|key| !KNOWN.contains(&key.as_str())).cloned().collect()
}
