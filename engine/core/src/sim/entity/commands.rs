//! The commands that every game has: `spawn`, `despawn`, `set` and `remove`.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::blueprint::{
    Blueprint, check_spawned, check_table, checked_name, spawn_all_or_none, spawned_names,
};
use super::id::check_room;
use super::spawn::SpawnCounters;
use crate::Error;
use crate::format::Value;
use crate::format::decode::{Decoder, Resolve};
use crate::sim::state::column::{Column, WorldEdit};
use crate::sim::state::registry::{EntityEdit, Registry};
use crate::sim::{Clock, Edit, Game, Id, Ids, Kind, Name, Refusal, Reserved, Sent};

/// The command `despawn`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Despawn {
    /// The entity to despawn.
    pub entity: Id,
}

impl Despawn {
    /// Removes `entity` from the world.
    pub fn new(entity: Id) -> Self {
        Self { entity }
    }
}

/// The command `spawn`: a table of components, in the form of a scenario's `[[spawn]]`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Spawn(pub(crate) Value);

/// The command `set`: a table of components to write to its `entity`, or without one, of resources.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Set(pub(crate) Value);

/// The command `remove`: takes the component with this registered name from an entity.
#[derive(Clone, Serialize, Deserialize)]
struct Remove {
    entity: Id,
    component: String,
}

pub(crate) fn commands(game: &mut Game) {
    game.command("despawn", despawn);
    game.command("spawn", spawn).check_last_command_ahead(|spawn, world| {
        if let Some(name) = spawned_names(spawn)?.last().flatten() {
            checked_name(&name, world)?;
        }
        check_table(spawn, world)
    });
    game.command("set", set).check_last_command_ahead(check_set);
    game.command("remove", remove).check_last_command_ahead(|remove, world| {
        let name: String = remove.get("component").unwrap_or(&Value::Null).decode()?;
        writable_column(&Registry::of(world), &name).map(drop).map_err(|e| e.under("component"))
    });
}

fn despawn(In(sent): In<Sent<Despawn>>, world: &mut World) -> Result<(), Refusal> {
    world.despawn(world.resource::<Ids>().living(sent.entity)?);
    Ok(())
}

fn spawn(In(sent): In<Sent<Spawn>>, world: &mut World) -> Result<(), Refusal> {
    let spawn = &sent.command.0;
    let ids = world.resource::<Ids>();
    let blueprint = Blueprint::read(spawn, world, &|name| Reserved::resolve(world, name))?;
    check_room(ids.count(), spawned_names(spawn)?.len())?;
    for name in spawned_names(spawn)?.map_while(|name| name) {
        checked_name(&name, world)?;
        Reserved::check_free(world, &name)?;
    }
    let spawner = sent.sender().unwrap_or_default();
    let tick = world.resource::<Clock>().tick();
    let lives_here = ids.entity(spawner).is_some();
    // A trial and the real spawn must use the same ids.
    let mut drawn = Vec::new();
    spawn_all_or_none(world, |world, made| {
        spawned_names(spawn)?.enumerate().try_for_each(|(number, name)| {
            if number == drawn.len() {
                drawn.push(
                    world.resource_mut::<SpawnCounters>().next_id(spawner, tick, || lives_here),
                );
            }
            let id = drawn[number];
            made.push(id);
            let mut entity = world.spawn(id);
            if let Some(name) = name {
                entity.insert(Name::new(name));
            }
            blueprint.fill(&mut entity).and_then(|()| check_spawned(world, &[id]))
        })
    })?;
    Ok(())
}

fn writable_column<'a>(registry: &'a Registry, name: &str) -> Result<&'a Column, Error> {
    let column = registry.component(name);
    let column = column.ok_or_else(|| registry.unknown("component", name, &[Kind::Component]))?;
    registry.writable(&column.part)?;
    Ok(column)
}

