//! 128 × 128 tiles as bits, and the kernels that move all of them a step at once.

use std::ops::Range;

use crate::Side;

/// How many rows a kernel takes at a time.
const LANES: usize = 4;
/// Padding rows at each end, so that a kernel needs no special case for the bitboard's edges.
const MARGIN: usize = 2 * LANES;
const ROWS: usize = 128 + 2 * MARGIN;

/// One half of each of [`LANES`] consecutive rows, which fits a vector register.
type Lanes = [u64; LANES];

/// A set of tiles in a 128 × 128 window, one bit each. The west and east halves of the rows are stored
/// apart, so that consecutive rows load as one vector.
#[derive(Clone, Debug, PartialEq)]
#[repr(align(32))]
pub(super) struct Bitboard([[u64; ROWS]; 2]);

/// For each [`Side`], the tiles from which a step in that direction can be taken.
pub(super) type Moves = [Bitboard; 8];

impl Bitboard {
    pub(super) const EMPTY: Self = Self([[0; ROWS]; 2]);

    #[inline]
    pub(super) fn row(&self, y: usize) -> u128 {
        u128::from(self.0[0][y + MARGIN]) | u128::from(self.0[1][y + MARGIN]) << 64
    }

    #[inline]
    pub(super) fn set_row(&mut self, y: usize, row: u128) {
        self.0[0][y + MARGIN] = row as u64;
        self.0[1][y + MARGIN] = (row >> 64) as u64;
    }

    #[inline]
    pub(super) fn has(&self, [x, y]: [usize; 2]) -> bool {
        self.0[x / 64][y + MARGIN] >> (x % 64) & 1 == 1
    }

    /// Zeroes the rows just outside `rows`, which a kernel may read.
    #[inline(always)]
    pub(super) fn clear_around(&mut self, rows: &Range<usize>) {
        for half in &mut self.0 {
            half[rows.start..][..MARGIN].fill(0);
            half[rows.end + MARGIN..][..MARGIN].fill(0);
        }
    }

    /// `rows` without the empty ones at its ends.
    #[inline(always)]
    fn trim(&self, mut rows: Range<usize>) -> Range<usize> {
        while !rows.is_empty() && self.row(rows.start) == 0 {
            rows.start += 1;
        }
        while !rows.is_empty() && self.row(rows.end - 1) == 0 {
            rows.end -= 1;
        }
        rows
    }

    /// Loads the block of rows that starts at `y + north`.
    #[inline(always)]
    fn load(&self, y: usize, north: i8) -> Block {
        let first = (y + MARGIN).wrapping_add_signed(north.into());
        let [west, east] = &self.0;
        let west = &west[first..first + LANES];
        let east = &east[first..first + LANES];
        Block([[west[0], west[1], west[2], west[3]], [east[0], east[1], east[2], east[3]]])
    }

    #[inline(always)]
    fn store(&mut self, y: usize, Block([west, east]): Block) {
        self.0[0][y + MARGIN..][..LANES].copy_from_slice(&west);
        self.0[1][y + MARGIN..][..LANES].copy_from_slice(&east);
    }
}

/// [`LANES`] consecutive rows of a bitboard. The compiler turns its operations into vector instructions.
#[derive(Clone, Copy)]
struct Block([Lanes; 2]);

#[inline(always)]
fn zip(a: Lanes, b: Lanes, with: impl Fn(u64, u64) -> u64) -> Lanes {
    [with(a[0], b[0]), with(a[1], b[1]), with(a[2], b[2]), with(a[3], b[3])]
}

impl Block {
    #[inline(always)]
    fn zip(self, other: Self, with: impl Fn(u64, u64) -> u64 + Copy) -> Self {
        Self([zip(self.0[0], other.0[0], with), zip(self.0[1], other.0[1], with)])
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }

    #[inline(always)]
    fn eastward(self) -> Self {
        let [west, east] = self.0;
        Self([zip(west, west, |w, _| w << 1), zip(west, east, |w, e| e << 1 | w >> 63)])
    }

    #[inline(always)]
    fn westward(self) -> Self {
        let [west, east] = self.0;
        Self([zip(west, east, |w, e| w >> 1 | e << 63), zip(east, east, |e, _| e >> 1)])
    }
}

/// The whole blocks that hold `rows` and the rows next to them.
#[inline(always)]
fn blocks_around(rows: &Range<usize>) -> Range<usize> {
    rows.start.saturating_sub(1) / LANES * LANES..(rows.end + 1).next_multiple_of(LANES).min(128)
}

