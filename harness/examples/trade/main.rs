//! A small game on the engine: boats carry fish to port before it spoils.
//!
//! ```text
//! cargo run --example trade -- run harness/examples/trade/scenarios/sell.toml
//! cargo run --example trade -- test harness/examples/trade
//! cargo run --example trade -- serve harness/examples/trade/scenarios/market.toml
//! ```

#[cfg(all(test, feature = "server"))]
mod wire;

use std::process::ExitCode;

use farwater::prelude::*;
use serde::{Deserialize, Serialize};

/// A component. Its `Default` supplies the fields that a scenario leaves out.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Hold {
    fish: u32,
    coins: u64,
}

/// A resource.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Market {
    fish_bought: u64,
}

/// A data file.
#[derive(Resource, Serialize, Deserialize)]
struct Port {
    position: Position,
    reach: Fixed,
    price: u32,
    /// The chance on each tick that a hold loses one fish.
    spoil_percent: u64,
}

/// A command.
#[derive(Clone, Serialize, Deserialize)]
struct Sell {
    boat: Id,
    fish: u32,
}

/// An event.
#[derive(Clone, Serialize, Deserialize)]
struct Sold {
    boat: Id,
    coins: u64,
}

fn sell(
    In(order): In<Sent<Sell>>,
    mut boats: ById<(&Position, &mut Hold)>,
    port: Res<Port>,
    mut market: ResMut<Market>,
    mut sales: ResMut<Events<Sold>>,
) -> Result<(), Refusal> {
    let (position, mut hold) = boats.get_mut(order.boat)?;
    if !position.is_within(port.position, port.reach) {
        return Err("the boat is not in port".into());
    }
    hold.fish = hold.fish.checked_sub(order.fish).ok_or("the hold has too few fish")?;
    let coins = u64::from(order.fish) * u64::from(port.price);
    hold.coins = hold.coins.saturating_add(coins);
    market.fish_bought = market.fish_bought.saturating_add(order.fish.into());
    sales.emit(Sold { boat: order.boat, coins });
    Ok(())
}

/// A system. Each boat has dice of its own, so the order of the query does not matter.
fn spoil(mut holds: Query<(&Id, &mut Hold)>, port: Res<Port>, clock: Res<Clock>) {
    for (&id, mut hold) in &mut holds {
        if hold.fish > 0 && clock.random("spoil", id).chance(port.spoil_percent, 100) {
            hold.fish -= 1;
        }
    }
}

fn trade(game: &mut Game) {
    game.add(farwater::standard)
        .component::<Hold>("hold")
        .resource::<Market>("market")
        .data::<Port>("port", "data/port.toml")
        .command("sell", sell)
        .event::<Sold>("sold")
        .system(Phase::Logic, spoil);
    // What clients may do and see.
    game.open(|sell: &Sell, player, world| check_owner(sell.boat, player, world))
        .show_to_owner::<Hold>()
        .announce(|sold: &Sold| Audience::OwnerOf(sold.boat));
}

fn main() -> ExitCode {
    farwater_harness::main(trade)
}

farwater_harness::scenario_tests!(trade, "examples/trade");
