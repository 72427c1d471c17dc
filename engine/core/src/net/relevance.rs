//! Entities that are seen from further than others, or from less far, or that matter more.

use bevy_ecs::prelude::*;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::settings::ViewSettings;
use super::table::take_nearest;
use super::{IndexTable, Indexes, Ranked, Viewer, VisibilityGrid, Visible};
use crate::Error;
use crate::math::{Fixed, Position};
use crate::sim::{Game, Id};

/// The component `farwater_relevance`: how far a [`Visible`] entity is seen, and how urgent its changes are.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Visible)]
#[non_exhaustive]
pub struct Relevance {
    /// Its own view range along each axis, in place of `view.entities`.
    pub range: Option<Fixed>,
    /// Over a client's byte budget, its changes go this many times as often as those of an ordinary entity, which
    /// has 1.
    pub importance: u32,
}

impl Default for Relevance {
    fn default() -> Self {
        Self { range: None, importance: 1 }
    }
}

impl Relevance {
    /// For an entity that is seen from up to `range` away.
    pub fn within(range: impl Into<Fixed>) -> Self {
        Self { range: Some(range.into()), ..Self::default() }
    }

    /// The same, with another importance.
    #[must_use]
    pub fn with_importance(self, importance: u32) -> Self {
        Self { importance, ..self }
    }

    fn check(&self, _: &World) -> Result<(), Error> {
        let has_range = self.range.is_none_or(|range| range > Fixed::ZERO);
        Error::require(has_range, "range", || "this must be above 0".into())?;
        Error::require(self.importance > 0, "importance", || "this must be at least 1".into())
    }
}

pub(super) fn feature(game: &mut Game) {
    game.component::<Relevance>("farwater_relevance").validate(Relevance::check);
}

/// How far `a` is from `b` along each axis, in steps.
pub(super) fn apart(a: Position, b: Position) -> [u128; 3] {
    let [a, b] = [a, b].map(Position::to_bits);
    std::array::from_fn(|axis| a[axis].abs_diff(b[axis]))
}

/// A space, a level, and a cube whose edge is 2 to the power of that level, in steps.
type Cell = (Option<Id>, u32, [i128; 3]);

/// Finds the entities that have a range of their own. It is a grid for each power of two, in which an entity is in
/// the at most eight cells that its range reaches. So a search looks at one cell of each.
#[derive(Default)]
pub(super) struct RangeIndex {
    /// A bit for each level that has an entity.
    levels: u128,
    cells: HashMap<Cell, Vec<(Id, Position, u128)>>,
}

impl RangeIndex {
    pub(super) fn clear(&mut self) {
        self.levels = 0;
        self.cells.clear();
    }

    pub(super) fn insert(&mut self, id: Id, space: Option<Id>, position: Position, range: Fixed) {
        let range = range.to_bits().max(1);
        let level = (range.ilog2() + 2).min(127);
        self.levels |= 1 << level;
        let span = |at: i128| at.saturating_sub(range) >> level..=at.saturating_add(range) >> level;
        let [xs, ys, zs] = position.to_bits().map(span);
        for x in xs {
            for y in ys.clone() {
                for z in zs.clone() {
                    let cell = self.cells.entry((space, level, [x, y, z])).or_default();
                    cell.push((id, position, range.unsigned_abs()));
                }
            }
        }
    }

    /// The indexes in `table` of the entities that `viewer` sees, in order. `grid` has those with no range of their own.
    #[inline]
    pub(super) fn seen_by(
        &self,
        viewer: &Viewer,
        table: &impl IndexTable,
        grid: &VisibilityGrid,
        settings: &ViewSettings,
    ) -> Indexes {
        let &Viewer { eye, space, position, .. } = viewer;
        let most = settings.most_entities as usize;
        let mut found = Vec::with_capacity(256);
        grid.near((space, 0), position, most, |_| true, &mut found);
        self.add_seen(space, position, grid, table, &mut found);
        take_nearest(table, &mut found, most, eye)
    }

    /// Adds those that `eye` is in range of to a search of `grid`. Each is ranked by the share of its range that it
    /// is away, so that a cap drops a near pebble before a planet that fills the sky.
    fn add_seen(
        &self,
        space: Option<Id>,
        eye: Position,
        grid: &VisibilityGrid,
        table: &impl IndexTable,
        found: &mut Vec<Ranked>,
    ) {
        for level in (0..128).take_while(|level| self.levels >> level != 0) {
            if self.levels >> level & 1 == 0 {
                continue;
            }
            let cell = (space, level, eye.to_bits().map(|at| at >> level));
            for &(id, position, range) in self.cells.get(&cell).into_iter().flatten() {
                let apart = apart(position, eye);
                if apart.iter().all(|steps| *steps <= range) {
                    let rank = grid.rank_of_shares(apart.map(|steps| steps as f64 / range as f64));
                    found.extend(table.index_of(id).map(|index| (rank, index)));
                }
            }
        }
    }
}
