//! GraphWalker's models. An edge is a message, and the vertices that share a state are one.

use defeater_capture::{Decimal, Value};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::model::{Arrow, Automaton, Model, Names, identifier};
use super::script::{self, Sort, Term, Vars};
use crate::diagnostic::{Mistakes, Site, Word};

const SCRIPTS: &str = "only assignments, comparisons, `&&`, `||`, `!`, `+`, `-`, `*` and `%` on plain variables are carried over; rewrite it with those";

#[derive(Deserialize)]
struct File<'a> {
    name: Option<String>,
    #[serde(borrow)]
    models: Vec<Element<'a>>,
}

/// A model, a vertex or an edge. What must be pointed at in a message is kept as it is written.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Element<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    name: Option<String>,
    guard: Option<&'a RawValue>,
    actions: Option<Vec<&'a RawValue>>,
    shared_state: Option<String>,
    source_vertex_id: Option<&'a RawValue>,
    target_vertex_id: Option<&'a RawValue>,
    start_element_id: Option<&'a RawValue>,
    vertices: Vec<Element<'a>>,
    edges: Vec<Element<'a>>,
    generator: serde_json::Value,
    predefined_path_edge_ids: serde_json::Value,
    requirements: serde_json::Value,
    weight: serde_json::Value,
    dependency: serde_json::Value,
    properties: serde_json::Value,
}

