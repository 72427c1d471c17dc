use farwater::ErrorKind;
use farwater::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{get, run, start_with};

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Log(Vec<u64>);

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Mark;

#[derive(Clone, Serialize, Deserialize)]
struct Echo(u64);

fn first_error(game: impl FnOnce(&mut Game)) -> String {
    let stepped = Simulation::builder(game).build().and_then(|mut s| s.step().and(s.step()));
    let error = stepped.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Failure);
    error.to_string()
}

#[test]
fn systems_run_by_phase_and_then_as_added() {
    let log = |number| move |mut log: ResMut<Log>| log.0.push(number);
    let builder = Simulation::builder(|game| {
        game.resource::<Log>("log").system(Phase::AfterMotion, log(3));
        game.system(Phase::Logic, log(1)).system(Phase::Logic, log(2));
    });
    let mut simulation = builder.build().unwrap();
    simulation.step().unwrap();
    assert_eq!(simulation.world().resource::<Log>().0, [1, 2, 3]);
}

#[test]
fn a_panic_names_its_tick_and_system_and_a_restore_recovers() {
    fn sink(clock: Res<Clock>) {
        assert!(clock.tick() < 2, "a leak");
    }
    let builder = Simulation::builder(|game| _ = game.system(Phase::Logic, sink));
    let mut simulation = builder.build().unwrap();
    let checkpoint = simulation.checkpoint().unwrap();
    simulation.step().unwrap();
    let error = simulation.step().unwrap_err();
    assert_eq!(error.to_string(), "tick 2: the system `sink` panicked: a leak");
    assert_eq!(simulation.step(), Err(error.clone()));
    assert_eq!(simulation.save(), Err(error));
    simulation.restore(&checkpoint).unwrap();
    assert_eq!(simulation.step(), Ok(()));
}

#[test]
fn state_without_an_id_is_an_error() {
    fn stow_away(mut commands: Commands) {
        commands.spawn(Mark);
    }
    let error =
        first_error(|game| _ = game.component::<Mark>("mark").system(Phase::Logic, stow_away));
    assert!(
        error.starts_with("tick 1: the system `stow_away`") && error.contains("no Id"),
        "{error}"
    );
}

#[test]
fn mistakes_in_registration_are_named() {
    let twice = first_error(|game| _ = game.component::<Mark>("name"));
    assert!(twice.contains("`name` is registered twice"), "{twice}");
    let reserved = first_error(|game| _ = game.resource::<Log>("tick"));
    assert!(reserved.contains("`tick` is a key of scenarios"), "{reserved}");
    let prefixed = first_error(|game| _ = game.resource::<Log>("farwater_log"));
    assert!(prefixed.contains("`farwater_log` starts as only the engine's may"), "{prefixed}");
}

#[test]
fn a_handler_gets_several_entities_unless_one_is_unsuited_or_named_twice() {
    #[derive(Component, Clone, Default, Serialize, Deserialize)]
    struct Purse(u64);

    #[derive(Clone, Serialize, Deserialize)]
    struct Swap([Id; 2]);

    fn swap(In(sent): In<Sent<Swap>>, mut purses: ById<&mut Purse>) -> Result<(), Refusal> {
        let [mut one, mut other] = purses.get_many_mut(sent.0)?;
        (one.0, other.0) = (other.0, one.0);
        Ok(())
    }

    let mut playback = start_with(
        Simulation::builder(|game| _ = game.component::<Purse>("purse").command("swap", swap)),
        r#"
        ticks = 1
        spawn = [{ name = "a", purse = 1 }, { name = "b", purse = 2 }, { name = "c" }]
        at = [
            { tick = 1, swap = ["a", "b"] },
            { tick = 1, swap = ["a", "a"] },
            { tick = 1, swap = ["a", "c"] },
        ]
        "#,
    )
    .unwrap();
    let simulation = run(&mut playback);
    let reasons = simulation.events::<farwater::sim::Refused>().iter().map(|it| &it.reason);
    assert_eq!(Vec::from_iter(reasons), ["a is named twice", "c has no `purse`"]);
    let world = simulation.world();
    let purses = Vec::from_iter(world.all_with::<Purse>().map(|(id, purse)| (id, purse.0)));
    assert_eq!(purses, [(Id::nth(1), 2), (Id::nth(2), 1)]);
    assert_eq!(world.component_of::<Purse>(Id::nth(2)).map(|purse| purse.0), Ok(1));
    assert_eq!(world.component_of::<Purse>(Id::nth(3)).err(), Some("c has no `purse`".into()));
    assert_eq!(world.all_with::<Mark>().count(), 0);
}

