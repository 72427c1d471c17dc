//! Finding what has changed since a tool last looked, without reading any value.

use std::collections::BTreeMap;

use bevy_ecs::archetype::ArchetypeId;
use bevy_ecs::change_detection::{ComponentTicks, Tick};
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;

use crate::sim::{ChangeWindow, Id, Simulation};

/// What a [`StateWatch`] has found.
#[derive(Default)]
#[non_exhaustive]
pub struct StateChanges {
    /// The watched entities that have changed, each with the components that were written, added or removed.
    /// One that has just come to be watched has all of its own.
    pub entities: Vec<(Id, Vec<&'static str>)>,
    /// The resources that were written.
    pub resources: Vec<&'static str>,
}

/// Follows some entities and the resources of one simulation by their change ticks. Looking costs a few
/// nanoseconds for each component of a watched entity.
#[derive(Default)]
pub struct StateWatch {
    /// Each entity with the archetype that it had at the last look.
    watched: BTreeMap<Id, Option<ArchetypeId>>,
    /// The registered components of each archetype, by its number.
    archetypes: Vec<Vec<(&'static str, ComponentId)>>,
    seen: Option<Tick>,
}

impl StateWatch {
    /// Watches an entity until it is gone.
    pub fn add(&mut self, id: Id) {
        self.watched.entry(id).or_default();
    }

    /// Stops watching the entities that are gone, and returns them.
    pub fn take_gone(&mut self, simulation: &Simulation) -> Vec<Id> {
        let ids = simulation.ids();
        self.watched.extract_if(.., |id, _| ids.entity(*id).is_none()).map(|(id, _)| id).collect()
    }

    /// The entities, watched or not, that have come since the last [`take_changes`](Self::take_changes), in order.
    pub fn arrivals(&self, simulation: &Simulation) -> Vec<Id> {
        let world = simulation.world();
        let window = ChangeWindow::since(self.seen, world);
        let archetypes = world.archetypes().iter();
        let touched = archetypes.filter(|it| window.touches::<Id>(world, it.table_id()));
        let ids = touched
            .flat_map(|it| it.entities())
            .filter_map(|it| world.entity(it.id()).get_ref::<Id>());
        let mut arrivals = Vec::from_iter(ids.filter(|id| window.holds(id.added())).map(|id| *id));
        arrivals.sort_unstable();
        arrivals
    }

    /// What has changed since the last call.
    pub fn take_changes(&mut self, simulation: &Simulation) -> StateChanges {
        let world = simulation.world();
        let window = ChangeWindow::since(self.seen, world);
        self.seen = Some(window.seen());
        for archetype in world.archetypes().iter().skip(self.archetypes.len()) {
            let columns = simulation.registry.components().iter().map(|it| (it.name, it.component));
            self.archetypes.push(columns.filter(|(_, id)| archetype.contains(*id)).collect());
        }
        let is_new =
            |ticks: Option<ComponentTicks>| ticks.is_none_or(|it| window.holds(it.changed));
        let mut changes = StateChanges::default();
        let ids = simulation.ids();
        for (&id, known) in &mut self.watched {
            let Some(entity) = ids.entity(id).map(|entity| world.entity(entity)) else { continue };
            let archetype = entity.archetype().id();
            let own = self.archetypes[archetype.index()].iter();
            let earlier = known.replace(archetype);
            let mut names = Vec::new();
            if earlier == Some(archetype) {
                let written = own.filter(|(_, id)| is_new(entity.get_change_ticks_by_id(*id)));
                names.extend(written.map(|(name, _)| *name));
            } else {
                let former = earlier.iter().flat_map(|earlier| &self.archetypes[earlier.index()]);
                let removed = former.filter(|(_, id)| !entity.contains_id(*id));
                names.extend(own.chain(removed).map(|(name, _)| *name));
            }
            if earlier.is_none() || !names.is_empty() {
                changes.entities.push((id, names));
            }
        }
        for resource in &simulation.registry.resources {
            let id = world.components().get_id(resource.part.type_id);
            if is_new(id.and_then(|id| world.get_resource_change_ticks_by_id(id))) {
                changes.resources.push(resource.name);
            }
        }
        changes
    }
}
