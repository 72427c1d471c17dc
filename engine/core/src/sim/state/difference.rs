//! Where two saves differ, without the game's types.

use std::collections::{BTreeMap, BTreeSet};

use super::archive::ARCHIVE;
use super::save::Save;
use crate::Error;
use crate::format::Value;
use crate::format::binary::Reader;
use crate::sim::Id;

/// One value that two states disagree on.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// The entity that has the value, or `None` for a resource.
    pub entity: Option<Id>,
    /// The entity's name.
    pub name: Option<String>,
    /// The component or resource, or `entities` for an entity that only one state has.
    pub part: String,
    /// The path to the value within the part, such as `.tons` or `.holds[2]`. Empty for the whole part.
    pub field: String,
    /// The value in each state, if it is there.
    pub values: [Option<Value>; 2],
}

/// The differences between two [saves](crate::sim::Simulation::save), in the parts that `is_wanted`
/// accepts: at most `limit`, by part and then by id. Entities in values appear by name.
pub fn differences(
    saves: [&[u8]; 2],
    is_wanted: impl Fn(&str) -> bool,
    limit: usize,
) -> Result<Vec<Difference>, Error> {
    let bytes = [Save::current(saves[0])?, Save::current(saves[1])?];
    let saves = [Save::read(&bytes[0])?, Save::read(&bytes[1])?];
    let held = saves.each_ref().map(Save::versions);
    let mut parts = BTreeSet::from_iter(held.iter().flat_map(BTreeMap::keys).copied());
    // A load gives a missing resource its default, so the two are the same state.
    let is_only_default_in = |side: usize, part: &str| {
        saves[side].is_at_default(part) && !held[1 - side].contains_key(part)
    };
    parts.retain(|part| !is_only_default_in(0, part) && !is_only_default_in(1, part));
    parts.insert(ARCHIVE);
    let mut found = Vec::new();
    for part in std::iter::once("entities").chain(parts).filter(|part| is_wanted(part)) {
        let is_at_default = saves.each_ref().map(|save| save.is_at_default(part));
        let mut add = |id: Id, field: &str, values: [Option<&Value>; 2]| {
            // A load also gives its default to a field that a resource has gained.
            let is_new_in = |side: usize| is_at_default[side] && values[1 - side].is_none();
            let is_new_field = !field.contains('[') && (is_new_in(0) || is_new_in(1));
            if found.len() < limit && !is_new_field {
                found.push(Difference {
                    entity: (id != Id::default()).then_some(id),
                    name: None,
                    part: part.to_owned(),
                    field: field.to_owned(),
                    values: values.map(Option::<&Value>::cloned),
                });
            }
            found.len() < limit
        };
        let exists = |id: Id| Ok((id, Value::Bool(true)));
        match part {
            "entities" => compare_rows(saves.each_ref().map(|it| it.ids().map(exists)), &mut add)?,
            ARCHIVE => compare_archives(&saves, &mut add)?,
            _ => compare_rows(saves.each_ref().map(|save| save.rows(part)), &mut add)?,
        }
    }
    if !found.is_empty() {
        give_names(&mut found, &saves)?;
    }
    Ok(found)
}

/// A callback that takes one difference (entity, field path and both values), and returns whether to go
/// on.
type Add<'a> = &'a mut dyn FnMut(Id, &str, [Option<&Value>; 2]) -> bool;

/// Goes through two lists of rows by id, and holds only a group of each at a time.
fn compare_rows(
    mut sides: [impl Iterator<Item = Result<(Id, Value), Error>>; 2],
    add: Add,
) -> Result<(), Error> {
    let mut heads = [sides[0].next().transpose()?, sides[1].next().transpose()?];
    let mut wants_more = true;
    while wants_more && let Some(id) = heads.iter().flatten().map(|(id, _)| *id).min() {
        let rows = heads.each_mut().map(|head| head.take_if(|(own, _)| *own == id));
        let values = rows.each_ref().map(|row| row.as_ref().map(|(_, value)| value));
        descend(values, "", &mut |field, values| wants_more = add(id, field, values));
        for side in (0..2).filter(|side| rows[*side].is_some()) {
            heads[side] = sides[side].next().transpose()?;
        }
    }
    Ok(())
}

/// Compares the archives of two saves. A recording's save has only the blobs that its run changed, so if
/// none of those differs, the hash sums are reported.
fn compare_archives(saves: &[Save; 2], add: Add) -> Result<(), Error> {
    let sums = saves.each_ref().map(Save::archive_sum);
    if sums[0] == sums[1] {
        return Ok(());
    }
    let mut has_found = false;
    for key in BTreeSet::from_iter(saves.iter().flat_map(|save| save.blobs().keys())) {
        let known = saves.each_ref().map(|save| {
            save.blobs().get(key).copied().or(save.recorded_sums().is_none().then_some(None))
        });
        if let [Some(a), Some(b)] = known
            && a != b
        {
            let read = |bytes: Option<&[u8]>| bytes.map(|it| Reader::whole(it).value()).transpose();
            has_found = true;
            if !add(Id::default(), &format!("[{key:?}]"), [read(a)?.as_ref(), read(b)?.as_ref()]) {
                break;
            }
        }
    }
    if !has_found {
        let [a, b] = sums.map(|sum| Value::Text(format!("{sum:032x}")));
        add(Id::default(), ".sum", [Some(&a), Some(&b)]);
    }
    Ok(())
}

fn give_names(found: &mut [Difference], saves: &[Save; 2]) -> Result<(), Error> {
    let mut names = BTreeMap::new();
    for row in saves.iter().flat_map(|save| save.rows("name")) {
        if let (id, Value::Text(name)) = row? {
            names.entry(id).or_insert(name);
        }
    }
    for difference in found {
        difference.name = difference.entity.and_then(|id| names.get(&id).cloned());
        for value in difference.values.iter_mut().flatten() {
            value.name_ids(&|bits| names.get(&Id::from_bits(bits)).map(String::as_str));
        }
    }
    Ok(())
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

/// Unlike `==`, this goes by the bits of floats, as the hash does.
pub(crate) fn is_same(a: &Value, b: &Value) -> bool {
    crate::format::binary::to_bytes(a) == crate::format::binary::to_bytes(b)
}

/// Calls `found` with the path and both values of each field that differs.
pub(crate) fn descend(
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
            for (key, pair) in shared.into_iter().chain(lone) {
                inside(format!(".{key}"), pair);
            }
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
