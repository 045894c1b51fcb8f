//! A run's events, gathered into steps and put into words.

use std::io;
use std::time::Duration;

use anstyle::Style;
use defeater_behaviours::{Program, statement};
use defeater_capture::{
    AgentId, BeliefId, DecisionId, DecisionInfo, DefaultId, Event, EventKind, Label, Meddler, Meddling, Message,
    Observation, Operation, Outline, Schema, StateId, Target, Trigger, Type, Value,
};

use super::page::{BOLD, FAINT, Page, WARNING, style_of};
use super::words;

/// One decision of one agent, and all that came of it; or else what happened between decisions.
pub struct Step {
    pub agent: AgentId,
    pub time: Duration,
    pub decision: Option<DecisionId>,
    pub events: Vec<Event>,
}

/// The step that is being read.
#[derive(Default)]
pub struct Gatherer(Option<Step>);

impl Gatherer {
    /// Takes the next event, and gives the step that it shows to be over.
    pub fn push(&mut self, event: Event) -> Option<Step> {
        let decision = if let EventKind::Decided(offer) | EventKind::Withheld(offer) = event.kind {
            Some(offer.decision)
        } else {
            None
        };
        match &mut self.0 {
            Some(step)
                if decision.is_none() && (step.time, step.events[0].container) == (event.time(), event.container) =>
            {
                step.events.push(event);
                None
            }
            current => current.replace(Step { agent: event.agent, time: event.time(), decision, events: vec![event] }),
        }
    }

    pub fn finish(self) -> Option<Step> {
        self.0
    }
}

pub fn gather(events: impl IntoIterator<Item = Event>) -> Vec<Step> {
    let mut gatherer = Gatherer::default();
    let mut steps: Vec<_> = events
        .into_iter()
        .filter(|event| !matches!(event.kind, EventKind::Ended(_) | EventKind::Isolated))
        .filter_map(|event| gatherer.push(event))
        .collect();
    steps.extend(gatherer.finish());
    steps
}

impl Step {
    /// What happened to its own agent. The ids in another's events would mean something else.
    pub fn kinds(&self) -> impl DoubleEndedIterator<Item = &EventKind> {
        self.events.iter().filter(|event| event.agent == self.agent).map(|event| &event.kind)
    }

