//! Access to a simulation's internals, for the determinism checks only.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentInfo;
use bevy_ecs::prelude::*;

use crate::Error;
use crate::format::Value;
use crate::sim::{Id, Part, Saved, SavedPart, Simulation, StructuralChanges, ValueGenerator};

/// What the names of events start with when they are listed among the parts of the state.
pub(crate) const EVENT: &str = "event ";

/// A marker component that splits entities into separate ECS tables, so that queries find them in another
/// order.
#[derive(Component)]
struct ShuffleMarker<const NUMBER: u8>;

impl Simulation {
    pub(crate) fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// The names of the hash's parts, then of the events.
    pub(crate) fn outputs(&self) -> Vec<String> {
        let events = self.registry.events.iter().map(|event| format!("{EVENT}{}", event.name));
        self.registry.parts().map(|(name, _)| name.to_owned()).chain(events).collect()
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
        Ok(Saved { ids: self.ids().all(), parts: self.dump_parts(is_wanted)? })
    }

    /// The parts of a [`dump`](Self::dump), without the list of entities.
    pub(crate) fn dump_parts(
        &self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<SavedPart>, Error> {
        let mut parts = Vec::new();
        for (name, part) in self.registry.parts().skip(1) {
            if is_wanted(name) {
                let rows = self.rows(part, &(part.holders)(&self.world))?;
                parts.push(SavedPart {
                    name: name.to_owned(),
                    version: part.history.version,
                    rows,
                });
            }
        }
        for event in &self.registry.events {
            let name = format!("{EVENT}{}", event.name);
            if is_wanted(&name) {
                let rows = vec![(Id::default(), Value::List((event.values)(&self.world)?))];
                parts.push(SavedPart { name, version: 1, rows });
            }
        }
        Ok(parts)
    }

    /// One part's values by id.
    fn rows(&self, part: &Part, holders: &[Id]) -> Result<Vec<(Id, Value)>, Error> {
        let captured = (part.capture)(&self.world, holders.len());
        let mut order: Vec<(Id, usize)> = holders.iter().copied().zip(0..).collect();
        order.sort_unstable();
        order.into_iter().map(|(id, row)| Ok((id, captured.value(row)?))).collect()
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
    /// `declared` remembers, by the index of each component, whether it is registered or a cache.
    pub(crate) fn unregistered_state(
        &self,
        since: Tick,
        declared: &mut Vec<Option<bool>>,
    ) -> Vec<(String, bool)> {
        let world = &self.world;
        let mut found = Vec::new();
        let inhabited = world.archetypes().iter().filter(|archetype| !archetype.is_empty());
        for id in inhabited.flat_map(|archetype| archetype.iter_components()) {
            declared.resize(declared.len().max(id.index() + 1), None);
            let info = || world.components().get_info(id);
            if *declared[id.index()]
                .get_or_insert_with(|| info().is_none_or(|it| self.is_declared(it)))
            {
                continue;
            }
            let ticks = world.get_resource_change_ticks_by_id(id);
            if ticks.is_none_or(|ticks| ticks.is_changed(since, world.read_change_tick())) {
                found.extend(info().map(|info| (info.name().to_string(), ticks.is_some())));
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    fn is_declared(&self, component: &ComponentInfo) -> bool {
        let is_known = component.type_id().is_some_and(|type_id| {
            self.registry.caches.contains(&type_id)
                || self.registry.parts().any(|(_, part)| part.type_id == type_id)
        });
        // Bevy keeps its observers and systems in entities too.
        is_known || component.name().starts_with("bevy_")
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
        (command.retype)(written).ok()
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
