//! Sailing's updates of 2,000 players who wander about one square, beside `rsbuf`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use farwater::Error;
use farwater::prelude::*;
use farwater::sailing::{Level, StaticMap, use_map};

use super::ours::{Server, number_of, positions};
use super::rsbuf::{Rsbuf, Tile};
use super::{Race, WARM_UP};
use crate::Comparison;
use crate::sailing::wander::{Home, WANDER, wander};

const PLAYERS: usize = 2000;
/// The south-west tile of the square of homes. The peer has no negative coordinates.
const CORNER: i64 = 3200;
/// The tiles along the square's edge. The fullest view then stays under both sides' caps, of 255 and 250,
/// above which they would choose different players.
const EDGE: i64 = 104;
/// How far a player sees along each axis, on both sides.
const RANGE: i32 = 15;
const CYCLES: usize = 100;

/// The peer's state is global, so a process can run this only once.
static RACE: LazyLock<Result<Race, String>> = LazyLock::new(race);

fn simulation() -> Result<Simulation, Error> {
    let mut map = StaticMap::default();
    let land = || i128::from(CORNER - WANDER)..i128::from(CORNER + EDGE + WANDER);
    for x in land() {
        for y in land() {
            map.set_land([x, y], Level::GROUND, 0)?;
        }
    }
    let builder = Simulation::builder(move |game| {
        use_map(game.add(farwater::standard), map);
        game.cache_component::<Home>().system(Phase::Logic, wander);
    });
    builder
        .populate(|setup| {
            let mut rng = Clock::default().random("homes", Id::default());
            let mut axis = || rng.range(CORNER..=CORNER + EDGE - 1);
            for _ in 0..PLAYERS {
                let at = Position::new(axis(), axis(), 0);
                setup.spawn((Actor::new(ActorKind::Player), at, Home(at)));
            }
            Ok(())
        })
        .build()
}

fn tile(position: Position) -> Tile {
    [position.x, position.y].map(|axis| axis.floor() as i32)
}

/// The players in range of one, with that one, by their numbers.
fn true_view(tiles: &[Tile], viewer: usize) -> BTreeMap<usize, Tile> {
    let is_near = |at: Tile| (0..2).all(|axis| (at[axis] - tiles[viewer][axis]).abs() <= RANGE);
    tiles.iter().copied().enumerate().filter(|(_, at)| is_near(*at)).collect()
}

fn race() -> Result<Race, String> {
    let text = |error: Error| error.to_string();
    let tiles = |simulation: &Simulation| Vec::from_iter(positions(simulation, PLAYERS).map(tile));
    let mut simulation = simulation().map_err(text)?;
    let start = tiles(&simulation);
    let mut ours = Server::new(PLAYERS, farwater::sync::Forms::POSES);
    let mut peer = Rsbuf::new(&start)?;
    let mut ticks = Vec::new();
    for _ in 0..WARM_UP + CYCLES {
        simulation.step().map_err(text)?;
        let our_cost = ours.update(&simulation).map_err(text)?;
        ticks.push([our_cost, peer.update(&tiles(&simulation))?]);
    }
    let end = tiles(&simulation);
    if start.iter().zip(&end).filter(|(start, end)| start != end).count() < PLAYERS / 2 {
        return Err("most players have not walked".into());
    }
    let mut in_views = 0;
    for client in 0..PLAYERS {
        let truth = true_view(&end, client);
        let players = ours.scene(client).worlds.values().flat_map(|world| world.players.values());
        let held = players.map(|seen| (number_of(seen.id), tile(seen.position))).collect();
        for (side, held) in [("farwater", held), ("rsbuf", peer.held_by(client))] {
            if held != truth {
                return Err(format!("client {client} of {side} has the wrong view"));
            }
        }
        in_views += truth.len();
    }
    Ok(Race {
        peer_name: "rsbuf",
        clients: PLAYERS,
        ticks: ticks.split_off(WARM_UP),
        in_view: in_views / PLAYERS,
    })
}

pub(crate) fn compare_time() -> Result<Comparison, String> {
    Ok(RACE.as_ref()?.compare_time())
}

pub(crate) fn compare_bytes() -> Result<Comparison, String> {
    Ok(RACE.as_ref()?.compare_bytes())
}
