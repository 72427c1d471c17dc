//! Boats that burn fuel.

use std::process::ExitCode;

use farwater::prelude::*;
use serde::{Deserialize, Serialize};

/// A component. Its `Default` supplies the fields that a scenario leaves out.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Tank {
    fuel: u32,
}

/// A command.
#[derive(Clone, Serialize, Deserialize)]
struct Refuel {
    boat: Id,
    fuel: u32,
}

/// Its handler. One that refuses must have changed nothing.
fn refuel(In(order): In<Sent<Refuel>>, mut tanks: ById<&mut Tank>) -> Result<(), Refusal> {
    let mut tank = tanks.get_mut(order.boat)?;
    let fuel = tank.fuel.saturating_add(order.fuel);
    if fuel > 100 {
        return Err("the tank would overflow".into());
    }
    tank.fuel = fuel;
    Ok(())
}

/// A system.
fn burn(mut boats: Query<(&mut Tank, &mut Velocity)>) {
    for (mut tank, mut velocity) in &mut boats {
        if tank.fuel == 0 {
            *velocity = Velocity::ZERO;
        } else if *velocity != Velocity::ZERO {
            tank.fuel -= 1;
        }
    }
}

/// Scenarios, snapshots and recordings know each type by the name that it gets here.
fn game(game: &mut Game) {
    game.add(farwater::standard);
    game.component::<Tank>("tank");
    game.command("refuel", refuel);
    game.system(Phase::Logic, burn);
}

fn main() -> ExitCode {
    farwater_harness::main(game)
}

farwater_harness::scenario_tests!(game);
