//! Runs and campaigns on other processes: the nodes that a coordinator uses, and what it tells them.

mod cargo;
mod node;
mod spread;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use defeater_behaviours::Program;
use defeater_capture::codec;
use defeater_cluster::{Address, Crew, Terms, Tls, Trouble};
use defeater_runtime::{Charter, RunOptions};
use serde::{Deserialize, Serialize};

pub use node::{Listening, Node};

use crate::Error;
use cargo::Cargo;
use spread::SpreadRun;

const PATIENCE: Duration = Duration::from_secs(10);
/// With less, the pulses of a link could not keep it.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
const MOST_PATIENCE: Duration = Duration::from_secs(3600);
const MOST_NODES: usize = 256;
/// Only processes of one release are sure to make the same runs.
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// The nodes on which to run, sweep or test.
///
/// ```
/// # #[cfg(feature = "cluster")] {
/// use defeater::{Node, Nodes, Runner, Scenario, Verdict};
///
/// let node = Node::new().listen("127.0.0.1:0")?;
/// let program = Scenario::load("scenarios/contract-net.toml").build()?;
/// let sweep = Runner::new(&program).nodes(Nodes::new([node.address()])).sweep(100)?;
/// assert_eq!(sweep.runs(Verdict::Stable), 100);
/// # }
/// # Ok::<(), defeater::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Nodes {
    addresses: Vec<String>,
    certificates: Option<PathBuf>,
    patience: Duration,
    notice: Arc<dyn Fn(&str) + Send + Sync>,
}

/// The first frame that a node gets on a new link. Its first field is the same in every release.
#[derive(Serialize, Deserialize)]
struct Hello {
    release: String,
    cargo: Cargo,
    job: Job,
}

#[derive(Serialize, Deserialize)]
enum Job {
    /// The node of this number in a live run. The ids of the links between its nodes are made from `run`.
    Run { run: u64, number: usize, addresses: Vec<String>, charter: Charter },
    /// Each errand is a range of seeds to simulate, counted from that of the options.
    Sweep { options: RunOptions, has_network: bool },
    /// Each errand is the test agent's.
    Test,
}

/// Makes the certificates of a new cluster in a folder, as the `certs` verb does. Its nodes may be on these hosts, or on loopback.
pub fn create_certificates(
    folder: impl AsRef<Path>,
    hosts: impl IntoIterator<Item = impl ToString>,
) -> Result<(), Error> {
    Ok(Tls::create(folder.as_ref(), &Vec::from_iter(hosts.into_iter().map(|host| host.to_string()))).map(drop)?)
}

impl Nodes {
    /// The nodes at these addresses, each written `HOST:PORT`.
    pub fn new(addresses: impl IntoIterator<Item = impl ToString>) -> Self {
        let addresses = addresses.into_iter().map(|address| address.to_string()).collect();
        Self { addresses, certificates: None, patience: PATIENCE, notice: Arc::new(|_| ()) }
    }

    /// Uses mutual TLS, with the certificates in this folder. Any address but loopback needs it.
    pub fn tls(self, folder: impl Into<PathBuf>) -> Self {
        Self { certificates: Some(folder.into()), ..self }
    }

    /// How long a node may be silent before it is given up. The default is ten seconds.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Tells `notice` in a line when a node is lost, is absent or joins.
    pub fn on_notice(self, notice: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { notice: Arc::new(notice), ..self }
    }

    pub(crate) fn count(&self) -> usize {
        self.addresses.len()
    }

    fn checked(&self) -> Result<(Vec<Address>, Terms), Error> {
        if !(1..=MOST_NODES).contains(&self.addresses.len()) {
            return Err(Error::usage(
                format_args!("{} nodes are named", self.addresses.len()),
                format_args!("name from 1 to {MOST_NODES}"),
            ));
        }
        if !(LEAST_PATIENCE..=MOST_PATIENCE).contains(&self.patience) {
            return Err(Error::usage(format_args!("the patience is {:?}", self.patience), "give from 1s to 1h"));
        }
        let tls = self.certificates.as_deref().map(Tls::open).transpose()?;
        let addresses = self.addresses.iter().map(|text| Address::new(text, tls.as_ref())).collect::<Result<_, _>>()?;
        Ok((addresses, Terms { tls, patience: self.patience, notice: self.notice.clone() }))
    }

    fn crew(&self, program: &Program, job: Job) -> Result<Crew, Error> {
        let (addresses, terms) = self.checked()?;
        Ok(Crew::new(&addresses, &terms, hello(Cargo::of(program), job))?)
    }

    pub(crate) fn for_sweep(&self, program: &Program, options: RunOptions, has_network: bool) -> Result<Crew, Error> {
        self.crew(program, Job::Sweep { options, has_network })
    }

    #[cfg(feature = "tester")]
    pub(crate) fn for_test(&self, program: &Program) -> Result<Crew, Error> {
        self.crew(program, Job::Test)
    }

    /// Checks all that can be before any node is asked.
    pub(crate) fn for_run(&self, program: &Program, options: RunOptions) -> Result<SpreadRun, Error> {
        let (addresses, terms) = self.checked()?;
        if program.placement.len() > addresses.len() {
            let (wished, given) = (program.placement.len(), addresses.len());
            return Err(Error::in_scenario(
                program,
                format_args!("`placement` is for {wished} nodes, and --nodes names {given}"),
                "name more nodes, or the same one twice",
            ));
        }
        let (system, wished, cargo) = (program.system.clone(), program.placement.clone(), Cargo::of(program));
        Ok(SpreadRun { addresses, terms, system, wished, cargo, options })
    }
}

fn hello(cargo: Cargo, job: Job) -> Vec<u8> {
    codec::encode(&Hello { release: RELEASE.into(), cargo, job })
}

impl From<Trouble> for Error {
    fn from(Trouble { message, help }: Trouble) -> Self {
        Self::usage(message, help)
    }
}
