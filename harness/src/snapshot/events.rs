//! Events as lines of a snapshot.

use farwater::format::Value;
use xxhash_rust::xxh3::xxh3_64;

/// How many values are listed for a series of similar events.
const MOST_LISTED: usize = 25;

/// The index of the only field in which two events differ.
fn sole_difference(a: &Value, b: &Value) -> Option<usize> {
    let (a, b) = (a.fields().ok()?, b.fields().ok()?);
    let same_keys = a.iter().map(|(key, _)| key).eq(b.iter().map(|(key, _)| key));
    let mut differing = (0..a.len()).filter(|&field| same_keys && a[field] != b[field]);
    differing.next().filter(|_| differing.next().is_none())
}

/// One line for each event, or for each run of three or more that differ in one field only.
pub(super) fn lines(name: &str, mut events: &[Value]) -> Vec<String> {
    let mut lines = Vec::new();
    while let [first, rest @ ..] = events {
        let field = rest.first().and_then(|second| sole_difference(first, second));
        let alike = |event: &&Value| field.is_some() && sole_difference(first, event) == field;
        let length = 1 + rest.iter().take_while(alike).count();
        match (field, first.fields()) {
            (Some(field), Ok(fields)) if length >= 3 => {
                let mut shared = fields.to_vec();
                let (key, _) = shared.remove(field);
                let values = events[..length].iter().filter_map(|event| event.get(&key));
                let values = abridged(values.map(Value::to_string).collect());
                lines.push(format!("{name} {} x{length}, {key}: {values}", Value::Table(shared)));
                events = &events[length..];
            }
            _ => {
                lines.push(format!("{name} {first}"));
                events = rest;
            }
        }
    }
    lines
}

fn abridged(values: Vec<String>) -> String {
    match values.split_at_checked(MOST_LISTED) {
        Some((shown, rest)) if !rest.is_empty() => {
            let digest = xxh3_64(rest.join(" ").as_bytes());
            format!("{} and {} more (digest {digest:016x})", shown.join(" "), rest.len())
        }
        _ => values.join(" "),
    }
}
