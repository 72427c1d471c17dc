//! A million entities that move at 30 m/s and each get an f32 transform, 60 times a second.

mod floor;
mod ours;
mod peer;

use std::collections::HashSet;

use farwater::glam::{DVec3, Vec3};
use farwater::math::{Fixed, Vector};
use farwater::sim::{Clock, Id};

use crate::timing::WARM_UP;
use crate::{Comparison, in_turns};

const ENTITIES: u64 = 1_000_000;
const CELL: f32 = 100.0;
/// Half the edge of a cube with ten entities to a cell.
const REACH: i64 = 2321;
const SPEED: i32 = 30;
const RATE: u32 = 60;
const ROUNDS: usize = 61;

#[derive(Clone, Copy)]
struct Mover {
    start: Vector,
    velocity: Vector,
}

fn crowd() -> Vec<Mover> {
    let mover = |number| {
        let mut rng = Clock::default().random("crowd", Id::nth(number));
        let mut axis = || Fixed::from_int(rng.range(-REACH..=REACH - 1)) + rng.unit();
        let start = Vector::new(axis(), axis(), axis());
        let velocity = rng.in_ball(Fixed::ONE).with_length(SPEED.into()).unwrap_or_default();
        Mover { start, velocity }
    };
    (0..ENTITIES).map(mover).collect()
}

fn wide(vector: Vector) -> DVec3 {
    DVec3::new(vector.x.to_f64(), vector.y.to_f64(), vector.z.to_f64())
}

/// Checks every entity's f32 translation, in the order of the crowd, against f64 arithmetic.
fn check(who: &str, crowd: &[Mover], translations: &[Vec3]) -> Result<(), String> {
    let seconds = (WARM_UP + ROUNDS) as f64 / f64::from(RATE);
    let arrived = crowd.iter().zip(translations).filter(|(mover, found)| {
        (wide(mover.start) + wide(mover.velocity) * seconds).distance(found.as_dvec3()) < 0.01
    });
    match arrived.count() {
        count if count == crowd.len() => Ok(()),
        count => Err(format!("{who} put only {count} of {} entities in place", crowd.len())),
    }
}

pub(crate) fn compare_moving() -> Result<Comparison, String> {
    let crowd = crowd();
    let (mut one, mut two) = (ours::Ours::new(&crowd, 1)?, ours::Ours::new(&crowd, 2)?);
    let (mut peer, mut floor) = (peer::BigSpace::new(&crowd), floor::Floor::new(&crowd));
    let [one_time, peer_time, floor_time, two_time] = in_turns(
        ROUNDS,
        [&mut || one.tick(), &mut || peer.tick(), &mut || floor.tick(), &mut || two.tick()],
    );
    check("farwater", &crowd, &one.translations())?;
    check("farwater on two threads", &crowd, &two.translations())?;
    check("big_space", &crowd, &peer.translations())?;
    check("the floor", &crowd, &floor.translations())?;
    let to_floor = floor_time.millis() / one_time.millis();
    let on_two = peer_time.millis() / two_time.millis();
    Ok(Comparison {
        ratio: peer_time.millis() / one_time.millis(),
        detail: format!(
            "farwater {one_time}, big_space {peer_time}; \
             {to_floor:.2} against the bare-ECS floor, {floor_time}; \
             {on_two:.2} with farwater on two threads, {two_time}"
        ),
    })
}

pub(crate) fn compare_hashing() -> Result<Comparison, String> {
    let crowd = crowd();
    let (mut plain, mut hashed) = (ours::Ours::new(&crowd, 1)?, ours::Ours::new(&crowd, 1)?);
    let (mut floor, mut hashes) = (floor::Floor::new(&crowd), HashSet::new());
    let mut hashed_tick = || {
        hashed.tick();
        hashes.insert(hashed.hash());
    };
    let [plain_time, hashed_time, floor_time] =
        in_turns(ROUNDS, [&mut || plain.tick(), &mut hashed_tick, &mut || floor.tick()]);
    check("farwater", &crowd, &hashed.translations())?;
    check("the floor", &crowd, &floor.translations())?;
    // The plain world is hashed here for the first time, from scratch.
    if hashes.len() != WARM_UP + ROUNDS || hashed.hash() != plain.hash() {
        return Err("the hash did not follow the state".to_owned());
    }
    let added = hashed_time.millis() - plain_time.millis();
    Ok(Comparison {
        ratio: floor_time.millis() / added,
        detail: format!(
            "hashing adds {added:.1} ms: {hashed_time} against {plain_time}; \
             the bare-ECS floor {floor_time}"
        ),
    })
}
