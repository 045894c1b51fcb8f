//! Protocols and their two sides in a scenario file.

use super::reader::{Node, Reader, site};
use crate::declare::Payload;
use crate::diagnostic::Word;
use crate::expr::statement::Contents;
use crate::protocols::{Family, Initiator, Protocol, Responder};

impl<'a> Reader<'a> {
    pub fn protocol(&mut self, name: Word, node: Node<'a>) -> Option<Protocol> {
        let [family, ask, bid, result, deadline, patience] =
            self.keys(node, ["type", "ask", "bid", "result", "deadline", "patience"])?;
        let [ask, bid, result] = [ask, bid, result].map(|fields| self.fields(fields));
        let [deadline, patience] = [deadline, patience].map(|period| self.period(period));
        let family = self.required(node, "type", family).and_then(|family| self.word(family))?;
        let usual = Protocol::new(name, self.one_of("type of protocol", &family, &Family::NAMED)?);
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
        let keys = ["protocol", "to", "ask", "do", "until", "lowest", "highest", "when", "rounds", "again"];
        let [protocol, to, ask, actions, until, lowest, highest, when, rounds, again] = self.keys(node, keys)?;
        let [protocol, to] = [("protocol", protocol), ("to", to)].map(|(key, value)| self.required(node, key, value));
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
        let keys = ["protocol", "when", "bid", "work", "do", "result", "vars", "serves"];
        let [protocol, when, bid, work, actions, result, vars, serves] = self.keys(node, keys)?;
        let (when, bid, work) = (self.formula(when), self.payload(bid), work.and_then(|work| self.behaviour(work)));
        let (deeds, result, vars, serves) =
            (self.deeds(actions), self.payload(result), self.vars(vars), self.formula(serves));
        let usual = Responder::at(
            site(node),
            self.required(node, "protocol", protocol).and_then(|protocol| self.word(protocol))?,
        );
        Some(Responder { when, bid, work, deeds, result, vars, serves: serves.unwrap_or(usual.serves), ..usual })
    }

    fn payload(&mut self, node: Option<Node<'a>>) -> Payload {
        Payload(Contents::Each(
            self.entries(node).into_iter().filter_map(|(name, value)| Some((name, self.formula(value)?))).collect(),
        ))
    }
}