    pub fn decision<'a>(&self, schema: &'a Schema) -> Option<&'a DecisionInfo> {
        self.decision.map(|decision| &schema.outline(self.agent)[decision])
    }

    /// The state that decides, unless the agent as a whole does.
    pub fn state<'a>(&self, schema: &'a Schema) -> Option<&'a str> {
        let decision = self.decision.filter(|decision| decision.index() >= DecisionId::COMMON)?;
        let outline = schema.outline(self.agent);
        Some(&outline[outline[decision].state].name)
    }

    pub fn told(&self) -> impl Iterator<Item = (BeliefId, &Value)> {
        self.kinds().filter_map(|kind| match kind {
            EventKind::Told(belief, value) | EventKind::Contradicted(belief, _, value) => Some((*belief, value)),
            _ => None,
        })
    }

    pub fn message(&self) -> Option<&Message> {
        let taken = self.events.get(1).filter(|event| self.decision.is_some() && event.agent == self.agent)?;
        if let EventKind::Delivered(_, message) | EventKind::Ignored(_, message) = &taken.kind {
            Some(message)
        } else {
            None
        }
    }

    pub fn applied(&self) -> Option<DefaultId> {
        self.kinds().find_map(|kind| if let EventKind::Applied(default) = kind { Some(*default) } else { None })
    }

    pub fn entered_states(&self) -> impl Iterator<Item = StateId> {
        self.kinds().filter_map(|kind| if let EventKind::Entered(at) = kind { Some(at.state) } else { None })
    }

    /// The innermost states that it entered.
    pub fn entered<'a>(&self, schema: &'a Schema) -> Vec<&'a str> {
        let entered: Vec<StateId> = self.entered_states().collect();
        let info = |state: &StateId| &schema.outline(self.agent)[*state];
        let is_innermost =
            |(at, state): &(usize, &StateId)| entered.get(at + 1).is_none_or(|next| info(next).parent != Some(**state));
        entered.iter().enumerate().filter(is_innermost).map(|(_, state)| info(state).name.as_str()).collect()
    }

    /// What the agent was given: `told knife`, `got ping(n = 1) from client`, `after 1s`.
    /// Empty if it was given nothing and needed nothing.
    pub fn stimulus(&self, schema: &Schema) -> String {
        let Some(decision) = self.decision(schema) else { return String::new() };
        let outline = schema.outline(self.agent);
        let trigger = match (decision.trigger, self.message()) {
            (_, Some(message)) if [AgentId::OUTSIDE, self.agent].contains(&message.from) => {
                Some(format!("got {}", words::message(schema, message)))
            }
            (_, Some(message)) => {
                Some(format!("got {} from {}", words::message(schema, message), schema.agent_name(message.from)))
            }
            (Trigger::Message(kind), None) => Some(format!("no {} came", schema[kind].name)),
            (Trigger::Timer(after), None) => Some(format!("after {after:?}")),
            (Trigger::Expiry(after), None) => Some(format!("after {}", words::time(after))),
            (Trigger::Failure, None) => Some("upon the failure".into()),
            _ => None,
        };
        let told: Vec<_> = self.told().map(|(belief, value)| statement(schema, &outline[belief].name, value)).collect();
        let was_wanted = self.kinds().any(|kind| matches!(kind, EventKind::Undecided(..) | EventKind::Assumed(_)));
        let told = if told.is_empty() {
            was_wanted.then(|| "told nothing".into())
        } else {
            Some(format!("told {}", told.join(" and ")))
        };
        trigger.into_iter().chain(told).collect::<Vec<_>>().join(", ")
    }

    /// What else happened, a phrase for each thing.
    pub fn consequences(&self, schema: &Schema) -> Vec<String> {
        let phrase = |event: &Event| {
            let is_own = self.decision.is_some() && event.agent == self.agent;
            let phrase = phrase(schema, event).filter(|_| !(is_own && matches!(event.kind, EventKind::Delivered(..))));
            let subject = || if is_own { String::new() } else { format!("{} ", schema.agent_name(event.agent)) };
            impersonal(schema, event).or_else(|| phrase.map(|phrase| subject() + &phrase))
        };
        self.events.iter().filter_map(phrase).collect()
    }

    /// A decision in one line: `plc in filling, got reading from sensor: `, `stop_pump` and ` → draining`.
    pub fn headline(&self, schema: &Schema) -> [String; 3] {
        let (stimulus, entered) = (self.stimulus(schema), self.entered(schema).join(", "));
        let state = self.state(schema).map(|state| format!(" in {state}")).unwrap_or_default();
        let done = match (self.applied(), self.decision) {
            (Some(default), _) => &schema.outline(self.agent)[default].name,
            (None, Some(DecisionId::NEWS)) => "takes it in",
            (None, Some(DecisionId::STOP)) if self.kinds().any(|kind| matches!(kind, EventKind::MadeToFail(_))) => {
                "crashes"
            }
            (None, Some(DecisionId::STOP)) => "is stopped",
            (None, Some(DecisionId::STALE)) => "that conversation is over",
            _ if matches!(self.decision(schema).map(|it| it.trigger), Some(Trigger::Expiry(_))) => {
                "forgets a part of a complex event"
            }
            _ => "nothing fires",
        };
        let given = format!(
            "{}{state}{}{stimulus}: ",
            schema.agent_name(self.agent),
            if stimulus.is_empty() { "" } else { ", " }
        );
        [given, done.into(), if entered.is_empty() { entered } else { format!(" → {entered}") }]
    }

    /// A decision without the state that makes it: `plc, got reading from sensor: stop_pump → draining`.
    pub fn in_brief(&self, schema: &Schema, entered: &str) -> String {
        let stimulus = self.stimulus(schema);
        let fired = self.applied().map_or("nothing fires", |default| &schema.outline(self.agent)[default].name);
        let [comma, arrow] =
            [(&*stimulus, ", "), (entered, " → ")].map(|(part, sign)| if part.is_empty() { "" } else { sign });
        format!("{}{comma}{stimulus}: {fired}{arrow}{entered}", schema.agent_name(self.agent))
    }

    /// Prints the step as `replay` and `run --follow` show it.
    pub fn print(
        &self,
        page: &mut Page,
        schema: &Schema,
        number: usize,
        label: Option<Label>,
        disruption: Option<&str>,
    ) -> io::Result<()> {
        let (time, consequences) = (words::time(self.time), self.consequences(schema));
        if self.decision.is_none() {
            return consequences
                .iter()
                .try_for_each(|phrase| page.styled(FAINT, format_args!("{time:>14} "))?.line(phrase));
        }
        let ([given, done, entered], style) = (self.headline(schema), self.applied().map_or(Style::new(), |_| BOLD));
        page.styled(FAINT, format_args!("{number:>4} {time:>9} "))?.text(given)?.styled(style, done)?.text(entered)?;
        if let Some(label) = label {
            page.text("  ")?.styled(style_of(label.verdict()), format_args!("[{}]", words::label(label.cause)))?;
        }
        page.line("")?;
        if let Some(disruption) = disruption {
            page.text(format_args!("{:17}", ""))?.styled(WARNING, "disrupted: ")?.line(disruption)?;
        }
        consequences.iter().try_for_each(|phrase| page.line(format_args!("{:17}{phrase}", "")))
    }
}

