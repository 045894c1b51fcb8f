//! Ten times the work writes about ten times as much.

use crate::support::Scratch;

#[test]
fn a_trace_and_its_facts_grow_with_the_family_and_not_with_its_square() {
    let scratch = Scratch::new();
    let [small, large] = [400, 4000].map(|members| {
        scratch.run(&format!("run scenarios/two-phase-commit.toml --set N={members} --simulate --trace t.trace"));
        [scratch.path("t.trace").metadata().unwrap().len() as usize, scratch.run("facts t.trace").stdout.len()]
    });
    assert!(large[0] < 11 * small[0] && large[1] < 12 * small[1], "{small:?} became {large:?}");
    let replay = scratch.run("replay t.trace").stdout;
    assert!(replay.contains("adds rm[7] to acked") && replay.contains("… 3999 in all"));
}
