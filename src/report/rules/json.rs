//! The report of `rules` as JSON. Each list runs over every base, and each entry names its agent.

use std::io::Write;

use defeater_behaviours::expr::Place;
use defeater_behaviours::{Rank, Setup};
use defeater_capture::Value;
use defeater_rules::{Case, Group, Link, Unit, Warning};
use serde::Serialize;
use serde_json::json;

use super::matrix::Matrix;
use super::{Words, label, loose_situations, notes, record, untested};
use crate::examining::Examined;
use crate::report::json::{Json, List, Object, object};
use crate::{Error, RulesReport};

pub fn json(out: &mut dyn Write, report: &RulesReport) -> Result<(), Error> {
    let bases: Vec<_> = report.bases().collect();
    let all: Vec<_> = bases.iter().map(|(base, examined)| (Words::new(&report.program, base), *examined)).collect();
    let each = || all.iter().copied();
    let ranks = || each().flat_map(|(words, examined)| words.base.ranks().map(move |rank| (words, examined, rank)));
    let contexts = || {
        each().flat_map(|(words, examined)| examined.contexts.iter().map(move |context| {
        object! { agent: words.base.name(), name: &context.name, proposed: context.is_proposed, rules: words.names(&context.rules), matrix: Matrix::of_rules(words, context) }
    }))
    };
    let graph = |triggers: bool| {
        let links = ranks().flat_map(|(words, examined, from)| {
            examined.graphs.links[from as usize].iter().map(move |link| (words, from, link))
        });
        let wanted = links.filter(move |(.., (_, link))| matches!(link, Link::Triggers(_)) == triggers);
        wanted.map(|(words, from, &(to, link))| object! { agent: words.base.name(), from: words.rule(from), to: words.rule(to), by: words.link(link) })
    };
    let conditions = || {
        each().flat_map(|(words, _)| {
            words.base.conditions.values().map(move |it| {
                object! { agent: words.base.name(), text: it.text, uses: it.rules.len(), rules: words.names(&it.rules) }
            })
        })
    };
    let faults: Vec<_> = report.faults();
    let document = object! {
        name: &report.program.schema().name,
        contexts: List(contexts),
        context_matrices: Object(|| each().map(|(words, examined)| (words.base.name(), Matrix::of_contexts(words, &examined.contexts)))),
        rules: List(|| ranks().map(|(words, examined, rank)| rule(words, examined, rank))),
        conditions: List(conditions),
        triggering: List(|| graph(true)),
        activation: List(|| graph(false)),
        situations: List(|| each().flat_map(|(words, examined)| situations(words, examined))),
        warnings: List(|| each().flat_map(|(words, examined)| examined.warnings.list.iter().map(move |it| warning(words, it)))),
        classes: List(|| ranks().flat_map(|(words, examined, rank)| examined.trial.classes[rank as usize].groups.iter().map(move |it| class(words, rank, it)))),
        cases: List(|| each().flat_map(|(words, examined)| examined.trial.cases.iter().map(move |it| case(words, it)))),
        retried: List(|| each().flat_map(|(words, examined)| examined.trial.retried.iter().map(move |it| case(words, it)))),
        probes: List(|| each().flat_map(|(words, examined)| examined.trial.probes.iter().map(move |it| case(words, it)))),
        dropped: each().map(|(_, examined)| examined.trial.dropped).sum::<u64>(),
        faults: List(|| faults.iter().map(|it| object! { agent: &it.agent, rule: &it.rule, problem: &it.problem, cases: it.cases, accepted: it.accepted })),
        untested: Object(|| ["contexts", "rules", "conditions"].into_iter().enumerate().map(|(at, what)| {
            (what, each().flat_map(|(words, examined)| std::mem::take(&mut untested(words, examined)[at])).collect::<Vec<_>>())
        })),
        complete: !report.stopped_at_a_limit(),
        notes: List(|| each().flat_map(|(words, examined)| notes(words, examined))),
    };
    Ok(serde_json::to_writer(out, &document)?)
}

/// The cases for the error file.
pub fn failing_cases(report: &RulesReport) -> Vec<serde_json::Value> {
    let of_base = |(base, examined): (_, &Examined)| {
        let failing = examined.trial.all_cases().filter(|it| it.failure.is_some());
        failing.map(|it| json!(case(Words::new(&report.program, &base), it))).collect::<Vec<_>>()
    };
    report.bases().flat_map(of_base).collect()
}

