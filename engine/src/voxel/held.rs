//! The cells that are in memory. They follow from the generator and the edits, so none is state.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::cells::Draft;
use super::edit::{Edits, Run};
use super::generator::Source;
use super::{ChunkCells, Piece, Scale, VoxelGrid};
use crate::Error;
use crate::sim::{Blobs, Files};
use crate::stream::Retired;

/// Edits leave cells in a palette that nothing uses any more. Past this many it starts afresh.
const LONGEST_PALETTE: usize = 512;
/// How many changes are remembered for [`Meshes`](super::Meshes).
const MOST_CHANGES: usize = 1 << 14;
pub(super) const ALL_FACES: u8 = 0b11_1111;

type Made = Result<ChunkCells, Error>;

/// Made by whoever needs it first, which is usually a worker.
pub(super) type Lazy = Arc<LazyLock<Made, Box<dyn FnOnce() -> Made + Send>>>;

pub(super) fn lazy(make: impl FnOnce() -> Made + Send + 'static) -> Lazy {
    Arc::new(LazyLock::new(Box::new(make)))
}

#[derive(Clone)]
struct Entry {
    cells: Lazy,
    /// Of the edits that are in them.
    digest: u128,
}

/// What a piece has before any edit.
struct Maker {
    grid: VoxelGrid,
    source: Arc<dyn Source>,
}

impl Maker {
    fn make(&self, piece: Piece, edits: &Edits) -> Made {
        let (grid, span, runs) = (&self.grid, self.grid.span(piece), edits.runs(&self.grid)?);
        let (edge, stride) = (grid.chunk as usize, grid.stride(piece.scale));
        let mut cells = match self.source.uniform(span) {
            Some(kind) => ChunkCells::uniform(edge, kind),
            None => self.source.fill(span.low.map(|at| at + stride / 2), stride),
        };
        if [span.low, span.high].iter().any(|at| grid.piece_at(Scale::Chunk, *at).is_none()) {
            let outside =
                grid.chunks_of(piece).filter(|at| grid.piece(Scale::Chunk, *at).is_none());
            cells = cut_out(&cells, outside, grid, &*self.source);
        }
        if runs.is_empty() { Ok(cells) } else { self.apply(&runs, &cells) }
    }

    fn apply(&self, runs: &[Run], cells: &ChunkCells) -> Made {
        let mut draft = Draft::of(cells);
        for &Run { start, end, bits } in runs {
            let unknown = || Error::input(format_args!("no cell has the number {bits}"));
            let code = draft.code(self.source.kind(bits).ok_or_else(unknown)?);
            draft.paint(start as usize..end as usize, code);
        }
        Ok(draft.finish())
    }
}

/// A region without some of its chunks.
pub(super) fn cut_out(
    region: &ChunkCells,
    chunks: impl Iterator<Item = [i64; 3]>,
    grid: &VoxelGrid,
    source: &dyn Source,
) -> ChunkCells {
    let mut draft = Draft::of(region);
    let empty = draft.code(source.empty());
    chunks.for_each(|chunk| draft.paint_box(grid.share_of(chunk), empty));
    draft.finish()
}

#[derive(Resource)]
pub(super) struct Held {
    maker: Arc<Maker>,
    /// For all that are not unloaded.
    pieces: HashMap<Piece, Entry>,
    /// The latest to be unloaded, or to be read while unloaded.
    spare: Mutex<Retired<Piece, Entry>>,
    /// The latest pieces to change, each with the faces at which it did, and how many came before.
    changes: Vec<(Piece, u8)>,
    forgotten: usize,
}

impl Held {
    pub(super) fn new(grid: &VoxelGrid, source: Arc<dyn Source>, cache: usize) -> Self {
        Self {
            maker: Arc::new(Maker { grid: grid.clone(), source }),
            pieces: HashMap::default(),
            spare: Mutex::new(Retired::new(cache)),
            changes: Vec::new(),
            forgotten: 0,
        }
    }

    pub(super) fn source(&self) -> &Arc<dyn Source> {
        &self.maker.source
    }

