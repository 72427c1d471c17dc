//! Recording a session, and playing it back.

use std::path::Path;

use bevy_app::AppExit;

use super::*;

/// Ada stands at zero for 10 ticks, and then goes east at 1 until tick 5,000.
fn record(path: &Path) {
    let text = "players.player.velocity = [0, 0, 0]\nspawn = [{ fuel = 20 }]";
    let mut shown =
        Shown::new(world(text).as_player("ada").recorded_to(path), Viewpoint::following_player());
    shown.step(9);
    let entity = shown.session().player().unwrap();
    shown.session().send(Drive { entity, east: 1 });
    shown.step(4990);
    shown.app.world_mut().write_message(AppExit::Success);
    shown.app.update();
    assert_eq!(shown.session().state(), &SessionState::Idle);
}

#[test]
fn a_session_plays_back_with_pause_and_seek() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new folder/ada's.rec");
    record(&path);
    let mut shown =
        Shown::new(Source::recording(game, &path).paused(), Viewpoint::following_player());
    assert_eq!(shown.session().last_tick(), Some(5000));
    let mut tank = None;
    for (sought, tick) in
        [(15, 15), (4500, 4500), (12, 12), (4600, 4600), (u64::MAX, 5000), (17, 17)]
    {
        shown.session().seek(sought);
        shown.settle();
        assert_eq!(shown.session().tick(), tick);
        assert_eq!(
            (shown.translation(shown.viewpoint) - shown.place(1).unwrap()).x,
            (tick - 10) as f32
        );
        let entity = shown.entity(Id::nth(1)).unwrap();
        assert_eq!(
            *tank.get_or_insert(entity),
            entity,
            "an entity that stays in view stays the same"
        );
        assert_eq!(
            shown.app.world().get::<Mirror<Fuel>>(entity).unwrap().0,
            20_u32.saturating_sub(tick as u32)
        );
    }
    shown.step(u64::MAX);
    assert_eq!(shown.session().state(), &SessionState::Ended);
    assert_eq!(Vec::from_iter(shown.heard::<Burned>().iter().map(|it| it.tick)), [18, 19, 20]);

    shown.session().seek(0);
    shown.settle();
    assert_eq!(shown.session().state(), &SessionState::Running);
    assert_eq!(shown.count(), 0, "she has not joined yet");

    let other = |it: &mut Game| _ = it.add(game).system(Phase::Logic, burn);
    shown.app.insert_resource(Source::recording(other, &path));
    assert_has(&shown.failure(), "ada's.rec: tick 1: the state differs");
}

#[test]
fn a_recording_replaces_only_a_finished_recording() {
    let folder = tempfile::tempdir().unwrap();
    let [notes, path] = ["notes.txt", "a.rec"].map(|name| folder.path().join(name));
    let start =
        |path: &Path| Shown::new(world("").recorded_to(path), Viewpoint::at(Position::ZERO));
    std::fs::write(&notes, "keep me").unwrap();
    assert_has(&start(&notes).failure(), "is not a recording");
    assert_eq!(std::fs::read(&notes).unwrap(), b"keep me");
    assert_has(
        &Shown::new(Source::recording(game, &notes), Viewpoint::following_player()).failure(),
        "notes.txt",
    );

    let first = start(&path);
    assert_has(&start(&path).failure(), "another program is writing it");
    drop(first);
    assert_eq!(start(&path).session().state(), &SessionState::Running);
}

#[test]
fn a_world_that_is_set_up_in_code_replays_without_that_code() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.rec");
    let source = Source::local(game).paused().recorded_to(&path).with_builder(|builder| {
        builder.tick_length("60Hz".parse().unwrap()).populate(|setup| {
            setup.spawn(Velocity::new(60, 0, 0));
            Ok(())
        })
    });
    Shown::new(source, Viewpoint::at(Position::ZERO)).step(7);
    let mut shown =
        Shown::new(Source::recording(game, &path).paused(), Viewpoint::at(Position::ZERO));
    shown.step(u64::MAX);
    assert_eq!(
        (shown.place(1), shown.session().state()),
        (Some(Vec3::X * 7.0), &SessionState::Ended)
    );
}
