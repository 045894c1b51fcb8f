//! The speed of rules, beside CLIPS, and of their generated cases.

use std::process::Command;

use defeater::{Cases, RulesReport, Runner, Scenario, Verdict};

use crate::measure;

const FIRINGS: usize = 4_000_000;

/// Each of `length` rules sets off the next, round after round. `bystanders` more rules never apply.
fn chain(length: usize, bystanders: usize) -> String {
    let link = |at| format!("{{ when = \"stage == {at}\", do = [\"stage = {}\"] }},\n", at + 1);
    let bystander = |at: usize| match at % 2 {
        0 => format!("{{ on = \"e{at}\", do = [\"v{at} = true\"] }},\n"),
        _ => format!("{{ when = \"v{}\", do = [\"v{at} = true\"] }},\n", at - 1),
    };
    let rules: String = (1..length).map(link).chain((0..bystanders).map(bystander)).collect();
    let (events, vars): (String, String) =
        (0..bystanders).map(|at| (format!("e{at} = {{}}\n"), format!("v{at} = false\n"))).unzip();
    format!(
        r#"[messages]
go = {{}}
{events}
[agents.a.vars]
stage = 0
left = {}
{vars}
[agents.a]
behaviours.first.one_shot.do = ["send go to self"]
rules = [{{ on = "go", when = "left > 0", do = ["left = left - 1", "stage = 1", "send go to self"] }},
{rules}]"#,
        FIRINGS / length
    )
}

/// Firings a second, in a live run of a scenario that has been loaded.
fn rate(text: &str) -> f64 {
    let (runtime, program) = (measure::runtime(), Scenario::parse("chain.toml", text).build().expect("it is sound"));
    let (time, report) = measure::median(5, || runtime.block_on(Runner::new(&program).live()).expect("it runs"));
    assert!(
        report.verdict() == Verdict::Stable && report.tally().transitions >= FIRINGS as u64,
        "the work was not done"
    );
    FIRINGS as f64 / time.as_secs_f64()
}

/// The best of three, with the rules loaded; `None` if `python3` has no `clipspy`.
fn rate_of_clips(length: usize) -> Option<f64> {
    const TIMER: &str = "import clips, sys, timeit; e = clips.Environment(); e.load(sys.argv[1]); e.reset(); \
        print(1e6 / min(timeit.repeat(lambda: e.run(10**6) == 10**6 or sys.exit(1), number=1, repeat=3)))";
    let link =
        |at| format!("(defrule r{at} ?f <- (stage {at}) => (retract ?f) (assert (stage {})))\n", (at + 1) % length);
    let file = tempfile::NamedTempFile::new().expect("there is a temporary folder");
    std::fs::write(&file, (0..length).map(link).collect::<String>() + "(deffacts first (stage 0))").ok()?;
    let output = Command::new("python3").args(["-c", TIMER]).arg(file.path()).output().ok()?;
    String::from_utf8_lossy(&output.stdout).trim().parse().ok()
}

pub fn report() {
    for length in [100, 1000, 10_000] {
        let ours = rate(&chain(length, 0));
        let theirs = rate_of_clips(length).map_or("CLIPS is skipped: pip install clipspy".into(), |theirs| {
            format!("CLIPS {theirs:.0} ({:.1}x)", ours / theirs)
        });
        println!("firings a second, chain of {length}: {ours:.0}; {theirs}");
        println!("an event that touches 10 of {length} rules: {:.0} ns", 1e10 / rate(&chain(10, length - 10)));
    }

    let inputs: String = (0..20).map(|at| format!("x{at} = {{ min = 0, max = 1_000_000 }}\n")).collect();
    let guard = (0..20).map(|at| format!("x{at} > {}", 1000 * at + 7)).collect::<Vec<_>>().join(" and ");
    let text = format!(
        "[agents.a]\nvars.hit = false\nrules = [{{ when = \"{guard}\", do = [\"hit = true\"] }}]\n[agents.a.inputs]\n{inputs}"
    );
    let (time, cases) = measure::median(11, || {
        let program = Scenario::parse("wide.toml", &text).build().expect("it is sound");
        RulesReport::new(program, &Cases { count: Some(10_000), ..Cases::default() }).expect("it has rules").cases()
    });
    println!("{cases} cases for a rule with 20 conditions: {time:.1?}");
}
