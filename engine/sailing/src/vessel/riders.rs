//! What becomes of a deck's world when its vessel goes.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use farwater_core::sim::{Id, Ids, is_restoring};
use farwater_core::space::Family;

use super::Vessel;
use crate::{Level, actor, zone};

/// The hook for a removed vessel: despawns its scenery and moves its riders to the vessel's level. It
/// runs after the frame's hook, so the riders are in the vessel's parent by the time the queued command
/// runs.
pub(super) fn put_ashore(mut world: DeferredWorld, context: HookContext) {
    let entity = world.entity(context.entity);
    let is_live = !is_restoring(&world);
    let (Some(id), Some(vessel), true) = (entity.get::<Id>(), entity.get::<Vessel>(), is_live)
    else {
        return;
    };
    let riders = Vec::from_iter(world.resource::<Family>().children(*id));
    let level = vessel.level;
    world.commands().queue(move |world: &mut World| {
        for rider in riders {
            land(world, rider, level);
        }
    });
}

fn land(world: &mut World, rider: Id, level: Level) {
    let Some(rider) = world.resource::<Ids>().entity(rider) else { return };
    let mut rider = world.entity_mut(rider);
    if zone::is_scenery(rider.as_readonly()) {
        rider.despawn();
    } else if let Some(mut vessel) = rider.get_mut::<Vessel>() {
        vessel.level = level;
    } else {
        actor::swim_ashore(&mut rider, level);
    }
}
