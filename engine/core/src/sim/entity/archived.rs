//! Taking some entities out of the world as they are, and bringing them back.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bevy_ecs::prelude::*;

use crate::Error;
use crate::sim::state::column::Stored;
use crate::sim::state::column_snapshot::{ColumnSnapshot, Rows};
use crate::sim::state::registry::Registry;
use crate::sim::state::save::SavedPart;
use crate::sim::state::undeclared::SetupComponents;
use crate::sim::{Id, Ids, Kind, Name, Reserved, Saved, out_of_play, without_play_hooks};

/// How many registered components an entity has.
pub fn count_state(entity: EntityRef, world: &World) -> usize {
    Registry::of(world).components().iter().filter(|c| entity.contains_id(c.component)).count()
}

/// The state of some living entities.
pub(crate) fn read_entities(world: &World, ids: &BTreeSet<Id>) -> Result<Saved, Error> {
    let living = |id: &Id| Some((*id, world.entity(world.resource::<Ids>().entity(*id)?)));
    let entities = Vec::from_iter(ids.iter().filter_map(living));
    let mut parts = Vec::new();
    for column in Registry::of(world).components() {
        let rows = entities.iter().filter_map(|(id, e)| Some((column.read)(*e)?.map(|v| (*id, v))));
        let rows: Vec<_> = rows.collect::<Result<_, _>>().map_err(|e| e.under(column.name))?;
        let name = column.name.to_owned();
        let version = column.part.history.version;
        if !rows.is_empty() {
            parts.push(SavedPart { name, version, rows });
        }
    }
    parts.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Saved { ids: entities.into_iter().map(|(id, _)| id).collect(), parts })
}

/// Despawns entities without the gameplay effects of a despawn: a frame, say, does not reparent its
/// children.
pub fn discard_entities(world: &mut World, ids: &[Id]) {
    out_of_play(world, |world| despawn_all(world, ids));
}

fn despawn_all(world: &mut World, ids: &[Id]) {
    SetupComponents::check_leaving(world, ids);
    for id in ids {
        if let Some(entity) = world.resource::<Ids>().entity(*id) {
            world.despawn(entity);
        }
    }
}

/// [Discards](discard_entities) entities that will be back, and keeps their names for them. Store them
/// first, with [`pack_entities`](crate::space::pack_entities).
pub fn archive_entities(world: &mut World, ids: &[Id]) {
    reserve_names(world, ids);
    discard_entities(world, ids);
}

/// Like [`archive_entities`], for entities that may carry others who stay. Those pass to the parent frames, as
/// at a despawn. Each of `ids` must come before whatever carries it.
pub(crate) fn archive_carriers(world: &mut World, ids: &[Id]) {
    reserve_names(world, ids);
    without_play_hooks(world, |world| despawn_all(world, ids));
}

/// Keeps the names of entities that are about to go.
fn reserve_names(world: &mut World, ids: &[Id]) {
    for &id in ids {
        if let Some(name) = world.resource::<Ids>().name(id).map(Arc::from) {
            Reserved::reserve(world, name, id);
        }
    }
}

/// Stored entities that have been decoded and checked, and are ready to [spawn](Self::spawn).
pub struct DecodedEntities {
    ids: Vec<Id>,
    names: Vec<Arc<str>>,
    columns: Vec<(Vec<Id>, Box<dyn ColumnSnapshot>)>,
}

impl DecodedEntities {
    pub(crate) fn new(registry: &Registry, saved: Saved) -> Result<Self, Error> {
        saved.check_entities()?;
        let names = saved.rows("name").iter().map(|(_, name)| name.decode());
        let names = names.collect::<Result<_, _>>()?;
        let mut columns = BTreeMap::new();
        for SavedPart { name, version, rows } in saved.parts {
            let now = registry.stored_name(Kind::Component, &name)?;
            let mut registered = registry.components().iter().enumerate();
            let Some((number, column)) = registered.find(|(_, it)| Some(it.name) == now) else {
                continue;
            };
            let (holders, values): (Vec<Id>, _) = rows.into_iter().unzip();
            let values = column.part.load(Stored::Values(values), version);
            columns.insert(number, (holders, values.map_err(|error| error.under(&name))?));
        }
        Ok(Self { ids: saved.ids, names, columns: columns.into_values().collect() })
    }

    /// The entities' ids, in order.
    pub fn ids(&self) -> &[Id] {
        &self.ids
    }

    /// The entities that have a `T`, in id order, and their values.
    pub fn column<T: 'static>(&self) -> Option<(&[Id], &[T])> {
        let mut columns = self.columns.iter();
        columns.find_map(|(ids, values)| {
            Some((&ids[..], &(&**values as &dyn Any).downcast_ref::<Rows<T>>()?.0[..]))
        })
    }

    /// Removes each name that another entity of `world` has or has reserved, and returns those names with their
    /// entities.
    pub(crate) fn give_up_taken_names(&mut self, world: &World) -> Vec<(Arc<str>, Id)> {
        let mut columns = self.columns.iter_mut();
        let named = columns.find_map(|(ids, values)| {
            Some((ids, (&mut **values as &mut dyn Any).downcast_mut::<Rows<Name>>()?))
        });
        let Some((ids, Rows(names))) = named else { return Vec::new() };
        let mut taken = Vec::new();
        for row in (0..ids.len()).rev() {
            let name = &self.names[row];
            let holder = Reserved::holder_here(world, name);
            if holder.is_some_and(|holder| holder != ids[row]) {
                names.remove(row);
                taken.push((self.names.remove(row), ids.remove(row)));
            }
        }
        taken
    }

    /// Puts the entities in the world, and runs the [arrival hooks](crate::sim::Game::on_arrival). An
    /// entity that is there already is overwritten.
    pub fn spawn(self, world: &mut World) {
        for name in &self.names {
            Reserved::release(world, name);
        }
        self.write(world);
        announce_arrival(world, &self.ids);
    }

    /// Has the entities in the world only while `work` reads it. None of them may be there already.
    pub(crate) fn while_spawned<T>(
        mut self,
        world: &mut World,
        work: impl FnOnce(&World) -> T,
    ) -> T {
        self.give_up_taken_names(world);
        self.write(world);
        let result = work(world);
        discard_entities(world, &self.ids);
        result
    }

    fn write(&self, world: &mut World) {
        out_of_play(world, |world| {
            for &id in &self.ids {
                if world.resource::<Ids>().entity(id).is_none() {
                    world.spawn(id);
                }
            }
            // Last registered first, as in a restore: a hook may write to components that were registered
            // before its own, and writing those afterwards undoes that.
            self.columns.iter().rev().for_each(|(holders, values)| values.write(holders, world));
        });
    }
}

/// Runs the [arrival hooks](crate::sim::Game::on_arrival), for entities that have come into the world
/// [out of play](out_of_play).
pub fn announce_arrival(world: &mut World, ids: &[Id]) {
    for hook in &Registry::of(world).arrival_hooks {
        hook(world, ids);
    }
}
