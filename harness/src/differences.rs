//! Differences between two states, as lines of a report and as JSON.

use std::collections::BTreeMap;

use farwater::format::Value;
use farwater::sim::{Difference, Id};
use serde_json::json;

/// How many differences a report lists. Collect one more, so that it can tell if there are others.
pub(crate) const MOST_LISTED: usize = 5;
const LONGEST_VALUE: usize = 120;

/// A value for a line of a report.
pub(crate) fn shown(value: Option<&Value>) -> String {
    let text = value.filter(|v| **v != Value::Null).map_or("nothing".to_owned(), Value::to_string);
    match text.char_indices().nth(LONGEST_VALUE) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// A change for a line of a report. Of a table, or a list that is too long to show, it gives only what differs.
pub(crate) fn shown_change(before: Option<&Value>, after: Option<&Value>) -> String {
    let mut leaves = Vec::new();
    add_changes("", [before, after], &mut leaves);
    if leaves.len() > MOST_LISTED {
        leaves[MOST_LISTED] = "and more".to_owned();
    }
    match leaves.is_empty() {
        true => format!("{} -> {}", shown(before), shown(after)),
        false => leaves.join(", "),
    }
}

fn add_changes(path: &str, sides: [Option<&Value>; 2], leaves: &mut Vec<String>) {
    if sides[0] == sides[1] || leaves.len() > MOST_LISTED {
        return;
    }
    let is_long = || sides.iter().any(|side| shown(*side).ends_with('…'));
    match sides {
        [Some(Value::Table(a)), Some(Value::Table(b))] => {
            let added = b.iter().filter(|(key, _)| a.iter().all(|(old, _)| old != key));
            for (key, _) in a.iter().chain(added) {
                let inner = sides.map(|side| side?.get(key.as_str()));
                add_changes(&format!("{path}.{key}"), inner, leaves);
            }
        }
        [Some(Value::List(a)), Some(Value::List(b))] if is_long() => {
            for index in 0..a.len().max(b.len()) {
                add_changes(&format!("{path}[{index}]"), [a.get(index), b.get(index)], leaves);
            }
        }
        [Some(Value::Map(a)), Some(Value::Map(b))] if is_long() => {
            let mut entries = BTreeMap::<String, [Option<&Value>; 2]>::new();
            for (side, map) in [a, b].into_iter().enumerate() {
                for (key, value) in map {
                    entries.entry(key.to_string()).or_default()[side] = Some(value);
                }
            }
            for (key, inner) in entries {
                add_changes(&format!("{path}[{key}]"), inner, leaves);
            }
        }
        [before, after] => {
            let change =
                format!("{} {} -> {}", path.trim_start_matches('.'), shown(before), shown(after));
            leaves.push(change.trim_start().to_owned());
        }
    }
}

/// Whether an id is a short number. Any other is 32 hex digits, which a message leaves out if it has a name.
pub(crate) fn is_short(id: Id) -> bool {
    u64::try_from(id.to_bits()).is_ok()
}

/// `sides` says where each value is from, such as `here`.
pub(crate) fn lines(differences: &[Difference], sides: [&str; 2]) -> Vec<String> {
    let line = |Difference { entity, name, part, field, values, .. }: &Difference| {
        let id = entity.map(|id| id.to_string().replace('#', "id "));
        let who = match (name, id) {
            (Some(name), _) if !entity.is_some_and(is_short) => format!("entity {name:?}, "),
            (Some(name), Some(id)) => format!("entity {name:?} ({id}), "),
            (None, Some(id)) => format!("entity ({id}), "),
            (_, None) => String::new(),
        };
        if part == "entities" {
            return format!("{who}exists only {}", sides[usize::from(values[0].is_none())]);
        }
        let [a, b] = [0, 1].map(|side| shown(values[side].as_ref()));
        format!("{who}{part}{field}: {a} {}, {b} {}", sides[0], sides[1])
    };
    let more = (differences.len() > MOST_LISTED).then(|| "and more".to_owned());
    differences.iter().take(MOST_LISTED).map(line).chain(more).collect()
}

pub(crate) fn json(differences: &[Difference]) -> serde_json::Value {
    let object = |Difference { entity, name, part, field, values, .. }: &Difference| {
        let id = entity.map(|id| id.to_string());
        let field = format!("{part}{field}");
        let values = values.each_ref().map(|value| value.as_ref().map(crate::console::to_json));
        json!({"id": id, "name": name, "part": part, "field": field, "values": values})
    };
    differences.iter().take(MOST_LISTED).map(object).collect()
}

/// A heading with its lines under it.
pub(crate) fn report(heading: String, lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().fold(heading, |text, line| format!("{text}\n  {line}"))
}
