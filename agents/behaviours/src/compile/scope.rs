//! The names in force inside one transition.

use std::sync::Arc;

use defeater_capture::{BeliefId, BeliefKind, KindId, Members, Text};

use super::Globals;
use super::beliefs::{Beliefs, Declared, PEER};
use super::kinds::{FieldTypes, listed_names};
use super::tree::{Part, Tree};
use crate::diagnostic::{Mistakes, Word, nearest};
use crate::expr::check::{Group, Names, Typed};
use crate::expr::sort::Sort;
use crate::expr::{Collection, Expr, Place};

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub globals: &'a Globals,
    pub tree: &'a Tree,
    pub beliefs: &'a Beliefs,
    /// The agent's name, and its members.
    pub name: &'a str,
    pub me: Members,
    pub part: usize,
    /// Whether it waits for a message and, unless that was mistaken, of what kind.
    pub on: Option<Option<KindId>>,
}

impl<'a> Scope<'a> {
    /// The behaviour around it, if that serves conversations.
    pub fn serving(&self) -> Option<&'a Part> {
        Some(&self.tree.parts[self.tree.parts[self.part].root]).filter(|root| root.fsm.serves.is_some())
    }

    /// The paths that a name may stand under, innermost first.
    fn paths(&self) -> impl Iterator<Item = &'a str> {
        let parts = &self.tree.parts;
        std::iter::successors(Some(&parts[self.part]), |part| Some(&parts[part.parent?.1]))
            .map(|part| part.path.as_str())
            .chain([""])
    }

    /// A belief of this machine, of one around it, or of the agent. One conversation's vars are not seen from outside.
    pub fn belief(&self, name: &str) -> Option<(BeliefId, &'a Declared)> {
        let belief = self.paths().find_map(|path| self.beliefs.id(path, name))?;
        let (declared, root) =
            (&self.beliefs.by_name.entries[belief.index()], |part: usize| self.tree.parts[part].root);
        (belief.index() < self.beliefs.shared || declared.part.map(root) == Some(root(self.part)))
            .then_some((belief, declared))
    }

    fn read(&self, name: &str) -> Option<Typed> {
        self.belief(name)
            .map(|(belief, declared)| Some((Expr::Read(Place::Belief(belief)), Sort::of(declared.ty.as_ref()?))))
    }

    fn fields(&self) -> Option<(KindId, &'a FieldTypes)> {
        self.on.flatten().map(|kind| (kind, self.globals.kinds.fields(kind)))
    }

    fn opening_fields(&self) -> Option<&'a FieldTypes> {
        self.serving()?.opening_kind(&self.globals.kinds).map(|kind| self.globals.kinds.fields(kind))
    }

    /// The fields of each message that `msg` can mean here.
    fn readable_fields(&self) -> impl Iterator<Item = &'a FieldTypes> {
        self.fields().map(|(_, fields)| fields).into_iter().chain(self.opening_fields())
    }

    /// A field of the message being decided on, or else of the one that opened the conversation.
    fn field(&self, name: &Word, mistakes: &mut Mistakes) -> Typed {
        if let Some((kind, (field, _, ty))) =
            self.fields().and_then(|(kind, fields)| Some((kind, fields.entries.get_full(&name.text)?)))
        {
            return Some((Expr::Read(Place::Field(kind, field)), Sort::of(ty.as_ref()?)));
        }
        if let Some(typed) = self.read(&format!("msg.{}", name.text)) {
            return typed;
        }
        if self.on != Some(None) {
            mistakes.unknown("field", name, self.readable_fields().flat_map(FieldTypes::names));
        }
        None
    }

    fn whole_message(&self, word: &Word, mistakes: &mut Mistakes) -> Typed {
        let own = self.fields().map(|(_, fields)| fields);
        let fields = own.filter(|own| !own.entries.is_empty()).or(self.opening_fields()).or(own)?;
        let names: Vec<Text> = fields.names().map(Text::from).collect();
        let parts = names
            .iter()
            .map(|name| Some(self.field(&Word { text: name.to_string(), ..*word }, mistakes)?.0))
            .collect::<Option<Vec<_>>>()?;
        Some((Expr::collection(Collection::Pack(names.as_slice().into()), parts), Sort::record(names)))
    }

    /// The beliefs that can be named here, as they would be written.
    fn visible(&self) -> impl Iterator<Item = &'a str> {
        let named = self.beliefs.by_name.entries.iter().filter(|(_, declared)| declared.kind != BeliefKind::Hidden);
        named.filter_map(|(name, _)| self.paths().find_map(|path| name.strip_prefix(path)))
    }
}

impl Names for Scope<'_> {
    fn value(&self, name: &Word, mistakes: &mut Mistakes) -> Option<Typed> {
        let (head, field) = name.split().map_or((name.clone(), None), |(head, rest)| (head, Some(rest)));
        let has_message = self.on.is_some()
            || (self.serving().is_some() && (head.text == "sender" || self.opening_fields().is_some()));
        Some(match (head.text.as_str(), field) {
            ("msg", _) | ("sender", None) if !has_message => mistakes.refuse(
                head.site,
                format!("there is no {head} here"),
                "add `on = \"kind\"` to the transition; a protocol's result is read in the `do` of its `initiate`",
            ),
            ("msg", Some(field)) => self.field(&field, mistakes),
            ("msg", None) => self.whole_message(name, mistakes),
            ("sender", None) if self.on.is_some() => Some((Expr::Read(Place::Sender), Sort::Agent(Members::ANYONE))),
            ("sender", None) => self.read(PEER)?,
            ("self", None) => Some((Expr::Read(Place::Me), Sort::Agent(self.me))),
            _ => return self.read(&name.text).or_else(|| Names::value(&self.globals.constants, name, mistakes)),
        })
    }

    fn report_unknown(&self, name: &Word, mistakes: &mut Mistakes) {
        let types = self
            .beliefs
            .by_name
            .entries
            .values()
            .map(|belief| &belief.ty)
            .chain(self.readable_fields().flat_map(|fields| fields.entries.values()));
        let mut listed = types.flatten().flat_map(listed_names);
        let constants = &self.globals.constants;
        if self.readable_fields().any(|fields| fields.entries.contains_key(&name.text)) {
            mistakes.add(name.site, format!("unknown belief {name}"), format!("did you mean `msg.{}`?", name.text));
        } else if listed.any(|listed| *listed == name.text) {
            mistakes.add(name.site, format!("unknown belief {name}"), format!("a name is quoted: '{}'", name.text));
        } else if self.beliefs.by_name.entries.contains_key(&name.text) {
            mistakes.add(
                name.site,
                format!("each conversation has a {name} of its own"),
                "to share it, declare it in the agent's `vars`",
            );
        } else if nearest(&name.text, self.visible()).is_none()
            && nearest(&name.text, constants.groups.names()).is_some()
        {
            mistakes.unknown("agent", name, constants.groups.names());
        } else {
            let word = nearest(&name.text, ["true", "false", "self", "sender", "nobody"]);
            mistakes.unknown("belief", name, self.visible().chain(constants.params.names()).chain(word));
        }
    }

    fn group(&self, name: &str) -> Option<&Group> {
        self.globals.constants.group(name)
    }

    fn firsts(&self) -> Arc<[u32]> {
        self.globals.constants.firsts()
    }
}
