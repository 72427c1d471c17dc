//! Following a route, a step or two each cycle.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::Position;
use farwater_core::sim::{ById, Clock, Events, Game, Id, Ids, Phase, Refusal, Sent, Trace};
use farwater_core::space::Parent;
use serde::{Deserialize, Serialize};

use super::Actor;
use crate::collision::Vicinity;
use crate::cycle::is_cycle;
use crate::tile::{check_loc_shape, corner_of, offset, tile_of};
use crate::{Collisions, Footprint, Goal, NoRoute, Route, Side};

/// The command `walk`. It replaces the actor's route.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Walk {
    /// The actor that walks.
    pub actor: Id,
    /// The tile to go to, in the actor's own world.
    pub to: Option<Position>,
    /// The size of an object on that tile, to go up to.
    pub object: Option<[u8; 2]>,
    /// The side of that tile that has a wall or a door, to go up to.
    pub wall: Option<Side>,
    /// In place of a tile, another actor to go up to, where it stands now.
    pub target: Option<Id>,
    /// Takes two steps in each cycle.
    #[serde(default)]
    pub run: bool,
}

impl Walk {
    /// Sends `actor` to the tile under `to`.
    pub fn new(actor: Id, to: Position) -> Self {
        Self { actor, to: Some(to), object: None, wall: None, target: None, run: false }
    }

    /// Sends `actor` up to `target`.
    pub fn up_to(actor: Id, target: Id) -> Self {
        Self { to: None, target: Some(target), ..Self::new(actor, Position::ZERO) }
    }

    /// Returns this command with `run` set.
    #[must_use]
    pub fn running(self) -> Self {
        Self { run: true, ..self }
    }

    fn check(&self, _: &World) -> Result<(), Error> {
        if self.to.is_some() == self.target.is_some() {
            return Err(Error::input("a walk has either `to` or `target`"));
        } else if self.to.is_none() && (self.object.is_some() || self.wall.is_some()) {
            return Err(Error::input("`object` and `wall` go with `to`"));
        }
        check_loc_shape(self.object, self.wall).map_err(|error| error.under("object"))
    }
}

/// The component `walking`: what is left of an actor's route. [`Walk`] sets it.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
pub struct Walking {
    route: Route,
    run: bool,
    /// Counts the actor's teleports, so that clients can tell even a short teleport from a step.
    teleports: u32,
}

impl Walking {
    /// Whether it has nowhere to go.
    pub fn is_idle(&self) -> bool {
        self.route.legs().is_empty()
    }

    pub(crate) fn teleports(&self) -> u32 {
        self.teleports
    }

    /// Takes a cycle's steps. Returns how far they go, and whether the way was barred.
    #[inline]
    fn advance(&mut self, size: u8, vicinity: &Vicinity) -> ([i32; 2], bool) {
        let mut gone = [0, 0];
        for _ in 0..1 + u8::from(self.run) {
            let Some(way) = self.route.pop() else { break };
            // A door may have shut since the route was found.
            if !vicinity.is_open(gone, size, way) {
                self.stop();
                return (gone, true);
            }
            gone = way.beyond(gone);
        }
        self.run &= !self.is_idle();
        (gone, false)
    }

    pub(super) fn stop(&mut self) {
        self.route = Route::default();
        self.run = false;
    }

    pub(super) fn note_teleport(&mut self) {
        self.stop();
        self.teleports = self.teleports.wrapping_add(1);
    }
}

pub(super) fn feature(game: &mut Game) {
    game.component::<Walking>("walking").read_only::<Walking>();
    game.trace("walking.teleports", Trace::Never).command("walk", walk).validate(Walk::check);
    game.system(Phase::Helm, take_steps);
}

fn walk(
    In(order): In<Sent<Walk>>,
    actors: ById<(Entity, &Actor, &Position, Option<&Parent>)>,
    mut walkers: Query<&mut Walking>,
    collisions: Collisions,
    ids: Res<Ids>,
    mut dead_ends: ResMut<Events<NoRoute>>,
) -> Result<(), Refusal> {
    let (entity, actor, &position, parent) = actors.get(order.actor)?;
    let to = order.to.unwrap_or(position);
    let goal = match (order.target, order.object, order.wall) {
        (Some(target), ..) => {
            let (_, other, &there, world) = actors.get(target)?;
            if (world, other.level) != (parent, actor.level) {
                return Err(format!(
                    "{} is in another world or on another level",
                    ids.label(target)
                )
                .into());
            }
            Goal::Actor(other.footprint(there))
        }
        (_, Some(size), _) => Goal::Object(Footprint::new(to, size)),
        (_, _, Some(side)) => Goal::Wall(to, side),
        _ => Goal::Tile(to),
    };
    let route = collisions.of(parent.map(|on| on.0), actor.level).route(position, actor.size, goal);
    if route.is_none() {
        dead_ends.emit(NoRoute { entity: order.actor });
    }
    if let Ok(mut walking) = walkers.get_mut(entity) {
        walking.route = route.unwrap_or_default();
        walking.run = order.run && !walking.is_idle();
    }
    Ok(())
}

fn take_steps(
    mut actors: Query<(&Id, &Actor, &mut Walking, &mut Position, Option<&Parent>)>,
    collisions: Collisions,
    clock: Res<Clock>,
    mut dead_ends: ResMut<Events<NoRoute>>,
) -> Result {
    if actors.is_empty() || !is_cycle(&clock)? {
        return Ok(());
    }
    /// Actors that are neighbours in storage are far apart on the map. Prefetching the tiles of this many
    /// at a time overlaps their cache misses.
    const BATCH: usize = 16;
    let mut barred = Vec::new();
    let mut batch = Vec::with_capacity(BATCH);
    let mut walkers = actors.iter_mut().filter(|(_, _, walking, ..)| !walking.is_idle()).peekable();
    while walkers.peek().is_some() {
        for (&id, actor, walking, position, parent) in walkers.by_ref().take(BATCH) {
            let world = collisions.of(parent.map(|on| on.0), actor.level);
            batch.push((
                id,
                actor.size,
                Vicinity::of(world, tile_of(*position)),
                walking,
                position,
            ));
        }
        for (id, size, vicinity, walking, position) in &mut batch {
            let (gone, is_barred) = walking.advance(*size, vicinity);
            **position = corner_of(offset(tile_of(**position), gone), position.z);
            if is_barred {
                barred.push(*id);
            }
        }
        batch.clear();
    }
    barred.sort_unstable();
    for entity in barred {
        dead_ends.emit(NoRoute { entity });
    }
    Ok(())
}
