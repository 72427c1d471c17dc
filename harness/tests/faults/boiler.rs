//! A game with a bug that takes three commands in order: fill, seal, and a high fire.

use farwater::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Boiler {
    water: u32,
    sealed: bool,
    burst: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Fill {
    ship: Id,
    litres: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct Valve {
    ship: Id,
    sealed: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Flame {
    Out,
    Low,
    High,
}

#[derive(Clone, Serialize, Deserialize)]
struct Fire {
    ship: Id,
    flame: Flame,
}

fn fill(In(order): In<Sent<Fill>>, mut boilers: ById<&mut Boiler>) -> Result<(), Refusal> {
    let mut boiler = boilers.get_mut(order.ship)?;
    if boiler.sealed {
        return Err("it is sealed".into());
    }
    boiler.water = order.litres;
    Ok(())
}

fn valve(In(order): In<Sent<Valve>>, mut boilers: ById<&mut Boiler>) -> Result<(), Refusal> {
    boilers.get_mut(order.ship)?.sealed = order.sealed;
    Ok(())
}

fn fire(In(order): In<Sent<Fire>>, mut boilers: ById<&mut Boiler>) -> Result<(), Refusal> {
    let mut boiler = boilers.get_mut(order.ship)?;
    boiler.burst |= boiler.water > 50 && boiler.sealed && order.flame == Flame::High;
    Ok(())
}

fn inspect(boilers: Query<&Boiler>) {
    assert!(boilers.iter().all(|boiler| !boiler.burst), "a boiler burst");
}

pub(crate) fn register(game: &mut Game, panics: bool) {
    game.component::<Boiler>("boiler")
        .command("fill", fill)
        .command("valve", valve)
        .command("fire", fire);
    game.open(|fill: &Fill, player, world| check_owner(fill.ship, player, world))
        .open(|valve: &Valve, player, world| check_owner(valve.ship, player, world))
        .open(|fire: &Fire, player, world| check_owner(fire.ship, player, world));
    if panics {
        game.system(Phase::Logic, inspect);
    } else {
        game.invariant("whole boilers", |world| {
            if world.all_with::<Boiler>().any(|(_, boiler)| boiler.burst) {
                Err("one burst".into())
            } else {
                Ok(())
            }
        });
    }
}
