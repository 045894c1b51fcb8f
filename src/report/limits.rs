//! What a search assumed, and why it may not have seen everything.

use bytesize::ByteSize;
use defeater_behaviours::{Machine, Program, Verb};
use defeater_capture::{BeliefId, Operation, Schema};
use defeater_search::{Effort, Growth, Inexact, Stop};

use super::words::count;

/// A sentence for each reason that a search is incomplete.
pub fn reasons(schema: &Schema, effort: Effort, stop: Option<&Stop>, inexact: &[Inexact]) -> Vec<String> {
    let stopped = stop.map(|stop| match stop {
        Stop::Memory(growth) => format!(
            "The search stopped at its memory limit, holding {} (see --max-memory).{}",
            ByteSize(effort.bytes),
            blame(schema, growth)
        ),
        Stop::States(growth) => {
            format!("The search stopped at its limit of states (see --max-states).{}", blame(schema, growth))
        }
        Stop::Interrupted(growth) => format!("The search was interrupted.{}", blame(schema, growth)),
    });
    let sampled = inexact.iter().map(|inexact| {
        let name = match *inexact {
            Inexact::Belief(role, belief) => belief_name(schema, role, belief),
            Inexact::Field(kind, field) => format!("{}.{}", schema[kind].name, schema[kind].fields[field].name),
            Inexact::Deadline(kind) => return near_miss(format_args!("`{}` can be taken just as its `by` runs out", schema[kind].name)),
            Inexact::Lease(kind) => return near_miss(format_args!("A lease on `{}` can end just as something happens", schema[kind].name)),
            Inexact::Latency(from, to) => {
                let [from, to] = [from, to].map(|agent| schema.agent_name(agent));
                return format!("The latency from {from} to {to} was tried only at the ends of its range; round the durations, or narrow it.");
            }
        };
        format!("Only some values of `{name}` were tried, since too many of them differ in what they lead to; narrow its type.")
    });
    stopped.into_iter().chain(sampled).collect()
}

fn near_miss(tie: std::fmt::Arguments) -> String {
    format!(
        "{tie}, so a latency between those that were tried may change what follows; move that time, or give each link one latency."
    )
}

pub fn belief_name(schema: &Schema, role: usize, belief: BeliefId) -> String {
    format!("{}.{}", schema.outlines[role].name, schema.outlines[role][belief].name)
}

fn blame(schema: &Schema, growth: &Option<Growth>) -> String {
    match *growth {
        Some(Growth::Belief(agent, belief, values)) => {
            format!(
                " `{}.{}` keeps growing: it has had at least {values} values.",
                schema.agent_name(agent),
                schema.outline(agent)[belief].name
            )
        }
        Some(Growth::Field(kind, field, values)) => {
            format!(
                " `{}.{}` keeps growing: it has had at least {values} values.",
                schema[kind].name, schema[kind].fields[field].name
            )
        }
        Some(Growth::Queue(kind, from, to, length)) => {
            let [from, to] = [from, to].map(|agent| schema.agent_name(agent));
            format!(
                " The queue of `{}` from {from} to {to} keeps growing: it has held {}.",
                schema[kind].name,
                count(length, "message")
            )
        }
        None => String::new(),
    }
}

/// What an answer rests on.
pub fn assumptions(program: &Program, tallies: &[(usize, BeliefId)]) -> Vec<String> {
    let (system, network) = (&program.system, &program.system.network);
    let has_latency = network.links.iter().any(|link| !link.latency[1].is_zero());
    let is_told =
        system.schema.outlines.iter().flat_map(|outline| &outline.beliefs).any(|belief| belief.kind.is_told());
    let has_tasks =
        system.behaviours.iter().flat_map(Machine::actions).any(|action| matches!(action.verb, Verb::Launch(..)));
    let can_fault = network.faults > 0 && network.links.iter().any(|link| !link.can.is_empty());
    let tallies: Vec<_> = tallies.iter().map(|&(role, var)| belief_name(&system.schema, role, var)).collect();
    let all = [
        (true, if has_latency { "messages take the latencies given" } else { "delivery is instant" }.into()),
        (can_fault, format!("the network has at most {}", count(network.faults, "fault"))),
        (
            can_fault && network.links.iter().any(|link| link.can.contains(&Operation::Delay)),
            "a delay ends when something else happens, or at a time that the property names".into(),
        ),
        (network.links.iter().any(|link| link.loss_per_billion > 0), "a lossy link may lose any message".into()),
        (system.script.is_some(), "the script is followed".into()),
        (
            is_told,
            format!(
                "facts and inputs{} have any true value when read, and wake no agent by changing",
                if system.script.is_some() { " that it never tells" } else { "" }
            ),
        ),
        (!system.environment.is_empty(), "the events come in any order, when all is quiet".into()),
        (has_tasks, "tasks succeed at once, with any result".into()),
        (!tallies.is_empty(), format!("adding never overflows {}", tallies.join(" or "))),
    ];
    all.into_iter().filter(|(applies, _)| *applies).map(|(_, assumption)| assumption).collect()
}
