//! Turns routes and windows into the scripts of whole runs.
//!
//! The step function is pure, so the test agent can see where a disruption will send the agent, and
//! plan again from there, before any run is made.

use std::collections::VecDeque;

use defeater_capture::{DecisionId, DefaultId, Ending, Role, Trigger};
use defeater_runtime::Cue;
use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::atlas::{Atlas, CueId, Move, Situation};
use crate::disruption::{Disruption, DisruptionKind, Disruptor};
use crate::paths::follow;
use crate::routes::{Home, Homeward};
use crate::solver::Solved;

/// How many steps an agent with no way home is left to itself.
const MOST_IDLE_STEPS: usize = 1000;

/// The cues of each run, with how it ends and what was disrupted. Identical runs share an entry.
pub type Scripts = IndexMap<Box<[CueId]>, (Ending, Box<[Disruption]>), FxBuildHasher>;

pub struct Playwright<'a, 'b> {
    atlas: &'a mut Atlas<'b>,
    pub home: Home,
    disruptor: Disruptor,
    pub scripts: Scripts,
    /// For some decisions of busy states, a message that passes no guard.
    pub gaps: IndexMap<DecisionId, CueId>,
    /// The decisions, with what fires, for which a truthful failure has been scripted.
    failures: FxHashSet<(DecisionId, Option<DefaultId>)>,
    /// How many more steps may be scripted.
    pub allowance: usize,
}

/// A run that is being written.
struct Draft {
    moves: Vec<Move>,
    disruptions: Vec<Disruption>,
    /// The moves planned next. When there are none, the run makes for home.
    ahead: VecDeque<Move>,
}

impl Draft {
    /// Follows `route` up to the move at `position`.
    fn along(route: &[Move], position: usize) -> Self {
        Self {
            moves: route[..position].into(),
            disruptions: Vec::new(),
            ahead: route[position..].iter().copied().collect(),
        }
    }

    fn at(&self) -> Situation {
        self.moves.last().map_or(Situation::NEW, |last| last.to)
    }
}

/// The defaults of a longer window that have yet to be disrupted, and how.
struct Pending {
    defaults: FixedBitSet,
    kind: DisruptionKind,
}

impl<'a, 'b> Playwright<'a, 'b> {
    pub fn new(atlas: &'a mut Atlas<'b>, search_limit: usize, allowance: usize) -> Self {
        let home = Home::new(&atlas.machine.outline, search_limit);
        let (disruptor, scripts, gaps, failures) = Default::default();
        Self { atlas, home, disruptor, scripts, gaps, failures, allowance }
    }

    pub fn nominal(&mut self, route: &[Move]) -> Solved<()> {
        self.finish(Draft::along(route, route.len()), None)
    }

    /// A run for each truthful telling beside `route` that makes a guard or an action fail.
    pub fn failures_beside(&mut self, route: &[Move]) -> Solved<()> {
        for (position, planned) in route.iter().enumerate() {
            for failing in self.atlas.moves(planned.from)?.iter().filter(|made| made.fails) {
                if self.failures.insert((self.atlas.cue(failing.cue).decision(), failing.fired)) {
                    self.nominal(&[&route[..position], &[*failing]].concat())?;
                }
            }
        }
        Ok(())
    }

    /// A run for every disruption that applies to the move at `position`.
    pub fn single(&mut self, route: &[Move], position: usize) -> Solved<()> {
        for kind in DisruptionKind::ALL {
            for instead in self.disruptor.instead_of(self.atlas, &route[position], kind)?.iter() {
                if self.allowance > 0 {
                    let mut draft = Draft::along(route, position);
                    self.disrupt(&mut draft, route[position], *instead, kind)?;
                    self.finish(draft, None)?;
                }
            }
        }
        Ok(())
    }

