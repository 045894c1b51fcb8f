//! The plan: each agent's paths and windows, and the runs that follow from them.

use defeater_behaviours::Machine;
use defeater_capture::{DecisionId, DefaultId, Text};
use defeater_runtime::{Behaviour, Cue, System};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use crate::DisruptionKind;
use crate::atlas::{Atlas, CueId, Move};
use crate::paths::{follow, nominal_paths};
use crate::reach::{Reached, Unreached, reach_the_rest};
use crate::routes::fired_along;
use crate::scripts::{Playwright, Scripts};
use crate::solver::{Solved, SolverError};
use crate::survey::Survey;
use crate::telling::Oracle;

/// A value whose later use cannot be foreseen is tried whole if its type is no larger than this.
/// The second size is used only when the first leaves a default unreached.
const GRAINS: [u64; 2] = [16, 512];

/// The look at what lies off the paths gets one in so many of [`Limits::situations`].
const SHARE_FOR_SURVEY: usize = 10;

const BYTES_PER_SITUATION: usize = 4096;

/// How much a campaign may do. The first three limits are for each agent alone.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// With more nominal paths than this, or 16 times as many defaults in them, a cover of the
    /// transitions is planned instead.
    pub paths: usize,
    /// How many situations one search may visit, looking for a transition or for the way home.
    pub situations: usize,
    /// How many steps the disrupted runs may take between them.
    pub steps: usize,
    /// How many runs the agents may have together. They may take 150 steps for each.
    pub runs: usize,
    /// Decides those runs.
    pub seed: u64,
    /// How many workers make the runs; 0 for one on each core. It changes no result.
    pub workers: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { paths: 4096, situations: 250_000, steps: 200_000_000, runs: 2_000, seed: 0, workers: 0 }
    }
}

/// Some neighbouring defaults of a path that are disrupted together. Positions count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// The position of its first default.
    pub first: usize,
    /// The position of its last.
    pub last: usize,
}

/// The windows of a path of `length` defaults: each alone, each prefix, each suffix, and the whole.
pub fn windows(length: usize) -> impl Iterator<Item = Window> {
    let end = length.saturating_sub(1);
    let singles = (0..length).map(|at| (at, at));
    let (prefixes, suffixes) = ((1..end).map(|last| (0, last)), (1..end).map(move |first| (first, end)));
    singles
        .chain(prefixes)
        .chain(suffixes)
        .chain((length > 1).then_some((0, end)))
        .map(|(first, last)| Window { first, last })
}

/// A run that disrupts one window. Several windows may come to the same run.
#[derive(Clone, Copy, Debug)]
pub struct WindowRun {
    /// The position of the path among its agent's.
    pub path: usize,
    /// The window.
    pub window: Window,
    /// How it is disrupted.
    pub kind: DisruptionKind,
    /// The position of the run among its agent's.
    pub run: usize,
}

/// The plan for one agent tested alone, or for the members of a family.
pub struct AgentPlan {
    /// Where the agent or the family stands among the schema's outlines.
    pub outline: usize,
    /// Its nominal paths or, if `is_cover`, paths that between them take every transition.
    pub paths: Vec<Vec<DefaultId>>,
    /// The runs of their windows.
    pub window_runs: Vec<WindowRun>,
    /// Whether it has too many nominal paths to list.
    pub is_cover: bool,
    /// The defaults that take a longer run to reach, each with that run's number of steps.
    pub longer: Vec<(DefaultId, usize)>,
    /// The defaults that no run was found for.
    pub unreached: Vec<(DefaultId, Unreached)>,
    /// Whether some values were only sampled, so that a path or a gap may have been missed.
    pub sampled: bool,
    /// If there were too many situations to look at each for faults that depend on vars, how many were.
    pub surveyed: Option<usize>,
    /// Whether the search for a way home stopped at [`Limits::situations`].
    pub lost: bool,
    /// Whether runs were left out because of [`Limits::steps`].
    pub cut_short: bool,
    /// Messages that pass no guard in a state where the agent may not rest.
    pub gaps: Vec<(DecisionId, Cue)>,
    /// Decisions that truthful information can make fail, with the reason, where a transition handles that.
    pub handled: Vec<(DecisionId, Text)>,
    pub(crate) cues: Vec<Cue>,
    pub(crate) scripts: Scripts,
    /// The cues along each path.
    pub(crate) routes: Vec<Vec<CueId>>,
    pub(crate) grain: u64,
}

/// The plan for each agent of a system.
pub struct Plan {
    /// In the order of the agents.
    pub agents: Vec<AgentPlan>,
    /// The limits that it was made within.
    pub limits: Limits,
}

impl AgentPlan {
    /// How many runs it has.
    pub fn runs(&self) -> usize {
        self.scripts.len()
    }
}

impl Plan {
    /// Plans the paths, and finds the transitions that cannot fire.
    pub fn paths_only(system: &System<Machine>, limits: Limits) -> Result<Self, SolverError> {
        Self::new(system, limits, false)
    }

    /// Also plans every run, nominal and disrupted.
    pub fn with_runs(system: &System<Machine>, limits: Limits) -> Result<Self, SolverError> {
        Self::new(system, limits, true)
    }

    /// How many runs it has.
    pub fn runs(&self) -> usize {
        self.agents.iter().map(AgentPlan::runs).sum()
    }

    /// Whether a limit left some question open. A cover in place of the paths does not.
    pub fn stopped_at_a_limit(&self) -> bool {
        self.agents
            .iter()
            .any(|agent| agent.lost || agent.cut_short || agent.unreached.iter().any(|(_, why)| !why.is_certain()))
    }