#[test]
fn commands_that_answer_each_other_for_ever_are_stopped() {
    fn echo(In(sent): In<Sent<Echo>>, mut orders: ResMut<Orders>) -> Result<(), Refusal> {
        orders.give(Id::nth(1), Echo(sent.0 + 1));
        Ok(())
    }
    let shout = |mut orders: ResMut<Orders>| orders.give(Id::nth(1), Echo(0));
    let error = first_error(|game| _ = game.command("echo", echo).system(Phase::Logic, shout));
    assert!(error.contains("after 64 rounds"), "{error}");
}

#[test]
fn an_autopilot_steers_on_the_same_tick() {
    fn autopilot(vessels: Query<&Id, With<Vessel>>, mut orders: ResMut<Orders>) {
        vessels.iter().for_each(|&id| orders.give(id, Steer::new(id).with_speed(Speed::FULL)));
    }
    let builder = Simulation::builder(|game| {
        game.add(farwater::standard).system(Phase::Logic, autopilot);
    });
    let mut playback =
        start_with(builder, "ticks = 1\nspawn = [{ name = 'a', vessel = {} }]").unwrap();
    assert_eq!(get::<Position>(run(&mut playback), "a"), Position::new(0, -4, 0));
}

#[test]
fn ids_and_orders_do_not_depend_on_the_order_of_a_query() {
    let hash = |senders: [u64; 3]| {
        let act = move |mut spawner: Spawner, mut orders: ResMut<Orders>| {
            for number in senders {
                spawner.spawn(Id::nth(number), Position::new(number as i64, 0, 0));
                spawner.spawn(Id::nth(number), Mark);
                orders.give(Id::nth(number), Echo(number));
            }
        };
        let echo = |In(sent): In<Sent<Echo>>, mut log: ResMut<Log>| -> Result<(), Refusal> {
            log.0.push(sent.0);
            Ok(())
        };
        let builder = Simulation::builder(|game| {
            game.add(farwater::standard).component::<Mark>("mark").resource::<Log>("log");
            game.command("echo", echo).system(Phase::Logic, act);
        });
        let mut playback = start_with(builder, "ticks = 2").unwrap();
        assert_eq!(run(&mut playback).ids().count(), 12);
        playback.simulation_mut().hash()
    };
    assert_eq!(hash([1, 2, 3]), hash([3, 1, 2]));
}

#[test]
fn a_broken_invariant_is_named() {
    let builder = Simulation::builder(|game| _ = game.invariant("afloat", |_| Err("sunk".into())));
    let error = builder.build().unwrap().check_invariants().unwrap_err();
    assert_eq!(error.to_string(), "tick 0: the invariant `afloat` broke: sunk");
}

#[test]
fn what_a_failed_tick_had_queued_does_not_outlive_a_restore() {
    fn spawn_and_fail(mut spawner: Spawner, mut failed: bevy_ecs::system::Local<bool>) {
        if !std::mem::replace(&mut *failed, true) {
            spawner.spawn(Id::nth(1), ());
            panic!("once");
        }
    }
    let builder = Simulation::builder(|game| _ = game.system(Phase::Logic, spawn_and_fail));
    let mut simulation = builder.build().unwrap();
    let checkpoint = simulation.checkpoint().unwrap();
    simulation.step().unwrap_err();
    simulation.restore(&checkpoint).and_then(|()| simulation.step()).unwrap();
    assert_eq!(simulation.ids().count(), 0);
}

#[test]
fn a_disabled_entity_is_an_error() {
    let hide =
        |mut spawner: Spawner| _ = spawner.spawn(Id::nth(1), bevy_ecs::entity_disabling::Disabled);
    assert!(first_error(|game| _ = game.system(Phase::Logic, hide)).contains("`Disabled`"));
}

#[test]
fn a_system_can_give_a_command_by_name() {
    let spawn = |mut orders: ResMut<Orders>| {
        orders.give_order(
            Id::nth(1),
            farwater::sim::Order::new("spawn", "{ count = 2 }".parse().unwrap()),
        );
    };
    let builder = Simulation::builder(|game| _ = game.system(Phase::Logic, spawn));
    assert_eq!(run(&mut start_with(builder, "ticks = 2").unwrap()).ids().count(), 4);
}
