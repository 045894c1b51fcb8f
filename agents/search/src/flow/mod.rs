//! Where values go in a system, and what can ever depend on them.
//!
//! That says which beliefs a search may forget, and which values it may treat as one.

mod hazards;
mod usage;

use std::sync::Mutex;

use defeater_behaviours::expr::{Expr, Operator, Place};
use defeater_behaviours::{Action, Machine, Verb};
use defeater_capture::{BeliefId, BeliefKind, DecisionId, DefaultId, KindId, Trigger, Type};
use defeater_runtime::{Behaviour, System};
use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub use usage::Use;

use crate::property::{roles, subject};
use crate::slice::Slice;
use hazards::{adds, contested, ways_to_fail};
use usage::generalise;

/// Something that holds a value: a belief of the agents of one outline, or a field of one kind of message.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Holder {
    /// The position of the outline, and the belief.
    Belief(usize, BeliefId),
    /// The kind, and the position of the field.
    Field(KindId, usize),
}

impl Holder {
    /// What holds a place of the agents of one outline, if anything does.
    pub fn of(role: usize, place: Place) -> Option<Self> {
        match place {
            Place::Belief(belief) => Some(Self::Belief(role, belief)),
            Place::Field(kind, field) => Some(Self::Field(kind, field)),
            _ => None,
        }
    }
}

/// The use of every value in a system.
pub struct Flows<'a> {
    system: &'a System<Machine>,
    uses: FxHashMap<Holder, Use>,
    /// The part of that which is made between steps: by predicates, and in picking a message.
    between_steps: FxHashMap<Holder, Use>,
    /// For a kind of message that can come back to its sender, the kind that it comes back as.
    bounces: FxHashMap<KindId, KindId>,
    /// What [`by_cycle`](Self::by_cycle) has worked out.
    cycles: Mutex<FxHashMap<(usize, DecisionId, Place), Use>>,
    /// The assignments whose values decide whether two rules conflict.
    contested: FxHashSet<&'a Action>,
    slice: Slice,
}

