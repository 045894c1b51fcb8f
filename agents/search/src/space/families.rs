//! Which families may have their members taken for each other.

use defeater_behaviours::expr::{Collection, Expr, Operator};
use defeater_behaviours::{Machine, Verb};
use defeater_capture::{AgentId, BeliefKind, Members, Type, Value};
use defeater_runtime::{Behaviour, Command, System};

use crate::property::subject;

/// The families whose members nothing tells apart: not the agents' code, the network, the script or `predicates`.
pub fn symmetric_families<'a>(system: &'a System<Machine>, predicates: impl Iterator<Item = &'a Expr>) -> Vec<Members> {
    let machines = || system.behaviours.iter();
    let code = machines().flat_map(|machine| {
        let defaults = machine.default_ids().map(move |default| &machine[default]);
        let acts = machine.actions().filter(|action| action.verb != Verb::Log).flat_map(|action| &action.operands);
        defaults.flat_map(|default| default.guards()).chain(acts).chain(machine.composites().flat_map(|it| &it.when))
    });
    let truths = machines().flat_map(|machine| machine.truth.iter().map(|truth| &truth.condition));
    let parts: Vec<&Expr> = code.chain(truths).chain(predicates).flat_map(Expr::parts).collect();
    let goes_by_position = parts.iter().any(|part| {
        use Collection::{Extreme, First, Index, Nth};
        matches!(
            part,
            Expr::Apply(
                Operator::Call(_) | Operator::Collection(Index(_) | Nth(_) | First | Extreme { key: true, .. }),
                _
            )
        )
    });
    let names_agents = |ty: &Type| matches!(ty, Type::Agent(_) | Type::Set(_) | Type::Map(..) | Type::Any(_));
    let settles_agents =
        machines().flat_map(|it| &it.outline.beliefs).any(|it| it.kind.is_told() && names_agents(&it.ty));
    if goes_by_position
        || settles_agents
        || system.has_services()
        || !system.detours.is_empty()
        || system.schema.agents() > usize::from(u16::MAX)
    {
        return Vec::new();
    }
    let is_symmetric = |machine: &&Machine| {
        let family = machine.outline.members;
        let has = |agent: AgentId| family.position(agent).is_some();
        // Only what has all of the members or none is the same once each has become the next.
        let turn =
            |agent: AgentId| family.position(agent).map_or(agent, |at| AgentId(family.first + (at + 1) % family.count));
        let is_even = |value: &Value| value.renamed(&turn) == *value;
        let first_values = machines().all(|machine| {
            let of_conversations =
                (0..machine.outline.beliefs.len()).filter_map(|belief| machine.first_value(belief.into()));
            let of_starts = machine.starts.iter().flat_map(|start| &start.tables).map(|(_, rows)| rows);
            machine.beliefs(&machine.initial()).iter().chain(of_conversations).chain(of_starts).all(is_even)
        });
        let constants = parts.iter().all(|&part| match part {
            Expr::Constant(value) | Expr::Apply(Operator::Collection(Collection::Lookup(value)), _) => is_even(value),
            Expr::Apply(Operator::Did(_), _) => subject(system, part).is_none_or(|agents| !agents.iter().any(has)),
            _ => true,
        });
        let links = system
            .network
            .links
            .iter()
            .flat_map(|link| [link.from, link.to])
            .all(|end| end.count >= family.count || !has(AgentId(end.first)));
        let script = system.script.iter().flatten().all(|(_, command)| match command {
            Command::Send(message) => message.renamed(&turn) == *message,
            Command::Tell(agent, _) => !has(*agent),
        });
        let is_in_world = machine.outline.beliefs.iter().any(|it| it.kind == BeliefKind::Fact)
            || system.environment.iter().any(|&(to, _)| has(to));
        family.count > 1 && !machine.converses() && !is_in_world && first_values && constants && links && script
    };
    machines().filter(is_symmetric).map(|machine| machine.outline.members).collect()
}
