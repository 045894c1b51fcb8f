//! One end of a link: its ledger, and a thread that keeps its pulse.
//!
//! The pulses that carry the counts also show that the other end lives, so zenoh's liveliness tokens would add nothing.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use defeater_capture::codec;
use defeater_runtime::{Line, WINDOW};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::ledger::{Counts, Ledger};
use crate::wire::{Outlet, Wire};
use crate::{Address, Terms, Trouble};

/// It changes whenever anything that crosses a link does.
pub const PROTOCOL: u32 = 1;
/// The largest frame, in bytes.
pub const FRAME_LIMIT: usize = 64 << 20;
/// How long an address is given to answer for the first time.
pub const REACH: Duration = Duration::from_secs(3);
/// The key of all that goes to a node. Its answers go under the link's own.
pub const NODE_KEY: &str = "defeater/node";

const PULSE: Duration = Duration::from_millis(100);
/// The pulse of a link that is being set up, or that has lost a frame.
const QUICK_PULSE: Duration = Duration::from_millis(5);
/// How long a link that is dropped waits for that to be said.
const FAREWELL: Duration = Duration::from_millis(200);

/// What comes before each frame. Its first two fields are the same in every version of the protocol.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Header {
    pub protocol: u32,
    pub link: u64,
    pub patience: Duration,
    /// Whether it asks a node to accept a new link.
    pub opens: bool,
    pub is_closed: bool,
    pub counts: Counts,
}

/// One end of a link between two processes. Dropping it closes the link.
pub struct Link {
    end: Arc<End>,
    farewell: Mutex<mpsc::Receiver<()>>,
}

pub struct End {
    /// What all of its packets say.
    header: Header,
    state: Mutex<State>,
    /// It is held while packets are put, so that they go in the order of their counts.
    outlet: Mutex<Option<Outlet>>,
    keeper: OnceLock<Thread>,
}

struct State {
    ledger: Ledger,
    has_answered: bool,
    /// When the other end was last heard, or else when the link was made.
    heard: Instant,
    /// When this end last looked how long ago that was.
    looked: Instant,
    loss: Option<String>,
    owner: Option<Thread>,
}

/// A number that no other link or run has.
pub fn random_id() -> u64 {
    RandomState::new().hash_one(Instant::now())
}

pub fn key_of(link: u64) -> String {
    format!("defeater/link/{link:x}")
}

impl Header {
    pub fn new(link: u64, patience: Duration) -> Self {
        Self { protocol: PROTOCOL, link, patience, opens: false, is_closed: false, counts: Counts::default() }
    }
}

impl Link {
    /// A new link to the node at an address. Frames can be sent at once.
    pub fn open(address: &Address, terms: &Terms) -> Self {
        Self::dial(Header { opens: true, ..Header::new(random_id(), terms.patience) }, address, terms)
    }

    /// The link of this id, which the node at an address [expects](crate::Listener::expect).
    pub fn join(id: u64, address: &Address, terms: &Terms) -> Self {
        Self::dial(Header::new(id, terms.patience), address, terms)
    }

    pub(crate) fn dial(header: Header, address: &Address, terms: &Terms) -> Self {
        let (address, tls) = (address.clone(), terms.tls.clone());
        Self::new(header, move |end| {
            let (wire, end) = (Wire::connect(&address, tls.as_ref())?, Arc::downgrade(end));
            wire.subscribe(key_of(header.link), move |header, frame| {
                if let Some(end) = end.upgrade() {
                    end.hear(header, frame);
                }
            })?;
            Ok((wire.outlet(NODE_KEY.into())?, Arc::new(wire)))
        })
    }

    pub(crate) fn new(
        header: Header,
        plug_in: impl FnOnce(&Arc<End>) -> Result<(Outlet, Arc<Wire>), String> + Send + 'static,
    ) -> Self {
        let now = Instant::now();
        let state =
            State { ledger: Ledger::default(), has_answered: false, heard: now, looked: now, loss: None, owner: None };
        let end = Arc::new(End { header, state: Mutex::new(state), outlet: Mutex::default(), keeper: OnceLock::new() });
        let (kept, (said, farewell)) = (end.clone(), mpsc::channel());
        thread::spawn(move || {
            kept.keeper.get_or_init(thread::current);
            match plug_in(&kept) {
                Ok((outlet, _wire)) => kept.keep(outlet),
                Err(why) => kept.state().lose(|| why),
            }
            drop(said);
        });
        Self { end, farewell: Mutex::new(farewell) }
    }

    pub(crate) fn end(&self) -> &Arc<End> {
        &self.end
    }

    /// How long the other end may be silent.
    pub fn patience(&self) -> Duration {
        self.end.header.patience
    }

    /// Whether it is lost or closed, even if some frames are yet to be taken.
    pub fn is_closed(&self) -> bool {
        self.end.state().loss.is_some()
    }

    /// Waits until the other end has been heard, but for no longer than `most` from when the link was made.
    pub fn reach(&self, address: &Address, most: Duration) -> Result<(), Trouble> {
        loop {
            let mut state = self.end.state();
            match (state.has_answered, &state.loss, most.checked_sub(state.heard.elapsed())) {
                (true, ..) => return Ok(()),
                (_, None, Some(left)) => {
                    state.owner = Some(thread::current());
                    drop(state);
                    thread::park_timeout(left);
                }
                (_, why, _) => {
                    let why = why.as_ref().filter(|_| state.heard.elapsed() < self.patience());
                    let why = why.map(|why| format!(": {why}")).unwrap_or_default();
                    drop(state);
                    return Err(address.unanswered(&why));
                }
            }
        }
    }

    /// Sends a value as a frame.
    pub fn say(&self, value: &impl Serialize) {
        self.send(codec::encode(value));
    }

