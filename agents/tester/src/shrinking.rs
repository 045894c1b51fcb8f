//! Cuts a run of one agent down to the disruptions that its finding needs.
//!
//! Without one disruption the agent goes another way, so the rest of the run is planned again.

use defeater_behaviours::Machine;
use defeater_capture::DefaultId;
use defeater_runtime::System;

use crate::atlas::{Atlas, CueId, Move};
use crate::scripts::{Playwright, Script};
use crate::solver::Solved;
use crate::telling::Oracle;
use crate::{AgentPlan, Limits};

/// A smaller run that `shows` the same, and from which no one disruption can be taken; `None` if `script` is one.
pub fn shrink(
    system: &System<Machine>,
    plan: &AgentPlan,
    limits: Limits,
    script: &Script,
    shows: impl Fn(&Script) -> bool,
) -> Solved<Option<Script>> {
    let Some(kind) = script.disruptions.last().map(|last| last.kind) else { return Ok(None) };
    let mut oracle = Oracle::default();
    let mut atlas = Atlas::new(system, plan.outline, &mut oracle, plan.grain);
    let origin = *atlas.origins.iter().find(|&&origin| atlas.me(origin) == script.agent).expect("the run began at one");
    let mut routes = Vec::new();
    for cues in &plan.routes {
        let first = cues
            .iter()
            .zip(&script.cues)
            .take_while(|(planned, given)| plan.cues[planned.0 as usize] == **given)
            .count();
        let mut at = origin;
        let step = |cue: &CueId| atlas.after(at, plan.cues[cue.0 as usize].clone()).inspect(|made| at = made.to);
        let route: Option<Vec<Move>> =
            (first >= script.disruptions[0].step).then(|| cues.iter().map(step).collect()).flatten();
        routes.extend(route.map(|route| (route, first)));
    }
    let mut playwright = Playwright::new(&mut atlas, limits.situations);
    let mut defaults: Vec<DefaultId> =
        script.disruptions.iter().filter(|done| done.kind == kind).map(|done| done.default).collect();
    for (route, first) in routes {
        let mut attempt =
            |defaults: &[DefaultId]| Solved::Ok(playwright.try_out(&route, first, defaults, kind)?.filter(&shows));
        if attempt(&defaults)?.is_none() {
            continue;
        }
        let (mut smallest, mut next) = (None, 0);
        while next < defaults.len() {
            let fewer = [&defaults[..next], &defaults[next + 1..]].concat();
            match attempt(&fewer)? {
                Some(smaller) => (smallest, defaults, next) = (Some(smaller), fewer, 0),
                None => next += 1,
            }
        }
        return Ok(smallest);
    }
    Ok(None)
}
