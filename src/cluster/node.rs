//! A node: it accepts links, and does on a thread of its own the job that each asks for.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use defeater_behaviours::{Program, Scenario};
use defeater_capture::codec;
use defeater_cluster::{Address, Link, Listener, Terms, Tls, Trouble, run_errands};
use defeater_runtime::host_agents;
use tokio::runtime::Runtime;

use super::{Hello, Job, PATIENCE, RELEASE};
use crate::Error;
use crate::runner::Seeds;

/// How many runs and campaigns one node takes part in at once.
const MOST_JOBS: usize = 256;

/// A node that has yet to listen. It serves any scenario file that it is sent, and the scenarios compiled into it.
#[must_use]
pub struct Node {
    compiled: Vec<Scenario>,
    certificates: Option<PathBuf>,
    notice: Arc<dyn Fn(&str) + Send + Sync>,
}

/// A node that serves, on threads of its own. Once it is dropped it takes no more work.
#[must_use = "dropping it stops the node"]
pub struct Listening {
    service: Arc<Service>,
    doorman: Option<JoinHandle<()>>,
}

struct Service {
    listener: Listener,
    terms: Terms,
    compiled: Vec<Scenario>,
}

impl Default for Node {
    fn default() -> Self {
        Self { compiled: Vec::new(), certificates: None, notice: Arc::new(|_| ()) }
    }
}

impl Node {
    /// A node for scenario files.
    pub fn new() -> Self {
        Self::default()
    }

    /// It also serves this scenario, which may have closures and tasks. The coordinator must be given the same one.
    pub fn scenario(mut self, scenario: Scenario) -> Self {
        self.compiled.push(scenario);
        self
    }

    /// Uses mutual TLS, with the certificates in this folder. Any address but loopback needs it.
    pub fn tls(self, folder: impl Into<PathBuf>) -> Self {
        Self { certificates: Some(folder.into()), ..self }
    }

    /// Tells `notice` in a line when a job begins, ends or is refused.
    pub fn on_notice(self, notice: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { notice: Arc::new(notice), ..self }
    }

    /// Begins to serve at `HOST:PORT`. With port 0, it picks one that is free.
    pub fn listen(self, address: &str) -> Result<Listening, Error> {
        let tls = self.certificates.as_deref().map(Tls::open).transpose()?;
        let (address, terms) =
            (Address::new(address, tls.as_ref())?, Terms { tls, patience: PATIENCE, notice: self.notice });
        let listener = Listener::new(address, terms.clone())?;
        let service = Arc::new(Service { listener, terms, compiled: self.compiled });
        let shared = service.clone();
        Ok(Listening { service, doorman: Some(thread::spawn(move || shared.admit())) })
    }
}

impl Listening {
    /// Where it listens, as `HOST:PORT`.
    pub fn address(&self) -> String {
        self.service.listener.address().to_string()
    }

    /// Serves for as long as the process lasts.
    pub fn serve_for_ever(mut self) {
        self.doorman.take().map(JoinHandle::join);
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.service.listener.stop();
    }
}

impl Service {
    fn admit(self: Arc<Self>) {
        let [mut jobs, mut refusals]: [Vec<JoinHandle<()>>; 2] = Default::default();
        while let Some(link) = self.listener.accept() {
            [&mut jobs, &mut refusals].into_iter().for_each(|threads| threads.retain(|it| !it.is_finished()));
            let service = self.clone();
            if jobs.len() < MOST_JOBS {
                jobs.push(thread::spawn(move || service.serve(link)));
            } else if refusals.len() < MOST_JOBS {
                let trouble = Trouble::new(format_args!("it has {MOST_JOBS} jobs already"), "wait for one to end");
                refusals.push(thread::spawn(move || service.refuse(&link, trouble)));
            }
        }
    }

