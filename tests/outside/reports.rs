//! What is written for other tools: JUnit, graphs, the schema, completions and help. `tests/browser` uses the page.

use serde_json::Value;

use crate::support::{Scratch, agent, root, shipped};

const NASTY: &str = r#"<b a=\"1\">&amp; ]]> \\N `x` #35; \u001b[31m \uffff"#;

fn nasty() -> Scratch {
    Scratch::with(&format!(
        "name = \"{NASTY}\"\nagents.\"{NASTY}\".fsm = {{ initial = \"{NASTY}\", transitions = [{{ name = \"{NASTY}\", from = \"{NASTY}\", to = 'end' }}] }}"
    ))
}

/// The name of each test case, and the element in it.
fn cases(xml: &str) -> Vec<(String, String)> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let case = |it: roxmltree::Node| {
        (it.attribute("name").unwrap().into(), it.first_element_child().map_or("", |it| it.tag_name().name()).into())
    };
    document.descendants().filter(|it| it.has_tag_name("testcase")).map(case).collect()
}

#[test]
fn junit_fails_and_errs_just_as_the_exit_status_does() {
    let scratch = Scratch::with(&shipped("cooling-plant"));
    scratch.write("door.toml", shipped("door"));
    scratch.run("run scenarios/door.toml --simulate --max-steps 1 --trace cut.trace");
    let mut statuses = Vec::new();
    for command in [
        "test door.toml",
        "test scenarios/door.toml",
        "test scenarios/hot-room-repaired.toml",
        "attack s.toml",
        "attack s.toml --budget 1",
        "verify scenarios/two-phase-commit.toml",
        "verify scenarios/two-phase-commit.toml --max-states 5",
        "rules scenarios/mechanical-trouble.toml",
        "rules scenarios/pump-diagnosis.toml",
        "run scenarios/contract-net.toml",
        "run scenarios/water-tank.toml --simulate --set SILENCE=1ms",
        "replay door.toml",
        "replay cut.trace",
    ] {
        let status = scratch.run(&format!("{command} --junit r.xml --html r.html")).status;
        let cases = cases(&scratch.read("r.xml"));
        let has = |element| cases.iter().any(|(_, it)| it == element);
        assert!(!cases.is_empty() && scratch.read("r.html").ends_with("</html>\n"));
        assert_eq!(status, if has("failure") { 1 } else { 3 * i32::from(has("error")) }, "{command}: {cases:?}");
        statuses.push(status);
    }
    assert!([0, 1, 3].iter().all(|status| statuses.contains(status)));
}

#[test]
fn a_trace_that_lacks_its_end_never_passes_even_if_every_agent_rests() {
    let scratch = Scratch::with(&agent("", "idle = ['s']", &["from = 's', after = '1h'"]));
    scratch.run("run s.toml --simulate --until 1s --trace whole.trace");
    let bytes = std::fs::read(scratch.path("whole.trace")).unwrap();
    scratch.write("cut.trace", &bytes[..bytes.len() - 1]);
    for (trace, status, errors) in [("whole", 0, 0), ("cut", 3, 1)] {
        assert_eq!(scratch.run(&format!("replay {trace}.trace --junit r.xml")).status, status);
        assert_eq!(cases(&scratch.read("r.xml")).iter().filter(|(_, it)| it == "error").count(), errors);
    }
}

#[test]
fn the_junit_of_a_test_passes_the_properties_that_no_run_violated() {
    let properties = "properties = { kept.never = 'a.n > 1', broken.never = 'a.n > 0' }";
    let agent = agent("vars.n = 0", "final = ['t']", &["from = 's', to = 't', do = ['n = 1']"]);
    let scratch = Scratch::with(&format!("{properties}\n{agent}"));
    scratch.run("test s.toml --junit r.xml");
    let passed = cases(&scratch.read("r.xml")).into_iter().filter(|(_, element)| element.is_empty());
    assert_eq!(Vec::from_iter(passed.map(|(name, _)| name)), ["kept"]);
}

