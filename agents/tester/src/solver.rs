//! The little of clingo that the test agent uses.

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use clingo::Symbol;
use clingo::defaults::Non;
use clingo::{
    ClingoError, ControlCtx, DefaultCtx, ErrorCode, GenericControl, Logger, Model, Part, ShowType, SolveMode,
    SolveResult, SolverLiteral, Warning,
};
use rustc_hash::FxHashMap;

/// A solve gives up after this many conflicts. Unlike a time limit, that is the same on every machine.
const CONFLICT_LIMIT: &str = "--solve-limit=200000";
const MOST_COMPLAINTS: u32 = 20;

/// Held while a solver is made, run or dropped. clasp fills a global table of statistics with no lock
/// (`StatisticObject::registerType`), so two solvers on two threads, as under `cargo test`, can crash.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// clingo ran out of memory, or refused a program.
#[derive(Debug, thiserror::Error)]
#[error("clingo failed: {0}")]
pub struct SolverError(pub String);

impl From<ClingoError> for SolverError {
    fn from(error: ClingoError) -> Self {
        match error {
            ClingoError::InternalError { code: ErrorCode::BadAlloc, .. } => Self("out of memory".into()),
            ClingoError::InternalError { last, .. } => Self(last.into()),
            other => Self(other.to_string()),
        }
    }
}

pub type Solved<T> = Result<T, SolverError>;

/// How a solve ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SolveEnd {
    /// Every answer was given, or the best one was.
    Complete,
    /// There may be more, or better.
    Stopped,
}

/// A ground program that can be solved many times.
pub struct Solver<C: ControlCtx = DefaultCtx> {
    /// The library takes this by value for the length of a solve.
    control: Option<GenericControl<C>>,
    literals: FxHashMap<Symbol, SolverLiteral>,
}

impl Solver {
    pub fn new(options: &[&str], programs: &[&str]) -> Solved<Self> {
        let options = ["--warn=none", CONFLICT_LIMIT].iter().chain(options).map(|option| option.to_string());
        Self::ground(|| clingo::control(options.collect()), programs)
    }
}

impl<C: ControlCtx> Solver<C> {
    fn ground(control: impl FnOnce() -> Result<GenericControl<C>, ClingoError>, programs: &[&str]) -> Solved<Self> {
        let _turn = take_turn();
        let mut control = control()?;
        programs.iter().try_for_each(|program| control.add("base", &[], program))?;
        control.ground(&[Part::new("base", Vec::new())?])?;
        Ok(Self { control: Some(control), literals: FxHashMap::default() })
    }

    /// Makes the atoms of these predicates usable in [`Solver::solve`] and [`Solver::forbid`].
    pub fn expose(mut self, predicates: &[&str]) -> Solved<Self> {
        for atom in self.control.as_ref().expect("no solve is under way").symbolic_atoms()?.iter()? {
            let symbol = atom.symbol()?;
            if predicates.contains(&symbol.name()?) {
                self.literals.insert(symbol, atom.literal()?);
            }
        }
        Ok(self)
    }

    /// Gives the shown atoms of each answer in which `given` holds, for as long as `more` says so.
    pub fn solve(&mut self, given: Option<Symbol>, mut more: impl FnMut(Vec<Symbol>) -> bool) -> Solved<SolveEnd> {
        self.each_model(given, |model| Ok(more(model.symbols(ShowType::SHOWN)?)))
    }

    fn each_model(&mut self, given: Option<Symbol>, mut more: impl FnMut(&Model) -> Solved<bool>) -> Solved<SolveEnd> {
        let Some(assumed) = self.literals_of(given) else { return Ok(SolveEnd::Complete) };
        let _turn = take_turn();
        let mut handle = self.control.take().expect("no solve is under way").solve(SolveMode::YIELD, &assumed)?;
        let search = loop {
            handle.resume()?;
            let Some(model) = handle.model()? else {
                break if handle.get()?.contains(SolveResult::EXHAUSTED) {
                    SolveEnd::Complete
                } else {
                    SolveEnd::Stopped
                };
            };
            if !more(model)? {
                break SolveEnd::Stopped;
            }
        };
        self.control = Some(handle.close()?);
        Ok(search)
    }

