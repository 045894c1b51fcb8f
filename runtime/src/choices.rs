//! Every choice that a container makes.

use defeater_capture::{AgentId, BeliefId, Text, Type, Value};

/// The source of a container's choices.
pub struct Choices {
    seed: u64,
    /// Whether the order of events is drawn too. Live, agents take turns.
    shuffled: bool,
    orders: u64,
    readings: u64,
}

impl Choices {
    pub fn in_turn(seed: u64) -> Self {
        Self { seed, shuffled: false, orders: 0, readings: 0 }
    }

    pub fn shuffled(seed: u64) -> Self {
        Self { shuffled: true, ..Self::in_turn(seed) }
    }

    /// Which of several things that could happen next does. `in_turn` names the one whose turn it is.
    #[inline]
    pub fn order(&mut self, among: usize, in_turn: impl FnOnce() -> usize) -> usize {
        match among {
            1 => 0,
            _ if self.shuffled => {
                self.orders += 1;
                self.draw([0, self.orders], among as u64 - 1) as usize
            }
            _ => in_turn(),
        }
    }

    /// What is true of a fact. It depends on the seed alone, so it is the same each time it is asked.
    pub fn fact(&self, agent: AgentId, fact: BeliefId, ty: &Type, words: &[Text]) -> Value {
        self.value([belief_key(agent, fact), 0], ty, words)
    }

    /// An input at an agent's `step`, counted from 1. Other agents' doings do not change it.
    pub fn input(&mut self, agent: AgentId, input: BeliefId, step: u64, ty: &Type, words: &[Text]) -> Value {
        self.readings += 1;
        self.value([belief_key(agent, input), step], ty, words)
    }

    /// How many orders and how many inputs have been drawn.
    pub fn drawn(&self) -> (u64, u64) {
        (self.orders, self.readings)
    }

    fn value(&self, key: [u64; 2], ty: &Type, words: &[Text]) -> Value {
        let one_of = |texts: &[Text]| Value::Text(texts[self.draw(key, texts.len() as u64 - 1) as usize].clone());
        match ty {
            Type::Bool => Value::Bool(self.draw(key, 1) == 1),
            Type::Text => one_of(words),
            Type::Names(names) => one_of(names),
            Type::Number(range) => range.nth(self.draw(key, range.last())),
        }
    }

    /// A number from 0 to `last`. The algorithm is written out so that no upgrade changes what a seed means.
    #[inline]
    fn draw(&self, key: [u64; 2], last: u64) -> u64 {
        let bits = key.into_iter().fold(split_mix(self.seed), |bits, part| split_mix(bits ^ part));
        ((u128::from(bits) * (u128::from(last) + 1)) >> 64) as u64
    }
}

fn belief_key(agent: AgentId, belief: BeliefId) -> u64 {
    (u64::from(agent.0) + 1) << 32 | u64::from(belief.0)
}

/// One round of SplitMix64 (Steele, Lea and Flood, 2014).
#[inline]
fn split_mix(state: u64) -> u64 {
    let bits = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
