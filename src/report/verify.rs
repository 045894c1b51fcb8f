//! The report of `verify`.

use std::io::Write;
use std::sync::Arc;

use defeater_behaviours::{Pattern, Position, Program};
use defeater_capture::{AgentId, DefaultId, Schema, Type, Verdict};
use defeater_search::{Answer, Example, Flaw, Judgement, Scope, Vacuity};
use indexmap::IndexSet;

use super::incident::Incident;
use super::json::object;
use super::page::{BOLD, FAINT, Page, WARNING, style_of};
use super::words::{self, count};
use super::{SearchAdvice, limits};
use crate::{Error, VerifyReport};

/// Unless all is asked for, a list stops after this many.
const MOST_NAMED: usize = 8;
pub const ENDLESS_WAIT: &str = "what it waits for never comes";

/// It does not change when the scenario is reordered.
pub fn flaw_name(schema: &Schema, flaw: Flaw) -> String {
    let outline = |role: usize| &schema.outlines[role];
    match flaw {
        Flaw::Deadlock(role, state) => format!("deadlock: {} in {}", outline(role).name, outline(role)[state].name),
        Flaw::Livelock => "livelock".into(),
        Flaw::Cascade(role) => format!("endless cascade: {}", outline(role).name),
        Flaw::Conflict(role, one, other) => {
            let mut names = [one, other].map(|default| &outline(role)[default].name);
            names.sort();
            format!("conflict: {}, {} and {}", outline(role).name, names[0], names[1])
        }
        Flaw::Failure(role, state, default) => {
            format!(
                "failure: {} in {}",
                outline(role).name,
                default.map_or(&outline(role)[state].name, |it| &outline(role)[it].name)
            )
        }
    }
}

/// The last line of a flaw's run, and the default to look at.
pub fn explained(program: &Program, flaw: Flaw) -> (&'static str, Option<Position>) {
    let position =
        |role: usize, default| program.position(AgentId(program.schema().outlines[role].members.first), default);
    match flaw {
        Flaw::Deadlock(role, state) => {
            let defaults = &program.schema().outlines[role].defaults;
            let way = defaults
                .iter()
                .position(|it| it.from.contains(&state))
                .or(defaults.iter().position(|it| it.to == Some(state)));
            (
                "nothing more can happen, and it may not rest there",
                way.map(|default| position(role, DefaultId::from(default))),
            )
        }
        Flaw::Livelock => ("no time passes in this loop, so no later timer ever fires", None),
        Flaw::Cascade(_) => ("the rules go on setting each other off", None),
        Flaw::Conflict(role, default, _) => {
            ("they have one priority, and other effects", Some(position(role, default)))
        }
        Flaw::Failure(role, _, default) => ("nothing handles that", default.map(|default| position(role, default))),
    }
}

pub fn word(answer: Answer) -> &'static str {
    match answer {
        Answer::Holds => "holds",
        Answer::Violated => "violated",
        Answer::Undecided => "undecided",
    }
}

/// Each search that gave an answer.
pub fn scopes(report: &VerifyReport) -> Vec<&Scope> {
    let all = report
        .verification
        .judgements
        .iter()
        .map(|it| &it.scope)
        .chain(report.verification.inspection.iter().map(|it| &it.scope));
    all.map(|scope| (Arc::as_ptr(scope), &**scope)).collect::<indexmap::IndexMap<_, _>>().into_values().collect()
}

pub fn assumptions(report: &VerifyReport) -> Vec<String> {
    let (program, tallies) =
        (&report.program, scopes(report).iter().flat_map(|it| &it.tallies).copied().collect::<IndexSet<_>>());
    let mut all = limits::assumptions(program, &Vec::from_iter(tallies));
    let is_lossy = program.system.network.links.iter().any(|link| link.loss_per_billion > 0);
    all.push(format!("an endless run is fair{}", if is_lossy { ", and loses only so many messages" } else { "" }));
    all
}

