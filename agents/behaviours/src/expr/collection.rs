//! Operations on agents, sets, maps and whole messages.

use std::collections::BTreeMap;
use std::sync::Arc;

use defeater_capture::{AgentSet, Members, Text, Value};

use super::{Arithmetic, Fault, compare};

/// An operation whose operands are all known by the time it is applied.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Collection {
    /// The agents in either of two agents or sets.
    Join,
    /// Those in the first and not in the second.
    Remove,
    /// Whether an agent is in a set.
    Contains,
    /// The size of a set, a map or a table.
    Count,
    /// The member of a set that has the lowest id; unknown if it is empty.
    First,
    /// The member of this family at a position.
    Nth(Members),
    /// An agent's position in its family, given the first id of each family and one past the last.
    Index(Arc<[u32]>),
    /// A map's entry for an agent, or else this value.
    Lookup(Value),
    /// A map with one entry set.
    With,
    /// The agents that a map has entries for.
    Keys,
    /// The sum of a map's entries.
    Sum,
    /// The least entry of a map or, if `greatest`, the greatest; its agent if `key`. Unknown if it has none.
    Extreme {
        /// Which end.
        greatest: bool,
        /// Whether the agent is wanted rather than its entry.
        key: bool,
    },
    /// A record with these names.
    Pack(Arc<[Text]>),
    /// This field of a record.
    Part(Text),
    /// True; like the rest, it is unknown while an operand is.
    Known,
}

impl Collection {
    pub(super) fn of(&self, operands: &[Value]) -> Result<Value, Fault> {
        Ok(match (self, operands) {
            (Self::Join | Self::Remove, [left, right]) => {
                let mut set = AgentSet::default();
                for (part, are_members) in [(left, true), (right, *self == Self::Join)] {
                    match part {
                        Value::Agent(agent) => set.put(*agent, are_members),
                        Value::Set(others) if set.is_empty() && are_members => set = AgentSet::clone(others),
                        Value::Set(others) => set.put_all(others, are_members),
                        _ => {}
                    }
                }
                set.into()
            }
            (Self::Contains, [Value::Agent(agent), Value::Set(set)]) => set.contains(*agent).into(),
            (Self::Count, [Value::Set(set)]) => Value::Whole(set.len() as i64),
            (Self::Count, [Value::Map(map)]) => Value::Whole(map.len() as i64),
            (Self::Count, [Value::Table(rows)]) => Value::Whole(rows.len() as i64),
            (Self::First, [Value::Set(set)]) => set.iter().next().map_or(Value::Unknown, Value::Agent),
            (Self::Nth(family), [Value::Whole(position)]) => {
                let outside = || Fault(format!("a family of {} has no member {position}", family.count).into());
                family.get(*position).ok_or_else(outside)?.into()
            }
            (Self::Index(firsts), [Value::Agent(agent)]) => match firsts.partition_point(|&first| first <= agent.0) {
                next if next == firsts.len() => Value::Unknown,
                next => (agent.0 - firsts[next - 1]).into(),
            },
            (Self::Lookup(unset), [Value::Map(map), Value::Agent(key)]) => map.get(key).unwrap_or(unset).clone(),
            (Self::With, [Value::Map(map), Value::Agent(key), value]) => {
                let mut map = BTreeMap::clone(map);
                map.insert(*key, value.clone());
                Value::Map(map.into())
            }
            (Self::Keys, [Value::Map(map)]) => map.keys().copied().collect::<AgentSet>().into(),
            (Self::Sum | Self::Extreme { .. }, [Value::Map(map)]) if !map.values().all(Value::is_known) => {
                Value::Unknown
            }
            (Self::Sum, [Value::Map(map)]) => {
                map.values().try_fold(Value::Whole(0), |sum, entry| Arithmetic::Add.of(&sum, entry))?
            }
            (Self::Extreme { greatest, key }, [Value::Map(map)]) => {
                let best = map
                    .iter()
                    .min_by(|(_, one), (_, other)| if *greatest { compare(other, one) } else { compare(one, other) });
                best.map_or(Value::Unknown, |(agent, entry)| if *key { Value::Agent(*agent) } else { entry.clone() })
            }
            (Self::Pack(names), values) => {
                Value::Record(Arc::new(names.iter().cloned().zip(values.iter().cloned()).collect()))
            }
            (Self::Part(wanted), [Value::Record(fields)]) => fields
                .iter()
                .find(|(name, _)| name == wanted)
                .map_or(Value::Json("null".into()), |(_, value)| value.clone()),
            (Self::Known, _) => true.into(),
            _ => Value::Unknown,
        })
    }
}
