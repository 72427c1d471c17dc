//! Gravity, forces and torques on the bodies that touch nothing.
//!
//! Half of a tick's acceleration comes before the engine's motion, and half after. That is the leapfrog method: a
//! fall follows its parabola exactly, and an orbit keeps its energy.

use bevy_ecs::prelude::*;
use farwater_core::math::{Period, Vector, Velocity};
use farwater_core::sim::Clock;

use super::Bodies;
use super::activity::Activity;
use crate::convert::exact;
use crate::scene::{Scene, Solid};

fn free_bodies<'a>(
    scene: &'a Scene,
    activity: &'a Activity,
) -> impl Iterator<Item = (Entity, &'a Solid)> {
    let solids = scene.loaded.difference(&activity.marked).map(|slot| &scene[slot]);
    solids.filter_map(|solid| Some((solid.entity?, solid)))
}

/// The velocity that half a tick of a body's acceleration adds.
fn half_gain(solid: &Solid, tick: Period) -> Velocity {
    let half = Period::from_ratio(tick.numerator(), tick.denominator().saturating_mul(2));
    Velocity::ZERO.accelerated(solid.acceleration, half.unwrap_or(tick))
}

pub(super) fn begin_free_motion(
    scene: &Scene,
    activity: &Activity,
    bodies: &mut Bodies,
    tick: Period,
) {
    for (entity, solid) in free_bodies(scene, activity) {
        let Ok((mut position, mut velocity, rotation, turn)) = bodies.get_mut(entity) else {
            continue;
        };
        if solid.acceleration != Vector::ZERO {
            *velocity += half_gain(solid, tick);
        }
        let Some((rotation, mut turn)) = rotation.zip(turn) else { continue };
        let gain = exact(
            solid.turn_from(solid.torque().as_dvec3() * tick.as_secs_f64()).clamp_length_max(1e9),
        );
        if gain != Vector::ZERO {
            turn.0 = (turn.0 + gain).clamp_length_max(1_000_000_000);
        }
        if solid.swings() {
            // The engine turns it about its position, and its centre of mass must go straight.
            let arm = *rotation * exact(solid.properties.inertia.local_com);
            *position = position.saturating_add(arm - turn.over(tick) * arm);
        }
    }
}

pub(crate) fn finish_free_motion(
    scene: Res<Scene>,
    activity: Res<Activity>,
    mut velocities: Query<&mut Velocity>,
    clock: Res<Clock>,
) {
    for (entity, solid) in
        free_bodies(&scene, &activity).filter(|it| it.1.acceleration != Vector::ZERO)
    {
        if let Ok(mut velocity) = velocities.get_mut(entity) {
            *velocity += half_gain(solid, clock.tick_length());
        }
    }
}
