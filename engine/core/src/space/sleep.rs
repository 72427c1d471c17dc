//! Entities that stand still and cost nothing.
//!
//! A sleeper has a component more, and so a table apart from those who move. Motion, the index and
//! the hash pass over a table that nobody has written to.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use serde::{Deserialize, Serialize};

use super::Driven;
use crate::math::Position;
use crate::sim::{ChangedRows, Edit, Game, Id, Phase, Refusal, Slot, Trace, is_in_play};

/// The component `stationary`: motion and spin leave the entity alone, and after a full tick it is
/// [`Asleep`]. Removing it wakes the entity.
///
/// To move one, send a `teleport` or insert a new [`Position`]: it wakes, and settles again.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick, on_remove = wake)]
#[require(Position)]
pub struct Stationary;

/// The component `asleep`, which the engine gives and takes. Do not write a sleeper's position.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[non_exhaustive]
pub struct Asleep;

/// Marks an entity that has been [`Stationary`] since this tick began. It falls [`Asleep`] on the next.
#[derive(Component, Clone, Copy, Default, Serialize, Deserialize)]
#[component(summary_tick)]
struct Settling;

pub(super) fn feature(game: &mut Game) {
    game.component::<Stationary>("stationary").guard(guard);
    game.component::<Settling>("settling").read_only::<Settling>().trace("settling", Trace::Never);
    game.component::<Asleep>("asleep").read_only::<Asleep>();
    game.system_at(Phase::Logic, Slot::First, fall_asleep);
}

fn guard(edit: &Edit, _: &World) -> Result<(), Refusal> {
    let is_both = |entity: Option<EntityRef>, components: &crate::format::Value| {
        let has = |key: &str| components.get(key).is_some();
        let is_driven = entity.is_some_and(|entity| entity.contains::<Driven>());
        let is_stationary = entity.is_some_and(|entity| entity.contains::<Stationary>());
        (is_driven || has("driven")) && (is_stationary || has("stationary"))
    };
    match *edit {
        Edit::Spawn { components } if is_both(None, components) => Err(IS_DRIVEN.into()),
        Edit::Set { entity, components } if is_both(Some(entity), components) => {
            Err(IS_DRIVEN.into())
        }
        _ => Ok(()),
    }
}

const IS_DRIVEN: &str = "what a helm, a track or a system drives cannot be stationary";

fn fall_asleep(
    waking: Query<(Entity, Has<Settling>), (With<Stationary>, Without<Asleep>)>,
    mut commands: Commands,
) {
    for (entity, has_settled) in &waking {
        if has_settled {
            commands.entity(entity).remove::<Settling>().insert(Asleep);
        } else {
            commands.entity(entity).insert(Settling);
        }
    }
}

pub(super) fn wake(mut world: DeferredWorld, context: HookContext) {
    let entity = world.entity(context.entity);
    if (entity.contains::<Asleep>() || entity.contains::<Settling>()) && is_in_play(&world) {
        world.commands().entity(context.entity).try_remove::<(Asleep, Settling)>();
    }
}

/// The lowest id among the sleepers whose positions have been written since this system last ran.
pub(crate) fn find_moved_sleeper(
    sleepers: Query<(&Id, Ref<Position>), With<Asleep>>,
) -> Option<Id> {
    let tables = sleepers.contiguous_iter().into_iter().flatten();
    let moved = tables.filter_map(|(ids, at)| {
        let is_old = |row: &usize| {
            !at.added_ticks_slice()[*row].is_newer_than(at.last_run_tick(), at.this_run_tick())
        };
        ChangedRows::of(&at)?.rows().filter(is_old).map(|row| ids[row]).min()
    });
    moved.min()
}
