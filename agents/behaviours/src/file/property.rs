//! The `[properties]`, `[network]` and `[intruder]` tables of a scenario file.

use super::reader::{Node, Reader, site};
use crate::declare::Formula;
use crate::declare::property::Interference;
use crate::{Intruder, Network, Operation, Pattern, Property};

impl<'a> Reader<'a> {
    pub fn property(&mut self, node: Node<'a>) -> Option<Property> {
        let keys = [
            "never",
            "always",
            "eventually",
            "possible",
            "precedes",
            "leads_to",
            "within",
            "before",
            "after",
            "between",
            "until",
        ];
        let [patterns @ .., within, before, after, between, until] = self.keys(node, keys)?;
        let pattern = match patterns {
            [Some(never), None, None, None, None, None] => Pattern::Never(self.formula(never)?),
            [None, Some(always), None, None, None, None] => Pattern::Always(self.formula(always)?),
            [None, None, Some(eventually), None, None, None] => Pattern::Eventually(self.formula(eventually)?),
            [None, None, None, Some(possible), None, None] => Pattern::Possible(self.formula(possible)?),
            [None, None, None, None, Some(precedes), None] => Pattern::Precedes(self.formulas(precedes)?),
            [None, None, None, None, None, Some(leads_to)] => Pattern::LeadsTo(self.formulas(leads_to)?),
            _ => {
                let help = format!("give one of `{}`", keys[..patterns.len()].join("`, `"));
                self.mistakes.add(site(node), "a property has exactly one pattern", help);
                return None;
            }
        };
        Some(Property {
            pattern,
            within: self.period(within),
            before: self.formula(before),
            after: self.formula(after),
            between: between.and_then(|between| self.formulas(between)),
            until: self.formula(until),
        })
    }

    fn formulas(&mut self, node: Node<'a>) -> Option<[Formula; 2]> {
        let [first, second] = self.pair(node)?.map(|item| self.formula(item));
        Some([first?, second?])
    }

    pub fn network(&mut self, node: Node<'a>) -> Option<Network> {
        let [faults, links] = self.keys(node, ["faults", "links"])?;
        let faults = self.required(node, "faults", faults);
        Some(Network(self.interference(faults, links)))
    }

    pub fn intruder(&mut self, node: Node<'a>) -> Option<Intruder> {
        let [budget, links, alarm] = self.keys(node, ["budget", "links", "alarm"])?;
        let budget = self.required(node, "budget", budget);
        Some(Intruder(self.interference(budget, links), self.formula(alarm)))
    }

    fn interference(&mut self, budget: Option<Node<'a>>, links: Option<Node<'a>>) -> Interference {
        let mut interference = Interference { budget: self.formula(budget).unwrap_or(0.into()), links: Vec::new() };
        for link in self.list(links) {
            self.link(link, &mut interference);
        }
        interference
    }

    fn link(&mut self, node: Node<'a>, interference: &mut Interference) -> Option<()> {
        let [from, to, between, can] = self.keys(node, ["from", "to", "between", "can"])?;
        let can = self.required(node, "can", can);
        let operations: Vec<_> =
            self.words(can).iter().filter_map(|word| self.one_of("operation", word, &Operation::NAMED)).collect();
        let ends = match (from, to, between) {
            (Some(from), Some(to), None) => [from, to],
            (None, None, Some(between)) => self.pair(between)?,
            _ => {
                self.mistakes.add(
                    site(node),
                    "the ends of this link are unclear",
                    "give `from` and `to`, or `between = [a, b]`",
                );
                return None;
            }
        };
        let [from, to] = ends.map(|end| self.word(end));
        let (from, to) = (from?, to?);
        if between.is_some() {
            interference.links.push(([to.clone(), from.clone()], operations.clone()));
        }
        interference.links.push(([from, to], operations));
        Some(())
    }
}
