//! The search against a naive one, on random small systems.

mod formulas;
mod naive;
mod random;
mod reductions;
mod soundness;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};

use defeater_behaviours::{Program, Scenario};
use defeater_capture::Meddler;
use defeater_search::{Attacks, Bounds, Reach};
use naive::Naive;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

const MOST_STATES: usize = 4000;

/// The fewest operations that break the first property: at all, and with no alarm. `None` if the system is too large.
fn fewest(program: &Program) -> Option<[Option<u32>; 2]> {
    let (naive, bad) =
        (Naive { program, budget: program.intruder.budget }, program.properties[0].predicates().next().unwrap());
    let (mut pending, mut seen, mut fewest) =
        (std::collections::VecDeque::from([(naive.start(), false)]), HashSet::new(), [None; 2]);
    while let Some((state, was_alarmed)) = pending.pop_front() {
        let is_alarmed = was_alarmed || naive.holds(&state, program.intruder.alarm.as_ref().unwrap());
        for best in fewest.iter_mut().take(if is_alarmed { 1 } else { 2 }).filter(|_| naive.holds(&state, bad)) {
            *best = Some(state.spent.min(best.unwrap_or(u32::MAX)));
        }
        if fewest[1].is_none_or(|best| state.spent < best) && seen.insert((state.clone(), is_alarmed)) {
            pending.extend(naive.successors(&state).into_iter().map(|next| (next, is_alarmed)));
        }
        if seen.len() > MOST_STATES {
            return None;
        }
    }
    Some(fewest)
}

#[test]
fn attacks_are_as_short_as_the_naive_search_finds_and_defences_leave_none() {
    let (operations, sizes) = (RefCell::new(BTreeSet::new()), RefCell::new(BTreeSet::new()));
    let check = |text: String| {
        let build = || Scenario::parse("random.toml", &text).build().unwrap();
        let Some(expected) = fewest(&build()) else { return Ok(()) };
        let attacks = Attacks::search(&build(), &[0], &Bounds::default());
        let count = |attack: &defeater_search::Attack| attack.operations().count() as u32;
        let found =
            [attacks.found.first().map(count), attacks.found.last().filter(|last| !last.is_detected()).map(count)];
        prop_assert!(attacks.is_complete());
        prop_assert_eq!(found, expected, "\n{}", text);
        sizes.borrow_mut().insert(found);
        operations
            .borrow_mut()
            .extend(attacks.found.iter().flat_map(|attack| attack.operations()).map(|(_, done)| done.operation));

        for defence in attacks.defences.iter().flat_map(|defences| &defences.smallest) {
            let without = |closes: &[defeater_search::Power]| {
                let mut program = build();
                for power in closes.iter().inspect(|power| assert_eq!(power.by, Meddler::Intruder)) {
                    let links =
                        program.intruder.links.iter_mut().map(|link| (Reach::Link(link.from, link.to), &mut link.can));
                    let sensors = program
                        .intruder
                        .sensors
                        .iter_mut()
                        .map(|sensor| (Reach::Sensor(sensor.agents, sensor.input), &mut sensor.can));
                    links
                        .chain(sensors)
                        .filter(|(reach, _)| *reach == power.reach)
                        .for_each(|(_, can)| can.retain(|it| *it != power.operation));
                }
                fewest(&program).map(|[any, _]| any.is_some())
            };
            prop_assert_ne!(without(&defence.closes), Some(true), "\n{}", text);
            prop_assert_ne!(without(&defence.closes[1..]), Some(false), "\n{}", text);
        }
        Ok(())
    };
    TestRunner::new(random::seeded(120)).run(&random::besieged(), check).unwrap();
    let (operations, sizes) = (operations.into_inner(), sizes.into_inner());
    assert!(
        operations.len() >= 4
            && [[None, None], [Some(0); 2], [Some(1); 2], [Some(1), None]].iter().all(|size| sizes.contains(size)),
        "{operations:?} {sizes:?}"
    );
    println!("{operations:?} {sizes:?}");
}
