//! Gives a rule's cases numbers, so that any one can be drawn without listing the others.

use defeater_behaviours::Setup;
use defeater_capture::KindId;
use defeater_runtime::Dice;
use serde::{Deserialize, Serialize};

use crate::{Base, Classes, Group, Unit};

/// Which case of a rule one is, given a seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Number {
    /// The group that is illegal, if one is.
    pub seeded: Option<usize>,
    /// How many cases of that sort come before it.
    pub earlier: u64,
}

/// A rule's cases, in the order that one seed gives them.
pub struct Deck<'a> {
    pub classes: &'a Classes,
    /// The groups by position, those with the most legal units first.
    order: Vec<usize>,
    dice: Dice,
}

impl<'a> Deck<'a> {
    pub fn new(classes: &'a Classes, seed: u64) -> Self {
        let mut order: Vec<usize> = (0..classes.groups.len()).collect();
        order.sort_by_key(|&group| std::cmp::Reverse(classes.groups[group].legal.len()));
        Self { classes, order, dice: Dice::new(seed) }
    }

    /// How many cases there are that are legal, or that are seeded in one group. It stops at the largest number.
    pub fn size(&self, seeded: Option<usize>) -> u64 {
        let units = |(at, group): (usize, &Group)| {
            if seeded == Some(at) { group.illegal.len() } else { group.legal.len() }
        };
        self.classes.groups.iter().enumerate().map(units).fold(1, |size, units| size.saturating_mul(units as u64))
    }

    /// The units of one case.
    ///
    /// Its number is written in one digit for each group. Each digit is then shifted by the first, and by a
    /// hash of the others before it. That can be undone, so no two numbers give one case; and as the first
    /// digit runs through its values so does every group, so the earliest cases use every unit between them.
    pub fn units(&self, Number { seeded, earlier }: Number) -> Vec<&'a Unit> {
        let (groups, mut dice) = (&self.classes.groups, self.dice.split(seeded.map_or(0, |group| group as u64 + 1)));
        let illegal = seeded.map(|group| (group, &groups[group].illegal));
        let legal =
            self.order.iter().filter(|&&group| Some(group) != seeded).map(|&group| (group, &groups[group].legal));
        let (mut rest, mut first, mut picked) = (earlier, None, Vec::with_capacity(groups.len()));
        for (group, units) in illegal.into_iter().chain(legal) {
            let count = units.len() as u64;
            let (digit, shift) = (rest % count, dice.up_to(count - 1) + first.unwrap_or(0));
            picked.push((group, &units[((digit + shift) % count) as usize]));
            (rest, dice, first) = (rest / count, first.map_or(dice, |_| dice.split(digit)), first.or(Some(digit)));
        }
        picked.sort_unstable_by_key(|(group, _)| *group);
        picked.into_iter().map(|(_, unit)| unit).collect()
    }

    pub fn setup(&self, base: &Base, event: Option<KindId>, number: Number) -> Setup {
        let mut setup = base.setup(event, &[]);
        // Tables that no condition reads may still be computed with, so each start has its turn.
        setup.start = (number.earlier % u64::from(base.starts())) as u32;
        for unit in self.units(number) {
            setup.start = unit.start.unwrap_or(setup.start);
            unit.values.iter().for_each(|(place, value)| setup.give(*place, value));
        }
        setup
    }
}
