//! Boxes and pictures on the ground, in the form that the page reads.

use farwater::math::{Fixed, Position};
use farwater::stream::LoadState;

use super::tracks::Tracks;

/// The most boxes of each kind in one frame.
pub(super) const MOST_BOXES: usize = 10_000;
/// The most pictures of each layer that are drawn in full.
pub(super) const MOST_PICTURES: usize = 2048;
/// Chunks past [`MOST_PICTURES`] get a coarser picture, up to this many chunks in all.
pub(super) const MOST_SKETCHES: usize = 40_000;

/// A rectangle as text: its south-west corner and its size, as raw fixed-point values.
pub(super) fn rectangle(corner: Position, [width, depth]: [Fixed; 2]) -> String {
    format!("{},{},{},{}", corner.x.to_bits(), corner.y.to_bits(), width.to_bits(), depth.to_bits())
}

/// Adds a picture of `columns` by `rows` characters, in rows from the south.
#[cfg(feature = "terrain")]
pub(super) fn draw(
    tracks: &mut Tracks,
    (layer, corner, size): (&'static str, Position, [Fixed; 2]),
    [columns, rows]: [i128; 2],
    sign: impl Fn(Position) -> char,
) {
    let along = |size: Fixed, at: i128, count: i128| {
        size.mul_ratio(2 * at + 1, 2 * count).unwrap_or_default()
    };
    let middle = |x, y| {
        corner.saturating_add(farwater::math::Vector::new(
            along(size[0], x, columns),
            along(size[1], y, rows),
            0,
        ))
    };
    let signs =
        (0..rows).flat_map(|y| (0..columns).map(move |x| (x, y))).map(|(x, y)| sign(middle(x, y)));
    tracks.set_for_good(
        ("picture", rectangle(corner, size), layer),
        format!("{columns},{}", String::from_iter(signs)),
    );
}

pub(super) fn state_name(state: LoadState) -> String {
    format!("{state:?}").to_lowercase()
}

/// Adds boxes, each as its rectangle with any label, and its state. Returns whether some were left out.
pub(super) fn add_boxes(
    kind: &'static str,
    mut boxes: impl Iterator<Item = (String, String)>,
    tracks: &mut Tracks,
) -> bool {
    for (owner, state) in boxes.by_ref().take(MOST_BOXES) {
        tracks.set("box", &owner, kind, state);
    }
    boxes.next().is_some()
}
