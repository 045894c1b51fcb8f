//! The values that one place is tried with.

use defeater_capture::{AgentId, AgentSet, Members, Range, Text, Type, Value};
use defeater_runtime::Behaviour;

use crate::Machine;
use crate::expr::Place;

/// Of each family, this many members stand for all.
const MEMBERS_TRIED: usize = 4;

/// One value that is free to vary.
pub struct Axis {
    /// Where the conditions read it.
    pub place: Place,
    values: Values,
    /// Whether each of its values is a class of its own.
    pub keep_apart: bool,
    /// A value that must not share a class with any other.
    pub special: Option<Value>,
    /// Whether it has every value that the place can hold.
    pub is_whole: bool,
}

enum Values {
    Listed(Vec<Value>),
    Range(Range),
}

impl Axis {
    /// An axis over `ty`. `words` stand for all text, and `agents` for all the agents or sets of an agent or set type.
    pub fn new(place: Place, ty: &Type, words: &[Text], agents: Vec<Value>) -> Self {
        let texts = |texts: &[Text]| texts.iter().cloned().map(Value::Text).collect();
        let listed: Vec<Value> = match ty {
            Type::Number(range) => return Self::over(place, Values::Range(*range)),
            Type::Bool => vec![true.into(), false.into()],
            Type::Text => texts(words),
            Type::Names(names) => texts(names),
            Type::Any(examples) => examples.clone(),
            Type::Agent(_) | Type::Set(_) => agents,
            Type::Map(..) | Type::Table(_) => Vec::new(),
        };
        Self::listed(place, if listed.is_empty() { vec![ty.empty()] } else { listed })
    }

    /// An axis over just these values, of which there is at least one.
    pub fn listed(place: Place, values: Vec<Value>) -> Self {
        Self::over(place, Values::Listed(values))
    }

    fn over(place: Place, values: Values) -> Self {
        Self { place, values, keep_apart: false, special: None, is_whole: true }
    }

    /// The position of its last value, counting from 0.
    pub fn last(&self) -> u64 {
        match &self.values {
            Values::Listed(values) => values.len() as u64 - 1,
            Values::Range(range) => range.last(),
        }
    }

    /// The value at a position.
    pub fn nth(&self, position: u64) -> Value {
        match &self.values {
            Values::Listed(values) => values[position as usize].clone(),
            Values::Range(range) => range.nth(position),
        }
    }

    pub(super) fn is_range(&self) -> bool {
        matches!(self.values, Values::Range(_))
    }

    /// The positions that every search along it begins with.
    pub(super) fn landmarks(&self) -> Vec<u64> {
        let Values::Range(range) = &self.values else { return (0..=self.last()).collect() };
        let named = self.special.iter().chain(&[Value::Whole(0)]).filter_map(|value| range.position(value));
        let around = named.flat_map(|at| [at, at.saturating_sub(1), at.saturating_add(1).min(range.last())]);
        around.chain([0, range.last()]).collect()
    }
}

impl Machine {
    /// The values of one of the agent's places. Of agents, sets, maps and tables, it has only a few.
    pub fn axis(&self, place: Place) -> Axis {
        let ty = self.type_of(place);
        let among = |members: Members| {
            let all = self.population.iter().flat_map(|family| family.iter().take(MEMBERS_TRIED));
            all.filter(move |&agent| members.position(agent).is_some())
        };
        let some = match ty {
            Type::Agent(members) => among(*members).map(Value::Agent).collect(),
            Type::Set(members) => {
                [0, 1, usize::MAX].map(|size| among(*members).take(size).collect::<AgentSet>().into()).into()
            }
            _ => Vec::new(),
        };
        let is_whole = matches!(ty, Type::Bool | Type::Text | Type::Names(_) | Type::Number(_));
        let some = if place == Place::Sender { [some, vec![AgentId::OUTSIDE.into()]].concat() } else { some };
        Axis { is_whole, ..Axis::new(place, ty, self.words(), some) }
    }
}