    fn spare(&self) -> MutexGuard<'_, Retired<Piece, Entry>> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn entry(&self, piece: Piece, edits: Edits) -> Entry {
        let (maker, digest) = (self.maker.clone(), edits.digest());
        Entry { cells: lazy(move || maker.make(piece, &edits)), digest }
    }

    fn take_or_read(&self, piece: Piece, blobs: &Blobs, files: &Files) -> Entry {
        // A replay learns of a store's edits only on the tick that first read them.
        let is_current = |entry: &Entry| {
            blobs.recorded_base().is_none()
                || entry.digest == Edits::read(piece, blobs, files).digest()
        };
        let spare = self.spare().take(piece).filter(is_current);
        spare.unwrap_or_else(|| self.entry(piece, Edits::read(piece, blobs, files)))
    }

    /// The cells of any piece of the grid.
    pub(super) fn cells(&self, piece: Piece, blobs: &Blobs, files: &Files) -> Lazy {
        self.get(piece).cloned().unwrap_or_else(|| {
            let entry = self.take_or_read(piece, blobs, files);
            self.spare().put(piece, entry.clone());
            entry.cells
        })
    }

    pub(super) fn get(&self, piece: Piece) -> Option<&Lazy> {
        self.pieces.get(&piece).map(|entry| &entry.cells)
    }

    pub(super) fn hold(&mut self, piece: Piece, blobs: &Blobs, files: &Files) -> Lazy {
        let entry = self.take_or_read(piece, blobs, files);
        self.pieces.entry(piece).insert_entry(entry).get().cells.clone()
    }

    pub(super) fn release(&mut self, piece: Piece) {
        self.pieces.remove(&piece).into_iter().for_each(|entry| self.spare().put(piece, entry));
    }

    /// Follows an edit of `runs`, which has left `all` and has touched `faces`.
    pub(super) fn edit(&mut self, piece: Piece, runs: &[Run], all: Edits, faces: u8) {
        let (spare, is_held) = (self.spare().take(piece), self.pieces.contains_key(&piece));
        let Some(old) = self.pieces.remove(&piece).or(spare) else { return };
        let made = LazyLock::get(&old.cells).and_then(|made| made.as_ref().ok());
        let new = match made.filter(|cells| cells.palette.len() <= LONGEST_PALETTE) {
            Some(cells) => {
                let made = self.maker.apply(runs, cells);
                let cells = lazy(|| made);
                LazyLock::force(&cells);
                Entry { cells, digest: all.digest() }
            }
            None => self.entry(piece, all),
        };
        if is_held {
            self.pieces.insert(piece, new);
            self.note(piece, faces);
        } else {
            self.spare().put(piece, new);
        }
    }

    /// Holds just `pieces`, and drops whatever rests on edits that are no longer there.
    pub(super) fn refresh(
        &mut self,
        pieces: impl Iterator<Item = Piece>,
        blobs: &Blobs,
        files: &Files,
    ) {
        let mut old = std::mem::take(&mut self.pieces);
        old.extend(self.spare().drain());
        for piece in pieces {
            let edits = Edits::read(piece, blobs, files);
            let kept = old.remove(&piece).filter(|entry| entry.digest == edits.digest());
            self.pieces.insert(piece, kept.unwrap_or_else(|| self.entry(piece, edits)));
        }
        self.forgotten += std::mem::take(&mut self.changes).len() + 1;
    }

    /// A recording has to embed the edits of what was in memory before it began.
    #[cfg(feature = "recording")]
    pub(super) fn read_again(&self, blobs: &Blobs, files: &Files) {
        let mut pieces = Vec::from_iter(self.pieces.keys().copied());
        pieces.sort_unstable();
        pieces.into_iter().for_each(|piece| _ = Edits::read(piece, blobs, files));
        self.spare().drain().for_each(drop);
    }

    /// Tells the meshes that a piece has changed, come or gone.
    pub(super) fn note(&mut self, piece: Piece, faces: u8) {
        if self.changes.len() == 2 * MOST_CHANGES {
            self.forgotten += self.changes.drain(..MOST_CHANGES).len();
        }
        self.changes.push((piece, faces));
    }

    /// The number of changes so far, and those after the first `known`, if they are remembered.
    pub(super) fn changes_since(&self, known: usize) -> (usize, Option<&[(Piece, u8)]>) {
        let changes = known.checked_sub(self.forgotten).and_then(|first| self.changes.get(first..));
        (self.forgotten + self.changes.len(), changes)
    }

    /// Of the cells that have been made for what is held.
    pub(super) fn bytes(&self) -> usize {
        let made = self.pieces.values().filter_map(|entry| LazyLock::get(&entry.cells));
        made.flatten().map(ChunkCells::bytes).sum()
    }
}
