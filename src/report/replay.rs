//! The report of `replay`: a run step by step, then each agent's process.

use std::collections::BTreeMap;
use std::io::Write;

use defeater_behaviours::{Process, Program};
use defeater_capture::{AgentId, Cause, Ending, Event, EventKind, Judge, Label, Observation, Schema, Verdict};

use super::json::{Json, Object, object};
use super::page::{BOLD, FAINT, Page, style_of};
use super::steps::{Gatherer, Step};
use super::words;
use crate::Error;

/// Follows one run through its events.
pub struct Replay<'a> {
    pub schema: &'a Schema,
    /// What its monitors saw.
    pub seen: Vec<Observation>,
    pub heading: String,
    judge: Judge<'a>,
    /// For each agent, its process.
    processes: BTreeMap<AgentId, Process<'a>>,
    /// The steps that the test agent disrupted, and how.
    disruptions: Vec<(usize, String)>,
    pub steps: usize,
}

/// One step of a run that is being followed.
pub struct Shown<'a> {
    pub number: usize,
    pub step: &'a Step,
    /// If it is a decision, its agent's label and process so far.
    pub label: Option<Label>,
    pub process: Option<&'a Process<'a>>,
    pub disruption: Option<&'a str>,
}

impl<'a> Replay<'a> {
    /// Without the `program` that the run was made of, its decisions are not checked.
    pub fn new(schema: &'a Schema, program: Option<&'a Program>, heading: String) -> Self {
        let process =
            |agent| (agent, Process::new(agent, schema, program.map(|program| program.system.behaviour(agent))));
        Self {
            schema,
            heading,
            judge: Judge::new(schema),
            seen: Vec::new(),
            processes: schema.agent_ids().map(process).collect(),
            disruptions: Vec::new(),
            steps: 0,
        }
    }

    #[cfg(feature = "tester")]
    pub fn of_test(report: &'a crate::TestReport, id: usize) -> Self {
        let (schema, program) = (report.program.schema(), Some(&report.program));
        let kind = |is_nominal| if is_nominal { "nominal" } else { "disrupted" };
        let Some(run) = report.campaign.find(id) else {
            let is_nominal = report.campaign.find_joint(id).is_some_and(|run| run.trial.disruptions.is_empty());
            return Self::new(schema, program, format!("run {id}, {}, of the agents together", kind(is_nominal)));
        };
        let heading =
            format!("run {id}, {}, of {} alone", kind(run.disruptions.is_empty()), schema.agent_name(run.agent));
        let mut replay = Self::new(schema, program, heading);
        let name = |default: defeater_capture::DefaultId| &schema.outline(run.agent)[default].name;
        replay.disruptions = run
            .disruptions
            .iter()
            .map(|done| (done.step, format!("{} at {}", done.kind, name(done.default))))
            .collect();
        replay
    }

    pub fn text(&mut self, page: &mut Page, events: impl Iterator<Item = Result<Event, Error>>) -> Result<(), Error> {
        let schema = self.schema;
        page.title(&schema.name, &self.heading)?;
        page.line("")?;
        self.follow(events, |Shown { number, step, label, disruption, .. }| {
            Ok(step.print(page, schema, number, label, disruption)?)
        })?;

        for (agent, label) in self.labels() {
            let (outline, process) = (schema.outline(agent), self.processes.get_mut(&agent).expect("it took part"));
            let arose = if label.cause.is_some() { ", since" } else { " in" };
            let place = label.state.map(|state| format!("{arose} {}", outline[state].name)).unwrap_or_default();
            page.line("")?;
            page.styled(BOLD, schema.agent_name(agent))?
                .text(": ")?
                .styled(style_of(label.verdict()), words::label(label.cause))?
                .line(place)?;
            page.paragraph(
                FAINT,
                "  applied  ",
                process.applied().map(|default| &*outline[default].name).collect::<Vec<_>>().join(", "),
            )?;
            page.paragraph(FAINT, "  In       ", format_args!("{{{}}}", process.in_set().join(", ")))?;
            page.paragraph(FAINT, "  Out      ", format_args!("{{{}}}", process.out_set().join(", ")))?;
            let successful = if process.is_successful() { "successful" } else { "not successful" };
            let checks = match (process.applied_only_possible_defaults(), process.is_closed()) {
                (Some(true), Some(true)) => "closed; every applied default was a possible one",
                (Some(true), _) => "not closed; every applied default was a possible one",
                (Some(false), _) => {
                    "and NOT a process of this theory: a step applied a default that was not possible, or missed one"
                }
                (None, _) => "the rest unchecked; replay the trace with the program that recorded it",
            };
            page.paragraph(FAINT, "  process  ", format_args!("{successful}, {checks}"))?;
        }
        let cause = self.cause();
        page.line("")?;
        page.styled(style_of(Verdict::of(cause)), words::label(cause))?;
        page.line(format_args!(": the run ended because {}", words::ending(self.judge.ending())))?;
        Ok(())
    }

