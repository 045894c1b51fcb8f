//! Merges the parties' events into one order.
//!
//! It is the order of time, and then of Lamport time. A party's clock is put forward to that of every parcel
//! that it takes, so both grow along each chain of causes, whatever the machines' own clocks say.

use std::collections::VecDeque;

use defeater_capture::{Event, EventKind};

pub struct Merge<S>(Vec<Stream<S>>);

struct Stream<S> {
    /// Those that have come since the party's last report.
    arriving: Vec<Event>,
    events: VecDeque<Event>,
    portraits: VecDeque<S>,
    /// None that is yet to come is earlier.
    promised_ns: u64,
}

impl<S> Merge<S> {
    pub fn new(parties: usize) -> Self {
        let stream =
            |_| Stream { arriving: Vec::new(), events: VecDeque::new(), portraits: VecDeque::new(), promised_ns: 0 };
        Self((0..parties).map(stream).collect())
    }

    pub fn add(&mut self, party: usize, events: Vec<Event>, portraits: Vec<S>) {
        self.0[party].arriving.extend(events);
        self.0[party].portraits.extend(portraits);
    }

    /// The events that a party has sent are whole steps, and its next are no earlier than `time_ns`.
    pub fn promise(&mut self, party: usize, time_ns: u64) {
        let stream = &mut self.0[party];
        stream.events.extend(stream.arriving.drain(..));
        stream.promised_ns = time_ns;
    }

    /// No more will count of a party's events.
    pub fn end(&mut self, party: usize) {
        self.0[party].arriving.clear();
        self.promise(party, u64::MAX);
    }

    /// How many of a party's events wait for their turn.
    pub fn waiting(&self, party: usize) -> usize {
        self.0[party].events.len()
    }

    /// The time before which every event has come.
    pub fn horizon_ns(&self) -> u64 {
        self.0.iter().filter(|stream| stream.events.is_empty()).map(|it| it.promised_ns).min().unwrap_or(u64::MAX)
    }

    /// Moves to `step` the earliest step, or the earliest events between steps, if they are from before `horizon_ns`.
    /// Gives their party.
    pub fn next(&mut self, horizon_ns: u64, step: &mut Vec<Event>) -> Option<usize> {
        let heads = self.0.iter().enumerate().filter_map(|(party, stream)| Some((party, stream.events.front()?)));
        let (party, first) =
            heads.min_by_key(|(_, it)| (it.time_ns, it.lamport)).filter(|(_, it)| it.time_ns < horizon_ns)?;
        let clocks = |event: &Event| (event.time_ns, event.lamport - event.sequence);
        let goes_on = |event: &&Event| !matches!(event.kind, EventKind::Decided(_)) && clocks(event) == clocks(first);
        let length = 1 + self.0[party].events.iter().skip(1).take_while(goes_on).count();
        step.clear();
        step.extend(self.0[party].events.drain(..length));
        Some(party)
    }

    pub fn next_portrait(&mut self, party: usize) -> Option<S> {
        self.0[party].portraits.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use defeater_capture::{AgentId, Capture, DecisionId, MemorySink, Recorder};

    use super::*;

    /// The second party's clock is an hour behind, and its events come first.
    #[test]
    fn an_effect_follows_its_cause_whatever_the_clocks_say() {
        let sink = std::sync::Arc::new(MemorySink::default());
        let mut recorders = [0, 1].map(|party| Recorder::new(Capture::new(Some(sink.clone())), party));
        let (mut merge, mut sent, mut order) = (Merge::<()>::new(2), [Vec::new(), Vec::new()], Vec::new());
        recorders[0].advance(3_600_000_000_000);
        for turn in 0..6 {
            let (lamport, time_ns) = (recorders[1 - turn % 2].lamport(), recorders[1 - turn % 2].time_ns());
            let recorder = &mut recorders[turn % 2];
            recorder.witness(lamport);
            recorder.advance(time_ns);
            recorder.record(AgentId(turn as u32), EventKind::Decided(DecisionId::START.into()));
            recorder.record(AgentId(turn as u32), EventKind::Finished);
            recorder.flush();
            sent[turn % 2].extend(sink.take());
        }
        for party in [1, 0] {
            assert!(order.is_empty(), "the first party has promised nothing yet");
            merge.add(party, std::mem::take(&mut sent[party]), Vec::new());
            merge.promise(party, u64::MAX);
            let mut step = Vec::new();
            while merge.next(merge.horizon_ns(), &mut step).is_some() {
                order.push((step[0].agent.0, step.len()));
            }
        }
        assert_eq!(order, Vec::from_iter((0..6).map(|turn| (turn, 2))));
    }
}
