//! Which beliefs can still matter in each state.
//!
//! Two agents that differ only in beliefs that cannot matter go on in the same way. That keeps a
//! tally which no guard reads from making a plan endless, or from hiding a livelock.

use defeater_capture::{BeliefId, BeliefKind, DecisionId, DefaultId, StateId};
use fixedbitset::FixedBitSet;

use super::{Machine, Verb};
use crate::expr::Expr;

impl Machine {
    /// The facts and vars that some guard or risky action may yet depend on, once the agent is in `state`.
    pub fn live(&self, state: StateId) -> &FixedBitSet {
        let live =
            self.live.get_or_init(|| if self.is_flat() { self.live_by_state() } else { vec![self.live_anywhere()] });
        live.get(state.index()).unwrap_or(&live[0])
    }

    /// Whether the conversations that it serves can affect each other, through a var that they share.
    pub fn conversations_interact(&self) -> bool {
        let is_shared =
            |var: BeliefId| var.index() < self.initial_beliefs.len() && self.live(StateId(0)).contains(var.index());
        self.actions().any(|action| matches!(action.verb, Verb::Assign(var) | Verb::Put(var) if is_shared(var)))
    }

    fn always_live(&self) -> FixedBitSet {
        let mut live = FixedBitSet::with_capacity(self.outline.beliefs.len());
        let of_events = self.composites().flat_map(|composite| &composite.when).flat_map(Expr::beliefs);
        live.extend(
            of_events
                .filter(|&belief| self.outline[belief].kind != BeliefKind::Input)
                .chain(self.hearing.conversations.iter().copied())
                .map(BeliefId::index),
        );
        live
    }

    fn live_by_state(&self) -> Vec<FixedBitSet> {
        let outline = &self.outline;
        let mut live = vec![self.always_live(); outline.states.len()];
        // For each state, the defaults that end in it, with where they come from.
        let mut arrivals = vec![Vec::new(); outline.states.len()];
        for decision in &outline.decisions[DecisionId::COMMON..] {
            for &default in &decision.defaults {
                arrivals[outline[default].to.unwrap_or(decision.state).index()].push((default, decision.state));
            }
        }
        let mut changed: Vec<usize> = (0..outline.states.len()).collect();
        while let Some(state) = changed.pop() {
            for &(default, from) in &arrivals[state] {
                let needed = self.live_before(default, live[state].clone());
                if !needed.is_subset(&live[from.index()]) {
                    live[from.index()].union_with(&needed);
                    changed.push(from.index());
                }
            }
        }
        live
    }

    /// With several states at once, any of them may read what another has set.
    fn live_anywhere(&self) -> FixedBitSet {
        let mut live = self.always_live();
        // Two rules conflict over a var whether or not anything reads it.
        let contested =
            self.bases.iter().flat_map(|base| base.assigners.iter().enumerate().filter(|(_, rules)| rules.len() > 1));
        let contested: FixedBitSet = contested.map(|(var, _)| var).collect();
        let giving =
            self.actions().filter(|action| matches!(action.verb, Verb::Assign(var) if contested.contains(var.index())));
        let given = giving
            .flat_map(|action| action.operands[0].beliefs().filter(move |&read| action.verb != Verb::Assign(read)));
        live.extend(given.filter(|&belief| self.outline[belief].kind != BeliefKind::Input).map(BeliefId::index));
        loop {
            let known = live.count_ones(..);
            self.default_ids().for_each(|default| live.union_with(&self.live_before(default, live.clone())));
            if live.count_ones(..) == known {
                return live;
            }
        }
    }

    fn live_before(&self, default: DefaultId, mut live: FixedBitSet) -> FixedBitSet {
        let keep = |live: &mut FixedBitSet, expr: &Expr| {
            live.extend(
                expr.beliefs()
                    .filter(|&belief| self.outline[belief].kind != BeliefKind::Input)
                    .map(|belief| belief.index()),
            );
        };
        for action in self[default].actions.iter().rev() {
            match action.verb {
                Verb::Assign(var) | Verb::Put(var) if live.contains(var.index()) => {
                    live.set(var.index(), matches!(action.verb, Verb::Put(_)));
                    action.operands.iter().for_each(|expr| keep(&mut live, expr));
                }
                Verb::Raise(_) => action.operands.iter().for_each(|expr| keep(&mut live, expr)),
                Verb::Forget(fact) => live.remove(fact.index()),
                _ => {}
            }
            self.risks(action).for_each(|(expr, _)| keep(&mut live, expr));
        }
        self[default].guards().for_each(|guard| keep(&mut live, guard));
        live
    }
}
