//! The side of a protocol that answers.

use defeater_capture::{BeliefKind, Type};

use super::{Interaction, Protocol, WITH_RESULT};
use crate::declare::{Behaviour, Belief, Body, Deed, Formula, Fsm, Payload, Transition};
use crate::diagnostic::{Mistakes, Site, Word};
use crate::expr::statement::Contents;

/// The side of a [`Protocol`] that answers. It is one of an agent's own behaviours, never ends, and
/// serves many conversations at once. Throughout each, `msg` and `sender` are those that opened it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Responder {
    pub(crate) site: Site,
    pub(crate) protocol: Word,
    pub(crate) when: Option<Formula>,
    pub(crate) bid: Payload,
    pub(crate) work: Option<Behaviour>,
    pub(crate) deeds: Vec<Deed>,
    pub(crate) result: Payload,
    pub(crate) vars: Vec<Belief>,
    pub(crate) serves: Formula,
}

impl Responder {
    /// Answers the named protocol, in up to 1,024 conversations at once.
    #[track_caller]
    pub fn new(protocol: &str) -> Self {
        Self::at(Site::caller(), Word::here(protocol))
    }

    pub(crate) fn at(site: Site, protocol: Word) -> Self {
        let (when, bid, work, deeds, result, vars) = Default::default();
        Self { site, protocol, when, bid, work, deeds, result, vars, serves: 1024.into() }
    }

    /// It takes part only if this is known to be true, and otherwise refuses or rejects.
    #[track_caller]
    pub fn when(self, willing: impl Into<Formula>) -> Self {
        Self { when: Some(willing.into()), ..self }
    }

    /// What fills its bid in a contract net.
    #[track_caller]
    pub fn bid(self, payload: impl Into<Payload>) -> Self {
        Self { bid: payload.into(), ..self }
    }

    /// What it does between taking a job and giving the result. If that fails, it answers `failure`.
    pub fn work(self, work: impl Into<Behaviour>) -> Self {
        Self { work: Some(work.into()), ..self }
    }

    /// An action just before it gives the result, accepts a proposal, or agrees to a subscription.
    #[track_caller]
    pub fn act(mut self, action: &str) -> Self {
        self.deeds.push(Deed::Written(Word::here(action)));
        self
    }

    /// The same, for an action that sets a var.
    #[track_caller]
    pub fn set(mut self, var: &str, value: impl Into<Formula>) -> Self {
        self.deeds.push(Deed::assign(Word::here(var), value.into()));
        self
    }

    /// What fills `inform`. A subscriber gets it at once, and again whenever it changes.
    #[track_caller]
    pub fn result(self, payload: impl Into<Payload>) -> Self {
        Self { result: payload.into(), ..self }
    }

    /// A var of which each conversation has its own.
    #[track_caller]
    pub fn var(mut self, name: &str, initial: impl Into<defeater_capture::Value>) -> Self {
        self.vars.push(Belief::new(name, BeliefKind::Var, None, Some(Formula::from(initial.into()))));
        self
    }

    /// How many conversations it serves at once. Further opening messages wait in the mailbox.
    #[track_caller]
    pub fn serves(self, at_once: impl Into<Formula>) -> Self {
        Self { serves: at_once.into(), ..self }
    }

