//! Which container each agent lives in.

use std::cmp::Reverse;

use defeater_capture::{AgentId, Members, Schema};

use crate::{Behaviour, System};

/// Agents that can reach each other share a container, since a hop between threads costs more than
/// a whole step. Groups that cannot are spread evenly.
pub struct Placement {
    residents: Vec<Vec<Members>>,
    homes: Vec<(u32, u32)>,
}

impl Placement {
    pub fn new<B: Behaviour>(system: &System<B>, most_containers: usize) -> Self {
        let mut groups = groups(system, most_containers as u32);
        groups.sort_by_key(|group| Reverse(population(group)));
        let mut residents = vec![(0, Vec::new()); groups.len().clamp(1, most_containers)];
        for group in groups {
            let (count, emptiest) = residents.iter_mut().min_by_key(|(count, _)| *count).expect("there is a container");
            *count += population(&group);
            emptiest.extend(group);
        }
        Self::of(&system.schema, residents.into_iter().map(|(_, members)| members).collect())
    }

    /// The agents of each of so many `nodes`. The first few get those that are `wished` for them.
    /// Of the rest, each family is cut into a piece for each node, and a lone agent goes where there are fewest.
    pub fn spread(schema: &Schema, nodes: usize, wished: &[Vec<Members>]) -> Vec<Vec<Members>> {
        let mut homes = vec![None; schema.agents()];
        let mut counts = vec![0; nodes];
        for (node, all) in wished.iter().enumerate() {
            all.iter().flat_map(|members| members.iter()).for_each(|agent| homes[agent.index()] = Some(node));
            counts[node] = population(all);
        }
        for outline in &schema.outlines {
            let left: Vec<_> = outline.members.iter().filter(|agent| homes[agent.index()].is_none()).collect();
            let mut takers: Vec<_> = (0..nodes).collect();
            // Members of one index in two large families often talk, so those are all cut alike.
            if left.len() < nodes {
                takers.sort_by_key(|&node| counts[node]);
            }
            for (at, agent) in left.iter().enumerate() {
                let node = takers[at * nodes.min(left.len()) / left.len()];
                homes[agent.index()] = Some(node);
                counts[node] += 1;
            }
        }
        let (mut residents, mut first) = (vec![Vec::new(); nodes], 0);
        for run in homes.chunk_by(PartialEq::eq) {
            residents[run[0].expect("every agent has been given a node")]
                .push(Members { first, count: run.len() as u32 });
            first += run.len() as u32;
        }
        residents
    }

    /// The one in which each container has these agents.
    pub fn of(schema: &Schema, residents: Vec<Vec<Members>>) -> Self {
        let mut placement = Self { residents, homes: Vec::new() };
        let mut homes = vec![(0, 0); schema.agents()];
        for container in 0..placement.containers() {
            placement.residents[container].sort_unstable_by_key(|members| members.first);
            placement
                .residents(container)
                .enumerate()
                .for_each(|(slot, agent)| homes[agent.index()] = (container as u32, slot as u32));
        }
        Self { homes, ..placement }
    }

    pub fn containers(&self) -> usize {
        self.residents.len()
    }

    pub fn population(&self, container: usize) -> usize {
        population(&self.residents[container])
    }

    pub fn residents(&self, container: usize) -> impl Iterator<Item = AgentId> {
        self.residents[container].iter().flat_map(|members| members.iter())
    }

    /// An agent's container, and its slot there; none for the directory and for whoever is outside.
    #[inline]
    pub fn try_home(&self, agent: AgentId) -> Option<(usize, usize)> {
        self.homes.get(agent.index()).map(|&(container, slot)| (container as usize, slot as usize))
    }

    #[inline]
    pub fn home(&self, agent: AgentId) -> (usize, usize) {
        self.try_home(agent).expect("it is an agent of the system")
    }
}

fn population(group: &[Members]) -> usize {
    group.iter().map(|members| members.count as usize).sum()
}

/// The connected parts of the graph of who can reach whom. A family that talks to nobody is cut into `pieces`.
fn groups<B: Behaviour>(system: &System<B>, pieces: u32) -> Vec<Vec<Members>> {
    fn leader(leaders: &mut [usize], mut role: usize) -> usize {
        while leaders[role] != role {
            leaders[role] = leaders[leaders[role]];
            role = leaders[role];
        }
        role
    }
    let outlines = &system.schema.outlines;
    if system.behaviours.iter().any(|behaviour| behaviour.contacts().contains(&Members::ANYONE)) {
        return vec![outlines.iter().map(|outline| outline.members).collect()];
    }
    let mut leaders: Vec<usize> = (0..outlines.len()).collect();
    for (role, behaviour) in system.behaviours.iter().enumerate() {
        for contact in behaviour.contacts().iter().filter(|contact| contact.count > 0) {
            let joining = leader(&mut leaders, role);
            leaders[joining] = leader(&mut leaders, system.schema.outline_of(AgentId(contact.first)));
        }
    }
    let mut roles = vec![Vec::new(); leaders.len()];
    (0..outlines.len()).for_each(|role| roles[leader(&mut leaders, role)].push(role));
    let split = |roles: Vec<usize>| match roles[..] {
        [] => Vec::new(),
        [role] if system.behaviours[role].contacts().is_empty() => {
            let Members { first, count } = outlines[role].members;
            let size = count.div_ceil(pieces).max(1);
            (0..count)
                .step_by(size as usize)
                .map(|at| vec![Members { first: first + at, count: size.min(count - at) }])
                .collect()
        }
        _ => vec![roles.iter().map(|&role| outlines[role].members).collect()],
    };
    roles.into_iter().flat_map(split).collect()
}
