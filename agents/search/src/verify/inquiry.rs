//! One search, which answers for some properties and perhaps makes the checks.

use defeater_behaviours::{CheckedProperty, Program};
use defeater_capture::{Ending, Members};
use defeater_runtime::{Move, Plot};
use rayon::prelude::*;

use super::checks::{Checks, Flaw, Unused};
use super::graph::{Graph, Maze, MoveLabel};
use super::product::{Discovery, End, Scenery, Walk, follow};
use super::{Example, Scope};
use crate::property::{Vacuity, is_about_one_state};
use crate::search::{Bounds, Next, Search, Visitor};
use crate::slice::Slice;
use crate::space::{Duty, Edge, Setup, Snapshot, Space, Tape};
use crate::store::{Node, Rank};
use crate::trial::Stage;

/// The graph is first looked through at this size, so that a search with no end still finds what is near.
const FIRST_LOOK: u32 = 1 << 12;
const GROWTH_PER_LOOK: u32 = 8;
/// The agents that were cut may take this many steps while a counterexample is made again.
const BYSTANDERS_STEPS: u64 = 100_000;

pub struct Inquiry {
    /// By position.
    pub properties: Vec<usize>,
    pub has_checks: bool,
    /// Without one, not even vars are left out.
    pub slice: Option<Slice>,
    pub uses_symmetry: bool,
}

/// What one search says of one question.
pub enum Reply<T> {
    Found(T),
    Nothing(Option<Vacuity>),
    /// It must be asked again of the system as it is, with nothing cut or renamed.
    AskAgain,
}

pub struct Replies {
    pub scope: Scope,
    pub properties: Vec<(usize, Reply<Example>)>,
    pub flaws: Option<Reply<Vec<(Flaw, Example)>>>,
    pub unused: Unused,
}

struct Inspector<'a> {
    /// The properties that are about one state at a time, each with the first state at which it speaks.
    plain: Vec<Option<Node>>,
    /// The others, which are followed through the graph.
    followed: Vec<(&'a CheckedProperty, Discovery)>,
    checks: Option<Checks<'a>>,
    graph: Graph,
    scenery: Scenery,
    /// Where each state of the graph is in the store.
    nodes: Vec<Node>,
    /// Whether the members of some family have lost their names.
    is_blurred: bool,
    next_look: u32,
    /// Whether no move so far from the state that is being expanded has to happen.
    may_halt: bool,
}

impl Inspector<'_> {
    fn keeps_graph(&self) -> bool {
        self.checks.is_some() || !self.followed.is_empty()
    }

    fn is_done(&self) -> bool {
        let is_open = |(_, it): &(_, Discovery)| matches!(it, Discovery::Nothing(_));
        self.checks.is_none() && self.plain.iter().all(Option::is_some) && !self.followed.iter().any(is_open)
    }

    fn look(&mut self) {
        let sizes = self.followed.iter().map(|(property, _)| property.predicates().count());
        let offsets: Vec<usize> =
            sizes.scan(0, |offset, size| Some(std::mem::replace(offset, *offset + size))).collect();
        let open = self
            .followed
            .par_iter_mut()
            .zip(offsets)
            .filter(|((_, it), _)| matches!(it, Discovery::Nothing(_)) && self.graph.expanded() > 0);
        open.for_each(|((property, finding), offset)| {
            *finding = follow(&self.graph, &self.scenery, property, offset, self.is_blurred)
        });
    }
}

