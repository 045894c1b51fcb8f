//! An agent's beliefs: its own, those of its behaviours, and those that Defeater keeps for it.

use defeater_capture::{BeliefId, BeliefInfo, BeliefKind, Members, Range, Type, Value};

use super::constants::check_spelling;
use super::tree::{Part, Tree};
use super::{Globals, Namespace};
use crate::declare::{Agent, Belief, Deed, Domain, Values};
use crate::diagnostic::{Mistakes, Site, Word};
use crate::expr::sort::Sort;
use crate::expr::statement::{Contents, Statement};

/// Hidden vars, by their names within a behaviour. No expression can spell them.
pub const CONVERSATION: &str = "(conversation)";
pub const PEER: &str = "(sender)";
/// Holds a closure's whole message while its fields are taken out.
pub const CONTENT: &str = "(content)";

pub struct Declared {
    pub kind: BeliefKind,
    /// None if its mistake has been reported.
    pub ty: Option<Type>,
    pub first: Value,
    /// The part that declares it, unless the agent does.
    pub part: Option<usize>,
}

pub struct Beliefs {
    /// By path. Those that each conversation has its own of come last.
    pub by_name: Namespace<Declared>,
    pub shared: usize,
    /// The positions of those that each part declares.
    pub of_parts: Vec<std::ops::Range<usize>>,
}

impl Beliefs {
    pub fn new(agent: &Agent, tree: &Tree, globals: &Globals, mistakes: &mut Mistakes) -> Self {
        let mut beliefs = Self { by_name: Namespace::new("belief"), shared: 0, of_parts: vec![0..0; tree.parts.len()] };
        agent.beliefs.iter().for_each(|belief| beliefs.declare(belief, "", None, globals, mistakes));
        let mut deeds =
            tree.parts.iter().flat_map(|part| &part.fsm.transitions).flat_map(|transition| &transition.deeds);
        if deeds.any(|deed| matches!(deed, Deed::Built(Statement::Send { payload: Contents::Whole(_), .. }))) {
            beliefs.hide(CONTENT.into(), Some(Type::Any(Vec::new())), None);
        }
        for is_served in [false, true] {
            beliefs.shared = beliefs.by_name.entries.len();
            for (at, part) in tree
                .parts
                .iter()
                .enumerate()
                .filter(|(_, part)| tree.parts[part.root].fsm.serves.is_some() == is_served)
            {
                beliefs.declare_part(at, part, globals, mistakes);
            }
        }
        beliefs
    }

    pub fn id(&self, path: &str, name: &str) -> Option<BeliefId> {
        self.by_name.entries.get_index_of(&format!("{path}{name}")).map(BeliefId::from)
    }

    pub fn infos(&self) -> Vec<BeliefInfo> {
        let info = |(name, belief): (&String, &Declared)| BeliefInfo {
            name: name.into(),
            kind: belief.kind,
            ty: belief.ty.clone().unwrap_or(Type::Bool),
        };
        self.by_name.entries.iter().map(info).collect()
    }

    fn declare_part(&mut self, at: usize, part: &Part, globals: &Globals, mistakes: &mut Mistakes) {
        let (Part { fsm, path, .. }, first) = (part, self.by_name.entries.len());
        fsm.vars.iter().for_each(|var| self.declare(var, path, Some(at), globals, mistakes));
        if fsm.converses || fsm.serves.is_some() {
            self.hide(format!("{path}{CONVERSATION}"), Some(Type::Number(Range::unbounded(false))), Some(at));
        }
        if fsm.serves.is_some() {
            self.hide(format!("{path}{PEER}"), Some(Type::Agent(Members::ANYONE)), Some(at));
            for (field, ty) in
                part.opening_kind(&globals.kinds).iter().flat_map(|&kind| &globals.kinds.fields(kind).entries)
            {
                self.hide(format!("{path}msg.{field}"), ty.clone(), Some(at));
            }
        }
        self.of_parts[at] = first..self.by_name.entries.len();
    }

    fn hide(&mut self, name: String, ty: Option<Type>, part: Option<usize>) {
        self.by_name.entries.insert(name, Declared { kind: BeliefKind::Hidden, ty, first: Value::Unknown, part });
    }

    fn declare(
        &mut self,
        belief: &Belief,
        path: &str,
        part: Option<usize>,
        globals: &Globals,
        mistakes: &mut Mistakes,
    ) {
        let name = &belief.name;
        // A protocol's own vars begin with `net.`, which keeps them from hiding any of the user's.
        if !(matches!(name.site, Site::Rust(_)) && name.text.starts_with("net.")) {
            check_spelling(name, mistakes);
        }
        if globals.constants.params.entries.contains_key(&name.text) {
            mistakes.add(name.site, format!("{name} is both a belief and a param"), "rename one of them");
        }
        let (ty, first) = type_and_first_value(belief, globals, mistakes).unzip();
        let declared = Declared { kind: belief.kind, ty, first: first.unwrap_or_default(), part };
        self.by_name.declare(&Word { text: format!("{path}{}", name.text), ..*name }, declared, mistakes);
    }
}

fn type_and_first_value(belief: &Belief, globals: &Globals, mistakes: &mut Mistakes) -> Option<(Type, Value)> {
    let (constants, site) = (&globals.constants, belief.name.site);
    if belief.kind.is_told() {
        let mut ty = constants.plain_type(belief.domain.as_ref()?, site, mistakes)?;
        constants.confine(&mut ty);
        return Some((ty, Value::Unknown));
    }
    let declared = super::unless_mistaken(belief.domain.as_ref().map(|domain| constants.ty(domain, site, mistakes)))?;
    if let (Some(Domain(Values::Table(table))), Some(ty @ Type::Table(columns))) = (&belief.domain, &declared) {
        return Some((ty.clone(), super::rows::table(&table.1, columns, &globals.files, mistakes).unwrap_or_default()));
    }
    let Some(initial) = &belief.initial else {
        return declared.map(|ty| (ty.clone(), ty.empty()));
    };
    let value = constants.value(initial, declared.as_ref().map(Sort::of).as_ref(), mistakes)?;
    let ty = declared.or_else(|| Type::of(&value))?;
    let first = ty.admit(value).map_err(|value| {
        mistakes.add(initial.site, format!("{} cannot start at {value}", belief.name), format!("it is {ty}"))
    });
    Some((ty, first.unwrap_or_default()))
}
