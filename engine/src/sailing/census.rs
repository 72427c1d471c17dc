//! How many actors and vessels there can be, and where.

use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;

use super::{Actor, ActorKind, Vessel, actor, label, parent_of, vessel};
use crate::Error;
use crate::sim::{Clock, Events, Game, Id, Ids, Layout, Phase, Refused, Slot};
use crate::space::{Family, Parent};

/// A resource that counts the actors of all worlds. Those that are put away do not count.
#[derive(Resource, Default)]
pub struct Census {
    actors: [usize; 2],
    /// Actors and vessels that have not been held against the limits yet.
    newcomers: EntityHashSet,
}

impl Census {
    /// The most players in all worlds together.
    pub const MAX_PLAYERS: usize = 2047;
    /// The most NPCs in all worlds together.
    pub const MAX_NPCS: usize = 65_535;
    /// The most vessels in one world.
    pub const MAX_VESSELS: usize = 2048;

    /// How many there are.
    pub fn count(&self, kind: ActorKind) -> usize {
        self.actors[kind as usize]
    }
}

pub(super) fn feature(game: &mut Game) {
    game.cache::<Census>().admit_spawned(admit).on_start(refuse_newcomers);
    game.system_at(Phase::Poses, Slot::Opening, refuse_newcomers);
    game.system_at(Phase::Origins, Slot::Opening, refuse_newcomers);
}

pub(super) fn note_newcomer(mut world: DeferredWorld, context: HookContext) {
    if Layout::is_live(&world)
        && let Some(mut census) = world.get_resource_mut::<Census>()
    {
        census.newcomers.insert(context.entity);
    }
}

pub(super) fn count_actor(world: &mut DeferredWorld, entity: Entity, change: isize) {
    if let Some(kind) = world.get::<Actor>(entity).map(Actor::kind)
        && let Some(mut census) = world.get_resource_mut::<Census>()
    {
        census.actors[kind as usize] = census.count(kind).saturating_add_signed(change);
    }
}

/// Fails if the world of `parent` has no room for `more` vessels beside those that it has.
pub(super) fn check_berths(world: &World, parent: Option<Id>, more: usize) -> Result<(), Error> {
    let (vessel, carried) = (world.component_id::<Vessel>(), world.component_id::<Parent>());
    let count = |is_carried: bool| -> usize {
        let all = world.archetypes().iter().filter(|all| vessel.is_some_and(|id| all.contains(id)));
        let wanted = all.filter(|all| carried.is_some_and(|id| all.contains(id)) == is_carried);
        wanted.map(|all| all.len() as usize).sum()
    };
    let is_full = |count: usize| count + more > Census::MAX_VESSELS;
    let is_aboard = |id: &Id| super::get::<Vessel>(world, *id).is_some();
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

/// Fails if an actor or a vessel that has just come is one too many.
pub(crate) fn check_room(entity: EntityRef, world: &World) -> Result<(), Error> {
    let Some(kind) = entity.get::<Actor>().map(Actor::kind) else {
        let is_vessel = entity.contains::<Vessel>();
        return if is_vessel { check_berths(world, parent_of(entity), 0) } else { Ok(()) };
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

fn admit(entity: &mut EntityWorldMut) -> Result<(), Error> {
    if !entity.contains::<Actor>() && !entity.contains::<Vessel>() {
        return Ok(());
    }
    let own = entity.id();
    entity.resource_mut::<Census>().newcomers.remove(&own);
    actor::stand_on_tile(entity);
    check_room(entity.as_readonly(), entity.world())
}

/// Systems spawn without a command's checks. What breaks a rule goes again, highest id first.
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
        world
            .resource_mut::<Events<Refused>>()
            .emit(Refused { command: "spawn".to_owned(), reason });
    }
    Ok(())
}
