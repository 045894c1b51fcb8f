//! Makes runs of agents alone.

use std::sync::Arc;

use defeater_behaviours::{Machine, Program};
use defeater_capture::{AgentId, Capture, DefaultId, Ending, Label, Recorder, Sink, Text};
use defeater_runtime::{Cue, Output, Solo, System};
use defeater_search::Properties;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Played {
    pub label: Label,
    pub violated: Option<Text>,
    /// What fired at each step. It is shorter than the script if the agent did not behave as planned.
    pub fired: Box<[Option<DefaultId>]>,
}

#[derive(Clone)]
pub struct Player {
    pub system: Arc<System<Machine>>,
    properties: Option<Arc<Properties>>,
    capture: Capture,
}

impl Player {
    pub fn new(program: &Program) -> Self {
        Self { system: program.system.clone(), properties: Properties::of(program), capture: Capture::new(None) }
    }

    pub fn play_all<'c>(
        &self,
        scripts: impl Iterator<Item = (AgentId, impl ExactSizeIterator<Item = &'c Cue>, Ending)>,
    ) -> Vec<Played> {
        let (mut output, mut recorder) = (Output::default(), Recorder::new(self.capture.clone(), 0));
        let play = |(agent, cues, ending)| self.play(agent, cues, ending, &mut output, &mut recorder);
        self.capture.listen(|| scripts.map(play).collect())
    }

    fn play<'c>(
        &self,
        agent: AgentId,
        cues: impl ExactSizeIterator<Item = &'c Cue>,
        ending: Ending,
        output: &mut Output,
        recorder: &mut Recorder,
    ) -> Played {
        // A property speaks of the system, so it says nothing of a run in which the peers are made up.
        let has_peers = || self.system.behaviour(agent).acquaintances.values().any(|senders| !senders.is_empty());
        let watch = self.properties.as_ref().filter(|_| !has_peers()).map(|all| all.watch() as _);
        let (mut solo, planned) = (Solo::new(&self.system, agent, watch, output, recorder), cues.len());
        let mut fired = Vec::with_capacity(planned);
        fired.extend(cues.map_while(|cue| solo.take(cue)));
        let violated = solo.violated.take();
        Played {
            label: solo.finish(if fired.len() == planned { ending } else { Ending::CutOff }),
            violated,
            fired: fired.into(),
        }
    }

    pub fn play_captured<'c>(
        &self,
        agent: AgentId,
        cues: impl ExactSizeIterator<Item = &'c Cue>,
        ending: Ending,
        sink: Option<Arc<dyn Sink>>,
    ) -> Played {
        let capture = Capture::new(sink);
        let mut recorder = Recorder::new(capture.clone(), 0);
        capture.listen(|| self.play(agent, cues, ending, &mut Output::default(), &mut recorder))
    }
}
