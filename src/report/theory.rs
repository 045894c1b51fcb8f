//! An agent's transitions written as a default theory, in words and in ASP.

use std::io::{self, Write};

use defeater_behaviours::Program;
use defeater_behaviours::expr::as_conjunct;
use defeater_capture::asp::{self, Terms};
use defeater_capture::{AgentId, DefaultId, DefaultInfo, Outline, Schema, Trigger};
use defeater_tester::Plan;

/// The states in which a default applies: `cool or hot`.
pub fn sources(outline: &Outline, default: &DefaultInfo) -> String {
    default.from.iter().map(|&state| &*outline[state].name).collect::<Vec<_>>().join(" or ")
}

/// A default's prerequisite, justification and consequent.
pub fn parts(schema: &Schema, outline: &Outline, default: &DefaultInfo) -> [String; 3] {
    let from = sources(outline, default);
    let trigger = super::words::trigger(schema, AgentId(outline.members.first), default.trigger);
    let state = (!from.is_empty()).then(|| if default.from.len() > 1 { format!("({from})") } else { from.clone() });
    let prerequisite: Vec<_> =
        state.into_iter().chain(trigger).chain(default.when.as_deref().map(as_conjunct)).collect();
    let to = default.to.map_or(from, |to| outline[to].name.to_string());
    let consequent: Vec<_> = std::iter::once(to).chain(default.actions.iter().cloned()).collect();
    [prerequisite.join(" and "), default.assume.clone().unwrap_or_default(), consequent.join("; ")]
}

/// `walking and knife : menacing / in_danger`
pub fn written(schema: &Schema, outline: &Outline, default: &DefaultInfo) -> String {
    let [prerequisite, justification, consequent] = parts(schema, outline, default);
    format!("{prerequisite} :{}{justification} / {consequent}", if justification.is_empty() { "" } else { " " })
}

pub fn asp(out: &mut dyn Write, program: &Program, plan: &Plan) -> io::Result<()> {
    writeln!(out, "% default(Default, Consequent, body(State, Trigger, when(Prerequisite), assume(Justification)))")?;
    writeln!(out, "% path(Agent, Path, Position, Default)")?;
    for plan in &plan.agents {
        let outline = &program.schema().outlines[plan.outline];
        let terms = Terms { schema: program.schema(), agent: AgentId(outline.members.first) };
        let guard =
            |guard: &Option<String>| guard.as_deref().map_or("true".into(), |guard| asp::string(guard).to_string());
        for (id, default) in outline.defaults.iter().enumerate() {
            let (name, trigger, when, assume) = (
                terms.default(DefaultId::from(id)),
                terms.trigger(default.trigger),
                guard(&default.when),
                guard(&default.assume),
            );
            let sources = default.from.iter().map(|&from| (terms.state(from).to_string(), default.to.unwrap_or(from)));
            let start = default.to.filter(|_| default.trigger == Trigger::Start).map(|to| ("true".into(), to));
            for (from, to) in sources.chain(start) {
                writeln!(
                    out,
                    "default({name},{},body({from},{trigger},when({when}),assume({assume}))).",
                    terms.state(to)
                )?;
            }
            writeln!(out, "priority({name},{}).", asp::number(default.priority))?;
        }
        for (number, path) in plan.paths.iter().enumerate() {
            for (position, &default) in path.iter().enumerate() {
                writeln!(out, "path({},{},{position},{}).", terms.agent(), number + 1, terms.default(default))?;
            }
        }
    }
    Ok(())
}
