//! Checks a declared scenario and compiles it.

mod agent;
mod constants;
mod defaults;
mod property;
mod states;

use std::sync::Arc;

use defeater_capture::{AgentInfo, Field, KindInfo, Schema, Type};
use defeater_runtime::System;
use indexmap::IndexMap;

use crate::diagnostic::{Errors, Mistakes, Site, Word};
use crate::{Program, Scenario};
use constants::Params;

/// Declared names of one sort, in order, and what each stands for.
struct Table<T> {
    what: &'static str,
    entries: IndexMap<String, T>,
}

impl<T> Table<T> {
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

/// A field's type; none if its mistake has been reported.
type Fields = Table<Option<Type>>;

/// The names that every agent can use.
struct Globals {
    params: Params,
    messages: Table<Fields>,
    kinds: Arc<[KindInfo]>,
    agents: Table<()>,
}

impl Scenario {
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
        let globals = self.globals(mistakes);
        let (scopes, machines): (Vec<_>, Vec<_>) =
            self.agents.iter().map(|agent| agent::compile(agent, &globals, mistakes)).unzip();

        let observer = property::Observer { globals: &globals, agents: &scopes };
        let properties = observer.properties(&self.properties, mistakes);
        let intruder = self.intruder.as_ref().and_then(|intruder| observer.intruder(intruder, mistakes));
        let until = self.until.as_ref().and_then(|until| globals.params.duration(until, mistakes));

        let Some(behaviours) = machines.into_iter().collect::<Option<Vec<_>>>().filter(|_| found.is_empty()) else {
            return Err(found.into_errors(self.source.as_ref()));
        };
        let schema = Schema {
            name: self.name,
            kinds: globals.kinds.to_vec(),
            outlines: behaviours.iter().map(|machine| machine.outline.clone()).collect(),
            agents: globals
                .agents
                .names()
                .enumerate()
                .map(|(outline, name)| AgentInfo { name: name.into(), outline })
                .collect(),
        };
        let Self { about, settings, source, .. } = self;
        Ok(Program {
            system: Arc::new(System { schema, behaviours }),
            about,
            until,
            properties,
            intruder,
            settings,
            source,
        })
    }

    fn globals(&self, mistakes: &mut Mistakes) -> Globals {
        let params = Params::new(&self.params, &self.settings, mistakes);
        let mut messages = Table::new("kind of message");
        for (kind, declared) in &self.messages {
            let mut fields = Fields::new("field");
            for (name, domain) in declared {
                fields.declare(name, params.ty(domain, name.site, mistakes), mistakes);
            }
            messages.declare(kind, fields, mistakes);
        }
        let mut agents = Table::new("agent");
        for agent in &self.agents {
            agents.declare(&agent.name, (), mistakes);
        }
        let field =
            |(name, ty): (&String, &Option<Type>)| Field { name: name.into(), ty: ty.clone().unwrap_or(Type::Bool) };
        let kind = |(name, fields): (&String, &Fields)| KindInfo {
            name: name.into(),
            fields: fields.entries.iter().map(field).collect(),
        };
        Globals { kinds: messages.entries.iter().map(kind).collect(), params, messages, agents }
    }
}
