//! The fewest stimuli that tell two versions of an agent apart.
//!
//! Each version runs alone, and both are given the same. A version with free choices is followed in all of them at
//! once, so that the two differ only if one can send what the other cannot.

mod alphabet;
mod naming;
mod side;

use std::time::Duration;

use defeater_behaviours::{Machine, Program, Verb};
use defeater_capture::{Schema, Text, Value};
use defeater_runtime::nanoseconds;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use crate::space::common_divisor;
use alphabet::Alphabet;
pub use naming::NamedMessage;
use naming::{Naming, Values};
use side::Side;

/// A message is tried at every tick before the next timer, if there are no more than this.
const MOST_TICKS: u64 = 256;
/// A version that leaves more messages than this unread is followed no further.
const MOST_UNREAD: usize = 4;
const MOST_BYTES: usize = 1 << 30;
/// Of a family whose members may behave differently, this many are compared.
const MOST_MEMBERS: u32 = 8;

/// One thing that the world does to both versions.
#[derive(Clone, Debug, PartialEq)]
pub struct Nudge {
    /// What happens.
    pub what: Occasion,
    /// The facts and inputs that are then read. They hold until an input is read a second time.
    pub told: Values,
}

/// What sets an agent going.
#[derive(Clone, Debug, PartialEq)]
pub enum Occasion {
    /// It starts.
    Start,
    /// It reads its inputs again.
    Reading,
    /// A message comes.
    Message(NamedMessage),
    /// So much time passes.
    Wait(Duration),
}

/// What can be seen of an agent from outside.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    /// It sends this.
    Sent(NamedMessage),
    /// It enters this state. That is looked at only if neither version ever sends anything.
    Entered(Text),
}

/// Why two versions that were not told apart may yet differ.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Doubt {
    /// The comparison came to its limit of steps or memory.
    Limit,
    /// Only some values of this field, fact or input were tried.
    Sampled(Text),
    /// Messages were tried only at some of the instants between two timers.
    Timing,
    /// Messages were given only in the first conversation that each version expected.
    Conversations,
    /// Messages pile up in one version, or it goes on without pause.
    Backlog,
    /// Only the first few members of the family were compared.
    Members,
}

/// How one agent's versions compare.
pub struct Comparison {
    /// Its name in the new version.
    pub agent: Text,
    /// Whether states are compared, for want of messages.
    pub is_by_states: bool,
    /// How they part, if they do.
    pub parting: Option<Parting>,
    /// With a parting, why there may be a shorter one.
    pub doubts: Vec<Doubt>,
}

/// Some stimuli, and what the old and the new version do at the last.
pub struct Parting {
    /// The start is among them only if something is told at it.
    pub nudges: Vec<Nudge>,
    /// At least one of the two cannot do what the other does here.
    pub signs: [Vec<Sign>; 2],
}

/// How the agents of two programs compare. They are paired by name, unless each program has only one.
pub struct Difference {
    /// It names the agents in the stimuli and the signs.
    pub schema: Schema,
    /// For each agent or family that both have.
    pub comparisons: Vec<Comparison>,
    /// Their positions among the old outlines and the new.
    pub pairs: Vec<[usize; 2]>,
}

impl Difference {
    /// Each agent may take `most_steps` steps.
    pub fn new(programs: [&Program; 2], most_steps: u64) -> Self {
        let naming = Naming::new(programs.map(Program::schema));
        let compare = |&roles: &[usize; 2]| {
            let machines = [0, 1].map(|at| &programs[at].system.behaviours[roles[at]]);
            let is_by_states = machines.iter().all(|machine| is_silent(machine));
            let members = machines.iter().map(|machine| machine.outline.members.count).min().unwrap_or(0);
            let members = if machines.iter().any(|machine| machine.reads_self()) { members } else { members.min(1) };
            let (mut doubts, mut parting) = (IndexSet::new(), None::<Parting>);
            for member in (0..members.min(MOST_MEMBERS)).filter(|_| !machines[0].is_like(machines[1])) {
                let sides = [0, 1].map(|at| Side::new(programs[at], roles[at], member, naming.of(at), is_by_states));
                let mut comparer = Comparer::new(sides, most_steps);
                parting = parting.into_iter().chain(comparer.run()).min_by_key(|parting| parting.nudges.len());
                doubts.extend(comparer.doubts().chain((members > MOST_MEMBERS).then_some(Doubt::Members)));
            }
            doubts.extend((machines[0].converses() != machines[1].converses()).then_some(Doubt::Conversations));
            let agent = machines[1].outline.name.clone();
            Comparison { agent, is_by_states, parting, doubts: doubts.into_iter().collect() }
        };
        let comparisons = naming.pairs.iter().map(compare).collect();
        Self { schema: naming.schema, comparisons, pairs: naming.pairs }
    }
}

