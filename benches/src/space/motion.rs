//! A million entities that move at 30 m/s and each get an f32 transform, 60 times a second.

use std::collections::HashSet;

use super::Work;
use super::crowd::Crowd;
use super::floor::Floor;
use super::ours::Ours;
use super::peer::BigSpace;
use crate::timing::WARM_UP;
use crate::{Comparison, in_turns};

const ROUNDS: usize = 61;

pub(crate) fn compare_moving() -> Result<Comparison, String> {
    let crowd = Crowd::DENSE;
    let mut one = Ours::new(crowd, Work::Moving, 1)?;
    let mut two = Ours::new(crowd, Work::Moving, 2)?;
    let mut peer = BigSpace::new(crowd, Work::Moving);
    let mut floor = Floor::new(crowd);
    let [one_time, peer_time, floor_time, two_time] = in_turns(
        ROUNDS,
        [&mut || one.tick(), &mut || peer.tick(), &mut || floor.tick(), &mut || two.tick()],
    );
    crowd.check("farwater", WARM_UP + ROUNDS, &one.translations())?;
    crowd.check("farwater on two threads", WARM_UP + ROUNDS, &two.translations())?;
    crowd.check("big_space", WARM_UP + ROUNDS, &peer.translations())?;
    crowd.check("the floor", WARM_UP + ROUNDS, &floor.translations())?;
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
    let crowd = Crowd::DENSE;
    let mut plain = Ours::new(crowd, Work::Moving, 1)?;
    let mut hashed = Ours::new(crowd, Work::Moving, 1)?;
    let mut floor = Floor::new(crowd);
    let mut hashes = HashSet::new();
    let mut hashed_tick = || {
        hashed.tick();
        hashes.insert(hashed.simulation.hash());
    };
    let [plain_time, hashed_time, floor_time] =
        in_turns(ROUNDS, [&mut || plain.tick(), &mut hashed_tick, &mut || floor.tick()]);
    crowd.check("farwater", WARM_UP + ROUNDS, &hashed.translations())?;
    crowd.check("the floor", WARM_UP + ROUNDS, &floor.translations())?;
    // The plain world is hashed here for the first time, from scratch.
    if hashes.len() != WARM_UP + ROUNDS || hashed.simulation.hash() != plain.simulation.hash() {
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
