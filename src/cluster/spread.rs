//! One live run, whose agents are spread over some nodes.

use std::sync::Arc;

use defeater_behaviours::Machine;
use defeater_capture::{Members, Sink};
use defeater_cluster::{Address, Link, REACH, Terms, Trouble, random_id};
use defeater_runtime::{Charter, Coordination, Harness, Line, Outcome, RunOptions, System, coordinate};

use super::{Cargo, Job, hello};

pub struct SpreadRun {
    pub(super) addresses: Vec<Address>,
    pub(super) terms: Terms,
    pub(super) system: Arc<System<Machine>>,
    /// The agents that the scenario places on each of the first few nodes.
    pub(super) wished: Vec<Vec<Members>>,
    pub(super) cargo: Cargo,
    pub(super) options: RunOptions,
}

impl SpreadRun {
    /// Makes the run, with this thread as its coordinator.
    pub fn run(
        self,
        harness: Harness<Machine>,
        sink: Option<Arc<dyn Sink>>,
        interrupted: &dyn Fn() -> bool,
    ) -> Result<Outcome, Trouble> {
        let names = Vec::from_iter(self.addresses.iter().map(Address::to_string));
        let charter = &Charter::new(&self.system, (names.len(), &self.wished), self.options, &harness, sink.is_some());
        let nodes = (&names[..], self.enlist(&names, charter)?);
        let notice = &*self.terms.notice;
        Ok(coordinate(&self.system, Coordination { charter, nodes, harness, sink, interrupted, notice }))
    }

    /// A link to each node, once all have the scenario and their links to each other.
    fn enlist(&self, names: &[String], charter: &Charter) -> Result<Vec<Link>, Trouble> {
        let (run, links) = (random_id(), Vec::from_iter(self.addresses.iter().map(|it| Link::open(it, &self.terms))));
        let nodes = || links.iter().zip(&self.addresses);
        nodes().try_for_each(|(link, address)| link.reach(address, REACH))?;
        for (number, link) in links.iter().enumerate() {
            let job = Job::Run { run, number, addresses: names.to_vec(), charter: charter.clone() };
            link.send(hello(self.cargo.clone(), job));
        }
        // A node that refuses the scenario would leave the others waiting for their links, so that is asked first.
        for _answer in ["it has the scenario", "it has its links"] {
            nodes().try_for_each(|(link, address)| link.answer::<()>(address))?;
        }
        Ok(links)
    }
}
