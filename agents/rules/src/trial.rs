//! Draws the cases that are asked for, runs them, and keeps the records.

use defeater_behaviours::{Rank, Setup};
use defeater_capture::DefaultId;
use rustc_hash::FxHashSet;

use crate::draw::{Deck, Number};
use crate::history::bring_up_to_date;
use crate::probes;
use crate::{Base, Case, Classes, Graphs, Record, Records, Situations};

/// When the cases of one base have fired this many rules, no more are drawn.
pub const MOST_FIRINGS: usize = 20_000_000;
/// Unless a number is asked for, a rule gets at least this many cases.
const FEWEST_CASES: u64 = 10;

/// Situations are followed from so many legal cases of each rule.
const BEGINNINGS: u64 = 8;

/// Which cases are wanted.
#[derive(Clone, Debug)]
pub struct Order {
    /// The rules, or `None` for all.
    pub rules: Option<Vec<Rank>>,
    /// If any are given, only these conditions are seeded, by their position among the base's.
    pub conditions: Vec<usize>,
    /// How many for each rule. `None` is enough to use each legal and each illegal value.
    pub cases: Option<u64>,
    /// The share of them that are seeded.
    pub seed_level: f64,
    /// Orders the cases of a rule that has had none.
    pub seed: u64,
    /// Whether a case that passes is dropped if an earlier one of its rule took the same path.
    pub distinct_paths: bool,
}

impl Default for Order {
    fn default() -> Self {
        Self { rules: None, conditions: Vec::new(), cases: None, seed_level: 0.3, seed: 0, distinct_paths: false }
    }
}

/// A rule that had fewer unique cases left than were asked for.
pub struct Shortfall {
    /// The rule.
    pub rule: Rank,
    /// How many legal and seeded cases were asked for.
    pub asked: [u64; 2],
    /// How many were left.
    pub given: [u64; 2],
}

/// The cases of one base.
#[derive(Default)]
pub struct RuleTrial {
    /// The classes of every rule, by rank.
    pub classes: Vec<Classes>,
    /// The cases that were drawn and kept.
    pub cases: Vec<Case>,
    /// The cases that failed in an earlier run, and have been run again.
    pub retried: Vec<Case>,
    /// The cases that are drawn from the expectations about the chosen rules.
    pub probes: Vec<Case>,
    /// The expectations, by position, whose `when` no values were found to meet.
    pub unmet: Vec<usize>,
    /// The situations that begin at the chosen rules.
    pub situations: Situations,
    /// How many cases were dropped for taking a known path.
    pub dropped: u64,
    /// The rules that ran out of cases.
    pub shortfalls: Vec<Shortfall>,
    /// Whether it came to [`MOST_FIRINGS`].
    pub is_cut_short: bool,
    firings_left: usize,
}

impl RuleTrial {
    /// Goes on from `records`, and adds to them.
    pub fn run(base: &Base, graphs: &Graphs, order: &Order, records: &mut Records) -> Self {
        bring_up_to_date(base, records);
        let classes: Vec<_> = base.ranks().map(|rank| Classes::new(base, rank)).collect();
        let (mut trial, mut roots) = (Self { firings_left: MOST_FIRINGS, ..Self::default() }, Vec::new());
        let mut chosen = order.rules.clone().unwrap_or_else(|| base.ranks().collect());
        chosen.sort_by_key(|&rank| base.rule(rank).default);
        for rank in chosen {
            let record = records.get_mut(base.info(rank).name.as_str()).expect("every rule has one");
            record.seed = if record.generated() == 0 { order.seed } else { record.seed };
            record.seeded.resize(classes[rank as usize].groups.len(), 0);
            let deck = Deck::new(&classes[rank as usize], record.seed);
            trial.test(base, rank, &deck, order, record);
            let legal = (0..deck.size(None).min(BEGINNINGS))
                .map(|earlier| deck.setup(base, base.rule(rank).on, Number { seeded: None, earlier }));
            roots.extend((!graphs.links[rank as usize].is_empty()).then(|| (rank, legal.collect::<Vec<Setup>>())));
        }
        for (at, expected) in base.machine.expectations.iter().enumerate().filter(|_| order.cases != Some(0)) {
            let Some(rank) =
                probes::subject(base, expected).filter(|it| order.rules.as_ref().is_none_or(|all| all.contains(it)))
            else {
                continue;
            };
            let setups = probes::setups(base, expected, rank);
            trial.unmet.extend(setups.is_empty().then_some(at));
            trial.probes.extend(setups.into_iter().map(|setup| Case::run(base, rank, None, setup).0));
        }
        Self { situations: Situations::follow(base, graphs, roots, &mut trial.firings_left), classes, ..trial }
    }

