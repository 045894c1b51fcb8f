//! Works out what to tell an agent at a decision.
//!
//! The native evaluator divides the values into classes ([`question`]), looking ahead to where they
//! will be used ([`foresight`]). clingo then picks among the classes (`telling.lp`, through [`oracle`]).

mod foresight;
mod layout;
mod oracle;
mod question;

use std::rc::Rc;

use defeater_behaviours::Machine;
use defeater_behaviours::expr::Place;
use defeater_capture::{AgentId, BeliefId, DecisionId, Message, Trigger, Type, Value};
use defeater_runtime::{Behaviour, Stimulus};
use rustc_hash::FxHashMap;

use crate::solver::Solved;
use foresight::Foresight;
use layout::Layout;
use oracle::{Answer, Problem};
pub use oracle::{Goal, Oracle};
use question::{Asker, Licence, Question};

/// How many points of large spaces may be tried one by one for an agent: a few seconds' worth.
const EFFORT: u64 = 20_000_000;

/// What an agent knows, sorted by belief.
pub type Knowledge = [(BeliefId, Value)];

/// A question, and the same as clingo sees it.
type Posed = (Rc<Question>, Problem);

/// Works out what to tell one agent.
pub struct Teller<'a> {
    machine: &'a Machine,
    agent: AgentId,
    oracle: &'a mut Oracle,
    layouts: Vec<Layout>,
    asked: FxHashMap<(DecisionId, Vec<Value>, Licence), Posed>,
    grain: u64,
    effort: u64,
    /// Whether the values told have so far stood for all values.
    pub exact: bool,
}

impl<'a> Teller<'a> {
    pub fn new(machine: &'a Machine, agent: AgentId, oracle: &'a mut Oracle, grain: u64) -> Self {
        let mut foresight = Foresight::new(machine);
        let layouts =
            (0..machine.outline.decisions.len()).map(|decision| Layout::new(machine, decision.into(), &mut foresight));
        Self {
            machine,
            agent,
            oracle,
            layouts: layouts.collect(),
            asked: FxHashMap::default(),
            grain,
            effort: EFFORT,
            exact: true,
        }
    }

    /// The part of `knowledge` on which the choice of what to tell depends.
    pub fn context(&self, decision: DecisionId, knowledge: &Knowledge) -> Vec<Value> {
        self.layouts[decision.index()]
            .context
            .iter()
            .map(|&belief| value_of(knowledge, belief).cloned().unwrap_or_default())
            .collect()
    }

    /// Truthful stimuli that between them bring about all that truthful information can.
    pub fn truths(&mut self, decision: DecisionId, context: &[Value]) -> Solved<Vec<Stimulus>> {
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

    /// Whether it is sure that no values of any belief meet `goal`.
    pub fn is_impossible(&mut self, decision: DecisionId, goal: Goal) -> Solved<bool> {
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
        let asker = Asker { machine: self.machine, layout, context, grain: self.grain };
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
                match (place, &mut stimulus.message) {
                    (Place::Belief(belief), _) => stimulus.told.push((*belief, value.clone())),
                    (Place::Field(_, field), Some(message)) => message.fields[*field] = value.clone(),
                    _ => unreachable!("a decision reads only beliefs and its own message"),
                }
            }
        }
        stimulus.told.sort();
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
        };
        let fields = self.machine.kinds[kind.index()].fields.iter().map(|field| plain(&field.ty)).collect();
        Stimulus {
            message: Some(Message { kind, from: AgentId::OUTSIDE, to: self.agent, fields }),
            ..Stimulus::silent(decision)
        }
    }
}

pub fn value_of(knowledge: &Knowledge, belief: BeliefId) -> Option<&Value> {
    knowledge.binary_search_by_key(&belief, |(known, _)| *known).ok().map(|at| &knowledge[at].1)
}
