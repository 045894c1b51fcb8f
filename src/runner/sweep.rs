//! Many simulations of one program, summed up.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::mpsc;

use defeater_behaviours::Program;
use defeater_capture::{BeliefId, BeliefKind, Cause, Decimal, Observation, StateId, Text, Value, Verdict};
use defeater_runtime::Outcome;

use crate::report::{self, Page};

/// Of a belief that is not a number, this many different values are counted.
const MOST_VALUES: usize = 256;

/// The runs of one batch have about this many agents between them.
const AGENTS_PER_BATCH: u64 = 2048;

/// What came of a program under many seeds. It prints as `run --simulate --runs N` does.
pub struct Sweep<'a> {
    pub(crate) program: &'a Program,
    pub(crate) first_seed: u64,
    pub(crate) runs: u64,
    /// For each cause, and for none.
    pub(crate) causes: BTreeMap<Option<Cause>, Share>,
    /// For each property that was violated or witnessed.
    pub(crate) properties: BTreeMap<Text, Share>,
    /// The seconds, the messages delivered and the faults of a run.
    pub(crate) totals: [Distribution; 3],
    /// For each outline, over all of its agents: the states last entered, and the beliefs.
    pub(crate) states: Vec<BTreeMap<Option<StateId>, u64>>,
    pub(crate) beliefs: Vec<Vec<(BeliefId, Distribution)>>,
}

/// How many runs had something, and the seed of the first.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    pub runs: u64,
    pub seed: u64,
}

/// The values that something had at the ends of the runs.
#[derive(Clone, Default)]
pub(crate) struct Distribution {
    pub numbers: u64,
    pub least: f64,
    pub most: f64,
    pub mean: f64,
    /// The sum of the squared distances from the mean, kept by Welford's method.
    squares: f64,
    /// How often it had each value that is not a number.
    pub others: BTreeMap<Value, u64>,
    pub uncounted: u64,
}

impl Distribution {
    fn add_number(&mut self, number: f64) {
        self.numbers += 1;
        (self.least, self.most) =
            if self.numbers == 1 { (number, number) } else { (self.least.min(number), self.most.max(number)) };
        let distance = number - self.mean;
        self.mean += distance / self.numbers as f64;
        self.squares += distance * (number - self.mean);
    }

    fn add(&mut self, value: &Value) {
        match value.billionths() {
            Some(billionths) => self.add_number(billionths as f64 / Decimal::ONE as f64),
            None if self.others.len() < MOST_VALUES || self.others.contains_key(value) => {
                *self.others.entry(value.clone()).or_default() += 1
            }
            None => self.uncounted += 1,
        }
    }

    /// The standard deviation of the sample.
    pub fn deviation(&self) -> f64 {
        (self.squares / self.numbers.saturating_sub(1).max(1) as f64).sqrt()
    }
}

impl<'a> Sweep<'a> {
    /// Makes the runs on so many threads, and shows each to `see` in the order of their seeds, for as long as that says so.
    pub(super) fn new(
        program: &'a Program,
        first_seed: u64,
        runs: u64,
        threads: usize,
        simulate: impl Fn(Range<u64>) -> Vec<Outcome> + Sync,
        mut see: impl FnMut(u64, &Outcome) -> bool,
    ) -> Self {
        let outlines = &program.schema().outlines;
        let shown = |outline: &defeater_capture::Outline| {
            let lasting = (0..outline.beliefs.len())
                .map(BeliefId::from)
                .filter(|&belief| outline[belief].kind != BeliefKind::Hidden);
            lasting.map(|belief| (belief, Distribution::default())).collect()
        };
        let (causes, properties, totals) = Default::default();
        let (states, beliefs) = (vec![BTreeMap::new(); outlines.len()], outlines.iter().map(shown).collect());
        let mut sweep = Self { program, first_seed, runs: 0, causes, properties, totals, states, beliefs };
        let size =
            (AGENTS_PER_BATCH / program.schema().agents() as u64).clamp(1, runs.div_ceil(4 * threads as u64).max(1));
        let batch = |number: u64| number * size..runs.min((number + 1).saturating_mul(size));
        std::thread::scope(|scope| {
            // The threads take the batches in turn, and none gets more than one ahead.
            let make = |thread: usize| {
                let ((made, batches), simulate) = (mpsc::sync_channel(1), &simulate);
                let mut numbers = (thread as u64..runs.div_ceil(size)).step_by(threads);
                scope.spawn(move || numbers.try_for_each(|number| made.send(simulate(batch(number)))));
                batches
            };
            let batches: Vec<_> = (0..threads).map(make).collect();
            for (number, batches) in (0..).zip(batches.iter().cycle()) {
                for outcome in batches.recv().unwrap_or_default() {
                    let seed = first_seed.wrapping_add(sweep.runs);
                    if !see(seed, &outcome) {
                        return;
                    }
                    sweep.add(seed, &outcome);
                }
                if sweep.runs == runs || sweep.runs < batch(number).end {
                    return;
                }
            }
        });
        sweep
    }

    fn add(&mut self, seed: u64, outcome: &Outcome) {
        self.runs += 1;
        self.causes.entry(outcome.cause()).or_insert(Share { runs: 0, seed }).runs += 1;
        for sighting in &outcome.sightings {
            if let Observation::Violated(property) | Observation::Witnessed(property) = &sighting.observation {
                self.properties.entry(property.clone()).or_insert(Share { runs: 0, seed }).runs += 1;
            }
        }
        let totals = [outcome.time.as_secs_f64(), outcome.tally.delivered as f64, outcome.tally.faults as f64];
        self.totals.iter_mut().zip(totals).for_each(|(values, total)| values.add_number(total));
        for (id, agent) in self.program.schema().agent_ids().zip(&outcome.agents) {
            let role = self.program.schema().outline_of(id);
            *self.states[role].entry(agent.state).or_default() += 1;
            for (belief, values) in &mut self.beliefs[role] {
                agent.beliefs.get(belief.index()).inspect(|value| values.add(value));
            }
        }
    }

    /// How many runs had this verdict.
    pub fn runs(&self, verdict: Verdict) -> u64 {
        self.causes.iter().filter(|(cause, _)| Verdict::of(**cause) == verdict).map(|(_, share)| share.runs).sum()
    }

    /// In how many runs the property of this name was violated or, if it is a `possible`, witnessed.
    pub fn runs_with(&self, property: &str) -> u64 {
        self.properties.get(property).map_or(0, |share| share.runs)
    }

    /// The mean of a number that an agent, or the members of a family, ended up believing.
    pub fn mean(&self, agent: &str, belief: &str) -> Option<f64> {
        let role = self.program.schema().outlines.iter().position(|outline| outline.name == agent)?;
        let (_, values) =
            self.beliefs[role].iter().find(|(id, _)| self.program.schema().outlines[role][*id].name == belief)?;
        (values.numbers > 0).then_some(values.mean)
    }
}

impl fmt::Display for Sweep<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&Page::plain(|page| report::sweep::text(page, self)))
    }
}
