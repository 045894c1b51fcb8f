//! One version of an agent, alone: what it does with each nudge, until it needs another.

use defeater_behaviours::expr::{Place, Truth};
use defeater_behaviours::{Machine, MachineState, Program, Verb};
use defeater_capture::{
    AgentId, BeliefId, BeliefKind, DecisionId, EventKind, KindId, Message, Offer, Schema, Text, Trigger, Value,
};
use defeater_runtime::{Behaviour, Effect, Output, Stimulus, nanoseconds};
use fixedbitset::FixedBitSet;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::naming::{NamedMessage, Numbers, value_of};
use super::{Doubt, Nudge, Occasion, Sign};
use crate::Flows;

/// A version that takes more steps than this for one nudge, or gives more signs, is followed no further.
const MOST_STEPS: usize = 100_000;
const MOST_SIGNS: usize = 2_000;

/// For each run of signs that it can give, the states that it may then be in.
pub type Reactions = IndexMap<Vec<Sign>, Vec<u32>, FxBuildHasher>;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Local {
    state: MachineState,
    /// The time that each has left, least first.
    timers: Vec<(u64, Offer)>,
    mailbox: Vec<Message>,
}

impl Local {
    fn new(state: MachineState) -> Self {
        Self { state, timers: Vec::new(), mailbox: Vec::new() }
    }
}

/// A reaction that is under way.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Draft {
    local: Local,
    signs: Vec<Sign>,
    /// The inputs that it has read.
    read: Vec<BeliefId>,
}

pub struct Side<'a> {
    pub machine: &'a Machine,
    pub role: usize,
    pub me: AgentId,
    pub schema: &'a Schema,
    pub numbers: &'a Numbers,
    pub flows: Flows<'a>,
    /// The places whose values can end up in a message.
    pub outgoing: FxHashSet<Place>,
    pub doubts: IndexSet<Doubt>,
    pub steps: u64,
    pub bytes: usize,
    kinds: FxHashMap<&'a str, KindId>,
    kept: FixedBitSet,
    locals: IndexSet<Local, FxBuildHasher>,
    is_by_states: bool,
}

impl<'a> Side<'a> {
    pub fn new(program: &'a Program, role: usize, member: u32, numbers: &'a Numbers, is_by_states: bool) -> Self {
        let (machine, schema, flows) =
            (&program.system.behaviours[role], program.schema(), Flows::new(&program.system, []));
        let (outgoing, mut kept) = (outgoing(machine), flows.kept(role));
        for place in &outgoing {
            if let Place::Belief(belief) = place {
                kept.grow_and_insert(belief.index());
            }
        }
        let first = Local::new(machine.initial());
        Self {
            machine,
            role,
            me: AgentId(machine.outline.members.first + member),
            schema,
            numbers,
            flows,
            outgoing,
            doubts: IndexSet::new(),
            steps: 0,
            bytes: 0,
            kinds: schema.kinds.iter().enumerate().map(|(at, kind)| (kind.name.as_str(), at.into())).collect(),
            kept,
            locals: IndexSet::from_iter([first]),
            is_by_states,
        }
    }

    /// A kind of message that it ever listens for.
    pub fn kind(&self, name: &str) -> Option<KindId> {
        self.kinds.get(name).copied().filter(|&kind| self.machine.hears(kind))
    }

    /// A fact or an input.
    pub fn told(&self, name: &str) -> Option<BeliefId> {
        self.machine.outline.beliefs.iter().position(|it| it.name == name && it.kind.is_told()).map(BeliefId::from)
    }

    pub fn is_fact(&self, name: &str) -> bool {
        self.told(name).is_some_and(|belief| self.machine.outline[belief].kind == BeliefKind::Fact)
    }

    /// Whether nothing that is true of its inputs rules these values out.
    pub fn could_be(&self, told: &[(Text, Value)]) -> bool {
        let read = |place| match place {
            Place::Belief(input) => value_of(told, &self.machine.outline[input].name).cloned().unwrap_or_default(),
            _ => Value::Unknown,
        };
        self.machine.truth.as_ref().is_none_or(|truth| truth.condition.truth(&read) != Truth::False)
    }

    pub fn is_paused(&self, local: u32) -> bool {
        !self.next(&self.locals[local as usize]).is_empty()
    }

    pub fn unread(&self, local: u32) -> usize {
        self.locals[local as usize].mailbox.len()
    }

    pub fn timers_ns(&self, local: u32) -> impl Iterator<Item = u64> {
        self.locals[local as usize].timers.iter().map(|(left_ns, _)| *left_ns)
    }

