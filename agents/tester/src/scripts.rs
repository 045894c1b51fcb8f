//! Turns routes and windows into the scripts of whole runs.
//!
//! The step function is pure, so the test agent can see where a disruption will send the agent, and
//! plan again from there, before any run is made.

use std::collections::VecDeque;

use defeater_capture::{AgentId, DecisionId, DefaultId, Ending, Role, Trigger};
use defeater_runtime::Cue;
use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::atlas::{Atlas, CueId, Move};
use crate::disruption::{Disruption, DisruptionKind, Disruptor};
use crate::endings::Endings;
use crate::home::Homeward;
use crate::paths::follow;
use crate::routes::fired_along;
use crate::solver::Solved;
use crate::survey::{Survey, reads_vars};

/// The agent and the cues of each run, with how it ends and what was disrupted. Identical runs share an entry.
pub type Scripts = IndexMap<(AgentId, Box<[CueId]>), (Ending, Box<[Disruption]>), FxBuildHasher>;

/// One run, written out in full.
pub struct Script {
    pub agent: AgentId,
    pub cues: Vec<Cue>,
    pub ending: Ending,
    pub disruptions: Box<[Disruption]>,
}

/// What can go wrong at a decision.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Trouble {
    Gap,
    Conflict(DefaultId),
    Failure(Option<DefaultId>),
}

impl Trouble {
    fn of(made: &Move) -> Option<Self> {
        match made.fired {
            fired if made.fails => (!made.injects).then_some(Self::Failure(fired)),
            Some(fired) => made.conflict.then_some(Self::Conflict(fired)),
            None => (!made.undecided).then_some(Self::Gap),
        }
    }
}

pub struct Playwright<'a, 'b> {
    atlas: &'a mut Atlas<'b>,
    pub endings: Endings,
    disruptor: Disruptor,
    pub scripts: Scripts,
    /// The kind of disruption in each of the latest scripts, and its position.
    pub latest: Vec<(DisruptionKind, usize)>,
    /// For some decisions of busy states, a message that passes no guard.
    pub gaps: IndexMap<DecisionId, CueId>,
    /// The troubles that some script already shows.
    shown: FxHashSet<(DecisionId, Trouble)>,
    /// How many more steps may be scripted.
    pub allowance: usize,
}

/// A run that is being written.
struct Draft {
    moves: Vec<Move>,
    disruptions: Vec<Disruption>,
    /// The moves planned next. When there are none, the run makes for home.
    ahead: VecDeque<Move>,
    /// Whether the agent waits for a message that will not come.
    is_stranded: bool,
    /// That of the disruption which it is written for.
    kind: Option<DisruptionKind>,
}

impl Draft {
    /// Follows `route` up to the move at `position`.
    fn along(route: &[Move], position: usize) -> Self {
        let mut draft = Self {
            moves: Vec::with_capacity(route.len()),
            disruptions: Vec::new(),
            ahead: route[position..].iter().copied().collect(),
            is_stranded: false,
            kind: None,
        };
        route[..position].iter().for_each(|made| draft.push(*made));
        draft
    }

    /// The way to a transition that handles a failure has a disruption of its own.
    fn push(&mut self, made: Move) {
        let injection = made.fired.filter(|_| made.injects).map(|default| Disruption {
            step: self.moves.len(),
            default,
            kind: DisruptionKind::Fail,
        });
        self.disruptions.extend(injection);
        self.moves.push(made);
    }
}

/// The defaults of a longer window that have yet to be disrupted, and how.
struct Pending {
    defaults: FixedBitSet,
    kind: DisruptionKind,
}

impl<'a, 'b> Playwright<'a, 'b> {
    pub fn new(atlas: &'a mut Atlas<'b>, search_limit: usize) -> Self {
        let endings = Endings::new(atlas.machine, search_limit);
        let (disruptor, (scripts, latest, gaps, shown)) = (Disruptor::new(atlas.machine), Default::default());
        Self { atlas, endings, disruptor, scripts, latest, gaps, shown, allowance: usize::MAX }
    }

    pub fn nominal(&mut self, route: &[Move]) -> Solved<()> {
        self.finish(Draft::along(route, route.len()), None)
    }

    /// A run for each default that truthful information can make fail.
    pub fn failures(&mut self, survey: &Survey) -> Solved<()> {
        for &at in &survey.situations {
            for failing in self.atlas.moves(at)?.iter().filter(|made| made.fails) {
                if self.is_news(failing) {
                    self.nominal(&survey.route(*failing))?;
                }
            }
        }
        Ok(())
    }

