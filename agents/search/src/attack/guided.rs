//! Where there are too many states to try them all: random runs, bred for coming close to a violation.

use defeater_behaviours::expr::Place;
use defeater_behaviours::{Pattern, Program};
use defeater_capture::{Ending, EventKind, Meddler, Message, Observation, Operation};
use defeater_runtime::{Act, Dice, Fate, Hold};

use super::{Attack, Attacks};
use crate::property::{distance, read};
use crate::search::{Bounds, Stop};
use crate::space::{Power, Reach};
use crate::trial::{Deed, Disruption, Liar, Rehearsal, RunSurvey, Sending, Stage, Trial};

/// For each attack that is sought, at most so many runs are made, with so many steps between them.
const RUNS: u64 = 20_000;
const STEPS: u64 = 2_000_000;
/// The runs that are bred from.
const POPULATION: usize = 24;
/// Runs have horizons of this many steps for each agent, doubled up to so many times.
const SHORTEST: u64 = 32;
const DOUBLINGS: u64 = 5;

struct Candidate {
    trial: Trial,
    survey: RunSurvey,
    /// How near it came to the violation at its nearest, and on average.
    score: (f64, f64),
}

struct Breeder<'a> {
    program: &'a Program,
    stage: Stage,
    liar: &'a Liar<'a>,
    powers: &'a [Power],
    property: usize,
    must_be_unnoticed: bool,
    dice: Dice,
}

/// Looks for the attacks that the search of every state did not come to.
pub fn go_on(program: &Program, targets: &[usize], attacks: &mut Attacks, bounds: &Bounds) {
    let liar = Liar::new(program);
    for (&property, must_be_unnoticed) in targets.iter().flat_map(|property| [(property, false), (property, true)]) {
        let mut own = attacks.found.iter().filter(|attack| attack.property == property).peekable();
        let is_wanted =
            if must_be_unnoticed { own.peek().is_some() && own.all(Attack::is_detected) } else { own.next().is_none() };
        let (stage, dice) =
            (Stage::ending_at(program, Some(property)), Dice::new(property as u64).split(must_be_unnoticed.into()));
        let mut breeder =
            Breeder { program, stage, liar: &liar, powers: &attacks.powers, property, must_be_unnoticed, dice };
        let mut goes_on = || {
            attacks.guided_runs += 1;
            if !(bounds.progress)(attacks.effort) {
                attacks.stop = Some(Stop::Interrupted(None));
            }
            !matches!(attacks.stop, Some(Stop::Interrupted(_)))
        };
        if let Some(run) = is_wanted.then(|| breeder.breed(&mut goes_on)).flatten() {
            let mut attack = Attack { property, run, is_shortest: false };
            attack.is_shortest = attack.operations().count() as u32 <= attacks.cleared;
            attacks
                .found
                .retain(|other| other.property != property || other.operations().count() < attack.operations().count());
            attacks.found.push(attack);
        }
    }
    attacks.found.sort_by_key(|attack| attack.property);
}

