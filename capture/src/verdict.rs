//! The verdict: a fold over events, in memory that does not grow with the run.
//!
//! `verdict.lp` says the same in ASP, and a property test holds the two equal.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{AgentId, BeliefId, DecisionId, DefaultId, Ending, Event, EventKind, Outline, Role, Schema, StateId, Text};

/// The label of an agent or a run, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Its knowledge is inconsistent.
    Abnormal,
    /// It failed, or can never go on.
    Disrupted,
    /// The run does not say.
    Unknown,
    /// It ended or rests, with consistent knowledge.
    Stable,
}

/// Why a verdict is not stable. The first that applies counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// It was told a fact and its contrary.
    Contradiction,
    /// It acted on an assumption that proved false.
    Defeated,
    /// Two defaults with different effects applied at once.
    Conflict,
    /// A sub-behaviour failed, and nothing handled it.
    Failed,
    /// It can never go on, and no guard is undecided.
    Stuck,
    /// It cannot go on, and a guard is undecided or its message was withheld.
    Missing,
    /// A limit ended the run first.
    Budget,
}

impl Verdict {
    /// Every verdict, best first.
    pub const ALL: [Self; 4] = [Self::Stable, Self::Disrupted, Self::Abnormal, Self::Unknown];

    /// The verdict that `cause` gives.
    pub fn of(cause: Option<Cause>) -> Self {
        match cause {
            Some(Cause::Contradiction | Cause::Defeated | Cause::Conflict) => Self::Abnormal,
            Some(Cause::Failed | Cause::Stuck) => Self::Disrupted,
            Some(Cause::Missing | Cause::Budget) => Self::Unknown,
            None => Self::Stable,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// An agent's verdict, and where it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    /// Why it is not stable, if it is not.
    pub cause: Option<Cause>,
    /// The state in which the cause arose, or else the last one entered.
    pub state: Option<StateId>,
    /// How many steps the agent had begun by then.
    pub step: u64,
}

impl Label {
    /// The verdict.
    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.cause)
    }
}

/// Something that counts against an agent for as long as it stands.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Blemish {
    Contradiction(BeliefId),
    Defeat(DefaultId),
    Conflict,
    Failure,
    Doubt(DecisionId),
}

/// What one agent's events so far mean for its verdict.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    state: Option<StateId>,
    /// True from an entry to the matching completion; a cut-off trace may stop between states.
    inside: bool,
    stalled: bool,
    steps: u64,
    failure: Option<Text>,
    blemishes: Vec<(Blemish, Label)>,
}

impl Standing {
    /// Takes the agent's next event into account.
    #[inline]
    pub fn observe(&mut self, outline: &Outline, event: &EventKind) {
        match *event {
            EventKind::Decided(decision) => {
                self.steps += 1;
                self.clear(|blemish| blemish == Blemish::Doubt(decision));
            }
            EventKind::Entered(state) => {
                (self.state, self.inside, self.stalled) = (Some(state), true, false);
                self.clear(|blemish| matches!(blemish, Blemish::Doubt(_)));
            }
            EventKind::Completed(state) => self.inside = outline[state].role == Role::Final,
            EventKind::Stalled => self.stalled = true,
            EventKind::Forgot(fact) => self.clear(|blemish| match blemish {
                Blemish::Contradiction(contradicted) => contradicted == fact,
                Blemish::Defeat(default) => outline[default].assumed_facts.contains(&fact),
                _ => false,
            }),
            EventKind::Contradicted(fact, ..) => self.mark(Blemish::Contradiction(fact), Cause::Contradiction),
            EventKind::Defeated(default) => self.mark(Blemish::Defeat(default), Cause::Defeated),
            EventKind::Conflicted(..) => self.mark(Blemish::Conflict, Cause::Conflict),
            EventKind::MadeToFail(_) => self.mark(Blemish::Failure, Cause::Failed),
            EventKind::Failed(_, ref reason) => {
                self.failure = Some(reason.clone());
                self.mark(Blemish::Failure, Cause::Failed);
            }
            EventKind::Undecided(decision, _) => self.mark(Blemish::Doubt(decision), Cause::Missing),
            EventKind::Withheld(decision) => {
                self.steps += 1;
                self.mark(Blemish::Doubt(decision), Cause::Missing);
            }
            _ => {}
        }
    }

    /// The state that the agent last entered.
    pub fn state(&self) -> Option<StateId> {
        self.state
    }

    /// Why it failed, if it did so of its own accord.
    pub fn failure(&self) -> Option<&Text> {
        self.failure.as_ref()
    }

    /// The label of an agent whose run goes on: only what has already gone wrong counts.
    pub fn label_so_far(&self) -> Label {
        self.first(|blemish| !matches!(blemish, Blemish::Doubt(_))).unwrap_or(self.now(None))
    }

    /// The agent's label if the run ends here.
    pub fn label(&self, outline: &Outline, ending: Ending) -> Label {
        let so_far = self.label_so_far();
        if so_far.cause.is_some() {
            return so_far;
        }
        let role = self.state.filter(|_| self.inside).map(|state| outline[state].role);
        let halted = self.stalled || ending == Ending::Quiet;
        match role {
            Some(Role::Final) => so_far,
            Some(Role::Idle) if halted || ending < Ending::StepLimit => so_far,
            Some(Role::Busy) if halted => self.first(|_| true).unwrap_or(self.now(Some(Cause::Stuck))),
            _ => self.now(Some(Cause::Budget)),
        }
    }

    fn now(&self, cause: Option<Cause>) -> Label {
        Label { cause, state: self.state, step: self.steps }
    }

    fn first(&self, counts: impl Fn(Blemish) -> bool) -> Option<Label> {
        let labels = self.blemishes.iter().filter(|(blemish, _)| counts(*blemish));
        labels.map(|(_, label)| *label).min_by_key(|label| label.cause)
    }

    fn mark(&mut self, blemish: Blemish, cause: Cause) {
        if self.blemishes.iter().all(|(standing, _)| *standing != blemish) {
            self.blemishes.push((blemish, self.now(Some(cause))));
        }
    }

    #[inline]
    fn clear(&mut self, cleared: impl Fn(Blemish) -> bool) {
        if !self.blemishes.is_empty() {
            self.blemishes.retain(|(blemish, _)| !cleared(*blemish));
        }
    }
}

/// The verdicts of all the agents in a recorded run.
#[derive(Clone, Debug)]
pub struct Judge<'a> {
    schema: &'a Schema,
    standings: Vec<Standing>,
    ending: Ending,
}

impl<'a> Judge<'a> {
    /// A judge that has seen nothing yet.
    pub fn new(schema: &'a Schema) -> Self {
        Self { schema, standings: vec![Standing::default(); schema.agents.len()], ending: Ending::CutOff }
    }

    /// Takes the run's next event into account.
    pub fn observe(&mut self, event: &Event) {
        match event.kind {
            EventKind::Ended(ending) => self.ending = ending,
            ref kind => self.standings[event.agent.index()].observe(self.schema.outline(event.agent), kind),
        }
    }

    /// How the run ended; cut off until an event says otherwise.
    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// What is known of one agent.
    pub fn standing(&self, agent: AgentId) -> &Standing {
        &self.standings[agent.index()]
    }

    /// Each agent's label, in order.
    pub fn labels(&self) -> impl Iterator<Item = Label> {
        self.schema.agent_ids().map(|agent| self.standing(agent).label(self.schema.outline(agent), self.ending))
    }
}
