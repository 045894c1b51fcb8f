//! The one capture of a run on many nodes, with its monitors and its verdict.

use std::sync::Arc;

use defeater_capture::{AgentId, Capture, Ending, EventKind, MemorySink, Recorder, Sink, Text};

use super::Charter;
use super::merge::Merge;
use crate::choices::Choices;
use crate::container::{Container, Remains, Setting};
use crate::placement::Placement;
use crate::{Behaviour, Harness, Outcome, System, Tally, Watch};

pub struct Chronicle<'a, B: Behaviour> {
    system: &'a System<B>,
    charter: &'a Charter,
    pub merge: Merge<B::State>,
    mirror: Container<B>,
    /// The merged events and the mirror's own, on their way to the sink in batches.
    buffer: Arc<MemorySink>,
    sink: Option<Arc<dyn Sink>>,
    /// The nodes whose events stop short, each with why its agents have failed if they have.
    gaps: Vec<(usize, Option<Text>)>,
    /// For each node, its agents whose remains have yet to come.
    unburied: Vec<Box<dyn Iterator<Item = AgentId> + 'a>>,
}

impl<'a, B: Behaviour> Chronicle<'a, B> {
    pub fn new(
        system: &'a Arc<System<B>>,
        charter: &'a Charter,
        names: &[String],
        watch: Option<Box<dyn Watch<B>>>,
        sink: Option<Arc<dyn Sink>>,
    ) -> Self {
        let (buffer, parties) = (Arc::new(MemorySink::default()), charter.hub() + 1);
        let setting = Setting {
            seed: charter.seed,
            harness: Harness { watch, ..Harness::default() },
            choices: Choices::in_turn(charter.seed),
            recorder: Recorder::new(Capture::new(sink.as_ref().map(|_| buffer.clone() as _)), parties as u32),
            step_limit: None,
            hosted: false,
            runs_tasks: false,
            border: None,
        };
        let mut mirror = Container::without_script(system.clone(), Arc::new(Placement::new(system, 1)), 0, setting);
        for (node, name) in names.iter().map(Text::from).enumerate() {
            agents_of(charter, node).for_each(|agent| mirror.befall(agent, EventKind::Placed(name.clone())));
        }
        let unburied = (0..charter.hub()).map(|node| Box::new(agents_of(charter, node)) as _).collect();
        Self { system, charter, merge: Merge::new(parties), mirror, buffer, sink, gaps: Vec::new(), unburied }
    }

    /// Marks the end of what is known of a node's agents. With a `failure`, they have failed for that reason.
    pub fn lose(&mut self, node: usize, failure: Option<Text>) {
        self.merge.end(node);
        self.gaps.push((node, failure));
    }

    /// Writes all whose turn has come or, if `is_all_there`, all that there is. Gives `false` if the sink wants no more.
    pub fn write(&mut self, is_all_there: bool) -> bool {
        let mut step = Vec::new();
        loop {
            self.mark_gaps();
            let horizon_ns = if is_all_there { u64::MAX } else { self.merge.horizon_ns() };
            let Some(party) = self.merge.next(horizon_ns, &mut step) else {
                (horizon_ns < u64::MAX).then(|| self.mirror.advance(horizon_ns));
                break;
            };
            let is_watched = matches!(step[0].kind, EventKind::Decided(_))
                && self.charter.watched[self.system.schema.outline_of(step[0].agent)];
            let state = is_watched.then(|| self.merge.next_portrait(party)).flatten();
            self.mirror.reflect(&step, state, || _ = self.sink.is_some() && self.buffer.write(&step));
        }
        self.mirror.recorder.flush();
        self.pass_on()
    }

    fn mark_gaps(&mut self) {
        for (node, failure) in self.gaps.extract_if(.., |(node, _)| self.merge.waiting(*node) == 0) {
            for agent in agents_of(self.charter, node) {
                self.mirror.befall(agent, EventKind::Gap);
                failure.iter().for_each(|reason| self.mirror.fail(agent, reason.clone()));
            }
        }
    }

    fn pass_on(&self) -> bool {
        let events = self.buffer.take();
        self.sink.as_ref().is_none_or(|sink| events.is_empty() || sink.write(&events))
    }

    /// Takes in what the next few agents of a node are at the end.
    pub fn inherit(&mut self, node: usize, remains: Vec<Remains<B::State>>) {
        for ((state, standing), agent) in remains.into_iter().zip(&mut self.unburied[node]) {
            self.mirror.inherit(agent, state, (!self.charter.is_followed).then_some(standing));
        }
    }

    pub fn conclude(mut self, ending: Ending, time_ns: u64, tally: Tally) -> Outcome {
        self.mirror.tally = tally;
        let outcome = Container::conclude(&mut [&mut self.mirror], ending, time_ns);
        self.pass_on();
        outcome
    }
}

fn agents_of(charter: &Charter, node: usize) -> impl Iterator<Item = AgentId> {
    charter.residents[node].iter().flat_map(|members| members.iter())
}
