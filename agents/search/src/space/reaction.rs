//! What one state of one agent can do with one stimulus. Each is worked out once, by the step function.

use std::rc::Rc;

use defeater_behaviours::MachineState;
use defeater_behaviours::expr::{Expr, Place};
use defeater_capture::{AgentId, BeliefId, BeliefKind, DefaultId, EventKind, Offer, Operation, Value};
use defeater_runtime::{Behaviour, Effect, Happening, Lies, Output, Stimulus, Told, Turn, nanoseconds};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::tables::{Alarm, Post};
use super::{Inexact, Space, Trouble};
use crate::flow::{Holder, Use};
use crate::values::{Blank, Filler};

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

/// An effect, in the numbers of a search.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Deed {
    Send(u32),
    Forward(u32),
    Arm(u32, u64),
    Disarm(u32),
    /// Any other, by its position among the outcome's.
    Other(usize),
}

/// One way in which a step can go.
pub struct Outcome {
    pub local: u32,
    pub deeds: Vec<Deed>,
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
    pub all: Vec<Outcome>,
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

/// How one input is lied about: by this power, or for nothing because it has been hijacked.
type Lie = (BeliefId, Option<u16>);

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
        let size = |outcome: &Outcome| size_of::<Outcome>() + 64 + 24 * outcome.deeds.len() + 96 * outcome.others.len();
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
                    let Outcome { local, deeds, others, fired, facts, trouble, happenings, .. } = &outcome;
                    let key = |powers| {
                        (
                            *local,
                            deeds.clone(),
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
                        outcomes.all.push(Outcome { powers: powers.clone(), ..outcome });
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
    fn outcome(&mut self, before: &MachineState, turn: Turn, context: &Context) -> (Outcome, u32) {
        let (agent, role) = (turn.agent, self.system.schema.outline_of(turn.agent));
        let (machine, mut after, mut output) = (self.system.behaviour(agent), before.clone(), Output::default());
        machine.step(agent, &mut after, &turn.stimulus, &mut output);
        let is_new_fact = |(belief, _): &&(BeliefId, Value)| {
            machine.outline[*belief].kind == BeliefKind::Fact
                && self.kept[role].contains(belief.index())
                && context.settled.iter().all(|(settled, _)| settled != belief)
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
        let (opens, Output { fired, choices, .. }, makes_use) =
            (after.renumber_conversations(0) - context.opened, &output, output.made_use());
        let (fired, choices) = (*fired, *choices);
        let (local, (deeds, others)) = (self.intern_local(agent, after), self.deeds(agent, output.effects));
        (
            Outcome {
                local,
                deeds,
                others,
                fired,
                facts,
                powers: SmallVec::new(),
                opens,
                turn,
                makes_use,
                trouble,
                happenings,
            },
            choices,
        )
    }

    /// Each set of inputs that could be lied about at a decision, the smallest first.
    fn ways_to_lie(&self, agent: AgentId, offer: Offer, context: &Context) -> Vec<Vec<Lie>> {
        let machine = self.system.behaviour(agent);
        let mut ways: Vec<Vec<Lie>> = vec![context.hijacked.iter().map(|&input| (input, None)).collect()];
        // Where any value could be true, there is nothing to lie about.
        let is_bound = |input: &&BeliefId| {
            self.scripted.contains(&(agent, **input))
                || machine.truth.as_ref().is_some_and(|truth| truth.inputs.contains(input))
        };
        for &input in
            machine.reads(offer.decision).iter().filter(is_bound).filter(|input| !context.hijacked.contains(input))
        {
            let fewer: Vec<_> =
                ways.iter().filter(|way| way.len() < context.hijacked.len() + self.budget as usize).cloned().collect();
            for (_, power) in self.powers.iter().zip(0..).filter(|(power, _)| power.is_at(agent, input)) {
                ways.extend(fewer.iter().map(|way| [&way[..], &[(input, Some(power))]].concat()));
            }
        }
        ways.sort_by_key(Vec::len);
        ways
    }

    /// Every turn that matters, with these inputs lied about, and a value that could only be sampled.
    fn turns(
        &self,
        agent: AgentId,
        state: &MachineState,
        reaction: &Reaction,
        context: &Context,
        lies: &[Lie],
    ) -> (Vec<Turn>, Option<Inexact>) {
        let (role, offer) = (self.system.schema.outline_of(agent), reaction.offer);
        let (machine, post) = (
            &self.system.behaviours[role],
            if let Prompt::Post(post) = reaction.prompt { Some(self.tables.post(post)) } else { None },
        );
        let is_lie = |input: BeliefId| lies.iter().any(|(lied, _)| *lied == input);
        let is_free = |belief: BeliefId| {
            !self.scripted.contains(&(agent, belief)) && context.settled.iter().all(|(settled, _)| *settled != belief)
        };
        let is_unknown = |belief: &&BeliefId| {
            machine.outline[**belief].kind == BeliefKind::Input || !machine.beliefs(state)[belief.index()].is_known()
        };
        let told: Vec<BeliefId> = machine.reads(offer.decision).iter().filter(is_unknown).copied().collect();

        // What an input really is has a place of its own, wherever the agent is not told that.
        let real = |input: BeliefId| {
            if told.contains(&input) && !is_lie(input) { Place::Belief(input) } else { Place::BeliefOf(agent, input) }
        };
        let bound = machine.truth.as_ref().filter(|truth| {
            truth.inputs.iter().any(|input| told.contains(input)) && truth.inputs.iter().all(|&input| is_free(input))
        });
        let reals: Vec<_> =
            bound.iter().flat_map(|truth| &truth.inputs).map(|&input| (input, Expr::Read(real(input)))).collect();
        let truth = bound.map(|truth| {
            truth
                .condition
                .substitute(&|place| reals.iter().find(|(input, _)| place == Place::Belief(*input)).map(|(_, it)| it))
        });

        // Every rule of a cycle sees what opened it, and not only those that this decision weighs.
        let by_cycle =
            |place| machine.base_of(offer.decision).map(|_| self.flows.by_cycle(role, offer.decision, place));
        let fields =
            post.iter().flat_map(|post| post.blanks.iter().map(|&field| Place::Field(post.message.kind, field)));
        let mut blanks: Vec<_> = fields
            .map(|place| Blank { place, ty: machine.type_of(place), lasting: by_cycle(place).unwrap_or_default() })
            .collect();
        for &belief in told.iter().filter(|&&belief| is_free(belief) || is_lie(belief)) {
            let (holder, info) = (Holder::Belief(role, belief), &machine.outline[belief]);
            let lasting = by_cycle(Place::Belief(belief)).unwrap_or_else(|| {
                if info.kind == BeliefKind::Fact { self.flows.of(holder) } else { self.flows.between_steps(holder) }
            });
            blanks.push(Blank { place: Place::Belief(belief), ty: &info.ty, lasting });
        }
        let hidden = reals.iter().map(|(input, _)| *input).filter(|&input| real(input) != Place::Belief(input));
        blanks.extend(hidden.map(|input| Blank {
            place: real(input),
            ty: &machine.outline[input].ty,
            lasting: Use::default(),
        }));

        let settled = |belief: BeliefId| {
            context.settled.iter().find(|(settled, _)| *settled == belief).map(|(_, value)| value.clone())
        };
        let fixed = |place| match place {
            Place::Belief(belief) | Place::BeliefOf(_, belief) if told.contains(&belief) => {
                settled(belief).unwrap_or_default()
            }
            other => machine.read_at(agent, state, offer, post.map(|post| &post.message), other),
        };
        let (flows, vocabulary, truth) = (&self.flows, &self.vocabulary, truth.as_ref());
        let fillings = Filler { machine, role, flows, vocabulary, decision: offer.decision, fixed: &fixed, truth }
            .fill(&mut blanks);

        let turn = |values: Vec<Value>| {
            let read = |place| {
                blanks
                    .iter()
                    .position(|blank| blank.place == place)
                    .map_or_else(|| fixed(place), |at| values[at].clone())
            };
            let mut stimulus = Stimulus { message: post.map(|post| post.message.clone()), ..Stimulus::silent(offer) };
            stimulus.message.iter_mut().for_each(|message| {
                message
                    .fields
                    .iter_mut()
                    .enumerate()
                    .for_each(|(at, field)| *field = read(Place::Field(message.kind, at)))
            });
            stimulus.told = match machine.reads(offer.decision) {
                [] => context.settled.clone(),
                _ => told
                    .iter()
                    .map(|&belief| (belief, read(Place::Belief(belief))))
                    .filter(|(_, value)| value.is_known())
                    .collect(),
            };
            let mut recorded = Lies::new();
            for &(input, power) in lies {
                match (read(real(input)), power) {
                    (really, Some(_)) if really == read(Place::Belief(input)) => return None,
                    (really, None) if really == read(Place::Belief(input)) => {}
                    (really, _) => recorded.push((
                        power.map_or(Operation::Hijack, |at| self.powers[usize::from(at)].operation),
                        input,
                        really,
                    )),
                }
            }
            Some(Turn { agent, stimulus, lies: recorded })
        };
        let sampled = fillings.sampled.map(|place| match place {
            Place::Belief(belief) | Place::BeliefOf(_, belief) => Inexact::Belief(role, belief),
            Place::Field(kind, field) => Inexact::Field(kind, field),
            _ => unreachable!("only beliefs and fields are left blank"),
        });
        (fillings.ways.into_iter().filter_map(turn).collect(), sampled)
    }

    fn deeds(&mut self, agent: AgentId, effects: Vec<Effect>) -> (Vec<Deed>, Vec<Effect>) {
        let mut others = Vec::new();
        let deed = |effect| match effect {
            Effect::Send(message) => Deed::Send(self.intern_post(Post { message, blanks: SmallVec::new() })),
            Effect::Forward(message) => {
                Deed::Forward(self.intern_post(Post { message: *message, blanks: SmallVec::new() }))
            }
            Effect::StartTimer(offer, after) => {
                Deed::Arm(self.tables.intern_alarm(Alarm::Decision(agent, offer)), nanoseconds(after))
            }
            Effect::StopTimer(offer) => Deed::Disarm(self.tables.intern_alarm(Alarm::Decision(agent, offer))),
            other => {
                others.push(other);
                Deed::Other(others.len() - 1)
            }
        };
        (effects.into_iter().map(deed).collect(), others)
    }
}
