//! The report of `plan`.

use std::io::Write;

use defeater_behaviours::Program;
use defeater_capture::{DefaultId, Outline};
use defeater_tester::{AgentPlan, Plan, windows};

use super::json::{List, object};
use super::page::{BOLD, FAINT, Page};
use super::words::count;
use super::{theory, warnings};
use crate::Error;

const MOST_DEFAULTS: usize = 40;
const MOST_PATHS: usize = 20;

pub fn text(page: &mut Page, program: &Program, plan: &Plan, all: bool) -> Result<(), Error> {
    page.title(&program.schema().name, &program.about)?;
    for agent in &plan.agents {
        page.line("")?;
        agent_text(page, program, agent, all)?;
    }
    warnings::text(page, program, plan, all)
}

fn agent_text(page: &mut Page, program: &Program, plan: &AgentPlan, all: bool) -> Result<(), Error> {
    let (schema, outline) = (program.schema(), &program.schema().outlines[plan.outline]);
    let [most_defaults, most_paths] = if all { [usize::MAX; 2] } else { [MOST_DEFAULTS, MOST_PATHS] };
    let more = |page: &mut Page, total: usize, shown: usize| match total.saturating_sub(shown) {
        0 => Ok(()),
        hidden => page.line(format_args!("    … and {hidden} more; --all lists them")),
    };
    let singles: usize = plan.paths.iter().map(Vec::len).sum();
    let total: usize = plan.paths.iter().map(|path| windows(path.len()).count()).sum();
    page.styled(BOLD, &outline.name)?;
    let (defaults, paths) = (count(outline.defaults.len(), "default"), count(plan.paths.len(), "path"));
    page.line(format_args!(": {defaults}, {paths}, {} ({singles} single)", count(total, "window")))?;

    page.styled(FAINT, "  defaults, as prerequisite : justification / consequent")?.line("")?;
    let width = outline
        .defaults
        .iter()
        .take(most_defaults)
        .map(|default| default.name.chars().count())
        .max()
        .unwrap_or(0)
        .min(30);
    for default in outline.defaults.iter().take(most_defaults) {
        page.text(format_args!("    {:width$}  {}", default.name.as_str(), theory::written(schema, outline, default)))?;
        page.styled(
            FAINT,
            if default.priority == 0 { String::new() } else { format!("  (priority {})", default.priority) },
        )?
        .line("")?;
    }
    more(page, outline.defaults.len(), most_defaults)?;

    page.styled(FAINT, if plan.is_cover { "  paths that cover the transitions" } else { "  nominal paths" })?
        .line("")?;
    for (number, path) in plan.paths.iter().enumerate().take(most_paths) {
        page.paragraph(FAINT, &format!("  {:>3}  ", number + 1), names(outline, path).join(" → "))?;
    }
    more(page, plan.paths.len(), most_paths)?;
    for &(default, steps) in plan.longer.iter().take(most_paths) {
        page.line(format_args!(
            "  {} is on no path, and gets a run of {}",
            outline[default].name,
            count(steps, "step")
        ))?;
    }
    Ok(more(page, plan.longer.len(), most_paths)?)
}

pub fn json(out: &mut dyn Write, program: &Program, plan: &Plan) -> Result<(), Error> {
    let schema = program.schema();
    let paths =
        || plan.agents.iter().flat_map(|plan| plan.paths.iter().map(|path| (&schema.outlines[plan.outline], path)));
    let defaults =
        || schema.outlines.iter().flat_map(|outline| outline.defaults.iter().map(move |default| (outline, default)));
    let longer = || {
        plan.agents.iter().flat_map(|plan| {
            plan.longer.iter().map(|&(default, steps)| (&schema.outlines[plan.outline], default, steps))
        })
    };
    let document = object! {
        name: &schema.name,
        defaults: List(|| defaults().map(|(agent, default)| {
            let [prerequisite, justification, consequent] = theory::parts(schema, agent, default);
            object! {
                agent: &agent.name,
                name: &default.name,
                prerequisite: prerequisite,
                justification: justification,
                consequent: consequent,
                priority: default.priority,
            }
        })),
        paths: List(|| paths().map(|(agent, path)| object! { agent: &agent.name, defaults: names(agent, path) })),
        windows: List(|| paths().enumerate().flat_map(|(at, (_, path))| windows(path.len()).map(move |window| object! { path: at, first: window.first, last: window.last }))),
        cover: plan.agents.iter().filter(|plan| plan.is_cover).map(|plan| &schema.outlines[plan.outline].name).collect::<Vec<_>>(),
        longer: List(|| longer().map(|(agent, default, steps)| object! { agent: &agent.name, default: &agent[default].name, steps: steps })),
        unreached: warnings::unreached_json(program, plan),
        complete: !plan.stopped_at_a_limit(),
        notes: warnings::notes(program, plan),
    };
    Ok(serde_json::to_writer(out, &document)?)
}

fn names<'a>(outline: &'a Outline, path: &[DefaultId]) -> Vec<&'a str> {
    path.iter().map(|&default| outline[default].name.as_str()).collect()
}
