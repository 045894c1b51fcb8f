//! Each stated limit from both sides: what is at it works, and what is one past it is refused by name.
//! Both must come to that within a cap on memory and on processor time.

use crate::support::{Ran, Scratch, agent};

const CAPS: &str = "ulimit -d 2000000; ulimit -t 60";

fn capped(scratch: &Scratch, arguments: &str) -> Ran {
    Ran::of(&mut scratch.command_after(CAPS, arguments))
}

/// `scenario` is given the size to try, and a folder for any other file that it needs.
fn try_both_sides(verb: &str, most: usize, named: &str, scenario: impl Fn(usize, &Scratch) -> String) {
    let [at, past] = [most, most + 1].map(|size| {
        let scratch = Scratch::new();
        scratch.write("s.toml", scenario(size, &scratch));
        capped(&scratch, &format!("{verb} s.toml"))
    });
    assert_eq!(at.status, 0, "{named}: {}{}", at.stdout, at.stderr);
    let said = past.stdout + &past.stderr;
    assert!(past.status != 0 && said.contains(named) && said.len() < 4000, "{named}: {said:.4000}");
}

fn guarded(guard: &str) -> String {
    agent("vars.n = 1", r#"final = ["t"]"#, &[&format!(r#"from = "s", to = "t", when = "{guard}""#)])
}

#[test]
fn the_size_of_a_file() {
    try_both_sides("run", 64 << 20, "64 MiB", |bytes, _| {
        let text = "agents.a.one_shot = {}\n#";
        text.to_owned() + &" ".repeat(bytes - text.len())
    });
}

#[test]
fn the_rows_of_a_table() {
    try_both_sides("run", 1_000_000, "1000000 rows", |rows, scratch| {
        scratch.write("t.csv", "n\n".to_owned() + &"7\n".repeat(rows));
        "[agents.a]\none_shot = {}\ntables.t = { columns = { n = { min = 0, max = 9 } }, rows = 't.csv' }".into()
    });
}

#[test]
fn the_shape_of_an_expression() {
    try_both_sides("test", 100, "100", |depth, _| guarded(&format!("{}n > 0{}", "(".repeat(depth), ")".repeat(depth))));
    try_both_sides("test", 300, "300", |height, _| guarded(&format!("n{} > 0", " + n".repeat(height - 1))));
    try_both_sides("verify", 3, "3", |depth, _| {
        let families: String =
            (0..depth).map(|at| format!("agents.f{at} = {{ copies = 2, vars.v = 0, one_shot = {{}} }}\n")).collect();
        let all = (0..depth).fold("true".to_owned(), |inner, at| format!("all(f{at}.v == 0 and {inner})"));
        format!("{families}properties.p.always = \"{all}\"")
    });
}

#[test]
fn the_counts_in_a_scenario() {
    try_both_sides("graph", 10_000_000, "10", |copies, _| {
        format!("agents.a = {{ copies = {copies}, one_shot = {{}} }}")
    });
    try_both_sides("run --simulate", 100 * 365 * 24, "100 years", |hours, _| {
        format!(r#"agents.a.sequence = [{{ name = "s" }}, {{ name = "t", after = "{hours}h" }}]"#)
    });
    try_both_sides("run", 9_223_372_036, "9", |whole, _| guarded(&format!("n < {whole}.5")));
    try_both_sides("attack", 250, "250", |budget, _| {
        format!(
            r#"
            messages.go = {{}}
            agents = {{ s.one_shot.do = ["send go to r"], r.cyclic.on = "go" }}
            properties.p.never = "false"
            intruder = {{ budget = {budget}, links = [{{ from = "s", to = "r", can = ["drop"] }}] }}
            "#
        )
    });
    try_both_sides("run", 16_384, "16384", |at_once, _| {
        format!("protocols.job.type = 'request'\nagents.a.respond = {{ protocol = 'job', serves = {at_once} }}")
    });
}

#[test]
fn the_shape_of_a_complex_event() {
    let events = |events: String| format!("messages.e0 = {{}}\n[agents.a]\nrules = [{{ on = 'e0' }}]\n{events}");
    try_both_sides("run", 32, "32", |depth, _| {
        events((0..depth).map(|at| format!("events.e{}.any = ['e{at}']\n", at + 1)).collect())
    });
    try_both_sides("run", 16, "16", |parts, _| events(format!("events.c.sequence = [{}]", "'e0', ".repeat(parts))));
    try_both_sides("run", 4096, "4096", |keep, _| {
        events(format!("events.c = {{ all = ['e0', 'e0'], keep = {keep} }}"))
    });
}

#[test]
fn the_assumptions_that_an_agent_holds_open() {
    try_both_sides("run --simulate", 65_536, "65536", |count, _| {
        let assuming = format!(r#"from = "s", to = "s", when = "n < {count}", assume = "f > n", do = ["n = n + 1"]"#);
        let beliefs = "vars.n = 0\nfacts.f = { min = 0, max = 99_999 }";
        let text = agent(beliefs, r#"final = ["t"]"#, &[&assuming, r#"from = "s", to = "t", priority = -1"#]);
        format!("run.script = []\n{text}")
    });
}

#[test]
fn the_messages_that_wait_on_a_link() {
    let overflows = [65_536, 65_537].map(|count| {
        let sending = format!(r#"from = "s", to = "s", when = "n < {count}", do = ["n = n + 1", "send go to r"]"#);
        let text = agent("vars.n = 0", r#"final = ["t"]"#, &[&sending, r#"from = "s", to = "t", priority = -1"#]);
        let scratch =
            Scratch::with(&format!("messages = {{ go = {{}}, other = {{}} }}\nagents.r.cyclic.on = 'other'\n{text}"));
        capped(&scratch, "run s.toml --simulate --trace t.trace");
        capped(&scratch, "facts t.trace").stdout.matches("overflow").count()
    });
    assert_eq!(overflows, [0, 1]);
}
