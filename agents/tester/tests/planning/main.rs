//! The planner against brute force, which knows nothing but the step function.

mod random;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use defeater_behaviours::{Machine, MachineState, Scenario};
use defeater_capture::{
    AgentId, BeliefKind, Capture, Cause, DecisionId, DefaultId, Ending, EventKind, MemorySink, Message, Offer, Trigger,
    Type, Value,
};
use defeater_runtime::{Behaviour, Output, RunOptions, Stimulus, simulate};
use defeater_tester::{Campaign, Finding, Limits, Plan};
use proptest::test_runner::TestRunner;

fn values(ty: &Type) -> Vec<Value> {
    match ty {
        Type::Number(range) => (0..=range.last()).map(|at| range.nth(at)).collect(),
        _ => vec![true.into(), false.into()],
    }
}

/// Every truthful stimulus: each value or silence for all that the decision reads, and each message.
fn stimuli(machine: &Machine, state: &MachineState, offer: Offer) -> Vec<Stimulus> {
    let (decision, mut all) = (offer.decision, vec![Stimulus::silent(offer)]);
    if let Trigger::Message(kind) = machine.outline[decision].trigger {
        let message = |value| Some(Message::new(kind, AgentId::OUTSIDE, AgentId(0), [value]));
        all = values(&machine.kinds[0].fields[0].ty)
            .into_iter()
            .map(|value| Stimulus { message: message(value), ..Stimulus::silent(offer) })
            .collect();
    }
    for &belief in machine.reads(decision) {
        if machine.outline[belief].kind == BeliefKind::Input || !machine.beliefs(state)[belief.index()].is_known() {
            for (mut stimulus, value) in all.clone().into_iter().flat_map(|stimulus| {
                values(&machine.outline[belief].ty).into_iter().map(move |value| (stimulus.clone(), value))
            }) {
                stimulus.told.push((belief, value));
                all.push(stimulus);
            }
        }
    }
    all
}

/// What fires, whether in a conflict, and the state after.
fn successors(machine: &Machine, state: &MachineState) -> HashSet<(Option<DefaultId>, bool, MachineState)> {
    let step = |stimulus| {
        let (mut next, mut output) = (state.clone(), Output::default());
        machine.step(AgentId(0), &mut next, &stimulus, &mut output);
        // Readings steer nothing, and a step with no news forgets them.
        machine.step(AgentId(0), &mut next, &Stimulus::silent(DecisionId::NEWS), &mut Output::default());
        (output.fired, output.events.iter().any(|event| matches!(event, EventKind::Conflicted(..))), next)
    };
    let offers = machine.offers(&machine.sketch(state));
    offers.into_iter().flat_map(|offer| stimuli(machine, state, offer)).map(step).collect()
}

fn all_paths(
    machine: &Machine,
    path: &[DefaultId],
    mut states: HashSet<MachineState>,
    paths: &mut BTreeSet<Vec<DefaultId>>,
) {
    let mut longer = BTreeMap::<DefaultId, HashSet<MachineState>>::new();
    let mut pending: Vec<_> = states.iter().cloned().collect();
    while let Some(state) = pending.pop() {
        for (fired, conflict, next) in successors(machine, &state) {
            match fired {
                None if states.insert(next.clone()) => pending.push(next),
                Some(fired) if !conflict && !path.contains(&fired) => _ = longer.entry(fired).or_default().insert(next),
                _ => {}
            }
        }
    }
    if longer.is_empty() {
        paths.insert(path.into());
    }
    for (default, states) in longer {
        all_paths(machine, &[path, &[default]].concat(), states, paths);
    }
}

fn all_that_can_fire(machine: &Machine) -> BTreeSet<DefaultId> {
    let (mut seen, mut pending, mut fire) = (HashSet::new(), vec![machine.initial()], BTreeSet::new());
    while let Some(state) = pending.pop() {
        for (fired, _, next) in successors(machine, &state) {
            fire.extend(fired);
            if seen.insert(next.clone()) {
                pending.push(next);
            }
        }
    }
    fire
}

