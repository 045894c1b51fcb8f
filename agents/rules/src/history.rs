//! What earlier runs have drawn and found, rule by rule.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::draw::Number;
use crate::fingerprints::fingerprints;
use crate::{Base, Classes};

/// The record of each rule of one base, by name.
pub type Records = BTreeMap<String, Record>;

/// What has been done with one rule since it, or anything that it depends on, last changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    pub(crate) fingerprint: String,
    /// The seed that orders its cases.
    pub(crate) seed: u64,
    /// How many legal cases have been drawn.
    pub(crate) legal: u64,
    /// How many seeded ones have, for each group.
    pub(crate) seeded: Vec<u64>,
    /// How many of them were run and kept.
    pub executed: u64,
    pub(crate) failing: Vec<Number>,
}

impl Record {
    /// How many cases have been drawn.
    pub fn generated(&self) -> u64 {
        self.legal + self.seeded.iter().sum::<u64>()
    }

    /// How many of them failed when they were last run.
    pub fn failed(&self) -> usize {
        self.failing.len()
    }

    /// The rule's conditions, by position, that have not yet been both true and, where they can be, false.
    pub fn untested<'a>(&'a self, classes: &'a Classes) -> impl Iterator<Item = usize> + 'a {
        let is_untested = |at: usize| {
            self.legal == 0
                || self.seeded.get(at).is_none_or(|&drawn| drawn == 0 && !classes.groups[at].illegal.is_empty())
        };
        (0..classes.groups.len())
            .filter(move |&at| is_untested(at))
            .flat_map(|at| classes.groups[at].conditions.iter().copied())
    }
}

/// Leaves one record for each rule, which is empty unless the rule and all that affect it are as they were.
pub fn bring_up_to_date(base: &Base, records: &mut Records) {
    let mut earlier = std::mem::take(records);
    for (rank, fingerprint) in base.ranks().zip(fingerprints(base)) {
        let (name, fingerprint) = (base.info(rank).name.to_string(), format!("{fingerprint:016x}"));
        let kept = earlier.remove(&name).filter(|record| record.fingerprint == fingerprint);
        records.insert(name, kept.unwrap_or(Record { fingerprint, ..Record::default() }));
    }
}
