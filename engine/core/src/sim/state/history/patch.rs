//! Migrating a value of which only some fields were written.
//!
//! A migration takes a whole value. So the written fields are laid over the old default, and for a
//! change to an existing value, the result is cut back to the fields that follow from them.

use crate::Error;
use crate::format::Value;

/// `written` with the fields that it leaves out taken from `default`.
pub(super) fn overlay(default: &Value, written: &Value) -> Value {
    match (default, written) {
        // A component without fields may be written `true`.
        (Value::Table(fields), Value::Bool(true)) if fields.is_empty() => default.clone(),
        // One key in place of another is another variant of an enum.
        (Value::Table(fields), Value::Table(given))
            if fields.len() != 1 || given.is_empty() || written.get(&fields[0].0).is_some() =>
        {
            let known = fields.iter().map(|(key, field)| {
                let field = written.get(key).map_or_else(|| field.clone(), |it| overlay(field, it));
                (key.clone(), field)
            });
            let others = given.iter().filter(|(key, _)| default.get(key).is_none());
            Value::Table(known.chain(others.cloned()).collect())
        }
        _ => written.clone(),
    }
}

/// Migrates a change to some fields. The result changes only the new fields that depend on them.
pub(super) fn migrate_change(
    change: &Value,
    default: &Value,
    migrate: &dyn Fn(Value) -> Result<Value, Error>,
) -> Result<Value, Error> {
    let whole = migrate(overlay(default, change))?;
    // A field depends on the change if it comes out otherwise for any other input in its place.
    let others = [
        default.clone(),
        without_fields_of(default, change),
        overlay(default, &disturbed(change, 1)),
        overlay(default, &disturbed(change, 1_000_003)),
    ];
    let others = Vec::from_iter(others.into_iter().filter_map(|other| migrate(other).ok()));
    if others.is_empty() {
        return Ok(whole);
    }
    let dependent = differing(&whole, &Vec::from_iter(others.iter().map(Some)));
    Ok(dependent.unwrap_or_else(|| match whole {
        Value::Table(_) => Value::Table(Vec::new()),
        whole => whole,
    }))
}

fn without_fields_of(default: &Value, change: &Value) -> Value {
    let Value::Table(fields) = default else { return default.clone() };
    let kept = fields.iter().filter_map(|(key, field)| match (field, change.get(key)) {
        (Value::Table(_), Some(inner @ Value::Table(_))) => {
            Some((key.clone(), without_fields_of(field, inner)))
        }
        (_, Some(_)) => None,
        (_, None) => Some((key.clone(), field.clone())),
    });
    Value::Table(kept.collect())
}

/// A value of the same type in which every field is different, to find what a migration's output depends
/// on.
fn disturbed(value: &Value, step: i128) -> Value {
    match value {
        Value::Bool(flag) => Value::Bool(!flag),
        Value::Int(number) => Value::Int(number.wrapping_add(step)),
        Value::Decimal(_) | Value::F32(_) | Value::F64(_) => Value::Int(step),
        Value::Text(text) => Value::Text(format!("{text}1")),
        Value::Id(bits) => Value::Id(bits ^ 1),
        other => {
            let mut other = other.clone();
            other.children_mut().for_each(|child| *child = disturbed(child, step));
            other
        }
    }
}

/// The fields of `value` in which any of `others` differs from it, if there are any.
fn differing(value: &Value, others: &[Option<&Value>]) -> Option<Value> {
    if others.iter().all(|other| *other == Some(value)) {
        return None;
    }
    let Value::Table(fields) = value else { return Some(value.clone()) };
    let fields = fields.iter().filter_map(|(key, field)| {
        let others = Vec::from_iter(others.iter().map(|other| other.and_then(|it| it.get(key))));
        Some((key.clone(), differing(field, &others)?))
    });
    Some(Value::Table(fields.collect()))
}
