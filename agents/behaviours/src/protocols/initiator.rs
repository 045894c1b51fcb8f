//! The side of a protocol that opens the conversation.

use super::{Interaction, Protocol};
use crate::declare::{Behaviour, Body, Deed, Domain, Formula, Fsm, Payload, Transition};
use crate::diagnostic::{Mistakes, Site, Word};

/// The side of a [`Protocol`] that opens the conversation. It goes inside a state, whose transitions
/// can wait `upon` the final state in which it ends:
///
/// | Protocol | Ends well in | Or in |
/// |---|---|---|
/// | request, query | `informed` | `refused`, `failure`, `timed_out` |
/// | propose | `accepted` | `rejected`, `failure`, `timed_out` |
/// | subscribe | `cancelled` | `refused`, `failure`, `timed_out` |
/// | contract net | `informed` | `no_bids`, `failure`, `timed_out` |
#[derive(Clone, Debug)]
#[must_use]
pub struct Initiator {
    pub(crate) site: Site,
    pub(crate) protocol: Word,
    pub(crate) to: Formula,
    pub(crate) ask: Payload,
    pub(crate) deeds: Vec<Deed>,
    pub(crate) until: Option<Formula>,
    /// The field by which bids are ranked, and whether the highest wins.
    pub(crate) ranking: Option<(Word, bool)>,
    pub(crate) when: Option<Formula>,
    pub(crate) rounds: Option<Formula>,
    pub(crate) again: Option<Formula>,
}

impl Initiator {
    /// Opens the named protocol with an agent or, in a contract net, a set of them.
    #[track_caller]
    pub fn new(protocol: &str, to: impl Into<Formula>) -> Self {
        Self::at(Site::caller(), Word::here(protocol), to.into())
    }

    pub(crate) fn at(site: Site, protocol: Word, to: Formula) -> Self {
        let (ask, deeds, until, ranking, when, rounds, again) = Default::default();
        Self { site, protocol, to, ask, deeds, until, ranking, when, rounds, again }
    }

    /// What fills the opening message.
    #[track_caller]
    pub fn ask(self, payload: impl Into<Payload>) -> Self {
        Self { ask: payload.into(), ..self }
    }

    /// An action for each `inform`, which it can read as `msg`, or for the acceptance of a proposal.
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

    /// Ends a subscription once this is true of the agent's vars. Leaving the state ends it too.
    #[track_caller]
    pub fn until(self, condition: impl Into<Formula>) -> Self {
        Self { until: Some(condition.into()), ..self }
    }

    /// The bid with the least of this field wins. That is the default if bids have one field.
    /// Actions can read `net.best`, `net.winner` and `net.round`.
    #[track_caller]
    pub fn lowest(self, field: &str) -> Self {
        Self { ranking: Some((Word::here(field), false)), ..self }
    }

    /// The bid with the most of this field wins.
    #[track_caller]
    pub fn highest(self, field: &str) -> Self {
        Self { ranking: Some((Word::here(field), true)), ..self }
    }

    /// Rejects at once any bid, read as `msg`, for which this is not true.
    #[track_caller]
    pub fn when(self, acceptable: impl Into<Formula>) -> Self {
        Self { when: Some(acceptable.into()), ..self }
    }

    /// Calls again on those who bid, for up to this many rounds in all. Only the last round's bids count.
    #[track_caller]
    pub fn rounds(self, rounds: impl Into<Formula>) -> Self {
        Self { rounds: Some(rounds.into()), ..self }
    }

    /// Begins another round only while this is true.
    #[track_caller]
    pub fn again(self, condition: impl Into<Formula>) -> Self {
        Self { again: Some(condition.into()), ..self }
    }

