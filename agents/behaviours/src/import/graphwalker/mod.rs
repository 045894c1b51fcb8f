//! GraphWalker's models. An edge is a message, and the vertices that share a state are one.

mod json;
mod script;
mod walker;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::model::{Automaton, Model, Names, identifier};
use crate::diagnostic::{Mistakes, Site};
use json::Element;

pub fn read(text: &str, mistakes: &mut Mistakes) -> Option<Model> {
    let file = json::parse(text, mistakes)?;
    if file.models.is_empty() {
        mistakes.add(Site::Nowhere, "the list of `models` is empty", "add one");
    }
    let (mut names, mut globals) = (Names::default(), IndexSet::new());
    let machine = |models: Vec<&Element>| {
        let name =
            names.fresh(&identifier(if let [only] = models[..] { only.name().unwrap_or("model") } else { "model" }));
        let (machine, vars) = walker::translate(name, &models, text, mistakes);
        for name in vars.globals() {
            if !globals.insert(name.to_owned()) {
                let message =
                    format!("`global.{name}` is used by models that share no state, and so become separate agents");
                mistakes.add(Site::Nowhere, message, "join the models by a shared state");
            }
        }
        machine
    };
    let about = file.name.unwrap_or_else(|| "A GraphWalker model: each edge is a message.".into());
    let mut machines: Vec<Automaton> = joined(&file.models).into_iter().map(machine).collect();
    let remarks = json::unknown_keys(text)
        .into_iter()
        .map(|key| format!("GraphWalker has no key `{key}`, so what it holds does nothing."));
    machines.first_mut()?.remarks.extend(remarks);
    Some(Model { about, machines })
}

/// The groups of models between which a walk can pass.
fn joined<'a, 'b>(models: &'a [Element<'b>]) -> Vec<Vec<&'a Element<'b>>> {
    let (mut groups, mut sharers) = (Vec::from_iter(0..models.len()), FxHashMap::default());
    for (at, model) in models.iter().enumerate() {
        for shared in model.vertices.iter().filter_map(Element::shared) {
            let (own, other) = (groups[at], groups[*sharers.entry(shared).or_insert(at)]);
            groups.iter_mut().filter(|group| **group == own).for_each(|group| *group = other);
        }
    }
    let mut members = IndexMap::<usize, Vec<_>>::new();
    groups.into_iter().zip(models).for_each(|(group, model)| members.entry(group).or_default().push(model));
    members.into_values().collect()
}
