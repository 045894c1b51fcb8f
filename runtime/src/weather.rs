//! The faults, losses and latencies of a network, as one seed has them.

use std::sync::Arc;

use defeater_capture::{KindInfo, Meddler, Message, Operation, Text};

use crate::timers::nanoseconds;
use crate::{Act, Dice, Fate, Hold, Network, Passage};

/// The seed also picks how often faults come, from every second message to one in this power of two,
/// so that some runs have them early and some late.
const CALMEST: u64 = 6;
/// A message is held back for at most so many instants, or comes again after at most so many steps.
const LONGEST_WAIT: u64 = 8;

pub struct Weather {
    network: Network,
    kinds: Arc<[KindInfo]>,
    words: Vec<Text>,
    seed: u64,
    has_faults: bool,
}

impl Weather {
    pub fn new(network: Network, kinds: Arc<[KindInfo]>, words: Vec<Text>, seed: u64, has_faults: bool) -> Self {
        Self { network, kinds, words, seed, has_faults }
    }

    /// What happens on one link does not depend on what is sent on the others.
    fn dice(&self, Passage { from, to, earlier }: Passage, purpose: u64) -> Dice {
        Dice::new(self.seed).split(u64::from(from.0) << 32 | u64::from(to.0)).split(earlier).split(purpose)
    }

    pub fn latency_ns(&self, passage: Passage, message: &Message) -> u64 {
        let [least_ns, most_ns] = self.network.latency(message).map(nanoseconds);
        least_ns + self.dice(passage, 0).up_to(most_ns - least_ns)
    }

    /// What goes wrong with a message: as it is sent, or so many steps later.
    pub fn fault(&mut self, passage: Passage, message: &Message) -> (Option<Fate>, Option<(u64, Act)>) {
        let mut dice = self.dice(passage, 1);
        if !self.has_faults {
            return (None, None);
        }
        if dice.up_to(999_999_999) < self.network.loss_per_billion(message).into() {
            return (Some(Fate::Drop), None);
        }
        let rarity = 1 + Dice::new(self.seed).up_to(CALMEST - 1);
        if self.network.faults == 0 || dice.up_to((1 << rarity) - 1) != 0 {
            return (None, None);
        }
        let fields = &self.kinds[message.kind.index()].fields;
        let links = self.network.links.iter().filter(|link| link.carries(message));
        let possible = links.flat_map(|link| &link.can).filter(|&&can| can != Operation::Tamper || !fields.is_empty());
        let Some(&operation) = dice.pick(&possible.collect::<Vec<_>>()).copied() else { return (None, None) };
        self.network.faults -= 1;
        let (wait, field) = (dice.up_to(LONGEST_WAIT - 1), dice.up_to(fields.len().max(1) as u64 - 1) as usize);
        let mut draw = |field: usize| dice.value(&fields[field].ty, &self.words);
        match operation {
            Operation::Replay => (None, Some((wait, Act::Replay(Meddler::Network, passage)))),
            Operation::Forge => {
                let forged = Message { fields: (0..fields.len()).map(draw).collect(), ..message.clone() };
                (None, Some((wait, Act::Forge(Meddler::Network, forged))))
            }
            Operation::Tamper => {
                let other =
                    std::iter::repeat_with(|| draw(field)).take(64).find(|value| *value != message.fields[field]);
                (other.map(|value| Fate::Tamper(vec![(field, value)])), None)
            }
            Operation::Duplicate => (Some(Fate::Duplicate), None),
            Operation::Delay => (Some(Fate::Delay(Hold::Instants(1 + wait as u32))), None),
            _ => (Some(Fate::Drop), None),
        }
    }
}
