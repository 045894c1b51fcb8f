//! One property as a small deterministic automaton. Runs, tests and searches all follow it with this.

use std::cell::Cell;

use defeater_behaviours::expr::{Expr, Truth};
use defeater_behaviours::{CheckedProperty, Pattern, Scope};
use defeater_runtime::nanoseconds;

/// Where a run stands with one property.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Monitor {
    phase: Phase,
    account: Account,
    /// While a response with a time limit is owed: the time left for it.
    pub left_ns: u64,
}

/// Where it stands with the scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Phase {
    /// The scope may yet open.
    #[default]
    Ahead,
    Inside,
    /// It has closed for good.
    Past,
}

/// Where it stands with the pattern, inside the scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Account {
    #[default]
    Clear,
    /// Something must yet come.
    Owed,
    /// What was needed has come.
    Settled,
    /// The pattern has failed, which counts if the scope is one that needs no end, or once it has ended.
    Broken,
}

/// What a monitor has to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    Violated,
    Witnessed,
}

impl Monitor {
    /// Takes in one state of the run. Taking in the same state again changes nothing.
    pub fn observe(&mut self, property: &CheckedProperty, truth: impl Fn(&Expr) -> Truth) -> Option<Ruling> {
        let is_faulty = Cell::new(false);
        let truth = |predicate: &Expr| {
            let truth = truth(predicate);
            is_faulty.set(is_faulty.get() || truth == Truth::Faulty);
            truth
        };
        let holds = |predicate: &Expr| truth(predicate) == Truth::True;
        let is_ahead = self.phase == Phase::Ahead;
        let (opens, closes, comes_again) = match &property.scope {
            _ if self.phase == Phase::Past => return None,
            Scope::Globally => (is_ahead, false, false),
            Scope::After(start) => (is_ahead && holds(start), false, false),
            Scope::Before(end) => (is_ahead, holds(end), false),
            Scope::Between([start, end]) | Scope::AfterUntil([start, end]) => {
                let closes = holds(end);
                (!closes && holds(start), closes, true)
            }
        };
        if opens {
            self.phase = Phase::Inside;
            self.account = match (&property.pattern, self.account) {
                (_, Account::Broken) => Account::Broken,
                (Pattern::Eventually(_), _) => Account::Owed,
                (Pattern::Precedes(_), _) => Account::Clear,
                (_, account) => account,
            };
        }
        let has_failed = match self.phase {
            Phase::Inside if closes => {
                let has_failed = matches!(self.account, Account::Owed | Account::Broken);
                *self = Self { phase: if comes_again { Phase::Ahead } else { Phase::Past }, ..Self::default() };
                has_failed
            }
            Phase::Inside => {
                self.follow(property, &truth);
                !needs_its_end(property) && self.account == Account::Broken
            }
            _ => false,
        };
        if has_failed {
            // A search goes on for the sake of other properties, and must not tell these states apart.
            self.account = Account::Clear;
        }
        match property.pattern {
            Pattern::Possible(_) => has_failed.then_some(Ruling::Witnessed),
            _ => (has_failed || is_faulty.get()).then_some(Ruling::Violated),
        }
    }

    fn follow(&mut self, property: &CheckedProperty, truth: &impl Fn(&Expr) -> Truth) {
        let holds = |predicate: &Expr| truth(predicate) == Truth::True;
        self.account = match (&property.pattern, self.account) {
            (Pattern::Never(it) | Pattern::Possible(it), Account::Clear) if holds(it) => Account::Broken,
            (Pattern::Always(it), Account::Clear) if truth(it) == Truth::False => Account::Broken,
            (Pattern::Eventually(it), Account::Owed) if holds(it) => Account::Clear,
            (Pattern::Precedes([earlier, _]), Account::Clear) if holds(earlier) => Account::Settled,
            (Pattern::Precedes([_, later]), Account::Clear) if holds(later) => Account::Broken,
            (Pattern::LeadsTo([_, effect]), Account::Clear | Account::Owed) if holds(effect) => Account::Clear,
            (Pattern::LeadsTo([cause, _]), Account::Clear) if holds(cause) => {
                self.left_ns = property.within.map_or(0, nanoseconds);
                Account::Owed
            }
            (_, account) => account,
        };
        self.left_ns *= u64::from(self.account == Account::Owed);
    }

