//! The cells that are in memory. They follow from the generator and the edits, so none is state.

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use bevy_ecs::prelude::*;
use farwater_core::sim::ArchiveView;
use farwater_core::stream::LoadState;
use foldhash::HashMap;
use lru::LruCache;

use super::chunk_builder::{CellsResult, ChunkBuilder};
use super::edit::{Edits, RecentEdits, Run};
use super::generator::Source;
use super::load::LoadedPiece;
use super::{ChunkCells, Piece, VoxelGrid};

/// Edits leave unused entries in a palette. Past this many entries, the piece is generated again.
const LONGEST_PALETTE: usize = 512;
/// How many changes are remembered for [`Meshes`](super::Meshes).
const MOST_CHANGES: usize = 1 << 14;
pub(super) const ALL_FACES: u8 = 0b11_1111;

/// The cells of a piece, shared and computed once by the first thread that needs them.
pub(super) type Lazy = Arc<LazyLock<CellsResult, Box<dyn FnOnce() -> CellsResult + Send>>>;

pub(super) fn lazy(make: impl FnOnce() -> CellsResult + Send + 'static) -> Lazy {
    Arc::new(LazyLock::new(Box::new(make)))
}

/// The cached cells of one piece, with a digest that tells whether they are still current.
#[derive(Clone)]
struct Entry {
    cells: Lazy,
    /// A hash of the edits that are in them. `None` while those are not yet written.
    digest: Option<u128>,
}

impl Entry {
    fn computed(cells: CellsResult, digest: Option<u128>) -> Self {
        let cells = lazy(|| cells);
        LazyLock::force(&cells);
        Self { cells, digest }
    }

    /// Whether a load can use it in place of a job. A replay of a part of an archive cannot, as it may
    /// learn of the piece's edits only when the load ends.
    fn can_serve_load(&self, archive: ArchiveView) -> bool {
        !archive.is_partial() && LazyLock::get(&self.cells).is_some()
    }
}

/// A resource with the cells of the loaded pieces, and an LRU cache of unloaded ones.
#[derive(Resource)]
pub(super) struct ChunkCache {
    builder: Arc<ChunkBuilder>,
    /// An entry for every piece that is not unloaded, except those that a job is loading.
    pieces: HashMap<Piece, Entry>,
    /// The pieces that were most recently unloaded, or read while unloaded. `None` if `voxels.cache` is
    /// 0.
    evicted: Mutex<Option<LruCache<Piece, Entry>>>,
    /// A log of the latest pieces to change, each with the faces that the change touched. `forgotten`
    /// counts the entries dropped from its start.
    changes: Vec<(Piece, u8)>,
    forgotten: usize,
    pub(super) recent: RecentEdits,
}

impl ChunkCache {
    pub(super) fn new(grid: &VoxelGrid, source: Arc<dyn Source>, cache: usize) -> Self {
        Self {
            builder: Arc::new(ChunkBuilder { grid: grid.clone(), source }),
            pieces: HashMap::default(),
            evicted: Mutex::new(NonZeroUsize::new(cache).map(LruCache::sparse)),
            changes: Vec::new(),
            forgotten: 0,
            recent: RecentEdits::default(),
        }
    }

    pub(super) fn source(&self) -> &Arc<dyn Source> {
        &self.builder.source
    }

    pub(super) fn builder(&self) -> &Arc<ChunkBuilder> {
        &self.builder
    }

    fn evicted(&self) -> MutexGuard<'_, Option<LruCache<Piece, Entry>>> {
        self.evicted.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_evicted(&self, piece: Piece) -> Option<Entry> {
        self.evicted().as_mut()?.pop(&piece)
    }

    fn evict(&self, piece: Piece, entry: Entry) {
        if let Some(evicted) = &mut *self.evicted() {
            evicted.put(piece, entry);
        }
    }

    fn entry(&self, piece: Piece, edits: Edits) -> Entry {
        let builder = self.builder.clone();
        let digest = Some(edits.digest());
        Entry { cells: lazy(move || builder.make(piece, &edits)), digest }
    }

    /// The edits of a piece, with those of the present batch of commands.
    pub(super) fn edits(&self, piece: Piece, archive: ArchiveView) -> Edits {
        self.recent
            .unwritten(piece)
            .map_or_else(|| Edits::read(piece, archive), |it| Edits::of(it.to_vec()))
    }

    fn take_or_read(&self, piece: Piece, archive: ArchiveView) -> Entry {
        // A replay learns of a store's edits only on the tick that first read them.
        let is_current = |entry: &Entry| {
            !archive.is_partial() || entry.digest == Some(self.edits(piece, archive).digest())
        };
        let evicted = self.take_evicted(piece).filter(is_current);
        evicted.unwrap_or_else(|| self.entry(piece, self.edits(piece, archive)))
    }

