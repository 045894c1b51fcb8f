//! What one state of one agent can do with one stimulus. Each is worked out once, by the step function.

use std::rc::Rc;

use defeater_behaviours::MachineState;
use defeater_capture::{AgentId, BeliefId, BeliefKind, DefaultId, EventKind, Offer, Operation, Value};
use defeater_runtime::{Behaviour, Effect, Happening, Output, Told, Turn, nanoseconds};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::tables::{Post, Purpose};
use super::{Inexact, Space, Trouble};

/// What an agent is to decide on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Prompt {
    Decision(Offer),
    /// A decision that is made again only because an input that it waits on is lied about.
    Startle(Offer),
    Post(u32),
}

/// What a step depends on besides the agent's state and its prompt.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Context {
    /// The values that the world has settled, or that are news.
    pub settled: Told,
    pub hijacked: SmallVec<[BeliefId; 2]>,
    /// The number of the first conversation that it may open.
    pub opened: u64,
}

impl Context {
    pub fn value_of(&self, belief: BeliefId) -> Option<&Value> {
        self.settled.iter().find(|(settled, _)| *settled == belief).map(|(_, value)| value)
    }
}

/// An effect, in the numbers of a search.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum NumberedEffect {
    Send(u32),
    Forward(u32),
    Arm(u32, u64),
    Disarm(u32),
    /// Any other, by its position among the outcome's.
    Other(usize),
}

/// One way in which a step can go.
pub struct StepOutcome {
    pub local: u32,
    pub effects: Vec<NumberedEffect>,
    pub others: Vec<Effect>,
    pub fired: Option<DefaultId>,
    /// The facts that it settles.
    pub facts: Told,
    /// The powers over sensors that it uses, each with its input.
    pub powers: SmallVec<[(u16, BeliefId); 1]>,
    /// How many conversations it opens.
    pub opens: u64,
    pub turn: Turn,
    pub makes_use: bool,
    pub trouble: Option<Trouble>,
    /// Those that are watched for.
    pub happenings: SmallVec<[Happening; 1]>,
}

/// Those that take fewer operations come first.
pub struct Outcomes {
    pub all: Vec<StepOutcome>,
    pub sampled: Option<Inexact>,
}

/// What a state does with a prompt.
#[derive(Clone)]
pub struct Reaction {
    pub local: u32,
    pub prompt: Prompt,
    pub offer: Offer,
    /// Set if it needs no [`Context`], once it has been worked out.
    pub plain: Option<Rc<Outcomes>>,
}

#[derive(Default)]
pub struct Reactions {
    /// `None` for a message that the state does not take.
    numbers: FxHashMap<(u32, Prompt), Option<u32>>,
    pub all: Vec<Reaction>,
    in_context: FxHashMap<(u32, Context), Rc<Outcomes>>,
    pub bytes: usize,
}

