use std::f64::consts::TAU;

use farwater::prelude::*;
use farwater::space::angular_velocity::AngularVelocity;
use farwater::space::{Asleep, Frames, Parent, Place, Pose, Poses};

use super::{FAR, assert_near, steps, try_world, world};
use crate::{get, order};

/// A turret, 50 from the axis of a station that moves and turns once in 4 s. A ship is 10 from where it starts.
const STATION: &str = "world.tick = '1ms'
    space = {}
    spawn = [
        { name = 'station', position = [1e24, 0], velocity = [7, 0], frame = {}, spin.period = '4s' },
        { name = 'turret', parent = 'station', position = [50, 0], velocity = [0, 0, 2], rotation = { axis = [1, 0, 0], degrees = 30 } },
        { name = 'ship', position = ['1000000000000000000000060', 0] },
        { name = 'decoy', position = [50, 0] },
    ]";
const TURRET: Id = Id::nth(2);
const SHIP: Id = Id::nth(3);

#[test]
fn a_carried_entity_has_a_position_a_velocity_and_neighbours_in_the_root() {
    fn look(root: InRoot, nearby: Nearby) -> Result {
        assert_eq!(root.position(TURRET)?, Position::new(FAR + Fixed::from(50), 0, 0));
        // The chord of one tick's arc, and the two velocities.
        let (sin, cos) = (TAU / 4000.0).sin_cos();
        assert_near(
            root.velocity(TURRET)?.to_vector(),
            [7.0 + 5e4 * (cos - 1.0), 5e4 * sin, 2.0],
            1e-6,
        );
        assert_eq!(root.velocity(SHIP)?, Velocity::ZERO);
        assert_eq!(root.position(Id::nth(9)), Err("#9 is gone".into()));
        assert_eq!(nearby.within(TURRET, 10), [SHIP]);
        assert_eq!(nearby.nearest(SHIP, 1)[0].0, TURRET);
        Err("it has looked".into())
    }
    let error = world(STATION, |game| _ = game.system(Phase::Logic, look)).step().unwrap_err();
    assert!(error.to_string().ends_with("it has looked"), "{error}");
}

#[test]
fn a_system_that_turns_entities_converts_poses_with_the_bits_of_frames() {
    #[derive(Resource, Default)]
    struct Converted(Option<Pose>);

    fn convert(
        mut turrets: ById<(&Position, &mut Rotation, &Parent)>,
        frames: FramePoses,
        mut seen: ResMut<Converted>,
    ) -> Result {
        let (position, mut rotation, parent) = turrets.get_mut(TURRET)?;
        *rotation = Rotation::about_z(Angle::QUARTER) * *rotation;
        seen.0 = frames.convert(Pose::new(*position, *rotation), Some(parent.0), None);
        assert_eq!(
            frames.position_in(Place::of(position, Some(parent)), None),
            seen.0.map(|pose| pose.position)
        );
        Ok(())
    }
    // An earlier system of the phase moves the frame.
    let shove =
        |mut places: ById<&mut Position>| places.get_mut(Id::nth(1)).unwrap().y += Fixed::ONE;
    let mut simulation = world(STATION, |game| {
        _ = game.cache::<Converted>().system(Phase::AfterMotion, (shove, convert))
    });
    let checkpoint = simulation.checkpoint().unwrap();
    for tick in 0..6 {
        if tick == 3 {
            simulation.restore(&checkpoint).unwrap();
        }
        simulation.step().unwrap();
        let world = simulation.world();
        assert_eq!(world.resource::<Converted>().0.unwrap(), world.root_pose(TURRET).unwrap());
    }
}

#[test]
fn frames_beside_a_query_that_turns_is_refused_with_what_to_write() {
    let turn = |_: Query<&mut Rotation>, _: Frames| {};
    let error = try_world("", |game| _ = game.system(Phase::Logic, turn)).err().unwrap();
    assert!(error.to_string().contains("use `FramePoses`"), "{error}");
}

