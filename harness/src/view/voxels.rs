//! The cells of voxel chunks and regions, which `viewer/src/voxels.js` draws from above and in section.

use std::collections::HashMap;
use std::fmt::Write;

use farwater::bevy_ecs::world::World;
use farwater::math::{Fixed, Position, Vector};
use farwater::sim::WorldById;
use farwater::space::Poses;
use farwater::stream::{LoadState, Observer};
use farwater::voxel::{Opacity, Piece, Scale, Stratum, Volume, VoxelGrid};
use serde_json::json;

use super::boxes::{Boxes, grid_box};
use super::ground::TerrainLimits;
use super::notes::Notes;
use super::terrain::StaleTerrain;
use super::tracks::Tracks;
use super::written;

/// The voxels that a page has drawn.
pub(super) struct VoxelPictures {
    limits: TerrainLimits,
    /// The length of each piece's latest text, and their sum.
    sizes: HashMap<Piece, usize>,
    bytes: usize,
}

/// A piece as JSON. Each stratum is three numbers: the cells skipped before it, its length and its colour's.
fn write(bounds: &str, size: [usize; 3], strata: &[Stratum], is_edited: bool) -> String {
    let mut palette = Vec::new();
    let mut known = HashMap::new();
    let mut numbers = String::new();
    let mut end = 0;
    for &Stratum { at: [x, y, z], length, colour, opacity, .. } in strata {
        let entry = (opacity != Opacity::Empty).then_some((colour, opacity == Opacity::Clear));
        let number = *known.entry(entry).or_insert_with(|| {
            palette.push(entry);
            palette.len() - 1
        });
        let first = (z * size[1] + y) * size[0] + x;
        _ = write!(numbers, "{} {length} {number} ", first - end);
        end = first + length;
    }
    let strata = numbers.trim_end();
    json!({"bounds": bounds, "size": size, "palette": palette, "strata": strata, "isEdited": is_edited}).to_string()
}

impl VoxelPictures {
    pub(super) fn new(limits: TerrainLimits) -> Self {
        Self { limits, sizes: HashMap::new(), bytes: 0 }
    }

    pub(super) fn draw(
        &mut self,
        world: &World,
        stale: &StaleTerrain,
        boxes: &mut Boxes,
        tracks: &mut Tracks,
        notes: &mut Notes,
    ) {
        let Some(grid) = world.get_resource::<VoxelGrid>() else { return };
        if stale.pieces.is_empty() && stale.edited_pieces.is_empty() {
            return;
        }
        // A grid that wraps has a copy of each piece for every turn. The one by an observer is drawn.
        let eye =
            world.all_with::<Observer>().into_iter().find_map(|(id, _)| world.pose_in(id, None));
        let eye = eye.map_or(Position::ZERO, |pose| pose.position);
        for &piece in stale.pieces.union(&stale.edited_pieces) {
            let kind = if piece.scale == Scale::Chunk { "voxel chunk" } else { "voxel region" };
            let state = world.resource::<Volume>().state(piece);
            let corner = grid.corner_near(piece, eye);
            let [x, y, z] =
                grid.extent(piece.scale).map(|cells| grid.cell_size() * Fixed::from_int(cells));
            let edges = Vector::new(x, y, z);
            let key = format!("{:?}", piece.at);
            boxes.set((kind, key.clone()), grid_box(corner, edges, state), tracks, notes);

            let owner = ("voxels", key);
            let is_edited = stale.edited_pieces.contains(&piece);
            if state == LoadState::Unloaded && !self.limits.keeps_unloaded {
                self.bytes -= self.sizes.remove(&piece).unwrap_or(0);
                tracks.set(&owner, kind, None);
            } else if is_edited || state.is_loaded() && !self.sizes.contains_key(&piece) {
                let size = grid
                    .extent(piece.scale)
                    .map(|cells| (cells / grid.stride(piece.scale)) as usize);
                let Some(strata) = self.strata_if_room(piece, world, notes) else { continue };
                let text = write(&written::cuboid(corner, edges), size, &strata, is_edited);
                self.bytes =
                    self.bytes + text.len() - self.sizes.insert(piece, text.len()).unwrap_or(0);
                tracks.set(&owner, kind, Some(text));
            }
        }
    }

    fn strata_if_room(
        &self,
        piece: Piece,
        world: &World,
        notes: &mut Notes,
    ) -> Option<Vec<Stratum>> {
        if self.bytes > self.limits.voxel_bytes && !self.sizes.contains_key(&piece) {
            let count = self.sizes.len();
            notes.set(
                "voxels",
                format!("There is room for the voxels of only {count} chunks and regions."),
            );
            return None;
        }
        let failed =
            |error| notes.set("voxel errors", format!("Some voxels are left out: {error}."));
        piece.strata(world).map_err(failed).ok()
    }
}
