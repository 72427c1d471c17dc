//! The occupied cells of every frame.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use smallvec::SmallVec;

use super::brick::{Brick, BrickKey, Occupied};
use super::lattice::{CellKey, Lattice};
use super::lists::Lists;
use super::pool::Pool;
use super::regions::{Region, Regions, split};
use crate::sim::Id;

/// A handle to a cell: its brick, and its coordinates in that. It is valid while the cell stays occupied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct CellRef {
    pub(super) brick: u32,
    pub(super) local: [u8; 3],
}

impl CellRef {
    /// For each axis, the way out of its brick if it is at a face, or else 0.
    #[inline]
    pub(super) fn outward(self) -> [i16; 3] {
        self.local.map(|at| i16::from(at == 7) - i16::from(at == 0))
    }
}

/// The part of one brick that a box covers.
#[derive(Clone, Copy)]
pub(super) struct BrickPart {
    pub(super) brick: u32,
    /// The brick's lowest cell.
    pub(super) first: [i128; 3],
    /// The lowest and the highest of the covered cells, within the brick.
    pub(super) low: [u8; 3],
    pub(super) high: [u8; 3],
}

/// The bricks of one frame.
pub(super) struct Grid {
    pub(super) frame: Option<Id>,
    bricks: Vec<u32>,
    /// No cell has been further than this many cells from the frame's origin along an axis.
    pub(super) extent: u128,
    /// The lowest and highest z that any cell has had, which makes a column of any height cheap to search.
    heights: [i128; 2],
}

/// The occupied cells among the 26 that touch a cell.
pub(super) type Neighbours = SmallVec<[CellRef; 26]>;

/// The bounds that [`Bricks::visit_box`] takes for a whole grid.
pub(super) const EVERYWHERE: [[i128; 3]; 2] = [[i128::MIN; 3], [i128::MAX; 3]];

/// A sparse grid of the occupied cells of every frame, stored as a hash table of [`Brick`]s.
#[derive(Default)]
pub(super) struct Bricks {
    bricks: Pool<Brick>,
    table: HashTable<u32>,
    hasher: RandomState,
    regions: Regions,
    lists: Lists,
    grids: Pool<Grid>,
    frames: HashMap<Option<Id>, u32>,
    /// Set when a frame gains its first cell, loses its last, or grows in extent.
    pub(super) grids_changed: bool,
    cell_count: usize,
}

impl Bricks {
    pub(super) fn cell_count(&self) -> usize {
        self.cell_count
    }

    pub(super) fn grid(&self, grid: u32) -> &Grid {
        &self.grids[grid]
    }

    pub(super) fn grid_of(&self, frame: Option<Id>) -> Option<u32> {
        self.frames.get(&frame).copied()
    }

    /// The handles of all grids, in no particular order.
    pub(super) fn grids(&self) -> impl Iterator<Item = u32> {
        self.frames.values().copied()
    }

    /// All regions, indexed by handle.
    pub(super) fn regions(&self) -> &[Region] {
        self.regions.all.all()
    }

    #[inline]
    pub(super) fn brick(&self, cell: CellRef) -> &Brick {
        &self.bricks[cell.brick]
    }

    /// The region of a cell, and where it is in that.
    #[inline]
    pub(super) fn in_region(&self, cell: CellRef) -> (u32, [u16; 3]) {
        let BrickKey { region, at } = self.brick(cell).key;
        (region, [0, 1, 2].map(|axis| at[axis] | u16::from(cell.local[axis])))
    }

    #[inline]
    pub(super) fn key(&self, cell: CellRef) -> CellKey {
        let (region, within) = self.in_region(cell);
        let CellKey { frame, at } = self.regions.all[region].first;
        CellKey::new(frame, [0, 1, 2].map(|axis| at[axis] + i128::from(within[axis])))
    }

    #[inline]
    pub(super) fn at(&self, cell: CellRef) -> [i128; 3] {
        self.key(cell).at
    }

    /// The slots of a cell's entities.
    #[inline]
    pub(super) fn members(&self, cell: CellRef) -> &[u32] {
        self.lists.get(&self[cell].members)
    }

    pub(super) fn lists(&self) -> &Lists {
        &self.lists
    }

    #[inline]
    pub(super) fn edit_members(&mut self, cell: CellRef) -> (&mut Occupied, &mut Lists) {
        let brick = &mut self.bricks[cell.brick];
        let row = brick.row(cell.local);
        (&mut brick.cells[row], &mut self.lists)
    }

    #[inline]
    fn find_in_region(&self, key: BrickKey) -> Option<u32> {
        self.table.find(hash(&self.hasher, key), |brick| self.bricks[*brick].key == key).copied()
    }

    /// The brick that holds `cell`. It may well be `near`, or in the same region.
    #[inline]
    fn find_brick(&self, cell: CellKey, near: Option<u32>) -> Option<u32> {
        let (first, within) = split(cell);
        let region = self.regions.find(first, near.map(|near| self.bricks[near].key.region))?;
        let key = BrickKey { region, at: within.map(|at| at & !7) };
        near.filter(|near| self.bricks[*near].key == key).or_else(|| self.find_in_region(key))
    }