#[test]
fn an_angular_velocity_turns_by_the_same_angle_at_any_tick_length() {
    for (tick, ticks) in [("3s", 1), ("60Hz", 180)] {
        // Three radians about [0, 0.6, 0.8], in the root's axes and after a quarter turn about z.
        let spawn = "{ name = 'top', angular_velocity = [0, 0.6, 0.8], rotation = { axis = [0, 0, 1], degrees = 90 } }";
        let mut simulation = world(&format!("world.tick = '{tick}'\nspawn = [{spawn}]"), |_| {});
        steps(&mut simulation, ticks);
        let (sin, cos) = 3_f64.sin_cos();
        let turned = get::<Rotation>(&simulation, "top") * Vector::X;
        assert_near(turned, [-0.8 * sin, cos + 0.36 * (1.0 - cos), 0.48 * (1.0 - cos)], 2e-9);
    }
}

#[test]
fn an_angular_velocity_counts_in_a_change_of_frame_and_not_for_a_sleeper() {
    let spawns = "world.tick = '1ms'
        spawn = [
            { name = 'wheel', frame = {}, angular_velocity = [0, 0, 2], rotation = { axis = [1, 0, 0], degrees = 90 } },
            { name = 'stone', parent = 'wheel', position = [10, 0], angular_velocity = [0, 1, 0] },
            { name = 'post', angular_velocity = [1, 0, 0], stationary = true },
        ]";
    let mut simulation = world(spawns, |_| {});
    assert_eq!(
        order(&mut simulation, "reparent", "{ entity = 'stone', keep_motion = true }"),
        None
    );
    assert_near(get::<Velocity>(&simulation, "stone").to_vector(), [0.0, 20.0, 0.0], 0.03);
    assert_near(get::<AngularVelocity>(&simulation, "stone").0, [0.0, 0.0, 1.0], 1e-9);
    assert_eq!(get::<Rotation>(&simulation, "post"), Rotation::IDENTITY);
    assert!(
        order(&mut simulation, "set", "{ entity = 'post', angular_velocity = [2e9, 0, 0] }")
            .is_some()
    );
}

#[test]
fn a_sleeper_whose_position_is_written_wakes_as_if_it_had_been_inserted() {
    let on_tick_4 = |clock: Res<Clock>| clock.tick() == 4;
    let write = |mut places: Query<&mut Position, With<Name>>| {
        places.iter_mut().for_each(|mut at| at.x = Fixed::ONE)
    };
    let insert = |entity: Single<Entity, With<Name>>, mut commands: Commands| {
        commands.entity(*entity).insert(Position::new(1, 0, 0));
    };
    let spawns = "spawn = [{ name = 'hulk', stationary = true }, { stationary = true }]";
    let mut written = world(spawns, |game| _ = game.system(Phase::Logic, write.run_if(on_tick_4)));
    let mut inserted =
        world(spawns, |game| _ = game.system(Phase::Logic, insert.run_if(on_tick_4)));
    for is_asleep in [false, true, true, false, false, true, true] {
        // A load writes every position, and wakes nobody.
        written.load(&written.save().unwrap()).unwrap();
        written.step().and(inserted.step()).unwrap();
        assert_eq!(written.get::<Asleep>(Id::nth(1)).is_some(), is_asleep);
        assert_eq!(written.hash(), inserted.hash());
    }
}

#[test]
fn an_angular_velocity_is_in_the_parents_axes_beside_a_spin() {
    let scenario = "world.tick = '1s'
        spawn = [
            { name = 'top', frame = {}, spin = { angle = 90 }, angular_velocity = [1, 0, 0] },
            { parent = 'top', position = [1, 0] },
        ]";
    let mut simulation = super::world(scenario, |_| {});
    simulation.step().unwrap();
    let tip = farwater::space::Poses::root_pose(simulation.world(), Id::nth(2)).unwrap().position;
    // The spin has brought the tip to y, and from there it turns by a radian about x.
    super::assert_near(Position::ZERO.vector_to(tip), [0.0, 0.540302306, 0.841470985], 1e-8);
}
