//! Protocols and their two sides in a scenario file.

use super::agent::VARS;
use super::reader::{Node, Reader, site};
use super::shape::Shape::*;
use super::shape::{FIELDS, Key, key, required};
use crate::declare::Payload;
use crate::diagnostic::Word;
use crate::expr::statement::Contents;
use crate::protocols::{Initiator, Interaction, Protocol, Responder};

pub const PROTOCOL: [Key; 6] = [
    required("type", OneOf(&Interaction::NAMES), "Which protocol it is."),
    key("ask", FIELDS, "The fields of what is asked."),
    key("bid", FIELDS, "The fields of a bid."),
    key("result", FIELDS, "The fields of a result."),
    key("deadline", Text, "How long the first answer may take."),
    key("patience", Text, "How long the result may take."),
];
pub const INITIATOR: [Key; 10] = [
    required("protocol", Text, "Its name."),
    required("to", Scalar, "An agent or a set."),
    key("ask", Named(&Scalar), "What is asked."),
    key("do", Words, "Actions, for each result."),
    key("until", Scalar, "When to cancel a subscription."),
    key("lowest", Text, "The bid with the least of this field wins."),
    key("highest", Text, "The bid with the most of this field wins."),
    key("when", Scalar, "What a bid must meet."),
    key("rounds", Scalar, "How many rounds of bids there may be."),
    key("again", Scalar, "When to call for another round."),
];
pub const RESPONDER: [Key; 8] = [
    required("protocol", Text, "Its name."),
    key("when", Scalar, "What a request must meet, or else it is refused."),
    key("bid", Named(&Scalar), "Its bid."),
    key("work", Behaviour, "What it does before it answers."),
    key("do", Words, "Actions, done with the result."),
    key("result", Named(&Scalar), "Its result."),
    key("vars", VARS, "Vars that each conversation has to itself."),
    key("serves", Scalar, "How many conversations it has at once."),
];

impl<'a> Reader<'a> {
    pub fn protocol(&mut self, name: Word, node: Node<'a>) -> Option<Protocol> {
        let [interaction, ask, bid, result, deadline, patience] = self.keys(node, &PROTOCOL)?;
        let [ask, bid, result] = [ask, bid, result].map(|fields| self.fields(fields));
        let [deadline, patience] = [deadline, patience].map(|period| self.period(period));
        let interaction = self.word(interaction)?;
        let usual = Protocol::new(name, self.one_of("type of protocol", &interaction, &Interaction::NAMED)?);
        Some(Protocol {
            ask,
            bid,
            result,
            deadline: deadline.unwrap_or(usual.deadline),
            patience: patience.unwrap_or(usual.patience),
            ..usual
        })
    }

    pub fn initiator(&mut self, node: Node<'a>) -> Option<Initiator> {
        let [protocol, to, ask, actions, until, lowest, highest, when, rounds, again] = self.keys(node, &INITIATOR)?;
        if let Some(highest) = lowest.and(highest) {
            self.mistakes.add(site(highest), "bids are ranked one way", "keep `lowest` or `highest`");
        }
        let [to, until, when, rounds, again] = [to, until, when, rounds, again].map(|formula| self.formula(formula));
        let (ask, deeds, ranking) = (
            self.payload(ask),
            self.deeds(actions),
            self.word(lowest.or(highest)).map(|field| (field, lowest.is_none())),
        );
        Some(Initiator {
            ask,
            deeds,
            until,
            ranking,
            when,
            rounds,
            again,
            ..Initiator::at(site(node), self.word(protocol)?, to?)
        })
    }

    pub fn responder(&mut self, node: Node<'a>) -> Option<Responder> {
        let [protocol, when, bid, work, actions, result, vars, serves] = self.keys(node, &RESPONDER)?;
        let (when, bid, work) = (self.formula(when), self.payload(bid), work.and_then(|work| self.behaviour(work)));
        let (deeds, result, vars, serves) =
            (self.deeds(actions), self.payload(result), self.vars(vars), self.formula(serves));
        let usual = Responder::at(site(node), self.word(protocol)?);
        Some(Responder { when, bid, work, deeds, result, vars, serves: serves.unwrap_or(usual.serves), ..usual })
    }

    fn payload(&mut self, node: Option<Node<'a>>) -> Payload {
        Payload(Contents::Each(
            self.entries(node).into_iter().filter_map(|(name, value)| Some((name, self.formula(value)?))).collect(),
        ))
    }
}
