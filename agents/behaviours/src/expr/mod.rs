//! Three-valued expressions: read, type-checked, and evaluated.

pub(crate) mod check;
mod collection;
mod eval;
pub(crate) mod parse;
pub(crate) mod sort;
pub(crate) mod statement;
mod table;
pub(crate) mod token;

use std::sync::Arc;

use defeater_capture::{AgentId, BeliefId, KindId, Members, StateId, Value};
use defeater_runtime::Happening;

pub use crate::declare::closure::Closure;
pub use collection::Collection;
pub use eval::{Fault, Truth, compare};
pub(crate) use table::MOST_ROWS;
pub use table::{Aggregate, Query};

/// Something that an expression reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    /// One of the agent's own beliefs.
    Belief(BeliefId),
    /// A field, by position, of the message being decided on.
    Field(KindId, usize),
    /// The sender of that message.
    Sender,
    /// The agent itself.
    Me,
    /// The member that a quantifier is at, in the family with this first id.
    Member(u32),
    /// A column of the row that a query is at, among so many rows already being looked at.
    Cell(u8, usize),
    /// In a property: a belief of any agent.
    BeliefOf(AgentId, BeliefId),
    /// In a property: whether an agent is in a state.
    InState(AgentId, StateId),
    /// In a property: whether an agent has done this just now.
    Did(AgentId, Happening),
    /// In a property: the seconds since the run began.
    Time,
}

/// `==`, `!=`, `<`, `<=`, `>` or `>=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// An operation on two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
}

/// How an expression combines its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Operator {
    /// `not`, of one.
    Not,
    /// `and`, of any number.
    All,
    /// `or`, of any number.
    Any,
    /// A comparison of two.
    Compare(Comparison),
    /// Whether the first equals one of the rest.
    Among,
    /// Arithmetic on two.
    Arithmetic(Arithmetic),
    /// The size of one.
    Abs,
    /// A Rust closure of all of them.
    Call(Arc<Closure>),
    /// An operation on agents, sets, maps or records.
    Collection(Collection),
    /// A question about tables, or a changed table.
    Query(Query),
    /// One condition, over each member of a family.
    Quantify(Quantifier, Members),
    /// In a property: this belief of one agent.
    BeliefOf(BeliefId),
    /// In a property: whether one agent is in this state.
    InState(StateId),
    /// In a property: whether one agent has done this just now.
    Did(Happening),
}

/// `any`, `all` or `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Quantifier {
    Any,
    All,
    Count,
}

/// An expression whose names are resolved and whose types agree.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Expr {
    /// A literal or a param.
    Constant(Value),
    /// What a place holds.
    Read(Place),
    /// An operator and its operands.
    Apply(Operator, Box<[Expr]>),
}

impl Expr {
    /// `left` compared with `right`.
    pub fn compare(comparison: Comparison, left: Self, right: Self) -> Self {
        Self::Apply(Operator::Compare(comparison), [left, right].into())
    }

    /// The opposite of a condition.
    #[expect(clippy::should_implement_trait, reason = "it stands with the other constructors")]
    pub fn not(condition: Self) -> Self {
        Self::Apply(Operator::Not, [condition].into())
    }

    /// Arithmetic on `left` and `right`.
    pub fn arithmetic(arithmetic: Arithmetic, left: Self, right: Self) -> Self {
        Self::Apply(Operator::Arithmetic(arithmetic), [left, right].into())
    }

    /// An operation on agents, sets, maps or records.
    pub fn collection(operation: Collection, operands: impl Into<Box<[Self]>>) -> Self {
        Self::Apply(Operator::Collection(operation), operands.into())
    }

    /// Its operands.
    pub fn operands(&self) -> &[Expr] {
        if let Self::Apply(_, operands) = self { operands } else { &[] }
    }

