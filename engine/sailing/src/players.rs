//! Sailing's part in `[players]`, in leaving, and in what a player may do.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::format::Value;
use farwater_core::math::Position;
use farwater_core::net::{OwnedBy, PlayerDefaults, Vehicle, check_owner};
use farwater_core::sim::{Clock, Game, Id, Refusal, Setup, WorldById};
use farwater_core::space::Parent;
use serde::Deserialize;

use crate::actor::swim_ashore;
use crate::capacity::check_room;
use crate::cycle::ticks_per_cycle;
use crate::lookup::label;
use crate::{Actor, Board, Census, Collision, Deck, Disembark, Level, Steer, Vessel, Walk};

/// Sailing's key of `[players]`, as written: the vessel that each new player gets.
#[derive(Default, Deserialize)]
#[serde(default)]
struct RawSettings {
    vessel: Option<Value>,
}

/// A rule for [`Game::open`]: the player must be aboard `vessel`, own it if anyone does, and stand
/// at its [helm](crate::Deck::helm) if it has one. A player who is the vessel passes too.
pub fn check_helm(vessel: Id, player: Id, world: &World) -> Result<(), Refusal> {
    if vessel == player {
        return Ok(());
    } else if world.find_component::<OwnedBy>(vessel).is_some() {
        check_owner(vessel, player, world)?;
    }
    let deck = world.find_component::<Vessel>(vessel).and_then(Vessel::deck);
    let is_at_helm =
        deck.and_then(|deck| Some((deck.helm()?, deck.level()))).is_none_or(|(helm, level)| {
            let tile =
                world.find_component::<Position>(player).map(|at| [at.x.floor(), at.y.floor()]);
            tile == Some(helm.map(i128::from))
                && world.find_component::<Actor>(player).map(Actor::level) == Some(level)
        });
    if world.find_component(player) != Some(&Parent(vessel)) || !is_at_helm {
        let player = label(world, player);
        let vessel = label(world, vessel);
        return Err(format!("{player} is not at the helm of {vessel}").into());
    }
    Ok(())
}

/// Where a new player stands: at the helm, or else on the free tile nearest to the middle.
fn starting_tile(world: &World, vessel: Id) -> Option<Position> {
    let deck: &Deck = world.find_component::<Vessel>(vessel)?.deck()?;
    let [x, y] = deck.helm().unwrap_or(deck.size().map(|tiles| tiles / 2)).map(i64::from);
    let tiles = Collision::of(world, Some(vessel), deck.level());
    let wanted = Position::new(x, y, 0);
    Some(tiles.nearest_free(wanted, 1, 64).filter(|_| deck.helm().is_none()).unwrap_or(wanted))
}

fn load(RawSettings { vessel }: RawSettings, setup: &mut Setup) -> Result<(), Error> {
    let Some(table) = vessel else { return Ok(()) };
    let has_deck = table.get("vessel").and_then(|vessel| vessel.get("deck")).is_some();
    let seat = |world: &World, vessel| starting_tile(world, vessel).unwrap_or_default();
    Vehicle::new("vessel", table, seat).give_to_new_players(setup)?;
    Error::require(has_deck, "vessel", || {
        "players start aboard it, so it needs a `vessel` with a `deck`".into()
    })
}

/// Makes players actors by default, unless they have `vessel` or `visible`, or the tick does not divide
/// the cycle.
fn add_actor(player: &mut PlayerDefaults, clock: &Clock) {
    if !player.has("vessel") && !player.has("visible") && ticks_per_cycle(clock).is_ok() {
        player.add("actor", Value::table([("kind", "player".into())]));
    }
    if player.has("actor") {
        player.limit(Census::MAX_PLAYERS as u32);
    }
}

pub(super) fn feature(game: &mut Game) {
    game.extend_section("players", load).entity_tables("players.vessel").player_defaults(add_actor);
    game.leaves_with_owner::<Vessel>().validate_return(check_room);
    game.on_stranded(|entity| swim_ashore(entity, Level::GROUND));
    game.open(|walk: &Walk, player, world| check_owner(walk.actor, player, world));
    game.open(|board: &Board, player, world| check_owner(board.actor, player, world));
    game.open(|order: &Disembark, player, world| check_owner(order.actor, player, world));
    game.open(|steer: &Steer, player, world| check_helm(steer.vessel, player, world));
}
