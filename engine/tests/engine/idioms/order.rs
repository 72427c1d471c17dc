use farwater::bevy_ecs::schedule::common_conditions::run_once;
use farwater::prelude::*;

use super::{Log, assert_fails, build, log, logged};

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
enum Stage {
    Early,
    Empty,
    Late,
}

fn first_tick(game: impl FnOnce(&mut Game)) -> Vec<u64> {
    logged(&mut build(game).unwrap())
}

#[test]
fn a_tuple_runs_as_written_and_a_system_moves_only_as_far_as_it_must() {
    assert_eq!(
        first_tick(|game| _ = game.system(Phase::Logic, (log::<3>, (log::<1>, log::<2>).chain()))),
        [3, 1, 2]
    );
    let delayed = (log::<1>.after(log::<3>), log::<2>, log::<3>, log::<4>);
    assert_eq!(first_tick(|game| _ = game.system(Phase::Logic, delayed)), [2, 3, 1, 4]);
    let hastened = |game: &mut Game| {
        game.system(Phase::Logic, log::<1>).system(Phase::Logic, log::<2>.before(log::<1>));
        game.system(Phase::Logic, log::<3>.before(log::<4>)).system(Phase::Motion, log::<4>);
    };
    assert_eq!(first_tick(hastened), [2, 1, 3, 4]);
}

#[test]
fn sets_are_ordered_even_across_one_that_is_empty() {
    let order = first_tick(|game| {
        game.system(Phase::Logic, (log::<1>, log::<2>).in_set(Stage::Late));
        game.system(Phase::Logic, log::<3>.in_set(Stage::Early));
        game.configure_sets((Stage::Early, Stage::Empty, Stage::Late).chain());
    });
    assert_eq!(order, [3, 1, 2]);
}

#[test]
fn a_shared_condition_is_evaluated_once_a_tick_and_an_own_one_just_before_its_system() {
    let is_empty = |log: Res<Log>| log.0.is_empty();
    let mut simulation = build(|game| {
        game.system(Phase::Logic, (log::<1>, log::<2>).run_if(is_empty));
        game.system(Phase::Logic, (log::<3>.run_if(is_empty), log::<4>.in_set(Stage::Late)));
        game.system(Phase::Streaming, log::<5>.in_set(Stage::Late));
        game.configure_sets(Stage::Late.run_if(|clock: Res<Clock>| clock.tick() == 2));
    })
    .unwrap();
    assert_eq!(logged(&mut simulation), [1, 2]);
    assert_eq!(logged(&mut simulation), [4, 5]);
}

#[test]
fn an_order_that_cannot_be_is_refused() {
    let cycle = (log::<1>.after(log::<2>), log::<2>.after(log::<1>), log::<3>);
    assert_fails(
        build(|game| _ = game.system(Phase::Logic, cycle)),
        &["cycle", "`log<1>`, `log<2>`"],
    );
    assert_fails(
        build(|game| {
            _ = game.system(Phase::Logic, log::<1>.after(log::<2>)).system(Phase::Motion, log::<2>)
        }),
        &["`log<1>` is in `Phase::Logic`, so it cannot run after `log<2>` in `Phase::Motion`"],
    );
    assert_fails(
        build(|game| _ = game.system(Phase::Logic, log::<1>.run_if(run_once))),
        &["`run_once`", "on_start"],
    );
}

#[test]
fn a_failure_in_a_chain_names_the_single_system() {
    fn sink() -> Result {
        Err("a leak".into())
    }
    let mut simulation =
        build(|game| _ = game.system(Phase::Logic, (log::<1>, sink, log::<2>).chain())).unwrap();
    assert_fails(simulation.step(), &["tick 1: the system `sink` failed: a leak"]);
}
