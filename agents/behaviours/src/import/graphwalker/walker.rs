//! Makes one agent of the models between which a walk can pass.

use defeater_capture::{Decimal, Value};
use rustc_hash::FxHashMap;
use serde_json::value::RawValue;

use super::json::Element;
use super::script::{self, Term, Vars};
use crate::diagnostic::{Mistakes, Site, Word};
use crate::import::model::{Arrow, Automaton, Names};

const SCRIPTS: &str = "only assignments, comparisons, `&&`, `||`, `!`, `+`, `-`, `*` and `%` on plain variables are carried over; rewrite it with those";

struct Walker<'a> {
    text: &'a str,
    mistakes: &'a mut Mistakes,
    vars: Vars,
    machine: Automaton,
    /// The scripts that read what nothing sets, which may only be because what sets it was refused.
    unset: Vec<(Site, String)>,
}

/// For the id of each vertex of one model, its state and the actions on entering it.
type Places = FxHashMap<String, (String, Vec<String>)>;

/// The agent that some joined models make, and their variables. `text` is the JSON that they were read from.
pub fn translate(name: String, models: &[&Element], text: &str, mistakes: &mut Mistakes) -> (Automaton, Vars) {
    let machine = Automaton { name, ..Automaton::default() };
    let mut walker = Walker { text, mistakes, vars: Vars::default(), machine, unset: Vec::new() };
    walker.walk(models);
    if walker.mistakes.is_empty() {
        for (site, message) in walker.unset {
            walker.mistakes.add(site, message, "set it in the model's own `actions`");
        }
    }
    (walker.machine, walker.vars)
}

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
        script::actions(&script.text, &mut self.vars)
            .map_err(|why| self.refuse("action", script, &why))
            .unwrap_or_default()
    }

    fn actions(&mut self, element: &Element) -> Vec<String> {
        let all = self.scripts(element).into_iter().flat_map(|script| self.assignments(&script));
        all.map(|(var, value)| format!("{var} = {}", value.text)).collect()
    }

    fn walk(&mut self, models: &[&Element]) {
        self.find_vars(models);
        let (mut names, mut shared, mut starts) = (Names::default(), FxHashMap::default(), Vec::new());
        let (mut entrances, mut strays) = (Vec::new(), Vec::new());
        for (at, model) in models.iter().enumerate() {
            self.vars.model = at;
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
        while before.replace(self.vars.known.clone()).is_none_or(|before| before != self.vars.known) {
            for (at, model) in models.iter().enumerate() {
                self.vars.model = at;
                for element in std::iter::once(*model).chain(&model.vertices).chain(&model.edges) {
                    self.scripts(element).iter().for_each(|it| _ = script::actions(&it.text, &mut self.vars));
                }
            }
        }
        self.machine.vars =
            self.vars.known.values().filter_map(|(name, sort)| Some((name.clone(), (*sort)?.blank()))).collect();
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

    /// `shared` has the state for each shared name, and whether its vertex has actions.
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
                self.mistakes.refuse(id.site, format!("this model has no vertex {id}"), "name one by its id")
            })
        };
        let from = source.map_or(Some(String::new()), |source| place(source).map(|(state, _)| state.clone()));
        let (from, (to, on_entering)) = from.zip(target.and_then(place))?;
        let when = self.word(edge.guard).and_then(|guard| {
            script::guard(&guard.text, &mut self.vars).map_err(|why| self.refuse("guard", &guard, &why)).ok()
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
