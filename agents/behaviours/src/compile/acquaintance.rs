//! Who can reach whom. Placement needs it to keep agents together, and the test agent to stand in for them.

use std::sync::Arc;

use defeater_capture::{AgentId, KindId, Members, Trigger};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::Globals;
use super::agent::CompiledAgent;
use crate::Machine;
use crate::declare::Agent;
use crate::diagnostic::Mistakes;

/// Tells each machine of the others. `None` if any had a mistake.
pub fn introduce(
    declared: &[Agent],
    compiled: Vec<CompiledAgent>,
    globals: &Globals,
    mistakes: &mut Mistakes,
) -> Option<Vec<Machine>> {
    let (mut machines, reaches): (Vec<_>, Vec<_>) =
        compiled.into_iter().map(|agent| Some((agent.machine?, agent.reach))).collect::<Option<_>>()?;
    let population: Arc<[Members]> = machines.iter().map(|machine| machine.outline.members).collect();
    // For each kind, who sends it and to whom.
    let mut links = FxHashMap::<KindId, Vec<(Members, Members)>>::default();
    for (at, reach) in reaches.iter().enumerate() {
        reach.sends.iter().for_each(|&(kind, to)| links.entry(kind).or_default().push((population[at], to)));
        reach
            .registers
            .iter()
            .for_each(|&found| links.entry(found).or_default().push((population[at], Members::ANYONE)));
        let supervisor = declared[at].escalates.as_ref().map(|supervisor| {
            supervisor.as_ref().and_then(|name| {
                let (position, group) = globals.constants.groups.find(name, mistakes)?;
                match machines.get(position)?.hearing.failure_notice {
                    _ if group.is_family => {
                        mistakes.add(name.site, format!("{name} is a family"), "a supervisor is one agent")
                    }
                    None => mistakes.add(
                        name.site,
                        format!("the supervisor {name} never listens for failures"),
                        "give it a transition with `on = \"failed\"`",
                    ),
                    Some(notice) => links.entry(notice).or_default().push((population[at], group.members)),
                }
                Some(group.members)
            })
        });
        let spans_several = |contact: Members| contact.count > 0 && !population.contains(&contact);
        let contacts = reach
            .contacts
            .iter()
            .copied()
            .chain(supervisor.flatten())
            .map(|contact| if spans_several(contact) { Members::ANYONE } else { contact });
        machines[at].contacts = contacts.collect::<IndexSet<_>>().into_iter().collect();
        machines[at].partners = IndexSet::<_>::from_iter(reach.partners.clone()).into_iter().collect();
        machines[at].escalates = supervisor.map(|supervisor| supervisor.map(|members| AgentId(members.first)));
    }
    let mut listeners = FxHashMap::<KindId, Vec<Members>>::default();
    for machine in &machines {
        heard(machine).for_each(|kind| listeners.entry(kind).or_default().push(machine.outline.members));
    }
    for machine in &mut machines {
        let me = machine.outline.members;
        let senders = |kind: KindId| -> IndexSet<Members> {
            let links = |kind: KindId| links.get(&kind).into_iter().flatten();
            let Some(&(sent, _)) = machine.hearing.bounces.iter().find(|(_, back)| *back == kind) else {
                return links(kind)
                    .filter(|(_, to)| to.position(AgentId(me.first)).is_some())
                    .map(|(from, _)| *from)
                    .collect();
            };
            let receivers = |to: &Members| {
                if population.contains(to) { vec![*to] } else { listeners.get(&sent).cloned().unwrap_or_default() }
            };
            links(sent).filter(|(from, _)| *from == me).flat_map(|(_, to)| receivers(to)).collect()
        };
        machine.acquaintances = heard(machine)
            .map(|kind| (kind, senders(kind).into_iter().filter(|senders| senders.count > 0).collect()))
            .collect();
        machine.population = population.clone();
    }
    Some(machines)
}

fn heard(machine: &Machine) -> impl Iterator<Item = KindId> + use<> {
    let kinds = machine
        .outline
        .decisions
        .iter()
        .filter_map(|decision| if let Trigger::Message(kind) = decision.trigger { Some(kind) } else { None });
    kinds.collect::<IndexSet<_>>().into_iter()
}
