//! The verdict rules in ASP against the native fold.

#[path = "../../agents/tester/tests/planning/random.rs"]
mod random;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use defeater::capture::{Event, FactWriter, Judge, MemorySink, Schema, VERDICT_RULES};
use defeater::{Limits, Runner, Scenario, Verdict};
use defeater_tester::{Campaign, Plan, answer_sets};
use proptest::test_runner::TestRunner;

/// Checks one run, and gives its verdicts as atoms.
fn agreed_verdicts(schema: &Schema, events: &[Event]) -> BTreeSet<String> {
    let (mut judge, mut facts) = (Judge::new(schema), FactWriter::new(schema, Vec::new()).unwrap());
    for event in events {
        judge.observe(event);
        facts.write(event).unwrap();
    }
    let worst = judge.labels().filter_map(|(_, label)| label.cause).min();
    let mut native = BTreeSet::from([format!("verdict({})", Verdict::of(worst))]);
    native.extend(worst.map(|cause| format!("cause({cause})")));
    for (agent, label) in judge.labels().map(|(id, label)| (schema.agent_name(id), label)) {
        native.insert(format!("verdict({agent:?},{})", label.verdict()));
        native.extend(label.cause.map(|cause| format!("cause({agent:?},{cause})")));
    }
    let facts = String::from_utf8(facts.finish().unwrap()).unwrap();
    let answers = answer_sets(&format!("{facts}{VERDICT_RULES}")).unwrap();
    assert_eq!(answers.into_iter().map(BTreeSet::from_iter).collect::<Vec<_>>(), [native.clone()], "\n{facts}");
    native
}

#[test]
fn clingo_gives_the_native_verdict_on_whole_and_cut_off_runs() {
    let seen = RefCell::new(BTreeSet::new());
    let check = |(text, other, seed): (String, String, u64)| {
        let second = other.split_once('\n').unwrap().1.replace("agents.a", "agents.b");
        let program = Scenario::parse(
            "random.toml",
            &format!("{text}{second}[properties]\ncalm = {{ never = \"a in s2 or b.v\" }}"),
        )
        .build()
        .unwrap();
        let campaign = Campaign::run(
            &program,
            Plan::with_runs(&program.system, Limits { paths: 64, runs: 60, ..Limits::default() }).unwrap(),
            None,
            |_| (),
        )
        .unwrap();
        let mut labels = BTreeSet::new();
        let varied = campaign.runs().filter(|run| labels.insert((run.agent, run.label.cause, run.disruptions.len())));
        let mut runs: Vec<_> = varied.map(|run| campaign.replay(run.id).unwrap()).collect();
        let mut causes = BTreeSet::new();
        runs.extend(
            campaign.joint_runs().filter(|(_, run)| causes.insert(run.cause)).filter_map(|(id, _)| campaign.replay(id)),
        );

        let sink = Arc::new(MemorySink::default());
        Runner::new(&program)
            .seed(seed)
            .steps(30)
            .until(std::time::Duration::from_secs(3))
            .sink(sink.clone())
            .simulate()
            .unwrap();
        runs.push(sink.take());
        for events in runs.iter().filter(|events| events.len() < 500) {
            seen.borrow_mut().extend(agreed_verdicts(program.schema(), events));
            agreed_verdicts(program.schema(), &events[..seed as usize % events.len()]);
        }
        Ok(())
    };
    TestRunner::new(random::seeded(40))
        .run(&(random::scenario(), random::nested_scenario(), 0..1_000_000_u64), check)
        .unwrap();
    for cause in ["contradiction", "defeated", "conflict", "failed", "stuck", "violated", "missing", "budget"] {
        assert!(seen.borrow().contains(&format!("cause({cause})")), "no run was {cause}");
    }
}
