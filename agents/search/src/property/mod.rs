//! Properties: what they read, and the monitors that follow them through a run.

mod closeness;
mod monitor;
mod poll;
mod watch;

use defeater_behaviours::expr::{Expr, Operator, Place};
use defeater_behaviours::{Machine, MachineState};
use defeater_capture::{AgentId, Members, Value};
use defeater_runtime::{Behaviour, System};

pub use closeness::distance;
pub use monitor::{Monitor, Ruling, Trodden, Vacuity, can_be_owed, is_about_one_state};
pub use poll::{Poll, Votes};
pub use watch::{Monitors, Properties};

/// What a predicate finds at a place. Of an agent that has no state, nothing is known.
#[inline]
pub fn read<'a>(
    system: &System<Machine>,
    state_of: impl Fn(AgentId) -> Option<&'a MachineState>,
    place: Place,
) -> Value {
    let known = match place {
        Place::BeliefOf(agent, belief) => {
            state_of(agent).and_then(|state| system.behaviour(agent).beliefs(state).get(belief.index()).cloned())
        }
        Place::InState(agent, wanted) => {
            state_of(agent).map(|state| system.behaviour(agent).is_in(state, wanted).into())
        }
        _ => None,
    };
    known.unwrap_or_default()
}

/// The agents that one part of a predicate may look into, if it looks into any.
pub fn subject(system: &System<Machine>, part: &Expr) -> Option<Members> {
    let Expr::Apply(Operator::BeliefOf(_) | Operator::InState(_) | Operator::Did(_), agent) = part else { return None };
    Some(match agent[0] {
        Expr::Constant(Value::Agent(agent)) => Members { first: agent.0, count: 1 },
        Expr::Read(Place::Member(first)) => system.schema.outline(AgentId(first)).members,
        _ => Members { first: 0, count: system.schema.agents() as u32 },
    })
}

/// The positions of the outlines that some agents have.
pub fn roles(system: &System<Machine>, Members { first, count }: Members) -> std::ops::RangeInclusive<usize> {
    system.schema.outline_of(AgentId(first))..=system.schema.outline_of(AgentId(first + count - 1))
}