impl Element<'_> {
    fn name(&self) -> Option<&str> {
        self.name.as_deref().filter(|name| !name.trim().is_empty())
    }

    fn shared(&self) -> Option<&str> {
        self.shared_state.as_deref().filter(|name| !name.is_empty())
    }

    /// What guides a walk, or is there for people.
    fn remarks(&self) -> Vec<String> {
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

pub fn read(text: &str, mistakes: &mut Mistakes) -> Option<Model> {
    let file: File = serde_json::from_str(text)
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
        .ok()?;
    if file.models.is_empty() {
        mistakes.add(Site::Nowhere, "the list of `models` is empty", "add one");
    }
    let (mut names, mut globals) = (Names::default(), IndexSet::new());
    let machine = |models: Vec<&Element>| {
        let name =
            names.fresh(&identifier(if let [only] = models[..] { only.name().unwrap_or("model") } else { "model" }));
        let mut walker = Walker {
            text,
            mistakes,
            scopes: Scopes::default(),
            unset: Vec::new(),
            machine: Automaton { name, ..Automaton::default() },
        };
        walker.translate(&models);
        if walker.mistakes.is_empty() {
            walker
                .unset
                .drain(..)
                .for_each(|(site, message)| walker.mistakes.add(site, message, "set it in the model's own `actions`"));
        }
        for (_, name) in walker.scopes.vars.keys().filter(|(model, _)| model.is_none()) {
            if !globals.insert(name.clone()) {
                let message =
                    format!("`global.{name}` is used by models that share no state, and so become separate agents");
                walker.mistakes.add(Site::Nowhere, message, "join the models by a shared state");
            }
        }
        walker.machine
    };
    let about = file.name.unwrap_or_else(|| "A GraphWalker model: each edge is a message.".into());
    let mut machines: Vec<Automaton> = joined(&file.models).into_iter().map(machine).collect();
    let remarks = unknown_keys(text)
        .into_iter()
        .map(|key| format!("GraphWalker has no key `{key}`, so what it holds does nothing."));
    machines.first_mut()?.remarks.extend(remarks);
    Some(Model { about, machines })
}

/// Those of the vertices and the edges, where one is likely to be a slip.
fn unknown_keys(text: &str) -> IndexSet<String> {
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

/// Each model has variables of its own, besides those that are `global`.
#[derive(Default)]
struct Scopes {
    model: usize,
    vars: IndexMap<(Option<usize>, String), (String, Option<Sort>)>,
    names: Names,
}

impl Scopes {
    fn var(&mut self, name: &str) -> &mut (String, Option<Sort>) {
        let (model, name) = name.strip_prefix("global.").map_or((Some(self.model), name), |name| (None, name));
        self.vars.entry((model, name.into())).or_insert_with(|| (self.names.fresh(&identifier(name)), None))
    }
}

impl Vars for Scopes {
    fn read(&mut self, name: &str) -> (String, Option<Sort>) {
        self.var(name).clone()
    }

    fn write(&mut self, name: &str, sort: Sort) -> Result<String, String> {
        let (ours, known) = self.var(name);
        *known = Some(
            known.unwrap_or(sort).with(sort).ok_or_else(|| format!("`{name}` is given different kinds of value"))?,
        );
        Ok(ours.clone())
    }
}

struct Walker<'a> {
    text: &'a str,
    mistakes: &'a mut Mistakes,
    scopes: Scopes,
    machine: Automaton,
    /// The scripts that read what nothing sets, which may only be because what sets it was refused.
    unset: Vec<(Site, String)>,
}

/// For the id of each vertex of one model, its state and the actions on entering it.
type Places = FxHashMap<String, (String, Vec<String>)>;

impl Walker<'_> {
    /// The text of a value, unless it is blank.
    fn word(&self, raw: Option<&RawValue>) -> Option<Word> {
        let raw = raw?.get();
        let start = raw.as_ptr().addr() - self.text.as_ptr().addr();
        let text = serde_json::from_str::<String>(raw).unwrap_or_else(|_| raw.into());
        (!text.trim().is_empty()).then(|| Word { text, site: Site::span(start..start + raw.len()) })
    }

    fn scripts(&self, element: &Element) -> Vec<Word> {
        element.actions.iter().flatten().filter_map(|raw| self.word(Some(raw))).collect()
    }

    fn refuse(&mut self, what: &str, script: &Word, why: &str) {
        let message = format!("this {what} cannot be carried over: {why}");
        match why.starts_with(script::UNSET) {
            true => self.unset.push((script.site, message)),
            false => self.mistakes.add(script.site, message, SCRIPTS),
        }
    }

    fn assignments(&mut self, script: &Word) -> Vec<(String, Term)> {
        script::actions(&script.text, &mut self.scopes)
            .map_err(|why| self.refuse("action", script, &why))
            .unwrap_or_default()
    }

    fn actions(&mut self, element: &Element) -> Vec<String> {
        let all = self.scripts(element).into_iter().flat_map(|script| self.assignments(&script));
        all.map(|(var, value)| format!("{var} = {}", value.text)).collect()
    }

    fn translate(&mut self, models: &[&Element]) {
        self.find_vars(models);
        let (mut names, mut shared, mut starts) = (Names::default(), FxHashMap::default(), Vec::new());
        let (mut entrances, mut strays) = (Vec::new(), Vec::new());
        for (at, model) in models.iter().enumerate() {
            self.scopes.model = at;
            let name = model.name().map(|name| format!("{name}: ")).unwrap_or_default();
            self.machine.remarks.extend(model.remarks().into_iter().map(|remark| format!("{name}{remark}")));
            self.set_first_values(model);
            let places = self.places(model, &mut names, &mut shared);
            let start = self.word(model.start_element_id);
            let is_start = |id| start.as_ref().zip(id).is_some_and(|(start, id): (_, Word)| start.text == id.text);
            let known = entrances.len();
            for edge in &model.edges {
                let Some(arrow) = self.arrow(edge, &places) else { continue };
                if arrow.from.is_empty() || is_start(self.word(edge.id)) {
                    entrances.push((arrow.clone(), is_start(self.word(edge.id))));
                }
                self.machine.arrows.extend((!arrow.from.is_empty()).then_some(arrow));
            }
            match start.as_ref().map(|start| (start, places.get(&start.text))) {
                Some((_, Some(place))) => starts.push(place.clone()),
                Some((start, None)) if !entrances[known..].iter().any(|(_, is_start)| *is_start) => {
                    strays.push(start.clone())
                }
                _ => {}
            }
        }
        // GraphWalker passes over a start that names nothing, and its editor leaves such ones behind.
        match strays.first().filter(|_| starts.is_empty() && entrances.is_empty()) {
            Some(stray) => {
                return self.mistakes.add(
                    stray.site,
                    format!("this model has no vertex or edge {stray}"),
                    "name one by its id",
                );
            }
            None => self
                .machine
                .remarks
                .extend(strays.iter().map(|stray| format!("The start {stray} is not in its model."))),
        }
        self.begin(starts, entrances.into_iter().map(|(arrow, _)| arrow).collect(), &mut names);
    }

    /// A variable's type is that of its values, and one of those may be another variable.
    fn find_vars(&mut self, models: &[&Element]) {
        let mut before = None;
        while before.replace(self.scopes.vars.clone()).is_none_or(|before| before != self.scopes.vars) {
            for (at, model) in models.iter().enumerate() {
                self.scopes.model = at;
                for element in std::iter::once(*model).chain(&model.vertices).chain(&model.edges) {
                    self.scripts(element).iter().for_each(|it| _ = script::actions(&it.text, &mut self.scopes));
                }
            }
        }
        self.machine.vars =
            self.scopes.vars.values().filter_map(|(name, sort)| Some((name.clone(), (*sort)?.blank()))).collect();
    }

    fn set_first_values(&mut self, model: &Element) {
        for script in self.scripts(model) {
            for (var, term) in self.assignments(&script) {
                let value = term.value.or_else(|| self.machine.vars.get(&term.text).cloned());
                match (self.machine.vars.get_mut(&var), value) {
                    (Some(first @ Value::Decimal(_)), Some(Value::Whole(whole))) => {
                        *first = Decimal::parse(&whole.to_string()).map_or(Value::Whole(whole), Value::Decimal);
                    }
                    (Some(first), Some(value)) => *first = value,
                    _ => self.refuse("action", &script, "a model's own actions must set variables to plain values"),
                }
            }
        }
    }

    /// `shared` has the state for each shared name, and the actions of its vertices.
    fn places(&mut self, model: &Element, names: &mut Names, shared: &mut FxHashMap<String, (String, bool)>) -> Places {
        let mut places = Places::default();
        for vertex in &model.vertices {
            let Some(id) = self.word(vertex.id) else {
                self.mistakes.add(Site::Nowhere, "a vertex has no `id`", "give it one");
                continue;
            };
            let (wish, actions) = (vertex.name().unwrap_or(&id.text), self.actions(vertex));
            let state = match vertex.shared().and_then(|name| shared.get(name)) {
                Some((state, false)) if actions.is_empty() => state.clone(),
                Some(_) => {
                    let message = "this vertex shares a state, and it or another there has actions";
                    self.mistakes.add(id.site, message, "move those actions to the edges that lead there");
                    continue;
                }
                None => names.fresh(wish),
            };
            shared.extend(vertex.shared().map(|name| (name.into(), (state.clone(), !actions.is_empty()))));
            let alias = (!state.starts_with(wish)).then(|| format!("also {wish}"));
            self.machine.states.entry(state.clone()).or_default().extend(alias.into_iter().chain(vertex.remarks()));
            if places.insert(id.text.clone(), (state, actions)).is_some() {
                self.mistakes.add(id.site, format!("two vertices have the id {id}"), "change one");
            }
        }
        places
    }

    /// One that comes from no vertex comes from the empty name.
    fn arrow(&mut self, edge: &Element, places: &Places) -> Option<Arrow> {
        let (id, [source, target]) =
            (self.word(edge.id), [edge.source_vertex_id, edge.target_vertex_id].map(|it| self.word(it)));
        if target.is_none() {
            self.mistakes.add(
                id.as_ref().map_or(Site::Nowhere, |id| id.site),
                "this edge has no `targetVertexId`",
                "give it one",
            );
        }
        let mut place = |id: Word| {
            places.get(&id.text).or_else(|| {
                self.mistakes.add(id.site, format!("this model has no vertex {id}"), "name one by its id");
                None
            })
        };
        let from = source.map_or(Some(String::new()), |source| place(source).map(|(state, _)| state.clone()));
        let (from, (to, on_entering)) = from.zip(target.and_then(place))?;
        let when = self.word(edge.guard).and_then(|guard| {
            script::guard(&guard.text, &mut self.scopes).map_err(|why| self.refuse("guard", &guard, &why)).ok()
        });
        let on = edge.name().or(id.as_ref().map(|id| id.text.as_str())).unwrap_or("edge").into();
        let actions = [self.actions(edge), on_entering.clone()].concat();
        Some(Arrow { from, to: to.clone(), on, when, actions, reply: None, remarks: edge.remarks() })
    }

    /// A walk begins at one of the `starts`, or along one of the `entrances`.
    fn begin(&mut self, starts: Vec<(String, Vec<String>)>, entrances: Vec<Arrow>, names: &mut Names) {
        let ways_out = |state: &String| self.machine.arrows.iter().filter(|arrow| arrow.from == *state).count();
        self.machine.initial = match (&starts[..], &entrances[..]) {
            ([], []) => {
                return self.mistakes.add(
                    Site::Nowhere,
                    "a model has nowhere to start",
                    "give it a `startElementId`, or a state that it shares with one that has",
                );
            }
            ([(state, actions)], []) if actions.is_empty() => state.clone(),
            ([], [only]) if ways_out(&only.from) == 1 => only.from.clone(),
            _ => {
                let first = names.fresh("Start");
                let into = |(to, actions): (String, _)| Arrow {
                    on: format!("start at {to}"),
                    to,
                    actions,
                    ..Arrow::default()
                };
                let arrows =
                    starts.into_iter().map(into).chain(entrances).map(|arrow| Arrow { from: first.clone(), ..arrow });
                self.machine.arrows.splice(..0, arrows);
                self.machine.states.shift_insert(0, first.clone(), Vec::new());
                first
            }
        };
    }
}
