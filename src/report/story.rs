//! A finding as a short story: what happened, what went wrong, where, and what might put it right.

use defeater_behaviours::expr::{Expr, Place, as_conjunct, negated};
use defeater_behaviours::{Machine, Position, statement};
use defeater_capture::{
    AgentId, Cause, DecisionId, DecisionInfo, DefaultId, DefaultInfo, Ending, Event, EventKind, Judge, Label,
    Observation, Outline, Role, Schema, StateId, Trigger, Value,
};
use defeater_tester::Run;

use super::incident::Incident;
use super::steps::{Step, assumption, gather, sentence, start_chosen};
use super::words;
use crate::TestReport;

/// Of a longer run, only the first step and this many last ones are told.
const LAST_STEPS: usize = 4;
/// A longer guard is not spelt out in a repair.
const LONGEST_GUARD: usize = 120;

pub struct Story {
    /// What happened, and what went wrong.
    pub text: String,
    pub went_wrong: String,
    /// The default to look at, and the line of that or of the property.
    pub culprit: DefaultId,
    pub position: Position,
    pub repair: Option<String>,
}

/// A longer list of disruptions is cut short.
const MOST_DISRUPTIONS: usize = 6;

impl Story {
    /// Of how `agent` came to its verdict in the run with this id, or of how `property` failed there.
    pub fn of(report: &TestReport, id: usize, agent: AgentId, property: Option<&str>) -> Self {
        let (program, alone) = (&report.program, report.campaign.find(id));
        let (schema, machine, events) = (
            program.schema(),
            program.system.behaviour(agent),
            report.campaign.replay(id).expect("a finding has a run"),
        );
        let mut judge = Judge::new(schema);
        events.iter().for_each(|event| judge.observe(event));
        let (label, ending) = (
            alone.map_or_else(|| judge.standing(agent).label(&machine.outline, judge.ending()), |run| run.label),
            judge.ending(),
        );
        let is_violation = |event: &&Event| matches!(&event.kind, EventKind::Observed(Observation::Violated(name)) if Some(name.as_str()) == property);
        let relevant = events.iter().take_while(|event| !is_violation(event)).cloned();
        let mut steps: Vec<_> =
            gather(relevant).into_iter().filter(|step| step.agent == agent && step.decision.is_some()).collect();
        steps.truncate(if property.is_some() { usize::MAX } else { (label.step as usize).max(1) });
        // Clearing away a stale message is never why an agent came to a halt.
        while steps.pop_if(|last| last.decision == Some(DecisionId::STALE)).is_some() {}
        let happened = match alone {
            Some(_) if steps.iter().any(|step| step.kinds().any(|kind| matches!(kind, EventKind::Delivered(..)))) => {
                format!("Alone, with the test agent for its peers: {}", narrate(schema, &steps))
            }
            Some(_) => narrate(schema, &steps),
            None => {
                format!(
                    "{}. {}: {}",
                    led_to_it(schema, &events, agent),
                    schema.agent_name(agent),
                    narrate(schema, &steps)
                )
            }
        };
        let start = steps.first().and_then(|first| start_chosen(program, first));
        let happened = start.map_or(happened.clone(), |start| format!("With the tables of {start}: {happened}"));
        let (went_wrong, culprit, repair) = match property {
            Some(property) => (
                Incident::of(program, &events).violation_of(property).unwrap_or_default().into(),
                DefaultId::START,
                None,
            ),
            None => {
                Diagnosis { schema, machine, outline: &machine.outline, label, ending, alone, steps: &steps }.explain()
            }
        };
        let is_sequence = label.state.is_some_and(|state| machine.is_in_sequence(state));
        let repair = repair.map(|repair| {
            if is_sequence && repair.starts_with("add") { format!("make it an `fsm`, and {repair}") } else { repair }
        });
        let position =
            property.map_or_else(|| program.position(agent, culprit), |property| program.property_position(property));
        Self { text: format!("{happened}. {went_wrong}."), went_wrong, culprit, position, repair }
    }
}

