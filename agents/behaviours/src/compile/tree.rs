//! Lays an agent's behaviours out as state machines within state machines, and numbers their states.

use std::ops::Range;

use defeater_capture::{KindId, Role, StateId, StateInfo};

use super::Namespace;
use super::kinds::Kinds;
use super::states::{self, Uses};
use crate::declare::{Agent, Behaviour, Body, Formula, Fsm, Kind, Parallel, Transition};
use crate::diagnostic::{Mistakes, Word};
use crate::protocols::Protocol;

/// Everything that walks the tree recurses.
const DEEPEST: usize = 200;

/// One state machine of the tree.
pub struct Part {
    pub fsm: Fsm,
    /// What goes in front of its names: nothing, or a path that ends in a dot.
    pub path: String,
    /// The state that it is inside, and that state's part.
    pub parent: Option<(StateId, usize)>,
    /// The part of the agent's behaviour that it is in, which may be itself.
    pub root: usize,
    pub dormant: bool,
    pub has_task: bool,
    /// The kind of message that opens the conversations that it serves, if there is just one.
    opening: Option<String>,
    /// Its own states by their short names, and the id of each.
    pub names: Namespace<Uses>,
    pub ids: Vec<StateId>,
    /// The ids of those and of all inside them.
    pub states: Range<u32>,
}

impl Part {
    pub fn state(&self, name: &Word) -> Option<StateId> {
        self.ids.get(self.names.entries.get_index_of(&name.text)?).copied()
    }

    pub fn opening_kind(&self, kinds: &Kinds) -> Option<KindId> {
        kinds.id(self.opening.as_ref()?)
    }
}

fn opening(fsm: &Fsm) -> Option<String> {
    let opens = |transition: &&Transition| {
        fsm.serves.is_some() && transition.from.iter().any(|from| from.text == fsm.initial.text)
    };
    let mut kinds = fsm.transitions.iter().filter(opens).map(|transition| Some(&transition.on.as_ref()?.text));
    let first = kinds.next()?;
    first.filter(|_| kinds.all(|kind| kind == first)).cloned()
}

pub struct Branching {
    pub part: usize,
    pub branches: Vec<usize>,
    /// How many branches must end, unless all must.
    pub wait: Option<Formula>,
    pub inside: Range<u32>,
}

pub struct Tree {
    pub parts: Vec<Part>,
    /// By path.
    pub states: Namespace<(StateInfo, Branching)>,
    /// The behaviours that have names, and the part of each.
    pub behaviours: Namespace<usize>,
    /// The kinds of message that its tasks need.
    pub kinds: Vec<Kind>,
}

/// Where a behaviour is to go.
#[derive(Clone)]
struct Berth {
    path: String,
    parent: Option<(StateId, usize)>,
    depth: usize,
    is_main: bool,
    is_in_idle: bool,
}

struct Builder<'a> {
    tree: Tree,
    agent: &'a str,
    protocols: &'a [Protocol],
    mistakes: &'a mut Mistakes,
}

impl Tree {
    pub fn new(agent: &Agent, protocols: &[Protocol], mistakes: &mut Mistakes) -> Self {
        let tree = Self {
            parts: Vec::new(),
            states: Namespace::new("state"),
            behaviours: Namespace::new("behaviour"),
            kinds: Vec::new(),
        };
        let mut builder = Builder { tree, agent: &agent.name.text, protocols, mistakes };
        for (at, root) in agent.behaviours.iter().enumerate() {
            if at > 0 && root.name.is_none() && !matches!(root.behaviour.0, Body::Rules(_)) {
                builder.mistakes.add(
                    agent.name.site,
                    format!("{} has two main behaviours", agent.name),
                    "give one a name, with `also`",
                );
            }
            let path = root.name.as_ref().map(|name| format!("{}.", name.text)).unwrap_or_default();
            let Some(part) = builder
                .machine(&root.behaviour, Berth { path, parent: None, depth: 0, is_main: at == 0, is_in_idle: false })
            else {
                continue;
            };
            builder.tree.parts[part].dormant = root.dormant;
            root.name.as_ref().inspect(|name| _ = builder.tree.behaviours.declare(name, part, builder.mistakes));
        }
        builder.tree
    }

    pub fn info(&self, state: StateId) -> &StateInfo {
        &self.states.entries[state.index()].0
    }

    pub fn branching(&self, state: StateId) -> &Branching {
        &self.states.entries[state.index()].1
    }
}

