//! Checks a declared scenario and compiles it.

mod acquaintance;
mod actions;
mod agent;
mod beliefs;
mod constants;
mod defaults;
mod events;
mod interference;
mod kinds;
mod messaging;
mod operand;
mod property;
mod rows;
mod rules;
mod scope;
mod script;
mod states;
mod tree;
mod truth;

use std::sync::Arc;

use defeater_capture::{Members, Schema};
use defeater_runtime::{Behaviour, System};
use fixedbitset::FixedBitSet;
use indexmap::IndexMap;

use crate::diagnostic::{Errors, Mistakes, Site, Word};
use crate::{CHOSEN_START, Program, Scenario, did_you_mean};
use constants::Constants;
use kinds::Kinds;
use tree::Tree;

/// How often one event may come from the environment.
const MOST_OCCURRENCES: u32 = 100_000;

/// Declared names of one sort, in order, and what each stands for.
struct Namespace<T> {
    what: &'static str,
    entries: IndexMap<String, T>,
}

impl<T> Namespace<T> {
    fn new(what: &'static str) -> Self {
        Self { what, entries: IndexMap::new() }
    }

    /// Adds a name, and says whether it was new.
    fn declare(&mut self, name: &Word, meaning: T, mistakes: &mut Mistakes) -> bool {
        if name.text.trim().is_empty() {
            mistakes.add(name.site, format!("this {} has an empty name", self.what), "give it one");
        }
        let is_new = !self.entries.contains_key(&name.text);
        if is_new {
            self.entries.insert(name.text.clone(), meaning);
        } else {
            mistakes.add(
                name.site,
                format!("the {} {name} is declared twice", self.what),
                "rename or remove one of them",
            );
        }
        is_new
    }

    /// A name's position and meaning.
    fn find(&self, name: &Word, mistakes: &mut Mistakes) -> Option<(usize, &T)> {
        let found = self.entries.get_full(&name.text).map(|(at, _, meaning)| (at, meaning));
        if found.is_none() {
            mistakes.unknown(self.what, name, self.names());
        }
        found
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }
}

/// An optional part that may be absent, but not present and mistaken.
fn unless_mistaken<T>(part: Option<Option<T>>) -> Option<Option<T>> {
    part.map_or(Some(None), |part| part.map(Some))
}

fn placement(nodes: &[Vec<Word>], constants: &Constants, mistakes: &mut Mistakes) -> Vec<Vec<Members>> {
    let mut placed = FixedBitSet::with_capacity(constants.agents() as usize);
    let mut place = |name: &Word| {
        let (_, members) = constants.agents_named(name, mistakes)?;
        let ids = members.first as usize..(members.first + members.count) as usize;
        if placed.contains_any_in_range(ids.clone()) {
            mistakes.add(name.site, format!("{name} is placed twice"), "name each agent once, alone or by its family");
        }
        placed.insert_range(ids);
        Some(members)
    };
    nodes.iter().map(|names| names.iter().filter_map(&mut place).collect()).collect()
}

/// The names that every agent can use.
struct Globals {
    constants: Constants,
    kinds: Kinds,
    /// The start that `--start` names.
    start: Option<String>,
    files: rows::Files,
}

impl Scenario {
    fn chosen_start(&self, mistakes: &mut Mistakes) -> Option<String> {
        let (_, chosen) = self.settings.iter().rfind(|(name, _)| name == CHOSEN_START)?;
        let known = || self.agents.iter().flat_map(|agent| &agent.starts).map(|(name, _)| name.text.as_str());
        if known().all(|name| name != chosen) {
            mistakes.add(
                Site::Nowhere,
                format!("--start names an unknown start `{chosen}`"),
                did_you_mean(chosen, known()),
            );
        }
        Some(chosen.clone())
    }

    /// Checks every name and type, and gives either the program or all of the mistakes.
    pub fn build(mut self) -> Result<Program, Errors> {
        let mut found = std::mem::take(&mut self.mistakes);
        let mistakes = &mut found;
        if self.agents.is_empty() && mistakes.is_empty() {
            mistakes.add(
                Site::Nowhere,
                "this scenario has no agents",
                "add `[agents.NAME]`; `defeater init` writes an example",
            );
        }
        let constants = Constants::new(&self, mistakes);
        let trees: Vec<_> = self.agents.iter().map(|agent| Tree::new(agent, &self.protocols, mistakes)).collect();
        let start = self.chosen_start(mistakes);
        let files = rows::Files::new(self.tables.take());
        let globals = Globals { kinds: Kinds::new(&self, &trees, &constants, mistakes), constants, start, files };
        let compiled: Vec<_> = self
            .agents
            .iter()
            .zip(trees)
            .map(|(agent, tree)| agent::compile(agent, tree, &globals, mistakes))
            .collect();

        let observer = property::Observer { globals: &globals, agents: &compiled };
        let properties = observer.properties(&self.properties, mistakes);
        let network = self.network.as_ref().map(|network| observer.network(network, mistakes)).unwrap_or_default();
        let intruder = self.intruder.as_ref().map(|intruder| observer.intruder(intruder, mistakes)).unwrap_or_default();
        let detours: Vec<_> = intruder.links.iter().filter(|link| link.through.is_some()).cloned().collect();
        if mistakes.is_empty() {
            observer.check_forwarding(&detours, mistakes);
        }
        let until = self.until.as_ref().and_then(|until| globals.constants.duration(until, mistakes));
        let script = self.script.as_ref().map(|script| script::compile(script, &globals, &compiled, mistakes));

        let placement = placement(&self.placement, &globals.constants, mistakes);
        let times = self
            .occurrences
            .as_ref()
            .and_then(|times| globals.constants.count(times, 0, MOST_OCCURRENCES, mistakes))
            .unwrap_or(1);
        let Some(behaviours) =
            acquaintance::introduce(&self.agents, compiled, &globals, mistakes).filter(|_| found.is_empty())
        else {
            return Err(found.into_errors(self.source.as_ref()));
        };
        let events = self.events.iter().filter_map(|event| globals.kinds.id(&event.text)).filter(|_| script.is_none());
        let listeners = |kind| {
            behaviours
                .iter()
                .filter(move |machine| machine.hears(kind))
                .flat_map(|machine| machine.outline.members.iter())
        };
        let environment = events
            .flat_map(|kind| listeners(kind).flat_map(move |agent| std::iter::repeat_n((agent, kind), times as usize)))
            .collect();
        let outlines = behaviours.iter().map(|machine| machine.outline.clone()).collect();
        let schema = Schema { name: std::mem::take(&mut self.name), kinds: globals.kinds.infos.to_vec(), outlines };
        let (system, Self { about, settings, source, .. }) =
            (Arc::new(System { schema, behaviours, script, environment, network, detours }), self);
        Ok(Program {
            system,
            about,
            until,
            properties,
            intruder,
            settings,
            placement,
            tables: globals.files.into_read(),
            source,
        })
    }
}
