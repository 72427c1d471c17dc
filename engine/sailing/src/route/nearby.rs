//! A fast path that finds the same route as `bfs`, for an actor of size 1 and a nearby goal tile.
//!
//! It reads a small patch around the start and the goal, and flood-fills back from the end until it
//! reaches the start. The route then takes, at every tile, the first step that brings it nearer.

use std::sync::LazyLock;

use farwater_core::math::vectorised;

use super::Route;
use crate::collision::for_each_probe;
use crate::tile::{Tile, offset};
use crate::{Collision, Side};

/// The width of a patch, and the greatest height.
const SIZE: usize = 32;
/// How far from an unreachable goal the search looks for another end.
const SPREAD: i32 = 6;

/// A tile's column and row in a [`Patch`].
type Cell = [i32; 2];
/// A set of tiles in a [`Patch`], as rows of bits with an empty padding row at each end.
type Tiles = [u32; SIZE + 2];

/// Offsets from a goal, in rings of equal distance, nearest first. Each ring is sorted by x and then y.
static RINGS: LazyLock<Vec<Vec<Cell>>> = LazyLock::new(|| {
    let around = || (-SPREAD..=SPREAD).flat_map(|x| (-SPREAD..=SPREAD).map(move |y| [x, y]));
    let ring = |square| Vec::from_iter(around().filter(|[x, y]| x * x + y * y == square));
    (0..=SPREAD * SPREAD).map(ring).filter(|ring| !ring.is_empty()).collect()
});

/// Looks for a route. `None` means only that this fast path has given up, not that there is no route.
pub(super) fn search(world: &Collision, start: Tile, goal: Tile) -> Option<Route> {
    let gap = |axis: usize| i8::try_from(goal[axis] - start[axis]).ok().map(i32::from);
    let gap = [gap(0)?, gap(1)?];
    vectorised(
        #[inline(always)]
        || match search_rows::<{ SIZE / 2 }>(world, start, gap) {
            None => search_rows::<SIZE>(world, start, gap),
            route => route,
        },
    )
}

#[inline(always)]
fn search_rows<const ROWS: usize>(world: &Collision, start: Tile, gap: Cell) -> Option<Route> {
    // The start and the goal lie on either side of the middle. A route from one to the other that
    // left the patch would take at least `ROWS` steps.
    if gap[0].abs().max(gap[1].abs()) >= ROWS as i32 - 2 {
        return None;
    }
    let from = [(SIZE as i32 - gap[0]) / 2, (ROWS as i32 - gap[1]) / 2];
    let patch = Patch::<ROWS>::read(world, offset(start, [-from[0], -from[1]]));
    let mut within = [[0; SIZE + 2]; ROWS];
    for ring in RINGS.iter() {
        let mut best = None;
        let mut is_settled = true;
        let mut most_steps = ROWS - 1 - ring[0][0].unsigned_abs() as usize;
        for miss in ring {
            let end = [from[0] + gap[0] + miss[0], from[1] + gap[1] + miss[1]];
            if !(0..SIZE as i32).contains(&end[0]) || !(0..ROWS as i32).contains(&end[1]) {
                return None;
            } else if end != from && !has(&patch.enterable, end) {
                continue;
            }
            match patch.flood(end, from, &mut within[..=most_steps]) {
                Flood::Arrives(steps) => {
                    best = Some(patch.trace(from, &within[..steps]));
                    most_steps = steps.saturating_sub(1);
                }
                Flood::Enclosed => {}
                Flood::Undecided => is_settled = false,
            }
        }
        if best.is_some() || !is_settled {
            return best;
        }
    }
    None
}

#[inline(always)]
fn has(tiles: &Tiles, [x, y]: Cell) -> bool {
    tiles[(y + 1) as usize] >> x & 1 == 1
}

/// For each tile of the row `y`, the bit of `tiles` that is a step away.
#[inline(always)]
fn ahead(tiles: &Tiles, y: usize, [east, north]: [i8; 2]) -> u32 {
    let row = tiles[(y + 1).wrapping_add_signed(north.into())];
    if east < 0 { row << 1 } else { row >> east }
}

/// The result of flood-filling back from one candidate end.
enum Flood {
    /// The fill reached the start, in this many steps.
    Arrives(usize),
    /// There is no way in from the start, or from outside the patch.
    Enclosed,
    Undecided,
}

/// The collision data of the small rectangle that is searched: [`SIZE`] columns by `ROWS` rows.
struct Patch<const ROWS: usize> {
    /// For each [`Side`], the tiles from which that step can be taken within the patch.
    moves: [[u32; ROWS]; 8],
    enterable: Tiles,
}

impl<const ROWS: usize> Patch<ROWS> {
    #[inline(always)]
    fn read(world: &Collision, corner: Tile) -> Self {
        let mut rows = [[0; 8]; ROWS];
        let mut open = [[0; SIZE + 2]; 8];
        world.openings(corner, SIZE, &mut rows);
        let mut patch = Self { moves: [[u32::MAX; ROWS]; 8], enterable: [0; SIZE + 2] };
        for (side, open) in open.iter_mut().enumerate() {
            for (y, row) in rows.iter().enumerate() {
                open[y + 1] = row[side] as u32;
                patch.enterable[y + 1] |= row[side] as u32;
            }
        }
        Side::each(
            #[inline(always)]
            |way| {
                for_each_probe(
                    1,
                    way,
                    #[inline(always)]
                    |step, side| {
                        for (y, row) in patch.moves[way as usize].iter_mut().enumerate() {
                            *row &= ahead(&open[side as usize], y, step);
                        }
                    },
                )
            },
        );
        patch
    }

    /// Makes `within[n]` the tiles that are at most n steps from `end`, until one has `start`.
    #[inline(always)]
    fn flood(&self, end: Cell, start: Cell, within: &mut [Tiles]) -> Flood {
        within[0] = [0; SIZE + 2];
        within[0][end[1] as usize + 1] = 1 << end[0];
        for steps in 0.. {
            let (last, later) = within[steps..].split_at_mut(1);
            if has(&last[0], start) {
                return Flood::Arrives(steps);
            }
            let (last, Some(next)) = (&last[0], later.first_mut()) else { break };
            let mut gained = 0;
            for y in 0..ROWS {
                let mut row = last[y + 1];
                Side::each(
                    #[inline(always)]
                    |way| row |= self.moves[way as usize][y] & ahead(last, y, way.step()),
                );
                next[y + 1] = row;
                gained |= row ^ last[y + 1];
            }
            if gained == 0 {
                let sides = last.iter().fold(0, |all, row| all | row) & (1 | 1 << (SIZE - 1));
                let is_enclosed = sides | last[1] | last[ROWS] == 0;
                return if is_enclosed { Flood::Enclosed } else { Flood::Undecided };
            }
        }
        Flood::Undecided
    }

    #[inline(always)]
    fn trace(&self, mut at: Cell, within: &[Tiles]) -> Route {
        let mut route = Route::default();
        for nearer in within.iter().rev() {
            let y = at[1] as usize;
            let mut ways = 0_u32;
            Side::each(
                #[inline(always)]
                |way| {
                    let row = self.moves[way as usize][y] & ahead(nearer, y, way.step());
                    ways |= (row >> at[0] & 1) << way as usize;
                },
            );
            let way = Side::ALL[ways.trailing_zeros() as usize % 8];
            if !route.push(way) {
                break;
            }
            at = way.beyond(at);
        }
        route
    }
}
