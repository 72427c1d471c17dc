//! Expected values: only the fields written, numbers exactly or within a margin, and bounds.

use std::cmp::Ordering;

use farwater::Error;
use farwater::format::Value;
use farwater::math::Rotation;
use farwater::sim::{Id, Simulation};

const EXACT: &Value = &Value::Int(0);
const BOUNDS: [(&str, Ordering); 2] =
    [("at_least", Ordering::Less), ("at_most", Ordering::Greater)];

fn is_bound(pattern: &Value) -> bool {
    BOUNDS.iter().any(|(key, _)| pattern.get(key).is_some())
}

fn is_number(value: &Value) -> bool {
    Value::Int(0).compare_number(value, EXACT).is_some()
}

pub(super) fn read_margin(within: &Value) -> Result<Value, Error> {
    match Value::Decimal("0".to_owned()).compare_number(within, EXACT) {
        Some(Ordering::Less | Ordering::Equal) => Ok(within.clone()),
        _ => Err(Error::input(format_args!("expected a number from 0, found {within}"))),
    }
}

/// The pattern with [`Value::Null`] for its bounds, to check against a type.
pub(super) fn shape(pattern: &Value) -> Result<Value, Error> {
    match pattern {
        Value::Table(bounds) if is_bound(pattern) => {
            for (key, bound) in bounds {
                if !BOUNDS.iter().any(|(known, _)| known == key) {
                    return Err(Error::unknown("key", key, BOUNDS.map(|(key, _)| key)).under(key));
                } else if !is_number(bound) {
                    let cause = format!("expected a number, found {bound}");
                    return Err(Error::input(cause).under(key));
                }
            }
            Ok(Value::Null)
        }
        // A table's keys are checked one at a time, but a rotation's make sense only together.
        Value::Table(_) if let Some(turn) = as_quaternion(pattern) => Ok(turn),
        Value::Table(fields) => (fields.iter())
            .map(|(key, field)| Ok((key.clone(), shape(field).map_err(|e| e.under(key))?)))
            .collect::<Result<_, _>>()
            .map(Value::Table),
        Value::List(items) => (items.iter().enumerate())
            .map(|(index, item)| shape(item).map_err(|error| error.at_index(index)))
            .collect::<Result<_, _>>()
            .map(Value::List),
        other => Ok(other.clone()),
    }
}

/// The pattern with names for the ids that have them, as values are read.
pub(super) fn named(pattern: &Value, simulation: &Simulation) -> Value {
    match pattern {
        Value::Text(text) if text.starts_with('#') => {
            let id = pattern.decode::<Id>().ok();
            id.and_then(|id| simulation.ids().name(id)).unwrap_or(text).into()
        }
        Value::List(items) => Value::List(items.iter().map(|v| named(v, simulation)).collect()),
        Value::Table(fields) => {
            Value::table(fields.iter().map(|(key, v)| (key.clone(), named(v, simulation))))
        }
        other => other.clone(),
    }
}

/// Sorts a list, so that two lists can be compared regardless of order.
pub(super) fn sorted(mut list: Value) -> Value {
    if let Value::List(items) = &mut list {
        // A name and the same text as an id print alike but for the quotes.
        items.sort_by_cached_key(|item| item.to_string().replace('"', ""));
    }
    list
}

/// A mismatch: where a value differs from its pattern, and how.
pub(super) struct Miss<'a> {
    /// The path to the field, with the innermost key first.
    keys: Vec<&'a str>,
    expected: &'a Value,
    found: Option<&'a Value>,
}

/// The largest miss of an exact number that is put down to rounding. It is about 4,000 steps of 2⁻³².
const ROUNDING: f64 = 1e-6;
/// The same for a float, in units of its last place.
const FLOAT_STEPS: f64 = 100.0;

/// The largest miss of any number in `found` that is put down to rounding.
fn rounding_of(found: &Value) -> f64 {
    match found {
        Value::F32(number) => FLOAT_STEPS * f64::from(number.abs() * f32::EPSILON),
        Value::F64(number) => FLOAT_STEPS * number.abs() * f64::EPSILON,
        Value::List(items) => items.iter().map(rounding_of).fold(0.0, f64::max),
        Value::Table(fields) => {
            fields.iter().map(|(_, field)| rounding_of(field)).fold(0.0, f64::max)
        }
        _ => 0.0,
    }
    .max(ROUNDING)
}

