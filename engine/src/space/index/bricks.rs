//! The occupied cells, in bricks of 8 × 8 × 8.
//!
//! A brick's bit mask answers for 512 cells at once, so a cell's 26 neighbours take about one
//! hash lookup in place of 26.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use smallvec::SmallVec;

use super::lattice::{CellKey, Lattice};
use super::pool::{NONE, Pool, put};
use crate::sim::Id;

/// An occupied cell, for as long as it stays occupied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct CellRef {
    pub(super) brick: u32,
    pub(super) local: [u8; 3],
}

pub(super) struct Occupied {
    pub(super) partition: u32,
    /// For floods, to know where they have been.
    pub(super) mark: u32,
    pub(super) members: SmallVec<[u32; 4]>,
}

#[repr(C, align(64))]
struct Brick {
    /// A word for each z, a byte for each y and a bit for each x.
    layers: [u64; 8],
    /// In the order of their bits.
    cells: Vec<Occupied>,
    /// How many cells lie below each layer.
    below: [u16; 8],
    grid: u32,
    /// Its place in its grid's list.
    rank: u32,
    at: [i128; 3],
}

impl Brick {
    #[inline]
    fn holds(&self, [x, y, z]: [u8; 3]) -> bool {
        self.layers[usize::from(z & 7)] >> (y * 8 + x) & 1 != 0
    }

    #[inline]
    fn row(&self, [x, y, z]: [u8; 3]) -> usize {
        let layer = usize::from(z & 7);
        let before = self.layers[layer] & ((1 << (y * 8 + x)) - 1);
        usize::from(self.below[layer]) + before.count_ones() as usize
    }

    fn toggle(&mut self, [x, y, z]: [u8; 3], change: i16) {
        self.layers[usize::from(z)] ^= 1 << (y * 8 + x);
        for below in &mut self.below[usize::from(z) + 1..] {
            *below = below.wrapping_add_signed(change);
        }
    }

    /// Visits the occupied cells from `low` to `high`, both included.
    #[inline]
    fn visit(&self, low: [u8; 3], high: [u8; 3], mut visit: impl FnMut([u8; 3])) {
        let row = (0xff_u64 >> (7 - high[0])) & (0xff << low[0]);
        let rows = (u64::MAX >> (8 * (7 - high[1]))) & (u64::MAX << (8 * low[1]));
        let window = (row * 0x0101_0101_0101_0101) & rows;
        for z in low[2]..high[2] + 1 {
            let mut bits = self.layers[usize::from(z & 7)] & window;
            while bits != 0 {
                let bit = bits.trailing_zeros() as u8;
                visit([bit & 7, bit >> 3, z]);
                bits &= bits - 1;
            }
        }
    }
}

/// The bricks of one frame.
pub(super) struct Grid {
    pub(super) frame: Option<Id>,
    bricks: Vec<u32>,
    /// No cell has been further than this many cells from the frame's origin along an axis.
    pub(super) extent: u128,
}

pub(super) type Neighbours = SmallVec<[CellRef; 26]>;

#[derive(Default)]
pub(super) struct Bricks {
    bricks: Pool<Brick>,
    /// Apart from the bricks, as every moving entity reads its own on every tick.
    corners: Vec<[i128; 3]>,
    table: HashTable<u32>,
    hasher: RandomState,
    grids: Pool<Grid>,
    frames: HashMap<Option<Id>, u32>,
    /// Set when a frame gains its first cell or loses its last.
    pub(super) has_other_grids: bool,
    cell_count: usize,
}

impl Bricks {
    pub(super) fn cell_count(&self) -> usize {
        self.cell_count
    }

    pub(super) fn brick_count(&self) -> usize {
        self.bricks.len()
    }

    pub(super) fn grid(&self, grid: u32) -> &Grid {
        &self.grids[grid]
    }

    pub(super) fn grid_of(&self, frame: Option<Id>) -> Option<u32> {
        self.frames.get(&frame).copied()
    }

    /// In no particular order.
    pub(super) fn grids(&self) -> impl Iterator<Item = u32> {
        self.frames.values().copied()
    }

    /// The lowest corner of each brick, by handle.
    pub(super) fn corners(&self) -> &[[i128; 3]] {
        &self.corners
    }

