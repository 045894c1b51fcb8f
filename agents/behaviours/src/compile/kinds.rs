//! Kinds of message: those declared, and those that protocols, services, tasks and notices bring.

use std::collections::BTreeSet;
use std::sync::Arc;

use defeater_capture::{Field, KindId, KindInfo, Members, Text, Type};

use super::constants::Constants;
use super::{Namespace, Tree};
use crate::Scenario;
use crate::declare::{Agent, Fields, Kind, PERFORMATIVES};
use crate::diagnostic::{Mistakes, Word, did_you_mean};

/// What a supervisor gets from an agent that has failed.
pub const FAILURE_NOTICE: &str = "failed";
/// A message that comes back has this in front of its kind.
pub const BOUNCE: &str = "undelivered ";

/// What an agent's own event has in place of a performative.
const OWN: &str = "event";

/// Each field's type; none if its mistake has been reported.
pub type FieldTypes = Namespace<Option<Type>>;

pub struct KindEntry {
    pub fields: FieldTypes,
    performative: String,
    /// Whether only Defeater sends it.
    pub is_notice: bool,
}

pub struct Kinds {
    pub by_name: Namespace<KindEntry>,
    pub infos: Arc<[KindInfo]>,
    /// The names that the types of their fields list.
    pub listed_names: BTreeSet<Text>,
    /// Each service's properties, and the kind of the directory's answers about it.
    pub services: Namespace<(FieldTypes, KindId)>,
}

impl Kinds {
    pub fn new(scenario: &Scenario, trees: &[Tree], constants: &Constants, mistakes: &mut Mistakes) -> Self {
        let mut kinds = Self {
            by_name: Namespace::new("kind of message"),
            infos: Arc::default(),
            listed_names: BTreeSet::new(),
            services: Namespace::new("service"),
        };
        let of_protocols: Vec<_> = scenario.protocols.iter().flat_map(|protocol| protocol.kinds(mistakes)).collect();
        for kind in scenario.messages.iter().chain(&of_protocols) {
            kinds.declare(kind, false, constants, mistakes);
        }
        for kind in trees.iter().flat_map(|tree| &tree.kinds) {
            kinds.declare(kind, true, constants, mistakes);
        }
        for (name, properties) in &scenario.services {
            let meaning = (field_types(properties, constants, mistakes), kinds.by_name.entries.len().into());
            if kinds.services.declare(name, meaning, mistakes) {
                let providers = Fields::from([("providers", Type::Set(Members::ANYONE))]);
                kinds.declare(
                    &Kind::new(Word { text: format!("{}.found", name.text), ..*name }, "inform", providers.0),
                    true,
                    constants,
                    mistakes,
                );
            }
        }
        scenario.agents.iter().for_each(|agent| kinds.declare_own_events(agent, constants, mistakes));
        let heard = trees
            .iter()
            .flat_map(|tree| &tree.parts)
            .flat_map(|part| &part.fsm.transitions)
            .filter_map(|transition| transition.on.as_ref());
        let supervises = scenario.agents.iter().any(|agent| matches!(agent.escalates, Some(Some(_))));
        heard.for_each(|name| kinds.declare_notice(name, supervises));

        let field =
            |(name, ty): (&String, &Option<Type>)| Field { name: name.into(), ty: ty.clone().unwrap_or(Type::Bool) };
        let info = |(name, kind): (&String, &KindEntry)| KindInfo {
            name: name.into(),
            performative: kind.performative.as_str().into(),
            fields: kind.fields.entries.iter().map(field).collect(),
        };
        let types = kinds.by_name.entries.values().flat_map(|kind| kind.fields.entries.values().flatten());
        let listed_names = types.flat_map(listed_names).cloned().collect();
        Self { infos: kinds.by_name.entries.iter().map(info).collect(), listed_names, ..kinds }
    }

    pub fn id(&self, name: &str) -> Option<KindId> {
        self.by_name.entries.get_index_of(name).map(KindId::from)
    }

    pub fn fields(&self, kind: KindId) -> &FieldTypes {
        &self.by_name.entries[kind.index()].fields
    }

    /// Whether it is an event of one agent's own.
    pub fn is_own(&self, kind: KindId) -> bool {
        self.by_name.entries[kind.index()].performative == OWN
    }

    pub(super) fn declare_own(&mut self, agent: &Agent, name: &Word, fields: FieldTypes, mistakes: &mut Mistakes) {
        let name = Word { text: format!("{}.{}", agent.name.text, name.text), site: name.site };
        self.by_name.declare(&name, KindEntry { fields, performative: OWN.into(), is_notice: true }, mistakes);
    }

    fn declare(&mut self, kind: &Kind, is_notice: bool, constants: &Constants, mistakes: &mut Mistakes) {
        let spelt = kind.performative.as_ref().unwrap_or(&kind.name).text.to_lowercase().replace('_', "-");
        let is_fipa = PERFORMATIVES.contains(&spelt.as_str());
        if let Some(given) = kind.performative.as_ref().filter(|_| !is_fipa) {
            mistakes.add(given.site, format!("unknown performative {given}"), did_you_mean(&spelt, PERFORMATIVES));
        }
        let performative = if is_fipa { spelt } else { "inform".into() };
        let mut fields = field_types(&kind.fields, constants, mistakes);
        if is_notice {
            fields.entries.values_mut().flatten().for_each(|ty| constants.confine(ty));
        }
        self.by_name.declare(&kind.name, KindEntry { fields, performative, is_notice }, mistakes);
    }

    /// Makes the kind that a transition listens for, if that is a notice which nothing has asked for before.
    fn declare_notice(&mut self, name: &Word, supervises: bool) {
        let fields = match name.text.strip_prefix(BOUNCE).and_then(|sent| self.by_name.entries.get(sent)) {
            Some(sent) => sent.fields.entries.clone(),
            None if name.text == FAILURE_NOTICE && supervises => Default::default(),
            None => return,
        };
        let notice = KindEntry {
            fields: Namespace { what: "field", entries: fields },
            performative: "failure".into(),
            is_notice: true,
        };
        self.by_name.entries.entry(name.text.clone()).or_insert(notice);
    }
}

pub fn field_types(declared: &Fields, constants: &Constants, mistakes: &mut Mistakes) -> FieldTypes {
    let mut fields = FieldTypes::new("field");
    for (name, domain) in &declared.0 {
        fields.declare(name, constants.plain_type(domain, name.site, mistakes), mistakes);
    }
    fields
}

/// The names that a type lists, if it is such a type.
pub fn listed_names(ty: &Type) -> &[Text] {
    if let Type::Names(names) = ty { names } else { &[] }
}
