//! Behaviours as graphs: states with their transitions, and rules with what they set off.

pub mod layout;
mod notation;

use defeater_behaviours::{Machine, Program};
use defeater_capture::{AgentId, DefaultId, Role, Schema, StateId, Trigger};
use defeater_rules::{Base, Graphs, Link};

pub use notation::{Notation, graph};

use crate::report::words;

/// The states of one agent, or the rules of one base.
pub struct Diagram {
    pub title: String,
    /// The position of its agent's outline.
    pub role: usize,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

pub struct Node {
    pub name: String,
    pub subject: Subject,
    pub is_first: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    State(StateId, Role),
    Rule(DefaultId),
}

pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub label: String,
    /// Without one, it says what a state holds or starts, or how a rule sets off another.
    pub transition: Option<DefaultId>,
}

impl Diagram {
    pub fn all(program: &Program) -> Vec<Self> {
        let machines = program.system.behaviours.iter().enumerate();
        let of_states = machines.filter_map(|(role, machine)| Self::of_states(program.schema(), role, machine));
        let mut all = Vec::from_iter(
            of_states.chain(Base::all(&program.system).map(|base| Self::of_rules(program.schema(), &base))),
        );
        all.sort_by_key(|diagram| diagram.role);
        all
    }

    /// An agent that has only rules has no states worth drawing.
    fn of_states(schema: &Schema, role: usize, machine: &Machine) -> Option<Self> {
        let (outline, first) = (
            &machine.outline,
            Vec::from_iter(machine.targets(DefaultId::START).chain(machine.outline[DefaultId::START].to)),
        );
        let states = || (0..outline.states.len()).map(StateId::from);
        let node = |state: StateId| Node {
            name: outline[state].name.to_string(),
            subject: Subject::State(state, outline[state].role),
            is_first: first.contains(&state),
        };
        let aside = |from: StateId, to: StateId, label: &str| Edge {
            from: from.index(),
            to: to.index(),
            label: label.into(),
            transition: None,
        };
        let mut edges = Vec::from_iter(
            states().flat_map(|state| machine.first_inside(state).map(move |inner| aside(state, inner, "inside"))),
        );
        for default in machine.default_ids() {
            let info = &outline[default];
            for &from in info.from.iter().filter(|&&from| machine.bases.iter().all(|base| base.state != from)) {
                let (to, label) = (info.to.unwrap_or(from).index(), label(schema, machine, default));
                edges.push(Edge { from: from.index(), to, label, transition: Some(default) });
                edges.extend(
                    machine
                        .targets(default)
                        .filter(|&it| Some(it) != info.to)
                        .map(|begun| aside(from, begun, "starts")),
                );
            }
        }
        let nodes = states().map(node).collect();
        (outline.states.len() > machine.bases.len()).then(|| Self {
            title: outline.name.to_string(),
            role,
            nodes,
            edges,
        })
    }

    fn of_rules(schema: &Schema, base: &Base) -> Self {
        let (me, outline) = (base.bench.me(), &base.machine.outline);
        let node = |rank| Node {
            name: base.info(rank).name.to_string(),
            subject: Subject::Rule(base.rule(rank).default),
            is_first: false,
        };
        let mut edges = Vec::new();
        for (from, links) in Graphs::new(base).links.into_iter().enumerate() {
            edges.extend(links.into_iter().map(|(to, link)| {
                let label = match link {
                    Link::Triggers(event) => format!("raises {}", schema.event_name(me, event)),
                    Link::Activates(var) => format!("sets {}", outline[var].name),
                };
                Edge { from, to: to as usize, label, transition: None }
            }));
        }
        Self {
            title: format!("rules of {}", base.name()),
            role: schema.outline_of(me),
            nodes: base.ranks().map(node).collect(),
            edges,
        }
    }
}

/// `vent: on reading [msg.bar > 80] / send open to valve`
pub fn label(schema: &Schema, machine: &Machine, default: DefaultId) -> String {
    let (outline, info) = (&machine.outline, &machine.outline[default]);
    let trigger =
        words::trigger(schema, AgentId(outline.members.first), info.trigger).filter(|_| info.trigger != Trigger::Start);
    let guards =
        [info.when.as_ref().map(|when| format!("[{when}]")), info.assume.as_ref().map(|it| format!("[assume {it}]"))];
    let actions = (!info.actions.is_empty()).then(|| format!("/ {}", info.actions.join("; ")));
    let parts = Vec::from_iter(trigger.into_iter().chain(guards.into_iter().flatten()).chain(actions));
    format!("{}{}{}", info.name, if parts.is_empty() { "" } else { ": " }, parts.join(" "))
}