fn rule<'a>(words: Words<'a>, examined: &'a Examined, rank: Rank) -> impl Serialize + 'a {
    let record = record(words, examined, rank);
    object! {
        agent: words.base.name(),
        name: words.rule(rank),
        salience: words.base.info(rank).priority,
        conditions: &words.base.rule(rank).conditions,
        generated: record.generated(),
        executed: record.executed,
        failed: record.failed(),
    }
}

fn situations<'a>(words: Words<'a>, examined: &'a Examined) -> impl Iterator<Item = impl Serialize> + 'a {
    let tight = examined
        .trial
        .situations
        .chains
        .iter()
        .map(move |(chain, shown)| ("tight", &chain[..], None, Some(case(words, shown))));
    let loose = loose_situations(words.base).map(|(text, rules)| ("loose", rules, Some(text), None));
    tight.chain(loose).map(move |(coupling, rules, condition, shown)| {
        object! { agent: words.base.name(), coupling: coupling, rules: words.names(rules), condition: condition, case: shown }
    })
}

fn warning<'a>(words: Words<'a>, warning: &'a Warning) -> impl Serialize + 'a {
    let (kind, rules, witness) = match warning {
        Warning::Cycle(ring, endless) => ("cycle", &ring[..], endless.as_ref()),
        Warning::Order(pair, setup, ..) => ("order", &pair[..], Some(setup)),
        Warning::Tie(pair, setup, ..) => ("conflict", &pair[..], Some(setup)),
        Warning::Impossible(rule, _) | Warning::Untriggered(rule, _) => ("dead", std::slice::from_ref(rule), None),
        Warning::Shadowed(pair, setup) => ("shadowed", &pair[..], Some(setup)),
        Warning::Redundant(pair, setup) => ("redundant", &pair[..], Some(setup)),
    };
    object! { agent: words.base.name(), kind: kind, rules: words.names(rules), witness: witness.map(|it| values(words, it)), text: words.warning(warning) }
}

/// A unit of one place is its value, and any other is an object.
fn class<'a>(words: Words<'a>, rank: Rank, group: &'a Group) -> impl Serialize + 'a {
    let unit = move |Unit { start, values }: &Unit| match (start, &values[..]) {
        (None, [(_, only)]) => json!(Json(words.schema, only)),
        _ => {
            let values =
                values.iter().map(|(place, value)| (words.base.place_name(*place), json!(Json(words.schema, value))));
            values.chain(start.and_then(|it| words.start(it)).map(|name| ("start".into(), json!(name)))).collect()
        }
    };
    object! {
        agent: words.base.name(),
        rule: words.rule(rank),
        input: group.places.iter().map(|&place| words.base.place_name(place)).collect::<Vec<_>>().join(", "),
        legal: List(move || group.legal.iter().map(unit)),
        illegal: List(move || group.illegal.iter().map(unit)),
    }
}

fn values<'a>(words: Words<'a>, setup: &'a Setup) -> impl Serialize + 'a {
    let fields = |event: &'a defeater_capture::Message| {
        event.fields.iter().enumerate().map(|(at, value)| (Place::Field(event.kind, at), value))
    };
    let places = move || {
        setup
            .event
            .iter()
            .flat_map(fields)
            .chain(setup.values.iter().map(|(belief, value)| (Place::Belief(*belief), value)))
    };
    Object(move || {
        places()
            .map(move |(place, value): (Place, &'a Value)| (words.base.place_name(place), Json(words.schema, value)))
    })
}

fn case<'a>(words: Words<'a>, case: &'a Case) -> impl Serialize + 'a {
    let step = move |(rule, set): &'a (_, defeater_runtime::Told)| {
        let set = move || {
            set.iter().map(move |(var, value)| (&words.base.machine.outline[*var].name, Json(words.schema, value)))
        };
        object! { rule: words.default(*rule), set: Object(set) }
    };
    let failure = case.failure.as_deref().map(|failure| {
        object! {
            problems: List(move || failure.problems.iter().map(move |found| {
                object! { rule: words.default(found.0), problem: label(words.base, &found.1), text: words.problem(found, failure) }
            })),
            path: List(move || failure.inference.path.iter().map(step)),
        }
    });
    object! {
        agent: words.base.name(),
        rule: words.rule(case.rule),
        seeded: !case.seeded.is_empty(),
        illegal: List(move || case.seeded.iter().map(move |&place| words.base.place_name(place))),
        event: case.setup.event.as_ref().map(|event| words.link(Link::Triggers(event.kind))),
        start: words.start(case.setup.start),
        values: values(words, &case.setup),
        fired: List(move || case.fired.iter().map(move |&rule| words.default(rule))),
        failure: failure,
    }
}
