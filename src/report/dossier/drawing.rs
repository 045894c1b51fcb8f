//! Diagrams that are laid out, and marked with what the runs did.

use defeater_behaviours::Program;
use defeater_capture::{DefaultId, Role};
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::reel::Reel;
use crate::diagram::layout::{Layout, Point, lay_out};
use crate::diagram::{Diagram, Edge, Subject, label};

/// A larger graph is listed, and not drawn.
const MOST_NODES: usize = 3_000;
const MOST_EDGES: usize = 12_000;
/// The page's letters are about this wide, and its lines this high.
const LETTER: f32 = 7.3;
const LINE: f32 = 15.0;
const MOST_LETTERS: usize = 26;
const MOST_LINES: usize = 3;

pub fn all(program: &Program, reel: &Reel) -> Vec<Value> {
    Diagram::all(program).iter().map(|diagram| drawing(program, diagram, reel)).collect()
}

fn drawing(program: &Program, diagram: &Diagram, reel: &Reel) -> Value {
    let (role, machine) = (diagram.role, &program.system.behaviours[diagram.role]);
    let has_fired = |default: DefaultId| reel.fired.contains(&(role, default));
    let mut bundles = IndexMap::<(usize, usize), Vec<&Edge>>::new();
    diagram.edges.iter().for_each(|edge| bundles.entry((edge.from, edge.to)).or_default().push(edge));
    if diagram.nodes.len() > MOST_NODES || bundles.len() > MOST_EDGES {
        return json!({ "title": diagram.title, "role": role, "nodes": [], "edges": [] });
    }
    // An imported transition is named after its state, which the picture already shows.
    let caption = |edge: &&Edge| {
        let name = edge.transition.map_or(edge.label.as_str(), |it| &machine.outline[it].name);
        shorten(name.strip_prefix(&format!("{}:", diagram.nodes[edge.from].name)).unwrap_or(name))
    };
    let captions = Vec::from_iter(bundles.values().map(|edges| match edges.len() {
        ..=MOST_LINES => Vec::from_iter(edges.iter().map(caption)),
        all => vec![caption(&edges[0]), format!("and {} more", all - 1)],
    }));
    // A loop and its label stand on top of their node.
    let room = |at: usize| {
        let [width, height] = bundles.get_index_of(&(at, at)).map_or([0.0; 2], |own| size(&captions[own]));
        let [least, _] = size(&[shorten(&diagram.nodes[at].name)]);
        [width.max(least + 44.0), 32.0 + if height > 0.0 { 2.0 * (height + 22.0) } else { 0.0 }]
    };
    let rooms = Vec::from_iter(diagram.nodes.iter().enumerate().map(|(at, node)| (room(at), node.is_first)));
    let connections = Vec::from_iter(bundles.keys().zip(&captions).map(|(&(from, to), lines)| (from, to, size(lines))));
    let Layout { centres, routes } = lay_out(&rooms, &connections);

    let nodes = diagram.nodes.iter().zip(centres).map(|(node, centre)| {
        let caption = shorten(&node.name);
        let mut entry = json!({ "text": node.name, "width": size(&[&caption])[0].round() + 36.0, "caption": caption, "centre": centre, "first": node.is_first });
        match node.subject {
            Subject::State(state, kind) => {
                entry["state"] = state.0.into();
                entry["shape"] = [(Role::Idle, "idle"), (Role::Final, "final")].into_iter().find(|it| it.0 == kind).map_or("busy", |it| it.1).into();
                entry["covered"] = reel.entered.contains(&(role, state)).into();
                entry["verdict"] = json!(reel.troubles.get(&(role, state)));
            }
            Subject::Rule(rule) => {
                (entry["rule"], entry["shape"], entry["covered"]) = (rule.0.into(), "busy".into(), has_fired(rule).into());
                (entry["text"], entry["verdict"]) = (label(program.schema(), machine, rule).into(), json!(reel.culprits.get(&(role, rule))));
            }
        }
        entry
    });
    let edges = bundles.iter().zip(&captions).zip(routes).map(|((((from, to), edges), caption), route)| {
        let parts = edges.iter().map(|it| json!({ "text": it.label, "transition": it.transition.map(|it| it.0), "covered": it.transition.map(has_fired) }));
        json!({ "from": from, "to": to, "caption": caption, "route": route, "parts": Vec::from_iter(parts) })
    });
    json!({ "title": diagram.title, "role": role, "nodes": Vec::from_iter(nodes), "edges": Vec::from_iter(edges) })
}

fn size(lines: &[impl AsRef<str>]) -> Point {
    let widest = lines.iter().map(|line| textwrap::core::display_width(line.as_ref())).max().unwrap_or(0);
    [widest as f32 * LETTER, lines.len() as f32 * LINE]
}

fn shorten(text: &str) -> String {
    defeater_behaviours::shorten(text, MOST_LETTERS)
}
