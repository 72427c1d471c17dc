//! Whether there is room for one more actor or vessel.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::sim::{Id, WorldById};
use farwater_core::space::{Family, Parent};

use crate::lookup::{label, parent_of};
use crate::{Actor, ActorKind, Census, Vessel};

/// Fails if the world of `parent` has no room for `more` vessels beside those that it has.
pub(super) fn check_room_for_vessels(
    world: &World,
    parent: Option<Id>,
    more: usize,
) -> Result<(), Error> {
    let vessel = world.component_id::<Vessel>();
    let carried = world.component_id::<Parent>();
    let count = |is_carried: bool| -> usize {
        let all = world.archetypes().iter().filter(|all| vessel.is_some_and(|id| all.contains(id)));
        let wanted = all.filter(|all| carried.is_some_and(|id| all.contains(id)) == is_carried);
        wanted.map(|all| all.len() as usize).sum()
    };
    let is_full = |count: usize| count + more > Census::MAX_VESSELS;
    let is_aboard = |id: &Id| world.find_component::<Vessel>(*id).is_some();
    let aboard = |parent| world.resource::<Family>().children(parent).filter(is_aboard).count();
    if is_full(count(parent.is_some())) && parent.is_none_or(|parent| is_full(aboard(parent))) {
        let place = parent.map_or("the root".to_owned(), |parent| label(world, parent));
        return Err(Error::input(format_args!(
            "{place} holds at most {} vessels",
            Census::MAX_VESSELS
        )));
    }
    Ok(())
}

/// Fails if a newly added actor or vessel exceeds the limit for its kind.
pub(crate) fn check_room(entity: EntityRef, world: &World) -> Result<(), Error> {
    let Some(kind) = entity.get::<Actor>().map(Actor::kind) else {
        let is_vessel = entity.contains::<Vessel>();
        return if is_vessel {
            check_room_for_vessels(world, parent_of(entity), 0)
        } else {
            Ok(())
        };
    };
    let (most, what) = match kind {
        ActorKind::Player => (Census::MAX_PLAYERS, "players"),
        ActorKind::Npc => (Census::MAX_NPCS, "NPCs"),
    };
    if world.resource::<Census>().count(kind) > most {
        return Err(Error::input(format_args!("a server holds at most {most} {what}")));
    }
    Ok(())
}
