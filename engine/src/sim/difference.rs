//! Where two saves differ, without the game's types.

use std::collections::BTreeMap;

use super::Id;
use super::save::Saved;
use crate::Error;
use crate::format::Value;

/// One value that two states disagree on.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// Whose it is, or `None` for a resource.
    pub entity: Option<Id>,
    /// The entity's name.
    pub name: Option<String>,
    /// The component or resource, or `entities` for an entity that only one state has.
    pub part: String,
    /// The way into the part, such as `.tons` or `.holds[2]`. Empty for all of it.
    pub field: String,
    /// The value in each state, if it is there.
    pub values: [Option<Value>; 2],
}

/// The differences between two [saves](super::Simulation::save), in the parts that `is_wanted`
/// accepts: at most `limit`, by part and then by id. Entities in values appear by name.
pub fn differences(
    saves: [&[u8]; 2],
    is_wanted: impl Fn(&str) -> bool,
    limit: usize,
) -> Result<Vec<Difference>, Error> {
    Ok(between([&Saved::read(saves[0])?, &Saved::read(saves[1])?], is_wanted, limit))
}

/// Both sides' values under each key.
fn pair_up<'a, K: Ord>(
    sides: [impl Iterator<Item = (K, &'a Value)>; 2],
) -> BTreeMap<K, [Option<&'a Value>; 2]> {
    let mut pairs = BTreeMap::<K, [Option<&Value>; 2]>::new();
    for (side, entries) in sides.into_iter().enumerate() {
        entries.for_each(|(key, value)| pairs.entry(key).or_default()[side] = Some(value));
    }
    pairs
}

pub(crate) fn between(
    states: [&Saved; 2],
    is_wanted: impl Fn(&str) -> bool,
    limit: usize,
) -> Vec<Difference> {
    let name_of = |id: Id| {
        states.iter().find_map(|state| {
            let names = state.rows("name");
            match &names[names.binary_search_by_key(&id, |(id, _)| *id).ok()?].1 {
                Value::Text(name) => Some(name.as_str()),
                _ => None,
            }
        })
    };
    let mut parts: Vec<&str> = states.iter().flat_map(|s| &s.parts).map(|p| &*p.name).collect();
    parts.sort_unstable();
    parts.dedup();
    let (exists, mut found) = (Value::Bool(true), Vec::new());
    for part in std::iter::once("entities").chain(parts).filter(|part| is_wanted(part)) {
        let rows = match part {
            "entities" => pair_up(states.map(|state| state.ids.iter().map(|id| (*id, &exists)))),
            _ => pair_up(states.map(|state| state.rows(part).iter().map(|(id, v)| (*id, v)))),
        };
        for (id, values) in rows {
            descend(values, "", &mut |field, values| {
                if found.len() < limit {
                    let mut values = values.map(Option::<&Value>::cloned);
                    for value in values.iter_mut().flatten() {
                        value.name_ids(&|bits| name_of(Id::from_bits(bits)));
                    }
                    found.push(Difference {
                        entity: (id != Id::default()).then_some(id),
                        name: name_of(id).map(str::to_owned),
                        part: part.to_owned(),
                        field: field.to_owned(),
                        values,
                    });
                }
            });
        }
    }
    found
}

/// Unlike `==`, this goes by the bits of floats, as the hash does.
fn is_same(a: &Value, b: &Value) -> bool {
    crate::format::binary::to_bytes(a) == crate::format::binary::to_bytes(b)
}

fn descend(
    values: [Option<&Value>; 2],
    path: &str,
    found: &mut dyn FnMut(&str, [Option<&Value>; 2]),
) {
    let mut inside = |step: String, values| descend(values, &format!("{path}{step}"), found);
    match values {
        [Some(a), Some(b)] if is_same(a, b) => {}
        [Some(Value::Table(a)), Some(Value::Table(b))] => {
            let fields = pair_up([a, b].map(|fields| fields.iter().map(|(key, v)| (key, v))));
            // A field that one side lacks is usually just new, so it comes after the others.
            let (shared, lone): (Vec<_>, Vec<_>) =
                fields.into_iter().partition(|(_, pair)| pair.iter().all(Option::is_some));
            shared.into_iter().chain(lone).for_each(|(key, pair)| inside(format!(".{key}"), pair));
        }
        [Some(Value::Map(a)), Some(Value::Map(b))] => {
            let entries =
                pair_up([a, b].map(|map| map.iter().map(|(key, v)| (key.to_string(), v))));
            entries.into_iter().for_each(|(key, pair)| inside(format!("[{key}]"), pair));
        }
        // A short list of numbers, such as a vector, reads best whole.
        [Some(Value::List(a)), Some(Value::List(b))] if !is_short(a) || !is_short(b) => {
            let items = pair_up([a, b].map(|items| items.iter().enumerate()));
            items.into_iter().for_each(|(index, pair)| inside(format!("[{index}]"), pair));
        }
        _ => found(path, values),
    }
}

fn is_short(items: &[Value]) -> bool {
    let is_nested = |item: &Value| matches!(item, Value::Table(_) | Value::Map(_) | Value::List(_));
    items.len() <= 4 && !items.iter().any(is_nested)
}