    pub fn kinds_awaited(&self, local: u32) -> impl Iterator<Item = Text> {
        self.awaited(&self.locals[local as usize].state).map(|(_, kind)| self.schema[kind].name.clone())
    }

    pub fn would_take(&self, local: u32, post: &NamedMessage) -> bool {
        self.message(post).is_some_and(|it| self.takers(&self.locals[local as usize].state, &it).next().is_some())
    }

    fn awaited(&self, state: &MachineState) -> impl Iterator<Item = (Offer, KindId)> {
        let offers = self.machine.offers(&self.machine.sketch(state)).into_iter();
        offers.filter_map(|it| {
            if let Trigger::Message(kind) = self.machine.outline[it.decision].trigger { Some((it, kind)) } else { None }
        })
    }

    fn takers(&self, state: &MachineState, message: &Message) -> impl Iterator<Item = Stimulus> {
        let stimulus = |(offer, _): (Offer, _)| Stimulus { message: Some(message.clone()), ..Stimulus::silent(offer) };
        let all = self.awaited(state).filter(|(_, kind)| *kind == message.kind).map(stimulus);
        all.map(|it| it.addressed(self.me, self.machine, state)).filter(|it| self.machine.can_take(self.me, state, it))
    }

    fn own(&self, value: &Value) -> Value {
        value.renamed(&|agent| self.numbers.own(agent))
    }

    fn message(&self, post: &NamedMessage) -> Option<Message> {
        let (kind, from) = (self.kind(&post.kind)?, self.numbers.own(post.peer));
        let value =
            |field: &defeater_capture::Field| field.ty.admit(self.own(value_of(&post.fields, &field.name)?)).ok();
        let fields = self.schema[kind].fields.iter().map(value).collect::<Option<_>>()?;
        Some(Message { kind, from, to: self.me, conversation: None, reply_within_ns: None, fields })
    }

    /// What it may decide on next, each with where in the mailbox its message is.
    fn next(&self, Local { state, timers, mailbox }: &Local) -> Vec<(Stimulus, Option<usize>)> {
        if let Some(pending) = self.machine.pending(state) {
            return vec![(Stimulus::silent(pending), None)];
        }
        let mut messages =
            mailbox.iter().enumerate().map(|(at, it)| Vec::from_iter(self.takers(state, it).map(|it| (it, Some(at)))));
        let due = timers.iter().filter(|(left_ns, _)| *left_ns == 0).map(|(_, timer)| (Stimulus::silent(*timer), None));
        let due = due.filter(|(it, _)| self.machine.can_take(self.me, state, it));
        messages.find(|takers| !takers.is_empty()).unwrap_or_else(|| due.collect())
    }

    /// Gives `None` if it goes on and on. Fails with the name of a fact or an input that has no value yet.
    pub fn react(&mut self, locals: &[u32], nudge: &Nudge, facts: &[(Text, Value)]) -> Result<Option<Reactions>, Text> {
        let (mut drafts, mut reactions) = (IndexSet::<_, FxBuildHasher>::default(), Reactions::default());
        for &local in locals {
            let mut local = self.locals[local as usize].clone();
            match &nudge.what {
                Occasion::Message(post) => local.mailbox.extend(self.message(post)),
                Occasion::Wait(time) => local.timers.iter_mut().for_each(|(left_ns, _)| *left_ns -= nanoseconds(*time)),
                Occasion::Start | Occasion::Reading => {}
            }
            drafts.insert(Draft { local, signs: Vec::new(), read: Vec::new() });
        }
        for at in 0.. {
            let Some(draft) = drafts.get_index(at).cloned() else { break };
            let mut next = match nudge.what {
                Occasion::Start if at == 0 => vec![(Stimulus::silent(DecisionId::START), None)],
                _ => self.next(&draft.local),
            };
            if next.len() > 1 && next[0].1.is_some() {
                self.doubts.insert(Doubt::Conversations);
                next.truncate(1);
            }
            let rereads = |(it, _): &(Stimulus, _)| {
                self.machine.reads(it.offer.decision).iter().any(|it| draft.read.contains(it))
            };
            if at > MOST_STEPS || draft.signs.len() > MOST_SIGNS {
                self.doubts.insert(Doubt::Backlog);
                return Ok(None);
            } else if next.is_empty() || next.iter().any(rereads) {
                let (local, is_new) = self.locals.insert_full(draft.local);
                self.bytes += if is_new { 256 + self.locals[local].state.bytes() } else { 0 };
                reactions.entry(draft.signs).or_default().push(local as u32);
            } else {
                for (stimulus, letter) in next {
                    drafts.extend(self.decide(&draft, stimulus, letter, &[&nudge.told, facts].concat())?);
                }
            }
        }
        // Every way goes round a loop in silence.
        if reactions.is_empty() {
            let local = self.locals.insert_full(Local::new(self.machine.silenced())).0;
            reactions.insert(drafts.pop().map(|draft| draft.signs).unwrap_or_default(), vec![local as u32]);
        }
        for locals in reactions.values_mut() {
            locals.sort_unstable();
            locals.dedup();
        }
        Ok(Some(reactions))
    }

