//! Tests a scenario from Rust.

use std::fmt;
use std::sync::Arc;

use defeater_behaviours::{Program, Scenario, did_you_mean};
use defeater_capture::{Cause, Verdict};
use defeater_cluster::Crew;
use defeater_tester::{Campaign, DisruptionKind, Helpers, Limits, Plan};

use crate::accepted::{Accepted, KnownFinding};
use crate::report::{self, Page};
use crate::{Error, Nodes};

/// Names the run that [`TestReport::assert_passes`] prints step by step.
const REPLAY_VARIABLE: &str = "DEFEATER_REPLAY";

/// Plans, runs and labels a whole campaign, as the `test` verb does.
///
/// ```
/// defeater::test(defeater::Scenario::load("scenarios/hot-room-repaired.toml")).assert_passes();
/// ```
///
/// # Panics
/// With the mistakes, if the scenario has any. [`TestReport::new`] returns them instead.
#[track_caller]
pub fn test(scenario: Scenario) -> TestReport {
    Error::or_panic(
        scenario.build().map_err(Error::from).and_then(|program| TestReport::new(program, Limits::default())),
    )
}

/// What a campaign found. It prints as the `test` verb does.
#[must_use = "call `assert_passes`, or look at its findings"]
pub struct TestReport {
    pub(crate) program: Program,
    pub(crate) campaign: Campaign,
    pub(crate) accepted: Accepted,
    accepted_ids: Vec<String>,
}

/// Runs that were not stable for one reason.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// `agent/state/cause/disruption`, or `property/violated/disruption`, for [`TestReport::accept`].
    pub id: String,
    /// The agent, or its family.
    pub agent: String,
    /// Where the cause arose.
    pub state: String,
    /// What went wrong.
    pub cause: Cause,
    /// The property, if one was violated.
    pub property: Option<String>,
    /// The kind of disruption behind it; none if truthful information is enough.
    pub disruption: Option<DisruptionKind>,
    /// The id of its shortest run, for [`TestReport::replay`].
    pub run: usize,
    /// Whether that run has the agents together, rather than one alone.
    pub together: bool,
    /// How many runs show it.
    pub runs: usize,
    /// Whether it is known and lived with.
    pub accepted: bool,
    /// For each other transition that fails in the same state, the id of a run.
    pub other_failures: Vec<usize>,
    pub(crate) sufferer: defeater_capture::AgentId,
}

impl Finding {
    pub(crate) fn known(&self) -> KnownFinding {
        let disruption = self.disruption.map_or("none".into(), |kind| kind.to_string());
        let [agent, state] = [&self.agent, &self.state].map(|name| self.property.is_none().then(|| name.clone()));
        KnownFinding { agent, state, property: self.property.clone(), cause: self.cause, disruption }
    }
}

struct OnNodes(Crew);

impl Helpers for OnNodes {
    fn hands(&self) -> usize {
        self.0.hands()
    }

    fn perform(&self, errand: Vec<u8>) -> Option<Vec<u8>> {
        self.0.perform(errand, || false)
    }
}

impl TestReport {
    /// Tests a program within `limits`, and reads its accepted findings.
    pub fn new(program: Program, limits: Limits) -> Result<Self, Error> {
        Self::watched(program, limits, None, |_, _| ())
    }

    /// The same, with the runs made on nodes. The result is the same, run for run.
    pub fn on_nodes(program: Program, limits: Limits, nodes: &Nodes) -> Result<Self, Error> {
        Self::watched(program, limits, Some(nodes), |_, _| ())
    }

    /// Tells `progress` how many runs are done, and out of how many.
    pub(crate) fn watched(
        program: Program,
        limits: Limits,
        nodes: Option<&Nodes>,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Self, Error> {
        let accepted = Accepted::of(&program)?;
        let crew = nodes.map(|nodes| nodes.for_test(&program)).transpose()?.map(|crew| Arc::new(OnNodes(crew)));
        let plan = Plan::with_runs(&program.system, limits)?;
        let runs = plan.runs() + limits.runs;
        let campaign = Campaign::run(&program, plan, crew.clone().map(|crew| crew as _), |done| progress(done, runs))?;
        crew.iter().try_for_each(|crew| crew.0.check())?;
        Ok(Self { program, campaign, accepted, accepted_ids: Vec::new() })
    }

    /// Lives with the finding of this [`Finding::id`], such as `"walker/on_trial/defeated/none"`.
    ///
    /// An id that no finding has fails nothing, but the report and [`assert_passes`](Self::assert_passes) warn of it.
    pub fn accept(mut self, id: &str) -> Self {
        self.accepted_ids.push(id.into());
        self
    }

    /// A sentence for each id that was given to [`Self::accept`] in vain.
    pub(crate) fn unknown_ids(&self) -> impl Iterator<Item = String> {
        let unknown = self.accepted_ids.iter().filter(|id| self.findings().all(|finding| finding.id != **id));
        unknown.map(|id| format!("`{id}` is accepted, but there is no such finding; {}", self.help_for_id(id)))
    }

    /// What to say to someone who names a finding that there is not.
    pub(crate) fn help_for_id(&self, id: &str) -> String {
        match &Vec::from_iter(self.findings().map(|finding| finding.id))[..] {
            [] => "this scenario has no findings now".into(),
            ids => did_you_mean(id, ids.iter().map(String::as_str)),
        }
    }

    /// Every finding, worst first.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        let schema = self.program.schema();
        self.campaign.findings.iter().map(move |found| {
            let outline = &schema.outlines[found.outline];
            let (agent, state) = (outline.name.to_string(), outline[found.state].name.to_string());
            let (cause, disruption, run, runs) = (found.cause, found.behind, found.run, found.runs);
            let finding = Finding {
                id: String::new(),
                agent,
                state,
                cause,
                property: found.property.as_ref().map(ToString::to_string),
                disruption,
                run,
                runs,
                accepted: false,
                together: self.campaign.find(run).is_none(),
                sufferer: found.agent,
                other_failures: found.other_failures.clone(),
            };
            let known = finding.known();
            let subject = finding.property.clone().unwrap_or_else(|| format!("{}/{}", finding.agent, finding.state));
            let id = format!("{subject}/{cause}/{}", known.disruption);
            Finding {
                accepted: self.accepted_ids.contains(&id)
                    || self.accepted.findings.contains(&known)
                    || finding.property.as_ref().is_some_and(|name| self.accepted.expected.contains(name)),
                id,
                ..finding
            }
        })
    }

