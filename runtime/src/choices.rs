//! Every choice that a container makes.

use defeater_capture::{AgentId, AgentSet, BeliefId, KindId, Text, Type, Value};

/// The source of a container's choices.
pub struct Choices {
    mixed_seed: u64,
    /// Whether the order of events is drawn too. Live, agents take turns.
    shuffled: bool,
    orders: u64,
    readings: u64,
}

impl Choices {
    pub fn in_turn(seed: u64) -> Self {
        Self { mixed_seed: split_mix(seed), shuffled: false, orders: 0, readings: 0 }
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

    /// What a task that does not really run gives, when launched at an agent's `step`.
    pub fn task_result(&mut self, agent: AgentId, kind: KindId, step: u64, ty: &Type, words: &[Text]) -> Value {
        self.input(agent, BeliefId(!kind.0 - 1), step, ty, words)
    }

    /// Which way a free choice goes at an agent's `step`, should there be one.
    #[inline]
    pub fn pick(&self, agent: AgentId, step: u64) -> u32 {
        split_mix(self.mixed_seed ^ (u64::from(agent.0) << 40).wrapping_add(step)) as u32
    }

    /// Counts the last pick as drawn, if there were several `ways`.
    #[inline]
    pub fn note_free_choice(&mut self, ways: u32) {
        self.readings += u64::from(ways > 1);
    }

    /// How many orders have been drawn, and how many inputs and free choices.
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
            Type::Agent(members) => members
                .get(self.draw(key, u64::from(members.count.max(1)) - 1) as i64)
                .map_or(Value::Unknown, Value::Agent),
            Type::Set(members) => {
                let is_member = |agent: &AgentId| self.draw([split_mix(key[0]) ^ u64::from(agent.0), key[1]], 1) == 1;
                members.iter().filter(is_member).collect::<AgentSet>().into()
            }
            Type::Any(examples) => {
                examples.get(self.draw(key, examples.len().max(1) as u64 - 1) as usize).cloned().unwrap_or_default()
            }
            Type::Map(..) => ty.empty(),
        }
    }

    /// A number from 0 to `last`. The algorithm is written out so that no upgrade changes what a seed means.
    #[inline]
    fn draw(&self, key: [u64; 2], last: u64) -> u64 {
        let bits = key.into_iter().fold(self.mixed_seed, |bits, part| split_mix(bits ^ part));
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
