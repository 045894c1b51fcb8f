//! Why an agent came to its verdict, and what might put that right.

use defeater_behaviours::expr::{Expr, Place, as_conjunct, negated};
use defeater_behaviours::{Machine, statement};
use defeater_capture::{
    Cause, DecisionId, DecisionInfo, DefaultId, DefaultInfo, Ending, EventKind, Label, Outline, Role, Schema, StateId,
    Trigger, Value,
};
use defeater_tester::Run;

use super::steps::{Step, assumption};

/// A longer guard is not spelt out in a repair.
const LONGEST_GUARD: usize = 120;

pub struct Diagnosis<'a> {
    pub schema: &'a Schema,
    pub machine: &'a Machine,
    pub outline: &'a Outline,
    pub label: Label,
    pub ending: Ending,
    /// The run, if it is of the agent alone.
    pub alone: Option<Run<'a>>,
    /// The agent's steps up to the step at which its cause arose.
    pub steps: &'a [Step],
}

/// What went wrong, the default to look at, and a repair.
type Explanation = (String, DefaultId, Option<String>);

impl Diagnosis<'_> {
    pub fn explain(&self) -> Explanation {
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
                // A trace has only the words of a failure, so one repair must fit them all.
                let repair = "guard the transition against that case, widen the type if a value left it, or handle it with upon = \"failed\"";
                let culprit = last.applied().unwrap_or_else(|| self.target(last));
                (format!("It failed: {reason}"), culprit, Some(repair.into()))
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
            _ => (format!("It waits in {name} for ever, for {kinds}"), *culprit, Some(self.time_out(name))),
        })
    }

    fn stuck(&self, last: &Step) -> Explanation {
        let decision = self.decision(last);
        let state = self.label.state.unwrap_or(decision.state);
        let name = &self.outline[state].name;
        let rest = format!("list {name} under `final` or `idle`");
        let mut own = self.outline.decisions[DecisionId::COMMON..].iter().filter(|decision| decision.state == state);
        if last.applied().is_none() && decision.state == state && !matches!(decision.trigger, Trigger::Message(_)) {
            let repair = self.add(format_args!(
                "a transition out of {name} with {}{}",
                self.trigger(last),
                self.missing_guard(last)
            ));
            return (format!("Every guard in {name} was false"), self.target(last), Some(repair));
        }
        let (problem, trigger) = match (own.next(), self.ending_inside(state, last)) {
            (None, _) => (format!("No transition leaves {name}"), String::new()),
            (_, Some(ending)) => {
                (format!("No transition leaves {name} when it ends in {ending}"), format!(" with upon = \"{ending}\""))
            }
            (_, None) => (format!("Nothing can take it out of {name}"), String::new()),
        };
        let repair = self.add(format_args!("a transition out of {name}{trigger}, or {rest}"));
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
            return (format!("It waits in {state} for ever"), self.target(last), Some(self.time_out(state)));
        };
        let (info, trigger, fallback) = (&self.outline[default], self.trigger(last), self.fallback(last));
        let repair = self.add(format_args!(
            "a transition out of {state} with {trigger}{fallback} and no guard, or `assume` what is unknown"
        ));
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

    fn time_out(&self, state: &str) -> String {
        self.add(format_args!("a time-out from {state}, such as after = \"5s\", or list {state} under `idle`"))
    }

    /// A repair that adds a transition, for which a sequence has no room.
    fn add(&self, what: std::fmt::Arguments) -> String {
        let is_sequence = self.label.state.is_some_and(|state| self.machine.is_in_sequence(state));
        format!("{}add {what}", if is_sequence { "make it an `fsm`, and " } else { "" })
    }
}

/// A guard that is true exactly when `default` is disabled.
fn disabling(default: &DefaultInfo) -> String {
    default.when.iter().chain(&default.assume).map(|guard| negated(guard)).collect::<Vec<_>>().join(" or ")
}
