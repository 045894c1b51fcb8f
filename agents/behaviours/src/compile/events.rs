//! An agent's own events. Each is a kind of message that never leaves the agent, named `agent.event`.

use defeater_capture::KindId;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::constants::{Constants, check_spelling};
use super::kinds::{FieldTypes, Kinds, field_types};
use crate::Complex;
use crate::declare::Agent;
use crate::declare::rules::OwnEvent;
use crate::diagnostic::{Mistakes, Word};

/// How deep complex events nest, how many parts one has, and how many fields.
const DEEPEST: usize = 32;
const MOST_PARTS: usize = 16;
const MOST_FIELDS: usize = 1024;

#[derive(Default)]
struct Nesting<'a> {
    /// The complex events that wait for their parts to be declared.
    around: Vec<&'a str>,
    /// How many levels each has that has been declared.
    depths: FxHashMap<&'a str, usize>,
}

impl Kinds {
    pub(super) fn declare_own_events(&mut self, agent: &Agent, constants: &Constants, mistakes: &mut Mistakes) {
        let mut complex = IndexMap::new();
        for (name, event) in &agent.events {
            check_spelling(name, mistakes);
            if self.id(&name.text).is_some() {
                mistakes.add(
                    name.site,
                    format!("{name} is both an event of the agent's own and a message"),
                    "rename one of them",
                );
            }
            match event {
                OwnEvent::Primitive(fields) => {
                    self.declare_own(agent, name, field_types(fields, constants, mistakes), mistakes)
                }
                OwnEvent::Complex(declared) => _ = complex.insert(name.text.as_str(), (name, &**declared)),
            }
        }
        let mut nesting = Nesting::default();
        complex.keys().for_each(|name| self.declare_complex(agent, name, &complex, &mut nesting, mistakes));
    }

    /// The kind that a name means to an agent: one of its own events, or else a message.
    pub fn heard_by(&self, agent: &str, name: &str) -> Option<KindId> {
        self.id(&format!("{agent}.{name}")).filter(|&kind| self.is_own(kind)).or_else(|| self.id(name))
    }

    /// The same, reporting a name that means nothing.
    pub fn event(&self, agent: &str, name: &Word, mistakes: &mut Mistakes) -> Option<KindId> {
        let (found, prefix) = (self.heard_by(agent, &name.text), format!("{agent}."));
        if found.is_none() {
            mistakes.unknown(
                "event",
                name,
                self.by_name.names().map(|known| known.strip_prefix(&prefix).unwrap_or(known)),
            );
        }
        found
    }

    /// Its parts are declared first.
    fn declare_complex<'a>(
        &mut self,
        agent: &Agent,
        name: &'a str,
        all: &IndexMap<&'a str, (&'a Word, &'a Complex)>,
        nesting: &mut Nesting<'a>,
        mistakes: &mut Mistakes,
    ) {
        let Some(&(word, complex)) =
            all.get(name).filter(|_| self.id(&format!("{}.{name}", agent.name.text)).is_none())
        else {
            return;
        };
        let (mut fields, mut counts) = (FieldTypes::new("field"), FxHashMap::<&str, usize>::default());
        let depth_of = |part: &Word, nesting: &Nesting| nesting.depths.get(part.text.as_str()).copied().unwrap_or(0);
        nesting.around.push(name);
        for part in &complex.parts {
            if nesting.around.contains(&part.text.as_str()) || nesting.around.len() + depth_of(part, nesting) > DEEPEST
            {
                let help = format!("an event cannot be a part of itself, and they nest at most {DEEPEST} deep");
                mistakes.add(part.site, format!("{part} cannot be a part of {word}"), help);
                continue;
            }
            self.declare_complex(agent, &part.text, all, nesting, mistakes);
            let Some(kind) = self.event(&agent.name.text, part, mistakes) else { continue };
            let count = counts.entry(&part.text).and_modify(|count| *count += 1).or_insert(1);
            let prefix = if *count == 1 { part.text.clone() } else { format!("{}_{count}", part.text) };
            fields.entries.extend(
                self.fields(kind)
                    .entries
                    .iter()
                    .take(MOST_FIELDS)
                    .map(|(field, ty)| (format!("{prefix}.{field}"), ty.clone())),
            );
        }
        nesting.around.pop();
        let below = complex.parts.iter().map(|part| depth_of(part, nesting)).filter(|&depth| depth < DEEPEST).max();
        nesting.depths.insert(name, 1 + below.unwrap_or(0));
        if !(1..=MOST_PARTS).contains(&complex.parts.len()) || fields.entries.len() > MOST_FIELDS {
            mistakes.add(
                word.site,
                format!("{word} has no parts, or too many"),
                format!("give it up to {MOST_PARTS}, with up to {MOST_FIELDS} fields between them"),
            );
        }
        self.declare_own(agent, word, fields, mistakes);
    }
}
