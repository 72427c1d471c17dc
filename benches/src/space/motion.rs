//! A million entities that move at 30 m/s and each get an f32 transform, 60 times a second.

use std::collections::HashSet;

use super::crowd::Crowd;
use super::floor::Floor;
use super::ours::Ours;
use super::{Work, race};
use crate::timing::WARM_UP;
use crate::{Comparison, in_turns};

const ROUNDS: usize = 61;

pub(crate) fn compare_moving() -> Result<Comparison, String> {
    race::compare("move")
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
    let mut plain_tick = || {
        plain.step();
        plain.draw();
    };
    let [plain_time, hashed_time, floor_time] =
        in_turns(ROUNDS, [&mut plain_tick, &mut hashed_tick, &mut || floor.tick()]);
    crowd.check("farwater", Work::Moving, WARM_UP + ROUNDS, &hashed.translations())?;
    crowd.check("the floor", Work::Moving, WARM_UP + ROUNDS, &floor.translations())?;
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
