//! A rover that picks up crates. This file is the game, and `window.rs` shows it.

#[cfg(feature = "window")]
mod window;

use std::process::ExitCode;

use farwater::look::{Look, Shape};
use farwater::prelude::*;
use serde::{Deserialize, Serialize};

/// In units a second.
const SPEED: i32 = 10;
const REACH: i32 = 2;

/// A component. Its `Default` supplies the fields that a scenario leaves out.
#[derive(Component, Clone, Default, PartialEq, Serialize, Deserialize)]
#[require(Velocity)]
struct Rover {
    crates: u32,
}

#[derive(Component, Clone, Default, Serialize, Deserialize)]
#[require(Position)]
struct Crate {}

/// A command. The window changes the world in no other way, so every session replays.
#[derive(Clone, Serialize, Deserialize)]
struct Drive {
    rover: Id,
    direction: Vector,
}

/// Its handler. One that refuses must have changed nothing.
fn drive(
    In(drive): In<Sent<Drive>>,
    mut rovers: ById<&mut Velocity, With<Rover>>,
) -> Result<(), Refusal> {
    let velocity = drive.direction.with_length(SPEED.into()).unwrap_or_default();
    *rovers.get_mut(drive.rover)? = Velocity::per_second(velocity);
    Ok(())
}

/// A system. `ById` goes in the same order everywhere, so the same rover always wins a crate.
fn pick_up(
    crates: ById<&Position, With<Crate>>,
    mut rovers: ById<(&mut Rover, &Position)>,
    mut orders: ResMut<Orders>,
) {
    for (id, place) in crates.iter() {
        let near = rovers.iter_mut().find(|(_, (_, position))| position.is_within(*place, REACH));
        if let Some((by, (mut rover, _))) = near {
            rover.crates += 1;
            orders.give(by, Despawn::new(id));
        }
    }
}

/// Scenarios, snapshots and recordings know each type by the name that it gets here.
fn game(game: &mut Game) {
    game.add(farwater::standard);
    game.component::<Rover>("rover").component::<Crate>("crate");
    game.command("drive", drive);
    game.system(Phase::AfterMotion, pick_up);
    game.look(|_: &Rover| Look::new(Shape::Arrow).size(2).along_velocity().colour([255, 145, 0]));
    game.look(|_: &Crate| Look::new(Shape::Cuboid).size(1).colour([79, 195, 255]));
}

/// Without arguments it opens the window, and with any it is the command line.
fn main() -> ExitCode {
    #[cfg(feature = "window")]
    if std::env::args_os().len() == 1 {
        return window::play();
    }
    farwater_harness::main(game)
}

farwater_harness::scenario_tests!(game);
