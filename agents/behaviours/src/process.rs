//! One agent's run read as a process of its default theory (Antoniou, 1998).

use defeater_capture::{AgentId, BeliefId, BeliefKind, DefaultId, EventKind, Outline, Schema, StateId, Trigger, Value};
use defeater_runtime::{Behaviour, Output, Stimulus};
use indexmap::{IndexMap, IndexSet};

use crate::expr::{Place, negated};
use crate::{Machine, MachineState};

/// The defaults that one agent applied, and what follows from them. It is a fold over that agent's
/// events, in memory that does not grow with the run.
pub struct Process<'a> {
    schema: &'a Schema,
    outline: &'a Outline,
    applied: IndexSet<DefaultId>,
    consequents: IndexSet<StateId>,
    /// What each belief is held to be: two values if the agent was told a fact and its contrary.
    knowledge: IndexMap<BeliefId, Vec<Value>>,
    /// The applied defaults whose justifications stand, and whether each was defeated.
    justified: IndexMap<DefaultId, bool>,
    failed: bool,
    audit: Option<Audit<'a>>,
}

/// Makes each recorded decision again with the step function, to see that it comes out the same.
struct Audit<'a> {
    machine: &'a Machine,
    agent: AgentId,
    state: MachineState,
    /// The step that is being read, and what it is recorded to have fired.
    pending: Option<Stimulus>,
    fired: Option<DefaultId>,
    agrees: bool,
}

impl<'a> Process<'a> {
    /// The empty process. Without the agent's `machine`, nothing that needs its guards is checked.
    pub fn new(agent: AgentId, schema: &'a Schema, machine: Option<&'a Machine>) -> Self {
        let audit = machine.map(|machine| Audit {
            machine,
            agent,
            state: machine.initial(),
            pending: None,
            fired: None,
            agrees: true,
        });
        let (applied, consequents, knowledge, justified) = Default::default();
        Self {
            schema,
            outline: schema.outline(agent),
            applied,
            consequents,
            knowledge,
            justified,
            failed: false,
            audit,
        }
    }

    /// Takes the agent's next event into account.
    pub fn observe(&mut self, event: &EventKind) {
        self.audit.iter_mut().for_each(|audit| audit.observe(event));
        let outline = self.outline;
        match event {
            EventKind::Decided(_) => self.knowledge.retain(|belief, _| outline[*belief].kind != BeliefKind::Input),
            EventKind::Told(belief, value) => _ = self.knowledge.entry(*belief).or_insert_with(|| vec![value.clone()]),
            EventKind::Set(var, value) => _ = self.knowledge.insert(*var, vec![value.clone()]),
            EventKind::Contradicted(fact, old, new) => _ = self.knowledge.insert(*fact, vec![old.clone(), new.clone()]),
            EventKind::Forgot(fact) => {
                self.knowledge.shift_remove(fact);
                self.justified.retain(|default, _| !outline[*default].assumed_facts.contains(fact));
            }
            EventKind::Applied(default) => {
                self.applied.insert(*default);
                if outline[*default].assume.is_some() {
                    self.justified.entry(*default).or_insert(false);
                }
            }
            EventKind::Defeated(default) => _ = self.justified.insert(*default, true),
            EventKind::Put(var, key, entry) => {
                self.knowledge.get_mut(var).into_iter().flatten().for_each(|it| it.put(*key, entry))
            }
            EventKind::Entered(entered) => _ = self.consequents.insert(entered.state),
            EventKind::Recovered => self.failed = false,
            EventKind::Failed(..) | EventKind::MadeToFail(_) => self.failed = true,
            _ => {}
        }
    }

    /// The defaults that were applied, each where it first was.
    pub fn applied(&self) -> impl Iterator<Item = DefaultId> {
        self.applied.iter().copied()
    }

    /// What the agent believes: both a fact and its contrary, if it was told both.
    pub fn beliefs(&self) -> Vec<String> {
        let all = self.knowledge.iter().flat_map(|(&belief, values)| values.iter().map(move |value| (belief, value)));
        let known = all.filter(|(_, value)| value.is_known());
        known.map(|(belief, value)| statement(self.schema, &self.outline[belief].name, value)).collect()
    }

