//! Where the parts of a diagram go. The only module that knows of dagre.

use std::collections::VecDeque;

use dagre::graph::{Graph, GraphOptions};
use dagre::layout::types::LabelPos;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, RankDir};

/// Each edge that passes a layer costs as much as a node. So in a graph with more edges than this,
/// only those that lead one step further from the start are routed.
const MOST_ROUTED: usize = 120;

pub type Point = [f32; 2];

/// Two nodes, and the size of the label between them.
pub type Connection = (usize, usize, Point);

pub struct Layout {
    pub centres: Vec<Point>,
    /// For each connection that is routed, its bends and the centre of its label.
    pub routes: Vec<Option<(Vec<Point>, Point)>>,
}

/// No two `connections` have the same ends. Each node has its size, and whether the graph starts there.
pub fn lay_out(nodes: &[(Point, bool)], connections: &[Connection]) -> Layout {
    let depths = (connections.len() > MOST_ROUTED).then(|| depths(nodes, connections));
    let is_routed =
        |&&(from, to, _): &&Connection| from != to && depths.as_ref().is_none_or(|it| it[from] + 1 == it[to]);
    let mut graph = Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: false });
    // dagre turns round the edges that lead back to where it began looking.
    let mut order = Vec::from_iter(0..nodes.len());
    order.sort_by_key(|&at| !nodes[at].1);
    for at in order {
        let [width, height] = nodes[at].0.map(f64::from);
        graph.set_node(format!("n{at}"), Some(NodeLabel { width, height, ..NodeLabel::default() }));
    }
    for (from, to, size) in connections.iter().filter(is_routed) {
        let [width, height] = size.map(f64::from);
        let label = EdgeLabel { width, height, labelpos: LabelPos::Center, ..EdgeLabel::default() };
        graph.set_edge(format!("n{from}"), format!("n{to}"), Some(label), None);
    }
    let options =
        LayoutOptions { rankdir: RankDir::LR, nodesep: 22.0, edgesep: 12.0, ranksep: 36.0, ..LayoutOptions::default() };
    dagre::layout(&mut graph, Some(options));

    let point = |x: Option<f64>, y: Option<f64>| [x, y].map(|it| it.unwrap_or_default().round() as f32);
    let centre = |at| graph.node(&format!("n{at}")).map_or([0.0; 2], |node| point(node.x, node.y));
    let route = |(from, to, _): &Connection| {
        let edge = graph.edge(&format!("n{from}"), &format!("n{to}"), None)?;
        Some((edge.points.iter().map(|it| point(Some(it.x), Some(it.y))).collect(), point(edge.x, edge.y)))
    };
    Layout { centres: (0..nodes.len()).map(centre).collect(), routes: connections.iter().map(route).collect() }
}

/// How far each node is from a start or, if none leads there, from the first node that does.
fn depths(nodes: &[(Point, bool)], connections: &[Connection]) -> Vec<usize> {
    let (mut depths, mut onward) = (vec![usize::MAX; nodes.len()], vec![Vec::new(); nodes.len()]);
    connections.iter().for_each(|&(from, to, _)| onward[from].push(to));
    for root in (0..nodes.len()).filter(|&at| nodes[at].1).chain(0..nodes.len()) {
        let mut queue = VecDeque::from([(root, 0)]);
        while let Some((at, depth)) = queue.pop_front() {
            if depths[at] == usize::MAX {
                depths[at] = depth;
                queue.extend(onward[at].iter().map(|&next| (next, depth + 1)));
            }
        }
    }
    depths
}
