//! Finds what is near a viewer. It is built afresh for each bulletin.

use std::hash::{Hash, Hasher};

use foldhash::HashMap;

use crate::math::{Fixed, Position};
use crate::sim::Id;

/// A block has this many cells along x and y, in rows.
const BLOCK: i128 = 4;

/// A set of things that are searched together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// One layer of the root, or of an independent frame. A search finds what is in range.
    Space(Option<Id>, u8),
    /// A numbered group, such as the crew of one ship. A search finds all of it.
    Group(u32),
}

/// Where a thing is to be found in a [`VisibilityGrid`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Location {
    /// What it is searched with.
    pub scope: Scope,
    /// In the axes that the searches of its scope use.
    pub position: Position,
}

impl Location {
    /// A place in a scope.
    #[inline]
    pub fn new(scope: Scope, position: Position) -> Self {
        Self { scope, position }
    }
}

/// One indexed thing in the grid, with its position and the number of its cell.
#[derive(Clone, Copy, Default)]
struct Entry {
    /// The low bits of its position, which are enough among neighbours.
    at: [i64; 3],
    index: u32,
    cell: u32,
}

impl Entry {
    #[inline(always)]
    fn apart(&self, eye: &[i128; 3]) -> [u64; 3] {
        let axis = |axis: usize| self.at[axis].wrapping_sub(eye[axis] as i64).unsigned_abs();
        [axis(0), axis(1), axis(2)]
    }
}

/// The key of [`BLOCK`] × [`BLOCK`] cells, which are stored together.
#[derive(PartialEq, Eq)]
struct Block {
    at: [i128; 3],
    space: Id,
    layer: u8,
}

impl Hash for Block {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let [x, y, z] = self.at;
        let rest = (z as u128).rotate_left(32) ^ self.space.to_bits().rotate_left(96);
        state.write_u128(x as u128 ^ (y as u128).rotate_left(64) ^ rest);
        state.write_u8(self.layer);
    }
}

/// A search result: the squared distance from the eye, a little rounded, and the thing's table index.
pub type Ranked = (u64, u32);

/// A spatial hash of the indexes of one [`Table`](super::Table), which fills it for each bulletin.
///
/// It is tuned for many searches of one range.
#[derive(Default)]
pub struct VisibilityGrid {
    /// The search range, in steps of 2⁻³².
    range: i64,
    cell_bits: u32,
    has_height: bool,
    groups: usize,
    /// The number of each block's first cell. Before those comes a cell for each group.
    blocks: HashMap<Block, u32>,
    unsorted: Vec<Entry>,
    /// Where each cell's entries start, and then where the last ends.
    starts: Vec<u32>,
    entries: Vec<Entry>,
}

impl VisibilityGrid {
    /// Empties it, for searches of a [checked](super::check_view_limit) `range` along each axis and for
    /// groups numbered below `groups`. Without `has_height`, z plays no part.
    pub fn reset(&mut self, range: Fixed, has_height: bool, groups: usize) {
        self.range = range.to_bits() as i64;
        self.has_height = has_height;
        self.groups = groups;
        // A query then looks at no more than five cells along each axis.
        self.cell_bits = self.range.max(1).ilog2().max(8);
        self.blocks.clear();
        self.unsorted.clear();
        self.starts.clear();
        self.starts.resize(groups, 0);
    }

    #[inline(always)]
    fn steps(&self, position: &Position) -> [i128; 3] {
        [
            position.x.to_bits(),
            position.y.to_bits(),
            if self.has_height { position.z.to_bits() } else { 0 },
        ]
    }

    /// The block of a cell, and its number there.
    #[inline(always)]
    fn block_of(space: Option<Id>, layer: u8, [x, y, z]: [i128; 3]) -> (Block, usize) {
        let at = [x.div_euclid(BLOCK), y.div_euclid(BLOCK), z];
        (
            Block { at, space: space.unwrap_or_default(), layer },
            (x.rem_euclid(BLOCK) + y.rem_euclid(BLOCK) * BLOCK) as usize,
        )
    }

    #[inline(always)]
    fn cell_of(&self, [x, y, z]: [i128; 3]) -> [i128; 3] {
        [x >> self.cell_bits, y >> self.cell_bits, z >> self.cell_bits]
    }

    #[inline]
    pub(super) fn insert(&mut self, index: u32, location: &Location) {
        let at = self.steps(&location.position);
        let cell = match location.scope {
            Scope::Group(group) => group as usize,
            Scope::Space(space, layer) => {
                let (block, within) = Self::block_of(space, layer, self.cell_of(at));
                let first =
                    self.blocks.get(&block).map_or(self.starts.len(), |first| *first as usize);
                if first == self.starts.len() {
                    self.blocks.insert(block, first as u32);
                    self.starts.resize(first + (BLOCK * BLOCK) as usize, 0);
                }
                first + within
            }
        };
        self.starts[cell] += 1;
        self.unsorted.push(Entry {
            at: [at[0] as i64, at[1] as i64, at[2] as i64],
            index,
            cell: cell as u32,
        });
    }

