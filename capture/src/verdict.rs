//! The verdict: a fold over events, in memory that does not grow with the run.
//!
//! `verdict.lp` says the same in ASP, and a property test holds the two equal.

use std::fmt;

use serde::{Deserialize, Serialize};

use smallvec::SmallVec;

use crate::{
    Activation, AgentId, BeliefId, DecisionId, DefaultId, Ending, Event, EventKind, KindId, Observation, Offer,
    Operation, Outline, Role, Schema, StateId, Text, Trigger,
};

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
    /// A property failed at one of its steps.
    Violated,
    /// It cannot go on, and a guard is undecided or its message was withheld or lost; or its trace has a gap.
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
            Some(Cause::Failed | Cause::Stuck | Cause::Violated) => Self::Disrupted,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Blemish {
    Contradiction(BeliefId),
    Defeat(DefaultId),
    Conflict,
    Failure,
    Violation,
    Doubt(Offer),
    /// A message of this kind was dropped on its way to the agent.
    Loss(KindId),
}

/// What one agent's events so far mean for its verdict.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Standing {
    /// In the order entered.
    active: SmallVec<[Activation; 2]>,
    /// The state last entered, in the first behaviour if that has begun.
    state: Option<StateId>,
    /// The state that is making the current decision.
    deciding: Option<StateId>,
    finished: bool,
    stalled: bool,
    /// Whether it runs on a node, and whether some of its events were lost with that.
    is_placed: bool,
    has_gap: bool,
    steps: u64,
    failure: Option<Text>,
    blemishes: Vec<(Blemish, Label)>,
}

impl Standing {
    /// Takes the agent's next event into account.
    #[inline(always)]
    pub fn observe(&mut self, outline: &Outline, event: &EventKind) {
        match *event {
            EventKind::Decided(offer) => {
                self.begin_step(outline, offer);
                self.clear(|blemish| blemish == Blemish::Doubt(offer));
            }
            EventKind::Entered(entered) => {
                self.active.push(entered);
                self.stalled = false;
                if outline[entered.state].is_main || self.state.is_none_or(|state| !outline[state].is_main) {
                    self.state = Some(entered.state);
                }
            }
            EventKind::Completed(left) | EventKind::Cancelled(left) => {
                if self.active.last() == Some(&left) {
                    self.active.pop();
                } else {
                    self.active.retain(|active| *active != left);
                }
                self.clear(
                    |blemish| matches!(blemish, Blemish::Doubt(offer) if offer.activation(outline) == Some(left)),
                );
            }
            EventKind::Applied(_) | EventKind::Set(..) | EventKind::Told(..) | EventKind::Delivered(..) => {}
            ref rare => self.observe_rare(outline, rare),
        }
    }

    fn observe_rare(&mut self, outline: &Outline, event: &EventKind) {
        match *event {
            EventKind::Stalled => self.stalled = true,
            EventKind::Finished => self.finished = true,
            EventKind::Placed(_) => self.is_placed = true,
            EventKind::Gap => self.has_gap = true,
            EventKind::Forgot(fact) => self.clear(|blemish| match blemish {
                Blemish::Contradiction(contradicted) => contradicted == fact,
                Blemish::Defeat(default) => outline[default].assumed_facts.contains(&fact),
                _ => false,
            }),
            EventKind::Contradicted(fact, ..) => self.mark(Blemish::Contradiction(fact), Cause::Contradiction),
            EventKind::Defeated(default) => self.mark(Blemish::Defeat(default), Cause::Defeated),
            EventKind::Conflicted(..) => self.mark(Blemish::Conflict, Cause::Conflict),
            EventKind::Failed(state, _) | EventKind::MadeToFail(state) => {
                self.deciding = Some(state);
                self.mark(Blemish::Failure, Cause::Failed);
                if let EventKind::Failed(_, reason) = event {
                    self.failure = Some(reason.clone());
                }
            }
            EventKind::Observed(Observation::Violated(_)) => {
                self.deciding = None;
                self.mark(Blemish::Violation, Cause::Violated);
            }
            EventKind::Meddled(ref done) if done.operation == Operation::Drop => {
                event.message().inspect(|(_, lost)| self.mark(Blemish::Loss(lost.kind), Cause::Missing));
            }
            EventKind::Recovered => self.clear(|blemish| blemish == Blemish::Failure),
            EventKind::Undecided(offer, _) | EventKind::Withheld(offer) => {
                if matches!(event, EventKind::Withheld(_)) {
                    self.begin_step(outline, offer);
                }
                if offer
                    .activation(outline)
                    .is_some_and(|it| outline[it.state].role == Role::Busy && self.active.contains(&it))
                {
                    self.mark(Blemish::Doubt(offer), Cause::Missing);
                }
            }
            _ => {}
        }
    }

    #[inline]
    fn begin_step(&mut self, outline: &Outline, offer: Offer) {
        self.steps += 1;
        self.deciding = offer.activation(outline).map(|it| it.state);
        self.finished &= offer.decision != DecisionId::START;
    }

    /// The state that the agent's first behaviour last entered, or else that any did.
    pub fn state(&self) -> Option<StateId> {
        self.state
    }