    pub(super) fn find(&self, key: CellKey) -> Option<CellRef> {
        self.site(key, None).filter(|cell| self.is_occupied(*cell))
    }

    /// Where a cell is or would be, if its brick exists.
    #[inline]
    pub(super) fn site(&self, key: CellKey, near: Option<CellRef>) -> Option<CellRef> {
        let brick = self.find_brick(key, near.map(|near| near.brick))?;
        Some(CellRef { brick, local: local(key.at) })
    }

    pub(super) fn is_occupied(&self, cell: CellRef) -> bool {
        self.brick(cell).holds(cell.local)
    }

    /// Marks a cell as occupied. Returns its handle, and whether it is new.
    #[inline]
    pub(super) fn occupy(
        &mut self,
        key: CellKey,
        near: Option<CellRef>,
        lattice: Lattice,
    ) -> (CellRef, bool) {
        let add =
            |all: &mut Self| CellRef { brick: all.add_brick(key, lattice), local: local(key.at) };
        let cell = self.site(key, near).unwrap_or_else(|| add(self));
        let is_new = !self.is_occupied(cell);
        if is_new {
            self.bricks[cell.brick].add(cell.local);
            self.cell_count += 1;
        }
        (cell, is_new)
    }

    fn add_brick(&mut self, cell: CellKey, lattice: Lattice) -> u32 {
        let grid = *self.frames.entry(cell.frame).or_insert_with(|| {
            self.grids_changed = true;
            self.grids.add(Grid {
                frame: cell.frame,
                bricks: Vec::new(),
                extent: 0,
                heights: [cell.at[2]; 2],
            })
        });
        let (first, within) = split(cell);
        let region = self.regions.acquire(first, grid, lattice);
        let key = BrickKey { region, at: within.map(|at| at & !7) };
        let Grid { bricks: list, extent, heights, .. } = &mut self.grids[grid];
        let handle = self.bricks.add(Brick::new(key, list.len() as u32));
        list.push(handle);
        let own = cell.at.iter().fold(0, |most, at| most.max(at.unsigned_abs() + 8));
        self.grids_changed |= own > *extent;
        *extent = own.max(*extent);
        *heights = [heights[0].min(cell.at[2] & !7), heights[1].max(cell.at[2] | 7)];
        let rehash = |brick: &u32| hash(&self.hasher, self.bricks[*brick].key);
        self.table.insert_unique(rehash(&handle), handle, rehash);
        handle
    }

    /// Removes a cell, which must have no members.
    pub(super) fn vacate(&mut self, cell: CellRef) {
        self.bricks[cell.brick].remove(cell.local);
        self.cell_count -= 1;
        if self.brick(cell).cells.is_empty() {
            self.remove_brick(cell.brick);
        }
    }

    fn remove_brick(&mut self, handle: u32) {
        let Brick { key, rank, .. } = self.bricks[handle];
        self.bricks[handle].cells = Vec::new();
        self.bricks.release(handle);
        if let Ok(entry) = self.table.find_entry(hash(&self.hasher, key), |b| *b == handle) {
            entry.remove();
        }
        let grid = self.regions.all[key.region].grid;
        self.regions.release(key.region);
        let Grid { frame, bricks: list, .. } = &mut self.grids[grid];
        list.swap_remove(rank as usize);
        if let Some(&moved) = list.get(rank as usize) {
            self.bricks[moved].rank = rank;
        } else if list.is_empty() {
            self.frames.remove(frame);
            self.grids.release(grid);
            self.grids_changed = true;
        }
    }

    /// The brick that holds the cell `by` away from `cell`.
    #[inline]
    fn beside(&self, cell: CellRef, by: [i16; 3]) -> Option<u32> {
        let (region, within) = self.in_region(cell);
        if let [Some(x), Some(y), Some(z)] = [0, 1, 2].map(|a| within[a].checked_add_signed(by[a]))
        {
            return self.find_in_region(BrickKey { region, at: [x & !7, y & !7, z & !7] });
        }
        let CellKey { frame, at } = self.key(cell);
        self.find_brick(CellKey::new(frame, [0, 1, 2].map(|a| at[a] + i128::from(by[a]))), None)
    }

    /// A guess at the brick across one face, for prefetching. The brick is not read to confirm it.
    #[inline]
    pub(super) fn likely_beside(&self, cell: CellRef, axis: usize, by: i16) -> Option<&Brick> {
        let mut key = self.brick(cell).key;
        key.at[axis] = key.at[axis].wrapping_add_signed(8 * by);
        Some(&self.bricks[*self.table.iter_hash(hash(&self.hasher, key)).next()?])
    }

