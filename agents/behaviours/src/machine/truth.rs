//! What a scenario says is true of an agent's inputs.

use defeater_capture::{BeliefId, Value};
use defeater_runtime::Told;

use crate::expr::{Expr, Place, Truth};

/// Values are drawn this often before one of the examples is taken.
const ATTEMPTS: u64 = 64;

/// A condition that the real values of some inputs always meet.
#[derive(Debug)]
pub struct InputTruth {
    /// The condition. It reads only inputs.
    pub condition: Expr,
    /// Those inputs, in order.
    pub inputs: Vec<BeliefId>,
    /// Some values for them that meet it. There is at least one.
    pub(crate) examples: Vec<Vec<Value>>,
}

impl InputTruth {
    /// Whether the inputs can really have the values in `told`.
    pub fn allows(&self, told: &[(BeliefId, Value)]) -> bool {
        let read =
            |place| told.iter().find(|(input, _)| place == Place::Belief(*input)).map(|(_, value)| value.clone());
        self.condition.truth(&|place| read(place).unwrap_or_default()) == Truth::True
    }

    pub(super) fn draw(&self, mut draw: impl FnMut(BeliefId, u64) -> Value) -> Told {
        let mut misses = 0_usize;
        for attempt in 0..ATTEMPTS {
            let told: Told = self.inputs.iter().map(|&input| (input, draw(input, attempt))).collect();
            if self.allows(&told) {
                return told;
            }
            misses = misses.wrapping_add(std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, &told) as usize);
        }
        self.inputs.iter().copied().zip(self.examples[misses % self.examples.len()].iter().cloned()).collect()
    }
}
