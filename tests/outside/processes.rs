//! Nodes and coordinators as processes on loopback, and a proxy to break the links between them.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::support::{Ran, Scratch};

/// A command that goes on in the background. Dropping it kills it.
pub struct Process {
    child: Child,
    notes: Lines<BufReader<ChildStderr>>,
}

impl Process {
    pub fn start(scratch: &Scratch, arguments: &str) -> Self {
        let mut child = scratch.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { notes: BufReader::new(child.stderr.take().unwrap()).lines(), child }
    }

    /// Waits for a line of standard error with this in it.
    pub fn says(&mut self, part: &str) -> String {
        let mut said = Vec::new();
        let line =
            self.notes.by_ref().map(Result::unwrap).inspect(|it| said.push(it.clone())).find(|it| it.contains(part));
        line.unwrap_or_else(|| panic!("it ended without saying `{part}`: {said:?}"))
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]).status().unwrap().success()
        );
    }

    #[cfg(target_os = "linux")]
    pub fn peak_megabytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
        peak.trim().parse::<u64>().unwrap() / 1000
    }

    pub fn finish(mut self) -> Ran {
        let (mut out, mut stdout) = (self.child.stdout.take().unwrap(), String::new());
        let stderr = thread::scope(|scope| {
            scope.spawn(|| out.read_to_string(&mut stdout).unwrap());
            self.notes.by_ref().map(|line| line.unwrap() + "\n").collect()
        });
        Ran { status: self.child.wait().unwrap().code().unwrap(), stdout, stderr }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub struct Node {
    pub process: Process,
    pub address: String,
}

impl Node {
    pub fn start(scratch: &Scratch, arguments: &str) -> Self {
        let (mut process, mut line) = (Process::start(scratch, arguments), String::new());
        BufReader::new(process.child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let Some(address) = line.trim().strip_prefix("listening on ") else { panic!("{}", process.finish().stderr) };
        Self { process, address: address.into() }
    }

    pub fn at(scratch: &Scratch, address: &str) -> Self {
        Self::start(scratch, &format!("node --listen {address}"))
    }

    /// So many, on ports that are free.
    pub fn several<const N: usize>(scratch: &Scratch) -> [Self; N] {
        [(); N].map(|()| Self::at(scratch, "127.0.0.1:0"))
    }
}

/// The option that names these nodes.
pub fn on(nodes: &[Node]) -> String {
    format!("--nodes {}", Vec::from_iter(nodes.iter().map(|node| &node.address[..])).join(","))
}

/// Passes connections on to a node, and cuts each once it has carried so many bytes one way. The last of them are lost.
pub struct Proxy {
    pub address: String,
    cuts: Arc<AtomicUsize>,
}

impl Proxy {
    pub fn new(node: &Node, bytes: usize) -> Self {
        let (listener, node) = (TcpListener::bind("127.0.0.1:0").unwrap(), node.address.clone());
        let proxy = Self { address: listener.local_addr().unwrap().to_string(), cuts: Arc::default() };
        let cuts = proxy.cuts.clone();
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(&node) else { continue };
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (from, to, cuts) = (from.try_clone().unwrap(), to.try_clone().unwrap(), cuts.clone());
                    thread::spawn(move || cuts.fetch_add(carry(from, to, bytes).into(), Ordering::Relaxed));
                }
            }
        });
        proxy
    }

    pub fn cuts(&self) -> usize {
        self.cuts.load(Ordering::Relaxed)
    }
}

/// Says whether it cut the connection itself.
fn carry(mut from: TcpStream, mut to: TcpStream, most: usize) -> bool {
    let (mut carried, mut buffer) = (0, [0; 1 << 16]);
    _ = to.set_nodelay(true);
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        carried += length;
        if carried > most || to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    [from, to].iter().for_each(|stream| _ = stream.shutdown(Shutdown::Both));
    carried > most
}
