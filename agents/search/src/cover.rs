//! Runs of a whole system, with nothing going wrong, that reach what other runs have missed.

use defeater_behaviours::Program;
use defeater_capture::{DefaultId, Schema};
use defeater_runtime::Plot;
use fixedbitset::FixedBitSet;

use crate::search::{Bounds, Next, Search, Visitor};
use crate::space::{Edge, Setup, Snapshot, Space};
use crate::store::{Node, Rank};

struct Coverer<'a> {
    schema: &'a Schema,
    wanted: Vec<FixedBitSet>,
    silent: FixedBitSet,
    left: usize,
    /// A state at which a monitor speaks, or from which a move fires this default of this outline.
    found: Vec<(Node, Option<(usize, DefaultId)>)>,
}

impl Visitor for Coverer<'_> {
    fn state(&mut self, _: &Space, node: Node, _: Rank, snapshot: &Snapshot) -> Next {
        for &(property, _) in &snapshot.rulings {
            if self.silent.contains(property) {
                self.silent.remove(property);
                self.left -= 1;
                self.found.push((node, None));
            }
        }
        if self.left == 0 { Next::Finish } else { Next::Expand }
    }

    fn edge(&mut self, from: Node, edge: &Edge) {
        let Some((role, default)) = edge.fired.map(|(agent, default)| (self.schema.outline_of(agent), default)) else {
            return;
        };
        if self.wanted[role].contains(default.index()) {
            self.wanted[role].remove(default.index());
            self.left -= 1;
            self.found.push((from, Some((role, default))));
        }
    }
}

/// Plots that fire the `wanted` defaults of each outline, and that make the monitors of the `silent`
/// properties speak, as far as the search comes. Also says whether it came all the way.
pub fn cover(program: &Program, wanted: Vec<FixedBitSet>, silent: FixedBitSet, bounds: &Bounds) -> (Vec<Plot>, bool) {
    let (schema, left) = (program.schema(), wanted.iter().chain([&silent]).map(|set| set.count_ones(..)).sum());
    let mut space =
        Space::new(program, Setup { properties: (0..program.properties.len()).collect(), ..Setup::default() });
    let mut coverer = Coverer { schema, wanted, silent, left, found: Vec::new() };
    let search = Search::run(&mut space, bounds, &mut coverer);
    let plot = |(node, fired): (Node, Option<(usize, DefaultId)>)| {
        let fires = |edge: &Edge| edge.fired.map(|(agent, default)| (schema.outline_of(agent), default)) == fired;
        search.tape_to(&mut space, node, fired.is_some().then_some(&fires)).plot
    };
    // The longest go first, since they take many of the others on their way.
    let plots = coverer.found.into_iter().rev().map(plot).collect();
    (plots, coverer.left == 0 || (search.stop.is_none() && space.inexact.is_empty()))
}
