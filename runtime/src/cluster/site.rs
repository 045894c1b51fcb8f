//! One party's container, and its lines to the others.

use std::sync::Arc;
use std::time::Duration;

use defeater_capture::{Capture, Event, MemorySink, Recorder, codec};

use super::{Charter, Frame, Line, Report, WINDOW};
use crate::choices::Choices;
use crate::container::{Border, Container, Parcel, Setting};
use crate::placement::Placement;
use crate::{Behaviour, Harness, System};

const PARCELS_PER_FRAME: usize = 256;
/// A container does no more work while this many parcels wait for an effect to be carried out.
const MOST_HELD: usize = 4096;

pub struct Site<B: Behaviour, L> {
    pub container: Container<B>,
    /// It listens only to steps, since a line has much to say through `tracing` too.
    pub capture: Capture,
    pub is_halted: bool,
    /// Whether it is a node whose every step is the hub's to decide.
    pub is_puppet: bool,
    /// For each party; none for itself, and for those that have been given up.
    peers: Vec<Option<Peer<L>>>,
    /// The party that has yet to carry out some of its effects, and how many.
    awaited: Option<(usize, usize)>,
    events: Arc<MemorySink>,
}

struct Peer<L> {
    line: L,
    /// The parcels for its next frames.
    bag: Vec<Parcel>,
    sent: u64,
    received: u64,
    /// Whether it has sent what is no frame.
    is_garbled: bool,
}

impl<B: Behaviour, L: Line> Site<B, L> {
    /// `lines` has one for each other party, in order.
    pub fn new(system: &Arc<System<B>>, charter: &Charter, number: usize, harness: Harness<B>, lines: Vec<L>) -> Self {
        let events = Arc::new(MemorySink::default());
        let capture = Capture::new(charter.is_followed.then(|| events.clone() as _));
        let setting = Setting {
            seed: charter.seed,
            harness,
            choices: Choices::in_turn(charter.seed),
            recorder: Recorder::new(capture.clone(), number as u32),
            step_limit: None,
            hosted: false,
            runs_tasks: charter.gate.is_none(),
            border: Some(Border::new(charter.hub(), charter.is_relayed, charter.watched.clone())),
        };
        let placement = Placement::of(&system.schema, [&charter.residents[..], &[Vec::new()]].concat());
        let peer = |line| Some(Peer { line, bag: Vec::new(), sent: 0, received: 0, is_garbled: false });
        let mut peers: Vec<_> = lines.into_iter().map(peer).collect();
        peers.insert(number, None);
        let container = Container::new(system.clone(), Arc::new(placement), number, setting);
        let is_puppet = charter.gate.is_some() && number != charter.hub();
        Self { container, capture, is_halted: false, is_puppet, peers, awaited: None, events }
    }

    pub fn send(&self, to: usize, frame: &Frame<B::State>) {
        self.peers[to].iter().for_each(|peer| peer.line.send(codec::encode(frame)));
    }

    /// The next frame from a party. Any parcels in it have been taken out, and taken in.
    pub fn take(&mut self, from: usize) -> Option<Frame<B::State>> {
        let (container, nodes) = (&self.container, self.peers.len() - 1);
        let peer = self.peers[from].as_mut().filter(|peer| !peer.is_garbled)?;
        let mut frame = codec::decode(&peer.line.take()?).filter(|frame: &Frame<_>| frame.fits(container, nodes));
        peer.is_garbled = frame.is_none();
        if let Some(Frame::Post { lamport, time_ns, parcels }) = &mut frame {
            peer.received += parcels.len() as u64;
            self.container.recorder.witness(*lamport);
            if self.is_puppet {
                self.container.catch_up(*time_ns);
            }
            // Whatever the clocks say, nothing is taken before it was sent.
            self.container.advance(*time_ns);
            parcels.drain(..).for_each(|parcel| self.unpack(from, parcel));
        }
        frame
    }

    #[inline]
    fn unpack(&mut self, from: usize, parcel: Parcel) {
        match parcel {
            Parcel::Done => {
                self.awaited = self.awaited.and_then(|(party, count)| (count > 1).then(|| (party, count - 1)))
            }
            Parcel::Loss(party) => self.give_up(party),
            Parcel::Halt => self.is_halted = true,
            Parcel::Effect(..) => {
                self.container.unpack(parcel);
                // This does not queue, or two parties could wait for each other.
                self.peers[from].iter_mut().for_each(|peer| peer.bag.push(Parcel::Done));
            }
            Parcel::Move(_) => self.capture.listen(|| self.container.unpack(parcel)),
            _ => self.container.unpack(parcel),
        }
    }