    /// Rules out every answer that holds all of `atoms`.
    pub fn forbid(&mut self, atoms: impl IntoIterator<Item = Symbol>) -> Solved<()> {
        if let Some(body) = self.literals_of(atoms) {
            let _turn = take_turn();
            self.control.as_mut().expect("no solve is under way").backend()?.rule(false, &[], &body)?;
        }
        Ok(())
    }

    /// `None` if grounding has shown that one of them cannot hold.
    fn literals_of(&self, atoms: impl IntoIterator<Item = Symbol>) -> Option<Vec<SolverLiteral>> {
        atoms
            .into_iter()
            .map(|atom| self.literals.get(&atom).copied().filter(|literal| literal.get_integer() != 0))
            .collect()
    }
}

impl<C: ControlCtx> Drop for Solver<C> {
    fn drop(&mut self) {
        let _turn = take_turn();
        self.control = None;
    }
}

pub fn atom(text: &str) -> Solved<Symbol> {
    Ok(clingo::parse_term(text)?)
}

/// The arguments of `atom` if it is `name(..)` of `N` whole numbers.
pub fn numbers<const N: usize>(atom: Symbol, name: &str) -> Option<[usize; N]> {
    if atom.name().ok()? != name {
        return None;
    }
    let arguments: [Symbol; N] = atom.arguments().ok()?.try_into().ok()?;
    let mut numbers = [0; N];
    for (number, argument) in numbers.iter_mut().zip(arguments) {
        *number = argument.number().ok()?.try_into().ok()?;
    }
    Some(numbers)
}

/// The shown atoms of each answer set of a program. The program runs in this process, where it can
/// read files and cannot be stopped while it grounds, so it must be one that you trust.
pub fn answer_sets(program: &str) -> Result<Vec<Vec<String>>, SolverError> {
    let mut answers = Vec::new();
    let search = Solver::new(&["--models=0"], &[program])?.solve(None, |atoms| {
        answers.push(atoms.iter().map(Symbol::to_string).collect());
        true
    })?;
    if search == SolveEnd::Complete { Ok(answers) } else { Err(SolverError("the search stopped at its limit".into())) }
}

/// Has clingo's warnings printed. It must have no size, since the library takes its address and then moves it.
struct Complaining(Non);

impl Logger for Complaining {
    fn log(&mut self, _: Warning, message: &str) {
        eprintln!("{message}");
    }
}

impl ControlCtx for Complaining {
    type L = Self;
    type P = Non;
    type O = Non;
    type F = Non;

    fn logger(&mut self) -> (&mut Self, u32) {
        (self, MOST_COMPLAINTS)
    }

    fn propagator(&mut self) -> (&mut Non, bool) {
        (&mut self.0, false)
    }

    fn observer(&mut self) -> (&mut Non, bool) {
        (&mut self.0, false)
    }

    fn function_handler(&mut self) -> &mut Non {
        &mut self.0
    }
}

/// Solves with no limit, and with clingo's complaints on standard error. For as long as it says so, `more` is
/// given each answer's shown atoms, and whether that improves on the one before. Says whether there are no
/// other answers. As with [`answer_sets`], nothing can stop it.
pub fn solve_freely(programs: &[&str], mut more: impl FnMut(Vec<String>, bool) -> bool) -> Result<bool, SolverError> {
    let control = || clingo::control_with_context(vec!["--models=0".into()], Complaining(Non));
    let search = Solver::ground(control, programs)?.each_model(None, |model| {
        let mut atoms = model.symbols(ShowType::SHOWN)?;
        atoms.sort_by(|one, other| one.partial_cmp(other).unwrap_or(std::cmp::Ordering::Equal));
        Ok(more(atoms.iter().map(Symbol::to_string).collect(), !model.cost()?.is_empty()))
    })?;
    Ok(search == SolveEnd::Complete)
}
