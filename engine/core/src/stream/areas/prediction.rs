//! Observers as areas see them: where they are, and where they are expected to be.

use bevy_ecs::prelude::*;

use super::settings::AreaRadii;
use super::{Area, AreaSettings};
use crate::math::{Fixed, Position, Square, Vector, Velocity};
use crate::sim::{Id, Ids};
use crate::space::{Bounds, Parent, Poses, Stationary, velocity_in};
use crate::stream::pins::Pins;
use crate::stream::{CameraOn, Observer};

/// Query data for an observer, with access to the rest of its entity.
pub(super) type Observers = (&'static Id, EntityRef<'static>, &'static Observer);

/// An observer or a pin, with the position that it is expected to reach within the lookahead time. Areas
/// load along the line between the two positions.
pub(super) struct PredictedObserver {
    /// `None` for a pin.
    pub(super) observer: Option<(Id, Entity)>,
    pub(super) position: Position,
    pub(super) velocity: Velocity,
    predicted: Position,
    pub(super) radii: AreaRadii,
}

impl PredictedObserver {
    /// The observers that have a place among the areas in id order, and then the pins.
    pub(super) fn all<'a>(
        world: &World,
        observers: impl Iterator<Item = (&'a Id, EntityRef<'a>, &'a Observer)>,
    ) -> Vec<Self> {
        let settings = world.resource::<AreaSettings>();
        let mut sources = Vec::from_iter(
            observers.filter_map(|(id, entity, observer)| Self::of(world, *id, entity, observer)),
        );
        sources.sort_unstable_by_key(|source| source.observer.map(|(id, _)| id));
        sources.extend(world.resource::<Pins>().iter().map(|(position, pin)| Self {
            observer: None,
            position,
            velocity: Velocity::ZERO,
            predicted: position,
            radii: settings.radii_of(&pin),
        }));
        sources
    }

    fn of(world: &World, id: Id, entity: EntityRef, observer: &Observer) -> Option<Self> {
        let own = (id, entity.id());
        let id = CameraOn::eye_of(entity, world)?;
        let entity =
            if id == own.0 { entity } else { world.entity(world.resource::<Ids>().entity(id)?) };
        let settings = world.resource::<AreaSettings>();
        let parent = entity.get::<Parent>().map(|p| p.0);
        let frame = observer.frame.filter(|frame| world.local_pose(*frame).is_some());
        let (position, velocity, facing) = if parent == frame {
            let velocity = entity.get().filter(|_| !entity.contains::<Stationary>());
            (*entity.get()?, velocity.copied(), observer.facing)
        } else {
            let axes = match parent {
                Some(parent) => world.pose_in(parent, frame)?.rotation,
                None => world.pose_in(frame?, None)?.rotation.inverse(),
            };
            let facing = observer
                .facing
                .and_then(|facing| axes.rotate(facing.with_length(Fixed::from_int(1 << 20))?));
            (world.pose_in(id, frame)?.position, velocity_in(world, id, frame), facing)
        };
        let velocity: Velocity = velocity.unwrap_or_default();
        let is_still = velocity.to_vector().length_squared() < Square::of(Fixed::HALF);
        let assumed_velocity = facing
            .filter(|_| is_still)
            .and_then(|way| Velocity::from_vector(way.with_length(Fixed::from_int(5))?));
        let ahead =
            settings.lookahead.0.and_then(|time| assumed_velocity.unwrap_or(velocity).over(time));
        let predicted = position.saturating_add(ahead.unwrap_or(Vector::ZERO));
        Some(Self {
            observer: Some(own),
            position,
            velocity,
            predicted,
            radii: settings.radii_of(observer),
        })
    }

    /// The box to search for areas. Every area that this observer keeps loaded touches it, or reaches it by
    /// an unload distance of its own.
    pub(super) fn surroundings(&self) -> Bounds {
        Bounds::between(self.position, self.predicted).grown(self.radii.unload.max(self.radii.load))
    }

    pub(super) fn distance_to(&self, area: &Area) -> Square {
        area.bounds().distance_to_path(self.position, self.predicted)
    }
}
