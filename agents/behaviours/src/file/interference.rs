//! The `[network]` and `[intruder]` tables of a scenario file.

use defeater_capture::Operation;

use super::reader::{Node, Reader, site};
use super::shape::Shape::*;
use super::shape::{Key, key, required};
use crate::declare::interference::{DeclaredLink, DeclaredSensor};
use crate::declare::{Formula, Period};
use crate::{Intruder, Network};

pub const NETWORK: [Key; 2] = [
    key("faults", Scalar, "The most faults in one run."),
    key("links", List(&Table(&[&ENDS, &WEATHER])), "Where they can happen."),
];
pub const INTRUDER: [Key; 4] = [
    key("budget", Scalar, "The most operations in one run."),
    key("links", List(&Table(&[&ENDS, &DETOUR])), "The links that it sits on."),
    key("sensors", List(&Table(&[&SENSORS])), "The inputs that it can falsify."),
    key("alarm", Scalar, "What is true once it has been noticed."),
];
const ENDS: [Key; 4] = [
    key("from", Text, "The sender: an agent or a family."),
    key("to", Text, "The receiver."),
    key("between", Pair(&Text), "Both directions."),
    key("can", Words, "Any of drop, duplicate, tamper, delay, replay and forge."),
];
const WEATHER: [Key; 2] = [
    key("latency", Either(&[Text, Pair(&Text)]), "How long a message takes, or the least and the most."),
    key("loss", Scalar, "The share of messages that are lost, from 0 to 1."),
];
const DETOUR: [Key; 1] = [key("through", Text, "An agent that gets the link's messages first.")];
const SENSORS: [Key; 3] = [
    required("agent", Text, "An agent or a family."),
    required("inputs", Words, "Some of its inputs."),
    required("can", Words, "Either or both of spoof and hijack."),
];

impl<'a> Reader<'a> {
    pub fn network(&mut self, node: Node<'a>) -> Option<Network> {
        let [faults, listed] = self.keys(node, &NETWORK)?;
        let mut links = Vec::new();
        for link in self.list(listed) {
            let Some((ends, [latency, loss])) = self.keys_in_two(link, &ENDS, &WEATHER) else { continue };
            let (is_said, latency, loss) = (latency.or(loss).is_some(), self.latency(latency), self.formula(loss));
            let with_the_rest = |link| DeclaredLink { latency: latency.clone(), loss: loss.clone(), ..link };
            links.extend(self.directions(link, ends, is_said).into_iter().flatten().map(with_the_rest));
        }
        let is_needed = links.iter().any(|link| !link.can.is_empty());
        Some(Network { faults: self.allowance(node, "faults", faults, is_needed), links })
    }

    pub fn intruder(&mut self, node: Node<'a>) -> Option<Intruder> {
        let [budget, listed, sensors, alarm] = self.keys(node, &INTRUDER)?;
        let mut links = Vec::new();
        for link in self.list(listed) {
            let Some((ends, [through])) = self.keys_in_two(link, &ENDS, &DETOUR) else { continue };
            let (directions, through) = (self.directions(link, ends, through.is_some()), self.word(through));
            links
                .extend(directions.into_iter().flatten().map(|link| DeclaredLink { through: through.clone(), ..link }));
        }
        let sensors: Vec<_> =
            self.list(sensors).into_iter().filter_map(|sensor| self.sensors(sensor)).flatten().collect();
        let is_needed = !sensors.is_empty() || links.iter().any(|link| !link.can.is_empty());
        Some(Intruder {
            budget: self.allowance(node, "budget", budget, is_needed),
            links,
            sensors,
            alarm: self.formula(alarm),
        })
    }

    /// How many operations there may be, which must be given if there is any to do.
    fn allowance(&mut self, table: Node, key: &str, value: Option<Node<'a>>, is_needed: bool) -> Formula {
        let value = if is_needed { self.required(table, key, value) } else { value };
        self.formula(value).unwrap_or(0.into())
    }

    /// The one or two directions of a link. It needs `can` unless something else `is_said` about it.
    fn directions(
        &mut self,
        node: Node<'a>,
        [from, to, between, can]: [Option<Node<'a>>; 4],
        is_said: bool,
    ) -> Option<Vec<DeclaredLink>> {
        let can = if is_said { can } else { self.required(node, "can", can) };
        let can = self.operations(can, &Operation::ON_LINKS);
        let ends = match (from, to, between) {
            (Some(from), Some(to), None) => [from, to],
            (None, None, Some(between)) => self.pair(between)?,
            _ => {
                return self.mistakes.refuse(
                    site(node),
                    "the ends of this link are unclear",
                    "give `from` and `to`, or `between = [a, b]`",
                );
            }
        };
        let [from, to] = ends.map(|end| self.word(end));
        let (from, to) = (from?, to?);
        let back = between.filter(|_| from.text != to.text).map(|_| [to.clone(), from.clone()]);
        let link = |ends| DeclaredLink { can: can.clone(), ..DeclaredLink::new(ends) };
        Some(std::iter::once([from, to]).chain(back).map(link).collect())
    }

    fn sensors(&mut self, node: Node<'a>) -> Option<Vec<DeclaredSensor>> {
        let [agent, inputs, can] = self.keys(node, &SENSORS)?;
        let (agent, can) = (self.word(agent)?, self.operations(can, &Operation::ON_SENSORS));
        Some(
            self.words(inputs)
                .into_iter()
                .map(|input| DeclaredSensor { agent: agent.clone(), input, can: can.clone() })
                .collect(),
        )
    }

    fn operations(&mut self, node: Option<Node<'a>>, among: &[Operation]) -> Vec<Operation> {
        let names: Vec<String> = among.iter().map(Operation::to_string).collect();
        let named: Vec<_> = names.iter().map(String::as_str).zip(among.iter().copied()).collect();
        self.words(node).iter().filter_map(|word| self.one_of("operation", word, &named)).collect()
    }

    /// One duration, or the least and the most.
    fn latency(&mut self, node: Option<Node<'a>>) -> Option<[Period; 2]> {
        let node = node?;
        if !node.get_ref().is_array() {
            return self.period(Some(node)).map(|always| [always.clone(), always]);
        }
        let [least, most] = self.pair(node)?.map(|end| self.period(Some(end)));
        Some([least?, most?])
    }
}
