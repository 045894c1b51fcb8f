//! Which container each agent lives in.

use std::cmp::Reverse;

use defeater_capture::AgentId;

use crate::{Behaviour, System};

/// Agents that can talk to each other share a container, since a hop between threads costs more
/// than a whole step. Groups that cannot are spread evenly.
pub struct Placement {
    residents: Vec<Vec<AgentId>>,
    homes: Vec<(u32, u32)>,
}

impl Placement {
    pub fn new<B: Behaviour>(system: &System<B>, most_containers: usize) -> Self {
        let mut groups = groups(system);
        groups.sort_by_key(|group| Reverse(group.len()));
        let mut residents = vec![Vec::new(); groups.len().clamp(1, most_containers)];
        for group in groups {
            residents.iter_mut().min_by_key(|residents| residents.len()).expect("there is a container").extend(group);
        }
        let mut homes = vec![(0, 0); system.schema.agents.len()];
        for (container, residents) in residents.iter_mut().enumerate() {
            residents.sort_unstable();
            for (slot, agent) in residents.iter().enumerate() {
                homes[agent.index()] = (container as u32, slot as u32);
            }
        }
        Self { residents, homes }
    }

    pub fn containers(&self) -> usize {
        self.residents.len()
    }

    pub fn residents(&self, container: usize) -> &[AgentId] {
        &self.residents[container]
    }

    /// An agent's container, and its slot there.
    #[inline]
    pub fn home(&self, agent: AgentId) -> (usize, usize) {
        let (container, slot) = self.homes[agent.index()];
        (container as usize, slot as usize)
    }
}

/// The connected parts of the graph of who sends to whom.
fn groups<B: Behaviour>(system: &System<B>) -> Vec<Vec<AgentId>> {
    fn leader(leaders: &mut [usize], mut agent: usize) -> usize {
        while leaders[agent] != agent {
            leaders[agent] = leaders[leaders[agent]];
            agent = leaders[agent];
        }
        agent
    }
    let mut leaders: Vec<usize> = (0..system.schema.agents.len()).collect();
    for sender in system.schema.agent_ids() {
        for receiver in system.behaviour(sender).receivers() {
            let joining = leader(&mut leaders, sender.index());
            leaders[joining] = leader(&mut leaders, receiver.index());
        }
    }
    let mut groups = vec![Vec::new(); leaders.len()];
    for agent in system.schema.agent_ids() {
        groups[leader(&mut leaders, agent.index())].push(agent);
    }
    groups.retain(|group| !group.is_empty());
    groups
}
