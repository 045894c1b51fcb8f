//! Which container each agent lives in.

use std::cmp::Reverse;

use defeater_capture::{AgentId, Members, Schema};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashSet;

use crate::{Behaviour, System};

/// Agents that can reach each other share a container, since a hop between threads costs more than
/// a whole step. Groups that cannot are spread evenly.
pub struct Placement {
    residents: Vec<Vec<Members>>,
    homes: Vec<(u32, u32)>,
}

impl Placement {
    pub fn new<B: Behaviour>(system: &System<B>, most_containers: usize) -> Self {
        if most_containers == 1 {
            return Self::of(&system.schema, vec![vec![Members { first: 0, count: system.schema.agents() as u32 }]]);
        }
        let groups = groups(system);
        let mut sizes = vec![0_u32; groups.len()];
        groups.iter().for_each(|&leader| sizes[leader as usize] += 1);
        let mut leaders: Vec<_> = (0..sizes.len()).filter(|&leader| sizes[leader] > 0).collect();
        leaders.sort_by_key(|&leader| Reverse(sizes[leader]));
        let containers = leaders.len().clamp(1, most_containers);
        let (mut counts, mut homes) = (vec![0; containers], vec![0; groups.len()]);
        for leader in leaders {
            homes[leader] = (0..containers).min_by_key(|&container| counts[container]).expect("there is a container");
            counts[homes[leader]] += sizes[leader];
        }
        Self::of(&system.schema, residents(containers, groups.iter().map(|&leader| homes[leader as usize])))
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
        residents(nodes, homes.into_iter().map(|home| home.expect("every agent has been given a node")))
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

/// The agents of each container, given the container of each agent.
fn residents(containers: usize, homes: impl Iterator<Item = usize>) -> Vec<Vec<Members>> {
    let mut residents = vec![Vec::<Members>::new(); containers];
    for (home, agent) in homes.zip(0..) {
        match residents[home].last_mut() {
            Some(last) if last.first + last.count == agent => last.count += 1,
            _ => residents[home].push(Members { first: agent, count: 1 }),
        }
    }
    residents
}

/// For each agent, the one that stands for its part of the graph of who can reach whom.
fn groups<B: Behaviour>(system: &System<B>) -> Vec<u32> {
    let System { schema, behaviours, .. } = system;
    if behaviours.iter().any(|behaviour| behaviour.contacts().contains(&Members::ANYONE)) {
        return vec![0; schema.agents()];
    }
    let mut groups = UnionFind::<u32>::new(schema.agents());
    let mut whole_families = FxHashSet::default();
    for (outline, behaviour) in schema.outlines.iter().zip(behaviours).filter(|(it, _)| it.members.count > 0) {
        for &contact in behaviour.contacts().iter().filter(|contact| contact.count > 0) {
            groups.union(outline.members.first, contact.first);
            whole_families.extend([outline.members, contact]);
        }
        for agent in outline.members.iter() {
            behaviour.partners(agent).for_each(|partner| _ = groups.union(agent.0, partner.0));
        }
    }
    for family in whole_families {
        family.iter().for_each(|member| _ = groups.union(family.first, member.0));
    }
    groups.into_labeling()
}
