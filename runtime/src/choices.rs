//! Every choice that a container makes.

use defeater_capture::{AgentId, AgentSet, BeliefId, KindId, Members, Text, Type, Value};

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
                self.dice([0, self.orders]).up_to(among as u64 - 1) as usize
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

    /// The dice for what the environment does after so many steps, at this instant.
    pub fn environment(&self, steps: u64, instant_ns: u64) -> Dice {
        self.dice([u64::MAX, steps]).split(instant_ns)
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
        self.dice(key).value(ty, words)
    }

    #[inline]
    fn dice(&self, key: [u64; 2]) -> Dice {
        key.into_iter().fold(Dice(self.mixed_seed), Dice::split)
    }
}

/// A stream of random numbers. The algorithm is written out so that no upgrade changes what a seed means.
#[derive(Clone, Copy, Debug)]
pub struct Dice(u64);

impl Dice {
    /// The stream of a seed.
    pub fn new(seed: u64) -> Self {
        Self(split_mix(seed))
    }

    /// Another stream, which depends only on this one and on `key`.
    #[inline]
    #[must_use]
    pub fn split(self, key: u64) -> Self {
        Self(split_mix(self.0 ^ key))
    }

    /// A number from 0 to `last`.
    #[inline]
    pub fn up_to(&mut self, last: u64) -> u64 {
        let bits = self.0;
        self.0 = split_mix(bits);
        ((u128::from(bits) * (u128::from(last) + 1)) >> 64) as u64
    }

    /// One of `items`, unless there are none.
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.up_to((items.len() as u64).saturating_sub(1)) as usize)
    }

    /// A value of `ty`. `words` stand for all text.
    pub fn value(&mut self, ty: &Type, words: &[Text]) -> Value {
        match ty {
            Type::Bool => Value::Bool(self.up_to(1) == 1),
            Type::Text => self.pick(words).cloned().map_or(Value::Unknown, Value::Text),
            Type::Names(names) => self.value(&Type::Text, names),
            Type::Number(range) => range.nth(self.up_to(range.last())),
            Type::Agent(Members::ANYONE) => AgentId::OUTSIDE.into(),
            Type::Agent(members) => {
                members.get(self.up_to(u64::from(members.count.max(1)) - 1) as i64).map_or(Value::Unknown, Value::Agent)
            }
            Type::Set(Members::ANYONE) | Type::Map(..) | Type::Table(_) => ty.empty(),
            Type::Set(members) => members.iter().filter(|_| self.up_to(1) == 1).collect::<AgentSet>().into(),
            Type::Any(examples) => self.pick(examples).cloned().unwrap_or_default(),
        }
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
