//! The runs of a campaign, as JSON.

use std::borrow::Cow;

use defeater_behaviours::Program;
use defeater_capture::{
    AgentId, DecisionId, DefaultId, Event, EventKind, Meddler, Offer, Operation, Schema, Trigger, Verdict,
};
use defeater_runtime::{Cue, Stimulus};
use defeater_search::RunSurvey;
use defeater_tester::{DisruptionKind, JointRun, Run};
use serde::Serialize;

use super::json::{Json, List, Object, object};

/// A run of either sort.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Either<A, B> {
    Alone(A),
    Together(B),
}

fn kind(is_nominal: bool) -> &'static str {
    if is_nominal { "nominal" } else { "disrupted" }
}

pub fn alone<'a>(schema: &'a Schema, run: Run<'a>) -> impl Serialize + 'a {
    let outline = schema.outline(run.agent);
    let told_at = move |cue: &'a Cue| {
        let stimulus = if let Cue::Give(stimulus) = cue { Some(stimulus) } else { None };
        told(schema, run.agent, cue.offer().expect("each step is a decision"), stimulus)
    };
    object! {
        id: run.id,
        kind: kind(run.disruptions.is_empty()),
        together: false,
        agent: schema.agent_name(run.agent),
        disruptions: List(move || run.disruptions.iter().map(move |done| object! { default: &outline[done.default].name, kind: done.kind })),
        told: List(move || run.steps().skip(1).map(move |step| told_at(step.cue))),
        applied: List(move || run.steps().filter_map(move |step| Some(&outline[step.fired?].name))),
        verdict: run.label.verdict(),
        cause: run.label.cause,
    }
}

/// It is made again as it is written.
pub struct Joint<'a> {
    pub program: &'a Program,
    pub id: usize,
    pub run: &'a JointRun,
    pub events: Vec<Event>,
}

impl Serialize for Joint<'_> {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (schema, survey) = (self.program.schema(), RunSurvey::of(&self.program.system, &self.events));
        let decisions =
            || survey.turns.iter().filter(|(turn, _)| turn.stimulus.offer.decision.index() >= DecisionId::COMMON);
        let document = object! {
            id: self.id,
            kind: kind(self.run.trial.disruptions.is_empty()),
            together: true,
            agent: schema.agent_name(self.run.agent),
            disruptions: disruptions(schema, &self.events),
            told: List(|| decisions().map(|(turn, _)| told(schema, turn.agent, turn.stimulus.offer, Some(&turn.stimulus)))),
            applied: List(|| survey.turns.iter().filter_map(|(turn, fired)| Some(&schema.outline(turn.agent)[(*fired)?].name))),
            verdict: Verdict::of(self.run.cause),
            cause: self.run.cause,
        };
        document.serialize(out)
    }
}

/// What was done to a run of the agents together. Each is credited to the default that its agent fired last.
fn disruptions<'a>(schema: &'a Schema, events: &'a [Event]) -> Vec<impl Serialize + 'a> {
    let mut last = std::collections::HashMap::new();
    let entry = |event: &'a Event| {
        let (by, operation, from, message) = match (&event.kind, event.kind.message()) {
            (EventKind::Applied(default), _) => return last.insert(event.agent, *default).and(None),
            (EventKind::MadeToFail(_), _) => (Meddler::Tester, None, event.agent, None),
            (EventKind::Meddled(done), Some((_, message))) => {
                (done.by, Some(done.operation), message.from, Some(message))
            }
            _ => return None,
        };
        let kind = match operation {
            Some(Operation::Drop) => DisruptionKind::Unknown,
            Some(Operation::Delay) => DisruptionKind::Late,
            Some(Operation::Duplicate | Operation::Replay) => DisruptionKind::Repeated,
            Some(_) => DisruptionKind::False,
            None => DisruptionKind::Fail,
        };
        Some(object! {
            default: &schema.outline(from)[last.get(&from).copied().unwrap_or(DefaultId::START)].name,
            kind: kind,
            by: by,
            agent: schema.agent_name(from),
            to: message.map(|message| schema.agent_name(message.to)),
            message: message.map(|message| &schema[message.kind].name),
        })
    };
    events.iter().filter_map(entry).collect()
}

/// With no `stimulus`, the decision's message was withheld.
fn told<'a>(schema: &'a Schema, agent: AgentId, offer: Offer, stimulus: Option<&'a Stimulus>) -> impl Serialize + 'a {
    #[derive(Serialize)]
    struct Told<'a, V> {
        agent: Cow<'a, str>,
        state: &'a str,
        values: V,
        #[serde(skip_serializing_if = "Option::is_none")]
        message: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        sender: Option<Cow<'a, str>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        withheld: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        after: Option<String>,
    }
    let outline = schema.outline(agent);
    let (decision, message) = (&outline[offer.decision], stimulus.and_then(|stimulus| stimulus.message.as_ref()));
    let values = move || {
        let told = stimulus
            .into_iter()
            .flat_map(|stimulus| &stimulus.told)
            .map(|(belief, value)| (outline[*belief].name.as_str().into(), Json(schema, value)));
        let fields = message.into_iter().flat_map(|message| schema[message.kind].fields.iter().zip(&message.fields));
        told.chain(fields.map(|(field, value)| (Cow::Owned(format!("msg.{}", field.name)), Json(schema, value))))
    };
    let kind = if let Trigger::Message(kind) = decision.trigger { Some(schema[kind].name.as_str()) } else { None };
    Told {
        agent: schema.agent_name(agent),
        state: &outline[decision.state].name,
        values: Object(values),
        message: kind.filter(|_| stimulus.is_some()),
        sender: message.map(|message| schema.agent_name(message.from)),
        withheld: kind.filter(|_| stimulus.is_none()),
        after: if let Trigger::Timer(after) = decision.trigger { Some(format!("{after:?}")) } else { None },
    }
}