    /// Lets time pass. A response that is late because of it shows at the next observation.
    pub fn wait(&mut self, property: &CheckedProperty, passed_ns: u64) {
        if self.account == Account::Owed && property.within.is_some() {
            (self.account, self.left_ns) =
                self.left_ns.checked_sub(passed_ns).map_or((Account::Broken, 0), |left_ns| (Account::Owed, left_ns));
        }
    }

    /// How long a response that has a time limit may yet take.
    pub fn patience_ns(self, property: &CheckedProperty) -> Option<u64> {
        (self.account == Account::Owed && property.within.is_some()).then_some(self.left_ns)
    }

    /// Whether the property fails if it goes on like this for ever.
    pub fn is_owed(self, property: &CheckedProperty) -> bool {
        self.account == Account::Owed && !needs_its_end(property)
    }

    /// All but the time left, as a small number. For a property that is about one state at a time, it is 0.
    pub fn code(self, property: &CheckedProperty) -> u64 {
        let is_always_inside = matches!(property.scope, Scope::Globally)
            && !matches!(property.pattern, Pattern::Eventually(_) | Pattern::Precedes(_));
        self.account as u64 * 3 + if is_always_inside { 0 } else { self.phase as u64 }
    }

    /// The monitor with this [`code`](Self::code).
    pub fn from_code(code: u64, left_ns: u64) -> Self {
        let phase = [Phase::Ahead, Phase::Inside, Phase::Past][code as usize % 3];
        Self {
            phase,
            account: [Account::Clear, Account::Owed, Account::Settled, Account::Broken][code as usize / 3],
            left_ns,
        }
    }
}

/// Whether what happens in its scope counts only if the scope ends.
fn needs_its_end(property: &CheckedProperty) -> bool {
    matches!(property.scope, Scope::Before(_) | Scope::Between(_))
}

/// Whether it can fail by waiting for ever.
pub fn can_be_owed(property: &CheckedProperty) -> bool {
    matches!(property.pattern, Pattern::Eventually(_) | Pattern::LeadsTo(_)) && !needs_its_end(property)
}

/// Whether its monitor remembers nothing.
pub fn is_about_one_state(property: &CheckedProperty) -> bool {
    matches!(
        (&property.scope, &property.pattern),
        (Scope::Globally, Pattern::Never(_) | Pattern::Always(_) | Pattern::Possible(_))
    )
}

/// Why a property holds without ever being put to the test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vacuity {
    /// No run is ever inside its scope.
    NeverOpens,
    /// Its scope counts only if it ends, and it never does.
    NeverCloses,
    /// The cause of its `leads_to`, or the later half of its `precedes`, is never true inside its scope.
    NeverTriggered,
}

/// What some runs have had of a property.
#[derive(Default)]
pub struct Trodden {
    has_opened: bool,
    has_closed: bool,
    was_triggered: bool,
}

impl Trodden {
    /// Notes one observation, given the monitor before and after it.
    pub fn note(&mut self, property: &CheckedProperty, monitors: [Monitor; 2], truth: impl Fn(&Expr) -> Truth) {
        let [was_inside, is_inside] = monitors.map(|monitor| monitor.phase == Phase::Inside);
        self.has_opened |= is_inside;
        self.has_closed |= was_inside && !is_inside;
        self.was_triggered |= match &property.pattern {
            Pattern::LeadsTo([trigger, _]) | Pattern::Precedes([_, trigger]) => {
                is_inside && truth(trigger) == Truth::True
            }
            _ => true,
        };
    }

    pub fn vacuity(&self, property: &CheckedProperty) -> Option<Vacuity> {
        match self {
            Self { has_opened: false, .. } => Some(Vacuity::NeverOpens),
            Self { has_closed: false, .. } if needs_its_end(property) => Some(Vacuity::NeverCloses),
            _ => (!self.was_triggered).then_some(Vacuity::NeverTriggered),
        }
    }
}
