use farwater::bevy_ecs::lifecycle::{Add, HookContext, Remove};
use farwater::bevy_ecs::world::DeferredWorld;
use farwater::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Log, assert_fails, build};
use crate::{order, start_with};

#[derive(Component, Clone, Default, Serialize, Deserialize)]
#[component(on_add = note::<1>, on_remove = note::<2>)]
struct Purse;

fn note<const NUMBER: u64>(mut world: DeferredWorld, _: HookContext) {
    world.resource_mut::<Log>().0.push(NUMBER);
}

/// How many purses there are. Observers keep it.
#[derive(Resource, Default)]
struct Purses(i64);

fn drop_loot(_: On<Remove<Purse>>, mut spawner: Spawner) {
    spawner.spawn(Id::of("loot"), Name::new("loot"));
}

fn game(game: &mut Game) {
    game.add(farwater::sync::feature)
        .resource::<Log>("log")
        .component::<Purse>("purse")
        .cache::<Purses>();
    game.observer(drop_loot);
    game.observer(|_: On<Add<Purse>>, mut purses: ResMut<Purses>| purses.0 += 1);
    game.observer(|_: On<Remove<Purse>>, mut purses: ResMut<Purses>| purses.0 -= 1);
    // One that is added as in plain Bevy.
    game.on_start(|mut commands: Commands| {
        commands.add_observer(|_: On<Add<Purse>>, mut log: ResMut<Log>| log.0.push(3));
    });
}

fn joined() -> Simulation {
    let playback = start_with(Simulation::builder(game), "ticks = 1\nplayers.player.purse = true");
    let mut simulation = playback.unwrap().into_simulation();
    assert_eq!(order(&mut simulation, "join", "{ player = 'ada' }"), None);
    simulation
}

/// The log, whether there is loot, and the count of purses.
fn seen(simulation: &Simulation) -> (&[u64], bool, i64) {
    let world = simulation.world();
    (&world.resource::<Log>().0, simulation.find("loot").is_some(), world.resource::<Purses>().0)
}

#[test]
fn loot_drops_at_a_despawn_and_not_at_a_log_out() {
    let mut simulation = joined();
    assert_eq!(seen(&simulation), (&[1, 3][..], false, 1));
    assert_eq!(order(&mut simulation, "leave", "{ player = '@ada' }"), None);
    assert_eq!(seen(&simulation), (&[1, 3][..], false, 0));
    assert_eq!(order(&mut simulation, "join", "{ player = 'ada' }"), None);
    assert_eq!(seen(&simulation), (&[1, 3][..], false, 1));
    assert_eq!(order(&mut simulation, "despawn", "{ entity = '@ada' }"), None);
    assert_eq!(seen(&simulation), (&[1, 3, 2][..], true, 0));
}

#[test]
fn a_restore_and_a_load_run_only_the_observers_that_keep_a_cache() {
    let mut simulation = joined();
    let checkpoint = simulation.checkpoint().unwrap();
    let save = simulation.save().unwrap();
    order(&mut simulation, "spawn", "{ purse = true }");
    simulation.restore(&checkpoint).unwrap();
    assert_eq!(seen(&simulation), (&[1, 3][..], false, 1));
    order(&mut simulation, "despawn", "{ entity = '@ada' }");
    simulation.load(&save).unwrap();
    assert_eq!(seen(&simulation), (&[1, 3][..], false, 1));
}

#[test]
fn a_spawn_that_is_refused_has_run_no_hook() {
    let mut simulation = joined();
    let refusal = order(&mut simulation, "spawn", "{ purse = true, parent = '@ada' }");
    assert!(refusal.unwrap().contains("not a frame"));
    assert_eq!(seen(&simulation), (&[1, 3][..], false, 1));
}

#[test]
fn a_hook_or_an_observer_that_a_restore_would_break_is_refused() {
    #[derive(Component, Clone, Default, Serialize, Deserialize)]
    #[component(on_add = count)]
    struct Counted;

    fn count(mut world: DeferredWorld, _: HookContext) {
        world.resource_mut::<Purses>().0 += 1;
    }

    let mut simulation = build(|game| {
        game.cache::<Purses>().component::<Counted>("counted");
        game.system(Phase::Logic, |mut spawner: Spawner| _ = spawner.spawn(Id::nth(1), Counted));
    });
    assert_fails(
        simulation.as_mut().unwrap().step(),
        &["keeps the cache `Purses`", "always_run_hooks::<Counted>"],
    );

    let both = |_: On<Add<Name>>, _: ResMut<Purses>, _: ResMut<Log>| {};
    assert_fails(
        build(|game| _ = game.cache::<Purses>().observer(both)),
        &["keeps the cache `Purses`", "split it"],
    );

    let late = |mut commands: Commands| _ = commands.add_observer(|_: On<Add<Name>>| {});
    assert_fails(
        build(|game| _ = game.system(Phase::Logic, late)).unwrap().step(),
        &["during a tick", "game.observer"],
    );
}

#[test]
fn an_observer_that_always_runs_keeps_a_cache_component_and_can_tell_a_log_out_from_play() {
    #[derive(Component)]
    struct Cached;
    let cache = |added: On<Add<Purse>>, mut commands: Commands| {
        commands.entity(added.entity).insert(Cached);
    };
    let look =
        |_: On<Remove<Purse>>, world: DeferredWorld| assert!(!farwater::sim::is_in_play(&world));
    let builder = Simulation::builder(|all| {
        all.add(game)
            .cache_component::<Cached>()
            .always_run_observer(cache)
            .always_run_observer(look);
    });
    let scenario = "ticks = 1\nplayers.player = { purse = {} }";
    let mut simulation = crate::start_with(builder, scenario).unwrap().into_simulation();
    for command in ["join", "leave", "join"] {
        let player = if command == "join" { "ada" } else { "@ada" };
        let table = format!("{{ player = '{player}' }}");
        assert_eq!(crate::order(&mut simulation, command, &table), None);
    }
    assert_eq!(simulation.world().all_with::<Cached>().count(), 1);
}
