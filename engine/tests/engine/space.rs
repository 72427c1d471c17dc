use std::sync::mpsc;

use farwater::glam::{Quat, Vec3};
use farwater::prelude::*;
use farwater::space::{CellGrid, GridCell, Transforms, Up, on_rebase};
use proptest::prelude::*;

use crate::{get, order, raw, run, start};

/// Near zero, near a word's edge, or anywhere but the last 2^70 steps of the range.
fn coordinate() -> impl Strategy<Value = i128> {
    let room = i128::MAX - (1 << 70);
    prop_oneof![-9_i128..9, (1_i128 << 64) - 9..(1 << 64) + 9, -room..room]
}

fn position() -> impl Strategy<Value = Position> {
    [coordinate(), coordinate(), coordinate()]
        .prop_map(|[x, y, z]| Position::new(raw(x), raw(y), raw(z)))
}

fn up() -> impl Strategy<Value = Up> {
    prop_oneof![Just(Up::Y), Just(Up::Z)]
}

proptest! {
    #[test]
    fn local_to_absolute_and_back_is_exact(
        origin in position(),
        sixteenths in prop::array::uniform3(-(1 << 24)..1 << 24_i32),
        up in up(),
    ) {
        let frame = LocalFrame::new(origin).with_up(up);
        let local = Vec3::from(sixteenths.map(|n| n as f32 / 16.0));
        prop_assert_eq!(frame.to_local(frame.to_absolute(local).unwrap()), local);
    }

    #[test]
    fn absolute_to_local_and_back_loses_only_the_rounding_to_f32(
        origin in position(),
        offset in -(1_i128 << 68)..1 << 68,
        shift in 0..68,
        up in up(),
    ) {
        let frame = LocalFrame::new(origin).with_up(up);
        let offset = offset >> shift;
        let at = origin + Vector::new(0, raw(offset), 0);
        let back = frame.to_absolute(frame.to_local(at)).unwrap();
        prop_assert_eq!((back.x, back.z), (at.x, at.z));
        prop_assert!((back.y.to_bits() - at.y.to_bits()).abs() <= offset.abs() >> 24);
    }

    #[test]
    fn a_cell_and_its_offset_give_the_position_back(at in position(), edge in 1..10_000_i32) {
        let grid = CellGrid::new(edge).unwrap();
        let cell = grid.to_cell(at);
        prop_assert!(cell.offset.abs().max_element() <= edge as f32 / 2.0);
        let error = grid.to_position(cell).unwrap().distance(at).to_f64();
        prop_assert!(error <= f64::from(edge) / f64::from(1 << 24));
    }

    #[test]
    fn a_path_is_the_same_from_any_start(from in position(), speed in -99_999..99_999_i64) {
        let velocity = Velocity::new(Fixed::from_ratio(speed, 4).unwrap(), 0, 0);
        let mut simulation = Simulation::builder(farwater::standard)
            .tick_length(Period::from_ratio(1, 60).unwrap())
            .populate(move |setup| Ok(_ = setup.spawn((from, velocity))))
            .build()
            .unwrap();
        (0..7).for_each(|_| simulation.step().unwrap());
        // A 240th never lands on a half, so f64 rounds this as exact arithmetic does.
        let step = (speed as f64 * 4_294_967_296.0 / 240.0).round() as i128;
        prop_assert_eq!(simulation.get(Id::nth(1)), Some(&(from + Vector::new(raw(7 * step), 0, 0))));
    }
}

#[test]
fn y_up_puts_north_along_negative_z() {
    let frame = LocalFrame::new(Position::new(10, 10, 10)).with_up(Up::Y);
    let turned = Rotation::about_z(Angle::from_turns(1, 4).unwrap());
    let transform = frame.transform(Position::new(11, 12, 13), turned);
    assert_eq!(transform.translation, Vec3::new(1.0, 3.0, -2.0));
    assert!((transform.rotation * Vec3::X).abs_diff_eq(Vec3::NEG_Z, 1e-6));
}

