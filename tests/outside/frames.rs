//! Whatever a peer sends, a node or a coordinator goes on or gives that peer up, and never panics.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::Duration;

use defeater::{Program, Scenario};
use defeater_capture::MemorySink;
use defeater_runtime::{Charter, Coordination, Dice, Harness, Line, RunOptions, coordinate, host_agents};

use crate::mangling::{mangled, manglings};
use crate::support::shipped;

const NODES: usize = 2;

/// The frames that go one way between two parties.
#[derive(Default)]
struct Pipe {
    waiting: VecDeque<Vec<u8>>,
    sent: Vec<Vec<u8>>,
    is_closed: bool,
    reader: Option<Thread>,
}

struct MemoryLine {
    outgoing: Arc<Mutex<Pipe>>,
    incoming: Arc<Mutex<Pipe>>,
}

impl Line for MemoryLine {
    fn send(&self, frame: Vec<u8>) {
        let mut pipe = self.outgoing.lock().unwrap();
        pipe.sent.push(frame.clone());
        pipe.waiting.push_back(frame);
        pipe.reader.iter().for_each(Thread::unpark);
    }

    fn take(&self) -> Option<Vec<u8>> {
        let mut pipe = self.incoming.lock().unwrap();
        pipe.reader = Some(thread::current());
        pipe.waiting.pop_front()
    }

    fn backlog(&self) -> usize {
        0
    }

    fn silence(&self) -> Duration {
        Duration::ZERO
    }

    fn loss(&self) -> Option<String> {
        let pipe = self.incoming.lock().unwrap();
        (pipe.is_closed && pipe.waiting.is_empty()).then(|| "it has closed".into())
    }

    fn abandon(self) -> Vec<Vec<u8>> {
        Vec::new()
    }
}

impl Drop for MemoryLine {
    fn drop(&mut self) {
        let mut pipe = self.outgoing.lock().unwrap();
        pipe.is_closed = true;
        pipe.reader.iter().for_each(Thread::unpark);
    }
}

/// Plays a node's part or, after the nodes, the coordinator's. Says whether it found a frame that it could not read.
fn play(program: &Program, has_latency: bool, party: usize, lines: Vec<MemoryLine>) -> bool {
    let (system, harness) = (&program.system, Harness { has_latency, ..Harness::default() });
    let charter = &Charter::new(system, (NODES, &[]), RunOptions::default(), &harness, true);
    let said = Mutex::new(String::new());
    let notice = &|line: &str| said.lock().unwrap().push_str(line);
    if party < NODES {
        let tasks = tokio::runtime::Builder::new_current_thread().build().unwrap();
        _ = host_agents(system, charter, party, lines, tasks.handle(), || ()).map_err(|why| notice(&why));
    } else {
        let (names, sink) = (vec![String::new(); NODES], Some(Arc::new(MemorySink::default()) as _));
        let interrupted = &|| false;
        coordinate(system, Coordination { charter, nodes: (&names, lines), harness, sink, interrupted, notice });
    }
    said.into_inner().unwrap().contains("could not be read")
}

fn others(party: usize) -> impl Iterator<Item = usize> {
    (0..=NODES).filter(move |&other| other != party)
}

fn contract_net() -> Program {
    Scenario::parse("s.toml", &shipped("contract-net")).set("N", "3").set("LOADS", "1").build().unwrap()
}

/// For each party to a sound run, the frames that it heard from each of the others.
fn record(program: &Program, has_latency: bool) -> [Vec<Vec<Vec<u8>>>; NODES + 1] {
    let pipes: [[Arc<Mutex<Pipe>>; NODES + 1]; NODES + 1] = Default::default();
    thread::scope(|scope| {
        for (me, mine) in pipes.iter().enumerate() {
            let line = |to: usize| MemoryLine { outgoing: mine[to].clone(), incoming: pipes[to][me].clone() };
            let lines = others(me).map(line).collect();
            scope.spawn(move || assert!(!play(program, has_latency, me, lines)));
        }
    });
    std::array::from_fn(|me| others(me).map(|from| pipes[from][me].lock().unwrap().sent.clone()).collect())
}

fn refuses(program: &Program, party: usize, heard: Vec<Vec<Vec<u8>>>) -> bool {
    let line = |frames: Vec<_>| MemoryLine {
        outgoing: Arc::default(),
        incoming: Arc::new(Mutex::new(Pipe { waiting: frames.into(), is_closed: true, ..Pipe::default() })),
    };
    play(program, false, party, heard.into_iter().map(line).collect())
}

#[test]
fn a_mangled_frame_is_refused_or_taken() {
    let program = &contract_net();
    let (sound, mut dice, mut refused) = (record(program, false), Dice::new(manglings()), 0);
    for _ in 0..manglings() {
        let me = dice.up_to(NODES as u64) as usize;
        let mut heard = sound[me].clone();
        let mut frames = Vec::from_iter(heard.iter_mut().flatten());
        let victim = frames.swap_remove(dice.up_to(frames.len() as u64 - 1) as usize);
        *victim = mangled(&mut dice, victim);
        refused += u64::from(refuses(program, me, heard));
    }
    assert!(refused > manglings() / 50 && refused < manglings(), "{refused}");
}

#[test]
fn a_message_to_meddle_with_is_refused_where_nothing_meddles() {
    let program = &contract_net();
    let [.., at_the_hub] = record(program, true);
    assert!(refuses(program, NODES, at_the_hub));
}
