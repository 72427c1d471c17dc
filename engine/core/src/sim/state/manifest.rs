//! The list of a world's entities and of their components.

use std::any::TypeId;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::storage::TableId;
use bevy_ecs::world::WorldId;

use super::registry::Registry;
use crate::sim::{Id, StructuralChanges, table_of};

/// Lists a world's entities, table by table, and which components each has. Checkpoints share one until
/// the next structural change.
pub(crate) struct EntityManifest {
    /// The world whose storage order this is, and its structural version at the time.
    pub(crate) world: WorldId,
    pub(crate) version: u64,
    /// The tables that have entities, in the order of the tables' ids.
    pub(crate) tables: Vec<TableIds>,
    /// For each component and then each resource, the entities that have it.
    pub(crate) holders: Vec<(TypeId, Holders)>,
}

/// The entities of one table, by row.
pub(crate) struct TableIds {
    pub(crate) table: TableId,
    pub(crate) version: u64,
    /// Manifests share it until the table's rows change.
    pub(crate) ids: Arc<[Id]>,
}

/// The entities that have a component, in the order in which a snapshot holds their values.
pub(crate) enum Holders {
    /// Whole tables, each as its place in the manifest and the place of its first value in the snapshot.
    Tables(Vec<(usize, usize)>),
    /// For a component in a sparse set, or a resource.
    Listed(Vec<Id>),
}

impl Holders {
    /// Where a snapshot has the first value of the manifest's table `table`, if it has that table whole.
    pub(crate) fn start_of(&self, table: usize) -> Option<usize> {
        let Self::Tables(tables) = self else { return None };
        Some(tables[tables.binary_search_by_key(&table, |(table, _)| *table).ok()?].1)
    }
}

/// A query for the rows of every table that has ids.
pub(crate) type IdQuery = QueryState<(Entity, &'static Id)>;

/// The tables of `world` that have entities with ids, in the order of the tables' ids.
pub(crate) fn id_tables<'w>(
    world: &'w World,
    query: &mut IdQuery,
) -> Vec<(TableId, &'w [Entity], &'w [Id])> {
    let tables = query.contiguous_iter(world).into_iter().flatten();
    let tables =
        tables.filter_map(|(entities, ids)| Some((table_of(world, entities)?, entities, ids)));
    let mut tables = Vec::from_iter(tables);
    tables.sort_unstable_by_key(|(table, ..)| table.as_u32());
    tables
}

impl EntityManifest {
    /// The manifest of `world`. It shares the tables that have not changed with an `earlier` one of it.
    pub(crate) fn of(
        world: &World,
        registry: &Registry,
        query: &mut IdQuery,
        earlier: Option<&Self>,
    ) -> Self {
        let changes = world.resource::<StructuralChanges>();
        let list = |(table, _, ids): (TableId, _, &[Id])| {
            let version = changes.table_version(table);
            let old = earlier.and_then(|earlier| Some(&earlier.tables[earlier.find(table)?]));
            let kept = old.filter(|old| old.version == version).map(|old| old.ids.clone());
            TableIds { table, version, ids: kept.unwrap_or_else(|| ids.into()) }
        };
        let tables = Vec::from_iter(id_tables(world, query).into_iter().map(list));
        let mut holders = Vec::new();
        for column in registry.components() {
            if column.is_sparse {
                holders.push((column.part.type_id, Holders::Listed((column.part.holders)(world))));
                continue;
            }
            let mut starts = Vec::new();
            let mut count = 0;
            for (index, TableIds { table, ids, .. }) in tables.iter().enumerate() {
                if world.storages().tables[*table].has_column(column.component) {
                    starts.push((index, count));
                    count += ids.len();
                }
            }
            holders.push((column.part.type_id, Holders::Tables(starts)));
        }
        holders.extend(
            registry.resources.iter().map(|it| (it.part.type_id, Holders::Listed(Vec::new()))),
        );
        Self { world: world.id(), version: changes.version(), tables, holders }
    }

    /// The place of `table` in [`tables`](Self::tables).
    pub(crate) fn find(&self, table: TableId) -> Option<usize> {
        self.tables.binary_search_by_key(&table.as_u32(), |it| it.table.as_u32()).ok()
    }

    /// How many entities `holders` are.
    pub(crate) fn count(&self, holders: &Holders) -> usize {
        match holders {
            Holders::Tables(tables) => {
                tables.last().map_or(0, |(table, start)| start + self.tables[*table].ids.len())
            }
            Holders::Listed(ids) => ids.len(),
        }
    }

    /// Every entity, table by table.
    pub(crate) fn ids(&self) -> impl Iterator<Item = Id> {
        self.tables.iter().flat_map(|table| table.ids.iter().copied())
    }
}

/// A simulation's latest [`EntityManifest`], and the query that makes the next.
pub(crate) struct Manifests {
    pub(crate) query: IdQuery,
    latest: Option<Arc<EntityManifest>>,
}

impl Manifests {
    pub(crate) fn new(world: &mut World) -> Self {
        Self { query: world.query(), latest: None }
    }

    /// The manifest of `world` as it is. It is made again only after a structural change.
    pub(crate) fn current(&mut self, world: &World, registry: &Registry) -> Arc<EntityManifest> {
        let version = world.resource::<StructuralChanges>().version();
        let earlier = self.latest.take_if(|manifest| manifest.version != version);
        let query = &mut self.query;
        let new = || Arc::new(EntityManifest::of(world, registry, query, earlier.as_deref()));
        self.latest.get_or_insert_with(new).clone()
    }
}
