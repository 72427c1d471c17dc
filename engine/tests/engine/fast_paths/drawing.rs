use std::collections::BTreeMap;

use farwater::glam::{DQuat, Quat, Vec3};
use farwater::prelude::*;
use farwater::space::{
    Camera, Family, Independent, LocalTransform, Pose, Poses, Teleport, Transforms, Up, View,
};
use proptest::prelude::*;

use super::Sandbox;
use crate::{order, start, start_with};

const FAR: i128 = 1_000_000_000_000_000_000_000_000;

/// Whether each number is within a millionth, or one f32 step, of the exact one.
fn is_close(found: &[f32], exact: &[f32]) -> bool {
    let is_close = |(found, exact): (&f32, &f32)| {
        (found - exact).abs() <= 1e-6 || (exact.next_down()..=exact.next_up()).contains(found)
    };
    found.iter().zip(exact).all(is_close)
}

fn assert_close(id: Id, found: LocalTransform, translation: Vec3, rotation: Quat) {
    let rotation = if found.rotation.dot(rotation) < 0.0 { -rotation } else { rotation };
    assert!(
        is_close(&found.translation.to_array(), &translation.to_array()),
        "{id}: {found:?} {translation}"
    );
    assert!(
        is_close(&found.rotation.to_array(), &rotation.to_array()),
        "{id}: {found:?} {rotation}"
    );
}

fn bits(
    transforms: impl Iterator<Item = (Id, LocalTransform)>,
) -> BTreeMap<Id, ([u32; 3], [u32; 4])> {
    let bits = |it: LocalTransform| {
        (it.translation.to_array().map(f32::to_bits), it.rotation.to_array().map(f32::to_bits))
    };
    transforms.map(|(id, transform)| (id, bits(transform))).collect()
}

impl Sandbox {
    /// A frame to draw in: the root or any frame, with an origin near the entities.
    fn local_frame(&mut self) -> LocalFrame {
        let within = self.frame().filter(|_| self.rng.chance(1, 2));
        let x = i128::from(self.rng.range(-9..=9)) + if within.is_none() { self.home } else { 0 };
        let origin = Position::new(x.to_string().parse::<Fixed>().unwrap(), 5, 0);
        LocalFrame::new(origin).within(within).with_up(if self.rng.chance(1, 2) {
            Up::Y
        } else {
            Up::Z
        })
    }

    /// What a camera sees by the plain path: one entity at a time, in integers.
    fn poses_seen(
        &self,
        frame: Option<Id>,
        eye: Position,
        range: Option<i32>,
    ) -> BTreeMap<Id, Pose> {
        let world = self.simulation.world();
        let ids = self
            .simulation
            .ids()
            .all()
            .into_iter()
            .filter(|id| self.simulation.get::<Independent>(*id).is_none());
        let poses = ids.filter_map(|id| Some((id, world.pose_in(id, frame)?)));
        poses
            .filter(|(_, pose)| range.is_none_or(|range| pose.position.is_within(eye, range)))
            .collect()
    }
}

