//! The `[agents.NAME]` tables of a scenario file.

use defeater_capture::{BeliefKind, Type};

use super::behaviour::BODY;
use super::reader::{Node, Reader, site};
use crate::declare::{Agent, Belief, Domain, Formula, Root, Values};
use crate::diagnostic::Word;

/// How often an agent is restarted if its file does not say.
const RESTARTS: i32 = 3;

#[derive(Clone, Copy, PartialEq)]
enum Policy {
    Stop,
    Restart,
    Escalate,
}

impl<'a> Reader<'a> {
    pub fn agent(&mut self, name: Word, node: Node<'a>) -> Agent {
        let keys = [
            "facts",
            "inputs",
            "truth",
            "vars",
            "behaviours",
            "copies",
            "dormant",
            "events",
            "tables",
            "starts",
            "expect",
            "on_failure",
            "restarts",
            "supervisor",
        ];
        let (
            [facts, inputs, truth, vars, behaviours, copies, dormant, events, tables, starts, expect, failure @ ..],
            mut body,
        ) = self.keys_in_two(node, keys, BODY).unwrap_or_default();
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
            let Some(([dormant], body)) = self.keys_in_two(node, ["dormant"], BODY) else { continue };
            let (dormant, behaviour) = (self.flag(dormant), self.required_body(node, body));
            agent.behaviours.extend(behaviour.map(|behaviour| Root { name: Some(name), behaviour, dormant }));
        }
        self.supervision(failure, &mut agent);
        agent
    }

    /// `restarts` and `supervisor` each imply their policy, and an agent with both restarts first.
    fn supervision(&mut self, [policy, restarts, supervisor]: [Option<Node<'a>>; 3], agent: &mut Agent) {
        let policies = [("stop", Policy::Stop), ("restart", Policy::Restart), ("escalate", Policy::Escalate)];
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
        let [ty, init, agent, set, map] = self.keys(node, ["type", "init", "agent", "set", "map"])?;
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
        let holds_text = matches!(domain.0, Values::Type(Type::Text | Type::Names(_)));
        let initial = init.and_then(|init| if holds_text { self.literal(init) } else { self.formula(init) });
        Some(match map {
            Some(family) => {
                (Some(Domain(Values::Map(self.word(family)?, Box::new(domain), initial.map(Box::new)))), None)
            }
            None => (Some(domain), initial),
        })
    }
}