    /// The innermost states that the agent is in.
    pub fn leaves<'a>(&'a self, outline: &'a Outline) -> impl Iterator<Item = StateId> + 'a {
        let around = |inner: &Activation| Some(Activation { state: outline[inner.state].parent?, ..*inner });
        let mut outer: SmallVec<[Activation; 4]> = self.active.iter().filter_map(around).collect();
        outer.sort_unstable();
        self.active.iter().filter(move |active| outer.binary_search(active).is_err()).map(|leaf| leaf.state)
    }

    /// Whether some of its events were lost with its node.
    pub fn has_gap(&self) -> bool {
        self.has_gap
    }

    /// Why it last failed of its own accord, even if that was handled.
    pub fn failure(&self) -> Option<&Text> {
        self.failure.as_ref()
    }

    /// The label of an agent whose run goes on: only what has already gone wrong counts.
    pub fn label_so_far(&self) -> Label {
        self.first(|blemish| !matches!(blemish, Blemish::Doubt(_) | Blemish::Loss(_))).unwrap_or(self.now(None, None))
    }

    /// The agent's label if the run ends here.
    pub fn label(&self, outline: &Outline, ending: Ending) -> Label {
        let halted = self.stalled || ending == Ending::Quiet;
        let was_cut_short = matches!(ending, Ending::StepLimit | Ending::Livelock);
        let at_the_end = match self.leaves(outline).find(|&leaf| outline[leaf].role == Role::Busy) {
            // A trace that is cut off lacks whatever its nodes had yet to send.
            _ if self.has_gap || (self.is_placed && ending == Ending::CutOff) => {
                Some(self.now(Some(Cause::Missing), None))
            }
            busy @ Some(_) if halted => Some(self.want(outline).unwrap_or(self.now(Some(Cause::Stuck), busy))),
            None if self.active.is_empty() && (self.finished || (outline.dormant && self.steps == 0)) => None,
            None if !self.active.is_empty() && (halted || !was_cut_short) => None,
            busy => Some(self.now(Some(Cause::Budget), busy)),
        };
        let so_far = self.label_so_far();
        at_the_end.filter(|label| so_far.cause.is_none() || label.cause < so_far.cause).unwrap_or(so_far)
    }

    /// The label of an agent that cannot go on, if that is for want of something.
    fn want(&self, outline: &Outline) -> Option<Label> {
        let misses = |trigger| matches!(trigger, Trigger::Message(kind) if self.blemishes.iter().any(|(it, _)| *it == Blemish::Loss(kind)));
        let is_waiting =
            |state: StateId| outline[state].role == Role::Busy && self.active.iter().any(|at| at.state == state);
        self.first(|blemish| matches!(blemish, Blemish::Doubt(_))).or_else(|| {
            let decision =
                outline.decisions.iter().find(|decision| misses(decision.trigger) && is_waiting(decision.state))?;
            Some(self.now(Some(Cause::Missing), Some(decision.state)))
        })
    }

    fn now(&self, cause: Option<Cause>, state: Option<StateId>) -> Label {
        Label { cause, state: state.or(self.state), step: self.steps }
    }

    fn first(&self, counts: impl Fn(Blemish) -> bool) -> Option<Label> {
        let labels = self.blemishes.iter().filter(|(blemish, _)| counts(*blemish));
        labels.map(|(_, label)| *label).min_by_key(|label| label.cause)
    }

    fn mark(&mut self, blemish: Blemish, cause: Cause) {
        if self.blemishes.iter().all(|(standing, _)| *standing != blemish) {
            self.blemishes.push((blemish, self.now(Some(cause), self.deciding)));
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
    ending: Option<Ending>,
    isolated: Option<AgentId>,
}

impl<'a> Judge<'a> {
    /// A judge that has seen nothing yet.
    pub fn new(schema: &'a Schema) -> Self {
        Self { schema, standings: vec![Standing::default(); schema.agents()], ending: None, isolated: None }
    }

    /// Takes the run's next event into account.
    pub fn observe(&mut self, event: &Event) {
        match event.kind {
            EventKind::Ended(ending) => self.ending = Some(ending),
            EventKind::Isolated => self.isolated = Some(event.agent),
            _ if event.agent.index() >= self.standings.len() => {}
            ref kind => self.standings[event.agent.index()].observe(self.schema.outline(event.agent), kind),
        }
    }

    /// How the run ended; cut off until an event says otherwise.
    pub fn ending(&self) -> Ending {
        self.ending.unwrap_or(Ending::CutOff)
    }

    /// Whether it has seen the run's last event. A trace that a crash cut off lacks that.
    pub fn has_seen_the_end(&self) -> bool {
        self.ending.is_some()
    }

    /// What is known of one agent.
    pub fn standing(&self, agent: AgentId) -> &Standing {
        &self.standings[agent.index()]
    }

    /// The label of each agent that takes part, in order.
    pub fn labels(&self) -> impl Iterator<Item = (AgentId, Label)> {
        let cast = self.schema.agent_ids().filter(|&agent| self.isolated.is_none_or(|only| only == agent));
        cast.map(|agent| (agent, self.standing(agent).label(self.schema.outline(agent), self.ending())))
    }
}