    pub(super) fn finish(&mut self) {
        // A table without locations never resets its grid, so the last bulletin's end may still be here.
        self.starts.truncate(self.groups + self.blocks.len() * (BLOCK * BLOCK) as usize);
        self.starts.push(0);
        self.starts.iter_mut().fold(0, |before, count| {
            *count += before;
            *count
        });
        self.entries.resize(self.unsorted.len(), Entry::default());
        for entry in &self.unsorted {
            let start = &mut self.starts[entry.cell as usize];
            *start -= 1;
            self.entries[*start as usize] = *entry;
        }
    }

    #[inline(always)]
    fn cells(&self, first: usize, count: usize) -> &[Entry] {
        &self.entries[self.starts[first] as usize..self.starts[first + count] as usize]
    }

    /// The squared distance, for sorting. Low bits are dropped so that the square of any distance that
    /// matters fits 64 bits.
    #[inline(always)]
    fn rank(&self, [x, y, z]: [u64; 3]) -> u64 {
        let dropped = self.cell_bits.max(42) - 29;
        let square = |steps: u64| (steps >> dropped).min(1 << 31).pow(2);
        square(x) + square(y) + square(z)
    }

    /// The rank of a thing that is these shares of the range away along each axis.
    pub(super) fn rank_of_shares(&self, shares: [f64; 3]) -> u64 {
        self.rank(shares.map(|share| (share * self.range as f64) as u64))
    }

    /// Whether it holds nothing.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Adds all of a [group](Scope::Group) to `found`. They are ranked only if there are more than
    /// `most`, and only then is `eye` called.
    #[inline]
    pub fn in_group(
        &self,
        group: u32,
        most: usize,
        eye: impl FnOnce() -> Position,
        found: &mut Vec<Ranked>,
    ) {
        let entries = self.cells(group as usize, 1);
        let eye = (entries.len() > most).then(|| self.steps(&eye()));
        found.extend(
            entries
                .iter()
                .map(|entry| (eye.map_or(0, |eye| self.rank(entry.apart(&eye))), entry.index)),
        );
    }

    /// Fills `found`, which must be empty, from one layer of a [space](Scope::Space). It gets all that
    /// are in range of `eye` and `is_wanted`, or some of them that include the nearest `most`.
    pub fn near(
        &self,
        (space, layer): (Option<Id>, u8),
        eye: Position,
        most: usize,
        is_wanted: impl Fn(u32) -> bool,
        found: &mut Vec<Ranked>,
    ) {
        if self.blocks.is_empty() {
            return;
        }
        let eye = self.steps(&eye);
        let mut crowd = 0;
        self.each_row(space, layer, &eye, 0, |entries| crowd = entries.len());
        // In a crowd, a circle that is likely to hold enough saves looking at the rest.
        let sixteenths = (100 * most / crowd.max(1)).isqrt() as i64 + 1;
        let mut radius = ((1 << self.cell_bits) / 16_i64).saturating_mul(sixteenths).max(1);
        loop {
            let is_last = radius >= self.range;
            radius = radius.min(self.range);
            let limit = if is_last { u64::MAX } else { self.rank([radius as u64, 0, 0]) };
            self.each_row(space, layer, &eye, radius, |entries| {
                for entry in entries {
                    let apart @ [x, y, z] = entry.apart(&eye);
                    if x.max(y).max(z) <= radius as u64
                        && self.rank(apart) < limit
                        && is_wanted(entry.index)
                    {
                        found.push((self.rank(apart), entry.index));
                    }
                }
            });
            if is_last || found.len() >= most {
                return;
            }
            found.clear();
            radius += radius / 2 + 1;
        }
    }

    /// Visits the cells within `radius` of `eye`, a row of a block at a time.
    #[inline(always)]
    fn each_row(
        &self,
        space: Option<Id>,
        layer: u8,
        eye: &[i128; 3],
        radius: i64,
        mut visit: impl FnMut(&[Entry]),
    ) {
        let corner = |by: i128| {
            let up = if self.has_height { by } else { 0 };
            self.cell_of([
                eye[0].saturating_add(by),
                eye[1].saturating_add(by),
                eye[2].saturating_add(up),
            ])
        };
        let low = corner(-i128::from(radius));
        let high = corner(radius.into());
        // The cells from `first` to the end of its block, or of the box.
        let run =
            |first: i128, axis: usize| (BLOCK - (first & (BLOCK - 1))).min(high[axis] - first + 1);
        for z in low[2]..=high[2] {
            let mut y = low[1];
            while y <= high[1] {
                let mut x = low[0];
                while x <= high[0] {
                    let (block, within) = Self::block_of(space, layer, [x, y, z]);
                    if let Some(first) =
                        self.blocks.get(&block).map(|first| *first as usize + within)
                    {
                        for row in 0..run(y, 1) as usize {
                            visit(self.cells(first + row * BLOCK as usize, run(x, 0) as usize));
                        }
                    }
                    x += run(x, 0);
                }
                y += run(y, 1);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_that_is_never_reset_does_not_grow_with_each_bulletin() {
        let mut grid = VisibilityGrid::default();
        for _ in 0..3 {
            grid.finish();
        }
        assert_eq!(grid.starts, [0]);
    }
}