    fn serve(&self, link: Link) {
        let Ok(hello) = link.wait() else { return };
        let (program, job) = match self.read(&hello) {
            Ok(both) => both,
            Err(trouble) => return self.refuse(&link, trouble),
        };
        let work = match job {
            Job::Run { .. } => "a run",
            Job::Sweep { .. } => "a sweep",
            Job::Test => "a test",
        };
        let say = |what: &str| (self.terms.notice)(&format!("{work} of `{}` {what}", program.schema().name));
        let result = match job {
            Job::Run { run, number, addresses, charter } => {
                link.say(&Ok::<_, Trouble>(()));
                let mut links = match self.links(run, number, &addresses, link.patience()) {
                    Ok(links) => links,
                    Err(trouble) => return self.refuse(&link, trouble),
                };
                link.say(&Ok::<_, Trouble>(()));
                links.push(link);
                let tasks = Runtime::new().expect("the system can start threads");
                let result = host_agents(&program.system, &charter, number, links, tasks.handle(), || say("begins"));
                tasks.shutdown_background();
                result
            }
            Job::Sweep { options, has_network } => {
                say("begins");
                let seeds = Seeds::new(&program, options, has_network);
                let simulate = |runs: Range<u64>, unwanted: &dyn Fn() -> bool| seeds.simulate(runs, unwanted);
                run_errands(&link, |errand, unwanted| {
                    codec::encode(&codec::decode(errand).map(|runs| simulate(runs, unwanted)))
                });
                Ok(())
            }
            #[cfg(feature = "tester")]
            Job::Test => {
                say("begins");
                let hand = defeater_tester::Hand::new(&program);
                run_errands(&link, |errand, _| hand.perform(errand));
                Ok(())
            }
            #[cfg(not(feature = "tester"))]
            Job::Test => {
                return self.refuse(
                    &link,
                    Trouble::new("it was built without the test agent", "turn on the feature `tester` there"),
                );
            }
        };
        say(&result
            .map_or_else(|why| format!("is dropped, since its coordinator is lost: {why}"), |()| "is over".into()));
    }

    fn read(&self, hello: &[u8]) -> Result<(Program, Job), Trouble> {
        let help = "install the same release everywhere";
        match (codec::decode::<String>(hello), codec::decode::<Hello>(hello)) {
            (Some(theirs), _) if theirs != RELEASE => {
                Err(Trouble::new(format_args!("it is Defeater {RELEASE}, and was asked by {theirs}"), help))
            }
            (_, Some(Hello { cargo, job, .. })) => Ok((cargo.unload(&self.compiled)?, job)),
            _ => Err(Trouble::new("it cannot read what it was asked", help)),
        }
    }

    fn refuse(&self, link: &Link, trouble: Trouble) {
        (self.terms.notice)(&format!("refused a job: {}", trouble.message));
        link.say(&Err::<(), _>(trouble));
        // The answer may yet have to be sent again.
        while link.wait().is_ok() {}
    }

    /// Its links to the other nodes of a run, in order. Each node connects to those before it.
    fn links(
        &self,
        run: u64,
        number: usize,
        addresses: &[String],
        patience: std::time::Duration,
    ) -> Result<Vec<Link>, Trouble> {
        let terms = Terms { patience, ..self.terms.clone() };
        let others = addresses.iter().enumerate().filter(|&(other, _)| other != number);
        let make = |(other, address): (usize, &String)| {
            let address = Address::new(address, terms.tls.as_ref())?;
            let id = run ^ ((number.max(other) as u64) << 32 | number.min(other) as u64);
            Ok((
                if other < number { Link::join(id, &address, &terms) } else { self.listener.expect(id, patience) },
                address,
            ))
        };
        let links = others.map(make).collect::<Result<Vec<_>, Trouble>>()?;
        for (link, address) in &links {
            link.reach(address, patience).map_err(|_| {
                Trouble::new(
                    format_args!("it cannot reach {address}"),
                    "name each node by an address that all the others can use",
                )
            })?;
        }
        Ok(links.into_iter().map(|(link, _)| link).collect())
    }
}
