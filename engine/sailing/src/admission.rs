//! Validates new actors and vessels, whether a command or a system spawned them.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::sim::{Clock, Events, Game, Id, Ids, Phase, Refused, Slot};

use crate::capacity::check_room;
use crate::lookup::label;
use crate::{Actor, Census, Vessel, actor, vessel};

pub(super) fn feature(game: &mut Game) {
    game.cache::<Census>().admit_spawned(admit).on_start(refuse_newcomers);
    game.system_at(Phase::Poses, Slot::First, refuse_newcomers);
    game.system_at(Phase::Origins, Slot::First, refuse_newcomers);
}

fn admit(entity: &mut EntityWorldMut) -> Result<(), Error> {
    if !entity.contains::<Actor>() && !entity.contains::<Vessel>() {
        return Ok(());
    }
    let own = entity.id();
    entity.resource_mut::<Census>().newcomers.remove(&own);
    actor::stand_on_tile(entity);
    check_room(entity.as_readonly(), entity.world())
}

/// Despawns the new actors and vessels that break a rule, highest id first. This is needed because
/// systems spawn without a command's checks.
fn refuse_newcomers(world: &mut World) -> Result {
    if world.resource::<Census>().newcomers.is_empty() {
        return Ok(());
    }
    let newcomers = std::mem::take(&mut world.resource_mut::<Census>().newcomers);
    let mut newcomers =
        Vec::from_iter(newcomers.iter().filter_map(|e| world.get::<Id>(*e).copied()));
    newcomers.sort_unstable();
    for id in newcomers.into_iter().rev() {
        let Some(entity) = world.resource::<Ids>().entity(id) else { continue };
        actor::stand_on_tile(&mut world.entity_mut(entity));
        let checks = [check_room, actor::check_spawned, vessel::check_spawned];
        let Err(error) = checks.iter().try_for_each(|check| check(world.entity(entity), world))
        else {
            continue;
        };
        let reason = format!("{}: {}", label(world, id), error.message());
        if world.resource::<Clock>().tick() == 0 {
            return Err(reason.into());
        }
        world.despawn(entity);
        world.resource_mut::<Events<Refused>>().emit(Refused::new("spawn", reason));
    }
    Ok(())
}
