//! The command `push`.

use bevy_ecs::prelude::*;
use farwater_core::math::{Fixed, Period, Position, Vector, Velocity};
use farwater_core::sim::{ById, Clock, Id, Refusal, Sent};
use farwater_core::space::angular_velocity::AngularVelocity;
use serde::{Deserialize, Serialize};

use crate::convert::{exact, floats};
use crate::scene::Scene;

/// In radians a second, as for any angular velocity.
const MOST_TURN: f64 = 1e9;

/// The command `push`: an impulse on a dynamic body. The velocity changes by the impulse over the mass, rounded once.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Push {
    /// The body.
    pub entity: Id,
    /// In its parent's axes.
    pub impulse: Vector,
    /// Where it acts, as an offset from the body's position in its parent's axes. Without it, at the centre of mass.
    #[serde(default)]
    pub at: Option<Vector>,
}

impl Push {
    /// A push at the centre of mass.
    pub fn new(entity: Id, impulse: Vector) -> Self {
        Self { entity, impulse, at: None }
    }

    /// This push at an [offset](Self::at) from the body's position.
    #[must_use]
    pub fn off_centre(self, offset: Vector) -> Self {
        Self { at: Some(offset), ..self }
    }
}

/// The velocity after an impulse, unless that is more than motion allows.
fn pushed(velocity: Velocity, impulse: Vector, mass: Fixed, tick: Period) -> Option<Velocity> {
    let is_allowed = |velocity: &Velocity| {
        velocity.over(tick).is_some_and(|step| floats(step).abs().max_element() < 2e9)
    };
    let momentum = Position::ZERO.checked_add(impulse)? - Position::ZERO;
    let change = Velocity::covering(momentum, mass.to_bits().unsigned_abs(), 1 << 32);
    Some(velocity + change.filter(is_allowed)?).filter(is_allowed)
}

pub(crate) fn push(
    In(push): In<Sent<Push>>,
    mut bodies: ById<(&mut Velocity, &mut AngularVelocity)>,
    scene: Res<Scene>,
    clock: Res<Clock>,
) -> Result<(), Refusal> {
    let solid = scene.find(push.entity).filter(|solid| solid.is_dynamic());
    let found = bodies.get_mut(push.entity);
    let solid = solid.ok_or("only a dynamic body can be pushed")?;
    let (mut velocity, mut turn) = found?;
    let new_velocity = pushed(*velocity, push.impulse, solid.properties.mass, clock.tick_length());
    let new_velocity = new_velocity.ok_or("this push would make the body too fast")?;
    if let Some(at) = push.at {
        let arm = floats(at) - (solid.rotation * solid.properties.inertia.local_com).as_dvec3();
        let gain = solid.turn_from(arm.cross(floats(push.impulse)));
        if (floats(turn.0) + gain).length() > MOST_TURN {
            return Err("this push would turn the body too fast".into());
        }
        turn.0 += exact(gain);
    }
    *velocity = new_velocity;
    Ok(())
}
