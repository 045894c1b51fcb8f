//! Mealy machines, as LearnLib and AALpy draw them.

use rustc_hash::FxHashMap;

use super::dot::{self, Edge, Graph, Id, Quoting};
use super::model::{Arrow, Automaton, Model, Names};
use crate::diagnostic::{Mistakes, Site};

/// A node whose id begins so is no state: it only points at the first.
const POINTER: &str = "__start";
const LABELS: &str = "a Mealy machine has `label=\"input / output\"` on every edge";

pub fn read(text: &str, mistakes: &mut Mistakes) -> Option<Model> {
    let graph = dot::parse(text).map_err(|slip| mistakes.add(Site::span(slip.span), slip.message, slip.help)).ok()?;
    let states = state_names(&graph);
    let (starts, edges): (Vec<_>, Vec<_>) = graph.edges.iter().partition(|edge| edge.from.starts_with(POINTER));
    let mut machine = Automaton { name: "machine".into(), ..Automaton::default() };
    machine.states = graph.nodes.keys().filter_map(|id| Some((states.get(&**id)?.clone(), Vec::new()))).collect();
    for edge in edges {
        let (Some(from), Some(to)) = (states.get(&*edge.from), states.get(&*edge.to)) else {
            mistakes.add(
                Site::span(edge.span.clone()),
                format!("this edge leads to `{POINTER}`, which is no state"),
                "remove it",
            );
            continue;
        };
        let arrow = |(on, reply)| Arrow { from: from.clone(), to: to.clone(), on, reply, ..Arrow::default() };
        machine.arrows.extend(symbols(edge, mistakes).into_iter().map(arrow));
    }
    match starts[..] {
        [start] if states.contains_key(&*start.to) => machine.initial = states[&*start.to].clone(),
        [_, second, ..] => mistakes.add(Site::span(second.span.clone()), "this is a second initial state", "keep one"),
        _ => mistakes.add(
            Site::Nowhere,
            "no state is marked as the first",
            format!("add an edge such as `{POINTER}0 -> s0`"),
        ),
    }
    Some(Model {
        about: "A Mealy machine: each input is a message, and its output is the reply.".into(),
        machines: vec![machine],
    })
}

/// For the id of each state, its label if that tells it from the rest, and otherwise the id itself.
fn state_names(graph: &Graph) -> FxHashMap<&str, String> {
    let plain = |label: &&Id| label.quoting != Quoting::Html && !label.text.is_empty() && label.text != "\\N";
    let states = || graph.nodes.iter().filter(|(id, _)| !id.starts_with(POINTER));
    let (mut uses, mut names) = (FxHashMap::<&str, usize>::default(), Names::default());
    states().flat_map(|(_, label)| label).for_each(|label| *uses.entry(&label.text).or_default() += 1);
    let name = |(id, label): (_, &Option<Id>)| {
        let label = label.as_ref().filter(plain).filter(|label| uses[&*label.text] == 1);
        (String::as_str(id), names.fresh(label.map_or(id, |label| &label.text)))
    };
    states().map(name).collect()
}

/// Each input of an edge, with its output.
fn symbols(edge: &Edge, mistakes: &mut Mistakes) -> Vec<(String, Option<String>)> {
    let symbol = |text: &str| Some(text.trim().to_owned()).filter(|it| !it.is_empty());
    let of_line = |line: &str| {
        let (input, output) = line.split_once(" / ").or_else(|| line.split_once('/'))?;
        Some((symbol(input)?, symbol(output)))
    };
    // As in `<a | b<br />out>`.
    let of_html = |text: &str| {
        let symbol = |text: &str| symbol(&without_entities(text));
        let start = text.to_ascii_lowercase().find("<br")?;
        let (inputs, (_, output)) = (&text[..start], text[start..].split_once('>')?);
        let is_plain = !inputs.contains('<') && !output.contains('<');
        inputs.split('|').map(|input| Some((symbol(input).filter(|_| is_plain)?, symbol(output)))).collect()
    };
    let pairs = edge.label.as_ref().and_then(|Id { text, quoting, .. }| match quoting {
        Quoting::Html => of_html(text),
        _ => text.lines().map(of_line).collect::<Option<Vec<_>>>(),
    });
    let (span, problem) = match (pairs, &edge.label) {
        (Some(pairs), _) if !pairs.is_empty() => return pairs,
        (_, Some(label)) => (&label.span, "this label is not an input and an output"),
        (_, None) => (&edge.span, "this edge has no label"),
    };
    mistakes.add(Site::span(span.clone()), problem, LABELS);
    Vec::new()
}

fn without_entities(html: &str) -> String {
    let decoded = |piece: &str| {
        let (code, rest) = piece.split_once(';')?;
        let named = [("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\''), ("amp", '&')]
            .into_iter()
            .find(|(name, _)| *name == code);
        let number = code
            .strip_prefix("#x")
            .map_or_else(|| code.strip_prefix('#')?.parse().ok(), |it| u32::from_str_radix(it, 16).ok());
        Some(format!("{}{rest}", named.map(|(_, letter)| letter).or(number.and_then(char::from_u32))?))
    };
    let mut pieces = html.split('&');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + &decoded(piece).unwrap_or_else(|| format!("&{piece}")))
}
