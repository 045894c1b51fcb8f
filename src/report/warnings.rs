//! What a plan has to say besides its paths: transitions that cannot fire, and limits that were met.

use defeater_behaviours::{Machine, Program};
use defeater_capture::{AgentId, DefaultId, Outline};
use defeater_runtime::Cue;
use defeater_tester::{AgentPlan, Plan, Unreached};
use serde::Serialize;

use super::json::object;
use super::page::{FAINT, Page, WARNING};
use super::{theory, words};
use crate::Error;

const MOST_SHOWN: usize = 8;

/// A sentence for each transition that no run fires, and whether it is sure that none can.
pub fn unreached(program: &Program, plan: &Plan) -> Vec<(bool, String)> {
    let mut unreached: Vec<_> = plan
        .agents
        .iter()
        .flat_map(|agent| {
            agent.unreached.iter().map(move |&(default, why)| (&program.schema().outlines[agent.outline], default, why))
        })
        .collect();
    unreached.sort_by_key(|(.., why)| (why.is_certain(), *why == Unreached::StateNeverEntered));
    let sentence = |(outline, default, why): (&Outline, DefaultId, Unreached)| {
        let verb = if why.is_certain() { "can never fire" } else { "was not reached" };
        let (name, position) = (&outline.name, program.position(AgentId(outline.members.first), default));
        let warning = format!(
            "{name}: {} {verb}: {} ({position})",
            outline[default].name,
            reason(program.system.behaviour(AgentId(outline.members.first)), default, why)
        );
        (why.is_certain(), warning)
    };
    unreached.into_iter().map(sentence).collect()
}

pub fn text(page: &mut Page, program: &Program, plan: &Plan, all: bool) -> Result<(), Error> {
    let (unreached, shown) = (unreached(program, plan), if all { usize::MAX } else { MOST_SHOWN });
    for (is_certain, warning) in unreached.iter().take(shown) {
        page.paragraph(WARNING, if *is_certain { "warning: " } else { "undecided: " }, warning)?;
    }
    if unreached.len() > shown {
        page.line(format_args!(
            "… and {} more transitions that were not reached; --all lists them",
            unreached.len() - shown
        ))?;
    }
    let notes = notes(program, plan);
    notes.iter().take(shown).try_for_each(|note| page.paragraph(FAINT, "note: ", note))?;
    if notes.len() > shown {
        page.line(format_args!("… and {} more notes; --all lists them", notes.len() - shown))?;
    }
    Ok(())
}

pub fn unreached_json(program: &Program, plan: &Plan) -> impl Serialize {
    let of_agent = |plan: &AgentPlan| {
        let outline = &program.schema().outlines[plan.outline];
        let entry = |&(default, why): &(DefaultId, Unreached)| {
            object! { agent: &outline.name, default: &outline[default].name, certain: why.is_certain(), reason: reason(program.system.behaviour(AgentId(outline.members.first)), default, why) }
        };
        plan.unreached.iter().map(entry).collect::<Vec<_>>()
    };
    plan.agents.iter().flat_map(of_agent).collect::<Vec<_>>()
}

pub fn notes(program: &Program, plan: &Plan) -> Vec<String> {
    let schema = program.schema();
    let mut notes = Vec::new();
    for plan in &plan.agents {
        let outline = &schema.outlines[plan.outline];
        let agent = &outline.name;
        let limits = [
            (plan.is_cover, "has too many paths to list, so the plan is a cover of its transitions (see --max-paths)"),
            (plan.sampled, "has values that were sampled, not all tried, so a path or a gap may have been missed"),
            (
                plan.lost,
                "has runs for which the search for a final or idle state stopped at its limit (see --max-situations)",
            ),
            (plan.cut_short, "has windows that were not run, because the plan reached its limit (see --max-steps)"),
        ];
        notes.extend(limits.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| format!("{agent} {note}.")));
        notes.extend(plan.surveyed.map(|seen| {
            format!("{agent} was searched for faults that depend on its vars only in its nearest {seen} situations.")
        }));
        notes.extend(plan.handled.iter().map(|(decision, reason)| {
            let state = &outline[outline[*decision].state].name;
            format!("{agent} in {state} can fail, which a transition handles: {reason}.")
        }));
        for (decision, cue) in &plan.gaps {
            if let Cue::Give(defeater_runtime::Stimulus { message: Some(message), .. }) = cue {
                let (state, message) = (&outline[outline[*decision].state].name, words::message(schema, message));
                notes.push(format!(
                    "{agent} in {state} can ignore {message}, which passes no guard; it then needs another message."
                ));
            }
        }
    }
    notes
}

fn reason(machine: &Machine, default: DefaultId, why: Unreached) -> String {
    let outline = &machine.outline;
    let from = theory::sources(outline, &outline[default]);
    match why {
        Unreached::FromFinal => format!("{from} is final, which ends its behaviour"),
        Unreached::StateNeverEntered => format!("no run enters {from}"),
        Unreached::GuardNeverPasses => "no values make its guard true".into(),
        Unreached::Shadowed => {
            let decision = outline.decisions.iter().find(|decision| decision.defaults.contains(&default));
            let earlier =
                decision.iter().flat_map(|decision| &decision.defaults).take_while(|&&earlier| earlier != default);
            let earlier: Vec<_> = earlier.map(|&earlier| &*outline[earlier].name).collect();
            let who = if (1..=3).contains(&earlier.len()) { earlier.join(" or ") } else { "another".into() };
            format!("whenever its guard is true, {who} fires first, by priority or by order")
        }
        Unreached::Preempted => format!("the agent always leaves {from} before its trigger comes"),
        Unreached::RuledOut if machine.truth.is_some() => {
            format!("only a lie fires it, given what the agent knows in {from} and what is true of its inputs")
        }
        Unreached::RuledOut => format!("what the agent knows whenever it is in {from} rules it out"),
        Unreached::Conversations => "two conversations at once do not fire it, and more are not tried".into(),
        Unreached::SearchLimit => "the search stopped at its limit; raise --max-situations".into(),
        Unreached::Sampled => {
            "none of the values sampled fires it, and they are too many to try; narrow their ranges".into()
        }
    }
}