    /// In: the states reached, what is believed, and the contrary of each defeated justification.
    pub fn in_set(&self) -> Vec<String> {
        let states = self.consequents.iter().map(|&state| self.outline[state].name.to_string());
        let refuted =
            self.justified.iter().filter(|(_, defeated)| **defeated).filter_map(|(&default, _)| self.contrary(default));
        states.chain(self.beliefs().into_iter().chain(refuted).collect::<IndexSet<_>>()).collect()
    }

    /// Out: the contrary of each applied default's justification. None of it may come to be believed.
    pub fn out_set(&self) -> Vec<String> {
        self.justified
            .keys()
            .filter_map(|&default| self.contrary(default))
            .collect::<IndexSet<_>>()
            .into_iter()
            .collect()
    }

    /// Whether In is consistent and has nothing in common with Out.
    pub fn is_successful(&self) -> bool {
        self.justified.values().all(|defeated| !defeated) && self.knowledge.values().all(|values| values.len() == 1)
    }

    /// Whether it ran to its end: it did not fail, and no default that it has yet to apply could
    /// fire without something new being told or sent. `None` if that cannot be checked.
    pub fn is_closed(&mut self) -> Option<bool> {
        let audit = self.audit.as_mut()?;
        audit.settle_last();
        let fires_something_new = |offer| {
            let mut output = Output::default();
            audit.machine.step(audit.agent, &mut audit.state.clone(), &Stimulus::silent(offer), &mut output);
            output.fired.is_some_and(|fired| !self.applied.contains(&fired))
        };
        let offers = audit.machine.offers(&audit.machine.sketch(&audit.state));
        let mut own =
            offers.into_iter().filter(|offer| !matches!(self.outline[offer.decision].trigger, Trigger::Message(_)));
        audit.agrees.then(|| !self.failed && !own.any(fires_something_new))
    }

    /// Whether each applied default was a possible one: the very one that the theory fires, given
    /// what the agent had been told. `None` if that cannot be checked.
    pub fn applied_only_possible_defaults(&mut self) -> Option<bool> {
        self.audit.iter_mut().for_each(Audit::settle_last);
        self.audit.as_ref().map(|audit| audit.agrees)
    }

    fn contrary(&self, default: DefaultId) -> Option<String> {
        self.outline[default].assume.as_deref().map(negated)
    }
}

/// `knife`, `not knife` or `temp = 60`.
pub fn statement(schema: &Schema, name: &str, value: &Value) -> String {
    match value {
        Value::Bool(true) => name.into(),
        Value::Bool(false) => format!("not {name}"),
        other => format!("{name} = {}", other.named(schema)),
    }
}

impl Audit<'_> {
    fn observe(&mut self, event: &EventKind) {
        let fits = |place, value: &Value| self.machine.type_of(place).admit(value.clone()).is_ok();
        match (event, &mut self.pending) {
            (EventKind::Decided(offer), _) => {
                self.settle();
                self.pending = Some(Stimulus::silent(*offer));
            }
            (EventKind::Told(belief, value) | EventKind::Contradicted(belief, _, value), Some(stimulus)) => {
                self.agrees &= self.machine.outline[*belief].kind.is_told() && fits(Place::Belief(*belief), value);
                stimulus.absorb(event);
            }
            (EventKind::Delivered(_, message) | EventKind::Ignored(_, message), Some(stimulus)) => {
                stimulus.message = Some(message.clone());
            }
            (EventKind::Applied(default), Some(_)) => self.agrees &= self.fired.replace(*default).is_none(),
            (EventKind::Applied(_), None) => self.agrees = false,
            (_, Some(stimulus)) => stimulus.absorb(event),
            _ => {}
        }
    }

    fn settle(&mut self) {
        let (Some(stimulus), recorded) = (self.pending.take(), self.fired.take()) else { return };
        self.agrees = self.agrees && self.machine.can_take(self.agent, &self.state, &stimulus);
        if self.agrees {
            let mut output = Output::default();
            self.machine.step(self.agent, &mut self.state, &stimulus, &mut output);
            self.agrees = output.fired == recorded;
        }
    }

    /// If the last step fired nothing, the trace may have been cut in the middle of it, which is no disagreement.
    fn settle_last(&mut self) {
        let before = self.fired.is_none().then(|| (self.state.clone(), self.agrees));
        self.settle();
        if let Some(before) = before.filter(|_| !self.agrees) {
            (self.state, self.agrees) = before;
        }
    }
}
