//! Entities, components, resources and events.

use bevy_transform::components::Transform;
use farwater::glam::Quat;

use super::*;

const FAR: &str = "
spawn = [
    { name = 'probe', position = [1e24, 0, 0], velocity = [600, 0, 0] },
    { position = [1000000000000000000000001, 2, 3] },
    { name = 'wheel', position = [1e24, 10, 0], frame = {}, spin.period = '4s' },
    { parent = 'wheel', position = [5, 0, 0] },
    { position = [0, 0, 0] },
]";

#[test]
fn transforms_are_y_up_and_near_zero_at_any_distance() {
    let mut shown = Shown::new(world(FAR), Viewpoint::following_name("probe"));
    assert_eq!(shown.place(2), Some(Vec3::new(1.0, 3.0, -2.0)));
    assert_eq!(shown.place(4), Some(Vec3::new(5.0, 0.0, -10.0)));
    assert_eq!(shown.place(5), None, "it is out of range");

    shown.step(1);
    assert!(shown.place(4).unwrap().abs_diff_eq(Vec3::new(0.0, 0.0, -15.0), 1e-5));
    let wheel = shown.app.world().get::<Transform>(shown.entity(Id::nth(3)).unwrap()).unwrap();
    assert!(wheel.rotation.abs_diff_eq(Quat::from_rotation_y(std::f32::consts::FRAC_PI_2), 1e-6));
}

#[test]
fn a_camera_under_a_viewpoint_keeps_its_place_when_the_origin_jumps() {
    let mut shown = Shown::new(world(FAR), Viewpoint::following_name("probe"));
    let camera = (Transform::from_xyz(0.0, 4.0, 0.0), ChildOf(shown.viewpoint));
    let camera = shown.app.world_mut().spawn(camera).id();
    for (tick, from_origin) in [(1.0, 600.0), (2.0, 0.0), (3.0, 600.0)] {
        shown.step(1);
        assert_eq!(shown.translation(camera), Vec3::new(from_origin, 4.0, 0.0));
        assert_eq!((shown.place(2).unwrap() - shown.translation(camera)).x, 1.0 - 600.0 * tick);
    }
}

#[test]
fn an_entity_lasts_while_it_is_in_view_and_keeps_what_the_app_gave_it() {
    let text = "
        spawn = [{ position = [-25, 0, 0], velocity = [10, 0, 0] }, { name = 'b', position = [1, 0, 0] }, { position = [2, 0, 0] }]
        at = [{ tick = 2, despawn.entity = 'b' }]";
    let mut shown = Shown::new(world(text), Viewpoint::at(Position::ZERO).with_range(20));
    let still = shown.entity(Id::nth(3)).unwrap();
    shown.app.world_mut().get_mut::<Transform>(still).unwrap().scale = Vec3::splat(3.0);
    for expected in
        [[false, true], [true, true], [true, false], [true, false], [true, false], [false, false]]
    {
        assert_eq!([1, 2].map(|nth| shown.place(nth).is_some()), expected);
        assert_eq!(shown.count(), 1 + expected.iter().filter(|is_there| **is_there).count());
        assert_eq!((shown.entity(Id::nth(3)), shown.place(3)), (Some(still), Some(Vec3::X * 2.0)));
        shown.step(1);
    }
    assert_eq!(shown.app.world().get::<Transform>(still).unwrap().scale, Vec3::splat(3.0));

    shown.app.world_mut().despawn(still);
    shown.step(1);
    assert_eq!(shown.count(), 0);
}

#[test]
fn each_viewpoint_has_an_origin_and_entities_of_its_own() {
    let mut shown = Shown::new(world(FAR), Viewpoint::following_name("probe"));
    let home = shown.app.world_mut().spawn(Viewpoint::at(Position::new(0, 7, 0))).id();
    shown.settle();
    assert_eq!(shown.count(), 5);
    let far = std::mem::replace(&mut shown.viewpoint, home);
    assert_eq!([shown.place(2), shown.place(5)], [None, Some(Vec3::Z * 7.0)]);

    shown.app.world_mut().despawn(far);
    shown.settle();
    assert_eq!(shown.count(), 1);

    shown
        .app
        .world_mut()
        .entity_mut(home)
        .insert(Viewpoint::following(Id::nth(4)).within(Id::nth(3)));
    shown.step(1);
    assert_eq!([shown.place(3), shown.place(5)], [Some(Vec3::X * -5.0), None]);
}

#[test]
fn a_viewpoint_waits_for_its_name() {
    let text = "at = [{ tick = 2, spawn = { name = 'late', position = [1e20, 0, 0] } }]";
    let mut shown = Shown::new(world(text), Viewpoint::following_name("late"));
    for count in [0, 0, 1] {
        assert_eq!(shown.count(), count);
        shown.step(1);
    }
}

#[test]
fn a_component_is_there_before_any_tick_and_changes_only_with_its_value() {
    #[derive(Resource, Default)]
    struct Changes(Vec<u32>);

    let text = "
        spawn = [{ name = 'a', fuel = 2, velocity = [1, 0, 0] }]
        at = [{ tick = 5, remove = { entity = 'a', component = 'fuel' } }]";
    let mut shown = Shown::new(world(text), Viewpoint::at(Position::ZERO));
    let note = |fuel: Query<&Mirror<Fuel>, Changed<Mirror<Fuel>>>, mut changes: ResMut<Changes>| {
        changes.0.extend(fuel.iter().map(|fuel| fuel.0));
    };
    shown.app.init_resource::<Changes>().add_systems(Update, note);
    shown.settle();
    (0..4).for_each(|_| shown.step(1));
    assert_eq!(shown.app.world().resource::<Changes>().0, [2, 1, 0]);
    assert_eq!(**shown.app.world().resource::<MirroredResource<Burnt>>(), Burnt(2));

    let entity = shown.entity(Id::nth(1)).unwrap();
    assert!(shown.app.world().get::<Position>(entity).is_none());
    shown.step(1);
    assert!(shown.app.world().get::<Mirror<Fuel>>(entity).is_none());
}

#[test]
fn events_come_once_and_in_order_however_many_ticks_a_frame_spans() {
    let mut shown = Shown::new(world("spawn = [{ fuel = 4 }]"), Viewpoint::at(Position::ZERO));
    shown.step(3);
    shown.step(3);
    let heard = Vec::from_iter(shown.heard::<Burned>().iter().map(|it| (it.tick, it.left)));
    assert_eq!(heard, [(1, 3), (2, 2), (3, 1), (4, 0)]);
}

#[test]
fn a_viewpoint_moves_while_the_world_is_paused() {
    let mut shown = Shown::new(world(FAR), Viewpoint::at(Position::ZERO));
    let far = Position::new("1e24".parse::<Fixed>().unwrap(), 0, 0);
    shown.app.world_mut().entity_mut(shown.viewpoint).insert(Viewpoint::at(far));
    shown.settle();
    assert_eq!([shown.place(2), shown.place(5)], [Some(Vec3::new(1.0, 3.0, -2.0)), None]);
    assert_eq!(shown.translation(shown.viewpoint), Vec3::ZERO);
}
