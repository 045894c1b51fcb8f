//! A run as facts for stock clingo.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use crate::asp::{self, Terms, string};
use crate::{
    Activation, AgentId, BeliefId, BeliefKind, Ending, Event, EventKind, Meddling, Message, MessageId, Observation,
    Offer, Role, Schema, StateId, Target, Trigger,
};

/// The verdict rules as an ASP program over the facts that [`FactWriter`] prints.
pub const VERDICT_RULES: &str = include_str!("verdict.lp");

/// Streams a run's events as facts, one to a line, in memory that does not grow with the run.
pub struct FactWriter<'a, W> {
    schema: &'a Schema,
    out: W,
    /// Steps and activations are each numbered across the whole run, from 1.
    step: u64,
    activations: u64,
    active: HashMap<(AgentId, Activation), u64>,
    /// Whether the latest activation of each captured sub-behaviour completed.
    completed: BTreeMap<(AgentId, StateId), bool>,
    ending: Ending,
}

impl<'a, W: Write> FactWriter<'a, W> {
    /// Writes the facts that hold before anything happens.
    pub fn new(schema: &'a Schema, mut out: W) -> io::Result<Self> {
        for kind in &schema.kinds {
            writeln!(out, "performative({},{}).", string(&kind.name), string(&kind.performative))?;
        }
        for agent in schema.agent_ids() {
            describe(Terms { schema, agent }, &mut out)?;
        }
        Ok(Self {
            schema,
            out,
            step: 0,
            activations: 0,
            active: HashMap::new(),
            completed: BTreeMap::new(),
            ending: Ending::CutOff,
        })
    }

