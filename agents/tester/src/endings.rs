//! How a run goes on once its plan has run out.

use std::rc::Rc;

use defeater_behaviours::Machine;
use defeater_capture::{Ending, Offer, Role, StateId, Trigger};
use defeater_runtime::{Cue, Stimulus};
use rustc_hash::FxHashMap;

use crate::atlas::{Atlas, Move, Situation};
use crate::home::Home;
use crate::routes::{Found, Quest};
use crate::solver::Solved;

/// How many steps an agent with no way home is left to itself.
const MOST_IDLE_STEPS: usize = 1000;
/// How many situations are searched for a time-out that ends a wait.
const MOST_WHILE_WAITING: usize = 25_000;

pub struct Endings {
    pub home: Home,
    waits: FxHashMap<(Situation, Offer), Option<Rc<[Move]>>>,
}

fn is_message(trigger: Option<Trigger>) -> bool {
    matches!(trigger, Some(Trigger::Message(_)))
}

impl Endings {
    pub fn new(machine: &Machine, search_limit: usize) -> Self {
        Self { home: Home::new(machine, search_limit), waits: FxHashMap::default() }
    }

    /// The moves by which the agent gives up on a message, with all its peers silent: none if it may
    /// rest where it waits, and `None` if it may not and never gives up.
    pub fn wait_in_vain(&mut self, atlas: &mut Atlas, at: Situation, offer: Offer) -> Solved<Option<Rc<[Move]>>> {
        if let Some(known) = self.waits.get(&(at, offer)) {
            return Ok(known.clone());
        }
        let outline = &atlas.machine.outline;
        let waiter = offer.activation(outline).expect("only a state waits for a message");
        let gives_up = |atlas: &Atlas, made: &Move| {
            let is_own = atlas
                .offer(made)
                .and_then(|offer| offer.activation(outline))
                .is_some_and(|by| by.instance == waiter.instance && by.state <= waiter.state);
            let enters_again = is_own
                && made.fired.is_some_and(|fired| {
                    outline[fired].to.is_some() && is_within(atlas.machine, waiter.state, &outline[fired].from)
                });
            enters_again || atlas.sketch(made.to).active().all(|active| active != waiter)
        };
        let mut route = None;
        for is_choosy in [true, false].into_iter().filter(|_| !atlas.machine.opens_conversations(waiter.state)) {
            let is_goal = |atlas: &Atlas, made: &Move| {
                gives_up(atlas, made) && (!is_choosy || self.home.distance(atlas, made.to).is_some())
            };
            let allows = |atlas: &Atlas, made: &Move| {
                !is_message(atlas.trigger(made)) && (is_goal(atlas, made) || !gives_up(atlas, made))
            };
            let quest = Quest {
                starts: &[at],
                limit: MOST_WHILE_WAITING,
                injects: false,
                allows: &allows,
                is_goal: &is_goal,
                distance: &|_, _| Some(0),
                shortfall: &|_, _| 0,
            };
            if let Found::Route(found) = quest.search(atlas)? {
                route = Some(found.into());
                break;
            }
        }
        let route = route.or_else(|| (outline[waiter.state].role != Role::Busy).then(Rc::default));
        Ok(self.waits.entry((at, offer)).or_insert(route).clone())
    }

    /// A move that fires a default which this run has not. It takes a lost agent to the real dead end.
    pub fn something_new(&self, atlas: &mut Atlas, moves: &[Move]) -> Solved<Option<Move>> {
        let is_new = |made: &&Move| made.fired.is_some() && moves.iter().all(|earlier| earlier.fired != made.fired);
        Ok(atlas.moves(moves[moves.len() - 1].to)?.iter().find(is_new).copied())
    }

    /// Tells and sends nothing more, until no default fires or the agent is seen to go round for ever.
    /// Without `waits`, it stops before the first timer.
    pub fn leave_alone(&self, atlas: &mut Atlas, moves: &mut Vec<Move>, waits: bool) -> Solved<Ending> {
        let (outline, first, mut seen) = (&atlas.machine.outline, moves.len(), FxHashMap::default());
        let mut at = moves[first - 1].to;
        let is_own = |offer: &Offer| !is_message(Some(outline[offer.decision].trigger));
        while let Some(offer) =
            atlas.offers(at).into_iter().find(is_own).filter(|_| waits || atlas.sketch(at).has_pending())
        {
            let again = seen.insert(at, moves.len());
            if again.is_some() || seen.len() > MOST_IDLE_STEPS {
                let takes_time = moves[again.unwrap_or(first)..]
                    .iter()
                    .any(|made| matches!(atlas.trigger(made), Some(Trigger::Timer(after)) if !after.is_zero()));
                return Ok(if again.is_some() && !takes_time { Ending::Livelock } else { Ending::StepLimit });
            }
            moves.extend(atlas.after(at, Cue::Give(Stimulus::silent(offer))));
            at = moves[moves.len() - 1].to;
        }
        let is_busy = |offer: &Offer| outline[outline[offer.decision].state].role == Role::Busy;
        let possible = atlas
            .moves(at)?
            .iter()
            .filter(|made| waits && made.fired.is_some())
            .filter_map(|made| atlas.offer(made))
            .find(is_busy);
        moves.extend(possible.and_then(|offer| atlas.after(at, Cue::Withhold(offer))));
        Ok(Ending::Quiet)
    }
}

/// Whether `state` is one of `states`, or inside one.
fn is_within(machine: &Machine, state: StateId, states: &[StateId]) -> bool {
    std::iter::successors(Some(state), |&inner| machine.outline[inner].parent).any(|around| states.contains(&around))
}
