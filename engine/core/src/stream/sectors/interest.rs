//! Which sectors the observers want and keep.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{SectorCoord, SectorGrid};
use crate::stream::DirtyKeys;

/// The sectors around all observers. It changes only when one enters another sector.
#[derive(Default)]
pub(super) struct Interest {
    /// The sectors that have an observer in them.
    centres: BTreeSet<SectorCoord>,
    /// For each sector that is kept, by how many centres.
    keepers: HashMap<SectorCoord, u32>,
}

/// The sectors at most `radius` from `centre` along each axis.
fn cube([x, y, z]: SectorCoord, radius: u32) -> impl Iterator<Item = SectorCoord> {
    let span = move |at: i128| at - i128::from(radius)..=at + i128::from(radius);
    span(x).flat_map(move |x| span(y).flat_map(move |y| span(z).map(move |z| [x, y, z])))
}

impl Interest {
    pub(super) fn follow(
        &mut self,
        centres: BTreeSet<SectorCoord>,
        grid: &SectorGrid,
        dirty: &mut DirtyKeys<SectorCoord>,
    ) {
        for &entered in centres.difference(&self.centres) {
            cube(entered, grid.unload_radius)
                .for_each(|at| *self.keepers.entry(at).or_default() += 1);
            dirty.gained.extend(cube(entered, grid.load_radius));
        }
        for at in self.centres.difference(&centres).flat_map(|left| cube(*left, grid.unload_radius))
        {
            let keepers = self.keepers.entry(at).or_insert(1);
            *keepers -= 1;
            if *keepers == 0 {
                self.keepers.remove(&at);
                dirty.lost.push(at);
            }
        }
        dirty.has_moved = centres != self.centres;
        self.centres = centres;
    }

    /// The squared distance in sectors to the nearest centre that wants `at`.
    pub(super) fn urgency(&self, at: SectorCoord, grid: &SectorGrid) -> Option<i128> {
        grid.corner(at)?;
        let radius = i128::from(grid.load_radius);
        let slab = self.centres.range(at.map(|at| at - radius)..=at.map(|at| at + radius));
        let gaps = slab.map(|centre| [0, 1, 2].map(|axis| (centre[axis] - at[axis]).abs()));
        let near = gaps.filter(|gaps| gaps.iter().all(|gap| *gap <= radius));
        near.map(|gaps| gaps.iter().map(|gap| gap * gap).sum()).min()
    }

    pub(super) fn keeps(&self, at: SectorCoord) -> bool {
        self.keepers.contains_key(&at)
    }
}
