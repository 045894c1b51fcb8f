//! Diagrams as text for other tools to draw.

use std::fmt::Write;

use defeater_behaviours::{Program, printable};
use defeater_capture::Role;

use super::{Diagram, Subject};

/// A language for graphs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Notation {
    /// Graphviz's.
    Dot,
    /// The one that GitHub and GitLab draw in Markdown.
    Mermaid,
}

/// Every behaviour of a program as one graph, as the `graph` verb prints it.
///
/// ```
/// let program = defeater::Scenario::load("scenarios/door.toml").build()?;
/// assert!(defeater::graph(&program, defeater::Notation::Dot).starts_with("digraph"));
/// # Ok::<(), defeater::Error>(())
/// ```
pub fn graph(program: &Program, notation: Notation) -> String {
    let diagrams = Diagram::all(program).into_iter().enumerate();
    match notation {
        Notation::Dot => {
            let clusters: String = diagrams.map(|(number, diagram)| dot(number, &diagram)).collect();
            format!("digraph {} {{\n  rankdir=LR\n  node [shape=box]\n{clusters}}}\n", dot_text(&program.schema().name))
        }
        Notation::Mermaid => {
            format!("flowchart LR\n{}", String::from_iter(diagrams.map(|(number, it)| mermaid(number, &it))))
        }
    }
}

fn dot(number: usize, diagram: &Diagram) -> String {
    let mut out = format!("  subgraph cluster_{number} {{\n    label={}\n", dot_text(&diagram.title));
    for (at, node) in diagram.nodes.iter().enumerate() {
        let look = match node.subject {
            Subject::State(_, Role::Idle) => ", style=rounded",
            Subject::State(_, Role::Final) => ", style=rounded, peripheries=2",
            _ => "",
        };
        _ = writeln!(out, "    n{number}_{at} [label={}{look}]", dot_text(&node.name));
        if node.is_first {
            _ = writeln!(out, "    start{number}_{at} [shape=point]\n    start{number}_{at} -> n{number}_{at}");
        }
    }
    for edge in &diagram.edges {
        let look = if edge.transition.is_some() { "" } else { ", style=dotted" };
        _ = writeln!(
            out,
            "    n{number}_{} -> n{number}_{} [label={}{look}]",
            edge.from,
            edge.to,
            dot_text(&edge.label)
        );
    }
    out + "  }\n"
}

/// Graphviz reads escapes and HTML's entities even inside quotes.
fn dot_text(text: &str) -> String {
    format!("\"{}\"", printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
}

fn mermaid(number: usize, diagram: &Diagram) -> String {
    let mut out = format!("  subgraph g{number} [{}]\n", mermaid_text(&diagram.title));
    for (at, node) in diagram.nodes.iter().enumerate() {
        let (open, close) = match node.subject {
            Subject::State(_, Role::Idle) => ("([", "])"),
            Subject::State(_, Role::Final) => ("(((", ")))"),
            _ => ("[", "]"),
        };
        _ = writeln!(out, "    n{number}_{at}{open}{}{close}", mermaid_text(&node.name));
        if node.is_first {
            _ = writeln!(out, "    start{number}_{at}((\" \")) --> n{number}_{at}");
        }
    }
    for edge in &diagram.edges {
        let arrow = if edge.transition.is_some() { "-->" } else { "-.->" };
        _ = writeln!(out, "    n{number}_{} {arrow}|{}| n{number}_{}", edge.from, mermaid_text(&edge.label), edge.to);
    }
    out + "  end\n"
}

/// Inside quotes Mermaid still reads HTML, Markdown, formulas and icons, so most signs go by number.
fn mermaid_text(text: &str) -> String {
    let sign = |(at, it): (usize, char)| {
        let is_plain = it.is_alphanumeric() || (at > 0 && " _,.=+-/()[]'".contains(it));
        if is_plain { it.into() } else { format!("#{};", u32::from(it)) }
    };
    format!(
        "\"{}\"",
        if text.is_empty() { " ".into() } else { printable(text).chars().enumerate().map(sign).collect::<String>() }
    )
}
