//! Where an actor can stand, and which steps it can take.

use farwater_core::math::{Fixed, Position};

use super::Collision;
use crate::flags::BLOCKED;
use crate::tile::{corner_of, offset, tile_of};
use crate::{Footprint, Side};

/// Lists the tests that a step must pass. `probe` gets each tile that an actor of `size` moves onto,
/// relative to its south-west tile, with each direction in which that tile must be enterable.
///
/// A large actor probes diagonals, because their flags include the walls that would end up under it.
#[inline(always)]
pub(crate) fn for_each_probe(size: u8, way: Side, mut probe: impl FnMut([i8; 2], Side)) {
    let [x, y] = way.step();
    let size = size as i8;
    let ahead = |step: i8| if step < 0 { -1 } else { size };
    let corner = |x: i8, y: i8| Side::ALL[4 + usize::from(x > 0) + 2 * usize::from(y > 0)];
    if size == 1 {
        probe([x, y], way);
        if let Some([across, along]) = way.parts() {
            probe([x, 0], across);
            probe([0, y], along);
        }
        return;
    }
    let is_diagonal = x != 0 && y != 0;
    if is_diagonal {
        probe([ahead(x), ahead(y)], way);
    }
    // Probe every pair of neighbouring tiles along each leading edge.
    for along in 0..size - 1 {
        let next = if is_diagonal { along } else { along + 1 };
        if x != 0 {
            probe([ahead(x), along + y.max(0)], corner(x, -1));
            probe([ahead(x), next + y.max(0)], corner(x, 1));
        }
        if y != 0 {
            probe([along + x.max(0), ahead(y)], corner(-1, y));
            probe([next + x.max(0), ahead(y)], corner(1, y));
        }
    }
}

impl Collision<'_> {
    /// Whether no tile of `footprint` is blocked, and no wall runs between its tiles.
    pub fn is_free(&self, footprint: Footprint) -> bool {
        footprint.tiles().all(|tile| {
            let inward =
                Side::ALL.into_iter().filter(|side| footprint.holds(offset(tile, side.step())));
            self.flags_of(tile) & inward.fold(BLOCKED, |all, side| all | side.wall()) == 0
        })
    }

    /// The free place for an actor of `size` that is nearest to `near` and no further than `reach`. Ties
    /// go to the lowest x, then the lowest y.
    pub(crate) fn nearest_free(&self, near: Position, size: u8, reach: u16) -> Option<Position> {
        let within = [near.x, near.y].map(|at| at.to_bits() & (Fixed::ONE.to_bits() - 1));
        let search = |radius: u16| {
            let first = offset(tile_of(near), [-i128::from(radius); 2]);
            let mut best = (((i128::from(radius) << 32).pow(2)), [i128::MAX; 2]);
            self.each_land(first, [2 * usize::from(radius) + 2; 2], |place| {
                let gap = |axis: usize| {
                    (i128::from(place[axis] - i64::from(radius)) << 32) - within[axis]
                };
                let found = (gap(0).pow(2) + gap(1).pow(2), offset(first, place));
                if found < best && self.is_free(Footprint { first: found.1, size: [size; 2] }) {
                    best = found;
                }
            });
            (best.1[0] != i128::MAX).then(|| corner_of(best.1, near.z))
        };
        [2, 8, 32].into_iter().filter(|radius| *radius < reach).chain([reach]).find_map(search)
    }
}
