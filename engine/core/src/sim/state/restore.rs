//! Puts a checkpoint's entities back into a world, at a cost that follows how many have come and gone.
//!
//! Bevy fills the row of a despawned entity with the table's last, so most entities are still in the row
//! that the checkpoint has them in. Their values are copied back in bulk. Only the others, the *strays*,
//! are looked up one by one.

use bevy_ecs::archetype::ArchetypeId;
use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::{EntityHashMap, EntityHashSet};
use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::checkpoint::Checkpoint;
use super::column_snapshot::{RowMap, TableMap};
use super::manifest::{EntityManifest, Holders, IdQuery, TableIds, id_tables};
use super::registry::Registry;
use crate::sim::{Id, Ids, Name, StructuralChanges};

/// A row of a manifest: the place of its table there, and its number in that.
type Row = (usize, usize);

/// How a world's rows differ from those of a manifest of the same world.
#[derive(Default)]
struct Displacement {
    /// The manifest's rows whose entity is not in that row now, in order.
    strays: Vec<Row>,
    /// The world's entities that are in a row which the manifest gives to another, or does not have.
    intruders: Vec<(Entity, Id)>,
    /// The manifest's tables, by the entity that is now in the first row.
    by_first: EntityHashMap<usize>,
}

impl Displacement {
    fn between(manifest: &EntityManifest, world: &World, query: &mut IdQuery) -> Self {
        let changes = world.resource::<StructuralChanges>();
        let mut found = Self::default();
        let mut lengths = vec![0; manifest.tables.len()];
        for (table, entities, ids) in id_tables(world, query) {
            let mut compared = 0;
            if let Some(index) = manifest.find(table) {
                let old = &manifest.tables[index];
                found.by_first.insert(entities[0], index);
                lengths[index] = ids.len();
                compared = ids.len().min(old.ids.len());
                if old.version != changes.table_version(table) {
                    let rows = ids.iter().zip(old.ids.iter()).enumerate();
                    for (row, (id, _)) in rows.filter(|(_, (id, old))| id != old) {
                        found.strays.push((index, row));
                        found.intruders.push((entities[row], *id));
                    }
                }
            }
            found.intruders.extend((compared..ids.len()).map(|row| (entities[row], ids[row])));
        }
        for (index, (table, length)) in manifest.tables.iter().zip(lengths).enumerate() {
            found.strays.extend((length..table.ids.len()).map(|row| (index, row)));
        }
        found.strays.sort_unstable();
        found
    }
}

/// One restore of a checkpoint's components. Resources are left to the caller.
pub(super) struct Restore<'a> {
    pub(super) world: &'a mut World,
    pub(super) registry: &'a Registry,
    pub(super) checkpoint: &'a Checkpoint,
}