    /// Waits for the next frame, or says why none will come.
    pub fn wait(&self) -> Result<Vec<u8>, String> {
        loop {
            if let Some(frame) = self.take() {
                return Ok(frame);
            }
            self.loss().map_or(Ok(()), Err)?;
            thread::park();
        }
    }

    /// Waits for a node's answer to what it was first asked.
    pub fn answer<T: DeserializeOwned>(&self, address: &Address) -> Result<T, Trouble> {
        let unusable =
            |why| Trouble::new(format_args!("the node at {address} cannot be used: {why}"), "see what it has printed");
        let answer: Result<T, Trouble> = codec::decode(&self.wait().map_err(unusable)?)
            .ok_or_else(|| unusable("its answer cannot be read".into()))?;
        answer.map_err(|it| Trouble::new(format_args!("the node at {address} refuses: {}", it.message), it.help))
    }
}

impl Line for Link {
    fn send(&self, frame: Vec<u8>) {
        let (frame, outlet, mut state) = (Arc::new(frame), lock(&self.end.outlet), self.end.state());
        if frame.len() > FRAME_LIMIT {
            state.lose(|| format!("a frame of {} bytes is over the limit of {} MiB", frame.len(), FRAME_LIMIT >> 20));
        }
        state.ledger.send(frame.clone());
        let header = state.loss.is_none().then(|| self.end.next_header(&mut state));
        drop(state);
        outlet.iter().zip(header).for_each(|(outlet, header)| outlet.put(codec::encode(&header), &frame));
    }

    fn take(&self) -> Option<Vec<u8>> {
        let mut state = self.end.state();
        state.owner = Some(thread::current());
        let (frame, is_worth_telling) = (state.ledger.take(), state.ledger.is_worth_telling());
        drop(state);
        if is_worth_telling {
            self.end.pulse();
        }
        frame
    }

    fn backlog(&self) -> usize {
        self.end.state().ledger.backlog_bytes
    }

    fn silence(&self) -> Duration {
        self.end.state().heard.elapsed()
    }

    fn loss(&self) -> Option<String> {
        let state = self.end.state();
        state.loss.clone().filter(|_| !state.ledger.has_frames())
    }

    fn abandon(self) -> Vec<Vec<u8>> {
        let mut state = self.end.state();
        state.lose(String::new);
        state.ledger.backlog.iter().map(|frame| frame.to_vec()).collect()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.end.state().lose(String::new);
        self.end.keeper.get().inspect(|keeper| keeper.unpark());
        _ = lock(&self.farewell).recv_timeout(FAREWELL);
    }
}

impl State {
    fn lose(&mut self, why: impl FnOnce() -> String) {
        self.loss.get_or_insert_with(why);
        self.owner.iter().for_each(Thread::unpark);
    }

    /// A process that has itself been frozen for too long finds that here, before it heeds what has come since.
    fn is_lost(&mut self, patience: Duration) -> bool {
        let pause = std::mem::replace(&mut self.looked, Instant::now()).elapsed();
        if self.heard.elapsed() > patience {
            self.lose(|| match pause > patience / 2 {
                true => format!("this process was itself held up for {pause:.1?}"),
                false => format!("it has not answered for {patience:?}"),
            });
        }
        self.loss.is_some()
    }
}

impl End {
    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn next_header(&self, state: &mut State) -> Header {
        let (opens, is_closed) = (self.header.opens && !state.has_answered, state.loss.is_some());
        Header { opens: opens && !is_closed, is_closed, counts: state.ledger.counts(), ..self.header }
    }

    fn keep(&self, outlet: Outlet) {
        *lock(&self.outlet) = Some(outlet);
        while !self.state().is_lost(self.header.patience) {
            self.pulse();
            let state = self.state();
            let is_pressing = !state.has_answered || state.ledger.misses();
            drop(state);
            thread::park_timeout(if is_pressing { QUICK_PULSE } else { PULSE });
        }
        self.pulse();
        *lock(&self.outlet) = None;
    }

    fn pulse(&self) {
        let (outlet, mut state) = (lock(&self.outlet), self.state());
        let (again, header) = (state.ledger.resend(), self.next_header(&mut state));
        drop(state);
        if let Some(outlet) = &*outlet {
            for (counts, frame) in again {
                outlet.put(codec::encode(&Header { counts, is_closed: false, ..header }), &frame);
            }
            outlet.put(codec::encode(&header), &[]);
        }
    }

    pub fn hear(&self, header: &[u8], frame: Vec<u8>) {
        let mut state = self.state();
        let header = match (codec::decode::<u32>(header), codec::decode::<Header>(header)) {
            _ if state.is_lost(self.header.patience) => return,
            (Some(theirs), _) if theirs != self.header.protocol => {
                state.has_answered = true;
                return state.lose(|| {
                    format!("it speaks protocol {theirs}, and this program protocol {}", self.header.protocol)
                });
            }
            (_, Some(header)) => header,
            _ => return,
        };
        let (was_full, missed) = (state.ledger.backlog_bytes >= WINDOW, state.ledger.misses());
        let has_news = !frame.is_empty() || was_full || !state.has_answered;
        state.ledger.hear(header.counts, frame);
        (state.has_answered, state.heard) = (true, Instant::now());
        if header.is_closed {
            state.lose(|| "it has closed the link".into());
        }
        let owner = state.owner.clone().filter(|_| has_news);
        let keeper = self.keeper.get().filter(|_| state.ledger.must_resend || (state.ledger.misses() && !missed));
        drop(state);
        owner.iter().chain(keeper).for_each(Thread::unpark);
    }
}

/// A job that panics while it holds one of these leaves nothing half done.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