impl Visitor for Inspector<'_> {
    fn state(&mut self, space: &Space, node: Node, _: Rank, snapshot: &Snapshot) -> Next {
        snapshot.rulings.iter().for_each(|&(property, _)| _ = self.plain[property].get_or_insert(node));
        let is_time_to_look = self.graph.expanded() >= self.next_look;
        if is_time_to_look {
            self.next_look = self.next_look.saturating_mul(GROWTH_PER_LOOK);
            self.look();
        }
        if (is_time_to_look || !snapshot.rulings.is_empty()) && self.is_done() {
            return Next::Finish;
        }
        if self.keeps_graph() {
            self.nodes.push(node);
            self.scenery.of_state.push(self.scenery.views.insert_full(space.views(snapshot)).0 as u32);
        }
        self.may_halt = true;
        Next::Expand
    }

    #[inline]
    fn edge(&mut self, _: Node, edge: &Edge) {
        if self.keeps_graph() {
            self.may_halt &= edge.duty == Duty::None;
            self.graph.add(edge.into());
            self.checks.iter_mut().for_each(|checks| checks.see_move(self.nodes.len() as u32 - 1, edge));
        }
    }

    fn arrivals(&mut self, numbers: &[u32]) {
        if self.keeps_graph() {
            self.graph.aim(numbers);
        }
    }

    fn expanded(&mut self, space: &Space, snapshot: &Snapshot) {
        if self.keeps_graph() {
            self.checks
                .iter_mut()
                .filter(|_| self.may_halt)
                .for_each(|it| it.see_halt(space, self.nodes.len() as u32 - 1, snapshot));
            self.graph.close_state();
        }
    }

    fn bytes(&self) -> u64 {
        self.graph.bytes()
    }
}

/// Makes runs of what a search has found.
struct Director<'a, 'b> {
    program: &'a Program,
    space: &'a mut Space<'b>,
    search: &'a Search,
    graph: &'a Graph,
    nodes: &'a [Node],
    slice: &'a Slice,
}

impl Director<'_, '_> {
    /// `None` if the run cannot be had from a search that has cut or renamed something.
    fn stage(
        &mut self,
        stem: Vec<Node>,
        end: &End,
        property: Option<usize>,
        last: Option<&dyn Fn(&Edge) -> bool>,
    ) -> Option<Example> {
        let turns = |plot: &Plot| plot.moves.iter().filter(|(_, it)| matches!(it, Move::Turn(_))).count();
        let mut trail = self.search.trail_along(self.space, &stem)?;
        let loops_from = matches!(end, End::Loop(_)).then(|| turns(&trail.tape.plot));
        for &(state, label) in if let End::Loop(way) = end { &way[..] } else { &[] } {
            let is_it = |edge: &Edge| MoveLabel::from(edge) == self.graph.label(label);
            self.search.extend(self.space, &mut trail, Some(self.nodes[state as usize]), &is_it)?;
        }
        last.map_or(Some(()), |wanted| self.search.extend(self.space, &mut trail, None, wanted))?;
        let Tape { mut plot, now_ns, .. } = trail.tape;
        plot.has_bystanders = !self.slice.agents.is_empty();
        plot.end = Some((now_ns, if matches!(end, End::Halt) { Ending::Quiet } else { Ending::CutOff }));
        let (turns, most) = (turns(&plot) as u64, plot.moves.len() as u64 + BYSTANDERS_STEPS);
        let run = Stage::ending_at(self.program, property).perform(plot, 0, Some(most));
        let is_true = match (end, property) {
            (End::Shown, Some(property)) => run.shows(&self.program.properties[property]),
            _ => {
                *self.slice == Slice::default()
                    && (run.outcome.tally.steps >= turns || run.outcome.ending == Ending::Shown)
            }
        };
        is_true.then_some(Example { run, loops_from })
    }

    fn walk(&mut self, Walk { stem, end }: &Walk, property: Option<usize>) -> Option<Example> {
        self.stage(stem.iter().map(|&state| self.nodes[state as usize]).collect(), end, property, None)
    }

