//! Finds the entities of one grid that are in a ball.
//!
//! Floats only set aside what is clearly inside or clearly outside. Whatever is in doubt is decided in
//! integers, so they never show in a result.

use smallvec::SmallVec;

use super::SpatialIndex;
use super::brick::Brick;
use super::bricks::{BrickPart, CellRef};
use super::lists::List;
use crate::math::{Fixed, Position, bits, prefetch, vectorised};

/// The entity slots that a query finds. They are inline, so an ordinary query allocates nothing but its
/// answer.
pub(super) type Slots = SmallVec<[u32; 128]>;

/// A cell's list is copied this many slots at a time, whatever its length, which saves a branch that the
/// processor cannot predict.
const STRIDE: usize = 16;
/// How many candidates are tested at a time, as the bits of a word.
const BATCH: usize = 64;
const CAPACITY: usize = 4 * BATCH;

/// One query. Its floats are in cells, and measured from the centre.
struct Ball {
    centre: Position,
    radius: Fixed,
    /// The squared distances within which a candidate is sure to be inside, and may be.
    inner: f32,
    outer: f32,
}

/// The cells of one brick that lie in a ball's bounding box.
struct Part<'a> {
    brick: &'a Brick,
    /// The brick's lowest corner.
    corner: [f32; 3],
    low: [u8; 3],
    high: [u8; 3],
}

/// The entities of the cells that a ball touches, as arrays that vector instructions can test.
struct Candidates {
    count: usize,
    slots: [u32; CAPACITY],
    /// Along each axis, the lowest corner of each one's cell.
    corners: [[f32; CAPACITY]; 3],
    /// Each one's coarse offset in its cell, once that has been read.
    offsets: [u64; CAPACITY],
}

impl SpatialIndex {
    /// Adds to `found` the slots of one grid that are within `radius`.
    pub(super) fn ball(&self, grid: u32, centre: Position, radius: Fixed, found: &mut Slots) {
        let (home, offset) = self.lattice.locate(centre);
        let in_cells = |steps: i128| float(steps) / float(self.lattice.size() as i128);
        let offset = offset.map(|steps| in_cells(steps as i128));
        let reach = in_cells(radius.to_bits());
        // A coarse offset is short by up to 2⁻¹⁵ of a cell on each axis, and f32 rounds by less.
        let error_bound = (1.0 + reach / 8.0) / 8192.0;
        let inner = (reach - error_bound).max(0.0);
        let outer = reach + error_bound;
        let ball = Ball { centre, radius, inner: inner * inner, outer: outer * outer };

        let mut parts = SmallVec::<[Part; 8]>::new();
        let cells = self.cells_around(centre, Some(radius));
        self.bricks.visit_bricks(grid, cells, |BrickPart { brick, first, low, high }| {
            let along = |axis: usize| float(first[axis] - home[axis]) - offset[axis];
            let brick = self.bricks.brick(CellRef { brick, local: low });
            prefetch(brick);
            parts.push(Part { brick, corner: [along(0), along(1), along(2)], low, high });
        });
        vectorised(
            #[inline(always)]
            || self.search(&ball, &parts, found),
        );
    }

