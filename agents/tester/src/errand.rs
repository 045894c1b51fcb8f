//! Batches of runs as data, so that another process can make them.

use defeater_behaviours::Program;
use defeater_capture::{AgentId, Ending, codec};
use defeater_runtime::Cue;
use defeater_search::Trial;
use serde::{Deserialize, Serialize};

use crate::player::Player;
use crate::together::Observer;

/// Other processes that make a campaign's runs, each with a [`Hand`] for the same program.
pub trait Helpers: Send + Sync {
    /// How many errands they can have under way.
    fn hands(&self) -> usize;

    /// Waits for what [`Hand::perform`] gives, or panics as that did. Gives `None` if they can do no more.
    fn perform(&self, errand: Vec<u8>) -> Option<Vec<u8>>;
}

#[derive(Serialize, Deserialize)]
pub enum Errand {
    /// Some cues, and scripts that name them by position.
    Alone(Vec<Cue>, Vec<(AgentId, Vec<usize>, Ending)>),
    Together(Vec<Trial>),
}

/// Makes runs for a test agent in another process.
pub struct Hand {
    player: Player,
    observer: Observer,
}

impl Hand {
    /// One for the program that is being tested.
    pub fn new(program: &Program) -> Self {
        Self { player: Player::new(program), observer: Observer::new(program) }
    }

    /// Makes the runs of an errand, and gives their results.
    ///
    /// # Panics
    /// If it is no errand for this program.
    pub fn perform(&self, errand: &[u8]) -> Vec<u8> {
        match codec::decode(errand).expect("it is an errand") {
            Errand::Alone(table, scripts) => {
                let scripts =
                    scripts.iter().map(|(agent, cues, ending)| (*agent, cues.iter().map(|&at| &table[at]), *ending));
                codec::encode(&self.player.play_all(scripts))
            }
            Errand::Together(trials) => codec::encode(&self.observer.observe_all(&trials)),
        }
    }
}
