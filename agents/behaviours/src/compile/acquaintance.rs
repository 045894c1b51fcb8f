//! Who can reach whom. Placement needs it to keep agents together, and the test agent to stand in for them.

use std::sync::Arc;

use defeater_capture::{AgentId, KindId, Members, Trigger};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Globals;
use super::agent::CompiledAgent;
use super::messaging::Reach;
use crate::Machine;
use crate::declare::Agent;
use crate::diagnostic::{Mistakes, Word};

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
    let groups: FxHashSet<Members> = population.iter().copied().collect();
    // For each machine, the kinds that it sends and to whom.
    let mut links: Vec<Vec<(KindId, Members)>> = Vec::new();
    for (at, Reach { mut sends, partners, contacts, registers }) in reaches.into_iter().enumerate() {
        let escalation =
            declared[at].escalates.as_ref().map(|name| supervisor(name.as_ref()?, &machines, globals, mistakes));
        let notice = escalation.flatten();
        sends.extend(registers.into_iter().map(|found| (found, Members::ANYONE)).chain(notice));
        links.push(sends);
        let widened =
            |contact: Members| if contact.count == 0 || groups.contains(&contact) { contact } else { Members::ANYONE };
        let contacts = contacts.into_iter().chain(notice.map(|(_, supervisor)| supervisor)).map(widened);
        machines[at].contacts = contacts.collect::<IndexSet<_>>().into_iter().collect();
        machines[at].partners = partners.into_iter().collect();
        machines[at].escalates = escalation.map(|notice| notice.map(|(_, supervisor)| AgentId(supervisor.first)));
    }
    // The same by kind and receiver, in the order of the senders. Those that may go to several groups are under `None`.
    let mut incoming = FxHashMap::<(KindId, Option<Members>), Vec<(Members, Members)>>::default();
    for (&from, sends) in population.iter().zip(&links) {
        for &(kind, to) in sends {
            incoming.entry((kind, groups.get(&to).copied())).or_default().push((from, to));
        }
    }
    let mut listeners = FxHashMap::<KindId, Vec<Members>>::default();
    for machine in &machines {
        heard(machine).for_each(|kind| listeners.entry(kind).or_default().push(machine.outline.members));
    }
    let is_narrow = |to: &Members| *to != Members::ANYONE && !groups.contains(to);
    let narrowed: FxHashSet<_> =
        links.iter().flatten().filter(|(_, to)| is_narrow(to)).map(|(kind, _)| *kind).collect();
    let mut shared = FxHashMap::<KindId, Arc<[Members]>>::default();
    for (machine, sends) in machines.iter_mut().zip(&links) {
        let me = machine.outline.members;
        let senders = |kind: KindId| -> Vec<Members> {
            let Some(&(sent, _)) = machine.hearing.bounces.iter().find(|(_, back)| *back == kind) else {
                let links = [Some(me), None].into_iter().filter_map(|to| incoming.get(&(kind, to))).flatten();
                let mut senders: Vec<_> =
                    links.filter(|(_, to)| to.position(AgentId(me.first)).is_some()).map(|(from, _)| *from).collect();
                senders.sort_by_key(|from| from.first);
                senders.dedup();
                return senders;
            };
            let receivers = |to: &Members| {
                if groups.contains(to) { vec![*to] } else { listeners.get(&sent).cloned().unwrap_or_default() }
            };
            let all = sends.iter().filter(|(kind, _)| *kind == sent).flat_map(|(_, to)| receivers(to));
            all.collect::<IndexSet<_>>().into_iter().collect()
        };
        // Replies can go to anyone, so that all who hear only those have one list, which may be long.
        let mut acquaintances = |kind: KindId| {
            let is_common = !incoming.contains_key(&(kind, Some(me)))
                && !narrowed.contains(&kind)
                && machine.hearing.bounces.iter().all(|(_, back)| *back != kind);
            if is_common {
                shared.entry(kind).or_insert_with(|| senders(kind).into()).clone()
            } else {
                senders(kind).into()
            }
        };
        machine.acquaintances = heard(machine).map(|kind| (kind, acquaintances(kind))).collect();
        machine.population = population.clone();
    }
    Some(machines)
}

/// The kind of message that tells the supervisor of this name of a failure, and the supervisor.
fn supervisor(
    name: &Word,
    machines: &[Machine],
    globals: &Globals,
    mistakes: &mut Mistakes,
) -> Option<(KindId, Members)> {
    let (position, group) = globals.constants.groups.find(name, mistakes)?;
    match machines.get(position)?.hearing.failure_notice {
        _ if group.is_family => mistakes.refuse(name.site, format!("{name} is a family"), "a supervisor is one agent"),
        None => mistakes.refuse(
            name.site,
            format!("the supervisor {name} never listens for failures"),
            "give it a transition with `on = \"failed\"`",
        ),
        Some(notice) => Some((notice, group.members)),
    }
}

/// Each kind of message that one of its decisions waits for.
pub fn heard(machine: &Machine) -> impl Iterator<Item = KindId> + use<> {
    let kinds = machine
        .outline
        .decisions
        .iter()
        .filter_map(|decision| if let Trigger::Message(kind) = decision.trigger { Some(kind) } else { None });
    kinds.collect::<IndexSet<_>>().into_iter()
}