/// The least power of ten within which `found` matches, if its miss is small enough to be from rounding.
pub(super) fn rounding_power(expected: &Value, found: &Value) -> Option<i32> {
    let widest = rounding_of(found).log10().floor().min(0.0) as i32;
    let matches =
        |power: &i32| compare(expected, found, Some(&Value::Decimal(format!("1e{power}")))).is_ok();
    (-9..=widest).rev().take_while(matches).last()
}

pub(super) fn suggest_margin(power: i32) -> String {
    format!("it misses only by rounding; add `within = 1e{power}`")
}

impl Miss<'_> {
    /// The path from `part` to the field, as `why` takes it.
    pub(super) fn field_in(&self, part: &str) -> String {
        let key = |key: &&str| {
            if key.contains(['.', '[', ']']) { format!(".\"{key}\"") } else { format!(".{key}") }
        };
        std::iter::once(part.to_owned()).chain(self.keys.iter().rev().map(key)).collect()
    }

    pub(super) fn into_error(self, context: &str, within: Option<&Value>) -> Error {
        let margin = within.map(|within| format!(" within {within}")).unwrap_or_default();
        let found = self.found.filter(|found| **found != Value::Null);
        let found = found.map_or("nothing".to_owned(), Value::to_string);
        let cause = format!("{context}: expected {}{margin}, found {found}", self.expected);
        self.keys.into_iter().fold(Error::failure(cause), Error::under)
    }
}

pub(super) fn compare<'a>(
    expected: &'a Value,
    found: &'a Value,
    within: Option<&Value>,
) -> Result<(), Miss<'a>> {
    let margin = within.unwrap_or(EXACT);
    let all_match = |expected: &[Value], found: &[Value]| {
        expected.iter().zip(found).all(|(expected, found)| compare(expected, found, within).is_ok())
    };
    let matches = match (expected, found) {
        (Value::Table(_), _) if is_bound(expected) => BOUNDS.iter().all(|(key, beyond)| {
            expected.get(key).is_none_or(|bound| {
                found.compare_number(bound, margin).is_some_and(|order| order != *beyond)
            })
        }),
        (Value::Table(_), _)
            if found.get("quaternion").is_some()
                && let Some(turn) = as_quaternion(expected) =>
        {
            compare(&turn, found, within).is_ok()
        }
        (Value::Table(fields), Value::Table(_) | Value::Map(_)) => {
            return fields.iter().try_for_each(|(key, expected)| {
                let outcome = match field(found, key) {
                    Some(found) => compare(expected, found, within),
                    None => Err(Miss { keys: Vec::new(), expected, found: None }),
                };
                outcome.map_err(|mut miss| {
                    miss.keys.push(key);
                    miss
                })
            });
        }
        // A component without fields is there, or is not.
        (Value::Bool(true), Value::Table(fields)) => fields.is_empty(),
        (Value::Bool(false), Value::Null) => true,
        // An exact vector may leave out its z.
        (Value::List(expected), Value::List(found) | Value::Position(found))
            if expected.len() == 2 && matches!(found[..], [_, _, Value::Decimal(_)]) =>
        {
            all_match(expected, found) && all_match(&[Value::Int(0)], &found[2..])
        }
        (
            Value::List(expected) | Value::Position(expected),
            Value::List(found) | Value::Position(found),
        ) => expected.len() == found.len() && all_match(expected, found),
        (Value::Text(id), Value::Id(_)) => found.to_string().trim_matches('"') == id,
        _ => found.compare_number(expected, margin).map_or(expected == found, Ordering::is_eq),
    };
    if matches { Ok(()) } else { Err(Miss { keys: Vec::new(), expected, found: Some(found) }) }
}

/// Converts a rotation that is written as an axis and degrees to the quaternion that is stored.
fn as_quaternion(pattern: &Value) -> Option<Value> {
    pattern.get("degrees")?;
    Value::of(&pattern.decode::<Rotation>().ok()?).ok()
}

fn field<'a>(table: &'a Value, key: &str) -> Option<&'a Value> {
    let Value::Map(entries) = table else { return table.get(key) };
    let is_key = |found: &Value| match found {
        Value::Text(text) => text == key,
        other => other.to_string().trim_matches('"') == key,
    };
    entries.iter().find(|(found, _)| is_key(found)).map(|(_, value)| value)
}
