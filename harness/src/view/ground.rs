//! What lies under the entities of a page: pictures of terrain, and boxes for what streams.

use farwater::math::{Fixed, Position, Vector};
use farwater::sim::Simulation;
use farwater::stream::{Area, Areas, ChunkCoord, ChunkSettings, Chunks, LoadState};

use super::shapes::{MOST_BOXES, MOST_PICTURES, MOST_SKETCHES, add_boxes, rectangle, state_name};
use super::tracks::Tracks;

/// What a page shows under the entities, as of the latest frame.
#[derive(Default)]
pub(super) struct Ground {
    has_begun: bool,
    /// Sorted by coordinate.
    chunks: Vec<(ChunkCoord, LoadState)>,
    #[cfg(feature = "terrain")]
    terrain: super::terrain::TerrainLayers,
    /// Whether anything has been left out.
    is_cut: bool,
}

/// The lowest and highest corners of `area`, with `margin` all round.
fn ends(area: &Area, margin: Fixed) -> [Position; 2] {
    let half = |size: Fixed| (size * Fixed::HALF).checked_add(margin).unwrap_or(Fixed::MAX);
    let half = Vector::new(half(area.size.x), half(area.size.y), 0);
    [-half, half].map(|by| area.position.saturating_add(by))
}

fn between([low, high]: [Position; 2]) -> Option<String> {
    let size = (high - low).to_vector().filter(|size| size.x.min(size.y) >= Fixed::ZERO)?;
    Some(rectangle(low, [size.x, size.y]))
}

impl Ground {
    #[cfg(feature = "terrain")]
    pub(super) fn notice_edits(&mut self, simulation: &Simulation) {
        self.terrain.notice_edits(simulation.world());
    }

    fn add_boxes(
        &mut self,
        kind: &'static str,
        boxes: impl Iterator<Item = (String, String)>,
        tracks: &mut Tracks,
    ) {
        self.is_cut |= add_boxes(kind, boxes, tracks);
    }

    pub(super) fn read(&mut self, simulation: &Simulation, tracks: &mut Tracks) {
        let world = simulation.world();
        if !std::mem::replace(&mut self.has_begun, true) {
            #[cfg(feature = "terrain")]
            super::terrain::draw_planet(world, tracks);
            #[cfg(feature = "sailing")]
            {
                self.is_cut |= super::sailing::draw_map(world, tracks);
            }
        }
        if let Some(settings) = world.get_resource::<ChunkSettings>() {
            self.follow_chunks(world.resource(), settings, tracks);
        }
        #[cfg(feature = "terrain")]
        {
            self.is_cut |= self.terrain.draw(world, tracks);
        }
        let Some(areas) = world.get_resource::<Areas>() else { return };
        let is_near = |area: &&Area| areas.state(&area.name) != LoadState::Unloaded;
        let all = areas
            .iter()
            .filter(is_near)
            .chain(areas.iter().take(MOST_BOXES + 1).filter(|area| !is_near(area)));
        let place =
            |area: &Area| Some(format!("{},{}", between(ends(area, Fixed::ZERO))?, area.name));
        self.add_boxes(
            "area",
            all.filter_map(|area| Some((place(area)?, state_name(areas.state(&area.name))))),
            tracks,
        );
        let borders = areas.borders().filter_map(|border| {
            let [a, b] = border.between.each_ref().map(|name| areas.get(name).ok());
            let pair = [a?, b?];
            let [a, b] = pair.map(|it| ends(it, border.overlap * Fixed::HALF));
            let states = pair.map(|it| areas.state(&it.name));
            let low = Position::new(a[0].x.max(b[0].x), a[0].y.max(b[0].y), 0);
            let shared = between([low, Position::new(a[1].x.min(b[1].x), a[1].y.min(b[1].y), 0)])?;
            Some((
                shared,
                state_name(if states.contains(&LoadState::Border) {
                    LoadState::Border
                } else {
                    LoadState::Unloaded
                }),
            ))
        });
        self.add_boxes("border", borders, tracks);
    }

    /// Chunks are many and mostly stay as they are, so only changes are looked up.
    fn follow_chunks(&mut self, chunks: &Chunks, settings: &ChunkSettings, tracks: &mut Tracks) {
        let key = |at| ("box", rectangle(settings.corner(at), [settings.size(); 2]), "chunk");
        let old = std::mem::replace(&mut self.chunks, chunks.iter().take(MOST_BOXES).collect());
        self.is_cut |= self.chunks.len() == MOST_BOXES;
        let mut old = old.into_iter().peekable();
        for &(at, state) in &self.chunks {
            while let Some((gone, _)) = old.next_if(|(earlier, _)| *earlier < at) {
                tracks.unset(&key(gone));
            }
            if old.next_if(|(same, _)| *same == at) != Some((at, state)) {
                tracks.set_for_good(key(at), state_name(state));
            }
        }
        for (gone, _) in old {
            tracks.unset(&key(gone));
        }
    }

    pub(super) fn note(&self) -> Option<String> {
        self.is_cut.then(|| {
            format!("Some ground is left out: a frame shows {MOST_BOXES} chunks and areas, and the page {MOST_PICTURES} squares of the map and the tiles of {MOST_SKETCHES} chunks.")
        })
    }
}