#[test]
fn names_stay_text_in_xml_dot_and_mermaid() {
    let scratch = nasty();
    scratch.run("test s.toml --junit r.xml --html r.html");
    assert!(cases(&scratch.read("r.xml"))[0].0.starts_with("<b a=\"1\">&amp; ]]> \\N `x` #35; \u{fffd}[31m"));
    assert!(!scratch.read("r.html").contains("<b a"));
    let [dot, mermaid] =
        ["dot", "mermaid"].map(|format| scratch.run(&format!("graph s.toml --format {format}")).stdout);
    assert!(dot.contains("[label=\"<b a=\\\"1\\\">&amp;amp; ]]> \\\\N `x` #35; \u{fffd}[31m"), "{dot}");
    assert!(
        mermaid.contains("[\"#60;b a=#34;1#34;#62;#38;amp#59; ]]#62; #92;N #96;x#96; #35;35#59; #65533;[31m"),
        "{mermaid}"
    );
}

#[test]
fn a_report_that_could_not_be_written_is_refused_before_the_work() {
    let scratch = Scratch::with(&shipped("door"));
    for (options, error) in [
        ("--html nowhere/r.html", "cannot write"),
        ("--junit scenarios", "not the path of a plain file"),
        ("--html s.toml", "is not such a report"),
        ("--html r --junit ./r", "named for two things"),
    ] {
        let ran = scratch.run(&format!("test s.toml --accept {options}"));
        assert!(ran.status == 2 && ran.stderr.contains(error), "{options}: {}", ran.stderr);
        assert!(!scratch.path("s.accepted").exists() && scratch.read("s.toml") == shipped("door"));
    }
}

#[test]
fn the_schema_takes_every_scenario_that_is_shipped_or_in_the_manual_and_sees_slips() {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("schema.json", Scratch::new().run("schema").json()).unwrap();
    let schema = compiler.compile("schema.json", &mut schemas).unwrap();
    let check =
        |text: &str| schemas.validate(&toml::from_str::<Value>(text).unwrap(), schema).map_err(|it| format!("{it:#}"));
    let mut checked = 0;
    for file in ["scenarios", "docs"].iter().flat_map(|folder| std::fs::read_dir(root().join(folder)).unwrap()) {
        let path = file.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        let blocks =
            text.split("```").filter_map(|block| block.strip_prefix("toml\n")).filter(|it| it.starts_with("# "));
        for scenario in blocks.chain(path.extension().is_some_and(|it| it == "toml").then_some(&text[..])) {
            assert_eq!(check(scenario), Ok(()), "{path:?}");
            checked += 1;
        }
    }
    assert!(checked > 25);
    for slip in [
        "agents.a.fsm = { intial = 's' }",
        "agents.a.inputs.x = 'boolean'",
        "agents.a.parallel.b.ticker.do = []",
        "run.until = 5",
        "agents.a.fsm = { initial = 's', transitions = [{}] }",
    ] {
        assert!(check(slip).is_err(), "{slip}");
    }
}

#[test]
fn the_help_of_each_verb_has_examples_that_work() {
    let scratch = Scratch::new();
    let help = scratch.run("--help").stdout;
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.contains("  help "));
    let verbs = Vec::from_iter(listed.map(|line| line.split_whitespace().next().unwrap()));
    assert!(verbs.len() > 15);
    for verb in verbs {
        let help = scratch.run(&format!("{verb} --help")).stdout;
        let examples = Vec::from_iter(help.lines().filter_map(|line| line.strip_prefix("  defeater ")));
        assert!(!examples.is_empty() && scratch.run("completions zsh").stdout.contains(&format!("'{verb}:")), "{verb}");
        for example in examples.iter().filter(|example| !example.ends_with('&')) {
            let ran = scratch.run(example.split(" > ").next().unwrap());
            assert_ne!(ran.status, 2, "{example}: {}", ran.stderr);
        }
    }
}