    /// Makes one decision, in each way that a free choice can go.
    fn decide(
        &mut self,
        before: &Draft,
        mut stimulus: Stimulus,
        letter: Option<usize>,
        known: &[(Text, Value)],
    ) -> Result<Vec<Draft>, Text> {
        let (machine, mut before) = (self.machine, before.clone());
        for &belief in machine.reads(stimulus.offer.decision) {
            let info = &machine.outline[belief];
            before.read.extend((info.kind == BeliefKind::Input).then_some(belief));
            let value = self.own(value_of(known, &info.name).ok_or_else(|| info.name.clone())?);
            stimulus.told.extend(info.ty.admit(value).ok().filter(Value::is_known).map(|value| (belief, value)));
        }
        letter.map(|at| before.local.mailbox.remove(at));
        before.local.timers.retain(|(_, timer)| *timer != stimulus.offer);
        let (mut drafts, mut choices) = (Vec::new(), 1);
        while stimulus.pick < choices {
            let (mut draft, mut output) = (before.clone(), Output::default());
            machine.step(self.me, &mut draft.local.state, &stimulus, &mut output);
            (self.steps, stimulus.pick, choices) = (self.steps + 1, stimulus.pick + 1, output.choices);
            self.heed(&mut draft, output);
            drafts.push(draft);
        }
        Ok(drafts)
    }

    fn heed(&self, Draft { local, signs, .. }: &mut Draft, output: Output) {
        let order =
            |what: &str, agent| Sign::Sent(NamedMessage::new(what.into(), self.numbers.common(agent), Vec::new()));
        for effect in output.effects {
            match effect {
                Effect::Send(message) if message.to == self.me => {
                    local.mailbox.extend(self.machine.hears(message.kind).then_some(message))
                }
                Effect::Send(message) => signs.push(Sign::Sent(self.numbers.post(self.schema, &message))),
                Effect::Forward(message) => signs.push(Sign::Sent(self.numbers.post(self.schema, &message))),
                Effect::Directory(request) => signs.push(Sign::Sent(self.numbers.request(self.schema, &request))),
                Effect::Start(agent) => signs.push(order("start", agent)),
                Effect::Stop(agent) => signs.push(order("stop", agent)),
                Effect::StartTimer(timer, after) => {
                    local.timers.retain(|(_, running)| *running != timer);
                    local.timers.push((nanoseconds(after), timer));
                }
                Effect::StopTimer(timer) => local.timers.retain(|(_, running)| *running != timer),
                _ => {}
            }
        }
        for event in output.events.iter().filter(|_| self.is_by_states) {
            if let EventKind::Entered(at) = event {
                signs.push(Sign::Entered(self.machine.outline[at.state].name.clone()));
            }
        }
        local.timers.sort_unstable();
        if self.machine.has_ended(&local.state) && self.machine.pending(&local.state).is_none() {
            *local = Local::new(self.machine.silenced());
        }
        self.machine.forget_all_but(&mut local.state, &self.kept);
    }
}

/// What a message is made of or addressed by, and all that is copied or computed into that.
fn outgoing(machine: &Machine) -> FxHashSet<Place> {
    let mut places = FxHashSet::default();
    loop {
        let known = places.len();
        for action in machine.actions() {
            let is_outgoing = match action.verb {
                Verb::Assign(var) | Verb::Put(var) => places.contains(&Place::Belief(var)),
                Verb::Send(..) | Verb::Reply(..) | Verb::Forward(_) | Verb::Raise(_) => true,
                Verb::Directory(..) | Verb::Start | Verb::Stop => true,
                _ => false,
            };
            places.extend(action.operands.iter().filter(|_| is_outgoing).flat_map(|operand| operand.reads()));
        }
        if places.len() == known {
            return places;
        }
    }
}
