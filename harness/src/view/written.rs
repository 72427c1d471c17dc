//! Places, looks and pictures in the forms that `viewer/src/data.js` reads.

use std::collections::HashMap;

use farwater::glam::DQuat;
use farwater::look::{FloorCell, Look};
use farwater::math::{Position, Vector};
use serde_json::json;

/// The sign of a picture's first colour. No later one needs an escape in JSON.
const FIRST_SIGN: u32 = 'a' as u32;
/// The most cells in one picture. Even with a sign for each, no sign is a surrogate.
pub(super) const MOST_CELLS: usize = 200 * 200;

/// A position as its raw fixed-point values.
pub(super) fn place(at: Position) -> String {
    format!("{},{},{}", at.x.to_bits(), at.y.to_bits(), at.z.to_bits())
}

/// A box as its lowest corner and its edges. A flat one has no height.
pub(super) fn cuboid(corner: Position, edges: Vector) -> String {
    format!("{},{},{},{}", place(corner), edges.x.to_bits(), edges.y.to_bits(), edges.z.to_bits())
}

/// A rotation, or `None` for the identity. Only one that others are measured in needs all its digits.
pub(super) fn quaternion(turn: DQuat, is_exact: bool) -> Option<String> {
    let DQuat { x, y, z, w } = turn;
    (turn != DQuat::IDENTITY).then(|| match is_exact {
        true => format!("{x:e},{y:e},{z:e},{w:e}"),
        false => format!("{x:.4},{y:.4},{z:.4},{w:.4}"),
    })
}

pub(super) fn colour([red, green, blue]: [u8; 3]) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

pub(super) fn numbers(vector: Vector) -> [f64; 3] {
    [vector.x, vector.y, vector.z].map(|it| it.to_f64())
}

/// The parts of a look that seldom change. `floor` is the key of its floor's picture.
pub(super) fn look(look: &Look, kind: &str, floor: Option<&str>) -> String {
    let json = json!({
        "kind": kind,
        "shape": look.shape.unwrap_or_default(),
        "edges": look.edges.map(numbers),
        "colour": look.colour.map(colour),
        "offset": look.offset.map(numbers),
        "floor": floor,
        "isNotable": look.is_notable,
    });
    json.to_string()
}

/// A flat picture, from its cells in rows from the south. A cell's name goes in the legend, unless it is empty.
pub(super) fn picture(
    bounds: &str,
    columns: usize,
    cells: impl Iterator<Item = (FloorCell, &'static str)>,
) -> String {
    let mut palette = Vec::new();
    let mut known = HashMap::new();
    let mut latest = None;
    let mut signs = String::new();
    for entry in cells {
        let repeated = latest.filter(|(earlier, _)| *earlier == entry).map(|(_, sign)| sign);
        let sign = repeated.unwrap_or_else(|| {
            *known.entry(entry).or_insert_with(|| {
                let (cell, name) = entry;
                palette.push((cell.colour.map(colour), cell.walls, name));
                char::from_u32(FIRST_SIGN + palette.len() as u32 - 1).unwrap_or('a')
            })
        });
        latest = Some((entry, sign));
        signs.push(sign);
    }
    json!({"bounds": bounds, "columns": columns, "palette": palette, "signs": signs}).to_string()
}