    /// Sends what the container has for the others.
    ///
    /// In one process, a start, a stop or a change in the directory is over before anything else happens. So nothing
    /// that follows one goes to a third party until it has been carried out.
    pub fn dispatch(&mut self) {
        let outbox = &mut self.container.border().outbox;
        while let Some((to, parcel)) = outbox.pop_front_if(|(to, _)| self.awaited.is_none_or(|(party, _)| party == *to))
        {
            if let Parcel::Effect(..) = parcel {
                self.awaited.get_or_insert((to, 0)).1 += 1;
            }
            self.peers[to].as_mut().expect("nothing is passed to a party that is lost").bag.push(parcel);
        }
        let (lamport, time_ns) = (self.container.recorder.lamport(), self.container.recorder.time_ns());
        for Peer { line, bag, sent, .. } in self.peers.iter_mut().flatten() {
            *sent += bag.len() as u64;
            let mut bag = bag.drain(..);
            while bag.len() > 0 {
                let parcels = bag.by_ref().take(PARCELS_PER_FRAME).collect();
                line.send(codec::encode(&Frame::<B::State>::Post { lamport, time_ns, parcels }));
            }
        }
    }

    /// Closes the line to a party, and tells the senders of what that may not have had.
    pub fn give_up(&mut self, party: usize) {
        let Some(peer) = self.peers[party].take() else { return };
        let parcels = |bytes: Vec<u8>| match codec::decode::<Frame<B::State>>(&bytes) {
            Some(Frame::Post { parcels, .. }) => parcels,
            _ => Vec::new(),
        };
        self.awaited.take_if(|(awaited, _)| *awaited == party);
        self.container.lose(party, peer.line.abandon().into_iter().flat_map(parcels).collect());
    }

    /// Why the line to a party is of no more use, if it has not been given up yet.
    pub fn loss(&self, party: usize) -> Option<String> {
        let peer = self.peers[party].as_ref()?;
        if peer.is_garbled { Some("it sent something that could not be read".into()) } else { peer.line.loss() }
    }

    pub fn backlog(&self, party: usize) -> usize {
        self.peers[party].as_ref().map_or(0, |peer| peer.line.backlog())
    }

    /// Whether some party is too far behind to be sent more. Only the agents that send there wait for it.
    pub fn is_blocked(&mut self) -> bool {
        (0..self.peers.len()).for_each(|to| self.container.note_backlog(to, self.backlog(to) >= WINDOW));
        self.is_stalled() || self.container.border().is_full.contains(&true)
    }

    /// Whether every agent must wait, since any step could make more for the hub or for the outbox.
    pub fn is_stalled(&mut self) -> bool {
        self.container.border().outbox.len() >= MOST_HELD || self.backlog(self.peers.len() - 1) >= WINDOW
    }

    /// How long a party has been silent, unless it has been given up.
    pub fn silence(&self, party: usize) -> Duration {
        self.peers[party].as_ref().map_or(Duration::ZERO, |peer| peer.line.silence())
    }

    /// The events since they were last taken, and the states that the watched steps among them left.
    pub fn take_events(&mut self) -> (Vec<Event>, Vec<B::State>) {
        self.container.recorder.flush();
        (self.events.take(), std::mem::take(&mut self.container.border().portraits))
    }

    /// The next deadline that will be heeded.
    pub fn deadline_ns(&self) -> Option<u64> {
        self.container.next_deadline_ns().filter(|_| !self.is_halted && !self.is_puppet)
    }

    pub fn report(&mut self, is_idle: bool) -> Report {
        let counts =
            |count: fn(&Peer<L>) -> u64| self.peers.iter().map(|peer| peer.as_ref().map_or(0, count)).collect();
        Report {
            time_ns: self.container.recorder.time_ns(),
            deadline_ns: self.deadline_ns(),
            sent: counts(|peer| peer.sent),
            received: counts(|peer| peer.received),
            tally: self.container.tally,
            ending: self.container.ending,
            unreachable: (0..self.peers.len() - 1).find_map(|party| Some((party, self.loss(party)?))),
            is_idle: is_idle && self.container.border().outbox.is_empty(),
        }
    }
}
