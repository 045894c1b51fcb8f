//! Tightly coupled situations: chains of rules in which each sets off the next, each shown by a case.

use defeater_behaviours::expr::{Expr, Place};
use defeater_behaviours::{Rank, Setup};
use defeater_capture::Value;
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use crate::{Base, Case, Graphs};

/// No more links than this are followed.
const MOST_FOLLOWED: usize = 2000;
/// A link is tried with so many values for its second rule.
const WAYS: usize = 4;

/// The situations that begin at some rules.
#[derive(Default)]
pub struct Situations {
    /// Each chain, with a case in which its rules fire in that order. Each link is in one chain.
    pub chains: Vec<(Vec<Rank>, Case)>,
    /// Whether links were left because there were too many.
    pub is_partial: bool,
}

struct Follower<'a> {
    base: &'a Base<'a>,
    /// How many more rules may fire.
    firings_left: &'a mut usize,
}

impl Situations {
    /// Follows the links from each of `roots`, which come with legal cases.
    pub(crate) fn follow(
        base: &Base,
        graphs: &Graphs,
        mut roots: Vec<(Rank, Vec<Setup>)>,
        firings_left: &mut usize,
    ) -> Self {
        // A rule that another sets off is first seen in the middle of that one's chains.
        let is_set_off: FxHashSet<Rank> =
            roots.iter().flat_map(|(root, _)| &graphs.links[*root as usize]).map(|(next, _)| *next).collect();
        roots.sort_by_key(|(root, _)| is_set_off.contains(root));
        let (mut situations, mut followed, mut tries) = (Self::default(), FxHashSet::default(), 0..MOST_FOLLOWED);
        let mut follower = Follower { base, firings_left };
        for (root, setups) in roots {
            let mut pending = vec![(vec![root], setups, None)];
            while let Some((chain, setups, shown)) = pending.pop() {
                let (last, known) = (chain[chain.len() - 1], pending.len());
                for &(next, _) in graphs.links[last as usize].iter().rev().filter(|(next, _)| !chain.contains(next)) {
                    if followed.contains(&(last, next)) {
                        continue;
                    }
                    if tries.next().is_none() || *follower.firings_left == 0 {
                        situations.is_partial = true;
                        break;
                    }
                    let longer = [&chain[..], &[next]].concat();
                    if let Some(case) = setups
                        .iter()
                        .flat_map(|setup| in_each_start(base, setup))
                        .find_map(|setup| follower.extend(&longer, &setup))
                    {
                        followed.insert((last, next));
                        pending.push((longer, vec![case.setup.clone()], Some(case)));
                    }
                }
                situations.chains.extend(shown.filter(|_| pending.len() == known).map(|case| (chain, case)));
            }
        }
        situations
    }
}

impl Follower<'_> {
    /// `setup`, with what the last rule of `chain` needs as well, if the whole chain then fires in order.
    fn extend(&mut self, chain: &[Rank], setup: &Setup) -> Option<Case> {
        let (base, (&next, earlier)) = (self.base, chain.split_last()?);
        let set: IndexSet<Place> =
            earlier.iter().flat_map(|&rank| base.writes(rank)).map(|(var, _)| Place::Belief(var)).collect();
        let is_free = |place: &Place| {
            matches!(*place, Place::Belief(belief) if setup.values.iter().all(|(given, _)| *given != belief))
                && !set.contains(place)
                && !base.is_table(*place)
        };
        let goals: Vec<&Expr> = base.premises(next).collect();
        let free: IndexSet<Place> =
            base.code(next).expressions().chain(base.givens(next)).flat_map(Expr::reads).filter(is_free).collect();
        let fixed = |place| {
            if set.contains(&place) || !matches!(place, Place::Belief(_)) {
                Value::Unknown
            } else {
                base.bench.read(setup, place)
            }
        };
        let ways = base.solve(free.into_iter().map(|place| base.axis(place)).collect(), &goals, &fixed, WAYS).0;
        ways.into_iter().find_map(|way| {
            // A var that only the actions read keeps its first value.
            let counts = |place: Place| {
                goals.iter().any(|goal| goal.reads().any(|read| read == place))
                    || !base.bench.read(setup, place).is_known()
            };
            let mut extended = setup.clone();
            way.iter().filter(|(place, _)| counts(*place)).for_each(|(place, value)| extended.give(*place, value));
            let (case, firings) = Case::run(base, chain[0], Some(Vec::new()), extended);
            *self.firings_left = self.firings_left.saturating_sub(firings);
            let mut fired = case.fired.iter();
            chain.iter().all(|&rank| fired.any(|&it| it == base.rule(rank).default)).then_some(case)
        })
    }
}

/// Its own start comes first.
fn in_each_start(base: &Base, setup: &Setup) -> impl Iterator<Item = Setup> {
    let starts = base.starts();
    (0..starts).map(move |later| Setup { start: (setup.start + later) % starts, ..setup.clone() })
}
