//! How a page draws vessels, actors and the static map.

use farwater::Error;
use farwater::bevy_ecs::world::World;
use farwater::format::Value;
use farwater::math::{Fixed, Position};
use farwater::sailing::{Actor, ActorKind, Collision, Deck, Level, Side, StaticMap, Vessel, flags};
use farwater::sim::{Id, Simulation};
use serde_json::{Value as Json, json};

use super::shapes::{MOST_PICTURES, draw};
use super::tracks::Tracks;

/// A space for water, `#` for what is blocked, and otherwise `a` plus the bits of its four walls.
fn picture_of(tiles: &Collision, at: Position) -> char {
    let own = tiles.flags(at);
    let walls = (0..4).filter(|side| own & Side::ALL[*side].wall() != 0).map(|side| 1 << side);
    match own & flags::BLOCKED {
        _ if tiles.is_water(at) => ' ',
        0 => char::from(b'a' + walls.sum::<u8>()),
        _ => '#',
    }
}

fn deck_look(world: &World, vessel: Id, deck: &Deck) -> Json {
    let tiles = Collision::of(world, Some(vessel), deck.level());
    let size = deck.size().map(i64::from);
    let places = (0..size[1]).flat_map(|y| (0..size[0]).map(move |x| Position::new(x, y, 0)));
    let signs = String::from_iter(places.map(|at| picture_of(&tiles, at)));
    let pivot = [deck.pivot().x.to_f64(), deck.pivot().y.to_f64()];
    json!({"size": size, "pivot": pivot, "tiles": signs})
}

/// How a vessel or an actor is drawn. `None` for any other entity.
pub(super) fn look(simulation: &Simulation, id: Id) -> Result<Option<Json>, Error> {
    if let Some(vessel) = simulation.get::<Vessel>(id) {
        let deck = vessel.deck().map(|deck| deck_look(simulation.world(), id, deck));
        return Ok(Some(
            json!({"kind": "vessel", "hull": Value::of(&vessel.hull())?, "deck": deck}),
        ));
    }
    Ok(simulation.get::<Actor>(id).map(|actor| {
        let kind = if actor.kind() == ActorKind::Player { "player" } else { "npc" };
        json!({"kind": kind, "size": actor.size()})
    }))
}

pub(super) fn is_notable(simulation: &Simulation, id: Id) -> bool {
    let is_player = simulation.get::<Actor>(id).is_some_and(|it| it.kind() == ActorKind::Player);
    is_player || simulation.get::<Vessel>(id).is_some()
}

/// Draws the ground level of the static map. Returns whether some of it was left out.
pub(super) fn draw_map(world: &World, tracks: &mut Tracks) -> bool {
    let Some(map) = world.get_resource::<StaticMap>() else { return false };
    let tiles = Collision::of(world, None, Level::GROUND);
    let squares = map.squares(Level::GROUND);
    for &corner in squares.iter().take(MOST_PICTURES) {
        draw(tracks, ("map", corner, [Fixed::from_int(64); 2]), [64; 2], |at| {
            if map.covers(at, Level::GROUND) { picture_of(&tiles, at) } else { ' ' }
        });
    }
    squares.len() > MOST_PICTURES
}
