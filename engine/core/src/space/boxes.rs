//! Finds the boxes near a place, at a cost that does not grow with those far away.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Bounds;
use crate::math::Fixed;

/// A hierarchical hash grid of boxes of any size, each with an item. A box is stored in one cell, by its
/// low corner, in the finest grid that it fits.
pub(crate) struct Boxes<T> {
    /// The grids, by the base-2 logarithm of a cell's edge.
    grids: BTreeMap<u32, HashMap<[i128; 3], Vec<(Bounds, T)>>>,
    least_edge: u128,
}

impl<T> Default for Boxes<T> {
    fn default() -> Self {
        Self::for_queries_of(Fixed::ZERO)
    }
}

impl<T> Boxes<T> {
    /// An empty set whose cells are at least `reach` wide. Cells much smaller than the usual query would be
    /// too many to look up.
    pub(crate) fn for_queries_of(reach: Fixed) -> Self {
        Self { grids: BTreeMap::new(), least_edge: reach.to_bits().unsigned_abs() }
    }

    fn home(&self, bounds: Bounds) -> (u32, [i128; 3]) {
        let longest =
            (0..3).map(|a| bounds.high[a].abs_diff(bounds.low[a])).fold(self.least_edge, u128::max);
        let level = (128 - longest.leading_zeros()).min(127);
        (level, bounds.low.map(|at| at >> level))
    }

    pub(crate) fn insert(&mut self, bounds: Bounds, item: T) {
        let (level, cell) = self.home(bounds);
        self.grids.entry(level).or_default().entry(cell).or_default().push((bounds, item));
    }

    pub(crate) fn remove(&mut self, bounds: Bounds, is_it: impl Fn(&T) -> bool) {
        let (level, cell) = self.home(bounds);
        let Some(grid) = self.grids.get_mut(&level) else { return };
        grid.entry(cell).or_default().retain(|(_, item)| !is_it(item));
        if grid[&cell].is_empty() {
            grid.remove(&cell);
        }
    }

    /// Visits the items whose boxes touch `bounds`, in no particular order.
    pub(crate) fn visit<'a>(&'a self, bounds: Bounds, mut visit: impl FnMut(&'a T)) {
        let mut visit_cell = |items: &'a Vec<(Bounds, T)>| {
            for (own, item) in items {
                if own.touches(&bounds) {
                    visit(item);
                }
            }
        };
        for (&level, grid) in &self.grids {
            let first = bounds.low.map(|at| (at >> level).saturating_sub(1));
            let last = bounds.high.map(|at| at >> level);
            let sides = [0, 1, 2].map(|a| last[a].abs_diff(first[a]).saturating_add(1));
            if sides.into_iter().fold(1, u128::saturating_mul) > grid.len() as u128 {
                let is_near =
                    |cell: &[i128; 3]| (0..3).all(|a| (first[a]..=last[a]).contains(&cell[a]));
                for (cell, items) in grid {
                    if is_near(cell) {
                        visit_cell(items);
                    }
                }
                continue;
            }
            for z in first[2]..=last[2] {
                for y in first[1]..=last[1] {
                    for x in first[0]..=last[0] {
                        if let Some(items) = grid.get(&[x, y, z]) {
                            visit_cell(items);
                        }
                    }
                }
            }
        }
    }
}