    #[inline]
    pub(super) fn at(&self, cell: CellRef) -> [i128; 3] {
        let brick = &self.bricks[cell.brick];
        [0, 1, 2].map(|axis| brick.at[axis] << 3 | i128::from(cell.local[axis]))
    }

    pub(super) fn key(&self, cell: CellRef) -> CellKey {
        CellKey::new(self.grids[self.bricks[cell.brick].grid].frame, self.at(cell))
    }

    #[inline]
    fn find_brick(&self, grid: u32, at: [i128; 3]) -> Option<u32> {
        let is_it = |&brick: &u32| self.bricks[brick].at == at && self.bricks[brick].grid == grid;
        self.table.find(hash(&self.hasher, grid, at), is_it).copied()
    }

    pub(super) fn find(&self, key: CellKey) -> Option<CellRef> {
        let brick = self.find_brick(self.grid_of(key.frame)?, key.at.map(|at| at >> 3))?;
        Some(CellRef { brick, local: local(key.at) }).filter(|cell| self.is_occupied(*cell))
    }

    pub(super) fn is_occupied(&self, cell: CellRef) -> bool {
        self.bricks[cell.brick].holds(cell.local)
    }

    /// The cell, and whether it is new.
    pub(super) fn occupy(&mut self, key: CellKey, lattice: Lattice) -> (CellRef, bool) {
        let grid = *self.frames.entry(key.frame).or_insert_with(|| {
            self.has_other_grids = true;
            self.grids.add(Grid { frame: key.frame, bricks: Vec::new(), extent: 0 })
        });
        let at = key.at.map(|at| at >> 3);
        let handle = self.find_brick(grid, at).unwrap_or_else(|| self.add_brick(grid, at, lattice));
        let (brick, local) = (&mut self.bricks[handle], local(key.at));
        let is_new = !brick.holds(local);
        if is_new {
            if brick.cells.len() == brick.cells.capacity() {
                // Doubling would leave a third of a sparse world's cells unused.
                brick.cells.reserve_exact(1 + brick.cells.len() / 4);
            }
            let cell = Occupied { partition: NONE, mark: 0, members: SmallVec::new() };
            brick.cells.insert(brick.row(local), cell);
            brick.toggle(local, 1);
            self.cell_count += 1;
        }
        (CellRef { brick: handle, local }, is_new)
    }

    fn add_brick(&mut self, grid: u32, at: [i128; 3], lattice: Lattice) -> u32 {
        let Grid { bricks: list, extent, .. } = &mut self.grids[grid];
        let (layers, below, rank) = ([0; 8], [0; 8], list.len() as u32);
        let handle = self.bricks.add(Brick { layers, cells: Vec::new(), below, grid, rank, at });
        list.push(handle);
        *extent = at.iter().fold(*extent, |most, at| most.max((at.unsigned_abs() + 1) << 3));
        put(&mut self.corners, handle, lattice.corner(at.map(|at| at << 3)));
        let rehash = |&b: &u32| hash(&self.hasher, self.bricks[b].grid, self.bricks[b].at);
        self.table.insert_unique(rehash(&handle), handle, rehash);
        handle
    }

    pub(super) fn vacate(&mut self, cell: CellRef) {
        let brick = &mut self.bricks[cell.brick];
        brick.cells.remove(brick.row(cell.local));
        brick.toggle(cell.local, -1);
        self.cell_count -= 1;
        if brick.cells.is_empty() {
            self.remove_brick(cell.brick);
        }
    }

    fn remove_brick(&mut self, handle: u32) {
        let Brick { grid, rank, at, .. } = self.bricks[handle];
        self.bricks[handle].cells = Vec::new();
        self.bricks.release(handle);
        if let Ok(entry) = self.table.find_entry(hash(&self.hasher, grid, at), |b| *b == handle) {
            entry.remove();
        }
        let Grid { frame, bricks: list, .. } = &mut self.grids[grid];
        list.swap_remove(rank as usize);
        if let Some(&moved) = list.get(rank as usize) {
            self.bricks[moved].rank = rank;
        } else if list.is_empty() {
            self.frames.remove(frame);
            self.grids.release(grid);
            self.has_other_grids = true;
        }
    }

