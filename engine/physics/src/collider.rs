//! The component `collider`.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::look::{self, Look};
use farwater_core::math::{Fixed, Position, Rotation, Vector};
use farwater_core::sim::Game;
use serde::{Deserialize, Serialize};

use crate::convert::exact;
use crate::geometry::Geometry;

const MOST_FRICTION: Fixed = Fixed::from_int(100);

/// The form of a [`Collider`], in its entity's own axes.
///
/// It is at least 0.002 units thick, and reaches at most 16,384 from its entity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Shape {
    /// A ball of this radius.
    Ball(Fixed),
    /// A box with these whole edges.
    Cuboid(Vector),
    /// A cylinder along z with round ends.
    Capsule {
        /// Of the cylinder and its ends.
        radius: Fixed,
        /// From tip to tip, and so at least twice the radius.
        height: Fixed,
    },
    /// The convex hull of up to 256 points.
    Hull(Vec<Vector>),
    /// Up to 1,024 other shapes, none of them a compound.
    Compound(Vec<Part>),
}

impl Default for Shape {
    fn default() -> Self {
        Self::Ball(Fixed::HALF)
    }
}

/// One shape of a [compound](Shape::Compound).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// Its form.
    pub shape: Shape,
    /// Where it is, from the entity.
    #[serde(default)]
    pub offset: Vector,
    /// How it is turned.
    #[serde(default)]
    pub rotation: Rotation,
}

/// The component `collider`: the shape with which an entity touches others. Without a [`Body`](crate::Body) it is fixed.
#[derive(Component, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Position)]
#[non_exhaustive]
pub struct Collider {
    /// Its form.
    pub shape: Shape,
    /// From 0 to 100. A contact has the geometric mean of its two.
    pub friction: Fixed,
    /// From 0, no bounce, to 1. A contact has the greater of its two.
    pub restitution: Fixed,
    /// Whether it only reports what overlaps it, and stops nothing.
    pub sensor: bool,
    /// The groups that it is in, a bit for each.
    pub groups: u32,
    /// The groups that it touches. Two colliders touch only if each is in a group that the other touches.
    pub collides_with: u32,
}

impl Default for Collider {
    fn default() -> Self {
        Self::new(Shape::default())
    }
}

impl Collider {
    /// A solid collider in the first group, with a friction of 0.5 and no bounce.
    pub fn new(shape: Shape) -> Self {
        Self {
            shape,
            friction: Fixed::HALF,
            restitution: Fixed::ZERO,
            sensor: false,
            groups: 1,
            collides_with: u32::MAX,
        }
    }

    /// A [new](Self::new) ball.
    pub fn ball(radius: impl Into<Fixed>) -> Self {
        Self::new(Shape::Ball(radius.into()))
    }

    /// A [new](Self::new) box with these whole edges.
    pub fn cuboid(x: impl Into<Fixed>, y: impl Into<Fixed>, z: impl Into<Fixed>) -> Self {
        Self::new(Shape::Cuboid(Vector::new(x, y, z)))
    }

    /// This collider with another [friction](Self::friction).
    #[must_use]
    pub fn with_friction(self, friction: impl Into<Fixed>) -> Self {
        Self { friction: friction.into(), ..self }
    }

    /// This collider with another [restitution](Self::restitution).
    #[must_use]
    pub fn with_restitution(self, restitution: impl Into<Fixed>) -> Self {
        Self { restitution: restitution.into(), ..self }
    }

    /// This collider in other [groups](Self::groups).
    #[must_use]
    pub fn with_groups(self, groups: u32, collides_with: u32) -> Self {
        Self { groups, collides_with, ..self }
    }

    /// This collider as a [sensor](Self::sensor).
    #[must_use]
    pub fn into_sensor(self) -> Self {
        Self { sensor: true, ..self }
    }

    /// Checks all but the shape.
    pub(crate) fn check_material(&self) -> Result<(), Error> {
        Error::require((Fixed::ZERO..=MOST_FRICTION).contains(&self.friction), "friction", || {
            format!("a friction is from 0 to {MOST_FRICTION}, not {}", self.friction)
        })?;
        Error::require(
            (Fixed::ZERO..=Fixed::ONE).contains(&self.restitution),
            "restitution",
            || format!("a restitution is from 0 to 1, not {}", self.restitution),
        )
    }
}

/// A ball is drawn as one, and any other shape as the box around it.
fn look(collider: &Collider) -> Look {
    if let Shape::Ball(radius) = collider.shape {
        return Look::new(look::Shape::Ball).size(radius + radius);
    }
    let Ok(geometry) = Geometry::new(&collider.shape) else { return Look::default() };
    let look = Look::new(look::Shape::Cuboid).edges(exact(geometry.bounds.extents()));
    look.offset(exact(geometry.bounds.center()))
}

pub(crate) fn register(game: &mut Game) {
    game.component::<Collider>("collider").fallback_look(look);
    game.validate(|collider: &Collider, _| {
        collider.check_material()?;
        Geometry::new(&collider.shape).map(drop).map_err(|error| error.under("shape"))
    });
}
