//! Behaviours and transitions in a scenario file.

use defeater_capture::Value;

use super::agent::VARS;
use super::protocol::{INITIATOR, RESPONDER};
use super::reader::{Node, Reader, Values, site};
use super::rules::RULE;
use super::shape::Shape::{self, Flag, List, Named, Scalar, Table, Text, Whole, Words};
use super::shape::{Key, key, required};
use crate::declare::{Behaviour, Deed, Fsm, Parallel, Sequence, Transition};
use crate::diagnostic::Word;

/// The keys of which one says what a behaviour is, wherever one can stand. `wait` goes with `parallel`.
pub const BODY: [Key; 11] = [
    key("rules", List(&Table(&[&RULE])), "Production and event rules."),
    key("fsm", Table(&[&FSM]), "A state machine."),
    key("sequence", List(&Shape::Step), "A chain of states, of which the last is final."),
    key("parallel", Named(&Shape::Behaviour), "Behaviours that run side by side."),
    key("one_shot", Table(&[&shorthand(AFTER)]), "One transition, once."),
    key("cyclic", Table(&[&shorthand(AFTER)]), "One transition, again and again."),
    key("ticker", Table(&[&TICKER]), "One transition, at intervals."),
    key("waker", Table(&[&WAKER]), "One transition, once, after a while."),
    key("initiate", Table(&[&INITIATOR]), "The side of a protocol that asks."),
    key("respond", Table(&[&RESPONDER]), "The side of a protocol that answers."),
    key("wait", Scalar, "How many branches of `parallel` must end: \"all\", \"any\" or a number."),
];
const FSM: [Key; 9] = [
    required("initial", Text, "The first state."),
    key("states", Words, "Every state. Without this, naming a state declares it."),
    key("final", Words, "The states that end it."),
    key("idle", Words, "The states in which it may rest."),
    key("transitions", List(&Table(&[&TRANSITION_FROM_A_STATE])), "Its transitions."),
    key("inside", Named(&Shape::Behaviour), "A behaviour that runs inside a state."),
    key("vars", VARS, "Vars of its own, which begin afresh whenever it does."),
    key("conversation", Flag, "Whether it opens a conversation whenever it starts."),
    key("serves", Scalar, "How many conversations it serves at once."),
];
pub const NAME: Key = key("name", Text, "A name for reports.");
pub const ON: Key = key("on", Text, "The kind of message that it waits for.");
const MATCH: Key = key("match", Scalar, "What that message must meet, or else wait.");
const AFTER: Key = key("after", Text, "How long it waits, such as \"1s\".");
const UPON: Key = key("upon", Text, "\"change\", \"failed\", or how the behaviour inside has ended.");
pub const WHEN: Key = key("when", Scalar, "The prerequisite: it must be known to be true.");
pub const ASSUME: Key = key("assume", Scalar, "The justification: it passes unless it is known to be false.");
pub const PRIORITY: Key = key("priority", Whole, "Of those enabled, the highest fires.");
pub const DO: Key = key("do", Words, "Actions, done in order and all or none.");
pub const TRANSITION: [Key; 12] = [
    NAME,
    key("from", Words, "The states in which it applies."),
    key("to", Text, "The state that it enters."),
    ON,
    MATCH,
    AFTER,
    UPON,
    WHEN,
    ASSUME,
    PRIORITY,
    key("choice", Flag, "Whether a tie with others like it is a free choice."),
    DO,
];
const TRANSITION_FROM_A_STATE: [Key; 12] = {
    let mut keys = TRANSITION;
    keys[1].is_required = true;
    keys
};
const TICKER: [Key; 8] = shorthand(required("every", Text, "The interval, such as \"1s\"."));
const WAKER: [Key; 8] = shorthand(Key { is_required: true, ..AFTER });

const fn shorthand(period: Key) -> [Key; 8] {
    [NAME, ON, MATCH, period, UPON, WHEN, ASSUME, DO]
}

type Body<'a> = Values<'a, { BODY.len() }>;

impl<'a> Reader<'a> {
    /// The behaviour that a table holds, if it holds one.
    pub fn body(&mut self, body: Body<'a>) -> Option<Behaviour> {
        let [kinds @ .., wait] = body;
        let mut given = BODY.into_iter().zip(kinds).filter_map(|(key, node)| Some((key.name, node?)));
        let (first, second) = (given.next(), given.next());
        if let (Some((one, _)), Some((other, node))) = (first, second) {
            self.mistakes.add(
                site(node),
                format!("this has both `{one}` and `{other}`"),
                "keep one; to run both, use `parallel` or `behaviours`",
            );
        }
        if let Some(wait) = wait.filter(|_| first.is_none_or(|(key, _)| key != "parallel")) {
            self.mistakes.add(site(wait), "`wait` goes with `parallel`", "remove it");
        }
        match first? {
            ("fsm", node) => self.fsm(node).map(Into::into),
            ("rules", node) => Some(self.rules(node).into()),
            ("sequence", node) => self.sequence(node).map(Into::into),
            ("parallel", node) => Some(self.parallel(node, wait).into()),
            ("initiate", node) => self.initiator(node).map(Into::into),
            ("respond", node) => self.responder(node).map(Into::into),
            (shorthand, node) => self.shorthand(shorthand, node),
        }
    }

