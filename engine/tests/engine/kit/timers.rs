use farwater::prelude::*;
use farwater::sim::every;
use farwater::sim::expiry::{Expired, Expires};

use super::{steps, world};
use crate::{get, order};

#[test]
fn a_timer_ends_on_the_first_tick_by_which_its_time_has_passed_and_repeats_without_drift() {
    // A quarter of a second is 15 ticks, 12.5 ticks and less than one. Each run lasts 3 s.
    for (tick, ends_after, ticks) in [("60Hz", 15, 180), ("20ms", 13, 150), ("600ms", 1, 5)] {
        let mut simulation = world(&format!("world.tick = '{tick}'"), |_| {});
        steps(&mut simulation, 7);
        let timer = Timer::start(Period::from_millis(250), simulation.clock());
        assert_eq!(timer.remaining(simulation.clock()), Fixed::lit("0.25"));
        let mut laps = 0;
        for passed in 1..=ticks {
            simulation.step().unwrap();
            let clock = simulation.clock();
            assert_eq!(timer.is_finished(clock), passed >= ends_after);
            assert_eq!(timer.just_finished(clock), passed == ends_after);
            assert_eq!(timer.remaining(clock) == Fixed::ZERO, passed >= ends_after);
            laps += timer.laps_this_tick(clock);
        }
        assert_eq!(laps, 12);
    }
}

#[test]
fn every_holds_on_the_ticks_in_which_its_period_ends() {
    #[derive(Resource, Default)]
    struct Times(Vec<Fixed>);

    let note = |clock: Res<Clock>, mut times: ResMut<Times>| times.0.push(clock.elapsed());
    let each_second = note.run_if(every(Period::from_secs(1)));
    let mut simulation =
        world("", |game| _ = game.cache::<Times>().system(Phase::Logic, each_second));
    steps(&mut simulation, 7);
    assert_eq!(
        simulation.world().resource::<Times>().0,
        ["1.2", "2.4", "3", "4.2"].map(Fixed::lit)
    );
}

#[test]
fn a_bullet_flies_for_its_time_whenever_it_was_spawned() {
    #[derive(Resource, Default)]
    struct Furthest(Fixed);

    fn fire(mut spawner: Spawner, clock: Res<Clock>) {
        if clock.tick() == 2 {
            spawner.spawn(
                Id::of("gun"),
                (Velocity::new(64, 0, 0), Expires::after(Period::from_secs(2))),
            );
        }
    }
    let watch = |at: Single<&Position>, mut furthest: ResMut<Furthest>| furthest.0 = at.x;
    for (tick, phase) in
        [("1s", Phase::Logic), ("16Hz", Phase::Logic), ("16Hz", Phase::AfterMotion)]
    {
        let mut simulation = world(&format!("world.tick = '{tick}'"), |game| {
            game.cache::<Furthest>().system(phase, fire).system(Phase::AfterMotion, watch);
        });
        steps(&mut simulation, 40);
        assert_eq!(simulation.world().resource::<Furthest>().0, Fixed::from(128));
        assert_eq!(simulation.ids().count(), 0);
    }
}

#[test]
fn setting_the_time_again_starts_it_afresh() {
    let mut simulation =
        world("world.tick = '1s'\nspawn = [{ name = 'flare', expires.after = '2s' }]", |_| {});
    simulation.step().unwrap();
    order(&mut simulation, "set", "{ entity = 'flare', expires.after = '2500ms' }");
    assert_eq!(get::<Expires>(&simulation, "flare").at, Some(4));
    steps(&mut simulation, 2);
    assert_eq!(simulation.events::<Expired>()[0].entity, Id::nth(1));
}
