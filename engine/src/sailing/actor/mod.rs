//! Players and NPCs.

mod board;
mod walk;

use std::sync::{Mutex, PoisonError};

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use serde::{Deserialize, Serialize};

pub(crate) use self::board::swim_ashore;
pub use self::board::{Board, Disembark};
pub use self::walk::{Walk, Walking};

use super::census::{count_actor, note_newcomer};
use super::cycle::ticks_per_cycle;
use super::tile::{check_size, corner_of, tile_of};
use super::{Collision, Footprint, Level, first_of, get, label, parent_of};
use crate::Error;
use crate::math::{Fixed, Position, Rotation, Vector};
use crate::sim::{Edit, Game, Id, Layout, Refusal};
use crate::space::{Driven, Frame, Jump, Parent};

/// Who is behind an actor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ActorKind {
    /// A client.
    Player,
    /// The game.
    #[default]
    Npc,
}

/// The component `actor`: an entity that walks from tile to tile, in its parent's deck or the root.
///
/// Its [`Position`] is the south-west corner of its south-west tile. Any other that it is spawned
/// or teleported at is taken to mean the tile under it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[component(immutable, summary_tick, on_add = note_newcomer, on_insert = enter, on_discard = leave)]
#[require(Position, Walking, Driven)]
pub struct Actor {
    kind: ActorKind,
    size: u8,
    level: Level,
}

impl Default for Actor {
    fn default() -> Self {
        Self::new(ActorKind::default())
    }
}

impl Actor {
    /// The most tiles along each side.
    pub const MAX_SIZE: u8 = 16;

    /// An actor of one tile, on level 0.
    pub const fn new(kind: ActorKind) -> Self {
        Self { kind, size: 1, level: Level::GROUND }
    }

    /// The same with `size` tiles along each side.
    pub fn with_size(self, size: u8) -> Result<Self, Error> {
        check_size(size, Self::MAX_SIZE).map(|()| Self { size, ..self })
    }

    /// The same on another level.
    #[must_use]
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Player or NPC.
    pub fn kind(&self) -> ActorKind {
        self.kind
    }

    /// Its tiles along each side.
    pub fn size(&self) -> u8 {
        self.size
    }

    /// Its level in its own world.
    pub fn level(&self) -> Level {
        self.level
    }

    /// The tiles under it when it is at `position`.
    pub fn footprint(&self, position: Position) -> Footprint {
        Footprint::new(position, [self.size; 2])
    }

    fn check(&self, world: &World) -> Result<(), Error> {
        ticks_per_cycle(world.resource())?;
        check_size(self.size, Self::MAX_SIZE).map_err(|error| error.under("size"))
    }

    /// The corner that keeps its middle in place, when `corner` is in axes that are turned by `by`.
    fn unturned(&self, corner: Position, by: Rotation) -> Position {
        let half = Fixed::from_int(self.size.into()) * Fixed::HALF;
        let to_middle = Vector::new(half, half, 0);
        corner.saturating_add(by.rotate(to_middle).unwrap_or(to_middle) - to_middle)
    }
}

/// A route does not outlast a change of size or level.
fn enter(mut world: DeferredWorld, context: HookContext) {
    count_actor(&mut world, context.entity, 1);
    if Layout::is_live(&world)
        && let Some(mut walking) = world.get_mut::<Walking>(context.entity)
    {
        walking.stop();
    }
}

fn leave(mut world: DeferredWorld, context: HookContext) {
    count_actor(&mut world, context.entity, -1);
}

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
    entity.get_mut::<Walking>().into_iter().for_each(|mut walking| walking.note_teleport());
}

fn check_on_deck(world: &World, parent: Option<Id>, position: Position) -> Result<(), String> {
    match parent.filter(|_| !Collision::of(world, parent, Level::GROUND).holds(tile_of(position))) {
        Some(vessel) => Err(format!("{position} is off the deck of {}", label(world, vessel))),
        None => Ok(()),
    }
}

/// Whether all the tiles of an actor would be in its world.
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
        Edit::Spawn { components } if components.get("actor").is_some() => {
            let scatters_speed = first_of(components.get("scatter"), &["speed"]);
            first_of(Some(components), &MOTION[1..]).or(scatters_speed)
        }
        Edit::Set { entity, components } if entity.contains::<Actor>() => {
            if first_of(components.get("actor"), &["kind"]).is_some() {
                return Err("an actor keeps its kind".into());
            }
            first_of(Some(components), &MOTION)
        }
        Edit::Set { components, .. } if components.get("actor").is_some() => {
            return Err("nothing becomes an actor; spawn one instead".into());
        }
        Edit::Teleport { entity, position } if entity.contains::<Actor>() => {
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

fn riders_are_aboard() -> impl Fn(&World) -> Result<(), crate::sim::Refusal> + Send + Sync {
    let riders = Mutex::new(crate::sim::Kept::<(&Id, &Position, &Parent), With<Actor>>::default());
    move |world| {
        let riders = &mut *riders.lock().unwrap_or_else(PoisonError::into_inner);
        let lost = riders.of(world).into_iter().flat_map(|all| all.iter(world)).filter_map(
            |(id, at, on)| {
                let is_carried =
                    get::<Frame>(world, on.0).ok_or_else(|| "its vessel is gone".to_owned());
                Some((*id, is_carried.and_then(|_| check_on_deck(world, Some(on.0), *at)).err()?))
            },
        );
        lost.min()
            .map_or(Ok(()), |(id, cause)| Err(format!("{}: {cause}", label(world, id)).into()))
    }
}

pub(super) fn feature(game: &mut Game) {
    game.component::<Actor>("actor").validate(Actor::check).guard(guard);
    game.validate_spawned(check_spawned).after_jump(after_jump);
    game.add(walk::feature).add(board::feature).invariant("no rider is lost", riders_are_aboard());
}
