//! The components `body`, `force` and `torque`.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::{Fixed, Period, Vector, Velocity};
use farwater_core::sim::{Clock, Game};
use farwater_core::space::angular_velocity::AngularVelocity;
use serde::{Deserialize, Serialize};

const LEAST_MASS: Fixed = Fixed::lit("0.000001");
const MOST_MASS: Fixed = Fixed::from_int(1_000_000_000_000);
/// It keeps an acceleration or a torque far from the end of f32's range.
const MOST_LOAD: Fixed = Fixed::from_int(1_000_000_000_000_000_000);
/// The solver takes 50 steps for each second, so this bounds the work of a tick.
const LONGEST_TICK: Period = Period::from_secs(2);

/// What moves a [`Body`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BodyKind {
    /// Gravity, forces, contacts and joints move it.
    #[default]
    Dynamic,
    /// Only its own velocity, spin or orbit moves it. It pushes dynamic bodies, and sets off any sensor.
    Kinematic,
    /// It is scenery, and sets off no fixed sensor. A collider without a body is fixed.
    Fixed,
}

/// The component `body`: a rigid body. Its shape is its [`Collider`](crate::Collider), and without one it touches
/// nothing. Its `Velocity` is that of its centre of mass.
///
/// A dynamic one that is `Stationary` or `Driven` counts as kinematic.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Velocity, AngularVelocity)]
#[non_exhaustive]
pub struct Body {
    /// What moves it.
    pub kind: BodyKind,
    /// From 10⁻⁶ to 10¹², spread evenly through its shape.
    pub mass: Fixed,
    /// Whether contacts and torques turn it. One with a `Spin` is never turned.
    pub turns: bool,
    /// Whether its island may sleep when it has come to rest.
    pub can_sleep: bool,
}

impl Default for Body {
    fn default() -> Self {
        Self { kind: BodyKind::Dynamic, mass: Fixed::ONE, turns: true, can_sleep: true }
    }
}

impl Body {
    /// A dynamic body.
    pub fn dynamic(mass: impl Into<Fixed>) -> Self {
        Self { mass: mass.into(), ..Self::default() }
    }

    /// A kinematic body.
    pub fn kinematic() -> Self {
        Self { kind: BodyKind::Kinematic, ..Self::default() }
    }

    /// A fixed body.
    pub fn fixed() -> Self {
        Self { kind: BodyKind::Fixed, ..Self::default() }
    }

    /// This body, but contacts and torques do not turn it.
    #[must_use]
    pub fn without_turning(self) -> Self {
        Self { turns: false, ..self }
    }

    /// This body, but its island stays awake.
    #[must_use]
    pub fn without_sleep(self) -> Self {
        Self { can_sleep: false, ..self }
    }

    pub(crate) fn check(&self, tick_length: Period) -> Result<(), Error> {
        Error::require((LEAST_MASS..=MOST_MASS).contains(&self.mass), "mass", || {
            format!("a mass is from 0.000001 to 1e12, not {}", self.mass)
        })?;
        if tick_length.to_seconds() > LONGEST_TICK.to_seconds() {
            let cause = format!("a body needs ticks of at most {LONGEST_TICK}, not {tick_length}");
            return Err(Error::input(cause));
        }
        Ok(())
    }
}

/// The component `force`. It acts on a dynamic body's centre of mass, in its parent's axes, until it is changed.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[serde(transparent)]
pub struct Force(pub Vector);

/// The component `torque`. It turns a dynamic body, in its parent's axes, until it is changed.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[serde(transparent)]
pub struct Torque(pub Vector);

/// Refuses a vector that is longer than `limit` along an axis. `what` has its article, as in "a force".
pub(crate) fn check_size(what: &str, vector: Vector, limit: Fixed) -> Result<(), Error> {
    if vector.x.abs().max(vector.y.abs()).max(vector.z.abs()) > limit {
        return Err(Error::input(format_args!("{what} is at most {limit} along each axis")));
    }
    Ok(())
}

impl Force {
    pub(crate) fn check(&self) -> Result<(), Error> {
        check_size("a force", self.0, MOST_LOAD)
    }
}

impl Torque {
    pub(crate) fn check(&self) -> Result<(), Error> {
        check_size("a torque", self.0, MOST_LOAD)
    }
}

pub(crate) fn register(game: &mut Game) {
    game.component::<Body>("body");
    game.validate(|body: &Body, world| body.check(world.resource::<Clock>().tick_length()));
    game.component::<Force>("force").validate(|force: &Force, _| force.check());
    game.component::<Torque>("torque").validate(|torque: &Torque, _| torque.check());
}
