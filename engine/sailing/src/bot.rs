//! A player that sails and walks at random, to load a server.

use farwater_core::format::Value;
use farwater_core::math::{Position, Rng, Vector};
use farwater_core::net::SceneOf;
use farwater_core::sim::{Id, Order};
use farwater_core::space::Poses;
use serde::Serialize;

use crate::net::SeenWorlds;
use crate::{Board, Deck, Heading, Speed, Steer, Walk};

/// The next command of the player `own`, if it is in view. Aboard, it steers or strolls. On foot, it
/// walks, and now and then boards what it sees.
pub fn act(scene: &SceneOf<SeenWorlds>, own: Id, rng: &mut Rng) -> Option<Order> {
    let (pose, carrier) = scene.local_pose(own)?;
    let vessels: Vec<Id> = scene.vessels.values().map(|vessel| vessel.id).collect();
    let deck = scene.worlds.get(&carrier).and_then(|world| world.deck.as_ref());
    let helm = deck.and_then(Deck::helm).map(|[x, y]| Position::new(i64::from(x), i64::from(y), 0));
    let own_vessel = if vessels.contains(&own) { Some(own) } else { carrier };
    match own_vessel {
        Some(vessel) if vessel == own || rng.chance(1, 2) => {
            if let Some(helm) = helm.filter(|at| *at != pose.position) {
                return order("walk", &Walk::new(own, helm));
            }
            let heading = Heading::wrapping(rng.range(0..=2047));
            let speed = Speed::from_halves(rng.range(1..=4) as u8).unwrap_or_default();
            order("steer", &Steer::new(vessel).with_heading(heading).with_speed(speed))
        }
        None if let Some(vessel) = rng.pick(&vessels).filter(|_| rng.chance(1, 4)) => {
            order("board", &Board::new(own, *vessel))
        }
        _ => {
            let reach = if carrier.is_some() { 1 } else { 8 };
            let step = Vector::new(rng.range(-reach..=reach), rng.range(-reach..=reach), 0);
            order("walk", &Walk::new(own, pose.position.saturating_add(step)))
        }
    }
}

fn order(name: &str, command: &impl Serialize) -> Option<Order> {
    Some(Order::new(name, Value::of(command).ok()?))
}
