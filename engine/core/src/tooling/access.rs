//! Access to a simulation's internals, for the determinism checks only.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;

use crate::Error;
use crate::format::Value;
use crate::sim::{
    Id, Ids, Part, Registry, Saved, SavedPart, Simulation, StructuralChanges, ValueGenerator,
    path_of,
};

/// What the names of events start with when they are listed among the parts of the state.
pub(crate) const EVENT: &str = "event ";

/// A marker component that splits entities into separate ECS tables, so that queries find them in another
/// order.
#[derive(Component)]
struct ShuffleMarker<const NUMBER: u8>;

/// The names of the hash's parts, then of the events.
pub(super) fn output_names(registry: &Registry) -> Vec<String> {
    let events = registry.events.iter().map(|event| format!("{EVENT}{}", event.name));
    registry.parts().map(|(name, _)| name.to_owned()).chain(events).collect()
}

/// [`Simulation::dump`], for a caller that has only the world.
pub(super) fn dump(world: &World, is_wanted: impl Fn(&str) -> bool) -> Result<Saved, Error> {
    Ok(Saved { ids: world.resource::<Ids>().all(), parts: dump_parts(world, is_wanted)? })
}

/// The parts of a [`dump`], without the list of entities.
pub(super) fn dump_parts(
    world: &World,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<SavedPart>, Error> {
    let registry = Registry::of(world);
    let mut parts = Vec::new();
    for (name, part) in registry.parts().skip(1) {
        if is_wanted(name) {
            parts.push(SavedPart {
                name: name.to_owned(),
                version: part.history.version,
                rows: rows(part, world)?,
            });
        }
    }
    for event in &registry.events {
        let name = format!("{EVENT}{}", event.name);
        if is_wanted(&name) {
            let rows = vec![(Id::default(), Value::List((event.values)(world)?))];
            parts.push(SavedPart { name, version: 1, rows });
        }
    }
    Ok(parts)
}

/// One part's values by id.
fn rows(part: &Part, world: &World) -> Result<Vec<(Id, Value)>, Error> {
    let holders = (part.holders)(world);
    let captured = (part.capture)(world, holders.len());
    let mut order: Vec<(Id, usize)> = holders.into_iter().zip(0..).collect();
    order.sort_unstable();
    order.into_iter().map(|(id, row)| Ok((id, captured.value(row)?))).collect()
}

impl Simulation {
    pub(crate) fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// The names of the hash's parts, then of the events.
    pub(crate) fn outputs(&self) -> Vec<String> {
        output_names(&self.registry)
    }

    /// A hash of each of the [`outputs`](Self::outputs).
    pub(crate) fn output_hashes(&mut self, from_scratch: bool) -> Vec<u128> {
        if from_scratch {
            self.hasher().forget();
        }
        let mut hashes: Vec<_> = self.part_hashes().iter().map(|(_, hash)| hash.0).collect();
        hashes.extend(self.registry.events.iter().map(|event| (event.digest)(&self.world)));
        hashes
    }

    /// The state, even half-way through a tick, in the parts that `is_wanted` accepts.
    pub(crate) fn dump(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Saved, Error> {
        dump(&self.world, is_wanted)
    }

    /// Whether change detection has seen a write to a component or resource after `since`.
    pub(crate) fn is_marked(&self, entity: Option<Id>, part: &str, since: Tick) -> bool {
        let ticks = || {
            let Some(id) = entity else {
                let type_id = self.registry.resource(part)?.part.type_id;
                let resource = self.world.components().get_id(type_id)?;
                return self.world.get_resource_change_ticks_by_id(resource);
            };
            let entity = self.world.entity(self.ids().entity(id)?);
            entity.get_change_ticks_by_id(self.registry.component(part)?.component)
        };
        ticks().is_none_or(|ticks| ticks.is_changed(since, self.world.read_change_tick()))
    }

    /// Spawns every entity afresh. `Entity` bits ascend in the order given, and so do the rows
    /// of each of the four markers.
    pub(crate) fn respawn(&mut self, order: &[(Id, u8)]) -> Result<(), Error> {
        let checkpoint = self.checkpoint()?;
        self.world.resource_mut::<StructuralChanges>().is_rebuilding = true;
        for (id, _) in order {
            if let Some(entity) = self.ids().entity(*id) {
                self.world.despawn(entity);
            }
        }
        let mut entities: Vec<Entity> =
            order.iter().map(|_| self.world.spawn_empty().id()).collect();
        entities.sort_unstable();
        for (entity, (id, _)) in entities.iter().zip(order) {
            self.world.entity_mut(*entity).insert(*id);
        }
        self.rebuild(&checkpoint);
        for (entity, (_, marker)) in entities.into_iter().zip(order) {
            let mut entity = self.world.entity_mut(entity);
            match marker {
                0 => entity.insert(ShuffleMarker::<0>),
                1 => entity.insert(ShuffleMarker::<1>),
                2 => entity.insert(ShuffleMarker::<2>),
                _ => entity.insert(ShuffleMarker::<3>),
            };
        }
        self.registry.audit(&mut self.world).map_err(Error::failure)?;
        self.resume()
    }

    /// The types in the world that hold state which nothing registers, each with whether it is a
    /// resource. A resource from the setup counts once it has changed after `since`.
    ///
    /// `undeclared` remembers each archetype's components that are neither registered nor a cache.
    pub(crate) fn unregistered_state(
        &self,
        since: Tick,
        undeclared: &mut Vec<Vec<ComponentId>>,
    ) -> Vec<(String, bool)> {
        let world = &self.world;
        for archetype in world.archetypes().iter().skip(undeclared.len()) {
            undeclared.push(self.registry.undeclared_in(archetype, world).collect());
        }
        let inhabited = world.archetypes().iter().zip(undeclared).filter(|(it, _)| !it.is_empty());
        let mut found = Vec::new();
        for &component in inhabited.flat_map(|(_, components)| &*components) {
            let ticks = world.get_resource_change_ticks_by_id(component);
            if ticks.is_none_or(|ticks| ticks.is_changed(since, world.read_change_tick())) {
                found.push((path_of(component, world), ticks.is_some()));
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    pub(crate) fn is_from_library(&self, command: &str) -> bool {
        self.registry.commands.iter().any(|known| known.name == command && known.is_from_library)
    }

    /// A random command of one type, unless what the generator gave is not one.
    pub(crate) fn arbitrary_command(
        &self,
        command: &str,
        generator: &mut ValueGenerator,
    ) -> Option<Value> {
        let command = &self.registry.commands[self.registry.command(command).ok()?];
        (command.arbitrary)(generator).ok()
    }

    /// `written` as the command of that name would write it, which shows where its positions are.
    pub(crate) fn retype_command(&self, name: &str, written: &Value) -> Option<Value> {
        let command = &self.registry.commands[self.registry.command(name).ok()?];
        (command.retype)(written, &|_| Ok(0)).ok()
    }

    /// Like [`retype_command`](Self::retype_command), for a component or a resource.
    pub(crate) fn retype_part(&self, name: &str, written: &Value) -> Option<Value> {
        let (_, part) = self.registry.parts().find(|(known, _)| *known == name)?;
        (part.retype)(written, &|_| Ok(0)).ok()
    }

    /// Whether the component `name` brings the component `other` with it.
    pub(crate) fn requires(&self, name: &str, other: &str) -> bool {
        let [one, other] = [name, other].map(|name| self.registry.component(name));
        one.zip(other).is_some_and(|(one, other)| one.requires(other, &self.world))
    }

    /// Rewrites the resources that came from data files.
    pub(crate) fn edit_data(
        &mut self,
        edit: &dyn Fn(&mut Value) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.registry.data.iter().try_for_each(|data| (data.edit)(&mut self.world, edit))
    }
}
