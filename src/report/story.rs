//! A finding as a short story: what happened, what went wrong, where, and what might put it right.

use defeater_behaviours::expr::{as_conjunct, negated};
use defeater_behaviours::statement;
use defeater_capture::{AgentId, Cause, DefaultId, DefaultInfo, Ending, EventKind, Outline, Schema, Trigger};
use defeater_tester::Run;

use super::steps::{Gatherer, Step, assumption};
use crate::TestReport;

/// Of a longer run, only the first step and this many last ones are told.
const LAST_STEPS: usize = 4;
/// A longer guard is not spelt out in a repair.
const LONGEST_GUARD: usize = 120;

pub struct Story {
    pub agent: AgentId,
    pub happened: String,
    pub went_wrong: String,
    /// The default whose line is shown.
    pub culprit: DefaultId,
    pub repair: Option<String>,
}

impl Story {
    pub fn of(report: &TestReport, run: Run) -> Self {
        let mut gatherer = Gatherer::default();
        let mut steps: Vec<Step> =
            report.campaign.replay(run).into_iter().filter_map(|event| gatherer.push(event)).collect();
        steps.extend(gatherer.finish());
        steps.truncate((run.label.step as usize).max(1));

        let schema = report.program.schema();
        let (went_wrong, culprit, repair) =
            Diagnosis { schema, outline: schema.outline(run.agent), run, steps: &steps }.explain();
        let is_sequence = report.program.system.behaviour(run.agent).is_sequence;
        let repair = repair.map(|repair| {
            if is_sequence && repair.starts_with("add") { format!("make it an `fsm`, and {repair}") } else { repair }
        });
        Self { agent: run.agent, happened: narrate(schema, &steps), went_wrong, culprit, repair }
    }
}

fn narrate(schema: &Schema, steps: &[Step]) -> String {
    let tell = |step: &Step| {
        let (outline, stimulus) = (schema.outline(step.agent), step.stimulus(schema));
        let Some(default) = step.applied() else {
            return if stimulus.is_empty() { "nothing fired".into() } else { stimulus };
        };
        let assumed = step
            .kinds()
            .any(|kind| matches!(kind, EventKind::Assumed(_)))
            .then(|| format!(", assuming {}", assumption(outline, default)));
        format!(
            "{stimulus}{}{}{}",
            if stimulus.is_empty() { "" } else { " → " },
            outline[default].name,
            assumed.unwrap_or_default()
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
    outline: &'a Outline,
    run: Run<'a>,
    /// The run up to the step at which its cause arose.
    steps: &'a [Step],
}

/// What went wrong, the default to look at, and a repair.
type Explanation = (String, DefaultId, Option<String>);

impl Diagnosis<'_> {
    fn explain(&self) -> Explanation {
        let Some(last) = self.steps.last().filter(|_| !self.run.diverged()) else {
            return (
                "The agent did not do what it had done in planning".into(),
                DefaultId::START,
                Some("make its closures pure".into()),
            );
        };
        match self.run.label.cause {
            Some(Cause::Stuck) => self.stuck(last),
            Some(Cause::Missing) => self.missing(last),
            cause => last.kinds().find_map(|kind| self.event(cause?, kind, last)).unwrap_or_else(|| self.endless()),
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
                (format!("It already knew `{}`", statement(name, old)), self.target(last), Some(repair))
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
            (Cause::Failed, EventKind::Failed(_, reason)) => {
                let repair = reason
                    .contains("would be")
                    .then(|| "guard the transition against that value, or widen the type".into());
                (format!("It failed: {reason}"), last.applied().unwrap_or_else(|| self.target(last)), repair)
            }
            _ => return None,
        })
    }

    fn stuck(&self, last: &Step) -> Explanation {
        let state = self.run.label.state.unwrap_or(self.outline[last.decision].state);
        let name = &self.outline[state].name;
        let rest = format!("list {name} under `final` or `idle`");
        match last.applied() {
            Some(default) if self.outline.decisions[1..].iter().all(|decision| decision.state != state) => (
                format!("No transition leaves {name}"),
                default,
                Some(format!("add a transition from {name}, or {rest}")),
            ),
            Some(default) => (
                format!("Nothing can take it out of {name}"),
                default,
                Some(format!("add a transition from {name} that has a `to`, or {rest}")),
            ),
            None => {
                let decision = &self.outline[last.decision];
                let complement = match &decision.defaults[..] {
                    &[only] => disabling(&self.outline[only]),
                    all => all
                        .iter()
                        .map(|&default| as_conjunct(&disabling(&self.outline[default])))
                        .collect::<Vec<_>>()
                        .join(" and "),
                };
                let guard = if complement.len() <= LONGEST_GUARD {
                    format!("when = \"{complement}\"")
                } else {
                    self.fallback(last)
                };
                let repair = format!("add a transition from {name} with {}{guard}", self.trigger(last));
                (format!("Every guard in {name} was false"), self.target(last), Some(repair))
            }
        }
    }

    fn missing(&self, last: &Step) -> Explanation {
        let decision = &self.outline[last.decision];
        let state = &self.outline[decision.state].name;
        let undecided = last
            .kinds()
            .find_map(|kind| if let EventKind::Undecided(_, default) = kind { Some(*default) } else { None });
        let Some(default) = undecided.filter(|_| !last.is_withheld()) else {
            let repair = format!("add a time-out from {state}, such as after = \"5s\", or list {state} under `idle`");
            return (format!("It waits in {state} for ever"), self.target(last), Some(repair));
        };
        let info = &self.outline[default];
        let repair = format!(
            "add a fallback from {state} with {}{} and no guard, or `assume` what it cannot know",
            self.trigger(last),
            self.fallback(last)
        );
        (
            format!("{} needs `{}`, which stayed unknown", info.name, info.when.as_deref().unwrap_or_default()),
            default,
            Some(repair),
        )
    }

    fn endless(&self) -> Explanation {
        let culprit = self.steps.iter().rev().find_map(Step::applied).unwrap_or(DefaultId::START);
        match self.run.ending {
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
        let disruption = self.run.disruptions.iter().find(|disruption| disruption.step + 1 == self.steps.len());
        disruption.map_or(self.outline[last.decision].defaults[0], |disruption| disruption.default)
    }

    fn trigger(&self, step: &Step) -> String {
        match self.outline[step.decision].trigger {
            Trigger::Message(kind) => format!("on = \"{}\", ", self.schema[kind].name),
            Trigger::Timer(after) => format!("after = \"{after:?}\", "),
            Trigger::Start | Trigger::Entry => String::new(),
        }
    }

    fn fallback(&self, step: &Step) -> String {
        let lowest = self.outline[step.decision].defaults.iter().map(|&default| self.outline[default].priority).min();
        format!("priority = {}", lowest.unwrap_or(0).saturating_sub(1))
    }
}

/// A guard that is true exactly when `default` is disabled.
fn disabling(default: &DefaultInfo) -> String {
    default.when.iter().chain(&default.assume).map(|guard| negated(guard)).collect::<Vec<_>>().join(" or ")
}