fn cases(usual: u32) -> u32 {
    std::env::var("CASES").map_or(usual, |cases| cases.parse().unwrap())
}

#[test]
fn a_test_of_nested_behaviours_misses_nothing_that_a_simulation_shows() {
    let fired_inside = std::cell::Cell::new(0);
    let check = |text: String| {
        let program = Scenario::parse("random.toml", &text).build().unwrap();
        let limits = Limits { paths: 64, ..Limits::default() };
        let campaign =
            Campaign::run(&program, Plan::with_runs(&program.system, limits).unwrap(), None, |_| ()).unwrap();
        assert!(campaign.runs().all(|run| !run.diverged()), "{text}");

        let sink = Arc::new(MemorySink::default());
        for seed in 0..20 {
            let options = RunOptions { seed, steps: Some(40), ..RunOptions::default() };
            let outcome =
                simulate(&program.system, options, Default::default(), &Capture::new(Some(sink.clone())), || false);
            let (cause, plan) = (outcome.cause(), &campaign.plan.agents[0]);
            // The limit on steps may fall between a failure and the transition that handles it.
            let has_failed = cause == Some(Cause::Failed) && outcome.ending == Ending::Quiet;
            if (has_failed || cause == Some(Cause::Conflict)) && !plan.sampled && plan.surveyed.is_none() {
                let is_as_bad = |finding: &Finding| Some(finding.cause) <= cause;
                assert!(campaign.findings.iter().any(is_as_bad), "seed {seed} gives {cause:?}\n{text}");
            }
        }
        for event in sink.take() {
            let EventKind::Applied(default) = event.kind else { continue };
            let claim = campaign.plan.agents[0].unreached.iter().find(|(it, why)| *it == default && why.is_certain());
            assert_eq!(claim, None, "\n{text}");
            fired_inside
                .set(fired_inside.get() + u32::from(program.schema().outlines[0][default].name.starts_with("s0.")));
        }
        Ok(())
    };
    TestRunner::new(random::seeded(cases(40))).run(&random::nested_scenario(), check).unwrap();
    assert!(fired_inside.get() > 0);
}

#[test]
fn clingo_finds_the_paths_and_transitions_that_brute_force_does() {
    let cases = cases(150);
    let exact = std::cell::Cell::new(0);
    let check = |text: String| {
        let program = Scenario::parse("random.toml", &text).build().unwrap();
        let machine = &program.system.behaviours[0];
        let campaign =
            Campaign::run(&program, Plan::with_runs(&program.system, Limits::default()).unwrap(), None, |_| ())
                .unwrap();
        let (plan, can_fire) = (&campaign.plan.agents[0], all_that_can_fire(machine));

        for &(default, why) in &plan.unreached {
            assert!(!why.is_certain() || !can_fire.contains(&default), "{default:?} is said to be {why:?}\n{text}");
        }
        let nominal = || campaign.runs().filter(|run| run.disruptions.is_empty());
        let is_run = |path: &Vec<_>| {
            nominal().any(|run| run.steps().filter_map(|step| step.fired).take(path.len()).eq(path.iter().copied()))
        };
        assert!(plan.paths.iter().all(is_run) && campaign.runs().all(|run| !run.diverged()), "{text}");
        assert!(nominal().all(|run| run.label.cause != Some(Cause::Contradiction)), "{text}");

        // A plan that says it has sampled the values does not claim to have every path.
        if !plan.sampled {
            exact.set(exact.get() + 1);
            let mut paths = BTreeSet::new();
            all_paths(machine, &[], [machine.initial()].into(), &mut paths);
            assert_eq!(plan.paths, Vec::from_iter(paths), "\n{text}");
            assert_eq!(
                nominal().flat_map(|run| run.steps().filter_map(|step| step.fired)).collect::<BTreeSet<_>>(),
                can_fire,
                "\n{text}"
            );
        }
        Ok(())
    };
    TestRunner::new(random::seeded(cases)).run(&random::scenario(), check).unwrap();
    assert!(exact.get() * 3 > cases * 2, "only {} of {cases} plans were exact", exact.get());
}
