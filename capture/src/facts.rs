//! A run as facts for stock clingo.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::asp::{self, Terms, string};
use crate::{AgentId, BeliefId, BeliefKind, Ending, Event, EventKind, Message, MessageId, Role, Schema, StateId};

/// The verdict rules as an ASP program over the facts that [`FactWriter`] prints.
pub const VERDICT_RULES: &str = include_str!("verdict.lp");

/// Streams a run's events as facts, one to a line, in memory that does not grow with the run.
pub struct FactWriter<'a, W> {
    schema: &'a Schema,
    out: W,
    /// The step that each agent is in. Steps are numbered across the whole run, from 1.
    steps: Vec<u64>,
    last_step: u64,
    /// Whether the latest run of each captured sub-behaviour completed.
    completed: BTreeMap<(AgentId, StateId), bool>,
    ending: Ending,
}

impl<'a, W: Write> FactWriter<'a, W> {
    /// Writes the facts that hold before anything happens.
    pub fn new(schema: &'a Schema, mut out: W) -> io::Result<Self> {
        for agent in schema.agent_ids() {
            let (terms, outline) = (Terms { schema, agent }, schema.outline(agent));
            writeln!(out, "agent({}).", terms.agent())?;
            for belief in outline.beliefs.iter().filter(|belief| belief.kind == BeliefKind::Fact) {
                writeln!(out, "fact({},{}).", terms.agent(), string(&belief.name))?;
            }
            for (state, info) in outline.states.iter().enumerate() {
                match info.role {
                    Role::Idle => writeln!(out, "idle({}).", terms.state(state.into()))?,
                    Role::Final => writeln!(out, "final({}).", terms.state(state.into()))?,
                    Role::Busy => {}
                }
            }
            for (default, info) in outline.defaults.iter().enumerate() {
                for &fact in &info.assumed_facts {
                    writeln!(out, "involves({},{}).", terms.default(default.into()), string(&outline[fact].name))?;
                }
            }
        }
        let steps = vec![0; schema.agents.len()];
        Ok(Self { schema, out, steps, last_step: 0, completed: BTreeMap::new(), ending: Ending::CutOff })
    }

    /// Writes the facts of the run's next event.
    pub fn write(&mut self, event: &Event) -> io::Result<()> {
        match event.kind {
            EventKind::Ended(ending) => {
                self.ending = ending;
                return Ok(());
            }
            EventKind::Decided(_) | EventKind::Withheld(_) => {
                self.last_step += 1;
                self.steps[event.agent.index()] = self.last_step;
            }
            _ => {}
        }
        let (schema, out) = (self.schema, &mut self.out);
        let (terms, step) = (Terms { schema, agent: event.agent }, self.steps[event.agent.index()]);
        let agent = terms.agent();
        let name = |belief: &BeliefId| string(&schema.outline(event.agent)[*belief].name);
        match &event.kind {
            EventKind::Decided(decision) => {
                let (decision, time_ms) = (terms.decision(*decision), asp::number(event.time_ns / 1_000_000));
                writeln!(out, "decided({decision},{step}).\ntime({step},{time_ms}).")
            }
            EventKind::Told(belief, value) | EventKind::Contradicted(belief, _, value) => {
                let (belief, value) = (name(belief), asp::value(value));
                writeln!(out, "told({agent},{belief},{value},{step}).\nholds(belief({agent},{belief},{value}),{step}).")
            }
            EventKind::Set(belief, value) => {
                writeln!(out, "holds(belief({agent},{},{}),{step}).", name(belief), asp::value(value))
            }
            EventKind::Forgot(fact) => writeln!(out, "forgot({agent},{},{step}).", name(fact)),
            EventKind::Applied(default) => {
                writeln!(out, "applied({0}).\napplied({0},{step}).", terms.default(*default))
            }
            EventKind::Assumed(default) => writeln!(out, "assumed({},{step}).", terms.default(*default)),
            EventKind::Defeated(default) => writeln!(out, "defeated({},{step}).", terms.default(*default)),
            EventKind::Conflicted(fired, rival) => {
                writeln!(out, "conflict({},{},{step}).", terms.default(*fired), terms.default(*rival))
            }
            EventKind::Undecided(decision, default) => {
                writeln!(out, "undecided({},{},{step}).", terms.decision(*decision), terms.default(*default))
            }
            EventKind::Withheld(decision) => writeln!(out, "withheld({},{step}).", terms.decision(*decision)),
            EventKind::Entered(state) => {
                if self.completed.insert((event.agent, *state), false).is_none() {
                    writeln!(out, "capture({}).", terms.state(*state))?;
                }
                writeln!(out, "holds({0},{step}).\nat({0},false,{step}).", terms.state(*state))
            }
            EventKind::Completed(state) => {
                self.completed.insert((event.agent, *state), true);
                writeln!(out, "at({},true,{step}).", terms.state(*state))
            }
            EventKind::Failed(state, reason) => {
                writeln!(out, "failed({},{},{step}).", terms.state(*state), string(reason))
            }
            EventKind::MadeToFail(state) => writeln!(out, "failed({},injected,{step}).", terms.state(*state)),
            EventKind::Stalled => writeln!(out, "stalled({agent},{step})."),
            EventKind::Sent(id, message) => self.message("sent", *id, message, step),
            EventKind::Delivered(id, message) => self.message("delivered", *id, message, step),
            EventKind::Ignored(id, message) => self.message("ignored", *id, message, step),
            EventKind::Undelivered(id, _, why) => writeln!(out, "undelivered({},{}).", asp::number(id.0), why.name()),
            EventKind::Noted(text) => writeln!(out, "noted({agent},{},{step}).", string(text)),
            EventKind::Ended(_) => Ok(()),
        }
    }

    fn message(&mut self, fate: &str, id: MessageId, message: &Message, step: u64) -> io::Result<()> {
        let (id, kind) = (asp::number(id.0), &self.schema[message.kind]);
        let [from, to] = [message.from, message.to].map(|agent| string(self.schema.agent_name(agent)));
        writeln!(self.out, "{fate}({id},{from},{to},{},{step}).", string(&kind.name))?;
        let side = if fate == "sent" { "sent" } else { "received" };
        for (field, value) in kind.fields.iter().zip(&message.fields) {
            writeln!(self.out, "{side}_field({id},{},{}).", string(&field.name), asp::value(value))?;
        }
        Ok(())
    }

    /// Writes the facts that only the end of the run settles, and gives the writer back.
    pub fn finish(mut self) -> io::Result<W> {
        for (&(agent, state), completed) in &self.completed {
            writeln!(self.out, "captured({},{completed}).", Terms { schema: self.schema, agent }.state(state))?;
        }
        writeln!(self.out, "ended({}).", self.ending.name())?;
        Ok(self.out)
    }
}