    fn flaws(&mut self, checks: &Checks, is_blurred: bool) -> Option<Vec<(Flaw, Example)>> {
        let (system, mut flaws) = (&*self.program.system, Vec::new());
        let stem_of = |state: u32| self.search.store.path(self.nodes[state as usize]);
        let stems: Vec<_> = checks.flaws.values().map(|&state| stem_of(state)).collect();
        let (graph, mut loops) = (self.graph, indexmap::IndexMap::new());
        let timeless = |state| graph.from(state).filter(|&(_, label)| graph.label(label).duty != Duty::Wait);
        let maze = Maze { graph, nodes: graph.expanded(), state_of: |state| state, arcs_of: timeless };
        for tangle in maze.tangles() {
            if is_blurred {
                return None;
            }
            if let Some(way) = maze.fair_loop(&tangle) {
                loops
                    .entry(Flaw::of_loop(system, self.graph, &way))
                    .or_insert_with(|| (stem_of(tangle[0]), End::Loop(way)));
            }
        }
        for (&flaw, stem) in checks.flaws.keys().zip(stems).filter(|(flaw, _)| !loops.contains_key(*flaw)) {
            let shows = |edge: &Edge| Flaw::of(system, edge) == Some(flaw);
            let (end, last) =
                if let Flaw::Deadlock(..) = flaw { (End::Halt, None) } else { (End::Shown, Some(&shows as _)) };
            flaws.push((flaw, self.stage(stem, &end, None, last)?));
        }
        for (flaw, (stem, end)) in loops {
            flaws.push((flaw, self.stage(stem, &end, None, None)?));
        }
        Some(flaws)
    }
}

impl Inquiry {
    pub fn make(&self, program: &Program, bounds: &Bounds) -> Replies {
        let (plain, followed): (Vec<usize>, Vec<usize>) =
            self.properties.iter().partition(|&&at| is_about_one_state(&program.properties[at]));
        let setup = Setup {
            properties: plain.clone(),
            viewed: followed.clone(),
            has_faults: true,
            slice: self.slice.clone().unwrap_or_default(),
            keeps_every_var: self.slice.is_none(),
            sees_conflicts: self.has_checks,
            uses_symmetry: self.uses_symmetry,
            ..Setup::default()
        };
        let mut space = Space::new(program, setup);
        let families: Vec<Members> = space.symmetric_families().into();
        let mut inspector = Inspector {
            plain: vec![None; plain.len()],
            followed: followed.iter().map(|&at| (&program.properties[at], Discovery::Nothing(None))).collect(),
            checks: self.has_checks.then(|| Checks::new(&program.system)),
            graph: Graph::default(),
            scenery: Scenery::default(),
            nodes: Vec::new(),
            is_blurred: !families.is_empty(),
            next_look: FIRST_LOOK,
            may_halt: true,
        };
        let search = Search::run(&mut space, bounds, &mut inspector);
        inspector.look();

        let Inspector { graph, nodes, checks, is_blurred, .. } = &inspector;
        let (inexact, slice) = (space.inexact.iter().cloned().collect(), self.slice.clone().unwrap_or_default());
        let scope = Scope {
            effort: search.effort,
            stop: search.stop.clone(),
            inexact,
            tallies: space.tallies(),
            forgotten: space.forgotten(),
            families,
            slice,
        };
        let unused =
            checks.as_ref().filter(|_| scope.is_complete()).map(|checks| checks.unused(&space)).unwrap_or_default();
        let mut director = Director { program, space: &mut space, search: &search, graph, nodes, slice: &scope.slice };
        let mut properties = Vec::new();
        for (property, node) in plain.into_iter().zip(&inspector.plain) {
            let example = node.map(|node| director.stage(search.store.path(node), &End::Shown, Some(property), None));
            properties.push((
                property,
                example.map_or(Reply::Nothing(None), |example| example.map_or(Reply::AskAgain, Reply::Found)),
            ));
        }
        for (property, (_, finding)) in followed.into_iter().zip(&inspector.followed) {
            properties.push((
                property,
                match finding {
                    Discovery::Walk(walk) => director.walk(walk, Some(property)).map_or(Reply::AskAgain, Reply::Found),
                    Discovery::Nothing(vacuity) => Reply::Nothing(*vacuity),
                    Discovery::Blurred => Reply::AskAgain,
                },
            ));
        }
        let flaws =
            checks.as_ref().map(|checks| director.flaws(checks, *is_blurred).map_or(Reply::AskAgain, Reply::Found));
        Replies { scope, properties, flaws, unused }
    }
}