    /// The cells of any piece of the grid.
    pub(super) fn cells(&self, piece: Piece, archive: ArchiveView) -> Lazy {
        self.get(piece).cloned().unwrap_or_else(|| {
            let entry = self.take_or_read(piece, archive);
            self.evict(piece, entry.clone());
            entry.cells
        })
    }

    pub(super) fn get(&self, piece: Piece) -> Option<&Lazy> {
        self.pieces.get(&piece).map(|entry| &entry.cells)
    }

    /// Begins a load from the LRU cache. If it returns false, a job has to load the piece.
    pub(super) fn load_from_cache(&mut self, piece: Piece, archive: ArchiveView) -> bool {
        let Some(entry) = self.take_evicted(piece).filter(|it| it.can_serve_load(archive)) else {
            return false;
        };
        self.pieces.insert(piece, entry);
        true
    }

    /// Takes a job's result, on the tick on which its load ends.
    pub(super) fn finish_load(&mut self, loaded: LoadedPiece, archive: ArchiveView) {
        let piece = loaded.piece;
        let (cells, digest) = loaded.finish(&self.builder, archive);
        // A read during the load will have left a copy there.
        self.take_evicted(piece);
        self.pieces.insert(piece, Entry::computed(cells, Some(digest)));
    }

    pub(super) fn release(&mut self, piece: Piece) {
        if let Some(entry) = self.pieces.remove(&piece) {
            self.evict(piece, entry);
        }
    }

    /// Updates a cached piece after an edit of `runs` that has touched `faces`. The edit is among the
    /// unwritten ones.
    pub(super) fn edit(&mut self, piece: Piece, runs: &[Run], faces: u8) {
        let evicted = self.take_evicted(piece);
        let is_held = self.pieces.contains_key(&piece);
        let Some(old) = self.pieces.remove(&piece).or(evicted) else { return };
        let made = LazyLock::get(&old.cells).and_then(|made| made.as_ref().ok());
        let new = match made.filter(|cells| cells.palette.len() <= LONGEST_PALETTE) {
            Some(cells) => Entry::computed(self.builder.apply(runs, cells), None),
            None => self
                .entry(piece, Edits::of(self.recent.unwritten(piece).unwrap_or_default().to_vec())),
        };
        if is_held {
            self.pieces.insert(piece, new);
            self.note(piece, faces);
        } else {
            self.evict(piece, new);
        }
    }

    /// Says that the archive now has a piece's edits, which have this `digest`.
    pub(super) fn note_written(&mut self, piece: Piece, digest: u128) {
        let evicted = self.evicted.get_mut().unwrap_or_else(PoisonError::into_inner);
        if let Some(entry) =
            self.pieces.get_mut(&piece).or_else(|| evicted.as_mut()?.peek_mut(&piece))
        {
            entry.digest = Some(digest);
        }
    }

    /// Keeps only `pieces`, and rebuilds any whose cached cells do not match the archive's edits.
    /// A piece that is loading is left out instead, for a job to load.
    pub(super) fn refresh(
        &mut self,
        pieces: impl Iterator<Item = (Piece, LoadState)>,
        archive: ArchiveView,
    ) {
        self.recent.abandon();
        let mut old = std::mem::take(&mut self.pieces);
        if let Some(evicted) = &mut *self.evicted() {
            old.extend(std::iter::from_fn(|| evicted.pop_lru()));
        }
        for (piece, state) in pieces {
            let cached = old.remove(&piece);
            let is_loading = state == LoadState::Loading;
            if is_loading && !cached.as_ref().is_some_and(|entry| entry.can_serve_load(archive)) {
                continue;
            }
            let edits = Edits::read(piece, archive);
            if let Some(entry) = cached.filter(|entry| entry.digest == Some(edits.digest())) {
                self.pieces.insert(piece, entry);
            } else if !is_loading {
                self.pieces.insert(piece, self.entry(piece, edits));
            }
        }
        self.forgotten += std::mem::take(&mut self.changes).len() + 1;
    }

    /// Reads the edits of every loaded piece again and empties the LRU cache, because a recording has to
    /// embed the edits of what was in memory before it began.
    pub(super) fn read_again(&self, archive: ArchiveView) {
        let mut pieces = Vec::from_iter(self.pieces.keys().copied());
        pieces.sort_unstable();
        for piece in pieces {
            _ = Edits::read(piece, archive);
        }
        if let Some(evicted) = &mut *self.evicted() {
            evicted.clear();
        }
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

    /// The memory that the loaded pieces' cells take, counting only cells that have been computed.
    pub(super) fn bytes(&self) -> usize {
        let made = self.pieces.values().filter_map(|entry| LazyLock::get(&entry.cells));
        made.flatten().map(ChunkCells::bytes).sum()
    }
}