    /// The occupied cells that touch `cell` by a face, an edge or a corner.
    #[inline]
    pub(super) fn neighbours(&self, cell: CellRef) -> Neighbours {
        let (home, mut found) = (&self.bricks[cell.brick], Neighbours::new());
        // Along an axis, they are in this brick and in at most one other.
        let spans = cell.local.map(|at| match at {
            0 => ([(0, 0, 1), (-1, 7, 7)], 2),
            7 => ([(0, 6, 7), (1, 0, 0)], 2),
            at => ([(0, at - 1, at + 1); 2], 1),
        });
        let span = |axis: usize| &spans[axis].0[..spans[axis].1];
        for z in span(2) {
            for y in span(1) {
                for x in span(0) {
                    let brick = match [x.0, y.0, z.0] {
                        [0_i8, 0, 0] => Some(cell.brick),
                        by => {
                            let at = [0, 1, 2].map(|axis| home.at[axis] + i128::from(by[axis]));
                            self.find_brick(home.grid, at)
                        }
                    };
                    let Some(brick) = brick else { continue };
                    self.bricks[brick].visit([x.1, y.1, z.1], [x.2, y.2, z.2], |local| {
                        if local != cell.local {
                            found.push(CellRef { brick, local });
                        }
                    });
                }
            }
        }
        found
    }

    /// Visits the occupied cells from `low` to `high`, both included, in no particular order. It
    /// looks at no more bricks than the grid has.
    #[inline]
    pub(super) fn visit_box(
        &self,
        grid: u32,
        [low, high]: [[i128; 3]; 2],
        mut visit: impl FnMut(CellRef),
    ) {
        if (0..3).any(|axis| low[axis] > high[axis]) {
            return;
        }
        let (first, last) = (low.map(|at| at >> 3), high.map(|at| at >> 3));
        let mut visit_brick = |handle: u32| {
            let brick = &self.bricks[handle];
            let end = |cells: [i128; 3], whole: u8| {
                let is_cut = |axis: usize| brick.at[axis] == cells[axis] >> 3;
                [0, 1, 2].map(|axis| if is_cut(axis) { cells[axis] as u8 & 7 } else { whole })
            };
            brick.visit(end(low, 0), end(high, 7), |local| visit(CellRef { brick: handle, local }));
        };
        let list = &self.grids[grid].bricks;
        let sides = [0, 1, 2].map(|axis| last[axis].abs_diff(first[axis]) + 1);
        if sides.into_iter().fold(1, u128::saturating_mul) > list.len() as u128 {
            let is_inside = |at: [i128; 3]| (0..3).all(|a| (first[a]..=last[a]).contains(&at[a]));
            list.iter().copied().filter(|b| is_inside(self.bricks[*b].at)).for_each(visit_brick);
            return;
        }
        for z in first[2]..last[2] + 1 {
            for y in first[1]..last[1] + 1 {
                for x in first[0]..last[0] + 1 {
                    self.find_brick(grid, [x, y, z]).into_iter().for_each(&mut visit_brick);
                }
            }
        }
    }

    pub(super) fn clear_marks(&mut self) {
        let cells = self.bricks.all_mut().iter_mut().flat_map(|brick| &mut brick.cells);
        cells.for_each(|cell| cell.mark = 0);
    }
}

/// The bounds that [`Bricks::visit_box`] takes for a whole grid.
pub(super) const EVERYWHERE: [[i128; 3]; 2] = [[i128::MIN; 3], [i128::MAX; 3]];

#[inline]
fn hash(hasher: &RandomState, grid: u32, [x, y, z]: [i128; 3]) -> u64 {
    hasher.hash_one((x, y, z, grid))
}

fn local(at: [i128; 3]) -> [u8; 3] {
    at.map(|at| at as u8 & 7)
}

impl Index<CellRef> for Bricks {
    type Output = Occupied;

    #[inline]
    fn index(&self, cell: CellRef) -> &Occupied {
        let brick = &self.bricks[cell.brick];
        &brick.cells[brick.row(cell.local)]
    }
}

impl IndexMut<CellRef> for Bricks {
    #[inline]
    fn index_mut(&mut self, cell: CellRef) -> &mut Occupied {
        let brick = &mut self.bricks[cell.brick];
        let row = brick.row(cell.local);
        &mut brick.cells[row]
    }
}