    /// Each stage prefetches what the next will read, so that the cache misses overlap.
    #[inline(always)]
    fn search(&self, ball: &Ball, parts: &[Part], found: &mut Slots) {
        let mut cells = SmallVec::<[(&List, [f32; 3]); 32]>::new();
        for &Part { brick, corner: first, low, high } in parts {
            brick.visit(
                low,
                high,
                #[inline(always)]
                |local| {
                    let along = |axis: usize| first[axis] + f32::from(local[axis]);
                    // The distance to the cell along an axis. This form has no branch.
                    let gap = |at: f32| {
                        let beyond = (at + 0.5).abs() - 0.5;
                        (beyond + beyond.abs()) * 0.5
                    };
                    let corner = [along(0), along(1), along(2)];
                    if square([gap(corner[0]), gap(corner[1]), gap(corner[2])]) <= ball.outer {
                        let list = &brick.cells[brick.row(local)].members;
                        prefetch(list);
                        cells.push((list, corner));
                    }
                },
            );
        }
        let lists = self.bricks.lists();
        for (list, _) in &cells {
            let slots = lists.get_onward(list);
            prefetch(&slots[0]);
            prefetch(&slots[slots.len().min(STRIDE) - 1]);
        }
        let mut candidates = Candidates {
            count: 0,
            slots: [0; CAPACITY],
            corners: [[0.0; CAPACITY]; 3],
            offsets: [0; CAPACITY],
        };
        for (list, corner) in &cells {
            let slots = lists.get_onward(list);
            for first in (0..list.len()).step_by(STRIDE) {
                if candidates.count > CAPACITY - STRIDE {
                    self.keep_inside(ball, &mut candidates, found);
                }
                candidates.add(&slots[first..], STRIDE.min(list.len() - first), corner);
            }
        }
        self.keep_inside(ball, &mut candidates, found);
    }

    /// Adds to `found` those of `candidates` that are in the ball, and drops them all.
    #[inline(always)]
    fn keep_inside(&self, ball: &Ball, candidates: &mut Candidates, found: &mut Slots) {
        let (coarse, unit) = self.members.coarse();
        let count = std::mem::take(&mut candidates.count);
        for (offset, slot) in candidates.offsets.iter_mut().zip(&candidates.slots[..count]) {
            *offset = coarse[*slot as usize].to_word();
        }
        for first in (0..count).step_by(BATCH) {
            let slots = &candidates.slots[first..count.min(first + BATCH)];
            let offsets = &candidates.offsets[first..][..BATCH];
            let [x, y, z] = &candidates.corners;
            let [x, y, z] = [&x[first..][..BATCH], &y[first..][..BATCH], &z[first..][..BATCH]];
            let mut squares = [0.0; BATCH];
            for at in 0..BATCH {
                let along = |axis: u32| f32::from((offsets[at] >> (16 * axis)) as u16) * unit;
                squares[at] = square([x[at] + along(0), y[at] + along(1), z[at] + along(2)]);
            }
            let mut may_be_inside = 0;
            for (at, square) in squares.iter().enumerate() {
                may_be_inside |= u64::from(*square <= ball.outer) << at;
            }
            for at in bits(may_be_inside & u64::MAX >> (BATCH - slots.len())) {
                let slot = slots[at as usize];
                if squares[at as usize] < ball.inner || self.is_within(slot, ball) {
                    prefetch(&self.members.records[slot]);
                    found.push(slot);
                }
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn is_within(&self, slot: u32, ball: &Ball) -> bool {
        let position =
            self.members.cell(slot).map(|cell| self.members.position(slot, self.bricks.at(cell)));
        position.is_some_and(|position| position.is_within(ball.centre, ball.radius))
    }
}

impl Candidates {
    /// Adds the first `count` of `slots`, which are in the cell at `corner`.
    #[inline(always)]
    fn add(&mut self, slots: &[u32], count: usize, corner: &[f32; 3]) {
        let into = &mut self.slots[self.count..][..STRIDE];
        match slots {
            [only] => into[0] = *only,
            _ if slots.len() >= STRIDE => into.copy_from_slice(&slots[..STRIDE]),
            _ => into[..count].copy_from_slice(&slots[..count]),
        }
        for (corners, at) in self.corners.iter_mut().zip(corner) {
            corners[self.count..][..STRIDE].fill(*at);
        }
        self.count += count;
    }
}

#[inline(always)]
fn square([x, y, z]: [f32; 3]) -> f32 {
    x * x + y * y + z * z
}

#[inline]
fn float(whole: i128) -> f32 {
    #[cold]
    #[inline(never)]
    fn wide(whole: i128) -> f32 {
        whole as f32
    }
    i64::try_from(whole).map_or_else(|_| wide(whole), |narrow| narrow as f32)
}
