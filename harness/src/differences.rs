//! Differences between two states, as lines of a report and as JSON.

use farwater::format::Value;
use farwater::sim::Difference;
use serde_json::json;

/// How many differences a report lists. Collect one more, so that it can tell if there are others.
pub(crate) const MOST_LISTED: usize = 5;
const LONGEST_VALUE: usize = 120;

fn shown(value: Option<&Value>) -> String {
    let text = value.filter(|v| **v != Value::Null).map_or("nothing".to_owned(), Value::to_string);
    match text.char_indices().nth(LONGEST_VALUE) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// `sides` says where each value is from, such as `here`.
pub(crate) fn lines(differences: &[Difference], sides: [&str; 2]) -> Vec<String> {
    let line = |Difference { entity, name, part, field, values, .. }: &Difference| {
        let id = entity.map(|id| id.to_string().replace('#', "id "));
        let who = match (name, id) {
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
