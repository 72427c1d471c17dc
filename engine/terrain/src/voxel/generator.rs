//! The trait for voxel generators, and its type-erased form.

use std::any::TypeId;
use std::sync::{Arc, Mutex, PoisonError};

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::format::Value;
use farwater_core::sim::Seed;

use super::cell::Kind;
use super::grid::Span;
use super::shape::{Layout, Shape};
use super::{Block, Cell, ChunkCells, VoxelGrid};

/// Makes the cells of a grid. [`use_voxels`](super::use_voxels) gives a game one of its own.
///
/// Its answers must follow from the place and the seed alone. It runs on worker threads.
pub trait VoxelGenerator: Send + Sync + 'static {
    /// What the grid is made of.
    type Cell: Cell;

    /// A name and a version, such as `"caves 2"`. A store opens only with the same, so change it
    /// whenever the cells change.
    fn version(&self) -> String;

    /// The cell that fills the box from `low` to `high`, both included, if that is quick to tell.
    /// Such a chunk or region is not filled.
    fn uniform(&self, _low: [i64; 3], _high: [i64; 3]) -> Option<Self::Cell> {
        None
    }

    /// Fills a box of [`Cell::CHUNK_SHAPE`] cells: x first, then y, then z. They start empty.
    /// The first is at `first`, and they are `stride` apart: 1 in a chunk, and in a region the largest
    /// of [`Cell::REGION_SHAPE`]. A region keeps those that fall inside it.
    fn fill(&self, first: [i64; 3], stride: i64, cells: &mut [Self::Cell]);
}

/// The default generator: stone below a height of zero, and air above.
pub(super) struct Flat;

impl VoxelGenerator for Flat {
    type Cell = Block;

    fn version(&self) -> String {
        "flat 1".to_owned()
    }

    fn uniform(&self, low: [i64; 3], high: [i64; 3]) -> Option<Block> {
        (low[2] >= 0).then_some(Block::AIR).or((high[2] < 0).then_some(Block::STONE))
    }

    fn fill(&self, first: [i64; 3], _: i64, cells: &mut [Block]) {
        // Zero is the floor of a piece, so none has both.
        cells.fill(if first[2] < 0 { Block::STONE } else { Block::AIR });
    }
}

/// A type-erased [`VoxelGenerator`] with its cell type's conversions, so that the rest of the engine is
/// not generic.
pub(super) trait Source: Send + Sync {
    fn cell_type(&self) -> TypeId;
    fn version(&self) -> String;
    fn empty(&self) -> Kind;
    fn kind(&self, bits: u64) -> Option<Kind>;
    fn painted(&self, colour: [u8; 3]) -> Option<Kind>;
    fn read(&self, written: &Value) -> Result<Kind, Error>;
    fn write(&self, kind: Kind) -> Result<Value, Error>;
    fn uniform(&self, span: Span) -> Option<Kind>;
    /// Generates a piece that holds `shape` cells.
    fn fill(&self, first: [i64; 3], stride: i64, shape: Shape) -> ChunkCells;
}

/// Implements [`Source`] for one [`VoxelGenerator`].
struct Typed<G: VoxelGenerator> {
    generator: G,
    /// A pool of buffers to fill. The operating system takes longer to hand out a chunk's worth of fresh
    /// pages than a fill takes.
    buffers: Mutex<Vec<Vec<G::Cell>>>,
}

impl<G: VoxelGenerator> Source for Typed<G> {
    fn cell_type(&self) -> TypeId {
        TypeId::of::<G::Cell>()
    }

    fn version(&self) -> String {
        self.generator.version()
    }

    fn empty(&self) -> Kind {
        Kind::of(G::Cell::default())
    }

    fn kind(&self, bits: u64) -> Option<Kind> {
        G::Cell::from_bits(bits).map(Kind::of)
    }

    fn painted(&self, colour: [u8; 3]) -> Option<Kind> {
        G::Cell::from_colour(colour).map(Kind::of)
    }

    fn read(&self, written: &Value) -> Result<Kind, Error> {
        written.decode::<G::Cell>().map(Kind::of)
    }

    fn write(&self, kind: Kind) -> Result<Value, Error> {
        Value::of(&kind.cell::<G::Cell>())
    }

    fn uniform(&self, span: Span) -> Option<Kind> {
        self.generator.uniform(span.low, span.high).map(Kind::of)
    }

    fn fill(&self, first: [i64; 3], stride: i64, shape: Shape) -> ChunkCells {
        let chunk = Layout::of::<G::Cell>().chunk;
        let buffers = || self.buffers.lock().unwrap_or_else(PoisonError::into_inner);
        let mut cells = buffers().pop().unwrap_or_default();
        cells.clear();
        cells.resize(chunk.volume(), G::Cell::default());
        self.generator.fill(first, stride, &mut cells);
        // `pack` is compiled for the chunk's own shape, and so is the faster.
        let packed = if shape == chunk {
            ChunkCells::pack(&cells)
        } else {
            ChunkCells::pack_corner(&cells, shape)
        };
        buffers().push(cells);
        packed
    }
}

/// A factory for the [`Source`], which is called once the grid is known. It also has the layout, which
/// the grid needs first.
#[derive(Resource, Clone)]
pub(super) struct Recipe {
    pub(super) layout: Layout,
    pub(super) make: Arc<dyn Fn(Seed, &VoxelGrid) -> Arc<dyn Source> + Send + Sync>,
}

impl Recipe {
    pub(super) fn new<G: VoxelGenerator>(
        make: impl Fn(Seed, &VoxelGrid) -> G + Send + Sync + 'static,
    ) -> Self {
        Self {
            layout: Layout::of::<G::Cell>(),
            make: Arc::new(move |seed, grid| {
                Arc::new(Typed { generator: make(seed, grid), buffers: Mutex::default() })
            }),
        }
    }
}
