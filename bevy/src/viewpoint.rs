//! Where the world is seen from.

use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use farwater::math::{Fixed, Position};
use farwater::sim::{Id, Simulation};
use farwater::space::{Camera, Poses, Up};

use crate::mirror::{InView, ViewLink};

const DEFAULT_RANGE: Fixed = Fixed::from_int(10_000);
/// How far a viewpoint gets from its origin before that jumps to it.
pub(crate) const REBASE_DISTANCE: Fixed = Fixed::from_int(1000);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    At(Position),
    Entity(Id),
    Named(String),
    Player,
}

/// A floating origin, with a [`Mirrored`](crate::Mirrored) entity for all that is in its range.
///
/// The plugin writes this entity's translation, and leaves its rotation to the app. Make cameras and lights its
/// children, and they need not know when the origin jumps. Each further viewpoint has its own origin and its own
/// mirrored entities, which it despawns when it goes. Write another value to look elsewhere.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
#[require(Transform, InView, ViewLink)]
#[must_use]
pub struct Viewpoint {
    pub(crate) target: Target,
    frame: Option<Id>,
    pub(crate) range: Fixed,
}

impl Viewpoint {
    fn new(target: Target) -> Self {
        Self { target, frame: None, range: DEFAULT_RANGE }
    }

    /// At a fixed position.
    pub fn at(position: Position) -> Self {
        Self::new(Target::At(position))
    }

    /// On an entity. It sees nothing until that has a position, and stays where it is if that goes.
    pub fn following(entity: Id) -> Self {
        Self::new(Target::Entity(entity))
    }

    /// On the entity with this name. It sees nothing until there is one.
    pub fn following_name(name: impl Into<String>) -> Self {
        Self::new(Target::Named(name.into()))
    }

    /// On the session's [player](crate::Session::player). It sees nothing until there is one.
    pub fn following_player() -> Self {
        Self::new(Target::Player)
    }

    /// Measures in the axes of `frame`, such as the ship underfoot, in place of the root's.
    pub fn within(self, frame: Id) -> Self {
        Self { frame: Some(frame), ..self }
    }

    /// Sees only what is at most this far away. The default is 10,000.
    pub fn with_range(self, range: impl Into<Fixed>) -> Self {
        Self { range: range.into(), ..self }
    }

    /// Its position, if only that differs from `earlier`.
    pub(crate) fn moved_from(&self, earlier: &Self) -> Option<Position> {
        match (&self.target, &earlier.target) {
            (Target::At(position), Target::At(_))
                if self.frame == earlier.frame && self.range == earlier.range =>
            {
                Some(*position)
            }
            _ => None,
        }
    }

    /// The engine's camera for it, and the entity that it follows. It is `None` while that has no position.
    pub(crate) fn camera(
        &self,
        simulation: &Simulation,
        player: Option<Id>,
    ) -> Option<(Camera, Option<Id>)> {
        let following = |entity: Id| {
            simulation.world().local_pose(entity).map(|_| (Camera::following(entity), Some(entity)))
        };
        let (camera, followed) = match &self.target {
            Target::At(position) => (Camera::at(*position), None),
            Target::Entity(entity) => following(*entity)?,
            Target::Named(name) => following(simulation.find(name)?)?,
            Target::Player => following(player?)?,
        };
        let camera = camera.with_up(Up::Y).with_range(self.range).with_threshold(REBASE_DISTANCE);
        Some((self.frame.map_or(camera, |frame| camera.within(frame)), followed))
    }
}
