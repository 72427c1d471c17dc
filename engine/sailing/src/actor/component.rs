//! The component `actor`.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use farwater_core::Error;
use farwater_core::math::{Fixed, Position, Rotation, Vector};
use farwater_core::sim::is_restoring;
use farwater_core::space::Driven;
use serde::{Deserialize, Serialize};

use super::{ActorKind, Walking};
use crate::census::note_newcomer;
use crate::cycle::ticks_per_cycle;
use crate::tile::{MAX_ACTOR_SIZE, check_size};
use crate::{Census, Footprint, Level};

/// The component `actor`: an entity that walks from tile to tile, in its parent's deck or the root.
///
/// Its [`Position`] is the south-west corner of its south-west tile. Any other that it is spawned
/// or teleported at is taken to mean the tile under it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[component(immutable, summary_tick, on_add = note_newcomer, on_insert = enter, on_discard = leave)]
#[require(Position, Walking, Driven)]
pub struct Actor {
    pub(super) kind: ActorKind,
    pub(super) size: u8,
    pub(super) level: Level,
}

impl Default for Actor {
    fn default() -> Self {
        Self::new(ActorKind::default())
    }
}

impl Actor {
    /// The most tiles along each side.
    pub const MAX_SIZE: u8 = MAX_ACTOR_SIZE;

    /// An actor of one tile, on level 0.
    pub const fn new(kind: ActorKind) -> Self {
        Self { kind, size: 1, level: Level::GROUND }
    }

    /// Returns this actor with `size` tiles along each side.
    pub fn with_size(self, size: u8) -> Result<Self, Error> {
        check_size(size, Self::MAX_SIZE).map(|()| Self { size, ..self })
    }

    /// Returns this actor on another level.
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

    pub(super) fn check(&self, world: &World) -> Result<(), Error> {
        ticks_per_cycle(world.resource())?;
        check_size(self.size, Self::MAX_SIZE).map_err(|error| error.under("size"))
    }

    /// The south-west corner that keeps the actor's centre in place, given its `corner` in axes that are
    /// rotated by `by`.
    pub(super) fn unturned(&self, corner: Position, by: Rotation) -> Position {
        let half = Fixed::from_int(self.size.into()) * Fixed::HALF;
        let to_middle = Vector::new(half, half, 0);
        corner.saturating_add(by.rotate(to_middle).unwrap_or(to_middle) - to_middle)
    }
}

/// Counts the actor and stops it, because a route is not valid after a change of size or level.
fn enter(mut world: DeferredWorld, context: HookContext) {
    count_actor(&mut world, context.entity, 1);
    if !is_restoring(&world)
        && let Some(mut walking) = world.get_mut::<Walking>(context.entity)
    {
        walking.stop();
    }
}

fn leave(mut world: DeferredWorld, context: HookContext) {
    count_actor(&mut world, context.entity, -1);
}

fn count_actor(world: &mut DeferredWorld, entity: Entity, change: isize) {
    if let Some(kind) = world.get::<Actor>(entity).map(Actor::kind)
        && let Some(mut census) = world.get_resource_mut::<Census>()
    {
        census.add(kind, change);
    }
}
