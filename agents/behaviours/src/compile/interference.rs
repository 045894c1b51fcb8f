//! Checks the network and the intruder.

use defeater_capture::{AgentId, BeliefKind, Decimal, Operation};
use defeater_runtime::{Link, Network};

use super::property::Observer;
use super::unless_mistaken;
use crate::declare::Formula;
use crate::declare::interference::{DeclaredLink, DeclaredSensor};
use crate::diagnostic::{Mistakes, Word};
use crate::expr::sort::Sort;
use crate::{CheckedIntruder, Intruder, MOST_OPERATIONS, Sensor, Verb};

impl Observer<'_> {
    pub fn network(&self, declared: &crate::Network, mistakes: &mut Mistakes) -> Network {
        let links = declared.links.iter().filter_map(|link| self.link(link, mistakes)).collect();
        Network { faults: self.globals.constants.count(&declared.faults, 0, u32::MAX, mistakes).unwrap_or(0), links }
    }

    pub fn intruder(&self, declared: &Intruder, mistakes: &mut Mistakes) -> CheckedIntruder {
        CheckedIntruder {
            budget: self.globals.constants.count(&declared.budget, 0, MOST_OPERATIONS, mistakes).unwrap_or(0),
            links: declared.links.iter().filter_map(|link| self.link(link, mistakes)).collect(),
            sensors: declared.sensors.iter().filter_map(|sensor| self.sensor(sensor, mistakes)).collect(),
            alarm: declared.alarm.as_ref().and_then(|alarm| self.predicate(alarm, mistakes)),
        }
    }

    /// Reports each `forward` of an agent that no link goes through.
    pub fn check_forwarding(&self, detours: &[Link], mistakes: &mut Mistakes) {
        for machine in self.agents.iter().filter_map(|agent| agent.machine.as_ref()) {
            let me = AgentId(machine.outline.members.first);
            let forwards = |default: &&crate::DefaultCode| {
                default.actions.iter().any(|action| matches!(action.verb, Verb::Forward(_)))
            };
            if let Some(default) =
                machine.defaults.iter().find(forwards).filter(|_| detours.iter().all(|link| link.through != Some(me)))
            {
                let name = &machine.outline.name;
                let help = format!(
                    "add `{{ from = …, to = …, through = \"{name}\" }}` to the intruder's `links`, or use `send`"
                );
                mistakes.add(default.site, format!("`{name}` forwards messages, but no link goes through it"), help);
            }
        }
    }

    fn link(
        &self,
        DeclaredLink { ends, can, latency, loss, through }: &DeclaredLink,
        mistakes: &mut Mistakes,
    ) -> Option<Link> {
        let constants = &self.globals.constants;
        let [from, to] = ends.each_ref().map(|end| constants.agents_named(end, mistakes).map(|(_, members)| members));
        let latency = latency.as_ref().map(|ends| {
            let [least, most] = ends.each_ref().map(|end| constants.duration(end, mistakes));
            Some([least?, most?])
        });
        let (loss, through) = (
            loss.as_ref().map(|loss| self.rate(loss, mistakes)),
            through.as_ref().map(|name| self.middleman(name, mistakes)),
        );
        let link = Link {
            can: operations(can, &Operation::ON_LINKS, &ends[0], mistakes),
            from: from?,
            to: to?,
            latency: unless_mistaken(latency)?.unwrap_or_default(),
            loss_per_billion: unless_mistaken(loss)?.unwrap_or(0),
            through: unless_mistaken(through)?,
        };
        let is_an_end = |agent| link.from.position(agent).or(link.to.position(agent)).is_some();
        let (message, help) = match link {
            Link { latency: [least, most], .. } if least > most => {
                ("the least latency of this link is above its most", "swap them")
            }
            Link { from, to, .. } if from == to && from.count == 1 => {
                ("this link has one agent at both ends", "name two agents")
            }
            Link { through: Some(agent), .. } if is_an_end(agent) => {
                ("this link goes through one of its ends", "name a third agent")
            }
            _ => return Some(link),
        };
        mistakes.refuse(ends[0].site, message, help)
    }

    fn rate(&self, rate: &Formula, mistakes: &mut Mistakes) -> Option<u32> {
        let value = self.globals.constants.value(rate, Some(&Sort::Decimal), mistakes)?;
        let billionths = value.billionths().filter(|billionths| (0..=Decimal::ONE.into()).contains(billionths));
        if billionths.is_none() {
            mistakes.add(rate.site, format!("{value} is not a rate"), "give a number from 0 to 1, such as 0.05 for 5%");
        }
        billionths.map(|billionths| billionths as u32)
    }

    fn middleman(&self, name: &Word, mistakes: &mut Mistakes) -> Option<AgentId> {
        let (_, group) = self.globals.constants.groups.find(name, mistakes)?;
        if group.is_family {
            mistakes.add(name.site, format!("{name} is a family"), "a link goes through one agent");
        }
        Some(AgentId(group.members.first))
    }

    fn sensor(&self, DeclaredSensor { agent, input, can }: &DeclaredSensor, mistakes: &mut Mistakes) -> Option<Sensor> {
        let (position, agents) = self.globals.constants.agents_named(agent, mistakes)?;
        let (belief, declared) = self.agents[position].beliefs.by_name.find(input, mistakes)?;
        if declared.kind != BeliefKind::Input {
            mistakes.add(input.site, format!("{input} is not an input"), "only `inputs` can be falsified");
        }
        Some(Sensor { agents, input: belief.into(), can: operations(can, &Operation::ON_SENSORS, input, mistakes) })
    }
}

fn operations(can: &[Operation], fitting: &[Operation], target: &Word, mistakes: &mut Mistakes) -> Vec<Operation> {
    for unfit in can.iter().filter(|operation| !fitting.contains(operation)) {
        let fitting: Vec<_> = fitting.iter().map(Operation::to_string).collect();
        mistakes.add(target.site, format!("`{unfit}` cannot be done here"), format!("use {}", fitting.join(", ")));
    }
    fitting.iter().copied().filter(|operation| can.contains(operation)).collect()
}
