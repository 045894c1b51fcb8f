//! Puts questions to clingo, and never the same one twice.

use std::fmt;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::solver::{self, SolveEnd, Solved, Solver, Symbol};

const RULES: &str = include_str!("telling.lp");
const MOST_ANSWERS: usize = 512;
/// A ground program takes some hundreds of kilobytes, and can be made again.
const MOST_SOLVERS: usize = 64;

/// What a telling is to bring about. Defaults are named by their position in the decision.
/// `telling.lp` defines each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Goal {
    Fire(usize),
    Force(usize),
    Feed(usize),
    Enable(usize),
    Pass,
    Fault,
    Falsify(usize),
    Gap(usize),
    Clash(usize),
}

impl fmt::Display for Goal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "goal({})", format!("{self:?}").to_lowercase())
    }
}

/// One way to meet a goal.
pub struct Answer {
    /// The class of each group.
    pub picks: FxHashMap<usize, usize>,
    pub told: Vec<usize>,
}

/// The ways to meet a goal that differ in what they mean, best first.
pub struct Answers {
    pub list: Vec<Answer>,
    pub complete: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Problem {
    guards: usize,
    classes: usize,
}

#[derive(Default)]
pub struct Oracle {
    texts: IndexSet<String, FxBuildHasher>,
    solvers: FxHashMap<Problem, Solver>,
    answers: FxHashMap<(Problem, Goal), Rc<Answers>>,
}

impl Oracle {
    pub fn problem(&mut self, guards: &str, classes: &str) -> Problem {
        let [guards, classes] = [guards, classes]
            .map(|text| self.texts.get_index_of(text).unwrap_or_else(|| self.texts.insert_full(text.into()).0));
        Problem { guards, classes }
    }

    pub fn answers(&mut self, problem: Problem, goal: Goal) -> Solved<Rc<Answers>> {
        if let Some(answers) = self.answers.get(&(problem, goal)) {
            return Ok(answers.clone());
        }
        if self.solvers.len() >= MOST_SOLVERS {
            self.solvers.retain(|kept, _| *kept == problem);
        }
        let programs = [RULES, &self.texts[problem.guards], &self.texts[problem.classes]];
        let ground = || Solver::new(&["--opt-strategy=usc", "--models=0"], &programs)?.expose(&["goal", "mark"]);
        let mut solver = self.solvers.remove(&problem).map_or_else(ground, Ok)?;
        let answers = Rc::new(enumerate(&mut solver, solver::atom(&goal.to_string())?)?);
        self.solvers.insert(problem, solver);
        self.answers.insert((problem, goal), answers.clone());
        Ok(answers)
    }
}

fn enumerate(solver: &mut Solver, goal: Symbol) -> Solved<Answers> {
    let mut answers = Answers { list: Vec::new(), complete: true };
    while answers.list.len() < MOST_ANSWERS {
        let mut best = None;
        let search = solver.solve(Some(goal), |atoms| {
            best = Some(atoms);
            true
        })?;
        answers.complete &= search == SolveEnd::Complete;
        let Some(atoms) = best else { return Ok(answers) };
        answers.list.push(Answer {
            picks: atoms
                .iter()
                .filter_map(|&atom| solver::numbers(atom, "pick"))
                .map(|[group, class]| (group, class))
                .collect(),
            told: atoms.iter().filter_map(|&atom| solver::numbers(atom, "told")).map(|[member]| member).collect(),
        });
        let marks: Vec<Symbol> =
            atoms.into_iter().filter(|atom| atom.name().is_ok_and(|name| name == "mark")).collect();
        if marks.is_empty() {
            return Ok(answers);
        }
        solver.forbid(marks.into_iter().chain([goal]))?;
    }
    Ok(Answers { complete: false, ..answers })
}