    /// Itself and everything inside it, outermost first.
    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let part = pending.pop()?;
            pending.extend(part.operands().iter().rev());
            Some(part)
        })
    }

    /// Each place that it reads, as often as it reads it.
    pub fn reads(&self) -> impl Iterator<Item = Place> {
        let places = self.parts().filter_map(|part| if let Self::Read(place) = part { Some(*place) } else { None });
        places.filter(|place| !matches!(place, Place::Member(_) | Place::Cell(..)))
    }

    /// Each of the agent's beliefs that it reads.
    pub fn beliefs(&self) -> impl Iterator<Item = BeliefId> {
        self.reads().filter_map(|place| if let Place::Belief(belief) = place { Some(belief) } else { None })
    }

    /// Its conditions: the parts that `not`, `and` and `or` join.
    pub fn conditions(&self) -> Vec<&Expr> {
        match self {
            Self::Apply(Operator::Not | Operator::All | Operator::Any, operands) => {
                operands.iter().flat_map(Self::conditions).collect()
            }
            condition => vec![condition],
        }
    }

    /// The parts that its outermost `and` joins, or else itself.
    pub fn conjuncts(&self) -> &[Expr] {
        if let Self::Apply(Operator::All, operands) = self { operands } else { std::slice::from_ref(self) }
    }

    /// Each time that it compares `time` with, in nanoseconds.
    pub fn instants(&self) -> impl Iterator<Item = u64> {
        self.parts().filter_map(|part| match (part, part.operands()) {
            (
                Self::Apply(Operator::Compare(_), _),
                [Self::Read(Place::Time), Self::Constant(at)] | [Self::Constant(at), Self::Read(Place::Time)],
            ) => Some(at.billionths()?.clamp(0, i128::from(i64::MAX) - 1) as u64),
            _ => None,
        })
    }

    /// Whether evaluating it can fail, short of overflow.
    pub fn can_fail(&self) -> bool {
        self.parts().any(|part| match part {
            Self::Apply(Operator::Arithmetic(Arithmetic::Divide | Arithmetic::Remainder), operands) => {
                !matches!(&operands[1], Self::Constant(divisor) if divisor.billionths() != Some(0))
            }
            Self::Apply(Operator::Query(query), _) => matches!(query, Query::Insert(_) | Query::Update(_)),
            other => matches!(other, Self::Apply(Operator::Call(_) | Operator::Collection(Collection::Nth(_)), _)),
        })
    }

    /// The same, with an expression in place of each read for which `replacement` gives one.
    pub fn substitute<'a>(&self, replacement: &impl Fn(Place) -> Option<&'a Expr>) -> Self {
        match self {
            Self::Read(place) => replacement(*place).unwrap_or(self).clone(),
            Self::Constant(_) => self.clone(),
            Self::Apply(operator, operands) => {
                Self::Apply(operator.clone(), operands.iter().map(|operand| operand.substitute(replacement)).collect())
            }
        }
    }
}

/// The opposite of a written guard, as plainly as its text allows.
pub fn negated(guard: &str) -> String {
    let is_name = |text: &str| text.chars().all(|letter| letter == '.' || unicode_ident::is_xid_continue(letter));
    let guard = guard.trim();
    if let [left, sign, right] = guard.split_whitespace().collect::<Vec<_>>()[..] {
        let opposites = [("<", ">="), (">=", "<"), (">", "<="), ("<=", ">"), ("==", "!="), ("!=", "==")];
        if let Some((_, opposite)) =
            opposites.into_iter().find(|(known, _)| *known == sign && !guard.contains(['(', ')']))
        {
            return format!("{left} {opposite} {right}");
        }
    }
    match guard.strip_prefix("not ").map(str::trim) {
        Some(name) if is_name(name) => name.into(),
        _ if is_name(guard) => format!("not {guard}"),
        _ => format!("not ({guard})"),
    }
}

/// A written guard, bracketed if `and` would otherwise bind to a part of it.
pub fn as_conjunct(guard: &str) -> String {
    let mut depth = 0_i32;
    let has_loose_or = guard.split_inclusive(|letter: char| !unicode_ident::is_xid_continue(letter)).any(|piece| {
        let is_loose_or = depth == 0
            && piece.strip_prefix("or").is_some_and(|rest| !rest.starts_with(unicode_ident::is_xid_continue));
        depth += i32::from(piece.ends_with('(')) - i32::from(piece.ends_with(')'));
        is_loose_or
    });
    if has_loose_or { format!("({})", guard.trim()) } else { guard.trim().into() }
}
