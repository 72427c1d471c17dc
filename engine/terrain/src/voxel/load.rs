//! Loading a piece on a worker: generating it, and reading and applying its stored edits.

use farwater_core::Error;
use farwater_core::sim::{ArchiveSnapshot, ArchiveView, ReadAhead};

use super::chunk_builder::{CellsResult, ChunkBuilder};
use super::edit::{Edits, key};
use super::{ChunkCells, Piece};

/// What a piece's edits make of its generated cells.
struct Edited {
    /// A hash of the edits.
    digest: u128,
    /// `None` if there are no edits.
    cells: Result<Option<ChunkCells>, Error>,
}

impl Edited {
    fn new(builder: &ChunkBuilder, generated: &ChunkCells, edits: &Edits) -> Self {
        Self { digest: edits.digest(), cells: builder.edited(generated, edits) }
    }
}

/// A piece as a worker has made it, from the archive as it was when the load began.
pub(super) struct LoadedPiece {
    pub(super) piece: Piece,
    /// The cells without edits, so that the tick never has to generate them, even if the edits have
    /// changed.
    generated: ChunkCells,
    edited: ReadAhead<Edited>,
}

impl LoadedPiece {
    /// The worker's part of a load.
    pub(super) fn new(piece: Piece, builder: &ChunkBuilder, snapshot: &ArchiveSnapshot) -> Self {
        let generated = builder.generate(piece);
        let edited = snapshot.read(&key(piece), |stored| {
            Ok(Edited::new(builder, &generated, &Edits::from_stored(Ok(stored))))
        });
        Self { piece, generated, edited }
    }

    /// The tick's part: the cells with the edits that `archive` has now, and a hash of those edits.
    pub(super) fn finish(
        self,
        builder: &ChunkBuilder,
        archive: ArchiveView,
    ) -> (CellsResult, u128) {
        let apply = |edits| Edited::new(builder, &self.generated, &edits);
        let edited = match self.edited.take(archive) {
            Some(Ok(edited)) => edited,
            Some(Err(damage)) => apply(Edits::from_stored(Err(damage))),
            // The piece may have been edited since, or a replay has only now reached its blob.
            None => apply(Edits::read(self.piece, archive)),
        };
        (edited.cells.map(|cells| cells.unwrap_or(self.generated)), edited.digest)
    }
}
