//! Reading one component of many entities for a save, without knowing its type.

use bevy_ecs::entity::EntityLocation;
use bevy_ecs::prelude::*;

use crate::Error;
use crate::format::columns::ColumnWriter;
use crate::sim::{Id, StateComponent};

/// An entity, and where Bevy stores it.
pub(crate) type Place = (Entity, EntityLocation);

/// Type-erased read access to one component of a world, which encodes its values for a save.
pub(crate) trait ColumnSource: Sync {
    /// Which of `places` have a value, and the column of those values.
    fn write(&self, places: &[Place]) -> Result<(Vec<u16>, Vec<u8>), Error>;
}

/// The [`ColumnSource`] of the component `T`. It reads straight from Bevy's tables where it can.
pub(crate) struct TableSource<'w, T> {
    world: &'w World,
    /// By the number of the table, or `None` for a component in a sparse set.
    tables: Option<Vec<&'w [T]>>,
}

impl<'w, T: StateComponent> TableSource<'w, T> {
    pub(crate) fn of(world: &'w World) -> Self {
        let tables = || {
            let mut tables = vec![&[][..]; world.storages().tables.len()];
            let mut query = world.try_query_filtered::<(Entity, &T), With<Id>>()?;
            for (entities, values) in query.contiguous_iter(world).ok()? {
                let Some(first) = entities.first() else { continue };
                tables[world.entity(*first).location().table_id.as_usize()] = values;
            }
            Some(tables)
        };
        Self { world, tables: tables() }
    }
}

impl<T: StateComponent> ColumnSource for TableSource<'_, T> {
    fn write(&self, places: &[Place]) -> Result<(Vec<u16>, Vec<u8>), Error> {
        let mut values = Vec::with_capacity(places.len());
        let mut rows = Vec::with_capacity(places.len());
        for (row, (entity, at)) in (0..).zip(places) {
            let value = match &self.tables {
                Some(tables) => tables[at.table_id.as_usize()].get(at.table_row.index()),
                None => self.world.get(*entity),
            };
            if let Some(value) = value {
                values.push(value);
                rows.push(row);
            }
        }
        Ok((rows, ColumnWriter::column_of(&values)?))
    }
}
