//! Chunk coordinates and squares of them.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// Which chunk, counted from the one whose low corner is zero. Written `[x, y]`.
///
/// Coordinates sort by `y`, then `x`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
/// The coordinates of a chunk, counted from the one whose low corner is zero. Written `[x, y]`.
#[serde(from = "[i128; 2]", into = "[i128; 2]")]
pub struct ChunkCoord {
    /// Northwards.
    pub y: i128,
    /// Eastwards.
    pub x: i128,
}

impl ChunkCoord {
    /// The chunk `x` to the east and `y` to the north.
    pub const fn new(x: i128, y: i128) -> Self {
        Self { y, x }
    }
}

impl From<[i128; 2]> for ChunkCoord {
    fn from([x, y]: [i128; 2]) -> Self {
        Self { y, x }
    }
}

impl From<ChunkCoord> for [i128; 2] {
    fn from(at: ChunkCoord) -> Self {
        [at.x, at.y]
    }
}

/// The chunks within `radius` of `centre` along both axes.
#[derive(Clone, Copy)]
pub(super) struct Square {
    pub(super) centre: ChunkCoord,
    pub(super) radius: u32,
}

impl Square {
    pub(super) fn count(radius: u32) -> u128 {
        (2 * u128::from(radius) + 1).pow(2)
    }

    fn span(self, centre: i128) -> RangeInclusive<i128> {
        centre.saturating_sub(self.radius.into())..=centre.saturating_add(self.radius.into())
    }

    pub(super) fn rows(self) -> RangeInclusive<i128> {
        self.span(self.centre.y)
    }

    pub(super) fn columns(self) -> RangeInclusive<i128> {
        self.span(self.centre.x)
    }

    pub(super) fn contains(self, at: ChunkCoord) -> bool {
        self.rows().contains(&at.y) && self.columns().contains(&at.x)
    }

    /// Visits the chunks that are not also in `other`, without looking at those that are.
    pub(super) fn each_outside(self, other: Option<Self>, mut visit: impl FnMut(ChunkCoord)) {
        let (first, last) = self.columns().into_inner();
        for y in self.rows() {
            let mut visit = |x| visit(ChunkCoord { y, x });
            match other.filter(|other| other.rows().contains(&y)) {
                None => (first..=last).for_each(visit),
                Some(other) => {
                    let (low, high) = other.columns().into_inner();
                    (first..=last.min(low - 1)).for_each(&mut visit);
                    (first.max(high + 1)..=last).for_each(visit);
                }
            }
        }
    }
}