    /// The occupied cells that touch `cell` by a face, an edge or a corner.
    #[inline]
    pub(super) fn neighbours(&self, cell: CellRef) -> Neighbours {
        let mut found = Neighbours::new();
        let low = cell.local.map(|at| at.max(1) - 1);
        let high = cell.local.map(|at| at.min(6) + 1);
        self.brick(cell).visit(low, high, |local| {
            if local != cell.local {
                found.push(CellRef { local, ..cell });
            }
        });
        // Each choice of the axes on which it is at a face leads to another brick.
        let outward = cell.outward();
        let faces = (0..3).fold(0, |faces, axis| faces | u8::from(outward[axis] != 0) << axis);
        let mut axes = faces;
        while axes != 0 {
            let is_crossed = [0, 1, 2].map(|axis| axes >> axis & 1 != 0);
            if let Some(brick) =
                self.beside(cell, [0, 1, 2].map(|a| outward[a] * i16::from(is_crossed[a])))
            {
                let [low, high] = [low, high].map(|end| {
                    [0, 1, 2].map(|a| if is_crossed[a] { 7 - cell.local[a] } else { end[a] })
                });
                self.bricks[brick].visit(low, high, |local| found.push(CellRef { brick, local }));
            }
            axes = (axes - 1) & faces;
        }
        found
    }

    /// Visits the occupied cells from `low` to `high`, both included, in no particular order. It
    /// looks at no more bricks than the grid has.
    #[inline]
    pub(super) fn visit_box(
        &self,
        grid: u32,
        cells: [[i128; 3]; 2],
        mut visit: impl FnMut(CellRef),
    ) {
        self.visit_bricks(grid, cells, |BrickPart { brick, low, high, .. }| {
            self.bricks[brick].visit(low, high, |local| visit(CellRef { brick, local }));
        });
    }

    /// Visits the bricks that the cells from `low` to `high` are in, in no particular order.
    #[inline]
    pub(super) fn visit_bricks(
        &self,
        grid: u32,
        [mut low, mut high]: [[i128; 3]; 2],
        mut visit: impl FnMut(BrickPart),
    ) {
        let [lowest, highest] = self.grids[grid].heights;
        low[2] = low[2].max(lowest);
        high[2] = high[2].min(highest);
        if (0..3).any(|axis| low[axis] > high[axis]) {
            return;
        }
        let first = low.map(|at| at >> 3);
        let last = high.map(|at| at >> 3);
        let mut visit_brick = |brick: u32, at: [i128; 3]| {
            let end = |cells: [i128; 3], whole: u8| {
                let along =
                    |a: usize| if at[a] == cells[a] >> 3 { cells[a] as u8 & 7 } else { whole };
                [along(0), along(1), along(2)]
            };
            visit(BrickPart {
                brick,
                first: [at[0] << 3, at[1] << 3, at[2] << 3],
                low: end(low, 0),
                high: end(high, 7),
            });
        };
        let Grid { frame, bricks: list, .. } = &self.grids[grid];
        let sides = [0, 1, 2].map(|axis| last[axis].abs_diff(first[axis]) + 1);
        if sides.into_iter().fold(1, u128::saturating_mul) > list.len() as u128 {
            for &brick in list {
                let at = self.at(CellRef { brick, local: [0; 3] }).map(|at| at >> 3);
                if (0..3).all(|axis| (first[axis]..=last[axis]).contains(&at[axis])) {
                    visit_brick(brick, at);
                }
            }
            return;
        }
        // Most boxes lie in one region, which is then looked up only once.
        let (lowest_region, lowest) = split(CellKey::new(*frame, low));
        let is_in_one = (0..3)
            .all(|a| u128::from(lowest[a]) + high[a].abs_diff(low[a]) <= u128::from(u16::MAX));
        let likely = Some(self.bricks[list[0]].key.region);
        let region = is_in_one.then(|| self.regions.find(lowest_region, likely));
        for z in first[2]..last[2] + 1 {
            for y in first[1]..last[1] + 1 {
                for x in first[0]..last[0] + 1 {
                    let within = |a: usize, at: i128| ((at << 3) - lowest_region.at[a]) as u16;
                    let brick = match region {
                        Some(region) => region.and_then(|region| {
                            self.find_in_region(BrickKey {
                                region,
                                at: [within(0, x), within(1, y), within(2, z)],
                            })
                        }),
                        None => {
                            self.find_brick(CellKey::new(*frame, [x << 3, y << 3, z << 3]), None)
                        }
                    };
                    if let Some(brick) = brick {
                        visit_brick(brick, [x, y, z]);
                    }
                }
            }
        }
    }

    pub(super) fn clear_marks(&mut self) {
        let cells = self.bricks.all_mut().iter_mut().flat_map(|brick| &mut brick.cells);
        cells.for_each(|cell| cell.mark = 0);
    }
}

#[inline]
fn hash(hasher: &RandomState, BrickKey { region, at: [x, y, z] }: BrickKey) -> u64 {
    hasher.hash_one((u64::from(x) | u64::from(y) << 16 | u64::from(z) << 32, region))
}

fn local(at: [i128; 3]) -> [u8; 3] {
    at.map(|at| at as u8 & 7)
}

impl Index<CellRef> for Bricks {
    type Output = Occupied;

    #[inline]
    fn index(&self, cell: CellRef) -> &Occupied {
        let brick = self.brick(cell);
        &brick.cells[brick.row(cell.local)]
    }
}

impl IndexMut<CellRef> for Bricks {
    #[inline]
    fn index_mut(&mut self, cell: CellRef) -> &mut Occupied {
        self.edit_members(cell).0
    }
}