    /// How many runs had this verdict.
    pub fn runs(&self, verdict: Verdict) -> usize {
        let causes =
            self.campaign.runs().map(|run| run.label.cause).chain(self.campaign.joint_runs().map(|(_, run)| run.cause));
        causes.filter(|&cause| Verdict::of(cause) == verdict).count()
    }

    /// How many transitions fired in some run, and how many there are. Starts are not counted, nor
    /// are the transitions of protocols and tasks for cases that cannot arise here.
    pub fn coverage(&self) -> (usize, usize) {
        self.share_of(&self.campaign.covered)
    }

    pub(crate) fn share_of(&self, covered: &[impl std::ops::Index<usize, Output = bool>]) -> (usize, usize) {
        let agents = covered.iter().zip(&self.program.system.behaviours);
        let defaults = agents.flat_map(|(covered, machine)| {
            machine.default_ids().skip(1).map(|id| (covered[id.index()], machine[id].is_plumbing))
        });
        defaults.fold((0, 0), |(fired, all), (has_fired, is_plumbing)| {
            (fired + usize::from(has_fired), all + usize::from(has_fired || !is_plumbing))
        })
    }

    /// Whether a limit left some question open.
    pub fn stopped_at_a_limit(&self) -> bool {
        self.campaign.plan.stopped_at_a_limit()
    }

    /// Whether every finding is accepted and no limit was reached.
    pub fn passes(&self) -> bool {
        self.findings().all(|finding| finding.accepted) && !self.stopped_at_a_limit()
    }

    /// The run of this id, step by step, as the `replay` verb prints it.
    pub fn replay(&self, run: usize) -> String {
        match self.campaign.replay(run) {
            Some(events) => {
                Page::plain(|page| report::replay::Replay::of_test(self, run).text(page, events.into_iter().map(Ok)))
            }
            None => format!("there is no run {run}; this campaign has {}\n", self.campaign.total()),
        }
    }

    /// Saves the run of this id as a trace, for [`Runner::replay`](crate::Runner::replay).
    pub fn save(&self, run: usize, path: impl AsRef<std::path::Path>) -> Result<(), Error> {
        crate::files::save_run(path.as_ref(), &self.program, &self.events(run)?)
    }

    pub(crate) fn events(&self, run: usize) -> Result<Vec<defeater_capture::Event>, Error> {
        let missing = || {
            Error::usage(
                format_args!("there is no run {run}"),
                format_args!("the runs are 1 to {}", self.campaign.total()),
            )
        };
        self.campaign.replay(run).ok_or_else(missing)
    }

    /// Fails the calling test with the report, unless it [`passes`](Self::passes).
    ///
    /// With `DEFEATER_REPLAY=N` in the environment, it first prints run N step by step.
    #[track_caller]
    pub fn assert_passes(&self) {
        if let Some(run) = std::env::var(REPLAY_VARIABLE).ok().and_then(|run| run.parse().ok()) {
            println!("{}", self.replay(run));
        }
        assert!(self.passes(), "\n{self}");
        self.unknown_ids().for_each(|warning| eprintln!("warning: {warning}"));
    }
}

impl fmt::Display for TestReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The test harness names each test's thread after it.
        let thread = std::thread::current();
        let test = thread.name().filter(|name| *name != "main").unwrap_or_default();
        // Another profile would build clingo all over again.
        let profile = if cfg!(debug_assertions) { "" } else { "--release " };
        let advice = report::test::Advice {
            replay: &|finding| format!("{REPLAY_VARIABLE}={} cargo test {profile}{test}", finding.run),
            accept: &|new| {
                let calls: String = new.iter().map(|finding| format!(".accept({:?})", finding.id)).collect();
                format!("To live with a finding, name it: {calls}")
            },
            all: true,
        };
        out.write_str(&Page::plain(|page| report::test::text(page, self, &advice)))
    }
}
