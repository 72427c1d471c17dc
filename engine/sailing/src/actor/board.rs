//! The commands `board` and `disembark`, which move an actor between a deck and the world around it.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::{Fixed, Position};
use farwater_core::sim::{Game, Id, Ids, Refusal, Sent, WorldById};
use farwater_core::space::{Parent, Poses};
use serde::{Deserialize, Serialize};

use super::{Actor, Walking};
use crate::lookup::{label, parent_of};
use crate::tile::{corner_of, tile_of};
use crate::{Collision, Level, Vessel};

/// How far to search for a free tile for the riders of a vessel that is despawned.
const SWIM_TILES: u16 = 256;
const MAX_REACH: u16 = 64;

/// The command `board`: puts an actor on a vessel's deck. The actor comes from the world that the vessel
/// is in, or from another vessel there.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Board {
    /// The actor that boards.
    pub actor: Id,
    /// The vessel to board.
    pub vessel: Id,
    /// The tile on its deck's main level. Without one, the nearest that is free.
    pub to: Option<Position>,
}

impl Board {
    /// Puts `actor` on the nearest free tile of `vessel`.
    pub fn new(actor: Id, vessel: Id) -> Self {
        Self { actor, vessel, to: None }
    }
}

/// The command `disembark`: moves an actor from a deck into the world that its vessel is in, on the
/// vessel's level.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Disembark {
    /// The actor that disembarks.
    pub actor: Id,
    /// The tile there. Without one, the nearest that is free.
    pub to: Option<Position>,
}

impl Disembark {
    /// Puts `actor` on the nearest free tile.
    pub fn new(actor: Id) -> Self {
        Self { actor, to: None }
    }
}

/// The section `[boarding]`: how far an actor can cross when it boards or disembarks.
#[derive(Resource, Clone, Copy, Deserialize)]
#[serde(default)]
struct Boarding {
    /// In tiles. A vessel at full speed can stop four short of a quay.
    reach: u16,
}

impl Default for Boarding {
    fn default() -> Self {
        Self { reach: 5 }
    }
}

pub(super) fn feature(game: &mut Game) {
    game.command("board", board).command("disembark", disembark).cache::<Boarding>();
    game.section("boarding", |boarding: Boarding, setup| {
        if !(1..=MAX_REACH).contains(&boarding.reach) {
            return Err(Error::input(format_args!("this is from 1 to {MAX_REACH}")).under("reach"));
        }
        setup.insert_resource(boarding);
        Ok(())
    });
}

/// Looks up an entity and its `T`. Without a `T`, the refusal says that the entity is not `what`.
fn find<'a, T: Component>(
    world: &'a World,
    id: Id,
    what: &str,
) -> Result<(EntityRef<'a>, &'a T), Refusal> {
    let entity = world.entity(world.resource::<Ids>().living(id)?);
    Ok((entity, entity.get().ok_or_else(|| format!("{} is not {what}", label(world, id)))?))
}

fn board(In(order): In<Sent<Board>>, world: &mut World) -> Result<(), Refusal> {
    let (boarder, actor) = find::<Actor>(world, order.actor, "an actor")?;
    let (entity, vessel) = find::<Vessel>(world, order.vessel, "a vessel")?;
    let who = label(world, order.actor);
    let what = label(world, order.vessel);
    let deck = vessel.deck().ok_or_else(|| format!("{what} has no deck"))?;
    if parent_of(boarder) == Some(order.vessel) {
        return Err(format!("{who} is aboard {what} already").into());
    }
    // The target must be in the actor's own world, or in the world that the actor's vessel is in.
    let outer = parent_of(boarder).and_then(|id| find::<Vessel>(world, id, "").ok());
    let outer = outer.map(|(entity, vessel)| (parent_of(entity), vessel.level()));
    let place = (parent_of(entity), vessel.level());
    let is_alongside = [Some((parent_of(boarder), actor.level)), outer].contains(&Some(place));
    if !is_alongside && outer.is_none_or(|(parent, _)| parent != Some(order.vessel)) {
        return Err(format!("{what} is in another world or on another level than {who}").into());
    }
    let ground = Some(Fixed::ZERO);
    cross(world, order.actor, (Some(order.vessel), deck.level()), order.to, ground)
}

fn disembark(In(order): In<Sent<Disembark>>, world: &mut World) -> Result<(), Refusal> {
    let (rider, _) = find::<Actor>(world, order.actor, "an actor")?;
    let vessel = parent_of(rider).and_then(|id| find::<Vessel>(world, id, "").ok());
    let (entity, vessel) =
        vessel.ok_or_else(|| format!("{} is not aboard", label(world, order.actor)))?;
    let height = entity.get::<Position>().map(|position| position.z);
    cross(world, order.actor, (parent_of(entity), vessel.level()), order.to, height)
}

/// Moves an actor to a free tile of another world, within the boarding reach.
fn cross(
    world: &mut World,
    id: Id,
    (parent, level): (Option<Id>, Level),
    to: Option<Position>,
    height: Option<Fixed>,
) -> Result<(), Refusal> {
    let (entity, &actor) = find::<Actor>(world, id, "an actor")?;
    let reach = world.resource::<Boarding>().reach;
    let there = Collision::of(world, parent, level);
    // The turn between the two worlds' axes, whichever way the actor itself faces.
    let facing = world.local_pose(id).map(|(pose, _)| pose.rotation.inverse());
    let near = world.pose_in(id, parent).zip(facing).map(|(pose, back)| {
        let near = actor.unturned(pose.position, pose.rotation * back);
        Position { z: height.unwrap_or(near.z), ..near }
    });
    let is_usable = |at: &Position| {
        near.is_some_and(|near| near.is_within(*at, i64::from(reach)))
            && there.is_free(actor.footprint(*at))
    };
    let found = near.and_then(|near| match to {
        Some(to) => Some(corner_of(tile_of(to), near.z)).filter(is_usable),
        None => there.nearest_free(near, actor.size, reach),
    });
    let Some(position) = found else {
        let place = parent.map_or("the root".to_owned(), |parent| label(world, parent));
        let what = if to.is_some() { "that is no" } else { "there is no" };
        return Err(
            format!("{what} free tile of {place} within {reach} of {}", label(world, id)).into()
        );
    };
    let mut entity = world.entity_mut(entity.id());
    match parent {
        Some(parent) => entity.insert(Parent(parent)),
        None => entity.remove::<Parent>(),
    };
    entity.insert((position, actor.with_level(level)));
    if let Some(mut walking) = entity.get_mut::<Walking>() {
        walking.note_teleport();
    }
    Ok(())
}

/// Puts an actor whose vessel has gone on the nearest free tile of the world that it is in now.
pub(crate) fn swim_ashore(entity: &mut EntityWorldMut, level: Level) {
    let (Some(&actor), Some(&adrift)) = (entity.get::<Actor>(), entity.get::<Position>()) else {
        return;
    };
    let world = entity.world();
    let parent = parent_of(entity.as_readonly());
    let shore = Collision::of(world, parent, level).nearest_free(adrift, actor.size, SWIM_TILES);
    // A boat can overhang the deck that carries it.
    let aboard = parent.and_then(|id| world.find_component::<Vessel>(id)?.deck()).map(|deck| {
        let tile =
            [0, 1].map(|axis| tile_of(adrift)[axis].clamp(0, i128::from(deck.size()[axis]) - 1));
        corner_of(tile, adrift.z)
    });
    entity.insert((shore.or(aboard).unwrap_or(adrift), actor.with_level(level)));
}
