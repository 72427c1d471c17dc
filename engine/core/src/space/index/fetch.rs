//! Brings into the cache what a batch of moves will read.
//!
//! A change of cell follows about ten pointers, each to a place that is far from the last. Taking
//! one step for the whole batch at a time lets those misses overlap. Nothing here has any effect.

use super::SpatialIndex;
use super::brick::Brick;
use super::bricks::CellRef;
use super::lattice::CellKey;
use crate::math::prefetch;

fn prefetch_brick(brick: &Brick) {
    prefetch(brick);
    prefetch(&brick.key);
}

impl SpatialIndex {
    /// Prefetches for `moves`, each an entity's slot and the cell that it moves to.
    pub(super) fn fetch(&self, moves: impl Iterator<Item = (u32, CellKey)> + Clone) {
        let Self { bricks, members, .. } = self;
        let from: Vec<_> = moves.clone().map(|(slot, _)| members.cell(slot)).collect();
        from.iter().flatten().for_each(|cell| prefetch_brick(bricks.brick(*cell)));
        let mut cells: Vec<CellRef> = Vec::with_capacity(2 * from.len());
        for ((_, to), &from) in moves.zip(&from) {
            for cell in [from, bricks.site(to, from)].into_iter().flatten() {
                // Adding or removing a cell shifts those after it.
                let all = &bricks.brick(cell).cells;
                let row = bricks.brick(cell).row(cell.local);
                (0..5).for_each(|line| prefetch(&all[(row + 4 * line).min(all.len() - 1)]));
                cells.push(cell);
            }
        }
        let listed =
            |cell: CellRef| if bricks.is_occupied(cell) { bricks.members(cell) } else { &[] };
        let mut lasts = Vec::new();
        // Cells with fewer than two entities, which a move may create or remove.
        let mut may_toggle = Vec::with_capacity(cells.len());
        for cell in cells {
            match listed(cell) {
                [_, .., last] => lasts.push(last),
                _ => may_toggle.push(cell),
            }
        }
        lasts.iter().for_each(|last| prefetch(*last));
        lasts.iter().for_each(|last| prefetch(&members.records[**last]));

        // Partitions change only where a cell comes or goes.
        let Some(labels) = &self.labels else { return };
        for &cell in &may_toggle {
            for (axis, by) in cell.outward().into_iter().enumerate().filter(|(_, by)| *by != 0) {
                if let Some(brick) = bricks.likely_beside(cell, axis, by) {
                    prefetch_brick(brick);
                }
            }
        }
        let mut near: Vec<CellRef> = Vec::with_capacity(3 * may_toggle.len());
        for cell in may_toggle {
            near.extend(
                bricks.neighbours(cell).into_iter().inspect(|cell| prefetch(&bricks[*cell])),
            );
        }
        let label = |cell: &CellRef| {
            if let Some(slot) = bricks.members(*cell).first() {
                prefetch(&members.records[*slot]);
            }
            let group = &labels.groups[bricks[*cell].partition];
            prefetch(group);
            group
        };
        let groups: Vec<_> = from.iter().flatten().chain(&near).map(label).collect();
        groups.into_iter().for_each(|group| prefetch(&members.records[group.namer]));
    }
}
