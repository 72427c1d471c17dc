//! Exact collision tests of a hull, which is a rotated rectangle, against square tiles.

use farwater_core::Error;
use farwater_core::math::{Fixed, bits};
use serde::{Deserialize, Serialize};

use super::Heading;

/// A fixed-point position or offset, in steps of 2⁻³² tiles east and north of the corner of some anchor
/// tile.
pub(super) type Point = [i64; 2];

pub(super) const TILE: i64 = 1 << 32;
/// The fraction bits of a sine here.
const UNIT_BITS: u32 = 30;

/// Tells a vessel which tiles stop it. Tiles are relative to the same anchor tile as a [`Point`].
pub(super) trait Land {
    /// Fills `rows` with land bits, as `Collision::land` does.
    fn rows(&self, first: [i64; 2], width: usize, rows: &mut [u64]);

    /// A mask of which of the 64 tiles east from `first` are beyond the edge of a deck. These alone stop a
    /// vessel without a hull.
    fn off_deck(&self, first: [i64; 2]) -> u64;
}

/// A vessel's collision rectangle, centred on its position: a width and a length, each from 1 to 64
/// tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "[Fixed; 2]", into = "[Fixed; 2]")]
pub struct Hull([i64; 2]);

impl TryFrom<[Fixed; 2]> for Hull {
    type Error = Error;

    fn try_from(size: [Fixed; 2]) -> Result<Self, Error> {
        match size.into_iter().find(|side| !(Fixed::ONE..=Fixed::from_int(64)).contains(side)) {
            Some(side) => {
                Err(Error::input(format_args!("a hull's side is from 1 to 64, not {side}")))
            }
            None => Ok(Self(size.map(|side| side.to_bits() as i64))),
        }
    }
}

impl From<Hull> for [Fixed; 2] {
    fn from(hull: Hull) -> Self {
        hull.0.map(|side| Fixed::saturating_from_bits(side.into()))
    }
}

pub(super) fn add(a: Point, b: Point) -> Point {
    [a[0] + b[0], a[1] + b[1]]
}

fn dot(a: [i128; 2], b: [i128; 2]) -> i128 {
    a[0] * b[0] + a[1] * b[1]
}

/// The hull's unit axes: across it (the beam) and along it (the keel).
fn axes(angle: Heading) -> [[i128; 2]; 2] {
    let (sin, cos) = angle.angle().sin_cos_q62();
    // Division rounds both signs alike, which a shift would not.
    let [sin, cos] =
        [sin, cos].map(|part| i128::from((part + part.signum() * (1 << 31)) / (1 << 32)));
    [[cos, -sin], [sin, cos]]
}

impl Hull {
    /// 1 × 3.
    pub const RAFT: Self = Self([TILE, 3 * TILE]);
    /// 2 × 5.
    pub const SKIFF: Self = Self([2 * TILE, 5 * TILE]);
    /// 3 × 10.
    pub const SLOOP: Self = Self([3 * TILE, 10 * TILE]);

    /// Its width and length in steps.
    pub(super) fn sides(self) -> [i64; 2] {
        self.0
    }

    /// Whether it overlaps land anywhere on the way from `at` by `step`. Touching is not overlap.
    pub(super) fn strikes(self, land: &impl Land, at: Point, angle: Heading, step: Point) -> bool {
        // Broad phase: most hulls are nowhere near land, which a rough bounding box shows.
        let reach = (self.0[0] + self.0[1]) / 2 + step[0].abs().max(step[1].abs());
        let first = [(at[0] - reach) >> 32, (at[1] - reach) >> 32];
        let edge = (reach >> 31) as usize + 2;
        if let Some(rows) = [0; 32].get_mut(..edge) {
            land.rows(first, edge, rows);
            if rows.iter().all(|row| *row == 0) {
                return false;
            }
        }
        // The hull sweeps a convex shape, which misses a tile if some axis separates the two. All
        // lengths are doubled, which keeps halves whole.
        let axes = axes(angle);
        let sides = self.0.map(i128::from);
        let way = step.map(i128::from);
        let middle = [0, 1].map(|a| 2 * i128::from(at[a]) + way[a]);
        let breadth = |along: [i128; 2]| {
            let own = sides[0] * dot(axes[0], along).abs() + sides[1] * dot(axes[1], along).abs();
            (own >> UNIT_BITS) + dot(way, along).abs()
        };
        // The sweep's extent along x and y gives the box of tiles to test.
        let [[west, east], [south, north]] = [(0, [1, 0]), (1, [0, 1])].map(|(a, along)| {
            [(middle[a] - breadth(along)) >> 33, (middle[a] + breadth(along) - 1) >> 33]
                .map(|t| t as i64)
        });
        let across = [-way[1], way[0]];
        let limits = [axes[0], axes[1], across].map(|along| {
            (along, breadth(along) + (along[0].abs() + along[1].abs()) * i128::from(TILE))
        });
        let limits = &limits[..if step == [0, 0] { 2 } else { 3 }];
        let is_struck = |tile: [i64; 2]| {
            let apart = [0, 1].map(|a| i128::from((2 * tile[a] + 1) * TILE) - middle[a]);
            limits.iter().all(|(along, limit)| dot(apart, *along).abs() < *limit)
        };
        let rows = &mut [0; 128][..(north - south + 1) as usize];
        (west..=east).step_by(64).any(|west| {
            land.rows([west, south], (east - west + 1).min(64) as usize, rows);
            let is_row_struck =
                |(y, row): (i64, &u64)| bits(*row).any(|x| is_struck([west + i64::from(x), y]));
            (south..).zip(rows.iter()).any(is_row_struck)
        })
    }

    /// The least push that lets it turn at `at`, in quarter tiles and up to one tile.
    pub(super) fn push_to_turn(
        self,
        land: &impl Land,
        at: Point,
        from: Heading,
        to: Heading,
    ) -> Option<Point> {
        let turn = from.turn_to(to);
        // The hull's ends could swing right over a rock, so its centre line is tested every half tile of
        // the turn.
        let longest = self.0[0].max(self.0[1]);
        let keel = Self(self.0.map(|side| if side == longest { side } else { 0 }));
        let stages = (longest / TILE + 1) * turn.abs() / 325 + 1;
        let allows = |push: &Point| {
            let stage = |stage| Heading::wrapping(i64::from(from.units()) + turn * stage / stages);
            let strikes = |hull: Self, angle| hull.strikes(land, add(at, *push), angle, [0, 0]);
            !strikes(self, to) && !(1..stages).any(|number| strikes(keel, stage(number)))
        };
        if allows(&[0, 0]) {
            return Some([0, 0]);
        }
        let pushes = (-4..=4).flat_map(|x| (-4..=4).map(move |y| [x, y]));
        let mut pushes =
            Vec::from_iter(pushes.filter(|[x, y]| (1..=16).contains(&(x * x + y * y))));
        // Ties are broken in the hull's own axes, so that a mirrored situation gives a mirrored push.
        let [beam, keel] = axes(to);
        pushes.sort_by_key(|push: &Point| {
            let push = push.map(i128::from);
            (dot(push, push), dot(push, beam) * i128::from(turn.signum()), dot(push, keel))
        });
        pushes.into_iter().map(|push| push.map(|quarters| quarters * TILE / 4)).find(allows)
    }
}
