//! Each reduction against the plain search, and that against the naive one.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};

use defeater_behaviours::{Program, Scenario};
use defeater_search::{Answer, Bounds, Reductions, Verification};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::TestRunner;

use crate::random;

const PLAIN: Reductions = Reductions { slicing: false, symmetry: false, threads: 1 };

fn verify(program: &Program, has_checks: bool, reductions: Reductions) -> Verification {
    let bounds = Bounds { states: 20_000, ..Bounds::default() };
    Verification::new(program, &Vec::from_iter(0..program.properties.len()), has_checks, reductions, &bounds)
}

fn properties(atoms: Vec<&'static str>) -> impl Strategy<Value = String> {
    let patterns = vec![
        "never = P",
        "always = P",
        "possible = P",
        "eventually = P",
        "precedes = [P, S]",
        "leads_to = [P, S]",
        "leads_to = [P, S], within = '1s'",
    ];
    let scopes = vec!["", "", "", ", before = R", ", after = Q", ", between = [Q, R]", ", after = Q, until = R"];
    let property =
        (select(patterns), select(scopes), prop::array::uniform4(select(atoms))).prop_map(|(pattern, scope, atoms)| {
            ["P", "Q", "R", "S"]
                .into_iter()
                .zip(atoms)
                .fold(format!("{pattern}{scope}"), |text, (name, atom)| text.replace(name, &format!("{atom:?}")))
        });
    prop::collection::vec(property, 4)
        .prop_map(|all| all.iter().enumerate().map(|(at, text)| format!("properties.p{at} = {{ {text} }}\n")).collect())
}

/// A hub with three spokes, and a bystander that hears from it.
fn star() -> impl Strategy<Value = String> {
    let hub = vec![
        r#"from = "open", on = "hello", do = ["heard = heard + sender", "last = sender"]"#,
        r#"from = "open", to = "shut", on = "hello", when = "count(heard) == 2", priority = 1, do = ["send bye to spoke - heard"]"#,
        r#"from = "open", on = "hello", when = "msg.loud", priority = 2, do = ["marks[sender] = true", "reply bye"]"#,
        r#"from = "open", to = "shut", after = "1s", do = ["send bye to heard", "send bye to idler"]"#,
        r#"from = "shut", to = "open", after = "2s", do = ["heard = nobody"]"#,
        r#"from = "shut", on = "hello", when = "marks[sender] or sender == last", do = ["reply bye"]"#,
        r#"from = "shut", on = "hello", when = "sender == spoke[1]", priority = 1, do = ["heard = nobody"]"#,
    ];
    let spoke = vec![
        r#"from = "new", to = "waiting", choice = true, do = ["send hello(loud = true) to hub"]"#,
        r#"from = "new", to = "done", choice = true"#,
        r#"from = "waiting", to = "done", on = "bye""#,
        r#"from = "waiting", to = "done", after = "2s""#,
        r#"from = "waiting", to = "new", on = "bye", when = "tries < 1", priority = 1, do = ["tries = tries + 1"]"#,
    ];
    let idler = vec![
        r#"from = "a", to = "b", on = "bye""#,
        r#"from = "b", to = "b""#,
        r#"from = "a", to = "a", after = "500ms""#,
    ];
    let network = vec!["", "can = ['drop']", "can = ['delay']", "can = ['duplicate']", "latency = ['0s', '1s']"];
    let atoms = vec![
        "hub in shut",
        "any(spoke in done)",
        "all(spoke in done)",
        "count(spoke in waiting) == 2",
        "count(hub.heard) > 1",
        "spoke[0] in done",
        "occurred(hub.hello)",
        "time > 1s",
        "true",
    ];
    let parts = (
        subsequence(hub, 2..7),
        subsequence(spoke, 1..5),
        subsequence(idler, 0..3),
        select(network),
        properties(atoms),
    );
    parts.prop_map(|(hub, spoke, idler, network, properties)| {
        let [hub, spoke, idler] = [hub, spoke, idler].map(|all| all.iter().map(|it| format!("{{ {it} }},\n")).collect::<String>());
        let network = if network.is_empty() { String::new() } else { format!("network = {{ faults = 1, links = [{{ from = 'spoke', to = 'hub', {network} }}] }}") };
        format!(
            r#"{properties}{network}
messages = {{ hello = {{ loud = "bool" }}, bye = {{}} }}
agents.hub.vars = {{ heard = {{ set = "spoke" }}, last = {{ agent = "spoke" }}, marks = {{ map = "spoke", type = "bool", init = false }} }}
agents.hub.fsm = {{ initial = "open", states = ["open", "shut"], idle = ["shut"], transitions = [{{ from = "open", on = "hello", priority = -1 }}, {hub}] }}
agents.idler.fsm = {{ initial = "a", states = ["a", "b"], idle = ["a", "b"], transitions = [{idler}] }}
[agents.spoke]
copies = 3
vars.tries = 0
fsm = {{ initial = "new", states = ["new", "waiting", "done"], final = ["done"], transitions = [
{{ from = "new", to = "waiting", choice = true, do = ["send hello(loud = false) to hub"] }}, {spoke}] }}
"#
        )
    })
}