impl<'a> Flows<'a> {
    /// The uses that the agents and these predicates make.
    pub fn new<'p>(system: &'a System<Machine>, predicates: impl IntoIterator<Item = &'p Expr>) -> Self {
        Self::within(system, predicates, Slice::default(), false)
    }

    /// The same, by the part of the system that is not cut. With `sees_conflicts`, what decides a conflict is a use too.
    pub(crate) fn within<'p>(
        system: &'a System<Machine>,
        predicates: impl IntoIterator<Item = &'p Expr>,
        slice: Slice,
        sees_conflicts: bool,
    ) -> Self {
        let sent =
            system.behaviours.iter().flat_map(|machine| machine.sends.iter().map(move |&(kind, _)| (machine, kind)));
        let bounces = sent.filter_map(|(machine, kind)| Some((kind, machine.bounce(kind)?))).collect();
        let mut flows = Self {
            system,
            uses: FxHashMap::default(),
            between_steps: FxHashMap::default(),
            bounces,
            cycles: Mutex::default(),
            contested: system.behaviours.iter().filter(|_| sees_conflicts).flat_map(contested).collect(),
            slice,
        };
        predicates.into_iter().for_each(|predicate| flows.add_predicate(predicate));
        for (role, machine) in system.behaviours.iter().enumerate() {
            machine.selections().for_each(|selection| flows.add_guard(role, selection, false));
        }
        flows.between_steps = flows.uses.clone();
        for (role, machine) in system.behaviours.iter().enumerate() {
            machine
                .bookkeeping()
                .for_each(|var| flows.uses.entry(Holder::Belief(role, var)).or_default().is_opaque = true);
            for default in flows.defaults(role).collect::<Vec<_>>() {
                // A decision that waits for a change is made again for any other value.
                let sees_any_change = machine.outline[default].trigger == Trigger::Change;
                machine[default].guards().for_each(|guard| flows.add_guard(role, guard, sees_any_change));
            }
            machine.composites().flat_map(|event| &event.when).for_each(|when| flows.add_guard(role, when, false));
        }
        flows.spread();
        flows
    }

    /// The use of whatever is held there.
    pub(crate) fn of(&self, holder: Holder) -> Use {
        self.uses.get(&holder).cloned().unwrap_or_default()
    }

    /// Whether anything can depend on a field of a message, at its receiver or when it comes back.
    pub(crate) fn matters(&self, kind: KindId, field: usize) -> bool {
        let mut kinds = std::iter::once(&kind).chain(self.bounces.get(&kind));
        kinds.any(|&kind| self.uses.get(&Holder::Field(kind, field)).is_some_and(Use::matters))
    }

    /// The use that is made of it other than by a step.
    pub(crate) fn between_steps(&self, holder: Holder) -> Use {
        self.between_steps.get(&holder).cloned().unwrap_or_default()
    }

    /// The use that a default's actions put the value at `place` to.
    pub(crate) fn by_default(&self, role: usize, default: DefaultId, place: Place) -> Use {
        let mut usage = Use::default();
        for action in &self.system.behaviours[role][default].actions {
            usage.absorb(self.by_action(role, action, place));
        }
        usage
    }

    /// The use that the whole cycle of rules which a decision opens makes of what is told there.
    ///
    /// Its conditions may also read other places, where no rule of the cycle can change those.
    pub fn by_cycle(&self, role: usize, opener: DecisionId, place: Place) -> Use {
        let machine = &self.system.behaviours[role];
        let (Some(base), Some(holder)) = (machine.base_of(opener), Holder::of(role, place)) else {
            return Use::default();
        };
        if matches!(place, Place::Belief(belief) if machine.outline[belief].kind == BeliefKind::Fact) {
            return self.of(holder);
        }
        let work_out = || {
            let ((rules, events), value) = (machine.cycle_of(base, opener), Expr::Read(place));
            let actions =
                || rules.iter().flat_map(|&rule| &machine[rule].actions).chain(events.iter().map(|it| &it.feed));
            let changed: IndexSet<_> = actions()
                .filter_map(|action| match action.verb {
                    Verb::Assign(var) | Verb::Put(var) | Verb::Forget(var) => Some(var),
                    _ => None,
                })
                .collect();
            let is_steady = |read| match read {
                Place::Belief(belief) => !changed.contains(&belief),
                Place::Field(kind, _) => machine.outline[opener].trigger == Trigger::Message(kind),
                other => other == Place::Me,
            };
            let guards =
                rules.iter().flat_map(|&rule| machine[rule].guards()).chain(events.iter().flat_map(|it| &it.when));
            let mut usage = self.between_steps(holder);
            for condition in guards.flat_map(Expr::conditions).filter(|it| it.reads().any(|read| read == place)) {
                usage.is_opaque |= !condition.reads().all(is_steady);
                usage.conditions.extend(condition.reads().all(is_steady).then(|| generalise(condition, &value)));
            }
            actions().for_each(|action| _ = usage.absorb(self.by_action(role, action, place)));
            usage
        };
        self.cycles.lock().expect("no holder panics").entry((role, opener, place)).or_insert_with(work_out).clone()
    }

    /// The beliefs that an agent must remember from one step to the next.
    pub(crate) fn kept(&self, role: usize) -> FixedBitSet {
        let beliefs = &self.system.behaviours[role].outline.beliefs;
        let is_kept = |&belief: &usize| {
            let uses = if beliefs[belief].kind == BeliefKind::Input { &self.between_steps } else { &self.uses };
            uses.get(&Holder::Belief(role, belief.into())).is_some_and(Use::matters)
        };
        (0..beliefs.len()).filter(is_kept).collect()
    }

    /// The vars, each with its outline, that are added to and that nothing depends on.
    pub(crate) fn tallies(&self) -> Vec<(usize, BeliefId)> {
        let mut tallies = IndexSet::new();
        for (role, machine) in self.system.behaviours.iter().enumerate() {
            let actions = self.defaults(role).flat_map(|default| &machine[default].actions);
            for action in actions.filter(|action| action.operands.iter().any(adds)) {
                if let Verb::Assign(var) = action.verb
                    && matches!(machine.outline[var].ty, Type::Number(_))
                    && !self.of(Holder::Belief(role, var)).matters()
                {
                    tallies.insert((role, var));
                }
            }
        }
        tallies.into_iter().collect()
    }

    fn defaults(&self, role: usize) -> impl Iterator<Item = DefaultId> {
        self.system.behaviours[role].default_ids().filter(move |&default| !self.slice.cuts_rule(role, default))
    }

    fn add_predicate(&mut self, predicate: &Expr) {
        predicate.conditions().into_iter().for_each(|condition| self.add_observed(condition, condition));
    }

    /// Each member has a value of its own, so what a quantifier asks of each is a predicate by itself.
    fn add_observed(&mut self, condition: &Expr, part: &Expr) {
        if let Expr::Apply(Operator::Quantify(..), asked) = part {
            return self.add_predicate(&asked[0]);
        }
        if let (Expr::Apply(Operator::BeliefOf(belief), _), Some(agents)) = (part, subject(self.system, part)) {
            for role in roles(self.system, agents) {
                self.uses.entry(Holder::Belief(role, *belief)).or_default().absorb(Use::by([condition], part));
            }
        }
        part.operands().iter().for_each(|operand| self.add_observed(condition, operand));
    }

    fn add_guard(&mut self, role: usize, guard: &Expr, is_opaque: bool) {
        for condition in guard.conditions() {
            for (holder, place) in condition.reads().filter_map(|place| Some((Holder::of(role, place)?, place))) {
                let usage = self.uses.entry(holder).or_default();
                usage.absorb(Use::by([condition], &Expr::Read(place)));
                usage.is_opaque |= is_opaque;
            }
        }
    }

    /// Passes each use back to the values that feed it, until nothing more is learnt.
    fn spread(&mut self) {
        let machines = self.system.behaviours.iter().enumerate();
        let actions: Vec<_> = machines
            .flat_map(|(role, machine)| {
                let feeds = machine.composites().map(|event| &event.feed);
                self.defaults(role)
                    .flat_map(move |default| &machine[default].actions)
                    .chain(feeds)
                    .map(move |action| (role, action))
            })
            .collect();
        let mut feeders = FxHashMap::<Holder, Vec<usize>>::default();
        for (at, &(role, action)) in actions.iter().enumerate() {
            let targets = (0..action.operands.len()).flat_map(|operand| self.targets(role, action, operand));
            targets.for_each(|target| feeders.entry(target).or_default().push(at));
        }
        let mut pending: IndexSet<usize, FxBuildHasher> = (0..actions.len()).collect();
        while let Some((role, action)) = pending.pop().map(|at| actions[at]) {
            for place in action.operands.iter().flat_map(Expr::reads) {
                let (Some(holder), usage) = (Holder::of(role, place), self.by_action(role, action, place)) else {
                    continue;
                };
                if self.uses.entry(holder).or_default().absorb(usage) {
                    pending.extend(feeders.get(&holder).into_iter().flatten());
                }
            }
        }
    }

    /// Where one operand of an action is put.
    fn targets(&self, role: usize, action: &Action, operand: usize) -> Vec<Holder> {
        match action.verb {
            Verb::Assign(var) | Verb::Put(var) => vec![Holder::Belief(role, var)],
            Verb::Send(kind, _) | Verb::Reply(kind, _) | Verb::Forward(kind) | Verb::Raise(kind)
                if operand < self.system.schema[kind].fields.len() =>
            {
                std::iter::once(kind)
                    .chain(self.bounces.get(&kind).copied())
                    .map(|kind| Holder::Field(kind, operand))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn by_action(&self, role: usize, action: &Action, place: Place) -> Use {
        let (machine, value, mut usage) = (&self.system.behaviours[role], Expr::Read(place), Use::default());
        for (at, expr) in action.operands.iter().enumerate().filter(|(_, expr)| expr.reads().any(|read| read == place))
        {
            let risk = machine.risks(action).find(|(risky, _)| std::ptr::eq(*risky, expr));
            let mut conditions = ways_to_fail(machine, expr, risk.and_then(|(_, ty)| ty));
            let targets = self.targets(role, action, at);
            usage.is_opaque |= !self.contested.is_empty() && self.contested.contains(action);
            usage.is_opaque |= match action.verb {
                Verb::Log | Verb::Fail | Verb::Launch(..) => false,
                Verb::Put(_) if at == 0 => true,
                _ => {
                    targets.is_empty()
                        || matches!(risk, Some((_, Some(Type::Names(_) | Type::Agent(_) | Type::Set(_)))))
                }
            };
            for later in targets.iter().filter_map(|target| self.uses.get(target)).filter(|later| later.matters()) {
                match expr {
                    _ if matches!(action.verb, Verb::Put(_)) => usage.is_opaque = true,
                    Expr::Apply(
                        Operator::Not | Operator::All | Operator::Any | Operator::Compare(_) | Operator::Among,
                        _,
                    ) => conditions.extend(expr.conditions().into_iter().cloned()),
                    _ => {
                        usage.is_opaque |= later.is_opaque;
                        conditions.extend(later.conditions_on(expr));
                    }
                }
            }
            usage.absorb(Use::by(&conditions, &value));
        }
        usage
    }
}