impl Space<'_> {
    /// The number of a state's reaction to a prompt, unless that is a message which must wait.
    #[inline]
    pub(super) fn reaction(&mut self, agent: AgentId, local: u32, prompt: Prompt) -> Option<u32> {
        self.reactions.numbers.get(&(local, prompt)).copied().unwrap_or_else(|| self.new_reaction(agent, local, prompt))
    }

    #[cold]
    fn new_reaction(&mut self, agent: AgentId, local: u32, prompt: Prompt) -> Option<u32> {
        let Reactions { numbers, all, bytes, .. } = &mut self.reactions;
        *numbers.entry((local, prompt)).or_insert_with(|| {
            *bytes += 48;
            let offer = match prompt {
                Prompt::Decision(offer) | Prompt::Startle(offer) => offer,
                Prompt::Post(post) => {
                    let (machine, state, message) =
                        (self.system.behaviour(agent), self.tables.state(local), self.tables.message(post));
                    machine.route(agent, state, message).filter(|_| machine.listens(state, message.kind))?
                }
            };
            *bytes += 2 * size_of::<Reaction>();
            all.push(Reaction { local, prompt, offer, plain: None });
            Some(all.len() as u32 - 1)
        })
    }

    /// Without a `context`, the reaction is one that never has any.
    pub(super) fn outcomes(&mut self, agent: AgentId, reaction: u32, context: Option<Context>) -> Rc<Outcomes> {
        let Reaction { local, prompt, offer, .. } = self.reactions.all[reaction as usize];
        if let Some(mut turn) = self.forced.clone().filter(|turn| (turn.agent, turn.stimulus.offer) == (agent, offer)) {
            let (context, mut before) = (context.unwrap_or_default(), self.tables.state(local).clone());
            before.renumber_conversations(context.opened);
            if let (Prompt::Post(post), Some(message)) = (prompt, &mut turn.stimulus.message) {
                message.conversation = self.tables.message(post).conversation;
            }
            return Rc::new(Outcomes { all: vec![self.outcome(&before, turn, &context).0], sampled: None });
        }
        let key = context.map(|context| (reaction, context));
        if let Some(known) = key.as_ref().and_then(|key| self.reactions.in_context.get(key)) {
            return known.clone();
        }
        let context = key.as_ref().map(|(_, context)| context.clone()).unwrap_or_default();
        let outcomes = Rc::new(self.work_out(agent, &self.reactions.all[reaction as usize].clone(), &context));
        let size = |outcome: &StepOutcome| {
            size_of::<StepOutcome>() + 64 + 24 * outcome.effects.len() + 96 * outcome.others.len()
        };
        self.reactions.bytes +=
            128 + outcomes.all.iter().map(size).sum::<usize>() + key.as_ref().map_or(0, |_| 2 * size_of::<Context>());
        match key {
            Some(key) => _ = self.reactions.in_context.insert(key, outcomes.clone()),
            None => self.reactions.all[reaction as usize].plain = Some(outcomes.clone()),
        }
        outcomes
    }

    fn work_out(&mut self, agent: AgentId, reaction: &Reaction, context: &Context) -> Outcomes {
        let (machine, mut before) = (self.system.behaviour(agent), self.tables.state(reaction.local).clone());
        before.renumber_conversations(context.opened);
        let (mut outcomes, mut seen) = (Outcomes { all: Vec::new(), sampled: None }, FxHashSet::default());
        for lies in self.ways_to_lie(agent, reaction.offer, context) {
            let (mut turns, sampled) = self.turns(agent, &before, reaction, context, &lies);
            if turns.is_empty() && lies.is_empty() {
                // No sample met what is true of the inputs, but the loader has found some values that do.
                let settled =
                    context.settled.iter().cloned().chain(machine.possible_inputs(|_, _| Value::Unknown)).collect();
                turns = self.turns(agent, &before, reaction, &Context { settled, ..context.clone() }, &lies).0;
            }
            if let Prompt::Startle(offer) = reaction.prompt {
                let startles = |&(_, input, _): &(_, _, _)| machine.reconsiders(&before, input).contains(&offer);
                turns.retain(|turn| turn.lies.iter().any(startles));
            }
            outcomes.sampled = outcomes.sampled.or(sampled);
            let powers: SmallVec<_> = lies.iter().filter_map(|&(input, power)| Some((power?, input))).collect();
            // A lie that only does what the truth could have done is wasted, unless it lasts.
            let lasts = powers
                .iter()
                .any(|&(power, _): &(u16, _)| self.powers[usize::from(power)].operation == Operation::Hijack);
            for mut turn in turns {
                loop {
                    let (outcome, choices) = self.outcome(&before, turn.clone(), context);
                    let StepOutcome { local, effects, others, fired, facts, trouble, happenings, .. } = &outcome;
                    let key = |powers| {
                        (
                            *local,
                            effects.clone(),
                            format!("{others:?}"),
                            *fired,
                            facts.clone(),
                            *trouble,
                            happenings.clone(),
                            powers,
                        )
                    };
                    if (lasts || powers.is_empty() || !seen.contains(&key(SmallVec::new())))
                        && seen.insert(key(powers.clone()))
                    {
                        outcomes.all.push(StepOutcome { powers: powers.clone(), ..outcome });
                    }
                    turn.stimulus.pick += 1;
                    if turn.stimulus.pick >= choices {
                        break;
                    }
                }
            }
        }
        outcomes.all.shrink_to_fit();
        outcomes
    }

    /// What comes of one turn, and how many ways its free choice could have gone.
    fn outcome(&mut self, before: &MachineState, turn: Turn, context: &Context) -> (StepOutcome, u32) {
        let (agent, role) = (turn.agent, self.system.schema.outline_of(turn.agent));
        let (machine, mut after, mut output) = (self.system.behaviour(agent), before.clone(), Output::default());
        machine.step(agent, &mut after, &turn.stimulus, &mut output);
        let is_new_fact = |(belief, _): &&(BeliefId, Value)| {
            machine.outline[*belief].kind == BeliefKind::Fact
                && self.kept[role].contains(belief.index())
                && context.value_of(*belief).is_none()
        };
        let facts = turn.stimulus.told.iter().filter(is_new_fact).cloned().collect();
        let taken = turn.stimulus.message.as_ref().map(|message| Happening::Occurred(message.kind));
        let all = taken.into_iter().chain(output.events.iter().filter_map(Happening::of));
        let happenings = all.filter(|what| self.watched.happenings.binary_search(what).is_ok()).collect();
        let mut trouble = output.effects.iter().any(|it| matches!(it, Effect::Overrun)).then_some(Trouble::Overrun);
        for event in &output.events {
            match *event {
                EventKind::Entered(at) => self.tables.entered[role].grow_and_insert(at.state.index()),
                EventKind::Conflicted(fired, rival) => trouble = trouble.or(Some(Trouble::Conflict(fired, rival))),
                _ => {}
            }
        }
        let deciding = machine.outline[turn.stimulus.offer.decision].state;
        let trouble = trouble.or((after.has_failed() && !before.has_failed()).then_some(Trouble::Failure(deciding)));
        let opens = after.renumber_conversations(0) - context.opened;
        let (fired, choices, makes_use) = (output.fired, output.choices, output.made_use());
        let (local, powers) = (self.intern_local(agent, after), SmallVec::new());
        let (effects, others) = self.number_effects(agent, output.effects);
        let outcome =
            StepOutcome { local, effects, others, fired, facts, powers, opens, turn, makes_use, trouble, happenings };
        (outcome, choices)
    }

    fn number_effects(&mut self, agent: AgentId, effects: Vec<Effect>) -> (Vec<NumberedEffect>, Vec<Effect>) {
        let mut others = Vec::new();
        let number = |effect| match effect {
            Effect::Send(message) => NumberedEffect::Send(self.intern_post(Post { message, blanks: SmallVec::new() })),
            Effect::Forward(message) => {
                NumberedEffect::Forward(self.intern_post(Post { message: *message, blanks: SmallVec::new() }))
            }
            Effect::StartTimer(offer, after) => {
                NumberedEffect::Arm(self.tables.intern_purpose(Purpose::Decision(agent, offer)), nanoseconds(after))
            }
            Effect::StopTimer(offer) => {
                NumberedEffect::Disarm(self.tables.intern_purpose(Purpose::Decision(agent, offer)))
            }
            other => {
                others.push(other);
                NumberedEffect::Other(others.len() - 1)
            }
        };
        (effects.into_iter().map(number).collect(), others)
    }
}