/// One agent with rules on four events.
fn rule_base() -> impl Strategy<Value = String> {
    let triggers = vec![
        "on = 'e0',",
        "on = 'e1',",
        "on = 'e2',",
        "on = 'e3',",
        "on = 'own',",
        "on = 'both',",
        "on = 'e2',",
        "on = 'e3',",
        "",
    ];
    let guards = vec!["true", "true", "u", "not v", "w and not u", "n == 1", "n < 2"];
    let actions =
        vec!["u = true", "v = not v", "w = u", "w = true", "n = n + 1", "n = 0", "raise own", "z = true", "z = v"];
    let rule = (select(triggers), select(guards), select(actions))
        .prop_map(|(on, when, action)| format!("{{ {on} when = '{when}', do = ['{action}'] }},\n"));
    let atoms = vec!["a.u", "a.v", "a.w", "not a.w", "a.u and a.v", "a.n == 2", "fired(a.first)", "true"];
    (prop::collection::vec(rule, 3..8), properties(atoms)).prop_map(|(rules, properties)| {
        format!(
            r#"{properties}events = {{ e0 = {{}}, e1 = {{}}, e2 = {{}}, e3 = {{}} }}
[agents.a]
vars = {{ u = false, v = false, w = false, z = false, n = {{ type = {{ min = 0, max = 2 }}, init = 0 }} }}
events = {{ own = {{}}, both = {{ sequence = ["e0", "e1"] }} }}
rules = [{{ name = "first", on = "e0", when = "not w", do = ["u = true"] }}, {}]
"#,
            rules.concat()
        )
    })
}

#[test]
fn no_reduction_changes_an_answer() {
    let seen = RefCell::new(BTreeSet::new());
    let check = |text: String| {
        let program = Scenario::parse("random.toml", &text).build().unwrap_or_else(|errors| panic!("{errors}\n{text}"));
        let gist = |it: &Verification| {
            let answers: Vec<_> = it.judgements.iter().map(|it| it.answer).collect();
            let kinds = it.inspection.iter().flat_map(|it| &it.flaws).map(|(flaw, _)| std::mem::discriminant(flaw));
            (
                answers,
                kinds.collect::<HashSet<_>>(),
                it.inspection.as_ref().map(|it| (it.unused.states.clone(), it.unused.defaults.clone())),
            )
        };
        let plain = verify(&program, true, PLAIN);
        if !plain.inspection.as_ref().unwrap().scope.is_complete() {
            return Ok(());
        }
        for reductions in
            [Reductions { slicing: true, ..PLAIN }, Reductions { symmetry: true, ..PLAIN }, Reductions::default()]
        {
            let reduced = verify(&program, true, reductions);
            prop_assert_eq!(gist(&reduced), gist(&plain), "{:?}\n{}", reductions, text);
            for it in reduced.judgements.iter().chain(&verify(&program, false, reductions).judgements) {
                prop_assert_eq!(
                    it.answer,
                    plain.judgements[it.property].answer,
                    "p{} {:?}\n{}",
                    it.property,
                    reductions,
                    text
                );
                prop_assert!(it.vacuity == plain.judgements[it.property].vacuity || !it.scope.slice.is_whole());
                let (slice, is_merged) = (&it.scope.slice, !it.scope.families.is_empty());
                let used = [!slice.agents.is_empty(), !slice.events.is_clear(), !slice.rules.is_empty(), is_merged];
                seen.borrow_mut().extend((0..4).filter(|&at| used[at]).map(|at| (at, it.example.is_some())));
            }
        }
        Ok(())
    };
    TestRunner::new(random::seeded(120)).run(&prop_oneof![star(), rule_base()], check).unwrap();
    assert_eq!(seen.borrow().len(), 8, "each has given both proofs and counterexamples: {seen:?}");
}

#[test]
fn what_is_never_so_is_what_the_naive_search_never_comes_to() {
    let answers = RefCell::new(Vec::new());
    let check = |text: String| {
        let mut program = Scenario::parse("random.toml", &text).build().unwrap();
        program.intruder.budget = 0;
        let Some([fewest, _]) = crate::fewest(&program) else { return Ok(()) };
        let answer = verify(&program, false, Reductions::default()).judgements[0].answer;
        prop_assert_eq!(answer, if fewest.is_some() { Answer::Violated } else { Answer::Holds }, "\n{}", text);
        answers.borrow_mut().push(answer);
        Ok(())
    };
    TestRunner::new(random::seeded(100)).run(&random::besieged(), check).unwrap();
    assert!([Answer::Holds, Answer::Violated].iter().all(|it| answers.borrow().contains(it)));
}
