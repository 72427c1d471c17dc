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
use crate::sim::{
    ChangedRows, Edit, Game, Id, Ids, Phase, Refusal, Slot, TickStart, Trace, is_restoring,
};

/// The component `stationary`: motion and spin leave the entity alone, and after a full tick it is
/// [`Asleep`]. Removing it wakes the entity.
///
/// One whose [`Position`] is written wakes, and settles again.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick, on_remove = wake)]
#[require(Position)]
pub struct Stationary;

/// The component `asleep`, which the engine gives and takes.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[non_exhaustive]
pub struct Asleep;

/// Marks an entity that has been [`Stationary`] since this tick began. It falls [`Asleep`] on the next.
#[derive(Component, Clone, Copy, Default, Serialize, Deserialize)]
#[component(summary_tick)]
pub(super) struct Settling;

pub(super) fn feature(game: &mut Game) {
    game.component::<Stationary>("stationary").guard(guard);
    game.always_run_hooks::<Stationary>().always_run_hooks::<Position>();
    game.component::<Settling>("settling").read_only::<Settling>().trace("settling", Trace::Never);
    game.component::<Asleep>("asleep").read_only::<Asleep>();
    game.system_at(Phase::Logic, Slot::First, fall_asleep);
    game.system_at(Phase::Streaming, Slot::Last, wake_moved_sleepers).on_arrival(stay_asleep);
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
    if (entity.contains::<Asleep>() || entity.contains::<Settling>()) && !is_restoring(&world) {
        world.commands().entity(context.entity).try_remove::<(Asleep, Settling)>();
    }
}

/// Marks the sleep of arrivals as newer than their positions, which an arrival also writes.
fn stay_asleep(world: &mut World, arrivals: &[Id]) {
    for &id in arrivals {
        let entity = world.resource::<Ids>().entity(id);
        if let Some(mut asleep) = entity.and_then(|entity| world.get_mut::<Asleep>(entity)) {
            asleep.set_changed();
        }
    }
}

/// Wakes the sleepers whose positions have been written in place on this tick.
fn wake_moved_sleepers(
    sleepers: Query<(Entity, Ref<Position>, Ref<Asleep>)>,
    start: Res<TickStart>,
    mut commands: Commands,
) -> Result {
    for (entities, positions, marks) in sleepers.contiguous_iter()? {
        let now = positions.this_run_tick();
        for row in ChangedRows::of(&positions).into_iter().flat_map(ChangedRows::rows) {
            // A restore writes before the tick, and `stay_asleep` follows an arrival.
            let written = positions.changed_ticks_slice()[row];
            if written.is_newer_than(start.0, now)
                && written.is_newer_than(marks.changed_ticks_slice()[row], now)
            {
                commands.entity(entities[row]).remove::<Asleep>();
            }
        }
    }
    Ok(())
}
