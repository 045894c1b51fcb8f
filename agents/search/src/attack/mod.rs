//! The shortest attacks on a system's properties, and what would stop them.

mod defence;
mod guided;

use defeater_behaviours::{CheckedProperty, Pattern, Program};
use defeater_capture::{BeliefId, Ending, Event, EventKind, Meddler, Meddling, Operation, Target};
use rustc_hash::FxHashSet;

pub use defence::{Defence, Defences};

use crate::search::{Bounds, Effort, NOT_REPEATED, Next, Search, Stop, Visitor};
use crate::space::{Inexact, Power, Setup, Snapshot, Space, Tape};
use crate::store::{Node, Rank};
use crate::trial::{Rehearsal, Stage};

/// Whether the intruder aims at a property: whether it is a `never` or an `always`.
pub fn is_target(property: &CheckedProperty) -> bool {
    matches!(property.pattern, Pattern::Never(_) | Pattern::Always(_))
}

/// A run in which a property fails.
pub struct Attack {
    /// The position of the property.
    pub property: usize,
    /// The run, up to the violation.
    pub run: Rehearsal,
    /// Whether it is sure that none takes fewer operations. Of an undetected attack, no other undetected one.
    pub is_shortest: bool,
}

impl Attack {
    /// What the intruder does, with the event that records each. A hijack counts once.
    pub fn operations(&self) -> impl Iterator<Item = (&Event, &Meddling)> {
        let mut hijacked = FxHashSet::default();
        let all =
            self.run.events.iter().filter_map(|event| {
                if let EventKind::Meddled(done) = &event.kind { Some((event, &**done)) } else { None }
            });
        all.filter(move |(event, done)| match (done.operation, &done.target) {
            (Operation::Hijack, Target::Input(input, _)) => hijacked.insert((event.agent, *input)),
            _ => done.by == Meddler::Intruder,
        })
    }

    /// Whether the alarm was true at some point, up to and including the violation.
    pub fn is_detected(&self) -> bool {
        self.run.outcome.alarm().is_some()
    }
}

/// What a search for attacks came to.
pub struct Attacks {
    /// For each property that can be broken a shortest attack, and then a shortest undetected one if that differs.
    pub found: Vec<Attack>,
    /// What the intruder and the network could do.
    pub powers: Vec<Power>,
    /// The fewest operations that set off the alarm, if the search saw it go off.
    pub alarm: Option<u32>,
    /// How much the search of every state did.
    pub effort: Effort,
    /// Why it did not finish, if it did not.
    pub stop: Option<Stop>,
    /// What it tried only some values of.
    pub inexact: Vec<Inexact>,
    /// It has been through every run with fewer operations than this.
    pub cleared: u32,
    /// The vars, each with its outline, that it left out and took never to overflow.
    pub tallies: Vec<(usize, BeliefId)>,
    /// How many random runs were made, because it stopped short or sampled.
    pub guided_runs: u64,
    /// What would stop the attacks. They are worked out only after a complete search that found some.
    pub defences: Option<Defences>,
}

/// The first states at which each property fails: any at all, and one with no alarm.
struct Hunt {
    any: Vec<Option<(Node, Rank)>>,
    unnoticed: Vec<Option<(Node, Rank)>>,
    alarm: Option<u32>,
}

impl Visitor for Hunt {
    fn state(&mut self, _: &Space, node: Node, rank: Rank, snapshot: &Snapshot) -> Next {
        self.alarm = self.alarm.or(snapshot.is_alarmed.then_some(rank.operations()));
        for &(property, _) in &snapshot.rulings {
            self.any[property].get_or_insert((node, rank));
            self.unnoticed[property] = self.unnoticed[property].or((!snapshot.is_alarmed).then_some((node, rank)));
        }
        match () {
            () if !snapshot.rulings.is_empty() && self.unnoticed.iter().all(Option::is_some) => Next::Finish,
            () if snapshot.is_alarmed && self.any.iter().all(Option::is_some) => Next::Skip,
            () => Next::Expand,
        }
    }
}

impl Attacks {
    /// Attacks the properties at these positions, which must each be [a target](is_target).
    pub fn search(program: &Program, targets: &[usize], bounds: &Bounds) -> Self {
        let mut space = Space::new(
            program,
            Setup { properties: targets.into(), has_faults: true, has_intruder: true, ..Setup::default() },
        );
        let mut hunt = Hunt { any: vec![None; targets.len()], unnoticed: vec![None; targets.len()], alarm: None };
        let search = Search::run(&mut space, bounds, &mut hunt);
        let mut found = Vec::new();
        for ((&property, any), unnoticed) in targets.iter().zip(&hunt.any).zip(&hunt.unnoticed) {
            let noticed =
                any.filter(|(_, rank)| unnoticed.is_none_or(|(_, other)| other.operations() > rank.operations()));
            for (node, rank) in noticed.into_iter().chain(*unnoticed) {
                let Tape { mut plot, now_ns, .. } = search.tape_to(&mut space, node, None);
                plot.end = Some((now_ns, Ending::CutOff));
                let run = Stage::ending_at(program, Some(property)).perform(plot, 0, None);
                assert!(run.shows(&program.properties[property]), "{NOT_REPEATED}");
                found.push(Attack { property, run, is_shortest: rank.operations() <= space.exact_below });
            }
        }
        let Search { effort, stop, store } = search;
        drop(store);
        let (powers, inexact) = (space.powers.clone(), space.inexact.iter().cloned().collect());
        let (cleared, tallies) = (effort.operations.min(space.exact_below), space.tallies());
        let mut attacks = Self {
            found,
            powers,
            alarm: hunt.alarm,
            effort,
            stop,
            inexact,
            cleared,
            tallies,
            guided_runs: 0,
            defences: None,
        };
        if attacks.is_complete() {
            attacks.defences = Defences::find(&mut space, targets, &attacks.found, bounds);
        } else if !matches!(attacks.stop, Some(Stop::Interrupted(_))) {
            drop(space);
            guided::go_on(program, targets, &mut attacks, bounds);
        }
        attacks
    }

    /// Whether all that is not listed is sure not to exist within the budget.
    pub fn is_complete(&self) -> bool {
        self.stop.is_none() && self.inexact.is_empty()
    }
}