/// The start that an agent's tables begin in, if this is the step that picks one.
pub fn start_chosen<'a>(program: &'a Program, step: &Step) -> Option<&'a str> {
    let pick =
        step.kinds().find_map(|kind| if let EventKind::Chose(pick) = kind { Some(*pick as usize) } else { None });
    Some(
        &program
            .system
            .behaviour(step.agent)
            .starts
            .get(pick.filter(|_| step.decision == Some(DecisionId::START))?)?
            .name,
    )
}

/// Any event, in words.
pub fn sentence(schema: &Schema, event: &Event) -> String {
    let outline = || schema.outline(event.agent);
    let plain = || match &event.kind {
        EventKind::Decided(offer) => format!("decides in {}", outline()[outline()[offer.decision].state].name),
        EventKind::Applied(default) => format!("fires {}", outline()[*default].name),
        EventKind::Told(belief, value) => format!("is told {}", statement(schema, &outline()[*belief].name, value)),
        _ => "goes on".into(),
    };
    impersonal(schema, event).unwrap_or_else(|| {
        format!("{} {}", schema.agent_name(event.agent), phrase(schema, event).unwrap_or_else(plain))
    })
}

fn addressed(schema: &Schema, message: &Message) -> String {
    let conversation =
        message.conversation.map(|conversation| format!(" in conversation {}", conversation.name(schema)));
    format!(
        "{} to {}{}",
        words::message(schema, message),
        schema.agent_name(message.to),
        conversation.unwrap_or_default()
    )
}

/// What happened, if its agent is not the subject of that.
fn impersonal(schema: &Schema, event: &Event) -> Option<String> {
    Some(match &event.kind {
        EventKind::Undelivered(_, lost, why) => format!("{} is undelivered ({})", addressed(schema, lost), why.name()),
        EventKind::Meddled(done) => meddling(schema, event.agent, done),
        EventKind::Released(_, held) => format!("{}, which was held back, arrives", addressed(schema, held)),
        EventKind::Underway(_, latency_ns) => format!("that takes {}", words::time(Duration::from_nanos(*latency_ns))),
        EventKind::Observed(Observation::Violated(property)) => format!("{property} is violated"),
        EventKind::Observed(Observation::Witnessed(property)) => format!("{property} is witnessed"),
        EventKind::Observed(Observation::Open(property)) => format!("{property} is still open"),
        EventKind::Observed(Observation::Alarm) => "the alarm goes off".into(),
        EventKind::Placed(node) => format!("{} runs on {node}", schema.agent_name(event.agent)),
        EventKind::Gap => format!("a gap: whatever {} did next was lost with its node", schema.agent_name(event.agent)),
        _ => return None,
    })
}