    pub(crate) fn expand(&self, protocol: &Protocol, mistakes: &mut Mistakes) -> Option<Fsm> {
        let net = &[Interaction::ContractNet][..];
        let keys = [
            ("until", self.until.is_some(), &[Interaction::Subscribe][..]),
            ("lowest` or `highest", self.ranking.is_some(), net),
            ("when", self.when.is_some(), net),
            ("rounds", self.rounds.is_some(), net),
            ("again", self.again.is_some(), net),
        ];
        protocol.interaction.refuse_unused(&keys, self.site, mistakes);
        let fsm = match protocol.interaction {
            Interaction::Request | Interaction::Query => self.request(protocol),
            Interaction::Propose => self.propose(protocol),
            Interaction::Subscribe => self.subscribe(protocol),
            Interaction::ContractNet => self.contract_net(protocol, mistakes)?,
        };
        let finals = ["informed", "accepted", "cancelled", "refused", "rejected", "no_bids", "failure", "timed_out"];
        Some(fsm.conversation().finals(finals).written_at(self.site))
    }

    /// Asks one agent, and gives up if the message comes back or no answer comes.
    fn opening(&self, protocol: &Protocol) -> Fsm {
        let ask = Transition::new("ask").from("asking").to("waiting").set("net.peer", self.to.clone());
        Fsm::new("asking")
            .hidden_var("net.peer", Domain::agent("any"))
            .transition(ask.send(&protocol.opening(), "net.peer", self.ask.clone()).by(protocol.deadline.clone()))
            .transition(
                Transition::new("unreachable")
                    .from("waiting")
                    .to("failure")
                    .on(&format!("undelivered {}", protocol.opening())),
            )
            .transition(Transition::new("no_answer").from("waiting").to("timed_out").after(protocol.deadline.clone()))
    }

    fn request(&self, protocol: &Protocol) -> Fsm {
        let answer =
            |name, kind, to| Transition::new(name).from("waiting").from("agreed").to(to).on(&protocol.kind(kind));
        self.opening(protocol)
            .transition(answer("inform", "inform", "informed").then_doing(&self.deeds))
            .transition(answer("fail", "failure", "failure"))
            .transition(Transition::new("agree").from("waiting").to("agreed").on(&protocol.kind("agree")))
            .transition(Transition::new("refuse").from("waiting").to("refused").on(&protocol.kind("refuse")))
            .transition(Transition::new("no_result").from("agreed").to("timed_out").after(protocol.wait_for_result()))
    }

    fn propose(&self, protocol: &Protocol) -> Fsm {
        self.opening(protocol)
            .transition(
                Transition::new("accept")
                    .from("waiting")
                    .to("accepted")
                    .on(&protocol.kind("accept"))
                    .then_doing(&self.deeds),
            )
            .transition(Transition::new("reject").from("waiting").to("rejected").on(&protocol.kind("reject")))
    }

    fn subscribe(&self, protocol: &Protocol) -> Fsm {
        let mut fsm = self
            .opening(protocol)
            .idle(["subscribed"])
            .transition(Transition::new("agree").from("waiting").to("subscribed").on(&protocol.kind("agree")))
            .transition(
                Transition::new("refuse")
                    .from("waiting")
                    .to("refused")
                    .on(&protocol.kind("refuse"))
                    .act("clear net.peer"),
            )
            .transition(
                Transition::new("fail")
                    .from("waiting")
                    .from("subscribed")
                    .to("failure")
                    .on(&protocol.kind("failure"))
                    .act("clear net.peer"),
            )
            .transition(
                Transition::new("inform").from("subscribed").on(&protocol.kind("inform")).then_doing(&self.deeds),
            );
        let cancel = |until: &Formula| {
            Transition::new("cancel").from("subscribed").to("cancelled").upon("change").when(until.clone())
        };
        fsm.transitions.extend(self.until.as_ref().map(cancel));
        Fsm { farewell: Some((Word { text: protocol.kind("cancel"), site: self.site }, "net.peer")), ..fsm }
    }