    pub fn required_body(&mut self, node: Node<'a>, body: Body<'a>) -> Option<Behaviour> {
        if body.iter().all(Option::is_none) {
            self.mistakes.add(
                site(node),
                "there is no behaviour here",
                format!("give one of `{}`", BODY.map(|key| key.name)[..BODY.len() - 1].join("`, `")),
            );
        }
        self.body(body)
    }

    /// A table that holds a behaviour and nothing else.
    pub fn behaviour(&mut self, node: Node<'a>) -> Option<Behaviour> {
        let body = self.keys(node, &BODY)?;
        self.required_body(node, body)
    }

    fn named_behaviours(&mut self, table: Option<Node<'a>>) -> Vec<(Word, Behaviour)> {
        self.entries(table).into_iter().filter_map(|(name, node)| Some((name, self.behaviour(node)?))).collect()
    }

    fn fsm(&mut self, node: Node<'a>) -> Option<Fsm> {
        let [initial, states, finals, idle, transitions, inside, vars, conversation, serves] = self.keys(node, &FSM)?;
        let transitions = self.list(transitions);
        let transition = |transition| self.keys(transition, &TRANSITION).map(|keys| self.transition(transition, keys));
        let transitions = transitions.into_iter().filter_map(transition).collect();
        let (states, finals, idle) = (states.map(|states| self.words(states)), self.words(finals), self.words(idle));
        let (inside, vars, converses, serves) =
            (self.named_behaviours(inside), self.vars(vars), self.flag(conversation), self.formula(serves));
        Some(Fsm {
            states,
            finals,
            idle,
            transitions,
            inside,
            vars,
            converses,
            serves,
            ..Fsm::starting_in(self.word(initial)?)
        })
    }

    fn sequence(&mut self, node: Node<'a>) -> Option<Sequence> {
        let steps = self.list(node);
        if steps.is_empty() && node.get_ref().is_array() {
            self.mistakes.add(site(node), "this sequence is empty", "begin it with `{ name = \"first\" }`");
        }
        let mut sequence = None;
        for (at, node) in steps.into_iter().enumerate() {
            let Some((keys, body)) = self.keys_in_two(node, &TRANSITION, &BODY) else { continue };
            for (key, _) in
                self.entries(node).into_iter().filter(|(key, _)| TRANSITION[1..].iter().any(|it| it.name == key.text))
            {
                if ["from", "to"].contains(&key.text.as_str()) {
                    self.mistakes.add(
                        key.site,
                        format!("a step has no {key}"),
                        "a sequence goes in order; remove it, or use an `fsm`",
                    );
                } else if at == 0 {
                    self.mistakes.add(
                        key.site,
                        format!("the first step takes only a name, not {key}"),
                        "put another step before it",
                    );
                }
            }
            self.required(node, "name", keys[0]);
            let (step, inside) = (self.transition(node, keys), self.body(body));
            let Some(name) = step.name.clone() else { continue };
            let longer = sequence.map_or_else(|| Sequence::starting_in(name), |sequence: Sequence| sequence.then(step));
            sequence = Some(inside.into_iter().fold(longer, Sequence::doing));
        }
        sequence
    }

    fn parallel(&mut self, node: Node<'a>, wait: Option<Node<'a>>) -> Parallel {
        let wait = match wait.map(|wait| (wait, wait.get_ref().as_str())) {
            None | Some((_, Some("all"))) => None,
            Some((_, Some("any"))) => Some(1.into()),
            Some((count, _)) => self.formula(count),
        };
        Parallel { site: site(node), wait, branches: self.named_behaviours(Some(node)) }
    }

    /// `one_shot`, `cyclic`, `ticker` or `waker`: one transition, with no states to name.
    fn shorthand(&mut self, kind: &str, node: Node<'a>) -> Option<Behaviour> {
        let keys = match kind {
            "ticker" => TICKER,
            "waker" => WAKER,
            _ => shorthand(AFTER),
        };
        let [name, on, matching, period, upon, when, assume, actions] = self.keys(node, &keys)?;
        let mut action =
            self.transition(node, [name, None, None, on, matching, period, upon, when, assume, None, None, actions]);
        action
            .name
            .get_or_insert(Word { text: if kind == "ticker" { "tick" } else { "act" }.into(), site: site(node) });
        Some(if ["ticker", "cyclic"].contains(&kind) { Behaviour::cyclic(action) } else { Behaviour::one_shot(action) })
    }

    pub fn transition(&mut self, node: Node<'a>, keys: Values<'a, { TRANSITION.len() }>) -> Transition {
        let [name, from, to, on, matching, after, upon, when, assume, priority, choice, actions] = keys;
        let priority = priority.and_then(|priority| match self.value(priority)? {
            Value::Whole(priority) => Some(priority),
            _ => self.wrong(priority, "a whole number, such as 1"),
        });
        Transition {
            name: self.word(name),
            from: self.words(from),
            to: self.word(to),
            on: self.word(on),
            matching: self.formula(matching),
            after: self.period(after),
            upon: self.word(upon),
            when: self.formula(when),
            assume: self.formula(assume),
            priority: priority.unwrap_or(0),
            choice: self.flag(choice),
            deeds: self.deeds(actions),
            ..Transition::at(site(node))
        }
    }

    pub fn deeds(&mut self, actions: Option<Node<'a>>) -> Vec<Deed> {
        self.words(actions).into_iter().map(Deed::Written).collect()
    }
}