/// Checks kept `Transforms` on every tick, and returns all their bits.
fn draw(seed: u64, home: i128) -> Vec<BTreeMap<Id, ([u32; 3], [u32; 4])>> {
    let mut sandbox = Sandbox::new(seed, home, "");
    let mut kept = Transforms::default();
    let mut frame = sandbox.local_frame();
    let mut drawn = Vec::new();
    for _ in 0..50 {
        sandbox.step_or_restore();
        if sandbox.rng.chance(1, 8) {
            frame = sandbox.local_frame();
        } else if sandbox.rng.chance(1, 4) {
            continue;
        }
        let world = sandbox.simulation.world();
        let ids = sandbox.simulation.ids().all();
        kept.update(world, frame);
        assert_eq!(kept.ids().len(), ids.len());
        for (id, found) in kept.iter() {
            match frame.transform_of(id, world) {
                Some(exact) => assert_close(id, found, exact.translation, exact.rotation),
                None => assert!(found.translation.is_nan() && found.rotation == Quat::IDENTITY),
            }
        }
        for mut fresh in [Transforms::default(), Transforms::of(ids)] {
            fresh.update(world, frame);
            assert_eq!(bits(fresh.iter()), bits(kept.iter()));
        }
        drawn.push(bits(kept.iter()));
    }
    drawn
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(12))]

    #[test]
    fn transforms_are_near_the_exact_ones_and_have_the_same_bits_at_any_distance(seed: u64) {
        for (round, (near, far)) in draw(seed, 0).iter().zip(draw(seed, FAR)).enumerate() {
            prop_assert!(near.keys().eq(far.keys()), "round {}", round);
            for (id, near) in near {
                prop_assert_eq!(near, &far[id], "{} in round {}", id, round);
            }
        }
    }

    #[test]
    fn a_view_is_near_an_exact_interpolation_and_lists_what_changed(
        seed: u64,
        settings in prop::sample::select(&["", "space.cell = 30"][..]),
        range in prop::option::of(50..120),
        within in prop::option::of(1..=3_u64),
    ) {
        let mut sandbox = Sandbox::new(seed, FAR, settings);
        let within = within.map(Id::nth);
        let eye = if within.is_some() { Position::ZERO } else { *sandbox.simulation.get(Id::nth(3)).unwrap() };
        let camera = within.map_or(Camera::at(eye), |frame| Camera::at(eye).within(frame));
        let mut view = View::new(&mut sandbox.simulation, range.map_or(camera, |range| camera.with_range(range)));
        let mut latest = sandbox.poses_seen(within, eye, range);
        let mut shown = BTreeMap::new();
        for _ in 0..50 {
            let is_tick = sandbox.step_or_restore();
            let before = std::mem::replace(&mut latest, sandbox.poses_seen(within, eye, range));
            if sandbox.rng.chance(1, 4) {
                continue;
            }
            let changes = view.look();
            prop_assert_eq!(view.entities(), Vec::from_iter(latest.keys().copied()));
            let simulation = &sandbox.simulation;
            let teleports = simulation.applied_orders().iter().filter(|order| order.name == "teleport");
            let teleported = Vec::from_iter(teleports.map(|order| order.value.decode::<Teleport>().unwrap().entity));
            let jumps_of = |id: Id| Vec::from_iter(Family::ancestors(simulation.world(), id).filter(|id| teleported.contains(id)));
            for (id, found) in view.transforms(0.375) {
                prop_assert_eq!(view.transform(id, 0.375), Some(found));
                let is_smooth = is_tick && jumps_of(id) == within.map(jumps_of).unwrap_or_default();
                let to = latest[&id];
                let from = before.get(&id).filter(|_| is_smooth).unwrap_or(&to);
                let translation = view.frame().to_local(from.position.interpolate(to.position, 3, 8));
                let [from, to] = [from, &to].map(|pose| pose.rotation.to_dquat());
                // Half a turn has no short way round.
                let rotation = if from.dot(to).abs() < 1e-9 { found.rotation } else { from.slerp(to, 0.375).as_quat() };
                assert_close(id, found, translation, rotation);
            }
            let ends = |id: Id| [0.0, 1.0].map(|fraction| view.wide_transform(id, fraction));
            let old = std::mem::replace(&mut shown, latest.keys().map(|id| (*id, ends(*id))).collect());
            let listed = |from: &BTreeMap<Id, _>, is_in: &dyn Fn(&Id) -> bool| Vec::from_iter(from.keys().copied().filter(is_in));
            prop_assert_eq!(changes.appeared, listed(&shown, &|id| !old.contains_key(id)));
            prop_assert_eq!(changes.went, listed(&old, &|id| !shown.contains_key(id)));
            prop_assert_eq!(changes.changed, listed(&shown, &|id| old.get(id).is_some_and(|old| *old != shown[id])));
        }
    }
}