    fn contract_net(&self, protocol: &Protocol, mistakes: &mut Mistakes) -> Option<Fsm> {
        let (field, domain, highest) = self.ranked_by(protocol, mistakes)?;
        let (propose, reject) = (protocol.kind("propose"), protocol.kind("reject"));
        let answer = |name, kind: &str| {
            Transition::new(name).from("collecting").on(kind).act("net.waiting = net.waiting - sender")
        };
        let bid = |name, also: Option<String>| {
            let conditions =
                ["sender in net.waiting".into()].into_iter().chain(self.when.clone()).chain(also.map(Formula::from));
            answer(name, &propose).when(Formula::all(conditions)).act("net.bidders = net.bidders + sender")
        };
        let leads = format!("net.bidders == nobody or msg.{field} {} net.best", if highest { '>' } else { '<' });
        let call = |name, from, bidders: Formula| {
            let call = Transition::new(name).from(from).to("collecting").set("net.waiting", bidders);
            let call = call.act("clear net.bidders").act("net.round = net.round + 1");
            call.send(&protocol.opening(), "net.waiting", self.ask.clone()).by(protocol.deadline.clone())
        };
        let award =
            Transition::new("award").from("choosing").to("awarded").send(&protocol.kind("accept"), "net.winner", ());
        let outcome = |name, kind: &str, to| Transition::new(name).from("awarded").to(to).on(kind);

        let mut fsm = Fsm::new("calling")
            .hidden_var("net.waiting", Domain::set("any"))
            .hidden_var("net.bidders", Domain::set("any"))
            .empty_var("net.winner", Domain::agent("any"))
            .empty_var("net.best", domain)
            .var("net.round", 0)
            .transition(call("call", "calling", Formula::set_of(self.to.clone())))
            .transition(
                bid("lead", Some(leads)).priority(2).act(&format!("net.best = msg.{field}")).act("net.winner = sender"),
            )
            .transition(bid("trail", None).priority(1).plumbing())
            .transition(answer("turn_down", &propose).reply(&reject, ()).plumbing())
            .transition(answer("refuse", &protocol.kind("refuse")))
            .transition(answer("unreachable", &protocol.undelivered("cfp")))
            .transition(
                Transition::new("all_in")
                    .from("collecting")
                    .to("choosing")
                    .upon("change")
                    .when("net.waiting == nobody")
                    .plumbing(),
            )
            .transition(Transition::new("deadline").from("collecting").to("choosing").after(protocol.deadline.clone()))
            .transition(
                Transition::new("give_up").from("choosing").to("no_bids").when("net.bidders == nobody").priority(2),
            )
            .transition(award.send(&reject, "net.bidders - net.winner", ()))
            .transition(outcome("inform", &protocol.kind("inform"), "informed").then_doing(&self.deeds))
            .transition(outcome("fail", &protocol.kind("failure"), "failure"))
            .transition(outcome("gone", &protocol.undelivered("accept"), "failure"))
            .transition(Transition::new("too_late").from("awarded").on(&propose).reply(&reject, ()))
            .transition(Transition::new("no_result").from("awarded").to("timed_out").after(protocol.wait_for_result()));
        if let Some(rounds) = &self.rounds {
            let more =
                Formula::all([Formula::less("net.round".into(), rounds.clone())].into_iter().chain(self.again.clone()));
            fsm.transitions.push(call("call_again", "choosing", "net.bidders".into()).when(more).priority(1));
        } else if self.again.is_some() {
            mistakes.add(self.site, "`again` needs a limit on the rounds", "add `rounds`");
        }
        Some(fsm)
    }

    fn ranked_by(&self, protocol: &Protocol, mistakes: &mut Mistakes) -> Option<(String, Domain, bool)> {
        let (name, highest) = match (&self.ranking, &protocol.bid.0[..]) {
            (Some((name, highest)), _) => (name, *highest),
            (None, [(only, _)]) => (only, false),
            (None, _) => {
                return mistakes.refuse(
                    self.site,
                    "it is not clear which bid wins",
                    "give the protocol's `bid` a number, and name it with `lowest` or `highest`",
                );
            }
        };
        let field = protocol.bid.0.iter().find(|(field, _)| field.text == name.text);
        if field.is_none() {
            mistakes.unknown("field of a bid", name, protocol.bid.0.iter().map(|(field, _)| field.text.as_str()));
        }
        field.map(|(field, domain)| (field.text.clone(), domain.clone(), highest))
    }
}

impl From<Initiator> for Behaviour {
    fn from(initiator: Initiator) -> Self {
        Self(Body::Initiate(Box::new(initiator)))
    }
}