fn meddling(schema: &Schema, agent: AgentId, Meddling { by, operation, target }: &Meddling) -> String {
    let who = match by {
        Meddler::Network => "the network",
        Meddler::Intruder => "the intruder",
        Meddler::Tester => "the test agent",
    };
    let (message, to) = match target {
        Target::Message(_, message) => (message, schema.agent_name(agent)),
        Target::Input(input, truth) => {
            let (agent, input) = (schema.agent_name(agent), &schema.outline(agent)[*input].name);
            return format!("{who} {operation}s {agent}.{input}, which is really {}", truth.named(schema));
        }
    };
    let (said, from) = (words::message(schema, message), schema.agent_name(message.from));
    match operation {
        Operation::Tamper => format!("{who} changes {from}'s {} to {to} into {said}", schema[message.kind].name),
        Operation::Forge => format!("{who} forges {said} from {from} to {to}"),
        _ => format!("{who} {operation}s {from}'s {said} to {to}"),
    }
}

/// What happened, without its subject, unless the line of its step says so.
fn phrase(schema: &Schema, event: &Event) -> Option<String> {
    let outline = || schema.outline(event.agent);
    let (belief, default, state) = (
        |id: &BeliefId| &outline()[*id].name,
        |id: &DefaultId| &outline()[*id].name,
        |id: &StateId| &outline()[*id].name,
    );
    let addressed = |message| addressed(schema, message);
    Some(match &event.kind {
        EventKind::Contradicted(fact, old, _) => {
            format!("contradicts `{}`, which it knew", statement(schema, belief(fact), old))
        }
        EventKind::Defeated(id) => format!("defeats `{}`, which {} assumed", assumption(outline(), *id), default(id)),
        EventKind::Conflicted(_, rival) => format!("conflicts with {}, which applied too", default(rival)),
        EventKind::Assumed(id) => format!("assumes `{}`", assumption(outline(), *id)),
        EventKind::Chose(_) => "chose freely".into(),
        EventKind::Set(var, value) => format!("sets {} = {}", belief(var), value.named(schema)),
        EventKind::Put(set, member, Value::Bool(joins)) if matches!(outline()[*set].ty, Type::Set(_)) => {
            let [verb, preposition] = if *joins { ["adds", "to"] } else { ["takes", "from"] };
            format!("{verb} {} {preposition} {}", schema.agent_name(*member), belief(set))
        }
        EventKind::Put(map, key, value) => {
            format!("sets {}[{}] = {}", belief(map), schema.agent_name(*key), value.named(schema))
        }
        EventKind::Forgot(fact) => format!("forgets {}", belief(fact)),
        EventKind::Undecided(_, id) => format!("cannot decide {}", default(id)),
        EventKind::Cancelled(at) => format!("cancels {}", state(&at.state)),
        EventKind::Failed(id, reason) => format!("fails in {}: {reason}", state(id)),
        EventKind::MadeToFail(id) => format!("is made to fail in {}", state(id)),
        EventKind::Recovered => "recovers from the failure".into(),
        EventKind::Sent(_, sent) => format!("sends {}", addressed(sent)),
        EventKind::Delivered(_, got) => format!("gets {}", words::message(schema, got)),
        EventKind::Raised(raised) => format!("raises {}", words::event(schema, event.agent, raised)),
        EventKind::Ignored(..) => "ignores it".into(),
        EventKind::Forwarded(_, passed) => {
            format!("forwards {} as from {}", addressed(passed), schema.agent_name(passed.from))
        }
        EventKind::Registered(service) => format!("is listed for {}", schema.service_name(*service)),
        EventKind::Deregistered(service) => format!("is no longer listed for {}", schema.service_name(*service)),
        EventKind::Logged(parts) => format!("logs: {}", schema.log_line(parts)),
        EventKind::Noted(note) => format!("notes {note}"),
        _ => return None,
    })
}

pub fn assumption(outline: &Outline, default: DefaultId) -> &str {
    outline[default].assume.as_deref().unwrap_or_default()
}
