//! Reading a value that was written before its type gained a field or an alias.
//!
//! Serde reveals a type's shape only while it deserializes, so this module retries in a loop. Each error
//! says what to change in the value: a key to rename, a field to add, or what kind of value that field takes.
//! A new field first gets a *hole*, a placeholder that the next attempt replaces with the right zero value.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

use super::decode::{Decoder, Resolve, key_label};
use super::{MAX_DEPTH, Value};
use crate::Error;
use crate::error::{Gap, PathStep, Zero};

/// What is done about a field that neither the value nor the type's default has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Missing {
    /// Fail. For input that a person has just written.
    Refuse,
    /// Give the field its type's zero. For stored data, which is older than the field.
    Fill,
}

/// Reads `value` as a `T`, with the fields that it leaves out taken from `base`.
pub(crate) fn decode<T: DeserializeOwned>(
    value: &Value,
    base: Option<&Value>,
    missing: Missing,
    resolve: Resolve<'_>,
) -> Result<T, Error> {
    let mut decoded = None;
    mend(&mut Cow::Borrowed(value), missing, &mut |value| {
        decoded = Some(T::deserialize(Decoder::new(value, resolve).over(base))?);
        Ok(())
    })?;
    Ok(decoded.expect("mending ends with a read that works"))
}

/// Changes `value` until `read` accepts it.
pub(crate) fn mend(
    value: &mut Cow<'_, Value>,
    missing: Missing,
    read: &mut dyn FnMut(&Value) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut holes = Holes::default();
    // What else to try, when serde has not said what kind of value a new field takes.
    let mut guesses: Vec<Value> = Vec::new();
    let mut last_missing: Option<Error> = None;
    while let Err(error) = read(value) {
        match error.gap().cloned() {
            Some(Gap::Alias { alias, field }) => {
                rename(value.to_mut(), error.path(), &alias, field).ok_or(error)?;
            }
            Some(Gap::Missing(field)) if missing == Missing::Fill => {
                add_field(value.to_mut(), error.path(), field, &holes.next())
                    .ok_or_else(|| needs_default(&error))?;
                guesses.clear();
                last_missing = Some(error);
            }
            Some(Gap::Hole(hole, zero)) if last_missing.is_some() => {
                let hole = Value::Decimal(hole);
                let value = value.to_mut();
                if error.path().len() > MAX_DEPTH {
                    return Err(last_missing.map_or(error, |missing| needs_default(&missing)));
                }
                if zero == Zero::Unknown {
                    let others = [Zero::Table, Zero::List, Zero::Text, Zero::Bool];
                    guesses.extend(others.map(|other| {
                        let mut guess = value.clone();
                        replace(&mut guess, &hole, &holes.zero(other));
                        guess
                    }));
                }
                if !replace(value, &hole, &holes.zero(zero)) {
                    return Err(error);
                }
            }
            _ => match (guesses.pop(), &last_missing) {
                (Some(guess), _) => *value = Cow::Owned(guess),
                (None, Some(missing)) if is_about(&error, missing) => {
                    return Err(needs_default(missing));
                }
                (None, _) if missing == Missing::Fill => {
                    return Err(error.advising("if the type has changed, give it a version"));
                }
                (None, _) => return Err(error),
            },
        }
    }
    Ok(())
}

/// Whether `error` is about the field that `missing` names.
fn is_about(error: &Error, missing: &Error) -> bool {
    let Some(Gap::Missing(field)) = missing.gap() else { return false };
    let below = error.path().strip_prefix(missing.path());
    below
        .is_some_and(|below| below.first().is_none_or(|key| *key == PathStep::Key((*field).into())))
}

fn needs_default(missing: &Error) -> Error {
    missing.clone().advising("give the new field a `#[serde(default)]`, or the type a version")
}

/// Makes numbered holes (`?1`, `?2` and so on): placeholders for a zero whose type is not known yet.
#[derive(Default)]
struct Holes(u32);

