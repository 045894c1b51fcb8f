//! The `[agents.NAME]` tables of a scenario file.

use defeater_capture::{self as capture, BeliefKind};

use super::behaviour::BODY;
use super::reader::{Node, Reader, site};
use super::rules::{EVENT, EXPECTATION, ROWS, TABLE};
use super::shape::Shape::{self, *};
use super::shape::{FIELDS, Key, key};
use crate::declare::{Agent, Belief, Domain, Formula, Root, Values};
use crate::diagnostic::Word;

/// How often an agent is restarted if its file does not say.
const RESTARTS: i32 = 3;

pub const AGENT: [Key; 14] = [
    key("facts", FIELDS, "What is unknown until told, and constant in the world."),
    key("inputs", FIELDS, "What is read afresh at each decision."),
    key("truth", Scalar, "What is always so of its inputs."),
    key("vars", VARS, "What its own actions set, each with its first value."),
    key("behaviours", Named(&Table(&[&DORMANT, &BODY])), "More behaviours, which run beside its first."),
    key("copies", Scalar, "Makes it a family of so many."),
    key("dormant", Flag, "Whether it waits for another agent to start it."),
    key("events", Named(&EVENT), "Events of its own, for its rules."),
    key("tables", Named(&Table(&[&TABLE])), "Its data tables."),
    key("starts", Named(&Named(&ROWS)), "The states that its tables may begin in."),
    key("expect", Named(&Table(&[&EXPECTATION])), "What its rules should come to."),
    key("on_failure", OneOf(&POLICIES), "What follows a failure that no transition handles."),
    key("restarts", Scalar, "How often it starts afresh after a failure."),
    key("supervisor", Text, "The agent that is told when it fails."),
];
const DORMANT: [Key; 1] = [key("dormant", Flag, "Whether it waits to be started.")];
pub const VARS: Shape = Named(&Either(&[Scalar, Table(&[&VAR])]));
const VAR: [Key; 5] = [
    key("type", Type, "Its values, or those of a map's entries."),
    key("init", Scalar, "Its first value."),
    key("agent", Text, "It holds one member of this family."),
    key("set", Text, "It holds a set of members of this family."),
    key("map", Text, "It holds a value for each member of this family."),
];
const POLICIES: [&str; 3] = ["stop", "restart", "escalate"];

#[derive(Clone, Copy, PartialEq)]
enum Policy {
    Stop,
    Restart,
    Escalate,
}

impl<'a> Reader<'a> {
    pub fn agent(&mut self, name: Word, node: Node<'a>) -> Agent {
        let (
            [facts, inputs, truth, vars, behaviours, copies, dormant, events, tables, starts, expect, failure @ ..],
            mut body,
        ) = self.keys_in_two(node, &AGENT, &BODY).unwrap_or_default();
        let mut agent = Agent { copies: self.formula(copies), dormant: self.flag(dormant), ..Agent::named(name) };
        for (kind, table) in [(BeliefKind::Fact, facts), (BeliefKind::Input, inputs)] {
            for (name, ty) in self.entries(table) {
                agent.beliefs.push(Belief { name, kind, domain: Some(self.domain(ty)), initial: None });
            }
        }
        agent.truth = self.formula(truth);
        agent.beliefs.extend(self.vars(vars));
        self.rule_parts([events, tables, starts, expect], &mut agent);
        // An agent's rules may stand beside its main behaviour.
        let rules = body[0].take().map(|rules| self.rules(rules).into());
        agent.behaviours.extend(self.body(body).into_iter().chain(rules).map(|behaviour| Root {
            name: None,
            behaviour,
            dormant: false,
        }));
        for (name, node) in self.entries(behaviours) {
            let Some(([dormant], body)) = self.keys_in_two(node, &DORMANT, &BODY) else { continue };
            let (dormant, behaviour) = (self.flag(dormant), self.required_body(node, body));
            agent.behaviours.extend(behaviour.map(|behaviour| Root { name: Some(name), behaviour, dormant }));
        }
        self.supervision(failure, &mut agent);
        agent
    }

    /// `restarts` and `supervisor` each imply their policy, and an agent with both restarts first.
    fn supervision(&mut self, [policy, restarts, supervisor]: [Option<Node<'a>>; 3], agent: &mut Agent) {
        let policies = Vec::from_iter(POLICIES.into_iter().zip([Policy::Stop, Policy::Restart, Policy::Escalate]));
        let policy = self.word(policy).and_then(|word| self.one_of("policy", &word, &policies));
        if let Some(needless) = restarts.or(supervisor).filter(|_| policy == Some(Policy::Stop)) {
            self.mistakes.add(
                site(needless),
                "an agent that just stops has no use for this",
                "remove it, or change `on_failure`",
            );
        }
        agent.restarts = self.formula(restarts).or((policy == Some(Policy::Restart)).then(|| RESTARTS.into()));
        agent.escalates = self.word(supervisor).map(Some).or((policy == Some(Policy::Escalate)).then_some(None));
    }

    pub fn vars(&mut self, table: Option<Node<'a>>) -> Vec<Belief> {
        let entries = self.entries(table);
        let var = |(name, node)| {
            let (domain, initial) = self.var(node).unwrap_or((Some(Domain(Values::Mistaken)), None));
            Belief { name, kind: BeliefKind::Var, domain, initial }
        };
        entries.into_iter().map(var).collect()
    }

    fn var(&mut self, node: Node<'a>) -> Option<(Option<Domain>, Option<Formula>)> {
        if !node.get_ref().is_table() {
            return Some((None, Some(self.literal(node)?)));
        }
        let [ty, init, agent, set, map] = self.keys(node, &VAR)?;
        let domain = match (agent, set, map.or(ty)) {
            (Some(family), None, None) => Domain(Values::Agent(self.word(family)?)),
            (None, Some(family), None) => Domain(Values::Set(self.word(family)?)),
            (None, None, _) => self.required(node, "type", ty).map(|ty| self.domain(ty))?,
            _ => return self.wrong(node, "just one of `type`, `agent` and `set`"),
        };
        if ty.is_some() && map.is_none() {
            self.required(node, "init", init);
        }
        // Text is the value itself where the var holds text, and otherwise an expression.
        let holds_text = matches!(domain.0, Values::Type(capture::Type::Text | capture::Type::Names(_)));
        let initial = init.and_then(|init| if holds_text { self.literal(init) } else { self.formula(init) });
        Some(match map {
            Some(family) => {
                (Some(Domain(Values::Map(self.word(family)?, Box::new(domain), initial.map(Box::new)))), None)
            }
            None => (Some(domain), initial),
        })
    }
}
