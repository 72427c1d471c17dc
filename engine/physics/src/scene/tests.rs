//! The broad phase against a test of every pair.

use farwater_core::math::{Fixed, Period, Position, Rng, Vector, Velocity};
use farwater_core::sim::{Despawn, Simulation};
use farwater_core::space::Teleport;
use proptest::prelude::*;

use super::Scene;
use crate::{Body, Collider, Push};

/// Where a crowd is: at zero, far away, and where the wrapped coordinates end.
const CENTRES: [i128; 3] = [0, 1_000_000_000_000_000_000_000_000, 1 << 39];

fn crowd(
    rng: &mut Rng,
    centre: Position,
    speed: Fixed,
) -> Vec<(Position, Velocity, Body, Collider)> {
    let fleet = rng.in_ball(Fixed::from_int(30_000));
    let member = |_| {
        let position = centre + rng.in_ball(Fixed::from_int(12));
        let size = if rng.chance(1, 20) { 30 } else { 2 };
        // Sensors are paired as any others are, and leave each other's paths alone.
        let collider = Collider::cuboid(size, 1, 3).into_sensor();
        match rng.below(3) {
            0 => (position, Velocity::ZERO, Body::fixed(), collider),
            1 => (position, Velocity::per_second(rng.in_ball(speed)), Body::default(), collider),
            _ => (
                position,
                Velocity::per_second(fleet + rng.in_ball(speed)),
                Body::default(),
                collider,
            ),
        }
    };
    (0..60).map(member).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn neighbours_include_all_that_may_touch(key: u64, centre in 0..3_usize, speed in 0..200_i64) {
        let mut rng = Rng::from_key(key.into());
        let along = Fixed::from_bits(CENTRES[centre] << 32).unwrap();
        let centre = Position::new(along, along, 0);
        let bodies = crowd(&mut rng, centre, speed.into());
        let builder = Simulation::builder(crate::feature).tick_length(Period::from_ratio(1, 60).unwrap());
        let mut simulation = builder.populate(|setup| {
            bodies.into_iter().for_each(|body| _ = setup.spawn(body));
            Ok(())
        }).build().unwrap();
        let mut pairs = 0;
        for _ in 0..100 {
            let id = *rng.pick(&simulation.ids().all()).unwrap();
            match rng.below(12) {
                0 => simulation.send(&Despawn::new(id)),
                1..4 => simulation.send(&Teleport::new(id, centre + rng.in_ball(Fixed::from_int(12)))),
                _ => simulation.send(&Push::new(id, Vector::X * Fixed::from_int(rng.range(-50..=50)))),
            }.unwrap();
            simulation.step().unwrap();

            let scene = simulation.world().resource::<Scene>();
            let slots = Vec::from_iter((0..scene.slots()).filter(|slot| scene.get(*slot).is_some()));
            prop_assert_eq!(slots.len(), simulation.ids().count());
            for &slot in &slots {
                for &other in slots.iter().filter(|it| **it != slot && scene[slot].may_touch(&scene[**it])) {
                    prop_assert!(scene.broad_phase.neighbours(slot, |_| true).any(|it| it == other));
                    pairs += 1;
                }
            }
        }
        prop_assert!(pairs > 0);
    }
}
