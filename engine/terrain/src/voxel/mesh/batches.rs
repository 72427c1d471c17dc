//! Keeping a renderer's meshes in step with a simulation.

use std::collections::BTreeMap;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::world::WorldId;
use farwater_core::profile;
use farwater_core::sim::{Job, Workers};
use foldhash::{HashMap, HashSet};

use super::Mesh;
use crate::voxel::cache::{ALL_FACES, Lazy, lazy};
use crate::voxel::chunk_builder::cut_out;
use crate::voxel::view::{Reader, made};
use crate::voxel::{Face, Piece, Scale, Volume};

/// Meshes in one job.
const BATCH: usize = 8;

/// The cells that one piece's mesh is made from.
struct MeshInput {
    /// The piece's cells as the simulation holds them. `cells` is the same with the `holes` cut out.
    whole: Lazy,
    /// For a region, the chunks that are drawn in its place.
    holes: Vec<[i64; 3]>,
    cells: Lazy,
}

/// Meshes what is active in one simulation, on its workers.
///
/// A batch has each piece whose mesh has changed. Its mesh replaces the old one, and an empty one
/// removes it. A region leaves out its active chunks, and after each whole batch the meshes fit
/// together. It follows a restore like any other change.
#[derive(Default)]
pub struct Meshes {
    /// The world, and how many of its changes have been seen.
    known: Option<(WorldId, usize)>,
    shown: HashMap<Piece, MeshInput>,
    /// The pieces whose latest mesh has any quads.
    drawn: HashSet<Piece>,
    jobs: Vec<Job<Vec<(Piece, Mesh)>>>,
}

impl Meshes {
    /// Returns the batch that the workers have finished, if they have, and starts the next. Call it
    /// for every frame. It never waits, but in a simulation with one thread it does the work itself.
    pub fn update(&mut self, world: &World) -> Vec<(Piece, Mesh)> {
        if self.jobs.iter().any(Job::is_late) {
            return Vec::new();
        }
        let batch = self.collect();
        self.start(world);
        batch
    }

    /// Like [`Self::update`], but waits for a batch that brings the renderer up to date.
    pub fn finish(&mut self, world: &World) -> Vec<(Piece, Mesh)> {
        let mut batch = BTreeMap::from_iter(self.collect());
        self.start(world);
        batch.extend(self.collect());
        batch.into_iter().collect()
    }

    /// Whether a batch is under way. If none is after an [`update`](Self::update), the renderer is up to date.
    pub fn is_busy(&self) -> bool {
        !self.jobs.is_empty()
    }

    fn collect(&mut self) -> Vec<(Piece, Mesh)> {
        let is_news = |(piece, mesh): &(Piece, Mesh)| {
            let was_drawn = self.drawn.remove(piece);
            !mesh.quads.is_empty() && self.drawn.insert(*piece) || was_drawn
        };
        self.jobs.drain(..).flat_map(Job::finish).filter(is_news).collect()
    }

    /// The pieces that may have changed, each with the faces at which it may have.
    fn dirty_pieces(&mut self, world: &World, reader: Reader) -> BTreeMap<Piece, u8> {
        let known = self.known.filter(|(id, _)| *id == world.id()).map(|(_, known)| known);
        let (count, changes) = reader.cache.changes_since(known.unwrap_or(usize::MAX));
        self.known = Some((world.id(), count));
        let Some(changes) = changes else {
            let all = world.resource::<Volume>().iter().map(|(piece, _)| piece);
            return all.chain(self.shown.keys().copied()).map(|piece| (piece, ALL_FACES)).collect();
        };
        let mut dirty_pieces = BTreeMap::new();
        for &(piece, faces) in changes {
            *dirty_pieces.entry(piece).or_default() |= faces;
            let region = reader.grid.piece_at(Scale::Region, reader.grid.span(piece).low);
            if let Some(region) = region {
                dirty_pieces.entry(region).or_default();
            }
        }
        dirty_pieces
    }

    /// Brings one piece up to date, and returns the faces at which it has changed, if it has.
    fn show(
        &mut self,
        piece: Piece,
        faces: u8,
        volume: &Volume,
        reader: Reader,
        chunks: &HashMap<Piece, Vec<[i64; 3]>>,
    ) -> Option<u8> {
        let Some(whole) = reader.cache.get(piece).filter(|_| volume.state(piece).is_loaded())
        else {
            return self.shown.remove(&piece).map(|_| ALL_FACES);
        };
        let holes = chunks.get(&piece).cloned().unwrap_or_default();
        let faces = match self.shown.get(&piece).filter(|old| old.holes == holes) {
            Some(old) if Arc::ptr_eq(&old.whole, whole) => return None,
            Some(_) => faces,
            None => ALL_FACES,
        };
        let mut cells = whole.clone();
        if !holes.is_empty() {
            let holes = holes.clone();
            let grid = reader.grid.clone();
            let source = reader.cache.source().clone();
            cells = lazy(move || Ok(cut_out(made(&cells)?, holes.into_iter(), &grid, &*source)));
        }
        self.shown.insert(piece, MeshInput { whole: whole.clone(), holes, cells });
        Some(faces)
    }

    fn start(&mut self, world: &World) {
        let Ok(reader) = Reader::of(world) else { return };
        let dirty_pieces = self.dirty_pieces(world, reader);
        let volume = world.resource::<Volume>();
        let grid = reader.grid;
        if dirty_pieces.is_empty() {
            return;
        }
        let mut chunks = HashMap::<_, Vec<_>>::default();
        for (chunk, _) in
            volume.iter().filter(|(it, state)| it.scale == Scale::Chunk && state.is_loaded())
        {
            let region = grid.piece_at(Scale::Region, grid.span(chunk).low);
            if let Some(region) = region {
                chunks.entry(region).or_default().push(chunk.at);
            }
        }
        let mut stale = Vec::new();
        for (piece, faces) in dirty_pieces {
            let Some(faces) = self.show(piece, faces, volume, reader, &chunks) else { continue };
            let touched = Face::ALL.into_iter().filter(|face| faces >> *face as u8 & 1 == 1);
            stale.extend(touched.filter_map(|face| grid.neighbour(piece, face)).chain([piece]));
        }
        stale.sort_unstable();
        stale.dedup();
        stale.retain(|piece| self.shown.contains_key(piece) || self.drawn.contains(piece));
        let cells = |piece: Option<Piece>| Some(self.shown.get(&piece?)?.cells.clone());
        let inputs = |&piece: &Piece| {
            (piece, cells(Some(piece)), Face::ALL.map(|face| cells(grid.neighbour(piece, face))))
        };
        for batch in stale.chunks(BATCH).map(|batch| Vec::from_iter(batch.iter().map(inputs))) {
            self.jobs.push(world.resource::<Workers>().start(move || {
                let _zone = profile::zone(profile::Work::Job, "mesh voxels");
                let mesh = |(piece, own, neighbours): &(Piece, Option<Lazy>, [Option<Lazy>; 6])| {
                    let neighbours = neighbours.each_ref().map(|it| made(it.as_ref()?).ok());
                    let own = own.as_ref().and_then(|cells| made(cells).ok());
                    (*piece, own.map(|cells| cells.mesh(neighbours)).unwrap_or_default())
                };
                batch.iter().map(mesh).collect()
            }));
        }
    }
}
