//! The engine in someone else's loop: views, other threads, and steps that do not wait.

use farwater::glam::{DVec3, Quat, Vec3};
use farwater::prelude::*;
use farwater::replay::{Ending, Recorder, Replay};
use farwater::sim::{Despawn, Rollback};
use farwater::space::{Camera, Teleport, Transforms, Up, View, ViewChanges};

use crate::{order, start, start_with};

const HARBOUR: &str = r#"
    ticks = 9
    world.tick = "1s"
    spawn = [
        { name = "eye", position = [1e24, 0] },
        { name = "gull", position = [1e24, 10, 3], velocity = [4, 0], spin = { period = "4s" } },
        { name = "rock", position = [1e24, -20], stationary = true },
        { name = "cave", independent = true },
        { name = "bat", parent = "cave", position = [1, 2] },
    ]"#;
const EYE: Id = Id::nth(1);
const GULL: Id = Id::nth(2);
const ROCK: Id = Id::nth(3);
const BAT: Id = Id::nth(5);

fn lists(changes: ViewChanges) -> [Vec<Id>; 3] {
    [changes.appeared, changes.changed, changes.went]
}

#[test]
fn a_view_interpolates_between_the_last_two_ticks() {
    let mut simulation = start(HARBOUR).into_simulation();
    let mut view = View::new(&mut simulation, Camera::following(EYE));
    let mut y_up = View::new(&mut simulation, Camera::following(EYE).with_up(Up::Y));
    (0..5).for_each(|_| simulation.step().unwrap());
    assert_eq!(view.transform(GULL, 1.0), None);
    view.look();
    y_up.look();
    simulation.step().unwrap();
    assert_eq!(view.tick(), 5);
    for (fraction, x) in [(0.0, 16.0), (0.25, 17.0), (1.0, 20.0), (7.0, 20.0), (f64::NAN, 16.0)] {
        assert_eq!(view.transform(GULL, fraction).unwrap().translation, Vec3::new(x, 10.0, 3.0));
        let wide = y_up.wide_transform(GULL, fraction).unwrap();
        assert_eq!(wide.translation, DVec3::new(x.into(), 3.0, -10.0));
    }
    let eighth = std::f32::consts::FRAC_PI_4;
    for (view, expected) in
        [(view, Quat::from_rotation_z(eighth)), (y_up, Quat::from_rotation_y(eighth))]
    {
        assert!(view.transform(GULL, 0.5).unwrap().rotation.dot(expected).abs() > 0.999_999);
    }
}