    /// Every case that was run and kept.
    pub fn all_cases(&self) -> impl Iterator<Item = &Case> {
        self.retried
            .iter()
            .chain(&self.cases)
            .chain(&self.probes)
            .chain(self.situations.chains.iter().map(|(_, case)| case))
    }

    fn test(&mut self, base: &Base, rank: Rank, deck: &Deck, order: &Order, record: &mut Record) {
        let is_a_case = |number: &Number| {
            number.seeded.is_none_or(|group| group < deck.classes.groups.len())
                && number.earlier < deck.size(number.seeded)
        };
        for number in std::mem::take(&mut record.failing).into_iter().filter(is_a_case) {
            let case = self.play(base, rank, deck, number);
            record.failing.extend(case.failure.is_some().then_some(number));
            self.retried.push(case);
        }
        let is_wanted = |&condition: &usize| {
            let (condition, _) = base.conditions_of(rank).nth(condition).expect("a group has its rule's conditions");
            order.conditions.is_empty()
                || order.conditions.iter().any(|&at| base.conditions.get_index_of(condition) == Some(at))
        };
        let groups = &deck.classes.groups;
        let seedable: Vec<usize> =
            (0..groups.len()).filter(|&at| groups[at].conditions.iter().any(is_wanted)).collect();
        let left = |seeded: Option<usize>| {
            deck.size(seeded).saturating_sub(seeded.map_or(record.legal, |group| record.seeded[group]))
        };
        let asked = cases_asked(order, deck.classes, &seedable);
        let given = [
            asked[0].min(left(None)),
            asked[1].min(seedable.iter().map(|&at| left(Some(at))).fold(0, u64::saturating_add)),
        ];
        self.shortfalls.extend((order.cases.is_some() && given != asked).then_some(Shortfall {
            rule: rank,
            asked,
            given,
        }));

        let mut paths = FxHashSet::<Vec<DefaultId>>::default();
        for drawn in 0..given[0] + given[1] {
            self.is_cut_short |= self.firings_left == 0;
            if self.is_cut_short {
                return;
            }
            // Every illegal value has its first case before any has a second.
            let rounds =
                |&group: &usize| (record.seeded[group] / groups[group].illegal.len() as u64, record.seeded[group]);
            let open = seedable
                .iter()
                .copied()
                .filter(|&group| drawn >= given[0] && record.seeded[group] < deck.size(Some(group)));
            let seeded = open.min_by_key(rounds);
            let count = seeded.map_or(&mut record.legal, |group| &mut record.seeded[group]);
            let number = Number { seeded, earlier: std::mem::replace(count, *count + 1) };
            let case = self.play(base, rank, deck, number);
            if order.distinct_paths && !paths.insert(case.fired.clone()) && case.failure.is_none() {
                self.dropped += 1;
                continue;
            }
            let is_endless = case.failure.as_ref().is_some_and(|failure| failure.inference.is_endless);
            record.executed += 1;
            record.failing.extend(case.failure.is_some().then_some(number));
            self.cases.push(case);
            if is_endless {
                return;
            }
        }
    }

    fn play(&mut self, base: &Base, rank: Rank, deck: &Deck, number: Number) -> Case {
        let seeded = number.seeded.map(|group| deck.classes.groups[group].places.clone()).unwrap_or_default();
        let (case, firings) = Case::run(base, rank, Some(seeded), deck.setup(base, base.rule(rank).on, number));
        self.firings_left = self.firings_left.saturating_sub(firings + 1);
        case
    }
}

/// How many legal and seeded cases an order asks of a rule.
fn cases_asked(order: &Order, classes: &Classes, seedable: &[usize]) -> [u64; 2] {
    let illegal: usize = seedable.iter().map(|&group| classes.groups[group].illegal.len()).sum();
    let legal = classes.groups.iter().map(|group| group.legal.len()).max().unwrap_or(1);
    let to_use = |units: usize, share: f64| if share > 0.0 { (units as f64 / share).ceil() as u64 } else { 0 };
    let enough = || FEWEST_CASES.max(to_use(illegal, order.seed_level)).max(to_use(legal, 1.0 - order.seed_level));
    let cases = order.cases.unwrap_or_else(enough);
    let seeded = ((cases as f64 * order.seed_level).round() as u64).min(cases);
    [cases - seeded, seeded]
}