    /// A run for each kind, which disrupts each default of the moves from `first` to `last` that the agent still comes to.
    pub fn chain(&mut self, route: &[Move], first: usize, last: usize) -> Solved<()> {
        // An agent that has failed comes to nothing more, so that run is the one of a single window.
        for kind in [DisruptionKind::False, DisruptionKind::Unknown, DisruptionKind::Conflict] {
            if self.allowance > 0 {
                let mut defaults = FixedBitSet::with_capacity(self.atlas.machine.outline.defaults.len());
                defaults.extend(route[first..=last].iter().filter_map(|made| Some(made.fired?.index())));
                self.finish(Draft::along(route, first), Some(Pending { defaults, kind }))?;
            }
        }
        Ok(())
    }

    /// Takes a draft to its end, and keeps it unless it is the same as another.
    fn finish(&mut self, mut draft: Draft, mut pending: Option<Pending>) -> Solved<()> {
        let ending = loop {
            let planned = match draft.ahead.front() {
                Some(planned) => *planned,
                None if self.awaits_withheld_message(&draft) => break Ending::Quiet,
                None => match self.home.from(self.atlas, draft.at())? {
                    Homeward::By(planned) => planned,
                    Homeward::Arrived => break Ending::Quiet,
                    Homeward::Unknown => break Ending::StepLimit,
                    Homeward::NoWay => match self.something_new(&draft)? {
                        Some(planned) => planned,
                        None => break self.leave_alone(&mut draft)?,
                    },
                },
            };
            match pending.as_mut().map(|pending| self.next_disruption(planned, pending)).transpose()?.flatten() {
                Some((target, instead, kind)) => self.disrupt(&mut draft, target, instead, kind)?,
                None => {
                    draft.ahead.pop_front();
                    draft.moves.push(planned);
                }
            }
        };
        // A long run that turns out to be a repeat has still cost its time.
        self.allowance = self.allowance.saturating_sub(draft.moves.len());
        if pending.is_none() || !draft.disruptions.is_empty() {
            let cues = draft.moves.iter().map(|made| made.cue).collect();
            self.scripts.entry(cues).or_insert_with(|| (ending, draft.disruptions.into()));
        }
        Ok(())
    }

    /// If the decision of `planned` weighs a pending default: the move that fires it, and one to make instead.
    fn next_disruption(
        &mut self,
        planned: Move,
        pending: &mut Pending,
    ) -> Solved<Option<(Move, Move, DisruptionKind)>> {
        let is_pending = |made: &Move| made.fired.is_some_and(|fired| pending.defaults.contains(fired.index()));
        let target = if is_pending(&planned) || planned.fired.is_none() {
            Some(planned).filter(is_pending)
        } else {
            let (decision, moves) = (self.atlas.cue(planned.cue).decision(), self.atlas.moves(planned.from)?);
            moves.iter().copied().find(|made| is_pending(made) && self.atlas.cue(made.cue).decision() == decision)
        };
        let Some((target, default)) = target.and_then(|target| Some((target, target.fired?))) else { return Ok(None) };
        pending.defaults.remove(default.index());
        Ok(self
            .disruptor
            .instead_of(self.atlas, &target, pending.kind)?
            .first()
            .map(|&instead| (target, instead, pending.kind)))
    }

    /// Makes the move `instead` of `target`, and plans again from where that leaves the agent.
    fn disrupt(&mut self, draft: &mut Draft, target: Move, instead: Move, kind: DisruptionKind) -> Solved<()> {
        let default = target.fired.expect("only a move that fires is disrupted");
        draft.disruptions.push(Disruption { step: draft.moves.len(), default, kind });
        draft.moves.push(instead);
        if matches!(self.atlas.cue(instead.cue), Cue::Withhold(_)) {
            draft.ahead.clear();
            return self.wait_in_vain(draft);
        }
        let decision = &self.atlas.machine.outline[self.atlas.cue(instead.cue).decision()];
        let is_ignored = matches!(decision.trigger, Trigger::Message(_)) && instead.fired.is_none() && !instead.fails;
        if is_ignored && kind == DisruptionKind::False && self.atlas.machine.outline[decision.state].role == Role::Busy
        {
            self.gaps.entry(self.atlas.cue(instead.cue).decision()).or_insert(instead.cue);
        }
        if instead.fired == target.fired {
            draft.ahead.pop_front();
        } else if !is_ignored {
            draft.ahead.clear();
        }
        if draft.ahead.front().is_some_and(|planned| planned.from != instead.to) {
            let rest: Vec<_> = draft.ahead.iter().filter_map(|made| made.fired).collect();
            draft.ahead = follow(self.atlas, instead.to, &rest)?.unwrap_or_default().into();
        }
        Ok(())
    }

