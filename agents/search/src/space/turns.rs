//! All that is worth telling an agent at one decision: the values of its blanks, and the lies among them.

use defeater_behaviours::MachineState;
use defeater_behaviours::expr::{Expr, Place};
use defeater_capture::{AgentId, BeliefId, BeliefKind, Offer, Operation, Value};
use defeater_runtime::{Behaviour, Lies, Stimulus, Turn};

use super::reaction::{Context, Prompt, Reaction};
use super::{Inexact, Space};
use crate::flow::{Holder, Use};
use crate::values::{Blank, Filler};

/// How one input is lied about: by this power, or for nothing because it has been hijacked.
type Lie = (BeliefId, Option<u16>);

impl Space<'_> {
    /// Each set of inputs that could be lied about at a decision, the smallest first.
    pub(super) fn ways_to_lie(&self, agent: AgentId, offer: Offer, context: &Context) -> Vec<Vec<Lie>> {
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
    pub(super) fn turns(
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
        let is_free =
            |belief: BeliefId| !self.scripted.contains(&(agent, belief)) && context.value_of(belief).is_none();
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

        let fixed = |place| match place {
            Place::Belief(belief) | Place::BeliefOf(_, belief) if told.contains(&belief) => {
                context.value_of(belief).cloned().unwrap_or_default()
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
}
