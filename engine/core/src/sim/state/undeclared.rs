//! Components and resources that are neither state nor a cache.
//!
//! A save leaves them out. That is harmless while they stay as the setup made them, since a world that
//! loads the save has had the same setup. Any later change to one fails its tick.

use std::collections::BTreeMap;

use bevy_ecs::archetype::{Archetype, ArchetypeId};
use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;

use super::registry::Registry;
use crate::sim::{Id, Ids, StructuralChanges};

/// The modules of the types that Bevy keeps in a world for its own use.
const BEVY_INTERNALS: [&str; 5] = [
    "bevy_ecs::entity_disabling::DefaultQueryFilters",
    "bevy_ecs::error::",
    "bevy_ecs::observer::",
    "bevy_ecs::resource::",
    "bevy_ecs::system::",
];

/// Types of Bevy's that cannot be state, by how their paths start, each with what to write instead.
const REPLACED: [(&str, &str); 3] = [
    (
        "bevy_ecs::hierarchy::",
        "give the parent a `Frame` and the child a `Parent`, and find children with `Family`",
    ),
    ("bevy_ecs::name::", "use Farwater's `Name`"),
    ("bevy_ecs::message::", "register the message with `game.message`"),
];

impl Registry {
    /// Whether `component` is registered or a cache.
    pub(crate) fn declares(&self, component: ComponentId, world: &World) -> bool {
        let type_id = world.components().get_info(component).and_then(|info| info.type_id());
        type_id.is_some_and(|type_id| {
            self.caches.contains(&type_id) || self.parts().any(|(_, part)| part.type_id == type_id)
        })
    }

    /// The components of `archetype` that are neither declared nor Bevy's own.
    pub(crate) fn undeclared_in(
        &self,
        archetype: &Archetype,
        world: &World,
    ) -> impl Iterator<Item = ComponentId> {
        // What Bevy adds to an entity of the game, such as the list of its observers, is lost with it.
        let has_id = archetype.contains(self.columns[0].component);
        archetype.iter_components().filter(move |&component| {
            let is_internal = || {
                let path = path_of(component, world);
                BEVY_INTERNALS.iter().any(|module| path.starts_with(module))
            };
            !self.declares(component, world) && (has_id || !is_internal())
        })
    }
}

pub(crate) fn path_of(component: ComponentId, world: &World) -> String {
    world.components().get_name(component).map(|name| name.to_string()).unwrap_or_default()
}

/// The name of a component's type, without its modules.
pub(crate) fn short_name(component: ComponentId, world: &World) -> String {
    let name = world.components().get_name(component);
    name.map(|name| name.shortname().to_string()).unwrap_or_default()
}

/// What to write in place of `component`, if it is one of Bevy's types that no game may leave undeclared.
pub(crate) fn replacement(component: ComponentId, world: &World) -> Option<&'static str> {
    let path = path_of(component, world);
    REPLACED.iter().find(|(module, _)| path.starts_with(module)).map(|(_, advice)| *advice)
}

/// The name of an undeclared type, why it is refused, and what to write instead.
pub(crate) fn explain(component: ComponentId, world: &World) -> String {
    let name = short_name(component, world);
    if let Some(advice) = replacement(component, world) {
        return format!("Bevy's `{name}`, which a save would lose; {advice}");
    }
    format!(
        "`{name}`, which is neither state nor a cache, so a save would lose it; register it with \
         `game.component` or `game.resource`, or declare it with `game.cache` or `game.cache_component`"
    )
}

/// A change to an undeclared component or resource.
pub(crate) struct UndeclaredChange {
    /// What was done, as the rest of a sentence about whoever did it.
    pub(crate) text: String,
    /// Bevy's change tick, which a removal does not have.
    pub(crate) at: Option<Tick>,
}

/// Finds changes to undeclared components and resources. Each tick, it looks at every entity that has one.
pub(crate) struct UndeclaredWatch {
    /// Each undeclared component, with each archetype that has it.
    watched: Vec<(ArchetypeId, ComponentId)>,
    archetypes_seen: usize,
}