impl Builder<'_> {
    /// Adds a behaviour as one state machine, and gives its part.
    fn machine(&mut self, behaviour: &Behaviour, berth: Berth) -> Option<usize> {
        let fsm = match &behaviour.0 {
            Body::Fsm(fsm) => Fsm::clone(fsm),
            Body::Rules(rules) => {
                for rule in rules.rules.iter().filter(|it| {
                    !it.from.is_empty()
                        || it.to.is_some()
                        || it.after.is_some()
                        || it.upon.is_some()
                        || it.matching.is_some()
                        || it.choice
                }) {
                    self.mistakes.add(
                        rule.site,
                        "a rule has no `from`, `to`, `after`, `upon`, `matching` or `choice`",
                        "remove that, or use an `Fsm`",
                    );
                }
                rules.as_machine(if berth.is_main || !berth.path.is_empty() { "resting" } else { "rules" })
            }
            Body::Initiate(initiator) => initiator.expand(self.protocol(&initiator.protocol)?, self.mistakes)?,
            Body::Respond(responder) => responder.expand(self.protocol(&responder.protocol)?, self.mistakes),
            Body::Parallel(group) => {
                Fsm::new("parallel").finals(["parallel"]).inside("parallel", behaviour.clone()).written_at(group.site)
            }
            Body::Task(task) => {
                let (fsm, kinds) = task.expand(&format!("{}.{}task", self.agent, berth.path));
                self.tree.kinds.extend(kinds);
                fsm
            }
        };
        if berth.depth > DEEPEST {
            return self.mistakes.refuse(
                fsm.initial.site,
                format!("behaviours are nested more than {DEEPEST} deep here"),
                "flatten some",
            );
        }
        Some(self.part(fsm, berth, matches!(behaviour.0, Body::Task(_))))
    }

    fn protocol<'p>(&mut self, name: &Word) -> Option<&'p Protocol>
    where
        Self: 'p,
    {
        let found = self.protocols.iter().find(|protocol| protocol.name.text == name.text);
        if found.is_none() {
            self.mistakes.unknown("protocol", name, self.protocols.iter().map(|protocol| protocol.name.text.as_str()));
        }
        found
    }

    fn part(&mut self, mut fsm: Fsm, berth: Berth, has_task: bool) -> usize {
        fsm.idle.extend(fsm.serves.as_ref().map(|_| fsm.initial.clone()));
        let (names, inside, part) =
            (states::collect(&fsm, self.mistakes), std::mem::take(&mut fsm.inside), self.tree.parts.len());
        let mut contents = Namespace::new("inside of the state");
        for (name, behaviour) in
            inside.iter().filter(|(name, _)| names.find(name, self.mistakes).is_some()).collect::<Vec<_>>()
        {
            contents.declare(name, behaviour, self.mistakes);
        }
        let declared: Vec<_> = names.entries.values().map(|uses| (uses.first.clone(), uses.role)).collect();
        let (root, first) = (
            berth.parent.map_or(part, |(_, outer)| self.tree.parts[outer].root),
            self.tree.states.entries.len() as u32,
        );
        let (path, parent) = (berth.path.clone(), berth.parent);
        self.tree.parts.push(Part {
            opening: opening(&fsm),
            fsm,
            path,
            parent,
            root,
            dormant: false,
            has_task,
            names,
            ids: Vec::new(),
            states: first..first,
        });
        for (name, role) in declared {
            let id = self.state(part, &name, role, contents.entries.get(&name.text).copied(), &berth);
            self.tree.parts[part].ids.push(id);
        }
        self.tree.parts[part].states.end = self.tree.states.entries.len() as u32;
        part
    }

    fn state(&mut self, part: usize, name: &Word, role: Role, inside: Option<&Behaviour>, berth: &Berth) -> StateId {
        let (path, id) = (
            Word { text: format!("{}{}", berth.path, name.text), ..*name },
            StateId::from(self.tree.states.entries.len()),
        );
        let role = if berth.is_in_idle && role == Role::Busy { Role::Idle } else { role };
        let info = StateInfo {
            name: path.text.as_str().into(),
            role,
            parent: berth.parent.map(|(state, _)| state),
            is_main: berth.is_main,
        };
        if !self.tree.states.declare(
            &path,
            (info, Branching { part, branches: Vec::new(), wait: None, inside: 0..0 }),
            self.mistakes,
        ) {
            return StateId(0);
        }
        let Some(inside) = inside else { return id };
        let is_in_idle = berth.is_in_idle || role == Role::Idle;
        let berth = Berth {
            path: format!("{}.", path.text),
            parent: Some((id, part)),
            depth: berth.depth + 1,
            is_in_idle,
            ..*berth
        };
        let (branches, wait) = match &inside.0 {
            Body::Parallel(group) => (self.branches(group, &berth), group.wait.clone()),
            _ => (Vec::from_iter(self.machine(inside, berth)), None),
        };
        let inside = id.0 + 1..self.tree.states.entries.len() as u32;
        self.tree.states.entries[id.index()].1 = Branching { part, branches, wait, inside };
        id
    }

    fn branches(&mut self, group: &Parallel, berth: &Berth) -> Vec<usize> {
        if group.branches.is_empty() {
            self.mistakes.add(
                group.site,
                "this parallel group has no branches",
                "add one, with a name and a behaviour",
            );
        }
        let mut names = Namespace::new("branch");
        let branch = |(name, behaviour): &(Word, Behaviour)| {
            names
                .declare(name, (), self.mistakes)
                .then(|| self.machine(behaviour, Berth { path: format!("{}{}.", berth.path, name.text), ..*berth }))?
        };
        group.branches.iter().filter_map(branch).collect()
    }
}