    /// A run for each gap or conflict that depends on the vars, and that no window has shown.
    pub fn troubles_with_vars(&mut self, survey: &Survey) -> Solved<()> {
        let outline = &self.atlas.machine.outline;
        let depends: Vec<_> =
            (0..outline.decisions.len()).map(|decision| reads_vars(self.atlas.machine, decision.into())).collect();
        for &at in &survey.situations {
            let mut tried = FxHashSet::default();
            for made in self.atlas.moves(at)?.iter().filter(|made| !made.fails) {
                let Some(offer) = self.atlas.offer(made).filter(|offer| depends[offer.decision.index()]) else {
                    continue;
                };
                let decision = &outline[offer.decision];
                let may_halt =
                    outline[decision.state].role == Role::Busy && !matches!(decision.trigger, Trigger::Message(_));
                let kinds = [
                    (DisruptionKind::False, may_halt && !self.shown.contains(&(offer.decision, Trouble::Gap))),
                    (DisruptionKind::Conflict, true),
                ];
                for (kind, _) in kinds.into_iter().filter(|(_, is_wanted)| *is_wanted) {
                    let is_lied_about = self.atlas.machine.base_of(offer.decision).is_none();
                    let others = if is_lied_about && tried.insert((offer, made.fired, kind)) {
                        self.disruptor.instead_of(self.atlas, made, kind)?
                    } else {
                        Default::default()
                    };
                    let is_of_kind = |instead: &&Move| {
                        if kind == DisruptionKind::False {
                            Trouble::of(instead) == Some(Trouble::Gap)
                        } else {
                            instead.conflict
                        }
                    };
                    for instead in std::iter::once(made).chain(others.iter()).filter(is_of_kind) {
                        if self.allowance > 0 && self.is_news(instead) {
                            let route = survey.route(*made);
                            let mut draft = Draft::along(&route[..route.len() - 1], route.len() - 1);
                            let default = made.fired.or(decision.defaults.first().copied()).unwrap_or(DefaultId::START);
                            self.disrupt(&mut draft, default, *instead, kind)?;
                            self.finish(draft, None)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// A run for every disruption that applies to the move at `position`.
    pub fn single(&mut self, route: &[Move], position: usize) -> Solved<()> {
        let Some(default) = route[position].fired.filter(|_| !route[position].injects) else { return Ok(()) };
        // What a rule turns on was told when its cycle opened.
        let is_in_cycle = |at: &usize| self.atlas.trigger(&route[*at]) == Some(Trigger::Cycle);
        let position = (0..=position).rfind(|at| !is_in_cycle(at)).expect("a route begins with the start");
        let planned = Move { fired: Some(default), ..route[position] };
        for kind in DisruptionKind::ALONE {
            for instead in self.disruptor.instead_of(self.atlas, &planned, kind)?.iter() {
                if self.allowance > 0 {
                    let mut draft = Draft::along(route, position);
                    self.disrupt(&mut draft, default, *instead, kind)?;
                    self.finish(draft, None)?;
                }
            }
        }
        Ok(())
    }

    /// A run for each kind, which disrupts each default of the moves from `first` to `last` that the agent still comes to.
    pub fn chain(&mut self, route: &[Move], first: usize, last: usize) -> Solved<()> {
        // An agent that cannot recover comes to nothing after a failure, so that run is the one of a single window.
        let can_recover = self.disruptor.can_recover;
        for kind in DisruptionKind::ALONE.into_iter().filter(|&kind| kind != DisruptionKind::Fail || can_recover) {
            if self.allowance > 0 {
                self.disrupt_each(route, first, fired_along(&route[first..=last]), kind)?;
            }
        }
        Ok(())
    }

    /// The run that disrupts each of `defaults` from the move at `first` on, if it comes to any. It is not kept.
    pub fn try_out(
        &mut self,
        route: &[Move],
        first: usize,
        defaults: &[DefaultId],
        kind: DisruptionKind,
    ) -> Solved<Option<Script>> {
        self.disrupt_each(route, first, defaults.iter().copied(), kind)?;
        Ok(self.scripts.pop().map(|((agent, cues), (ending, disruptions))| Script {
            agent,
            cues: cues.iter().map(|&cue| self.atlas.cue(cue).clone()).collect(),
            ending,
            disruptions,
        }))
    }

    fn disrupt_each(
        &mut self,
        route: &[Move],
        first: usize,
        wanted: impl Iterator<Item = DefaultId>,
        kind: DisruptionKind,
    ) -> Solved<()> {
        let mut defaults = FixedBitSet::with_capacity(self.atlas.machine.outline.defaults.len());
        defaults.extend(wanted.map(DefaultId::index));
        self.finish(Draft::along(route, first), Some(Pending { defaults, kind }))
    }

    /// Whether a move shows a trouble that no script has. It is then taken as shown.
    fn is_news(&mut self, made: &Move) -> bool {
        let trouble = self.atlas.offer(made).zip(Trouble::of(made));
        trouble.is_some_and(|(offer, trouble)| self.shown.insert((offer.decision, trouble)))
    }

    /// Takes a draft to its end, and keeps it unless it is the same as another.
    fn finish(&mut self, mut draft: Draft, mut pending: Option<Pending>) -> Solved<()> {
        let ending = loop {
            let planned = match (draft.ahead.front(), draft.moves.last()) {
                (Some(planned), _) => *planned,
                (None, None) => unreachable!("a route has a start"),
                // A restart would clear the failure, and hide the fault.
                (None, Some(last)) if last.fails && !last.injects => break Ending::Quiet,
                (None, Some(_)) if draft.is_stranded => {
                    break self.endings.leave_alone(self.atlas, &mut draft.moves, false)?;
                }
                (None, Some(last)) => match self.endings.home.next_step(self.atlas, last.to)? {
                    Homeward::By(planned) => planned,
                    Homeward::Arrived => break Ending::Quiet,
                    Homeward::Unknown => break Ending::StepLimit,
                    Homeward::NoWay => match self.endings.something_new(self.atlas, &draft.moves)? {
                        Some(planned) => planned,
                        None => break self.endings.leave_alone(self.atlas, &mut draft.moves, true)?,
                    },
                },
            };
            match pending.as_mut().map(|pending| self.next_disruption(planned, pending)).transpose()?.flatten() {
                Some((default, instead, kind)) => self.disrupt(&mut draft, default, instead, kind)?,
                None => {
                    draft.ahead.pop_front();
                    draft.push(planned);
                }
            }
        };
        // A long run that turns out to be a repeat has still cost its time.
        self.allowance = self.allowance.saturating_sub(draft.moves.len());
        if pending.is_none() || !draft.disruptions.is_empty() {
            // Letting time pass is no step of the agent's, so it is not counted.
            if let Some(wait) = self.atlas.cues.get_index_of(&Cue::Wait) {
                let waits = Vec::from_iter((0..draft.moves.len()).filter(|&at| draft.moves[at].cue.0 as usize == wait));
                draft.disruptions.iter_mut().for_each(|done| done.step -= waits.partition_point(|&at| at < done.step));
            }
            let key = (self.atlas.me(draft.moves[0].from), draft.moves.iter().map(|made| made.cue).collect());
            let (entry, kind) = (self.scripts.entry(key), pending.map(|pending| pending.kind).or(draft.kind));
            self.latest.extend(kind.map(|kind| (kind, entry.index())));
            entry.or_insert_with(|| (ending, draft.disruptions.into()));
        }
        Ok(())
    }

    /// If the decision of `planned` weighs a pending default: that default, and a move that disrupts it.
    fn next_disruption(
        &mut self,
        planned: Move,
        pending: &mut Pending,
    ) -> Solved<Option<(DefaultId, Move, DisruptionKind)>> {
        let is_pending = |made: &Move| made.fired.is_some_and(|fired| pending.defaults.contains(fired.index()));
        let target = if is_pending(&planned) || planned.fired.is_none() {
            Some(planned).filter(is_pending)
        } else {
            let (offer, moves) = (self.atlas.offer(&planned), self.atlas.moves(planned.from)?);
            moves.iter().copied().find(|made| is_pending(made) && self.atlas.offer(made) == offer)
        };
        let Some((target, default)) = target.and_then(|target| Some((target, target.fired?))) else { return Ok(None) };
        pending.defaults.remove(default.index());
        Ok(self
            .disruptor
            .instead_of(self.atlas, &target, pending.kind)?
            .first()
            .map(|&instead| (default, instead, pending.kind)))
    }

    /// Makes the move `instead` of one that fires `default`, and plans again from where that leaves the agent.
    fn disrupt(&mut self, draft: &mut Draft, default: DefaultId, instead: Move, kind: DisruptionKind) -> Solved<()> {
        draft.disruptions.push(Disruption { step: draft.moves.len(), default, kind });
        draft.moves.push(instead);
        draft.kind = Some(kind);
        if let Cue::Withhold(offer) = *self.atlas.cue(instead.cue) {
            let giving_up = self.endings.wait_in_vain(self.atlas, instead.to, offer)?;
            (draft.is_stranded, draft.ahead) =
                (giving_up.is_none(), giving_up.iter().flat_map(|moves| moves.iter().copied()).collect());
            return Ok(());
        }
        self.is_news(&instead);
        let is_ignored = matches!(self.atlas.trigger(&instead), Some(Trigger::Message(_)))
            && instead.fired.is_none()
            && !instead.fails;
        if let Some(offer) = self.atlas.offer(&instead).filter(|_| is_ignored && kind == DisruptionKind::False) {
            let outline = &self.atlas.machine.outline;
            if outline[outline[offer.decision].state].role == Role::Busy {
                self.gaps.entry(offer.decision).or_insert(instead.cue);
            }
        }
        if instead.fired == Some(default) && !instead.injects {
            draft.ahead.pop_front();
        } else if !is_ignored {
            draft.ahead.clear();
        }
        if draft.ahead.front().is_some_and(|planned| planned.from != instead.to) {
            let rest: Vec<_> = draft.ahead.iter().filter_map(|made| made.fired).collect();
            draft.ahead = follow(self.atlas, &[instead.to], &rest)?.unwrap_or_default().into();
        }
        Ok(())
    }
}