/// Whose messages and failures a run of the agents together turned on.
fn led_to_it(schema: &Schema, events: &[Event], victim: AgentId) -> String {
    let has_crashed = |agent| events.iter().any(|it| it.agent == agent && matches!(it.kind, EventKind::MadeToFail(_)));
    let told = |event: &Event| match event.kind {
        EventKind::Failed(_, ref reason) if event.agent != victim && !has_crashed(event.agent) => {
            Some(format!("at {} {} fails: {reason}", words::time(event.time()), schema.agent_name(event.agent)))
        }
        EventKind::Meddled(_) => Some(format!("at {} {}", words::time(event.time()), sentence(schema, event))),
        EventKind::MadeToFail(state) => Some(format!(
            "at {} {} crashes in {}",
            words::time(event.time()),
            schema.agent_name(event.agent),
            schema.outline(event.agent)[state].name
        )),
        _ => None,
    };
    let mut parts: Vec<_> = events.iter().filter_map(told).collect();
    if parts.len() > MOST_DISRUPTIONS {
        let more = parts.split_off(MOST_DISRUPTIONS).len();
        parts.push(format!("… {more} more"));
    }
    if parts.is_empty() { "The agents run together".into() } else { format!("Together, {}", parts.join("; ")) }
}

fn narrate(schema: &Schema, steps: &[Step]) -> String {
    let tell = |step: &Step| {
        let (outline, stimulus) = (schema.outline(step.agent), step.stimulus(schema));
        let Some(default) = step.applied() else {
            return if stimulus.is_empty() { "nothing fired".into() } else { stimulus };
        };
        let injected = step.kinds().find_map(|kind| {
            if let EventKind::MadeToFail(state) = kind {
                Some(format!(", and {} is made to fail", outline[*state].name))
            } else {
                None
            }
        });
        let assumed = step
            .kinds()
            .any(|kind| matches!(kind, EventKind::Assumed(_)))
            .then(|| format!(", assuming {}", assumption(outline, default)));
        format!(
            "{stimulus}{}{}{}",
            if stimulus.is_empty() { "" } else { " → " },
            outline[default].name,
            assumed.or(injected).unwrap_or_default()
        )
    };
    let parts: Vec<String> = match steps.get(1..).unwrap_or_default() {
        [] => vec!["it started".into()],
        [first, rest @ ..] if rest.len() > LAST_STEPS + 1 => {
            let (skipped, last) = rest.split_at(rest.len() - LAST_STEPS);
            [tell(first), format!("… {} more steps", skipped.len())].into_iter().chain(last.iter().map(tell)).collect()
        }
        all => all.iter().map(tell).collect(),
    };
    parts.join("; ")
}

struct Diagnosis<'a> {
    schema: &'a Schema,
    machine: &'a Machine,
    outline: &'a Outline,
    label: Label,
    ending: Ending,
    /// The run, if it is of the agent alone.
    alone: Option<Run<'a>>,
    /// The agent's steps up to the step at which its cause arose.
    steps: &'a [Step],
}

/// What went wrong, the default to look at, and a repair.
type Explanation = (String, DefaultId, Option<String>);

