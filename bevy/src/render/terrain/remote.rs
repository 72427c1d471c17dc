//! The tiles and voxels that a server sends.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use farwater::math::Position;
use farwater::sync::{Chunk, ChunkKey, ChunkPlace};
use farwater::voxel::{Piece, ReceivedMeshes};
use farwater_server::{News, PredictingClient};

use super::feed::{Bounds, Change, Eye, Feed};
use super::{tiles, voxels};
use crate::session::{Remote, Runner};

/// The least time between two requests for the list of chunks, and the most.
const LIST_INTERVALS: [Duration; 2] = [Duration::from_millis(400), Duration::from_secs(10)];
/// The list is asked for again when an eye has moved by this many of the smallest cells.
const CELLS_BETWEEN_LISTS: f64 = 8.0;

pub(super) struct RemoteTerrain {
    voxels: ReceivedMeshes,
    /// The places of the chunks that are held or listed.
    places: BTreeMap<ChunkKey, ChunkPlace>,
    /// The keys of the latest list. A piece is kept until two lists in a row lack it.
    listed: BTreeSet<ChunkKey>,
    has_list: bool,
    /// When the list was last asked for, and from where.
    asked: Option<(Instant, Vec<Position>)>,
    /// The chunks that have come, changed or gone, and are not meshed yet.
    changed: BTreeSet<ChunkKey>,
    /// The cells along each axis of each chunk that has been meshed.
    sizes: BTreeMap<ChunkKey, [u32; 3]>,
    gathered: Vec<(ChunkKey, Option<Chunk>)>,
}

impl RemoteTerrain {
    pub(super) fn new(voxels: ReceivedMeshes) -> Self {
        Self {
            voxels,
            places: BTreeMap::new(),
            listed: BTreeSet::new(),
            has_list: false,
            asked: None,
            changed: BTreeSet::new(),
            sizes: BTreeMap::new(),
            gathered: Vec::new(),
        }
    }

    /// Asks for the listed voxels, nearest first. Tiles come unasked.
    fn take_list(&mut self, list: Vec<ChunkPlace>, client: &mut PredictingClient) {
        self.has_list = true;
        let earlier = std::mem::replace(&mut self.listed, list.iter().map(|it| it.key).collect());
        self.places.retain(|key, _| {
            let is_listed = self.listed.contains(key) || earlier.contains(key);
            if !is_listed && Piece::of_key(*key).is_some() {
                client.forget(*key);
                self.changed.insert(*key);
            }
            is_listed || client.connection().chunk(*key).is_some()
        });
        for place in list {
            // In a grid that wraps, a piece moves by a lap when the player passes its far side.
            if self.places.insert(place.key, place).is_some_and(|old| old != place) {
                self.changed.insert(place.key);
            }
            if Piece::of_key(place.key).is_some() {
                client.ask_for(place.key);
            }
        }
    }

    fn needs_list(&self, eyes: &[Position]) -> bool {
        let Some((when, earlier)) = &self.asked else { return true };
        let cell_size = self.places.values().map(|place| place.cell_size).min();
        let has_moved = |(eye, earlier): (&Position, &Position)| {
            cell_size.is_none_or(|size| {
                eye.distance(*earlier).to_f64() > CELLS_BETWEEN_LISTS * size.to_f64()
            })
        };
        let is_wanted = eyes.len() != earlier.len()
            || !self.changed.is_empty()
            || eyes.iter().zip(earlier).any(has_moved);
        when.elapsed() >= LIST_INTERVALS[usize::from(!is_wanted)]
    }
}

impl Feed for RemoteTerrain {
    fn gather(&mut self, runner: &mut dyn Runner, eyes: &[Eye]) -> bool {
        let Some(Remote { client, news, .. }) = (runner as &mut dyn Any).downcast_mut() else {
            return false;
        };
        for news in news.drain(..) {
            match news {
                News::Chunk(key) | News::OutOfView(key) | News::NoChunk { key, .. } => {
                    self.changed.insert(key);
                }
                News::ChunkList(list) => self.take_list(list, client),
                News::Moved => {
                    // The chunks come again, and their meshes stay until then.
                    self.changed.extend(client.connection().chunks().map(|chunk| chunk.key));
                    self.asked = None;
                }
                _ => {}
            }
        }
        let gone = self.sizes.keys().filter(|key| !self.places.contains_key(key));
        self.changed.extend(gone);
        self.changed.retain(|key| {
            let chunk = client.connection().chunk(*key);
            let awaits_place = chunk.is_some() && !self.places.contains_key(key);
            if !awaits_place {
                self.gathered.push((*key, chunk.cloned()));
            }
            awaits_place && !matches!(key, ChunkKey::Custom(..))
        });
        let eyes = Vec::from_iter(eyes.iter().map(|eye| eye.position));
        if self.needs_list(&eyes) {
            client.list_chunks();
            self.asked = Some((Instant::now(), eyes));
        }
        let is_awaited =
            |key: &ChunkKey| Piece::of_key(*key).is_some() && !self.sizes.contains_key(key);
        !self.has_list || !self.gathered.is_empty() || self.listed.iter().any(is_awaited)
    }

    fn mesh(&mut self) -> Vec<Change> {
        let mut changes = Vec::new();
        for (key, chunk) in self.gathered.drain(..) {
            match &chunk {
                Some(chunk) => self.sizes.insert(key, chunk.size),
                None => self.sizes.remove(&key),
            };
            match (Piece::of_key(key), chunk.zip(self.places.get(&key))) {
                (Some(piece), None) => self.voxels.remove(piece),
                (Some(_), Some((chunk, _))) => {
                    if let Err(error) = self.voxels.insert(&chunk) {
                        bevy::log::warn_once!("{error}; see `Terrain::set_remote_cells`");
                    }
                }
                (None, Some((chunk, place))) if matches!(key, ChunkKey::Tiles(_)) => {
                    changes.push((key, Some(tiles::to_bevy_mesh(&chunk, *place))));
                }
                (None, _) => changes.push((key, None)),
            }
        }
        for (piece, mesh) in self.voxels.update() {
            let key = piece.key();
            let meshed =
                self.places.get(&key).zip(self.sizes.get(&key)).and_then(|(place, size)| {
                    voxels::to_bevy_meshes(
                        &mesh,
                        place.cell_size,
                        Bounds::new(*place, size.map(i64::from)),
                    )
                });
            changes.push((key, meshed));
        }
        changes
    }
}
