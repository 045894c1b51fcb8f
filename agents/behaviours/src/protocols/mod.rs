//! FIPA's interaction protocols. Each side is a state machine, written once with the builder, so it
//! is run, captured, planned and disrupted like one of the user's own.

mod initiator;
mod responder;

pub use initiator::Initiator;
pub use responder::Responder;

use crate::declare::{Fields, Kind, Period, Span};
use crate::diagnostic::{Mistakes, Site, Word};

/// Which of FIPA's protocols one is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Interaction {
    Request,
    Query,
    Propose,
    Subscribe,
    ContractNet,
}

impl Interaction {
    pub const NAMED: [(&str, Self); 5] = [
        ("request", Self::Request),
        ("query", Self::Query),
        ("propose", Self::Propose),
        ("subscribe", Self::Subscribe),
        ("contract_net", Self::ContractNet),
    ];

    pub const NAMES: [&str; 5] = {
        let [(a, _), (b, _), (c, _), (d, _), (e, _)] = Self::NAMED;
        [a, b, c, d, e]
    };

    /// Its kinds of message, the opening one first.
    fn kinds(self) -> &'static [&'static str] {
        match self {
            Self::Request => &["request", "agree", "refuse", "inform", "failure"],
            Self::Query => &["query", "agree", "refuse", "inform", "failure"],
            Self::Propose => &["propose", "accept", "reject"],
            Self::Subscribe => &["subscribe", "agree", "refuse", "inform", "failure", "cancel"],
            Self::ContractNet => &["cfp", "propose", "refuse", "accept", "reject", "inform", "failure"],
        }
    }

    fn name(self) -> &'static str {
        Self::NAMED.iter().find(|(_, interaction)| *interaction == self).map_or("", |(name, _)| name)
    }

    /// Reports each key that was given, but that this kind of protocol has no use for.
    fn refuse_unused(self, keys: &[(&str, bool, &[Interaction])], site: Site, mistakes: &mut Mistakes) {
        for (key, ..) in keys.iter().filter(|(_, is_given, users)| *is_given && !users.contains(&self)) {
            mistakes.add(site, format!("a {} protocol has no use for `{key}`", self.name()), "remove it");
        }
    }
}

const WITH_RESULT: &[Interaction] =
    &[Interaction::Request, Interaction::Query, Interaction::Subscribe, Interaction::ContractNet];

/// A protocol, with the content of its messages and its deadlines.
/// Its kinds of message are named after it, as in `haul.cfp`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Protocol {
    pub(crate) name: Word,
    pub(crate) interaction: Interaction,
    pub(crate) ask: Fields,
    pub(crate) bid: Fields,
    pub(crate) result: Fields,
    pub(crate) deadline: Period,
    pub(crate) patience: Period,
}

impl Protocol {
    pub(crate) fn new(name: Word, interaction: Interaction) -> Self {
        let (ask, bid, result) = Default::default();
        Self { name, interaction, ask, bid, result, deadline: "5s".into(), patience: "1m".into() }
    }

    /// One agent asks another to do something.
    #[track_caller]
    pub fn request(name: &str) -> Self {
        Self::new(Word::here(name), Interaction::Request)
    }

    /// One agent asks another for something that it knows.
    #[track_caller]
    pub fn query(name: &str) -> Self {
        Self::new(Word::here(name), Interaction::Query)
    }

    /// One agent offers something, which another accepts or rejects.
    #[track_caller]
    pub fn propose(name: &str) -> Self {
        Self::new(Word::here(name), Interaction::Propose)
    }

    /// One agent asks another to tell it something now, and whenever that changes.
    #[track_caller]
    pub fn subscribe(name: &str) -> Self {
        Self::new(Word::here(name), Interaction::Subscribe)
    }

    /// One agent calls for bids, perhaps over several rounds, and gives the job to the best.
    #[track_caller]
    pub fn contract_net(name: &str) -> Self {
        Self::new(Word::here(name), Interaction::ContractNet)
    }

    /// The fields of the opening message.
    #[track_caller]
    pub fn ask(self, fields: impl Into<Fields>) -> Self {
        Self { ask: fields.into(), ..self }
    }

    /// The fields of a bid in a contract net.
    #[track_caller]
    pub fn bid(self, fields: impl Into<Fields>) -> Self {
        Self { bid: fields.into(), ..self }
    }

    /// The fields of `inform`.
    #[track_caller]
    pub fn result(self, fields: impl Into<Fields>) -> Self {
        Self { result: fields.into(), ..self }
    }

    /// How long the first answer may take. The default is 5 seconds.
    #[track_caller]
    pub fn deadline(self, deadline: impl Into<Period>) -> Self {
        Self { deadline: deadline.into(), ..self }
    }

    /// How long a responder's work may take. The default is a minute.
    #[track_caller]
    pub fn patience(self, patience: impl Into<Period>) -> Self {
        Self { patience: patience.into(), ..self }
    }

    /// The responder gives up when its patience is over, and saying so takes one more answer.
    fn wait_for_result(&self) -> Period {
        Period(Span::Sum(Box::new([self.patience.clone(), self.deadline.clone()])))
    }

    /// The initiator chooses within its deadline, and its answer gets as long again.
    fn wait_for_award(&self) -> Period {
        Period(Span::Sum(Box::new([self.deadline.clone(), self.deadline.clone()])))
    }

    fn kind(&self, name: &str) -> String {
        format!("{}.{name}", self.name.text)
    }

    fn opening(&self) -> String {
        self.kind(self.interaction.kinds()[0])
    }

    fn undelivered(&self, name: &str) -> String {
        format!("undelivered {}", self.kind(name))
    }

    pub(crate) fn kinds(&self, mistakes: &mut Mistakes) -> Vec<Kind> {
        let keys = [
            ("bid", !self.bid.0.is_empty(), &[Interaction::ContractNet][..]),
            ("result", !self.result.0.is_empty(), WITH_RESULT),
        ];
        self.interaction.refuse_unused(&keys, self.name.site, mistakes);
        let kind = |(at, &name): (usize, &&str)| {
            let fields = match name {
                _ if at == 0 => self.ask.clone(),
                "propose" => self.bid.clone(),
                "inform" => self.result.clone(),
                _ => Fields::default(),
            };
            let performative = match name {
                "query" => "query-ref",
                "accept" => "accept-proposal",
                "reject" => "reject-proposal",
                same => same,
            };
            Kind::new(Word { text: self.kind(name), site: self.name.site }, performative, fields.0)
        };
        self.interaction.kinds().iter().enumerate().map(kind).collect()
    }
}
