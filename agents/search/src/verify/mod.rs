//! Proves or refutes a system's properties, and looks for what is wrong with any system.
//!
//! The questions are dealt out to [inquiries](inquiry), so that those with the same slice share one search.

mod checks;
mod graph;
mod inquiry;
mod product;

use std::collections::VecDeque;
use std::sync::Arc;

use defeater_behaviours::{Pattern, Program};
use defeater_capture::{BeliefId, Members};
use indexmap::IndexMap;

pub use checks::{Flaw, Unused};
pub(crate) use product::Views;

use crate::property::Vacuity;
use crate::search::{Bounds, Effort, NOT_REPEATED, Stop};
use crate::slice::Slice;
use crate::space::{Inexact, beliefs_kept, tick_ns};
use crate::trial::Rehearsal;
use inquiry::{Inquiry, Replies, Reply};

/// The ways of making a search smaller or quicker. None turns a proof into a refutation, or back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reductions {
    /// Whether the agents, events, rules and vars that cannot affect a property are left out.
    pub slicing: bool,
    /// Whether the members of a family are taken for each other, where nothing tells them apart.
    pub symmetry: bool,
    /// How many threads may work; 0 for one on each core.
    pub threads: usize,
}

impl Default for Reductions {
    fn default() -> Self {
        Self { slicing: true, symmetry: true, threads: 0 }
    }
}

/// What a property comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// It is proved.
    Holds,
    /// It is refuted.
    Violated,
    /// The search stopped at a limit, or tried only some values.
    Undecided,
}

/// A run that shows something. It has been made, and not only planned.
pub struct Example {
    /// The run. If it is endless, it has gone round its loop once.
    pub run: Rehearsal,
    /// How many of its steps come before the loop, if it has one.
    pub loops_from: Option<usize>,
}

/// How far one search went, and what it left out.
#[derive(Debug)]
pub struct Scope {
    /// How much it did.
    pub effort: Effort,
    /// Why it stopped short, if it did.
    pub stop: Option<Stop>,
    /// What it tried only some values of.
    pub inexact: Vec<Inexact>,
    /// The agents, events and rules that it cut.
    pub slice: Slice,
    /// The vars and tables of the other agents that it left out, each with its outline.
    pub forgotten: Vec<(usize, BeliefId)>,
    /// Those of them that it took never to overflow.
    pub tallies: Vec<(usize, BeliefId)>,
    /// The families whose members it took for each other.
    pub families: Vec<Members>,
}

impl Scope {
    /// Whether what it did not find is sure not to be there.
    pub fn is_complete(&self) -> bool {
        self.stop.is_none() && self.inexact.is_empty()
    }
}

/// The answer for one property.
pub struct Judgement {
    /// The position of the property.
    pub property: usize,
    /// What it comes to.
    pub answer: Answer,
    /// The counterexample or, for `possible`, the witness.
    pub example: Option<Example>,
    /// Why it holds for nothing, if it does.
    pub vacuity: Option<Vacuity>,
    /// The search that says so.
    pub scope: Arc<Scope>,
}

/// What the checks found.
pub struct Inspection {
    /// Each flaw, with a run that shows it.
    pub flaws: Vec<(Flaw, Example)>,
    /// It is empty unless the search was complete.
    pub unused: Unused,
    /// The search that says so.
    pub scope: Arc<Scope>,
}

/// What has been proved and refuted of one system.
#[derive(Default)]
pub struct Verification {
    /// In the order of the properties.
    pub judgements: Vec<Judgement>,
    /// `None` if the checks were not asked for.
    pub inspection: Option<Inspection>,
}

impl Verification {
    /// Decides the properties at these positions and, with `has_checks`, looks for [flaws](Flaw).
    ///
    /// # Panics
    /// If a run that was found cannot be made, which takes a closure that is not pure.
    pub fn new(
        program: &Program,
        properties: &[usize],
        has_checks: bool,
        reductions: Reductions,
        bounds: &Bounds,
    ) -> Self {
        let (mut verification, mut pending) = (Self::default(), plan(program, properties, has_checks, reductions));
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(reductions.threads).build().expect("threads can be started");
        while let Some(inquiry) = pending.pop_front() {
            let replies = pool.install(|| inquiry.make(program, bounds));
            pending.extend(verification.take(program, &inquiry, replies));
        }
        verification.judgements.sort_by_key(|judgement| judgement.property);
        verification
    }

