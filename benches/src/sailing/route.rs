//! The same routes from Farwater and from rsmod-pathfinder.

use farwater::prelude::*;
use farwater::sailing::{Collision, Goal, Level, StaticMap, use_map};

use crate::{Comparison, in_turns};
use farwater_rsmod::{Ground, Peer, Target, Tile, position, turning_points};

/// The microseconds that a route takes us and the peer.
fn time(grounds: &[Ground], trips: &[[Tile; 2]]) -> Result<[f64; 2], String> {
    let mut map = StaticMap::default();
    let mut peer = Peer::default();
    grounds.iter().for_each(|ground| ground.draw(&mut map, &mut peer));
    let simulation = Simulation::builder(move |game| use_map(game, map)).build();
    let simulation = simulation.map_err(|error| error.to_string())?;
    let ours = |&[start, goal]: &[Tile; 2]| {
        let world = Collision::of(simulation.world(), None, Level::GROUND);
        turning_points(world.route(position(start), 1, Goal::Tile(position(goal))), start)
    };
    let mut theirs = |&[start, goal]: &[Tile; 2]| peer.route(start, 1, Target::tile(goal));
    let mut own = Vec::new();
    let mut other = Vec::new();
    let times = in_turns(
        40,
        [&mut || own = trips.iter().map(ours).collect(), &mut || {
            other = trips.iter().map(&mut theirs).collect()
        }],
    );
    if own != other || own.iter().all(Vec::is_empty) {
        return Err("the routes differ".to_owned());
    }
    Ok(times.map(|timing| timing.millis() * 1e3 / trips.len() as f64))
}

pub(crate) fn compare() -> Result<Comparison, String> {
    let mut rng = super::rng("towns");
    let town = |number: i32| {
        Ground::random(&mut rng, [200 + 203 * number, 300], 128, 10 + 3 * number as u64)
    };
    let towns = Vec::from_iter((0..16).map(town));
    let mut trip = |town: &Ground| {
        [town.corner.map(|at| at + 64), town.corner.map(|at| at + rng.below(128) as i32)]
    };
    let trips = Vec::from_iter(towns.iter().flat_map(|town| [(); 32].map(|()| trip(town))));
    let mut results = vec![("generated towns".to_owned(), time(&towns, &trips)?)];
    for path in Ground::real_maps() {
        let (ground, [start, goal, _]) = Ground::read(&path);
        let name = path.file_stem().unwrap_or_default().display().to_string();
        results.push((name, time(&[ground], &[[start, goal]; 200])?));
    }
    let line = |(name, [ours, theirs]): &(String, [f64; 2])| {
        format!("{name} {:.1} ({ours:.1} µs, rsmod-pathfinder {theirs:.1})", theirs / ours)
    };
    Ok(Comparison {
        ratio: results.iter().map(|(_, [ours, theirs])| theirs / ours).fold(f64::MAX, f64::min),
        detail: Vec::from_iter(results.iter().map(line)).join("; "),
    })
}
