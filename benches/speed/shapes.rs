//! Scenarios that are large in one way each, under several verbs, at two sizes.

use crate::measure;

/// The text of a scenario of some size.
type Shape = fn(usize) -> String;

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|at| line(at) + "\n").collect()
}

/// A relay of agents that are each declared by themselves.
fn agents(count: usize) -> String {
    let relay = lines(count, |at| format!("a{at}.cyclic = {{ on = 'go', do = ['send go to a{}'] }}", at + 1));
    format!(
        "messages.go = {{}}
        run.script = [{{ at = '0s', to = 'a0', send = 'go' }}]
        properties.once.never = 'a{count}.n > 1'
        [agents]
        {relay}
        a{count} = {{ vars.n = 0, cyclic = {{ on = 'go', do = ['n = min(n + 1, 2)'] }} }}"
    )
}

/// A machine that ends in `end`, with an input `x`.
fn machine(transitions: &str) -> String {
    format!(
        "properties.ends.possible = 'a in end'
        agents.a.inputs.x = {{ min = 0, max = 9999 }}
        agents.a.fsm = {{ initial = 's0', final = ['end'], transitions = [{transitions}] }}"
    )
}

fn states(count: usize) -> String {
    let chain = lines(count, |at| format!("{{ from = 's{at}', to = 's{}', when = 'x >= 0' }},", at + 1));
    machine(&format!("{chain} {{ from = 's{count}', to = 'end' }}"))
}

fn guards(count: usize) -> String {
    let cases = lines(count, |at| format!("{{ name = 't{at}', from = 's0', to = 'end', when = 'x == {at}' }},"));
    machine(&format!("{cases} {{ from = 's0', to = 'end', priority = -1 }}"))
}

fn terms(count: usize) -> String {
    let guard = Vec::from_iter((0..count).map(|at| format!("x == {}", 2 * at))).join(" or ");
    machine(&format!("{{ from = 's0', to = 'end', when = '{guard}' }}, {{ from = 's0', to = 'end', priority = -1 }}"))
}

fn rules(count: usize) -> String {
    let chain = lines(count, |at| format!("{{ when = 'stage == {at}', do = ['stage = {}'] }},", at + 1));
    format!("properties.ends.possible = 'a.stage == {count}'\nagents.a = {{ vars.stage = 0, rules = [{chain}] }}")
}

fn rows(count: usize) -> String {
    format!(
        "properties.sums.possible = 'a.total > 0'
        [agents.a]
        vars.total = 0
        tables.t = {{ columns.n = {{ min = 0, max = 999_999 }}, rows = [{}] }}
        one_shot.do = ['total = sum(r.n for r in t where r.n % 2 == 1)']",
        lines(count, |at| format!("[{at}],"))
    )
}

fn levels(count: usize) -> String {
    let nest = |inner, at| format!("[{{ name = 'first{at}' }}, {{ name = 'rest{at}', sequence = {inner} }}]");
    let sequence = (1..count).fold("[{ name = 'core' }, { name = 'mark', do = ['deep = true'] }]".into(), nest);
    format!("properties.ends.possible = 'a.deep'\nagents.a = {{ vars.deep = false, sequence = {sequence} }}")
}

pub fn report() {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let file = folder.path().join("shape.toml").display().to_string();
    let shapes: [(&str, usize, Shape); _] = [
        ("agents in a relay", 300, agents),
        ("states in a chain", 300, states),
        ("guards out of one state", 30, guards),
        ("terms in one guard", 300, terms),
        ("rules in a chain", 300, rules),
        ("rows in a table", 10_000, rows),
        ("levels of nesting", 2, levels),
    ];
    for (name, size, shape) in shapes {
        for size in [size, 10 * size] {
            std::fs::write(&file, shape(size)).expect("it can be written");
            let figures = ["run", "test", "verify", "graph"].map(|verb| {
                let (time, megabytes) = measure::cost(3, &[verb, &file]);
                format!("{verb} {time:.1?} and {megabytes:.0} MB")
            });
            println!("{size} {name}: {}", figures.join("; "));
        }
    }
}
