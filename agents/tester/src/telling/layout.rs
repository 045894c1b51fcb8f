//! All about one decision that is the same in every situation.

use std::collections::BTreeSet;
use std::fmt::Write;

use defeater_behaviours::Machine;
use defeater_behaviours::expr::{Expr, Operator, Place};
use defeater_capture::{BeliefKind, DecisionId, Trigger, Type};
use indexmap::{IndexMap, IndexSet};

use super::foresight::{Ahead, Foresight, is_lasting};

/// One value that the test agent may tell at the decision.
#[derive(Default)]
pub struct Tellable {
    /// The conditions, by position in the layout, that it meets later.
    pub ahead: BTreeSet<usize>,
    /// Whether it may meet others that cannot be foreseen.
    pub unforeseen: bool,
    /// The outcomes after which its value still matters: a default by position, or none firing.
    pub kept: BTreeSet<Option<usize>>,
    /// The defaults whose actions use it, so that even its being unknown matters.
    pub carried: BTreeSet<usize>,
}

pub struct Layout {
    /// The guards' conditions, then those foreseen.
    pub conditions: IndexSet<Expr>,
    /// How many of them are the guards'.
    pub own: usize,
    /// The one that says what is true of the inputs, if the decision reads any that it names.
    pub truth: Option<usize>,
    pub tellable: IndexMap<Place, Tellable>,
    /// What the choice of what to tell depends on. Sorted.
    pub context: Vec<Place>,
    pub trigger: Trigger,
    /// The defaults and their guards, as facts for `telling.lp`.
    pub facts: String,
    nodes: usize,
}

impl Layout {
    pub fn new(machine: &Machine, decision: DecisionId, foresight: &mut Foresight) -> Self {
        let mut layout = Self {
            conditions: IndexSet::new(),
            own: 0,
            truth: None,
            tellable: IndexMap::new(),
            context: Vec::new(),
            trigger: machine.outline[decision].trigger,
            facts: String::new(),
            nodes: 0,
        };
        if machine.base_of(decision).is_some() {
            return layout;
        }
        layout.describe_guards(machine, decision);
        layout.own = layout.conditions.len();
        layout.look_ahead(machine, decision, foresight);
        let is_told = |&input| layout.tellable.contains_key(&Place::Belief(input));
        if let Some(truth) = machine.truth.as_ref().filter(|truth| truth.inputs.iter().any(is_told)) {
            truth.inputs.iter().for_each(|&input| _ = layout.tellable.entry(Place::Belief(input)).or_default());
            layout.truth = Some(layout.conditions.insert_full(truth.condition.clone()).0);
        }
        let holds_agents =
            |place: &Place| matches!(machine.type_of(*place), Type::Agent(_) | Type::Set(_) | Type::Map(..));
        // Which agents are alike depends on all that is remembered of them.
        let beliefs = (0..machine.outline.beliefs.len()).map(|belief| Place::Belief(belief.into()));
        let memories = beliefs
            .chain([Place::Me])
            .filter(holds_agents)
            .take(if layout.tellable.keys().any(holds_agents) { usize::MAX } else { 0 });
        let read =
            layout.conditions.iter().flat_map(Expr::reads).chain(layout.tellable.keys().copied()).chain(memories);
        layout.context =
            read.filter(|&place| is_lasting(machine, place)).collect::<BTreeSet<_>>().into_iter().collect();
        layout
    }

    fn describe_guards(&mut self, machine: &Machine, decision: DecisionId) {
        let (mut ranks, mut effects) = (IndexSet::new(), IndexSet::new());
        for (at, &default) in machine.outline[decision].defaults.iter().enumerate() {
            let rank = ranks.insert_full(machine.outline[default].priority).0;
            let effect = effects.insert_full(machine[default].effect).0;
            let truth = Expr::Apply(Operator::All, [].into());
            let [when, assume] = [&machine[default].when, &machine[default].assume]
                .map(|guard| self.node(guard.as_ref().unwrap_or(&truth), true));
            _ = write!(self.facts, "default({at},{rank},{effect}).when({at},{when}).assume({at},{assume}).");
            if machine.outline[default].choice {
                _ = write!(self.facts, "choice({at}).");
            }
        }
    }

    /// Describes a node that holds when `expr` comes to `sign`, and gives its number.
    fn node(&mut self, expr: &Expr, sign: bool) -> usize {
        if let Expr::Apply(Operator::Not, operand) = expr {
            return self.node(&operand[0], !sign);
        }
        let node = self.nodes;
        self.nodes += 1;
        if let Expr::Apply(operator @ (Operator::All | Operator::Any), operands) = expr {
            _ = write!(self.facts, "{}({node}).", if (*operator == Operator::All) == sign { "all" } else { "any" });
            for operand in operands {
                let part = self.node(operand, sign);
                _ = write!(self.facts, "part({node},{part}).");
            }
        } else {
            let condition = self.conditions.insert_full(expr.clone()).0;
            _ = write!(self.facts, "leaf({node},{condition},{sign}).");
        }
        node
    }

    fn look_ahead(&mut self, machine: &Machine, decision: DecisionId, foresight: &mut Foresight) {
        let (outline, decision) = (&machine.outline, &machine.outline[decision]);
        let is =
            |place: Place, kind: BeliefKind| matches!(place, Place::Belief(belief) if outline[belief].kind == kind);
        let is_told = |place: &Place| is(*place, BeliefKind::Fact) || !is_lasting(machine, *place);
        let guarded = self.conditions.iter().flat_map(Expr::reads).filter(is_told);
        self.tellable = guarded.map(|place| (place, Tellable::default())).collect();

        let live_after = |outcome: Option<usize>| {
            machine.live(outcome.and_then(|at| outline[decision.defaults[at]].to).unwrap_or(decision.state))
        };
        for (at, &default) in decision.defaults.iter().enumerate() {
            let acted_on = machine[default].actions.iter().flat_map(|action| &action.operands).flat_map(Expr::reads);
            for place in acted_on.filter(is_told).collect::<IndexSet<_>>() {
                if let Some(ahead) =
                    foresight.through(default, place, &|var| live_after(Some(at)).contains(var.index()))
                {
                    let tellable = self.foresee(place, ahead);
                    tellable.kept.insert(Some(at));
                    tellable.carried.insert(at);
                }
            }
        }
        let can_pass = !matches!(decision.trigger, Trigger::Message(_));
        let outcomes = || (0..decision.defaults.len()).map(Some).chain(can_pass.then_some(None));
        for place in self.tellable.keys().copied().filter(|&place| is(place, BeliefKind::Fact)).collect::<Vec<_>>() {
            let Place::Belief(fact) = place else { continue };
            let kept: Vec<_> = outcomes().filter(|&outcome| live_after(outcome).contains(fact.index())).collect();
            if !kept.is_empty() {
                self.foresee(place, foresight.of_fact(fact)).kept.extend(kept);
            }
        }
    }

    fn foresee(&mut self, place: Place, ahead: Ahead) -> &mut Tellable {
        let tellable = self.tellable.entry(place).or_default();
        tellable.unforeseen |= ahead.incomplete;
        tellable.ahead.extend(ahead.conditions.into_iter().map(|condition| self.conditions.insert_full(condition).0));
        tellable
    }
}
