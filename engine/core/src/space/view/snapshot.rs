//! The transforms that a camera saw on one tick, and on two in a row.

use std::sync::Arc;

use glam::{DQuat, DVec3};

use super::components::ComponentColumn;
use crate::sim::{EarlierRows, Id, IdOrder};
use crate::space::LocalFrame;

/// The entities in view after one tick, with their transforms.
#[derive(Clone, Default)]
pub(super) struct Snapshot {
    /// The origin and the axes of the transforms.
    pub(super) frame: LocalFrame,
    /// Consecutive snapshots share it while they have the same entities in the same rows.
    pub(super) order: Arc<IdOrder>,
    pub(super) translations: Vec<DVec3>,
    pub(super) rotations: Vec<DQuat>,
}

/// An entity's transforms on the last two ticks, each as the earlier and then the later.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Track {
    pub(super) translations: [DVec3; 2],
    pub(super) rotations: [DQuat; 2],
}

/// The last two ticks, for a view to interpolate between.
#[derive(Default)]
pub(super) struct Interval {
    /// The later of the two.
    pub(super) tick: u64,
    pub(super) before: Arc<Snapshot>,
    pub(super) latest: Arc<Snapshot>,
    /// What takes a translation of `before` to the origin of `latest`.
    pub(super) shift: DVec3,
    /// The rows of `before`, unless they are those of `latest`. An entity without one is not interpolated.
    pub(super) earlier_rows: Option<EarlierRows>,
    /// The included components, by the rows of `latest`.
    pub(super) components: Vec<ComponentColumn>,
}

impl Interval {
    /// The ids, by row.
    #[inline]
    pub(super) fn ids(&self) -> &[Id] {
        self.latest.order.ids()
    }

    #[inline(always)]
    pub(super) fn track(&self, row: usize) -> Track {
        let Self { before, latest, shift, earlier_rows, .. } = self;
        let translation = latest.translations[row];
        let rotation = latest.rotations[row];
        match earlier_rows.as_ref().map_or(Some(row), |rows| rows.get(row)) {
            Some(row) => Track {
                translations: [before.translations[row] + *shift, translation],
                rotations: [before.rotations[row], rotation],
            },
            None => Track { translations: [translation; 2], rotations: [rotation; 2] },
        }
    }
}
