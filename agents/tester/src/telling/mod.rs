//! Works out what to tell an agent at a decision.
//!
//! The native evaluator divides the values into classes ([`question`]), looking ahead to where they
//! will be used ([`foresight`]). clingo then picks among the classes (`telling.lp`, through [`oracle`]).
//! A whole cycle of rules turns on one telling, so there the step function does the picking ([`cycle`]).

mod aim;
mod cycle;
mod foresight;
mod layout;
mod oracle;
mod peers;
mod question;

use std::rc::Rc;

use defeater_behaviours::expr::Place;
use defeater_behaviours::{Machine, Sketch};
use defeater_capture::{AgentId, DecisionId, DefaultId, Message, Offer, Trigger, Type, Value};
use defeater_runtime::{Behaviour, Stimulus, System};
use defeater_search::Flows;
use rustc_hash::FxHashMap;

use crate::solver::Solved;
use cycle::Opener;
use foresight::Foresight;
use layout::Layout;
use oracle::{Answer, Problem};
pub use oracle::{Goal, Oracle};
use peers::Peers;
use question::{Asker, Licence, Question};

/// How many plain operations may be spent on trying large spaces whole, for one agent: a few seconds' worth.
const EFFORT: u64 = 400_000_000;

/// A question, and the same as clingo sees it.
type Posed = (Rc<Question>, Problem);

/// Works out what to tell one agent.
pub struct Teller<'a> {
    machine: &'a Machine,
    peers: Peers<'a>,
    oracle: &'a mut Oracle,
    layouts: Vec<Layout>,
    openers: FxHashMap<DecisionId, Opener<'a>>,
    asked: FxHashMap<(DecisionId, Vec<Value>, Licence), Posed>,
    pub grain: u64,
    effort: u64,
    /// Whether the values told have so far stood for all values.
    pub exact: bool,
}

impl<'a> Teller<'a> {
    pub fn new(system: &'a System<Machine>, outline: usize, oracle: &'a mut Oracle, grain: u64) -> Self {
        let (machine, flows) = (&system.behaviours[outline], std::cell::LazyCell::new(|| Flows::new(system, [])));
        let opener = |decision: DecisionId| {
            let opens = matches!(machine.outline[decision].trigger, Trigger::Entry | Trigger::Message(_));
            let base = machine.base_of(decision).filter(|_| opens)?;
            Some((decision, Opener::new(machine, base, decision, &flows, outline)))
        };
        let mut foresight = Foresight::new(machine);
        let layouts =
            (0..machine.outline.decisions.len()).map(|decision| Layout::new(machine, decision.into(), &mut foresight));
        Self {
            machine,
            peers: Peers::new(machine),
            oracle,
            layouts: layouts.collect(),
            openers: (0..machine.outline.decisions.len()).map(DecisionId::from).filter_map(opener).collect(),
            asked: FxHashMap::default(),
            grain,
            effort: EFFORT,
            exact: true,
        }
    }

    /// The members of the agent's family that may behave differently.
    pub fn members_to_try(&mut self) -> Vec<AgentId> {
        let (members, exact) = self.peers.selves();
        self.exact &= exact;
        members
    }

    /// The part of what an agent knows on which the choice of what to tell depends.
    pub fn context(&self, offer: Offer, me: AgentId, sketch: &Sketch) -> Vec<Value> {
        let opens = self.machine.opens_conversations(self.machine.outline[offer.decision].state);
        let value = |place: &Place| match *place {
            Place::Belief(belief) => {
                let fresh = || self.machine.first_value(belief).filter(|_| opens);
                self.machine.recall(sketch, offer.instance, belief).or_else(fresh).cloned().unwrap_or_default()
            }
            _ => me.into(),
        };
        let of_rules = self.openers.get(&offer.decision).map(|opener| &opener.context);
        of_rules.unwrap_or(&self.layouts[offer.decision.index()].context).iter().map(value).collect()
    }

    /// Truthful stimuli that between them bring about all that truthful information can.
    pub fn truths(&mut self, decision: DecisionId, context: &[Value]) -> Solved<Vec<Stimulus>> {
        if let Some(opener) = self.openers.get(&decision) {
            let (tellings, is_all) = opener.truths(&self.blank(decision), context, self.grain, &mut self.effort);
            self.exact &= is_all;
            return Ok(tellings);
        }
        let Some((question, problem)) = self.ask(decision, context, Licence::Truthful) else {
            return Ok(vec![self.blank(decision)]);
        };
        let info = &self.machine.outline[decision];
        let mut answers = Vec::new();
        for default in 0..info.defaults.len() {
            let fire = self.oracle.answers(problem, Goal::Fire(default))?;
            // Avoiding a conflict may take values that rule out what a conflict would lead on to.
            if fire.list.is_empty() || (question.lasts && info.defaults.len() > 1) {
                answers.push(self.oracle.answers(problem, Goal::Force(default))?);
            }
            if !fire.complete {
                answers.push(self.oracle.answers(problem, Goal::Feed(default))?);
            }
            answers.push(fire);
        }
        // A message that is ignored changes nothing that a later one could not.
        if !matches!(info.trigger, Trigger::Message(_)) {
            answers.push(self.oracle.answers(problem, Goal::Pass)?);
        }
        if question.can_fail {
            answers.push(self.oracle.answers(problem, Goal::Fault)?);
        }
        self.exact &= question.exact && answers.iter().all(|answers| answers.complete);
        Ok(answers
            .iter()
            .flat_map(|answers| &answers.list)
            .map(|answer| self.stimulus(decision, &question, answer))
            .collect())
    }

