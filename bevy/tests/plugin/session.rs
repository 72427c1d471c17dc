//! Time, commands and failures.

use std::sync::{Arc, Barrier};

use bevy_app::AppExit;
use farwater::sim::Refused;

use super::*;

const MOVER: &str = "spawn = [{ velocity = [1, 0, 0] }]";

#[test]
fn it_ticks_by_itself_until_it_is_paused() {
    let mut shown = Shown::new(world(MOVER), Viewpoint::at(Position::ZERO));
    shown.session().set_speed(200.0);
    shown.session().set_paused(false);
    shown.until(|shown| shown.session().tick() >= 10);
    shown.session().set_paused(true);
    shown.step(1);
    let tick = shown.session().tick();
    std::thread::sleep(std::time::Duration::from_millis(30));
    shown.settle();
    assert_eq!((shown.session().tick(), shown.place(1)), (tick, Some(Vec3::X * tick as f32)));
}

#[test]
fn frames_between_ticks_are_interpolated() {
    let mut shown = Shown::new(world(MOVER), Viewpoint::at(Position::ZERO));
    // The next tick is a quarter of an hour away.
    shown.session().set_speed(0.001);
    shown.session().set_paused(false);
    shown.step(1);
    let tick = shown.session().tick() as f32;
    let first = shown.place(1).unwrap().x;
    shown.until(|shown| shown.place(1).unwrap().x != first);
    assert!(
        tick - 1.0 <= first
            && first < shown.place(1).unwrap().x
            && shown.place(1).unwrap().x < tick
    );
}

#[test]
fn a_slow_tick_holds_no_frame_up() {
    let gate = Arc::new(Barrier::new(2));
    let theirs = gate.clone();
    let slow = move |it: &mut Game| {
        let gate = theirs.clone();
        it.add(game).system(Phase::Logic, move || _ = (gate.wait(), gate.wait()));
    };
    let mut shown = Shown::new(Source::local(slow).paused(), Viewpoint::at(Position::ZERO));
    shown.session().step(1);
    gate.wait();
    (0..3).for_each(|_| shown.app.update());
    assert_eq!(shown.session().tick(), 0);
    gate.wait();
    shown.settle();
    assert_eq!(shown.session().tick(), 1);
}

#[test]
fn commands_come_from_the_player_and_refusals_come_back() {
    let source = world(&format!("players.player.velocity = [0, 0, 0]\n{MOVER}")).as_player("ada");
    let mut shown = Shown::new(source, Viewpoint::following_player());
    let ada = shown.session().player().unwrap();
    shown.session().send(Drive { entity: ada, east: 5 });
    shown.session().send(Drive { entity: Id::nth(1), east: 5 });
    shown.session().send(Burned { left: 0 });
    shown.step(2);
    assert_eq!(shown.translation(shown.viewpoint), Vec3::X * 10.0);
    let [unknown, not_hers] = shown.heard::<Refused>() else {
        panic!("{:?}", shown.heard::<Refused>())
    };
    assert_has(&unknown.command, "Burned");
    assert_has(&not_hers.reason, "does not belong to @ada");

    let mut answer =
        shown.session().read(move |simulation| simulation.get::<Position>(ada).copied());
    shown.session().wait();
    assert_eq!((answer.take(), answer.is_pending()), (Some(Some(Position::new(10, 0, 0))), false));
}

#[test]
fn a_new_source_replaces_the_world() {
    let mut shown =
        Shown::new(world("spawn = [{ count = 3, fuel = 1 }]"), Viewpoint::at(Position::ZERO));
    shown.step(5);
    shown.app.insert_resource(world("spawn = [{ position = [4, 0, 0] }]"));
    shown.settle();
    assert_eq!(
        (shown.session().tick(), shown.count(), shown.place(1)),
        (0, 1, Some(Vec3::X * 4.0))
    );
}

#[test]
fn a_failure_names_its_cause_and_ends_the_app() {
    let panics = |it: &mut Game| {
        _ = it.add(game).system(Phase::Logic, || -> Result { Err("out of cheese".into()) })
    };
    let sources = [
        (Source::scenario(game, "no/such.toml"), "no/such.toml: there is no such file"),
        (world("spawn = [{ fule = 1 }]"), "test.toml:2"),
        (world("").as_player("a b"), "a b cannot join"),
        (Source::local(panics), "out of cheese"),
        (Source::local(farwater::space::feature), "Burned`, which is no event of the game"),
        (Source::local(game).with_builder(|_| panic!("in the app's own code")), "has panicked"),
    ];
    for (source, cause) in sources {
        let mut app = App::new();
        app.add_plugins(FarwaterPlugin::default()).mirror_event::<Burned>().insert_resource(source);
        let mut shown = Shown { app, viewpoint: Entity::PLACEHOLDER };
        assert_has(&shown.failure(), cause);
        assert_eq!(shown.app.should_exit(), Some(AppExit::error()));
    }
}

#[test]
fn an_app_can_survive_a_failure_and_start_again() {
    let mut app = App::new();
    app.add_plugins(FarwaterPlugin::default().surviving_failure())
        .insert_resource(world("tocks = 1"));
    let mut shown = Shown { app, viewpoint: Entity::PLACEHOLDER };
    assert_has(&shown.failure(), "tocks");
    shown.app.insert_resource(world(MOVER));
    shown.settle();
    assert_eq!((shown.app.should_exit(), shown.session().state()), (None, &SessionState::Running));
}

#[test]
fn nothing_of_a_world_outlasts_its_source() {
    let mut shown = Shown::new(world("spawn = [{ fuel = 1 }]"), Viewpoint::at(Position::ZERO));
    let burnt = |shown: &Shown| shown.app.world().resource::<MirroredResource<Burnt>>().0;
    shown.step(1);
    assert_eq!((shown.count(), burnt(&shown)), (1, 1));
    shown.app.insert_resource(world("tocks = 1"));
    shown.failure();
    assert_eq!((shown.count(), burnt(&shown)), (0, 0));
}