    fn new(system: &System<Machine>, limits: Limits, with_runs: bool) -> Solved<Self> {
        let mut oracle = Oracle::default();
        let plan_agent = |outline| {
            let mut at_grain =
                |grain| plan(&mut Atlas::new(system, outline, &mut oracle, grain), outline, limits, with_runs);
            let coarse = at_grain(GRAINS[0])?;
            if coarse.unreached.iter().all(|(_, why)| *why != Unreached::Sampled) {
                return Ok(coarse);
            }
            let fine = at_grain(GRAINS[1])?;
            let open = |plan: &AgentPlan| plan.unreached.iter().filter(|(_, why)| !why.is_certain()).count();
            Ok(if open(&fine) < open(&coarse) { fine } else { coarse })
        };
        Ok(Self { agents: (0..system.behaviours.len()).map(plan_agent).collect::<Solved<_>>()?, limits })
    }
}

fn plan(atlas: &mut Atlas, outline: usize, limits: Limits, with_runs: bool) -> Solved<AgentPlan> {
    // The limit is there for the sake of time and memory, so a situation with large tables counts for many.
    let limits = Limits {
        situations: limits.situations / (1 + atlas.machine.initial().bytes() / BYTES_PER_SITUATION),
        ..limits
    };
    let nominal = nominal_paths(atlas, limits.paths)?;
    let is_cover = nominal.is_none();
    let mut covered = FixedBitSet::with_capacity(atlas.machine.outline.defaults.len());
    let mut routes = Vec::new();
    for path in nominal.iter().flatten() {
        covered.extend(path.iter().map(|default| default.index()));
        routes
            .push(follow(atlas, &atlas.origins.clone(), path)?.expect("clingo's paths are made of the atlas's moves"));
    }
    let Reached { routes: found, unreached } = reach_the_rest(atlas, &mut covered, is_cover, limits.situations)?;
    let (cover, longer): (Vec<_>, Vec<_>) = found.into_iter().partition(|route| is_cover && is_path(route));
    routes.extend(cover);

    let mut taken = FixedBitSet::with_capacity(covered.len());
    taken.extend(routes.iter().flat_map(|route| fired_along(route)).map(DefaultId::index));
    let is_first = |made: &Move, taken: &mut FixedBitSet| made.fired.is_some_and(|fired| !taken.put(fired.index()));
    let firsts: Vec<Vec<usize>> =
        longer.iter().map(|route| (0..route.len()).filter(|&at| is_first(&route[at], &mut taken)).collect()).collect();

    let survey = if with_runs { Survey::new(atlas, limits.situations / SHARE_FOR_SURVEY)? } else { Survey::default() };
    let (mut playwright, mut window_runs) = (Playwright::new(atlas, limits.situations), Vec::new());
    if with_runs {
        let (injected, truthful): (Vec<_>, Vec<_>) =
            routes.iter().chain(&longer).partition(|route| route.iter().any(|made| made.injects));
        truthful.into_iter().try_for_each(|route| playwright.nominal(route))?;
        playwright.failures(&survey)?;
        injected.into_iter().try_for_each(|route| playwright.nominal(route))?;
        playwright.allowance = limits.steps;
        for (route, firsts) in longer.iter().zip(&firsts) {
            firsts.iter().try_for_each(|&position| playwright.single(route, position))?;
        }
        // Single windows go first, so that a run which several windows come to is credited to one of them.
        script_windows(&mut playwright, &routes, true, &mut window_runs)?;
        script_windows(&mut playwright, &routes, false, &mut window_runs)?;
        playwright.troubles_with_vars(&survey)?;
    }
    let Playwright { scripts, gaps, endings, allowance, .. } = playwright;
    let lengths = |(route, firsts): (&Vec<Move>, &Vec<usize>)| {
        firsts.iter().filter_map(|&at| Some((route[at].fired?, at + 1))).collect::<Vec<_>>()
    };
    Ok(AgentPlan {
        outline,
        paths: routes.iter().map(|route| fired_along(route).collect()).collect(),
        window_runs,
        is_cover,
        longer: longer.iter().zip(&firsts).flat_map(lengths).collect(),
        unreached,
        sampled: !atlas.teller.exact,
        surveyed: survey.is_partial.then_some(survey.situations.len()),
        lost: endings.home.gave_up,
        cut_short: allowance == 0,
        gaps: gaps.into_iter().map(|(decision, cue)| (decision, atlas.cue(cue).clone())).collect(),
        handled: atlas.handled.drain(..).collect(),
        cues: std::mem::take(&mut atlas.cues).into_iter().collect(),
        scripts,
        routes: routes.iter().map(|route| route.iter().map(|made| made.cue).collect()).collect(),
        grain: atlas.teller.grain,
    })
}

fn script_windows(
    playwright: &mut Playwright,
    routes: &[Vec<Move>],
    single: bool,
    runs: &mut Vec<WindowRun>,
) -> Solved<()> {
    for (path, route) in routes.iter().enumerate() {
        let positions: Vec<usize> = (0..route.len()).filter(|&at| route[at].fired.is_some()).collect();
        for window in windows(positions.len()).filter(|window| (window.first == window.last) == single) {
            playwright.latest.clear();
            if single {
                playwright.single(route, positions[window.first])?
            } else {
                playwright.chain(route, positions[window.first], positions[window.last])?
            }
            runs.extend(playwright.latest.iter().map(|&(kind, run)| WindowRun { path, window, kind, run }));
        }
    }
    Ok(())
}

/// Whether a route takes no default twice and has no conflict or injected failure.
fn is_path(route: &[Move]) -> bool {
    let mut seen = FxHashSet::default();
    route.iter().all(|made| !made.conflict && !made.injects) && fired_along(route).all(|default| seen.insert(default))
}
