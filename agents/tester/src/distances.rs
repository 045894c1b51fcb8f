//! How far apart the states of an agent are, which steers the searches of the atlas.

use std::collections::VecDeque;

use defeater_behaviours::Machine;
use defeater_capture::{DecisionId, DefaultId, StateId};

/// The fewest transitions between each state and some others, guards aside.
pub struct Distances(Vec<Option<u64>>);

impl Distances {
    pub fn to(machine: &Machine, targets: impl IntoIterator<Item = StateId>) -> Self {
        Self::spread(machine, targets, edges(machine, &|_| true).map(|(from, to)| (to, from)))
    }

    /// From the start, by the defaults that `can_fire`.
    pub fn from_start(machine: &Machine, can_fire: &dyn Fn(DefaultId) -> bool) -> Self {
        Self::spread(machine, machine.targets(DefaultId::START), edges(machine, can_fire))
    }

    fn spread(
        machine: &Machine,
        sources: impl IntoIterator<Item = StateId>,
        edges: impl Iterator<Item = (StateId, StateId)>,
    ) -> Self {
        let mut neighbours = vec![Vec::new(); machine.outline.states.len()];
        edges.for_each(|(near, far)| neighbours[near.index()].push(far));
        let mut distances = vec![None; neighbours.len()];
        let mut queue: VecDeque<_> = sources.into_iter().map(|source| (source, 0)).collect();
        while let Some((state, distance)) = queue.pop_front() {
            if distances[state.index()].is_none() {
                distances[state.index()] = Some(distance);
                queue.extend(neighbours[state.index()].iter().map(|&far| (far, distance + 1)));
            }
        }
        Self(distances)
    }

    pub fn of(&self, state: StateId) -> Option<u64> {
        self.0[state.index()]
    }
}

/// Each state, with each that can be entered straight from it.
fn edges<'a>(
    machine: &'a Machine,
    can_fire: &'a dyn Fn(DefaultId) -> bool,
) -> impl Iterator<Item = (StateId, StateId)> + 'a {
    let by_transition = machine.outline.decisions[DecisionId::COMMON..].iter().flat_map(move |decision| {
        decision
            .defaults
            .iter()
            .filter(move |&&default| can_fire(default))
            .flat_map(|&default| machine.targets(default))
            .map(|to| (decision.state, to))
    });
    let states = (0..machine.outline.states.len()).map(StateId::from);
    by_transition.chain(states.flat_map(|outer| machine.first_inside(outer).map(move |inner| (outer, inner))))
}