impl Breeder<'_> {
    fn breed(&mut self, goes_on: &mut impl FnMut() -> bool) -> Option<Rehearsal> {
        let (mut population, mut steps) = (Vec::<Candidate>::new(), 0);
        for _ in (0..RUNS).take_while(|_| goes_on()) {
            let parent = (0..2)
                .filter_map(|_| self.dice.pick(&population))
                .min_by(|one, other| one.score.0.total_cmp(&other.score.0));
            let trial = parent.and_then(|parent| self.vary(parent)).unwrap_or_else(|| self.fresh());
            let run = self.stage.run(&trial);
            if self.succeeds(&run) {
                return Some(self.stage.run(&trial.shrunk(|smaller| self.succeeds(&self.stage.run(smaller)))));
            }
            steps += run.outcome.tally.steps;
            if steps > STEPS {
                break;
            }
            let survey = RunSurvey::of(&self.stage.system, &run.events);
            let score = self.score(&run, &survey);
            // Of two that score alike the newer goes first, so that the search drifts across a plateau.
            population
                .insert(population.partition_point(|other| other.score < score), Candidate { trial, survey, score });
            population.truncate(POPULATION);
        }
        None
    }

    fn succeeds(&self, Rehearsal { outcome, .. }: &Rehearsal) -> bool {
        outcome.ending == Ending::Shown && !(self.must_be_unnoticed && outcome.alarm().is_some())
    }

    fn score(&self, run: &Rehearsal, survey: &RunSurvey) -> (f64, f64) {
        let (predicate, wanted) = match &self.program.properties[self.property].pattern {
            Pattern::Always(predicate) => (predicate, false),
            Pattern::Never(predicate) => (predicate, true),
            _ => unreachable!("the intruder aims at no other pattern"),
        };
        let counted = run
            .events
            .iter()
            .take_while(|event| !self.must_be_unnoticed || event.kind != EventKind::Observed(Observation::Alarm));
        let steps = counted.filter(|event| matches!(event.kind, EventKind::Decided(_))).count();
        let (system, mut nearest, mut sum) = (&self.stage.system, f64::INFINITY, 0.0);
        survey.retrace(system, |step, states| {
            if step <= steps {
                let now = distance(predicate, wanted, &|place| read(system, |agent| states.get(agent.index()), place));
                (nearest, sum) = (nearest.min(now), sum + now);
            }
        });
        (nearest, sum / (steps + 1) as f64)
    }

    fn fresh(&mut self) -> Trial {
        let horizon = (SHORTEST * self.stage.system.schema.agents() as u64) << self.dice.up_to(DOUBLINGS);
        Trial { seed: self.dice.up_to(u64::MAX), horizon, ..Trial::default() }
    }

    fn vary(&mut self, Candidate { trial, survey, .. }: &Candidate) -> Option<Trial> {
        let some = self.dice.up_to((trial.disruptions.len() as u64).saturating_sub(1)) as usize;
        let mut child = match (self.dice.up_to(15), trial.disruptions.get(some)) {
            (0, _) => return None,
            (1, _) => Trial { disruptions: trial.disruptions.clone(), ..self.fresh() },
            (2, Some(_)) => trial.without(some),
            (3..=5, Some(_)) => trial.without(some).and(self.disruption(survey, None)?),
            (6..=10, Some(earlier)) => trial.and(self.disruption(survey, Some(earlier))?),
            _ => trial.and(self.disruption(survey, None)?),
        };
        for (meddler, most) in
            [(Meddler::Intruder, self.program.intruder.budget), (Meddler::Network, self.stage.system.network.faults)]
        {
            let own: Vec<_> =
                (0..child.disruptions.len()).filter(|&at| child.disruptions[at].deed.by() == meddler).collect();
            if own.len() > most as usize {
                child = child.without(*self.dice.pick(&own)?);
            }
        }
        Some(child)
    }

    /// Something that a power can do to the run: anywhere, or soon after an `earlier` disruption.
    fn disruption(&mut self, survey: &RunSurvey, earlier: Option<&Disruption>) -> Option<Disruption> {
        let power @ &Power { by, operation, reach } = self.dice.pick(self.powers)?;
        let (after, soon) =
            earlier.map_or((0, usize::MAX), |earlier| (earlier.step + 1, 1 + self.dice.up_to(2) as usize));
        if let Reach::Sensor(_, input) = reach {
            let reads = |&at: &usize| {
                power.is_at(survey.turns[at].0.agent, input)
                    && survey.turns[at].0.stimulus.told.iter().any(|(told, _)| *told == input)
            };
            let turn =
                *self.dice.pick(&(after as usize..survey.turns.len()).filter(reads).take(soon).collect::<Vec<_>>())?;
            let agent = survey.turns[turn].0.agent;
            let value = self.dice.pick(&self.liar.boundaries(survey, agent, Some(turn), Place::Belief(input)))?.clone();
            return Some(Disruption {
                step: turn as u64,
                deed: Deed::Act(Act::Falsify(operation, agent, input, value)),
            });
        }
        let on_its_link =
            || survey.sendings.iter().filter(|sending| power.is_on(sending.passage.from, sending.passage.to));
        let sending = self
            .dice
            .pick(&on_its_link().filter(|sending| sending.step >= after).take(soon).collect::<Vec<_>>())
            .copied();
        let anywhere = after
            + self.dice.up_to((survey.turns.len() as u64).saturating_sub(after).min(soon.saturating_mul(4) as u64));
        let fate = match operation {
            Operation::Replay => {
                let original = self
                    .dice
                    .pick(&on_its_link().filter(|sending| sending.step <= anywhere).collect::<Vec<_>>())?
                    .passage;
                return Some(Disruption { step: anywhere, deed: Deed::Act(Act::Replay(by, original)) });
            }
            Operation::Forge => {
                return Some(Disruption {
                    step: anywhere,
                    deed: Deed::Act(Act::Forge(by, self.forgery(power, survey, sending)?)),
                });
            }
            Operation::Tamper => Fate::Tamper(vec![self.falsehood(survey, sending?)?]),
            Operation::Delay => Fate::Delay(Hold::Instants(1 + self.dice.up_to(7) as u32)),
            Operation::Duplicate => Fate::Duplicate,
            _ => Fate::Drop,
        };
        Some(Disruption { step: sending?.step, deed: Deed::Befall(sending?.passage, by, fate) })
    }

    /// A message like one that was sent, or else of any kind that could be.
    fn forgery(&mut self, power: &Power, survey: &RunSurvey, like: Option<&Sending>) -> Option<Message> {
        let Some(like) = like.filter(|_| self.dice.up_to(1) == 0) else {
            let &(kind, from, to) = self.dice.pick(&power.forgeries(&self.stage.system))?;
            let field = |at| self.dice.pick(&self.liar.boundaries(survey, to, None, Place::Field(kind, at))).cloned();
            return Some(Message::new(
                kind,
                from,
                to,
                (0..self.program.schema()[kind].fields.len()).map(field).collect::<Option<Vec<_>>>()?,
            ));
        };
        let mut message = Message { reply_within_ns: None, ..like.message.clone() };
        self.falsehood(survey, like).into_iter().for_each(|(field, value)| message.fields[field] = value);
        Some(message)
    }

    fn falsehood(&mut self, survey: &RunSurvey, sending: &Sending) -> Option<(usize, defeater_capture::Value)> {
        let field = self.dice.up_to((sending.message.fields.len() as u64).checked_sub(1)?) as usize;
        Some((field, self.dice.pick(&self.liar.about_field(survey, sending, field))?.clone()))
    }
}
