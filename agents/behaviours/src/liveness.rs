//! Which beliefs can still matter in each state.
//!
//! Two agents that differ only in beliefs that cannot matter go on in the same way. That keeps a
//! tally which no guard reads from making a plan endless, or from hiding a livelock.

use defeater_capture::{BeliefKind, DefaultId};
use fixedbitset::FixedBitSet;

use crate::expr::Expr;
use crate::{Action, Machine};

/// For each state, the facts and vars that some later guard or risky action may depend on.
pub fn live_beliefs(machine: &Machine) -> Vec<FixedBitSet> {
    let outline = &machine.outline;
    let mut live = vec![FixedBitSet::with_capacity(outline.beliefs.len()); outline.states.len()];
    // For each state, the defaults that end in it, with where they come from.
    let mut arrivals = vec![Vec::new(); outline.states.len()];
    for decision in &outline.decisions[1..] {
        for &default in &decision.defaults {
            arrivals[outline[default].to.unwrap_or(decision.state).index()].push((default, decision.state));
        }
    }
    let mut changed: Vec<usize> = (0..outline.states.len()).collect();
    while let Some(state) = changed.pop() {
        for &(default, from) in &arrivals[state] {
            let needed = live_before(machine, default, live[state].clone());
            if !needed.is_subset(&live[from.index()]) {
                live[from.index()].union_with(&needed);
                changed.push(from.index());
            }
        }
    }
    live
}

fn live_before(machine: &Machine, default: DefaultId, mut live: FixedBitSet) -> FixedBitSet {
    let keep = |live: &mut FixedBitSet, expr: &Expr| {
        live.extend(
            expr.beliefs()
                .filter(|&belief| machine.outline[belief].kind != BeliefKind::Input)
                .map(|belief| belief.index()),
        );
    };
    for action in machine[default].actions.iter().rev() {
        match action {
            Action::Assign(var, expr) if live.contains(var.index()) => {
                live.remove(var.index());
                keep(&mut live, expr);
            }
            Action::Forget(fact) => live.remove(fact.index()),
            _ => {}
        }
        machine.risks(action).for_each(|(expr, _)| keep(&mut live, expr));
    }
    machine[default].guards().for_each(|guard| keep(&mut live, guard));
    live
}