#[test]
fn what_is_not_finite_or_in_range_is_refused() {
    let frame = LocalFrame::default();
    let grid = CellGrid::new(100).unwrap();
    for value in [f32::NAN, f32::INFINITY, f32::MAX] {
        assert!(frame.to_absolute(Vec3::new(0.0, value, 0.0)).is_err());
        assert!(grid.to_position(GridCell { index: [0; 3], offset: Vec3::splat(value) }).is_err());
    }
    assert!(grid.to_position(GridCell { index: [i128::MAX; 3], offset: Vec3::ZERO }).is_err());
    assert!(CellGrid::new(0).is_err());
}

#[test]
fn bulk_transforms_follow_every_kind_of_change() {
    let mut world = start(
        "ticks = 9\nspawn = [{ name = 'near', velocity = [5, 0] }, { name = 'boat', vessel = {} },
        { name = 'far', position = ['-3e28', 1e12], velocity = [0, 0] }]",
    );
    let simulation = world.simulation_mut();
    let mut transforms = Transforms::default();
    let changes = [
        ("steer", "{ vessel = 'boat', heading = 700 }", "3e28", Up::Z),
        ("spawn", "{ position = [1, 2, 3] }", "3e28", Up::Z),
        ("despawn", "{ entity = 'near' }", "0", Up::Z),
        ("teleport", "{ entity = 'far', position = [4, 4] }", "0", Up::Z),
        ("teleport", "{ entity = 'far', position = [5, 5] }", "7", Up::Z),
        ("steer", "{ vessel = 'boat', speed = 1 }", "7", Up::Z),
        ("steer", "{ vessel = 'boat', speed = 2 }", "7", Up::Y),
    ];
    for (name, value, x, up) in changes {
        assert_eq!(order(simulation, name, value), None);
        let frame = LocalFrame::new(Position::new(x.parse::<Fixed>().unwrap(), 0, 0)).with_up(up);
        transforms.update(simulation.world(), frame);
        assert_eq!(transforms.iter().len(), simulation.ids().count());
        for (id, transform) in transforms.iter() {
            assert_eq!(transform.translation, frame.to_local(*simulation.get(id).unwrap()));
            let rotation = simulation.get(id).map(|rotation| frame.to_local_rotation(*rotation));
            assert_eq!(transform.rotation, rotation.unwrap_or(Quat::IDENTITY));
        }
    }
}

#[test]
fn a_callback_hears_of_rebases_and_restores() {
    let mut world = start("ticks = 5\nspawn = [{ velocity = [10, 0], origin.threshold = 10 }]");
    let (tell, told) = mpsc::channel();
    let callback = move |shift: farwater::math::Shift, _| tell.send(shift.to_f32().x).unwrap();
    world.simulation_mut().listen(on_rebase(Id::nth(1), callback));
    let checkpoint = world.simulation().checkpoint().unwrap();
    run(&mut world).restore(&checkpoint).unwrap();
    assert_eq!(told.try_iter().collect::<Vec<_>>(), [12.0, 12.0, -24.0]);
}

#[test]
fn an_entity_that_is_no_longer_driven_moves_at_its_velocity() {
    let mut world = start("ticks = 9\nspawn = [{ name = 'a', velocity = [5, 0], driven = {} }]");
    world.step().unwrap();
    assert_eq!(get::<Position>(world.simulation(), "a"), Position::ZERO);
    order(world.simulation_mut(), "remove", "{ entity = 'a', component = 'driven' }");
    assert_eq!(get::<Position>(world.simulation(), "a"), Position::new(3, 0, 0));
}

#[test]
fn a_system_that_sets_too_great_a_velocity_fails_the_tick() {
    let builder = Simulation::builder(|game| {
        game.add(farwater::standard).system(Phase::Logic, |mut all: Query<&mut Velocity>| {
            all.iter_mut().for_each(|mut velocity| *velocity = Velocity::new(1_i64 << 40, 0, 0));
        });
    });
    let scenario = "ticks = 1\nspawn = [{ name = 'comet', velocity = [0, 0] }]";
    let error = crate::start_with(builder, scenario).unwrap().step().unwrap_err().to_string();
    assert!(error.contains("comet") && error.contains("2^31"), "{error}");
}
