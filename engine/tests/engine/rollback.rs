use farwater::format::Value;
use farwater::prelude::*;
use farwater::sim::{Order, Rollback};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use crate::state::{BUSY, command};
use crate::{start, start_with};

const TICKS: u64 = 90;

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn late_commands_give_the_hashes_that_they_would_have_on_time(
        commands in prop::collection::vec((command(), 1..=TICKS, prop_oneof![0..=60_u64, Just(60)]), 1..30),
    ) {
        let orders = commands.iter().zip(1..).map(|(((name, value), tick, late), sender)| {
            (*tick, *late, Order::new(*name, value.parse().unwrap()).sent_by(Value::Id(sender)))
        });
        let orders: Vec<_> = orders.collect();
        let mut punctual = start(BUSY);
        let mut tardy = start(BUSY);
        let punctual = punctual.simulation_mut();
        let tardy = tardy.simulation_mut();
        let mut rollback = Rollback::new(60).unwrap();
        for now in 1..=TICKS + 61 {
            for (tick, late, order) in &orders {
                if *tick == now {
                    punctual.send_order(order.clone()).unwrap();
                }
                if tick + late == now {
                    rollback.send_order(tardy, *tick, order.clone()).unwrap();
                }
            }
            punctual.step().unwrap();
            rollback.step(tardy).unwrap();
            prop_assert_eq!(tardy.check_invariants(), Ok(()));
            let hash = tardy.hash();
            if orders.iter().all(|(tick, late, _)| !(*tick..tick + late).contains(&now)) {
                prop_assert_eq!(hash, punctual.hash(), "tick {}", now);
            }
        }
        prop_assert_eq!(tardy.save(), punctual.save());
    }
}

#[test]
fn a_command_that_is_too_late_or_too_early_is_refused() {
    let mut world = start("ticks = 1");
    let simulation = world.simulation_mut();
    let mut rollback = Rollback::new(3).unwrap();
    (0..10).for_each(|_| rollback.step(simulation).unwrap());
    let spawn = Order::new("spawn", Value::Table(Vec::new()));
    for tick in [7, 14] {
        let error = rollback.send_order(simulation, tick, spawn.clone()).unwrap_err();
        assert_eq!(error.to_string(), format!("commands can be for ticks 8 to 13, not {tick}"));
    }
    simulation.send_order(spawn.clone()).unwrap();
    rollback.send_order(simulation, 8, spawn).unwrap();
    assert_eq!(rollback.catch_up(simulation), Ok(3));
    assert_eq!((simulation.tick(), simulation.ids().count()), (10, 1));
    rollback.step(simulation).unwrap();
    assert_eq!(simulation.ids().count(), 2);
}

#[test]
fn checkpoints_can_be_visited_in_any_order() {
    let mut world = start(&format!(
        "{BUSY}\nat = [{{ tick = 3, set = {{ entity = 'e1', velocity = [0, 9] }} }}]"
    ));
    let mut visit = || {
        world.step().unwrap();
        (world.simulation().checkpoint().unwrap(), world.simulation_mut().hash())
    };
    let states: Vec<_> = (0..6).map(|_| visit()).collect();
    for index in [0, 4, 1, 3, 3, 2, 0] {
        world.simulation_mut().restore(&states[index].0).unwrap();
        assert_eq!(world.simulation_mut().hash(), states[index].1);
        world.step().unwrap();
        assert_eq!(world.simulation_mut().hash(), states[index + 1].1);
    }
}

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Tons {
    tons: u32,
}

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Grams {
    grams: u64,
}

#[test]
fn an_old_save_is_migrated_a_version_at_a_time_and_a_newer_one_refused() {
    let old = Simulation::builder(|game| _ = game.component::<Tons>("cargo"));
    let new = Simulation::builder(|game| {
        game.component::<Grams>("cargo").version::<Grams>(3, |version, old| {
            let (from, to) = if version == 1 { ("tons", "kilos") } else { ("kilos", "grams") };
            let amount: u64 = old.get(from).unwrap().decode()?;
            Ok(Value::table([(to, Value::from(amount * 1000))]))
        });
    });
    let mut old = start_with(old, "ticks = 1\nspawn = [{ cargo.tons = 4 }]").unwrap();
    let mut new = new.build().unwrap();
    new.load(&old.simulation().save().unwrap()).unwrap();
    new.load(&new.save().unwrap()).unwrap();
    assert_eq!(new.get::<Grams>(Id::nth(1)).unwrap().grams, 4_000_000);
    let error = old.simulation_mut().load(&new.save().unwrap()).unwrap_err();
    assert_eq!(error.to_string(), "cargo: the save has version 3, and this game knows 1");
}