    /// Writes the facts of the run's next event.
    pub fn write(&mut self, event: &Event) -> io::Result<()> {
        let (schema, step, out) = (self.schema, self.step, &mut self.out);
        let terms = Terms { schema, agent: event.agent };
        let (agent, value) = (terms.agent(), |value| asp::value(schema, value));
        let name = |belief: &BeliefId| string(&schema.outline(event.agent)[*belief].name);
        match &event.kind {
            EventKind::Decided(offer) => self.begin_step("decided", event, *offer),
            EventKind::Withheld(offer) => self.begin_step("withheld", event, *offer),
            EventKind::Told(belief, told) | EventKind::Contradicted(belief, _, told) => {
                let (belief, told) = (name(belief), value(told));
                writeln!(out, "told({agent},{belief},{told},{step}).\nholds(belief({agent},{belief},{told}),{step}).")
            }
            EventKind::Set(var, new) => writeln!(out, "holds(belief({agent},{},{}),{step}).", name(var), value(new)),
            EventKind::Put(map, key, new) => {
                writeln!(
                    out,
                    "holds(entry({agent},{},{},{}),{step}).",
                    name(map),
                    Terms { schema, agent: *key }.agent(),
                    value(new)
                )
            }
            EventKind::Forgot(fact) => writeln!(out, "forgot({agent},{},{step}).", name(fact)),
            EventKind::Chose(pick) => writeln!(out, "chose({agent},{pick},{step})."),
            EventKind::Applied(default) => {
                writeln!(out, "applied({0}).\napplied({0},{step}).", terms.default(*default))
            }
            EventKind::Assumed(default) => writeln!(out, "assumed({},{step}).", terms.default(*default)),
            EventKind::Defeated(default) => writeln!(out, "defeated({},{step}).", terms.default(*default)),
            EventKind::Conflicted(fired, rival) => {
                writeln!(out, "conflict({},{},{step}).", terms.default(*fired), terms.default(*rival))
            }
            EventKind::Undecided(offer, default) => {
                writeln!(out, "undecided({},{},{step}).", terms.decision(offer.decision), terms.default(*default))
            }
            EventKind::Entered(entered) => self.enter(terms, *entered),
            EventKind::Completed(left) => {
                self.completed.insert((event.agent, left.state), true);
                writeln!(out, "at({},true,{step}).", terms.state(left.state))?;
                self.leave(event.agent, *left, "completed")
            }
            EventKind::Cancelled(left) => self.leave(event.agent, *left, "cancelled"),
            EventKind::Failed(state, reason) => {
                writeln!(out, "failed({},{},{step}).", terms.state(*state), string(reason))
            }
            EventKind::MadeToFail(state) => writeln!(out, "failed({},injected,{step}).", terms.state(*state)),
            EventKind::Recovered => writeln!(out, "recovered({agent},{step})."),
            EventKind::Finished => writeln!(out, "finished({agent},{step})."),
            EventKind::Stalled => writeln!(out, "stalled({agent},{step})."),
            EventKind::Sent(id, message) => self.message("sent", *id, message, message.to),
            EventKind::Delivered(id, message) => self.message("delivered", *id, message, event.agent),
            EventKind::Ignored(id, message) => self.message("ignored", *id, message, event.agent),
            EventKind::Meddled(done) => match &**done {
                Meddling { by, operation, target: Target::Message(id, message) } => {
                    let (from, kind) =
                        (Terms { schema, agent: message.from }.agent(), string(&schema[message.kind].name));
                    writeln!(out, "meddled({by},{operation},{},{from},{agent},{kind},{step}).", asp::number(id.0))
                }
                Meddling { operation, target: Target::Input(input, truth), .. } => {
                    writeln!(out, "falsified({operation},{agent},{},{},{step}).", name(input), value(truth))
                }
            },
            EventKind::Released(id, _) => writeln!(out, "released({},{step}).", asp::number(id.0)),
            EventKind::Underway(id, ns) => {
                writeln!(out, "latency({},{}).", asp::number(id.0), asp::number(ns / 1_000_000))
            }
            EventKind::Forwarded(id, _) => writeln!(out, "forwarded({},{agent},{step}).", asp::number(id.0)),
            EventKind::Observed(Observation::Violated(property)) => {
                writeln!(out, "violated({},{agent},{step}).", string(property))
            }
            EventKind::Observed(Observation::Witnessed(property)) => {
                writeln!(out, "witnessed({},{step}).", string(property))
            }
            EventKind::Observed(Observation::Open(property)) => writeln!(out, "open({}).", string(property)),
            EventKind::Observed(Observation::Alarm) => writeln!(out, "alarm({step})."),
            EventKind::Raised(raised) => {
                let (kind, info) = (string(schema.event_name(event.agent, raised.kind)), &schema[raised.kind]);
                writeln!(out, "raised({agent},{kind},{step}).")?;
                let mut fields = info.fields.iter().zip(&raised.fields);
                fields.try_for_each(|(field, it)| {
                    writeln!(out, "raised_field({agent},{kind},{},{},{step}).", string(&field.name), value(it))
                })
            }
            EventKind::Placed(node) => writeln!(out, "placed({agent},{}).", string(node)),
            EventKind::Gap => writeln!(out, "gap({agent},{step})."),
            EventKind::Isolated => writeln!(out, "isolated({agent})."),
            EventKind::Undelivered(id, _, why) => writeln!(out, "undelivered({},{}).", asp::number(id.0), why.name()),
            EventKind::Registered(service) => {
                writeln!(out, "registered({agent},{},{step}).", string(schema.service_name(*service)))
            }
            EventKind::Deregistered(service) => {
                writeln!(out, "deregistered({agent},{},{step}).", string(schema.service_name(*service)))
            }
            EventKind::Logged(parts) => writeln!(out, "logged({agent},{},{step}).", string(&schema.log_line(parts))),
            EventKind::Noted(text) => writeln!(out, "noted({agent},{},{step}).", string(text)),
            EventKind::Ended(ending) => {
                self.ending = *ending;
                Ok(())
            }
        }
    }

    /// Writes the facts that only the end of the run settles, and gives the writer back.
    pub fn finish(mut self) -> io::Result<W> {
        for (&(agent, state), completed) in &self.completed {
            writeln!(self.out, "captured({},{completed}).", Terms { schema: self.schema, agent }.state(state))?;
        }
        writeln!(self.out, "ended({}).", self.ending.name())?;
        Ok(self.out)
    }