/// The states that each version may be in, and the facts that the world has settled.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Pair {
    locals: [Vec<u32>; 2],
    facts: Values,
}

/// Goes through the pairs of one agent, breadth first.
struct Comparer<'a> {
    sides: [Side<'a>; 2],
    alphabet: Alphabet,
    /// In the order found, each with the pair before it and the way from there.
    pairs: IndexMap<Pair, Option<(usize, Nudge)>, FxBuildHasher>,
    most_steps: u64,
    tick_ns: u64,
    is_at_limit: bool,
    skips_instants: bool,
    /// While both have one clock and those agree, it cannot matter when a message comes.
    are_in_step: bool,
}

impl<'a> Comparer<'a> {
    fn new(sides: [Side<'a>; 2], most_steps: u64) -> Self {
        let machines = sides.each_ref().map(|side| side.machine);
        let whole_ns = machines.iter().flat_map(|it| it.outline.timers()).map(nanoseconds).fold(0, common_divisor);
        let first = Pair { locals: [vec![0], vec![0]], facts: Vec::new() };
        Self {
            sides,
            alphabet: Alphabet::default(),
            pairs: IndexMap::from_iter([(first, None)]),
            most_steps,
            tick_ns: (whole_ns / 2).max(1),
            is_at_limit: false,
            skips_instants: false,
            are_in_step: machines.into_iter().all(Machine::is_flat),
        }
    }

    fn doubts(&self) -> impl Iterator<Item = Doubt> {
        let own = [(self.is_at_limit, Doubt::Limit), (self.skips_instants && !self.are_in_step, Doubt::Timing)];
        let own = own.into_iter().filter_map(|(applies, doubt)| applies.then_some(doubt));
        own.chain(self.alphabet.doubts.iter().chain(self.sides.iter().flat_map(|side| &side.doubts)).cloned())
    }

    fn run(&mut self) -> Option<Parting> {
        for at in 0.. {
            let pair = self.pairs.get_index(at)?.0.clone();
            let mut nudges =
                Vec::from_iter(self.occasions(at).into_iter().rev().map(|what| Nudge { what, told: Vec::new() }));
            while let Some(nudge) = nudges.pop() {
                let [old, new] = &self.sides;
                self.is_at_limit = old.steps + new.steps > self.most_steps || old.bytes + new.bytes > MOST_BYTES;
                if self.is_at_limit {
                    return None;
                }
                match [0, 1].map(|side| self.sides[side].react(&pair.locals[side], &nudge, &pair.facts)) {
                    [Err(needed), _] | [_, Err(needed)] => {
                        let values = self.alphabet.values(&self.sides, None, &needed);
                        let with = |value: &Value| Nudge {
                            told: [&nudge.told[..], &[(needed.clone(), value.clone())]].concat(),
                            ..nudge.clone()
                        };
                        nudges.extend(
                            values
                                .iter()
                                .rev()
                                .map(with)
                                .filter(|it| self.sides.iter().all(|side| side.could_be(&it.told))),
                        );
                    }
                    [Ok(None), _] | [_, Ok(None)] => {}
                    [Ok(Some(old)), Ok(Some(new))] => {
                        if let Some(signs) = self.follow(at, &nudge, old, new) {
                            return Some(Parting { nudges: self.way_to(at, nudge), signs });
                        }
                    }
                }
            }
        }
        None
    }

    fn occasions(&mut self, at: usize) -> Vec<Occasion> {
        let (pair, Some(_)) = self.pairs.get_index(at).expect("it has been found") else {
            return vec![Occasion::Start];
        };
        let locals =
            || self.sides.iter().zip(&pair.locals).flat_map(|(side, all)| all.iter().map(move |&local| (side, local)));
        if locals().any(|(side, local)| side.is_paused(local)) {
            return vec![Occasion::Reading];
        }
        if locals().any(|(side, local)| side.unread(local) > MOST_UNREAD) {
            self.alphabet.doubts.insert(Doubt::Backlog);
            return Vec::new();
        }
        let clocks = IndexSet::<Vec<u64>>::from_iter(locals().map(|(side, local)| side.timers_ns(local).collect()));
        self.are_in_step &= clocks.len() == 1;
        let kinds = IndexSet::<_>::from_iter(locals().flat_map(|(side, local)| side.kinds_awaited(local)));
        let mut occasions = Vec::new();
        for kind in &kinds {
            let posts = self.alphabet.posts(&self.sides, kind);
            let is_taken = |post: &&NamedMessage| locals().any(|(side, local)| side.would_take(local, post));
            occasions.extend(posts.iter().filter(is_taken).cloned().map(Occasion::Message));
        }
        if let Some(&next_ns) = clocks.iter().flatten().min() {
            // Two short waits in a row are no more than one.
            let ticks =
                if kinds.is_empty() || self.fired_nothing(at) { 0 } else { next_ns.saturating_sub(1) / self.tick_ns };
            self.skips_instants |= ticks > MOST_TICKS;
            let sooner = (if ticks > MOST_TICKS { ticks } else { 1 }..=ticks).map(|tick| tick * self.tick_ns);
            occasions.extend([next_ns].into_iter().chain(sooner).map(|ns| Occasion::Wait(Duration::from_nanos(ns))));
        }
        occasions
    }

    /// Whether the wait that led to a pair was over before any timer.
    fn fired_nothing(&self, at: usize) -> bool {
        let Some((before, Nudge { what: Occasion::Wait(waited), .. })) = &self.pairs[at] else { return false };
        let (before, _) = self.pairs.get_index(*before).expect("it has been found");
        let mut timers =
            self.sides.iter().zip(&before.locals).flat_map(|(side, all)| all.iter().flat_map(|&it| side.timers_ns(it)));
        timers.all(|left_ns| left_ns > nanoseconds(*waited))
    }

    /// Keeps the pairs that a nudge leads to, unless the versions part at it.
    fn follow(
        &mut self,
        at: usize,
        nudge: &Nudge,
        old: side::Reactions,
        new: side::Reactions,
    ) -> Option<[Vec<Sign>; 2]> {
        let own =
            |one: &side::Reactions, other: &side::Reactions| one.keys().find(|it| !other.contains_key(*it)).cloned();
        let (only_old, only_new) = (own(&old, &new), own(&new, &old));
        if only_old.is_some() || only_new.is_some() {
            let any = |all: side::Reactions| all.into_keys().next();
            return Some([only_old.or(any(old)), only_new.or(any(new))].map(Option::unwrap_or_default));
        }
        let mut facts = self.pairs.get_index(at).expect("it has been found").0.facts.clone();
        facts.extend(
            nudge
                .told
                .iter()
                .filter(|(name, value)| value.is_known() && self.sides.iter().any(|side| side.is_fact(name)))
                .cloned(),
        );
        facts.sort();
        for (signs, locals) in old {
            let pair = Pair { locals: [locals, new[&signs].clone()], facts: facts.clone() };
            self.pairs.entry(pair).or_insert_with(|| Some((at, nudge.clone())));
        }
        None
    }

    fn way_to(&self, at: usize, last: Nudge) -> Vec<Nudge> {
        let back = std::iter::successors(self.pairs[at].as_ref(), |(before, _)| self.pairs[*before].as_ref());
        let mut nudges = Vec::from_iter([last].into_iter().chain(back.map(|(_, nudge)| nudge.clone())));
        nudges.pop_if(|start| start.told.is_empty());
        nudges.reverse();
        nudges
    }
}

/// Whether nothing that an agent does reaches another.
fn is_silent(machine: &Machine) -> bool {
    let reaches = |verb: &Verb| matches!(verb, Verb::Start | Verb::Stop | Verb::Directory(..));
    machine.sends.is_empty() && !machine.actions().any(|action| reaches(&action.verb))
}