    /// Notes what a search has said, and gives the searches that should follow it.
    fn take(
        &mut self,
        program: &Program,
        inquiry: &Inquiry,
        Replies { scope, properties, flaws, unused }: Replies,
    ) -> Vec<Inquiry> {
        let (scope, mut further) = (Arc::new(scope), Vec::new());
        let may_do_better = !scope.is_complete() && !matches!(scope.stop, Some(Stop::Interrupted(_)));
        let slice = inquiry.slice.as_ref().map(|_| Slice::default());
        let mut again = Inquiry { properties: Vec::new(), has_checks: false, slice, uses_symmetry: false };
        for (property, reply) in properties {
            let is_sought = matches!(program.properties[property].pattern, Pattern::Possible(_));
            let result = |is_found| if is_found == is_sought { Answer::Holds } else { Answer::Violated };
            let (answer, example, vacuity) = match reply {
                Reply::Found(example) => (result(true), Some(example), None),
                Reply::Nothing(vacuity) if scope.is_complete() => (result(false), None, vacuity.filter(|_| !is_sought)),
                Reply::Nothing(_) => (Answer::Undecided, None, None),
                Reply::AskAgain => {
                    again.properties.push(property);
                    continue;
                }
            };
            if answer == Answer::Undecided && may_do_better {
                add_narrower(program, inquiry, Some(property), &mut further);
            }
            self.judgements.retain(|earlier| earlier.property != property);
            self.judgements.push(Judgement { property, answer, example, vacuity, scope: scope.clone() });
        }
        match flaws {
            Some(Reply::Found(mut flaws)) => {
                if may_do_better {
                    add_narrower(program, inquiry, None, &mut further);
                }
                let mut earlier = self.inspection.take().map(|it| it.flaws).unwrap_or_default();
                earlier.retain(|(flaw, _)| flaws.iter().all(|(again, _)| again != flaw));
                flaws.append(&mut earlier);
                self.inspection = Some(Inspection { flaws, unused, scope: scope.clone() });
            }
            other => again.has_checks = other.is_some(),
        }
        if again.has_checks || !again.properties.is_empty() {
            let is_reduced = scope.slice != Slice::default() || !scope.families.is_empty();
            assert!(is_reduced, "{NOT_REPEATED}");
            further.push(again);
        }
        further
    }
}

/// Properties share a search if it runs the same agents and events for each. The checks need them all.
fn plan(program: &Program, properties: &[usize], has_checks: bool, reductions: Reductions) -> VecDeque<Inquiry> {
    let slice_for = |some: &[usize]| {
        Slice::for_properties(&program.system, &some.iter().map(|&at| &program.properties[at]).collect::<Vec<_>>())
    };
    let mut groups = IndexMap::<Slice, Vec<usize>>::new();
    for &property in properties {
        let slice =
            if reductions.slicing { Slice { rules: Vec::new(), ..slice_for(&[property]) } } else { Slice::default() };
        groups.entry(if slice.is_whole() { Slice::default() } else { slice }).or_default().push(property);
    }
    if has_checks {
        groups.entry(Slice::default()).or_default();
    }
    let inquiry = |(shared, properties): (Slice, Vec<usize>)| {
        let has_checks = has_checks && shared.is_whole();
        let slice = reductions.slicing.then(|| if has_checks { shared } else { slice_for(&properties) });
        Inquiry { properties, has_checks, slice, uses_symmetry: reductions.symmetry }
    };
    groups.into_iter().map(inquiry).collect()
}

/// Plans another search for a property that a shared one left open, or without one for the checks, if it would keep less on its own.
fn add_narrower(program: &Program, shared: &Inquiry, property: Option<usize>, further: &mut Vec<Inquiry>) {
    if shared.properties.len() + usize::from(shared.has_checks) == 1 {
        return;
    }
    let slice_for = |at: usize| Slice::for_properties(&program.system, &[&program.properties[at]]);
    let slice = shared.slice.as_ref().map(|_| property.map(slice_for).unwrap_or_default());
    let own = Inquiry { properties: Vec::from_iter(property), has_checks: property.is_none(), slice, ..*shared };
    let keeps = |it: &Inquiry| {
        let beliefs = it.slice.as_ref().map(|slice| beliefs_kept(program, &it.properties, slice, it.has_checks));
        let Slice { agents, events, .. } = it.slice.clone().unwrap_or_default();
        (beliefs, agents, events, tick_ns(&program.system, it.properties.iter().map(|&at| &program.properties[at])))
    };
    if keeps(&own) != keeps(shared) {
        match further.iter_mut().find(|other| other.slice == own.slice && keeps(other) == keeps(&own)) {
            Some(other) => {
                other.properties.extend(property);
                other.has_checks |= own.has_checks;
            }
            None => further.push(own),
        }
    }
}
