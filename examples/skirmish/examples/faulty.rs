//! Skirmish with one wrong write, for `why` to find: in its last minute of an hour, every ship loses a ton of ore.

use farwater::prelude::*;
use skirmish::ships::Ship;

const FAULTY_TICK: u64 = 59 * 60 * 60;

fn spill(clock: Res<Clock>, mut ships: Query<&mut Ship>) {
    if clock.tick() == FAULTY_TICK {
        for mut ship in &mut ships {
            ship.ore = ship.ore.saturating_sub(1);
        }
    }
}

fn main() -> std::process::ExitCode {
    farwater_harness::main(|game| {
        game.add(skirmish::game).system(Phase::Logic, spill);
    })
}
