//! The ways in which the test agent varies a run of all the agents.

use defeater_behaviours::Program;
use defeater_capture::{Meddler, Message, Operation};
use defeater_runtime::{Act, Dice, Fate, Hold};
use defeater_search::{Deed, Disruption, Liar, RunSurvey, Sending, Trial};
use rustc_hash::FxHashMap;

/// A late message is held to the end of its own instant, past the next, and past several.
const HOLDS: [u32; 3] = [1, 2, 5];
/// One field of one message is given at most this many false values.
const MOST_FALSEHOODS: usize = 8;
/// A run that is varied further has at most this many disruptions.
const MOST_DISRUPTIONS: usize = 4;

/// Where a run can be disrupted.
#[derive(Clone, Copy)]
enum Site<'a> {
    Message(&'a Sending),
    /// Just after the turn at this position, whose agent can crash.
    Step(usize),
}

fn sites<'a>(program: &Program, survey: &'a RunSurvey) -> impl Iterator<Item = Site<'a>> + use<'a> {
    let has_peers = program.schema().agents() > 1;
    survey.sendings.iter().map(Site::Message).chain((0..survey.turns.len()).filter(move |_| has_peers).map(Site::Step))
}

fn disruptions(liar: &Liar, survey: &RunSurvey, site: Site, by: Meddler) -> Vec<Disruption> {
    let sending = match site {
        Site::Message(sending) => sending,
        Site::Step(at) => {
            return vec![Disruption { step: at as u64 + 1, deed: Deed::Act(Act::Crash(survey.turns[at].0.agent)) }];
        }
    };
    let falsehoods = (0..sending.message.fields.len()).flat_map(|field| {
        let values = liar.about_field(survey, sending, field).into_iter().take(MOST_FALSEHOODS);
        values.map(move |value| Fate::Tamper(vec![(field, value)]))
    });
    let fates = falsehoods
        .chain([Fate::Drop, Fate::Duplicate])
        .chain(HOLDS.map(|instants| Fate::Delay(Hold::Instants(instants))));
    fates.map(|fate| Disruption { step: sending.step, deed: Deed::Befall(sending.passage, by, fate) }).collect()
}

/// Up to `room` runs that each have one disruption, and whether that is all of them. Every sort of
/// message and of step has its turn before any has a second.
pub fn singles(program: &Program, liar: &Liar, nominal: &[(Trial, RunSurvey)], room: usize) -> (Vec<Trial>, bool) {
    let (schema, mut counts, mut ranked) = (program.schema(), FxHashMap::<_, usize>::default(), Vec::new());
    for base @ (_, survey) in nominal {
        let sort_of_turn = |at: usize| {
            (
                schema.outline_of(survey.turns[at].0.agent),
                survey.turns[at].0.stimulus.offer.decision,
                survey.turns[at].1,
            )
        };
        for site in sites(program, survey) {
            let sort = match site {
                Site::Message(Sending { message, taken, .. }) => {
                    (Some((schema.outline_of(message.from), message.kind)), taken.map(sort_of_turn))
                }
                Site::Step(at) => (None, Some(sort_of_turn(at))),
            };
            let count = counts.entry(sort).or_default();
            ranked.push((*count, base, site));
            *count += 1;
        }
    }
    ranked.sort_by_key(|(earlier, ..)| *earlier);
    let mut all = ranked.into_iter().flat_map(|(_, (trial, survey), site)| {
        disruptions(liar, survey, site, Meddler::Tester).into_iter().map(|disruption| trial.and(disruption))
    });
    (all.by_ref().take(room).collect(), all.next().is_none())
}

/// A run with losses at the network's rates, and some of the faults that it allows.
pub fn with_faults(program: &Program, liar: &Liar, (trial, survey): &(Trial, RunSurvey), dice: &mut Dice) -> Trial {
    let (network, mut trial) = (&program.system.network, trial.clone());
    let befall = |sending: &Sending, fate| Disruption {
        step: sending.step,
        deed: Deed::Befall(sending.passage, Meddler::Network, fate),
    };
    for sending in survey
        .sendings
        .iter()
        .filter(|sending| dice.up_to(999_999_999) < network.loss_per_billion(&sending.message).into())
    {
        trial.disruptions.push(befall(sending, Fate::Drop));
    }
    let mut possible = Vec::new();
    for sending in &survey.sendings {
        let links = network.links.iter().filter(|link| link.carries(&sending.message));
        possible.extend(links.flat_map(|link| link.can.iter()).map(|&operation| (sending, operation)));
    }
    let allowed = u64::from(network.faults);
    let faults = 1 + dice.up_to(allowed.min(possible.len() as u64).saturating_sub(1));
    for _ in 0..faults.min(allowed) {
        let Some(&(sending, operation)) = dice.pick(&possible) else { break };
        let later = |act, dice: &mut Dice| Disruption { step: sending.step + dice.up_to(8), deed: Deed::Act(act) };
        let wanted = if operation == Operation::Forge { Operation::Tamper } else { operation };
        let mut fitting = disruptions(liar, survey, Site::Message(sending), Meddler::Network);
        fitting.retain(|done| matches!(&done.deed, Deed::Befall(.., fate) if fate.operation() == wanted));
        let fault = match (operation, dice.pick(&fitting).cloned()) {
            (Operation::Replay, _) => Some(later(Act::Replay(Meddler::Network, sending.passage), dice)),
            (Operation::Forge, tampering) => {
                let mut message = Message { reply_within_ns: None, ..sending.message.clone() };
                if let Some(Disruption { deed: Deed::Befall(.., Fate::Tamper(changes)), .. }) = tampering {
                    changes.into_iter().for_each(|(field, value)| message.fields[field] = value);
                }
                Some(later(Act::Forge(Meddler::Network, message), dice))
            }
            (_, fault) => fault,
        };
        trial = fault.into_iter().fold(trial, |trial, fault| trial.and(fault));
    }
    trial
}

/// A run like its parent: in another order, or with one more disruption, most often soon after the last.
pub fn child(program: &Program, liar: &Liar, (parent, survey): &(Trial, RunSurvey), dice: &mut Dice) -> Trial {
    let reordered = Trial {
        seed: dice.up_to(u64::MAX),
        opening: parent.opening.clone().filter(|_| dice.up_to(1) == 0),
        ..parent.clone()
    };
    let step = |site: &Site| match site {
        Site::Message(sending) => sending.step,
        Site::Step(at) => *at as u64 + 1,
    };
    let mut sites: Vec<_> =
        sites(program, survey).filter(|site| matches!(site, Site::Message(_)) || dice.up_to(3) == 0).collect();
    if let Some(last) = parent.disruptions.last().filter(|_| dice.up_to(2) > 0) {
        sites.retain(|site| step(site) >= last.step);
        sites.sort_by_key(step);
        sites.truncate(2 + dice.up_to(6) as usize);
    }
    let Some(&site) = dice.pick(&sites).filter(|_| dice.up_to(4) > 0) else { return reordered };
    let child =
        parent.and(dice.pick(&disruptions(liar, survey, site, Meddler::Tester)).expect("every site has one").clone());
    if child.disruptions.len() > MOST_DISRUPTIONS {
        child.without(dice.up_to(child.disruptions.len() as u64 - 1) as usize)
    } else {
        child
    }
}
