//! The columns that poses are made from, an ECS table at a time.

use std::ops::Range;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::storage::TableId;

use crate::math::{Position, Rotation};
use crate::sim::{CachedQuery, Id, Ids, table_of};
use crate::space::{Independent, Parent, Pose, Spin};

/// A query for all that an entity's pose depends on.
pub(in crate::space) type PlacedQuery = CachedQuery<(
    Entity,
    &'static Id,
    &'static Position,
    Option<Ref<'static, Rotation>>,
    Option<&'static Spin>,
    Option<&'static Parent>,
    Has<Independent>,
)>;

/// Consecutive rows of one table.
#[derive(Clone, Copy)]
pub(in crate::space) struct Rows<'w> {
    pub(in crate::space) ids: &'w [Id],
    pub(in crate::space) positions: &'w [Position],
    pub(in crate::space) parents: Option<&'w [Parent]>,
    pub(in crate::space) is_independent: bool,
    pub(in crate::space) rotations: Option<&'w [Rotation]>,
    pub(in crate::space) spins: Option<&'w [Spin]>,
}

impl Rows<'_> {
    #[inline]
    pub(in crate::space) fn len(&self) -> usize {
        self.ids.len()
    }

    #[inline]
    pub(in crate::space) fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            ids: &self.ids[rows.clone()],
            positions: &self.positions[rows.clone()],
            parents: self.parents.map(|all| &all[rows.clone()]),
            is_independent: self.is_independent,
            rotations: self.rotations.map(|all| &all[rows.clone()]),
            spins: self.spins.map(|all| &all[rows.clone()]),
        }
    }

    /// Pieces of at most `size` rows.
    pub(in crate::space) fn chunks(self, size: usize) -> impl Iterator<Item = Self> {
        (0..self.len())
            .step_by(size)
            .map(move |start| self.slice(start..self.len().min(start + size)))
    }

    /// A row's rotation in its parent, with its spin.
    #[inline(always)]
    pub(in crate::space) fn rotation(&self, row: usize) -> Rotation {
        let rotation = self.rotations.map_or(Rotation::IDENTITY, |all| all[row]);
        match self.spins {
            Some(spins) => Pose::of(Position::ZERO, Some(&rotation), Some(&spins[row])).rotation,
            None => rotation,
        }
    }

    /// The [`rotation`](Self::rotation)s of some rows, in `buffer`.
    #[inline(never)]
    pub(super) fn rotations_with_spin<'b>(
        &self,
        rows: Range<usize>,
        buffer: &'b mut Vec<Rotation>,
    ) -> &'b [Rotation] {
        buffer.clear();
        buffer.extend(rows.map(|row| self.rotation(row)));
        buffer
    }
}

/// A whole table of entities that have positions.
pub(in crate::space) struct Table<'w> {
    pub(in crate::space) id: TableId,
    pub(in crate::space) rows: Rows<'w>,
    /// When each row's rotation was last written. It is empty if they have none.
    pub(in crate::space) rotation_ticks: &'w [Tick],
}

/// Every table that has entities with positions, in the order of the tables' ids.
pub(in crate::space) struct Tables<'w>(Vec<Table<'w>>);

impl<'w> Tables<'w> {
    pub(in crate::space) fn of(world: &'w World, query: &mut PlacedQuery) -> Self {
        let Some(query) = query.of(world) else { return Self(Vec::new()) };
        let mut tables = Vec::new();
        for (entities, ids, positions, rotations, spins, parents, is_independent) in
            query.contiguous_iter(world).into_iter().flatten()
        {
            let Some(id) = table_of(world, entities) else { continue };
            let rotation_ticks = rotations.as_ref().map_or(&[][..], |it| it.changed_ticks_slice());
            let rotations = rotations.map(|column| column.into_inner());
            let rows = Rows { ids, positions, parents, is_independent, rotations, spins };
            tables.push(Table { id, rows, rotation_ticks });
        }
        tables.sort_unstable_by_key(|table| table.id.as_u32());
        Self(tables)
    }

    pub(in crate::space) fn all(&self) -> &[Table<'w>] {
        &self.0
    }

    #[inline]
    pub(in crate::space) fn get(&self, id: TableId) -> Option<&Table<'w>> {
        Some(&self.0[self.0.binary_search_by_key(&id.as_u32(), |table| table.id.as_u32()).ok()?])
    }

    /// The table and the row of an entity, while it lives.
    pub(in crate::space) fn locate(world: &World, id: Id) -> Option<(TableId, usize)> {
        let location = world.entities().get_spawned(world.resource::<Ids>().entity(id)?).ok()?;
        Some((location.table_id, location.table_row.index()))
    }

    /// The one row at a place that [`locate`](Self::locate) has given, if it has a position.
    #[inline]
    pub(in crate::space) fn row(&self, (table, row): (TableId, usize)) -> Option<Rows<'w>> {
        Some(self.get(table)?.rows.slice(row..row + 1))
    }
}