#[test]
fn a_view_lists_what_appeared_changed_and_went() {
    for index in ["", "\nspace.cell = 8"] {
        let mut simulation = start(&format!("{HARBOUR}{index}")).into_simulation();
        let mut view = View::new(&mut simulation, Camera::following(EYE).with_range(20));
        assert_eq!(lists(view.look()), [vec![EYE, GULL, ROCK], vec![], vec![]]);
        assert_eq!(view.look(), ViewChanges::default());
        simulation.send(&Despawn::new(ROCK)).unwrap();
        order(&mut simulation, "spawn", r#"{ name = "spark", position = [1e24, 1] }"#);
        order(&mut simulation, "despawn", r#"{ entity = "spark" }"#);
        assert_eq!(lists(view.look()), [vec![], vec![GULL], vec![ROCK]]);
        (0..3).for_each(|_| simulation.step().unwrap());
        assert_eq!(lists(view.look()), [vec![], vec![], vec![GULL]]);
        view.follow(BAT);
        simulation.step().unwrap();
        assert_eq!(lists(view.look()), [vec![BAT], vec![], vec![EYE]]);
        assert_eq!(view.transform(BAT, 1.0).unwrap().translation, Vec3::ZERO);
        order(&mut simulation, "despawn", r#"{ entity = "bat" }"#);
        assert_eq!(lists(view.look()), [vec![], vec![], vec![BAT]]);
        assert_eq!(view.frame().carrier(), simulation.find("cave"));
    }
}

#[test]
fn a_view_rebases_by_itself_and_does_not_slide_across_a_restore() {
    let mut simulation = start(HARBOUR).into_simulation();
    let checkpoint = simulation.checkpoint().unwrap();
    let hash = simulation.hash();
    let mut view = View::new(&mut simulation, Camera::following(GULL).with_threshold(8));
    let mut shifts = Vec::new();
    for _ in 0..3 {
        simulation.step().unwrap();
        shifts.push(view.look().rebased.map(|shift| shift.to_f32().x));
    }
    assert_eq!(shifts, [None, None, Some(12.0)]);
    assert_eq!(view.transform(GULL, 0.5).unwrap().translation, Vec3::new(-2.0, 0.0, 0.0));
    simulation.restore(&checkpoint).unwrap();
    assert_eq!(view.look().rebased.unwrap().to_f32().x, -12.0);
    assert_eq!(view.transform(GULL, 0.0).unwrap().translation, Vec3::ZERO);
    assert_eq!(simulation.hash(), hash);
}

#[test]
fn a_rotation_from_outside_physics_comes_back_in_the_world_s_axes() {
    let frame = LocalFrame::default().with_up(Up::Y);
    let quarter = frame.to_absolute_rotation(Quat::from_xyzw(0.0, 0.7, 0.0, 0.7)).unwrap();
    assert_eq!(quarter.rotate(Vector::new(1, 0, 0)), Some(Vector::new(0, 1, 0)));
    assert!(frame.to_absolute_rotation(Quat::NAN).is_err());
}

#[test]
fn chosen_transforms_follow_their_entities_from_table_to_table() {
    let mut simulation = start(HARBOUR).into_simulation();
    let frame = LocalFrame::new(*simulation.get(EYE).unwrap());
    let mut transforms = Transforms::of([ROCK, GULL, Id::nth(99)]);
    let mut read = |simulation: &Simulation| {
        transforms.update(simulation.world(), frame);
        let mut all = Vec::from_iter(
            transforms.iter().map(|(id, t)| (id, t.translation.to_array(), t.rotation.z)),
        );
        all.sort_by_key(|(id, ..)| *id);
        all
    };
    assert_eq!(read(&simulation), [(GULL, [0.0, 10.0, 3.0], 0.0), (ROCK, [0.0, -20.0, 0.0], 0.0)]);
    order(&mut simulation, "despawn", r#"{ entity = "gull" }"#);
    for (degrees, z) in [(180, 1.0), (0, 0.0), (180, 1.0)] {
        order(
            &mut simulation,
            "set",
            &format!(
                "{{ entity = 'rock', rotation = {{ axis = [0, 0, 1], degrees = {degrees} }} }}"
            ),
        );
        assert_eq!(read(&simulation), [(ROCK, [0.0, -20.0, 0.0], z)]);
    }
}

#[test]
fn commands_from_other_threads_are_all_applied_and_recorded() {
    let world = || {
        Simulation::builder(farwater::standard)
            .populate(|setup| Ok(_ = setup.spawn(Position::ZERO)))
    };
    let mut simulation = world().build().unwrap();
    let (scenario, settings) = Default::default();
    let mut recorder = Recorder::new(Vec::new(), &scenario, &mut simulation, &settings).unwrap();
    let mailbox = simulation.mailbox();
    let mut applied = [Vec::new(), Vec::new()];
    std::thread::scope(|scope| {
        for thread in 0..2 {
            let mailbox = mailbox.clone();
            scope.spawn(move || {
                (0..500).for_each(|y| {
                    mailbox.send(&Teleport::new(EYE, Position::new(thread, y, 0))).unwrap()
                })
            });
        }
        while applied[0].len() + applied[1].len() < 1000 {
            recorder.step(&mut simulation).unwrap();
            for order in simulation.applied_orders() {
                let Position { x, y, .. } = order.value.decode::<Teleport>().unwrap().position;
                applied[x.floor() as usize].push(y.floor());
            }
        }
    });
    assert_eq!(applied, [(); 2].map(|()| Vec::from_iter(0..500)));
    let recording = recorder.finish(&simulation, &Ending::Finished).unwrap();
    let mut replay = Replay::open(&recording[..]).unwrap();
    let mut again = replay.start(world()).unwrap();
    while replay.step(&mut again).unwrap() {}
    assert_eq!(again.hash(), simulation.hash());
    drop(simulation);
    assert_eq!(mailbox.send(&Despawn::new(EYE)).unwrap_err().message(), "the simulation has ended");
}

#[test]
fn mail_goes_to_the_next_new_tick_of_a_rollback() {
    let mut simulation = start(HARBOUR).into_simulation();
    let mut rollback = Rollback::new(9).unwrap();
    (0..3).for_each(|_| rollback.step(&mut simulation).unwrap());
    simulation.mailbox().send(&Teleport::new(GULL, Position::ZERO)).unwrap();
    rollback.send_order(&simulation, 1, simulation.order(&Despawn::new(ROCK)).unwrap()).unwrap();
    rollback.step(&mut simulation).unwrap();
    assert_eq!(simulation.get(GULL), Some(&Position::new(4, 0, 0)));
}

#[test]
fn a_step_that_would_wait_for_a_worker_changes_nothing() {
    let scenario = "ticks = 9\nspawn = [{ observer = {}, velocity = [9000, 0] }]\n\
                    chunks = { load_radius = 9, size = 128, tile = 1 }";
    let [mut waiting, mut trying] = [1, 2].map(|threads| {
        start_with(Simulation::builder(farwater::standard).threads(threads), scenario)
            .unwrap()
            .into_simulation()
    });
    let mut refusals = 0;
    while trying.tick() < 9 {
        if trying.try_step().unwrap() {
            assert!(waiting.try_step().unwrap());
        } else {
            refusals += 1;
        }
        assert_eq!(trying.hash(), waiting.hash());
    }
    assert!(refusals > 0);
    assert!(trying.report().figures().contains(&("stalls", 0)));
}
