//! Errands that any node can do, as often as need be, with the same result.

use std::collections::{HashMap, VecDeque};
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use defeater_capture::codec;
use defeater_runtime::Line;
use serde::{Deserialize, Serialize};

use crate::link::lock;
use crate::{Address, FRAME_LIMIT, Link, REACH, Terms, Trouble};

/// Each core of a node is dealt this many errands, so that it has the next at hand.
const ERRANDS_PER_CORE: usize = 3;
/// The errands of a node that has been silent for this long are dealt to the others as well.
const DOUBT: Duration = Duration::from_millis(500);
const LOOK: Duration = Duration::from_millis(50);

/// A node's answer when it is ready for errands.
#[derive(Serialize, Deserialize)]
pub struct Welcome {
    cores: usize,
}

/// What follows each errand and each result in its frame.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Tag {
    errand: u64,
    state: Progress,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Progress {
    Asked,
    Done,
    Panicked,
    TooLarge,
}

#[derive(Clone)]
struct Errand {
    bytes: Arc<Vec<u8>>,
    results: Sender<(Progress, Vec<u8>)>,
}

/// Some nodes that do errands. One that is lost has its errands done by the others, and one that comes or comes back joins in.
pub struct Crew {
    board: Arc<Mutex<Board>>,
    foremen: Vec<JoinHandle<()>>,
    patience: Duration,
    hands: usize,
}

struct Board {
    waiting: VecDeque<Errand>,
    /// When some node was last known to be ready.
    manned: Instant,
    trouble: Option<Trouble>,
    is_over: bool,
}

impl Crew {
    /// Greets each node with `hello`, to which it answers by [`run_errands`]. Fails if one refuses, or if none is there.
    pub fn new(addresses: &[Address], terms: &Terms, hello: Vec<u8>) -> Result<Self, Trouble> {
        let board = Board { waiting: VecDeque::new(), manned: Instant::now(), trouble: None, is_over: false };
        let (board, (first, answers)) = (Arc::new(Mutex::new(board)), mpsc::channel());
        let foreman = |address: &Address| {
            let (address, terms, hello, board) = (address.clone(), terms.clone(), hello.clone(), board.clone());
            let (foreman, first) = (Foreman { address, terms, hello, board }, first.clone());
            thread::spawn(move || foreman.work(first))
        };
        let foremen = addresses.iter().map(foreman).collect();
        let mut crew = Self { board, foremen, patience: terms.patience, hands: 0 };
        let answers: Vec<Result<usize, Trouble>> = answers.iter().take(addresses.len()).collect();
        crew.check()?;
        let Some(most) = answers.iter().flatten().max() else { return answers[0].clone().map(|_| crew) };
        for absent in answers.iter().filter_map(|answer| answer.as_ref().err()) {
            (terms.notice)(&format!("{}; the others go on, and it may join them", absent.message));
        }
        crew.hands = most * addresses.len();
        Ok(crew)
    }

    /// How many errands it can have under way.
    pub fn hands(&self) -> usize {
        self.hands
    }

    /// Waits for the result of an errand. There is none once it is `unwanted`, or the crew is in [trouble](Self::check).
    ///
    /// # Panics
    /// If the errand does.
    pub fn perform(&self, errand: Vec<u8>, unwanted: impl Fn() -> bool) -> Option<Vec<u8>> {
        let (results, result) = mpsc::channel();
        self.check().ok()?;
        if !fits(&errand) {
            _ = results.send((Progress::TooLarge, Vec::new()));
        } else {
            lock(&self.board).waiting.push_back(Errand { bytes: Arc::new(errand), results });
            self.foremen.iter().for_each(|foreman| foreman.thread().unpark());
        }
        while !unwanted() && self.check().is_ok() {
            let trouble = match result.recv_timeout(LOOK) {
                Ok((Progress::Done, bytes)) => return Some(bytes),
                Ok((Progress::TooLarge, _)) => Trouble::new(
                    format_args!("one batch of runs is over the limit of {} MiB for a frame", FRAME_LIMIT >> 20),
                    "make these runs without --nodes",
                ),
                Ok(_) => resume_unwind(Box::new("a run panicked on its node")),
                Err(RecvTimeoutError::Timeout) if lock(&self.board).manned.elapsed() <= self.patience + DOUBT => {
                    continue;
                }
                Err(_) => Trouble::new("every node has been lost", "start one again, and then this command"),
            };
            lock(&self.board).trouble.get_or_insert(trouble);
        }
        None
    }

    /// Says why it can do no more errands, if that is so.
    pub fn check(&self) -> Result<(), Trouble> {
        lock(&self.board).trouble.clone().map_or(Ok(()), Err)
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        lock(&self.board).is_over = true;
        self.foremen.iter().for_each(|foreman| foreman.thread().unpark());
        // One whose node is not there may wait for it a while yet, but has nothing to close.
        let began = Instant::now();
        while self.foremen.iter().any(|foreman| !foreman.is_finished()) && began.elapsed() < LOOK {
            thread::park_timeout(Duration::from_millis(1));
        }
    }
}

