//! Tracks which pieces observers *want* (within a load radius) and *keep* (within an unload radius).

use farwater_core::Error;
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::voxel::grid::Span;
use crate::voxel::{Piece, Scale, VoxelGrid};

/// The most pieces that all boxes keep between them, counting each as often as it is kept.
const MAX_KEPT: u64 = 1 << 23;
const KEPT: u32 = u32::MAX;

/// The box of pieces around an observer, with its load and unload radii. Observers in the same piece
/// with the same radii share one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct InterestBox {
    pub(super) scale: Scale,
    pub(super) middle: [i64; 3],
    pub(super) radii: [u32; 2],
}

/// The least radius that reaches `pieces` along an axis on which each is `aspect` shortest sides long.
fn least_radius(pieces: u32, aspect: u32) -> u32 {
    if pieces == 0 { 0 } else { (pieces - 1) * aspect + 1 }
}

impl InterestBox {
    /// How many pieces it keeps, counting those outside the grid.
    fn kept(self, grid: &VoxelGrid) -> u64 {
        let radii = grid.layout.radii(self.scale, self.radii);
        radii.iter().map(|along| 2 * u64::from(along.keep.min(1000)) + 1).product()
    }

    /// Each piece that the box keeps, with its squared distance if it is also wanted, or else [`KEPT`].
    fn claims(self, grid: &VoxelGrid) -> impl Iterator<Item = (Piece, u32)> {
        let aspect = grid.layout.aspect(self.scale);
        let kept = grid.layout.radii(self.scale, self.radii).map(|along| along.keep.into());
        Span::around(self.middle, kept).cells().filter_map(move |at| {
            let pieces = |axis: usize| at[axis].abs_diff(self.middle[axis]) as u32;
            let [x, y, z] = [0, 1, 2].map(|axis| least_radius(pieces(axis), aspect[axis]));
            let claim = if x.max(y).max(z) <= self.radii[0] { x * x + y * y + z * z } else { KEPT };
            Some((grid.piece(self.scale, at)?, claim))
        })
    }
}

/// The interest set of all observers: for each piece, the claims of the boxes that contain it. It is
/// updated only for the boxes that change.
#[derive(Default)]
pub(super) struct Interest {
    boxes: Vec<InterestBox>,
    claims: HashMap<Piece, SmallVec<[u32; 2]>>,
}

impl Interest {
    /// Replaces the boxes. Adds to `changed` each piece that may have become, or ceased to be, wanted or
    /// kept.
    pub(super) fn update(
        &mut self,
        mut boxes: Vec<InterestBox>,
        grid: &VoxelGrid,
        changed: &mut Vec<Piece>,
    ) -> Result<(), Error> {
        boxes.sort_unstable();
        boxes.dedup();
        if boxes == self.boxes {
            return Ok(());
        }
        if boxes.iter().map(|it| it.kept(grid)).sum::<u64>() > MAX_KEPT {
            let cause =
                format!("observers keep over {MAX_KEPT} voxel chunks and regions between them");
            return Err(Error::input(cause));
        }
        let come = boxes.iter().filter(|it| self.boxes.binary_search(it).is_err());
        for (piece, claim) in come.flat_map(|it| it.claims(grid)) {
            self.claims.entry(piece).or_default().push(claim);
            if claim != KEPT {
                changed.push(piece);
            }
        }
        let gone = self.boxes.iter().filter(|it| boxes.binary_search(it).is_err());
        for (piece, claim) in gone.flat_map(|it| it.claims(grid)) {
            let claims = self.claims.entry(piece).or_default();
            if let Some(index) = claims.iter().position(|own| *own == claim) {
                claims.swap_remove(index);
            }
            if claims.is_empty() {
                self.claims.remove(&piece);
            } else if claim == KEPT {
                continue;
            }
            changed.push(piece);
        }
        self.boxes = boxes;
        Ok(())
    }

    pub(super) fn keeps(&self, piece: Piece) -> bool {
        self.claims.contains_key(&piece)
    }

    /// A piece's least squared distance from the middle of a box that wants it. `None` if no box does.
    pub(super) fn urgency(&self, piece: Piece) -> Option<u32> {
        self.claims.get(&piece)?.iter().copied().min().filter(|least| *least != KEPT)
    }
}