fn target(set: &Value, resolve: Resolve<'_>) -> Result<Option<Id>, Error> {
    let target = set.get("entity").map(|name| Id::deserialize(Decoder::new(name, resolve)));
    target.transpose().map_err(|error| error.under("entity"))
}

fn stage_components(
    set: &Value,
    entity: Option<EntityRef>,
    world: &World,
    resolve: Resolve<'_>,
) -> Result<Vec<EntityEdit>, Error> {
    let registry = Registry::of(world);
    let stage = |name: &str, value: &Value| {
        let column = writable_column(&registry, name)?;
        let current = entity.and_then(column.read).transpose()?;
        (column.stage)(value, current, world, resolve)
    };
    let components = set.fields()?.iter().filter(|(key, _)| key != "entity");
    components.map(|(name, value)| stage(name, value).map_err(|e| e.under(name))).collect()
}

/// Reads a table of resources, each over its current value.
pub(crate) fn stage_resources(
    resources: &Value,
    world: &World,
    resolve: Resolve<'_>,
) -> Result<Vec<WorldEdit>, Error> {
    let registry = Registry::of(world);
    let stage = |name: &str, value: &Value| {
        if registry.component(name).is_some() {
            return Err(Error::input("this is a component, so it needs an `entity`"));
        }
        let resource = registry.resource(name);
        let resource =
            resource.ok_or_else(|| registry.unknown("resource", name, &[Kind::Resource]))?;
        registry.writable(&resource.part)?;
        (resource.stage)(value, Some((resource.read)(world)?), world, resolve)
    };
    let resources = resources.fields()?.iter();
    resources.map(|(name, value)| stage(name, value).map_err(|e| e.under(name))).collect()
}

fn check_set(set: &Value, world: &World) -> Result<(), Error> {
    let ids = world.resource::<Ids>();
    let resolve = |name: &str| ids.resolve_ahead(name);
    if set.fields()?.iter().all(|(key, _)| key == "entity") {
        return Err(Error::input("nothing to set: name a component or a resource"));
    }
    match target(set, &resolve)? {
        Some(id) => {
            let entity = ids.entity(id).map(|entity| world.entity(entity));
            stage_components(set, entity, world, &resolve).map(drop)
        }
        None => stage_resources(set, world, &resolve).map(drop),
    }
}

fn set(In(sent): In<Sent<Set>>, world: &mut World) -> Result<(), Refusal> {
    let set = &sent.command.0;
    let ids = world.resource::<Ids>();
    let resolve = |name: &str| Reserved::resolve(world, name);
    let Some(id) = target(set, &resolve)? else {
        stage_resources(set, world, &resolve)?.into_iter().for_each(|edit| edit(world));
        return Ok(());
    };
    let entity = world.entity(ids.living(id)?);
    let edits = stage_components(set, Some(entity), world, &resolve)?;
    Edit::Set { entity, components: set }.permit(world)?;
    if let Some(Value::Text(name)) = set.get("name")
        && ids.named(name) != Some(id)
    {
        Reserved::check_free(world, name)?;
    }
    let mut entity = world.entity_mut(entity.id());
    edits.iter().for_each(|edit| edit(&mut entity));
    Ok(())
}

fn remove(In(sent): In<Sent<Remove>>, world: &mut World) -> Result<(), Refusal> {
    let registry = Registry::of(world);
    let ids = world.resource::<Ids>();
    let column = writable_column(&registry, &sent.component)?;
    let label = ids.label(sent.entity);
    let entity = world.entity(ids.living(sent.entity)?);
    if !entity.contains_id(column.component) {
        return Err(format!("{label} has no `{}`", column.name).into());
    }
    registry.guard(&Edit::Remove { entity, component: column.name }, world)?;
    let needs_it =
        |other: &&Column| entity.contains_id(other.component) && other.requires(column, world);
    if let Some(other) = registry.components().iter().find(needs_it) {
        return Err(format!("the `{}` of {label} needs its `{}`", other.name, column.name).into());
    }
    world.entity_mut(entity.id()).remove_by_id(column.component);
    Ok(())
}
