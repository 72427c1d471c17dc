//! The boxes that show the states of chunks, sectors, areas and borders.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use farwater::bevy_ecs::world::World;
use farwater::math::{Fixed, Position, Vector};
use farwater::stream::sectors::{SectorGrid, Sectors};
use farwater::stream::{Area, Areas, Border, ChunkSettings, Chunks, LoadState};

use super::ground::Stale;
use super::notes::Notes;
use super::tracks::Tracks;
use super::written;

/// A box as its lowest corner and its edges, and its state.
pub(super) type StateBox = (Position, Vector, LoadState);

/// The boxes that a page shows now.
#[derive(Default)]
pub(super) struct Boxes {
    /// The keys of each kind.
    shown: HashMap<&'static str, HashSet<String>>,
    /// The keys of the borders that have been drawn for each area.
    borders: HashMap<Arc<str>, HashSet<String>>,
}

/// The lowest and highest corners of `area`, with `margin` all round.
fn corners(area: &Area, margin: Fixed) -> [Position; 2] {
    let half = |size: Fixed| (size * Fixed::HALF).checked_add(margin).unwrap_or(Fixed::MAX);
    let half = Vector::new(half(area.size.x), half(area.size.y), half(area.size.z));
    [-half, half].map(|by| area.position.saturating_add(by))
}

fn between([low, high]: [Position; 2], state: LoadState) -> Option<StateBox> {
    let edges = (high - low).to_vector().filter(|it| it.x.min(it.y).min(it.z) >= Fixed::ZERO)?;
    Some((low, edges, state))
}

/// The space in which an observer is near both areas of a border.
fn border_box(border: &Border, areas: &Areas) -> Option<StateBox> {
    let [a, b] = border.between.each_ref().map(|name| areas.find(name));
    let [a, b] = [a?, b?].map(|area| corners(area, border.overlap * Fixed::HALF));
    let low = Position::new(a[0].x.max(b[0].x), a[0].y.max(b[0].y), a[0].z.max(b[0].z));
    let high = Position::new(a[1].x.min(b[1].x), a[1].y.min(b[1].y), a[1].z.min(b[1].z));
    let is_in_use = border.between.iter().any(|name| areas.state(name) == LoadState::Border);
    between([low, high], if is_in_use { LoadState::Border } else { LoadState::Unloaded })
}

/// The box of a place of a grid, which has none while it is unloaded.
pub(super) fn grid_box(corner: Position, edges: Vector, state: LoadState) -> Option<StateBox> {
    (state != LoadState::Unloaded).then_some((corner, edges, state))
}

impl Boxes {
    /// The most boxes of one kind in a frame. As many areas again are shown if they are not unloaded.
    pub(super) const MOST: usize = 10_000;

    /// Draws a box, or removes it with `None`.
    pub(super) fn set(
        &mut self,
        (kind, key): (&'static str, String),
        shape: Option<StateBox>,
        tracks: &mut Tracks,
        notes: &mut Notes,
    ) {
        let shown = self.shown.entry(kind).or_default();
        let is_urgent =
            kind == "area" && shape.is_some_and(|(.., state)| state != LoadState::Unloaded);
        if shape.is_none() {
            shown.remove(&key);
        } else if shown.len() < Self::MOST * (1 + usize::from(is_urgent)) {
            shown.insert(key.clone());
        } else if !shown.contains(&key) {
            return notes
                .set(kind, format!("Only {} boxes of the kind `{kind}` are shown.", Self::MOST));
        }
        let text = |(corner, edges, state)| {
            format!("{},{state:?}", written::cuboid(corner, edges)).to_lowercase()
        };
        tracks.set(&("box", key), kind, shape.map(text));
    }

    pub(super) fn draw(
        &mut self,
        world: &World,
        stale: &Stale,
        tracks: &mut Tracks,
        notes: &mut Notes,
    ) {
        if let Some(settings) = world.get_resource::<ChunkSettings>() {
            let edges = Vector::new(settings.size(), settings.size(), 0);
            for &at in &stale.chunks {
                let shape =
                    grid_box(settings.corner(at), edges, world.resource::<Chunks>().state(at));
                self.set(("chunk", format!("[{}, {}]", at.x, at.y)), shape, tracks, notes);
            }
        }
        if let Some(grid) = world.get_resource::<SectorGrid>() {
            let edges = Vector::new(grid.size(), grid.size(), grid.size());
            for &at in &stale.sectors {
                let state = world.resource::<Sectors>().state(at);
                let shape = grid.corner(at).and_then(|corner| grid_box(corner, edges, state));
                self.set(("sector", format!("{at:?}")), shape, tracks, notes);
            }
        }
        for name in &stale.areas {
            self.draw_area(name, world.resource(), tracks, notes);
        }
    }

    fn draw_area(
        &mut self,
        name: &Arc<str>,
        areas: &Areas,
        tracks: &mut Tracks,
        notes: &mut Notes,
    ) {
        let shape = areas
            .find(name)
            .and_then(|area| between(corners(area, Fixed::ZERO), areas.state(name)));
        self.set(("area", name.to_string()), shape, tracks, notes);
        let mut keys = HashSet::new();
        for border in areas.borders_of(name) {
            let [one, other] = &border.between;
            let key = format!("{}\n{}", one.min(other), one.max(other));
            self.set(("border", key.clone()), border_box(&border, areas), tracks, notes);
            keys.insert(key);
        }
        for key in self.borders.remove(name).unwrap_or_default().difference(&keys) {
            self.set(("border", key.clone()), None, tracks, notes);
        }
        if !keys.is_empty() {
            self.borders.insert(name.clone(), keys);
        }
    }
}