    /// The peers stay silent until the agent gives up on them, so only its timers can move it.
    fn wait_in_vain(&mut self, draft: &mut Draft) -> Solved<()> {
        while self.awaits_withheld_message(draft) {
            let (outline, moves) = (&self.atlas.machine.outline, self.atlas.moves(draft.at())?);
            let mut best = None;
            for made in moves.iter() {
                if matches!(outline[self.atlas.cue(made.cue).decision()].trigger, Trigger::Timer(_)) {
                    let is_lost = !matches!(self.home.from(self.atlas, made.to)?, Homeward::Arrived | Homeward::By(_));
                    let rank = (is_lost, !self.enters(made), made.fired.is_none());
                    best = best.filter(|(best_rank, _)| *best_rank <= rank).or(Some((rank, *made)));
                }
            }
            let Some((_, made)) = best else { break };
            draft.moves.push(made);
        }
        Ok(())
    }

    fn awaits_withheld_message(&self, draft: &Draft) -> bool {
        let since = draft
            .disruptions
            .last()
            .filter(|last| last.kind == DisruptionKind::Unknown)
            .map(|last| &draft.moves[last.step..]);
        since.is_some_and(|since| {
            matches!(self.atlas.cue(since[0].cue), Cue::Withhold(_)) && !since.iter().any(|made| self.enters(made))
        })
    }

    fn enters(&self, made: &Move) -> bool {
        made.fired.is_some_and(|fired| self.atlas.machine.outline[fired].to.is_some())
    }

    /// A move that fires a default which this run has not. It takes a lost agent to the real dead end.
    fn something_new(&mut self, draft: &Draft) -> Solved<Option<Move>> {
        let is_new =
            |made: &&Move| made.fired.is_some() && draft.moves.iter().all(|earlier| earlier.fired != made.fired);
        Ok(self.atlas.moves(draft.at())?.iter().find(is_new).copied())
    }

    /// Tells and sends nothing more, until no default fires or the agent is seen to go round for ever.
    fn leave_alone(&mut self, draft: &mut Draft) -> Solved<Ending> {
        let (machine, first) = (self.atlas.machine, draft.moves.len());
        let is_message = |decision: &DecisionId| matches!(machine.outline[*decision].trigger, Trigger::Message(_));
        let mut seen = FxHashMap::default();
        while let Some(decision) =
            machine.offers_in(self.atlas.phase(draft.at())).find(|decision| !is_message(decision))
        {
            let again = seen.insert(draft.at(), draft.moves.len());
            if again.is_some() || seen.len() > MOST_IDLE_STEPS {
                let mut triggers = draft.moves[again.unwrap_or(first)..]
                    .iter()
                    .map(|made| machine.outline[self.atlas.cue(made.cue).decision()].trigger);
                let takes_time = triggers.any(|trigger| matches!(trigger, Trigger::Timer(after) if !after.is_zero()));
                return Ok(if again.is_some() && !takes_time { Ending::Livelock } else { Ending::StepLimit });
            }
            draft.moves.push(self.atlas.after_silence(draft.at(), decision));
        }
        if let Some(possible) = self.atlas.moves(draft.at())?.iter().find(|made| made.fired.is_some()) {
            let withheld = self.atlas.intern(Cue::Withhold(self.atlas.cue(possible.cue).decision()));
            draft.moves.push(self.atlas.after(draft.at(), withheld));
        }
        Ok(Ending::Quiet)
    }
}
