//! Patterns: values that give only some fields of a type, as expectations do.

use serde::de::DeserializeOwned;

use super::Value;
use super::decode::{Decoder, Resolve};
use crate::Error;
use crate::error::Gap;

/// Checks that each part of `pattern` could be that part of a `T`. Null stands for any number.
pub(crate) fn check_pattern<T: DeserializeOwned>(
    pattern: &Value,
    resolve: Resolve<'_>,
) -> Result<(), Error> {
    // A type stops reading at its first missing field, so each leaf is offered on its own.
    for leaf in leaves(pattern) {
        match T::deserialize(Decoder::new(&leaf, resolve)) {
            Err(error) if !error.is_incomplete() => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

fn leaves(value: &Value) -> Vec<Value> {
    match value {
        Value::Table(fields) if !fields.is_empty() => fields
            .iter()
            .flat_map(|(key, field)| {
                leaves(field).into_iter().map(move |v| Value::table([(key, v)]))
            })
            .collect(),
        leaf => vec![leaf.clone()],
    }
}

/// Gives aliases in `pattern` their fields' names. `read` reads a value over the type's default.
pub(crate) fn resolve_aliases(pattern: &mut Value, read: &dyn Fn(&Value) -> Result<(), Error>) {
    // A pattern's leaves need not be values of the type, so each key is offered on its own.
    fn visit(table: &mut Value, above: &[&str], read: &dyn Fn(&Value) -> Result<(), Error>) {
        let Value::Table(fields) = table else { return };
        for (key, field) in fields {
            let path = above.iter().copied().chain([key.as_str()]);
            let alone = path.rfold(Value::Null, |inner, key| Value::table([(key, inner)]));
            if let Err(error) = read(&alone)
                && let Some(Gap::Alias { field, .. }) = error.gap()
            {
                *key = (*field).to_owned();
            }
            visit(field, &[above, &[key.as_str()]].concat(), read);
        }
    }
    visit(pattern, &[], read);
}