/// Keeps one node at work.
struct Foreman {
    address: Address,
    terms: Terms,
    hello: Vec<u8>,
    board: Arc<Mutex<Board>>,
}

impl Foreman {
    /// `first` is told how many errands the node can take, or that it is not there at first.
    fn work(&self, first: Sender<Result<usize, Trouble>>) {
        let mut first = Some(first);
        while !lock(&self.board).is_over {
            let link = Link::open(&self.address, &self.terms);
            link.send(self.hello.clone());
            let hands = link.reach(&self.address, REACH).and_then(|()| {
                let welcome = link.answer::<Welcome>(&self.address).map(|welcome| welcome.cores * ERRANDS_PER_CORE);
                // One that refuses at the start is a mistake to be put right. One that comes later must not spoil the work.
                welcome.inspect_err(|refusal| match first {
                    _ if link.silence() > self.terms.patience => {}
                    Some(_) => _ = lock(&self.board).trouble.get_or_insert(refusal.clone()),
                    None => (self.terms.notice)(&refusal.message),
                })
            });
            match (first.take(), &hands) {
                (Some(first), _) => _ = first.send(hands.clone()),
                (None, Ok(_)) => (self.terms.notice)(&format!("{} has joined", self.address)),
                (None, Err(_)) => thread::sleep(REACH.saturating_sub(link.silence())),
            }
            if let Some(why) = hands.ok().and_then(|hands| self.deal(&link, hands)) {
                (self.terms.notice)(&format!("{} is lost, and its runs go to the others: {why}", self.address));
            }
        }
    }

    /// Gives why the link was lost, unless the work is over first.
    fn deal(&self, link: &Link, hands: usize) -> Option<String> {
        let (mut dealt, mut count, mut was_doubted) = (HashMap::<u64, Errand>::new(), 0, false);
        loop {
            while let Some((result, tag)) = link.take().and_then(untagged) {
                dealt.remove(&tag.errand).map(|errand| errand.results.send((tag.state, result)));
            }
            let (loss, mut board) = (link.loss(), lock(&self.board));
            let is_doubted = loss.is_some() || link.silence() > DOUBT;
            if !std::mem::replace(&mut was_doubted, is_doubted) && is_doubted {
                dealt.values().for_each(|errand| board.waiting.push_front(errand.clone()));
            }
            if board.is_over || loss.is_some() {
                return loss.filter(|_| !board.is_over);
            }
            board.manned = if is_doubted { board.manned } else { Instant::now() };
            // One at a time, so that the first foreman to wake does not take the few that there are.
            let next = board.waiting.pop_front_if(|_| !is_doubted && dealt.len() < hands);
            drop(board);
            let Some(errand) = next else {
                thread::park_timeout(LOOK);
                continue;
            };
            count += 1;
            link.send(tagged(errand.bytes.to_vec(), Tag { errand: count, state: Progress::Asked }));
            dealt.insert(count, errand);
        }
    }
}

/// A node's side of a [`Crew`]: does each errand that comes, on every core, until the link is closed.
/// `perform` is also given a way to ask whether its result is still wanted.
pub fn run_errands(link: &Link, perform: impl Fn(&[u8], &dyn Fn() -> bool) -> Vec<u8> + Sync) {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    link.say(&Ok::<_, Trouble>(Welcome { cores }));
    let turn = Mutex::new(());
    let next = || {
        let _waiting = lock(&turn);
        link.wait().ok().filter(|_| !link.is_closed()).and_then(untagged)
    };
    let work = || {
        while let Some((errand, tag)) = next() {
            let (state, result) = match catch_unwind(AssertUnwindSafe(|| perform(&errand, &|| link.is_closed()))) {
                Ok(result) if fits(&result) => (Progress::Done, result),
                Ok(_) => (Progress::TooLarge, Vec::new()),
                Err(_) => (Progress::Panicked, Vec::new()),
            };
            link.send(tagged(result, Tag { state, ..tag }));
        }
    };
    thread::scope(|scope| (0..cores).for_each(|_| _ = scope.spawn(work)));
}

const TAG_BYTES: usize = 12;

fn fits(bytes: &[u8]) -> bool {
    bytes.len() + TAG_BYTES <= FRAME_LIMIT
}

fn tagged(mut bytes: Vec<u8>, tag: Tag) -> Vec<u8> {
    bytes.extend(codec::encode(&tag));
    bytes
}

fn untagged(mut frame: Vec<u8>) -> Option<(Vec<u8>, Tag)> {
    let tag = codec::decode(&frame.split_off(frame.len().checked_sub(TAG_BYTES)?))?;
    Some((frame, tag))
}
