//! Compiles the script: what the environment tells and sends, and when.

use std::time::Duration;

use defeater_capture::{AgentId, BeliefId, KindId, Members, Message, Type, Value};
use defeater_runtime::{Command, Told};

use super::Globals;
use super::agent::CompiledAgent;
use super::constants::evaluate;
use super::operand::fill;
use crate::declare::{Formula, ScriptEntry, Written};
use crate::diagnostic::{Mistakes, Word};
use crate::expr::sort::Sort;
use crate::expr::statement;

/// The commands in order of time, and within one instant as they were written.
pub fn compile(
    entries: &[ScriptEntry],
    globals: &Globals,
    agents: &[CompiledAgent],
    mistakes: &mut Mistakes,
) -> Vec<(Duration, Command)> {
    let mut script = Vec::new();
    for entry in entries {
        let (at, receivers) =
            (globals.constants.duration(&entry.at, mistakes), globals.constants.agents_named(&entry.to, mistakes));
        let Some((position, receivers)) = receivers else { continue };
        let told: Told = entry
            .tell
            .iter()
            .filter_map(|(name, value)| telling(&agents[position], name, value, globals, mistakes))
            .collect();
        let message = entry.send.as_ref().and_then(|text| message(text, globals, mistakes));
        script.extend(
            at.into_iter()
                .flat_map(|at| commands(receivers, &told, message.as_ref()).map(move |command| (at, command))),
        );
    }
    script.sort_by_key(|(at, _)| *at);
    script
}

fn commands<'a>(
    receivers: Members,
    told: &'a Told,
    message: Option<&'a (KindId, Vec<Value>)>,
) -> impl Iterator<Item = Command> + 'a {
    receivers.iter().flat_map(move |to| {
        let send = message
            .map(|(kind, fields)| Command::Send(Message::new(*kind, AgentId::OUTSIDE, to, fields.iter().cloned())));
        (!told.is_empty()).then(|| Command::Tell(to, told.clone())).into_iter().chain(send)
    })
}

fn telling(
    agent: &CompiledAgent,
    name: &Word,
    value: &Formula,
    globals: &Globals,
    mistakes: &mut Mistakes,
) -> Option<(BeliefId, Value)> {
    let (belief, declared) = agent.beliefs.by_name.find(name, mistakes)?;
    if !declared.kind.is_told() {
        return mistakes.refuse(
            name.site,
            format!("{name} is the agent's own"),
            "the script can tell only `facts` and `inputs`",
        );
    }
    // Text is the value itself where the belief holds text, and otherwise an expression.
    let (ty, mut formula) = (declared.ty.as_ref()?, value.clone());
    if let (Written::Value(Value::Text(text)), false) = (&value.written, matches!(ty, Type::Text | Type::Names(_))) {
        formula.written = Written::Text(text.to_string());
    }
    let value = globals.constants.value(&formula, Some(&Sort::of(ty)), mistakes)?;
    Some((belief.into(), admitted(name, ty, value, mistakes)?))
}

fn message(text: &Word, globals: &Globals, mistakes: &mut Mistakes) -> Option<(KindId, Vec<Value>)> {
    let (name, given) = statement::parse_message(text, mistakes)?;
    let (kind, entry) = globals.kinds.by_name.find(&name, mistakes)?;
    let exprs = fill(&name, &entry.fields, &given, true, &globals.constants, mistakes)?;
    let field = |(expr, (field, ty)): (&crate::expr::Expr, (&String, &Option<Type>))| {
        let value = evaluate(expr, text.site, mistakes)?;
        admitted(&Word { text: field.clone(), site: text.site }, ty.as_ref()?, value, mistakes)
    };
    Some((kind.into(), exprs.iter().zip(&entry.fields.entries).map(field).collect::<Option<_>>()?))
}

fn admitted(name: &Word, ty: &Type, value: Value, mistakes: &mut Mistakes) -> Option<Value> {
    ty.admit(value)
        .map_err(|value| mistakes.add(name.site, format!("{name} cannot be {value}"), format!("it is {ty}")))
        .ok()
}
