//! Entities described by a table of components: `[[spawn]]` and the `spawn` command.

use bevy_ecs::prelude::*;

use super::id::check_room;
use super::lifecycle::{PlayHooks, without_play_hooks};
use crate::Error;
use crate::format::Value;
use crate::format::decode::Resolve;
use crate::sim::state::registry::{Admit, EntityEdit, Registry};
use crate::sim::{Edit, Id, Ids, Kind, Name, Reserved, discard_entities};

/// The largest `count` of a spawn table that has a `name`.
const MAX_NAMED: usize = 1_000_000;
const MAX_ENTITIES: usize = Ids::MAX_ENTITIES;

/// The names of the entities that `spawn` makes, one for each. With a `count`, they are numbered from 1.
pub(crate) fn spawned_names(
    spawn: &Value,
) -> Result<impl ExactSizeIterator<Item = Option<String>> + use<>, Error> {
    spawn.fields()?;
    let name = spawn.get("name").map(Value::decode::<String>).transpose();
    let name = name.map_err(|error| error.under("name"))?;
    let count = spawn.get("count").map(Value::decode::<u64>).transpose();
    let count = count.map_err(|error| error.under("count"))?;
    let (limit, of) =
        if name.is_some() { (MAX_NAMED, "with a name") } else { (MAX_ENTITIES, "in all") };
    let total = count.unwrap_or(1);
    if total == 0 {
        return Err(Error::input("this must be at least 1").under("count"));
    } else if total > limit as u64 {
        let cause = format!("{total} entities are too many; the limit is {limit} {of}");
        return Err(Error::input(cause).under("count"));
    }
    Ok((0..total as usize).map(move |index| match (&name, count) {
        (Some(name), Some(_)) => Some(format!("{name}-{}", index + 1)),
        _ => name.clone(),
    }))
}

pub(crate) fn checked_name(name: &str, world: &World) -> Result<Name, Error> {
    let name = Name::new(name);
    name.check(world).map_err(|error| error.under("name"))?;
    Ok(name)
}

/// The components of a spawn, read and checked, ready for any number of entities.
pub(crate) struct Blueprint {
    edits: Vec<EntityEdit>,
    admissions: Vec<Admit>,
}

impl Blueprint {
    pub(crate) fn read(spawn: &Value, world: &World, resolve: Resolve<'_>) -> Result<Self, Error> {
        let registry = Registry::of(world);
        let mut components = Vec::new();
        let mut finishes = Vec::new();
        for (key, value) in spawn.fields()? {
            let under = |error: Error| error.under(key);
            if matches!(key.as_str(), "name" | "count") {
                continue;
            }
            if let Some(column) = registry.component(key) {
                registry.writable(&column.part).map_err(under)?;
                let edit = (column.stage)(value, None, world, resolve).map_err(under)?;
                components.push((column.component, edit));
            } else if let Some((_, prepare)) = registry.spawn_keys.iter().find(|k| k.0 == key) {
                finishes.push(prepare(value, world, resolve).map_err(under)?);
            } else {
                let known = registry.names(&[Kind::Component, Kind::SpawnKey]).chain(["count"]);
                return Err(under(Error::unknown("component", key, known.map(|n| -> &str { n }))));
            }
        }
        registry.guard(&Edit::Spawn { components: spawn }, world).map_err(Error::input)?;
        // Hooks then fire in one order however the table was written.
        components.sort_by_key(|(id, _)| registry.columns.iter().position(|c| c.component == *id));
        let defaults = registry.spawn_defaults.iter().map(|&add| Box::new(add) as EntityEdit);
        let components = components.into_iter().map(|(_, edit)| edit);
        let edits = defaults.chain(components).chain(finishes).collect();
        Ok(Self { edits, admissions: registry.admissions.clone() })
    }

