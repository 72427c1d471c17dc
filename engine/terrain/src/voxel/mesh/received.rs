//! Meshing the voxels that a client has been sent.

use std::collections::{BTreeMap, BTreeSet};

use farwater_core::Error;
use farwater_core::net::Chunk;

use super::Mesh;
use crate::voxel::cell::Kind;
use crate::voxel::cells::CellsBuilder;
use crate::voxel::shape::Layout;
use crate::voxel::{Cell, ChunkCells, Face, Piece, Scale};

/// What [`Meshes`](super::Meshes) is to a simulation, for a client: it meshes the chunks and regions that a
/// server sends. It works on the caller's thread.
pub struct ReceivedMeshes {
    layout: Layout,
    empty: Kind,
    kind_of: fn(u64) -> Option<Kind>,
    received: BTreeMap<Piece, ChunkCells>,
    /// The regions of `received`, each without its chunks that have come.
    cut_regions: BTreeMap<Piece, ChunkCells>,
    changed: BTreeSet<Piece>,
}

impl ReceivedMeshes {
    /// For a game whose cells are `C`.
    pub fn new<C: Cell>() -> Self {
        Self {
            layout: Layout::of::<C>(),
            empty: Kind::of(C::default()),
            kind_of: |bits| C::from_bits(bits).map(Kind::of),
            received: BTreeMap::new(),
            cut_regions: BTreeMap::new(),
            changed: BTreeSet::new(),
        }
    }

    /// Takes a chunk or a region that is new or has been edited. It fails if that is not of this game's cells.
    pub fn insert(&mut self, chunk: &Chunk) -> Result<(), Error> {
        let piece = Piece::of_key(chunk.key).ok_or_else(|| Error::input("it is not of voxels"))?;
        let shape = self.layout.held(piece.scale);
        let count: u64 = chunk.kinds.iter().map(|(length, _)| u64::from(*length)).sum();
        if chunk.size.map(|side| side as usize) != shape.sides() || count != shape.volume() as u64 {
            return Err(Error::input(format_args!(
                "{piece} does not have {:?} cells",
                shape.sides()
            )));
        }
        let mut builder = CellsBuilder::of(&ChunkCells::uniform(shape, self.empty));
        let mut start = 0;
        for &(length, bits) in &chunk.kinds {
            let unknown = || Error::input(format_args!("no cell has the number {bits}"));
            let code = builder.code((self.kind_of)(bits).ok_or_else(unknown)?);
            builder.paint(start..start + length as usize, code);
            start += length as usize;
        }
        if self.received.insert(piece, builder.finish()).is_none() {
            self.changed.insert(self.region_of(piece));
        }
        self.changed.insert(piece);
        Ok(())
    }

    /// Drops a piece that the server has taken back.
    pub fn remove(&mut self, piece: Piece) {
        if self.received.remove(&piece).is_some() {
            self.changed.extend([piece, self.region_of(piece)]);
        }
    }

    /// The mesh of each piece that may have changed since the last call. An empty one removes the old.
    pub fn update(&mut self) -> Vec<(Piece, Mesh)> {
        let mut stale = BTreeSet::new();
        for piece in std::mem::take(&mut self.changed) {
            if piece.scale == Scale::Region {
                self.cut_out_chunks(piece);
            }
            stale.insert(piece);
            stale.extend(neighbours(piece).into_iter().filter(|it| self.received.contains_key(it)));
        }
        let cells = |piece: Piece| self.cut_regions.get(&piece).or(self.received.get(&piece));
        let mesh = |piece| cells(piece).map(|own| own.mesh(neighbours(piece).map(cells)));
        stale.into_iter().map(|piece| (piece, mesh(piece).unwrap_or_default())).collect()
    }

    fn region_of(&self, piece: Piece) -> Piece {
        let bits = if piece.scale == Scale::Chunk { self.layout.region.bits } else { [0; 3] };
        Piece { scale: Scale::Region, at: [0, 1, 2].map(|axis| piece.at[axis] >> bits[axis]) }
    }

    fn cut_out_chunks(&mut self, region: Piece) {
        self.cut_regions.remove(&region);
        let Some(whole) = self.received.get(&region) else { return };
        let mut builder = CellsBuilder::of(whole);
        let empty = builder.code(self.empty);
        let chunks = self.received.keys().filter(|piece| piece.scale == Scale::Chunk);
        for chunk in chunks.filter(|chunk| self.region_of(**chunk) == region) {
            builder.paint_box(self.layout.share_of(chunk.at), empty);
        }
        self.cut_regions.insert(region, builder.finish());
    }
}

/// In the order of [`Face::ALL`]. A client does not know where its grid wraps, so the seam keeps its walls.
fn neighbours(piece: Piece) -> [Piece; 6] {
    Face::ALL.map(|face| {
        let at = [0, 1, 2].map(|axis| piece.at[axis].wrapping_add(face.normal()[axis]));
        Piece { at, ..piece }
    })
}