impl Diagnosis<'_> {
    fn explain(&self) -> Explanation {
        let Some(last) = self.steps.last().filter(|_| !self.alone.is_some_and(Run::diverged)) else {
            return (
                "The agent did not do what it had done in planning".into(),
                DefaultId::START,
                Some("make its closures pure".into()),
            );
        };
        match self.label.cause {
            Some(Cause::Stuck | Cause::Missing | Cause::Budget) if let Some(waiting) = self.waiting() => waiting,
            Some(Cause::Stuck) => self.stuck(last),
            Some(Cause::Missing) => self.missing(last),
            cause => {
                last.kinds().rev().find_map(|kind| self.event(cause?, kind, last)).unwrap_or_else(|| self.endless())
            }
        }
    }

    fn event(&self, cause: Cause, event: &EventKind, last: &Step) -> Option<Explanation> {
        let outline = self.outline;
        Some(match (cause, event) {
            (Cause::Contradiction, EventKind::Contradicted(fact, old, _)) => {
                let name = &outline[*fact].name;
                let repair = format!(
                    "if `{name}` can change, make it an input; if it can be corrected, `forget {name}` before reading it again"
                );
                (format!("It already knew `{}`", statement(self.schema, name, old)), self.target(last), Some(repair))
            }
            (Cause::Defeated, EventKind::Defeated(default)) => {
                let (info, assumed) = (&outline[*default], assumption(outline, *default));
                let forgets: Vec<_> =
                    info.assumed_facts.iter().map(|&fact| format!("`forget {}`", outline[fact].name)).collect();
                let repair = format!(
                    "move `{assumed}` from `assume` to `when`, or {} where the agent makes amends",
                    forgets.join(" or ")
                );
                (format!("{} had acted on an assumption that proved false", info.name), *default, Some(repair))
            }
            (Cause::Conflict, EventKind::Conflicted(fired, rival)) => {
                let (one, other) = (&outline[*fired], &outline[*rival]);
                let both: Vec<_> = one.when.iter().chain(&other.when).map(|guard| as_conjunct(guard)).collect();
                let priority = one.priority.saturating_add(1);
                let third = (both.len() == 2).then(|| {
                    format!(
                        ", or let a new transition of that priority take the case: when = \"{}\"",
                        both.join(" and ")
                    )
                });
                let repair =
                    format!("give {} or {} priority = {priority}{}", one.name, other.name, third.unwrap_or_default());
                (format!("{} applied too, with equal priority and other effects", other.name), *fired, Some(repair))
            }
            (Cause::Failed, EventKind::MadeToFail(_)) => ("Nothing handled that".into(), self.target(last), None),
            (Cause::Failed, EventKind::Failed(_, reason)) => {
                let repair = if reason.contains("would be") {
                    "guard the transition against that value, or widen the type"
                } else {
                    "guard the transition against that case, or handle it with upon = \"failed\""
                };
                let repair = Some(repair.into());
                (format!("It failed: {reason}"), last.applied().unwrap_or_else(|| self.target(last)), repair)
            }
            _ => return None,
        })
    }

    /// Among its real peers, an agent may be left listening for a message that none of them sends.
    fn waiting(&self) -> Option<Explanation> {
        let state = self.label.state.filter(|_| self.alone.is_none() && self.ending != Ending::Livelock)?;
        let listening = self.outline.decisions.iter().filter(|decision| decision.state == state);
        let wanted: Vec<_> = listening
            .filter_map(|it| {
                if let Trigger::Message(kind) = it.trigger {
                    Some((self.schema[kind].name.as_str(), it.defaults[0]))
                } else {
                    None
                }
            })
            .collect();
        let (name, (_, culprit)) = (&self.outline[state].name, wanted.first()?);
        let kinds = wanted.iter().map(|(kind, _)| *kind).collect::<Vec<_>>().join(" or ");
        Some(match self.label.cause {
            Some(Cause::Budget) => (
                format!("It is still in {name}, without the {kinds} that it needs, when the run is cut off"),
                *culprit,
                Some("let it give up after some tries".into()),
            ),
            _ => (format!("It waits in {name} for ever, for {kinds}"), *culprit, Some(time_out(name))),
        })
    }

    fn stuck(&self, last: &Step) -> Explanation {
        let decision = self.decision(last);
        let state = self.label.state.unwrap_or(decision.state);
        let name = &self.outline[state].name;
        let rest = format!("list {name} under `final` or `idle`");
        let mut own = self.outline.decisions[DecisionId::COMMON..].iter().filter(|decision| decision.state == state);
        if last.applied().is_none() && decision.state == state && !matches!(decision.trigger, Trigger::Message(_)) {
            let repair =
                format!("add a transition out of {name} with {}{}", self.trigger(last), self.missing_guard(last));
            return (format!("Every guard in {name} was false"), self.target(last), Some(repair));
        }
        let (problem, trigger) = match (own.next(), self.ending_inside(state, last)) {
            (None, _) => (format!("No transition leaves {name}"), String::new()),
            (_, Some(ending)) => {
                (format!("No transition leaves {name} when it ends in {ending}"), format!(" with upon = \"{ending}\""))
            }
            (_, None) => (format!("Nothing can take it out of {name}"), String::new()),
        };
        let repair = format!("add a transition out of {name}{trigger}, or {rest}");
        (problem, last.applied().unwrap_or_else(|| self.target(last)), Some(repair))
    }

    /// The final state just inside `state` that a step entered, as `upon` names it.
    fn ending_inside(&self, state: StateId, step: &Step) -> Option<&str> {
        let mut inside =
            step.entered_states().map(|inner| &self.outline[inner]).filter(|inner| inner.parent == Some(state));
        inside.find(|inner| inner.role == Role::Final)?.name.rsplit('.').next()
    }

    /// A guard that is true in the case that every other left open, and never with one of them.
    fn missing_guard(&self, last: &Step) -> String {
        let defaults = &self.decision(last).defaults;
        let is_told = |place| {
            last.told().any(|(belief, value)| place == Place::Belief(belief) && matches!(value, Value::Bool(_)))
        };
        let complement = match &defaults[..] {
            &[only] => disabling(&self.outline[only]),
            all if all
                .iter()
                .flat_map(|&default| self.machine[default].guards())
                .flat_map(Expr::reads)
                .all(is_told) =>
            {
                last.told()
                    .map(|(belief, value)| statement(self.schema, &self.outline[belief].name, value))
                    .collect::<Vec<_>>()
                    .join(" and ")
            }
            all => all
                .iter()
                .map(|&default| as_conjunct(&disabling(&self.outline[default])))
                .collect::<Vec<_>>()
                .join(" and "),
        };
        if complement.len() <= LONGEST_GUARD { format!("when = \"{complement}\"") } else { self.fallback(last) }
    }

    fn missing(&self, last: &Step) -> Explanation {
        let state = &self.outline[self.decision(last).state].name;
        let undecided = last
            .kinds()
            .find_map(|kind| if let EventKind::Undecided(_, default) = kind { Some(*default) } else { None });
        let Some(default) = undecided else {
            return (format!("It waits in {state} for ever"), self.target(last), Some(time_out(state)));
        };
        let (info, trigger, fallback) = (&self.outline[default], self.trigger(last), self.fallback(last));
        let repair = format!(
            "add a transition out of {state} with {trigger}{fallback} and no guard, or `assume` what is unknown"
        );
        (
            format!("{} needs `{}`, which stayed unknown", info.name, info.when.as_deref().unwrap_or_default()),
            default,
            Some(repair),
        )
    }

    fn decision(&self, step: &Step) -> &DecisionInfo {
        step.decision(self.schema).expect("only decisions are kept")
    }

    fn endless(&self) -> Explanation {
        let culprit = self.steps.iter().rev().find_map(Step::applied).unwrap_or(DefaultId::START);
        match self.ending {
            Ending::Livelock => (
                "It goes round for ever with no time passing: a livelock".into(),
                culprit,
                Some("give the loop an `after`, or a way out".into()),
            ),
            _ => (
                "It came to no final or idle state within the limit".into(),
                culprit,
                Some("if it is meant to run for ever, list a state under `idle`".into()),
            ),
        }
    }

    /// The default that was disrupted at the last step, or else the first one weighed there.
    fn target(&self, last: &Step) -> DefaultId {
        let disruption = self
            .alone
            .iter()
            .flat_map(|run| run.disruptions)
            .find(|disruption| disruption.step + 1 == self.steps.len());
        disruption
            .map(|disruption| disruption.default)
            .or(self.decision(last).defaults.first().copied())
            .unwrap_or(DefaultId::START)
    }

    fn trigger(&self, step: &Step) -> String {
        match self.decision(step).trigger {
            Trigger::Message(kind) => format!("on = \"{}\", ", self.schema[kind].name),
            Trigger::Timer(after) => format!("after = \"{after:?}\", "),
            Trigger::Change => "upon = \"change\", ".into(),
            Trigger::Done(Some(last)) => {
                format!("upon = \"{}\", ", self.outline[last].name.rsplit('.').next().unwrap_or_default())
            }
            _ => String::new(),
        }
    }

    fn fallback(&self, step: &Step) -> String {
        let lowest = self.decision(step).defaults.iter().map(|&default| self.outline[default].priority).min();
        format!("priority = {}", lowest.unwrap_or(0).saturating_sub(1))
    }
}

fn time_out(state: &str) -> String {
    format!("add a time-out from {state}, such as after = \"5s\", or list {state} under `idle`")
}

/// A guard that is true exactly when `default` is disabled.
fn disabling(default: &DefaultInfo) -> String {
    default.when.iter().chain(&default.assume).map(|guard| negated(guard)).collect::<Vec<_>>().join(" or ")
}
