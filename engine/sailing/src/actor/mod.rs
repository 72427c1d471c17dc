//! Players and NPCs.

mod board;
mod component;
mod kind;
mod walk;

use std::sync::{Mutex, PoisonError};

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::{Fixed, Position, Vector};
use farwater_core::sim::{Edit, Game, Id, Refusal, WorldById};
use farwater_core::space::{Frame, Jump, Parent};

pub(crate) use self::board::swim_ashore;
pub use self::board::{Board, Disembark};
pub use self::component::Actor;
pub use self::kind::ActorKind;
pub use self::walk::{Walk, Walking};
use super::tile::{corner_of, tile_of};
use super::{Collision, Level};
use crate::lookup::{first_of, frame_of, label, parent_of};

pub(super) fn stand_on_tile(entity: &mut EntityWorldMut) {
    if entity.contains::<Actor>()
        && let Some(mut position) = entity.get_mut::<Position>()
    {
        position.set_if_neq(corner_of(tile_of(*position), position.z));
    }
}

fn after_jump(entity: &mut EntityWorldMut, jump: Jump) {
    let Some(&actor) = entity.get::<Actor>() else { return };
    if let (Jump::Reframe(rotation), Some(mut position)) = (jump, entity.get_mut::<Position>()) {
        let to_nearest = Vector::new(Fixed::HALF, Fixed::HALF, 0);
        *position = actor.unturned(*position, rotation).saturating_add(to_nearest);
    }
    stand_on_tile(entity);
    if let Some(mut walking) = entity.get_mut::<Walking>() {
        walking.note_teleport();
    }
}

fn check_on_deck(world: &World, parent: Option<Id>, position: Position) -> Result<(), String> {
    match parent.filter(|_| !Collision::of(world, parent, Level::GROUND).holds(tile_of(position))) {
        Some(vessel) => Err(format!("{position} is off the deck of {}", label(world, vessel))),
        None => Ok(()),
    }
}

/// Fails unless all the tiles of an actor at `position` would be inside its world.
fn check_fits(entity: EntityRef, position: Position, world: &World) -> Result<(), String> {
    let Some(actor) = entity.get::<Actor>() else { return Ok(()) };
    let across = i64::from(actor.size) - 1;
    check_on_deck(world, parent_of(entity), position)?;
    check_on_deck(world, parent_of(entity), position.saturating_add(Vector::new(across, across, 0)))
}

pub(super) fn check_spawned(entity: EntityRef, world: &World) -> Result<(), Error> {
    let checked = entity.get().map_or(Ok(()), |position| check_fits(entity, *position, world));
    checked.map_err(|cause| Error::input(cause).under("position"))
}

fn guard(edit: &Edit, world: &World) -> Result<(), Refusal> {
    const MOTION: [&str; 3] = ["position", "velocity", "stationary"];
    let refused = match *edit {
        Edit::Spawn { components, .. } if components.get("actor").is_some() => {
            let scatters_speed = first_of(components.get("scatter"), &["speed"]);
            first_of(Some(components), &MOTION[1..]).or(scatters_speed)
        }
        Edit::Set { entity, components, .. } if entity.contains::<Actor>() => {
            if first_of(components.get("actor"), &["kind"]).is_some() {
                return Err("an actor keeps its kind".into());
            }
            first_of(Some(components), &MOTION)
        }
        Edit::Set { components, .. } if components.get("actor").is_some() => {
            return Err("nothing becomes an actor; spawn one instead".into());
        }
        Edit::Teleport { entity, position, .. } if entity.contains::<Actor>() => {
            return Ok(check_fits(entity, position, world)?);
        }
        Edit::Reparent { entity, .. } if entity.contains::<Actor>() => {
            return Err("an actor changes worlds by `board` and `disembark`".into());
        }
        Edit::Remove { component: "actor", .. } => {
            return Err("an actor stays an actor; despawn it instead".into());
        }
        _ => None,
    };
    refused.map_or(Ok(()), |key| {
        Err(format!("an actor takes no `{key}` here; it moves by `walk` and `teleport`").into())
    })
}

fn riders_are_aboard() -> impl Fn(&World) -> Result<(), Refusal> + Send + Sync {
    let riders = Mutex::new(farwater_core::sim::CachedQuery::<
        (&Id, &Position, &Parent),
        With<Actor>,
    >::default());
    move |world| {
        let riders = &mut *riders.lock().unwrap_or_else(PoisonError::into_inner);
        let lost = riders.of(world).into_iter().flat_map(|all| all.iter(world)).filter_map(
            |(id, at, on)| {
                let is_carried = world
                    .find_component::<Frame>(on.0)
                    .ok_or_else(|| "its vessel is gone".to_owned());
                Some((*id, is_carried.and_then(|_| check_on_deck(world, Some(on.0), *at)).err()?))
            },
        );
        lost.min()
            .map_or(Ok(()), |(id, cause)| Err(format!("{}: {cause}", label(world, id)).into()))
    }
}

pub(super) fn feature(game: &mut Game) {
    game.component::<Actor>("actor")
        .validate(Actor::check)
        .guard(guard)
        .always_run_hooks::<Actor>();
    game.validate_spawned(check_spawned).after_jump(after_jump);
    game.add(walk::feature).add(board::feature).invariant("no rider is lost", riders_are_aboard());
    game.command_frame(|walk: &Walk, world| frame_of(world, walk.actor));
    game.command_frame(|board: &Board, _| Some(board.vessel));
    game.command_frame(|order: &Disembark, world| frame_of(world, frame_of(world, order.actor)?));
}
