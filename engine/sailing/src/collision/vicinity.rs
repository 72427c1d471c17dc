//! Single steps near one tile, mostly read from the bits of the square that it is in.

use farwater_core::math::prefetch;

use super::{Collision, for_each_probe};
use crate::Side;
use crate::flags::STOPS;
use crate::map::{Square, split};
use crate::tile::{Tile, offset};

/// Tests single steps near one tile. It looks up that tile's square once, so most tests read one bit.
pub(crate) struct Vicinity<'a> {
    world: Collision<'a>,
    origin: Tile,
    square: &'a Square,
    /// The square's tiles that locs have changed.
    marked: &'a [u64; 64],
    /// The origin's column and row in the square.
    place: [i32; 2],
}

impl<'a> Vicinity<'a> {
    /// Looks up the square of `origin`, and prefetches the rows that a step will read.
    #[inline]
    pub(crate) fn of(world: Collision<'a>, origin: Tile) -> Self {
        let (key, [x, y]) = split(world.on_map(origin));
        let square = world.square(key);
        let marked = world.marked(key);
        square.open[y.saturating_sub(1)..(y + 2).min(64)].iter().for_each(prefetch);
        Self { world, origin, square, marked, place: [x as i32, y as i32] }
    }

    /// Whether an actor of `size`, at the offset `from` from the origin, can take a step.
    #[inline(always)]
    pub(crate) fn is_open(&self, from: [i32; 2], size: u8, way: Side) -> bool {
        let mut is_open = true;
        for_each_probe(
            size,
            way,
            #[inline(always)]
            |[x, y], side| {
                is_open = is_open
                    && self.can_enter([from[0] + i32::from(x), from[1] + i32::from(y)], side)
            },
        );
        is_open
    }

    #[inline(always)]
    fn can_enter(&self, by: [i32; 2], way: Side) -> bool {
        let (x, y) = ((self.place[0] + by[0]) as usize, (self.place[1] + by[1]) as usize);
        let is_unmarked = x < 64 && y < 64 && self.marked[y] >> x & 1 == 0;
        if is_unmarked && self.world.holds(offset(self.origin, by)) {
            let is_open = self.square.open[y][way as usize] >> x & 1 == 1;
            if is_open || self.world.terrain.is_none() {
                return is_open;
            }
        }
        self.can_enter_by_flags(by, way)
    }

    #[inline(never)]
    fn can_enter_by_flags(&self, by: [i32; 2], way: Side) -> bool {
        self.world.flags_of(offset(self.origin, by)) & STOPS[way as usize] == 0
    }
}