impl UndeclaredWatch {
    /// Takes the world as the setup has left it.
    pub(crate) fn new(world: &mut World, registry: &Registry) -> Result<Self, String> {
        // What the setup has removed is no change.
        world.clear_trackers();
        let mut watch = Self { watched: Vec::new(), archetypes_seen: 0 };
        watch.follow_archetypes(world, registry);
        let mut given = SetupComponents::default();
        for &(archetype, component) in &watch.watched {
            for entity in world.archetypes()[archetype].entities() {
                if replacement(component, world).is_some() {
                    return Err(format!("the setup has added {}", explain(component, world)));
                }
                if let Some(id) = world.get::<Id>(entity.id()) {
                    given.0.insert(*id, component);
                }
            }
        }
        world.insert_resource(given);
        Ok(watch)
    }

    fn follow_archetypes(&mut self, world: &World, registry: &Registry) {
        for archetype in world.archetypes().iter().skip(self.archetypes_seen) {
            let undeclared = registry.undeclared_in(archetype, world);
            self.watched.extend(undeclared.map(|component| (archetype.id(), component)));
        }
        self.archetypes_seen = world.archetypes().len();
    }

    /// The earliest change after the change tick `since`.
    pub(crate) fn find_change(
        &mut self,
        since: Tick,
        world: &World,
        registry: &Registry,
    ) -> Option<UndeclaredChange> {
        self.follow_archetypes(world, registry);
        let now = world.read_change_tick();
        let writes = self.watched.iter().flat_map(|&(archetype, component)| {
            world.archetypes()[archetype].entities().iter().filter_map(move |entity| {
                let ticks = world.entity(entity.id()).get_change_ticks_by_id(component)?;
                let first = if ticks.is_added(since, now) { ticks.added } else { ticks.changed };
                ticks.is_changed(since, now).then_some((first, component))
            })
        });
        if let Some((at, component)) =
            writes.min_by_key(|(at, _)| at.get().wrapping_sub(since.get()))
        {
            let text = format!("has changed {}", explain(component, world));
            return Some(UndeclaredChange { text, at: Some(at) });
        }
        let mut components = self.watched.iter().map(|(_, component)| *component);
        let removed = components.find(|&component| {
            let is_left = |entity: Entity| {
                world.get_entity(entity).is_ok_and(|it| !it.contains_id(component))
            };
            world.removed_with_id(component).any(is_left)
        })?;
        Some(UndeclaredChange {
            text: format!("has removed {}", explain(removed, world)),
            at: None,
        })
    }
}

/// The entities to which the setup has given an undeclared component, each with one such component. Such an
/// entity cannot be put away or brought back.
#[derive(Resource, Default)]
pub(crate) struct SetupComponents(BTreeMap<Id, ComponentId>);

impl SetupComponents {
    /// Fails the tick if one of these entities is among `leaving`.
    pub(crate) fn check_leaving(world: &mut World, leaving: &[Id]) {
        let given = &world.resource::<Self>().0;
        if let Some((id, component)) = leaving.iter().find_map(|id| given.get_key_value(id)) {
            let label = world.resource::<Ids>().label(*id);
            let cause = format!("{label} is put away with {}", explain(*component, world));
            world.resource_mut::<StructuralChanges>().fail(cause);
        }
    }

    /// Fails if a restore has brought back one of these entities, which then lacks its component.
    pub(crate) fn check_kept(world: &World) -> Result<(), String> {
        let ids = world.resource::<Ids>();
        for (&id, &component) in &world.resource::<Self>().0 {
            if ids.entity(id).is_some_and(|entity| !world.entity(entity).contains_id(component)) {
                return Err(format!(
                    "{} is back without {}",
                    ids.label(id),
                    explain(component, world)
                ));
            }
        }
        Ok(())
    }
}
