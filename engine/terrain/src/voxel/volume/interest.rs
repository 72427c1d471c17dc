//! Tracks which pieces observers *want* (within a load radius) and *keep* (within an unload radius).

use farwater_core::Error;
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::voxel::grid::Span;
use crate::voxel::{Piece, Scale, VoxelGrid};

/// The most pieces that all cubes keep between them, counting each as often as it is kept.
const MAX_KEPT: u64 = 1 << 23;
const KEPT: u32 = u32::MAX;

/// The cube of pieces around an observer, with its load and unload radii. Observers in the same piece
/// with the same radii share one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cube {
    pub(super) scale: Scale,
    pub(super) middle: [i64; 3],
    pub(super) radii: [u32; 2],
}

impl Cube {
    /// Each piece that the cube keeps, with its squared distance if it is also wanted, or else [`KEPT`].
    fn claims(self, grid: &VoxelGrid) -> impl Iterator<Item = (Piece, u32)> {
        Span::around(self.middle, self.radii[1].into()).cells().filter_map(move |at| {
            let [x, y, z] = [0, 1, 2].map(|axis| at[axis].abs_diff(self.middle[axis]) as u32);
            let claim = if x.max(y).max(z) <= self.radii[0] { x * x + y * y + z * z } else { KEPT };
            Some((grid.piece(self.scale, at)?, claim))
        })
    }
}

/// The interest set of all observers: for each piece, the claims of the cubes that contain it. It is
/// updated only for the cubes that change.
#[derive(Default)]
pub(super) struct Interest {
    cubes: Vec<Cube>,
    claims: HashMap<Piece, SmallVec<[u32; 2]>>,
}

impl Interest {
    /// Replaces the cubes. Adds to `changed` each piece that may have become, or ceased to be, wanted or
    /// kept.
    pub(super) fn update(
        &mut self,
        mut cubes: Vec<Cube>,
        grid: &VoxelGrid,
        changed: &mut Vec<Piece>,
    ) -> Result<(), Error> {
        cubes.sort_unstable();
        cubes.dedup();
        if cubes == self.cubes {
            return Ok(());
        }
        let kept = cubes.iter().map(|cube| (2 * u64::from(cube.radii[1].min(1000)) + 1).pow(3));
        if kept.sum::<u64>() > MAX_KEPT {
            let cause =
                format!("observers keep over {MAX_KEPT} voxel chunks and regions between them");
            return Err(Error::input(cause));
        }
        let come = cubes.iter().filter(|cube| self.cubes.binary_search(cube).is_err());
        for (piece, claim) in come.flat_map(|cube| cube.claims(grid)) {
            self.claims.entry(piece).or_default().push(claim);
            if claim != KEPT {
                changed.push(piece);
            }
        }
        let gone = self.cubes.iter().filter(|cube| cubes.binary_search(cube).is_err());
        for (piece, claim) in gone.flat_map(|cube| cube.claims(grid)) {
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
        self.cubes = cubes;
        Ok(())
    }

    pub(super) fn keeps(&self, piece: Piece) -> bool {
        self.claims.contains_key(&piece)
    }

    /// A piece's least squared distance from the middle of a cube that wants it. `None` if no cube does.
    pub(super) fn urgency(&self, piece: Piece) -> Option<u32> {
        self.claims.get(&piece)?.iter().copied().min().filter(|least| *least != KEPT)
    }
}