impl Restore<'_> {
    /// Undoes only what differs from a checkpoint of this very world.
    ///
    /// It returns `false` if a game's hook has meanwhile changed which entities have which components. The
    /// world then needs a [`rebuild`](Self::rebuild).
    pub(super) fn undo(&mut self, query: &mut IdQuery) -> bool {
        let manifest = &*self.checkpoint.manifest;
        let Displacement { strays, intruders, .. } =
            Displacement::between(manifest, self.world, query);
        let id_at = |(table, row): Row| manifest.tables[table].ids[row];
        let stray_rows = HashMap::from_iter(strays.iter().map(|row| (id_at(*row), *row)));
        let is_in_its_table = |row: &Row| {
            let entity = self.world.resource::<Ids>().entity(id_at(*row));
            entity.is_some_and(|it| {
                self.world.entity(it).location().table_id == manifest.tables[row.0].table
            })
        };
        let mut stale = strays;
        stale.retain(|row| !is_in_its_table(row));
        let unassignable = self.unassignable();
        for entity in self.changed(&unassignable) {
            let entity = self.world.entity(entity);
            let location = entity.location();
            let Some(id) = entity.get::<Id>() else { continue };
            let in_place =
                manifest.find(location.table_id).map(|table| (table, location.table_row.index()));
            let in_place =
                in_place.filter(|(table, row)| manifest.tables[*table].ids.get(*row) == Some(id));
            stale.extend(in_place.or_else(|| stray_rows.get(id).copied()));
        }
        stale.sort_unstable();
        stale.dedup();
        let sparse = (0..).zip(self.registry.components()).filter(|(_, column)| column.is_sparse);
        let has_same_sparse_sets = manifest.version
            == self.world.resource::<StructuralChanges>().version()
            && self.changed(&Vec::from_iter(sparse.map(|(number, _)| number))).is_empty();
        if has_same_sparse_sets && stale.is_empty() {
            return self.overwrite(query);
        }
        for (entity, _) in intruders.into_iter().filter(|(_, id)| !stray_rows.contains_key(id)) {
            _ = self.world.try_despawn(entity);
        }
        let rewritten = EntityHashSet::from_iter(self.insert_rows(&stale));
        self.changed(&unassignable).iter().all(|entity| rewritten.contains(entity))
            && self.overwrite(query)
    }

    /// Inserts every component of every entity again. The checkpoint may be of another world.
    pub(super) fn rebuild(&mut self) {
        let manifest = &*self.checkpoint.manifest;
        let mut ids = Vec::from_iter(manifest.ids());
        ids.sort_unstable();
        let absent = despawn_others(self.world, &ids);
        self.world.spawn_batch(absent);
        let tables = manifest.tables.iter().enumerate();
        let rows =
            tables.flat_map(|(index, table)| (0..table.ids.len()).map(move |row| (index, row)));
        self.insert_rows(&Vec::from_iter(rows));
    }

    /// The numbers of the checkpoint's table components that must be inserted again if they have changed:
    /// those that are immutable, and those whose insertion a hook or an observer answers.
    fn unassignable(&self) -> Vec<usize> {
        let columns =
            self.registry.components().iter().zip(&self.checkpoint.manifest.holders).enumerate();
        let unassignable = columns.filter(|(_, (column, (_, holders)))| {
            matches!(holders, Holders::Tables(tables) if !tables.is_empty())
                && (!column.is_mutable || column.is_hooked(self.world))
        });
        unassignable.map(|(number, _)| number).collect()
    }

    /// The entities in which any of these components has been inserted or written since the checkpoint.
    fn changed(&self, components: &[usize]) -> Vec<Entity> {
        let Checkpoint { parts, taken, .. } = self.checkpoint;
        components
            .iter()
            .flat_map(|number| parts[*number].changed_since(self.world, *taken))
            .collect()
    }

    /// Gives the entities of `rows`, which are in order, exactly the checkpoint's components, and spawns
    /// those that are absent. Components in sparse sets are restored for all entities. Returns the entities.
    fn insert_rows(&mut self, rows: &[Row]) -> Vec<Entity> {
        let Checkpoint { parts, manifest, .. } = self.checkpoint;
        let world = &mut *self.world;
        let find_or_spawn = |&(table, row): &Row| {
            let id = manifest.tables[table].ids[row];
            match world.resource::<Ids>().entity(id) {
                // A name may be about to go to another entity.
                Some(entity) => world.entity_mut(entity).remove::<Name>().id(),
                None => world.spawn(id).id(),
            }
        };
        let entities = Vec::from_iter(rows.iter().map(find_or_spawn));
        let components = parts.iter().zip(&manifest.holders).take(self.registry.components().len());
        // A hook may write to components that were registered before its own. Writing those last undoes
        // the hook's changes.
        let mut values = Vec::new();
        for (part, (_, holders)) in components.clone().rev() {
            match holders {
                Holders::Listed(ids) => part.write(ids, world),
                Holders::Tables(tables) => {
                    values.clear();
                    for &(table, start) in tables {
                        let first = rows.partition_point(|row| row.0 < table);
                        let own = rows[first..].iter().take_while(|row| row.0 == table);
                        values.extend(
                            own.zip(&entities[first..])
                                .map(|(row, entity)| (*entity, start + row.1)),
                        );
                    }
                    part.write_rows(&values, world);
                }
            }
        }
        world.flush();
        for (part, (_, holders)) in components {
            if let Holders::Listed(ids) = holders {
                part.prune(ids, world);
            }
        }
        self.remove_extras(rows, &entities);
        entities
    }

    /// Takes from each of `entities` the components that its row does not have in the checkpoint.
    fn remove_extras(&mut self, rows: &[Row], entities: &[Entity]) {
        let mut extras = HashMap::<(usize, ArchetypeId), Vec<ComponentId>>::default();
        for (&(table, _), &entity) in rows.iter().zip(entities) {
            let Ok(found) = self.world.get_entity(entity) else { continue };
            let extras = extras.entry((table, found.archetype().id())).or_insert_with(|| {
                self.differing_components(found, table)
                    .filter(|id| found.contains_id(*id))
                    .collect()
            });
            if !extras.is_empty() {
                self.world.entity_mut(entity).remove_by_ids(extras);
            }
        }
    }

    /// The registered table components that only one of `entity` and the manifest's `table` has.
    fn differing_components(
        &self,
        entity: EntityRef,
        table: usize,
    ) -> impl Iterator<Item = ComponentId> {
        let columns = self.registry.components().iter().zip(&self.checkpoint.manifest.holders);
        let differing = columns.filter(move |(column, (_, holders))| {
            !column.is_sparse
                && entity.contains_id(column.component) != holders.start_of(table).is_some()
        });
        differing.map(|(column, _)| column.component)
    }

    /// Copies back the mutable components. It does nothing and returns `false` unless the world has exactly
    /// the checkpoint's entities, each with the same components.
    fn overwrite(&mut self, query: &mut IdQuery) -> bool {
        let Checkpoint { parts, manifest, taken, .. } = self.checkpoint;
        let Displacement { strays, intruders, by_first } =
            Displacement::between(manifest, self.world, query);
        if strays.len() != intruders.len() {
            return false;
        }
        let in_place = |table: &TableIds| TableMap { rows: table.ids.len(), strays: Vec::new() };
        let mut tables = Vec::from_iter(manifest.tables.iter().map(in_place));
        let ids = self.world.resource::<Ids>();
        for (table, row) in strays {
            let Some(entity) = ids.entity(manifest.tables[table].ids[row]) else { return false };
            let found = self.world.entity(entity);
            // A cache component can put an entity in another table than it had.
            if found.location().table_id != manifest.tables[table].table
                && self.differing_components(found, table).next().is_some()
            {
                return false;
            }
            tables[table].strays.push((row, entity));
        }
        for (part, (_, holders)) in parts.iter().zip(&manifest.holders) {
            if let Holders::Tables(starts) = holders
                && !starts.is_empty()
            {
                part.overwrite(
                    RowMap { tables: &tables, by_first: &by_first, starts },
                    self.world,
                    *taken,
                );
            }
        }
        true
    }
}

/// Despawns every entity that is not in the sorted list `wanted`, and returns the wanted ids that are
/// absent. The entities that stay lose their names, which may be about to go to others.
pub(crate) fn despawn_others(world: &mut World, wanted: &[Id]) -> Vec<Id> {
    let mut present = world.query::<(Entity, &Id, Has<Name>)>();
    let ids = world.resource::<Ids>();
    let mut next = 0;
    let mut changes = Vec::new();
    for (entity, id, is_named) in present.iter(world) {
        // Entities are often stored in the order of their ids, which saves a search.
        let place = if wanted.get(next) == Some(id) { Ok(next) } else { wanted.binary_search(id) };
        next = place.map_or(next, |place| place + 1);
        let stays = place.is_ok() && ids.entity(*id) == Some(entity);
        if !stays || is_named {
            changes.push((entity, stays));
        }
    }
    for (entity, stays) in changes {
        let Ok(mut entity) = world.get_entity_mut(entity) else { continue };
        if stays {
            entity.remove::<Name>();
        } else {
            entity.despawn();
        }
    }
    let ids = world.resource::<Ids>();
    wanted.iter().copied().filter(|id| ids.entity(*id).is_none()).collect()
}
