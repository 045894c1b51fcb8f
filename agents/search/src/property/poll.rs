//! Quantifiers that are kept as counts, so that one member's step does not mean asking the whole family again.

use defeater_behaviours::expr::{Expr, Operator, Place, Quantifier, Truth};
use defeater_behaviours::{Machine, MachineState};
use defeater_capture::{AgentId, KindId, Members, Value};
use defeater_runtime::System;

use super::read;

/// An `any`, `all` or `count` whose condition looks only into the member that it is at.
#[derive(PartialEq)]
pub struct Poll {
    quantifier: Quantifier,
    pub family: Members,
    /// The quantifier as it was written.
    pub whole: Expr,
}

/// How many members make a poll's condition come to each [`Truth`].
pub type Votes = [u32; 4];

impl Poll {
    /// Predicates read no message, so its fields are free to stand for the polls.
    fn place(number: usize) -> Place {
        Place::Field(KindId(0), number)
    }

    pub fn ask(&self, system: &System<Machine>, member: AgentId, state: Option<&MachineState>) -> Truth {
        self.whole.operands()[0]
            .truth(&|place| if let Place::Member(_) = place { member.into() } else { read(system, |_| state, place) })
    }

    pub fn result(&self, votes: Votes) -> Value {
        let [yes, no] = [Truth::True, Truth::False].map(|truth| votes[truth as usize]);
        match self.quantifier {
            Quantifier::Any if yes > 0 => true.into(),
            Quantifier::All if no > 0 => false.into(),
            _ if yes + no < self.family.count => Value::Unknown,
            Quantifier::Count => yes.into(),
            quantifier => (quantifier == Quantifier::All).into(),
        }
    }
}

/// The predicate with a poll in place of each quantifier that can be one. New polls are added to `polls`.
pub fn with_polls(predicate: &Expr, polls: &mut Vec<Poll>) -> Expr {
    let Expr::Apply(operator, operands) = predicate else { return predicate.clone() };
    let Operator::Quantify(quantifier, family) = *operator else {
        return Expr::Apply(operator.clone(), operands.iter().map(|operand| with_polls(operand, polls)).collect());
    };
    let is_local = |part: &Expr| match part {
        Expr::Apply(Operator::BeliefOf(_) | Operator::InState(_), agent) => {
            agent[0] == Expr::Read(Place::Member(family.first))
        }
        other => !matches!(other, Expr::Apply(Operator::Quantify(..) | Operator::Did(_), _) | Expr::Read(Place::Time)),
    };
    if !operands[0].parts().all(is_local) {
        return predicate.clone();
    }
    let poll = Poll { quantifier, family, whole: predicate.clone() };
    let number = polls.iter().position(|known| *known == poll).unwrap_or(polls.len());
    polls.extend((number == polls.len()).then_some(poll));
    Expr::Read(Poll::place(number))
}