fn listed(names: Vec<String>, all: bool) -> String {
    let more = names.len().saturating_sub(if all { usize::MAX } else { MOST_NAMED });
    names[..names.len() - more].join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// What one search left out: the agents, the events, the rules, the vars, the tables, and which member is which.
fn cuts(program: &Program, Scope { slice, forgotten, families, .. }: &Scope) -> [(&'static str, Vec<String>); 6] {
    let (schema, system) = (program.schema(), &program.system);
    let events: IndexSet<_> =
        slice.events.ones().map(|event| schema[system.environment[event].1].name.to_string()).collect();
    let beliefs = |tables: bool| {
        let wanted =
            forgotten.iter().filter(|&&(role, var)| matches!(schema.outlines[role][var].ty, Type::Table(_)) == tables);
        wanted.map(|&(role, var)| limits::belief_name(schema, role, var)).collect()
    };
    [
        ("agents", slice.agents.iter().map(|&role| schema.outlines[role].name.to_string()).collect()),
        ("events", events.into_iter().collect()),
        ("rules", slice.rules.iter().map(|&(role, rule)| schema.outlines[role][rule].name.to_string()).collect()),
        ("vars", beliefs(false)),
        ("tables", beliefs(true)),
        ("symmetry", families.iter().map(|family| schema.outline(AgentId(family.first)).name.to_string()).collect()),
    ]
}

pub fn reasons(report: &VerifyReport, scope: &Scope) -> Vec<String> {
    limits::reasons(report.program.schema(), scope.effort, scope.stop.as_ref(), &scope.inexact)
}

pub fn warnings(report: &VerifyReport) -> Vec<String> {
    let (program, mut warnings) = (&report.program, Vec::new());
    for judgement in &report.verification.judgements {
        let why = judgement.vacuity.map(|vacuity| match (vacuity, &program.properties[judgement.property].pattern) {
            (Vacuity::NeverOpens, _) => "no run is ever inside its scope",
            (Vacuity::NeverCloses, _) => "its scope never ends",
            (Vacuity::NeverTriggered, Pattern::LeadsTo(_)) => "its cause never occurs",
            (Vacuity::NeverTriggered, _) => "what must come later never occurs",
        });
        warnings.extend(why.map(|why| format!("{} holds only because {why}", report.name(judgement))));
    }
    let Some(unused) = report.verification.inspection.as_ref().map(|it| &it.unused) else { return warnings };
    let (schema, outline) = (program.schema(), |role: usize| &program.schema().outlines[role]);
    let messages = unused.messages.iter().map(|&(role, kind)| {
        format!("{} never makes use of the {} that it is sent", outline(role).name, schema[kind].name)
    });
    let states = unused
        .states
        .iter()
        .map(|&(role, state)| format!("{} never enters {}", outline(role).name, outline(role)[state].name));
    let defaults = unused.defaults.iter().map(|&(role, default)| {
        format!(
            "{} never fires {} ({})",
            outline(role).name,
            outline(role)[default].name,
            program.position(AgentId(outline(role).members.first), default)
        )
    });
    warnings.into_iter().chain(messages).chain(states).chain(defaults).collect()
}

pub fn text(page: &mut Page, report: &VerifyReport, advice: &SearchAdvice) -> Result<(), Error> {
    let (program, verification) = (&report.program, &report.verification);
    page.title(&program.schema().name, &program.about)?;
    page.paragraph(FAINT, "assuming  ", assumptions(report).join("; "))?;
    for scope in scopes(report) {
        page.line("")?;
        let judgements = verification.judgements.iter().filter(|it| std::ptr::eq(&*it.scope, scope));
        judgements.clone().try_for_each(|judgement| answer(page, report, judgement))?;
        let inspection = verification.inspection.as_ref().filter(|it| std::ptr::eq(&*it.scope, scope));
        match inspection.map(|it| it.flaws.len()) {
            Some(0) if scope.is_complete() => {
                page.line("No deadlock, livelock, conflict, failure or endless cascade.")?
            }
            Some(0) => {
                page.text("deadlock, livelock, conflicts and failures: ")?.styled(WARNING, "undecided")?.line("")?
            }
            Some(flaws) => {
                page.text("checks: ")?.styled(style_of(Verdict::Disrupted), count(flaws, "flaw"))?.line("")?
            }
            None => {}
        }
        page.paragraph(FAINT, "  searched  ", count(scope.effort.states, "state"))?;
        for (what, names) in cuts(program, scope).into_iter().filter(|(_, names)| !names.is_empty()) {
            match what {
                "symmetry" => {
                    page.paragraph(FAINT, "  merged    ", format_args!("the members of {}", names.join(", and of ")))?
                }
                _ => page.paragraph(
                    FAINT,
                    "  cut       ",
                    format_args!("{}: {}", count(names.len(), &what[..what.len() - 1]), listed(names, advice.all)),
                )?,
            }
        }
        if inspection.is_some() || judgements.clone().any(|it| it.answer == Answer::Undecided) {
            reasons(report, scope).iter().try_for_each(|reason| page.paragraph(WARNING, "  incomplete: ", reason))?;
        }
    }
    examples(page, report, advice)?;
    let warnings = warnings(report);
    let shown = if advice.all { warnings.len() } else { warnings.len().min(2 * MOST_NAMED) };
    page.line("")?;
    warnings[..shown].iter().try_for_each(|warning| page.paragraph(WARNING, "warning: ", warning))?;
    if shown < warnings.len() {
        page.line(format_args!("… and {} more warnings; --all lists them", warnings.len() - shown))?;
    }
    let summary = match (report.findings().len(), report.new_findings()) {
        (0, _) if report.is_complete() => "Verified.".into(),
        (0, _) => "Undecided.".into(),
        (all, new) => words::how_many_new(all, new, "finding"),
    };
    Ok(page.styled(BOLD, summary)?.afterword(if report.new_findings() > 0 { advice.conclusion() } else { "" })?)
}

fn answer(page: &mut Page, report: &VerifyReport, judgement: &Judgement) -> std::io::Result<()> {
    let style = match judgement.answer {
        Answer::Undecided => WARNING,
        _ => style_of(if report.is_surprise(judgement) { Verdict::Disrupted } else { Verdict::Stable }),
    };
    page.text(format_args!("{}: ", report.name(judgement)))?
        .styled(style, word(judgement.answer))?
        .line(remark(report, judgement))
}

pub fn remark(report: &VerifyReport, judgement: &Judgement) -> &'static str {
    match (report.program.properties[judgement.property].is_expected_to_hold, judgement.answer, &judgement.example) {
        (false, Answer::Violated, _) => ", as expected",
        (false, Answer::Holds, _) => ", but was expected to be violated",
        (true, Answer::Violated, None) => ": no run comes to it",
        _ => "",
    }
}

fn examples(page: &mut Page, report: &VerifyReport, advice: &SearchAdvice) -> Result<(), Error> {
    let (program, verification) = (&report.program, &report.verification);
    let of_properties = verification.judgements.iter().filter(|it| it.example.is_some()).map(|judgement| {
        let (name, is_loop) =
            (report.name(judgement), judgement.example.as_ref().is_some_and(|it| it.loops_from.is_some()));
        let heading = format!("{name} is {}", if judgement.answer == Answer::Holds { "witnessed" } else { "violated" });
        let last = is_loop.then_some(ENDLESS_WAIT);
        (report.is_surprise(judgement), heading, last, Some(program.property_position(name)))
    });
    let of_flaws = verification.inspection.iter().flat_map(|it| &it.flaws).map(|&(flaw, _)| {
        let (last, position) = explained(program, flaw);
        (true, flaw_name(program.schema(), flaw), Some(last), position)
    });
    for (at, ((is_finding, heading, last, position), (name, example))) in
        of_properties.chain(of_flaws).zip(report.examples()).enumerate()
    {
        let is_accepted = report.is_accepted(&name);
        if !advice.all && (!is_finding || is_accepted) {
            continue;
        }
        page.line("")?;
        page.styled(if is_finding { style_of(Verdict::Disrupted) } else { BOLD }, heading)?.line(if is_accepted {
            " (accepted)"
        } else {
            ""
        })?;
        Incident::of_example(program, example, last).print(page, advice.all)?;
        position.map_or(Ok(()), |position| page.styled(FAINT, "  source   ")?.line(position))?;
        advice.replays.get(at).map_or(Ok(()), |replay| page.styled(FAINT, "  replay   ")?.line(replay))?;
    }
    Ok(())
}

pub fn json(out: &mut dyn Write, report: &VerifyReport, advice: &SearchAdvice) -> Result<(), Error> {
    let (program, verification) = (&report.program, &report.verification);
    let run = |example: &Example| {
        let replay =
            report.examples().position(|(_, it)| std::ptr::eq(it, example)).and_then(|at| advice.replays.get(at));
        let (outcome, timeline) = (&example.run.outcome, Incident::of_example(program, example, None).entries);
        object! { steps: outcome.tally.steps, loops_from: example.loops_from, seconds: outcome.time.as_secs_f64(), timeline: timeline, replay: replay }
    };
    let property = |judgement: &Judgement| {
        let property = &program.properties[judgement.property];
        object! {
            name: &property.name,
            result: word(judgement.answer),
            states: judgement.scope.effort.states,
            expected: word(if property.is_expected_to_hold { Answer::Holds } else { Answer::Violated }),
            accepted: report.is_accepted(&property.name),
            vacuous: judgement.vacuity.is_some(),
            run: judgement.example.as_ref().map(run),
            cut: cuts(program, &judgement.scope).into_iter().map(|(what, names)| (what.into(), names.into())).collect::<serde_json::Map<_, _>>(),
            incomplete: if judgement.answer == Answer::Undecided { reasons(report, &judgement.scope) } else { Vec::new() },
        }
    };
    let checks = verification.inspection.as_ref().map(|inspection| {
        let flaw = |(name, (_, example)): (String, &(Flaw, Example))| {
            object! { kind: name.split(':').next().map(String::from), accepted: report.is_accepted(&name), name: name, run: run(example) }
        };
        let flaws: Vec<_> = report.flaws().into_iter().zip(&inspection.flaws).map(flaw).collect();
        object! { flaws: flaws, states: inspection.scope.effort.states, incomplete: reasons(report, &inspection.scope) }
    });
    let document = object! {
        name: &program.schema().name,
        properties: verification.judgements.iter().map(property).collect::<Vec<_>>(),
        checks: checks,
        warnings: warnings(report),
        assumptions: assumptions(report),
        complete: report.is_complete(),
    };
    Ok(serde_json::to_writer(out, &document)?)
}
