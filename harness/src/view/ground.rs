//! What lies under the entities of a page: pictures of terrain, and boxes for what streams.

use std::collections::HashSet;

use farwater::math::{Fixed, Position, Vector};
use farwater::sailing::{Collision, Level, Side, StaticMap, flags};
use farwater::sim::Simulation;
use farwater::stream::{Area, Areas, ChunkCoord, ChunkSettings, Chunks, LoadState};
use farwater::terrain::TerrainView;
use farwater::voxel::{Scale, Volume, VoxelGrid};

use super::tracks::Tracks;

/// The most boxes of each kind in one frame.
const MOST_BOXES: usize = 10_000;
/// The most squares of the static map and chunks of tiles that are drawn, each.
const MOST_PICTURES: usize = 2048;
/// Chunks after those get a coarser picture, up to this many.
const MOST_SKETCHES: usize = 40_000;

#[derive(Default)]
pub(super) struct Ground {
    has_begun: bool,
    /// As of the latest frame, in order.
    chunks: Vec<(ChunkCoord, LoadState)>,
    drawn: HashSet<ChunkCoord>,
    /// Whether tiles may have been edited since the latest frame.
    is_edited: bool,
    is_cut: bool,
}

/// A space for water, `#` for what is blocked, and otherwise `a` plus the bits of its four walls.
pub(super) fn picture_of(tiles: &Collision, at: Position) -> char {
    let own = tiles.flags(at);
    let walls = (0..4).filter(|side| own & Side::ALL[*side].wall() != 0).map(|side| 1 << side);
    match own & flags::BLOCKED {
        _ if tiles.is_water(at) => ' ',
        0 => char::from(b'a' + walls.sum::<u8>()),
        _ => '#',
    }
}

/// Its south-west corner and its size, in steps.
fn rectangle(corner: Position, [width, depth]: [Fixed; 2]) -> String {
    format!("{},{},{},{}", corner.x.to_bits(), corner.y.to_bits(), width.to_bits(), depth.to_bits())
}