    pub(crate) fn fill(&self, entity: &mut EntityWorldMut) -> Result<(), Error> {
        for edit in &self.edits {
            edit(entity);
        }
        self.admissions.iter().try_for_each(|admit| admit(entity))
    }
}

/// Checks a spawn table as far as that is possible without spawning it.
pub(crate) fn check_table(spawn: &Value, world: &World) -> Result<(), Error> {
    Blueprint::read(spawn, world, &|name| world.resource::<Ids>().resolve_ahead(name)).map(drop)
}

/// Runs the game's spawn checks, which need every entity of the batch to have its components already.
pub(crate) fn check_spawned(world: &World, ids: &[Id]) -> Result<(), Error> {
    let registry = Registry::of(world);
    let known = world.resource::<Ids>();
    let mut entities = ids.iter().filter_map(|id| Some(world.entity(known.entity(*id)?)));
    entities.try_for_each(|entity| registry.spawn_checks.iter().try_for_each(|c| c(entity, world)))
}

/// Spawns all of some `[[spawn]]` tables or none. `id_of` gives the id of each, by its number.
pub(crate) fn spawn_tables(
    world: &mut World,
    tables: &[Value],
    limit: usize,
    id_of: impl Fn(usize) -> Id,
) -> Result<Vec<Id>, Error> {
    spawn_all_or_none(world, |world, ids| fill_tables(world, tables, limit, &id_of, ids))
}

/// Runs `spawn`, which lists the ids that it spawns, and removes those again if it fails.
///
/// What a game's hook has done cannot be taken back. So a game that has hooks gets a trial without them first.
pub(super) fn spawn_all_or_none(
    world: &mut World,
    mut spawn: impl FnMut(&mut World, &mut Vec<Id>) -> Result<(), Error>,
) -> Result<Vec<Id>, Error> {
    let mut ids = Vec::new();
    if world.resource::<PlayHooks>().exist() {
        without_play_hooks(world, |world| {
            let trial = spawn(world, &mut ids);
            discard_entities(world, &std::mem::take(&mut ids));
            trial
        })?;
    }
    spawn(world, &mut ids).inspect_err(|_| discard_entities(world, &ids))?;
    Ok(ids)
}

fn fill_tables(
    world: &mut World,
    tables: &[Value],
    limit: usize,
    id_of: impl Fn(usize) -> Id,
    ids: &mut Vec<Id>,
) -> Result<(), Error> {
    let mut reserve = |table: &Value| {
        let names = spawned_names(table)?;
        let first = ids.len();
        if first + names.len() > limit {
            return Err(Error::input(format_args!("there are over {limit} entities")));
        }
        check_room(world.resource::<Ids>().count(), names.len())?;
        for name in names {
            let name =
                name.map(|name| Reserved::check_free(world, &name).and(checked_name(&name, world)));
            let name = name.transpose().map_err(|error| error.under("name"))?;
            let id = id_of(ids.len());
            let mut entity = world.spawn(id);
            if let Some(name) = name {
                entity.insert(name);
            }
            ids.push(id);
        }
        Ok(first..ids.len())
    };
    let spans =
        tables.iter().enumerate().map(|(i, table)| reserve(table).map_err(|e| e.at_index(i)));
    let spans: Vec<_> = spans.collect::<Result<_, _>>()?;
    for (index, (table, span)) in tables.iter().zip(&spans).enumerate() {
        let blueprint = Blueprint::read(table, world, &|name| Reserved::resolve(world, name));
        let blueprint = blueprint.map_err(|error| error.at_index(index))?;
        for id in &ids[span.clone()] {
            if let Some(entity) = world.resource::<Ids>().entity(*id) {
                blueprint.fill(&mut world.entity_mut(entity)).map_err(|e| e.at_index(index))?;
            }
        }
    }
    let mut spans = spans.into_iter().enumerate();
    spans.try_for_each(|(index, span)| {
        check_spawned(world, &ids[span]).map_err(|e| e.at_index(index))
    })
}
