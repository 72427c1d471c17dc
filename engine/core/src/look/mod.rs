//! How entities are drawn by the viewer and other debugging tools. A look is not state, and no tick reads it.
//!
//! [`Game::look`](crate::sim::Game::look) gives one to the entities that have a component.

mod floor;
mod rules;

use std::sync::Arc;

use serde::Serialize;

pub use self::floor::{Floor, FloorCell};
use crate::math::{Fixed, Vector};

/// The form of an entity. It fills the box of its [`Look::edges`], and points along x.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Shape {
    /// A sphere as wide as its longest edge.
    #[default]
    Ball,
    /// A box.
    Cuboid,
    /// A box with a point at its front, as a boat has.
    PointedCuboid,
    /// A pyramid with its tip at the front.
    Arrow,
    /// An octahedron.
    Diamond,
    /// A line from back to front.
    Line,
}

/// Where a [`Shape`] points, if not along its entity's own x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Facing {
    /// Along a direction in the axes of its entity's parent, as a velocity is.
    Towards(Vector),
    /// Along its entity's velocity.
    Velocity,
}

/// How an entity is drawn. What one look leaves unset comes from the entity's other looks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Look {
    /// Its name in a legend. The default is that of the component which has the look.
    pub kind: Option<&'static str>,
    /// Its form.
    pub shape: Option<Shape>,
    /// Its length, width and height. A shape is never drawn too small to be seen.
    pub edges: Option<Vector>,
    /// In sRGB. The default follows from its kind.
    pub colour: Option<[u8; 3]>,
    /// Text beside its name.
    pub label: Option<String>,
    /// Where its shape points.
    pub facing: Option<Facing>,
    /// From its position to the middle of its shape, in its own axes.
    pub offset: Option<Vector>,
    /// A plan that is drawn over its shape.
    pub floor: Option<Arc<Floor>>,
    /// Whether it is drawn before others, when there are too many to draw all.
    pub is_notable: bool,
}

impl Look {
    /// A look with this shape, and nothing else set.
    pub fn new(shape: Shape) -> Self {
        Self { shape: Some(shape), ..Self::default() }
    }

    /// Sets its name in a legend.
    pub fn kind(self, kind: &'static str) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// Makes it this many units long, wide and high.
    pub fn size(self, size: impl Into<Fixed>) -> Self {
        let size = size.into();
        self.edges(Vector::new(size, size, size))
    }

    /// Sets its length, width and height.
    pub fn edges(self, edges: Vector) -> Self {
        Self { edges: Some(edges), ..self }
    }

    /// Sets its red, green and blue.
    pub fn colour(self, colour: [u8; 3]) -> Self {
        Self { colour: Some(colour), ..self }
    }

    /// Sets the text beside its name.
    pub fn label(self, label: impl ToString) -> Self {
        Self { label: Some(label.to_string()), ..self }
    }

    /// Points it along `direction`, in the axes of its entity's parent.
    pub fn heading(self, direction: Vector) -> Self {
        Self { facing: Some(Facing::Towards(direction)), ..self }
    }

    /// Points it where its entity is going.
    pub fn along_velocity(self) -> Self {
        Self { facing: Some(Facing::Velocity), ..self }
    }

    /// Moves its shape away from its entity's position.
    pub fn offset(self, offset: Vector) -> Self {
        Self { offset: Some(offset), ..self }
    }

    /// Draws a plan over its shape. Entities that share one cost it only once.
    pub fn floor(self, floor: Arc<Floor>) -> Self {
        Self { floor: Some(floor), ..self }
    }

    /// Has it drawn before others, when there are too many to draw all.
    pub fn notable(self) -> Self {
        Self { is_notable: true, ..self }
    }

    /// This look, with what it leaves unset taken from `under`.
    fn over(self, under: Self) -> Self {
        Self {
            kind: self.kind.or(under.kind),
            shape: self.shape.or(under.shape),
            edges: self.edges.or(under.edges),
            colour: self.colour.or(under.colour.filter(|_| self.kind.is_none())),
            label: self.label.or(under.label),
            facing: self.facing.or(under.facing),
            offset: self.offset.or(under.offset),
            floor: self.floor.or(under.floor),
            is_notable: self.is_notable || under.is_notable,
        }
    }
}