    /// If an event cannot be read, the document is left open after its `steps`, for the error to end.
    pub fn json(
        &mut self,
        out: &mut dyn Write,
        events: impl Iterator<Item = Result<Event, Error>>,
    ) -> Result<(), Error> {
        let schema = self.schema;
        out.write_all(br#"{"steps":["#)?;
        let mut separator: &[u8] = b"";
        let followed = self.follow(events, |Shown { number, step, label, disruption, .. }| {
            let outline = || schema.outline(step.agent);
            out.write_all(std::mem::replace(&mut separator, b","))?;
            let step = object! {
                step: step.decision.map(|_| number),
                seconds: step.time.as_secs_f64(),
                agent: schema.agent_name(step.agent),
                state: step.state(schema),
                message: step.message().map(|message| object! {
                    kind: &schema[message.kind].name,
                    performative: &schema[message.kind].performative,
                    conversation: message.conversation.map(|conversation| conversation.name(schema)),
                    from: schema.agent_name(message.from),
                    fields: Object(|| schema[message.kind].fields.iter().zip(&message.fields).map(|(field, value)| (&field.name, Json(schema, value)))),
                }),
                told: Object(|| step.told().map(|(belief, value)| (&outline()[belief].name, Json(schema, value)))),
                disruption: disruption,
                applied: step.applied().map(|default| &outline()[default].name),
                entered: step.entered(schema),
                events: step.consequences(schema),
                verdict: label.map(|label| label.verdict()),
                cause: label.and_then(|label| label.cause),
            };
            Ok(serde_json::to_writer(&mut *out, &step)?)
        });
        out.write_all(b"],")?;
        followed?;

        let mut agents = Vec::new();
        for (agent, label) in self.labels() {
            let (outline, process) = (schema.outline(agent), self.processes.get_mut(&agent).expect("it took part"));
            let summary = object! {
                state: self.judge.standing(agent).state().map(|state| &outline[state].name),
                verdict: label.verdict(),
                cause: label.cause,
                applied: process.applied().map(|default| &outline[default].name).collect::<Vec<_>>(),
                r#in: process.in_set(),
                out: process.out_set(),
                successful: process.is_successful(),
                closed: process.is_closed(),
                possible: process.applied_only_possible_defaults(),
            };
            agents.push((schema.agent_name(agent), summary));
        }
        let cause = self.cause();
        let rest = serde_json::to_string(&object! {
            name: &schema.name,
            verdict: Verdict::of(cause),
            cause: cause,
            ending: self.judge.ending().name(),
            violated: self.violated(),
            agents: Object(|| agents.iter().map(|(name, summary)| (name, summary))),
        })?;
        Ok(out.write_all(&rest.as_bytes()[1..])?)
    }

    pub fn follow(
        &mut self,
        events: impl Iterator<Item = Result<Event, Error>>,
        mut show: impl FnMut(Shown) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut gatherer, mut ended) = (Gatherer::default(), None);
        for event in events {
            let event = event?;
            if event.kind == EventKind::Isolated {
                self.judge.observe(&event);
            } else if matches!(event.kind, EventKind::Ended(_)) {
                ended = Some(event);
            } else if let Some(step) = gatherer.push(event) {
                self.take(&step, &mut show)?;
            }
        }
        gatherer.finish().into_iter().try_for_each(|step| self.take(&step, &mut show))?;
        ended.inspect(|ended| self.judge.observe(ended));
        Ok(())
    }

    fn take(&mut self, step: &Step, show: &mut impl FnMut(Shown) -> Result<(), Error>) -> Result<(), Error> {
        for event in &step.events {
            self.judge.observe(event);
            self.seen.extend(if let EventKind::Observed(seen) = &event.kind { Some(seen.clone()) } else { None });
            self.processes.get_mut(&event.agent).into_iter().for_each(|process| process.observe(&event.kind));
        }
        if step.decision.is_none() {
            return show(Shown { number: self.steps, step, label: None, process: None, disruption: None });
        }
        let standing = self.judge.standing(step.agent);
        let has_stalled = step.kinds().any(|kind| *kind == EventKind::Stalled);
        let label = if has_stalled {
            standing.label(self.schema.outline(step.agent), Ending::Quiet)
        } else {
            standing.label_so_far()
        };
        let disruption = self
            .disruptions
            .binary_search_by_key(&self.steps, |(at, _)| *at)
            .ok()
            .map(|at| self.disruptions[at].1.as_str());
        self.steps += 1;
        show(Shown {
            number: self.steps,
            step,
            label: Some(label),
            process: self.processes.get(&step.agent),
            disruption,
        })
    }

    /// How each step was disrupted.
    #[cfg(feature = "tester")]
    pub fn disruptions(&self) -> impl Iterator<Item = &str> {
        self.disruptions.iter().map(|(_, how)| how.as_str())
    }

    pub fn violated(&self) -> Vec<&str> {
        self.seen
            .iter()
            .filter_map(|seen| if let Observation::Violated(name) = seen { Some(name.as_str()) } else { None })
            .collect()
    }

    pub fn ending(&self) -> Ending {
        self.judge.ending()
    }

    /// Whether the run went on past its last event here, so that anything may yet have gone wrong.
    pub fn lacks_its_end(&self) -> bool {
        !self.judge.has_seen_the_end()
    }

    /// The worst of its agents' causes.
    pub fn cause(&self) -> Option<Cause> {
        self.judge.labels().filter_map(|(_, label)| label.cause).min()
    }

    /// Each agent that took part, and its label.
    pub fn labels(&self) -> Vec<(AgentId, Label)> {
        self.judge.labels().collect()
    }
}