    fn begin_step(&mut self, how: &str, event: &Event, offer: Offer) -> io::Result<()> {
        self.step += 1;
        let (step, decision) = (self.step, Terms { schema: self.schema, agent: event.agent }.decision(offer.decision));
        writeln!(self.out, "{how}({decision},{step}).\ntime({step},{}).", asp::number(event.time_ns / 1_000_000))?;
        let actor =
            offer.activation(self.schema.outline(event.agent)).and_then(|actor| self.active.get(&(event.agent, actor)));
        actor.map_or(Ok(()), |actor| writeln!(self.out, "actor({step},{actor})."))
    }

    fn enter(&mut self, terms: Terms, entered: Activation) -> io::Result<()> {
        self.activations += 1;
        let (number, step, state) = (self.activations, self.step, terms.state(entered.state));
        self.active.insert((terms.agent, entered), number);
        if self.completed.insert((terms.agent, entered.state), false).is_none() {
            writeln!(self.out, "capture({state}).")?;
        }
        writeln!(self.out, "holds({state},{step}).\nat({state},false,{step}).\nactivation({number},{state},{step}).")?;
        let parent = self.schema.outline(terms.agent)[entered.state].parent;
        let parent = parent.and_then(|state| self.active.get(&(terms.agent, Activation { state, ..entered })));
        parent.map_or(Ok(()), |parent| writeln!(self.out, "within({number},{parent})."))
    }

    fn leave(&mut self, agent: AgentId, left: Activation, how: &str) -> io::Result<()> {
        self.active
            .remove(&(agent, left))
            .map_or(Ok(()), |number| writeln!(self.out, "over({number},{how},{}).", self.step))
    }

    fn message(&mut self, fate: &str, id: MessageId, message: &Message, to: AgentId) -> io::Result<()> {
        let (schema, id, kind) = (self.schema, asp::number(id.0), &self.schema[message.kind]);
        let [from, to] = [message.from, to].map(|agent| Terms { schema, agent }.agent());
        writeln!(self.out, "{fate}({id},{from},{to},{},{}).", string(&kind.name), self.step)?;
        let side = if fate == "sent" { "sent" } else { "received" };
        for (field, value) in kind.fields.iter().zip(&message.fields) {
            writeln!(self.out, "{side}_field({id},{},{}).", string(&field.name), asp::value(schema, value))?;
        }
        if let ("sent", Some(conversation)) = (fate, message.conversation) {
            writeln!(self.out, "conversation({id},{}).", string(&conversation.name(schema)))?;
        }
        if let ("sent", Some(within_ns)) = (fate, message.reply_within_ns) {
            writeln!(self.out, "reply_within({id},{}).", asp::number(within_ns.get() / 1_000_000))?;
        }
        Ok(())
    }
}

fn describe(terms: Terms, out: &mut impl Write) -> io::Result<()> {
    let (agent, outline) = (terms.agent(), terms.schema.outline(terms.agent));
    writeln!(out, "agent({agent}).")?;
    if outline.is_family {
        writeln!(out, "member({agent},{}).", string(&outline.name))?;
    }
    if outline.dormant {
        writeln!(out, "dormant({agent}).")?;
    }
    for belief in outline.beliefs.iter().filter(|belief| belief.kind == BeliefKind::Fact) {
        writeln!(out, "fact({agent},{}).", string(&belief.name))?;
    }
    for (state, info) in outline.states.iter().enumerate() {
        match info.role {
            Role::Idle => writeln!(out, "idle({}).", terms.state(state.into()))?,
            Role::Final => writeln!(out, "final({}).", terms.state(state.into()))?,
            Role::Busy => {}
        }
    }
    for decision in &outline.decisions {
        if let Trigger::Message(kind) = decision.trigger {
            writeln!(out, "listens({},{}).", terms.state(decision.state), string(&terms.schema[kind].name))?;
        }
    }
    for (default, info) in outline.defaults.iter().enumerate() {
        for &fact in &info.assumed_facts {
            writeln!(out, "involves({},{}).", terms.default(default.into()), string(&outline[fact].name))?;
        }
    }
    Ok(())
}
