//! `KEY=VALUE` changes to a scenario.

use crate::Error;
use crate::error::PathStep;
use crate::format::{MAX_DEPTH, Value};

/// Applies `assignment` to `root`, and returns the path of the highest value that it replaced
/// or created.
pub(super) fn apply(root: &mut Value, assignment: &str) -> Result<Vec<PathStep>, Error> {
    let (path, written) = assignment
        .split_once('=')
        .ok_or_else(|| Error::input("expected KEY=VALUE, such as chunks.size=256"))?;
    let keys: Vec<&str> = path.trim().split('.').collect();
    if keys.len() > MAX_DEPTH || keys.contains(&"") {
        return Err(Error::input(format_args!("expected 1 to {MAX_DEPTH} keys joined by dots")));
    }
    // A shell eats quotes, so bare words are text.
    let written = written.trim();
    let value = written.parse().or_else(|error| {
        if written.starts_with(['[', '{', '"', '\'']) { Err(error) } else { Ok(written.into()) }
    })?;

    let mut place = root;
    let mut steps = Vec::new();
    let mut is_new = false;
    for key in keys {
        let was_new = is_new;
        let step;
        (step, place) = match place {
            Value::Table(fields) => {
                let index =
                    fields.iter().position(|(known, _)| known == key).unwrap_or_else(|| {
                        is_new = true;
                        fields.push((key.to_owned(), Value::Table(Vec::new())));
                        fields.len() - 1
                    });
                (PathStep::Key(key.to_owned()), &mut fields[index].1)
            }
            Value::List(items) => {
                let index = find_item(items, key)?;
                (PathStep::Index(index), &mut items[index])
            }
            other => return Err(Error::input(format_args!("{other} has no key {key:?}"))),
        };
        if !was_new {
            steps.push(step);
        }
    }
    *place = value;
    Ok(steps)
}

/// An item of a list by its `name`, or else by its number from 0.
fn find_item(items: &[Value], key: &str) -> Result<usize, Error> {
    fn name(item: &Value) -> Option<&str> {
        if let Some(Value::Text(name)) = item.get("name") { Some(name) } else { None }
    }
    let named = items.iter().position(|item| name(item) == Some(key));
    let numbered = || key.parse().ok().filter(|index| *index < items.len());
    named
        .or_else(numbered)
        .ok_or_else(|| Error::unknown("item", key, items.iter().filter_map(name)))
}