impl Holes {
    fn next(&mut self) -> Value {
        self.0 += 1;
        Value::Decimal(format!("?{}", self.0))
    }

    fn zero(&mut self, zero: Zero) -> Value {
        let zeros = |count: usize| vec![Value::Int(0); count];
        match zero {
            Zero::Number | Zero::Unknown => Value::Int(0),
            Zero::Bool => Value::Bool(false),
            Zero::Text => "".into(),
            Zero::Char => "\0".into(),
            Zero::Id => Value::Id(0),
            Zero::None => Value::Null,
            Zero::List => Value::List(Vec::new()),
            Zero::Table => Value::Table(Vec::new()),
            Zero::Vector => Value::List(zeros(3)),
            Zero::Rotation => {
                Value::table([("quaternion", Value::List([zeros(3), vec![1.into()]].concat()))])
            }
            Zero::Tuple(length) => Value::List((0..length).map(|_| self.next()).collect()),
            Zero::Variant(name) => Value::table([(name, self.next())]),
        }
    }
}

/// The text of `value`, if it is a hole. Holes start with `?`, which no number does.
pub(super) fn as_hole(value: &Value) -> Option<&str> {
    match value {
        Value::Decimal(text) if text.starts_with('?') => Some(text),
        _ => None,
    }
}

/// Replaces every `hole` in `value`, and says whether there was one.
fn replace(value: &mut Value, hole: &Value, zero: &Value) -> bool {
    if value == hole {
        value.clone_from(zero);
        return true;
    }
    value.children_mut().fold(false, |found, child| replace(child, hole, zero) | found)
}

fn follow<'a>(value: &'a mut Value, path: &[PathStep]) -> Option<&'a mut Value> {
    path.iter().try_fold(value, |value, step| match (value, step) {
        (Value::List(items), PathStep::Index(index)) => items.get_mut(*index),
        (Value::Table(fields), PathStep::Key(key)) => {
            fields.iter_mut().find(|(name, _)| name == key).map(|(_, field)| field)
        }
        (Value::Map(entries), PathStep::Key(key)) => {
            entries.iter_mut().find(|(name, _)| key_label(name) == *key).map(|(_, entry)| entry)
        }
        _ => None,
    })
}

fn rename(value: &mut Value, path: &[PathStep], alias: &str, field: &str) -> Option<()> {
    let table = follow(value, path).filter(|table| table.get(field).is_none())?;
    let Value::Table(fields) = table else { return None };
    fields.iter_mut().find(|(key, _)| key == alias).map(|(key, _)| *key = field.to_owned())
}

/// The keys of a struct. One with a flattened field is stored as a map.
fn keys(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Table(fields) => Some(fields.iter().map(|(key, _)| key.clone()).collect()),
        Value::Map(entries) => Some(entries.iter().map(|(key, _)| key_label(key)).collect()),
        _ => None,
    }
}

/// Adds `field` to the struct at `path`. Structs with the same keys in the other items of each list and
/// map on the way get it too, so that a long list takes no more reads than a short one.
fn add_field(value: &mut Value, path: &[PathStep], field: &str, hole: &Value) -> Option<()> {
    fn visit(value: &mut Value, path: &[PathStep], add: &dyn Fn(&mut Value)) {
        match (path.split_first(), value) {
            (None, value) => add(value),
            (Some((PathStep::Key(key), rest)), Value::Table(fields)) => {
                for (_, child) in fields.iter_mut().filter(|(name, _)| name == key) {
                    visit(child, rest, add);
                }
            }
            (Some((_, rest)), value) => {
                value.children_mut().for_each(|child| visit(child, rest, add));
            }
        }
    }
    let like = keys(follow(value, path)?).filter(|keys| keys.iter().all(|key| key != field))?;
    visit(value, path, &|table| match table {
        _ if keys(table).as_ref() != Some(&like) => {}
        Value::Table(fields) => fields.push((field.to_owned(), hole.clone())),
        Value::Map(entries) => entries.push((field.into(), hole.clone())),
        _ => {}
    });
    Some(())
}
