//! The `[agents.NAME]` tables of a scenario file.

use defeater_capture::{BeliefKind, Type, Value};

use super::reader::{Node, Reader, site};
use crate::declare::{Agent, Belief, Deed, Domain, Fsm, Sequence, Transition, Values};
use crate::diagnostic::Word;

impl<'a> Reader<'a> {
    pub fn agent(&mut self, name: Word, node: Node<'a>) -> Agent {
        let keys = self.keys(node, ["facts", "inputs", "vars", "fsm", "sequence"], &["rules", "copies"]);
        let [facts, inputs, vars, fsm, sequence] = keys.unwrap_or_default();
        let mut beliefs = Vec::new();
        for (kind, table) in [(BeliefKind::Fact, facts), (BeliefKind::Input, inputs)] {
            for (name, ty) in self.entries(table) {
                beliefs.push(Belief { name, kind, domain: Some(self.domain(ty)), initial: None });
            }
        }
        for (name, var) in self.entries(vars) {
            let mistaken =
                Belief { name, kind: BeliefKind::Var, domain: Some(Domain(Values::Mistaken)), initial: None };
            beliefs.push(self.var(&mistaken, var).unwrap_or(mistaken));
        }
        if let (Some(_), Some(sequence)) = (fsm, sequence) {
            self.mistakes.add(site(sequence), format!("{name} has both an `fsm` and a `sequence`"), "keep one of them");
        }
        let behaviour = fsm.and_then(|fsm| self.fsm(fsm)).or_else(|| self.sequence(sequence?));
        Agent { name, beliefs, behaviour }
    }

    fn var(&mut self, var: &Belief, node: Node<'a>) -> Option<Belief> {
        if !node.get_ref().is_table() {
            return Some(Belief { domain: None, initial: Some(self.literal(node)?), ..var.clone() });
        }
        let [ty, init] = self.keys(node, ["type", "init"], &["set"]).filter(|_| node.get_ref().get("set").is_none())?;
        let [ty, init] = [("type", ty), ("init", init)].map(|(key, value)| self.required(node, key, value));
        let domain = self.domain(ty?);
        // Text is the value itself where the var holds text, and otherwise an expression over params.
        let holds_text = matches!(domain.0, Values::Type(Type::Text | Type::Names(_)));
        let initial = if holds_text { self.literal(init?) } else { self.formula(init) };
        Some(Belief { domain: Some(domain), initial: Some(initial?), ..var.clone() })
    }

    fn fsm(&mut self, node: Node<'a>) -> Option<Fsm> {
        let [initial, states, finals, idle, transitions] =
            self.keys(node, ["initial", "states", "final", "idle", "transitions"], &[])?;
        let transitions =
            self.list(transitions).into_iter().filter_map(|transition| self.transition(transition)).collect();
        let (states, finals, idle) = (states.map(|states| self.words(states)), self.words(finals), self.words(idle));
        let initial = self.required(node, "initial", initial);
        Some(Fsm { is_sequence: false, initial: self.word(initial)?, states, finals, idle, transitions })
    }

    fn sequence(&mut self, node: Node<'a>) -> Option<Fsm> {
        let steps = self.list(node);
        if steps.is_empty() && node.get_ref().is_array() {
            self.mistakes.add(site(node), "this sequence is empty", "begin it with `{ name = \"first\" }`");
        }
        let mut sequence = None;
        for (at, node) in steps.into_iter().enumerate() {
            let Some(step) = self.transition(node) else { continue };
            for (key, _) in self.entries(node).into_iter().filter(|(key, _)| key.text != "name") {
                match key.text.as_str() {
                    "from" | "to" => self.mistakes.add(
                        key.site,
                        format!("a step has no {key}"),
                        "a sequence goes in order; remove it, or use an `fsm`",
                    ),
                    "on" | "after" | "when" | "assume" | "priority" | "do" if at == 0 => {
                        self.mistakes.add(
                            key.site,
                            format!("the first step takes only a name, not {key}"),
                            "put another step before it",
                        );
                    }
                    _ => {}
                }
            }
            let Some(name) = step.name.clone() else {
                self.required(node, "name", node.get_ref().get("name"));
                continue;
            };
            sequence =
                Some(sequence.map_or_else(|| Sequence::starting_in(name), |sequence: Sequence| sequence.then(step)));
        }
        sequence.map(Fsm::from)
    }

    fn transition(&mut self, node: Node<'a>) -> Option<Transition> {
        let keys = ["name", "from", "to", "on", "after", "when", "assume", "priority", "do"];
        let [name, from, to, on, after, when, assume, priority, actions] = self.keys(node, keys, &["choice"])?;
        let priority = priority.and_then(|priority| match self.value(priority)? {
            Value::Whole(priority) => Some(priority),
            _ => self.wrong(priority, "a whole number, such as 1"),
        });
        Some(Transition {
            site: site(node),
            name: self.word(name),
            from: self.words(from),
            to: self.word(to),
            on: self.word(on),
            after: self.period(after),
            when: self.formula(when),
            assume: self.formula(assume),
            priority: priority.unwrap_or(0),
            deeds: self.words(actions).into_iter().map(Deed::Written).collect(),
        })
    }
}