    /// Stimuli that meet `goal`, lying if they must.
    pub fn lies(&mut self, decision: DecisionId, context: &[Value], goal: Goal) -> Solved<Vec<Stimulus>> {
        let Some((question, problem)) = self.ask(decision, context, Licence::Lying) else { return Ok(Vec::new()) };
        let answers = self.oracle.answers(problem, goal)?;
        self.exact &= question.exact && answers.complete;
        Ok(answers.list.iter().map(|answer| self.stimulus(decision, &question, answer)).collect())
    }

    /// Lies in place of `truth`, which opens a cycle, that keep a rule from firing or else set a rival beside it.
    pub fn lies_about_rule(
        &mut self,
        rule: DefaultId,
        truth: &Stimulus,
        context: &[Value],
        wants_rival: bool,
    ) -> Vec<Stimulus> {
        let tell = if wants_rival { Opener::clashes } else { Opener::falsehoods };
        self.openers
            .get(&truth.offer.decision)
            .map_or(Vec::new(), |opener| tell(opener, rule, truth, context, &mut self.effort))
    }

    /// Whether it is sure that no values of any belief meet `goal`.
    pub fn is_impossible(&mut self, decision: DecisionId, goal: Goal) -> Solved<bool> {
        if let (Some(_), Goal::Force(at) | Goal::Enable(at)) = (self.machine.base_of(decision), goal) {
            return Ok(cycle::never_passes(
                self.machine,
                self.machine.outline[decision].defaults[at],
                &mut self.effort,
            ));
        }
        let Some((question, problem)) = self.ask(decision, &[], Licence::Omnipotent) else { return Ok(false) };
        let answers = self.oracle.answers(problem, goal)?;
        Ok(question.exact && answers.complete && answers.list.is_empty())
    }

    fn ask(&mut self, decision: DecisionId, context: &[Value], licence: Licence) -> Option<Posed> {
        let key = (decision, context.to_vec(), licence);
        if let Some(asked) = self.asked.get(&key) {
            return Some(asked.clone());
        }
        let layout = &self.layouts[decision.index()];
        let asker = Asker { machine: self.machine, peers: &self.peers, layout, context, grain: self.grain };
        let question = Rc::new(asker.question(licence, &mut self.effort)?);
        let problem = self.oracle.problem(&layout.facts, &question.facts);
        // All truthful goals are answered at once, so those questions do not come again.
        if licence != Licence::Truthful {
            self.asked.insert(key, (question.clone(), problem));
        }
        Some((question, problem))
    }

    fn stimulus(&self, decision: DecisionId, question: &Question, answer: &Answer) -> Stimulus {
        let mut stimulus = self.blank(decision);
        for (at, group) in question.groups.iter().enumerate() {
            let values = group.members.iter().zip(&group.classes[answer.picks[&at]].values);
            for ((_, place), value) in values.filter(|((member, _), _)| answer.told.contains(member)) {
                tell(&mut stimulus, *place, value);
            }
        }
        stimulus
    }

    /// A stimulus that tells nothing, with a plain value in each field of its message.
    fn blank(&self, decision: DecisionId) -> Stimulus {
        let Trigger::Message(kind) = self.machine.outline[decision].trigger else { return Stimulus::silent(decision) };
        let plain = |ty: &Type| match ty {
            Type::Bool => Value::Bool(false),
            Type::Text => self.machine.words()[0].clone().into(),
            Type::Names(names) => names[0].clone().into(),
            Type::Number(range) => range.nth(range.position(&Value::Whole(0)).unwrap_or(0)),
            Type::Agent(among) => AgentId(among.first).into(),
            Type::Any(examples) => examples.first().cloned().unwrap_or_default(),
            Type::Set(_) | Type::Map(..) | Type::Table(_) => ty.empty(),
        };
        let fields = self.machine.kinds[kind.index()].fields.iter().map(|field| plain(&field.ty));
        let message =
            Message::new(kind, self.peers.usual_sender(kind), AgentId(self.machine.outline.members.first), fields);
        Stimulus { message: Some(message), ..Stimulus::silent(decision) }
    }
}

/// The value of `place` in a context, whose `values` are those of the sorted `places`. Any other is unknown.
fn look_up(places: &[Place], values: &[Value], place: Place) -> Value {
    places.binary_search(&place).ok().and_then(|at| values.get(at)).cloned().unwrap_or_default()
}

/// Has a stimulus give a place this value. An unknown is not told.
fn tell(stimulus: &mut Stimulus, place: Place, value: &Value) {
    match (place, &mut stimulus.message, value) {
        (Place::Belief(belief), ..) => {
            stimulus.told.retain(|(told, _)| *told != belief);
            let at = stimulus.told.partition_point(|(told, _)| *told < belief);
            stimulus.told.insert_many(at, value.is_known().then(|| (belief, value.clone())));
        }
        (Place::Field(_, field), Some(message), _) => message.fields[field] = value.clone(),
        (Place::Sender, Some(message), &Value::Agent(sender)) => message.from = sender,
        _ => {}
    }
}
