//! Brings the values in a save of version 1 to the form in which they are stored today, so that two saves of
//! one state compare as equal without the game's types.

use super::packed::Saved;
use crate::format::Value;
use crate::math::Position;

const HAS_LOCAL_ORIGIN: &str = "has_local_origin";

pub(super) fn migrate(saved: &mut Saved) {
    let parts = saved.parts.iter_mut().filter(|part| part.name == "areas");
    for (_, areas) in parts.flat_map(|part| &mut part.rows) {
        let Some(Value::List(defined)) = areas.field_mut("defined") else { continue };
        for entry in defined {
            if let Value::List(name_and_area) = entry {
                name_and_area.iter_mut().for_each(mark_origin);
            }
        }
    }
}

/// Version 1 stored a `local_origin` of zero for an area that had none.
fn mark_origin(area: &mut Value) {
    // The dumps of `check` have the layout of version 1, and today's values.
    if area.get(HAS_LOCAL_ORIGIN).is_some() {
        return;
    }
    let Some(origin) = area.field_mut("local_origin") else { return };
    let has_origin = origin.decode::<Position>() != Ok(Position::ZERO);
    if !has_origin {
        *origin = Value::Null;
    }
    if let Value::Table(fields) = area {
        fields.push((HAS_LOCAL_ORIGIN.to_owned(), Value::Bool(has_origin)));
    }
}
