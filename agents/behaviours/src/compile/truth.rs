//! Checks what is said to be true of an agent's inputs.

use std::collections::BTreeSet;

use defeater_capture::{BeliefId, BeliefKind, Outline, Text, Type};

use super::operand::Operand;
use super::scope::Scope;
use crate::InputTruth;
use crate::classes::{Axis, partition};
use crate::declare::Formula;
use crate::diagnostic::Mistakes;
use crate::expr::sort::Sort;
use crate::expr::{Expr, Place, Truth};

/// How many plain operations may be spent on finding values that meet it.
const EFFORT: u64 = 20_000_000;

pub fn condition(truth: &Formula, scope: &Scope, outline: &Outline, mistakes: &mut Mistakes) -> Option<Expr> {
    let condition = truth.checked(Some(&Sort::Bool), scope, mistakes)?;
    let is_input = |place| matches!(place, Place::Belief(belief) if outline[belief].kind == BeliefKind::Input);
    if !condition.reads().all(is_input) {
        return mistakes.refuse(
            truth.site,
            "`truth` can speak only of the agent's inputs",
            "name only `inputs` and params here",
        );
    }
    Some(condition)
}

pub fn with_examples(
    truth: &Formula,
    condition: Expr,
    outline: &Outline,
    words: &[Text],
    mistakes: &mut Mistakes,
) -> Option<InputTruth> {
    let inputs = Vec::from_iter(condition.beliefs().collect::<BTreeSet<_>>());
    let axis = |&input: &BeliefId| {
        let agents = if let Type::Agent(members) = outline[input].ty { members } else { Default::default() };
        Axis::new(Place::Belief(input), &outline[input].ty, words, agents.iter().map(Into::into).collect())
    };
    let (axes, mut parts): (Vec<_>, _) = (inputs.iter().map(axis).collect(), condition.conditions());
    parts.insert(0, &condition);
    let classes = partition(&axes, &parts, &|_| Default::default(), true, &mut { EFFORT }).classes;
    let examples: Vec<_> =
        classes.into_iter().filter(|class| class.truths[0] == Truth::True).map(|class| class.values).collect();
    if examples.is_empty() {
        return mistakes.refuse(
            truth.site,
            "no values of the inputs were found that make this true",
            "correct it, or widen their types",
        );
    }
    Some(InputTruth { condition, inputs, examples })
}