    pub(crate) fn expand(&self, protocol: &Protocol, mistakes: &mut Mistakes) -> Fsm {
        let is_given = |payload: &Payload| !matches!(&payload.0, Contents::Each(fields) if fields.is_empty());
        let keys = [
            ("bid", is_given(&self.bid), &[Interaction::ContractNet][..]),
            ("result", is_given(&self.result), WITH_RESULT),
            ("work", self.work.is_some(), &[Interaction::Request, Interaction::Query, Interaction::ContractNet]),
        ];
        protocol.interaction.refuse_unused(&keys, self.site, mistakes);

        let opened = |name| Transition {
            when: self.when.clone(),
            ..Transition::new(name).from("ready").on(&protocol.opening())
        };
        let mut fsm = match protocol.interaction {
            Interaction::Request | Interaction::Query if self.work.is_none() => {
                Fsm::new("ready").transition(self.informing(protocol, opened("inform")))
            }
            Interaction::Request | Interaction::Query => {
                self.working(protocol, opened("agree").reply(&protocol.kind("agree"), ()))
            }
            Interaction::Propose => Fsm::new("ready")
                .transition(opened("accept").then_doing(&self.deeds).reply(&protocol.kind("accept"), ())),
            Interaction::Subscribe => self.publishing(protocol, opened("agree")),
            Interaction::ContractNet => self.bidding(protocol, opened),
        };
        let no = if protocol.interaction == Interaction::Propose { "reject" } else { "refuse" };
        let unwilling =
            Transition::new(no).from("ready").on(&protocol.opening()).priority(-1).reply(&protocol.kind(no), ());
        fsm.transitions.extend(self.when.as_ref().map(|_| unwilling.plumbing()));
        // In a contract net, a loser's `failure` could be taken for the winner's.
        let apologises =
            matches!(protocol.interaction, Interaction::Request | Interaction::Query | Interaction::Subscribe);
        fsm.apology = apologises.then(|| Word { text: protocol.kind("failure"), site: self.site });
        fsm.vars.extend_from_slice(&self.vars);
        fsm.serves(self.serves.clone()).finals(["over"]).written_at(self.site)
    }

    fn informing(&self, protocol: &Protocol, transition: Transition) -> Transition {
        transition.then_doing(&self.deeds).reply(&protocol.kind("inform"), self.result.clone())
    }

    /// Does the work that `begins`, and says how it went.
    fn working(&self, protocol: &Protocol, begins: Transition) -> Fsm {
        let Some(work) = &self.work else {
            return Fsm::new("ready").transition(self.informing(protocol, begins.to("over")));
        };
        let ends = |name| Transition::new(name).from("working").to("over");
        Fsm::new("ready")
            .inside("working", work.clone())
            .transition(begins.to("working"))
            // A fault in the responder's own actions is not the work's, and must not pass for a `failure`.
            .transition(ends("finish").to("reporting").plumbing())
            .transition(self.informing(protocol, Transition::new("inform").from("reporting").to("over")))
            .transition(ends("fail").upon("failed").reply(&protocol.kind("failure"), ()).plumbing())
            .transition(
                ends("overrun").after(protocol.patience.clone()).reply(&protocol.kind("failure"), ()).plumbing(),
            )
    }

    fn bidding(&self, protocol: &Protocol, opened: impl Fn(&'static str) -> Transition) -> Fsm {
        let bidding = |name, kind| Transition::new(name).from("bidding").on(&protocol.kind(kind));
        let mut fsm = self
            .working(protocol, bidding("win", "accept"))
            .transition(opened("bid").from("bidding").to("bidding").reply(&protocol.kind("propose"), self.bid.clone()))
            .transition(bidding("lose", "reject").to("over"))
            .transition(Transition::new("unheard").from("bidding").to("over").on(&protocol.undelivered("propose")))
            .transition(Transition::new("no_answer").from("bidding").to("over").after(protocol.wait_for_award()));
        let drop_out = bidding("drop_out", "cfp").to("over").priority(-1).reply(&protocol.kind("refuse"), ());
        fsm.transitions.extend(self.when.as_ref().map(|_| drop_out.plumbing()));
        fsm
    }

    fn publishing(&self, protocol: &Protocol, opened: Transition) -> Fsm {
        let now = Formula::record(&self.result);
        let inform = Transition::new("inform")
            .from("publishing")
            .upon("change")
            .when(Formula::unequal("net.last".into(), now.clone()));
        let mut fsm = Fsm::new("ready")
            .idle(["publishing"])
            .transition(opened.to("publishing").then_doing(&self.deeds).reply(&protocol.kind("agree"), ()))
            .transition(inform.set("net.last", now).reply(&protocol.kind("inform"), self.result.clone()))
            .transition(Transition::new("cancel").from("publishing").to("over").on(&protocol.kind("cancel")))
            .transition(Transition::new("gone").from("publishing").to("over").on(&protocol.undelivered("inform")));
        // No result equals its first value, so the first is always sent.
        fsm.vars.push(Belief::new(
            "net.last",
            BeliefKind::Hidden,
            Some(Type::Any(Vec::new()).into()),
            Some(false.into()),
        ));
        fsm
    }
}

impl From<Responder> for Behaviour {
    fn from(responder: Responder) -> Self {
        Self(Body::Respond(Box::new(responder)))
    }
}
