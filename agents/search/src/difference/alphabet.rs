//! The values and the messages that are worth giving to two versions: one from each class that either tells apart.

use std::rc::Rc;

use defeater_behaviours::Verb;
use defeater_behaviours::classes::stretches;
use defeater_behaviours::expr::{Expr, Place};
use defeater_capture::{AgentId, Members, Text, Type, Value};
use defeater_runtime::Behaviour;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::side::Side;
use super::{Doubt, NamedMessage};
use crate::flow::Holder;
use crate::values::Vocabulary;

/// Where no two values are sure to be alike, all are tried if there are no more than this.
const MOST_VALUES: u64 = 1024;
const MOST_POSTS: usize = 1 << 14;
const MOST_SENDERS: usize = 8;

#[derive(Default)]
pub struct Alphabet {
    values: FxHashMap<(Option<Text>, Text), Rc<[Value]>>,
    posts: FxHashMap<Text, Rc<[NamedMessage]>>,
    pub doubts: IndexSet<Doubt>,
}

impl Alphabet {
    /// For a field of this `kind` of message or, without one, for a fact or an input, which may also be left unknown.
    pub fn values(&mut self, sides: &[Side; 2], kind: Option<&Text>, name: &Text) -> Rc<[Value]> {
        let work_out = || {
            let place = |side: &Side| match kind.map(|kind| side.kind(kind)) {
                Some(kind) => {
                    Some(Place::Field(kind?, side.schema[kind?].fields.iter().position(|it| it.name == *name)?))
                }
                None => side.told(name).map(Place::Belief),
            };
            let words = IndexSet::<_>::from_iter(sides.iter().flat_map(|side| side.machine.words()).cloned());
            let (mut values, mut is_exact) = (IndexSet::new(), true);
            for (side, place) in sides.iter().filter_map(|side| Some((side, place(side)?))) {
                let everyone = Members { first: 0, count: side.schema.agents() as u32 };
                let (own, is_all) =
                    candidates(side, place, &Vocabulary { words: words.iter().cloned().collect(), everyone });
                values.extend(own.iter().map(|value| value.renamed(&|agent| side.numbers.common(agent))));
                is_exact &= is_all;
            }
            let label = kind.map_or(name.clone(), |kind| format!("{kind}.{name}").into());
            self.doubts.extend((!is_exact).then_some(Doubt::Sampled(label)));
            values.into_iter().chain(kind.is_none().then_some(Value::Unknown)).collect()
        };
        self.values.entry((kind.cloned(), name.clone())).or_insert_with(work_out).clone()
    }

    pub fn posts(&mut self, sides: &[Side; 2], kind: &Text) -> Rc<[NamedMessage]> {
        if let Some(posts) = self.posts.get(kind) {
            return posts.clone();
        }
        let hearers = || sides.iter().filter_map(|side| Some((side, side.kind(kind)?)));
        let peers = hearers().flat_map(|(side, kind)| {
            let all = side.machine.acquaintances[&kind].iter().flat_map(|members| members.iter());
            all.filter(|&peer| peer != side.me).take(MOST_SENDERS + 1).map(|peer| side.numbers.common(peer))
        });
        let mut peers = IndexSet::<_>::from_iter(peers);
        let is_read = sides.iter().any(|side| side.machine.expressions().any(|it| *it == Expr::Read(Place::Sender)));
        self.doubts.extend((is_read && peers.len() > MOST_SENDERS).then(|| Doubt::Sampled("sender".into())));
        peers.extend(peers.is_empty().then_some(AgentId::OUTSIDE));
        // Of two senders, one is not the agent that a version names in place of replying.
        let replies = sides.iter().flat_map(|side| side.machine.actions()).any(|it| matches!(it.verb, Verb::Reply(..)));
        peers.truncate(if is_read { MOST_SENDERS } else { 1 + usize::from(replies) });

        let mut posts = Vec::from_iter(peers.into_iter().map(|peer| NamedMessage::new(kind.clone(), peer, Vec::new())));
        let mut fields =
            IndexSet::<_>::from_iter(hearers().flat_map(|(side, kind)| &side.schema[kind].fields).map(|it| &it.name));
        fields.sort();
        for field in fields {
            let values = self.values(sides, Some(kind), field);
            if posts.len() * values.len() > MOST_POSTS {
                self.doubts.insert(Doubt::Sampled(format!("{kind}.{field}").into()));
            }
            let with = |value: &Value, post: &NamedMessage| NamedMessage {
                fields: [&post.fields[..], &[(field.clone(), value.clone())]].concat(),
                ..post.clone()
            };
            posts = values
                .iter()
                .flat_map(|value| posts.iter().map(move |post| with(value, post)))
                .take(MOST_POSTS)
                .collect();
        }
        self.posts.entry(kind.clone()).or_insert(posts.into()).clone()
    }
}

/// Values for one place of one version, and whether they stand for all.
fn candidates(side: &Side, place: Place, vocabulary: &Vocabulary) -> (Vec<Value>, bool) {
    let (usage, ty) = (side.flows.of(Holder::of(side.role, place).expect("it is told")), side.machine.type_of(place));
    let is_opaque = usage.is_opaque || side.outgoing.contains(&place);
    let Type::Number(range) = *ty else {
        let (mut values, is_all) = vocabulary.all_of(ty);
        let matters = is_opaque || usage.matters();
        values.truncate(if matters { usize::MAX } else { 1 });
        return (values, !matters || (is_all && !(usage.is_opaque && *ty == Type::Text)));
    };
    if is_opaque && range.last() < MOST_VALUES {
        return ((0..=range.last()).map(|at| range.nth(at)).collect(), true);
    }
    let (value, first) = (Expr::Read(place), side.machine.initial());
    let guards =
        side.machine.default_ids().flat_map(|default| side.machine[default].guards()).flat_map(Expr::conditions);
    let later = Vec::from_iter(usage.conditions_on(&value));
    let conditions =
        Vec::from_iter(guards.filter(|it| is_opaque && it.reads().any(|read| read == place)).chain(&later));
    let at_first = |place| match place {
        Place::Belief(belief) => side.machine.beliefs(&first).get(belief.index()).cloned().unwrap_or_default(),
        _ => Value::Unknown,
    };
    let (stretches, is_exact) = stretches(place, range, &conditions, &at_first);
    let ends = stretches.into_iter().flat_map(|stretch| [*stretch.start(), *stretch.end()]);
    let samples = [1, 2, range.last() / 2].into_iter().filter(|_| is_opaque);
    (ends.chain(samples).map(|at| range.nth(at)).collect(), is_exact && !is_opaque)
}