#[test]
fn a_teleported_ship_and_its_crew_do_not_slide() {
    let mut simulation = start(
        "ticks = 1\nworld.tick = '1s'\nspawn = [
            { name = 'ship', frame = {} }, { parent = 'ship', velocity = [2, 0] }, { velocity = [0, 2] }]",
    )
    .into_simulation();
    let camera = Camera::at(Position::ZERO);
    let mut views =
        [camera, camera.within(Id::nth(1))].map(|camera| View::new(&mut simulation, camera));
    order(&mut simulation, "teleport", "{ entity = 'ship', position = [100, 0] }");
    let [outside, aboard] = views.each_mut().map(|view| {
        view.look();
        [1, 2, 3].map(|number| {
            view.transform(Id::nth(number), 0.5).unwrap().translation.truncate().to_array()
        })
    });
    assert_eq!(outside, [[100.0, 0.0], [102.0, 0.0], [0.0, 1.0]]);
    assert_eq!(aboard, [[0.0, 0.0], [1.0, 0.0], [-100.0, 2.0]]);
}

#[test]
fn a_view_turns_at_a_steady_rate_through_any_angle() {
    for degrees in [0.001_f64, 1.0, 45.0, 179.0, 181.0, 300.0] {
        let mut simulation = start("ticks = 1\nspawn = [{ name = 'top' }]").into_simulation();
        let mut view = View::new(&mut simulation, Camera::at(Position::ZERO));
        order(
            &mut simulation,
            "set",
            &format!(
                "{{ entity = 'top', rotation = {{ axis = [0, 0, 1], degrees = {degrees} }} }}"
            ),
        );
        view.look();
        let short = if degrees > 180.0 { degrees - 360.0 } else { degrees };
        for fraction in [0.0, 0.1, 0.5, 0.9] {
            let found = view.wide_transform(Id::nth(1), fraction).unwrap().rotation;
            let expected = DQuat::from_rotation_z(short.to_radians() * fraction);
            assert!(found.abs_diff_eq(expected, 1e-11), "{degrees} {fraction}: {found}");
        }
    }
}

#[test]
fn riders_have_the_same_bits_on_any_number_of_threads() {
    let scenario = "ticks = 1\nspawn = [{ name = 'deck', frame = {}, spin.period = '7s' },
        { count = 33000, parent = 'deck', scatter = { radius = 900, speed = 9 } }]";
    let [one, three] = [1, 3].map(|threads| {
        let builder = Simulation::builder(farwater::standard).threads(threads);
        let mut simulation = start_with(builder, scenario).unwrap().into_simulation();
        let mut view = View::new(&mut simulation, Camera::at(Position::ZERO));
        simulation.step().unwrap();
        view.look();
        let mut transforms = Transforms::default();
        transforms.update(simulation.world(), view.frame());
        let (id, last) = transforms.iter().filter(|(id, _)| *id != Id::nth(1)).last().unwrap();
        let exact = view.frame().transform_of(id, simulation.world()).unwrap();
        assert_close(id, last, exact.translation, exact.rotation);
        assert_close(id, view.transform(id, 1.0).unwrap(), exact.translation, exact.rotation);
        [bits(transforms.iter()), bits(view.transforms(0.3))]
    });
    assert!(one == three);
}

#[test]
fn a_camera_at_the_greatest_speed_still_interpolates() {
    let scenario = "ticks = 1\nworld.tick = '1s'\nspawn = [{ velocity = [2e9, 2e9, 2e9] }]";
    let mut simulation = start(scenario).into_simulation();
    let mut view = View::new(&mut simulation, Camera::following(Id::nth(1)));
    simulation.step().unwrap();
    view.look();
    assert_eq!(view.transform(Id::nth(1), 0.5).unwrap().translation, Vec3::splat(-1e9));
}