/// Adds a picture of `columns` by `rows` signs, in rows from the south.
fn draw(
    tracks: &mut Tracks,
    (layer, corner, size): (&'static str, Position, [Fixed; 2]),
    [columns, rows]: [i128; 2],
    sign: impl Fn(Position) -> char,
) {
    let along = |size: Fixed, at: i128, count: i128| {
        size.mul_ratio(2 * at + 1, 2 * count).unwrap_or_default()
    };
    let middle = |x, y| {
        corner.saturating_add(Vector::new(along(size[0], x, columns), along(size[1], y, rows), 0))
    };
    let signs =
        (0..rows).flat_map(|y| (0..columns).map(move |x| (x, y))).map(|(x, y)| sign(middle(x, y)));
    tracks.set_for_good(
        ("picture", rectangle(corner, size), layer),
        format!("{columns},{}", String::from_iter(signs)),
    );
}

fn state_name(state: LoadState) -> String {
    format!("{state:?}").to_lowercase()
}

/// Its lowest and highest corners, with `margin` all round.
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
    pub(super) fn notice_edits(&mut self, simulation: &Simulation) {
        self.is_edited |= simulation.applied_orders().iter().any(|order| order.name == "set_tile");
    }

    /// Each as its rectangle with any label, and its state.
    fn add_boxes(
        &mut self,
        kind: &'static str,
        mut boxes: impl Iterator<Item = (String, String)>,
        tracks: &mut Tracks,
    ) {
        boxes
            .by_ref()
            .take(MOST_BOXES)
            .for_each(|(owner, state)| tracks.set("box", &owner, kind, state));
        self.is_cut |= boxes.next().is_some();
    }

    pub(super) fn read(&mut self, simulation: &Simulation, tracks: &mut Tracks) {
        let world = simulation.world();
        if !std::mem::replace(&mut self.has_begun, true) {
            self.draw_fixed(simulation, tracks);
        }
        if let Some(settings) = world.get_resource::<ChunkSettings>() {
            self.follow_chunks(world.resource(), settings, tracks);
            self.draw_tiles(simulation, settings, tracks);
        }
        if let Some((grid, volume)) =
            world.get_resource::<VoxelGrid>().zip(world.get_resource::<Volume>())
        {
            let (edge, mut columns) = (grid.edge(Scale::Chunk), HashSet::new());
            let chunks = volume
                .iter()
                .filter(|(it, _)| it.scale == Scale::Chunk && columns.insert([it.at[0], it.at[1]]));
            let place = |at: [i64; 3]| {
                rectangle(
                    grid.corner(at.map(|at| at * edge)),
                    [grid.cell_size() * Fixed::from_int(edge); 2],
                )
            };
            self.add_boxes(
                "voxels",
                chunks.map(|(piece, state)| (place(piece.at), state_name(state))),
                tracks,
            );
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
            let ([a, b], states) = (
                [a?, b?].map(|it| ends(it, border.overlap * Fixed::HALF)),
                [a?, b?].map(|it| areas.state(&it.name)),
            );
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
        old.for_each(|(gone, _)| tracks.unset(&key(gone)));
    }

    /// The planet and the static map.
    fn draw_fixed(&mut self, simulation: &Simulation, tracks: &mut Tracks) {
        let world = simulation.world();
        if let Some((grid, planet)) =
            world.get_resource::<VoxelGrid>().and_then(|grid| Some((grid, grid.planet()?)))
        {
            let size = [0, 1].map(|axis| grid.cell_size() * Fixed::from_int(grid.size()[axis]));
            draw(tracks, ("planet", grid.corner(grid.first()), size), [512, 256], |at| {
                let [x, y, _] = grid.cell_at(at);
                char::from(b'A' + planet.climate([x & !31, y & !31]).biome as u8)
            });
        }
        let Some(map) = world.get_resource::<StaticMap>() else { return };
        let (tiles, squares) =
            (Collision::of(world, None, Level::GROUND), map.squares(Level::GROUND));
        self.is_cut |= squares.len() > MOST_PICTURES;
        for corner in squares.into_iter().take(MOST_PICTURES) {
            draw(tracks, ("map", corner, [Fixed::from_int(64); 2]), [64; 2], |at| {
                if map.covers(at, Level::GROUND) { picture_of(&tiles, at) } else { ' ' }
            });
        }
    }

    fn draw_tiles(
        &mut self,
        simulation: &Simulation,
        settings: &ChunkSettings,
        tracks: &mut Tracks,
    ) {
        let (world, is_edited) = (simulation.world(), std::mem::take(&mut self.is_edited));
        let Ok(terrain) = TerrainView::of(world) else { return };
        let across = settings.size().to_bits() / settings.tile_size().to_bits();
        for (at, _) in world
            .resource::<Chunks>()
            .iter()
            .filter(|(_, state)| state.is_loaded())
            .take(MOST_BOXES)
        {
            if self.drawn.len() >= MOST_SKETCHES {
                self.is_cut = true;
            } else if self.drawn.insert(at) || is_edited {
                let signs = across.clamp(1, if self.drawn.len() <= MOST_PICTURES { 32 } else { 8 });
                draw(
                    tracks,
                    ("tiles", settings.corner(at), [settings.size(); 2]),
                    [signs; 2],
                    |at| {
                        terrain
                            .ground(at)
                            .map_or(' ', |ground| char::from(b'0' + ground.kind as u8))
                    },
                );
            }
        }
    }

    pub(super) fn note(&self) -> Option<String> {
        self.is_cut.then(|| {
            format!("Some ground is left out: a frame shows {MOST_BOXES} chunks and areas, and the page {MOST_PICTURES} squares of the map and the tiles of {MOST_SKETCHES} chunks.")
        })
    }
}