/// The operands of one search step, from one frontier to the next. `from` has tiles only in `rows`, and
/// has been cleared around them. The same then holds for `to` and the rows that the step returns.
pub(super) struct Step<'a> {
    pub(super) moves: &'a Moves,
    pub(super) from: &'a Bitboard,
    pub(super) rows: &'a Range<usize>,
    pub(super) to: &'a mut Bitboard,
}

impl Step<'_> {
    /// The tiles of `from` that can go `way` into the block at `y`, still in their own columns.
    #[inline(always)]
    fn going(&self, y: usize, way: Side) -> Block {
        let behind = -way.step()[1];
        self.from.load(y, behind).and(self.moves[way as usize].load(y, behind))
    }

    /// Sets `to` to the tiles that are a step from `from` and not yet `seen`, and adds them to `seen`.
    #[inline(always)]
    pub(super) fn spread(self, seen: &mut Bitboard) -> Range<usize> {
        use Side::*;
        let blocks = blocks_around(self.rows);
        for y in (blocks.start / LANES..blocks.end.min(128) / LANES).map(|block| block * LANES) {
            let west =
                self.going(y, West).or(self.going(y, SouthWest)).or(self.going(y, NorthWest));
            let east =
                self.going(y, East).or(self.going(y, SouthEast)).or(self.going(y, NorthEast));
            let next = self
                .going(y, South)
                .or(self.going(y, North))
                .or(west.westward())
                .or(east.eastward());
            let old = seen.load(y, 0);
            self.to.store(y, next.zip(old, |next, old| next & !old));
            seen.store(y, next.or(old));
        }
        self.to.clear_around(&blocks);
        self.to.trim(blocks)
    }

    /// The tiles of the block at `y` from which one of three steps to one row leads into `from`.
    #[inline(always)]
    fn leading(&self, y: usize, west: Side, straight: Option<Side>, east: Side) -> Block {
        let ahead = self.from.load(y, west.step()[1]);
        let west = ahead.eastward().and(self.moves[west as usize].load(y, 0));
        let sideways = west.or(ahead.westward().and(self.moves[east as usize].load(y, 0)));
        match straight {
            Some(way) => sideways.or(ahead.and(self.moves[way as usize].load(y, 0))),
            None => sideways,
        }
    }

    /// Keeps those tiles of `to` from which a step leads into `from`.
    #[inline(always)]
    pub(super) fn narrow(self) -> Range<usize> {
        use Side::*;
        let blocks = blocks_around(self.rows);
        for y in (blocks.start / LANES..blocks.end.min(128) / LANES).map(|block| block * LANES) {
            let south = self.leading(y, SouthWest, Some(South), SouthEast);
            let north = self.leading(y, NorthWest, Some(North), NorthEast);
            let all = self.leading(y, West, None, East).or(south).or(north);
            self.to.store(y, all.and(self.to.load(y, 0)));
        }
        self.to.clear_around(&blocks);
        self.to.trim(blocks)
    }
}

#[cfg(test)]
mod tests {
    use farwater_core::math::{Rng, vectorised};

    use super::*;

    #[test]
    fn the_best_instructions_agree_with_the_portable_ones() {
        let mut rng = Rng::from_key(1);
        let mut random = || {
            let mut board = Bitboard::EMPTY;
            (0..128).for_each(|y| board.set_row(y, u128::from(rng.next_u64()).pow(2)));
            board
        };
        let moves = [(); 8].map(|()| random());
        let from = random();
        let seen = random();
        #[inline(always)]
        fn there_and_back(
            moves: &Moves,
            from: &Bitboard,
            seen: &Bitboard,
        ) -> ([Bitboard; 3], Range<usize>) {
            let mut next = Bitboard::EMPTY;
            let mut back = from.clone();
            let mut seen = seen.clone();
            let rows = Step { moves, from, rows: &(0..128), to: &mut next }.spread(&mut seen);
            let rows = Step { moves, from: &next, rows: &rows, to: &mut back }.narrow();
            ([next, back, seen], rows)
        }
        let portable = there_and_back(&moves, &from, &seen);
        let best = vectorised(
            #[inline(always)]
            || there_and_back(&moves, &from, &seen),
        );
        assert!(portable.0[1] != from && portable.0[1] != Bitboard::EMPTY);
        assert_eq!(portable, best);
    }
}
